"""Rays through HTTP: a million, one, a lidar's scan, and a billion for visibility."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from support.bench import Bench, main, median_ms, report, wrk
from support.client import Reply, npy, npz, to_json
from support.solids import sphere

ROUTE = "/v1/intersect"


def store(bench: Bench, usual: str) -> tuple[str, str, Any]:
    """The name, id and bounds of --mesh, or else of the usual file, or else of a sphere."""
    path = bench.mesh or (bench.data / "bench" / usual if bench.data and not bench.quick else None)
    vertices, faces = sphere(20 if bench.quick or path else 460)
    record = bench.api.post(
        "/v1/meshes", path.read_bytes() if path else npz(vertices=vertices, faces=faces)
    ).json()
    return path.name.split(".")[0] if path else "sphere", record["id"], np.array(record["bounds"])


def unit_vectors(count: int) -> Any:
    vectors = np.random.default_rng(1).normal(size=(count, 3))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def random_rays(bounds: Any, count: int) -> Any:
    origins = bounds.mean(0) + unit_vectors(count) * np.linalg.norm(bounds[1] - bounds[0]) / 2
    return np.hstack([origins, np.random.default_rng(2).uniform(bounds[0], bounds[1], (count, 3)) - origins])


def time_request(
    bench: Bench, work: str, target: float, ask: Callable[[], Reply], note: Callable[[dict[str, Any]], str]
) -> None:
    if bench.wants(work):
        about = note(ask().npz())
        report(bench, work, median_ms(bench, lambda: ask().ok()), "ms", target=target, note=about)
        if bench.profile:
            print(f"    {ask().timing()}", file=sys.stderr)


def share_that_hit(result: dict[str, Any]) -> str:
    return f"{np.isfinite(result['t']).mean():.1%} hit"


def time_lists(bench: Bench, name: str, mesh: str, rays: Any) -> None:
    body = npy(rays.astype(np.float32))
    time_request(
        bench,
        f"{len(rays)} float32 rays, npy in, t and triangle out, {name}",
        22,
        lambda: bench.api.post(ROUTE, body, mesh=mesh, format="npz", fields="t,triangle"),
        share_that_hit,
    )
    if bench.wants("One ray"):
        hitting = rays[:100][bench.api.post(ROUTE, npy(rays[:100]), mesh=mesh, mode="any").json()["hit"]]
        one = to_json({"mesh": mesh, "rays": hitting[:1]}).encode()
        report(bench, f"One ray, JSON, {name}", wrk(bench, ROUTE, one).median_ms * 1e3, "us", target=150)
        rate = wrk(bench, ROUTE, one, connections=64).per_second
        report(bench, f"One ray, JSON, 64 connections, {name}", rate, "requests/s", target=50000)
        if bench.profile:
            print(f"    {bench.api.post(ROUTE, one).timing()}", file=sys.stderr)


def time_scene(bench: Bench, mesh: str, bounds: Any) -> None:
    count = 100 if bench.quick else 100_000
    work = f"One ray, JSON, at a stored scene of {count} instances"
    if not bench.wants(work):
        return
    side = 2 * count ** (1 / 3) * np.ptp(bounds, axis=0).max()
    places = np.random.default_rng(3).uniform(0, side, (count, 3)).round(4)
    places[0] = 0
    instances = [{"mesh": mesh, "transform": {"translate": place}} for place in places.tolist()]
    bench.api.put("/v1/scenes/crowd", json={"instances": instances}).ok()
    rays = [[*(bounds.mean(0) + side), -1, -1, -1]]
    lone, scene = (
        wrk(bench, ROUTE, to_json({**geometry, "rays": rays}).encode()).median_ms * 1e3
        for geometry in ({"mesh": mesh}, {"scene": "crowd"})
    )
    report(bench, work, scene, "us", target=2 * lone, note="the target is twice a lone mesh's time")


def time_visibility(bench: Bench, name: str, mesh: str, rays: Any) -> None:
    on_gpu = bench.api.get("/v1/status").json()["devices"][0]["kind"] == "cuda"
    directions = unit_vectors(1000 if on_gpu else 4)
    work = f"Visibility, {len(rays)} points against {len(directions)} directions, {name}"
    if not bench.wants(work):
        return
    hits = bench.api.post(ROUTE, npy(rays), mesh=mesh, format="npz", mode="all", fields="point,normal").npz()
    points, normals = (
        np.resize(hits[field], (len(rays), 3)).astype(np.float32) for field in ["point", "normal"]
    )
    body = npz(points=points, normals=normals, directions=directions)
    time_request(
        bench,
        work,
        1000,
        lambda: bench.api.post("/v1/visibility", body, mesh=mesh, format="npz"),
        lambda result: f"on the surface, with normals; {result['visible'].mean() / len(directions):.1%} seen",
    )


def time_lidar(bench: Bench) -> None:
    name, mesh, bounds = store(bench, "apartment.glb.gz")
    pose = np.eye(4)[[0, 2, 1, 3]] * [1, -1, 1, 1]  # upright where y is up
    pose[:3, 3] = bounds.mean(0)
    lidar = {"poses": [pose], "elevations": np.linspace(-22.5, 22.5, 128), "steps": 2048}
    body = to_json({"mesh": mesh, "lidar": lidar, "fields": "t", "format": "npz"}).encode()
    time_request(
        bench,
        f"Lidar scan, 128 x 2048, t out, {name}",
        3,
        lambda: bench.api.post(ROUTE, body),
        share_that_hit,
    )


def run(bench: Bench) -> None:
    name, mesh, bounds = store(bench, "dragon.ply.gz")
    rays = random_rays(bounds, 10**4 if bench.quick else 10**6)
    time_lists(bench, name, mesh, rays)
    time_scene(bench, mesh, bounds)
    time_lidar(bench)
    time_visibility(bench, name, mesh, rays)


if __name__ == "__main__":
    main(run)
