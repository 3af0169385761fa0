"""NIfTI, NRRD, DICOM and GeoTIFF, against nibabel, pynrrd, pydicom and tifffile."""

import gzip
import io
import json
import struct
import zipfile
from pathlib import Path

import nibabel
import numpy as np
import pydicom
import pytest
import tifffile
import trimesh
from PIL import Image
from pydicom import uid
from pydicom.encaps import encapsulate

import facetd
from support.jobs import finish, submit
from support.scans import (
    LPS,
    PATIENT,
    TILTED,
    dataset,
    decimals,
    dicom_bytes,
    dicom_image,
    dicom_series,
    geometry,
    nifti_image,
    nrrd_bytes,
    phantom,
    zipped,
)

ISOSURFACE, HEIGHTFIELD = "/v1/tessellate/isosurface", "/v1/tessellate/heightfield"
DTYPES = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8"]


def noise(shape=(5, 4, 6), dtype="i2", seed=0, most=4000):
    most = min(most, np.iinfo(dtype).max) if dtype[0] != "f" else most
    return np.random.default_rng(seed).uniform(0 if dtype[0] == "u" else -most, most, shape).astype(dtype)


def turned(seed, shear=0.0):
    """Mirrored for odd seeds."""
    rng = np.random.default_rng(seed)
    turn = np.linalg.qr(rng.normal(size=(3, 3)))[0]
    turn[:, 2] *= np.linalg.det(turn) * (-1) ** seed
    turn[:, 2] += shear * turn[:, 1]
    return np.vstack(
        [np.column_stack([turn * rng.uniform(0.5, 3, 3), rng.uniform(-99, 99, 3)]), [0, 0, 0, 1]]
    )


def read(api, file, **query):
    record = api.post("/v1/arrays", file, **query).json()
    return record, np.load(io.BytesIO(api.get(f"/v1/arrays/{record['id']}", format="npy").ok().body))


def check(api, file, values, affine, *warnings, dtype=None, **query):
    record, got = read(api, file, **query)
    assert got.shape == values.shape and got.dtype == (dtype or values.dtype)
    assert np.array_equal(got, values.astype(got.dtype), equal_nan=True)
    assert np.array(record["affine"]) == pytest.approx(affine, rel=1e-5, abs=2e-5)
    assert len(record["warnings"]) == len(warnings), record["warnings"]
    assert all(word in warning for word, warning in zip(warnings, record["warnings"], strict=True)), record
    return record


def refused(api, file, *words, status=400, path="/v1/arrays", **query):
    assert "Quill" not in api.post(path, file, **query).problem(status, *words)["detail"]


def test_the_real_scans_agree_with_their_facts(api, data):
    manifest = json.loads((data / "manifest.json").read_text())
    files = manifest["files"] if isinstance(manifest, dict) else manifest
    scans = [file for file in files if "affine" in file.get("facts", {})]
    assert scans
    for scan in scans:
        (record, values), facts = read(api, (data / scan["path"]).read_bytes()), scan["facts"]
        assert record["shape"] == facts["shape"], scan["path"]
        assert np.array(record["affine"][:3]) == pytest.approx(np.array(facts["affine"]), abs=1e-4)
        found = [values.min(), values.max(), values.mean(dtype=float), values[tuple(facts["sample"][0])]]
        assert found == pytest.approx(
            [facts["min"], facts["max"], facts["mean"], facts["sample"][1]], abs=1e-3
        )
    facts = next(file["facts"] for file in files if file["path"] == "terrain/st_helens_utm.tif")
    record, heights = read(api, (data / "terrain/st_helens_utm.tif").read_bytes())
    assert (record["shape"], np.isnan(heights).sum()) == (facts["shape"], facts["nodata_samples"])
    vertices = api.post(HEIGHTFIELD, heights=record["id"], tolerance=0, format="npz").npz()["vertices"]
    assert [list(vertices.min(0)), list(vertices.max(0))] == facts["bounds_of_sample_centres"]


# ---- NIfTI


