// Adds one instance of a <mesh>. Corners share the vertices that the file's positions are, unless their
// colours differ.
#include <stdlib.h>

#include "kernels/base/stop.h"
#include "protocol/mesh/builder/holes.h"
#include "protocol/mesh/collada/collada.h"

enum { POSITION, NORMAL, UV, COLOR, COLUMN_COUNT };
enum { LONGEST_CORNER = 256, NO_ROW = -1 };

typedef struct Corner {
    int32_t rows[COLUMN_COUNT];
} Corner;

typedef struct Shaping {
    Collada *collada;
    MeshBuilder *builder;
    Pool pool;
    Deformer deformer;
    Transform transform, for_normals; // from the file's positions to the builder's
    bool mirrors;
    int64_t joint; // that vertices without weights follow, or -1
    size_t first_vertex;

    // Of the primitive that is being read.
    Column columns[COLUMN_COUNT];
    uint32_t corner_size, material;
    Corner *corners;
    size_t corner_count, corner_capacity;
} Shaping;

static DVec3 row_of(const Column *column, size_t row) {
    const double *values = column->values + row * column->stride;
    return dvec3(values[0], values[1], values[2]);
}

static bool deform(Shaping *shaping, size_t vertex, size_t row) {
    const Deformer *deformer = &shaping->deformer;
    const bool weighted = row < deformer->weighted_count && deformer->starts[row] < deformer->starts[row + 1];
    bool ok = weighted || shaping->joint < 0 || rigging_bind(shaping->builder, vertex, shaping->joint, 1);
    for (uint32_t at = weighted ? deformer->starts[row] : 0; ok && weighted && at < deformer->starts[row + 1];
         at++) {
        ok = rigging_bind(shaping->builder, vertex, deformer->influences[at].joint,
                          deformer->influences[at].weight);
    }
    for (uint32_t target = 0; ok && target < deformer->target_count; target++) {
        if (row < deformer->shapes[target].count) {
            const DVec3 given = row_of(&deformer->shapes[target], row);
            const DVec3 delta =
                deformer->relative ? given : dvec3_sub(given, row_of(&shaping->columns[POSITION], row));
            ok = rigging_morph(
                shaping->builder, vertex,
                (MorphDelta){deformer->first_target + target,
                             .position = dvec3_narrow(transform_direction(&shaping->transform, delta))});
        }
    }
    return ok;
}

static Color color_of(const Shaping *shaping, const Corner *corner) {
    if (corner->rows[COLOR] == NO_ROW) {
        return (Color){0};
    }
    const DVec3 rgb = row_of(&shaping->columns[COLOR], corner->rows[COLOR]);
    return color_from_rgb((double[]){rgb.x, rgb.y, rgb.z});
}

static bool add_corner(Shaping *shaping, const Corner *corner) {
    MeshBuilder *builder = shaping->builder;
    const Column *columns = shaping->columns;
    const Color color = color_of(shaping, corner), *colors = builder->vertex_colors.items;
    uint32_t *known = &columns[POSITION].array->vertices[corner->rows[POSITION]];
    const Color has = *known > 0 && *known <= builder->vertex_colors.count ? colors[*known - 1] : (Color){0};
    if (*known <= shaping->first_vertex || memcmp(&has, &color, sizeof color) != 0) {
        const DVec3 position = row_of(&columns[POSITION], corner->rows[POSITION]);
        if (!builder_add_vertex(builder, transform_point(&shaping->transform, position)) ||
            !builder_color_vertex(builder, color) ||
            !deform(shaping, builder->vertex_count - 1, corner->rows[POSITION])) {
            return false;
        }
        *known = builder->vertex_count;
    }
    const double *uv =
        corner->rows[UV] == NO_ROW ? NULL : columns[UV].values + corner->rows[UV] * columns[UV].stride;
    return (!uv || builder_set_uv(builder, builder->corner_count, (Vec2){(float)uv[0], (float)uv[1]})) &&
           (corner->rows[NORMAL] == NO_ROW ||
            builder_set_normal(builder, builder->corner_count,
                               transform_direction(&shaping->for_normals,
                                                   row_of(&columns[NORMAL], corner->rows[NORMAL])))) &&
           builder_add_corner(builder, *known - 1);
}

// Of the corners at these places, or of the first `count` if there are none.
static bool add_face(Shaping *shaping, const uint32_t *places, size_t count) {
    for (size_t step = 0; step < count; step++) {
        const size_t at = shaping->mirrors && step > 0 ? count - step : step;
        if (!add_corner(shaping, &shaping->corners[places ? places[at] : at])) {
            return false;
        }
    }
    return builder_set_material(shaping->builder, shaping->material) && builder_end_face(shaping->builder) &&
           stop_check(shaping->builder->error);
}

