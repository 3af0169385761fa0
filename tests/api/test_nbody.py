"""simulate/nbody, and through it the loop that all simulations share."""

import io
import zipfile

import numpy as np
import pytest
from PIL import Image

import facetd
from support.client import npz
from support.daemon import BUILD
from support.jobs import finish, submit
from support.simulations import frames_of
from support.watching import eventually

ROUTE = "/v1/simulate/nbody"
PERIOD = 6.32591398
STATE = ("positions", "velocities", "masses")


def cluster(count, dtype=np.float64, seed=0):
    random = np.random.default_rng(seed)
    values = (
        random.normal(size=(count, 3)),
        random.normal(size=(count, 3)) * 0.3,
        random.random(count) / count,
    )
    return {name: value.astype(dtype) for name, value in zip(STATE, values, strict=True)}


def run(api, state=None, **parameters):
    return api.post(ROUTE, npz(**state) if state else None, format="npz", **parameters).npz()


def pairs(state, softening=0.0):
    """The offsets and the reciprocal distances between all bodies, in float64."""
    offsets = state["positions"].astype(float)[None] - state["positions"].astype(float)[:, None]
    squares = (offsets**2).sum(2) + softening**2
    np.fill_diagonal(squares, np.inf)
    return offsets, squares**-0.5


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 3e-6), (np.float64, 1e-13)])
@pytest.mark.parametrize("softening", [0, 0.05])
def test_forces_and_energy_are_those_of_all_pairs(api, dtype, tolerance, softening):
    state = cluster(333, dtype)
    offsets, reciprocal = pairs(state, softening)
    masses = state["masses"].astype(float)
    expected = 2.5 * (offsets * (masses * reciprocal**3)[..., None]).sum(1)
    at_rest = {name: state[name] for name in ("positions", "masses")}
    kicked = run(api, at_rest, dt=1, gravity=2.5, softening=softening)["velocities"]
    assert kicked.dtype == dtype
    assert (np.linalg.norm(kicked - expected, axis=1) < tolerance * np.linalg.norm(expected, axis=1)).all()

    energy = masses @ ((state["velocities"].astype(float) ** 2).sum(1) - 2.5 * reciprocal @ masses) / 2
    assert run(api, state, steps=0, gravity=2.5, softening=softening)["energy"] == pytest.approx(
        energy, rel=tolerance
    )


def test_it_follows_rebound(api):
    rebound = pytest.importorskip("rebound")
    state, peer = cluster(24), rebound.Simulation()
    for (x, y, z), (vx, vy, vz), mass in zip(*state.values(), strict=True):
        peer.add(m=mass, x=x, y=y, z=z, vx=vx, vy=vy, vz=vz)
    peer.softening = 0.1
    exact = peer.copy()
    exact.integrate(1)
    peer.integrator, peer.dt = "leapfrog", 0.005
    peer.steps(200)
    ours = run(api, state, dt=0.005, steps=200, softening=0.1)["positions"]
    assert np.abs(ours - [body.xyz for body in peer.particles]).max() < 1e-12
    assert np.abs(ours - [body.xyz for body in exact.particles]).max() < 1e-4


def test_the_figure_eight_comes_back_with_an_error_of_second_order(api):
    start = run(api, preset="figure_eight", steps=0)
    assert start["positions"][0].tolist() == [0.97000436, -0.24308753, 0]
    errors = [
        np.abs(
            run(api, preset="figure_eight", dt=PERIOD / steps, steps=steps)["positions"] - start["positions"]
        ).max()
        for steps in (250, 500, 1000)
    ]
    assert errors[2] < 2e-4
    assert np.divide(errors[:2], errors[1:]) == pytest.approx(4, rel=0.02)


def test_energy_does_not_drift_and_momenta_are_kept(api):
    film = run(api, preset="figure_eight", dt=0.05, steps=37, frames=100)
    drift = np.abs(film["energy"] / run(api, preset="figure_eight", steps=0)["energy"] - 1)
    assert drift[50:].max() < 1.1 * drift[:50].max() < 1e-3

    film = run(api, cluster(40), dt=0.02, steps=20, frames=5, softening=0.05)
    momenta = film["masses"][..., None] * film["velocities"]
    assert np.ptp(momenta.sum(1), axis=0).max() < 1e-15
    assert np.ptp(np.cross(film["positions"], momenta).sum(1), axis=0).max() < 1e-15


