"""Values drawn through a colour map."""

import numpy as np
import pytest

from support.client import npz
from support.solids import box, grid, sphere

PLAN = {"azimuth": 0, "elevation": 90, "projection": "orthographic", "height": 2, "target": [0, 0, 0]}
MAGENTA = [255, 0, 255]

# Matplotlib's colours at these of its 256 steps.
STEPS = [0, 37, 128, 201, 255]
COLORMAPS = {
    "viridis": [[68, 1, 84], [70, 51, 127], [33, 145, 140], [115, 208, 86], [253, 231, 37]],
    "plasma": [[13, 8, 135], [85, 2, 164], [204, 71, 120], [251, 162, 56], [240, 249, 33]],
    "inferno": [[0, 0, 4], [41, 11, 85], [188, 55, 84], [252, 159, 7], [252, 255, 164]],
    "magma": [[0, 0, 4], [36, 18, 83], [183, 55, 121], [253, 154, 106], [252, 253, 191]],
    "turbo": [[48, 18, 59], [71, 120, 240], [164, 252, 60], [243, 99, 21], [122, 4, 3]],
    "coolwarm": [[59, 76, 192], [104, 138, 239], [221, 220, 220], [240, 138, 108], [180, 4, 38]],
    "jet": [[0, 0, 128], [0, 20, 255], [125, 255, 122], [255, 115, 0], [128, 0, 0]],
    "grey": [[step] * 3 for step in STEPS],
    "gray": [[step] * 3 for step in STEPS],
}


def draw(api, **parameters):
    """By default, the unlit colours of the square from -1 to 1 as sRGB."""
    request = {"width": 16, "height": 16, "passes": "albedo", "camera": PLAN, "colormap": "grey"} | parameters
    return api.post("/v1/render", json=request).image()[..., :3].astype(int)


def grey(shares):
    return np.clip(np.floor(256 * np.asarray(shares)), 0, 255)


@pytest.fixture
def square(api):
    return api.upload_mesh(*grid(1))


@pytest.mark.parametrize("name", COLORMAPS)
def test_values_are_interpolated_and_then_mapped(api, square, name):
    strip = draw(
        api,
        mesh=square,
        scalars=[3, 7, 3, 7],
        colormap=name,
        width=256,
        height=1,
        camera=PLAN | {"height": 2 / 256},
    )
    np.testing.assert_allclose(strip[0, STEPS], COLORMAPS[name], atol=3 if name == "jet" else 2)


def test_a_range_clamps_after_interpolation_and_may_be_reversed(api, square):
    y, x = (np.indices((16, 16)) - 7.5) / 8
    values = grid(1)[0] @ [1, 0.3, 0]
    for low, high in (-0.4, 0.7), (0.7, -0.4):
        picture = draw(api, mesh=square, scalars=values, range=[low, high])
        np.testing.assert_allclose(picture[..., 0], grey((x - 0.3 * y - low) / (high - low)), atol=1)


@pytest.mark.parametrize(
    "values",
    [
        np.arange(5, dtype=np.uint8),
        np.arange(5, dtype=np.float32) - 9,
        1.7e12 + np.arange(5.0),
        np.arange(-2, 3) * 8e307,
    ],
)
def test_points_take_any_type_and_the_default_range_is_that_of_the_finite_values(api, values):
    values = (
        values
        if values.dtype == np.uint8
        else np.append(values, [np.nan, np.inf, -np.inf]).astype(values.dtype)
    )
    points = np.outer(np.arange(len(values)) - 3.5, [1, 0, 0])
    view = {"width": 8, "height": 1, "camera": PLAN | {"height": 1}, "passes": "albedo", "colormap": "grey"}
    row = api.post("/v1/render", npz(points=points, scalars=values), radius=0.4, **view).image()[0, :, :3]
    expected = [[level] * 3 for level in (0, 64, 128, 192, 255)] + [MAGENTA, [255] * 3, [0] * 3]
    assert row.tolist()[: len(values)] == expected[: len(values)]


def test_equal_values_take_the_middle_and_nan_spreads_over_its_triangles(api, square):
    assert (draw(api, mesh=square, scalars=[5] * 4) == 128).all()
    assert (draw(api, mesh=square, scalars=[None] * 4) == MAGENTA).all()
    two = api.upload_mesh(grid(1)[0], [[0, 1, 3], [0, 3, 2]])
    picture = draw(api, mesh=two, scalars=[1, None, 1, 1])
    assert (picture[-1, -1].tolist(), picture[0, 0].tolist()) == (MAGENTA, [128] * 3)


