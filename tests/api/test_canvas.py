"""The flow canvas against a float32 NumPy model of its rules, bit for bit."""

import io
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

from support.client import npy, npz

CANVAS = "/v1/canvases/test"
STEP = CANVAS + "/step"
STATE = "level,force,particles,ages,colors"
USUAL = dict(
    seed=0, threshold=500, fade=0.05, attraction=0.01, min_gradient=0.011, swirl_weight=0.5,
    camera_weight=0.5, acceleration=0.5, damping=0.9, speed=0.5, lifetime=100,
)  # fmt: skip


def neighbours(field):
    """Left, right, above and below, with zeros outside."""
    padded = np.pad(field, [(1, 1), (1, 1)] + [(0, 0)] * (field.ndim - 2))
    return padded[1:-1, :-2], padded[1:-1, 2:], padded[:-2, 1:-1], padded[2:, 1:-1]


def splitmix(seed, counters):
    bits = np.uint64(seed * 0xD1342543DE82EF95 % 2**64) + (counters + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> 27) * np.uint64(0x94D049BB133111EB)
    return bits ^ bits >> 31


class Model:
    """It is given the swirl, which has a test of its own."""

    def __init__(self, swirl, count, **constants):
        for name, value in {**USUAL, **constants}.items():
            setattr(self, name, np.float32(value) if isinstance(value, float) else value)
        self.swirl = swirl
        self.height, self.width = swirl.shape[:2]
        self.size = np.float32([self.width, self.height])
        self.level = np.zeros(swirl.shape[:2], np.float32)
        self.frame = np.zeros((*swirl.shape[:2], 4), np.uint8)
        self.force = self.swirl_weight * swirl
        self.particles = np.zeros((count, 4), np.float32)
        self.colors = np.zeros((count, 4), np.uint8)
        self.steps = self.escapes = 0
        self.ages = self.start(np.arange(count)) * self.lifetime >> 16

    def cells(self):
        return tuple(self.particles[:, [1, 0]].astype(int).T)

    def start(self, which):
        bits = splitmix(self.seed, np.uint64(self.steps << 32) | which.astype(np.uint64))
        shares = np.stack([bits >> 40, bits >> 16 & 0xFFFFFF], -1).astype(np.float32) / 2**24
        self.particles[which] = np.pad(shares * self.size, [(0, 0), (0, 2)])
        self.colors[which] = self.frame[self.cells()][which]
        return (bits & 0xFFFF).astype(int)

    def take(self, pixels):
        first = not self.frame.any()
        rows = np.arange(self.height) * pixels.shape[0] // self.height
        columns = np.arange(self.width) * pixels.shape[1] // self.width
        taken = pixels[rows][:, columns]
        self.frame[..., :3], self.frame[..., 3] = taken, 255
        dark = taken.sum(-1) < self.threshold
        self.level = np.where(dark, 1, np.maximum(self.level - self.fade, 0))
        if first:
            self.colors = self.frame[self.cells()]

    def step(self):
        self.steps += 1
        left, right, above, below = neighbours(self.level)
        gradient = np.stack([right - left, below - above], -1)
        steep = abs(gradient) > self.min_gradient
        camera = np.divide(self.attraction, gradient, out=np.zeros_like(gradient), where=steep)
        self.force = self.swirl_weight * self.swirl + self.camera_weight * camera
        self.level = ((left + right) + (above + below)) / 4
        place, velocity = self.particles[:, :2], self.particles[:, 2:]
        velocity[:] = self.damping * (velocity + self.acceleration * self.force[self.cells()])
        place += self.speed * velocity
        outside = ((place < 0) | (place >= self.size)).any(-1)
        self.escapes += outside.sum()
        self.ages = np.where(outside, 0, (self.ages + 1) % self.lifetime)
        self.start(np.flatnonzero(self.ages == 0))

    def follow(self, api, steps, pixels=None, file=None):
        """Has the canvas do the same, and compares all of its state."""
        if pixels is not None:
            self.take(pixels)
            file = file or npy(pixels)
        for _ in range(steps):
            self.step()
        state = api.post(STEP, file, steps=steps, format="npz", fields=STATE).npz()
        for name in STATE.split(","):
            np.testing.assert_array_equal(state[name], getattr(self, name), f"{name}, step {self.steps}")


