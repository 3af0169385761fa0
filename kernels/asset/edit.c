#include "kernels/asset/edit.h"

#include "kernels/asset/skin.h"

// An array that has a row for each triangle or each vertex. It may be NULL.
typedef struct Attribute {
    void *pointer_at;
    size_t row_size;
} Attribute;

enum { MOST_ATTRIBUTES = 8 + UV_SET_COUNT };

static uint8_t *attribute_rows(Attribute attribute) {
    uint8_t *rows;
    memcpy((void *)&rows, attribute.pointer_at, sizeof rows);
    return rows;
}

static void attribute_replace(Attribute attribute, const uint8_t *rows) {
    memcpy(attribute.pointer_at, (const void *)&rows, sizeof rows);
}

// Those with three values for each triangle. Returns how many there are.
static size_t list_by_corner(Asset *asset, Attribute *list) {
    Mesh *mesh = &asset->mesh;
    size_t count = 0;
    list[count++] = (Attribute){(void *)&mesh->triangles, sizeof(Triangle)};
    list[count++] = (Attribute){(void *)&mesh->uvs, 3 * sizeof(Vec2)};
    for (size_t set = 1; set < UV_SET_COUNT; set++) {
        list[count++] = (Attribute){(void *)&mesh->more_uvs[set - 1], 3 * sizeof(Vec2)};
    }
    if (mesh->normals_by_corner) {
        list[count++] = (Attribute){(void *)&mesh->normals, 3 * sizeof(Vec3)};
        list[count++] = (Attribute){(void *)&mesh->tangents, 3 * sizeof(Tangent)};
        list[count++] = (Attribute){(void *)&asset->rig.bind_normals, 3 * sizeof(Vec3)};
        list[count++] = (Attribute){(void *)&asset->rig.bind_tangents, 3 * sizeof(Tangent)};
    }
    return count;
}

static size_t polygon_corner_count(const Mesh *mesh) {
    return mesh->polygon_count > 0 ? mesh->polygon_starts[mesh->polygon_count] : 0;
}

// ---- Parts.

// Parts that follow each other need no copy.
static bool cut_rows(Attribute attribute, const Mesh *whole, const bool *kept, uint32_t triangle_count,
                     Pool *pool, Error *error) {
    const uint8_t *rows = attribute_rows(attribute);
    const size_t size = attribute.row_size;
    uint32_t first = 0, run = 0;
    while (!kept[first]) {
        first++;
    }
    for (uint32_t part = first; part < whole->part_count && kept[part]; part++) {
        run += whole->parts[part].triangle_count;
    }
    if (!rows || run == triangle_count) {
        attribute_replace(attribute, rows ? rows + whole->parts[first].first_triangle * size : NULL);
        return true;
    }
    uint8_t *next = pool_alloc(pool, triangle_count, size, error);
    attribute_replace(attribute, next);
    for (const Part *part = whole->parts; next && part < whole->parts + whole->part_count; part++) {
        if (kept[part - whole->parts]) {
            next = mempcpy(next, rows + part->first_triangle * size, part->triangle_count * size);
        }
    }
    return next != NULL;
}

static bool cut_polygons(Mesh *mesh, const Mesh *whole, const bool *kept, Pool *pool, Error *error) {
    mesh->polygon_count = 0;
    mesh->polygon_starts = pool_zeroed(pool, (size_t)mesh->triangle_count + 1, sizeof(uint32_t), error);
    mesh->polygon_vertices = pool_alloc(pool, mesh->triangle_count, sizeof(Triangle), error);
    if (!mesh->polygon_starts || !mesh->polygon_vertices) {
        return false;
    }
    for (uint32_t polygon = 0, part = 0, used = 0; polygon < whole->polygon_count; polygon++) {
        const uint32_t start = whole->polygon_starts[polygon];
        const uint32_t corners = whole->polygon_starts[polygon + 1] - start;
        while (part + 1 < whole->part_count && whole->parts[part + 1].first_triangle <= start - 2 * polygon) {
            part++;
        }
        if (kept[part]) {
            memcpy(mesh->polygon_vertices + used, whole->polygon_vertices + start,
                   corners * sizeof(uint32_t));
            used += corners;
            mesh->polygon_starts[++mesh->polygon_count] = used;
        }
    }
    if (mesh->polygon_count == mesh->triangle_count) {
        mesh->polygon_count = 0;
        mesh->polygon_starts = mesh->polygon_vertices = NULL;
    }
    return true;
}

