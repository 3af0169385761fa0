#include "protocol/mesh/builder/builder.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "protocol/mesh/builder/materials.h"
#include "protocol/mesh/builder/polygon.h"
#include "protocol/mesh/builder/rigging.h"

enum { MOST_WARNINGS = 16, LONGEST_NAME = 1024, INDEX_ENTRY_SIZE = 128 };

// Whatever the setting says, corners are counted in 32 bits.
static const uint64_t MOST_TRIANGLES = 1000000000;

MeshBuilder builder_open(const Limits *limits, Pool *pool, Error *error) {
    return (MeshBuilder){.limits = limits,
                         .pool = pool,
                         .scratch = {.heap = pool->heap},
                         .error = error,
                         .asset.mesh.up = UP_Y,
                         .bulk_bounds = box_empty(),
                         .most_triangles = min_u64(limits->max_triangles, MOST_TRIANGLES)};
}

void builder_close(MeshBuilder *builder) {
    pool_clear(&builder->scratch);
}

// ---- Geometry

static size_t triangles_so_far(const MeshBuilder *builder) {
    return builder->face_start - 2 * builder->face_count;
}

bool builder_check_triangles(MeshBuilder *builder, uint64_t more) {
    if (more > builder->most_triangles || triangles_so_far(builder) + more > builder->most_triangles) {
        return FAIL(builder->error, ERROR_TOO_LARGE, "the mesh has more than %zu triangles (max-triangles)",
                    builder->most_triangles);
    }
    return true;
}

bool builder_expect_vertices(MeshBuilder *builder, uint64_t count, bool float32) {
    const size_t most = 3 * builder->most_triangles;
    if (count > most || builder->vertex_count + count > most) {
        return FAIL(builder->error, ERROR_TOO_LARGE,
                    "the mesh has more than %zu vertices (three times max-triangles)", most);
    }
    const size_t needed = builder->vertex_count + count;
    if (builder->float_vertices || (float32 && !builder->vertices)) {
        return POOL_RESERVE(builder->pool, builder->float_vertices, builder->vertex_capacity, needed,
                            builder->error);
    }
    return POOL_RESERVE(builder->pool, builder->vertices, builder->vertex_capacity, needed, builder->error);
}

bool builder_widen_vertices(MeshBuilder *builder) {
    if (builder->float_vertices) {
        builder->vertices =
            pool_alloc(builder->pool, builder->vertex_capacity, sizeof(DVec3), builder->error);
        if (!builder->vertices) {
            return false;
        }
        for (size_t vertex = 0; vertex < builder->vertex_count; vertex++) {
            builder->vertices[vertex] = vec3_widen(builder->float_vertices[vertex]);
        }
        pool_free(builder->pool, builder->float_vertices);
        builder->float_vertices = NULL;
    }
    builder->uses_all_vertices = false;
    return true;
}

bool builder_expect_triangles(MeshBuilder *builder, uint64_t count) {
    const size_t open_corners = builder->corner_count - builder->face_start;
    return builder_check_triangles(builder, max_u64(count, open_corners > 2 ? open_corners - 2 : 0)) &&
           POOL_RESERVE(builder->pool, builder->corners, builder->corner_capacity,
                        builder->corner_count + 3 * count, builder->error);
}

bool builder_refuse_vertex(MeshBuilder *builder, DVec3 position) {
    if (builder->allows_gaps && !(isfinite(position.x) && isfinite(position.y) && isfinite(position.z))) {
        builder->has_gaps = true;
        if (!builder_add_vertex(builder, dvec3(0, 0, 0))) {
            return false;
        }
        if (builder->vertices) {
            builder->vertices[builder->vertex_count - 1].x = NAN;
        } else {
            builder->float_vertices[builder->vertex_count - 1].x = NAN;
        }
        return true;
    }
    const bool has_nan = isnan(position.x) || isnan(position.y) || isnan(position.z);
    return FAIL(builder->error, ERROR_INVALID,
                "the vertex (%g, %g, %g) %s; coordinates must be finite and under %g", position.x, position.y,
                position.z, has_nan ? "has a NaN" : "is out of range", LARGEST_COORDINATE);
}

// Each coordinate of four vertices has a lane of its own, so that the loop vectorises.
enum { LANES = 12 };

