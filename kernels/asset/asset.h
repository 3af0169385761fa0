// What a model's file holds. Its mesh is the file's default scene as a viewer shows it: skinned, morphed by
// the default weights, and with every instance placed. So a job that needs only geometry takes the mesh and
// pays nothing for the rest. A pool owns the arrays, and nothing changes an asset once it is read.
#pragma once

#include "kernels/asset/material.h"
#include "kernels/asset/rig.h"
#include "kernels/base/bytes.h"

BEGIN_C

// Rows run from the top down. Whether the channels are sRGB depends on the slot that uses the image.
typedef struct Image {
    uint32_t width, height;
    Color *texels;
    Bytes file; // the PNG, JPEG or WebP that it came from, to write out again; or empty
} Image;

typedef enum PunctualKind { PUNCTUAL_SUN, PUNCTUAL_POINT, PUNCTUAL_SPOT } PunctualKind;

// A light of the file, as KHR_lights_punctual defines it, placed in the default pose.
typedef struct PunctualLight {
    DVec3 position;                 // in the model's space, origin included
    Vec3 direction;                 // in which the light travels; of length 1
    Vec3 color;                     // linear
    float intensity;                // lux for a sun, and else candela
    float range;                    // 0 for no limit
    float inner_angle, outer_angle; // of a spot's cone, in radians from its axis
    uint32_t kind;                  // PunctualKind
    int32_t node; // of the rig, at whose origin it stands and along whose -z it shines; or NO_NODE
} PunctualLight;

typedef struct Asset {
    Mesh mesh;

    uint32_t material_count, image_count;
    Material *materials; // as Mesh.triangle_materials numbers them
    Image *images;

    // Under variant v, material m is replaced by variant_materials[v * material_count + m]. Where parts share
    // a material but not its replacements, the reader adds copies of it, last in the list.
    uint32_t variant_count, material_copies;
    const char **variant_names;
    uint32_t *variant_materials;

    uint32_t light_count;
    PunctualLight *lights;

    Rig rig;

    uint32_t plate_count; // of a slicer's project; see Part.plate
    const char *unit;     // as the file names it ("millimeter"), or NULL
    uint32_t warning_count;
    const char **warnings;
} Asset;

// A mesh that a job made from `original`, which may be NULL. It keeps the materials and the unit, and has no
// rig, lights or warnings.
Asset asset_of_mesh(const Mesh *mesh, const Asset *original);

END_C