@pytest.mark.parametrize("seed", range(len(DTYPES)))
def test_nifti_of_each_type_version_and_byte_order(api, seed):
    values = noise((131, 3, 35) if seed == 2 else (5, 4, 6), DTYPES[seed])
    for version, order in [(1, "<"), (1, ">"), (2, "<"), (2, ">")]:
        affine = turned(seed, shear=0.3)
        check(api, nifti_image(values, affine, version, order).to_bytes(), values, affine)
    image = nifti_image(values, None, 1 + seed // 2 % 2)
    image.set_qform(turned(seed), 1)
    check(api, gzip.compress(image.to_bytes()), values, type(image).from_bytes(image.to_bytes()).affine)


def test_nifti_forms_and_units(api):
    values = noise()
    image = nifti_image(values, None)
    check(api, image.to_bytes(), values, image.header.get_best_affine(), "left and right")
    half_turn = np.array([[0, 2, 0, 5], [2, 0, 0, 6], [0, 0, -2, 7], [0, 0, 0, 1.0]])
    image.set_qform(half_turn, 1)
    check(api, image.to_bytes(), values, half_turn)
    check(
        api,
        image.to_bytes()[:254]
        + b"\1\0"
        + bytes(image.to_bytes()[256:280])
        + bytes(48)
        + image.to_bytes()[328:],
        values,
        half_turn,
        "sform was left out",
    )
    image.set_sform(turned(1), 2)
    image.header.set_xyzt_units("meter", "sec")
    check(api, image.to_bytes(), values, np.diag([1e3, 1e3, 1e3, 1]) @ turned(1), "mirror each other")


@pytest.mark.parametrize(
    ("stored", "slope", "intercept", "dtype"),
    [
        ("u2", 1, -1024, "i2"),
        ("u2", 1, 40000, "u2"),
        ("u1", -1, 255, "u1"),
        ("u1", 1, -1024, "i2"),
        ("i2", 100, 0, "f4"),
        ("u1", 0.25, 3, "f4"),
        ("f8", 3, 1, "f8"),
    ],
)
def test_scaled_values_stay_narrow_where_they_can(api, stored, slope, intercept, dtype):
    file = bytearray(nifti_image(noise(dtype=stored), TILTED).to_bytes())
    file[112:120] = struct.pack("<ff", slope, intercept)
    check(api, file, nibabel.Nifti1Image.from_bytes(bytes(file)).get_fdata(), TILTED, dtype=dtype)


def test_a_fourth_axis_is_said_and_can_be_picked(api):
    values = noise((4, 5, 3, 3))
    file = nifti_image(values, TILTED).to_bytes()
    first = check(api, file, values[..., 0], TILTED, "timepoint=")
    assert check(api, file, values[..., 2], TILTED, "number 2", timepoint=2)["id"] != first["id"]
    refused(api, file, "timepoint", "3 volumes", timepoint=3)
    refused(api, b"[1, 2]", "not one", timepoint=1)
    assert "3 volumes" in api.post(ISOSURFACE, file).ok().headers["Facetd-Warnings"]


def test_nifti_in_colour_flat_or_zipped(api):
    colors = noise((4, 5, 3, 3), "u1")
    packed = colors.view([("R", "u1"), ("G", "u1"), ("B", "u1")])[..., 0]
    check(api, nifti_image(packed, TILTED).to_bytes(), colors, TILTED)
    flat = nifti_image(noise((4, 5)), TILTED).to_bytes()
    check(
        api,
        zipped({"a.nii.gz": gzip.compress(flat), "a.json": "{}"}),
        noise((4, 5, 1)),
        TILTED,
        "left out: 1",
    )
    refused(api, zipped([flat, flat]), "2 NIfTI")


def test_bad_nifti_is_refused_with_its_cause(api):
    file = nifti_image(noise(), TILTED).to_bytes()
    refused(api, file[:-1], "truncated")
    refused(api, file[:200], "truncated", "header")
    refused(api, file[:344] + b"ni1\0", "another file", ".nii")
    refused(api, file[:344] + bytes(4), "Analyze")
    refused(api, nifti_image(np.ones((2, 2, 2), np.complex64), TILTED).to_bytes(), "complex")
    refused(api, file[:42] + struct.pack("<3h", 30000, 30000, 30000) + file[48:], "max-upload", status=413)
    refused(api, file[:42] + struct.pack("<h", -5) + file[44:], "each side")


# ---- NRRD


def in_space(affine, space="left-posterior-superior", flip=LPS):
    own = flip @ affine
    return {"space": space, "space_directions": own[:3, :3].T, "space_origin": own[:3, 3]}


@pytest.mark.parametrize("seed", range(len(DTYPES)))
def test_nrrd_of_each_type_encoding_and_space(api, seed):
    values, affine = noise(dtype=DTYPES[seed]), turned(seed, shear=0.2)
    spaces = [("left-posterior-superior", LPS), ("RAS", np.eye(4)), ("LAS", np.diag([-1, 1, 1, 1]))]
    for at, encoding in enumerate(["raw", "gzip", "ascii", "bzip2"]):
        ordered = values.astype(values.dtype.newbyteorder("<>"[(seed + at) % 2]))
        file = nrrd_bytes(ordered, encoding=encoding, **in_space(affine, *spaces[(seed + at) % 3]))
        check(api, file, values, affine)


@pytest.mark.parametrize("axis", [0, 2, 3])
def test_nrrd_kinds_tell_lists_and_colours_from_space(api, axis):
    values, place = noise((4, 5, 6, 3), "u1"), in_space(TILTED)
    place["space_directions"] = np.insert(place["space_directions"], axis, np.nan, axis=0)
    for kind, expected, warnings in [("list", values[..., 1], ["3 volumes"]), ("RGB-color", values, [])]:
        kinds = ["domain"] * axis + [kind] + ["domain"] * (3 - axis)
        file = nrrd_bytes(np.moveaxis(values, 3, axis), kinds=kinds, **place)
        check(api, file, expected, TILTED, *warnings, timepoint=len(warnings))


HEAD = "NRRD0004\ntype: short\ndimension: 3\nsizes: 2 1 2\nendian: big\n"
FOUR = np.array([[[1, 3]], [[2, -4]]], np.int16)
RAW = FOUR.T.astype(">i2").tobytes()


def test_nrrd_as_people_write_it(api):
    plain = HEAD + f"# {PATIENT}\nname:={PATIENT}\nspace: RAS\n"
    for file in [
        (plain + "encoding: text\n\n1, 2\n3\t-4").replace("\n", "\r\n").encode("utf-8-sig"),
        (plain + "Encoding:  HEX \n\n0001 0002\n0003 FFfc\n").encode(),
        (plain + "encoding: raw\nbyte skip: -1\n\nanything").encode() + RAW,
        (plain + "encoding: gz\nlineskip: 1\nbyteskip: 2\n\nline\n").encode() + gzip.compress(b"xx" + RAW),
    ]:
        check(api, file, FOUR, np.eye(4))
    upright = 'spacings: 2 nan 4\naxis mins: 10 nan 0\ncenters: cell ??? node\nunits: "cm" "" "mm"\n'
    expected = np.array([[20, 0, 0, 110], [0, 1, 0, 0], [0, 0, 4, 0], [0, 0, 0, 1]])
    check(api, f"{HEAD}{upright}encoding: raw\n\n".encode() + RAW, FOUR, expected, "left and right")
    microns = nrrd_bytes(FOUR, space_units=["microns"] * 3, **in_space(TILTED))
    check(api, microns, FOUR, np.diag([1e-3, 1e-3, 1e-3, 1]) @ TILTED)


@pytest.mark.parametrize(
    ("rest", "words"),
    [
        (f"encoding: raw\ndata file: {PATIENT}.raw\n", "never opened"),
        ("encoding: raw\n\n123", "truncated"),
        ("encoding: zrl\n\n", "line 6"),
        ("encoding: text\n\n1 2 3", "4 values, but 3"),
        ("encoding: text\n\n1,5 2 3 4", "4 values, but 5"),
        ("encoding: text\n\n1 2 3 70000", "value 4"),
        ("encoding: bzip2\n\nBZh9 and no more", "bzip2"),
        ("encoding: text\nspacings: 1,5 1 1\n\n1 2 3 4", "spacings"),
        ("encoding: text\nspace directions: (1,0,0) (1,0,0) (0,0,1)\n\n1 2 3 4", "flatten"),
        (f"encoding: text\n{PATIENT}", "blank line"),
        ("\n1 2 3 4", "encoding"),
    ],
)
def test_bad_nrrd_is_refused_with_its_cause(api, rest, words):
    refused(api, (HEAD + rest).encode(), words)


# ---- DICOM

SYNTAXES = [
    uid.ExplicitVRLittleEndian,
    uid.ImplicitVRLittleEndian,
    uid.ExplicitVRBigEndian,
    uid.DeflatedExplicitVRLittleEndian,
]


def decoy(undefined):
    """A sequence that holds other geometry, as a reference to another image does."""
    item = dataset(**geometry(turned(9), 0), Rows=1, ReferencedImageSequence=[dataset(Columns=1)])
    item.is_undefined_length_sequence_item = undefined
    return pydicom.DataElement("RequestAttributesSequence", "SQ", [item], is_undefined_length=undefined)


@pytest.mark.parametrize("seed", range(8))
def test_a_series_is_sorted_by_position_and_keeps_its_shear(api, seed):
    values, affine = noise(dtype="u2", seed=seed), turned(2 * seed, shear=0.4)
    images = dicom_series(values, affine, syntax=SYNTAXES[seed % 4], RescaleIntercept=-1024, SliceThickness=9)
    for image in images:
        image.add(decoy(undefined=seed >= 4))
    order = np.random.default_rng(seed).permutation(len(images))
    check(api, zipped([images[at] for at in order]), values.astype("i2") - 1024, affine)


def test_one_file_with_or_without_its_preamble(api):
    values = noise((5, 4, 1))
    affine = TILTED @ np.diag([1, 1, 0, 1])
    affine[:3, 2] = [0, -1.2, 1.6]
    for syntax in SYNTAXES[:3]:
        file = dicom_bytes(dicom_series(values, syntax=syntax, SliceThickness=2)[0])
        bare = file[144 + struct.unpack_from("<I", file, 140)[0] :]
        for form in (file, bare, b"II*\0" + file[4:]):
            check(api, form, values, affine)


def test_unused_bits_and_each_slices_own_scale(api):
    values = noise(most=2000)
    images = dicom_series(values & 0x0FFF | 0x4000, BitsStored=12, HighBit=11)
    assert (images[0].pixel_array.T == values[..., 0]).all()
    check(api, zipped(images), values, TILTED)
    for k, image in enumerate(images):
        image.RescaleSlope = k + 0.5
    check(api, zipped(images), values * (np.arange(6) + 0.5), TILTED, dtype="f4")


def enhanced(values, frames, syntax):
    """`frames` lists each frame's slice and time."""
    place = geometry(TILTED, 0)
    shared = dataset(
        PlaneOrientationSequence=[dataset(ImageOrientationPatient=place["ImageOrientationPatient"])],
        PixelMeasuresSequence=[dataset(PixelSpacing=place["PixelSpacing"])],
        PixelValueTransformationSequence=[dataset(RescaleSlope=2, RescaleIntercept=-7)],
    )
    groups = [
        dataset(
            PlanePositionSequence=[dataset(ImagePositionPatient=geometry(TILTED, k)["ImagePositionPatient"])],
            FrameContentSequence=[dataset(TemporalPositionIndex=time + 1)],
        )
        for k, time in frames
    ]
    groups[0].add(decoy(undefined=True))
    return dicom_image(
        np.stack([values[..., k, time] for k, time in frames], -1),
        syntax,
        SOPClassUID=uid.EnhancedCTImageStorage,
        SharedFunctionalGroupsSequence=[shared],
        PerFrameFunctionalGroupsSequence=groups,
    )


@pytest.mark.parametrize("syntax", [*SYNTAXES[:3], uid.RLELossless])
def test_enhanced_multi_frame(api, syntax):
    values = noise((5, 4, 3, 2))
    frames = np.random.default_rng(1).permutation(list(np.ndindex(3, 2))).tolist()
    image = enhanced(values, frames, SYNTAXES[0] if syntax.is_compressed else syntax)
    if syntax.is_compressed:
        image.compress(syntax)
    check(api, dicom_bytes(image), 2 * values[..., 1] - 7, TILTED, "2 volumes", timepoint=1)


def test_a_dose_grid_and_frames_with_no_place(api):
    values, affine = noise((5, 4, 3), "u4"), np.diag([-2.0, -3, 4, 1])
    dose = dicom_image(values, **geometry(affine, 2), GridFrameOffsetVector=[0, -4, -8], DoseGridScaling=0.5)
    check(api, dicom_bytes(dose), values[..., ::-1] / 2, affine, dtype="f4")
    check(api, dicom_bytes(dicom_image(values)), values, LPS, "left and right", "1 mm")


def test_frames_that_the_header_does_not_count_or_space_are_said(api):
    values, affine = noise((5, 4, 3)), np.diag([-2.0, -3, 1, 1])
    check(api, dicom_bytes(dicom_image(values, **geometry(affine, 0))), values, affine, "no distance")
    short = dicom_image(values, **geometry(affine, 0), NumberOfFrames=1)
    check(api, dicom_bytes(short), values[..., :1], affine, "more frames")


@pytest.mark.filterwarnings("ignore:The DICOM readers")
def test_a_siemens_mosaic_lies_where_nibabel_puts_it(api):
    from nibabel.nicom import dicomwrappers

    file = (Path(nibabel.__file__).parent / "nicom/tests/data/siemens_dwi_1000.dcm.gz").read_bytes()
    image = pydicom.dcmread(io.BytesIO(gzip.decompress(file)))
    image.PixelData = noise((image.Rows, image.Columns), "u2").tobytes()
    for mirrored in False, True:
        if mirrored:  # the CSA header's normal now runs against row x column
            image.ImageOrientationPatient[:3] = decimals(-np.array(image.ImageOrientationPatient[:3]))
        wrapper = dicomwrappers.wrapper_from_data(image)
        values, affine = wrapper.get_data().swapaxes(0, 1), LPS @ wrapper.affine[:, [1, 0, 2, 3]]
        if np.linalg.det(affine) < 0:
            values = values[..., ::-1]
            affine = affine @ [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, -1, values.shape[2] - 1], [0, 0, 0, 1]]
        record, got = read(api, dicom_bytes(image))
        assert np.array_equal(got, values) and record["warnings"] == []
        assert np.array(record["affine"]) == pytest.approx(affine, abs=2e-3)
    image.Rows -= 1
    refused(api, dicom_bytes(image), "does not fit its CSA header")


