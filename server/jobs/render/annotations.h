// The passes that are worked out from others once the renderer has drawn them: flow, boxes and visible
// fractions. So they are the same in every shading.
#pragma once

#include "server/jobs/render/views.h"

typedef struct Annotations {
    uint32_t passes; // all that were asked for
    Job *job;
    const Views *views;
    struct MeshMotion *motions;    // for each mesh, if flow has an animation to follow
    struct InstanceTally *tallies; // on the device
} Annotations;

// In decode. Adds its needs to job->device_estimate.
bool annotations_plan(Annotations *annotations, Job *job, const Views *views, uint32_t passes, Error *error);

// The spec with the passes that the renderer must draw.
RenderSpec annotations_spec(const Annotations *annotations, const RenderSpec *asked);

// First in a step, before the view is posed.
bool annotations_start(Annotations *annotations, Stream *stream, uint32_t view, Error *error);

// Completes a film that has rows. The one with the view's last row gets the INSTANCE_PASSES.
void annotations_add(const Annotations *annotations, Stream *stream, uint32_t view, const Band *band,
                     Film *film);
