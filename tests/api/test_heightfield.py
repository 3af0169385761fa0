import io
import json

import numpy as np
import pytest
from PIL import Image

from support.client import npy
from support.surfaces import area_and_volume, is_closed, stl_faces
from support.terrain import TERRAINS, mesh_heights, read_terrain, worst_error

ROUTE = "/v1/tessellate/heightfield"
CLASSIC = {"formula": "(x+512)^2 + (y+512)^4 * (x+512)", "domain": [0, 0, 2048, 2048], "error": "relative"}
FROM_ABOVE = {"azimuth": 0, "elevation": 90, "projection": "orthographic"}


def hills(rows=70, columns=90):
    y, x = np.mgrid[:rows, :columns]
    rough = np.random.default_rng(1).integers(0, 4, (rows, columns))
    return np.rint(120 + 100 * np.sin(x / 11) * np.cos(y / 8)) + rough


def png(pixels):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "png")
    return file.getvalue()


def mesh_of(api, body=None, **params):
    result = api.post(ROUTE, body, format="npz", **params).npz()
    return result["vertices"], result["faces"], float(result["max_error"])


def open_edges(faces):
    """Those without a twin. No edge may come twice."""
    edges = {(a, b) for a, b in faces[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2).tolist()}
    assert len(edges) == faces.size
    return np.array([(a, b) for a, b in edges if (b, a) not in edges])


def assert_tiles_the_rectangle(vertices, faces, width, height):
    """Faces that look up, with its area and its outline, leave no room for a crack or a T-junction."""
    a, b, c = vertices[faces.T]
    areas = np.cross(b - a, c - a)[:, 2] / 2
    assert areas.min() > 0 and areas.sum() == width * height
    start, end = vertices[open_edges(faces).T, :2]
    assert np.abs(end - start).sum() == 2 * (width + height)


# ---- The bound


@pytest.mark.parametrize("tolerance", [30, 5])
@pytest.mark.parametrize("name", TERRAINS)
def test_the_tolerance_holds_at_every_sample_of_real_terrain(api, data, name, tolerance):
    path = data / "terrain" / name
    heights = read_terrain(path)
    vertices, faces, max_error = mesh_of(api, path.read_bytes(), tolerance=tolerance, **TERRAINS[name])
    assert max_error == pytest.approx(worst_error(vertices, faces, heights), abs=1e-9)
    assert 0.9 * tolerance < max_error <= tolerance
    assert_tiles_the_rectangle(vertices, faces, heights.shape[1] - 1, heights.shape[0] - 1)


def test_it_takes_about_as_few_triangles_as_delatin(api, data):
    delatin = pytest.importorskip("pydelatin")
    for name, params in TERRAINS.items():
        path = data / "terrain" / name
        heights = read_terrain(path).astype(np.float32)
        peer = delatin.Delatin(heights, width=heights.shape[1], height=heights.shape[0], max_error=30)
        assert len(mesh_of(api, path.read_bytes(), tolerance=30, **params)[1]) < 1.1 * len(peer.triangles)


@pytest.mark.parametrize("params", [{}, {"tolerance": 0.001}, {"tolerance": 0}, {"max_triangles": 1000}])
@pytest.mark.parametrize("shape", [(1441, 7), (7, 1441)])
def test_a_tilted_plane_is_two_triangles(api, shape, params):
    y, x = np.mgrid[: shape[0], : shape[1]]
    vertices, faces, _ = mesh_of(api, npy(100 + 0.3 * x - 0.07 * y), **params)
    assert (len(vertices), len(faces)) == (4, 2)


def test_the_default_tolerance_is_a_thousandth_of_the_range(api):
    y, x = np.mgrid[:200, :200]
    heights = 5000 + np.sin(x / 60) * np.sin(y / 50)
    assert mesh_of(api, npy(heights))[2] == pytest.approx(0.00099 * np.ptp(heights), rel=0.011)


def test_it_stops_at_tolerance_or_max_triangles_whichever_comes_first(api):
    heights = hills()
    vertices, faces, max_error = mesh_of(api, npy(heights), tolerance=3, max_triangles=300)
    assert 297 <= len(faces) <= 300
    assert 3 < max_error == pytest.approx(worst_error(vertices, faces, heights))
    _, faces, max_error = mesh_of(api, npy(heights), tolerance=20, max_triangles=5000)
    assert len(faces) < 500 and 15 < max_error <= 20


def test_a_larger_budget_does_not_end_on_a_worse_error(api):
    heights = np.random.default_rng(3).normal(size=(200, 200)).cumsum(axis=0).cumsum(axis=1)
    errors = [mesh_of(api, npy(heights), max_triangles=budget)[2] for budget in range(3000, 6000, 300)]
    assert np.all(errors <= 1.15 * np.minimum.accumulate(errors))


