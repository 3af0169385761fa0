// The text at the start of an NRRD file.
#pragma once

#include "protocol/volumes/reading.h"

enum { NRRD_MOST_AXES = 16 };

typedef enum NrrdEncoding {
    NRRD_RAW,
    NRRD_TEXT,
    NRRD_HEX,
    NRRD_GZIP,
    NRRD_BZIP2,
    NRRD_NO_ENCODING
} NrrdEncoding;
typedef enum NrrdKind { NRRD_UNKNOWN_KIND, NRRD_SPACE, NRRD_COLOR, NRRD_LIST } NrrdKind;
typedef enum NrrdSpace { NRRD_NO_SPACE, NRRD_RAS, NRRD_LAS, NRRD_LPS } NrrdSpace;

// A number that the header does not give is NaN.
typedef struct NrrdAxis {
    double size, spacing, min, max;
    double unit; // of those, in millimetres
    DVec3 direction;
    NrrdKind kind;
    bool is_cell; // `min` and `max` are the outer edges of its samples
} NrrdAxis;

typedef struct NrrdHeader {
    DType dtype; // bool until it is given
    NrrdEncoding encoding;
    int big_endian; // -1 until it is given
    size_t axis_count;
    NrrdAxis axes[NRRD_MOST_AXES];
    bool has_directions;
    NrrdSpace space;
    DVec3 origin;
    double space_units[3]; // in millimetres
    double line_skip, byte_skip;
    Bytes data; // all that follows the header
} NrrdHeader;

bool nrrd_header_read(Bytes file, NrrdHeader *header, VolumeReading *reading);
