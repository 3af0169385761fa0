"""Remakes the manual's pictures with a daemon of its own: `make pictures`, or `make pictures ONLY=rays`.

To add a picture, write a function that returns an image and mark it with @picture. It is saved beside
this file as NAME.webp, where NAME is the function's name.
"""

import io
import sys
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
from model import Model, ball, knot, lathe, vase
from model import still_life as still_life_model
from PIL import Image, ImageDraw, ImageSequence

from support.client import Client, Reply, npy, npz, to_json
from support.daemon import Daemon
from support.models import data_uri, gltf_parts, gltf_text
from support.solids import box

MOST_BYTES = 60_000
BLUE, GREY, ORANGE, GOLD = (58, 122, 188), (214, 214, 214), (232, 96, 66), (250, 214, 110)

Picture = Callable[[Client], Image.Image]
PICTURES: dict[str, Picture] = {}


def picture(function: Picture) -> Picture:
    PICTURES[function.__name__] = function
    return function


def image(reply: Reply) -> Image.Image:
    return Image.open(io.BytesIO(reply.ok().body))


def draw(api: Client, route: str = "render", /, **parameters: Any) -> Image.Image:
    """Asks any job that can draw its result for a picture, by default one of 280 x 240."""
    body = to_json({"format": "png", "width": 280, "height": 240, **parameters})
    return image(api.post(f"/v1/{route}", body))


def side_by_side(images: Iterable[Image.Image]) -> Image.Image:
    return Image.fromarray(np.hstack([np.asarray(each.convert("RGB")) for each in images]))


def upload_still_life(api: Client) -> str:
    return api.upload(still_life_model().ply().encode())


def upload_shape(api: Client, rings: Any) -> str:
    model = Model()
    model.skin(rings, GREY, (0, 0, 0))
    return api.upload(model.ply().encode())


def dots(api: Client, points: Any, shares: Any, low: Any, high: Any, radius: float) -> list[dict[str, Any]]:
    """An instance of a small ball at each point, coloured from `low` at share 0 to `high` at share 1."""
    dot = upload_shape(api, ball(radius))
    colors = (np.outer(1 - shares, low) + np.outer(shares, high)).astype(np.uint8)
    return [
        {"mesh": dot, "color": bytes(color).hex(), "transform": {"translate": point - (0, radius, 0)}}
        for point, color in zip(points, colors, strict=True)
    ]


@picture
def animation(api: Client) -> Image.Image:
    """A tapering tube with one morph target, which curls it."""
    rings, around = 40, 24
    along, angle = np.meshgrid(
        np.linspace(0, 1, rings), np.linspace(0, 2 * np.pi, around, False), indexing="ij"
    )
    x, z = (0.22 * np.sqrt(1 - along) * wave(angle) for wave in (np.cos, np.sin))
    straight = np.dstack([x, 2 * along, z]).reshape(-1, 3)
    curled = np.dstack([0.7 - (0.7 - x) * np.cos(2.6 * along), (0.7 - x) * np.sin(2.6 * along), z]).reshape(
        -1, 3
    )
    a = np.arange((rings - 1) * around)
    b = a - a % around + (a + 1) % around
    faces = np.column_stack([a, a + around, b, b, a + around, b + around]).astype(np.uint32)
    keys = np.array([[0], [1]], np.float32)
    curl = (curled - straight).astype(np.float32)
    document, buffer = gltf_parts(straight.astype(np.float32), faces, curl=curl, keys=keys)
    document["meshes"][0]["primitives"][0] |= {"attributes": {"POSITION": 1}, "targets": [{"POSITION": 2}]}
    channel = {"sampler": 0, "target": {"node": 0, "path": "weights"}}
    document["animations"] = [{"samplers": [{"input": 3, "output": 3}], "channels": [channel]}]
    mesh = api.upload(gltf_text(document, data_uri(buffer)))
    film = draw(api, mesh=mesh, animation=0, frames=4, width=200, ground="shadow", color=bytes(ORANGE).hex())
    return side_by_side(frame.copy() for frame in ImageSequence.Iterator(film))


