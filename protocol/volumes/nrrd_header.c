// Errors name a field and a line, and quote nothing: a header's free text may name a patient.
#include "protocol/volumes/nrrd_header.h"

#include <ctype.h>

#include "kernels/base/stop.h"
#include "protocol/text/number.h"
#include "protocol/text/words.h"

enum { LONGEST_WORD = 48 };

// The rest of a field's value.
typedef struct Text {
    const char *at, *end;
} Text;

static bool at_end(Text *text) {
    while (text->at < text->end && isspace((uint8_t)*text->at)) {
        text->at++;
    }
    return text->at == text->end;
}

static bool take_character(Text *text, char character) {
    const bool found = !at_end(text) && *text->at == character;
    text->at += found;
    return found;
}

static bool take_number(Text *text, double *value) {
    const char *after = at_end(text) ? NULL : number_parse(text->at, text->end, value);
    text->at = after ? after : text->at;
    return after != NULL;
}

// Up to the next space, or what is in quotes.
static Text take_word(Text *text) {
    const bool quoted = take_character(text, '"');
    Text word = {text->at, text->at};
    while (word.end < text->end && (quoted ? *word.end != '"' : !isspace((uint8_t)*word.end))) {
        word.end++;
    }
    text->at = word.end + (quoted && word.end < text->end);
    return word;
}

// The first of `rows`, each a list with commas, that has the text; or -1. Case, spaces and hyphens do not
// count.
static int find_row(Text text, const char *const *rows) {
    char word[LONGEST_WORD] = {0};
    for (size_t length = 0; !at_end(&text) && length + 1 < sizeof word; text.at++) {
        word[length] = *text.at == '-' || *text.at == '_' ? '\0' : *text.at;
        length += word[length] != '\0';
    }
    for (int row = 0; *word && rows[row]; row++) {
        if (words_listed(rows[row], word)) {
            return row;
        }
    }
    return -1;
}
#define FIND(text, ...) find_row(text, (const char *const[]){__VA_ARGS__, NULL})

static Text take_rest(Text *text) {
    const Text rest = *text;
    text->at = text->end;
    return rest;
}

// "(x, y, z)". A plane's has no z, and a fourth number is time.
static bool take_vector(Text *text, DVec3 *vector) {
    double values[4] = {0};
    size_t count = 0;
    for (char before = '('; count < COUNT_OF(values) && take_character(text, before); before = ',') {
        if (!take_number(text, &values[count++])) {
            return false;
        }
    }
    *vector = dvec3(values[0], values[1], values[2]);
    return count >= 2 && take_character(text, ')');
}

static bool take_whole(Text *text, double least, double most, double *value) {
    return take_number(text, value) && *value >= least && *value <= most && *value == floor(*value);
}

// In millimetres. NaN for what is no length.
static double take_unit(Text *text) {
    static const double SIZES[] = {1, 10, 1e3, 1e-3, 1e-6, 25.4};
    const Text word = take_word(text);
    const int row =
        FIND(word, "mm,millimeter,millimeters,millimetre,millimetres", "cm,centimeter,centimeters",
             "m,meter,meters,metre,metres", "um,micron,microns,micrometer,micrometers,\u00B5m,\u03BCm",
             "nm,nanometer,nanometers", "in,inch,inches");
    return word.at == word.end ? 1 : row < 0 ? NAN : SIZES[row];
}

// ---- Fields

typedef enum NrrdField {
    TYPE,
    DIMENSION,
    ENCODING,
    ENDIAN,
    SPACE,
    SPACE_ORIGIN,
    SPACE_UNITS,
    LINE_SKIP,
    BYTE_SKIP,
    SIZES, // this and those below have a value for each axis
    SPACINGS,
    AXIS_MINS,
    AXIS_MAXS,
    DIRECTIONS,
    KINDS,
    CENTERS,
    UNITS,
    DATA_FILE,
    UNUSED,
} NrrdField;

static const char *const FIELD_NAMES[] = {
    "type",
    "dimension",
    "encoding",
    "endian",
    "space",
    "spaceorigin",
    "spaceunits",
    "lineskip",
    "byteskip",
    "sizes",
    "spacings",
    "axismins",
    "axismaxs",
    "spacedirections",
    "kinds",
    "centers,centerings",
    "units",
    "datafile",
    ("content,min,max,oldmin,oldmax,number,labels,thicknesses,"
     "measurementframe,sampleunits,spacedimension,blocksize"),
    NULL,
};

