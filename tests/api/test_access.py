"""Tokens, the checks on Host and Origin, CORS and TLS."""

import http.client
import re
import signal
import subprocess

import pytest

from support.daemon import BUILD
from support.tls import make_certificate, secure_client
from support.watching import eventually

TRIANGLE = b"v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n"
ROLES = ["anyone", "read", "run", "admin"]
SITE = "https://shop.example"


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def check_config(*flags):
    return subprocess.run([BUILD / "facetd", "check-config", *flags], capture_output=True, text=True)


@pytest.fixture
def token_file(tmp_path):
    path = tmp_path / "tokens"
    path.write_text("".join(f"{role}-secret {role}\n" for role in ROLES[1:]))
    return path


@pytest.fixture
def guarded(start_daemon, token_file):
    return start_daemon(token_file=token_file)


# ---- Tokens


def test_every_route_holds_to_its_role(guarded, contract):
    open_to_all, for_admins = set(), set()
    for path, item in contract.document["paths"].items():
        for method, operation in item.items():
            needed = ROLES.index(operation["x-role"])
            for held, role in enumerate(ROLES):
                headers = bearer(f"{role}-secret") if held else {}
                status = guarded.api.request(
                    method.upper(), re.sub(r"\{\w+\}", "0", path), headers=headers
                ).status
                if held >= needed:
                    assert status not in (401, 403), (method, path, role)
                else:
                    assert status == (403 if held else 401), (method, path, role)
            open_to_all |= {path} if needed == 0 else set()
            for_admins |= {(method, path)} if needed == 3 else set()
    assert open_to_all == {"/", "/healthz", "/readyz"}
    assert for_admins == {
        ("delete", f"/v1/{rest}") for rest in ("meshes/{id}", "arrays/{id}", "scenes/{name}")
    }


@pytest.mark.parametrize(
    "header",
    ["", "Bearer", "Bearer ", "Bearer admin-secre", "Bearer admin-secrets", "Basic YTpi", "admin-secret"],
)
def test_a_near_miss_is_no_token(guarded, header):
    reply = guarded.api.get("/v1/status", headers={"Authorization": header})
    assert reply.problem(401)["code"] == "unauthorized"
    assert reply.headers["WWW-Authenticate"].startswith("Bearer")


def test_a_refusal_tells_a_stranger_nothing_and_keeps_nothing(guarded):
    guarded.api.get("/v1/nothing").problem(401)
    guarded.api.post("/v1/meshes", TRIANGLE + b"#" * 3_000_000).problem(401)
    guarded.api.post("/v1/meshes", TRIANGLE, headers=bearer("read-secret")).problem(403, "run", "read")
    assert (
        guarded.api.get("/v1/meshes", headers={"authorization": "bearer  run-secret"}).json()["meshes"] == []
    )
    guarded.stop()
    assert "secret" not in guarded.log()


def test_a_token_file_as_an_editor_saves_it(start_daemon, token_file):
    token_file.write_bytes(
        b"\xef\xbb\xbffirst\r\n\r\n# the site\r\n  second\trun  # a note\r\nthi#rd # no role"
    )
    api = start_daemon(token_file=token_file).api
    statuses = [
        api.delete("/v1/scenes/none", headers=bearer(token)).status
        for token in ("first", "second", "thi#rd", "#")
    ]
    assert statuses == [404, 403, 404, 401]


def test_sighup_reloads_and_a_bad_file_changes_nothing(guarded, token_file):
    def reload(text, sign):
        token_file.write_text(text)
        guarded.process.send_signal(signal.SIGHUP)
        eventually(lambda: sign in guarded.log())
        return [
            guarded.api.get("/v1/status", headers=bearer(token)).status for token in ("read-secret", "new")
        ]

    assert reload("new read\n", "reloaded 1 token") == [401, 200]
    assert reload("read-secret read\nother hunter2\n", "line 2") == [401, 200]
    assert "hunter2" not in guarded.log()
    assert reload("# all revoked\n", "reloaded 0 token") == [401, 401]


