import numpy as np
import pytest

from support.client import npy, npz
from support.surfaces import area_and_volume, is_closed, stl_faces

ROUTE = "/v1/tessellate/isosurface"
BALL = {"formula": "x^2 + y^2 + z^2 - 1", "domain": [-2, -2, -2, 2, 2, 2], "resolution": 16}


def squared_distances(radius=7):
    return (np.mgrid[-radius : radius + 1, -radius : radius + 1, -radius : radius + 1] ** 2).sum(axis=0)


@pytest.mark.parametrize("inside", ["below", "above"])
def test_a_sphere_through_samples_is_closed_with_no_repeated_face(api, inside):
    volume = npy(squared_distances())
    mesh = api.post(ROUTE, volume, level=25, inside=inside, format="npz").npz()
    assert is_closed(mesh["faces"])
    assert len(np.unique(np.sort(mesh["faces"], axis=1), axis=0)) == len(mesh["faces"])
    assert np.abs(np.linalg.norm(mesh["vertices"] - 7, axis=1) - 5).max() < 0.03
    assert (area_and_volume(mesh)[1] > 0) == (inside == "below")
    assert is_closed(stl_faces(api.post(ROUTE, volume, level=25, inside=inside, format="stl").ok().body))


@pytest.mark.parametrize("shape", [(5, 6, 7), (3, 1, 31), (2, 3, 62)])
@pytest.mark.parametrize("axes", ["xyz", "zyx", "sheared"])
def test_closing_is_padding_with_nan(api, shape, axes):
    volume = np.random.default_rng(0).integers(0, 9, shape).astype("i2")
    affine = np.array([[-2, 0.1, 0, 30], [0, 1.5, 0, -40], [0, -0.6, 3, 700], [0, 0, 0, 1]])
    place = {"affine": affine} if axes == "sheared" else {"axes": axes, "spacing": [2, 3, 4]}
    query = {"level": 3.5, "inside": "above", "format": "npz", **place}
    closed = api.post(ROUTE, npy(volume), close=True, **query).npz()
    padded = api.post(ROUTE, npy(np.pad(volume.astype("f4"), 1, constant_values=np.nan)), **query).npz()
    step = affine[:3, :3].sum(1) if axes == "sheared" else [2, 3, 4]
    assert is_closed(closed["faces"]) and np.array_equal(closed["faces"], padded["faces"])
    assert closed["vertices"] == pytest.approx(padded["vertices"] - step, abs=2e-4)


def test_a_formula_is_closed_too(api):
    slab = {"formula": "z - 0.3", "domain": [0, 0, 0, 1, 2, 1], "resolution": 11}
    mesh = api.post(ROUTE, json=slab, close=True, format="npz").npz()
    assert is_closed(mesh["faces"]) and area_and_volume(mesh)[1] > 0
    assert mesh["vertices"].min(0) == pytest.approx([-0.05, -0.1, -0.05], abs=1e-5)
    assert mesh["vertices"].max(0) == pytest.approx([1.05, 2.1, 0.3], abs=1e-5)


@pytest.mark.parametrize(
    ("name", "spacing", "level"),
    [("iron_protein", 1, 64.5), ("iron_protein", 1, 128), ("head_mr", 4, 50.5), ("head_mr", 4, 30)],
)
def test_real_volumes_match_scikit_image(api, data, name, spacing, level):
    measure = pytest.importorskip("skimage.measure")
    volume = np.pad(np.load(data / "volumes" / f"{name}.npy"), 1)
    ours = api.post(
        ROUTE, npy(volume), level=level, inside="above", axes="zyx", spacing=spacing, format="npz"
    ).npz()
    vertices, faces, _, _ = measure.marching_cubes(
        volume.T, level, spacing=(spacing,) * 3, gradient_direction="ascent"
    )
    assert is_closed(ours["faces"])
    assert area_and_volume(ours) == pytest.approx(
        area_and_volume({"vertices": vertices, "faces": faces}), rel=0.005
    )
    assert ours["vertices"].min(axis=0) == pytest.approx(vertices.min(axis=0), abs=1e-3)
    assert ours["vertices"].max(axis=0) == pytest.approx(vertices.max(axis=0), abs=1e-3)


@pytest.mark.parametrize("axes", ["xyz", "zyx"])
def test_samples_lie_at_origin_plus_index_times_spacing(api, axes):
    volume = np.ones((4, 5, 6))
    volume[1, 2, 4] = -1
    origin, spacing = np.array([500000, 4000000, 300]), np.array([0.01, 0.02, 0.04])
    given = volume if axes == "xyz" else volume.T
    mesh = api.post(ROUTE, json={"volume": given, "axes": axes, "origin": origin, "spacing": spacing}).json()
    expected = origin + ([1, 2, 4] + np.vstack([np.eye(3), -np.eye(3)]) / 2) * spacing
    assert np.abs(np.sort(mesh["vertices"], axis=0) - np.sort(expected, axis=0)).max() < 1e-7
    assert area_and_volume(mesh)[1] == pytest.approx(spacing.prod() / 6, rel=1e-5)


def test_every_way_to_send_a_volume_gives_the_same_bytes(api):
    volume = squared_distances()[:, 1:, 2:]
    expected = api.post(ROUTE, npy(volume), level=20.5, format="npz").ok().body
    bodies = [npy(volume.astype(dtype)) for dtype in ("u1", ">i2", "u2", "u4", "f2", "f4", ">f8")]
    for body in [*bodies, npy(np.asfortranarray(volume)), npz(volume=volume)]:
        assert api.post(ROUTE, body, level=20.5, format="npz").ok().body == expected
    stored = api.post("/v1/arrays", npy(volume)).json()["id"]
    assert api.post(ROUTE, volume=stored, level=20.5, format="npz").ok().body == expected


