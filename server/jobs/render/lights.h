// A request's sky, lights and floor, in the renderer's terms.
#pragma once

#include "server/jobs/render/params.h"

// In decode. The spec points into `params` and the job's pool.
bool lights_plan(Job *job, const RenderParams *params, LightingSpec *spec, Error *error);
