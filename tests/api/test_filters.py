"""Filters and histograms, against SciPy, NumPy and a bilateral filter in float64."""

import io
import itertools

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from support.client import npy
from support.jobs import ASYNC, finish, submit
from support.watching import eventually

DTYPES = [
    "bool",
    "uint8",
    "int8",
    "uint16",
    "int16",
    "int32",
    "uint32",
    "int64",
    "uint64",
    "float32",
    "float64",
]
# With the number of axes in space.
SHAPES = [
    ((19, 21), 2),
    ((9, 17, 3), 2),
    ((8, 16, 4), 2),
    ((5, 9, 7), 2),
    ((1, 1), 2),
    ((1, 12), 2),
    ((11, 1, 2), 2),
    ((2, 2, 4), 2),
    ((10, 7, 9), 3),
    ((3, 1, 2), 3),
    ((5, 6, 9, 3), 3),
]
AFFINE = [[0, 2, 0.5, 7], [1, 0, 0, 8], [0, 0.25, 3, 9], [0, 0, 0, 1]]


def noise(shape, dtype, seed=0):
    random = np.random.default_rng(seed)
    if np.dtype(dtype).kind == "f":
        return (random.normal(size=shape) * 100).astype(dtype)
    low, high = (0, 1) if dtype == "bool" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return random.integers(low, high, shape, dtype, endpoint=True)


def filtered(api, array, axes=2, **params):
    return api.post("/v1/filter", npy(array), format="npz", volume=axes == 3, **params).npz()["array"]


def gaussian(array, axes, sigma):
    return ndimage.gaussian_filter(array.astype(float), sigma, mode="mirror", axes=range(axes))


def sobel(array, axes):
    if array.ndim > axes:
        return np.stack([sobel(channel, axes) for channel in np.moveaxis(array, -1, 0)], -1)
    return np.sqrt(sum(ndimage.sobel(array.astype(float), axis, mode="mirror") ** 2 for axis in range(axes)))


def windows(array, radii):
    """The offset of each place in the window, and what every sample has there."""
    padded = np.pad(array, [(r, r) for r in radii] + [(0, 0)] * (array.ndim - len(radii)), "reflect")
    for corner in itertools.product(*(range(2 * r + 1) for r in radii)):
        yield (
            np.subtract(corner, radii),
            padded[tuple(slice(c, c + n) for c, n in zip(corner, array.shape, strict=False))],
        )


def bilateral(array, axes, sigma, sigma_value, radius):
    centre = array.astype(float).reshape(*array.shape[:axes], -1)
    sums = total = 0
    for offset, values in windows(centre, np.broadcast_to(radius, axes)):
        apart = ((values - centre) ** 2).sum(-1, keepdims=True) / sigma_value**2
        weight = np.exp(-0.5 * (((offset / sigma) ** 2).sum() + apart))
        sums, total = sums + weight * values, total + weight
    return (sums / total).reshape(array.shape)