@pytest.mark.parametrize("bits", [1, 8])
def test_a_segmentation_is_read_by_segment_and_its_gaps_are_empty(api, bits):
    masks, affine = (noise((5, 3, 7, 2)) > 0).astype("u1"), np.diag([-2.0, -3, 2.5, 1])
    frames = [(6, 0), (0, 0), (2, 0), (1, 1), (2, 1)]
    groups = [
        dataset(
            PlanePositionSequence=[dataset(**geometry(affine, k))],
            SegmentIdentificationSequence=[dataset(ReferencedSegmentNumber=2 * segment + 1)],
        )
        for k, segment in frames
    ]
    pixels = np.stack([masks[..., k, segment] for k, segment in frames], -1)
    image = dicom_image(
        pixels, Modality="SEG", SpacingBetweenSlices=2.5, PerFrameFunctionalGroupsSequence=groups
    )
    if bits == 1:
        image.update(
            {"BitsAllocated": 1, "BitsStored": 1, "PixelData": pydicom.pixels.pack_bits(pixels.T.ravel())}
        )
    file = dicom_bytes(image)
    check(api, file, masks[..., 0] * np.isin(range(7), [0, 2, 6]), affine, "3 volumes")
    affine[2, 3] = 2.5
    check(api, file, masks[..., 1:3, 1], affine, "3 volumes", timepoint=2)
    refused(api, file, "empty", timepoint=1)