static const char *const FIELD_RULES[] = {
    [TYPE] = "type must be an integer type, float or double",
    [DIMENSION] = "dimension must be from 1 to 16",
    [ENCODING] = "encoding must be raw, text, hex, gzip or bzip2",
    [ENDIAN] = "endian must be little or big",
    [SPACE] = "space must be one that the format names, such as left-posterior-superior",
    [SPACE_ORIGIN] = "space origin must be a vector, such as (0,0.5,1)",
    [SPACE_UNITS] = "space units must be a name in quotes for each axis of the space",
    [LINE_SKIP] = "line skip must be a whole number",
    [BYTE_SKIP] = "byte skip must be a whole number, or -1",
    [SIZES] = "sizes must follow dimension, with a whole number above 0 for each axis",
    [SPACINGS] = "spacings must follow dimension, with a number such as 0.5 for each axis",
    [AXIS_MINS] = "axis mins must follow dimension, with a number for each axis",
    [AXIS_MAXS] = "axis maxs must follow dimension, with a number for each axis",
    [DIRECTIONS] = "space directions must follow dimension, with (x,y,z) or none for each axis",
    [KINDS] = "kinds must follow dimension, with a word for each axis",
    [CENTERS] = "centers must follow dimension, with a word for each axis",
    [UNITS] = "units must follow dimension, with a name in quotes for each axis",
};

static bool take_type(Text *text, DType *dtype) {
    const int row = FIND(take_rest(text), "signedchar,int8,int8t", "uchar,unsignedchar,uint8,uint8t",
                         "short,shortint,signedshort,signedshortint,int16,int16t",
                         "ushort,unsignedshort,unsignedshortint,uint16,uint16t", "int,signedint,int32,int32t",
                         "uint,unsignedint,uint32,uint32t",
                         "longlong,longlongint,signedlonglong,signedlonglongint,int64,int64t",
                         "ulonglong,unsignedlonglong,unsignedlonglongint,uint64,uint64t", "float", "double");
    *dtype = (DType)(DTYPE_INT8 + row);
    return row >= 0;
}

static bool take_choice(NrrdField field, Text text, NrrdHeader *header) {
    if (field == ENDIAN) {
        return (header->big_endian = FIND(text, "little", "big")) >= 0;
    }
    if (field == ENCODING) {
        const int row = FIND(text, "raw", "text,txt,ascii", "hex", "gzip,gz", "bzip2,bz2");
        header->encoding = row < 0 ? NRRD_NO_ENCODING : (NrrdEncoding)row;
        return row >= 0;
    }
    const int row =
        FIND(text,
             ("scannerxyz,scannerxyztime,3Drighthanded,3Drighthandedtime,3Dlefthanded,3Dlefthandedtime,"
              "rightup,rightdown"),
             "rightanteriorsuperior,rightanteriorsuperiortime,RAS,RAST",
             "leftanteriorsuperior,leftanteriorsuperiortime,LAS,LAST",
             "leftposteriorsuperior,leftposteriorsuperiortime,LPS,LPST");
    header->space = row < 0 ? NRRD_NO_SPACE : (NrrdSpace)row;
    return row >= 0;
}

static bool take_for_axis(NrrdField field, Text *text, NrrdAxis *axis) {
    if (at_end(text)) {
        return false;
    }
    switch (field) {
    case SIZES:
        return take_whole(text, 1, 0x1p53, &axis->size);
    case DIRECTIONS:
        return *text->at == '(' ? take_vector(text, &axis->direction) : FIND(take_word(text), "none") == 0;
    case KINDS: {
        const int row = FIND(take_word(text), "???,none", "domain,space", "RGBcolor,RGBAcolor,3color,4color");
        axis->kind = row < 0 ? NRRD_LIST : (NrrdKind)row;
        return true;
    }
    case CENTERS:
        axis->is_cell = FIND(take_word(text), "cell") == 0;
        return true;
    case UNITS:
        axis->unit = take_unit(text);
        return true;
    default:
        return take_number(text, field == SPACINGS    ? &axis->spacing
                                 : field == AXIS_MINS ? &axis->min
                                                      : &axis->max);
    }
}

