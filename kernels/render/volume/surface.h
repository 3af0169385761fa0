// Puts a volume into the passes that describe a surface, where it is nearer than the geometry. A slice is a
// surface, and a composite has one where half of the light has been absorbed.
#pragma once

#include "kernels/render/passes.h"
#include "kernels/render/volume/projection.h"

typedef struct VolumePasses {
    VolumeDrawing drawing;
    Passes passes;
} VolumePasses;

typedef struct VolumeHit {
    float t; // infinite for none
    Vec3 normal, color;
} VolumeHit;

PORTABLE VolumeHit find_half_absorbed(const VolumeDrawing *args, const Passage *passage, float length_per_t) {
    const Medium *medium = &args->medium;
    const Steps steps = steps_of_passage(medium, passage, medium->step, length_per_t);
    const March march = march_until(medium, &steps, 0.5F, &args->band.meter);
    VolumeHit hit = {INFINITY, {0, 0, 0}, {0, 0, 0}};
    if (march.transmittance <= 0.5F) {
        const Vec3 point = steps_point(&steps, march.at), eye = args->lighting.eye;
        const LevelSet level = level_set_at(medium, medium_reading(medium), point, eye);
        const bool at_face =
            vec3_largest(passage->face) > 0 && (march.at * medium->step < 0.5F || level.certainty == 0);
        hit.t = lerp_f32(passage->entry, passage->exit, march.at / steps.count);
        hit.normal = at_face ? unit_towards(passage->face, eye) : level.certainty > 0 ? level.normal : eye;
        hit.color = medium->of_labels ? label_color(medium, point, steps.stride)
                                      : vec3_scale(march.color, 1 / march.weight);
    }
    return hit;
}

PORTABLE VolumeHit find_volume_hit(const VolumeDrawing *args, Pixel pixel) {
    float length_per_t;
    const Passage passage =
        passage_of_view(args, (float)pixel.x, (float)pixel.y, 0, surface_t(args, pixel, true), &length_per_t);
    VolumeHit hit = {INFINITY, args->lighting.eye, {0, 0, 0}};
    if (args->mode == VOLUME_COMPOSITE) {
        return passage.entry < passage.exit ? find_half_absorbed(args, &passage, length_per_t) : hit;
    }
    const float sample = slice_sample(args, &passage);
    if (!isnan(sample)) {
        hit.t = args->slice_t;
        hit.color = projected_color(args, sample);
    }
    return hit;
}

PORTABLE void set_unless_null(DeviceVec3 pass, size_t offset, Vec3 value) {
    if (pass.at) {
        pass.at[offset] = value;
    }
}

PORTABLE void clear_id(DeviceI32 pass, size_t offset) {
    if (pass.at) {
        pass.at[offset] = -1;
    }
}

PORTABLE void trace_volume_passes(const VolumePasses *args, uint32_t index) {
    Pixel pixel;
    if (!band_pixel(&args->drawing.band, index, &pixel)) {
        return;
    }
    const VolumeHit hit = find_volume_hit(&args->drawing, pixel);
    if (hit.t == INFINITY) {
        return;
    }
    const Passes *passes = &args->passes;
    const size_t offset = band_offset(&args->drawing.band, pixel);
    if (passes->depths.at) {
        passes->depths.at[offset] = args->drawing.view.start + hit.t;
    }
    set_unless_null(passes->normals, offset, hit.normal);
    set_unless_null(passes->shading_normals, offset, hit.normal);
    set_unless_null(passes->albedos, offset, hit.color);
    clear_id(passes->instances, offset);
    clear_id(passes->labels, offset);
    clear_id(passes->triangles, offset);
    if (passes->uvs.at) {
        const Vec2 none = {0, 0};
        passes->uvs.at[offset] = none;
    }
}
