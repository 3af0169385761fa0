#include "kernels/render/look.h"

#include "kernels/render/list.h"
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
    return stream_ok(stream, error);
}

bool mesh_has_paint(const Mesh *mesh) {
    return mesh->vertex_colors || mesh->triangle_colors || mesh->triangle_materials;
}

static uint32_t mipmap_count(const Image *texture) {
    return bit_width_u32(max_u32(texture->width, texture->height));
}

static void build_mipmaps(Stream *stream, Arena *arena, const Image *texture, Mipmap *mipmaps) {
    size_t texel_count = 0;
    for (uint32_t level = 0; level < mipmap_count(texture); level++) {
        mipmaps[level].width = max_u32(texture->width >> level, 1);
        mipmaps[level].height = max_u32(texture->height >> level, 1);
        texel_count += (size_t)mipmaps[level].width * mipmaps[level].height;
    }
    ARENA_NEW(stream, arena, mipmaps[0].texels, texel_count);
    UPLOAD(stream, mipmaps[0].texels, texture->texels, (size_t)texture->width * texture->height);
    for (uint32_t level = 1; level < mipmap_count(texture); level++) {
        const Mipmap fine = mipmaps[level - 1];
        mipmaps[level].texels = DEVICE_OFFSET(fine.texels, (size_t)fine.width * fine.height);
        launch_halve_mipmap(stream, mipmaps[level].width * mipmaps[level].height,
                            &(MipmapHalving){fine, mipmaps[level]});
    }
}

static bool build_finishes(Stream *stream, Arena *arena, Pool *pool, const Asset *asset, Paint *paint,
                           Error *error) {
    const Mesh *mesh = &asset->mesh;
    const uint32_t texture_count = mesh->uvs ? asset->image_count : 0;
    uint32_t *firsts = pool_zeroed(pool, texture_count + 1, sizeof *firsts, error);
    if (!firsts) {
        return false;
    }
    for (uint32_t texture = 0; texture < texture_count; texture++) {
        firsts[texture + 1] = firsts[texture] + mipmap_count(&asset->images[texture]);
    }
    Mipmap *mipmaps = pool_zeroed(pool, firsts[texture_count], sizeof *mipmaps, error);
    LinearMaterial *materials =
        mipmaps ? pool_alloc(pool, asset->material_count, sizeof *materials, error) : NULL;
    if (!materials) {
        return false;
    }
    for (uint32_t texture = 0; texture < texture_count; texture++) {
        build_mipmaps(stream, arena, &asset->images[texture], &mipmaps[firsts[texture]]);
    }
    for (uint32_t index = 0; index < asset->material_count; index++) {
        const Material *material = &asset->materials[index];
        const int32_t image = material->textures[SLOT_COLOR].image;
        const bool textured = texture_count > 0 && image != NO_IMAGE;
        materials[index] = (LinearMaterial){material->color, textured ? (int32_t)firsts[image] : -1};
    }
    UPLOAD_NEW(stream, arena, paint->triangle_materials, mesh->triangle_materials, mesh->triangle_count);
    UPLOAD_NEW(stream, arena, paint->materials, materials, asset->material_count);
    if (texture_count > 0) {
        UPLOAD_NEW(stream, arena, paint->mipmaps, mipmaps, firsts[texture_count]);
        UPLOAD_NEW(stream, arena, paint->uvs, mesh->uvs, 3 * (size_t)mesh->triangle_count);
    }
    return true;
}

bool paint_build(Stream *stream, Arena *arena, Pool *pool, const Asset *asset, Paint *paint, Error *error) {
    const Mesh *mesh = &asset->mesh;
    *paint = (Paint){0};
    UPLOAD_NEW(stream, arena, paint->triangle_colors, mesh->triangle_colors, mesh->triangle_count);
    if (mesh->vertex_colors) {
        UPLOAD_NEW(stream, arena, paint->vertex_colors, mesh->vertex_colors, mesh->vertex_count);
        UPLOAD_NEW(stream, arena, paint->triangles, mesh->triangles, mesh->triangle_count);
    }
    return (!mesh->triangle_materials || build_finishes(stream, arena, pool, asset, paint, error)) &&
           stream_ok(stream, error);
}
