#include "protocol/mesh/builder/append.h"

#include <stdio.h>

#include "protocol/mesh/builder/materials.h"
#include "protocol/mesh/builder/texture.h"
#include "protocol/mesh/syntax/scanner.h"

enum { NAME_SIZE = 1024 };

static bool add_materials(MeshBuilder *builder, const Asset *asset) {
    const int32_t first_image = (int32_t)builder->asset.image_count;
    for (uint32_t index = 0; index < asset->image_count; index++) {
        const Image *image = &asset->images[index];
        const Image *copy = builder_add_image(builder, image->width, image->height,
                                              image->file.size ? image->file : bytes_of_text(""));
        if (!copy) {
            return false;
        }
        memcpy(copy->texels, image->texels, (size_t)image->width * image->height * sizeof(Color));
    }
    bool ok = true;
    for (uint32_t index = 0; ok && index < asset->material_count; index++) {
        Material material = asset->materials[index];
        for (Texture *texture = material.textures; texture < material.textures + SLOT_COUNT; texture++) {
            texture->image += texture->image == NO_IMAGE ? 0 : first_image;
        }
        ok = builder_add_material(builder, material);
    }
    return ok;
}

static bool add_vertices(MeshBuilder *builder, const Mesh *mesh) {
    bool ok = builder_expect_vertices(builder, mesh->vertex_count, false);
    for (uint32_t vertex = 0; ok && vertex < mesh->vertex_count; vertex++) {
        ok = builder_add_vertex(builder, mesh_world_position(mesh, vertex)) &&
             (!mesh->vertex_colors || builder_color_vertex(builder, mesh->vertex_colors[vertex])) &&
             (!mesh->normals || mesh->triangle_count > 0 ||
              builder_set_normal(builder, builder->vertex_count - 1, vec3_widen(mesh->normals[vertex])));
    }
    return ok;
}

static bool add_triangle(MeshBuilder *builder, const Mesh *mesh, size_t triangle, size_t first_vertex,
                         uint32_t first_material) {
    bool ok = true;
    for (size_t side = 0; ok && side < 3; side++) {
        const size_t corner = 3 * triangle + side, vertex = mesh->triangles[triangle].corners[side];
        const size_t normal = mesh->normals_by_corner ? corner : vertex;
        for (uint32_t set = 0; ok && set < UV_SET_COUNT; set++) {
            const Vec2 *uvs = mesh_uv_set(mesh, set);
            ok = !uvs || builder_set_uv_of(builder, set, builder->corner_count, uvs[corner]);
        }
        ok = ok &&
             (!mesh->normals ||
              builder_set_normal(builder, builder->corner_count, vec3_widen(mesh->normals[normal]))) &&
             (!mesh->tangents ||
              builder_set_tangent(builder, builder->corner_count, mesh->tangents[normal])) &&
             builder_add_corner(builder, first_vertex + vertex);
    }
    const uint32_t material = mesh->triangle_materials ? mesh->triangle_materials[triangle] : NO_MATERIAL;
    return ok && (material == NO_MATERIAL || builder_set_material(builder, first_material + material)) &&
           (!mesh->triangle_colors || builder_color_face(builder, mesh->triangle_colors[triangle])) &&
           builder_end_face(builder);
}

static void take_conventions(MeshBuilder *builder, const Asset *asset, Bytes name) {
    Asset *all = &builder->asset;
    if (builder->vertex_count == 0) {
        all->mesh.up = asset->mesh.up;
        all->unit = asset->unit ? builder_name(builder, bytes_of_text(asset->unit)) : NULL;
    } else if (all->mesh.up != asset->mesh.up ||
               (all->unit && asset->unit && strcmp(all->unit, asset->unit) != 0)) {
        builder_warn(builder, "the models differ in their unit or their up axis, and were not converted");
    }
    for (uint32_t warning = 0; warning < asset->warning_count; warning++) {
        builder_warn(builder, "%.*s: %s", QUOTED(name), asset->warnings[warning]);
    }
    if (asset->rig.clip_count + asset->variant_count + asset->light_count > 0 || asset->plate_count > 1) {
        builder_warn(builder,
                     "%.*s: its clips, variants, lights and plates were left out; send it alone to keep them",
                     QUOTED(name));
    }
}

bool builder_append(MeshBuilder *builder, const Asset *asset, Bytes name) {
    const Mesh *mesh = &asset->mesh;
    const size_t first_vertex = builder->vertex_count;
    const uint32_t first_material = builder->asset.material_count;
    take_conventions(builder, asset, name);
    builder->allows_points = true;
    builder->asset.mesh.normals_by_corner = mesh->triangle_count > 0;
    bool ok = builder_expect_triangles(builder, mesh->triangle_count) && add_materials(builder, asset) &&
              add_vertices(builder, mesh);
    for (uint32_t number = 0; ok && number < mesh->part_count; number++) {
        const Part *part = &mesh->parts[number];
        char text[NAME_SIZE];
        const bool has_own = mesh->part_count > 1 && *part->name;
        snprintf(text, sizeof text, "%.*s%s%s", QUOTED_PATH(name), has_own ? "/" : "",
                 has_own ? part->name : "");
        ok = builder_begin_part(builder, bytes_of_text(text));
        for (size_t index = 0; ok && index < part->triangle_count; index++) {
            ok = add_triangle(builder, mesh, part->first_triangle + index, first_vertex, first_material);
        }
    }
    return ok;
}