def test_a_token_has_a_name_in_the_log_and_a_highest_priority(start_daemon, token_file):
    token_file.write_text(
        "one-secret run max-priority=2 name=batch # nightly\ntwo-secret name=shop\nold-secret run\n"
    )
    daemon = start_daemon(token_file=token_file)

    def priority(token, **query):
        headers = {**bearer(token), "Prefer": "respond-async"}
        return daemon.api.post("/v1/render", TRIANGLE, headers=headers, width=8, **query).json()["priority"]

    assert [priority("one-secret", **query) for query in ({}, {"priority": 9}, {"priority": 1})] == [2, 2, 1]
    assert [priority("two-secret", priority=9), priority("old-secret", priority=9)] == [9, 9]
    daemon.api.delete("/v1/scenes/a", headers=bearer("one-secret")).problem(403)
    daemon.stop()
    assert sorted(re.findall(r" token=(\S+)", daemon.log())) == ["batch"] * 4 + ["shop"]
    assert "secret" not in daemon.log()


def test_sighup_without_tokens_is_harmless(start_daemon):
    daemon = start_daemon()
    daemon.process.send_signal(signal.SIGHUP)
    eventually(lambda: "reloaded the key for links" in daemon.log())
    daemon.api.get("/readyz").ok()


@pytest.mark.parametrize(
    "text, words",
    [
        (None, "cannot read"),
        ("# none\n", "no token"),
        ("a anyone\n", "line 1"),
        ("a run b\n", "line 1"),
        ("a run read\n", "line 1"),
        ("a name=\n", "name="),
        ("a run max-priority=10\n", "0 to 9"),
    ],
)
def test_a_bad_token_file_stops_the_start(start_daemon, tmp_path, text, words):
    if text:
        (tmp_path / "tokens").write_text(text)
    with pytest.raises(RuntimeError, match=words):
        start_daemon(token_file=tmp_path / "tokens")


def test_beyond_loopback_needs_tokens_or_consent(token_file):
    """check-config makes the same judgement as a start, with nothing bound."""
    for address in ("0.0.0.0:8470", "[::]:8470", ":8470"):
        refused = check_config(f"--listen={address}")
        assert (
            refused.returncode == 1 and "token-file" in refused.stderr and "allow-anonymous" in refused.stderr
        )
        assert check_config(f"--listen={address}", f"--token-file={token_file}").returncode == 0
        assert check_config(f"--listen={address}", "--allow-anonymous=true").returncode == 0
    for address in ("127.0.0.2:8470", "[::1]:8470", "[::ffff:127.0.0.1]:8470", "localhost:8470"):
        assert check_config(f"--listen={address}").returncode == 0


# ---- Browsers


def test_only_names_that_no_other_site_can_own_pass_as_host(api):
    for host in ("localhost", "LOCALHOST:8470", "app.localhost:1", "127.0.0.1:80", "[::1]:8470"):
        api.get("/v1/status", headers={"Host": host}).ok()
    for host in ("rebound.example:8470", "localhost.example", "127.0.0.1.example", "notlocalhost"):
        api.get("/v1/status", headers={"Host": host}).problem(403, "allowed-hosts")
        api.get("/healthz", headers={"Host": host}).ok()


def test_allowed_hosts(start_daemon, guarded):
    api = start_daemon(allowed_hosts="gpu1, gpu1.example").api
    api.get("/v1/status", headers={"Host": "GPU1.example:8470"}).ok()
    api.get("/v1/status", headers={"Host": "gpu2"}).problem(403)
    guarded.api.get("/v1/status", headers={"Host": "gpu2", **bearer("read-secret")}).ok()


def test_another_origin_cannot_drive_the_daemon(api):
    for origin in (SITE, "null", "http://127.0.0.1:1"):
        reply = api.post("/v1/meshes", TRIANGLE, headers={"Origin": origin})
        reply.problem(403, "allowed-origins")
        assert "Access-Control-Allow-Origin" not in reply.headers
    asking = {"Origin": SITE, "Access-Control-Request-Method": "DELETE"}
    api.request("OPTIONS", "/v1/scenes/a", headers=asking).problem(403)
    api.get("/v1/status", headers={"Sec-Fetch-Site": "cross-site"}).problem(403)

    api.post("/v1/meshes", TRIANGLE, headers={"Origin": api.url}).ok()
    api.get("/v1/status", headers={"Sec-Fetch-Site": "cross-site", "Sec-Fetch-User": "?1"}).ok()


