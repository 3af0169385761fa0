// NIfTI-1 and NIfTI-2, as single files in either byte order. Where the standard leaves a choice, this does as
// nibabel does.
#include "kernels/arrays/elements.h"
#include "protocol/volumes/kind.h"
#include "protocol/volumes/samples.h"

// The two versions have the same fields, at other places and in other types.
typedef enum NiftiField {
    DIM,
    DATATYPE,
    PIXDIM,
    VOX_OFFSET,
    SCALE, // slope, intercept
    UNITS,
    FORM_CODES, // qform's, sform's
    QUATERNION, // b, c, d, and then the offset
    SFORM,
    FIELD_COUNT,
} NiftiField;

static const struct {
    uint16_t at;
    DType dtype;
} LAYOUTS[2][FIELD_COUNT] = {
    {{40, DTYPE_INT16},
     {70, DTYPE_INT16},
     {76, DTYPE_FLOAT32},
     {108, DTYPE_FLOAT32},
     {112, DTYPE_FLOAT32},
     {123, DTYPE_UINT8},
     {252, DTYPE_INT16},
     {256, DTYPE_FLOAT32},
     {280, DTYPE_FLOAT32}},
    {{16, DTYPE_INT64},
     {12, DTYPE_INT16},
     {104, DTYPE_FLOAT64},
     {168, DTYPE_INT64},
     {176, DTYPE_FLOAT64},
     {500, DTYPE_UINT32},
     {344, DTYPE_INT32},
     {352, DTYPE_FLOAT64},
     {400, DTYPE_FLOAT64}},
};

static const struct {
    int code;
    DType dtype;
    size_t channels;
} DATATYPES[] = {
    {2, DTYPE_UINT8, 0},    {4, DTYPE_INT16, 0},    {8, DTYPE_INT32, 0},     {16, DTYPE_FLOAT32, 0},
    {64, DTYPE_FLOAT64, 0}, {128, DTYPE_UINT8, 3},  {256, DTYPE_INT8, 0},    {512, DTYPE_UINT16, 0},
    {768, DTYPE_UINT32, 0}, {1024, DTYPE_INT64, 0}, {1280, DTYPE_UINT64, 0}, {2304, DTYPE_UINT8, 4},
};

enum { MOST_AXES = 7, EXTENSION_FLAG_SIZE = 4, UNIT_METRE = 1, UNIT_MICRON = 3 };

typedef struct Nifti {
    Bytes file;
    bool big_endian, second;
    double shape[3], volumes;
} Nifti;

static double field(const Nifti *nifti, NiftiField name, size_t index) {
    const DType dtype = LAYOUTS[nifti->second][name].dtype;
    const size_t width = dtype_size(dtype);
    const uint8_t *from = nifti->file.data + LAYOUTS[nifti->second][name].at + index * width;
    union {
        double widest;
        uint8_t bytes[sizeof(double)];
    } value = {0};
    for (size_t at = 0; at < width; at++) {
        value.bytes[at] = from[nifti->big_endian ? width - 1 - at : at];
    }
    return element_load(&value, dtype, 0);
}

static DVec3 vector_field(const Nifti *nifti, NiftiField name, size_t first) {
    return dvec3(field(nifti, name, first), field(nifti, name, first + 1), field(nifti, name, first + 2));
}

// ---- The affine

static Transform voxel_scaling(const Nifti *nifti) {
    double sizes[3];
    for (size_t axis = 0; axis < 3; axis++) {
        const double size = fabs(field(nifti, PIXDIM, axis + 1));
        sizes[axis] = size > 0 && size < INFINITY ? size : 1;
    }
    return (Transform){.rows = {{sizes[0], 0, 0}, {0, sizes[1], 0}, {0, 0, sizes[2]}}};
}

static Transform sform_of(const Nifti *nifti) {
    return (Transform){
        {vector_field(nifti, SFORM, 0), vector_field(nifti, SFORM, 4), vector_field(nifti, SFORM, 8)},
        {field(nifti, SFORM, 3), field(nifti, SFORM, 7), field(nifti, SFORM, 11)}};
}

static Transform qform_of(const Nifti *nifti) {
    Transform scaling = voxel_scaling(nifti);
    scaling.rows[2].z *= field(nifti, PIXDIM, 0) < 0 ? -1 : 1;
    // The scalar part is not stored. Near a half turn, what is left for it is only the others' rounding.
    const DVec3 vector = vector_field(nifti, QUATERNION, 0);
    const double left = 1 - dvec3_dot(vector, vector), rounding = 3 * (nifti->second ? 0x1p-52 : 0x1p-23);
    Transform turn = transform_quaternion(vector, left > rounding ? sqrt(left) : 0);
    turn.offset = vector_field(nifti, QUATERNION, 3);
    return transform_then(&scaling, &turn);
}

// Analyze's convention: centred, with i running to the patient's left.
static Transform centred(const Nifti *nifti) {
    Transform affine = voxel_scaling(nifti);
    affine.rows[0].x *= -1;
    const double *shape = nifti->shape;
    affine.offset =
        transform_direction(&affine, dvec3((1 - shape[0]) / 2, (1 - shape[1]) / 2, (1 - shape[2]) / 2));
    return affine;
}

