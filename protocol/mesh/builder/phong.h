// The materials of OBJ, Collada, FBX and MS3D, which were made for Phong shading, as glTF's.
#pragma once

#include "protocol/mesh/builder/builder.h"

typedef enum PhongMap {
    MAP_COLOR,
    MAP_EMISSION,
    MAP_NORMAL,
    MAP_OPACITY, // its alpha if it has any, and else its grey
    MAP_ROUGHNESS,
    MAP_METALLIC,
    MAP_SPECULAR,
    MAP_OCCLUSION,
    MAP_COUNT,
} PhongMap;

// A colour of alpha 0, or a negative number, is one that the file does not give. Colours are as shown: sRGB.
typedef struct Phong {
    Color color, specular, emission;
    double shininess; // the exponent
    double opacity, roughness, metallic, ior, normal_scale;
    bool unlit;
    Texture maps[MAP_COUNT];
} Phong;

// One that gives nothing.
Phong phong_blank(void);
bool phong_is_blank(const Phong *phong);

// It adds images where glTF keeps two maps in one. `name` is for warnings.
bool phong_convert(MeshBuilder *builder, const Phong *phong, const char *name, Material *material);
