"""JPEG and WebP, decoded by Pillow and held against the PNG of the same request."""

import io
import struct

import numpy as np
import pytest
from PIL import Image, ImageSequence

import facetd
from support.client import npy
from support.pictures import ball, box, render, square

SIZE = {"width": 97, "height": 61, "samples": 4, "color": "c04020"}


def opened(reply):
    return Image.open(io.BytesIO(reply.ok().body))


def frames_of(reply):
    return np.array([np.asarray(frame.convert("RGBA")) for frame in ImageSequence.Iterator(opened(reply))])


def psnr(a, b):
    return 10 * np.log10(255**2 / np.mean((a.astype(float) - b) ** 2))


@pytest.mark.parametrize("compression", ["fast", "best"])
@pytest.mark.parametrize("format", ["jpeg", "webp"])
def test_quality_buys_likeness_with_bytes(api, format, compression):
    mesh = api.upload_mesh(*ball(12))
    exact = render(api, mesh, **SIZE).image()
    replies = [
        render(api, mesh, **SIZE, format=format, quality=q, compression=compression) for q in (10, 85, 99)
    ]
    assert {(opened(reply).format, reply.headers["Content-Type"]) for reply in replies} == {
        (format.upper(), f"image/{format}")
    }
    likeness, sizes = (
        [psnr(reply.image(), exact) for reply in replies],
        [len(reply.body) for reply in replies],
    )
    assert likeness == sorted(likeness) and sizes == sorted(set(sizes)) and likeness[1] > 30
    assert render(api, mesh, **SIZE, format=format, compression=compression).body == replies[1].body


@pytest.mark.parametrize("frames", [1, 7])
@pytest.mark.parametrize("background", ["transparent", "203040"])
def test_a_webp_keeps_alpha_and_at_quality_100_every_pixel(api, frames, background):
    query = SIZE | {"mesh": api.upload_mesh(*box((1, 0.3, 0.5))), "frames": frames, "background": background}
    exact = frames_of(render(api, **query))
    assert np.array_equal(frames_of(render(api, **query, format="webp", quality=100)), exact)
    lossy = frames_of(render(api, **query, format="webp"))
    assert np.array_equal(lossy[..., 3], exact[..., 3])
    covered = exact[..., 3] == 255
    assert psnr(lossy[covered], exact[covered]) > 30


def test_an_animated_webp_loops_and_keeps_its_length(api):
    film = opened(render(api, box(), width=16, height=16, frames=12, fps=24, format="webp"))
    durations = []
    for frame in ImageSequence.Iterator(film):
        frame.load()
        durations.append(frame.info["duration"])
    assert film.info["loop"] == 0 and set(durations) == {41, 42} and sum(durations) == 500


def test_a_long_webp_is_spooled_and_whole(start_daemon):
    api = start_daemon(host_memory="16M").api
    noise = np.random.default_rng(1).integers(0, 256, (128, 128, 3), dtype=np.uint8)
    query = {"background": api.post("/v1/arrays", npy(noise)).json()["id"], "shading": "flat", "samples": 1}
    query |= {"mesh": api.upload_mesh(*square(1)), "width": 128, "height": 128, "frames": 24}
    reply = render(api, **query, format="webp", quality=100)
    assert struct.unpack_from("<I", reply.body, 4)[0] + 8 == len(reply.body) > (16 << 20) / 32
    assert np.array_equal(frames_of(reply), frames_of(render(api, **query)))


@pytest.mark.parametrize("format", ["jpeg", "webp"])
def test_grey_pictures_and_other_jobs(api, format):
    alpha = {"mesh": api.upload_mesh(*box()), "passes": "alpha"}
    grey = np.asarray(opened(render(api, **alpha, format=format)).convert("L"))
    assert psnr(grey, render(api, **alpha).image() / 257) > 35

    heights = {
        "path": "/v1/tessellate/heightfield",
        "body": npy(np.eye(4)),
        "edges": "none",
        "width": 64,
        "height": 48,
    }
    assert (
        psnr(
            api.post(**heights, format=format, quality=95).image(), api.post(**heights, format="png").image()
        )
        > 30
    )

    api.put(f"/v1/canvases/{format}", width=40, height=30).ok()
    step = {"path": f"/v1/canvases/{format}/step", "steps": 0, "view": "level", "scale": 2}
    level = np.asarray(opened(api.post(**step, format=format, quality=100)).convert("L"))
    assert np.abs(level.astype(int) - np.asarray(opened(api.post(**step)).convert("L"))).max() <= 2
    api.delete(f"/v1/canvases/{format}").ok()


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ({"format": "jpeg", "background": "transparent"}, "no alpha"),
        ({"format": "jpeg", "frames": 2}, "one picture"),
        ({"format": "jpeg", "passes": "depth"}, "depth would not keep"),
        ({"format": "webp", "passes": "triangle"}, "triangle would not keep"),
        ({"format": "webp", "passes": "color,normal"}, "one pass"),
        ({"format": "webp", "quality": 0}, "quality"),
        ({"format": "webp", "frames": 2, "width": 4096, "height": 4096}, "animated WebP"),
    ],
)
def test_what_a_format_cannot_hold_is_refused(api, query, words):
    render(api, box(), **query).problem(400, words)


def test_the_client_saves_and_shows_them(api, tmp_path):
    with facetd.Client(api.url) as client:
        mesh = client.upload(tuple(ball(4)))
        picture = client.render(mesh=mesh, width=32, height=24, format="webp", quality=50)
        picture.save(tmp_path / "a.webp")
        assert Image.open(tmp_path / "a.webp").size == (32, 24)
        assert picture._repr_png_() is None and 'src="data:image/webp;base64,UklGR' in picture._repr_html_()
        with pytest.raises(ValueError, match='format="jpeg"'):
            picture.save(tmp_path / "a.jpg")
        mesh.save(tmp_path / "mesh.jpg")
        assert Image.open(tmp_path / "mesh.jpg").format == "JPEG"