def test_cors_for_allowed_origins(start_daemon, token_file):
    api = start_daemon(token_file=token_file, allowed_origins=f"http://localhost:3000,{SITE}").api
    asking = {
        "Origin": SITE,
        "Access-Control-Request-Method": "PUT",
        "Access-Control-Request-Headers": "authorization",
    }
    preflight = api.request("OPTIONS", "/v1/scenes/a", headers=asking)
    assert preflight.status == 204
    assert "PUT" in preflight.headers["Access-Control-Allow-Methods"]
    assert "Authorization" in preflight.headers["Access-Control-Allow-Headers"]

    refusal = api.get("/v1/status", headers={"Origin": SITE})
    answer = api.get("/v1/status", headers={"Origin": SITE, **bearer("read-secret")})
    assert (refusal.status, answer.status) == (401, 200)
    for reply in (preflight, refusal, answer):
        assert (reply.headers["Access-Control-Allow-Origin"], reply.headers["Vary"]) == (SITE, "Origin")

    embedded = {"Sec-Fetch-Site": "cross-site", **bearer("read-secret")}
    api.get("/v1/status", headers={**embedded, "Referer": f"{SITE}/parts/7"}).ok()
    api.get("/v1/status", headers={**embedded, "Referer": f"{SITE}.other.example/"}).problem(403)


@pytest.mark.parametrize("origin", ["shop.example", f"{SITE}/", "https://*.example"])
def test_an_origin_that_could_never_match_is_refused(origin):
    assert "allowed-origins takes" in check_config(f"--allowed-origins={origin}").stderr


# ---- TLS


def test_tls_carries_large_bodies_both_ways(start_daemon, api, tmp_path):
    certificate, key = make_certificate(tmp_path, "own")
    daemon = start_daemon(tls_cert=certificate, tls_key=key)
    secure = secure_client(daemon.port, certificate)
    body, query = (
        TRIANGLE + b"# padding\n" * 300_000,
        {"passes": "depth,normal", "format": "npz", "width": 400},
    )
    for _ in range(2):
        assert (
            secure.post("/v1/render", body, **query).ok().body == api.post("/v1/render", body, **query).body
        )
    with pytest.raises((ConnectionError, http.client.HTTPException)):
        daemon.api.get("/healthz")
    assert "https://" in daemon.log()


def test_tls_files_are_checked(tmp_path):
    certificate, _ = make_certificate(tmp_path, "one")
    _, other_key = make_certificate(tmp_path, "other")
    assert "together" in check_config(f"--tls-cert={certificate}").stderr
    assert "No such file" in check_config(f"--tls-cert={certificate}", f"--tls-key={tmp_path}/none").stderr
    assert "not a pair" in check_config(f"--tls-cert={certificate}", f"--tls-key={other_key}").stderr


def test_sighup_reloads_the_certificate_and_a_bad_one_changes_nothing(start_daemon, tmp_path):
    certificate, key = make_certificate(tmp_path, "own")
    daemon = start_daemon(tls_cert=certificate, tls_key=key)
    earlier = secure_client(daemon.port, certificate)
    earlier.get("/readyz").ok()

    def reload(sign):
        daemon.process.send_signal(signal.SIGHUP)
        eventually(lambda: sign in daemon.log())

    make_certificate(tmp_path, "own")
    reload("reloaded the certificate")
    secure_client(daemon.port, certificate).get("/readyz").ok()
    earlier.get("/readyz").ok()

    trusting = secure_client(daemon.port, certificate)
    make_certificate(tmp_path, "other")[0].replace(certificate)
    reload("keeping the earlier certificate: tls-cert and tls-key are not a pair")
    trusting.get("/readyz").ok()