static Transform affine_of(const Nifti *nifti, VolumeReading *reading) {
    const Transform sform = sform_of(nifti), qform = qform_of(nifti);
    const bool has_qform = field(nifti, FORM_CODES, 0) > 0 && affine_is_usable(&qform),
               claims_sform = field(nifti, FORM_CODES, 1) > 0,
               has_sform = claims_sform && affine_is_usable(&sform);
    if (claims_sform && !has_sform) {
        reading_warn(reading, "the sform was left out: it is not finite, or it flattens the volume");
    }
    if (has_sform && has_qform &&
        (transform_determinant(&sform) < 0) != (transform_determinant(&qform) < 0)) {
        reading_warn(reading,
                     "the sform and the qform mirror each other, so left and right are in doubt; the "
                     "sform was used");
    }
    if (!has_sform && !has_qform) {
        reading_warn(reading,
                     "the file has no sform or qform, so left and right are not known; it was centred, "
                     "with i running to the left");
    }
    const Transform affine = has_sform ? sform : has_qform ? qform : centred(nifti);
    const uint32_t unit = (uint32_t)field(nifti, UNITS, 0) % 8;
    const double millimetres = unit == UNIT_METRE ? 1e3 : unit == UNIT_MICRON ? 1e-3 : 1;
    return affine_scaled(&affine, dvec3(millimetres, millimetres, millimetres));
}

// ---- The samples

static size_t header_size(const Nifti *nifti) {
    return nifti->second ? NIFTI2_HEADER_SIZE : NIFTI1_HEADER_SIZE;
}

static bool read_header(Bytes file, Nifti *nifti, Error *error) {
    const bool big_endian = file.data[0] == 0;
    *nifti = (Nifti){file, big_endian, .second = file.data[big_endian ? 2 : 1] == 2, {1, 1, 1}, 1};
    if (file.size < header_size(nifti)) {
        return FAIL(error, ERROR_UNREADABLE,
                    "the NIfTI file is truncated: it ends at byte %zu, in its header", file.size);
    }
    if (file.data[nifti->second ? 5 : 345] != '+') {
        return FAIL(
            error, ERROR_UNSUPPORTED,
            "this NIfTI or Analyze header keeps its samples in another file, which is never opened; save "
            "the pair as one .nii file");
    }
    const double axes = field(nifti, DIM, 0);
    if (axes < 1 || axes > MOST_AXES) {
        return FAIL(error, ERROR_UNREADABLE, "the NIfTI header gives %.0f axes; it must have 1 to 7", axes);
    }
    for (size_t axis = 0; axis < (size_t)axes; axis++) {
        const double size = field(nifti, DIM, axis + 1);
        if (axis < 3) {
            nifti->shape[axis] = size;
        } else {
            nifti->volumes *= max_f64(size, 1);
        }
    }
    return true;
}

static bool read_type(const Nifti *nifti, RawSlice *slice, size_t *channels, Error *error) {
    const int code = (int)field(nifti, DATATYPE, 0);
    size_t row = 0;
    while (row < COUNT_OF(DATATYPES) && DATATYPES[row].code != code) {
        row++;
    }
    if (row == COUNT_OF(DATATYPES)) {
        return FAIL(error, ERROR_UNSUPPORTED,
                    "the NIfTI datatype is %d%s; it must be an integer, float32, float64, RGB or RGBA", code,
                    code == 32 || code == 1792 || code == 2048 ? ", which is complex" : "");
    }
    *channels = DATATYPES[row].channels;
    const double slope = field(nifti, SCALE, 0), intercept = field(nifti, SCALE, 1);
    const bool scaled = isfinite(slope) && slope != 0 && *channels == 0;
    *slice = (RawSlice){.dtype = DATATYPES[row].dtype,
                        .big_endian = nifti->big_endian,
                        .slope = scaled ? slope : 1,
                        .intercept = scaled && isfinite(intercept) ? intercept : 0};
    return true;
}

bool nifti_read(Bytes file, VolumeReading *reading) {
    Nifti nifti;
    RawSlice first;
    RawVolume raw = {.channel_step = 1};
    if (!read_header(file, &nifti, reading->error) ||
        !read_type(&nifti, &first, &raw.channels, reading->error)) {
        return false;
    }
    raw.i_step = max_u64(raw.channels, 1);
    const size_t sample_size = raw.i_step * dtype_size(first.dtype);
    if (!samples_check_shape(nifti.shape, sample_size, reading)) {
        return false;
    }
    const double offset = field(&nifti, VOX_OFFSET, 0),
                 earliest = (double)header_size(&nifti) + EXTENSION_FLAG_SIZE;
    const double start = offset >= (double)header_size(&nifti) ? floor(offset) : earliest;
    const double volume_size = nifti.shape[0] * nifti.shape[1] * nifti.shape[2] * (double)sample_size;
    if (start + volume_size * nifti.volumes > (double)file.size) {
        return FAIL(reading->error, ERROR_UNREADABLE,
                    "the NIfTI header calls for %.17g bytes, but the file has %zu; is it truncated?",
                    start + volume_size * nifti.volumes, file.size);
    }
    if (!reading_check_timepoint(reading, nifti.volumes)) {
        return false;
    }
    for (size_t axis = 0; axis < 3; axis++) {
        raw.shape[axis] = (size_t)nifti.shape[axis];
    }
    raw.j_step = raw.i_step * raw.shape[0];
    first.data = file.data + (size_t)start + (size_t)volume_size * reading->choice.timepoint;
    return samples_repeat_slice(&raw, first, raw.j_step * raw.shape[1], reading) &&
           samples_gather(&raw, affine_of(&nifti, reading), reading);
}