@pytest.mark.parametrize("stated", [{}, {"SpacingBetweenSlices": 0.625}])
def test_a_long_segmentation_with_rounded_positions_is_even(api, stated):
    mask, affine = np.ones((2, 2, 201), "u1"), np.diag([-1, -1, 0.625, 1])
    mask[..., 50:60] = 0
    filled = np.flatnonzero(mask[0, 0])
    groups = [
        dataset(PlanePositionSequence=[dataset(**geometry(affine, round(k * 0.625, 2) / 0.625))])
        for k in filled
    ]
    image = dicom_image(mask[..., filled], Modality="SEG", PerFrameFunctionalGroupsSequence=groups, **stated)
    check(api, dicom_bytes(image), mask, affine)


def lossless_jpeg(pixels):
    """Of 16 bits, predicted from the left, with a code of five bits for each size of difference."""
    predicted = np.column_stack([np.r_[1 << 15, pixels[:-1, 0]], pixels[:, :-1]])
    bits = ""
    for difference in (pixels.astype(int) - predicted).ravel().tolist():
        size = abs(difference).bit_length()
        bits += f"{size:05b}" + f"{(difference - (difference < 0)) % (1 << size):016b}"[16 - size :]
    bits += "1" * (-len(bits) % 8)
    return (
        struct.pack(">3HB2H4B", 0xFFD8, 0xFFC3, 11, 16, *pixels.shape, 1, 1, 0x11, 0)
        + struct.pack(">2H34B", 0xFFC4, 36, 0, 0, 0, 0, 0, 17, *[0] * 11, *range(17))
        + struct.pack(">2H6B", 0xFFDA, 8, 1, 1, 0, 1, 0, 0)
        + int(bits, 2).to_bytes(len(bits) // 8).replace(b"\xff", b"\xff\0")
        + b"\xff\xd9"
    )


def by_pillow(pixels, **options):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, **options)
    return file.getvalue()


