"""The daemon's side of systemd's protocols, the units, and the package."""

import gzip
import re
import shutil
import socket
import subprocess

import numpy as np
import pytest

from support.client import Client, npy
from support.daemon import BUILD, HAND_OVER, ROOT
from support.exports import fbx_scene
from support.tls import make_certificate, secure_client
from support.watching import Manager, eventually

HIGHEST_EXPOSURE = 20  # tenths


def test_it_tells_systemd_that_it_is_ready_alive_and_stopping(start_daemon, tmp_path):
    manager = Manager(tmp_path, watchdog_seconds=0.4)
    daemon = start_daemon(environment=manager.environment)
    assert manager.hears("READY=1")
    assert manager.hears("WATCHDOG=1") and manager.hears("WATCHDOG=1")
    daemon.process.terminate()
    assert manager.hears("STOPPING=1")


@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_a_socket_that_is_handed_over_holds_connections_across_a_restart(start_daemon, ending):
    with socket.create_server(("127.0.0.1", 0)) as listening:
        daemon = start_daemon(listening=listening)
        assert daemon.port == listening.getsockname()[1]
        daemon.api.get("/readyz").ok()
        getattr(daemon, ending)()
        waiting = Client(daemon.port)
        waiting.send("GET", "/v1/scenes")
        daemon.start()
        assert waiting.receive().json()["scenes"] == []
        waiting.close()


def test_a_unix_socket_may_be_handed_over(tmp_path):
    path = str(tmp_path / "socket")
    command = ["sh", "-c", HAND_OVER, "sh", BUILD / "facetd", f"--state-dir={tmp_path}/state"]
    with socket.create_server(path, family=socket.AF_UNIX) as listening:
        process = subprocess.Popen(command, stdin=listening)
    try:
        api = Client(0)
        api.connection.sock = socket.socket(socket.AF_UNIX)
        api.connection.sock.connect(path)
        assert api.post("/v1/segments", size=1).status == 201
        api.close()
    finally:
        process.terminate()
    assert process.wait(60) == 0


def test_the_config_file_is_the_programs_own():
    assert (ROOT / "config" / "facetd.conf").read_bytes() == subprocess.check_output(
        [BUILD / "facetd", "default-config"]
    ), "run make generate"


@pytest.fixture(scope="module")
def package():
    packages = list(BUILD.glob("facetd_*.deb"))
    if not packages:
        pytest.skip("there is no package; run make deb")
    return max(packages, key=lambda path: path.stat().st_mtime)


@pytest.fixture(scope="module")
def installed(package, tmp_path_factory):
    """The package's files, which are those of `make install`."""
    root = tmp_path_factory.mktemp("root")
    subprocess.run(["dpkg-deb", "--extract", package, root], check=True)
    return root


def test_the_installed_daemon_works_outside_the_checkout(installed, start_daemon, monkeypatch):
    monkeypatch.chdir(installed)
    api = start_daemon(
        program=[installed / "usr/bin/facetd"], config=installed / "etc/facetd/facetd.conf"
    ).api
    picture = api.post("/v1/render", fbx_scene(), width=32, height=32).image()  # by way of facetd-import
    assert (picture[16, 16] != picture[0, 0]).any()
    assert b"Drop a model" in api.get("/").ok().body


def test_the_package_names_its_libraries_and_the_man_page_every_setting(package, installed):
    depends = subprocess.check_output(["dpkg-deb", "--field", package, "Depends"], text=True)
    assert "libmicrohttpd" in depends and "libassimp" in depends
    page = gzip.decompress((installed / "usr/share/man/man8/facetd.8.gz").read_bytes()).decode()
    names = re.findall(r"^#(\S+) =", (installed / "etc/facetd/facetd.conf").read_text(), re.MULTILINE)
    assert re.findall(r"^\.B (\S+) =", page.replace("\\-", "-"), re.MULTILINE) == names
    assert not re.search("@[A-Z]+@", page)


