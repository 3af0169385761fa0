// The geometry of a stack of frames. Only their positions count, and not file names, instance numbers or
// slice thickness. The step from slice to slice is a whole vector, so a tilted gantry gives a sheared affine.
#include <stdlib.h>

#include "protocol/archives/checksum.h"
#include "protocol/volumes/dicom/frames.h"

// Resampling makes no more than this many slices for each that there is.
enum { MOST_GROWTH = 8 };

static const double SAME_POSITION = 1e-3; // millimetres
// A slice may lie this far from an even step, as a share of a step or in millimetres: scanners round
// positions.
static const double UNEVEN_SHARE = 0.02, ROUNDING = 0.011;

static int compare(double a, double b) {
    return isnan(a) || isnan(b) ? (isnan(a) != 0) - (isnan(b) != 0) : (a > b) - (a < b);
}

static int compare_texts(Bytes a, Bytes b) {
    return a.size != b.size ? compare((double)a.size, (double)b.size)
           : a.size         ? memcmp(a.data, b.data, a.size)
                            : 0;
}

// The order of frames that share a position, or that have none.
static int by_turn(const void *left, const void *right) {
    const Frame *a = left, *b = right;
    const DicomFile *ours = a->file, *theirs = b->file;
    const int orders[] = {compare(a->plane.time, b->plane.time),
                          compare(ours->echo, theirs->echo),
                          compare(ours->acquisition, theirs->acquisition),
                          compare_texts(ours->image_type, theirs->image_type),
                          compare(ours->instance_number, theirs->instance_number),
                          compare_texts(ours->instance, theirs->instance),
                          compare((double)a->index, (double)b->index),
                          compare((double)a->listed, (double)b->listed)};
    size_t key = 0;
    while (key + 1 < COUNT_OF(orders) && orders[key] == 0) {
        key++;
    }
    return orders[key];
}

static int by_height(const void *left, const void *right) {
    return compare(((const Frame *)left)->height, ((const Frame *)right)->height);
}

static int by_value(const void *left, const void *right) {
    return compare(*(const double *)left, *(const double *)right);
}

static void sort_frames(Frames *frames, DVec3 normal, VolumeReading *reading) {
    Frame *items = frames->items;
    if (!items->placed) {
        reading_warn(reading,
                     "the images give no position or no orientation, so left and right are not known; they "
                     "were stacked by their numbers");
        qsort(items, frames->count, sizeof *items, by_turn);
    }
    const double step = clamp_f64(fabs(frame_step(&items->plane)), 10 * SAME_POSITION, 1e15);
    for (size_t index = 0; index < frames->count; index++) {
        items[index].position =
            items->placed ? items[index].position : dvec3_scale(normal, (double)index * step);
        items[index].height = dvec3_dot(items[index].position, normal);
    }
    qsort(items, frames->count, sizeof *items, by_height);
}

static uint32_t checksum_of(DicomFile *file) {
    file->checksum = file->checksum ? file->checksum : crc32_continue(0, file->whole) | 1;
    return file->checksum;
}

// A file that is in the zip twice. Anonymisers may give all files one UID, so whole files are compared.
static bool is_copy(const Frame *a, const Frame *b) {
    return a->index == b->index && a->file->whole.size == b->file->whole.size &&
           checksum_of(a->file) == checksum_of(b->file);
}

// A segmentation's segments make a fourth axis, though each has its own positions.
static bool keep_segment(Frames *frames, VolumeReading *reading) {
    size_t kept = 0;
    double most = 1;
    for (size_t index = 0; index < frames->count; index++) {
        const Frame frame = frames->items[index];
        const double segment = frame.plane.segment >= 1 ? frame.plane.segment : 1;
        most = max_f64(most, segment);
        if (segment - 1 == (double)reading->choice.timepoint) {
            frames->items[kept++] = frame;
        }
    }
    frames->count = kept;
    return reading_check_timepoint(reading, most) &&
           (kept > 0 ||
            FAIL(reading->error, ERROR_INVALID,
                 "timepoint: that segment is empty; pick another of the %.0f, numbered from 0", most));
}