def compressed(values, syntax, encode, fragments=1):
    images = dicom_series(values, syntax=syntax)
    for k, image in enumerate(images):
        image.PixelData = encapsulate([encode(values[..., k].T.copy())], fragments_per_frame=fragments)
    return images


def test_compressed_series(api):
    values = noise((16, 8, 3), "u2") + 1
    check(api, zipped(compressed(values, uid.JPEGLosslessSV1, lossless_jpeg, 2)), values, TILTED)
    wavelets = compressed(
        values, uid.JPEG2000Lossless, lambda each: by_pillow(each, format="JPEG2000", no_jp2=True)
    )
    check(api, zipped([wavelets[0], dicom_series(values)[1], wavelets[2]]), values, TILTED)

    grey = noise((16, 8, 2), "u1")
    lossy = compressed(grey, uid.JPEGBaseline8Bit, lambda each: by_pillow(each, format="JPEG"))
    expected = np.stack([image.pixel_array.T for image in lossy], -1)
    assert np.abs(read(api, zipped(lossy))[1].astype(int) - expected).max() <= 1

    samples = Path(pydicom.__file__).parent / "data/test_files"
    expected = pydicom.dcmread(samples / "MR_small.dcm").pixel_array.T
    assert (read(api, (samples / "MR_small_jpeg_ls_lossless.dcm").read_bytes())[1][..., 0] == expected).all()

    refused(api, zipped(compressed(values, uid.JPEG2000Lossless, lambda _: bytes(64))), "damaged")
    refused(api, zipped(compressed(values, uid.MPEG2MPML, lambda _: bytes(64))), "compression other than")


