"""Shared memory and GPU memory between a client and a daemon on one machine, and clients that misuse them."""

import ctypes
import gc
import json
import mmap
import os
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import facetd
from facetd import cuda
from facetd.memory import loan_of
from facetd.parameters import Message
from support import solids
from support.daemon import ROOT, Daemon
from support.jobs import ENDLESS
from support.watching import eventually

BALL = solids.sphere(8)
COUNT = 20_000  # rays, whose columns are too large to come through the socket


def random_rays(seed=0, count=COUNT):
    return np.random.default_rng(seed).normal(size=(count, 6)).astype(np.float32)


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("s"), unix=True) as daemon:
        yield daemon


@pytest.fixture
def c(host):
    """On the Unix socket. `c.tcp` is a client of the same daemon that has no segments."""
    with facetd.Client(host.unix_address) as client, facetd.Client(host.api.url) as client.tcp:
        client.mesh = client.upload(BALL)
        yield client
    eventually(lambda: segments(host)["count"] == 0, 20)


def segments(daemon):
    return daemon.api.get("/v1/status").json()["segments"]


def is_shared(array):
    return bool(loan_of(array) and loan_of(array).block.segment)


def assert_same(result, expected):
    assert list(result) == list(expected)
    for name in expected:
        np.testing.assert_array_equal(result[name], expected[name], strict=True, err_msg=name)


def python(code, *arguments):
    command = [sys.executable, "-c", f"import facetd, os, sys\n{code}", *arguments]
    return subprocess.Popen(command, cwd=ROOT / "protocol" / "python", stdout=subprocess.PIPE, text=True)


def compile_c(source, output, *flags):
    if not shutil.which("cc"):
        pytest.skip("needs a C compiler")
    subprocess.run(["cc", "-Wall", "-Wextra", "-Werror", *flags, "-o", output, ROOT / source], check=True)
    return output


# ---- Shared memory.


def test_every_kind_of_job_gives_the_bytes_that_tcp_gives(c):
    volume = np.random.default_rng(0).normal(size=(32, 32, 40)).astype(np.float32)
    corners = np.random.default_rng(0).uniform(0, 20, (COUNT, 3))
    poses = np.tile(np.eye(4), (1100, 1, 1))
    for job, params, column in (
        ("intersect", {"mesh": c.mesh, "rays": random_rays()}, "t"),
        ("intersect", {"mesh": c.mesh, "rays": np.asfortranarray(random_rays() / 4), "mode": "all"}, "t"),
        ("intersect", {"mesh": c.mesh, "lidar": {"poses": poses, "elevations": [0, 9], "steps": 8}}, "t"),
        ("nearest", {"mesh": c.mesh, "points": (random_rays()[:, :3] * 3).astype(np.int32)}, "point"),
        ("tessellate_isosurface", {"volume": volume}, "vertices"),
        ("tessellate_subdivision", {"mesh": c.mesh, "levels": 3}, "faces"),
        ("broadphase", {"boxes": np.hstack([corners, corners + 0.8])}, "pairs"),
        ("render", {"mesh": c.mesh, "passes": ["depth", "normal"], "width": 128, "height": 96}, "depth"),
        ("nearest", {"mesh": c.lazy.tessellate_isosurface(volume=volume), "points": corners}, "point"),
    ):
        result = getattr(c, job)(**params)
        assert is_shared(result[column]), job
        assert_same(result, getattr(c.tcp, job)(**params))
    for count in (0, 3):
        rays = random_rays(count=count)
        assert_same(c.intersect(mesh=c.mesh, rays=rays), c.tcp.intersect(mesh=c.mesh, rays=rays))
    for params in ({"format": "stl"}, {"format": "png", "width": 16, "height": 16}, {"store": True}):
        files = [
            each.tessellate_isosurface(volume=volume[:, :, 8:], level=3, **params) for each in (c, c.tcp)
        ]
        assert (files[0].content, files[0].get("id")) == (files[1].content, files[1].get("id"))