static void bound_lanes(const float *coordinates, size_t count, float low[LANES], float high[LANES]) {
    for (size_t first = 0; first + LANES <= count; first += LANES) {
        for (int lane = 0; lane < LANES; lane++) {
            low[lane] = min_f32(low[lane], coordinates[first + lane]);
            high[lane] = max_f32(high[lane], coordinates[first + lane]);
        }
    }
}

static Box bounds_of(const Vec3 *vertices, size_t count) {
    Box box = box_empty();
    Vec3 low[4] = {box.min, box.min, box.min, box.min}, high[4] = {box.max, box.max, box.max, box.max};
    bound_lanes((const float *)vertices, 3 * count, (float *)low, (float *)high);
    for (size_t index = 0; index < 4; index++) {
        box = box_union(box, (Box){low[index], high[index]});
    }
    for (size_t vertex = count - count % 4; vertex < count; vertex++) {
        box = box_with_point(box, vertices[vertex]);
    }
    return box;
}

bool builder_took_vertices(MeshBuilder *builder, size_t count) {
    if (!stop_check(builder->error)) {
        return false;
    }
    const Vec3 *vertices = builder->float_vertices + builder->vertex_count;
    const float *coordinates = (const float *)vertices;
    int doubtful = 0;
    for (size_t index = 0; index < 3 * count; index++) {
        doubtful |= !(fabsf(coordinates[index]) <= LARGEST_COORDINATE / 4);
    }
    for (size_t vertex = 0; doubtful && vertex < count; vertex++) {
        if (!builder_add_vertex(builder, vec3_widen(vertices[vertex]))) {
            return false;
        }
    }
    builder->vertex_count += doubtful ? 0 : count;
    builder->bulk_bounds = box_union(builder->bulk_bounds, bounds_of(vertices, count));
    return true;
}

bool builder_refuse_corner(MeshBuilder *builder, int64_t vertex, size_t count, int first) {
    return FAIL(builder->error, ERROR_INVALID,
                "vertex index %" PRId64 " is out of range; there are %zu vertices, numbered from %d", vertex,
                count, first);
}

// What corners may carry: the UV sets, and then normals and tangents if they go by corner.
typedef struct CornerAttributes {
    size_t count;
    struct CornerAttribute {
        Attribute *attribute;
        size_t size;
    } rows[UV_SET_COUNT + 2];
} CornerAttributes;

static Attribute *uv_attribute(MeshBuilder *builder, uint32_t set) {
    return set == 0 ? &builder->corner_uvs : &builder->more_uvs[set - 1];
}

static CornerAttributes corner_attributes(MeshBuilder *builder) {
    CornerAttributes list = {0};
    for (; list.count < UV_SET_COUNT; list.count++) {
        list.rows[list.count] = (struct CornerAttribute){uv_attribute(builder, list.count), sizeof(Vec2)};
    }
    if (builder->asset.mesh.normals_by_corner) {
        list.rows[list.count++] = (struct CornerAttribute){&builder->normals, sizeof(Vec3)};
        list.rows[list.count++] = (struct CornerAttribute){&builder->tangents, sizeof(Tangent)};
    }
    return list;
}

static void drop_face(MeshBuilder *builder) {
    builder->short_faces++;
    builder->corner_count = builder->face_start;
    const CornerAttributes list = corner_attributes(builder);
    for (size_t row = 0; row < list.count; row++) {
        list.rows[row].attribute->count = min_u64(list.rows[row].attribute->count, builder->corner_count);
    }
    builder->face_colors.count = min_u64(builder->face_colors.count, builder->face_count);
    builder->face_materials.count = min_u64(builder->face_materials.count, builder->face_count);
}

bool builder_end_polygon(MeshBuilder *builder) {
    if (builder->corner_count - builder->face_start < 3) {
        drop_face(builder);
        return true;
    }
    const bool first_polygon = !builder->face_starts;
    if (!builder_check_triangles(builder, builder->corner_count - builder->face_start - 2) ||
        !pool_reserve(builder->pool, &builder->face_starts, &builder->face_capacity, builder->face_count + 2,
                      sizeof(uint32_t), builder->error)) {
        return false;
    }
    for (size_t face = 0; first_polygon && face <= builder->face_count; face++) {
        builder->face_starts[face] = 3 * face;
    }
    builder->face_starts[++builder->face_count] = builder->face_start = builder->corner_count;
    return true;
}

// ---- What vertices and faces carry