// Frames that share a position make a fourth axis.
static bool keep_timepoint(Frames *frames, VolumeReading *reading) {
    Frame *items = frames->items;
    size_t kept = 0, most = 0, fewest = SIZE_MAX;
    for (size_t first = 0, end = 0; first < frames->count; first = end) {
        while (end < frames->count && items[end].height - items[first].height < SAME_POSITION) {
            end++;
        }
        qsort(items + first, end - first, sizeof *items, by_turn);
        size_t count = 1;
        for (size_t index = first + 1; index < end; index++) {
            if (is_copy(&items[first + count - 1], &items[index])) {
                reading_warn(reading, "copies of files were left out");
            } else {
                items[first + count++] = items[index];
            }
        }
        most = max_u64(most, count);
        fewest = min_u64(fewest, count);
        if (reading->choice.timepoint < count) {
            items[kept++] = items[first + reading->choice.timepoint];
        }
    }
    frames->count = kept;
    if (fewest < most) {
        reading_warn(reading,
                     "some positions have %zu images and some have %zu, so acquisitions overlap or images "
                     "are missing",
                     most, fewest);
    }
    return reading_check_timepoint(reading, (double)most);
}

// ---- Even steps

// `line` is the move for each millimetre of height.
static bool check_in_line(const Frames *frames, DVec3 line, double pixel, Error *error) {
    const Frame *first = frames->items;
    for (const Frame *frame = first; frame < first + frames->count; frame++) {
        const DVec3 expected = dvec3_add_scaled(first->position, line, frame->height - first->height);
        const double off = dvec3_length(dvec3_sub(frame->position, expected));
        if (off > max_f64(pixel / 2, ROUNDING)) {
            return FAIL(
                error, ERROR_UNSUPPORTED,
                "the DICOM slices do not lie along one line: slice %zu is %.3g mm to the side; send each "
                "block of slices on its own",
                (size_t)(frame - first), off);
        }
    }
    return true;
}

static bool is_even(const Frames *frames, double extent) {
    const double step = extent / (double)(frames->count - 1);
    const double allowed = clamp_f64(ROUNDING, UNEVEN_SHARE * step, step / 4);
    for (size_t index = 0; index < frames->count; index++) {
        if (fabs(frames->items[index].height - frames->items->height - (double)index * step) > allowed) {
            return false;
        }
    }
    return true;
}

// The mean of the gaps near the lower quartile. It is the true step if slices are missing, and the finer one
// if the scan changes its step part of the way.
static double usual_gap(const double *sorted, size_t count) {
    const double quartile = sorted[count / 4];
    double sum = 0, near = 0;
    for (size_t index = 0; index < count; index++) {
        if (fabs(sorted[index] - quartile) <= quartile / 10) {
            sum += sorted[index];
            near++;
        }
    }
    return sum / near;
}

static bool resample(const Frames *frames, double extent, RawVolume *raw, VolumeReading *reading) {
    const Frame *items = frames->items;
    const size_t gap_count = frames->count - 1;
    double *gaps = pool_alloc(&reading->scratch, gap_count, sizeof *gaps, reading->error);
    if (!gaps) {
        return false;
    }
    for (size_t index = 0; index < gap_count; index++) {
        gaps[index] = items[index + 1].height - items[index].height;
    }
    qsort(gaps, gap_count, sizeof *gaps, by_value);
    const size_t steps =
        (size_t)clamp_f64(round(extent / usual_gap(gaps, gap_count)), 1, (double)(MOST_GROWTH * gap_count));
    SliceBlend *blends = pool_alloc(&reading->scratch, steps + 1, sizeof *blends, reading->error);
    if (!blends) {
        return false;
    }
    const double step = extent / (double)steps, snap = clamp_f64(ROUNDING, 0, UNEVEN_SHARE * step);
    for (size_t k = 0, slice = 0; k <= steps; k++) {
        const double height = items->height + (double)k * step;
        while (slice < gap_count && items[slice + 1].height <= height + snap) {
            slice++;
        }
        const double above = height - items[slice].height;
        const bool between = slice < gap_count && above > snap;
        blends[k] =
            (SliceBlend){slice, between ? above / (items[slice + 1].height - items[slice].height) : 0};
    }
    raw->blends = blends;
    raw->shape[2] = steps + 1;
    reading_warn(reading,
                 "the %zu slices are uneven, from %.4g to %.4g mm apart, and were resampled to %zu at even "
                 "steps of %.4g mm",
                 frames->count, gaps[0], gaps[gap_count - 1], steps + 1, step);
    return true;
}

