"""The Python client against a real daemon, held against plain HTTP."""

import gc
import http.server
import inspect
import json
import pickle
import signal
import socket
import ssl
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import trimesh
from PIL import Image

import facetd
from support import solids
from support.client import npy
from support.daemon import BUILD, ROOT
from support.tls import make_certificate
from support.watching import eventually

PACKAGE = ROOT / "protocol" / "python"
BALL = solids.sphere(8)


def random_rays(count, seed=0):
    return np.random.default_rng(seed).normal(size=(count, 6)).astype(np.float32)


@pytest.fixture
def c(api):
    with facetd.Client(api.url) as client:
        yield client


@pytest.fixture(autouse=True)
def binary(monkeypatch):
    monkeypatch.setenv("FACETD_BINARY", str(BUILD / "facetd"))


def test_the_methods_are_in_step_with_the_daemon(tmp_path):
    document = subprocess.check_output([BUILD / "facetd", "openapi"])
    (tmp_path / "openapi.json").write_bytes(document)
    made = subprocess.check_output([sys.executable, PACKAGE / "generate.py", tmp_path / "openapi.json"])
    assert made == (PACKAGE / "facetd" / "routes.py").read_bytes(), "run make generate"
    document = json.loads(document)
    assert facetd.__version__ == document["info"]["version"]
    operations = {each["operationId"] for path in document["paths"].values() for each in path.values()}
    assert {name for name in operations if not hasattr(facetd.Client, name)} == {
        "console",
        "get_render",
        "make_segment",
    }
    assert not operations & set(vars(facetd.Client)), "a method of the client hides a route's"
    rays = document["components"]["schemas"]["intersect_parameters"]["properties"]
    assert list(inspect.signature(facetd.Client.intersect).parameters) == ["self", *rays]
    assert rays["t_min"]["description"] in facetd.Client.intersect.__doc__


@pytest.mark.parametrize("count", [0, 3, 100_000])
def test_columns_are_those_of_plain_http(api, c, count):
    mesh, rays = c.upload(BALL), random_rays(count)
    result = c.intersect(mesh=mesh, rays=rays, fields=["t", "point"], t_max=2)
    plain = api.post("/v1/intersect", npy(rays), mesh=mesh.id, fields="t,point", t_max=2, format="npz").npz()
    assert list(result) == list(plain)
    for name, column in plain.items():
        np.testing.assert_array_equal(result[name], column, strict=True)
        assert result[name].flags.aligned and result[name].flags.writeable
    assert result.timing["compute"] >= 0


def test_arrays_in_any_form(c):
    mesh, rays = c.upload(BALL), random_rays(2000)
    expected = c.intersect(mesh=mesh, rays=rays).t
    for form in (np.asfortranarray(rays), rays.astype(">f4"), np.repeat(rays, 2, 0)[::2], c.store(rays)):
        np.testing.assert_array_equal(c.intersect(mesh=mesh, rays=form).t, expected)
    np.testing.assert_allclose(c.intersect(mesh=mesh, rays=rays.tolist()).t, expected, atol=1e-4)
    assert c.broadphase(boxes=[[0, 0, 0, 1, 1, 1], [-np.inf] * 3 + [np.inf] * 3]).count == 1
    with pytest.raises(TypeError, match="rays must hold real numbers"):
        c.intersect(mesh=mesh, rays=rays * 1j)


def test_arrays_within_objects_and_beside_long_parameters(c):
    mesh = c.upload(BALL)
    lidar = {"poses": np.eye(4), "elevations": np.linspace(-10, 10, 4), "steps": np.int64(8)}
    np.testing.assert_allclose(c.intersect(mesh=mesh, lidar=lidar).t, np.ones((1, 4, 8)), atol=0.05)
    instances = [{"mesh": mesh, "transform": {"translate": np.array([3 * x, 0, 0])}} for x in range(80)]
    rays = np.array([[3 * x, 0.1, 5, 0, 0, -1] for x in range(80)])
    assert c.intersect(instances=instances, rays=rays).instance.tolist() == list(range(80))


