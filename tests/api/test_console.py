"""The console, in headless Chromium."""

import base64
import functools
import http.server
import shutil
import subprocess
import threading
from urllib.parse import parse_qs, urlsplit

import pytest

from support.client import Reply
from support.daemon import BUILD
from support.models import CUBE, CUBE_FACES
from support.watching import eventually

webdriver = pytest.importorskip("selenium.webdriver")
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


class Page:
    def __init__(self, browser, url):
        self.browser = browser
        browser.get("about:blank")
        browser.get_log("browser")
        browser.get(url)

    def __getitem__(self, name):
        return self.browser.find_element("id", name)

    def says(self, name, *words):
        eventually(lambda: all(word in self[name].text for word in words))

    def drop(self, name, text):
        self.browser.execute_script(DROP, name, text)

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
        "--window-size=900,560",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as started:
        yield started


def test_drop_orbit_and_copy_the_command(browser, api, tmp_path):
    page = Page(browser, api.url)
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
    shown = Reply(200, None, base64.b64decode(browser.execute_script(PIXELS))).image()
    solid = fetched[..., 3] == 255
    assert 0.05 < solid.mean() < 0.9
    assert (shown[solid] == fetched[solid]).all() and (shown[..., 3] == fetched[..., 3]).all()

    browser.refresh()
    assert page.view() == first
    assert browser.get_log("browser") == []


def test_the_sample_and_a_file_that_is_no_model(browser, api):
    page = Page(browser, api.url)
    page["sample"].click()
    page.says("model", "Gyroid")
    sample = page.view()
    page.drop("letter.txt", "Dear Sir")
    page.says("notice", "letter.txt", api.post("/v1/meshes", b"Dear Sir").problem(400)["detail"])
    assert page.view() == sample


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


@pytest.mark.parametrize("allowed", [False, True])
def test_another_sites_page_gets_in_only_if_it_is_allowed(browser, start_daemon, tmp_path, allowed):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        origin = f"http://127.0.0.1:{site.server_port}"
        browser.get(origin)
        site.shutdown()
    api = start_daemon(allowed_origins=origin if allowed else "").api
    assert browser.execute_script(ELSEWHERE, api.url, api.upload(MODEL.encode()), MODEL) == [
        allowed,
        allowed,
        None,
    ]
    store = api.get("/v1/status").json()["store"]
    assert (store["meshes"], store["scenes"]) == ((2, 1) if allowed else (1, 0))
