// Wavefront OBJ: vertices with optional colours, texture coordinates, normals, faces, materials, objects and
// groups.
#include "protocol/mesh/obj/mtl_read.h"
#include "protocol/mesh/readers.h"
#include "protocol/mesh/syntax/scanner.h"

typedef struct Obj {
    Scanner scanner;
    MeshBuilder *builder;
    Vec2 *uvs;
    Vec3 *normals;
    size_t uv_count, uv_capacity, normal_count, normal_capacity;
    Bytes object, part;
    MtlSet materials;
    uint32_t material;
    bool has_free_forms, has_lines, has_points, lacks_uvs;

    // A face may name a vertex that comes later, so the highest number is checked at the end.
    int64_t highest_vertex;
    const char *highest_at;
} Obj;

bool obj_knows_keyword(Bytes word) {
    static const char *const KEYWORDS[] = {"v", "vt", "vn", "vp",     "f",     "l",
                                           "o", "g",  "s",  "mtllib", "usemtl"};
    for (size_t index = 0; index < COUNT_OF(KEYWORDS); index++) {
        if (word_is(word, KEYWORDS[index])) {
            return true;
        }
    }
    return false;
}

// After x y z may come a weight, or a colour from 0 to 1 or from 0 to 255.
static bool read_vertex(Obj *obj) {
    Error *error = obj->builder->error;
    DVec3 position;
    if (!scanner_number(&obj->scanner, &position.x, error) ||
        !scanner_number(&obj->scanner, &position.y, error) ||
        !scanner_number(&obj->scanner, &position.z, error) || !builder_add_vertex(obj->builder, position)) {
        return false;
    }
    double rgba[4];
    int count = 0;
    if (scanner_has_word(&obj->scanner) && !scanner_numbers(&obj->scanner, rgba, 4, &count, error)) {
        return false;
    }
    return count < 3 || builder_color_vertex(obj->builder, color_from_rgb(rgba));
}

// One that cannot be read, such as "-1.#IND", still takes its number.
static bool read_uv(Obj *obj) {
    double uv[2] = {0};
    int count;
    Error ignored;
    scanner_numbers(&obj->scanner, uv, 2, &count, &ignored);
    if (!POOL_RESERVE(&obj->builder->scratch, obj->uvs, obj->uv_capacity, obj->uv_count + 1,
                      obj->builder->error)) {
        return false;
    }
    obj->uvs[obj->uv_count++] = (Vec2){(float)uv[0], (float)uv[1]};
    return true;
}

static bool read_normal(Obj *obj) {
    double xyz[3] = {0};
    int count;
    Error ignored;
    scanner_numbers(&obj->scanner, xyz, 3, &count, &ignored);
    if (!POOL_RESERVE(&obj->builder->scratch, obj->normals, obj->normal_capacity, obj->normal_count + 1,
                      obj->builder->error)) {
        return false;
    }
    obj->normals[obj->normal_count++] =
        count == 3 ? unit_or_zero(dvec3(xyz[0], xyz[1], xyz[2])) : vec3(0, 0, 0);
    return true;
}

// v, v/vt, v/vt/vn or v//vn. `uv` and `normal` are 0 where there is none.
static bool read_indices(Obj *obj, int64_t *vertex, int64_t *uv, int64_t *normal) {
    const char *end = obj->scanner.end, *at = digits_parse(obj->scanner.at, end, vertex);
    *uv = *normal = 0;
    for (int slashes = 0; at && at < end && *at == '/' && slashes < 2; slashes++) {

        const char *stop = digits_parse(at + 1, end, slashes == 0 ? uv : normal);
        at = stop ? stop : at + 1;
    }
    if (at && (at == end || is_space(*at) || *at == '#' || *at == '\\')) {
        obj->scanner.at = at;
        return true;
    }
    return scanner_integer(&obj->scanner, vertex, obj->builder->error); // scripts write "3.0"
}

