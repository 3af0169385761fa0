// Meshes given as arrays of vertices and faces.
#include "protocol/mesh/builder/builder.h"
#include "protocol/mesh/read.h"

static bool refuse_shape(const Array *array, const char *wanted, Error *error) {
    char shape[ARRAY_SHAPE_TEXT_SIZE];
    array_shape_text(array, shape);
    return FAIL(error, ERROR_INVALID, "the shape is %s; it must be %s", shape, wanted);
}

static bool add_vertices(const Array *vertices, MeshBuilder *builder) {
    if (vertices->rank != 2 || vertices->shape[1] != 3) {
        return refuse_shape(vertices, "N x 3", builder->error);
    }
    if (!builder_expect_vertices(builder, vertices->shape[0], vertices->dtype == DTYPE_FLOAT32)) {
        return false;
    }
    for (size_t row = 0; row < vertices->shape[0]; row++) {
        if (!builder_add_vertex(builder, dvec3(array_get(vertices, 3 * row), array_get(vertices, 3 * row + 1),
                                               array_get(vertices, 3 * row + 2)))) {
            return FAIL_WITHIN(builder->error, "row %zu", row);
        }
    }
    return true;
}

static bool add_corner(double vertex, MeshBuilder *builder) {
    if (!(fabs(vertex) < 0x1p62 && vertex == (double)(int64_t)vertex)) {
        return FAIL(builder->error, ERROR_INVALID, "%g is no vertex index; it must be a whole number",
                    vertex);
    }
    return vertex >= 0 && vertex < (double)builder->vertex_count
               ? builder_add_corner(builder, (uint32_t)vertex)
               : builder_refuse_corner(builder, (int64_t)vertex, builder->vertex_count, 0);
}

static bool add_face_rows(const Array *faces, MeshBuilder *builder) {
    if (array_count(faces) == 0) {
        return true;
    }
    if (faces->rank != 2 || faces->shape[1] < 3) {
        return refuse_shape(faces, "M x 3, or wider for polygons", builder->error);
    }
    const size_t width = faces->shape[1];
    if (!builder_expect_triangles(builder, divide_up(array_count(faces), 3))) {
        return false;
    }
    for (size_t row = 0; row < faces->shape[0]; row++) {
        bool ok = true;
        for (size_t column = 0; ok && column < width; column++) {
            ok = add_corner(array_get(faces, row * width + column), builder);
        }
        if (!ok || !builder_end_face(builder)) {
            return FAIL_WITHIN(builder->error, "row %zu", row);
        }
    }
    return true;
}

static bool add_face_list(const json_t *list, MeshBuilder *builder) {
    if (json_array_size(list) < 3) {
        return FAIL(builder->error, ERROR_INVALID, "a face must be a list of three or more vertex indices");
    }
    for (size_t column = 0; column < json_array_size(list); column++) {
        const json_t *vertex = json_array_get(list, column);
        if (!json_is_number(vertex)) {
            return FAIL(builder->error, ERROR_INVALID, "item %zu is not a number", column);
        }
        if (!add_corner(json_number_value(vertex), builder)) {
            return false;
        }
    }
    return builder_end_face(builder);
}

static bool add_face_lists(const json_t *lists, MeshBuilder *builder) {
    if (!json_is_array(lists)) {
        return FAIL(builder->error, ERROR_INVALID, "must be a list of lists of vertex indices");
    }
    for (size_t row = 0; row < json_array_size(lists); row++) {
        if (!add_face_list(json_array_get(lists, row), builder)) {
            return FAIL_WITHIN(builder->error, "row %zu", row);
        }
    }
    return true;
}

bool mesh_from_arrays(const Array *vertices, const Array *faces, const json_t *face_lists,
                      const Limits *limits, Pool *pool, Asset *asset, Error *error) {
    MeshBuilder builder = builder_open(limits, pool, error);
    builder.asset.mesh.up = UP_Z;
    bool ok = add_vertices(vertices, &builder) || FAIL_WITHIN(error, "vertices");
    if (ok) {
        ok = (faces ? add_face_rows(faces, &builder) : add_face_lists(face_lists, &builder)) &&
             builder_finish(&builder, asset);
        if (!ok) {
            error_wrap(error, "faces");
        }
    }
    builder_close(&builder);
    return ok;
}
