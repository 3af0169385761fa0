"""Small model files, written as each format's specification has them."""

import base64
import io
import json
import struct
import zipfile
from collections.abc import Mapping
from typing import Any

import numpy as np

SQUARE = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]], "f4")
SQUARE_FACES = np.array([[0, 1, 2], [0, 2, 3]], "u4")
CUBE = np.array([[x, y, z] for x in (0, 1) for y in (0, 1) for z in (0, 1)], "f4")
CUBE_QUADS = np.array(
    [[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]], "u4"
)
CUBE_FACES = CUBE_QUADS[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)

SQUARE_COLLADA = """<?xml version="1.0"?>
<COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema" version="1.4.1">
<library_images><image id="image"><init_from>images/a%20b.png</init_from></image></library_images>
<library_effects><effect id="effect"><profile_COMMON><technique sid="common"><lambert>
  <diffuse><texture texture="image" texcoord="UV0"/></diffuse>
</lambert></technique></profile_COMMON></effect></library_effects>
<library_materials><material id="look"><instance_effect url="#effect"/></material></library_materials>
<library_geometries><geometry id="square"><mesh>
  <source id="xyz"><float_array id="a" count="12">0 0 0 1 0 0 1 1 0 0 1 0</float_array><technique_common>
    <accessor source="#a" count="4" stride="3"><param name="X"/><param name="Y"/><param name="Z"/></accessor>
  </technique_common></source>
  <source id="st"><float_array id="b" count="8">0 0 1 0 1 1 0 1</float_array><technique_common>
    <accessor source="#b" count="4" stride="2"><param name="S"/><param name="T"/></accessor>
  </technique_common></source>
  <vertices id="v"><input semantic="POSITION" source="#xyz"/></vertices>
  <polylist count="1" material="look">
    <input semantic="VERTEX" source="#v" offset="0"/><input semantic="TEXCOORD" source="#st" offset="0"/>
    <vcount>4</vcount><p>0 1 2 3</p>
  </polylist>
</mesh></geometry></library_geometries>
<library_visual_scenes><visual_scene id="scene"><node><instance_geometry url="#square">
  <bind_material><technique_common><instance_material symbol="look" target="#look"/></technique_common>
</bind_material></instance_geometry></node></visual_scene></library_visual_scenes>
<scene><instance_visual_scene url="#scene"/></scene></COLLADA>
"""

SQUARE_FBX = """; FBX 7.4.0 project file
FBXHeaderExtension: { FBXVersion: 7400
}
GlobalSettings: { Properties70: {
  P: "UpAxis", "int", "Integer", "",2
  P: "UnitScaleFactor", "double", "Number", "",2.54
} }
Objects: {
  Geometry: 1, "Geometry::", "Mesh" {
    Vertices: *12 { a: 0,0,0,1,0,0,1,1,0,0,1,0 }
    PolygonVertexIndex: *4 { a: 0,1,2,-4 }
    LayerElementUV: 0 {
      MappingInformationType: "ByPolygonVertex"
      ReferenceInformationType: "Direct"
      UV: *8 { a: 0,0,1,0,1,1,0,1 }
    }
    LayerElementMaterial: 0 {
      MappingInformationType: "AllSame"
      ReferenceInformationType: "IndexToDirect"
      Materials: *1 { a: 0 }
    }
    Layer: 0 {
      LayerElement: { Type: "LayerElementUV"
        TypedIndex: 0 }
      LayerElement: { Type: "LayerElementMaterial"
        TypedIndex: 0 }
    }
  }
  Model: 2, "Model::square", "Mesh" { }
  Material: 3, "Material::look", "" { }
  Texture: 4, "Texture::a", "" { RelativeFilename: "a.png" }
}
Connections: {
  C: "OO",2,0
  C: "OO",1,2
  C: "OO",3,2
  C: "OP",4,3, "DiffuseColor"
}
"""


