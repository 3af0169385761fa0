"""What a user may pass as a mesh or an array, as the bytes of a file to upload.

The same content always gives the same bytes, since an upload's id is their hash.
"""

import codecs
import gzip
import hashlib
import io
import json
import os
import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any
from urllib.parse import unquote

import numpy as np

from . import cuda


def _named_by(path: Path) -> list[str]:
    """The other files that a glTF, OBJ or MTL file refers to."""
    suffix = path.suffix.lower()
    if suffix == ".gltf":
        uris = re.findall(rb'"uri"\s*:\s*("(?!data:)(?:[^"\\]|\\.)*")', path.read_bytes())
        return [unquote(json.loads(uri)) for uri in uris]
    if suffix in (".obj", ".mtl"):
        text = path.read_bytes().removeprefix(codecs.BOM_UTF8)
        if text.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            text = text.decode("utf-16", "replace").encode()
        keys = rb"mtllib" if suffix == ".obj" else rb"(?i)(?:map_\w+|bump|norm)"
        lines = re.findall(keys + rb"[ \t]+([^\r\n]{1,1024})", text)
        # Options may come before a name, a name may have spaces, and a line may have several names.
        words = [os.fsdecode(line.strip()).replace("\\", "/").split(" ") for line in dict.fromkeys(lines)]
        return [
            name for line in words for at, word in enumerate(line) for name in (word, " ".join(line[at:]))
        ]
    return []


def _companions(model: Path) -> Iterator[Path]:
    """Only from the model's own folder and below, so that a model cannot have other files sent."""
    found, folder = [model], model.parent.resolve()
    for file in found:
        for name in _named_by(file):
            other = Path(os.path.normpath(file.parent / name))
            inside = os.path.isfile(other) and other.is_relative_to(model.parent)
            if inside and other not in found and other.resolve().is_relative_to(folder):
                found.append(other)
                yield other


def _read(path: Path) -> bytes:
    """A file. A folder, or a model with the files that it refers to, is zipped."""
    if path.is_dir():
        folder, members = path, sorted(file for file in path.rglob("*") if file.is_file())
    else:
        folder, members = path.parent, [path, *_companions(path)]
    if members == [path]:
        return path.read_bytes()
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for member in members:
            archive.writestr(zipfile.ZipInfo(member.relative_to(folder).as_posix()), member.read_bytes())
    return packed.getvalue()


def _as_file(source: Any) -> bytes | None:
    if isinstance(source, str | os.PathLike):
        return _read(Path(os.path.abspath(source)))
    if isinstance(source, bytes | bytearray | memoryview):
        return bytes(source)
    return bytes(source.read()) if hasattr(source, "read") else None


def on_host(array: Any) -> Any:
    """Also of a tensor on a GPU."""
    if cuda.is_on_gpu(array):
        return cuda.view(array).get()
    array = array.detach() if hasattr(array, "detach") else array
    return np.asarray(array.numpy() if hasattr(array, "numpy") else array)


def _vertices_and_faces(mesh: Any) -> tuple[Any, Any]:
    if isinstance(mesh, tuple | list) and len(mesh) == 2:
        return mesh[0], mesh[1]
    if hasattr(mesh, "faces"):  # trimesh's, or a result
        return mesh.vertices, mesh.faces
    if hasattr(mesh, "triangles"):  # Open3D's
        return mesh.vertices, mesh.triangles
    if hasattr(mesh, "triangle"):  # Open3D's tensor form
        return mesh.vertex["positions"], mesh.triangle["indices"]
    if hasattr(mesh, "vertices"):  # trimesh's point cloud
        return mesh.vertices, None
    if hasattr(mesh, "points") and hasattr(mesh, "has_points"):  # Open3D's
        return mesh.points, None
    raise TypeError(
        f"a mesh is a path, bytes, (vertices, faces), or a trimesh or Open3D mesh, not {type(mesh).__name__}"
    )


def mesh_file(source: Any) -> bytes:
    if (file := _as_file(source)) is not None:
        return file
    if hasattr(source, "graph") and hasattr(source, "export"):  # a trimesh scene
        return bytes(source.export(file_type="glb"))
    vertices, faces = _vertices_and_faces(source)
    if isinstance(faces, list | tuple) and len({len(face) for face in faces}) > 1:
        polygons = [[int(corner) for corner in face] for face in faces]
        return json.dumps({"vertices": on_host(vertices).tolist(), "faces": polygons}).encode()
    packed = io.BytesIO()
    np.savez(packed, vertices=on_host(vertices), **({} if faces is None else {"faces": on_host(faces)}))
    return packed.getvalue()


def array_file(source: Any) -> bytes:
    if (file := _as_file(source)) is not None:
        return file
    packed = io.BytesIO()
    np.save(packed, on_host(source), allow_pickle=False)
    return packed.getvalue()


def _starts_as_scan(file: IO[bytes]) -> bool:
    start = file.read(4096)
    if start.startswith(b"\x1f\x8b"):
        start = zlib.decompressobj(16 + zlib.MAX_WBITS).decompress(start, 512)
    marks = [(128, b"DICM"), (344, b"n+1\0"), (4, b"n+2\0"), (0, b"NRRD000")]
    return any(start.startswith(mark, at) for at, mark in marks)


def is_scan(file: bytes) -> bool:
    """NIfTI, NRRD or DICOM, a zip in which most files are, or a TIFF."""
    if file.startswith((b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")):
        return True
    try:
        if not file.startswith(b"PK\3\4"):
            return _starts_as_scan(io.BytesIO(file))
        with zipfile.ZipFile(io.BytesIO(file)) as archive:
            scans = [_starts_as_scan(archive.open(each)) for each in archive.infolist() if each.file_size]
        return 2 * sum(scans) > len(scans)
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError):
        return False  # the daemon will say what is wrong with it


def upload_id(file: bytes) -> str:
    digest = hashlib.sha256()
    with gzip.open(io.BytesIO(file)) if file.startswith(b"\x1f\x8b") else io.BytesIO(file) as content:
        try:
            while piece := content.read(1 << 20):
                digest.update(piece)
        except (OSError, EOFError, zlib.error):
            return hashlib.sha256(file).hexdigest()  # the daemon will say what is wrong with it
    return digest.hexdigest()
