"""simulate/condensate: ground states and motions that are known, and the same method in NumPy."""

import re

import numpy as np
import pytest

import facetd
from support.client import npy, npz
from support.jobs import finish, submit
from support.simulations import frames_of
from support.watching import eventually

ROUTE = "/v1/simulate/condensate"
TRAP = {"potential": "r^2 / 2"}


def run(api, psi=None, **parameters):
    body = None if psi is None else npy(np.stack([psi.real, psi.imag], -1))
    return api.post(ROUTE, body, format="npz", **parameters).npz()


def wave(state):
    return state["psi"][..., 0].astype(float) + 1j * state["psi"][..., 1]


def line(half, count):
    return np.linspace(-half, half, count, endpoint=False)


@pytest.mark.parametrize(
    ("shape", "half", "interaction", "energy", "chemical_potential"),
    [
        ([64], 8, 0, 0.5, 0.5),
        ([32, 30], 6, 0, 1, 1),
        ([20, 18, 16], 5, 0, 1.5, 1.5),
        ([256], 16, 400, 21.3601, 35.5775),
        ([64, 64], 8, 200, 5.4625, 8.0689),
    ],
)
def test_ground_states_in_a_trap(api, shape, half, interaction, energy, chemical_potential):
    state = run(api, **TRAP, ground=True, resolution=shape, domain=[-half, half], interaction=interaction)
    assert state["energy"] == pytest.approx(energy, abs=6e-5)
    assert state["chemical_potential"] == pytest.approx(chemical_potential, abs=6e-5)
    assert state["density"].mean() * (2 * half) ** len(shape) == pytest.approx(1, abs=1e-5)
    assert state["density"] == pytest.approx(np.abs(wave(state)) ** 2, rel=1e-6)


@pytest.mark.parametrize("kind", ["rough", "box", "deep"])
def test_a_ground_state_is_the_lowest_eigenvector(api, kind):
    x = line(5, 120)
    potential = {
        "rough": np.random.default_rng(1).uniform(0, 30, x.size),
        "box": 1e6 * (np.abs(x - 1) > 2),
        "deep": x**4 - 8 * x**2 + 0.1 * x - 1000,
    }[kind].astype(np.float32)
    k = 2 * np.pi * np.fft.fftfreq(x.size, 10 / x.size)
    values, vectors = np.linalg.eigh(
        np.fft.ifft(k**2 / 2 * np.fft.fft(np.eye(x.size))).real + np.diag(potential)
    )
    state = api.post(ROUTE, npz(potential=potential), ground=True, domain=[-5, 5], format="npz").npz()
    assert state["energy"] == pytest.approx(values[0], abs=1e-5)
    assert state["density"] == pytest.approx(vectors[:, 0] ** 2 * x.size / 10, abs=2e-3)


def test_attraction_binds_a_bright_soliton(api):
    state = run(api, ground=True, domain=[-15, 15], interaction=-2)
    assert (state["energy"], state["chemical_potential"]) == pytest.approx((-1 / 6, -1 / 2), abs=1e-4)


def test_a_moving_soliton_converges_at_second_order(api):
    x = line(20, 256)

    def exact(time):
        return np.exp(1j * (x * 1.5 + (1 - 1.5**2) * time / 2)) / np.cosh(x + 1 - 1.5 * time) / np.sqrt(2)

    states = [
        run(api, exact(0), domain=[-20, 20], interaction=-2, dt=2 / steps, steps=steps)
        for steps in (20, 40, 80)
    ]
    errors = [np.abs(wave(state) - exact(2)).max() for state in states]
    assert errors[2] < 5e-4
    assert np.divide(errors[:2], errors[1:]) == pytest.approx(4, rel=0.05)


def test_a_shaken_trap_moves_the_cloud_as_it_would_a_ball(api):
    """x'' = sin(2 t) - x, whatever the interaction. The error is of second order here too."""
    trap = {"potential": "(x - sin(2 * t))^2 / 2", "domain": [-10, 10], "resolution": 64, "interaction": 5}
    states = [run(api, **trap, ground=True, dt=2 / steps, steps=steps) for steps in (25, 50)]
    errors = [state["density"] @ line(10, 64) * 20 / 64 - (2 * np.sin(2) - np.sin(4)) / 3 for state in states]
    assert abs(errors[1]) < 1e-3
    assert errors[0] / errors[1] == pytest.approx(4, rel=0.1)


