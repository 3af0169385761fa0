// What the parts of the glTF reader know of a file's scene.
#pragma once

#include "kernels/asset/rig.h"
#include "protocol/mesh/gltf/accessor.h"

// A node where the scene has it. A file that gives a node two parents has it twice.
typedef struct SceneNode {
    const json_t *json;
    uint32_t number; // in the file
    int32_t parent;  // an earlier SceneNode, or NO_NODE
    int32_t earlier; // the same node's previous place, or NO_NODE
    bool visible;
    bool moves;                          // a clip moves it, or one above it
    uint32_t first_target, target_count; // its mesh's morph targets, in the rig
} SceneNode;

// Sets of four joints that a vertex may have.
enum { JOINT_SETS = 4 };

typedef struct Attributes {
    Accessor positions, normals, tangents, colors, uvs[UV_SET_COUNT], joints[JOINT_SETS], weights[JOINT_SETS];
} Attributes;

// A primitive that has something to show, opened and checked.
typedef struct Primitive {
    const json_t *json;
    uint32_t number; // in its mesh
    uint32_t mode, material;
    Attributes attributes;
    Accessor indices; // with no data, the vertices come in order; `count` is set all the same
    size_t triangle_count;
    size_t first_vertex, vertex_count; // the rows that are added
    bool shares_vertices;              // with the primitive before it, and adds none
} Primitive;

typedef struct GltfMesh {
    const json_t *json;
    size_t number, primitive_count, target_count;
    Primitive *primitives;
    uint64_t triangle_count, vertex_count;
} GltfMesh;

// A material as primitives use it. Those whose variants differ each have one of their own.
typedef struct MaterialUse {
    uint32_t original;      // in the file, or NO_MATERIAL
    const json_t *mappings; // of KHR_materials_variants
    bool used, claimed;     // `claimed`: some primitive has given it its mappings
} MaterialUse;

typedef struct GltfScene {
    Gltf *gltf;
    SceneNode *nodes; // parents first; the rig's nodes are the same
    size_t node_count, node_capacity;
    int32_t *places; // by the file's node: its last SceneNode, or NO_NODE
    Transform *worlds;
    GltfMesh *meshes;
    MaterialUse *materials;
    size_t material_count, material_capacity;
    bool is_point_cloud; // no mesh has triangles, so points are read
} GltfScene;

// Where one copy of a mesh stands.
typedef struct MeshPlacing {
    Transform transform;
    int64_t joint; // that carries all of it, or -1 if it stands still
    uint32_t first_skin_joint, skin_joint_count;
    bool skin_mirrors;
    uint32_t first_target, target_count;
} MeshPlacing;

// nodes.c: lists the default scene's nodes, and adds them to the rig.
bool gltf_read_nodes(GltfScene *scene);
bool gltf_read_lights(GltfScene *scene);

// primitive.c opens a mesh once, and geometry.c adds it wherever it is placed.
const GltfMesh *gltf_open_mesh(GltfScene *scene, const json_t *reference);
bool gltf_add_mesh(GltfScene *scene, const GltfMesh *mesh, const MeshPlacing *placing);

// placing.c: adds every node's mesh, with its instances, skin and morph targets.
bool gltf_place_meshes(GltfScene *scene);

// animation.c
bool gltf_read_animations(GltfScene *scene);

// material_read.c: the number of a primitive's material; and, after the meshes, all materials and variants.
bool gltf_use_material(GltfScene *scene, const json_t *primitive, uint32_t *material);
bool gltf_read_materials(GltfScene *scene);

// glTF lists a matrix by columns.
static inline Transform transform_of_columns(const double m[16]) {
    return (Transform){{{m[0], m[4], m[8]}, {m[1], m[5], m[9]}, {m[2], m[6], m[10]}}, {m[12], m[13], m[14]}};
}