static bool read_corner(Obj *obj) {
    MeshBuilder *builder = obj->builder;
    int64_t vertex, uv, normal;
    if (!read_indices(obj, &vertex, &uv, &normal)) {
        return false;
    }
    const int64_t from_one = vertex < 0 ? (int64_t)builder->vertex_count + vertex + 1 : vertex;
    if (from_one < 1) {
        return builder_refuse_corner(builder, vertex, builder->vertex_count, 1);
    }
    if (from_one > obj->highest_vertex) {
        obj->highest_vertex = from_one;
        obj->highest_at = obj->scanner.at;
    }
    const uint64_t uv_index = uv < 0 ? obj->uv_count + uv : (uint64_t)uv - 1;
    if (uv_index >= obj->uv_count) {
        obj->lacks_uvs |= uv != 0 && obj->uv_count > 0;
    } else if (!builder_set_uv(builder, builder->corner_count, obj->uvs[uv_index])) {
        return false;
    }
    const uint64_t normal_index = normal < 0 ? obj->normal_count + normal : (uint64_t)normal - 1;
    return (normal_index >= obj->normal_count ||
            builder_set_normal(builder, builder->corner_count, vec3_widen(obj->normals[normal_index]))) &&
           builder_add_corner(builder, (uint32_t)(from_one - 1));
}

static bool read_face(Obj *obj) {
    MeshBuilder *builder = obj->builder;
    while (scanner_has_word(&obj->scanner)) {
        if (!read_corner(obj)) {
            return false;
        }
    }
    if (obj->scanner.at == obj->scanner.end && builder->corner_count - builder->face_start < 3) {
        return scanner_expected(&obj->scanner, "a face's three vertices", builder->error);
    }
    return builder_set_material(builder, obj->material) && builder_end_face(builder);
}

// Objects and groups both begin parts. The default group goes by its object's name.
static bool read_name(Obj *obj, bool is_object) {
    Bytes name = scanner_rest(&obj->scanner);
    if (is_object) {
        obj->object = name;
    } else if (obj->object.size > 0 &&
               (name.size == 0 || word_is(name, "default") || word_is(name, "(null)"))) {
        name = obj->object;
    }
    if (!is_object && name.size > 0 && bytes_equal(name, obj->part)) {
        return true;
    }
    obj->part = name;
    return builder_begin_part(obj->builder, name);
}

static bool read_statement(Obj *obj) {
    const Bytes word = scanner_word(&obj->scanner);
    if (word_is(word, "v")) {
        return read_vertex(obj);
    }
    if (word_is(word, "f")) {
        return read_face(obj);
    }
    if (word_is(word, "vt")) {
        return read_uv(obj);
    }
    if (word_is(word, "vn")) {
        return read_normal(obj);
    }
    if (word_is(word, "o") || word_is(word, "g")) {
        return read_name(obj, word_is(word, "o"));
    }
    if (word_is(word, "usemtl")) {
        return mtl_use(&obj->materials, scanner_rest(&obj->scanner), &obj->material);
    }
    if (word_is(word, "mtllib")) {
        return mtl_name_libraries(&obj->materials, scanner_rest(&obj->scanner));
    }
    obj->has_free_forms |= word_is(word, "surf");
    obj->has_lines |= word_is(word, "l");
    obj->has_points |= word_is(word, "p");
    return true;
}

static bool check_whole(Obj *obj) {
    MeshBuilder *builder = obj->builder;
    if ((uint64_t)obj->highest_vertex > builder->vertex_count) {
        obj->scanner.at = obj->highest_at;
        builder_refuse_corner(builder, obj->highest_vertex, builder->vertex_count, 1);
        return scanner_locate(&obj->scanner, builder->error);
    }
    if (builder->face_count == 0 && (obj->has_free_forms || obj->has_lines)) {
        return FAIL(builder->error, ERROR_UNSUPPORTED,
                    "the file has %s but no faces; export it as a polygon mesh",
                    obj->has_free_forms ? "NURBS surfaces" : "lines");
    }
    if (obj->has_free_forms) {
        builder_warn(builder, "NURBS surfaces were left out");
    }
    if (obj->has_lines) {
        builder_warn(builder, "lines were left out");
    }
    if (obj->has_points) {
        builder_warn(builder, "points were left out");
    }
    if (obj->lacks_uvs) {
        builder_warn(builder, "some faces name texture coordinates that the file does not have");
    }
    return true;
}

bool obj_read(const MeshSource *source, MeshBuilder *builder) {
    Obj obj = {.scanner = scanner_open(source->file),
               .builder = builder,
               .materials = {.source = source, .builder = builder},
               .material = NO_MATERIAL};
    builder->asset.mesh.normals_by_corner = true;
    for (; scanner_find_word(&obj.scanner); scanner_skip_line(&obj.scanner)) {
        if (!stop_check(builder->error) || !read_statement(&obj)) {
            return scanner_locate(&obj.scanner, builder->error);
        }
    }
    return check_whole(&obj) && mtl_finish(&obj.materials);
}