@pytest.mark.parametrize("shape", [(8192,), (64, 90), (6, 128, 10)])
def test_steps_are_those_of_numpy(api, shape):
    random, rank, dt = np.random.default_rng(0), len(shape), 0.01
    psi = random.normal(size=shape) + 1j * random.normal(size=shape)
    spacing, low = np.array([0.5, 0.25, 0.4])[:rank], np.array([-3, 1, 2])[:rank]
    places = np.meshgrid(
        *(a + d * np.arange(n) for a, d, n in zip(low, spacing, shape, strict=True)), indexing="ij"
    )
    waves = np.meshgrid(
        *(2 * np.pi * np.fft.fftfreq(n, d) for d, n in zip(spacing, shape, strict=True)), indexing="ij"
    )
    potential = sum((axis + 1) * np.sin(place) for axis, place in enumerate(places))
    kinetic, cell = sum(k**2 for k in waves) / 2, spacing.prod()
    formula = " + ".join(["sin(x)", "2 * sin(y)", "3 * sin(z)"][:rank])
    domain = [*low.tolist(), *(low + spacing * shape).tolist()]
    state = run(api, psi, potential=formula, domain=domain, interaction=900, dt=dt, steps=3)

    psi /= np.sqrt((np.abs(psi) ** 2).sum() * cell)
    for _ in range(3):
        psi *= np.exp(-0.5j * dt * (potential + 900 * np.abs(psi) ** 2))
        psi = np.fft.ifftn(np.exp(-1j * dt * kinetic) * np.fft.fftn(psi))
        psi *= np.exp(-0.5j * dt * (potential + 900 * np.abs(psi) ** 2))
    assert np.abs(wave(state) - psi).max() < 2e-6 * np.abs(psi).max()
    density = np.abs(psi) ** 2
    energy = (kinetic * np.abs(np.fft.fftn(psi)) ** 2).mean() + (potential * density + 450 * density**2).sum()
    assert state["energy"] == pytest.approx(energy * cell, rel=1e-6)


def test_norm_and_energy_are_kept(api):
    start = run(api, preset="solitons", steps=0)
    film = run(api, preset="solitons", steps=500, frames=6)
    assert film["density"].mean(1) * 18 == pytest.approx(1, abs=1e-6)
    assert film["energy"] == pytest.approx(float(start["energy"]), rel=1e-4)
    assert np.abs(film["density"][-1] - start["density"]).max() > 0.03


@pytest.mark.parametrize("potential", ["r^2 / 2", "r^2 / 2 + t * x"])
def test_going_on_from_a_reply_is_one_long_run(api, potential):
    start = {"preset": "vortices", "resolution": 32, "potential": potential, "format": "npz"}
    half = api.post(ROUTE, **start, steps=20).ok().body
    assert api.post(ROUTE, half, **start, steps=20).ok().body == api.post(ROUTE, **start, steps=40).ok().body


def test_small_slices_give_the_same_bytes(api, start_daemon):
    start = {"preset": "vortices", "resolution": [64, 48], "steps": 9, "frames": 2, "format": "npz"}
    assert (
        start_daemon(device_memory="1M").api.post(ROUTE, **start).ok().body
        == api.post(ROUTE, **start).ok().body
    )


def test_a_search_yields_reports_progress_and_can_be_cancelled(start_daemon):
    api = start_daemon(device="cpu", cpu_threads=1).api
    job = submit(api, ROUTE, preset="vortices", resolution=256, steps=10**6, fields="energy")
    eventually(lambda: api.get(job).json().get("progress", 0) > 0)
    assert api.post(ROUTE, ground=True, domain=[0, 1], interaction=2).json()["energy"] == pytest.approx(1)
    api.delete(job).ok()
    assert finish(api, job)["state"] == "cancelled"


def test_the_preset_keeps_seven_vortices(api):
    psi = wave(run(api, preset="vortices", resolution=64, steps=100))
    corners = [psi[:-1, :-1], psi[1:, :-1], psi[1:, 1:], psi[:-1, 1:]]
    winding = np.rint(sum(np.angle(corners[(at + 1) % 4] / corners[at]) for at in range(4)) / (2 * np.pi))
    x = line(7.5, 64)[:-1]
    inside = winding[np.hypot(x[:, None], x) < 4]
    assert inside[inside != 0].tolist() == [1] * 7


def test_a_potential_may_be_stored_or_made_by_a_job(api):
    sea = {"resolution": 16, "size": 30}
    heights = api.post("/v1/simulate/ocean", json=sea, format="npz").npz()["heights"]
    stored = api.post("/v1/arrays", npy(heights)).json()["id"]
    forms = [heights.tolist(), stored, {"job": "simulate/ocean", "field": "heights", **sea}]
    replies = [api.post(ROUTE, json={"potential": form, "ground": True, "domain": [0, 8]}) for form in forms]
    assert len({reply.ok().body for reply in replies}) == 1


def test_a_dt_past_the_limit_is_refused_if_the_run_is_long_enough_to_suffer(api):
    start = {"preset": "solitons", "resolution": 64, "dt": 0.06}
    api.post(ROUTE, **start, steps=100).problem(400, "stable limit")
    api.post(ROUTE, **start, steps=1).ok()
    api.post(ROUTE, **start, steps=100, interaction=0).ok()


