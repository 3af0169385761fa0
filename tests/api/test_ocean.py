"""simulate/ocean: its waves against linear theory and NumPy's FFT, and its mesh."""

import io

import numpy as np
import pytest
import trimesh

import facetd
from support.simulations import frames_of

ROUTE = "/v1/simulate/ocean"
GRAVITY = 9.81
SMALL = {"format": "png", "width": 40, "height": 30, "samples": 1}


def run(api, **parameters):
    return api.post(ROUTE, json=parameters, format="npz").npz()


def wave_vectors(shape, size):
    """Rows run south."""
    x = 2 * np.pi * np.fft.fftfreq(shape[1], size[0] / shape[1])
    y = -2 * np.pi * np.fft.fftfreq(shape[0], size[1] / shape[0])
    x, y = np.meshgrid(x, y)
    return x, y, np.maximum(np.hypot(x, y), 1e-9)


@pytest.mark.parametrize("spectrum", ["phillips", "jonswap"])
def test_the_significant_height_is_four_deviations_at_every_time(api, spectrum):
    sea = run(api, spectrum=spectrum, significant_height=2.5, resolution=64, wind=[6, 7, 0], dt=1.7, frames=5)
    assert 4 * sea["heights"].std((1, 2)) == pytest.approx(2.5, rel=1e-5)
    assert sea["heights"].mean((1, 2)) == pytest.approx(0, abs=1e-6)
    assert sea["time"] == pytest.approx(1.7 * np.arange(1, 6))


@pytest.mark.parametrize(("depth", "start"), [(None, 0), (3, 0), (3, 1e8)])
def test_each_wave_runs_with_the_wind_at_its_own_frequency(api, depth, start):
    sea = {"size": [90, 60], "resolution": [48, 64], "wind": [3, 8]} | ({"depth": depth} if depth else {})
    before, after = (np.fft.fft2(run(api, **sea, time=start + time)["heights"]) for time in (0, 0.75))
    x, y, k = wave_vectors(before.shape, sea["size"])
    omega = np.sqrt(GRAVITY * k * np.tanh(k * (depth or np.inf)))
    expected = before * np.exp(-0.75j * omega * np.sign(3 * x + 8 * y))
    assert np.abs(after - expected).max() < 1e-5 * np.abs(before).max()


@pytest.mark.parametrize("shape", [(64, 128), (45, 50)])
def test_displacement_normals_and_foam_follow_from_the_heights(api, shape):
    size, choppiness = (70, 50), 1.5
    sea = run(api, size=size, resolution=shape, wind=[9, -4], choppiness=choppiness, foam_threshold=0.9)
    x, y, k = wave_vectors(shape, size)

    def filtered(gain):
        return np.fft.ifft2(gain * np.fft.fft2(sea["heights"].astype(float))).real

    moves = [1j * choppiness * x / k, 1j * choppiness * y / k, 1]
    east, north = (np.stack([filtered(1j * along * move) for move in moves], -1) for along in (x, y))
    normal = np.cross(np.add(east, [1, 0, 0]), np.add(north, [0, 1, 0]))
    assert np.abs(sea["displacement"] - np.stack([filtered(move) for move in moves[:2]], -1)).max() < 1e-5
    assert np.abs(sea["normal"] - normal / np.linalg.norm(normal, axis=-1, keepdims=True)).max() < 1e-5
    assert np.abs(sea["foam"] - np.clip(4 * (0.9 - normal[..., 2]), 0, 1)).max() < 1e-4
    assert sea["heights"][sea["foam"] > 0.2].mean() > 0.3 * sea["heights"].std()  # it lies on the crests


def test_the_wind_alone_gives_the_spectrum_of_the_textbooks(api):
    wind, fetch, size = 12, 6e4, 1500
    grid = {"size": size, "resolution": 512, "wind": [wind, 0], "fields": "heights"}
    assert 4 * run(api, **grid)["heights"].std() == pytest.approx(0.18 * wind**2 / GRAVITY, rel=0.05)

    omega = np.linspace(0.4, 3, 2601)
    peak = 22 * (GRAVITY**2 / (wind * fetch)) ** (1 / 3)
    nearness = np.exp(-((omega / peak - 1) ** 2) / (2 * np.where(omega < peak, 0.07, 0.09) ** 2))
    level = 0.076 * (wind**2 / (fetch * GRAVITY)) ** 0.22 * GRAVITY**2
    spectrum = level / omega**5 * np.exp(-1.25 * (peak / omega) ** 4) * 3.3**nearness
    heights = run(api, **grid, spectrum="jonswap", fetch=fetch)["heights"]
    k = wave_vectors(heights.shape, (size, size))[2]
    bands = peak * np.array([0.7, 0.93, 1.1, 1.5, 2, 2.7])
    found = np.histogram(np.sqrt(GRAVITY * k), bands, weights=np.abs(np.fft.fft2(heights) / 512**2) ** 2)[0]
    assert found == pytest.approx(np.histogram(omega, bands, weights=spectrum * 0.001)[0], rel=0.15)


