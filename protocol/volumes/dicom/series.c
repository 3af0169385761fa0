// Sorts the frames of some DICOM files into stacks, and reads one. A stack is the frames of one series that
// share their size, spacing and orientation. Users know it as a series, which it nearly always is.
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "kernels/base/stop.h"
#include "protocol/volumes/dicom/frames.h"
#include "protocol/volumes/kind.h"

enum { MOST_STACKS = 1024, LISTING_SIZE = 320, MOST_LISTED = 12, LONGEST_MODALITY = 8 };

// Directions and spacings that differ by less than this are the same but for rounding.
static const double SAME_WITHIN = 1e-3;

typedef struct Stack {
    const Frame *first;
    size_t count;
} Stack;

// ---- Listing the frames

static Frame frame_of(DicomFile *file, size_t index) {
    Frame frame = {file, index, dicom_file_plane(file, index), .across = {1, 0, 0}, .down = {0, 1, 0}};
    const DVec3 position = vector_at(frame.plane.position), across = vector_at(frame.plane.orientation),
                down = vector_at(frame.plane.orientation + 3);
    const double area = dvec3_length(dvec3_cross(across, down));
    if (area > 0.5 && area < 2) {
        frame.across = dvec3_unit(across);
        frame.down = dvec3_unit(down);
        frame.placed = dvec3_length(position) < 1e15;
    }
    frame.position = frame.placed ? position : dvec3(0, 0, 0);
    return frame;
}

// Frames with no position of their own follow the first along its normal.
static bool add_frames(DicomFile *file, Frames *frames, VolumeReading *reading) {
    if (file->frame_count > (double)(DICOM_MOST_FRAMES - frames->count)) {
        return FAIL(reading->error, ERROR_TOO_LARGE, "there are more than %d DICOM frames",
                    DICOM_MOST_FRAMES);
    }
    const size_t count = (size_t)file->frame_count;
    if (!POOL_RESERVE(&reading->scratch, frames->items, frames->capacity, frames->count + count,
                      reading->error)) {
        return false;
    }
    Bytes offsets = file->frame_offsets;
    double first_offset = 0;
    for (size_t index = 0; index < count; index++) {
        Frame frame = frame_of(file, index);
        const double offset = dicom_take_number(&offsets);
        first_offset = index == 0 ? offset : first_offset;
        if (frame.placed && (index >= file->plane_count || isnan(file->planes[index].position[0]))) {
            if (index == 1 && isnan(offset) && !(fabs(frame.plane.slice_spacing) > 0) &&
                !(frame.plane.thickness > 0)) {
                reading_warn(reading, "the frames give no distance between them, so 1 mm was assumed");
            }
            const double along = isnan(offset - first_offset) ? (double)index * frame_step(&frame.plane)
                                                              : offset - first_offset;
            frame.position = dvec3_add_scaled(frame.position, dvec3_cross(frame.across, frame.down),
                                              clamp_f64(along, -1e15, 1e15));
        }
        frame.listed = frames->count;
        frames->items[frames->count++] = frame;
    }
    return true;
}

// Sets `refusal` for a file that is sound but of no use. In a zip, a damaged one with no mark is no DICOM.
static bool list_file(Bytes whole, bool alone, uint64_t *room, Frames *frames, const char **refusal,
                      VolumeReading *reading) {
    DicomFile *file = pool_alloc(&reading->scratch, 1, sizeof *file, reading->error);
    if (!file) {
        return false;
    }
    if (!dicom_file_read(whole, room, file, reading)) {
        *refusal = "is not DICOM after all";
        return !alone && !dicom_has_mark(whole) && file->rows == 0 &&
               reading->error->code == ERROR_UNREADABLE;
    }
    file->frame_count = file->frame_count >= 1 ? floor(file->frame_count) : 1;
    *refusal = dicom_pixels_refusal(file);
    *refusal = *refusal ? *refusal : dicom_mosaic_split(file);
    return *refusal || (dicom_pixels_check(file, reading) && add_frames(file, frames, reading));
}

static bool list_frames(const Bytes *files, size_t count, Frames *frames, VolumeReading *reading) {
    uint64_t room = reading->limits->max_upload;
    const char *last_refusal = "";
    for (size_t index = 0; index < count; index++) {
        const char *refusal = NULL;
        if (!list_file(files[index], count == 1, &room, frames, &refusal, reading)) {
            return count > 1 && FAIL_WITHIN(reading->error, "DICOM file %zu of the zip", index + 1);
        }
        if (refusal) {
            last_refusal = refusal;
            reading_warn(reading, "a DICOM file was left out: it %s", refusal);
        }
    }
    return frames->count > 0 ||
           FAIL(reading->error, ERROR_UNSUPPORTED, "%s %s",
                count > 1 ? "no file in the zip can be read; the last" : "the DICOM file", last_refusal);
}

// ---- Choosing a stack

static double series_number(const DicomFile *file) {
    return fabs(file->series_number) < 1e12 ? file->series_number : 0;
}

static bool same_series(const Frame *a, const Frame *b) {
    return bytes_equal(a->file->series, b->file->series) &&
           (a->file->series.size > 0 || series_number(a->file) == series_number(b->file));
}