bool asset_keep_parts(Asset *asset, const bool *kept, Pool *pool, Error *error) {
    const Mesh whole = asset->mesh;
    Mesh *mesh = &asset->mesh;
    mesh->part_count = mesh->triangle_count = 0;
    mesh->parts = pool_alloc(pool, whole.part_count, sizeof(Part), error);
    for (uint32_t part = 0; mesh->parts && part < whole.part_count; part++) {
        if (kept[part]) {
            mesh->parts[mesh->part_count] = whole.parts[part];
            mesh->parts[mesh->part_count++].first_triangle = mesh->triangle_count;
            mesh->triangle_count += whole.parts[part].triangle_count;
        }
    }
    Attribute attributes[MOST_ATTRIBUTES];
    size_t count = list_by_corner(asset, attributes);
    attributes[count++] = (Attribute){(void *)&mesh->triangle_colors, sizeof(Color)};
    attributes[count++] = (Attribute){(void *)&mesh->triangle_materials, sizeof(uint32_t)};
    bool ok = mesh->parts != NULL;
    for (size_t index = 0; ok && index < count; index++) {
        ok = cut_rows(attributes[index], &whole, kept, mesh->triangle_count, pool, error);
    }
    return ok && (whole.polygon_count == 0 || cut_polygons(mesh, &whole, kept, pool, error)) &&
           mesh_finish(mesh, pool, error);
}

// ---- Vertices.

// Vertex v is used if numbers[v + 1] is above numbers[v], which is then its new number.
static bool keep_used_rows(Attribute attribute, const uint32_t *numbers, uint32_t count, Pool *pool,
                           Error *error) {
    const uint8_t *rows = attribute_rows(attribute);
    const size_t size = attribute.row_size;
    uint8_t *used = rows ? pool_alloc(pool, numbers[count], size, error) : NULL;
    for (uint32_t vertex = 0; used && vertex < count; vertex++) {
        if (numbers[vertex + 1] > numbers[vertex]) {
            memcpy(used + numbers[vertex] * size, rows + vertex * size, size);
        }
    }
    attribute_replace(attribute, used);
    return used || !rows;
}

static uint32_t *renumbered(const void *vertices, size_t count, const uint32_t *numbers, Pool *pool,
                            Error *error) {
    uint32_t *copy = pool_copy(pool, vertices, count, sizeof *copy, error);
    for (size_t at = 0; copy && at < count; at++) {
        copy[at] = numbers[copy[at]];
    }
    return copy;
}

bool asset_drop_unused_vertices(Asset *asset, Pool *pool, Error *error) {
    Mesh *mesh = &asset->mesh;
    const uint32_t count = mesh->vertex_count;
    const size_t corner_count = 3 * (size_t)mesh->triangle_count;
    uint32_t *numbers = pool_zeroed(pool, (size_t)count + 1, sizeof *numbers, error);
    if (!numbers) {
        return false;
    }
    for (size_t corner = 0; corner < corner_count; corner++) {
        numbers[mesh->triangles[corner / 3].corners[corner % 3] + 1] = 1;
    }
    for (uint32_t vertex = 0; vertex < count; vertex++) {
        numbers[vertex + 1] += numbers[vertex];
    }
    asset->rig = (Rig){0};
    mesh->vertex_count = numbers[count];
    mesh->triangles = (Triangle *)renumbered(mesh->triangles, corner_count, numbers, pool, error);
    bool ok = mesh->triangles != NULL;
    if (ok && mesh->polygon_count > 0) {
        mesh->polygon_vertices =
            renumbered(mesh->polygon_vertices, polygon_corner_count(mesh), numbers, pool, error);
        ok = mesh->polygon_vertices != NULL;
    }
    const Attribute attributes[] = {{(void *)&mesh->positions, sizeof(Vec3)},
                                    {(void *)&mesh->vertex_colors, sizeof(Color)},
                                    {(void *)&mesh->normals, sizeof(Vec3)},
                                    {(void *)&mesh->tangents, sizeof(Tangent)}};
    for (size_t index = 0; ok && index < (mesh->normals_by_corner ? 2 : COUNT_OF(attributes)); index++) {
        ok = keep_used_rows(attributes[index], numbers, count, pool, error);
    }
    return ok;
}

