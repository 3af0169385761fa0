"""The console, in headless Chromium."""

import base64
import functools
import http.server
import shlex
import shutil
import subprocess
import threading
from urllib.parse import parse_qs, quote, urlsplit

import numpy as np
import pytest
from PIL import Image

from support.client import Reply, npy
from support.daemon import BUILD
from support.gltf import Document
from support.jobs import queue
from support.models import CUBE, CUBE_FACES
from support.pictures import box
from support.watching import eventually

webdriver = pytest.importorskip("selenium.webdriver")
Keys = webdriver.Keys
Select = pytest.importorskip("selenium.webdriver.support.select").Select
pytestmark = pytest.mark.skipif(not shutil.which("chromedriver"), reason="chromium-driver is not installed")

MODEL = "".join(
    [f"v {x} {2 * y} {3 * z}\n" for x, y, z in CUBE] + [f"f {a} {b} {c}\n" for a, b, c in CUBE_FACES + 1]
)
DROP = """
const dataTransfer = new DataTransfer();
dataTransfer.items.add(new File([arguments[1]], arguments[0]));
const drop = new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true });
document.getElementById("stage").dispatchEvent(drop);
"""
# The policy lets the page fetch no blob, so the picture is read back through a canvas.
PIXELS = """
const picture = document.getElementById("picture"), canvas = document.createElement("canvas");
[canvas.width, canvas.height] = [picture.naturalWidth, picture.naturalHeight];
canvas.getContext("2d").drawImage(picture, 0, 0);
return canvas.toDataURL().split(",")[1];
"""
SET = """
const control = document.getElementById("controls").elements[arguments[0]];
control.value = arguments[1];
control.dispatchEvent(new Event("input", { bubbles: true }));
"""
CARDS = """
const cards = [...document.getElementById(arguments[0]).querySelectorAll(".card")];
const byName = Object.fromEntries(cards.map((card) => [card.children[1].textContent, card]));
return cards.every((card) => card.firstChild.naturalWidth) ? byName : {};
"""
DESKTOP, PHONE = (1200, 560), (360, 740)