def test_a_finer_grid_adds_waves_to_the_same_sea(api):
    coarse, fine = (np.fft.fft2(run(api, resolution=n, seed=4)["heights"]) / n**2 for n in (32, 96))
    shared = np.ix_(np.arange(-15, 16), np.arange(-15, 16))
    assert np.abs(coarse[shared] - fine[shared]).max() < 1e-6
    assert np.abs(coarse - np.fft.fft2(run(api, resolution=32, seed=5)["heights"]) / 32**2).max() > 0.01


def test_frames_are_the_sea_at_their_times_and_a_period_repeats(api):
    film = run(api, resolution=20, period=8, time=1, dt=2, steps=2, frames=3)
    assert np.array_equal(film["normal"][1], run(api, resolution=20, period=8, time=9)["normal"])
    assert np.abs(film["heights"][0] - film["heights"][2]).max() < 1e-5
    assert np.abs(film["heights"][0] - film["heights"][1]).max() > 0.1


def test_the_mesh_tiles_and_holds_the_grids(api):
    sea = {"size": [40, 30], "resolution": [12, 16], "time": 2}
    grids, mesh = run(api, **sea), run(api, **sea, fields="vertices,faces")
    vertices = mesh["vertices"].reshape(13, 17, 3)
    assert np.abs(vertices[:, -1] - vertices[:, 0] - [40, 0, 0]).max() < 1e-5
    assert np.abs(vertices[0] - vertices[-1] - [0, 30, 0]).max() < 1e-5
    rows, columns = np.indices((12, 16))
    moved = np.stack([columns * 2.5, 30 - rows * 2.5], -1) + grids["displacement"]
    assert np.abs(vertices[:-1, :-1] - np.dstack([moved, grids["heights"]])).max() < 1e-5
    file = trimesh.load(io.BytesIO(api.post(ROUTE, json=sea, format="ply").ok().body), "ply", process=False)
    assert np.array_equal(file.faces, mesh["faces"])
    assert (file.face_normals[:, 2] > 0).all()


def test_rays_meet_the_sea_in_a_chain(api):
    sea = {"size": 32, "resolution": 16, "choppiness": 0}
    rays = [[2 * column, 32 - 2 * 5, 10, 0, 0, -1] for column in range(1, 16)]
    hits = api.post(
        "/v1/intersect", json={"mesh": {"job": "simulate/ocean", **sea}, "rays": rays}, format="npz"
    )
    assert 10 - hits.npz()["t"] == pytest.approx(run(api, **sea)["heights"][5, 1:], abs=1e-5)


def test_a_film_is_the_render_of_each_frame(api):
    sea = {"preset": "storm", "resolution": 24}
    look = {
        "camera": {"eye": [80, -90, 90], "target": [80, 80, 0]},
        "material": {"roughness": 0.2, "ior": 1.33},
    }
    frames = frames_of(api.post(ROUTE, json=sea | look | SMALL, dt=1, frames=2))
    for frame, time in zip(frames, (1, 2), strict=True):
        mesh = {"job": "simulate/ocean", "time": time, **sea}
        assert (
            np.abs(
                api.post("/v1/render", json={"mesh": mesh} | look | SMALL).image().astype(int) - frame
            ).max()
            <= 1
        )
    assert not np.array_equal(*frames)


def test_small_slices_give_the_same_bytes(api, start_daemon):
    sea = {"resolution": [128, 120], "fields": "normal"}
    assert np.array_equal(
        run(start_daemon(device_memory="3M").api, **sea)["normal"], run(api, **sea)["normal"]
    )


def test_the_client_makes_a_sea(api):
    with facetd.Client(api.url) as client:
        assert client.simulate_ocean(
            wind=(8, 1), resolution=16, significant_height=1
        ).heights.std() == pytest.approx(0.25)


@pytest.mark.parametrize(
    ("parameters", "words"),
    [
        ({"resolution": 127}, "125 or 128"),
        ({"resolution": 16.5}, "whole"),
        ({"wind": 10}, "wind must be a velocity"),
        ({"wind": [0, 0]}, "wind has a speed of 0"),
        ({"wind": [0.01, 0], "significant_height": 1, "resolution": 8}, "raises no waves"),
        ({"depth": 0}, "depth"),
        ({"dt": 1e20, "steps": 1}, "exact only up to"),
        ({"frames": 2, "format": "glb"}, "a mesh is of one state"),
    ],
)
def test_bad_input_is_named(api, parameters, words):
    api.post(ROUTE, json=parameters).problem(400, words)