@pytest.mark.parametrize("parts", [None, ["b"], ["a", "c"]])
def test_triangles_keep_the_numbers_of_the_file(api, parts):
    vertices, quads = grid(3)
    lines = [f"v {x} {y} {z}" for x, y, z in vertices]
    for name, row in zip("abc", quads.reshape(3, 3, 4) + 1, strict=True):
        lines += [f"o {name}", *("f " + " ".join(map(str, quad)) for quad in row)]
    view = {"mesh": api.upload("\n".join(lines).encode()), "parts": parts, "camera": {"eye": [0, 0, 3]}}
    values = np.random.default_rng(0).random(18)
    numbers = draw(api, **view, passes="triangle")[..., 2] - 1
    picture = draw(api, **view, scalars=values, range=[0, 1])[..., 0]
    assert (numbers >= 0).sum() > 50
    np.testing.assert_array_equal(picture[numbers >= 0], grey(values)[numbers[numbers >= 0]])


@pytest.mark.parametrize("shading", ["flat", "studio", "path"])
@pytest.mark.parametrize("material", [None, {"roughness": 0.3}])
def test_every_shading_draws_them_in_place_of_other_colours(api, shading, material):
    view = {
        "mesh": api.upload_mesh(*box()),
        "shading": shading,
        "samples": 4,
        "passes": "color",
        "camera": {},
    }
    mapped = draw(
        api, **view, material=material, color="00ff00", scalars=[1] * 8, range=[0, 1], colormap="turbo"
    )
    np.testing.assert_array_equal(mapped, draw(api, **view, material=material, color="7a0403"))


def test_they_colour_only_the_meshes_that_they_fit_and_no_cap(api, square):
    solid = api.upload_mesh(*box((-0.5, -0.5, 0), (0.5, 0.5, 1)))
    scene = {
        "instances": [{"mesh": square, "color": "ff0000"}, {"mesh": solid}],
        "scalars": [0] * 8,
        "range": [0, 1],
    }
    whole, cut = draw(api, **scene), draw(api, **scene, clip=[0, 0, 1, 0.5])
    assert [whole[0, 0].tolist(), whole[8, 8].tolist(), cut[8, 8].tolist()] == [
        [255, 0, 0],
        [0] * 3,
        [188] * 3,
    ]


def test_another_job_may_make_them(api):
    vertices, faces = grid(8)
    ball, mesh = api.upload_mesh(*sphere(6)), api.upload_mesh(vertices, faces)
    distances = api.post("/v1/nearest", npz(points=vertices), mesh=ball, format="npz").npz()["distance"]
    job = {"job": "nearest", "mesh": ball, "points": vertices, "field": "distance"}
    chained = draw(api, mesh=mesh, scalars=job)
    assert chained.std() > 20
    np.testing.assert_array_equal(chained, draw(api, mesh=mesh, scalars=distances))


def test_bad_values_are_refused(api, square):
    def refused(words, **parameters):
        api.post("/v1/render", json=parameters).problem(400, *words)

    refused(["3 values", "4 vertices", "2 triangles"], mesh=square, scalars=[1, 2, 3])
    refused(["0 values", "1 points"], points=[[0, 0, 0]], scalars=[])
    refused(["8 values", "no mesh", "transfer"], volume=np.ones((2, 2, 2)), scalars=np.arange(8))
    refused(["scalars", "shape"], mesh=square, scalars=[[1, 2]] * 4)
    refused(["range", "different"], mesh=square, scalars=[1, 2], range=[1, 1])
    refused(["colormap", "viridis"], mesh=square, scalars=[1, 2], colormap="rainbow")


def test_unused_vertices_and_empty_triangles_keep_their_places(api):
    vertices, faces = np.vstack([[9, 9, 9], grid(1)[0]]), [[1, 1, 2], [1, 2, 4], [1, 4, 3]]
    mesh = api.upload_mesh(vertices, faces)
    assert (draw(api, mesh=mesh, scalars=[0, 1, 1, 1, 1]) == 255).all()
    assert (draw(api, mesh=mesh, scalars=[1, 0, 0]) == 0).all()