@pytest.mark.parametrize("places", [[0, 1, 2, 4, 5, 6], [0, 1, 2, 3, 5, 7], [0, 2, 3, 4, 5, 6]])
def test_uneven_slices_are_resampled(api, places):
    values = noise()
    along = np.arange(places[-1] + 1)
    expected = np.apply_along_axis(lambda row: np.interp(along, places, row), 2, values).round()
    check(api, zipped(dicom_series(values, places=places)), expected, TILTED, "resampled", dtype="i2")


def test_rounded_positions_are_even_and_crooked_ones_are_refused(api):
    values, affine = noise((2, 2, 9)), np.diag([-1, -1, 0.625, 1])
    images = dicom_series(values, affine, places=np.round(np.arange(9) * 0.625, 2) / 0.625)
    check(api, zipped(images), values, affine)
    images[3].ImagePositionPatient[0] = 5
    refused(api, zipped(images), "one line", "slice 3")


def test_what_else_a_zip_holds_is_left_out_and_said(api):
    values = noise()
    images, report = dicom_series(values), dicom_image(values[..., 0])
    del report.PixelData
    localizer = dicom_series(values[..., :1], turned(2))[0]
    screenshot = dicom_image(noise((7, 7)), SeriesInstanceUID="1.9", SeriesNumber=99)
    strays = {
        "notes.txt": PATIENT,
        "__MACOSX/._I0": "twin",
        "empty/": "",
        "DICOMDIR": report,
        "copy": images[2],
    }
    members = {str(at): image for at, image in enumerate([localizer, screenshot, *images])} | strays
    check(
        api,
        zipped(members),
        values,
        TILTED,
        "not DICOM were left out: 1",
        "no image",
        "left out: 2",
        "copies",
    )


def test_several_series_are_listed_and_one_is_picked(api):
    ct, mr = noise(), noise((3, 7, 2), "u1")
    other = dicom_series(mr, turned(4), SeriesInstanceUID="1.5", SeriesNumber=8, Modality="MR")
    file = zipped(other + dicom_series(ct, SeriesNumber=3))
    for path in ("/v1/arrays", ISOSURFACE):
        refused(api, file, "1: CT #3, 5x4x6; 2: MR #8, 3x7x2", "/v1/arrays?series=N", path=path)
    check(api, file, ct, TILTED, "1 of 2", series=1)
    check(api, file, mr, turned(4), "2 of 2", series=2)
    refused(api, file, "are 2", series=3)
    later = dicom_series(-ct, AcquisitionNumber=2) + dicom_series(ct, AcquisitionNumber=1)
    check(api, zipped(later), ct, TILTED, "2 volumes")


def test_bad_dicom_is_refused_with_its_cause(api):
    files = [dicom_bytes(image) for image in dicom_series(noise())]
    refused(api, files[0][:-1], "truncated")
    refused(api, zipped([*files[:3], files[3][:-9]]), "file 4", "truncated")
    for attributes, words in [
        ({"SamplesPerPixel": 3}, "colour"),
        ({"ImageType": ["ORIGINAL", "MOSAIC"]}, "dcm2niix"),
        ({"NumberOfFrames": 2}, "calls for 80 bytes"),
        ({"BitsAllocated": 12}, "bits"),
    ]:
        refused(api, dicom_bytes(dicom_image(noise((5, 4)), **attributes)), words)
    nested = struct.pack("<HHIHHI", 8, 0x1140, 0xFFFFFFFF, 0xFFFE, 0xE000, 0xFFFFFFFF)
    refused(api, bytes(128) + b"DICM" + nested * 50000, "damaged")


def test_a_zip_that_cannot_be_looked_into_is_refused_with_its_cause(api):
    images = dicom_series(noise())
    locked = bytearray(zipped(images[:1]))
    locked[6] = locked[locked.rindex(b"PK\1\2") + 8] = 1
    for path in "/v1/arrays", "/v1/render", ISOSURFACE:
        refused(api, bytes(locked), "encrypted", path=path)
        refused(api, zipped(images, zipfile.ZIP_BZIP2), "deflate", path=path)
        refused(api, zipped(images)[:-100], "truncated", path=path)


def test_what_a_scan_unpacks_to_is_limited(start_daemon):
    api, zeros = start_daemon(max_upload=1 << 20).api, np.zeros((512, 512, 3), np.int16)
    packed = dicom_image(zeros)
    packed.compress(uid.RLELossless)
    for file in [
        zipped(dicom_series(zeros)),
        dicom_bytes(packed),
        dicom_bytes(dicom_image(zeros, uid.DeflatedExplicitVRLittleEndian)),
        nrrd_bytes(zeros.reshape(64, 64, 64, 3), encoding="bzip2"),
        tiff_bytes(zeros.reshape(1024, -1), compression="zlib"),
    ]:
        refused(api, file, "max-upload", status=413)