def test_segments_are_used_again_and_an_empty_array_needs_no_other(c, host):
    rays = c.empty((COUNT, 6), np.float32)
    for seed in range(3):
        rays[:] = random_rays(seed)
        t = c.intersect(mesh=c.mesh, rays=rays[5:]).t.copy()
        np.testing.assert_array_equal(t, c.tcp.intersect(mesh=c.mesh, rays=rays).t[5:])
    assert segments(host)["count"] == 2
    assert c.tcp.empty(7, np.uint8).shape == (7,)


def test_results_outlive_later_jobs_the_client_and_the_daemon(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("s"), unix=True) as daemon, facetd.Client(daemon.unix_address) as c:
        mesh = c.upload(BALL)
        held = [c.intersect(mesh=mesh, rays=random_rays(seed)).t for seed in range(20)]
        copies = [each.copy() for each in held]
        eventually(lambda: segments(daemon)["count"] == 17)  # the newest results, and the input's
        daemon.stop()
        daemon.start()
        again = c.intersect(mesh=mesh, rays=random_rays(0)).t
        assert is_shared(again)
    gc.collect()
    np.testing.assert_array_equal([*held, again], [*copies, copies[0]])


def test_threads_share_segments_safely(c):
    expected = [c.tcp.intersect(mesh=c.mesh, rays=random_rays(seed)).t for seed in range(3)]
    with ThreadPoolExecutor(3) as threads:
        right = threads.map(
            lambda n: np.array_equal(c.intersect(mesh=c.mesh, rays=random_rays(n % 3)).t, expected[n % 3]),
            range(12),
        )
        assert all(right)


def test_a_forked_child_keeps_its_results_and_makes_its_own_segments(c, host):
    code = """
import numpy as np
c, rays = facetd.Client(sys.argv[1]), np.random.default_rng(0).normal(size=(20000, 6))
t = c.intersect(mesh=sys.argv[2], rays=rays).t
before, (wait, go) = t.copy(), os.pipe()
if os.fork() == 0:
    os.read(wait, 1)
    print((t == before).all(), (c.intersect(mesh=sys.argv[2], rays=rays).t == before).all(), flush=True)
    os._exit(0)
del t
c.intersect(mesh=sys.argv[2], rays=-rays[::-1])
os.write(go, b"!")
os.wait()
"""
    assert python(code, host.unix_address, c.mesh.id).communicate()[0] == "True True\n"


def test_values_are_checked_as_through_the_socket(c):
    points = np.zeros((COUNT, 3))
    points[12_345, 1] = np.nan
    for params in ({"points": points}, {"points": points[:, :2]}):
        problems = [
            pytest.raises(facetd.Error, each.nearest, mesh=c.mesh, **params).value for each in (c, c.tcp)
        ]
        assert problems[0].args == problems[1].args


def test_without_room_the_socket_serves(tmp_path_factory):
    with (
        Daemon(tmp_path_factory.mktemp("s"), unix=True, segment_memory="2M", device_memory="16M") as daemon,
        facetd.Client(daemon.unix_address) as c,
        facetd.Client(daemon.api.url) as tcp,
    ):
        mesh, hoard = c.upload(BALL), [c.empty(1 << 19, np.uint8) for _ in range(3)]
        assert [is_shared(array) for array in hoard] == [True, True, False]
        c._transport.patience = 0
        for size, status in ((1, 429), (1 << 21, 422), (1 << 62, 422)):
            with pytest.raises(facetd.Error, match=rf"segment-memory\) \({status}"):
                c.call("POST", "/v1/segments", size=size)
        assert_same(c.intersect(mesh=mesh, rays=random_rays()), tcp.intersect(mesh=mesh, rays=random_rays()))
        other = python(
            "print(facetd.Client(sys.argv[1]).empty(1 << 17).base.loan.block.size)", daemon.unix_address
        )
        assert other.communicate()[0] == f"{1 << 19}\n", "one process leaves room for another"
        # These columns fit the device only a slice at a time.
        view = {"mesh": mesh, "width": 800, "height": 640, "fields": ["point", "normal"]}
        assert c.intersect(**view).point.shape == (640, 800, 3)