def film(api: Client, kind: str, **parameters: Any) -> list[Image.Image]:
    return [frame.copy() for frame in ImageSequence.Iterator(draw(api, f"simulate/{kind}", **parameters))]


@picture
def nbody(api: Client) -> Image.Image:
    return side_by_side(film(api, "nbody", preset="galaxies", steps=70, frames=3, width=320, timeout=600))


@picture
def ocean(api: Client) -> Image.Image:
    return side_by_side(
        draw(api, "simulate/ocean", preset=preset, width=440, height=240) for preset in ("breeze", "storm")
    )


@picture
def condensate(api: Client) -> Image.Image:
    return side_by_side(
        draw(api, "simulate/condensate", preset=preset, steps=96, width=280, height=280, timeout=600)
        for preset in ("solitons", "vortices", "ring")
    )


@picture
def water(api: Client) -> Image.Image:
    starts = {"rain": 330, "slits": 270}
    return side_by_side(
        draw(api, "simulate/water", preset=preset, steps=steps, width=440) for preset, steps in starts.items()
    )


@picture
def particles(api: Client) -> Image.Image:
    globe = {"job": "tessellate/isosurface", "formula": "x^2 + y^2 + z^2 - 1", "domain": [-2] * 3 + [2] * 3}
    spray = [{"position": [0, 0, 2.5], "spread": 0.6, "rate": 2500, "lifetime": 1.2}]
    starts: list[dict[str, Any]] = [
        {"preset": "fountain"},
        {"mesh": globe, "color": bytes(ORANGE).hex(), "emitters": spray, "dt": 0.02, "steps": 70},
        {"preset": "smoke"},
    ]
    return side_by_side(draw(api, "simulate/particles", **start, height=300) for start in starts)


@picture
def point_clouds(api: Client) -> Image.Image:
    x, y = np.random.default_rng(0).uniform(-1, 1, (2, 6000))
    z = 0.3 * np.sin(3 * x) * np.cos(2 * y)
    colors = (np.outer(0.5 - z / 0.6, BLUE) + np.outer(0.5 + z / 0.6, GOLD)).astype(np.uint8)
    cloud = {"points": np.column_stack([x, y, z]), "colors": colors, "width": 400, "height": 260}
    return side_by_side(draw(api, **cloud, radius=radius) for radius in (None, 0.008))


@picture
def still_life(api: Client) -> Image.Image:
    view = {"width": 600, "height": 440, "background": "transparent", "camera": {"elevation": 24}}
    return draw(api, mesh=upload_still_life(api), **view)


@picture
def photograph(api: Client) -> Image.Image:
    view = {"width": 720, "height": 500, "camera": {"elevation": 22}}
    return draw(
        api, mesh=api.upload(still_life_model().glb()), shading="path", samples=32, ground="shadow", **view
    )


@picture
def cameras(api: Client) -> Image.Image:
    mesh = upload_still_life(api)
    plan = {"azimuth": 0, "elevation": 90, "projection": "orthographic"}
    close = {"eye": [4, 3, 8], "target": [0, 1, 0], "fov": 25}
    return side_by_side(draw(api, mesh=mesh, camera=camera) for camera in ({}, plan, close))


