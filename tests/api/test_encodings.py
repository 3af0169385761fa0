"""Arrays and images in every form that a body may have, as NumPy, Pillow and others write them."""

import gzip
import hashlib
import io
import re
import struct
import zipfile
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps

from support.client import npy, npz

RANDOM = np.random.default_rng(7)
BOXES = np.array([[0, 0, 0, 2, 2, 2], [9, 9, 9, 10, 10, 10], [1, 1, 1, 3, 3, 3]])
PICTURE = Image.fromarray(RANDOM.integers(0, 256, (5, 7, 4), np.uint8)).resize((37, 23))


def stored(api, body, **rest):
    """The array that the daemon makes of a body."""
    record = api.post("/v1/arrays", body, **rest).json()
    array = np.load(io.BytesIO(api.get(f"/v1/arrays/{record['id']}", format="npy").ok().body))
    assert (list(array.shape), array.dtype.name) == (record["shape"], record["dtype"])
    return array


def saved(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def form(*parts):
    """A multipart body of (name, content) pairs, and its headers."""
    head = '--x7\r\nContent-Disposition: form-data; name="{}"; filename="a;b.bin"\r\n\r\n'
    body = b"".join(head.format(name).encode() + content + b"\r\n" for name, content in parts)
    return dict(body=body + b"--x7--\r\n", headers={"Content-Type": "multipart/form-data; boundary=x7"})


def png_chunk(kind, content):
    return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))


def raw_png(width, height, depth, color_type, rows, interlaced=False, filters=(0,)):
    header = struct.pack(">IIBBBBB", width, height, depth, color_type, 0, 0, interlaced)
    chunks = [
        (b"IHDR", header),
        (
            b"IDAT",
            zlib.compress(b"".join(bytes([filters[y % len(filters)]]) + row for y, row in enumerate(rows))),
        ),
        (b"IEND", b""),
    ]
    return b"\x89PNG\r\n\x1a\n" + b"".join(png_chunk(*chunk) for chunk in chunks)