def test_a_result_never_changes_while_any_part_is_held(c):
    mesh = c.upload(BALL)
    part = c.intersect(mesh=mesh, rays=random_rays(80_000), fields=["t"]).t[::2]
    before, addresses = part.copy(), set()
    for seed in (1, 2, 3):
        addresses.add(c.intersect(mesh=mesh, rays=random_rays(80_000, seed), fields=["t"]).t.ctypes.data)
    assert len(addresses) == 1, "memory that was let go is used again"
    c.close()
    gc.collect()
    np.testing.assert_array_equal(part, before)


def test_meshes_in_any_form(c, tmp_path):
    class Open3D:
        vertices, triangles = BALL

    model = trimesh.Trimesh(*BALL, process=False)
    model.export(tmp_path / "ball.ply")
    forms = [BALL, model, Open3D, tmp_path / "ball.ply", str(tmp_path / "ball.ply")]
    for form in [*forms, (tmp_path / "ball.ply").read_bytes()]:
        assert c.upload(form).area == pytest.approx(model.area, 1e-5)
        assert c.nearest(mesh=form, points=[[0, 0, 3]]).distance == pytest.approx([2])
    assert c.upload((solids.box()[0], [[0, 1, 3, 2], [0, 4, 5]])).triangles == 3
    for cloud in ((BALL[0], None), trimesh.PointCloud(BALL[0])):
        assert (c.upload(cloud).vertices, c.upload(cloud).triangles) == (len(BALL[0]), 0)
    with pytest.raises(FileNotFoundError, match="nowhere.stl"):
        c.render(mesh="nowhere.stl")


def test_a_model_brings_the_files_that_it_names_from_its_own_folder(c, tmp_path):
    (tmp_path / "model").mkdir()
    (tmp_path / "outside.mtl").write_text("newmtl red\nKd 0 0 1\n")
    (tmp_path / "model" / "my paints.mtl").write_text("newmtl red\nKd 1 0 0\n")
    square = "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nusemtl red\nf 1 2 3 4\n"
    model = tmp_path / "model" / "square.obj"
    for encoding, newline in (("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r")):
        model.write_text("mtllib my paints.mtl\n" + square, encoding, newline=newline)
        red, _, blue, _ = c.render(mesh=model, width=9, height=9, shading="flat", passes=["color"]).color[
            4, 4
        ]
        assert red > 100 > blue, encoding
    model.write_text("mtllib ../outside.mtl\n" + square)
    assert facetd.files.mesh_file(model) == model.read_bytes()


def test_an_upload_is_skipped_unless_it_must_last_longer(c, monkeypatch):
    methods, send = [], c._transport.send
    monkeypatch.setattr(
        c._transport, "send", lambda method, *rest: methods.append(method) or send(method, *rest)
    )
    mesh = solids.box(high=np.random.default_rng().uniform(1, 2, 3))
    assert c.upload(mesh, ttl=600).expires and c.upload(mesh, ttl=60).expires
    assert methods == ["GET", "POST", "GET"]
    assert c.upload(mesh).expires is None and c.upload(mesh).expires is None
    assert methods[3:] == ["GET", "POST", "GET"]


def test_a_file_is_sent_again_for_a_newer_reader(c, monkeypatch):
    file = b"v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n"
    reader, methods, send = c.upload(file).reader, [], c._transport.send
    monkeypatch.setattr(
        c._transport, "send", lambda method, *rest: methods.append(method) or send(method, *rest)
    )
    assert c.upload(file).reader == c.status().reader and "POST" not in methods
    monkeypatch.setattr(c, "status", lambda: {"reader": reader + 1})
    c.upload(file)
    assert methods[-1] == "POST"


def test_results_are_saved_and_shown(c, tmp_path):
    picture = c.render(mesh=BALL, width=32, height=24)
    picture.save(tmp_path / "a.png")
    assert picture._repr_png_() == (tmp_path / "a.png").read_bytes()
    passes = c.render(mesh=BALL, width=32, height=24, passes=["color", "depth"])
    passes.save(tmp_path / "b.png")
    passes.save(tmp_path / "b.npz")
    np.testing.assert_array_equal(*(Image.open(tmp_path / f"{name}.png").convert("RGBA") for name in "ab"))
    np.testing.assert_array_equal(
        np.load(tmp_path / "b.npz")["depth"], pickle.loads(pickle.dumps(passes)).depth
    )
    with pytest.raises(ValueError, match='format="stl"'):
        picture.save(tmp_path / "a.stl")
    with pytest.raises(AttributeError, match='format="npz"'):
        _ = picture.depth
    made = c.tessellate_isosurface(formula="x*x+y*y+z*z-1", domain=[-2, -2, -2, 2, 2, 2], resolution=12)
    made.save(tmp_path / "ball.stl")
    assert len(trimesh.load(tmp_path / "ball.stl").faces) == len(made.faces)
    assert c.get_mesh(c.upload(made), format="npz").faces.shape == made.faces.shape
    assert "vertices=float64[" in repr(made)


