// The importer's decoders. To add one, declare it here and give it a row in decoders.c. Its output belongs to
// the decoding's pool, and whatever else it allocates goes when the process ends.
#pragma once

#include "protocol/import/import.h"

BEGIN_C

typedef struct NamedDecoder {
    const char *name;
    Decoder *decode;
} NamedDecoder;

// Each importer has its own list, which ends with {0}.
extern const NamedDecoder IMPORTER_DECODERS[];

// "model". In: an upload, and a ModelChoice. Out: the asset that importer_read gives, in the stored form.
Decoder decode_model;

// "bitmap". In: a TGA or BMP file. Out: height x width x 4 bytes.
Decoder decode_bitmap;

// "webp". In: a file. Out: height x width x 3 or 4 bytes.
Decoder decode_webp;

// "exr" and "radiance". In: a file. Out: an image of float32.
Decoder decode_exr, decode_radiance;

// "tiff". In: a file. Out: an image of any type, and a TiffFacts.
Decoder decode_tiff;

// "bzip2". In: compressed bytes. Out: what they hold.
Decoder decode_bzip2;

// "dicom", in facetd-import-dicom. In: any number of compressed files. Out, for each: the bytes of its
// pixels.
Decoder decode_dicom;

// "draco". In: any number of streams. Out, for each: its faces (uint32, F x 3); the ids of its attributes
// (uint32, A); and then those A attributes (points x components).
Decoder decode_draco;

// "meshopt". In, for each stream: a MeshoptStream, and its bytes. Out, for each: count x stride bytes.
Decoder decode_meshopt;

END_C
