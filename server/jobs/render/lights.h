// A request's sky, lights and floor, in the renderer's terms.
#pragma once

#include "server/jobs/render/params.h"

// In decode. The spec points into `params` and the job's pool.
bool lights_plan(Job *job, const RenderParams *params, LightingSpec *spec, Error *error);

// Moves a file's own lamps to where the meshes' poses now have them.
void lights_follow_pose(const Job *job, const RenderParams *params, LightingSpec *spec);