def test_a_job_as_an_input(c):
    volume = np.linalg.norm(np.indices((9, 9, 9)) - 4, axis=0)
    points = c.lazy.nearest(mesh=BALL, points=np.array([[0, 0, 3.0]])).field("point")
    chained = c.nearest(mesh=c.lazy.tessellate_isosurface(volume=volume, level=3), points=points)
    apart = c.nearest(mesh=c.tessellate_isosurface(volume=volume, level=3), points=[[0, 0, 1]])
    np.testing.assert_allclose(chained.distance, apart.distance, 1e-6)


def test_errors_carry_the_problem(c):
    with pytest.raises(facetd.Error, match="width must be") as caught:
        c.render(mesh=BALL, width=0)
    assert (caught.value.status, caught.value.code) == (400, "invalid_parameter")
    assert pickle.loads(pickle.dumps(caught.value)).detail == caught.value.detail
    assert c.health().status == "alive"


def test_a_body_that_is_refused_unread_gives_the_reason(start_daemon):
    with facetd.Client(start_daemon(max_upload="1M").api.url) as c:
        with pytest.raises(facetd.Error, match="max-upload"):
            c.broadphase(boxes=np.zeros((1_500_000, 6)))


def test_asynchronous_jobs(c):
    mesh, rays, seen = c.upload(BALL), random_rays(100), []
    job = c.submit.intersect(mesh=mesh, rays=rays)
    np.testing.assert_array_equal(job.result(progress=seen.append).t, c.intersect(mesh=mesh, rays=rays).t)
    assert (seen[-1], job.state) == (1, "done")
    endless = c.submit.render(mesh=mesh, frames=360, width=4000, height=4000)
    with pytest.raises(TimeoutError):
        endless.wait(0.01)
    endless.cancel()
    with pytest.raises(facetd.Error, match="cancelled"):
        endless.result()


def test_worlds_and_canvases_keep_their_state(c):
    near, far = [[0, 0, 0, 1, 1, 1], [1, 0, 0, 2, 1, 1]], [[0, 0, 0, 1, 1, 1], [3, 0, 0, 4, 1, 1]]
    with c.world("a world/é") as world:
        assert world.step(near).added.tolist() == [[0, 1]]
        assert world.step(far).removed.tolist() == [[0, 1]]
        c.worlds_step(world.name, boxes=far)
        with pytest.raises(facetd.Error, match="409"):
            world.step(near)
        assert world.step(near).added.tolist() == [[0, 1]]
    with c.canvas(width=16, height=8, particles=5) as canvas:
        assert canvas.step(np.zeros((8, 16), np.uint8)).media_type == "image/png"
        assert canvas.step(fields=["particles"]).particles.shape == (5, 4)
    with pytest.raises(facetd.Error, match="404"):
        c.get_canvas(canvas.name)


def test_threads_share_a_client_and_its_connections(c):
    mesh = c.upload(BALL)
    expected = [c.intersect(mesh=mesh, rays=random_rays(500, seed)).t for seed in range(4)]
    with ThreadPoolExecutor(4) as threads:
        found = list(threads.map(lambda n: c.intersect(mesh=mesh, rays=random_rays(500, n % 4)).t, range(24)))
    np.testing.assert_array_equal(found, expected * 6)
    assert len(c._transport.connections.idle) <= 4


