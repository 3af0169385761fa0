"""simulate/particles: flights against their exact solutions, emitters, turbulence, and walls that hold."""

import numpy as np
import pytest
import trimesh

from support import solids
from support.client import npz
from support.jobs import finish, submit
from support.simulations import frames_of

ROUTE = "/v1/simulate/particles"
G = 9.81
THROWN = {"positions": [[0, 0, 0]], "velocities": [[1, 0, 7]]}


def run(api, arrays=None, **parameters):
    return api.post(ROUTE, npz(**arrays) if arrays else None, format="npz", **parameters).npz()


def test_a_thrown_particle_reaches_its_apex_at_any_step(api):
    for steps in (1, 50):
        top = run(api, THROWN, dt=7 / G / steps, steps=steps)
        assert top["positions"][0] == pytest.approx([7 / G, 0, 49 / (2 * G)], abs=1e-12)
        assert (top["ages"][0], top["time"]) == pytest.approx((7 / G, 7 / G))


@pytest.mark.parametrize("dt", [0.01, 0.2, 5])
def test_drag_follows_its_exact_solution_to_the_terminal_speed(api, dt):
    film = run(api, THROWN, drag=2, dt=dt, steps=round(5 / dt), frames=3)
    assert film["velocities"][-1, 0] == pytest.approx([0, 0, -G / 2], abs=1e-9)
    faded = (1 - np.exp(-2 * film["time"])) / 2
    assert film["positions"][:, 0, 2] == pytest.approx((7 + G / 2) * faded - G / 2 * film["time"], abs=1e-10)


@pytest.mark.parametrize("dt", [0.013, 0.9])
def test_an_emitter_keeps_rate_times_lifetime_alive(api, dt):
    emitters = [{"position": [1, 2, 3], "velocity": [0, 0, 4], "rate": 200, "lifetime": 0.5}]
    state = run(api, emitters=emitters, dt=dt, steps=round(2 / dt))
    ages = state["ages"]
    assert len(ages) == 100
    assert np.diff(ages) == pytest.approx(-1 / 200)
    assert state["positions"][:, 2] == pytest.approx(3 + 4 * ages - G / 2 * ages**2, abs=1e-12)


def test_emitters_scatter_evenly_and_frames_are_padded(api):
    emitters = [
        {"velocity": [5, 0, 0], "spread": 2, "size": 0.5, "rate": 4000},
        {"rate": 10, "lifetime": 0.3},
    ]
    film = run(api, emitters=emitters, gravity=[0, 0, 0], dt=0.5, frames=2)
    assert np.isfinite(film["ages"]).sum(1).tolist() == [2003, 4003]
    lasting = np.isinf(film["lifetimes"][1])
    velocities, ages = film["velocities"][1, lasting], film["ages"][1, lasting]
    for offsets, radius in (
        (velocities - [5, 0, 0], 2),
        (film["positions"][1, lasting] - velocities * ages[:, None], 0.5),
    ):
        assert np.abs(offsets.mean(0)).max() < 0.03 * radius
        assert np.quantile(np.linalg.norm(offsets, axis=1) / radius, [1 / 8, 1]) == pytest.approx(
            [0.5, 1], abs=0.02
        )
    first = {name: column[0] for name, column in film.items()}
    rest = run(api, first, emitters=emitters, gravity=[0, 0, 0], dt=0.5)
    assert np.array_equal(rest["positions"], film["positions"][1, :4003])


def test_turbulence_has_its_strength_and_no_divergence(api):
    centres, step = np.random.default_rng(0).uniform(-20, 20, (400, 1, 1, 3)), 1e-3
    positions = centres + step * np.array([np.eye(3), -np.eye(3)])
    state = run(
        api,
        {"positions": positions.reshape(-1, 3)},
        gravity=[0, 0, 0],
        turbulence=3,
        turbulence_scale=2,
        dt=1,
    )
    pushes = state["velocities"].reshape(400, 2, 3, 3)
    gradients = (pushes[:, 0] - pushes[:, 1]) / (2 * step)
    assert np.sqrt((pushes**2).sum(-1).mean()) == pytest.approx(3, rel=0.1)
    assert np.abs(np.trace(gradients, axis1=1, axis2=2)).max() < 1e-3 * gradients.std()


def test_the_step_is_of_second_order_in_turbulence(api):
    start = {"positions": np.random.default_rng(0).normal(size=(20, 3))}
    air = {"gravity": [0, 0, -1], "turbulence": 1, "drag": 0.7}
    ends = [run(api, start, **air, dt=1 / steps, steps=steps)["positions"] for steps in (40, 80, 160, 320)]
    changes = np.abs(np.diff(ends, axis=0)).mean((1, 2))
    assert changes[:-1] / changes[1:] == pytest.approx(4, rel=0.1)