def test_the_example_in_c(c, host, tmp_path):
    program = compile_c("docs/examples/segments.c", tmp_path / "segments")
    output = subprocess.check_output([program, host.unix_address[5:], c.upload(solids.box()).id], text=True)
    assert output == f"{64 * 64} of {256 * 256} rays hit\n"


# ---- Clients that misuse their segments.


def make_segment(c, size=COUNT * 24):
    answer = c._transport.send("POST", "/v1/segments", Message(f"size={size}"))
    return answer.fields["id"], answer.fields["size"], *answer.files


def cast(c, rays, **headers):
    body = json.dumps({"mesh": c.mesh.id, "rays": rays, "format": "npz"}).encode()
    return c._transport.send("POST", "/v1/intersect", Message(body=[body], headers=headers))


def test_names_that_are_malformed_or_past_the_end(c):
    id, size, _, lease = make_segment(c)
    huge = 1 << 62
    starts = [f"{size - 23}:float32:1x6", f"{size + 1}:uint8:0x6", f"{2**64 + 8}:float32:1x6"]
    shapes = [f"0:float32:{size // 24 + 1}x6", f"0:float32:{huge}x6", f"0:float64:0x{huge}x{huge}"]
    for layout in starts + shapes:
        with pytest.raises(facetd.Error, match="rays: the array goes past the end"):
            cast(c, f"segment:{id}:{layout}")
    for layout in (
        "-8:float32:1x6",
        "0:float16:1x6",
        "0:float32",
        "0:float32:1x",
        "0:uint8:1x1x1x1x1x1x1",
        "",
        "0",
    ):
        with pytest.raises(facetd.Error, match="is named as"):
            cast(c, f"segment:{id}:{layout}")
    with pytest.raises(facetd.Error, match="row 0.*direction is zero"):
        cast(c, f"segment:{id}:{size - 25}:float32:1x6")
    del lease
    with pytest.raises(facetd.Error, match="has no segment"):
        cast(c, f"segment:{id}:0:float32:1x6")


def test_segments_are_refused_where_they_cannot_work(c):
    id, _, _, _lease = make_segment(c)
    name = f"segment:{id}:0:float32:1x6"
    for headers in ({"Prefer": "respond-async"}, {"Idempotency-Key": "key"}):
        with pytest.raises(facetd.Error, match="only a synchronous POST"):
            cast(c, name, **headers)
    for refused in (
        lambda: c.tcp.intersect(mesh=c.mesh, rays=name),
        lambda: c.tcp.call("POST", "/v1/segments", size=1),
        lambda: cast(c, name, **{"X-Forwarded-For": "a proxy's client"}),
    ):
        with pytest.raises(facetd.Error, match="only for a client on a Unix socket"):
            refused()
    with pytest.raises(facetd.Error, match="must be host, or the UUID"):
        cast(c, [], **{"Facetd-Segments": "elsewhere"})


def test_another_process_can_neither_read_nor_write_a_segment(c, host):
    mine = c.empty((COUNT, 6), np.float32)
    mine[:] = random_rays()
    code = """
c, mesh, id = facetd.Client(sys.argv[1]), *sys.argv[2:]
try:
    c.call("POST", "/v1/intersect", mesh=mesh, rays=f"segment:{id}:0:float32:1x6")
except facetd.Error as error:
    print(error.status)
query = f"mesh={mesh}&width=200&height=100&format=npz"
message = facetd.parameters.Message(query, [], {"Facetd-Segments": f"host, {id}"})
print(c._transport.send("POST", "/v1/intersect", message).fields["t"].split(":")[1] == id)
"""
    assert (
        python(code, host.unix_address, c.mesh.id, loan_of(mine).block.segment).communicate()[0]
        == "404\nFalse\n"
    )
    np.testing.assert_array_equal(mine, random_rays())