// Makes the attribute at least `count` long. Each byte of the items that are new is `blank`.
static bool lengthen(MeshBuilder *builder, Attribute *attribute, size_t count, size_t size, int blank) {
    if (count > attribute->count) {
        if (!pool_reserve(builder->pool, &attribute->items, &attribute->capacity, count, size,
                          builder->error)) {
            return false;
        }
        memset((char *)attribute->items + attribute->count * size, blank, (count - attribute->count) * size);
        attribute->count = count;
    }
    return true;
}

static inline bool set_item(MeshBuilder *builder, Attribute *attribute, size_t index, const void *item,
                            size_t size, int blank) {
    if (index == attribute->count && index < attribute->capacity) {
        attribute->count++;
    } else if (!lengthen(builder, attribute, index + 1, size, blank)) {
        return false;
    }
    memcpy((char *)attribute->items + index * size, item, size);
    return true;
}

bool builder_color_vertex(MeshBuilder *builder, Color color) {
    return color.a == 0 ||
           set_item(builder, &builder->vertex_colors, builder->vertex_count - 1, &color, sizeof color, 0);
}

Color *builder_colors(MeshBuilder *builder, Attribute *colors, size_t count) {
    return lengthen(builder, colors, count, sizeof(Color), 0) ? colors->items : NULL;
}

bool builder_color_face(MeshBuilder *builder, Color color) {
    return color.a == 0 ||
           set_item(builder, &builder->face_colors, builder->face_count, &color, sizeof color, 0);
}

bool builder_set_material(MeshBuilder *builder, uint32_t material) {
    return material == NO_MATERIAL ||
           set_item(builder, &builder->face_materials, builder->face_count, &material, sizeof material, 0xFF);
}

bool builder_set_uv_of(MeshBuilder *builder, uint32_t set, size_t corner, Vec2 uv) {
    const Vec2 finite = {isfinite(uv.x) ? uv.x : 0, isfinite(uv.y) ? uv.y : 0};
    return set_item(builder, uv_attribute(builder, set), corner, &finite, sizeof finite, 0);
}

bool builder_set_uv(MeshBuilder *builder, size_t corner, Vec2 uv) {
    return builder_set_uv_of(builder, 0, corner, uv);
}

bool builder_set_normal(MeshBuilder *builder, size_t index, DVec3 normal) {
    const Vec3 unit = unit_or_zero(normal);
    return set_item(builder, &builder->normals, index, &unit, sizeof unit, 0);
}

bool builder_set_tangent(MeshBuilder *builder, size_t index, Tangent tangent) {
    const Tangent unit = {unit_or_zero(vec3_widen(tangent.direction)), tangent.sign < 0 ? -1 : 1};
    return set_item(builder, &builder->tangents, index, &unit, sizeof unit, 0);
}

// It does not branch, so that it vectorises.
bool all_finite(const float *numbers, size_t count) {
    int doubtful = 0;
    for (size_t index = 0; index < count; index++) {
        doubtful |= !(fabsf(numbers[index]) < INFINITY);
    }
    return !doubtful;
}

Color color_from_channels(const double channels[4], double full) {
    const double scale = 255 / full;
    uint8_t bytes[4];
    for (int channel = 0; channel < 4; channel++) {
        bytes[channel] = channels[channel] > 0 ? (uint8_t)lrint(min_f64(channels[channel] * scale, 255)) : 0;
    }
    return color_from_bytes(bytes[0], bytes[1], bytes[2], bytes[3]);
}

Color color_from_rgb(const double rgb[3]) {
    const double full = max_f64(max_f64(rgb[0], rgb[1]), rgb[2]) >= 2 ? 255 : 1;
    return color_from_channels((double[]){rgb[0], rgb[1], rgb[2], full}, full);
}

// ---- Text

bool builder_index(MeshBuilder *builder, json_t *index, const char *name, size_t number) {
    return pool_charge(&builder->scratch, INDEX_ENTRY_SIZE + strlen(name), builder->error) &&
           (json_object_set_new_nocheck(index, name, json_integer((json_int_t)number)) == 0 ||
            FAIL(builder->error, ERROR_BUSY, "out of host memory"));
}

bool text_is_utf8(Bytes text) {
    json_t *string = json_stringn((const char *)text.data, text.size);
    json_decref(string);
    return string != NULL;
}

