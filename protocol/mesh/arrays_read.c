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

// Bytes, or else numbers from 0 to 1, or from 0 to 255 if any is over 1.
static bool add_colors(const Array *colors, MeshBuilder *builder) {
    const size_t rows = colors->rank == 2 ? colors->shape[0] : 0, width = colors->shape[1];
    if (rows == 0 || width < 3 || width > 4 ||
        (rows != builder->vertex_count && rows != builder->face_count)) {
        return refuse_shape(colors, "N x 3 or N x 4, with a row for each vertex or for each face",
                            builder->error);
    }
    double full = colors->dtype == DTYPE_UINT8 ? 255 : 1;
    for (size_t index = 0; index < rows * width; index++) {
        const double value = array_get(colors, index);
        if (!(value >= 0 && value <= 255)) {
            return FAIL(builder->error, ERROR_INVALID,
                        "row %zu has %g; it must be from 0 to 1, or from 0 to 255", index / width, value);
        }
        full = value > 1 ? 255 : full;
    }
    Color *target = builder_colors(
        builder, rows == builder->vertex_count ? &builder->vertex_colors : &builder->face_colors, rows);
    for (size_t row = 0; target && row < rows; row++) {
        double rgba[4] = {[3] = full};
        for (size_t channel = 0; channel < width; channel++) {
            rgba[channel] = array_get(colors, row * width + channel);
        }
        target[row] = color_from_channels(rgba, full);
    }
    return target != NULL;
}

static bool add_faces(const MeshArrays *arrays, MeshBuilder *builder) {
    builder->allows_points = !arrays->faces && !arrays->face_lists;
    return builder->allows_points || (arrays->faces ? add_face_rows(arrays->faces, builder)
                                                    : add_face_lists(arrays->face_lists, builder));
}

bool mesh_from_arrays(const MeshArrays *arrays, const Limits *limits, Pool *pool, Asset *asset,
                      Error *error) {
    MeshBuilder builder = builder_open(limits, pool, error);
    builder.asset.mesh.up = UP_Z;
    const bool ok =
        (add_vertices(arrays->vertices, &builder) || FAIL_WITHIN(error, "vertices")) &&
        (add_faces(arrays, &builder) || FAIL_WITHIN(error, "faces")) &&
        (!arrays->colors || add_colors(arrays->colors, &builder) || FAIL_WITHIN(error, "colors")) &&
        (builder_finish(&builder, asset) || FAIL_WITHIN(error, builder.allows_points ? "vertices" : "faces"));
    builder_close(&builder);
    return ok;
}