@picture
def rays(api: Client) -> Image.Image:
    mesh = upload_still_life(api)

    def ask(route: str, arrays: dict[str, Any], **query: Any) -> dict[str, Any]:
        return api.post(f"/v1/{route}", npz(**arrays), mesh=mesh, format="npz", **query).ok().npz()

    # The lidar's z is the model's y.
    pose = [[1, 0, 0, 2.5], [0, 0, 1, 3], [0, -1, 0, 4.5], [0, 0, 0, 1]]
    lidar = {"lidar.poses": [pose], "lidar.elevations": np.linspace(-60, 0, 48), "lidar.steps": 720}
    hits = ask("intersect", lidar, fields="t,point")
    cloud = hits["point"][np.isfinite(hits["t"])]
    scan = dots(api, cloud, np.clip(cloud[:, 1] / 2, 0, 1), BLUE, ORANGE, 0.03)

    steps = np.linspace(-3.2, 3.2, 65)
    ground = np.array([[x, 0.01, z] for x in steps for z in steps if np.hypot(x, z) < 3.25])
    sky = [[np.cos(a), 0.8 * np.sin(a), -0.6 * np.sin(a)] for a in np.linspace(0.3, np.pi - 0.3, 32)]
    sun = ask("visibility", {"points": ground, "directions": sky})["visible"] / len(sky)
    distance = ask("nearest", {"points": ground + (0, 0.9, 0)})["distance"]
    model = [{"mesh": mesh, "color": bytes(GREY).hex()}]
    sunlit = model + dots(api, ground, sun, BLUE, GOLD, 0.07)
    near = model + dots(api, ground + (0, 0.9, 0), distance / distance.max(), ORANGE, BLUE, 0.04)
    camera = {"elevation": 35}
    return side_by_side(draw(api, instances=each, camera=camera) for each in (scan, sunlit, near))


@picture
def collision(api: Client) -> Image.Image:
    mesh, random = upload_shape(api, knot()), np.random.default_rng(3)
    places = [(2.6 * x, 0, 2.6 * z) + random.uniform(-0.6, 0.6, 3) for x in range(5) for z in range(3)]
    turns = [{"axis": random.normal(size=3), "degrees": random.uniform(0, 90)} for _ in places]
    instances: list[dict[str, Any]] = [
        {"mesh": mesh, "transform": {"rotate": turn, "translate": place}}
        for turn, place in zip(turns, places, strict=True)
    ]
    pairs = api.post("/v1/collide", to_json({"instances": instances})).ok().json()["pairs"]
    for index in np.unique(pairs):
        instances[index]["color"] = bytes(ORANGE).hex()
    view = {"width": 560, "height": 340, "camera": {"azimuth": 0, "elevation": 70, "distance": 14}}
    return draw(api, instances=instances, **view)


@picture
def heightfield(api: Client) -> Image.Image:
    hills = {"formula": "2*exp(-x^2-y^2) + exp(-2*(x-2)^2-(y-1.5)^2)", "domain": [-4, -4, 4, 4]}
    return draw(api, "tessellate/heightfield", **hills, tolerance=0.01, width=560, height=340)


@picture
def refinement(api: Client) -> Image.Image:
    surface = {"formula": "(x+512)^2 + (y+512)^4 * (x+512)", "domain": [0, 0, 2048, 2048]}
    camera = {"azimuth": 0, "elevation": 90, "projection": "orthographic", "height": 2100}
    view = {"width": 480, "height": 480, "camera": camera}
    return draw(api, "tessellate/heightfield", **surface, error="relative", tolerance=0.01, **view)


@picture
def chain(api: Client) -> Image.Image:
    frame = {
        "job": "tessellate/isosurface",
        "formula": "x^4 + y^4 + z^4 - x^2 - y^2 - z^2 + 0.4",
        "domain": [-1.5, -1.5, -1.5, 1.5, 1.5, 1.5],
        "resolution": 16,
    }
    mesh = {"job": "tessellate/subdivision", "mesh": frame}
    return draw(api, mesh=mesh, edges="wireframe", width=440, height=400)


@picture
def isosurface(api: Client) -> Image.Image:
    gyroid = "(sin(x)*cos(y) + sin(y)*cos(z) + sin(z)*cos(x))^2 + ((x^2+y^2+z^2) / 56)^8 - 0.2"
    view = {"edges": "none", "width": 440, "height": 400}
    return draw(api, "tessellate/isosurface", formula=gyroid, domain=[-8, -8, -8, 8, 8, 8], **view)


@picture
def subdivision(api: Client) -> Image.Image:
    cube = api.upload_mesh(*box())
    creases = [[1, 5, 10], [5, 7, 10], [7, 3, 10], [3, 1, 10]]
    view: dict[str, Any] = {"mesh": cube, "edges": "wireframe", "width": 210, "height": 210}
    steps = ({"levels": 1}, {"levels": 3}, {"levels": 3, "creases": creases})
    return side_by_side(
        [draw(api, **view), *(draw(api, "tessellate/subdivision", **view, **s) for s in steps)]
    )


