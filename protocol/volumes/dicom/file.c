// The encoding is that of DICOM PS3.5, chapter 7.
#include "protocol/volumes/dicom/file.h"

#include <ctype.h>

#include "kernels/base/stop.h"
#include "protocol/archives/inflate.h"
#include "protocol/text/number.h"
#include "protocol/volumes/kind.h"

#define UNDEFINED_LENGTH UINT32_MAX
#define ITEM 0xFFFEE000
#define ITEM_END 0xFFFEE00D
#define SEQUENCE_END 0xFFFEE0DD

enum {
    DEEPEST_NESTING = 64,
    META_GROUP = 2,
    MODALITY_LUT = 0x00283000,
    SHARED_GROUPS = 0x52009229,
    PER_FRAME_GROUPS = 0x52009230,
    FLOAT_PIXELS = 0x7FE00008,
    DOUBLE_PIXELS = 0x7FE00009,
    PIXELS = 0x7FE00010,
};

// Sequences whose items add to the plane around them: a frame's content, position, orientation, pixel
// measures, value transformation and segment, and a gamma camera's detector. Private ones repeat these tags
// with other values, and are not entered.
static const uint32_t PLANE_SEQUENCES[] = {0x00209111, 0x00209113, 0x00209116, 0x00289110,
                                           0x00289145, 0x00540022, 0x0062000A};

typedef enum ValueForm { AS_TEXT, AS_DECIMALS, AS_UINT16, AS_UINT32 } ValueForm;

typedef struct Attribute {
    uint32_t tag;
    ValueForm form;
    size_t offset, size;
} Attribute;

#define OF(Struct, member) offsetof(Struct, member), sizeof((Struct *)0)->member

static const Attribute OF_FILE[] = {
    {0x00020010, AS_TEXT, OF(DicomFile, syntax)},
    {0x00080008, AS_TEXT, OF(DicomFile, image_type)},
    {0x00080018, AS_TEXT, OF(DicomFile, instance)},
    {0x00080060, AS_TEXT, OF(DicomFile, modality)},
    {0x00180086, AS_DECIMALS, OF(DicomFile, echo)},
    {0x0020000E, AS_TEXT, OF(DicomFile, series)},
    {0x00200011, AS_DECIMALS, OF(DicomFile, series_number)},
    {0x00200012, AS_DECIMALS, OF(DicomFile, acquisition)},
    {0x00200013, AS_DECIMALS, OF(DicomFile, instance_number)},
    {0x00280002, AS_UINT16, OF(DicomFile, samples_per_pixel)},
    {0x00280004, AS_TEXT, OF(DicomFile, photometric)},
    {0x00280008, AS_DECIMALS, OF(DicomFile, frame_count)},
    {0x00280010, AS_UINT16, OF(DicomFile, rows)},
    {0x00280011, AS_UINT16, OF(DicomFile, columns)},
    {0x00280100, AS_UINT16, OF(DicomFile, bits_allocated)},
    {0x00280101, AS_UINT16, OF(DicomFile, bits_stored)},
    {0x00280103, AS_UINT16, OF(DicomFile, is_signed)},
    {0x00291010, AS_TEXT, OF(DicomFile, csa)},
    {0x3004000C, AS_TEXT, OF(DicomFile, frame_offsets)},
    {0},
};

// Of two that fill one member, the later tag wins.
static const Attribute OF_PLANE[] = {
    {0x00180050, AS_DECIMALS, OF(DicomPlane, thickness)},
    {0x00180088, AS_DECIMALS, OF(DicomPlane, slice_spacing)},
    {0x00181164, AS_DECIMALS, OF(DicomPlane, spacing)}, // at an X-ray's detector
    {0x00200032, AS_DECIMALS, OF(DicomPlane, position)},
    {0x00200037, AS_DECIMALS, OF(DicomPlane, orientation)},
    {0x00200100, AS_DECIMALS, OF(DicomPlane, time)},
    {0x00209128, AS_UINT32, OF(DicomPlane, time)},
    {0x00280030, AS_DECIMALS, OF(DicomPlane, spacing)},
    {0x00281052, AS_DECIMALS, OF(DicomPlane, intercept)},
    {0x00281053, AS_DECIMALS, OF(DicomPlane, slope)},
    {0x0062000B, AS_UINT16, OF(DicomPlane, segment)},
    {0x3004000E, AS_DECIMALS, OF(DicomPlane, slope)}, // of a dose grid
    {0},
};