def median(array, axes, radius):
    ordered = np.sort([values for _, values in windows(array, np.broadcast_to(radius, axes))], axis=0)
    return ordered[len(ordered) // 2]


def assert_close(found, wanted, share=2e-6):
    assert (found.dtype, found.shape) == (np.float32, wanted.shape)
    np.testing.assert_allclose(found, wanted, rtol=0, atol=share * max(np.nanmax(np.abs(wanted)), 1))


def check_all_kinds(api, array, axes):
    spread = min(float(np.ptp(array.astype(float))) / 3, 1e15) or 1
    assert_close(filtered(api, array, axes, sigma=1.3), gaussian(array, axes, 1.3), 4e-6)
    assert_close(filtered(api, array, axes, kind="sobel"), sobel(array, axes))
    window = {"sigma": 1.5, "sigma_value": spread, "radius": 2}
    assert_close(
        filtered(api, array, axes, kind="bilateral", **window), bilateral(array, axes, **window), 1e-5
    )
    found = filtered(api, array, axes, kind="median", radius=2)
    assert found.dtype == array.dtype
    np.testing.assert_array_equal(found, median(array, axes, 2))


@pytest.mark.parametrize(("shape", "axes"), SHAPES)
def test_shapes(api, shape, axes):
    for dtype in ("uint8", "float32"):
        check_all_kinds(api, noise(shape, dtype), axes)


@pytest.mark.parametrize("dtype", DTYPES)
def test_types(api, dtype):
    check_all_kinds(api, noise((9, 11, 3), dtype), 2)


def test_a_median_is_scipys_and_tells_wide_neighbours_apart(api):
    image = noise((20, 30), "int16")
    np.testing.assert_array_equal(
        filtered(api, image, kind="median", radius=[1, 4]),
        ndimage.median_filter(image, (3, 9), mode="mirror"),
    )
    close = 2**62 + image.astype(np.int64) * 2**18
    np.testing.assert_array_equal(filtered(api, close, kind="median"), median(close, 2, 1))


@pytest.mark.parametrize("sigma", [0, 0.1, 0.4, 3, 40, 10000, [0, 2, 0.5], [25, 0, 0]])
def test_any_sigma(api, sigma):
    volume = noise((3, 40, 5), "uint16")
    assert_close(filtered(api, volume, 3, sigma=sigma), gaussian(volume, 3, sigma))


def test_a_bilateral_filter_keeps_a_step_and_has_defaults(api):
    step = np.repeat([40, 200], 16)[None, :, None] + noise((20, 32, 4), "uint8") % 16
    found = filtered(api, step.astype(np.uint8), kind="bilateral", sigma=[1, 2.4])
    assert_close(found, bilateral(step, 2, np.array([1, 2.4]), 25, [2, 5]), 1e-5)
    assert found[:, 15].max() < 56
    assert found[:, 16].min() > 199
    assert found[:, :16].std() < step[:, :16].std() / 2
    voids = np.where(step[..., 0] > 100, np.float32(-3e38), np.float32(7))
    assert_close(filtered(api, voids, kind="bilateral", sigma_value=1)[:, :16], np.full((20, 16), 7))


def test_small_slopes_on_large_values(api):
    heights = (4000 + noise((9, 9), "float32") / 1e4).astype(np.float32)
    assert_close(filtered(api, heights, kind="sobel"), sobel(heights, 2))


def test_nan(api):
    image = noise((20, 22), "float32")
    image[9, 10] = image[0, 1] = np.nan
    check = {"sigma": 1, "sigma_value": 50, "radius": 2}
    assert_close(filtered(api, image), gaussian(image, 2, 1))
    assert_close(filtered(api, image, kind="sobel"), sobel(image, 2))
    assert_close(filtered(api, image, kind="bilateral", **check), bilateral(image, 2, **check), 1e-5)
    image[12:, 12:] = -np.nan
    image[3, 3:6] = np.inf, -np.inf, -0.0
    for dtype in ("float32", "float64"):
        np.testing.assert_array_equal(filtered(api, image.astype(dtype), kind="median"), median(image, 2, 1))


def test_bands_and_slices_change_nothing(api, start_daemon):
    small = start_daemon(device_memory="4M").api
    for array, axes in ((noise((150, 301, 3), "uint8"), 2), (noise((37, 40, 41), "int16"), 3)):
        for params in (
            {"sigma": 2},
            {"kind": "sobel"},
            {"kind": "median"},
            {"kind": "bilateral", "sigma_value": 99, "radius": 1},
        ):
            np.testing.assert_array_equal(
                filtered(small, array, axes, **params), filtered(api, array, axes, **params)
            )
    image = npy(noise((300, 400), "float32"))
    assert (
        small.post("/v1/filter", image, format="png").ok().body
        == api.post("/v1/filter", image, format="png").body
    )
    check_histogram(small, noise(700_000, "float32"))
    check_histogram(small, noise(300_001, "int16"), bins=1000)


# ---- Pictures.


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_a_picture_is_the_rounded_result(api, channels):
    image = noise((13, 18, channels), "uint8") // 8
    file = io.BytesIO()
    Image.fromarray(image.squeeze()).save(file, "png")
    smooth = np.rint(filtered(api, image))[..., [0, 0, 0, 1] if channels == 2 else slice(None)]
    assert np.abs(api.post("/v1/filter", file.getvalue(), format="png").image() - smooth.squeeze()).max() == 0
    edges = filtered(api, image, kind="sobel")[..., : 1 if channels < 3 else 3].squeeze()
    picture = api.post("/v1/filter", file.getvalue(), kind="sobel", format="png", range=[10, 61]).image()
    assert np.abs(picture - np.clip((edges - 10) * 5, 0, 255)).max() <= 0.5001


def test_the_white_of_a_picture(api):
    def unfiltered(array, **params):
        return api.post(
            "/v1/filter", npy(array), kind="median", radius=0, **{"format": "png"} | params
        ).image()

    deep = noise((5, 6), "uint16")
    np.testing.assert_array_equal(unfiltered(deep), deep)
    assert unfiltered(np.array([[-1, 0.2, 0.6, np.nan]])).tolist() == [[0, 51, 153, 0]]
    assert unfiltered(np.array([[0, 200, 1000, np.inf]])).tolist() == [[0, 51, 255, 255]]
    for name in ("jpeg", "webp"):
        found = unfiltered(np.full((16, 16, 4), [200, 90, 40, 255], np.uint8), format=name)
        assert np.abs(found[..., :3] - np.array([200, 90, 40])).max() <= 3


# ---- With other jobs.


def test_a_volume_keeps_its_affine_through_a_chain_and_the_store(api):
    volume = noise((8, 9, 10), "int16")
    stored = api.post("/v1/arrays", npy(volume), affine=AFFINE).json()["id"]
    record = api.post("/v1/filter", array=stored, store=True).json()
    assert (record["affine"], record["dtype"]) == (AFFINE, "float32")
    smooth = np.load(io.BytesIO(api.get(f"/v1/arrays/{record['id']}", format="npy").ok().body))
    assert_close(smooth, gaussian(volume, 3, 1), 4e-6)
    chained = api.post(
        "/v1/tessellate/isosurface", volume={"job": "filter", "array": stored}, format="npz"
    ).ok()
    assert (
        chained.body == api.post("/v1/tessellate/isosurface", npy(smooth), affine=AFFINE, format="npz").body
    )
    small = {"width": 32, "height": 24}
    drawn = api.post("/v1/render", volume={"job": "filter", "array": stored}, **small).ok()
    assert drawn.body == api.post("/v1/render", volume=record["id"], **small).ok().body
    flat = api.post("/v1/filter", array=stored, volume=False, format="npz").npz()["array"]
    assert_close(flat, gaussian(volume, 2, 1))


def test_the_body_goes_through_filters_into_other_jobs(api):
    heights = noise((12, 14), "int32") // 2**20
    twice = {"job": "filter", "array": {"job": "filter", "kind": "median"}}
    smooth = filtered(api, filtered(api, heights, kind="median"))
    chained = api.post("/v1/tessellate/heightfield", npy(heights), heights=twice).json()
    assert chained == api.post("/v1/tessellate/heightfield", npy(smooth)).json()
    counts = api.post("/v1/histogram", npy(heights), array=twice, bins=5).json()["counts"]
    assert counts == np.histogram(smooth, 5)[0].tolist()
    edges = {"job": "histogram", "field": "edges", "bins": 3, "range": [0, 3]}
    assert api.post("/v1/histogram", npy(heights), array=edges, bins=2).json() == {
        "counts": [2, 2],
        "edges": [0, 1.5, 3],
    }


def test_in_the_background(api):
    image = npy(noise((9, 9), "uint8"))
    for route in ("/v1/filter", "/v1/histogram"):
        job = submit(api, route, image)
        assert finish(api, job)["state"] == "done"
        assert api.get(f"{job}/result").ok().body == api.post(route, image).body
    slow = submit(
        api, "/v1/filter", npy(np.zeros((1000, 1000), np.int64)), kind="median", radius=64, format="npz"
    )
    eventually(lambda: api.get(slow).json()["state"] != "queued")
    api.delete(slow).ok()


@pytest.mark.parametrize(
    ("shape", "params", "status", "words"),
    [
        ((4, 4), {"kind": "median", "radius": 65}, 422, "the limit in an image is 64"),
        (
            (4, 4, 4),
            {"kind": "bilateral", "sigma": 7, "volume": ""},
            422,
            "from sigma; the limit in a volume is 12",
        ),
        ((4, 4), {"sigma": 1e5}, 422, "10000"),
        ((4, 4), {"sigma": -1}, 400, "sigma"),
        ((4, 4), {"sigma": "wide"}, 400, "sigma must be a number"),
        ((4, 4, 4), {"sigma": [1, 1, 1]}, 400, "takes one number or 2"),
        ((4, 4), {"kind": "median", "radius": 1.5}, 400, "whole number"),
        ((4, 4), {"kind": "median", "sigma": 1}, 400, "kind=median takes none"),
        ((4, 4), {"radius": 1}, 400, "kind=gaussian takes none"),
        ((4, 4), {"kind": "bilateral"}, 400, "sigma_value is needed"),
        ((4, 4, 65), {"kind": "bilateral"}, 422, "volume=true"),
        ((4, 4), {"volume": True}, 400, "cannot be a volume"),
        ((4,), {}, 400, "its shape is (4)"),
        ((0, 4), {}, 400, "empty"),
        ((4, 4, 3), {"volume": True, "format": "png"}, 400, "a picture needs an image"),
        ((4, 4, 5), {"format": "png"}, 400, "up to 4 channels"),
        ((4, 4), {"range": [0, 1]}, 400, "a picture's format"),
        ((4, 4), {"range": [1, 1], "format": "png"}, 400, "must differ"),
    ],
)
def test_refused_at_once(api, shape, params, status, words):
    api.post("/v1/filter", npy(np.zeros(shape)), headers=ASYNC, **params).problem(status, words)


# ---- Histograms.


def check_histogram(api, array, **params):
    counts, edges = np.histogram(
        array.view("uint8") if array.dtype == bool else array, **{"bins": 256} | params
    )
    found = api.post("/v1/histogram", npy(array), format="npz", **params).npz()
    np.testing.assert_array_equal(found["edges"], edges)
    np.testing.assert_array_equal(found["counts"], counts, strict=True)


@pytest.mark.parametrize("dtype", DTYPES)
def test_histograms_are_numpys(api, dtype):
    values = noise((50, 41, 3), dtype)
    for bins in (1, 7, 256, 5000):
        check_histogram(api, values, bins=bins)
        check_histogram(api, values, bins=bins, range=(-30.1, 99.7))
    check_histogram(api, values[:0])
    check_histogram(api, values[:0], range=(2, 2), bins=3)
    check_histogram(api, np.ones(40_000, dtype), bins=9)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_values_on_and_beside_the_edges(api, dtype):
    random = np.random.default_rng(4)
    for _ in range(30):
        low, bins = random.normal() * 10, int(random.integers(1, 300))
        span = (low, low + random.uniform(0.1, 20))
        edges = np.histogram_bin_edges(np.zeros(1, dtype), bins, span)
        values = np.concatenate([edges, np.nextafter(edges, np.inf), np.nextafter(edges, -np.inf)])
        check_histogram(api, values, bins=bins)
        check_histogram(api, edges, bins=bins)
        check_histogram(
            api, np.append(values, np.array([np.nan, np.inf, -np.inf], dtype)), bins=bins, range=span
        )


@pytest.mark.parametrize(
    ("values", "params", "words"),
    [
        ([1, 2, np.nan, np.inf], {}, "value 2 is NaN"),
        ([1, -np.inf], {}, "value 1 is infinite"),
        ([1.0], {"range": [2, 1]}, "2 is above 1"),
        ([1.0], {"bins": 0}, "bins"),
        ([1e17, 1e17], {}, "too many"),
        (np.float32([1, 1.000001]), {}, "float32 cannot tell"),
        ([-1.7e308, 1.7e308], {}, "too wide"),
    ],
)
def test_histograms_that_numpy_refuses_too(api, values, params, words):
    api.post("/v1/histogram", npy(values), **params).problem(400, words)


def test_a_list_in_the_query_may_hold_nan_and_infinity(api):
    counted = api.post("/v1/histogram?array=0.5,nan,2.5,-inf,2.5&range=0,3&bins=3").json()
    assert counted["counts"] == [1, 0, 2]