def make(api, width, height, particles=None, rectangle=None, **constants):
    given = dict(width=width, height=height, particles=particles, rectangle=rectangle, **constants)
    api.put(CANVAS, json={name: value for name, value in given.items() if value is not None}).ok()
    swirl = api.post(STEP, steps=0, format="npz", fields="swirl").npz()["swirl"]
    return Model(swirl, width * height // 25 if particles is None else particles, **constants)


def moving_rectangle(time):
    pixels = np.full((90, 160, 3), (250, 240, 200), np.uint8)
    pixels[20 + time // 4 : 50 + time // 4, time : time + 30] = (120, 10, 30)
    return pixels


def encoded(pixels, kind):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, kind)
    return file.getvalue()


def whole_state(api):
    return api.post(STEP, steps=0, format="npz", fields=STATE).ok().body


@pytest.fixture(autouse=True)
def no_canvas_left(api):
    yield
    api.delete(CANVAS)


@pytest.mark.parametrize("size", [(131, 77), (33, 129), (1, 1), (257, 2)])
def test_a_moving_rectangle_step_by_step(api, size):
    model = make(api, *size, particles=1001)
    model.follow(api, 0)
    model.follow(api, 2)
    for time in range(110):
        model.follow(api, 1, moving_rectangle(time))


@pytest.mark.parametrize(
    "name, size", [("chelsea.png", (384, 216)), ("rocket.jpg", (203, 151)), ("chelsea.png", (517, 311))]
)
def test_photographs(api, data, name, size):
    path = data / "frames" / name
    pixels = np.asarray(Image.open(path).convert("RGB"))
    if path.suffix == ".jpg":  # decoders may round differently
        array = api.post("/v1/arrays", path.read_bytes()).json()["id"]
        decoded = np.load(io.BytesIO(api.get(f"/v1/arrays/{array}", format="npy").body))
        assert abs(decoded - pixels.astype(int)).max() <= 3
        pixels = decoded
    model = make(api, *size)
    for steps in [0, 1, 1, 1, 5, 100]:
        model.follow(api, steps, pixels, path.read_bytes())
        model.follow(api, 1)


def test_every_constant_counts_and_fast_particles_are_not_lost(api):
    constants = dict(
        seed=2**32 - 1, threshold=200, fade=0.3, attraction=-0.2, min_gradient=0.05, swirl_weight=-3.0,
        camera_weight=1.5, acceleration=2.0, damping=0.7, speed=9.0, lifetime=7,
    )  # fmt: skip
    model = make(api, 61, 47, 20000, [3, 5, 50, 20], **constants)
    for time in range(12):
        model.follow(api, 3, moving_rectangle(9 * time))
    assert model.escapes > 20000


def test_many_steps_at_once_are_as_many_single_ones(api):
    make(api, 45, 31).follow(api, 700, moving_rectangle(40))


def test_dark_is_below_500(api):
    make(api, 2, 1, 0)
    frame = np.uint8([[[255, 244, 0], [255, 245, 0]]])
    assert api.post(STEP, npy(frame), steps=0, format="json").json()["level"] == [[1, 0]]


@pytest.mark.parametrize("size, given", [((384, 216), None), ((701, 403), None), ((90, 50), [0, 7, 80, 49])])
def test_the_swirl_is_clockwise_on_its_outline_and_a_mean_elsewhere(api, size, given):
    swirl = make(api, *size, rectangle=given).swirl.astype(float)
    width, height = size
    left, top, right, bottom = given or [
        width // 3,
        height // 3,
        width - 1 - width // 3,
        height - 1 - height // 3,
    ]
    expected = sum(neighbours(swirl)) / 4
    expected[top, left:right] = 1, 0
    expected[top:bottom, right] = 0, 1
    expected[bottom, left + 1 : right + 1] = -1, 0
    expected[top + 1 : bottom + 1, left] = 0, -1
    assert abs(swirl - expected).max() < 1e-6
    assert swirl[top // 2, width // 2, 0] > 0.2


def test_particles_gather_on_a_dark_shape(api):
    make(api, 60, 60, 5000, swirl_weight=0.0)
    frame = np.full((60, 60), 255, np.uint8)
    frame[25:35, 25:35] = 0
    for _ in range(30):
        places = api.post(STEP, npy(frame), steps=5, format="npz").npz()["particles"][:, :2]
    assert (abs(places - 30) < 7).all(-1).mean() > 1.5 * (14 / 60) ** 2


def test_frames_in_every_form(api):
    make(api, 16, 9)
    grey = np.random.default_rng(1).integers(0, 256, (9, 16), np.uint8)
    rgb = np.dstack([grey] * 3)
    forms = [grey, np.dstack([grey, ~grey]), rgb, np.dstack([rgb, ~grey]), grey.astype(np.uint16) * 257]
    bodies = [encoded(form, "PNG") for form in forms]
    bodies += [npy(rgb.astype(">i8")), npz(frame=grey[..., None]), str(grey.tolist()).encode()]
    for body in bodies:
        api.post(STEP, npy([[0]])).ok()
        assert np.array_equal(api.post(STEP, body, view="camera").image(), rgb)


def test_views(api):
    model = make(api, 96, 60, 1)
    assert not api.post(STEP, steps=0, view="camera").image().any()
    model.follow(api, 9, moving_rectangle(30))
    level = api.post(STEP, steps=0, view="level").image()
    assert abs(level - 255 * model.level).max() <= 0.5001
    camera = api.post(STEP, steps=0, view="camera", scale=3).image()
    assert np.array_equal(camera, model.frame[..., :3].repeat(3, 0).repeat(3, 1))
    streak = api.post(STEP, steps=0, scale=4).image().sum(-1)
    y, x = np.unravel_index(streak.argmax(), streak.shape)
    assert np.hypot(*(np.array([x, y]) / 4 - model.particles[0, :2])) < 5
    for view in ["particles", "force"]:
        fast = api.post(STEP, steps=0, view=view).image()
        assert fast.shape == (60, 96, 3)
        assert np.array_equal(fast, api.post(STEP, steps=0, view=view, compression="best").image())


def test_arrows_point_along_the_force(api):
    make(api, 108, 108, rectangle=[30, 30, 78, 78])
    picture = api.post(STEP, view="force").image().astype(float).sum(-1)
    picture -= picture.min()
    top, right = picture[24:36, 48:60], picture[48:60, 72:84]
    # The head is the wider end.
    assert top[:, 6:].sum() > 1.3 * top[:, :6].sum() and right[6:].sum() > 1.3 * right[:6].sum()


def test_a_bad_call_leaves_the_canvas_as_it_was(api):
    make(api, 50, 40).follow(api, 5, moving_rectangle(0))
    before = whole_state(api)
    png, jpeg = (encoded(moving_rectangle(70), kind) for kind in ["PNG", "JPEG"])
    api.post(STEP, png[:-40]).problem(400, "PNG", "truncated")
    api.post(STEP, jpeg[:-40]).problem(400, "JPEG", "truncated")
    api.post(STEP, b"GIF89a, which is not taken").problem(400, "body")
    api.post(STEP, npy(np.zeros((0, 4, 3), np.uint8))).problem(400, "frame", "no pixels")
    api.post(STEP, npy(np.zeros((4, 4, 5), np.uint8))).problem(400, "frame", "shape")
    api.post(STEP, npy(np.full((4, 4, 3), 0.5))).problem(400, "frame", "0 to 255")
    api.post(STEP, png, steps=-1).problem(400, "steps")
    api.post(STEP, png, view="x-ray").problem(400, "view", "particles")
    api.post(STEP, png, steps=1000000, timeout=0.05).problem(504)
    api.put(CANVAS, width=0).problem(400, "width")
    assert whole_state(api) == before


@pytest.mark.parametrize(
    "given",
    [
        dict(height=20000),
        dict(particles=-1),
        dict(rectangle=[0, 0, 384, 10]),
        dict(rectangle=[9, 0, 8, 10]),
        dict(rectangle=[0.5, 0, 8, 10]),
        dict(min_gradient=0),
        dict(lifetime=0),
    ],
)
def test_bad_canvases(api, given):
    api.put(CANVAS, **given).problem(400, *given)
    api.get(CANVAS).problem(404)


def test_its_life(api):
    api.post(STEP).problem(404, "canvas")
    record = api.put(CANVAS).json()
    assert [record[name] for name in ["width", "height", "particles"]] == [384, 216, 3317]
    first = api.post(STEP, npy(moving_rectangle(0)), steps=3)
    assert first.image().shape == (216, 384, 3)
    api.post(STEP, scale=64).problem(400, "scale", "max-image-side")
    record = api.get(CANVAS).json()
    assert (record["frames"], record["steps"]) == (1, 3)
    assert api.put(CANVAS).json()["steps"] == 0
    assert api.post(STEP, npy(moving_rectangle(0)), steps=3).body == first.body
    api.delete(CANVAS).ok()
    api.post(STEP).problem(404)


def test_calls_from_many_clients_take_turns(api):
    model = make(api, 50, 40)

    def step(_):
        client = api.another()
        client.post(STEP, steps=3).ok()
        client.close()

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(step, range(24)))
    for _ in range(72):
        model.step()
    model.follow(api, 0)


def test_one_that_can_never_fit_is_refused(start_daemon):
    api = start_daemon(device_memory=64 << 20).api
    api.put(CANVAS, width=4000, height=4000).problem(422, "device-memory")
    api.put(CANVAS).ok()