// Appends `count` corners of a list, or all that are left for SIZE_MAX. Only a bad position is refused:
// exporters write -1 for a corner that has no UV.
static bool read_corners(Shaping *shaping, const XmlNode *list, Scanner *scanner, size_t count) {
    for (size_t done = 0; count == SIZE_MAX ? scanner_find_word(scanner) : done < count; done++) {
        Corner corner = {{NO_ROW, NO_ROW, NO_ROW, NO_ROW}};
        for (uint32_t offset = 0; offset < shaping->corner_size; offset++) {
            const bool is_position = offset == shaping->columns[POSITION].offset;
            int64_t index;
            if (!collada_index(shaping->collada, list, scanner, is_position ? 0 : INT64_MIN,
                               is_position ? shaping->columns[POSITION].count : INT64_MAX, &index)) {
                return false;
            }
            for (int column = 0; column < COLUMN_COUNT; column++) {
                if (shaping->columns[column].offset == offset &&
                    (uint64_t)index < shaping->columns[column].count) {
                    corner.rows[column] = (int32_t)index;
                }
            }
        }
        if (!POOL_RESERVE(&shaping->pool, shaping->corners, shaping->corner_capacity,
                          shaping->corner_count + 1, shaping->builder->error)) {
            return false;
        }
        shaping->corners[shaping->corner_count++] = corner;
    }
    return true;
}

static bool read_whole_list(Shaping *shaping, const XmlNode *list) {
    Scanner scanner = scanner_open(list->text);
    return read_corners(shaping, list, &scanner, SIZE_MAX);
}

// <triangles>, or a <polylist> with its sizes.
static bool add_listed_faces(Shaping *shaping, const XmlNode *list, const XmlNode *sizes) {
    Scanner scanner = scanner_open(list->text), counts = scanner_open(sizes ? sizes->text : list->text);
    for (int64_t size = 3; scanner_find_word(sizes ? &counts : &scanner);) {
        shaping->corner_count = 0;
        if ((sizes && !collada_index(shaping->collada, sizes, &counts, 0, INT32_MAX, &size)) ||
            !read_corners(shaping, list, &scanner, size)) {
            return false;
        }
        if (!add_face(shaping, NULL, size)) {
            return xml_blame(list, shaping->builder->error);
        }
    }
    return true;
}

static bool add_strip_or_fan(Shaping *shaping, bool is_fan) {
    bool ok = true;
    for (uint32_t last = 2; ok && last < shaping->corner_count; last++) {
        const uint32_t odd = last % 2;
        ok = add_face(
            shaping,
            is_fan ? (uint32_t[]){0, last - 1, last} : (uint32_t[]){last - 2 + odd, last - 1 - odd, last}, 3);
    }
    return ok;
}

// A <ph> holds a <p> for the outline, and an <h> for each hole.
static bool add_polygon_with_holes(Shaping *shaping, const XmlNode *polygon) {
    Error *error = shaping->builder->error;
    Pool pool = {.heap = shaping->pool.heap};
    uint32_t *starts = NULL;
    size_t rings = 0, capacity = 0;
    bool ok = true;
    for (const XmlNode *ring = xml_child(polygon, "p"); ok && ring; ring = ring->next) {
        const size_t start = shaping->corner_count;
        ok = POOL_RESERVE(&pool, starts, capacity, rings + 2, error) && read_whole_list(shaping, ring);
        if (ok && shaping->corner_count >= start + 3) {
            starts[rings++] = start;
            starts[rings] = shaping->corner_count;
        } else {
            shaping->corner_count = start;
        }
    }
    DVec3 *points = ok ? pool_alloc(&pool, shaping->corner_count, sizeof *points, error) : NULL;
    for (size_t corner = 0; points && corner < shaping->corner_count; corner++) {
        points[corner] = row_of(&shaping->columns[POSITION], shaping->corners[corner].rows[POSITION]);
    }
    const uint32_t *places = points && rings > 0 ? holes_join(points, starts, rings, &pool, error) : NULL;
    ok = points &&
         (rings == 0 || (places && add_face(shaping, places, shaping->corner_count + 2 * (rings - 1))));
    pool_clear(&pool);
    return ok;
}

