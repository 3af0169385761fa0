#include "kernels/render/volume/painter.h"

#include "kernels/render/volume/list.h"

void volume_painter_start(VolumePainter *painter, const Volume *volume, const Camera *camera, const Vec3 *key,
                          uint32_t samples) {
    *painter = (VolumePainter){volume->drawing, dbox_centre(volume->bounds), .smooths_edges = samples > 1};
    VolumeDrawing *drawing = &painter->drawing;
    const DVec3 centre = painter->centre;
    drawing->view = camera_view_near(camera, centre, dvec3_length(dvec3_sub(volume->bounds.max, centre)));
    drawing->slice_t = (float)(camera->target_depth - drawing->view.start);
    VolumeLighting *lighting = &drawing->lighting;
    lighting->eye = dvec3_narrow(dvec3_scale(camera->forward, -1));
    if (key) {
        lighting->key = *key;
        lighting->halfway = vec3_unit(vec3_add(lighting->key, lighting->eye));
        painter->shadows_left = index3_count(lighting->shadows.shape);
    }
}

bool volume_painter_prepare(VolumePainter *painter, Stream *stream, WorkMeter meter) {
    const VolumeDrawing *drawing = &painter->drawing;
    const uint32_t count =
        min_u32(painter->shadows_left, stream_slice(stream) / (1 + drawing->medium.piece_count / 16));
    if (count > 0) {
        painter->shadows_left -= count;
        launch_cast_volume_shadows(
            stream, count,
            &(ShadowCasting){drawing->medium, drawing->lighting, meter, painter->shadows_left});
    }
    return count > 0;
}

static void composite(Stream *stream, const VolumeDrawing *drawing) {
    static const Kernel *const BY_READING[] = {[READ_LABELS] = &kernel_composite_labels,
                                               [1] = &kernel_composite_bytes,
                                               [2] = &kernel_composite_shorts,
                                               [4] = &kernel_composite_floats};
    stream_run(stream, BY_READING[medium_reading(&drawing->medium)], band_size(&drawing->band), drawing);
}

// An edge is found by a pixel's neighbours, so the scouts go one row beyond the band.
void volume_painter_draw(VolumePainter *painter, Stream *stream, const Band *band, Negative negative,
                         DeviceF32 values) {
    VolumeDrawing *drawing = &painter->drawing;
    const bool composites = drawing->mode == VOLUME_COMPOSITE && negative.pixels.at;
    const bool scouts = composites && painter->smooths_edges;
    drawing->centre = top_level_point(&band->top_level, painter->centre);
    drawing->negative = negative;
    drawing->values = values;
    drawing->band = *band;
    drawing->first_row = drawing->band.top = max_i32(band->top - scouts, 0);
    drawing->band.bottom = min_i32(band->bottom + scouts, band->height);
    if (band->top_level.instance_count > 0) {
        SCRATCH_NEW(stream, drawing->ends, band_pixel_count(&drawing->band));
        launch_find_volume_ends(stream, band_size(&drawing->band), drawing);
    }
    if (scouts) {
        SCRATCH_NEW(stream, drawing->scouts, band_pixel_count(&drawing->band));
        drawing->scouting = true;
        composite(stream, drawing);
        drawing->scouting = false;
    }
    drawing->band = *band;
    if (composites) {
        composite(stream, drawing);
    } else if (negative.pixels.at || values.at) {
        launch_project_volume(stream, band_size(band), drawing);
    }
}

void volume_painter_draw_passes(const VolumePainter *painter, Stream *stream, const Passes *passes) {
    if (painter->drawing.mode != VOLUME_MAX) {
        launch_trace_volume_passes(stream, band_size(&passes->band),
                                   &(VolumePasses){painter->drawing, *passes});
    }
}
