// The cage: a mesh's faces, welded and linked, as the first level of a subdivision surface.
#pragma once

#include "kernels/geometry/device_mesh.h"
#include "kernels/tessellate/subdivision/cage_kernels.h"

BEGIN_C

// In host memory.
typedef struct CageSpec {
    uint32_t vertex_count, face_count;
    const Vec3 *positions;
    const Color *colors; // of vertices, or NULL

    const uint32_t *face_starts; // NULL if all are triangles
    const uint32_t *corners;
    const Vec2 *uvs; // of corners, or NULL

    uint32_t crease_count;
    const Crease *creases; // between vertices that exist, from 0 to INFINITELY_SHARP
    bool weld;

    // Or NULL. What it has on the device is used in place of `positions` and `corners`, which may then be
    // NULL.
    const DeviceMesh *mesh;
    // In place of `colors` and `uvs`, those that a mesh of triangles or of quads has only on the device.
    DeviceColors made_colors;
    DeviceVec2 made_uvs;
} CageSpec;

typedef struct Cage {
    Level level;
    DeviceU32 first_sides; // for each given face and one more; a face that was left out has no sides
} Cage;

uint64_t cage_corner_count(const CageSpec *spec);

static inline bool cage_has_colors(const CageSpec *spec) {
    return spec->colors || spec->made_colors.at;
}

static inline bool cage_has_uvs(const CageSpec *spec) {
    return spec->uvs || spec->made_uvs.at;
}

// What can be told without a device.
bool cage_check(const CageSpec *spec, Error *error);

// Of a spec that was checked. It waits for the stream, to learn the cage's size and its faults.
bool cage_build(Cage *cage, const CageSpec *spec, Stream *stream, Arena *arena, Error *error);

END_C