def test_rewriting_or_shrinking_a_segment_during_jobs_harms_nothing(c):
    id, size, file, _lease = make_segment(c)
    for wrong in (0, size - 4096, 2 * size):
        with pytest.raises(PermissionError):
            os.ftruncate(file.descriptor, wrong)
    mapping, good, done = mmap.mmap(file.descriptor, size), random_rays().tobytes(), threading.Event()

    def meddle():
        while not done.wait(0.0002):
            for content in (b"\xff" * len(good), good):
                mapping.madvise(
                    mmap.MADV_REMOVE
                )  # gives the pages back, which is the nearest thing to shrinking
                mapping[: len(good)] = content

    with ThreadPoolExecutor(1) as thread:
        meddling = thread.submit(meddle)
        try:
            for _ in range(20):
                try:
                    cast(c, f"segment:{id}:0:float32:{COUNT}x6", **{"Facetd-Segments": f"host, {id}"})
                except facetd.Error as error:
                    assert error.status == 400 and "rays: row" in error.detail
        finally:
            done.set()
    meddling.result()
    assert_same(
        c.intersect(mesh=c.mesh, rays=random_rays()), c.tcp.intersect(mesh=c.mesh, rays=random_rays())
    )


def test_a_client_that_is_killed_in_mid_job_leaves_nothing(c, host):
    code = f"""
import numpy as np
c = facetd.Client(sys.argv[1])
row = np.eye(4) + np.arange(1100)[:, None, None] * np.eye(4, k=3)
c.render(mesh=sys.argv[2], transforms=row, **{ENDLESS})
"""
    victim = python(code, host.unix_address, c.mesh.id)
    try:
        eventually(lambda: segments(host)["count"] == 1 and c.status().devices[0]["running"])
    finally:
        victim.kill()
        victim.communicate()
    eventually(lambda: segments(host) == {"count": 0, "bytes": 0} and c.status().queue["running"] == 0)
    assert c.intersect(mesh=c.mesh, rays=[[0.1, 0, 5, 0, 0, -1]]).t == pytest.approx([4], abs=0.1)


# ---- A GPU's memory, against a stand-in for the driver. tests/api/test_tensors.py has the real thing.


@pytest.fixture(scope="module")
def mock_library(tmp_path_factory):
    nvcc = shutil.which("nvcc")
    flags = [
        "-shared",
        "-fPIC",
        *([f"-I{os.path.dirname(os.path.realpath(nvcc))}/../include"] if nvcc else []),
    ]
    path = compile_c("tests/support/mock_cuda.c", tmp_path_factory.mktemp("mock") / "libcuda.so", *flags)
    if not hasattr(ctypes.CDLL(path), "cuInit"):
        pytest.skip("needs cuda.h")
    with Daemon(tmp_path_factory.mktemp("s"), unix=True, device="cpu") as daemon:
        yield str(path), daemon


@pytest.fixture
def mock(mock_library, monkeypatch):
    path, daemon = mock_library
    monkeypatch.setattr(cuda, "LIBRARY", path)
    cuda.driver.cache_clear(), cuda.gpu_numbered.cache_clear()
    with facetd.Client(daemon.unix_address) as c, facetd.Client(daemon.api.url) as c.tcp:
        c.mesh = c.upload(BALL)
        c.counter = lambda name: ctypes.c_int.in_dll(cuda.driver(), f"mock_{name}")
        c.on_gpu = lambda array: cuda.current_gpu().upload(np.ascontiguousarray(array))
        c.queue_copy = lambda to, source: cuda.driver().mock_queue_copy(
            *map(ctypes.c_uint64, (to.address, source.address, source.nbytes))
        )
        yield c
    cuda.driver.cache_clear(), cuda.gpu_numbered.cache_clear()


class OnlyInterface:
    def __init__(self, array, **changes):
        self.array, self.__cuda_array_interface__ = array, {**array.__cuda_array_interface__, **changes}


class OnlyDlpack:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


@pytest.mark.parametrize("protocol", [OnlyInterface, OnlyDlpack])
def test_tensors_go_in_and_come_out_without_the_host(mock, protocol):
    downloads = mock.counter("downloads").value
    result = mock.intersect(mesh=mock.mesh, rays=protocol(mock.on_gpu(random_rays())))
    assert mock.counter("downloads").value == downloads and result.t.owner.block.segment
    found = {name: cuda.view(protocol(column)).get() for name, column in result.items()}
    assert_same(found, mock.tcp.intersect(mesh=mock.mesh, rays=random_rays()))