// ---- Transforms.

// Each triangle and polygon keeps its first corner.
static bool reverse_winding(Asset *asset, Pool *pool, Error *error) {
    Mesh *mesh = &asset->mesh;
    Attribute attributes[MOST_ATTRIBUTES];
    for (size_t index = list_by_corner(asset, attributes); index-- > 0;) {
        const uint8_t *rows = attribute_rows(attributes[index]);
        const size_t size = attributes[index].row_size / 3;
        uint8_t *reversed = rows ? pool_copy(pool, rows, mesh->triangle_count, 3 * size, error) : NULL;
        if (rows && !reversed) {
            return false;
        }
        for (size_t second = 1; reversed && second < 3 * (size_t)mesh->triangle_count; second += 3) {
            memcpy(reversed + second * size, rows + (second + 1) * size, size);
            memcpy(reversed + (second + 1) * size, rows + second * size, size);
        }
        attribute_replace(attributes[index], reversed);
    }
    if (mesh->polygon_count == 0) {
        return true;
    }
    const uint32_t *vertices = mesh->polygon_vertices;
    mesh->polygon_vertices = pool_copy(pool, vertices, polygon_corner_count(mesh), sizeof *vertices, error);
    for (uint32_t polygon = 0; mesh->polygon_vertices && polygon < mesh->polygon_count; polygon++) {
        const uint32_t start = mesh->polygon_starts[polygon], end = mesh->polygon_starts[polygon + 1];
        for (uint32_t step = 1; step < end - start; step++) {
            mesh->polygon_vertices[start + step] = vertices[end - step];
        }
    }
    return mesh->polygon_vertices != NULL;
}

static bool move_positions(Mesh *mesh, const Transform *transform, Pool *pool, Error *error) {
    const Mesh before = *mesh;
    mesh->origin = mesh_choose_origin(transform_box(transform, mesh_world_bounds(&before)));
    mesh->positions = pool_alloc(pool, mesh->vertex_count, sizeof(Vec3), error);
    for (uint32_t vertex = 0; mesh->positions && vertex < mesh->vertex_count; vertex++) {
        const DVec3 moved = transform_point(transform, mesh_world_position(&before, vertex));
        if (!(dvec3_largest(moved) < POSE_OVERFLOW)) {
            return FAIL(error, ERROR_INVALID, "transform: it moves a vertex beyond the range of float32");
        }
        mesh->positions[vertex] = dvec3_narrow(dvec3_sub(moved, mesh->origin));
    }
    return mesh->positions && mesh_finish(mesh, pool, error);
}

static bool turn_normals(Mesh *mesh, const Transform *transform, Pool *pool, Error *error) {
    const size_t count = mesh_normal_count(mesh);
    const Transform for_normals = transform_for_normals(transform);
    Vec3 *normals = pool_alloc(pool, count, sizeof *normals, error);
    Tangent *tangents = pool_alloc(pool, mesh->tangents ? count : 0, sizeof *tangents, error);
    if (!normals || !tangents) {
        return false;
    }
    for (size_t index = 0; index < count; index++) {
        normals[index] = unit_or_zero(transform_direction(&for_normals, vec3_widen(mesh->normals[index])));
        if (mesh->tangents) {
            tangents[index] = tangent_moved(mesh->tangents[index], transform);
        }
    }
    mesh->normals = normals;
    mesh->tangents = mesh->tangents ? tangents : NULL;
    return true;
}

bool asset_transform(Asset *asset, const Transform *transform, Pool *pool, Error *error) {
    asset->rig = (Rig){0};
    asset->lights = pool_copy(pool, asset->lights, asset->light_count, sizeof(PunctualLight), error);
    for (uint32_t index = 0; asset->lights && index < asset->light_count; index++) {
        PunctualLight *light = &asset->lights[index];
        light->position = transform_point(transform, light->position);
        light->direction = unit_or_zero(transform_direction(transform, vec3_widen(light->direction)));
    }
    return asset->lights && move_positions(&asset->mesh, transform, pool, error) &&
           (!asset->mesh.normals || turn_normals(&asset->mesh, transform, pool, error)) &&
           (transform_determinant(transform) > 0 || reverse_winding(asset, pool, error));
}