static const DicomPlane BLANK_PLANE = {
    {NAN, NAN, NAN}, {NAN, NAN, NAN, NAN, NAN, NAN}, {NAN, NAN}, NAN, NAN, NAN, NAN, NAN, NAN};

typedef struct Cursor {
    Bytes bytes;
    size_t at;
    bool implicit, big_endian;
    int depth;
    DicomFile *file;
    VolumeReading *reading;
} Cursor;

typedef struct Element {
    uint32_t tag, length;
    bool is_unknown; // if it is a sequence, its items are in implicit little-endian
} Element;

// ---- Values

static uint32_t number_at(const Cursor *cursor, size_t at, size_t size) {
    uint32_t value = 0;
    for (size_t index = 0; index < size; index++) {
        value = value << 8 | cursor->bytes.data[at + (cursor->big_endian ? index : size - 1 - index)];
    }
    return value;
}

static Bytes trimmed(Bytes text) {
    while (text.size > 0 && text.data[0] == ' ') {
        text = bytes_of(text.data + 1, text.size - 1);
    }
    while (text.size > 0 && text.data[text.size - 1] <= ' ') {
        text.size--;
    }
    return text;
}

double dicom_take_number(Bytes *text) {
    if (text->size == 0) {
        return NAN;
    }
    const uint8_t *separator = memchr(text->data, '\\', text->size);
    const size_t length = separator ? (size_t)(separator - text->data) : text->size,
                 taken = length + (separator != NULL);
    const Bytes word = trimmed(bytes_of(text->data, length));
    *text = bytes_of(text->data + taken, text->size - taken);
    // Software in some locales writes a decimal comma, which can mean nothing else here.
    char digits[64];
    const size_t size = min_u64(word.size, sizeof digits);
    for (size_t at = 0; at < size; at++) {
        digits[at] = (char)(word.data[at] == ',' ? '.' : word.data[at]);
    }
    double value = NAN;
    return size > 0 && number_parse(digits, digits + size, &value) == digits + size && isfinite(value) ? value
                                                                                                       : NAN;
}

static void take_attribute(const Cursor *cursor, Element element, const Attribute *table, void *owner) {
    while (table->tag && table->tag != element.tag) {
        table++;
    }
    if (!table->tag || element.length == 0) {
        return;
    }
    void *member = (char *)owner + table->offset;
    Bytes value = bytes_of(cursor->bytes.data + cursor->at, element.length);
    const size_t width = table->form == AS_UINT16 ? 2 : 4;
    if (table->form == AS_TEXT) {
        *(Bytes *)member = trimmed(value);
    } else if (table->form == AS_DECIMALS) {
        for (size_t index = 0; index < table->size / sizeof(double); index++) {
            ((double *)member)[index] = dicom_take_number(&value);
        }
    } else if (value.size >= width) {
        *(double *)member = number_at(cursor, cursor->at, width);
    }
}

// ---- Elements

static bool damaged(const Cursor *cursor) {
    return FAIL(cursor->reading->error, ERROR_UNREADABLE,
                "the DICOM file is truncated or damaged at byte %zu", cursor->at);
}

static bool looks_explicit(const Cursor *cursor) {
    const uint8_t *at = cursor->bytes.data + cursor->at;
    return cursor->bytes.size - cursor->at >= 8 && isupper(at[4]) && isupper(at[5]);
}

