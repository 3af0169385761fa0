// Where each number and texture of a Material stands in a glTF material. The reader and the writer share it.
#pragma once

#include "kernels/asset/material.h"

#define PBR "pbrMetallicRoughness"

enum { GL_NEAREST = 9728, GL_REPEAT = 10497, GL_CLAMP_TO_EDGE = 33071, GL_MIRRORED_REPEAT = 33648 };

// A `group` is NULL for the material itself, PBR, or else the name of an extension. Lists end with no name.
typedef struct MaterialFactor {
    const char *group, *name;
    size_t offset, count; // of floats in Material
} MaterialFactor;

typedef struct MaterialTexture {
    const char *group, *name;
    const char *factor; // a number that stands beside its index, or NULL
    size_t factor_offset;
} MaterialTexture;

// The base colour, whose four numbers are not together in Material, is not among these.
extern const MaterialFactor MATERIAL_FACTORS[];
extern const MaterialTexture MATERIAL_TEXTURES[SLOT_COUNT];

extern const char *const ALPHA_MODE_NAMES[];
extern const char *const PUNCTUAL_KIND_NAMES[];

// KHR_texture_transform, whose v runs down from the image's top.
typedef struct GltfUvTransform {
    double offset[2], scale[2], rotation;
} GltfUvTransform;

void texture_set_transform(Texture *texture, const GltfUvTransform *transform);

// A shear, which glTF cannot hold, is lost.
GltfUvTransform texture_transform(const Texture *texture);
