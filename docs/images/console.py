"""Remakes console.png with Chromium and a daemon of its own. `make console-picture` runs it."""

import io
import shutil
import tempfile
from pathlib import Path

import model
from PIL import Image
from selenium import webdriver

from support.client import Client
from support.daemon import Daemon
from support.watching import eventually

DONE = """
const { path } = picture.dataset;
const isFinal = path?.includes("ground") && curl.textContent.includes(`${path}'`);
return isFinal && !document.querySelector(".card:not(.drawn)");
"""


def stock(api: Client) -> dict[str, str]:
    """The names of the stored meshes, by id."""
    names = {api.upload(model.still_life().glb()): "still life.glb"}
    for name, rings, color in [
        ("knot.ply", model.knot(), (232, 96, 66)),
        ("vase.ply", model.vase(), (58, 122, 188)),
        ("gear.ply", model.gear(1, 14), (250, 214, 110)),
        ("crystal.ply", model.crystal(0.4, 1.4), (90, 190, 140)),
        ("ball.ply", model.ball(1), (214, 214, 214)),
    ]:
        shape = model.Model()
        shape.skin(rings, color, (0, 0, 0))
        names[api.upload(shape.ply().encode())] = name
    for name, mesh, gap in ("gears", list(names)[3], 2.1), ("vases", list(names)[2], 1.6):
        places = [{"mesh": mesh, "transform": {"translate": [gap * x, 0, 0]}} for x in range(3)]
        api.put(f"/v1/scenes/{name}", json={"instances": places}).ok()
    return names


def main() -> None:
    options = webdriver.ChromeOptions()
    for flag in ("--headless", "--no-sandbox", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"):
        options.add_argument(flag)
    with (
        tempfile.TemporaryDirectory() as scratch,
        Daemon(Path(scratch), drain_timeout=0) as daemon,
        webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as browser,
    ):
        names = stock(daemon.api)
        screen = {"width": 1360, "height": 780, "deviceScaleFactor": 1, "mobile": False}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        browser.get(f"{daemon.api.url}/healthz")
        for mesh, name in names.items():
            browser.execute_script("sessionStorage.setItem(...arguments)", f"name {mesh}", name)
        browser.get(f"{daemon.api.url}/#{next(iter(names))}")
        browser.find_element("name", "ground").click()
        eventually(lambda: browser.execute_script(DONE), 1200)
        shot = Image.open(io.BytesIO(browser.get_screenshot_as_png()))
        shot.convert("RGB").save(Path(__file__).with_name("console.png"), optimize=True)


if __name__ == "__main__":
    main()