// Files do not say how names are encoded. One that is not UTF-8 keeps its ASCII.
static char *clean_text(Pool *pool, Bytes text, Error *error) {
    text.size = min_u64(text.size, LONGEST_NAME);
    char *copy = pool_text(pool, (const char *)text.data, text.size, error);
    const bool valid = copy && text_is_utf8(bytes_of(copy, text.size));
    for (size_t at = 0; copy && at < text.size; at++) {
        if (text.data[at] < ' ') {
            copy[at] = ' ';
        } else if (text.data[at] > 127 && !valid) {
            copy[at] = '?';
        }
    }
    return copy;
}

const char *builder_name(MeshBuilder *builder, Bytes name) {
    return clean_text(builder->pool, name, builder->error);
}

static bool append_part(MeshBuilder *builder, const char *name, size_t first_triangle) {
    Mesh *mesh = &builder->asset.mesh;
    return BUILDER_APPEND(builder, mesh->parts, mesh->part_count, builder->part_capacity,
                          ((Part){.name = name, .first_triangle = first_triangle, .plate = builder->plate}));
}

static void drop_empty_part(MeshBuilder *builder) {
    Mesh *mesh = &builder->asset.mesh;
    if (mesh->part_count > 0 &&
        mesh->parts[mesh->part_count - 1].first_triangle == triangles_so_far(builder)) {
        pool_free(builder->pool, (void *)mesh->parts[--mesh->part_count].name);
    }
}

bool builder_begin_part(MeshBuilder *builder, Bytes name) {
    drop_empty_part(builder);
    if (builder->asset.mesh.part_count == 0 && builder->face_count > 0 && !append_part(builder, "", 0)) {
        return false;
    }
    const char *text = builder_name(builder, name);
    return text && append_part(builder, text, triangles_so_far(builder));
}

void builder_warn(MeshBuilder *builder, const char *format, ...) {
    Asset *asset = &builder->asset;
    if (asset->warning_count == MOST_WARNINGS) {
        return;
    }
    Error note;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(note.detail, sizeof note.detail, format, arguments);
    va_end(arguments);
    if (!asset->warnings) {
        asset->warnings = pool_alloc(builder->pool, MOST_WARNINGS, sizeof(char *), &note);
    }
    char *text = asset->warnings ? clean_text(builder->pool, bytes_of_text(note.detail), &note) : NULL;
    for (uint32_t earlier = 0; text && earlier < asset->warning_count; earlier++) {
        if (strcmp(asset->warnings[earlier], text) == 0) {
            pool_free(builder->pool, text);
            return;
        }
    }
    if (text) {
        asset->warnings[asset->warning_count++] = text;
    }
}

// ---- Finishing

// Gives back what growth left over. Failing to shrink is no failure.
static void *trimmed(MeshBuilder *builder, void *items, size_t count, size_t capacity, size_t size) {
    Error ignored;
    void *smaller =
        items && count < capacity ? pool_resize(builder->pool, items, count, size, &ignored) : NULL;
    return smaller ? smaller : items;
}

// The bounds of the vertices that faces use: a stray one at zero must not cost a distant model its detail.
static bool find_bounds(MeshBuilder *builder, DBox *bounds) {
    if (builder->uses_all_vertices) {
        *bounds = box_widen(builder->bulk_bounds);
        return true;
    }
    const uint32_t *corners = builder->corners;
    uint8_t *used = pool_zeroed(&builder->scratch, builder->vertex_count, 1, builder->error);
    if (!used) {
        return false;
    }
    for (size_t corner = 0, count = builder->corner_count; corner < count; corner++) {
        used[corners[corner]] = 1;
    }
    DBox box = dbox_empty();
    for (size_t vertex = 0; vertex < builder->vertex_count; vertex++) {
        if (used[vertex] || builder->face_count == 0) {
            box = dbox_with_point(box, builder->vertices ? builder->vertices[vertex]
                                                         : vec3_widen(builder->float_vertices[vertex]));
        }
    }
    *bounds = box;
    pool_free(&builder->scratch, used);
    return true;
}

