"""PyTorch's and CuPy's arrays through a real GPU's memory."""

import gc
from types import SimpleNamespace

import numpy as np
import pytest

import facetd
from support import solids
from support.daemon import BUILD

# The client warns, with the driver's error, when it cannot share the GPU's memory.
pytestmark = pytest.mark.filterwarnings("error:tensors will pass")

BALL = solids.sphere(16)


def random_rays(seed):
    return np.random.default_rng(seed).normal(size=(200_000, 6)).astype(np.float32)


def pytorch():
    torch = pytest.importorskip("torch")
    return SimpleNamespace(
        kind=torch.Tensor,
        to_gpu=lambda array: torch.from_numpy(array).cuda(),
        to_host=lambda tensor: torch.cuda.synchronize() or tensor.cpu().numpy(),
        address=lambda tensor: tensor.data_ptr(),
        takers=[torch.from_dlpack, lambda array: torch.as_tensor(array, device="cuda")],
        side_stream=lambda: torch.cuda.stream(torch.cuda.Stream()),
        dawdle=lambda: torch.cuda._sleep(100_000_000),
    )


def cupy():
    cp = pytest.importorskip("cupy")
    square = cp.ones((8192, 8192), cp.float32)
    return SimpleNamespace(
        kind=cp.ndarray,
        to_gpu=cp.asarray,
        to_host=lambda array: cp.cuda.runtime.deviceSynchronize() or array.get(),
        address=lambda array: array.data.ptr,
        takers=[cp.from_dlpack, cp.asarray],
        side_stream=lambda: cp.cuda.Stream(non_blocking=True),
        dawdle=lambda: [square.copy().size for _ in range(100)],
    )


def start():
    return facetd.daemon.LocalClient(str(BUILD / "facetd"), {})


@pytest.fixture(scope="module")
def c():
    with start() as client:
        if client.status().devices[0]["kind"] != "cuda":
            pytest.skip("needs a GPU")
        client.mesh = client.upload(BALL)
        yield client


@pytest.fixture(scope="module", params=[pytorch, cupy])
def library(request, c):
    return request.param()


def story(c):
    """For a failure: what each side has."""
    places = {place.name: (place.closed, list(place.blocks)) for place in c._places.gpus.values()}
    return f"the client's GPUs, as (given up, segments): {places}\n{c.status().segments}\n{c.log()}"


def expected_t(c, seed):
    return c.intersect(mesh=c.mesh, rays=random_rays(seed)).t


def is_in_a_segment(c, address):
    blocks = [block for place in c._places.gpus.values() for block in place.blocks]
    return any(block.segment and 0 <= address - block.address < block.size for block in blocks)


def test_the_daemon_exports_and_the_driver_imports(c):
    """With no library between."""
    gpu = facetd.cuda.current_gpu()
    assert c.call("POST", "/v1/segments", size=1, memory=gpu.uuid).size >= 1, story(c)
    t = c.intersect(mesh=c.mesh, rays=gpu.upload(random_rays(0))).t
    assert is_in_a_segment(c, t.address), story(c)
    np.testing.assert_array_equal(t.get(), expected_t(c, 0), err_msg=story(c))


def test_tensors_in_give_tensors_out(c, library):
    rays = library.to_gpu(random_rays(0))
    for form, step in ((rays, 1), (rays[::2], 2), (rays[:5], None)):
        t = c.intersect(mesh=c.mesh, rays=form).t
        assert isinstance(t, library.kind) and is_in_a_segment(c, library.address(t)), story(c)
        np.testing.assert_array_equal(
            library.to_host(t), expected_t(c, 0)[::step] if step else expected_t(c, 0)[:5]
        )
    assert library.to_host(c.intersect(mesh=c.mesh, rays=rays, mode="any").hit).dtype == bool
    assert len(c.intersect(mesh=c.mesh, rays=rays[:0]).t) == 0


def test_an_empty_tensor_lies_in_a_segment(c, library):
    given = library.to_gpu(random_rays(5))
    rays = c.empty(given.shape, like=given)
    assert isinstance(rays, library.kind) and is_in_a_segment(c, library.address(rays)), story(c)
    rays[...] = given
    np.testing.assert_array_equal(
        library.to_host(c.intersect(mesh=c.mesh, rays=rays[7:]).t), expected_t(c, 5)[7:]
    )


def test_either_protocol_takes_a_result_in_place(c, library):
    faces = c.cuda.tessellate_subdivision(mesh=c.mesh, levels=2).faces
    for take in library.takers:
        assert library.address(take(faces)) == faces.address, take
        np.testing.assert_array_equal(
            library.to_host(take(faces)), c.tessellate_subdivision(mesh=c.mesh, levels=2).faces
        )


def test_an_input_by_dlpack_alone_and_one_that_the_host_reads(c, library):
    rays = library.to_gpu(random_rays(0))
    bare = SimpleNamespace(__dlpack__=rays.__dlpack__, __dlpack_device__=rays.__dlpack_device__)
    np.testing.assert_array_equal(c.intersect(mesh=c.mesh, rays=bare).t.get(), expected_t(c, 0))
    poses, rest = np.tile(np.eye(4), (20, 1, 1)), {"elevations": [0, 9], "steps": 4}
    np.testing.assert_array_equal(
        library.to_host(c.intersect(mesh=c.mesh, lidar={"poses": library.to_gpu(poses), **rest}).t),
        c.intersect(mesh=c.mesh, lidar={"poses": poses, **rest}).t,
    )


def test_other_streams_are_waited_for(c, library):
    rays, later, kept = (
        library.to_gpu(array) for array in (random_rays(1), random_rays(2), expected_t(c, 1))
    )
    other = library.to_gpu(random_rays(3))
    with library.side_stream():
        library.dawdle()
        rays[...] = later
    t = c.intersect(mesh=c.mesh, rays=rays).t
    np.testing.assert_array_equal(
        library.to_host(t), expected_t(c, 2), "the input was read before it was written"
    )
    with library.side_stream():
        library.dawdle()
        kept[...] = t
    del t
    c.intersect(mesh=c.mesh, rays=other)
    np.testing.assert_array_equal(
        library.to_host(kept), expected_t(c, 2), "a result was reused while it was read"
    )


def test_a_result_outlives_its_daemon(c, library):
    with start() as brief:
        t = brief.intersect(mesh=BALL, rays=library.to_gpu(random_rays(4))).t
        assert is_in_a_segment(brief, library.address(t)), story(brief)
    del brief
    gc.collect()
    np.testing.assert_array_equal(library.to_host(t), expected_t(c, 4))
