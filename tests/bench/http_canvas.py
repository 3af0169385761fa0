"""The flow canvas through HTTP: a camera's JPEGs in, PNGs out, one after another."""

import io
import itertools
import sys

import numpy as np
from PIL import Image, ImageDraw

from support.bench import Bench, main, median_ms, report

CANVAS = "/v1/canvases/bench"


def camera_frames(bench: Bench) -> list[bytes]:
    """A dark disc that crosses a photograph, or else a blotchy wall."""
    wall = (
        Image.open(bench.data / "frames" / "chelsea.png").convert("RGB")
        if bench.data
        else Image.fromarray(np.random.default_rng(0).integers(100, 256, (60, 80, 3), np.uint8))
    )
    frames = []
    for left in range(0, 480, 16):
        frame, file = wall.resize((640, 480)), io.BytesIO()
        ImageDraw.Draw(frame).ellipse((left, 160, left + 160, 320), (30, 20, 60))
        frame.save(file, "JPEG", quality=85)
        frames.append(file.getvalue())
    return frames


def measure(bench: Bench, work: str, target: int | None, **canvas: int) -> None:
    api, frames = bench.api, itertools.cycle(camera_frames(bench))
    record = api.put(CANVAS, json=canvas).json()
    # Particles at rest make short streaks, which are quicker to draw.
    api.post(f"{CANVAS}/step", next(frames), steps=100).ok()
    milliseconds = median_ms(bench, lambda: api.post(f"{CANVAS}/step", next(frames)).ok())
    last = api.post(f"{CANVAS}/step", next(frames))
    assert last.image().shape == (record["height"], record["width"], 3)
    if bench.profile:
        print(f"    {last.timing()}", file=sys.stderr)
    note = "{width} x {height} cells, {particles} particles".format(**record)
    note += f", 640 x 480 JPEGs in, PNGs of {len(last.body) // 1000} kB out"
    report(bench, work, 1000 / milliseconds, "frames/s", target=target, note=note)


def run(bench: Bench) -> None:
    if bench.wants("Canvas through HTTP, default"):
        measure(bench, "Canvas through HTTP, default", None)
    if bench.wants("Canvas through HTTP, 1080p") and not bench.quick:
        measure(bench, "Canvas through HTTP, 1080p", 100, width=1920, height=1080, particles=1000000)


if __name__ == "__main__":
    main(run)