// Turns the vertices into offsets from the origin, where they lie.
static bool place_vertices(MeshBuilder *builder) {
    Mesh *mesh = &builder->asset.mesh;
    DBox bounds;
    if (!find_bounds(builder, &bounds)) {
        return false;
    }
    const DVec3 origin = mesh->origin = mesh_choose_origin(bounds);
    const size_t count = mesh->vertex_count = builder->vertex_count;
    mesh->bounds =
        (Box){dvec3_narrow(dvec3_sub(bounds.min, origin)), dvec3_narrow(dvec3_sub(bounds.max, origin))};
    if (builder->vertices) {
        for (size_t vertex = 0; vertex < count; vertex++) {
            const Vec3 offset = dvec3_narrow(dvec3_sub(builder->vertices[vertex], origin));
            memcpy((char *)builder->vertices + vertex * sizeof offset, &offset, sizeof offset);
        }
        mesh->positions =
            trimmed(builder, builder->vertices, count, 2 * builder->vertex_capacity, sizeof(Vec3));
        return true;
    }
    Vec3 *positions = builder->float_vertices;
    for (size_t vertex = dvec3_largest(origin) > 0 ? 0 : count; vertex < count; vertex++) {
        positions[vertex] = dvec3_narrow(dvec3_sub(vec3_widen(positions[vertex]), origin));
    }
    mesh->positions = trimmed(builder, positions, count, builder->vertex_capacity, sizeof(Vec3));
    return true;
}

// Leaves an attribute that has any values with exactly `count`, and one that has none NULL.
static bool complete(MeshBuilder *builder, Attribute *attribute, size_t count, size_t size, int blank) {
    if (attribute->count == 0) {
        attribute->items = NULL;
        return true;
    }
    if (!lengthen(builder, attribute, count, size, blank)) {
        return false;
    }
    attribute->items = trimmed(builder, attribute->items, count, attribute->capacity, size);
    return true;
}

// Repeats each face's four-byte value for each of its triangles. It works backwards, in place.
static bool spread_over_triangles(MeshBuilder *builder, Attribute *attribute) {
    if (!attribute->items) {
        return true;
    }
    uint32_t *values = pool_resize(builder->pool, attribute->items, builder->asset.mesh.triangle_count,
                                   sizeof *values, builder->error);
    for (size_t face = builder->face_count, end = builder->asset.mesh.triangle_count; values && face-- > 0;) {
        while (end > builder->face_starts[face] - 2 * face) {
            values[--end] = values[face];
        }
    }
    attribute->items = values;
    return values != NULL;
}

// Gives each corner of the triangles what its polygon's corner carries. They hold that corner's number.
static bool spread_over_corners(MeshBuilder *builder, Attribute *attribute, size_t size) {
    const Mesh *mesh = &builder->asset.mesh;
    char *given = attribute->items;
    if (!given) {
        return true;
    }
    char *spread = attribute->items =
        pool_alloc(builder->pool, mesh->triangle_count, 3 * size, builder->error);
    const uint32_t *corners = (const uint32_t *)mesh->triangles;
    for (size_t index = 0; spread && index < 3 * (size_t)mesh->triangle_count; index++) {
        memcpy(spread + index * size, given + corners[index] * size, size);
    }
    pool_free(builder->pool, given);
    return spread != NULL;
}

static bool split_polygons(MeshBuilder *builder) {
    Mesh *mesh = &builder->asset.mesh;
    mesh->polygon_count = builder->face_count;
    mesh->polygon_vertices = builder->corners;
    mesh->polygon_starts = builder->face_starts = trimmed(
        builder, builder->face_starts, builder->face_count + 1, builder->face_capacity, sizeof(uint32_t));
    mesh->triangles = pool_alloc(builder->pool, mesh->triangle_count, sizeof(Triangle), builder->error);
    if (!mesh->triangles) {
        return false;
    }
    uint32_t *corners = (uint32_t *)mesh->triangles;
    PolygonSplitter splitter = {.pool = &builder->scratch, .work_limit = builder->limits->max_work};
    for (size_t face = 0; face < builder->face_count; face++) {
        const size_t start = mesh->polygon_starts[face], count = mesh->polygon_starts[face + 1] - start;
        const size_t first = start - 2 * face;
        if (!stop_check(builder->error) ||
            !polygon_split(&splitter, mesh->positions, builder->corners + start, count,
                           mesh->triangles + first, builder->error)) {
            return FAIL_WITHIN(builder->error, "face %zu", face);
        }
        for (size_t index = 3 * first; index < 3 * (first + count - 2); index++) {
            corners[index] += start;
        }
    }
    const CornerAttributes list = corner_attributes(builder);
    for (size_t row = 0; row < list.count; row++) {
        if (!spread_over_corners(builder, list.rows[row].attribute, list.rows[row].size)) {
            return false;
        }
    }
    for (size_t index = 0; index < 3 * (size_t)mesh->triangle_count; index++) {
        corners[index] = builder->corners[corners[index]];
    }
    return spread_over_triangles(builder, &builder->face_colors) &&
           spread_over_triangles(builder, &builder->face_materials);
}

