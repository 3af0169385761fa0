"""The textures of formats other than glTF: their files, and how they are laid on."""

import io

import numpy as np
import pytest
from PIL import Image

from support.models import reader_warnings, zipped

RED, GREEN, BLUE, BLACK = [255, 0, 0], [0, 255, 0], [0, 0, 255], [0, 0, 0]
QUARTERS = np.uint8([[RED, GREEN], [BLUE, BLACK]]).repeat(15, 0).repeat(15, 1)


def image_file(format, mode="RGB", **options):
    file = io.BytesIO()
    Image.fromarray(QUARTERS).convert(mode).save(file, format, **options)
    return file.getvalue()


def square_obj(file, options=""):
    square = "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nvt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\nusemtl m\nf 1/1 2/2 3/3 4/4"
    library = f"newmtl m\nKd 1 1 1\nmap_Kd {options} my skin"
    return zipped({"a.obj": "mtllib a.mtl\n" + square, "a.mtl": library, "my skin": file})


def quarters_seen(api, file):
    """The middle of each quarter of the unit square, from the top left."""
    camera = dict(eye=[0.5, 0.5, 5], target=[0.5, 0.5, 0], up=[0, 1, 0], projection="orthographic", height=1)
    picture = api.post("/v1/render", file, camera=camera, width=18, height=18, shading="flat").image()
    return picture[4::9, 4::9, :3].reshape(4, 3).tolist()


def top_down_bmp():
    file = io.BytesIO()
    Image.fromarray(QUARTERS[::-1]).save(file, "BMP")
    return file.getvalue()[:22] + np.int32(-len(QUARTERS)).tobytes() + file.getvalue()[26:]


BITMAPS = {
    "TGA": image_file("TGA"),
    "TGA from the top, with alpha": image_file("TGA", "RGBA", orientation=1, id_section=b"skin"),
    "TGA in runs": image_file("TGA", rle=True),
    "TGA with a palette": image_file("TGA", "P", rle=True),
    "BMP": image_file("BMP"),
    "BMP from the top": top_down_bmp(),
    "BMP with alpha": image_file("BMP", "RGBA"),
    "BMP with a palette": image_file("BMP", "P"),
}


@pytest.mark.parametrize("name", BITMAPS)
def test_tga_and_bmp(api, name):
    assert quarters_seen(api, square_obj(BITMAPS[name])) == [RED, GREEN, BLUE, BLACK]
    (warning,) = reader_warnings(api.post("/v1/meshes", square_obj(BITMAPS[name][:-40])).json())
    assert f'"my skin" was left out: the {name[:3]} is truncated' in warning


def test_a_glb_download_keeps_a_tga_texture(api):
    glb = api.get(f"/v1/meshes/{api.upload(square_obj(BITMAPS['TGA']))}", format="glb").ok().body
    assert quarters_seen(api, glb) == [RED, GREEN, BLUE, BLACK]


@pytest.mark.parametrize(
    ("options", "seen"),
    [
        ("-o 0.5 0 0", [GREEN, RED, BLACK, BLUE]),
        ("-o 0 0.5", [BLUE, BLACK, RED, GREEN]),
        ("-s 0.5 1 1", [RED, RED, BLUE, BLUE]),
        ("-blendu on -s 0.5 0.5 -o 0.5 0.5", [GREEN] * 4),
        ("-o 1 0 0 -clamp on", [GREEN, GREEN, BLACK, BLACK]),
        ("-clamp off -o 1 0 0", [RED, GREEN, BLUE, BLACK]),
    ],
)
def test_the_options_of_an_obj_texture(api, options, seen):
    assert quarters_seen(api, square_obj(image_file("PNG"), options)) == seen


@pytest.mark.parametrize(
    ("style", "seen"), [("wrap", [RED, GREEN]), ("clamp", [GREEN, GREEN]), ("mirror", [GREEN, RED])]
)
def test_the_tile_style_of_a_3mf_texture(api, style, seen):
    corners = [(0, 0), (1, 0), (1, 1), (0, 1)]
    uvs = "".join(f'<m:tex2coord u="{x + 1}" v="{y}"/>' for x, y in corners)
    vertices = "".join(f'<vertex x="{x}" y="{y}" z="0"/>' for x, y in corners)
    triangles = "".join(
        f'<triangle v1="0" v2="{n}" v3="{n + 1}" pid="2" p1="0" p2="{n}" p3="{n + 1}"/>' for n in (1, 2)
    )
    model = f"""<model xmlns:m="http://schemas.microsoft.com/3dmanufacturing/material/2015/02"><resources>
        <m:texture2d id="1" path="/3D/a.png" tilestyleu="{style}"/>
        <m:texture2dgroup id="2" texid="1">{uvs}</m:texture2dgroup>
        <object id="3"><mesh><vertices>{vertices}</vertices><triangles>{triangles}</triangles></mesh></object>
        </resources><build><item objectid="3"/></build></model>"""
    file = zipped({"3D/3dmodel.model": model, "3D/a.png": image_file("PNG")})
    assert quarters_seen(api, file)[:2] == seen
