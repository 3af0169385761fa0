// The forms that a reply can take.
#pragma once

typedef enum Format {
    FORMAT_JSON,
    FORMAT_NPZ,
    FORMAT_PNG,
    FORMAT_ZIP,
    FORMAT_STL,
    FORMAT_PLY,
    FORMAT_OBJ,
    FORMAT_GLB,
    FORMAT_NPY,
    FORMAT_EXR,
    FORMAT_SOURCE, // a mesh's file as it was uploaded
    FORMAT_SVG,
    FORMAT_JPEG,
    FORMAT_WEBP,
    FORMAT_COUNT,
} Format;

#define FORMAT_BIT(format) (1U << (format))

enum {
    COLUMN_FORMATS = FORMAT_BIT(FORMAT_JSON) | FORMAT_BIT(FORMAT_NPZ),
    PICTURE_FORMATS = FORMAT_BIT(FORMAT_PNG) | FORMAT_BIT(FORMAT_JPEG) | FORMAT_BIT(FORMAT_WEBP),
    MESH_FILE_FORMATS =
        FORMAT_BIT(FORMAT_STL) | FORMAT_BIT(FORMAT_PLY) | FORMAT_BIT(FORMAT_OBJ) | FORMAT_BIT(FORMAT_GLB),
};

// By Format, and then NULL.
extern const char *const FORMAT_NAMES[];
extern const char *const FORMAT_MEDIA_TYPES[];