// From a segment's first frame to its last; or infinity if two overlap. Each gap is counted on its own, so
// that the rounding of positions does not add up.
static double count_steps(const Frames *frames) {
    const Frame *items = frames->items;
    double least = INFINITY, steps = 0;
    for (size_t index = 1; index < frames->count; index++) {
        least = min_f64(least, items[index].height - items[index - 1].height);
    }
    const double stated = fabs(items->plane.slice_spacing),
                 step = stated > 0 && stated < 1.1 * least ? stated : least;
    for (size_t index = 1; index < frames->count; index++) {
        steps += round((items[index].height - items[index - 1].height) / step);
    }
    return least >= SAME_POSITION ? steps : INFINITY;
}

// A segmentation's missing slices are the blank one that follows its frames.
static bool fill_blanks(const Frames *frames, double extent, RawVolume *raw, VolumeReading *reading) {
    const Frame *items = frames->items;
    const double steps = count_steps(frames);
    if (!(steps < LONGEST_VOLUME_SIDE)) {
        return FAIL(reading->error, ERROR_UNSUPPORTED, "the segment's slices overlap, or are too many");
    }
    raw->shape[2] = (size_t)steps + 1;
    SliceBlend *blends = pool_alloc(&reading->scratch, raw->shape[2], sizeof *blends, reading->error);
    for (size_t k = 0; blends && k < raw->shape[2]; k++) {
        blends[k] = (SliceBlend){frames->count, 0};
    }
    for (size_t index = 0; blends && index < frames->count; index++) {
        const double place = (items[index].height - items->height) / extent * steps;
        if (fabs(place - round(place)) > 0.25) {
            return FAIL(reading->error, ERROR_UNSUPPORTED,
                        "the segment's slices are uneven; convert it to NIfTI or NRRD");
        }
        blends[(size_t)round(place)].slice = index;
    }
    raw->blends = blends;
    return blends != NULL;
}

static bool find_step(const Frames *frames, double pixel, RawVolume *raw, DVec3 *step,
                      VolumeReading *reading) {
    const Frame *first = frames->items, *last = first + frames->count - 1;
    const double extent = last->height - first->height;
    const DVec3 whole = dvec3_sub(last->position, first->position);
    const bool even = is_segmentation(frames)
                          ? fill_blanks(frames, extent, raw, reading)
                          : is_even(frames, extent) || resample(frames, extent, raw, reading);
    if (!even || !check_in_line(frames, dvec3_scale(whole, 1 / extent), pixel, reading->error)) {
        return false;
    }
    const double steps = (double)raw->shape[2] - 1;
    *step = dvec3(whole.x / steps, whole.y / steps, whole.z / steps);
    return true;
}

bool dicom_stack(Frames *frames, RawVolume *raw, Transform *affine, VolumeReading *reading) {
    const DVec3 normal = dvec3_unit(dvec3_cross(frames->items->across, frames->items->down));
    sort_frames(frames, normal, reading);
    if (!(is_segmentation(frames) ? keep_segment : keep_timepoint)(frames, reading)) {
        return false;
    }
    const Frame *first = frames->items;
    const DicomPlane *plane = &first->plane;
    const bool spaced = plane->spacing[0] > 0 && plane->spacing[1] > 0;
    if (!spaced) {
        reading_warn(reading, "the images give no pixel spacing, so 1 mm was assumed");
    }
    const double across = spaced ? plane->spacing[1] : 1, down = spaced ? plane->spacing[0] : 1;
    *raw = (RawVolume){.shape = {(size_t)first->file->columns, (size_t)first->file->rows, frames->count},
                       .i_step = 1,
                       .j_step = (size_t)first->file->columns * first->file->tiles};
    DVec3 step = dvec3_scale(normal, plane->thickness > 0 ? plane->thickness : fabs(frame_step(plane)));
    if (frames->count > 1 && !find_step(frames, min_f64(across, down), raw, &step, reading)) {
        return false;
    }
    *affine = transform_with_axes(
        (DVec3[]){dvec3_scale(first->across, across), dvec3_scale(first->down, down), step});
    affine->offset = first->position;
    return samples_check_shape((double[]){first->file->columns, first->file->rows, (double)raw->shape[2]},
                               divide_up((size_t)first->file->bits_allocated, 8), reading);
}