def test_the_plummer_sphere_is_in_equilibrium(api):
    state = run(api, preset="plummer", count=2001, softening=0, steps=0)
    kinetic = state["masses"] @ (state["velocities"] ** 2).sum(1) / 2
    assert (state["energy"], kinetic) == pytest.approx((-0.25, 0.25), rel=0.08)
    assert np.median(np.linalg.norm(state["positions"], axis=1)) == pytest.approx(0.769, rel=0.08)
    assert np.abs(state["velocities"].sum(0)).max() < 1e-4


@pytest.mark.parametrize("precision", ["float32", "float64"])
def test_going_on_from_a_state_gives_one_long_run(api, precision):
    same = {"preset": "galaxies", "count": 150, "precision": precision}
    film = run(api, **same, steps=3, frames=2)
    whole = api.post(ROUTE, format="npz", steps=6, **same)
    assert film["positions"].shape == (2, 150, 3)
    assert all(np.array_equal(film[name][1], whole.npz()[name]) for name in (*STATE, "energy"))
    for encoding in ("npz", "json"):
        half = api.post(ROUTE, format=encoding, steps=3, **same).ok().body
        assert api.post(ROUTE, half, format="npz", steps=3, **same).ok().body == whole.body


def test_slices_within_a_step_do_not_change_the_answer(api, start_daemon):
    small = start_daemon(device_memory="2M").api
    for parameters in ({"format": "npz"}, {"format": "png", "frames": 2, "width": 64, "height": 48}):
        parameters |= {"preset": "plummer", "count": 1500, "steps": 1}
        assert small.post(ROUTE, **parameters).ok().body == api.post(ROUTE, **parameters).ok().body


def test_it_chains_and_runs_asynchronously(api):
    half = {"job": "simulate/nbody", "preset": "figure_eight", "steps": 5}
    chained = {name: half | {"field": name} for name in STATE} | {"preset": "figure_eight", "steps": 5}
    expected = api.post(ROUTE, preset="figure_eight", steps=10).json()
    assert api.post(ROUTE, json=chained).json() == expected
    job = submit(api, ROUTE, json=chained)
    finish(api, job)
    assert api.get(f"{job}/result").json() == expected


def test_one_long_step_yields_reports_progress_and_can_be_cancelled(start_daemon):
    api = start_daemon(device="cpu", cpu_threads=1).api
    job = submit(api, ROUTE, preset="plummer", count=100_000, precision="float64", steps=1, fields="masses")
    eventually(lambda: 0 < api.get(job).json().get("progress", 0) < 0.4)
    assert api.post(ROUTE, preset="figure_eight").json()["energy"] < 0
    api.delete(job).ok()
    assert finish(api, job)["state"] == "cancelled"


@pytest.mark.parametrize("precision", ["float32", "float64"])
def test_a_collision_says_at_which_step(api, precision):
    meeting = {
        "positions": [[-6.5, 0, 0], [6.5, 0, 0]],
        "velocities": [[1, 0, 0], [-1, 0, 0]],
        "masses": [0, 0],
    }
    api.post(ROUTE, json=meeting, dt=1, steps=2000, precision=precision).problem(400, "infinite at step 7,")
    assert api.post(ROUTE, json=meeting, dt=1, steps=10, softening=0.1).json()["positions"][0] == [3.5, 0, 0]