def test_no_detail_of_the_patient_is_kept_or_logged(start_daemon):
    daemon, images = start_daemon(), dicom_series(noise())
    file = zipped(images, compression=0)
    assert "Quill" not in str(daemon.api.post("/v1/arrays", file).json())
    assert finish(daemon.api, submit(daemon.api, ISOSURFACE, file))["state"] == "done"
    for path in ("/v1/meshes", "/v1/intersect?rays=[[0,0,0,0,0,1]]"):
        refused(daemon.api, file, "DICOM series", "/v1/arrays", path=path)
        refused(daemon.api, zipped({f"{PATIENT}.dcm": images[0]}), "/v1/arrays", path=path)
    daemon.stop()
    assert [
        path for path in daemon.state.parent.rglob("*") if path.is_file() and b"Quill" in path.read_bytes()
    ] == []


def test_one_request_makes_a_clean_stl_in_the_patients_coordinates(api):
    values, affine = phantom()
    values[2, 2, 2] = 1500  # a speck
    surface = {"mesh.job": "tessellate/isosurface", "mesh.level": 300, "mesh.inside": "above"}
    mirrored = affine @ np.array([[-1, 0, 0, 31], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]])
    for file in (zipped(dicom_series(values, affine)), nifti_image(values[::-1], mirrored).to_bytes()):
        stl = api.post("/v1/tessellate/simplify", file, min_shell=0.05, smooth=2, format="stl", **surface)
        mesh = trimesh.load(io.BytesIO(stl.ok().body), "stl")
        assert mesh.is_watertight and mesh.volume == pytest.approx(4 / 3 * np.pi * 1000, rel=0.02)
        assert np.linalg.norm(mesh.vertices - [30, -10, 700], axis=1) == pytest.approx(10, abs=0.15)


def test_the_real_ct_makes_a_watertight_stl(api, data):
    surface = {
        "mesh.job": "tessellate/isosurface",
        "mesh.level": 300,
        "mesh.inside": "above",
        "mesh.close": True,
    }
    series = (data / "volumes/tilted_ct.zip").read_bytes()
    stl = api.post("/v1/tessellate/simplify", series, min_shell=0.01, smooth=10, format="stl", **surface)
    assert trimesh.load(io.BytesIO(stl.ok().body), "stl").is_volume
    assert api.post("/v1/inspect", stl.body).json()["self_intersections"] == 0


def test_multipart_and_the_python_client(api, tmp_path):
    values = noise()
    file = gzip.compress(nifti_image(values, TILTED).to_bytes())
    form = b'--b\r\nContent-Disposition: form-data; name="scan"\r\n\r\n' + file + b"\r\n--b--\r\n"
    record = check(api, form, values, TILTED, headers={"Content-Type": "multipart/form-data; boundary=b"})
    for at, image in enumerate(dicom_series(values)):
        (tmp_path / str(at)).write_bytes(dicom_bytes(image))
    with facetd.Client(api.url) as client:
        assert client.upload(file).id == client.store(file).id == record["id"]
        assert client.upload(tiff_bytes(values[0], UTM)).affine == NORTH_UP.tolist()
        assert np.array(client.upload(tmp_path, series=1).affine) == pytest.approx(TILTED)
        with pytest.warns(UserWarning, match="array: the file has 2 volumes"):
            client.histogram(array=nifti_image(noise((4, 5, 3, 2)), TILTED).to_bytes())
        assert (
            len(client.tessellate_isosurface(volume=str(tmp_path)).faces)
            == len(client.tessellate_isosurface(volume=file).faces)
            > 0
        )


# ---- GeoTIFF


def tiff_bytes(values, tags=(), **options):
    file = io.BytesIO()
    kinds = {33550: "d", 33922: "d", 34264: "d", 34735: "H", 42112: "s", 42113: "s"}
    extra = [(tag, kinds[tag], len(value), value) for tag, value in dict(tags).items()]
    tifffile.imwrite(file, values, extratags=extra, **options)
    return file.getvalue()


UTM = {33550: (30, 20, 0), 33922: (0, 0, 0, 500000, 4000000, 0)}
NORTH_UP = np.array([[0, 30, 0, 500015], [-20, 0, 0, 3999990], [0, 0, 1, 0], [0, 0, 0, 1]])


def check_raster(api, file, values, *warnings, affine=NORTH_UP, **more):
    assert check(api, file, values, affine, *warnings, **more)["affine"] == affine.tolist()


