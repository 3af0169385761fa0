"""Materials and path tracing through HTTP."""

import importlib.util
import math
import sys
import tempfile
from collections.abc import Callable
from typing import Any

import numpy as np

from support.bench import Bench, main, median_ms, report
from support.client import npz
from support.pictures import ball, square


def timed(bench: Bench, request: dict[str, Any]) -> float:
    size = {"width": 64, "height": 36} if bench.quick else {"width": 1920, "height": 1080}
    reply = bench.api.post("/v1/render", json=request | size)
    assert reply.image().std() > 5
    if bench.profile:
        print(f"    {reply.timing()}", file=sys.stderr)
    seeds = iter(range(1, 10**9))  # so that no answer can come from a cache
    return median_ms(
        bench, lambda: bench.api.post("/v1/render", json=request | size | {"seed": next(seeds)}).ok()
    )


def noise(picture: Callable[[int], Any]) -> float:
    """The root mean square error of an unbiased picture, from two seeds, in percent of its mean."""
    first, second = picture(1), picture(2)
    return 100 * float(np.sqrt(np.mean((first - second) ** 2) / 2) / first.mean())


def mitsuba_noise(bench: Bench, request: dict[str, Any], floor_reach: float) -> float:
    """With its correlated multi-jittered sampler, which is less noisy than its default."""
    mi = importlib.import_module("mitsuba")
    mi.set_variant("scalar_rgb")
    (model, floor), camera, place = request["instances"], request["camera"], mi.ScalarTransform4f
    with tempfile.NamedTemporaryFile(suffix=".ply") as file:
        file.write(bench.api.get(f"/v1/meshes/{model['mesh']}", format="ply").ok().body)
        file.flush()
        scene = mi.load_dict(
            {
                "type": "scene",
                "integrator": {"type": "path", "max_depth": 9},
                "sensor": {
                    "type": "perspective",
                    "fov": 40,
                    "fov_axis": "y",
                    "to_world": place().look_at(list(camera["eye"]), list(camera["target"]), camera["up"]),
                    "film": {
                        "type": "hdrfilm",
                        "width": request["width"],
                        "height": request["height"],
                        "rfilter": {"type": "box"},
                    },
                    "sampler": {"type": "multijitter", "sample_count": request["samples"]},
                },
                "sky": {"type": "constant"},
                "model": {
                    "type": "ply",
                    "filename": file.name,
                    "bsdf": {
                        "type": "principled",
                        "base_color": {"type": "rgb", "value": model["material"]["color"]},
                        "roughness": model["material"]["roughness"],
                    },
                },
                "floor": {
                    "type": "rectangle",
                    "to_world": place()
                    .translate(floor["transform"]["translate"])
                    .rotate([1, 0, 0], -90)
                    .scale(floor_reach),
                    "bsdf": {"type": "diffuse", "reflectance": 0.5},
                },
            }
        )
    return noise(lambda seed: np.array(mi.render(scene, seed=seed)))


def compare_noise(bench: Bench, work: str, request: dict[str, Any], floor_reach: float) -> None:
    request = request | ({"width": 32, "height": 18} if bench.quick else {"width": 240, "height": 135})
    fields = request | {"passes": ["radiance"], "format": "npz"}
    ours = noise(lambda seed: bench.api.post("/v1/render", json=fields | {"seed": seed}).npz()["radiance"])
    with_peer = bench.peers and importlib.util.find_spec("mitsuba")
    peer = {"peer": "Mitsuba", "peer_value": mitsuba_noise(bench, request, floor_reach)} if with_peer else {}
    report(bench, work, ours, "%", **peer, note=f"{request['width']} x {request['height']}")


def dragon_on_a_floor(bench: Bench) -> None:
    work, noise_work, samples = "Path tracing, 8 bounces", "Path tracing, noise at 64 samples", 64
    if not bench.wants(work) and not bench.wants(noise_work):
        return
    if bench.data and not bench.quick:
        name, file = "dragon", (bench.data / "bench" / "dragon.ply.gz").read_bytes()
    else:
        name, file = "bumpy ball", npz(**ball(24 if bench.quick else 467, bumps=0.06)._asdict())
    record = bench.api.post("/v1/meshes", file).json()
    low, high = np.array(record["bounds"])
    centre, diagonal = (low + high) / 2, math.dist(low, high)
    level = {"rotate": {"axis": [1, 0, 0], "degrees": -90}, "translate": [centre[0], low[1], centre[2]]}
    instances = [
        {"mesh": record["id"], "material": {"color": [0.7, 0.35, 0.2], "roughness": 0.4}},
        {
            "mesh": bench.api.upload_mesh(*square(5 * diagonal)),
            "transform": level,
            "material": {"color": [0.5] * 3, "specular": 0},
        },
    ]
    eye = centre + 1.1 * diagonal * np.array([0, 0.35, 1]) / math.hypot(0.35, 1)
    camera = {"eye": eye, "target": centre, "up": [0, 1, 0]}
    style = {"shading": "path", "samples": samples, "denoise": False, "environment": "ffffff"}
    request = {"instances": instances, "camera": camera, **style}
    if bench.wants(noise_work):
        compare_noise(bench, noise_work, request, 5 * diagonal)
    if not bench.wants(work):
        return
    ms = timed(bench, request)
    pixels = 64 * 36 if bench.quick else 1920 * 1080
    report(
        bench,
        work,
        pixels * samples / ms / 1e3,
        "Msamples/s",
        target=600,
        note=f"{name} on a floor, {ms:.0f} ms",
    )


def toy_car(bench: Bench) -> None:
    if not bench.data:
        print("ToyCar is skipped without the real files.", file=sys.stderr)
        return
    mesh = bench.api.upload((bench.data / "packed" / "ToyCar.glb").read_bytes())
    rows: list[tuple[str, dict[str, Any], float]] = [
        ("ToyCar, 1080p PNG, studio", {}, 12),
        ("ToyCar, 1080p PNG, path, 64 samples, denoised", {"shading": "path"}, 500),
        ("ToyCar, 1080p PNG, path, with its shadow", {"shading": "path", "ground": "shadow"}, 500),
    ]
    for work, style, target in rows:
        if bench.wants(work):
            report(bench, work, timed(bench, {"mesh": mesh, **style}), "ms", target=target)


def run(bench: Bench) -> None:
    dragon_on_a_floor(bench)
    toy_car(bench)


if __name__ == "__main__":
    main(run)