# ---- Formulas


def test_the_classic_formula_holds_its_relative_tolerance(api):
    y, x = np.mgrid[2048:-1:-4, 0:2049:4].astype(float)
    heights = (x + 512) ** 2 + (y + 512) ** 4 * (x + 512)
    assert heights.max() > 1e17
    counts = []
    for tolerance in (0.1, 0.01, 0.001):
        vertices, faces, max_error = mesh_of(api, json=CLASSIC, tolerance=tolerance)
        assert max_error == pytest.approx(worst_error(vertices / [4, 4, 1], faces, heights, relative=True))
        assert max_error <= tolerance
        assert_tiles_the_rectangle(vertices, faces, 2048, 2048)
        counts.append(len(faces))
    # The error of a smooth surface falls with the triangles' area.
    assert 5 < counts[1] / counts[0] < 20 and 5 < counts[2] / counts[1] < 20


@pytest.mark.parametrize("tolerance", [0.1, 0.01])
def test_the_classic_formula_draws_its_refinement_from_above(api, tolerance):
    picture = {"format": "png", "width": 400, "height": 400, "camera": FROM_ABOVE, "shading": "flat"}
    request = {**CLASSIC, **picture, "tolerance": tolerance, "background": "transparent"}
    inked = api.post(ROUTE, json=request).image().astype(int)
    plain = api.post(ROUTE, json=request, edges="none").image().astype(int)
    rows, columns = np.nonzero(plain[..., 3])
    assert abs(np.ptp(rows) - np.ptp(columns)) <= 1 and np.ptp(rows) > 250
    ink = np.abs(inked - plain).sum(axis=2)[rows.min() : rows.max(), columns.min() : columns.max()]
    quarter = len(ink) // 4
    assert ink[-quarter:].mean() > 1.3 * ink[:quarter].mean() > 0


def test_a_formula_is_sampled_on_its_domain_with_both_ends(api):
    vertices, _, _ = mesh_of(
        api, formula="exp(x) * sin(3*y)", domain=[-1, 0.1, 2, 0.7], resolution=[7, 4], z_scale=2, tolerance=0
    )
    x, y, z = vertices.T
    assert np.allclose(np.unique(x), np.linspace(-1, 2, 7)) and np.allclose(
        np.unique(y), [0.1, 0.3, 0.5, 0.7]
    )
    assert y.max() == 0.7
    assert np.allclose(z, 2 * np.exp(x) * np.sin(3 * y), rtol=1e-14, atol=0)


def test_a_formula_has_holes_where_it_is_undefined(api):
    dome = {"formula": "sqrt(1 - x^2 - y^2)", "domain": [-2, -2, 2, 2], "resolution": 401}
    solid = api.post(ROUTE, json=dome, base=1, format="npz").npz()
    assert is_closed(solid["faces"])
    assert area_and_volume(solid)[1] == pytest.approx(np.pi * (2 / 3 + 1), rel=0.02)


# ---- Rasters


def test_samples_lie_north_up_from_the_origin(api):
    request = {"heights": [[1, 2, 9], [4, 8, 5]], "origin": [500000.25, 4000000.1], "spacing": [30, 0.5]}
    result = api.post(ROUTE, json=request, z_scale=0.1).json()
    expected = [
        [500000.25 + 30 * column, 4000000.1 + 0.5 * (1 - row), 0.1 * request["heights"][row][column]]
        for row in range(2)
        for column in range(3)
    ]
    assert sorted(result["vertices"]) == sorted(expected)
    assert len(result["faces"]) == 4 and result["max_error"] == 0


def terrain_rgb(heights):
    code = np.rint((heights + 10000) * 10).astype(np.int64)
    return np.dstack([code >> 16, code >> 8 & 255, code & 255]).astype(np.uint8)


def terrarium(heights):
    code = np.rint((heights + 32768) * 256).astype(np.int64)
    return np.dstack([code >> 16, code >> 8 & 255, code & 255]).astype(np.uint8)


