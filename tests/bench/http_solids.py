"""`inspect` and 1,000 slices through HTTP, beside trimesh and, if it is installed, Open3D.

The peers start from welded arrays. facetd gets those as a PLY in each request, so it keeps nothing between
runs. The peers do not look for self-intersections, and leave a slice as loose segments instead of loops.
"""

import importlib
import importlib.util
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import trimesh
from http_render import model

from support.bench import Bench, main, median_ms, report

UP = [0, 0, 1]
Peers = dict[str, Callable[[], float]]


def inspect_in_trimesh(vertices: Any, faces: Any) -> float:
    """Gives the area, as the next function does."""
    mesh = trimesh.Trimesh(vertices, faces, process=False)
    _ = mesh.is_watertight, mesh.is_winding_consistent, mesh.body_count, mesh.moment_inertia
    return float(mesh.area)


def inspect_in_open3d(mesh: Any) -> float:
    _ = mesh.is_edge_manifold(allow_boundary_edges=False), mesh.cluster_connected_triangles()
    return float(mesh.get_surface_area())


def length_of(segments: Any) -> float:
    return float(np.linalg.norm(segments[:, 1] - segments[:, 0], axis=1).sum())


def slice_in_trimesh(vertices: Any, faces: Any, heights: Any) -> float:
    """Gives the length of all the outlines, as the next function does."""
    mesh = trimesh.Trimesh(vertices, faces, process=False)
    return sum(map(length_of, trimesh.intersections.mesh_multiplane(mesh, [0, 0, 0], UP, heights)[0]))


def slice_in_open3d(mesh: Any, heights: Any) -> float:
    outlines = mesh.slice_plane([0, 0, 0], UP, list(heights))
    return length_of(outlines.point.positions.numpy()[outlines.line.indices.numpy()])


def outline_length(result: dict[str, Any]) -> float:
    loops = np.split(result["points"], result["loop_starts"][1:-1])
    return sum(
        np.linalg.norm(np.diff(loop, axis=0, append=loop[: int(closed)]), axis=1).sum()
        for loop, closed in zip(loops, result["closed"], strict=True)
    )


def race(
    bench: Bench, work: str, ask: Callable[[], Any], measure: Callable[[Any], float], peers: Peers
) -> None:
    """`measure` gives the number that each peer must give too."""
    if not bench.wants(work):
        return
    milliseconds, expected = median_ms(bench, ask), measure(ask().npz())
    report(bench, work, milliseconds, "ms")
    for name, peer in peers.items() if bench.peers else ():
        answers: list[float] = []
        peer_ms = median_ms(bench, lambda: answers.append(peer()))  # noqa: B023
        assert np.allclose(answers, expected, rtol=1e-3), (name, answers, expected)
        bench.api.close()  # the daemon has dropped it if the peer took minutes
        report(bench, work, milliseconds, "ms", peer=name, peer_value=peer_ms)


def run(bench: Bench) -> None:
    name, file = model(bench)
    mesh = bench.api.upload(file)
    arrays = bench.api.get(f"/v1/meshes/{mesh}", format="npz").npz()
    welded = trimesh.Trimesh(arrays["vertices"], arrays["faces"])
    vertices, faces = np.array(welded.vertices), np.array(welded.faces)
    heights = np.linspace(*welded.bounds[:, 2], 12 if bench.quick else 1002)[1:-1].round(6)

    inspectors: Peers = {"trimesh": partial(inspect_in_trimesh, vertices, faces)}
    slicers: Peers = {"trimesh": partial(slice_in_trimesh, vertices, faces, heights)}
    if bench.peers and importlib.util.find_spec("open3d"):
        open3d = importlib.import_module("open3d")
        theirs = open3d.t.geometry.TriangleMesh(open3d.core.Tensor(vertices), open3d.core.Tensor(faces))
        inspectors["Open3D"] = partial(inspect_in_open3d, theirs.to_legacy())
        slicers["Open3D"] = partial(slice_in_open3d, theirs, heights)

    body = welded.export(file_type="ply")

    def post(route: str, **query: str) -> Callable[[], Any]:
        return lambda: bench.api.post(route, body, format="npz", **query).ok()

    race(bench, f"Inspect through HTTP, {name}", post("/v1/inspect"), lambda found: found["area"], inspectors)
    race(
        bench,
        f"1,000 slices through HTTP, {name}",
        post("/v1/slice", heights=",".join(map(str, heights))),
        outline_length,
        slicers,
    )


if __name__ == "__main__":
    main(run)