@pytest.fixture
def scripted():
    """A client of a server that plays a list of replies: a status, bytes, or None to hang up."""
    script, times = [], []

    class Handler(http.server.BaseHTTPRequestHandler):
        def play(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            times.append(time.monotonic())
            if isinstance(status := script.pop(0), bytes):
                self.wfile.write(status)
            elif status:
                self.send_response_only(status)
                self.send_header("Content-Type", "application/json")
                self.send_header("Retry-After", "1")
                self.end_headers()
                self.wfile.write(b'{"code": "busy", "detail": "full"}')

        do_POST = do_DELETE = play

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        with facetd.Client(f"127.0.0.1:{server.server_port}") as client:
            yield client, script, times
        server.shutdown()


def test_retry_after_is_followed_even_by_a_step(scripted):
    c, script, times = scripted
    script += [429, 200]
    c.worlds_step("w")
    assert times[1] - times[0] >= 1
    script += [503]
    c._transport.patience = 0.5
    with pytest.raises(facetd.Error, match="503"):
        c.broadphase()


def test_only_what_is_safe_is_repeated_after_a_break(scripted):
    c, script, times = scripted
    script += [None, 200]
    c.broadphase()
    for unsafe in (c.worlds_step, c.canvases_step, c.delete_job):
        script[:] = [None, 200]
        with pytest.raises(facetd.Error) as caught:
            unsafe("name")
        assert (caught.value.code, script) == ("unreachable", [200])


def test_replies_in_chunks_and_replies_cut_short(scripted):
    c, script, _ = scripted
    head = b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Type: application/json\r\n"
    chunked = head + b'Transfer-Encoding: chunked\r\n\r\n3;x\r\n{"a\r\nA\r\n":1234567}\r\n0\r\n\r\n'
    script += [chunked]
    assert c.worlds_step("w").a == 1234567
    for broken in (head, chunked[:-9], head + b"Content-Length: 9\r\n\r\n{}", b"hello\r\n"):
        script += [broken]
        with pytest.raises(facetd.Error, match="cut short|not HTTP"):
            c.worlds_step("w")
    with pytest.raises(ValueError, match="control character"):
        facetd.Client(c.address, "two\r\nlines").status()


# ---- Unix sockets and private daemons.


def test_a_unix_socket_beside_tcp_has_tokens_and_no_tls(start_daemon, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unix")
    (folder / "tokens").write_text("0123456789abcdef0123 run\n")
    address = f"unix:{folder}/socket"
    with socket.socket(socket.AF_UNIX) as stale:
        stale.bind(f"{folder}/socket")
    certificate, key = make_certificate(folder, "own")
    settings = {"token_file": folder / "tokens", "tls_cert": certificate, "tls_key": key}
    daemon = start_daemon(program=[BUILD / "facetd", "--listen", address], **settings)
    tls = ssl.create_default_context(cafile=certificate)
    for each in (address, f"https://127.0.0.1:{daemon.port}"):
        with facetd.Client(each, "0123456789abcdef0123", tls=tls) as c:
            assert c.upload(BALL).triangles == len(BALL[1])
        with facetd.Client(each, tls=tls) as c, pytest.raises(facetd.Error, match="401"):
            c.status()
    with pytest.raises(facetd.Error, match="Address already in use"):
        facetd.local(listen=address)
    assert (folder / "socket").is_socket()
    daemon.stop()
    assert not (folder / "socket").exists()


def test_a_file_in_the_place_of_the_socket_is_left_alone(tmp_path_factory):
    file = tmp_path_factory.mktemp("unix") / "notes"
    file.write_text("mine")
    with pytest.raises(facetd.Error, match="cannot listen on"):
        facetd.local(listen=f"unix:{file}")
    assert file.read_text() == "mine"


def test_a_private_daemon_ends_with_its_client():
    with facetd.local(max_queue=7) as c:
        folder = Path(c.address.removeprefix("unix:")).parent
        assert c.status().queue["capacity"] == 7
        c.delete_mesh(c.upload(BALL))
        assert c.list_meshes().meshes == []
        assert c.render(mesh=BALL, width=8, height=8).content.startswith(b"\x89PNG")
    assert not folder.exists()
    with pytest.raises(ValueError, match="closed"):
        c.status()


def test_a_private_daemon_ends_when_python_is_killed():
    code = "import facetd, os; c = facetd.local(); print(c.address[5:], flush=True); os.kill(os.getpid(), 9)"
    run = subprocess.run([sys.executable, "-c", code], cwd=PACKAGE, stdout=subprocess.PIPE, text=True)
    assert run.returncode == -signal.SIGKILL
    eventually(lambda: not Path(run.stdout.strip()).parent.exists())