def test_bounces_keep_their_share_of_the_speed(api):
    floor = api.upload_mesh(*solids.grid(2, 5))
    ball = {"positions": [[-2, 0.1, 1]], "velocities": [[1, 0, 0]]}
    film = run(api, ball, mesh=floor, restitution=0.6, dt=0.002, steps=5, frames=300)
    heights = film["positions"][:, 0, 2]
    assert heights[50:95].max() == pytest.approx(0.36, abs=2e-3)
    assert 0 < heights.min() <= heights[-50:].max() < 1e-3
    assert film["positions"][:, 0, 0] == pytest.approx(-2 + film["time"], abs=1e-9)

    film = run(api, ball, mesh=floor, restitution=1, dt=0.01, steps=10, frames=50)
    energy = G * film["positions"][:, 0, 2] + film["velocities"][:, 0, 2] ** 2 / 2
    assert energy == pytest.approx(G, rel=2e-3)


def test_a_particle_slides_down_a_slope_and_an_emitter_may_lie_on_it(api):
    slope = {
        "mesh": api.upload_mesh(*solids.grid(4, 10)),
        "transform": {"rotate": {"axis": [0, 1, 0], "degrees": 30}},
    }
    slid = run(api, {"positions": [[0, 0, 1e-3]]}, **slope, restitution=0, dt=0.02, steps=50)["positions"][0]
    assert np.linalg.norm(slid) == pytest.approx(G / 4, rel=2e-3)
    spray = run(api, **slope, emitters=[{"velocity": [0, 0, 3], "spread": 1, "rate": 300}], dt=0.05, steps=20)
    assert (spray["positions"] @ [0.5, 0, np.sqrt(0.75)] > 0).all()
    # These set off at the very ends of steps, so their first moves are next to nothing.
    for side in (1, -1):
        emitters = [{"velocity": [0, 0, 3 * side], "spread": 1, "rate": 25}]
        spray = run(api, **slope, emitters=emitters, dt=0.02, steps=50)
        assert (side * spray["positions"] @ [0.5, 0, np.sqrt(0.75)] > 0).all()


@pytest.mark.parametrize("dt", [0.04, 0.3])
def test_elastic_bounces_keep_the_energy_at_a_coarse_step(api, dt):
    floor = api.upload_mesh(*solids.grid(2, 5))
    end = run(api, {"positions": [[1, 0.1, 1]]}, mesh=floor, restitution=1, dt=dt, steps=round(20 / dt))
    assert G * end["positions"][0, 2] + end["velocities"][0, 2] ** 2 / 2 == pytest.approx(G, rel=1e-3)


@pytest.mark.parametrize("depth", [0.5, 2, 6])
@pytest.mark.parametrize("restitution", [0, 0.5])
def test_particles_run_down_a_gutter(api, depth, restitution):
    vertices = [[x, y, depth * abs(x)] for x in (-1, 0, 1) for y in (-3, 3)]
    gutter = api.upload_mesh(np.array(vertices), np.array([[0, 1, 2], [1, 3, 2], [2, 3, 4], [3, 5, 4]]))
    start = {"positions": [[x, -2, 0.1 * depth] for x in (0, 0.03, -0.08)]}
    end = run(api, start, mesh=gutter, restitution=restitution, gravity=[0, 0.4, -G], dt=0.02, steps=200)
    assert end["positions"] == pytest.approx(np.tile([0, -2 + 0.2 * 4**2, 0], (3, 1)), abs=0.03)
    assert (end["positions"][:, 2] > depth * np.abs(end["positions"][:, 0])).all()


def test_particles_come_to_rest_in_the_pits_of_a_rough_mesh(api):
    ball, random = trimesh.creation.icosphere(3), np.random.default_rng(1)
    rough = api.upload_mesh(ball.vertices * random.uniform(0.3, 1, (len(ball.vertices), 1)), ball.faces)
    start = {"positions": np.zeros((200, 3)), "velocities": random.normal(size=(200, 3))}
    end = run(api, start, mesh=rough, restitution=0, dt=0.02, steps=200)
    assert np.linalg.norm(end["positions"], axis=1).max() < 1
    assert np.linalg.norm(end["velocities"], axis=1).max() < 0.5