@pytest.mark.parametrize("seed", range(len(DTYPES)))
def test_geotiff_of_each_type_and_layout(api, seed):
    values = noise((37, 21), DTYPES[seed])
    layout = [{"tile": (16, 16)}, {"rowsperstrip": 5}, {"bigtiff": True, "compression": "zlib"}][seed % 3]
    check_raster(api, tiff_bytes(values, UTM, byteorder="<>"[seed % 2], **layout), values)


def test_geotiff_bands_nodata_scale_and_place(api):
    colors = noise((19, 21, 3), "u1")
    planes = tiff_bytes(
        np.moveaxis(colors, 2, 0), UTM, photometric="rgb", planarconfig="separate", tile=(16, 16)
    )
    check_raster(api, planes, colors)
    check_raster(api, tiff_bytes(colors, UTM | {42113: "0"}), colors, "nodata")

    check_raster(api, tiff_bytes(colors, UTM | {42112: '<Item role="scale">2</Item>'}), colors, "scale")
    placed, plain = (api.post("/v1/filter", tiff_bytes(colors, tags)).json() for tags in (UTM, ()))
    assert placed["array"] == plain["array"]

    values = noise((16, 32))
    check_raster(api, tiff_bytes(values, UTM | {42113: "-9999"}), values)
    values[:, 16:] = -9999
    holed = np.where(values == -9999, np.nan, values)
    sparse = tiff_bytes(
        iter([values[:, :16], None]), UTM | {42113: "-9999"}, shape=(16, 32), dtype="i2", tile=(16, 16)
    )
    check_raster(api, sparse, holed, dtype="f4")
    scaled = UTM | {42113: "-9999", 42112: '<Item name="SCALE" sample="0" role="scale">0.5</Item>'}
    check_raster(api, tiff_bytes(values, scaled), holed / 2, dtype="f4")

    points = {33550: (30, 20, 0), 33922: (1, 2, 0, 500045, 3999950, 0)}
    keys = (1, 1, 0, 2, 1024, 0, 1, 2, 1025, 0, 1, 2)
    check_raster(api, tiff_bytes(values, points | {34735: keys}), values, "degrees")
    backwards = {34264: (-30, 0, 0, 500960, 0, 20, 0, 3999680, 0, 0, 0, 0, 0, 0, 0, 1)}
    check_raster(api, tiff_bytes(values[::-1, ::-1], backwards), values)


def test_a_geotiff_is_meshed_where_it_lies(api):
    values = np.array([[-1, 2, 3], [4, 5, 6], [7, 8, 19]], np.int16)
    file = tiff_bytes(values, UTM | {42113: "-1"})
    mesh = api.post(HEIGHTFIELD, file, tolerance=0).json()
    assert [500075, 3999990, 3] in mesh["vertices"] and [500015, 3999950, 7] in mesh["vertices"]
    assert min(z for _, _, z in mesh["vertices"]) == 2
    turned_raster = tiff_bytes(values, {34264: (3, 4, 0, 0, 4, -3, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1)})
    refused(api, turned_raster, "north up", path=HEIGHTFIELD)


def test_plain_and_bad_tiffs(api):
    stack = noise((5, 6, 7), "u2")
    for options in {"imagej": True}, {"photometric": "minisblack", "compression": "zlib", "byteorder": ">"}:
        record, got = read(api, tiff_bytes(stack, **options))
        assert "affine" not in record and "stacked" in record["warnings"][0] and np.array_equal(got, stack)
    check_raster(api, tiff_bytes(stack, UTM, photometric="minisblack"), stack[0], "further pages")
    palette = Image.fromarray(noise((5, 6, 3), "u1")).quantize()
    file = io.BytesIO()
    palette.save(file, "TIFF", compression="tiff_lzw")
    assert (read(api, file.getvalue())[1] == np.asarray(palette.convert("RGBA"))).all()
    refused(api, tiff_bytes(noise((40, 40)))[:-100], "truncated")
    refused(api, b"II*\0" + bytes(100), "header")
    refused(api, tiff_bytes(np.ones((4, 4), np.complex64)), "float32")


def test_a_filter_passes_the_place_on(api):
    values, affine = phantom()
    blur = {"volume.job": "filter", "volume.kind": "gaussian", "volume.sigma": 0.5}
    series = zipped(dicom_series(values, affine))
    mesh = api.post(ISOSURFACE, series, level=300, inside="above", format="npz", **blur).npz()
    assert np.linalg.norm(mesh["vertices"] - [30, -10, 700], axis=1) == pytest.approx(10, abs=0.3)
    median = {"heights.job": "filter", "heights.kind": "median", "heights.radius": 1}
    flat = api.post(HEIGHTFIELD, tiff_bytes(np.ones((3, 3), np.int16), UTM), **median).json()
    assert [500075, 3999990, 1] in flat["vertices"]
