// What a job works on: meshes, and where each stands. One mesh is the case of one instance.
#pragma once

#include "kernels/asset/asset.h"
#include "kernels/maths/transform.h"

typedef struct Instance {
    Transform transform; // from the mesh's own space, origin included, to the world; never singular
    uint32_t mesh;       // index into Geometry.meshes
    uint32_t part;       // with Geometry.by_parts
    int32_t label;
    Color color;                             // replaces the mesh's own colours, unless its alpha is 0
    const struct MaterialOverride *material; // in host memory, or NULL
} Instance;

typedef struct Geometry {
    uint32_t mesh_count, instance_count; // both 0 for an empty scene
    const Mesh **meshes;                 // each listed once
    const Instance *instances;
    bool by_parts; // each instance is one part of its mesh; triangles keep their numbers in the mesh
    UpAxis up;
    // For each mesh, the asset that it is or was made from, which has its materials. The list, or any entry,
    // may be NULL.
    const Asset **assets;
} Geometry;

static inline const Asset *geometry_asset(const Geometry *geometry, uint32_t mesh) {
    return geometry->assets ? geometry->assets[mesh] : NULL;
}

// The triangles of its mesh that an instance shows.
static inline Part instance_part(const Geometry *geometry, const Instance *instance) {
    const Mesh *mesh = geometry->meshes[instance->mesh];
    const Part whole = {"", 0, mesh->triangle_count, 0};
    return geometry->by_parts ? mesh->parts[instance->part] : whole;
}
