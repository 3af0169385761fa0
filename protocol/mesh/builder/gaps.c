#include "protocol/mesh/builder/gaps.h"

static bool is_gap(const MeshBuilder *builder, size_t vertex) {
    return isnan(builder->vertices ? builder->vertices[vertex].x : builder->float_vertices[vertex].x);
}

// Moves items towards the start. An attribute may end early, and then so do its kept items.
static void keep(Attribute *attribute, size_t size, size_t from, size_t count, size_t *kept) {
    if (from < attribute->count) {
        count = min_u64(count, attribute->count - from);
        memmove((char *)attribute->items + *kept * size, (char *)attribute->items + from * size,
                count * size);
        *kept += count;
    }
}

static void drop_points(MeshBuilder *builder) {
    const size_t size = builder->vertices ? sizeof(DVec3) : sizeof(Vec3);
    Attribute positions = {builder->vertices ? (void *)builder->vertices : builder->float_vertices,
                           .count = builder->vertex_count};
    size_t points = 0, colors = 0, normals = 0;
    for (size_t vertex = 0; vertex < builder->vertex_count; vertex++) {
        if (!is_gap(builder, vertex)) {
            keep(&positions, size, vertex, 1, &points);
            keep(&builder->vertex_colors, sizeof(Color), vertex, 1, &colors);
            keep(&builder->normals, sizeof(Vec3), vertex, 1, &normals);
        }
    }
    builder_warn(builder, "points that are NaN or infinite were left out (%zu)",
                 builder->vertex_count - points);
    builder->vertex_count = points;
    builder->vertex_colors.count = colors;
    builder->normals.count = normals;
}

static void drop_faces(MeshBuilder *builder) {
    Attribute all_corners = {builder->corners, .count = builder->corner_count};
    size_t faces = 0, corners = 0, uvs = 0, colors = 0, materials = 0;
    for (size_t face = 0, start = 0, end; face < builder->face_count; face++, start = end) {
        end = builder->face_starts ? builder->face_starts[face + 1] : start + 3;
        bool whole = true;
        for (size_t corner = start; corner < end; corner++) {
            whole &= !is_gap(builder, builder->corners[corner]);
        }
        if (whole) {
            keep(&all_corners, sizeof(uint32_t), start, end - start, &corners);
            keep(&builder->corner_uvs, sizeof(Vec2), start, end - start, &uvs);
            keep(&builder->face_colors, sizeof(Color), face, 1, &colors);
            keep(&builder->face_materials, sizeof(uint32_t), face, 1, &materials);
            faces++;
        }
        if (builder->face_starts) {
            builder->face_starts[faces] = corners;
        }
    }
    if (faces < builder->face_count) {
        builder_warn(builder, "faces that use a NaN or infinite vertex were left out (%zu)",
                     builder->face_count - faces);
    }
    builder->allows_points = false;
    builder->face_count = faces;
    builder->face_start = builder->corner_count = corners;
    builder->corner_uvs.count = uvs;
    builder->face_colors.count = colors;
    builder->face_materials.count = materials;
}

void builder_close_gaps(MeshBuilder *builder) {
    builder->allows_gaps = false;
    if (!builder->has_gaps) {
        return;
    }
    if (builder->face_count == 0) {
        drop_points(builder);
        return;
    }
    drop_faces(builder);
    // The vertices stay, so that the others keep their numbers.
    for (size_t vertex = 0; vertex < builder->vertex_count; vertex++) {
        if (is_gap(builder, vertex) && builder->vertices) {
            builder->vertices[vertex] = dvec3(0, 0, 0);
        } else if (is_gap(builder, vertex)) {
            builder->float_vertices[vertex] = vec3(0, 0, 0);
        }
    }
}
