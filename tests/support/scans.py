"""Scans, written by the libraries that usually write them."""

import io
import zipfile

import nibabel
import nrrd
import numpy as np
import pydicom
from pydicom import uid

PATIENT = "Quillfeather^Zebedee"
LPS = np.diag([-1.0, -1, 1, 1])
# A CT with a tilted gantry, in RAS.
TILTED = np.array([[-0.75, 0, 0, 60], [0, -0.8, 0, 20.5], [0, -0.6, 2.5, 700], [0, 0, 0, 1]])


def zipped(members, compression=zipfile.ZIP_DEFLATED):
    """Of a dict, or of a list whose members get names that hold the patient's."""
    if not isinstance(members, dict):
        members = {f"{PATIENT}/I{at}": member for at, member in enumerate(members)}
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", compression) as archive:
        for name, member in members.items():
            archive.writestr(name, dicom_bytes(member) if isinstance(member, pydicom.Dataset) else member)
    return file.getvalue()


def nifti_image(values, affine, version=1, order="<"):
    kind = nibabel.Nifti1Image if version == 1 else nibabel.Nifti2Image
    return kind(values, affine, kind.header_class(endianness=order), dtype=values.dtype)


def nrrd_bytes(values, **header):
    file = io.BytesIO()
    nrrd.write(file, values, {name.replace("_", " "): value for name, value in header.items()})
    return file.getvalue()


def dataset(**attributes):
    made = pydicom.Dataset()
    made.update(attributes)
    return made


def decimals(values):
    return [f"{value:.8f}" for value in values]


def geometry(affine, k):
    """Slice k's position, orientation and spacing, as DICOM has them."""
    lps = LPS @ affine
    lengths = np.linalg.norm(lps[:3, :2], axis=0)
    return {
        "ImagePositionPatient": decimals(lps[:3] @ [0, 0, k, 1]),
        "ImageOrientationPatient": decimals((lps[:3, :2] / lengths).T.ravel()),
        "PixelSpacing": decimals(lengths[::-1]),
    }


def dicom_image(values, syntax=uid.ExplicitVRLittleEndian, **attributes):
    """`values` is columns x rows, or columns x rows x frames."""
    order = ">" if syntax == uid.ExplicitVRBigEndian else "<"
    image = dataset(
        SOPClassUID=uid.CTImageStorage,
        SOPInstanceUID="1.2.3.4",
        SeriesInstanceUID="1.2.3",
        Modality="CT",
        PatientName=PATIENT,
        SeriesDescription=PATIENT,
        Columns=values.shape[0],
        Rows=values.shape[1],
        SamplesPerPixel=1,
        PhotometricInterpretation="MONOCHROME2",
        BitsAllocated=8 * values.itemsize,
        BitsStored=8 * values.itemsize,
        HighBit=8 * values.itemsize - 1,
        PixelRepresentation=int(values.dtype.kind == "i"),
        PixelData=values.T.astype(values.dtype.newbyteorder(order)).tobytes(),
    )
    if values.ndim == 3:
        image.NumberOfFrames = values.shape[2]
    image.update(attributes)
    image.file_meta = pydicom.dataset.FileMetaDataset()
    image.file_meta.TransferSyntaxUID = syntax
    return image


def dicom_series(values, affine=TILTED, places=None, **attributes):
    """Instance numbers run against the positions."""
    return [
        dicom_image(values[..., k], **{"InstanceNumber": 999 - k, **geometry(affine, place), **attributes})
        for k, place in enumerate(range(values.shape[2]) if places is None else places)
    ]


def dicom_bytes(image):
    file = io.BytesIO()
    image.save_as(file, enforce_file_format=True)
    return file.getvalue()


def phantom():
    """The Hounsfield values and the affine of a ball of bone in air, 10 mm in radius about (30, -10, 700)."""
    affine = np.array([[-1.0, 0, 0, 46], [0, -0.96, 0, 5], [0, -0.28, 1.5, 684], [0, 0, 0, 1]])
    points = np.moveaxis(np.indices((32, 32, 28)), 0, -1) @ affine[:3, :3].T + affine[:3, 3]
    distance = np.linalg.norm(points - [30, -10, 700], axis=-1)
    return np.clip(300 + 400 * (10 - distance), -1000, 1600).astype(np.int16), affine