def test_a_tensor_in_a_segment_is_not_copied(mock):
    given = mock.on_gpu(random_rays())
    for client in (mock, mock.tcp):
        rays = client.empty((COUNT, 6), like=given)
        mock.queue_copy(rays, given)
        part = OnlyInterface(rays, data=(rays.address + 24, False), shape=(COUNT - 1, 6))
        t = client.intersect(mesh=mock.mesh, rays=part).t.get()
        np.testing.assert_array_equal(t, mock.tcp.intersect(mesh=mock.mesh, rays=random_rays()).t[1:])
    assert len(mock._places.on(given.gpu).blocks) == 2  # the rays' and the result's
    assert all(each.owner.block.segment for each in [mock.empty(0, like=given) for _ in range(3)])


def test_work_that_is_queued_on_other_streams_comes_first(mock):
    rays, later, kept = (
        mock.on_gpu(random_rays(1)),
        mock.on_gpu(random_rays(2)),
        mock.on_gpu(np.zeros(COUNT, "f")),
    )
    mock.intersect(mesh=mock.mesh, rays=rays)
    mock.queue_copy(rays, later)  # still writing the input
    t = mock.intersect(mesh=mock.mesh, rays=rays).t
    mock.queue_copy(kept, t)  # still reading a result that is dropped
    address, t = t.address, None
    others = [mock.cuda.intersect(mesh=mock.mesh, width=200, height=100).t for _ in range(3)]
    assert address in [other.address for other in others]
    np.testing.assert_array_equal(kept.get(), mock.tcp.intersect(mesh=mock.mesh, rays=random_rays(2)).t)


def test_a_capsule_keeps_its_result_and_then_all_is_unmapped(mock):
    gc.collect()
    before = mock.counter("mappings").value
    t = mock.cuda.intersect(mesh=mock.mesh, width=20, height=10).t
    expected, borrowed = t.get(), cuda.view(OnlyDlpack(t))
    del t
    mock.cuda.intersect(mesh=mock.mesh, width=10, height=20)
    mock.close()
    np.testing.assert_array_equal(borrowed.get(), expected, strict=True)
    del borrowed
    assert (mock.counter("mappings").value, mock.counter("handles").value) == (before, 0)


def test_tensors_for_the_host_small_ones_and_strided_ones(mock):
    lidar = {"poses": np.tile(np.eye(4), (20, 1, 1)), "elevations": np.array([0.0, 9.0])}
    tensors = {name: mock.on_gpu(array) for name, array in lidar.items()}
    np.testing.assert_array_equal(
        mock.intersect(mesh=mock.mesh, lidar={**tensors, "steps": 4}).t.get(),
        mock.tcp.intersect(mesh=mock.mesh, lidar={**lidar, "steps": 4}).t,
    )
    assert mock.intersect(mesh=tuple(map(mock.on_gpu, BALL)), rays=mock.on_gpu(np.zeros((0, 6)))).t.shape == (
        0,
    )
    with pytest.raises(ValueError, match="contiguous"):
        mock.intersect(mesh=mock.mesh, rays=OnlyInterface(mock.on_gpu(random_rays()), strides=(4, 4 * COUNT)))


def test_tensors_pass_through_the_host_when_they_must(mock):
    rays, expected = mock.on_gpu(random_rays()), mock.tcp.intersect(mesh=mock.mesh, rays=random_rays()).t
    np.testing.assert_array_equal(mock.tcp.intersect(mesh=mock.mesh, rays=rays).t.get(), expected)
    np.testing.assert_array_equal(mock.submit.intersect(mesh=mock.mesh, rays=rays).result().t, expected)
    mock.counter("can_import").value = 0
    with pytest.warns(UserWarning, match="cuMemImportFromShareableHandle"):
        t = mock.intersect(mesh=mock.mesh, rays=rays).t
    mock.counter("can_import").value = 1
    np.testing.assert_array_equal(t.get(), expected)