// An input of the primitive, or else of <vertices>, where it goes by the position's index.
static bool find_columns(Shaping *shaping, const XmlNode *primitive, const char *uv_set) {
    static const char *const SEMANTICS[] = {"POSITION", "NORMAL", "TEXCOORD", "COLOR"};
    Collada *collada = shaping->collada;
    const XmlNode *vertices = xml_child(shaping->deformer.mesh, "vertices"), *inputs[COLUMN_COUNT];
    uint32_t vertex_offset = 0;
    for (int column = 0; column < COLUMN_COUNT; column++) {
        inputs[column] = collada_input(primitive, SEMANTICS[column]);
    }
    shaping->corner_size = 1;
    XML_EACH(input, primitive, "input") {
        uint32_t offset = 0;
        if (!xml_optional_index(&input->element, "offset", &offset) ||
            !(offset < LONGEST_CORNER ||
              FAIL(collada->error, ERROR_UNREADABLE, "the offset is %u", offset))) {
            return xml_blame(input, collada->error);
        }
        shaping->corner_size = max_u32(shaping->corner_size, offset + 1);
        vertex_offset = xml_attribute_is(input, "semantic", "VERTEX") ? offset : vertex_offset;
        if (uv_set && xml_attribute_is(input, "semantic", "TEXCOORD") &&
            xml_attribute_is(input, "set", uv_set)) {
            inputs[UV] = input;
        }
    }
    for (int column = 0; column < COLUMN_COUNT; column++) {
        const XmlNode *input = inputs[column] ? inputs[column] : collada_input(vertices, SEMANTICS[column]);
        if (!collada_column(collada, input, column == UV ? 2 : 3, &shaping->columns[column])) {
            return false;
        }
        shaping->columns[column].offset = inputs[column] ? shaping->columns[column].offset : vertex_offset;
    }
    Numbers *positions = shaping->columns[POSITION].array;
    if (positions && !positions->vertices) {
        positions->vertices =
            pool_zeroed(&shaping->builder->scratch, positions->count / 3, sizeof(uint32_t), collada->error);
    }
    return !positions || positions->vertices;
}

static bool has_faces(const XmlNode *primitive) {
    return xml_is(primitive, "triangles") || xml_is(primitive, "polylist") || xml_is(primitive, "polygons") ||
           xml_is(primitive, "tristrips") || xml_is(primitive, "trifans");
}

static bool add_primitive(Shaping *shaping, const XmlNode *instance, const XmlNode *primitive) {
    const char *uv_set;
    bool ok = collada_material(shaping->collada, instance, xml_attribute(primitive, "material"),
                               &shaping->material, &uv_set) &&
              find_columns(shaping, primitive, uv_set);
    const bool is_listed = xml_is(primitive, "triangles") || xml_is(primitive, "polylist");
    const XmlNode *sizes = xml_child(primitive, "vcount");
    for (const XmlNode *list = primitive->first; ok && list; list = list->next) {
        shaping->corner_count = 0;
        if (xml_is(list, "ph")) {
            ok = add_polygon_with_holes(shaping, list);
        } else if (xml_is(list, "p") && is_listed) {
            ok = add_listed_faces(shaping, list, sizes);
        } else if (xml_is(list, "p")) {
            ok = read_whole_list(shaping, list) &&
                 ((xml_is(primitive, "polygons") ? add_face(shaping, NULL, shaping->corner_count)
                                                 : add_strip_or_fan(shaping, xml_is(primitive, "trifans"))) ||
                  xml_blame(list, shaping->builder->error));
        }
    }
    return ok;
}

uint64_t collada_least_triangles(const XmlNode *mesh) {
    uint64_t sum = 0;
    for (const XmlNode *primitive = mesh ? mesh->first : NULL; primitive; primitive = primitive->next) {
        const XmlNode *list = has_faces(primitive) ? xml_child(primitive, "p") : NULL;
        const char *count = xml_attribute(primitive, "count");
        sum += list && count ? min_u64(strtoull(count, NULL, 10), list->text.size / 5) : 0;
    }
    return sum;
}

// What never moves is placed here, in float64. The rig places the rest, and a skin ignores its own node.
static bool choose_space(Shaping *shaping, const PlacedNode *node) {
    const Transform identity = transform_identity();
    const bool skinned = shaping->deformer.skin != NULL, rigged = skinned || node->moves;
    shaping->transform = skinned ? shaping->deformer.bind_shape : rigged ? identity : node->world;
    shaping->for_normals = transform_for_normals(&shaping->transform);
    shaping->mirrors = transform_determinant(skinned ? &shaping->transform : &node->world) < 0;
    shaping->joint = rigged ? (int64_t)shaping->builder->asset.rig.joint_count : -1;
    return !rigged || rigging_add_joint(shaping->builder, node->rig_node, &identity);
}

bool collada_add_mesh(Collada *collada, const XmlNode *instance, const PlacedNode *node) {
    MeshBuilder *builder = collada->builder;
    Shaping shaping = {collada,
                       builder,
                       {.heap = builder->pool->heap},
                       deformer_find(collada, instance),
                       .first_vertex = builder->vertex_count};
    if (!shaping.deformer.mesh) {
        const char *url = xml_attribute(instance, "url");
        builder_warn(builder, "\"%.100s\" was left out: it is not in the file, or is not a polygon mesh",
                     url ? url : "");
        return true;
    }
    bool ok = deformer_load(collada, instance, node, &shaping.pool, &shaping.deformer) &&
              choose_space(&shaping, node);
    for (const XmlNode *primitive = shaping.deformer.mesh->first; ok && primitive;
         primitive = primitive->next) {
        if (has_faces(primitive)) {
            ok = add_primitive(&shaping, instance, primitive) && stop_check(collada->error);
        } else if (xml_is(primitive, "lines") || xml_is(primitive, "linestrips")) {
            builder_warn(builder, "lines were left out");
        }
    }
    pool_clear(&shaping.pool);
    return ok;
}