@picture
def canvas(api: Client) -> Image.Image:
    frame, file = Image.new("RGB", (480, 270), "white"), io.BytesIO()
    pen = ImageDraw.Draw(frame)
    pen.ellipse((50, 80, 150, 180), ORANGE)
    pen.regular_polygon((240, 145, 55), 3, fill=BLUE)
    pen.rectangle((340, 90, 420, 170), (52, 174, 156))
    frame.save(file, "PNG")
    api.put("/v1/canvases/manual", width=480, height=270).ok()
    for _ in range(19):
        api.post("/v1/canvases/manual/step", file.getvalue(), steps=4).ok()
    return image(api.post("/v1/canvases/manual/step", file.getvalue(), steps=4))


@picture
def solids(api: Client) -> Image.Image:
    """The knot has a ball pushed into it, so that it meets itself."""
    model = Model()
    model.skin(knot(), GREY, (0, 0, 0))
    whole = api.post("/v1/meshes", model.ply().encode()).json()
    low, high = np.array(whole["bounds"])
    size = float((high - low).max())
    spots = np.array(api.post("/v1/sample", mesh=whole["id"], count=200).json()["point"])
    first = spots[(spots @ (1, 0.5, 2)).argmax()]
    model.skin(ball(size / 9), GREY, tuple(first - (0, size / 9, 0)))
    mesh = api.upload(model.ply().encode())
    arrays = api.get(f"/v1/meshes/{mesh}", format="npz").npz()
    pairs = api.post("/v1/inspect", mesh=mesh, fields="pairs").json()["pairs"]
    crossing = api.upload_mesh(arrays["vertices"], arrays["faces"][np.unique(pairs)])
    rest = api.upload_mesh(arrays["vertices"], np.delete(arrays["faces"], np.unique(pairs), 0))
    points = np.array(api.post("/v1/sample", mesh=mesh, count=1500).json()["point"])
    cut = api.post("/v1/slice", mesh=mesh, normal=[0, 1, 0], heights=np.linspace(low[1], high[1], 14)).json()
    outline = np.array(cut["points"])
    scenes = (
        [
            {"mesh": mesh, "transform": {"scale": 1e-3, "translate": (low + high) / 2}},
            {"mesh": rest, "color": bytes(GREY).hex()},
            {"mesh": crossing, "color": bytes(ORANGE).hex()},
        ],
        dots(api, points, np.zeros(len(points)), BLUE, BLUE, size / 110),
        dots(api, outline, (outline[:, 1] - low[1]) / (high[1] - low[1]), BLUE, GOLD, size / 170),
    )
    return side_by_side(draw(api, instances=scene) for scene in scenes)


@picture
def filters(api: Client) -> Image.Image:
    scene = draw(api, mesh=upload_still_life(api), width=200, height=170).convert("RGB")
    grain = np.random.default_rng(1).normal(0, 12, (170, 200, 3))
    noisy = np.clip(np.asarray(scene) + grain, 0, 255).astype(np.uint8)
    bilateral = {"kind": "bilateral", "sigma": 2.5, "sigma_value": 40}
    kinds: list[dict[str, Any]] = [
        {"sigma": 2},
        bilateral,
        {"kind": "median", "radius": 2},
        {"kind": "sobel", "array": {"job": "filter", **bilateral}, "range": [0, 400]},
    ]
    results = [image(api.post("/v1/filter", npy(noisy), format="png", **kind)) for kind in kinds]
    return side_by_side([Image.fromarray(noisy), *results])