def zipped(members: Mapping[str, str | bytes]) -> bytes:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return file.getvalue()


def data_uri(content: bytes, media_type: str = "application/octet-stream") -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def binary_stl(triangles: Any, normal: Any = (0, 0, 0)) -> bytes:
    facets = np.zeros(len(triangles), [("normal", "f4", 3), ("corners", "f4", (3, 3)), ("spare", "u2")])
    facets["normal"], facets["corners"] = normal, triangles
    return bytes(80) + struct.pack("<I", len(facets)) + facets.tobytes()


def mesh_3mf(vertices: Any, faces: Any, extras: tuple[str, ...] = ()) -> str:
    """`extras` are more attributes for the first triangles."""
    points = "".join(f'<vertex x="{x}" y="{y}" z="{z}"/>' for x, y, z in vertices)
    triangles = "".join(
        f'<triangle v1="{a}" v2="{b}" v3="{c}" {extras[row] if row < len(extras) else ""}/>'
        for row, (a, b, c) in enumerate(faces)
    )
    return f"<mesh><vertices>{points}</vertices><triangles>{triangles}</triangles></mesh>"


def model_3mf(resources: str, build: str = "") -> str:
    return f"""<?xml version="1.0" encoding="UTF-8"?>
<model unit="inch" xmlns="http://schemas.microsoft.com/3dmanufacturing/core/2015/02"
  xmlns:m="http://schemas.microsoft.com/3dmanufacturing/material/2015/02"
  xmlns:p="http://schemas.microsoft.com/3dmanufacturing/production/2015/06">
<resources>{resources}</resources><build>{build}</build></model>"""


def package_3mf(
    resources: str, build: str = '<item objectid="1"/>', more: Mapping[str, str | bytes] | None = None
) -> bytes:
    relationships = """<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">
<Relationship Target="/3D/main%20part.model" Id="r"
  Type="http://schemas.microsoft.com/3dmanufacturing/2013/01/3dmodel"/></Relationships>"""
    return zipped(
        {"_rels/.rels": relationships, "3D/main part.model": model_3mf(resources, build), **(more or {})}
    )


def gltf_parts(vertices: Any, faces: Any, **attributes: Any) -> tuple[dict[str, Any], bytes]:
    """A document with one node, and its buffer, which has no `uri` yet."""
    arrays = [faces.reshape(-1, 1), vertices, *attributes.values()]
    starts = np.cumsum([0] + [array.nbytes for array in arrays]).tolist()
    accessors = [
        {
            "bufferView": index,
            "componentType": {"uint32": 5125, "float32": 5126}[array.dtype.name],
            "count": len(array),
            "type": ["SCALAR", "VEC2", "VEC3", "VEC4"][array.shape[1] - 1],
        }
        for index, array in enumerate(arrays)
    ]
    numbers = {name: index for index, name in enumerate(["POSITION", *attributes], 1)}
    document = {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0}],
        "meshes": [{"name": "shape", "primitives": [{"attributes": numbers, "indices": 0}]}],
        "accessors": accessors,
        "bufferViews": [
            {"buffer": 0, "byteOffset": start, "byteLength": array.nbytes}
            for start, array in zip(starts, arrays, strict=False)
        ],
        "buffers": [{"byteLength": starts[-1]}],
    }
    return document, b"".join(array.tobytes() for array in arrays)


def gltf_text(document: dict[str, Any], uri: str) -> bytes:
    return json.dumps({**document, "buffers": [{**document["buffers"][0], "uri": uri}]}).encode()


def gltf(vertices: Any, faces: Any, **changes: Any) -> bytes:
    document, buffer = gltf_parts(vertices, faces)
    return gltf_text({**document, **changes}, data_uri(buffer))


def reader_warnings(record: dict[str, Any]) -> list[str]:
    """A mesh's warnings about its file, without the one that any open mesh gets about its volume."""
    return [warning for warning in record["warnings"] if not warning.startswith("volume:")]