// Moves to the element's value. Some writers lapse into the implicit form within an explicit file.
static bool read_element(Cursor *cursor, Element *element) {
    const size_t start = cursor->at, left = cursor->bytes.size - start;
    if (left < 8) {
        return damaged(cursor);
    }
    const uint32_t group = number_at(cursor, start, 2);
    *element = (Element){.tag = group << 16 | number_at(cursor, start + 2, 2)};
    const char type[] = {(char)cursor->bytes.data[start + 4], (char)cursor->bytes.data[start + 5], '\0'};
    const bool is_explicit = !cursor->implicit && group != ITEM >> 16 && looks_explicit(cursor);
    const bool is_long = is_explicit && strstr("OB OD OF OL OV OW SQ SV UC UN UR UT UV", type);
    if (is_long && left < 12) {
        return damaged(cursor);
    }
    const size_t head = is_long ? 12 : 8, width = is_explicit && !is_long ? 2 : 4;
    element->length = number_at(cursor, start + head - width, width);
    element->is_unknown = is_explicit && strcmp(type, "UN") == 0;
    cursor->at += head;
    return element->length == UNDEFINED_LENGTH || element->length <= left - head || damaged(cursor);
}

static size_t end_of(const Cursor *cursor, Element element) {
    return element.length == UNDEFINED_LENGTH ? SIZE_MAX : cursor->at + element.length;
}

static DicomPlane *add_plane(const Cursor *cursor) {
    DicomFile *file = cursor->file;
    VolumeReading *reading = cursor->reading;
    if (file->plane_count == DICOM_MOST_FRAMES) {
        error_set(reading->error, ERROR_TOO_LARGE, "the DICOM file has more than %d frames",
                  DICOM_MOST_FRAMES);
        return NULL;
    }
    if (!POOL_RESERVE(&reading->scratch, file->planes, file->plane_capacity, file->plane_count + 1,
                      reading->error)) {
        return NULL;
    }
    file->planes[file->plane_count] = BLANK_PLANE;
    return &file->planes[file->plane_count++];
}

static bool read_elements(Cursor *cursor, size_t end, DicomPlane *plane);

// With no `plane`, it only finds the sequence's end.
static bool read_sequence(Cursor *outer, Element sequence, DicomPlane *plane) {
    Cursor cursor = *outer;
    cursor.implicit |= sequence.is_unknown;
    cursor.big_endian &= !sequence.is_unknown;
    if (++cursor.depth > DEEPEST_NESTING) {
        return damaged(&cursor);
    }
    const bool per_frame = outer->depth == 0 && sequence.tag == PER_FRAME_GROUPS;
    for (const size_t end = end_of(&cursor, sequence); cursor.at < end;) {
        Element item;
        if (!stop_check(cursor.reading->error) || !read_element(&cursor, &item)) {
            return false;
        }
        if (item.tag == SEQUENCE_END) {
            break;
        }
        if (item.tag != ITEM) {
            return damaged(&cursor);
        }
        if (per_frame && !(plane = add_plane(&cursor))) {
            return false;
        }
        if (!plane && item.length != UNDEFINED_LENGTH) {
            cursor.at += item.length;
        } else if (!read_elements(&cursor, end_of(&cursor, item), plane)) {
            return false;
        }
    }
    outer->at = cursor.at;
    return true;
}

// The plane that a sequence's items fill, or NULL.
static DicomPlane *plane_within(const Cursor *cursor, uint32_t tag, DicomPlane *around) {
    if (cursor->depth == 0 && (tag == SHARED_GROUPS || tag == PER_FRAME_GROUPS)) {
        return &cursor->file->shared;
    }
    for (size_t row = 0; row < COUNT_OF(PLANE_SEQUENCES); row++) {
        if (tag == PLANE_SEQUENCES[row]) {
            return around;
        }
    }
    return NULL;
}