@picture
def simplify(api: Client) -> Image.Image:
    x, y, z = np.indices((36, 36, 36)) / 14 - 1.25
    mask = (x**4 + y**4 + z**4 - x**2 - y**2 - z**2 + 0.36 < 0) | (
        np.random.default_rng(1).random(x.shape) < 0.002
    )
    scan = api.post(
        "/v1/tessellate/isosurface", npz(volume=np.pad(mask, 1)), level=0.5, inside="above", store=True
    )
    mesh, clean = scan.json()["id"], {"min_shell": 0.01, "smooth": 20}
    return side_by_side(
        [
            draw(api, mesh=mesh, edges="none"),
            draw(api, "tessellate/simplify", mesh=mesh, edges="none", **clean),
            draw(api, "tessellate/simplify", mesh=mesh, max_triangles=600, **clean),
        ]
    )


@picture
def scans(api: Client) -> Image.Image:
    """A pipe with a flange, scanned with a tilted gantry."""
    affine = np.array([[1, 0, 0, -24], [0, 0.9, 0, -26], [0, -0.42, 1, -13], [0, 0, 0, 1]])
    x, y, z = np.tensordot(affine[:3], np.vstack([np.indices((49, 59, 52)), np.ones((1, 49, 59, 52))]), 1)
    radius = np.hypot(x, y)
    solid = -np.logaddexp(
        -np.logaddexp(radius - 11, abs(z) - 14), -np.logaddexp(radius - 20, abs(z + 11) - 3)
    )
    scan = api.post("/v1/arrays", npz(array=np.logaddexp(solid, 6 - radius), affine=affine)).json()["id"]
    view = {"volume": scan, "edges": "none", "camera": {"azimuth": 90, "elevation": 15}}
    return side_by_side(
        draw(api, "tessellate/isosurface", **view, **more) for more in ({}, {"spacing": [1, 1, 1]})
    )


@picture
def volumes(api: Client) -> Image.Image:
    """A ring of knobs in a cloud."""
    x, y, z = np.indices((72, 72, 72)) / 28 - 1.27
    random = np.random.default_rng(2)
    swirl = sum(
        np.sin(np.tensordot(random.normal(0, 2 + size / 4, 3), [x, y, z], 1) + size) for size in range(24)
    )
    around = np.arctan2(y, x)
    ring = np.exp(-((np.hypot(np.hypot(x, y) - 0.62, z - 0.2 * np.sin(3 * around)) / 0.2) ** 2))
    cloud = np.clip(3 * (0.95 - np.sqrt(x**2 + y**2 + z**2)) + swirl / 9, 0, 1)
    array = (0.2 * cloud + ring * (0.9 + 0.3 * np.sin(9 * around))).astype(np.float32)
    view: dict[str, Any] = {"volume": api.post("/v1/arrays", npy(array)).json()["id"], "spacing": 0.25}
    rows = [[0.05, 0.2, 0.4, 0.7, 0], [0.2, 0.5, 0.7, 0.9, 3], [0.5, 0.9, 0.3, 0.1, 6], [1, 1, 0.8, 0.3, 9]]
    core = {"mesh": upload_shape(api, ball(2.2)), "transform": {"translate": [8.9, 6.7, 9.5]}}
    cut = {"instances": [core], "transfer": rows, "clip": [0, 0, 1, 9.5], "camera": {"up": [0, 0, 1]}}
    highest = {
        "volume_mode": "max",
        "background": "000000",
        "camera": {"elevation": 60, "distance": 30},
        "window": [0, 1.3],
    }
    kinds: list[dict[str, Any]] = [{}, cut, highest, {"transfer": "smoke", "spacing": 0.6}]
    return side_by_side(draw(api, **(view | kind), width=210, height=210) for kind in kinds)