STRONG = {"ground": True, "domain": [-16, 16], "interaction": 1000, **TRAP}


def test_the_limit_that_is_given_is_where_the_energy_starts_to_run_away(api):
    ground = run(api, **STRONG)
    detail = api.post(ROUTE, **STRONG, dt=0.008, steps=100).problem(400, "stable limit")["detail"]
    limit = float(re.findall(r"limit of (\S+)", detail)[0])
    assert run(api, **STRONG, dt=limit, steps=1000)["energy"] == pytest.approx(ground["energy"], rel=1e-4)

    psi, x, dt = wave(ground), line(16, 256), 1.1 * limit
    drift = np.exp(-0.5j * dt * (2 * np.pi * np.fft.fftfreq(256, 1 / 8)) ** 2)
    for _ in range(1000):
        psi = np.fft.ifft(drift * np.fft.fft(psi * np.exp(-1j * dt * (x**2 / 2 + 1000 * abs(psi) ** 2))))
    assert np.abs(abs(psi) ** 2 - ground["density"]).max() > ground["density"].max() / 2


def test_the_default_dt_keeps_a_strongly_repelling_ground_state_still(api):
    assert run(api, **STRONG, steps=1000)["density"] == pytest.approx(run(api, **STRONG)["density"], abs=1e-4)


def test_pictures_show_the_density_where_it_is(api):
    size = {"format": "png", "width": 64, "height": 32, "ground": True, "resolution": 32, "domain": [-6, 6]}
    (plot,) = frames_of(api.post(ROUTE, **size, potential="(x - 3)^2", background="000000"))
    assert np.nonzero(plot[8].any(-1))[0].mean() == pytest.approx(47.5, abs=0.6)
    (view,) = frames_of(
        api.post(ROUTE, **size, potential="(x - 3)^2 + (y - 1.5)^2", colormap="grey", background="000000")
    )
    light = view[..., 0] / view[..., 0].sum()
    assert (np.indices(light.shape) * light).sum((1, 2)) == pytest.approx([11.5, 39.5], abs=0.1)


def test_a_vortex_ring_is_seen_within_its_cloud(api):
    def orange(**start):
        (view,) = frames_of(
            api.post(ROUTE, **start, preset="ring", resolution=24, steps=0, format="png", width=48, height=48)
        )
        assert view[24, 24].tolist() != view[0, 0].tolist()
        return (view[..., 0] > view[..., 2] + 20.0).sum()

    assert orange(interaction=200) > 20
    assert orange(interaction=200, ground=True) == 0


def test_the_client_goes_on_from_a_ground_state(api):
    with facetd.Client(api.url) as client:
        trap = {"potential": "x^2 / 2", "domain": [-8, 8], "interaction": 10}
        ground = client.simulate_condensate(ground=True, resolution=64, **trap)
        later = client.simulate_condensate(psi=ground.psi, dt=0.001, steps=200, **trap)
        assert later.density == pytest.approx(ground.density, abs=1e-5)


GROUND = {"ground": True, "domain": [0, 4], "resolution": 8}


@pytest.mark.parametrize(
    ("parameters", "words"),
    [
        ({}, "give psi"),
        ({"ground": True}, "give domain"),
        (GROUND | {"domain": [0, 1, 2]}, "domain must be [x0, x1]"),
        (GROUND | {"domain": [[0, 1], [0, 1]]}, "one flat list"),
        (GROUND | {"domain": [4, 0]}, "it must rise"),
        (GROUND | {"resolution": 14}, "12 or 15"),
        (GROUND | {"resolution": [2, 2, 2, 2]}, "3 dimensions at most"),
        (GROUND | {"resolution": [4096] * 3}, "in all"),
        (GROUND | {"resolution": [8, 8], "potential": "z"}, "potential uses z"),
        (GROUND | {"potential": "1 / (x - 1)"}, "not a finite float32 at x = 1"),
        (GROUND | {"potential": "x +"}, "potential"),
        (GROUND | {"potential": [1, 2]}, "resolution has 8 samples along x, but potential has 2"),
        (GROUND | {"psi": [[0, 0]] * 8}, "psi is 0 everywhere"),
        (GROUND | {"resolution": [16, 16], "interaction": -20}, "collapses"),
        (GROUND | {"potential": "sqrt(0.03 - t)", "dt": 0.01, "steps": 9}, "infinite at step 4"),
        (GROUND | {"format": "png", "passes": "depth"}, "only color"),
    ],
)
def test_bad_input_is_named(api, parameters, words):
    api.post(ROUTE, json=parameters).problem(400, words)
