"""simulate/water: waves against their exact solutions, and the surface as a mesh and as a film."""

import io
import re

import numpy as np
import pytest
import trimesh

import facetd
from support.client import npy, npz
from support.simulations import frames_of

ROUTE = "/v1/simulate/water"
SMALL = {"format": "png", "width": 40, "height": 30, "samples": 1}


def run(api, arrays=None, **parameters):
    return api.post(ROUTE, npz(**arrays) if arrays else None, format="npz", **parameters).npz()


def standing_wave(cells):
    """In a pool of 1 x 2, with the wave number pi x sqrt(2^2 + 1.5^2)."""
    y, x = (np.indices((cells, 2 * cells)) + 0.5) / cells
    return np.cos(2 * np.pi * y) * np.cos(1.5 * np.pi * x)


@pytest.mark.parametrize("damping", [0, 1.5])
def test_a_standing_wave_converges_to_its_frequency_at_second_order(api, damping):
    speed, time = 1.3, 0.75
    omega = np.sqrt((speed * 2.5 * np.pi) ** 2 - damping**2 / 4)
    amplitude = np.exp(-damping * time / 2) * (
        np.cos(omega * time) + damping / (2 * omega) * np.sin(omega * time)
    )
    errors = []
    for cells in (15, 30, 60):
        wave, steps = standing_wave(cells), 2 * cells
        state = run(
            api,
            {"heights": wave},
            spacing=1 / cells,
            speed=speed,
            damping=damping,
            dt=time / steps,
            steps=steps,
        )
        errors.append(np.abs(state["heights"] - amplitude * wave).max())
        assert state["time"] == pytest.approx(time)
    assert errors[2] < 2e-3
    assert np.divide(errors[:2], errors[1:]) == pytest.approx(4, rel=0.05)


def test_volume_and_energy_are_kept_among_obstacles(api):
    random = np.random.default_rng(0)
    solid = random.random((23, 31)) < 0.2
    start = {"heights": random.normal(size=solid.shape) * ~solid, "obstacles": solid}
    film = run(api, start, dt=0.7, steps=50, frames=20)
    heights, velocities = film["heights"].astype(float), film["velocities"].astype(float)
    assert not heights[:, solid].any()
    assert heights.sum((1, 2)) == pytest.approx(start["heights"].sum(), abs=0.1)

    def slopes(values):
        across = np.diff(values, axis=2) ** 2 * ~(solid[:, 1:] | solid[:, :-1])
        return across.sum((1, 2)) + (np.diff(values, axis=1) ** 2 * ~(solid[1:] | solid[:-1])).sum((1, 2))

    # Leapfrog keeps exactly this neighbour of the energy.
    energy = (velocities**2).sum((1, 2)) + slopes(heights) - 0.7**2 / 4 * slopes(velocities)
    assert energy == pytest.approx(slopes(start["heights"][None])[0], rel=1e-4)


def test_a_wall_of_obstacles_reflects_as_an_edge_does(api):
    left = np.random.default_rng(1).normal(size=(9, 6))
    solid = np.zeros((9, 12), bool)
    solid[:, 6] = True
    both = run(api, {"heights": np.pad(left, ((0, 0), (0, 6))), "obstacles": solid}, steps=40)["heights"]
    assert np.array_equal(both[:, :6], api.post(ROUTE, npy(left), steps=40, format="npz").npz()["heights"])
    assert not both[:, 6:].any()


def test_a_drop_falls_where_and_when_it_is_told_and_adds_no_water(api):
    pool = {"resolution": [41, 61], "spacing": 0.5}
    drop = {"position": [10, 12], "radius": 1.5, "height": -2}
    heights = run(api, **pool, drops=[drop], steps=0)["heights"]
    assert (heights.min(), np.unravel_index(heights.argmin(), heights.shape)) == (-2, (16, 20))
    assert abs(heights.sum()) < 1e-4
    film = run(api, **pool, drops=[drop | {"time": 0.6}], steps=1, frames=4)["heights"]
    assert [frame.any() for frame in film] == [False, False, True, True]
    assert np.array_equal(film[3], run(api, **pool, drops=[drop], steps=2)["heights"])


def test_rain_keeps_the_level(api):
    heights = run(api, resolution=[30, 40], rain=20, steps=20)["heights"]
    assert abs(heights.mean()) < 1e-5 * heights.std()


@pytest.mark.parametrize("preset", ["drop", "rain", "slits"])
def test_going_on_from_a_state_gives_one_long_run(api, preset):
    same = {"preset": preset, "resolution": [30, 45], "rain": 90, "drops": [{"time": 0.01}, {"time": 0.08}]}
    whole = api.post(ROUTE, format="npz", steps=24, **same).ok().body
    for encoding in ("npz", "json"):
        half = api.post(ROUTE, format=encoding, steps=11, **same).ok().body
        assert api.post(ROUTE, half, format="npz", steps=13, **same).ok().body == whole


def test_slices_within_a_step_do_not_change_the_answer(api, start_daemon):
    parameters = {"preset": "slits", "resolution": 190, "rain": 300, "steps": 3, "frames": 2, "format": "npz"}
    assert (
        start_daemon(device_memory="1M").api.post(ROUTE, **parameters).ok().body
        == api.post(ROUTE, **parameters).ok().body
    )