static bool read_pixels(Cursor *cursor, Element element) {
    DicomFile *file = cursor->file;
    file->compressed = element.length == UNDEFINED_LENGTH;
    file->big_endian = cursor->big_endian;
    file->is_float = element.tag != PIXELS;
    file->pixels = bytes_of(cursor->bytes.data + cursor->at, file->compressed ? 0 : element.length);
    return !file->compressed || read_sequence(cursor, element, NULL);
}

static bool read_elements(Cursor *cursor, size_t end, DicomPlane *plane) {
    const bool at_top = cursor->depth == 0;
    while (cursor->at < end) {
        Element element;
        if (!stop_check(cursor->reading->error) || !read_element(cursor, &element)) {
            return false;
        }
        if (element.tag == ITEM_END && !at_top) {
            break;
        }
        if (at_top &&
            (element.tag == PIXELS || element.tag == FLOAT_PIXELS || element.tag == DOUBLE_PIXELS)) {
            return read_pixels(cursor, element);
        }
        cursor->file->has_lookup_table |= element.tag == MODALITY_LUT && element.length != 0;
        DicomPlane *inner = plane_within(cursor, element.tag, plane);
        if (inner || element.length == UNDEFINED_LENGTH) {
            if (!read_sequence(cursor, element, inner)) {
                return false;
            }
            continue;
        }
        if (at_top) {
            take_attribute(cursor, element, OF_FILE, cursor->file);
        }
        if (plane) {
            take_attribute(cursor, element, OF_PLANE, plane);
        }
        cursor->at += element.length;
    }
    return true;
}

// ---- The file

static bool read_meta(Cursor *cursor) {
    cursor->at = dicom_has_mark(cursor->bytes) ? DICOM_PREAMBLE_SIZE + 4 : 0;
    while (cursor->bytes.size - cursor->at >= 2 && number_at(cursor, cursor->at, 2) == META_GROUP) {
        Element element;
        if (!read_element(cursor, &element) || !(element.length != UNDEFINED_LENGTH || damaged(cursor))) {
            return false;
        }
        take_attribute(cursor, element, OF_FILE, cursor->file);
        cursor->at += element.length;
    }
    return true;
}

bool dicom_file_read(Bytes whole, uint64_t *room, DicomFile *file, VolumeReading *reading) {
    *file = (DicomFile){.whole = whole,
                        .frame_count = 1,
                        .tiles = 1,
                        .samples_per_pixel = 1,
                        .plane = BLANK_PLANE,
                        .shared = BLANK_PLANE};
    Cursor cursor = {whole, .file = file, .reading = reading};
    if (!read_meta(&cursor)) {
        return false;
    }
    if (bytes_equal(file->syntax, bytes_of_text("1.2.840.10008.1.2.1.99"))) {
        if (!inflate_raw(bytes_of(whole.data + cursor.at, whole.size - cursor.at), *room, &reading->scratch,
                         &cursor.bytes, reading->error)) {
            return false;
        }
        *room -= cursor.bytes.size;
        cursor.at = 0;
    }
    // The first element tells the form better than the transfer syntax does, which may be wrong or missing.
    cursor.implicit = !looks_explicit(&cursor);
    cursor.big_endian =
        !cursor.implicit && cursor.bytes.data[cursor.at] == 0 && cursor.bytes.data[cursor.at + 1] != 0;
    return read_elements(&cursor, cursor.bytes.size, &file->plane);
}

static void fill_gaps(DicomPlane *plane, const DicomPlane *from) {
    for (const Attribute *row = OF_PLANE; row->tag; row++) {
        double *member = (double *)((char *)plane + row->offset);
        if (isnan(*member)) {
            memcpy(member, (const char *)from + row->offset, row->size);
        }
    }
}

DicomPlane dicom_file_plane(const DicomFile *file, size_t frame) {
    DicomPlane plane = frame < file->plane_count ? file->planes[frame] : BLANK_PLANE;
    fill_gaps(&plane, &file->shared);
    fill_gaps(&plane, &file->plane);
    return plane;
}
