// What every reader fills. A reader adds vertices, and corners that it closes into faces, in any order.
// builder_finish chooses the origin, splits the polygons and spreads what faces carry over their triangles.
//
// materials.h, texture.h and rigging.h add the rest of an asset.
//
// The reader checks its vertex numbers, because only it can say where a bad one stands.
#pragma once

#include <jansson.h>

#include "kernels/asset/skin.h"
#include "kernels/base/limits.h"
#include "kernels/base/stop.h"

// Values that a file may give for some of its vertices, faces or corners, or for none.
typedef struct Attribute {
    void *items;
    size_t count, capacity;
} Attribute;

// What rigging.c keeps beside the asset's rig.
typedef struct Rigging {
    struct Binding *bindings;
    struct Morphing *morphings;
    size_t binding_count, binding_capacity, morphing_count, morphing_capacity;
    size_t node_capacity, joint_capacity, target_capacity, channel_capacity, key_capacity;
    size_t clip_capacity, clip_name_capacity;
    Pose pose; // the default one, while finishing
} Rigging;

typedef struct MeshBuilder {
    const Limits *limits;
    Pool *pool;   // owns what will be the asset
    Pool scratch; // for whatever else a reader needs; cleared by builder_close
    Error *error;
    Asset asset;        // readers set `unit`, `plate_count`, and the mesh's `up` and `normals_by_corner`
    uint32_t plate;     // of the parts that begin from now on
    bool allows_points; // vertices without faces are a point cloud, and not an error
    bool allows_gaps, has_gaps; // see gaps.h
    size_t most_triangles;

    // One or the other: a file of float32 needs half the memory.
    DVec3 *vertices;
    Vec3 *float_vertices;
    size_t vertex_count, vertex_capacity;
    Box bulk_bounds;        // of the vertices that came through builder_took_vertices
    bool uses_all_vertices; // a reader's promise that all came that way, and that faces use each

    // While every face is a triangle there are no `face_starts`, and `corners` are the mesh's triangles.
    uint32_t *corners, *face_starts;
    size_t corner_count, corner_capacity, face_count, face_capacity;
    size_t face_start; // the first corner of the face that is open
    size_t short_faces;

    Attribute vertex_colors, face_colors, face_materials, corner_uvs, more_uvs[UV_SET_COUNT - 1];
    Attribute normals, tangents; // by vertex, or with `normals_by_corner` by corner
    size_t part_capacity, material_capacity, image_capacity, light_capacity;
    size_t image_bytes;
    int32_t *member_images; // by member of the zip
    Rigging rigging;
} MeshBuilder;

MeshBuilder builder_open(const Limits *limits, Pool *pool, Error *error);
bool builder_finish(MeshBuilder *builder, Asset *asset);
void builder_close(MeshBuilder *builder);

// ERROR_TOO_LARGE unless the limit allows this many more.
bool builder_check_triangles(MeshBuilder *builder, uint64_t more);

// Make room for this many more, within the limits. The caller has checked that the file can hold them.
bool builder_expect_vertices(MeshBuilder *builder, uint64_t count, bool float32);
bool builder_expect_triangles(MeshBuilder *builder, uint64_t count);

// From now on, vertices are kept as float64.
bool builder_widen_vertices(MeshBuilder *builder);

// Adds an item to one of the asset's lists.
#define BUILDER_APPEND(builder, items, count, capacity, item)                                 \
    (POOL_RESERVE((builder)->pool, items, capacity, (size_t)(count) + 1, (builder)->error) && \
     ((items)[(count)++] = (item), true))

// Small enough that the difference of two is a float32.
#define LARGEST_COORDINATE 1e37F

// The slow paths of the functions below.
bool builder_refuse_vertex(MeshBuilder *builder, DVec3 position);
bool builder_end_polygon(MeshBuilder *builder);

