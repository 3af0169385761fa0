// Materials, skies and lights, as parameters.
#pragma once

#include "kernels/asset/override.h"
#include "protocol/parameters/params.h"

#define IMAGE_SHAPES "H,W|H,W,1|H,W,2|H,W,3|H,W,4"

// For a PARAM_OBJECT that is a MaterialOverride.
extern const Param MATERIAL_PARAMS[];

// Reads a MaterialOverride into the reader's pool.
const MaterialOverride *material_read(const ParamReader *reader, json_t *value, const char *path,
                                      Error *error);

// One of its row's words, a colour, or an image.
typedef struct Surround {
    bool given;
    int word; // its place among the words, or -1
    Color color;
    Vec3 light; // the colour in linear light
    DeviceArray image;
} Surround;

enum { ENVIRONMENT_STUDIO, ENVIRONMENT_NONE };
enum { BACKGROUND_TRANSPARENT, BACKGROUND_ENVIRONMENT };

// Each reads a Surround.
extern const ParamCustom ENVIRONMENT_PARAM, BACKGROUND_PARAM;

// In the order of LampKind.
typedef enum LightType { LIGHT_TYPE_SUN, LIGHT_TYPE_POINT, LIGHT_TYPE_SPOT, LIGHT_TYPE_AREA } LightType;

typedef struct LightParams {
    LightType type;
    DVec3 position, direction;
    LinearColor color;
    double intensity, size, angle;
} LightParams;

extern const Param LIGHT_PARAMS[];

typedef struct LightList {
    bool of_file;
    uint32_t count;
    LightParams *lights;
} LightList;

// Reads a LightList: "file", or objects of LIGHT_PARAMS.
extern const ParamCustom LIGHTS_PARAM;