def test_the_man_page_has_every_command(installed):
    page = gzip.decompress((installed / "usr/share/man/man8/facetd.8.gz").read_bytes()).decode()
    usage = subprocess.check_output([installed / "usr/bin/facetd", "--help"], text=True)
    commands = re.findall(r"^  facetd ([a-z][a-z-]+)", usage, re.M)
    assert "check-store" in commands
    assert set(commands) <= set(re.findall(r"^\.TP\n\.BR? (\S+)", page.replace("\\-", "-"), re.M))


def test_the_installed_manual_has_what_it_links_to(installed):
    manual = installed / "usr/share/doc/facetd"
    targets = {
        page.parent / path
        for page in manual.rglob("*.md")
        for path in re.findall(r"\]\((?!\w+:)([\w./-]+)[)#]", page.read_text())
    }
    assert manual / "docs/licenses/Apache-2.0.txt" in targets
    assert [target for target in targets if not target.exists()] == []
    assert "Copyright 2019 Google LLC" in (manual / "copyright").read_text()


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
def test_the_units_are_sound_and_confine_the_daemon(installed, tmp_path):
    for unit in (installed / "usr/lib/systemd/system").iterdir():
        (tmp_path / unit.name).write_text(unit.read_text().replace("/usr/bin/", f"{installed}/usr/bin/"))
    units = list(tmp_path.iterdir())
    assert len(units) == 3
    after = re.search("^After=(.*)", (tmp_path / "facetd.service").read_text(), re.M)[1].split()
    assert {"network-online.target", "remote-fs.target"} <= set(after)
    subprocess.run(["systemd-analyze", "verify", "--recursive-errors=no", "--man=no", *units], check=True)
    subprocess.run(
        [
            "systemd-analyze",
            "security",
            "--offline=true",
            f"--threshold={HIGHEST_EXPOSURE}",
            tmp_path / "facetd.service",
        ],
        check=True,
    )


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
def test_the_confinement_allows_segments(installed):
    def calls(names):
        for name in names:
            if name.startswith("@"):
                listing = subprocess.check_output(["systemd-analyze", "syscall-filter", name], text=True)
                yield from calls(re.findall(r"^ +([@\w-]+)$", listing, re.M))
            else:
                yield name

    unit = (installed / "usr/lib/systemd/system/facetd.service").read_text()
    allowed, denied = re.findall(r"^SystemCallFilter=~?(.*)", unit, re.M)
    needed = {"memfd_create", "ftruncate", "fcntl", "mmap", "pipe2", "poll", "sendmsg", "getsockopt", "ioctl"}
    assert needed <= set(calls(allowed.split())) - set(calls(denied.split()))


@pytest.mark.skipif(not shutil.which("nginx"), reason="nginx is not installed")
def test_the_proxy_example_works(start_daemon, tmp_path):
    daemon = start_daemon(allowed_hosts="facetd.example.com")
    certificate, key = make_certificate(tmp_path, "proxy")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    example = (ROOT / "config" / "nginx.conf").read_text()
    for theirs, ours in {
        "8470": daemon.port,
        "listen 443": f"listen 127.0.0.1:{port}",
        "/etc/ssl/facetd/chain.pem": certificate,
        "/etc/ssl/facetd/key.pem": key,
    }.items():
        example = example.replace(theirs, str(ours))
    folders = "".join(
        f"{name}_temp_path {tmp_path};" for name in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    (tmp_path / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {tmp_path}/pid; events {{}}"
        f"http {{ access_log off; {folders}\n{example} }}"
    )
    proxy = subprocess.Popen(["nginx", "-e", "stderr", "-c", tmp_path / "nginx.conf"])
    try:
        eventually((tmp_path / "pid").exists)
        name = f"facetd.example.com:{port}"
        headers = {"Host": name, "Origin": f"https://{name}"}
        reply = secure_client(port, certificate).post("/v1/arrays", npy(np.zeros(1 << 18)), headers=headers)
        assert reply.json()["shape"] == [1 << 18]
        assert re.fullmatch("[0-9a-f]{32}", reply.headers["X-Request-Id"])
    finally:
        proxy.terminate()
        proxy.wait()