def test_a_step_past_the_stable_limit_is_told_the_limit(api):
    pool = {"spacing": 0.3, "speed": 7}
    detail = api.post(ROUTE, resolution=8, dt=0.031, **pool).problem(400, "stable limit")["detail"]
    limit = float(re.search(r"limit of (\S+)", detail)[1])
    assert limit == pytest.approx(0.3 / 7 / np.sqrt(2))
    chequers = np.indices((8, 8)).sum(0) % 2
    assert np.abs(run(api, {"heights": chequers}, dt=limit, steps=2000, **pool)["heights"]).max() < 2
    api.post(ROUTE, resolution=8, dt=0.5**0.5).ok()


def test_an_overflow_says_at_which_step(api):
    api.post(ROUTE, velocities=[[1e38, 1e38]], steps=50).problem(400, "infinite at step 7,")


def test_the_surface_is_a_mesh_that_chains(api):
    water = {"preset": "drop", "resolution": [21, 34], "steps": 9}
    state = run(api, **water)
    assert set(state) == {"heights", "velocities", "time"}
    mesh = trimesh.load(io.BytesIO(api.post(ROUTE, format="ply", **water).ok().body), "ply", process=False)
    rows, columns = np.indices((21, 34))
    expected = np.dstack([columns * 0.01, (20 - rows) * 0.01, state["heights"]]).reshape(-1, 3)
    assert mesh.vertices == pytest.approx(expected, abs=1e-7)
    assert (mesh.face_normals[:, 2] * mesh.area_faces).sum() == pytest.approx(0.2 * 0.33)
    assert np.array_equal(run(api, fields="faces", **water)["faces"], mesh.faces)

    down = [[0.12, 0.07, 1, 0, 0, -1]]
    hit = api.post("/v1/intersect", json={"mesh": {"job": "simulate/water", **water}, "rays": down}).json()
    assert 1 - hit["t"][0] == pytest.approx(state["heights"][13, 12], abs=1e-6)
    assert api.post(ROUTE, store=True, **water).json()["triangles"] == 2 * 20 * 33


def test_a_film_shows_each_state_as_a_render_of_its_mesh_would(api):
    water = {"preset": "drop", "resolution": 24}
    look = {"camera": {"eye": [0.1, -0.4, 0.3], "target": [0.1, 0.1, 0]}, "material": {"roughness": 0.3}}
    frames = frames_of(api.post(ROUTE, json=water | look | SMALL, steps=6, frames=2))
    look["material"] |= {"color": [0.01, 0.13, 0.22], "ior": 1.33}
    for frame, steps in zip(frames, (6, 12), strict=True):
        mesh = {"job": "simulate/water", "steps": steps, **water}
        assert (
            np.abs(
                api.post("/v1/render", json={"mesh": mesh} | look | SMALL).image().astype(int) - frame
            ).max()
            <= 1
        )
    assert not np.array_equal(*frames)


def test_a_long_film_takes_the_memory_of_one_frame(start_daemon):
    api = start_daemon(device_memory="3M").api
    film = {
        "preset": "drop",
        "resolution": 40,
        "frames": 60,
        "steps": 1,
        "shading": "flat",
        "passes": "normal",
    }
    assert len(frames_of(api.post(ROUTE, json=film | SMALL))) == 60


def test_the_client_goes_on_from_a_result(api):
    with facetd.Client(api.url) as client:
        half = client.simulate_water(preset="rain", resolution=20, steps=30)
        rest = client.simulate_water(
            preset="rain", heights=half.heights, velocities=half.velocities, time=half.time, steps=30
        )
        assert np.array_equal(
            rest.heights, client.simulate_water(preset="rain", resolution=20, steps=60).heights
        )


@pytest.mark.parametrize(
    ("parameters", "words"),
    [
        ({}, "give heights"),
        ({"heights": [[0, 0]], "velocities": [[0], [0]]}, "velocities is 2 x 1, but heights is 1 x 2"),
        ({"heights": []}, "from 1 to"),
        ({"resolution": 100_000}, "from 1 to"),
        ({"resolution": 4.5}, "whole cells"),
        ({"resolution": 4, "drops": [{"radius": -1}]}, "drops[0].radius"),
        ({"resolution": 4, "drops": [[1, 1]]}, "drops[0] must be an object"),
        ({"resolution": 4, "rain": 1e9}, "drops in a step"),
        ({"resolution": 4, "time": 1e20}, "exact only up to"),
        ({"resolution": 4, "frames": 2, "format": "glb"}, "a mesh is of one state"),
        ({"resolution": [1, 9], "format": "png"}, "2 x 2"),
        ({"resolution": 4, "format": "png", "passes": "color,depth"}, "one pass"),
    ],
)
def test_bad_input_is_named(api, parameters, words):
    api.post(ROUTE, json=parameters).problem(400, words)


def test_frames_that_cannot_fit_are_refused_at_once(api):
    api.post(ROUTE, resolution=4096, frames=2**31 - 1, format="npz").problem(422)