static bool take_value(NrrdField field, Text *text, NrrdHeader *header) {
    double number;
    bool ok = header->axis_count > 0;
    switch (field) {
    case TYPE:
        return take_type(text, &header->dtype);
    case DIMENSION:
        ok = take_whole(text, 1, NRRD_MOST_AXES, &number);
        header->axis_count = ok ? (size_t)number : 0;
        return ok;
    case ENCODING:
    case ENDIAN:
    case SPACE:
        return take_choice(field, take_rest(text), header);
    case SPACE_ORIGIN:
        return take_vector(text, &header->origin);
    case SPACE_UNITS:
        for (size_t axis = 0; axis < 3; axis++) {
            header->space_units[axis] = take_unit(text);
        }
        take_word(text); // of time
        return true;
    case LINE_SKIP:
        return take_whole(text, 0, 0x1p53, &header->line_skip);
    case BYTE_SKIP:
        return take_whole(text, -1, 0x1p53, &header->byte_skip);
    default:
        header->has_directions |= field == DIRECTIONS;
        for (size_t axis = 0; ok && axis < header->axis_count; axis++) {
            ok = take_for_axis(field, text, &header->axes[axis]);
        }
        return ok;
    }
}

static bool read_line(Text line, size_t number, NrrdHeader *header, VolumeReading *reading) {
    const char *colon = memchr(line.at, ':', line.end - line.at);
    if (*line.at == '#' || (colon && colon + 1 < line.end && colon[1] == '=')) {
        return true;
    }
    if (!colon) {
        return FAIL(
            reading->error, ERROR_UNREADABLE,
            "line %zu of the NRRD header is not \"field: value\"; a blank line must come before the data",
            number);
    }
    const int field = find_row((Text){line.at, colon}, FIELD_NAMES);
    if (field < 0 && !memmem(line.at, line.end - line.at, ":=", 2)) {
        reading_warn(reading,
                     "the NRRD header has a field that the format does not define, which was left out");
    }
    if (field == DATA_FILE) {
        return FAIL(
            reading->error, ERROR_UNSUPPORTED,
            "this NRRD header keeps its samples in another file, which is never opened; save both as one "
            ".nrrd file");
    }
    Text value = {colon + 1, line.end};
    return field < 0 || field == UNUSED || (take_value((NrrdField)field, &value, header) && at_end(&value)) ||
           FAIL(reading->error, ERROR_UNREADABLE, "line %zu of the NRRD header: %s", number,
                FIELD_RULES[field]);
}

static const char *missing_field(const NrrdHeader *header) {
    for (size_t axis = 0; axis < header->axis_count; axis++) {
        if (isnan(header->axes[axis].size)) {
            return "sizes";
        }
    }
    return header->axis_count == 0                ? "dimension"
           : header->dtype == DTYPE_BOOL          ? "type"
           : header->encoding == NRRD_NO_ENCODING ? "encoding"
           : header->big_endian < 0 && header->encoding != NRRD_TEXT && dtype_size(header->dtype) > 1
               ? "endian"
               : NULL;
}

bool nrrd_header_read(Bytes file, NrrdHeader *header, VolumeReading *reading) {
    *header = (NrrdHeader){.encoding = NRRD_NO_ENCODING, .big_endian = -1, .space_units = {1, 1, 1}};
    for (size_t axis = 0; axis < NRRD_MOST_AXES; axis++) {
        header->axes[axis] = (NrrdAxis){NAN, NAN, NAN, NAN, .unit = 1, .direction = {NAN, NAN, NAN}};
    }
    const char *at = (const char *)file.data, *end = at + file.size;
    size_t number = 1;
    for (; at < end; number++) {
        const char *newline = memchr(at, '\n', end - at);
        Text line = {at, newline ? newline : end};
        at = newline ? newline + 1 : end;
        if (at_end(&line)) {
            break;
        }
        if (!stop_check(reading->error) || (number > 1 && !read_line(line, number, header, reading))) {
            return false;
        }
    }
    header->data = bytes_of(at, end - at);
    return !missing_field(header) || FAIL(reading->error, ERROR_UNREADABLE,
                                          "the NRRD header ends at line %zu without the field %s; lines must "
                                          "end in LF or CRLF, and a blank "
                                          "one ends the header",
                                          number, missing_field(header));
}