def test_every_form_of_a_raster_gives_the_same_mesh(api):
    heights = hills()
    grey = heights.astype(np.uint8)
    stored = api.post("/v1/arrays", npy(heights)).json()["id"]
    forms = [(npy(heights.astype(dtype)), {}) for dtype in ("f2", "f4", ">f4", "u1", "i2", ">i2", "u2", "i8")]
    forms += [
        (npy(np.asfortranarray(heights)), {}),
        (npy(heights[..., None]), {}),
        (png(grey), {}),
        (png(np.dstack([grey] * 3)), {}),
        (png(np.dstack([grey, np.full_like(grey, 255)])), {}),
        (png(heights.astype(np.uint16) * 256), {"z_scale": 1 / 256}),
        (png(terrain_rgb(heights)), {"encoding": "terrain-rgb"}),
        (png(terrarium(heights / 4)), {"encoding": "terrarium", "z_scale": 4}),
        (json.dumps({"heights": heights.tolist()}), {}),
        (None, {"heights": stored}),
    ]
    expected = api.post(ROUTE, npy(heights), tolerance=4).ok().body
    for number, (body, params) in enumerate(forms):
        assert api.post(ROUTE, body, tolerance=4, **params).ok().body == expected, number


def test_holes_leave_exactly_the_whole_cells(api):
    heights = hills()
    hole = np.random.default_rng(2).random(heights.shape) < 0.01
    hole[20:40, 30:60] = hole[0, 0] = True
    whole = ~(hole[1:, 1:] | hole[1:, :-1] | hole[:-1, 1:] | hole[:-1, :-1])
    around = np.pad(whole, 1)
    used = around[1:, 1:] | around[1:, :-1] | around[:-1, 1:] | around[:-1, :-1]

    vertices, faces, _ = mesh_of(api, npy(np.where(hole, np.nan, heights)), tolerance=4)
    made = mesh_heights(vertices, faces, heights.shape)
    assert np.array_equal(~np.isnan(made), used) and np.abs(made - heights)[used].max() <= 4 + 1e-9
    a, b, c = vertices[faces.T]
    assert np.cross(b - a, c - a)[:, 2].sum() / 2 == whole.sum()

    for body, params in [
        (npy(np.where(hole, -32768, heights).astype("i2")), {"nodata": -32768}),
        (npy(np.where(hole, -3.4028235e38, heights).astype("f4")), {"nodata": -3.4028235e38}),
        (npy(np.where(hole, -np.inf, heights)), {}),
        (png(np.dstack([heights, 255 * ~hole]).astype("u1")), {}),
        (png(terrain_rgb(np.where(hole, -10000, heights))), {"encoding": "terrain-rgb", "nodata": -10000}),
        (json.dumps({"heights": np.where(hole, None, heights).tolist()}), {}),
    ]:
        assert np.array_equal(mesh_of(api, body, tolerance=4, **params)[0], vertices), params


def test_a_raster_of_holes_is_an_empty_mesh(api):
    vertices, faces, max_error = mesh_of(api, npy(np.full((5, 5), np.nan)))
    assert (vertices.shape, faces.shape, max_error) == ((0, 3), (0, 3), 0)
    assert len(mesh_of(api, npy(np.full((5, 5), np.nan)), base=1, max_triangles=9)[1]) == 0


# ---- Tiles, solids and other answers


def test_tiles_with_locked_borders_share_their_vertices(api):
    heights = hills()
    west, _, _ = mesh_of(api, npy(heights[:, :41]), tolerance=4, lock_border=True)
    east, _, _ = mesh_of(api, npy(heights[:, 40:]), tolerance=30, lock_border=True, origin=[40, 0])
    seams = [sorted(tile[tile[:, 0] == 40].tolist()) for tile in (west, east)]
    assert seams[0] == seams[1] and len(seams[0]) == len(heights)


def test_a_base_makes_a_solid_that_can_be_printed(api):
    heights = hills()
    file = api.post(ROUTE, npy(heights), tolerance=4, base=5, format="stl").ok().body
    record = api.post("/v1/meshes", file).json()
    floor = heights.min() - 5
    assert is_closed(stl_faces(file)) and record["bounds"][0][2] == floor
    assert record["volume"] == pytest.approx(np.trapezoid(np.trapezoid(heights - floor)), rel=0.005)


def test_a_file_holds_the_bound_that_its_header_gives(api):
    heights = 1000 + hills() / 7
    reply = api.post(ROUTE, npy(heights), tolerance=0.3, format="ply").ok()
    mesh = api.get(f"/v1/meshes/{api.upload(reply.body)}", format="npz").npz()
    bound = json.loads(reply.headers["Facetd-Result"])["max_error"]
    assert worst_error(mesh["vertices"], mesh["faces"], heights) <= bound <= 0.3


def test_rays_find_a_stored_terrain_within_the_tolerance(api):
    heights = hills()
    origin = [500000, 4000000]
    record = api.post(ROUTE, npy(heights), tolerance=4, origin=origin, spacing=30, store=True).json()
    row, column = np.mgrid[1:69, 1:89].reshape(2, -1)
    rays = np.zeros((len(row), 6)) + [*origin, 1000, 0, 0, -1]
    rays[:, :2] += 30 * np.column_stack([column, 69 - row])
    t = api.post("/v1/intersect", npy(rays), mesh=record["id"], format="npz").npz()["t"]
    assert record["up"] == "z" and record["max_error"] <= 4
    assert np.abs(1000 - t - heights[row, column]).max() <= record["max_error"] + 1e-3