@pytest.mark.parametrize("age", [0, -0.1])
def test_a_particle_that_starts_on_a_floor_stays_on_its_side(api, age):
    floor = api.upload_mesh(*solids.grid(2, 9))
    start = {
        "positions": [[1, 0.3, z] for z in (0, 0, 0, 1e-5, -1e-5, 0)],
        "velocities": [[0, 0, 0], [2, 0, 0], [0, 0, 0.01], [0, 0, -5], [0, 0, 5], [0, 0, -1]],
        "ages": [age] * 6,
    }
    heights = run(api, start, mesh=floor, dt=0.02, steps=20)["positions"][:, 2]
    assert np.sign(heights).tolist() == [1, 1, 1, 1, -1, -1]


def closed_shapes():
    wedge = np.array([[0, 0, -1], [4, 0.05, -1], [4, -0.05, -1], [0, 0, 1], [4, 0.05, 1], [4, -0.05, 1]])
    return {
        "box": trimesh.creation.box(),
        "sphere": trimesh.creation.icosphere(2),
        "wedge": trimesh.Trimesh(
            wedge - [3, 0, 0],
            [[0, 1, 2], [3, 5, 4], [0, 3, 4], [0, 4, 1], [0, 2, 5], [0, 5, 3], [1, 4, 5], [1, 5, 2]],
        ),
    }


@pytest.mark.parametrize("shape", ["box", "sphere", "wedge"])
@pytest.mark.parametrize(("restitution", "offset"), [(1, 0), (0, 0), (0.5, 3e6)])
def test_none_leaves_a_closed_mesh_at_any_speed(api, shape, restitution, offset):
    mesh, random = closed_shapes()[shape], np.random.default_rng(0)
    corners = mesh.vertices[mesh.faces[random.integers(len(mesh.faces), size=100)]]
    aims = np.vstack([corners[:, 0], corners[:, :2].mean(1), random.normal(size=(100, 3))])
    start = {
        "positions": np.full((300, 3), float(offset)),
        "velocities": aims * 10 ** random.uniform(-1, 12, (300, 1)),
    }
    walls = {
        "instances": [
            {"mesh": api.upload_mesh(mesh.vertices, mesh.faces), "transform": {"translate": [offset] * 3}}
        ]
    }
    film = run(api, start, **walls, restitution=restitution, dt=0.1, steps=3, frames=5)
    planes = (mesh.face_normals * mesh.triangles_center).sum(1)
    outside = ((film["positions"] - offset) @ mesh.face_normals.T - planes) * np.sign(planes)
    assert outside.max() < 0
    if restitution == 1:
        assert (film["positions"][-1, 200:] != film["positions"][-2, 200:]).any(1).all(), "none is stuck"


def test_none_creeps_through_a_sheet_at_a_grazing_angle_or_from_afar(api):
    random, sheet = np.random.default_rng(0), api.upload_mesh(*solids.grid(6, 1))
    turn = trimesh.transformations.random_rotation_matrix(random.random(3))
    sinking = 10 ** random.uniform(-8, -4, 200)
    positions = np.column_stack([np.full(200, -0.9), random.uniform(-0.9, 0.9, 200), 2e-5 + 10 * sinking])
    velocities = np.column_stack([np.full(200, 0.03), np.zeros(200), -sinking * 10])
    positions[:20, 2], velocities[:20] = 1e7, [0, 0, -3e7]
    start = {"positions": positions @ turn[:3, :3].T, "velocities": velocities @ turn[:3, :3].T}
    two = {"mesh": sheet, "transforms": [turn, turn]}
    state = run(api, start, **two, gravity=[0, 0, 0], restitution=0, dt=1, steps=50)
    assert (state["positions"] @ turn[:3, 2] > 0).all()


def test_going_on_from_a_state_gives_one_long_run(api, start_daemon):
    emitters = [{"velocity": [0, 0, 3], "spread": 2, "rate": 900, "lifetime": life} for life in (0.3, 0.71)]
    same = {"emitters": emitters, "dt": 0.037, "drag": 0.2, "turbulence": 4, "seed": 5}
    box = solids.box((-0.4, -0.4, -0.2), (0.4, 0.4, 0.3))
    same["mesh"] = api.upload_mesh(*box)
    whole = api.post(ROUTE, format="npz", steps=30, **same).ok().body
    for encoding in ("npz", "json"):
        half = api.post(ROUTE, format=encoding, steps=13, **same).ok().body
        assert api.post(ROUTE, half, format="npz", steps=17, **same).ok().body == whole
    small = start_daemon(device_memory="2M").api
    small.upload_mesh(*box)
    assert small.post(ROUTE, format="npz", steps=30, **same).ok().body == whole


def test_four_columns_are_the_whole_state_of_one_emitter(api):
    half = run(api, preset="fountain", steps=40)
    del half["lifetimes"]
    assert np.array_equal(
        run(api, half, preset="fountain", steps=30)["ages"], run(api, preset="fountain", steps=70)["ages"]
    )