def test_a_mask_is_meshed_halfway_between_samples(api):
    mask = np.pad(np.ones((2, 3, 4), bool), 1)
    record = api.post(ROUTE, npy(mask), level=0.5, inside="above", store=True).json()
    assert record["bounds"] == [[0.5, 0.5, 0.5], [2.5, 3.5, 4.5]]
    assert record["volume"] > 0


def test_a_formula_equals_the_volume_of_its_samples(api):
    x, y, z = np.mgrid[-2:2:17j, -2:2:9j, -1:3:33j]
    request = {"formula": "x^2 + 2*y^2 + z^2", "domain": [-2, -2, -1, 2, 2, 3], "resolution": [17, 9, 33]}
    formula = api.post(ROUTE, json=request, level=3, format="npz").ok()
    samples = npy((x**2 + 2 * y**2 + z**2).T)
    volume = api.post(
        ROUTE, samples, axes="zyx", origin=[-2, -2, -1], spacing=[0.25, 0.5, 0.125], level=3, format="npz"
    )
    assert formula.body == volume.body


def test_a_stored_torus_has_its_measures_and_takes_rays(api):
    request = {"formula": "(sqrt(x^2 + y^2) - 2)^2 + z^2 - 0.25", "domain": [-3, -3, -1, 3, 3, 1]}
    record = api.post(ROUTE, json=request, store=True).json()
    assert (record["area"], record["volume"]) == pytest.approx((4 * np.pi**2, np.pi**2), rel=0.005)
    hits = api.post(
        "/v1/intersect", json={"mesh": record["id"], "rays": [[-5, 0, 0, 1, 0, 0]], "mode": "all"}
    ).json()
    assert hits["t"] == pytest.approx([2.5, 3.5, 6.5, 7.5], abs=0.005)


def test_a_picture_shows_the_surface(api):
    picture = api.post(ROUTE, json=BALL, format="png", width=64, height=64, background="transparent").image()
    assert picture[32, 32, 3] == 255 and picture[0, 0, 3] == 0


def test_a_level_that_is_never_crossed_gives_an_empty_mesh(api):
    mesh = api.post(ROUTE, json=BALL, level=-5, format="npz").npz()
    assert mesh["vertices"].shape == mesh["faces"].shape == (0, 3)
    assert api.post(ROUTE, json=BALL, level=-5).json() == {"vertices": [], "faces": []}
    assert len(api.post(ROUTE, json=BALL, level=-5, format="stl").ok().body) == 84
    assert (api.post(ROUTE, json=BALL, level=-5, format="png", width=8, height=8).image() == 255).all()
    api.post(ROUTE, json=BALL, level=-5, store=True).problem(400, "no triangles")


@pytest.mark.parametrize(
    ("request_", "status", "words"),
    [
        ({}, 400, "volume or formula"),
        ({**BALL, "volume": np.ones((2, 2, 2))}, 400, "not both"),
        ({"volume": np.ones((4, 4))}, 400, "volume: its shape is (4, 4)"),
        ({"volume": np.ones((4, 1, 4))}, 400, "at least 2 samples"),
        ({"volume": np.ones((2, 2, 2)), "spacing": [1, 0, 1]}, 400, "spacing"),
        ({"volume": np.ones((2, 2, 2)), "spacing": 1e300}, 400, "1e30"),
        ({"volume": np.ones((2, 2, 2)), "resolution": 9}, 400, "resolution: goes with a formula"),
        ({"formula": "x"}, 400, "domain"),
        ({**BALL, "formula": "x + w"}, 400, "formula"),
        ({**BALL, "origin": [0, 0, 0]}, 400, "origin: goes with a volume"),
        ({**BALL, "domain": [0, 1, 0, 1, 1, 1]}, 400, "y0 less than y1"),
        ({**BALL, "domain": [-1e308, 0, 0, 1e308, 1, 1]}, 400, "domain"),
        ({**BALL, "resolution": 2.5}, 400, "whole number"),
        ({**BALL, "resolution": 4096}, 422, "2048^3"),
    ],
)
def test_bad_input_is_named(api, request_, status, words):
    api.post(ROUTE, json=request_).problem(status, words)


def test_too_many_triangles_are_refused_with_the_limit(api, start_daemon):
    count = len(api.post(ROUTE, json=BALL).json()["faces"])
    small = start_daemon(max_triangles=count).api
    small.post(ROUTE, json=BALL).ok()
    small.post(ROUTE, json=BALL, level=1).problem(422, f"the limit is {count}", "max-triangles")


def test_a_long_formula_stops_at_its_timeout(api):
    api.post(
        ROUTE, json={**BALL, "formula": "+".join(["sin(x*y)"] * 150), "resolution": 700}, timeout=0.05
    ).problem(504)


@pytest.mark.parametrize(
    "linear", [np.diag([1, 2, 3]), np.diag([-1, 2, 3]), [[0, 2, 0.5], [1, 0, 0], [0, 0.3, 3]]]
)
def test_an_affine_places_a_volume_with_its_faces_outwards(api, linear):
    volume = (np.linalg.norm(np.indices((7, 8, 9)).T - 3.2, axis=-1).T - 2.5).tolist()
    affine = np.eye(4)
    affine[:3] = np.column_stack([linear, [500000, 4000000, 30]])
    plain, placed = (
        api.post("/v1/tessellate/isosurface", json={"volume": volume, **more}).json()
        for more in ({}, {"affine": affine.tolist()})
    )
    offsets = placed["vertices"] - affine[:3, 3]
    assert offsets == pytest.approx(plain["vertices"] @ affine[:3, :3].T, abs=1e-4)
    assert np.linalg.det(offsets[placed["faces"]]).sum() > 0
