#include "kernels/render/surface/look.h"

#include "kernels/render/surface/list.h"
#include "kernels/topology/weld.h"

bool corners_build(Stream *stream, Arena *arena, const DeviceMesh *source, DeviceU32 *corners, Error *error) {
    const Mesh *mesh = source->host;
    const uint32_t triangles = mesh->triangle_count, sides = 3 * triangles;
    const float size = vec3_largest(vec3_sub(mesh->bounds.max, mesh->bounds.min));
    Smoothing smoothing = {.scale = 1 / max_f32(size, 1e-36F), .polygon_count = mesh->polygon_count};
    ARENA_NEW(stream, arena, smoothing.corners, sides);
    *corners = smoothing.corners;

    const ScratchMark mark = stream_mark(stream);
    Arena *scratch = stream_scratch(stream);
    SCRATCH_NEW(stream, smoothing.welded, triangles);
    SCRATCH_NEW(stream, smoothing.face_normals, triangles);
    SCRATCH_NEW(stream, smoothing.weights, sides);
    const ScratchMark before_vertices = stream_mark(stream);
    const DeviceMesh uploaded = device_mesh_upload(stream, scratch, source);
    smoothing.positions = uploaded.positions;
    smoothing.triangles = uploaded.triangles;
    SCRATCH_NEW(stream, smoothing.first_vertices, mesh->vertex_count);
    weld_vertices(stream, smoothing.positions, mesh->vertex_count, smoothing.first_vertices);
    launch_measure_faces(stream, triangles, &smoothing);
    stream_release(stream, before_vertices);

    UPLOAD_NEW(stream, scratch, smoothing.polygon_starts, mesh->polygon_starts, mesh->polygon_count);
    SCRATCH_NEW(stream, smoothing.links, sides);
    SCRATCH_NEW(stream, smoothing.last_sides, sides);
    weld_sides(stream, smoothing.welded, triangles, smoothing.links, smoothing.last_sides);
    launch_link_sides(stream, sides, &smoothing);
    launch_smooth_corners(stream, sides, &smoothing);
    stream_release(stream, mark);
    if (mesh->normals || source->normals.at) {
        NormalAdopting adopting = {source->normals, source->triangles, *corners};
        if (!adopting.normals.at) {
            UPLOAD_NEW(stream, scratch, adopting.normals, mesh->normals, mesh_normal_count(mesh));
        }
        if (mesh->normals_by_corner) {
            adopting.triangles.at = NULL;
        } else if (!adopting.triangles.at) {
            UPLOAD_NEW(stream, scratch, adopting.triangles, mesh->triangles, triangles);
        }
        launch_adopt_normals(stream, sides, &adopting);
        stream_release(stream, mark);
    }
    return stream_ok(stream, error);
}

bool mesh_has_paint(const DeviceMesh *mesh) {
    const Mesh *host = mesh->host;
    return host->vertex_colors || host->triangle_colors || host->triangle_materials || host->uvs ||
           mesh->vertex_colors.at || mesh->uvs.at;
}

static void upload_uvs(Stream *stream, Arena *arena, const Mesh *mesh, Paint *paint) {
    for (uint32_t set = 0; set < UV_SET_COUNT; set++) {
        paint->uv_sets = mesh_uv_set(mesh, set) ? set + 1 : paint->uv_sets;
    }
    const size_t count = 3 * (size_t)mesh->triangle_count;
    if (paint->uv_sets > 0) {
        ARENA_NEW(stream, arena, paint->uvs, paint->uv_sets * count);
    }
    for (uint32_t set = 0; set < paint->uv_sets; set++) {
        const DeviceVec2 uvs = DEVICE_OFFSET(paint->uvs, set * count);
        if (mesh_uv_set(mesh, set)) {
            UPLOAD(stream, uvs, mesh_uv_set(mesh, set), count);
        } else {
            DEVICE_FILL(stream, uvs, 0, count);
        }
    }
}

bool paint_build(Stream *stream, Arena *arena, const DeviceMesh *source, Paint *paint, Error *error) {
    const Mesh *mesh = source->host;
    *paint = (Paint){.triangle_count = mesh->triangle_count, .tangents_by_corner = mesh->normals_by_corner};
    if (mesh_is_point_cloud(mesh)) {
        // A hit gives a point's number as its triangle.
        UPLOAD_NEW(stream, arena, paint->triangle_colors, mesh->vertex_colors, mesh->vertex_count);
        return stream_ok(stream, error);
    }
    UPLOAD_NEW(stream, arena, paint->triangle_colors, mesh->triangle_colors, mesh->triangle_count);
    // A mesh that was made on the device outlasts its paint, so its own colours and UVs are used where they
    // are.
    paint->vertex_colors = source->vertex_colors;
    UPLOAD_NEW(stream, arena, paint->vertex_colors, mesh->vertex_colors, mesh->vertex_count);
    UPLOAD_NEW(stream, arena, paint->tangents, mesh->tangents, mesh_normal_count(mesh));
    if (source->asset && source->asset->material_count > 0) {
        UPLOAD_NEW(stream, arena, paint->triangle_materials, mesh->triangle_materials, mesh->triangle_count);
    }
    if (paint->vertex_colors.at || (mesh->tangents && !mesh->normals_by_corner)) {
        ARENA_NEW(stream, arena, paint->triangles, mesh->triangle_count);
        if (source->triangles.at) {
            DEVICE_COPY(stream, paint->triangles, source->triangles, mesh->triangle_count);
        } else {
            UPLOAD(stream, paint->triangles, mesh->triangles, mesh->triangle_count);
        }
    }
    if (source->uvs.at) {
        paint->uvs = source->uvs;
        paint->uv_sets = 1;
    } else {
        upload_uvs(stream, arena, mesh, paint);
    }
    return stream_ok(stream, error);
}
