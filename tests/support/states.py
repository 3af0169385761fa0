"""Makes the archives of stored state that tests/api/test_upgrade.py opens. From tests/:

    python -m support.states ../build/facetd api/state-2.tar.xz
    python -m support.states --fleet ../build/facetd api/fleet-2.tar.xz

Make one with each release that changes what is stored. Never make a released one anew.
"""

import argparse
import io
import tarfile
import tempfile
from pathlib import Path
from typing import Any

from PIL import Image

from support.client import Client, npy
from support.daemon import Daemon
from support.fleet import Nats
from support.gltf import CORNERS, Document
from support.jobs import DOWN, ENDLESS, finish, submit

FLEET = "upgrade"
SETTINGS: dict[str, Any] = {"result_ttl": "100000d", "drain_timeout": 0}


def model() -> bytes:
    """A red square that its morph target doubles, and that a clip lifts by 1. Reader 1 left it at side 1."""
    document, image = Document(), io.BytesIO()
    Image.new("RGB", (2, 2), "red").save(image, "PNG")
    document.attribute("TEXCOORD_0", CORNERS[:, :2])
    surface = {"baseColorTexture": document.texture(image.getvalue())}
    document.primitive["material"] = document.add("materials", {"pbrMetallicRoughness": surface})
    document.primitive["targets"] = [{"POSITION": document.accessor(CORNERS)}]
    document["meshes"][0]["weights"] = [1]
    document.animate(0, "translation", [0, 1], [[0, 0, 0], [0, 0, 1]])
    return document.glb()


def fill(api: Client, file: bytes) -> None:
    """A mesh, an array, a scene, a job that is done, and one that waits behind endless renders."""
    mesh = api.upload(file)
    rays = api.post("/v1/arrays", npy(DOWN)).json()["id"]
    instance = {"mesh": mesh, "label": 7, "transform": {"translate": [0, 0, -1]}}
    api.put("/v1/scenes/yard", json={"instances": [instance]}).ok()
    query: dict[str, Any] = {"scene": "yard", "rays": rays, "fields": "t,label"}
    assert finish(api, submit(api, "/v1/intersect", **query))["state"] == "done"
    for _ in range(8):
        submit(api, "/v1/render", mesh=mesh, **{**ENDLESS, "width": 512, "height": 512})
    assert api.get(submit(api, "/v1/intersect", **query), wait=1).json()["state"] == "queued"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fleet", action="store_true")
    parser.add_argument("program", type=Path)
    parser.add_argument("archive", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, tarfile.open(arguments.archive, "w:xz") as archive:
        folder, file = Path(name), model()
        (folder / "model.glb").write_bytes(file)

        def run(**settings: Any) -> None:
            daemon = Daemon(folder, program=[arguments.program], **SETTINGS, **settings)
            try:
                fill(daemon.api, file)
            finally:
                daemon.stop()

        if arguments.fleet:
            with Nats(folder / "nats", count=1) as nats:
                run(**{**nats.settings(folder / "shared"), "fleet": FLEET})
                nats.processes[0].terminate()
                nats.processes[0].wait()
            (folder / "nats/nats0").rename(folder / "ledger")
        else:
            run()
        for member in ["model.glb", *(["ledger", "shared"] if arguments.fleet else ["state"])]:
            archive.add(folder / member, member, filter=without_owner)


def without_owner(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    return member


if __name__ == "__main__":
    main()