static bool same_stack(const Frame *a, const Frame *b) {
    const double *ours = a->plane.spacing, *theirs = b->plane.spacing;
    return a->file->rows == b->file->rows && a->file->columns == b->file->columns &&
           a->file->tiles == b->file->tiles && a->placed == b->placed &&
           bytes_equal(a->file->modality, b->file->modality) &&
           dvec3_largest(dvec3_sub(a->across, b->across)) < SAME_WITHIN &&
           dvec3_largest(dvec3_sub(a->down, b->down)) < SAME_WITHIN &&
           !(fabs(ours[0] - theirs[0]) > SAME_WITHIN * fabs(ours[0])) &&
           !(fabs(ours[1] - theirs[1]) > SAME_WITHIN * fabs(ours[1])) && same_series(a, b);
}

static int by_series_number(const void *left, const void *right) {
    const Frame *a = ((const Stack *)left)->first, *b = ((const Stack *)right)->first;
    const double ours = series_number(a->file), theirs = series_number(b->file);
    return ours != theirs ? (ours < theirs ? -1 : 1) : (a > b) - (a < b);
}

static bool find_stacks(Frames *frames, Stack *stacks, size_t *count, Error *error) {
    *count = 0;
    for (Frame *frame = frames->items; frame < frames->items + frames->count; frame++) {
        size_t stack = 0;
        while (stack < *count && !same_stack(stacks[stack].first, frame)) {
            stack++;
        }
        if (stack == MOST_STACKS) {
            return FAIL(error, ERROR_TOO_LARGE, "there are more than %d DICOM series; send one", MOST_STACKS);
        }
        if (stack == *count) {
            stacks[(*count)++] = (Stack){.first = frame};
        }
        frame->stack = stack;
        stacks[stack].count++;
        if (!stop_check(error)) {
            return false;
        }
    }
    qsort(stacks, *count, sizeof *stacks, by_series_number);
    return true;
}

// A screenshot or a report beside a scan, or a localizer that is filed within one.
static bool is_by_product(const Stack *stack, const Stack *stacks, size_t count) {
    for (const Stack *other = stacks; other < stacks + count; other++) {
        if (other->first->placed && (!stack->first->placed || (stack->count == 1 && other->count > 1 &&
                                                               same_series(stack->first, other->first)))) {
            return true;
        }
    }
    return false;
}

// A modality is a short code. Anything else there is not quoted.
static Bytes modality_of(const DicomFile *file) {
    bool is_code = file->modality.size > 0 && file->modality.size <= LONGEST_MODALITY;
    for (size_t at = 0; is_code && at < file->modality.size; at++) {
        is_code = isupper(file->modality.data[at]);
    }
    return is_code ? file->modality : bytes_of_text("unknown");
}

// An error has room for only so many, so in a long list single images give way.
static bool refuse_choice(const Stack *stacks, size_t count, Error *error) {
    char listing[LISTING_SIZE + 80] = "";
    size_t length = 0, listed = 0;
    for (size_t index = 0; index < count && length < LISTING_SIZE; index++) {
        const DicomFile *file = stacks[index].first->file;
        const Bytes modality = modality_of(file);
        if (stacks[index].count > 1 || listed + count - index <= MOST_LISTED) {
            length += sprintf(listing + length, "%s%zu: %.*s #%.0f, %.0fx%.0fx%zu", listed++ ? "; " : "",
                              index + 1, (int)modality.size, modality.data, series_number(file),
                              file->columns, file->rows, stacks[index].count);
        }
    }
    return FAIL(error, ERROR_INVALID,
                "there %s %zu DICOM series; pick one with POST /v1/arrays?series=N, where N is %s%s",
                count == 1 ? "is" : "are", count, listing, listed < count ? "; or one not listed" : "");
}

static bool choose_stack(Frames *frames, VolumeReading *reading) {
    Stack *stacks = pool_alloc(&reading->scratch, MOST_STACKS, sizeof *stacks, reading->error);
    size_t count, candidates = 0, chosen = reading->choice.series;
    if (!stacks || !find_stacks(frames, stacks, &count, reading->error)) {
        return false;
    }
    for (size_t index = 0; reading->choice.series == 0 && index < count; index++) {
        if (!is_by_product(&stacks[index], stacks, count)) {
            chosen = index + 1;
            candidates++;
        }
    }
    if (candidates > 1 || chosen == 0 || chosen > count) {
        return refuse_choice(stacks, count, reading->error);
    }
    const size_t stack = stacks[chosen - 1].first->stack, all = frames->count;
    frames->count = 0;
    for (size_t index = 0; index < all; index++) {
        if (frames->items[index].stack == stack) {
            frames->items[frames->count++] = frames->items[index];
        }
    }
    if (count > 1) {
        reading_warn(reading,
                     "series %zu of %zu was read; images of other series, sizes or directions left out: %zu",
                     chosen, count, all - frames->count);
    }
    return true;
}

bool dicom_read(const Bytes *files, size_t count, VolumeReading *reading) {
    Frames frames = {0};
    RawVolume raw = {0};
    Transform to_lps;
    return list_frames(files, count, &frames, reading) && choose_stack(&frames, reading) &&
           dicom_stack(&frames, &raw, &to_lps, reading) && dicom_pixels(&frames, &raw, reading) &&
           samples_gather(&raw, affine_scaled(&to_lps, dvec3(-1, -1, 1)), reading);
}