@picture
def training_data(api: Client) -> Image.Image:
    shapes = [upload_shape(api, rings) for rings in (knot(), ball(0.7), vase())]
    places = [(-1.2, 0, 1), (0.9, 0, 1.6), (1.4, 0, -0.6), (-0.2, 0, -2.2), (-2.2, 0, -1.2)]
    colors = np.array([ORANGE, BLUE, GOLD, (90, 170, 110), (150, 110, 190), (255, 255, 255)], np.uint8)
    instances = [
        {"mesh": shapes[n % 3], "color": bytes(colors[n]).hex(), "transform": {"translate": place}}
        for n, place in enumerate(places)
    ]
    cameras = [{"azimuth": azimuth, "elevation": 18, "distance": 8, "up": [0, 1, 0]} for azimuth in (10, 16)]
    passes = ["color", "instance", "boxes", "flow"]
    request = {"instances": instances, "cameras": cameras, "passes": passes, "width": 300, "height": 220}
    views = api.post("/v1/render", json=request | {"format": "npz"}).npz()
    boxed = Image.fromarray(views["color"][0])
    for corners, fraction in zip(views["boxes"][0].tolist(), views["visible_fraction"][0], strict=True):
        ImageDraw.Draw(boxed).rectangle(corners, outline="black")
        ImageDraw.Draw(boxed).text((corners[0], corners[1] - 12), f"{fraction:.0%}", fill="black")
    across = views["flow"][0, ..., :1] / np.abs(views["flow"][0]).max()
    flow = 255 + np.abs(across) ** 0.6 * (np.where(across > 0, ORANGE, BLUE) - 255)
    return side_by_side([boxed, *map(Image.fromarray, (colors[views["instance"][0]], flow.astype(np.uint8)))])


@picture
def sections(api: Client) -> Image.Image:
    """A hollow ball with a pin through it and a knot inside."""
    model = Model()
    model.skin(ball(2), BLUE, (0, -2, 0))
    model.skin(ball(1.7)[::-1], BLUE, (0, -1.7, 0))
    model.skin(knot(), ORANGE, (0, -1.25, 0))
    model.skin(lathe([(0, 0), (0.2, 0), (0.2, 0.9), (0.5, 0.9), (0.5, 1.2), (0, 1.2)], 48), GOLD, (0, 1.3, 0))
    view = {"mesh": api.upload(model.ply().encode()), "height": 280, "samples": 32}
    half = [0, 0, 1, 0]
    return side_by_side(
        [
            draw(api, **view, clip=half, edges="outline"),
            draw(api, **view, clip=[[0, 1, 0, 0.4], [1, 0, 0, 1.2]], edges="outline"),
            draw(api, **view, clip=half, shading="path", ground="shadow"),
        ]
    )


@picture
def scalars(api: Client) -> Image.Image:
    mesh = upload_shape(api, knot())
    vertices = api.get(f"/v1/meshes/{mesh}", format="npz").npz()["vertices"]
    rough = {"job": "tessellate/simplify", "mesh": mesh, "max_triangles": 500}
    error = {"job": "nearest", "mesh": rough, "points": vertices, "signed": True, "field": "distance"}
    x, y = np.random.default_rng(0).uniform(-1, 1, (2, 6000))
    z = 0.3 * np.sin(3 * x) * np.cos(2 * y)
    gapped = np.where(np.hypot(x - 0.4, y + 0.4) < 0.2, np.nan, z)
    cloud = npz(points=np.column_stack([x, y, z]), scalars=gapped)
    return side_by_side(
        [
            draw(api, mesh=mesh, scalars=vertices[:, 1]),
            draw(api, mesh=mesh, scalars=error, colormap="coolwarm", range=[-0.03, 0.03]),
            image(api.post("/v1/render", cloud, colormap="turbo", width=280, height=240)),
        ]
    )


def main(names: list[str]) -> None:
    if unknown := set(names) - set(PICTURES):
        sys.exit(f"There is no picture {', '.join(sorted(unknown))}. Choose from: {', '.join(PICTURES)}")
    with tempfile.TemporaryDirectory() as scratch, Daemon(Path(scratch)) as daemon:
        for name in names or PICTURES:
            path = Path(__file__).with_name(f"{name}.webp")
            PICTURES[name](daemon.api).save(path, quality=85, method=6)
            size = path.stat().st_size
            print(f"{path.name}: {size:,} bytes")
            if size > MOST_BYTES:
                sys.exit(f"Make it smaller: the limit is {MOST_BYTES:,} bytes.")


if __name__ == "__main__":
    main(sys.argv[1:])
