#include "server/jobs/render/annotations.h"

#include "kernels/render/annotations/list.h"

bool annotations_plan(Annotations *annotations, Job *job, const Views *views, uint32_t passes, Error *error) {
    const Geometry *geometry = &job->geometry;
    *annotations = (Annotations){.passes = passes, .job = job, .views = views};
    if (passes & INSTANCE_PASSES) {
        job->device_estimate +=
            geometry->instance_count * (sizeof(InstanceTally) + passes_pixel_size(INSTANCE_PASSES));
    }
    if (!(passes & PASS_BIT(PASS_FLOW)) || views->duration == 0) {
        return true;
    }
    for (uint32_t mesh = 0; mesh < geometry->mesh_count; mesh++) {
        job->device_estimate +=
            job->meshes[mesh].posed ? geometry->meshes[mesh]->vertex_count * sizeof(Vec3) : 0;
    }
    annotations->motions = pool_zeroed(job->pool, geometry->mesh_count, sizeof(MeshMotion), error);
    return annotations->motions != NULL;
}

RenderSpec annotations_spec(const Annotations *annotations, const RenderSpec *asked) {
    RenderSpec drawn = *asked;
    drawn.passes &= ~(uint32_t)INSTANCE_PASSES;
    drawn.passes |= asked->passes & PASS_BIT(PASS_FLOW) ? PASS_BIT(PASS_DEPTH) : 0;
    drawn.passes |= asked->passes & INSTANCE_PASSES ? PASS_BIT(PASS_INSTANCE) : 0;
    drawn.passes |= annotations->motions ? PASS_BIT(PASS_INSTANCE) | PASS_BIT(PASS_TRIANGLE) : 0;
    return drawn;
}

static bool keep_next_positions(const Annotations *annotations, Stream *stream, uint32_t view, Error *error) {
    Job *job = annotations->job;
    if (!views_pose_meshes(annotations->views, job, stream, views_next(annotations->views, view), error)) {
        return false;
    }
    for (uint32_t mesh = 0; mesh < job->geometry.mesh_count; mesh++) {
        MeshMotion *motion = &annotations->motions[mesh];
        const uint32_t count = job->geometry.meshes[mesh]->vertex_count;
        if (job->meshes[mesh].posed && !motion->next.at) {
            ARENA_NEW(stream, &job->arena, motion->next, count);
        }
        if (job->meshes[mesh].posed) {
            DEVICE_COPY(stream, motion->next, job->meshes[mesh].device.positions, count);
        }
    }
    return stream_wait(stream, error); // the next pose frees this one
}

bool annotations_start(Annotations *annotations, Stream *stream, uint32_t view, Error *error) {
    const uint32_t count = annotations->job->geometry.instance_count;
    if (annotations->passes & INSTANCE_PASSES) {
        if (!annotations->tallies) {
            annotations->tallies =
                stream_allocate(stream, &annotations->job->arena, count, sizeof(InstanceTally));
        }
        stream_fill(stream, annotations->tallies, 0, count * sizeof(InstanceTally));
    }
    return !annotations->motions || keep_next_positions(annotations, stream, view, error);
}

static void add_flow(const Annotations *annotations, Stream *stream, uint32_t view, const Band *band,
                     const Film *film) {
    const Job *job = annotations->job;
    const Camera now = views_camera(annotations->views, view),
                 next = views_camera(annotations->views, views_next(annotations->views, view));
    FlowFinding args = {.top_level = band->top_level,
                        .view = band->view,
                        .now = camera_projector(&now, band->top_level.origin),
                        .next = camera_projector(&next, band->top_level.origin),
                        .instances = {film->passes[PASS_INSTANCE]},
                        .triangles = {film->passes[PASS_TRIANGLE]},
                        .depths = {film->passes[PASS_DEPTH]},
                        .flows = {film->passes[PASS_FLOW]},
                        .width = film->width,
                        .top = film->top};
    for (uint32_t mesh = 0; annotations->motions && mesh < job->geometry.mesh_count; mesh++) {
        const DeviceMesh *posed = &job->meshes[mesh].device;
        annotations->motions[mesh].now = posed->positions;
        annotations->motions[mesh].triangles.at =
            mesh_is_point_cloud(posed->host) ? NULL : posed->triangles.at;
    }
    UPLOAD_NEW(stream, stream_scratch(stream), args.motions, annotations->motions, job->geometry.mesh_count);
    launch_find_flow(stream, film->rows * film->width, &args);
}

static void add_boxes(const Annotations *annotations, Stream *stream, const Band *band, Film *film) {
    const uint32_t count = annotations->job->geometry.instance_count;
    const Tallying tallying = {*band,
                               {film->passes[PASS_INSTANCE]},
                               {annotations->tallies},
                               annotations->views->framing.volume != NULL};
    launch_tally_seen(stream, film->rows * film->width, &tallying);
    if (annotations->passes & PASS_BIT(PASS_VISIBLE_FRACTION) && count + tallying.has_volume > 1) {
        launch_tally_hidden(stream, band_size(band), &tallying);
    }
    if (band->bottom == band->height) {
        BoxFinishing finishing = {.tallies = tallying.tallies};
        SCRATCH_NEW(stream, finishing.boxes, 4 * (size_t)count);
        SCRATCH_NEW(stream, finishing.fractions, count);
        launch_finish_boxes(stream, count, &finishing);
        film->passes[PASS_BOXES] = finishing.boxes.at;
        film->passes[PASS_VISIBLE_FRACTION] = finishing.fractions.at;
    }
}

void annotations_add(const Annotations *annotations, Stream *stream, uint32_t view, const Band *band,
                     Film *film) {
    if (annotations->passes & PASS_BIT(PASS_FLOW)) {
        add_flow(annotations, stream, view, band, film);
    }
    if (annotations->passes & INSTANCE_PASSES) {
        add_boxes(annotations, stream, band, film);
    }
}
