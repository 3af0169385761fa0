// Siemens saves the slices of a functional or diffusion scan as the tiles of one square image. Their count
// and the way that they rise are in its private CSA header.
#include "protocol/volumes/dicom/frames.h"

// An entry has a name, five words, and then its items. An item has four words, of which the second is its
// length, and then a text that is padded to whole words.
enum { WORD = 4, ENTRY_HEAD = 64 + 5 * WORD, ITEM_HEAD = 4 * WORD };

// NaN for those that are missing.
static void csa_numbers(Bytes csa, const char *name, double *numbers, size_t count) {
    const uint8_t *entry =
        bytes_start_with(csa, "SV10") ? memmem(csa.data, csa.size, name, strlen(name) + 1) : NULL;
    size_t at = entry ? (size_t)(entry - csa.data) + ENTRY_HEAD : csa.size;
    for (size_t index = 0; index < count; index++) {
        Bytes text = {0};
        if (at + ITEM_HEAD <= csa.size) {
            uint32_t length;
            memcpy(&length, csa.data + at + WORD, sizeof length);
            at += ITEM_HEAD;
            text = bytes_of(csa.data + at, min_u64(length, csa.size - at));
            at += divide_up(text.size, WORD) * WORD;
        }
        numbers[index] = dicom_take_number(&text);
    }
}

const char *dicom_mosaic_split(DicomFile *file) {
    if (file->image_type.size == 0 || !memmem(file->image_type.data, file->image_type.size, "MOSAIC", 6)) {
        return NULL;
    }
    DicomPlane *plane = &file->plane;
    double count, normal[3];
    csa_numbers(file->csa, "NumberOfImagesInMosaic", &count, 1);
    csa_numbers(file->csa, "SliceNormalVector", normal, 3);
    const DVec3 across = vector_at(plane->orientation), down = vector_at(plane->orientation + 3);
    const double tiles = ceil(sqrt(count)), rise = dvec3_dot(vector_at(normal), dvec3_cross(across, down));
    if (!(count >= 1 && count == floor(count))) {
        return "is a Siemens mosaic that has lost its CSA header; convert it to NIfTI, as dcm2niix does";
    }
    if (!(fmod(file->rows, tiles) == 0 && fmod(file->columns, tiles) == 0 && fabs(rise) > 0.5 &&
          file->frame_count == 1)) {
        return "is a Siemens mosaic whose size or orientation does not fit its CSA header; send it as the "
               "scanner saved it";
    }
    // The position is that of the whole image, as if it were centred on the first slice.
    const double margin = (1 - 1 / tiles) / 2;
    const DVec3 shift = dvec3_add_scaled(dvec3_scale(across, margin * file->columns * plane->spacing[1]),
                                         down, margin * file->rows * plane->spacing[0]);
    for (int axis = 0; axis < 3; axis++) {
        plane->position[axis] += dvec3_axis(shift, axis);
    }
    plane->slice_spacing = copysign(frame_step(plane), rise);
    file->tiles = (size_t)tiles;
    file->rows /= tiles;
    file->columns /= tiles;
    file->frame_count = count;
    return NULL;
}