@pytest.mark.parametrize(
    ("parameters", "words"),
    [
        ({}, "or a preset"),
        ({"positions": [[0, 0, 0]], "dt": 1}, "masses is required"),
        ({"positions": [[0, 0, 0]], "masses": [1]}, "dt is required"),
        ({"positions": [[0, 0, 0]], "masses": [1, 2], "dt": 1}, "masses has 2 rows"),
        ({"positions": [[0, 0, 0]], "masses": [-1], "dt": 1}, "masses"),
        (
            {"positions": [[1e60, 0, 0]], "masses": [1], "dt": 1, "precision": "float32"},
            "positions as float32",
        ),
        ({"preset": "figure_eight", "count": 9}, "count is for"),
        ({"preset": "comet"}, "galaxies"),
        ({"preset": "plummer", "dt": 0}, "dt must be above 0"),
        ({"preset": "plummer", "format": "png", "frames": 4000}, "max-frames"),
        ({"preset": "plummer", "format": "png", "passes": "depth"}, "only color"),
        ({"preset": "plummer", "format": "png", "background": "environment"}, "background"),
    ],
)
def test_bad_input_is_named(api, parameters, words):
    api.post(ROUTE, json=parameters).problem(400, words)


def test_no_bodies_are_no_trouble(api):
    nothing = {"positions": [], "masses": [], "dt": 1}
    assert api.post(ROUTE, json=nothing).json() == {
        "positions": [],
        "velocities": [],
        "masses": [],
        "energy": 0,
    }
    assert not api.post(ROUTE, json=nothing, format="png", width=8, height=8).image().any()


def test_a_film_holds_its_camera_still_and_keeps_every_body_in_view(api):
    state = {"positions": [[0, 0, 0], [1, 0, 0]], "velocities": [[0, 0, 0], [0, 1, 0]], "masses": [0, 0]}
    picture = {"colors": [[255, 0, 0], [0, 255, 0]], "dt": 1, "frames": 4, "width": 96, "height": 72}
    frames = frames_of(api.post(ROUTE, json=state | picture, format="png"))
    red, green = ([np.argmax(frame[..., channel]) for frame in frames] for channel in (0, 1))
    assert (len(set(red)), len(set(green))) == (1, 4)
    assert all(frame[..., 1].max() > 200 for frame in frames)

    archive = zipfile.ZipFile(io.BytesIO(api.post(ROUTE, json=state | picture, format="zip").ok().body))
    assert np.array_equal([np.asarray(Image.open(archive.open(name))) for name in archive.namelist()], frames)


def test_a_star_is_where_the_camera_projects_it(api):
    camera = {"eye": [0, -4, 0], "target": [0, 0, 0], "intrinsics": {"fx": 40, "fy": 40, "cx": 30, "cy": 20}}
    star = {"positions": [[1, 0, 0.5], [0, -9, 0]], "masses": [1, 1], "steps": 0, "camera": camera}
    pixels = api.post(ROUTE, json=star, format="png", width=60, height=40, background="transparent").image()
    assert np.unravel_index(pixels[..., 3].argmax(), (40, 60)) == (15, 40)
    assert not pixels[:, :33, 3].any()

    cameras = [camera, camera | {"eye": [0, -8, 0]}]
    path = star | {"camera": None, "cameras": cameras, "format": "png", "width": 60, "height": 40}
    assert [frame.sum((0, 2)).argmax() for frame in frames_of(api.post(ROUTE, json=path, frames=2))] == [
        40,
        35,
    ]
    api.post(ROUTE, json=path).problem(400, "2 cameras")


def test_a_film_may_be_a_webp_that_turns(api):
    still = {"positions": [[1, 0, 0], [0, 0, 0.5]], "masses": [0, 0], "dt": 1, "width": 48, "height": 36}
    frames = frames_of(api.post(ROUTE, json=still, format="webp", quality=100, frames=3, turn=True))
    assert len({frame.tobytes() for frame in frames}) == 3
    assert api.post(ROUTE, json=still, format="jpeg").image().max() > 200


@pytest.mark.one_node
def test_numbers_and_series_come_through_shared_memory(api, monkeypatch):
    monkeypatch.setenv("FACETD_BINARY", str(BUILD / "facetd"))
    with facetd.local() as client:
        for frames in (None, 2):
            parameters = {"preset": "plummer", "count": 700, "steps": 1, "frames": frames}
            result = client.simulate_nbody(**parameters)
            expected = api.post(ROUTE, json=parameters, format="npz").npz()
            assert all(np.array_equal(getattr(result, name), expected[name]) for name in expected)