static bool finish_parts(MeshBuilder *builder) {
    Mesh *mesh = &builder->asset.mesh;
    drop_empty_part(builder);
    if (mesh->part_count == 0 && mesh->triangle_count > 0 && !append_part(builder, "", 0)) {
        return false;
    }
    for (uint32_t part = mesh->part_count, end = mesh->triangle_count; part-- > 0;) {
        mesh->parts[part].triangle_count = end - mesh->parts[part].first_triangle;
        end = mesh->parts[part].first_triangle;
    }
    return true;
}

static bool refuse_empty(MeshBuilder *builder) {
    if (builder->short_faces > 0) {
        return FAIL(builder->error, ERROR_INVALID, "no face has three or more vertices");
    }
    if (builder->vertex_count > 0) {
        return FAIL(builder->error, ERROR_UNSUPPORTED,
                    "there are %zu vertices and no faces; send a point cloud as PLY or XYZ",
                    builder->vertex_count);
    }
    return FAIL(builder->error, ERROR_INVALID, "there are no triangles; a mesh needs at least one");
}

static bool complete_attributes(MeshBuilder *builder) {
    const size_t normals =
        builder->asset.mesh.normals_by_corner ? builder->corner_count : builder->vertex_count;
    builder->tangents.count = builder->normals.count > 0 ? builder->tangents.count : 0;
    bool ok = complete(builder, &builder->vertex_colors, builder->vertex_count, sizeof(Color), 0) &&
              complete(builder, &builder->face_colors, builder->face_count, sizeof(Color), 0) &&
              complete(builder, &builder->face_materials, builder->face_count, sizeof(uint32_t), 0xFF) &&
              complete(builder, &builder->normals, normals, sizeof(Vec3), 0) &&
              complete(builder, &builder->tangents, normals, sizeof(Tangent), 0);
    for (uint32_t set = 0; ok && set < UV_SET_COUNT; set++) {
        ok = complete(builder, uv_attribute(builder, set), builder->corner_count, sizeof(Vec2), 0);
    }
    return ok;
}

static void take_attributes(const MeshBuilder *builder, Mesh *mesh) {
    mesh->vertex_colors = builder->vertex_colors.items;
    mesh->triangle_colors = builder->face_colors.items;
    mesh->triangle_materials = builder->face_materials.items;
    mesh->uvs = builder->corner_uvs.items;
    for (size_t set = 0; set < COUNT_OF(mesh->more_uvs); set++) {
        mesh->more_uvs[set] = builder->more_uvs[set].items;
    }
    mesh->normals = builder->normals.items;
    mesh->tangents = builder->tangents.items;
    mesh->normals_by_corner &= mesh->normals != NULL;
}

bool builder_finish(MeshBuilder *builder, Asset *asset) {
    const bool is_point_cloud =
        builder->allows_points && builder->vertex_count > 0 && builder->short_faces == 0;
    if (builder->face_count == 0 && !is_point_cloud) {
        return refuse_empty(builder);
    }
    if (builder->short_faces > 0) {
        builder_warn(builder, "faces with fewer than three vertices were left out (%zu)",
                     builder->short_faces);
    }
    Mesh *mesh = &builder->asset.mesh;
    mesh->triangle_count = triangles_so_far(builder);
    builder->corners =
        trimmed(builder, builder->corners, builder->corner_count, builder->corner_capacity, sizeof(uint32_t));
    mesh->triangles = (Triangle *)builder->corners;
    if (!builder_check_triangles(builder, 0) || !rigging_pose_vertices(builder) || !place_vertices(builder) ||
        !finish_parts(builder) || !complete_attributes(builder) ||
        (builder->face_starts && !split_polygons(builder))) {
        return false;
    }
    take_attributes(builder, mesh);
    materials_finish(&builder->asset);
    if (!rigging_finish(builder)) {
        return false;
    }
    *asset = builder->asset;
    return true;
}