class Page:
    def __init__(self, browser, url, screen=DESKTOP, scale=0.5):
        self.browser = browser
        metrics = {"width": screen[0], "height": screen[1], "deviceScaleFactor": scale, "mobile": False}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        browser.get("about:blank")
        browser.get_log("browser")
        browser.get(url)

    def __getitem__(self, name):
        return self.browser.find_element("id", name)

    def says(self, name, *words):
        eventually(lambda: all(word in self[name].text for word in words))

    def drop(self, name, text):
        self.browser.execute_script(DROP, name, text)

    def set(self, name, value):
        self.browser.execute_script(SET, name, value)

    def pixels(self):
        return Reply(200, None, base64.b64decode(self.browser.execute_script(PIXELS))).image()

    def cards(self, shelf):
        """By name, once all their thumbnails have come."""
        return self.browser.execute_script(CARDS, shelf)

    def view(self):
        """The query of the picture, once it is the one that the command names."""
        path = eventually(
            lambda: (
                (path := self["picture"].get_attribute("data-path"))
                and f"{path}'" in self["curl"].text
                and path
            )
        )
        return {name: value for name, (value,) in parse_qs(urlsplit(path).query).items()}


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    # No name resolves, so the browser reaches nothing but the servers of these tests.
    for flag in (
        "--headless",
        "--no-sandbox",
        "--disable-dev-shm-usage",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as started:
        yield started


@pytest.fixture
def own(start_daemon):
    """A client of a daemon whose library holds only what the test stores."""
    return start_daemon(drain_timeout=0).api


def downloaded(folder, pattern):
    """Chromium may hold the name with an empty file, until it moves the finished one there."""
    (file,) = eventually(lambda: [path for path in folder.glob(pattern) if path.stat().st_size])
    return file


def is_whole(pixels):
    covered = pixels[..., 3] > 0
    return covered.any() and covered.sum() == covered[1:-1, 1:-1].sum()


@pytest.mark.any_keeper
def test_drop_orbit_and_copy_the_command(browser, own, tmp_path):
    page = Page(browser, own.url)
    page.says("health", "Ready")
    page.drop("<b>brick.obj", MODEL)
    page.says("model", "<b>brick.obj: 12 triangles, 1 × 2 × 3")
    first = page.view()

    drag = (
        webdriver.ActionChains(browser, duration=0).click_and_hold(page["picture"]).move_by_offset(-100, 50)
    )
    drag.release().move_by_offset(30, 0).send_keys("+").perform()
    browser.find_element("name", "edges").send_keys("outline")
    moved = page.view()
    assert (moved["camera.azimuth"], moved["camera.elevation"], moved["edges"]) == ("75", "44", "outline")
    assert float(moved["camera.distance"]) < float(first["camera.distance"])

    page["copy"].click()
    browser.execute_cdp_cmd("Browser.grantPermissions", {"permissions": ["clipboardReadWrite"]})
    subprocess.run(
        browser.execute_script("return navigator.clipboard.readText()"), shell=True, cwd=tmp_path, check=True
    )
    fetched = Reply(200, None, (tmp_path / "view.png").read_bytes()).image()
    shown = page.pixels()
    solid = fetched[..., 3] == 255
    assert 0.05 < solid.mean() < 0.9
    assert (shown[solid] == fetched[solid]).all() and (shown[..., 3] == fetched[..., 3]).all()

    browser.refresh()
    assert page.view() == first
    assert browser.get_log("browser") == []


def test_the_sample_and_a_file_that_is_no_model(browser, own):
    page = Page(browser, own.url)
    page["sample"].click()
    page.says("model", "Gyroid")
    sample = page.view()
    page.drop("letter.txt", "Dear Sir")
    page.says("notice", "letter.txt", own.post("/v1/meshes", b"Dear Sir").problem(400)["detail"])
    assert page.view() == sample


@pytest.mark.parametrize("screen", [DESKTOP, PHONE], ids=["desktop", "phone"])
@pytest.mark.parametrize("half", [(0.1, 0.1, 3), (3, 0.1, 0.1)], ids=["tall", "long"])
def test_a_model_is_whole_from_every_side(browser, own, screen, half):
    corners, faces = box(half)
    mesh = own.post("/v1/meshes", json={"vertices": corners + 1e6, "faces": faces}, up="z").json()["id"]
    page = Page(browser, f"{own.url}/#{mesh}", screen)
    page.set("shading", "flat")
    reach = 0
    for keys in ("", Keys.UP * 2 + Keys.LEFT * 6, Keys.DOWN * 4 + Keys.RIGHT * 9, Keys.DOWN * 5):
        page["stage"].send_keys(keys)
        page.view()
        pixels = page.pixels()
        assert is_whole(pixels)
        reach = max(reach, *((pixels[..., 3] > 0).any(axis).sum() / min(pixels.shape[:2]) for axis in (0, 1)))
    assert reach > 0.7
    assert browser.execute_script("return document.documentElement.scrollWidth") <= screen[0]


def test_the_library_and_the_details_keep_names_as_text(browser, own):
    evil = "<img src=x onerror=alert(1)>"
    lidless = f"mtllib {evil}.mtl\no {evil}\nusemtl red\n" + MODEL.rsplit("f ", 1)[0]
    record = own.post("/v1/meshes", lidless.encode()).json()
    page = Page(browser, own.url)
    eventually(lambda: page.cards("meshes"))[evil].click()
    page.says("model", f"{evil}: 11 triangles")
    page.says("warnings", *record["warnings"])
    assert any("<img" in warning for warning in record["warnings"])
    page.says("checks", "Watertight\nno", "Boundary edges\n3", "Self-intersections\n0")
    page["part-count"].click()
    page.says("parts", evil)

    name = f"\"{evil}' & 100%"
    scene = {"instances": [{"mesh": record["id"]}] * 2, "camera": {"eye": [9, 0, 0]}}
    own.put(f"/v1/scenes/{quote(name, safe='')}", json=scene).ok()
    eventually(lambda: page.cards("scenes"))[name].click()
    for _ in range(2):
        page.says("model", f"{name}: 2 instances")
        eventually(lambda: "scene" in page.view())
        assert "camera.azimuth" not in page.view() and len(shlex.split(page["curl"].text)) == 4
        browser.refresh()
    page.view()
    page["stage"].send_keys("-")
    assert "camera.azimuth" in page.view() and is_whole(page.pixels())
    assert not browser.find_elements("css selector", "img[src=x]") and browser.get_log("browser") == []


def test_a_clip_plays_within_the_picture_and_downloads_as_a_film(browser, own, tmp_path):
    document = Document()
    document.animate(0, "translation", [0, 0.5], [[0, 0, 0], [0, 4, 0]])
    page = Page(browser, f"{own.url}/#{own.upload(document.glb())}")
    page.view()
    page.set("animation", 0)
    seen = set()
    eventually(
        lambda: seen.add(page["picture"].get_attribute("data-path").partition("time=")[2]) or len(seen) > 3
    )
    page["play"].click()
    heights = []
    for share in (0, 1):
        page.set("time", share)
        assert float(page.view()["time"]) == share / 2 and is_whole(page.pixels())
        heights.append(np.nonzero(page.pixels()[..., 3])[0].mean() / len(page.pixels()))
    assert heights[0] > 0.6 and heights[1] < 0.4

    browser.execute_cdp_cmd(
        "Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(tmp_path)}
    )
    page.set("shading", "flat")
    for kind, suffix, frames in ("Film", "webp", 12), ("JPEG", "jpeg", 1):
        Select(page["kind"]).select_by_visible_text(kind)
        page["download"].click()
        file = downloaded(tmp_path, f"*.{suffix}")
        assert (Image.open(file).format, getattr(Image.open(file), "n_frames", 1)) == (suffix.upper(), frames)
    assert browser.get_log("browser") == []


def test_a_scene_plays_for_as_long_as_its_longest_clip(browser, own):
    meshes = []
    for duration in 0.25, 0.5:
        document = Document()
        document.animate(0, "translation", [0, duration], [[0, 0, 0], [0, 4, 0]])
        meshes.append(own.upload(document.glb()))
    own.put("/v1/scenes/still", json={"instances": [{"mesh": meshes[0]}]}).ok()
    own.put("/v1/scenes/lift", json={"instances": [{"mesh": mesh, "animation": 0} for mesh in meshes]}).ok()
    page = Page(browser, f"{own.url}/#scene=lift")
    eventually(page["play"].is_displayed)
    page["play"].click()
    seen = set()
    eventually(lambda: seen.add(page["picture"].get_attribute("data-path")) or len(seen) > 4)
    heights = []
    for share in (0, 1):
        page.set("time", share)
        assert float(page.view()["time"]) == share / 2 and is_whole(page.pixels())
        heights.append(np.nonzero(page.pixels()[..., 3])[0].mean() / len(page.pixels()))
    assert heights[0] > 0.6 and heights[1] < 0.4

    eventually(lambda: page.cards("scenes"))["still"].click()
    eventually(lambda: page.view()["scene"] == "still")
    assert "time" not in page.view() and not page["play"].is_displayed()
    assert browser.get_log("browser") == []


def test_a_scenes_thumbnail_catches_up_when_it_is_chosen(browser, own):
    own.put("/v1/scenes/shelf", json={"instances": [{"mesh": own.upload(MODEL.encode())}]}).ok()
    page = Page(browser, own.url)
    card = eventually(lambda: page.cards("scenes"))["shelf"]
    thumbnail = PIXELS.replace('document.getElementById("picture")', "arguments[0].firstChild")
    before = browser.execute_script(thumbnail, card)
    own.put("/v1/scenes/shelf/instances/0/transform", json={"scale": [9, 1, 1]}).ok()
    card.click()
    eventually(lambda: browser.execute_script(thumbnail, card) not in (before, ""))


def test_skies_and_cuts(browser, own):
    red = own.post("/v1/arrays", npy(np.tile(np.float32([1, 0, 0]), (4, 8, 1)))).json()["id"]
    page = Page(browser, f"{own.url}/#{own.upload(MODEL.encode())}")
    page.view()
    whole = page.pixels()[..., 3].sum()
    page.set("cut", 2)
    areas = []
    for depth, height in (0.5, 1.5), (0.8, 0.6):
        page.set("depth", depth)
        assert page.view()["clip"] == f"0,0,1,{height}"
        areas.append(page.pixels()[..., 3].sum())
    assert whole > areas[0] > areas[1] > 0
    page.set("sky", "sunny")
    assert "sun" in page.view()["lights"]
    eventually(lambda: red[:8] in page["controls"].text)
    page.set("sky", red)
    assert page.view()["environment"] == red and page.pixels()[0, 0, 0] > 200 > 4 * int(
        page.pixels()[0, 0, 1]
    )
    assert browser.get_log("browser") == []


def test_a_path_traced_picture_refines_while_the_view_is_still(browser, own):
    page = Page(browser, f"{own.url}/#{own.upload(MODEL.encode())}", scale=0.1)
    page.view()
    page.set("shading", "path")
    eventually(lambda: int(page.view().get("samples", 0)) >= 64)
    page["stage"].send_keys("+")
    page.set("shading", "flat")
    assert "samples" not in page.view()
    eventually(lambda: queue(own)["running"] + queue(own)["waiting"] == 0)
    assert not page["notice"].is_displayed()


def test_the_panels_are_live(browser, start_daemon):
    daemon = start_daemon(program=[BUILD / "facetd-faulty"], check=None)
    page = Page(browser, daemon.api.url)
    page.says("devices", daemon.api.get("/v1/status").json()["devices"][0]["name"], "0 of 4")
    job = daemon.api.post("/v1/fault", slices=600, seconds=0.1, headers={"Prefer": "respond-async"}).json()[
        "id"
    ]
    page.says("jobs", job[:6], "running")
    page.says("devices", "1 of 4")
    daemon.api.delete(f"/v1/jobs/{job}").ok()
    page.says("jobs", "cancelled")
    daemon.kill()
    page.says("health", "Not reachable")


def test_it_asks_for_a_token_and_keeps_it_out_of_the_command(browser, start_daemon, tmp_path):
    (tmp_path / "tokens").write_text("sesame run\n")
    page = Page(browser, start_daemon(token_file=tmp_path / "tokens").api.url)
    page.says("health", "A token is needed")
    page["token"].send_keys("barley\n")
    page.says("health", "not known")
    page["token"].send_keys("sesame\n")
    page.says("health", "Ready")
    page.drop("brick.obj", MODEL)
    page.view()
    assert "Bearer $TOKEN" in page["curl"].text and "sesame" not in page["curl"].text


ELSEWHERE = """
const [url, mesh, model] = arguments, picture = new Image();
picture.src = `${url}/v1/render?mesh=${mesh}&width=8&height=8`;
const scene = JSON.stringify({ instances: [{ mesh }] });
const outcome = (promise) => promise.then(() => true, () => false);
return Promise.all([
  outcome(picture.decode()),
  outcome(fetch(`${url}/v1/scenes/theirs`, { method: "PUT", body: scene })),
  fetch(`${url}/v1/meshes`, { method: "POST", mode: "no-cors", body: model + "# theirs" }).then(() => null),
]);
"""
LINKED = """
const picture = new Image();
picture.src = arguments[0];
return picture.decode().then(() => picture.naturalWidth);
"""


@pytest.mark.parametrize("allowed", [False, True])
def test_another_sites_page_gets_in_only_if_it_is_allowed(browser, start_daemon, tmp_path, allowed):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        origin = f"http://127.0.0.1:{site.server_port}"
        browser.get(origin)
        site.shutdown()
    api = start_daemon(allowed_origins=origin if allowed else "").api
    link = api.post(
        "/v1/links", url=f"/v1/render?mesh={api.upload(MODEL.encode())}&width=9&height=9&format=webp"
    )
    assert browser.execute_script(LINKED, api.url + link.json()["url"]) == 9
    assert browser.execute_script(ELSEWHERE, api.url, api.upload(MODEL.encode()), MODEL) == [
        allowed,
        allowed,
        None,
    ]
    store = api.get("/v1/status").json()["store"]
    assert (store["meshes"], store["scenes"]) == ((2, 1) if allowed else (1, 0))
