#include "server/jobs/render/looks.h"

#include "protocol/text/words.h"
#include "server/jobs/render/scalars.h"
#include "server/jobs/render/section.h"
#include "server/jobs/resident.h"
#include "server/jobs/variants.h"

// Its number, or -1.
static int64_t find_variant(const Asset *asset, const char *name) {
    for (uint32_t variant = 0; name && asset && variant < asset->variant_count; variant++) {
        if (strcmp(asset->variant_names[variant], name) == 0) {
            return variant;
        }
    }
    return -1;
}

// It is enough that one mesh has it.
static bool check_variant(const Geometry *geometry, const char *name, Error *error) {
    Words known = {0};
    for (uint32_t mesh = 0; mesh < geometry->mesh_count; mesh++) {
        const Asset *asset = geometry_asset(geometry, mesh);
        if (find_variant(asset, name) >= 0) {
            return true;
        }
        for (uint32_t variant = 0; asset && variant < asset->variant_count; variant++) {
            words_add(&known, asset->variant_names[variant]);
        }
    }
    return FAIL(error, ERROR_INVALID, "variant cannot be \"%.60s\"; the geometry has %s", name,
                known.length ? known.text : "no variants");
}

bool looks_plan(Job *job, const RenderParams *params, Error *error) {
    job->device_estimate +=
        mipmaps_estimate(&params->material.texture) + job->geometry.instance_count * sizeof(uint32_t);
    return (!params->variant || check_variant(&job->geometry, params->variant, error)) &&
           section_plan(job, &params->clip, error) && scalars_plan(job, params, error);
}

static bool build_corners(Stream *stream, Arena *arena, Pool *pool, const DeviceMesh *mesh, void *corners,
                          Error *error) {
    (void)pool;
    return corners_build(stream, arena, mesh, corners, error);
}

static bool build_paint(Stream *stream, Arena *arena, Pool *pool, const DeviceMesh *mesh, void *paint,
                        Error *error) {
    (void)pool;
    return paint_build(stream, arena, mesh, paint, error);
}

static bool build_palette(Stream *stream, Arena *arena, Pool *pool, const DeviceMesh *mesh, void *palette,
                          Error *error) {
    return palette_build(stream, arena, pool, mesh->asset, palette, error);
}

// Copies what was derived, unless that failed.
static bool take(const void *derived, void *target, size_t size) {
    return derived && memcpy(target, derived, size);
}

static bool derive_look(Job *job, Stream *stream, const char *variant_name, uint32_t mesh, Look *look,
                        Error *error) {
    static const Derivation PAINT = {sizeof(Paint), build_paint}, PALETTE = {sizeof(Palette), build_palette};
    if ((mesh_has_paint(&job->meshes[mesh].device) &&
         !take(job_derive_at_rest(job, stream, &PAINT, mesh, error), &look->paint, sizeof(Paint))) ||
        (look->paint.triangle_materials.at &&
         !take(job_derive_at_rest(job, stream, &PALETTE, mesh, error), &look->palette, sizeof(Palette)))) {
        return false;
    }
    const DeviceTangents posed = job->meshes[mesh].device.tangents;
    look->paint.tangents = posed.at && look->paint.tangents.at ? posed : look->paint.tangents;
    const DeviceColors made = job->meshes[mesh].device.point_colors;
    look->paint.triangle_colors = made.at ? made : look->paint.triangle_colors;
    const Asset *asset = geometry_asset(&job->geometry, mesh);
    const int64_t variant = find_variant(asset, variant_name);
    if (variant >= 0) {
        look->replacements = DEVICE_OFFSET(look->palette.variants, variant * asset->material_count);
    }
    return true;
}

bool job_looks(Job *job, Stream *stream, const RenderParams *params, const RenderSpec *spec,
               const TopLevel *top_level, Looks *looks, Error *error) {
    static const Derivation CORNERS = {sizeof(DeviceU32), build_corners};
    const Geometry *geometry = &job->geometry;
    const bool lit = spec->passes & LIT_PASSES;
    const bool needs_corners =
        (lit && style_needs_corners(&spec->style)) || spec->passes & PASS_BIT(PASS_SHADING_NORMAL);
    const bool cut = params->clip.data && array_count(&params->clip) > 0;
    const bool needs_materials = cut || (lit && render_spec_is_lit(spec)) || spec->passes & MATERIAL_PASSES ||
                                 spec->traits & TRAITS_THAT_HIDE;
    *looks = (Looks){.traits = spec->traits};
    if (!lit && !needs_materials) {
        return true;
    }
    Look *each = pool_zeroed(job_pose_pool(job), geometry->mesh_count, sizeof *each, error);
    if (!each) {
        return false;
    }
    for (uint32_t mesh = 0; mesh < geometry->mesh_count; mesh++) {
        if ((needs_corners && !mesh_is_point_cloud(geometry->meshes[mesh]) &&
             !take(job_derive(job, stream, &CORNERS, mesh, error), &each[mesh].corners, sizeof(DeviceU32))) ||
            !derive_look(job, stream, params->variant, mesh, &each[mesh], error)) {
            return false;
        }
    }
    if ((cut && !job_section(job, stream, &params->clip, top_level, each, looks, error)) ||
        (params->scalars.given && !job_scalars(job, stream, params, each, looks, error))) {
        return false;
    }
    if (geometry->mesh_count == 1) {
        looks->lone = each[0];
    } else {
        UPLOAD_NEW(stream, &job->pose_arena, looks->by_mesh, each, geometry->mesh_count);
    }
    return !needs_materials || looks_add_materials(stream, &job->pose_arena, job->pool, geometry,
                                                   &params->material, looks, error);
}