@pytest.mark.parametrize("dtype", ["b1", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"])
def test_every_type_in_either_byte_order_and_axis_order(api, dtype):
    for shape in [(), (5,), (0, 3), (3, 7), (2, 3, 1, 4, 5)]:
        values = RANDOM.uniform(0 if dtype[0] == "u" else -100, 100, shape)
        for byte_order in "<>":
            for axis_order in "CF":
                array = np.array(values, byte_order + dtype, order=axis_order)
                back = stored(api, npy(array))
                assert back.dtype == ("f4" if dtype == "f2" else dtype)
                assert np.array_equal(back, array)


def test_every_float16_and_the_largest_integers(api):
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    assert np.array_equal(stored(api, npy(halves)), halves, equal_nan=True)
    for array in [np.array([2**64 - 1], ">u8"), np.array([-(2**63), 2**63 - 1], ">i8")]:
        assert np.array_equal(stored(api, npy(array)), array)


def test_headers_of_other_versions_and_writers(api):
    for version in [(1, 0), (2, 0), (3, 0)]:
        file = io.BytesIO()
        np.lib.format.write_array(file, BOXES, version)
        assert np.array_equal(stored(api, file.getvalue()), BOXES)
    # Python 2's long integers, keys in another order, and data that is not aligned.
    header = b'{"shape":(3L,6L),"fortran_order":False,"descr":"<i8"}\n'
    file = b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header + BOXES.astype("<i8").tobytes()
    assert np.array_equal(stored(api, file), BOXES)


def test_a_job_takes_an_array_in_any_form(api):
    compressed = io.BytesIO()
    np.savez_compressed(compressed, boxes=np.asfortranarray(BOXES, ">f4"), fields=["pairs"], format="json")
    file = npy(BOXES)
    requests = [
        dict(json={"boxes": BOXES}),
        dict(json=BOXES),
        dict(boxes=BOXES),
        dict(boxes=api.post("/v1/arrays", file).json()["id"]),
        dict(body=file, headers={"Content-Type": "application/x-www-form-urlencoded"}),
        dict(body=npy(BOXES.astype(np.uint8))),
        dict(body=npz(boxes=BOXES, margin=0.5)),
        dict(body=compressed.getvalue()),
        dict(body=gzip.compress(file)),
        dict(body=gzip.compress(file), headers={"Content-Encoding": "gzip"}),
        dict(body=gzip.compress(file[:99]) + gzip.compress(file[99:]) + bytes(512)),
        dict(body=gzip.compress(b"\xef\xbb\xbf " + str(BOXES.tolist()).encode())),
        form(("file", file)),
        form(("params", b'{"margin": 0.5}'), ("blank", b""), ("upload", gzip.compress(file))),
        form(("params", b'{"boxes": %s}' % str(BOXES.tolist()).encode())),
    ]
    for request in requests:
        assert api.post("/v1/broadphase", **request).json()["pairs"] == [[0, 2]], request
    assert (
        api.post("/v1/broadphase", **form(("file", file), ("params", b'{"margin": 9}'))).json()["count"] == 3
    )


def test_an_id_is_the_hash_of_the_file_inside(api):
    file = npy(np.frombuffer(b"\r\n--x\r\n\r\n--", np.uint8))
    for request in [dict(body=file), dict(body=gzip.compress(file)), form(("file", gzip.compress(file)))]:
        assert api.post("/v1/arrays", **request).json()["id"] == hashlib.sha256(file).hexdigest()


def test_an_npz_reply_is_a_sound_archive_with_text(api):
    reply = api.post("/v1/worlds/encodings/step", npy(BOXES), format="npz")
    assert zipfile.ZipFile(io.BytesIO(reply.body)).testzip() is None
    columns = reply.npz()
    assert columns["removed"].shape == (0, 2) and columns["count"].shape == ()
    # A reply's members can go straight into the next request.
    again = api.post("/v1/worlds/encodings/step", npz(boxes=BOXES, since=columns["step"]))
    assert again.json()["added"] == []
    api.delete("/v1/worlds/encodings").ok()


@pytest.mark.parametrize(
    "mode, expected", [("1", "L"), ("P", "RGB"), *((mode, mode) for mode in ["L", "LA", "RGB", "RGBA"])]
)
def test_png_modes(api, mode, expected):
    image = PICTURE.convert("RGB").convert(mode) if mode == "P" else PICTURE.convert(mode)
    assert np.array_equal(stored(api, saved(image, "PNG")), image.convert(expected))


@pytest.mark.parametrize("depth, color_type, size", [(8, 0, 1), (16, 0, 2), (8, 4, 2), (8, 2, 3), (8, 6, 4)])
def test_png_filters_are_undone_as_pillow_undoes_them(api, depth, color_type, size):
    random = np.random.default_rng(size)
    for first in range(5):
        rows = [random.bytes(23 * size) for _ in range(30)]
        file = raw_png(23, 30, depth, color_type, rows, filters=[first, *random.integers(0, 5, 29)])
        assert np.array_equal(stored(api, file), Image.open(io.BytesIO(file)))


def test_a_png_of_16_bits_interlaced(api):
    samples = RANDOM.integers(0, 2**16, (11, 13, 3)).astype(">u2")
    passes = [
        (0, 0, 8, 8),
        (0, 4, 8, 8),
        (4, 0, 8, 4),
        (0, 2, 4, 4),
        (2, 0, 4, 2),
        (0, 1, 2, 2),
        (1, 0, 2, 1),
    ]
    rows = [row.tobytes() for y, x, down, across in passes for row in samples[y::down, x::across]]
    assert np.array_equal(stored(api, raw_png(13, 11, 16, 2, rows, interlaced=True)), samples)


@pytest.mark.parametrize("mode", ["L", "RGB", "CMYK"])
def test_jpegs_come_upright(api, mode):
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[0x112] = orientation
        file = saved(PICTURE.convert(mode), "JPEG", exif=exif, progressive=orientation % 2, subsampling=0)
        expected = ImageOps.exif_transpose(Image.open(io.BytesIO(file))).convert(
            "L" if mode == "L" else "RGB"
        )
        assert abs(stored(api, file + b"what a phone appends").astype(int) - expected).max() <= 2


def test_a_webcams_jpeg_has_no_huffman_tables(api):
    whole = bare = saved(PICTURE.convert("RGB"), "JPEG")
    while (at := bare.find(b"\xff\xc4")) >= 0:
        bare = bare[:at] + bare[at + 2 + int.from_bytes(bare[at + 2 : at + 4]) :]
    assert len(bare) < len(whole) and np.array_equal(stored(api, bare), stored(api, whole))


def damaged(file, at):
    return file[:at] + bytes([file[at] ^ 1]) + file[at + 1 :]


BAD_BODIES = {
    "truncated npy": (npy(BOXES)[:-1], "144 bytes", "truncated"),
    "overlong npy": (npy(BOXES) + b"\0", "145 follow"),
    "npy of a huge shape": (
        npy(BOXES).replace(b"(3, 6), }" + b" " * 20, b"(3, 6" + b"9" * 20 + b"), }"),
        "truncated",
    ),
    "objects": (npy(np.array([[1], [2, 3]], object)), "Python objects"),
    "complex": (npy(BOXES * 1j), "complex"),
    "structured": (npy(np.zeros(3, "f4,i4")), "structured"),
    "dates": (npy(np.zeros(3, "M8[s]")), "dtype"),
    "text": (npy(["a"]), "text"),
    "six axes": (npy(np.zeros([1] * 6)), "dimensions"),
    "truncated npz": (npz(array=BOXES)[:-9], "npz", "truncated"),
    "npz with a wiped CRC": (
        re.sub(rb"(?s)(PK\x01\x02.{12}).{4}", rb"\1\0\0\0\0", npz(array=BOXES)),
        "array.npy",
        "checksum",
    ),
    "damaged npz": (damaged(npz(array=BOXES), 250), "array.npy", "checksum"),
    "unnamed member": (npz(arr_0=BOXES), "arr_0"),
    "truncated gzip": (gzip.compress(npy(BOXES))[:-3], "gzip"),
    "damaged gzip": (damaged(gzip.compress(npy(BOXES), mtime=0), -6), "gzip"),
    "damaged PNG": (damaged(saved(PICTURE, "PNG"), 200), "PNG"),
    "PNG with an unknown filter": (raw_png(2, 2, 8, 0, [b"ab", b"cd"], filters=[0, 5]), "PNG", "filter"),
    "PNG of a huge size": (raw_png(90000, 90000, 8, 0, [b""]), "PNG", "90000 x 90000"),
    "truncated JPEG": (saved(PICTURE.convert("L"), "JPEG")[:-30], "JPEG", "truncated"),
}


@pytest.mark.parametrize("case", BAD_BODIES)
def test_bad_bodies(api, case):
    body, *words = BAD_BODIES[case]
    api.post("/v1/arrays", body).problem(400, *words)


def test_bad_forms(api):
    file = npy(BOXES)
    whole = form(("file", file))
    api.post("/v1/arrays", **form(("one", file), ("two", file))).problem(400, '"one"', '"two"')
    api.post("/v1/arrays", **form(("file", file), ("params", b"ttl=5"))).problem(400, "params")
    api.post("/v1/arrays", **form(("file", file), ("params", b'{"ttl": 5}')), ttl=5).problem(400, "ttl")
    api.post("/v1/arrays", whole["body"][:-8], headers=whole["headers"]).problem(400, "closing boundary")
    api.post("/v1/arrays", whole["body"], headers={"Content-Type": "multipart/form-data"}).problem(
        400, "boundary"
    )


def test_what_unpacks_past_the_limit_is_refused(start_daemon):
    api = start_daemon(max_upload=100000).api
    large = np.zeros((400, 400), np.uint8)
    compressed = io.BytesIO()
    np.savez_compressed(compressed, array=large)
    image = Image.fromarray(large)
    for body in [gzip.compress(npy(large)), compressed.getvalue(), saved(image, "PNG"), saved(image, "JPEG")]:
        api.post("/v1/arrays", body).problem(413, "max-upload")
    assert stored(api, gzip.compress(npy(large[:240]))).shape == (240, 400)
