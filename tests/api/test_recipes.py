"""Runs the Python in the README and the manual.

A page's ```python blocks run in order, as one program, in a folder that holds FILES. `facetd.Client()`
reaches the test's daemon. If a block imports a package that is missing, the rest of its page is skipped.
"""

import json
import re
import socket
import tempfile

import numpy as np
import pytest
import trimesh
from PIL import Image

import facetd
from support import scans, solids
from support.daemon import BUILD, ROOT

BLOCK = re.compile(r"^```python\n(.*?)^```", re.S | re.M)
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
    if BLOCK.search(page.read_text())
]


def write_models(folder):
    (folder / "parts").mkdir(parents=True)
    trimesh.Trimesh(*solids.sphere(4)).export(folder / "ball.glb")
    trimesh.Trimesh(*solids.box()).export(folder / "parts" / "block.stl")
    (folder / "notes.txt").write_text("Dear Sir")


# What recipes may read, and how to write each.
FILES = {
    "models": write_models,
    "model.stl": lambda path: trimesh.Trimesh(*solids.sphere(8)).export(path),
    "site.stl": lambda path: trimesh.Trimesh(
        *solids.joined(solids.grid(1, 30), solids.box(high=(4, 4, 9)))
    ).export(path),
    "series.zip": lambda path: path.write_bytes(scans.zipped(scans.dicom_series(*scans.phantom()))),
    "crate.stl": lambda path: trimesh.Trimesh(*solids.box(high=(1.5, 1.5, 1.5))).export(path),
    "photo.png": lambda path: Image.fromarray(np.indices((48, 64, 3)).sum(0).astype(np.uint8)).save(path),
}


@pytest.fixture
def only_own_daemons(api, tmp_path, monkeypatch):
    """A recipe must not reach a daemon that is really in use on this machine."""
    connect, private = socket.socket.connect, f"{tempfile.gettempdir()}/facetd-"

    def checked(self, address):
        own = address.startswith(private) if isinstance(address, str) else address == ("127.0.0.1", api.port)
        assert own, f"a recipe connects to {address}; use facetd.Client() or facetd.local()"
        connect(self, address)

    monkeypatch.setattr(socket.socket, "connect", checked)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FACETD_URL", api.url)
    monkeypatch.setenv("FACETD_BINARY", str(BUILD / "facetd"))


def run(page, api, tmp_path, blocks=None):
    """Gives the names that the page's blocks define."""
    text, names = page.read_text().replace("localhost:8470", f"127.0.0.1:{api.port}"), {}
    for name, write in FILES.items():
        if name in text and not (tmp_path / name).exists():
            write(tmp_path / name)
    try:
        for block in list(BLOCK.finditer(text))[:blocks]:
            for package in re.findall(r"^(?:import|from) (\w+)", block[1], re.M):
                pytest.importorskip(package)
            # The blank lines make a traceback point into the page.
            exec(compile("\n" * text.count("\n", 0, block.start(1)) + block[1], page, "exec"), names)
    finally:
        for value in names.values():
            if isinstance(value, facetd.Client):
                value.close()
    return names


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_recipes_run(page, api, only_own_daemons, tmp_path):
    assert run(page, api, tmp_path)


def test_the_recipe_for_thumbnails_passes_over_a_file_that_is_no_model(
    api, only_own_daemons, tmp_path, capsys
):
    run(ROOT / "docs/recipes.md", api, tmp_path, blocks=2)
    made = sorted((tmp_path / "thumbnails").rglob("*.webp"))
    assert [str(path.relative_to(tmp_path)) for path in made] == [
        "thumbnails/ball.glb.webp",
        "thumbnails/parts/block.stl.webp",
    ]
    assert all(0.2 < np.mean(np.asarray(Image.open(path))[..., 3] == 255) < 0.9 for path in made)
    assert "notes.txt" in capsys.readouterr().out


def test_the_coco_data_set_has_the_masks_and_boxes_of_its_pictures(api, only_own_daemons, tmp_path):
    run(ROOT / "docs/training-data.md", api, tmp_path)
    coco = json.loads((tmp_path / "annotations.json").read_text())

    assert len(coco["annotations"]) > 20
    assert {note["category_id"] for note in coco["annotations"]} == {1, 2}
    for note in coco["annotations"]:
        counts, size = note["segmentation"]["counts"], note["segmentation"]["size"]
        mask = np.repeat(np.arange(len(counts)) % 2, counts).reshape(size, order="F") == 1
        pixels = np.argwhere(mask)[:, ::-1]
        assert note["bbox"] == [*pixels.min(0), *(np.ptp(pixels, axis=0) + 1)]
        assert note["area"] == len(pixels)
        picture = Image.open(tmp_path / "images" / coco["images"][note["image_id"]]["file_name"])
        assert np.asarray(picture)[mask].min(-1).max() < 255


def test_the_recipes_for_rays_measure_a_tower(api, only_own_daemons, tmp_path):
    site = solids.joined(solids.grid(1, 50), solids.box((-2.5, -2.5, 0), (2.5, 2.5, 10)))
    trimesh.Trimesh(*site).export(tmp_path / "site.stl")
    made = run(ROOT / "docs/rays.md", api, tmp_path)

    assert (made["depth"][240, 320], made["depth"][0, 0]) == (10, 20)
    ground = np.abs(made["cloud"][:, 2]) < 1e-6
    assert ground.sum() > 50000
    assert np.abs(made["cloud"][~ground, :2]).max(1) == pytest.approx(2.5)
    south, under, north = made["hours"][[10, 20, 24], 20]
    assert (south, under) == (12, 0)
    assert 0 < north < 10