# ---- Refusals

SQUARE = {"heights": [[0, 1], [2, 9]]}
SLOPE = {"formula": "x", "domain": [0, 0, 1, 1]}


@pytest.mark.parametrize(
    ("request_", "status", "words"),
    [
        ({}, 400, "either heights or formula"),
        ({**SQUARE, **SLOPE}, 400, "not both"),
        ({"heights": [1, 2, 3]}, 400, "heights"),
        ({"heights": [[1, 2, 3]]}, 400, "at least 2 of 2"),
        ({"heights": []}, 400, "heights"),
        ({"heights": [[0, 1], [-3.4e38, 9]]}, 400, "row 1, column 0"),
        ({"heights": np.arange(12).reshape(2, 2, 3)}, 400, "needs an encoding"),
        ({"heights": np.zeros((2, 2, 5))}, 400, "5 channels"),
        ({"heights": np.full((2, 2, 3), 300), "encoding": "terrarium"}, 400, "8-bit"),
        ({**SQUARE, "encoding": "terrarium"}, 400, "encoding"),
        ({**SQUARE, "spacing": 0}, 400, "spacing"),
        ({**SQUARE, "spacing": [1, -1]}, 400, "spacing"),
        ({**SQUARE, "spacing": 1e-9, "origin": [1e9, 0]}, 400, "too close"),
        ({**SQUARE, "tolerance": -1}, 400, "tolerance"),
        ({**SQUARE, "z_scale": 1e308}, 400, "beyond"),
        ({**SQUARE, "base": 0}, 400, "base"),
        ({**SQUARE, "resolution": 9}, 400, "resolution: goes with a formula"),
        ({**SQUARE, "base": 1, "max_triangles": 10}, 422, "needs 14"),
        ({"formula": "x"}, 400, "domain"),
        ({**SLOPE, "domain": [0, 1, 1, 1]}, 400, "y0 less than y1"),
        ({**SLOPE, "spacing": 2}, 400, "spacing: goes with heights"),
        ({**SLOPE, "resolution": 2.5}, 400, "whole number"),
        ({**SLOPE, "resolution": 40000}, 422, "1073741824"),
        ({**SLOPE, "formula": "x + * y"}, 400, "formula: at position 4"),
        ({**SLOPE, "formula": "x * z"}, 400, "unknown name 'z'"),
        ({**SLOPE, "formula": "exp(99*x)"}, 400, "use z_scale"),
    ],
)
def test_bad_input_is_named(api, request_, status, words):
    api.post(ROUTE, json=request_).problem(status, words)


def test_a_plus_lost_in_a_query_string_is_explained(api):
    api.post(ROUTE + "?formula=x+y&domain=0,0,1,1").problem(400, "%2B")


def test_a_mesh_past_the_triangle_limit_is_refused_with_the_limit(start_daemon):
    api = start_daemon(max_triangles=1000).api
    api.post(ROUTE, npy(hills()), tolerance=0).problem(422, "1000", "max_triangles")
    assert 990 <= len(mesh_of(api, npy(hills()), max_triangles=1000)[1]) <= 1000


def test_cells_that_meet_at_a_corner_weld_into_a_solid(api):
    heights = np.ones((5, 5))
    heights[:2, :2] = heights[3:, 3:] = np.nan
    for turned in (heights, heights[::-1]):
        assert is_closed(stl_faces(api.post(ROUTE, npy(turned), base=1, format="stl").ok().body))


def test_stl_far_from_zero_is_refused_or_gives_its_true_error(api):
    heights, far = hills(20, 20), {"origin": [557820.1, 5108220.2], "format": "stl", "tolerance": 0.02}
    api.post(ROUTE, npy(heights), spacing=0.3, **far).problem(400, "STL", "PLY")
    result = json.loads(api.post(ROUTE, npy(heights), spacing=3, **far).ok().headers["Facetd-Result"])
    assert result["max_error"] > 0.2 / 3 * abs(np.diff(heights, axis=0)).max()  # each y is rounded by 0.2
    assert "STL" in result["warning"]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("hole", "nodata"), [(np.finfo(np.float32).min, "-3.40282e+38"), (np.nan, "nan")])
def test_nodata_as_headers_write_it(api, dtype, hole, nodata):
    heights = np.ones((3, 3), dtype)
    heights[0, 0] = hole
    assert area_and_volume(api.post(ROUTE, npy(heights), nodata=nodata, format="npz").npz())[0] == 3