def test_walls_may_be_a_job_and_the_particles_feed_one_asynchronously(api):
    ball = {
        "job": "tessellate/isosurface",
        "formula": "x*x + y*y + z*z - 1",
        "domain": [-2, -2, -2, 2, 2, 2],
        "resolution": 12,
    }
    particles = {"mesh": ball, "emitters": [{"spread": 50, "rate": 100}], "dt": 0.1, "steps": 10}
    points = {"job": "simulate/particles", "field": "positions", **particles}
    job = submit(api, "/v1/nearest", json={"mesh": ball, "points": points, "signed": True})
    finish(api, job)
    distances = api.get(f"{job}/result").json()["distance"]
    assert len(distances) == 100
    assert max(distances) < 0


def test_a_film_draws_them_with_the_geometry_from_one_place(api):
    block = trimesh.creation.box(bounds=[[-1, -1, -1], [1, 1, 0]]).export(file_type="stl")
    emitters = [{"position": [0, 0, 0.1], "velocity": [0, 0, 6], "rate": 20, "lifetime": 1}]
    look = {"color": "ff0000", "radius": 0.15, "shading": "flat", "samples": 1, "width": 48, "height": 64}
    frames = frames_of(api.post(ROUTE, block, emitters=emitters, dt=0.2, frames=3, format="png", **look))
    red = [(frame[..., 0] > 60) & (frame[..., 2] < 20) for frame in frames]
    blue = [np.flatnonzero((frame[..., 2] > frame[..., 0]).any(1)) for frame in frames]
    assert red[0].sum() > 200
    assert all((each != red[0]).sum() < 10 for each in red)
    assert blue[0][0] > blue[1][0] > blue[2][0] > 0


def test_smoke_blocks_the_light_by_its_cross_section_and_fades(api):
    camera = {"projection": "orthographic", "height": 4, "eye": [0, -9, 0], "target": [0, 0, 0]}
    puff = {"positions": np.random.default_rng(0).uniform(-1, 1, (2000, 3)), "lifetimes": np.full(2000, 4)}
    look = {
        "look": "smoke",
        "radius": 0.4,
        "cross_section": 0.002,
        "camera": camera,
        "width": 32,
        "height": 32,
    }
    for age, area in ((0, 4), (2, 1)):
        state = npz(**puff, ages=np.full(2000, age))
        alpha = api.post(ROUTE, state, steps=0, format="png", passes="alpha", **look).image() / 65535
        assert -np.log(1 - alpha).sum() / 8**2 == pytest.approx(area, rel=0.03)


def test_smoke_shadows_itself(api):
    cloud = npz(positions=np.random.default_rng(0).uniform(-1, 1, (3000, 3)))
    look = {
        "look": "smoke",
        "radius": 0.4,
        "cross_section": 0.02,
        "camera": {"elevation": -20},
        "background": "transparent",
    }
    contrasts = []
    for shading in ("studio", "flat"):
        pixels = api.post(
            ROUTE, cloud, steps=0, format="png", width=32, height=32, shading=shading, **look
        ).image()
        contrasts.append(np.ptp(pixels[pixels[..., 3] > 250][:, 1]))
    assert contrasts[0] > 25 > 3 > contrasts[1]


def test_no_particles_make_an_empty_picture(api):
    state = run(api, preset="fountain", steps=0)
    assert state["positions"].shape == (0, 3)
    assert (api.post(ROUTE, preset="fountain", steps=0, format="png", width=8, height=8).image() == 255).all()


@pytest.mark.parametrize(
    ("parameters", "status", "words"),
    [
        ({}, 400, "give emitters"),
        ({"emitters": [{"lifetime": 1}]}, 400, "emitters[0].rate is required"),
        ({"emitters": [{"rate": 1, "speed": 1}]}, 400, "emitters[0].speed"),
        ({"emitters": [{"rate": 1e9}]}, 422, "alive at once"),
        ({"emitters": [{"rate": 1}], "time": 1e18}, 400, "exact only up to"),
        ({"positions": [[0, 0, 0]], "ages": [1, 2]}, 400, "ages has 2 rows"),
        ({"positions": [[0, 0, 0], [0, None, 0]]}, 400, "row 1 is not"),
        ({"positions": [[0, 0, 0]], "velocities": [[3e29, 0, 0]], "steps": 9}, 400, "infinite at step 4,"),
        ({"positions": [[0, 0, 0]], "restitution": 2}, 400, "restitution"),
    ],
)
def test_bad_input_is_named(api, parameters, status, words):
    api.post(ROUTE, json={"dt": 1} | parameters).problem(status, words)
