// What drawing meshes takes besides their trees. Each builder puts what lasts in `arena`, and takes passing
// host memory from `pool`.
#pragma once

#include "kernels/asset/asset.h"
#include "kernels/asset/override.h"
#include "kernels/geometry/device_mesh.h"
#include "kernels/geometry/geometry.h"
#include "kernels/render/bsdf/albedo.h"
#include "kernels/render/scalars/scalars.h"
#include "kernels/render/section/planes.h"
#include "kernels/render/surface/texture.h"
#include "kernels/solids/closed/shells.h"

// What some material of a scene has, so that scenes without it can be spared the work.
enum {
    TRAIT_MATERIAL = 1, // any that is more than a colour and its texture
    TRAIT_CUT_OUT = 2,
    TRAIT_ONE_SIDED = 4,
    TRAIT_GLASS = 8,
    TRAIT_EMISSION = 16,
    // These two are the request's, and only Looks has them.
    TRAIT_SECTION = 32,
    TRAIT_SCALARS = 64,
    TRAITS_THAT_HIDE = TRAIT_CUT_OUT | TRAIT_ONE_SIDED | TRAIT_SECTION,
};

// A file of tuned kernels may define this before its includes, to be compiled without those last two.
#ifndef TRAITS_LEFT_OUT
#define TRAITS_LEFT_OUT 0
#endif

PORTABLE bool trait_is_compiled(uint32_t trait) {
    return (trait & ~(uint32_t)(TRAITS_LEFT_OUT)) != 0;
}

typedef struct PaletteMaterial {
    uint32_t slots; // a bit for each that has a texture
    Vec3 absorption;
    Material material; // a texture's `image` is its first level among the palette's mipmaps
} PaletteMaterial;

DEVICE_POINTER(DevicePaletteMaterials, PaletteMaterial);

// An asset's materials and images.
typedef struct Palette {
    DevicePaletteMaterials materials;
    DeviceMipmaps mipmaps;
    DeviceU32 variants; // as Asset.variant_materials
} Palette;

// What a mesh's vertices and triangles carry. As in Mesh, each may be NULL.
typedef struct Paint {
    DeviceColors vertex_colors, triangle_colors;
    DeviceTriangles triangles; // with anything that goes by vertex
    DeviceU32 triangle_materials;
    DeviceVec2 uvs; // one set after another
    DeviceTangents tangents;
    uint32_t triangle_count, uv_sets;
    bool tangents_by_corner;
} Paint;

typedef struct Look {
    DeviceU32 corners; // see corners.h; NULL unless the style needs them
    Paint paint;
    Palette palette;
    DeviceU32 replacements; // for each material, under the chosen variant; or NULL
    ClosedShells shells;    // only with a section
    Scalars scalars;
} Look;

DEVICE_POINTER(DeviceLooks, Look);

// A MaterialOverride's numbers. One that is negative was not given.
typedef struct MaterialFields {
    Vec3 color, emission;
    float metallic, roughness, specular, transmission, thickness, ior, opacity;
} MaterialFields;

PORTABLE float field_or(float field, float otherwise) {
    return field < 0 ? otherwise : field;
}

PORTABLE Vec3 color_field_or(Vec3 field, Vec3 otherwise) {
    return field.x < 0 ? otherwise : field;
}

typedef struct Override {
    MaterialFields fields;
    DeviceMipmaps texture; // or NULL
    bool texture_has_alpha;
} Override;

DEVICE_POINTER(DeviceOverrides, Override);

// Those of a whole geometry.
typedef struct Looks {
    Look lone;           // of the only mesh;
    DeviceLooks by_mesh; // or else
    uint32_t traits;
    Section section;

    // Set by looks_add_materials.
    DevicePaletteMaterials plain; // for what has no material
    DeviceOverrides overrides;
    DeviceU32 instance_overrides; // NULL if all take the first
    DeviceAlbedos albedos;
} Looks;

PORTABLE bool looks_are_cut(const Looks *looks) {
    return trait_is_compiled(TRAIT_SECTION) && looks->traits & TRAIT_SECTION;
}

BEGIN_C

// The file's normals where it has them, and else smooth ones.
bool corners_build(Stream *stream, Arena *arena, const DeviceMesh *mesh, DeviceU32 *corners, Error *error);

bool mesh_has_paint(const DeviceMesh *mesh);
bool paint_build(Stream *stream, Arena *arena, const DeviceMesh *mesh, Paint *paint, Error *error);

uint32_t asset_traits(const Asset *asset);
bool palette_build(Stream *stream, Arena *arena, Pool *pool, const Asset *asset, Palette *palette,
                   Error *error);

// Of an array that is an image (image.h). Its values go in scratch memory if they are not on the device.
ImageValues image_values(Stream *stream, const DeviceArray *array);

// An image with its mipmaps, and the device memory that making them takes.
DeviceMipmaps mipmaps_of_array(Stream *stream, Arena *arena, const DeviceArray *array);
size_t mipmaps_estimate(const DeviceArray *array);

// An override's traits. It may be NULL.
uint32_t override_traits(const MaterialOverride *override);

// Gives `looks` what kernels need to evaluate materials. `common` applies to every instance, under its own.
bool looks_add_materials(Stream *stream, Arena *arena, Pool *pool, const Geometry *geometry,
                         const MaterialOverride *common, Looks *looks, Error *error);

END_C