static inline bool builder_add_vertex(MeshBuilder *builder, DVec3 position) {
    if (!stop_check(builder->error)) {
        return false;
    }
    if (!(fabs(position.x) + fabs(position.y) + fabs(position.z) <= LARGEST_COORDINATE)) {
        return builder_refuse_vertex(builder, position);
    }
    if (builder->vertex_count == builder->vertex_capacity && !builder_expect_vertices(builder, 1, false)) {
        return false;
    }
    if (builder->float_vertices) {
        builder->float_vertices[builder->vertex_count++] = dvec3_narrow(position);
    } else {
        builder->vertices[builder->vertex_count++] = position;
    }
    return true;
}

static inline bool builder_add_corner(MeshBuilder *builder, uint32_t vertex) {
    if (builder->corner_count == builder->corner_capacity && !builder_expect_triangles(builder, 1)) {
        return false;
    }
    builder->corners[builder->corner_count++] = vertex;
    return true;
}

// Makes a face of the corners since the last one. With fewer than three it is dropped, with a warning.
static inline bool builder_end_face(MeshBuilder *builder) {
    if (builder->face_starts || builder->corner_count - builder->face_start != 3) {
        return builder_end_polygon(builder);
    }
    builder->face_count++;
    builder->face_start = builder->corner_count;
    return stop_check(builder->error);
}

// Binary readers write float32 vertices and whole triangles straight into the room that they made, this many
// rows at a time so that they are checked while in the cache, and then say so.
enum { BULK_ROWS = 256 };

// On failure, `vertex_count` is the number of the bad vertex.
bool builder_took_vertices(MeshBuilder *builder, size_t count);

// Only while there are no `face_starts`.
static inline void builder_took_triangles(MeshBuilder *builder, size_t count) {
    builder->face_count += count;
    builder->face_start = builder->corner_count += 3 * count;
}

// Fails, saying that `vertex` is not among the `count` that are numbered from `first`.
bool builder_refuse_corner(MeshBuilder *builder, int64_t vertex, size_t count, int first);

// Of the newest vertex, of the open face, and of any corner.
bool builder_color_vertex(MeshBuilder *builder, Color color);
bool builder_color_face(MeshBuilder *builder, Color color);
bool builder_set_material(MeshBuilder *builder, uint32_t material);
bool builder_set_uv(MeshBuilder *builder, size_t corner, Vec2 uv);

// The same for any UV set.
bool builder_set_uv_of(MeshBuilder *builder, uint32_t set, size_t corner, Vec2 uv);

// `index` is a vertex, or with `normals_by_corner` a corner. Directions need not have length 1, and one that
// is zero or not finite counts as none.
bool builder_set_normal(MeshBuilder *builder, size_t index, DVec3 normal);
bool builder_set_tangent(MeshBuilder *builder, size_t index, Tangent tangent);

// The first `count` of `vertex_colors` or `face_colors`, for a reader to fill in bulk.
Color *builder_colors(MeshBuilder *builder, Attribute *colors, size_t count);

// The faces that follow belong to a new part.
bool builder_begin_part(MeshBuilder *builder, Bytes name);

// A copy in the asset's pool, as valid UTF-8 on one line.
const char *builder_name(MeshBuilder *builder, Bytes name);

// Notes a number under a name, in a JSON object that serves as a hash table, and counts its memory.
bool builder_index(MeshBuilder *builder, json_t *index, const char *name, size_t number);

// Repeats are dropped, and so is all past the first few. Running out of memory only loses the warning.
void builder_warn(MeshBuilder *builder, const char *format, ...) PRINTF_LIKE(2);

// Some exporters write an alpha of 0 beside every colour. Only four zeros mean that there is none.
static inline Color color_from_bytes(uint8_t r, uint8_t g, uint8_t b, uint8_t a) {
    return (Color){r, g, b, a == 0 && (r || g || b) ? 255 : a};
}

// From red, green, blue and alpha that run from 0 to `full`.
Color color_from_channels(const double channels[4], double full);

// From red, green and blue that run from 0 to 1, or else from 0 to 255.
Color color_from_rgb(const double rgb[3]);

static const Color WHITE = {255, 255, 255, 255};

bool text_is_utf8(Bytes text);
bool all_finite(const float *numbers, size_t count);
