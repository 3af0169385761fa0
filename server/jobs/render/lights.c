#include "server/jobs/render/lights.h"

#include <inttypes.h>

#include "kernels/maths/transcendental.h"

static Vec3 held_light(Vec3 color, double intensity) {
    return dvec3_narrow(dvec3_min(dvec3_scale(vec3_widen(color), intensity), dvec3(1e30, 1e30, 1e30)));
}

static WorldLamp lamp_of_request(const LightParams *light) {
    const double size = isnan(light->size) ? light->type == LIGHT_TYPE_AREA : light->size;
    const SinCos half = sincos_degrees(size / 2);
    const bool aimed = !isnan(light->direction.x);
    const Lamp lamp = {.kind = (LampKind)light->type,
                       .direction = aimed ? dvec3_narrow(dvec3_unit(light->direction)) : vec3(0, 0, 1),
                       .intensity = held_light(light->color.value, light->intensity),
                       .radius = (float)(light->type == LIGHT_TYPE_SUN ? half.sin / half.cos : size / 2),
                       .inner_cosine = (float)sincos_degrees(0.8 * light->angle).cos,
                       .outer_cosine = (float)sincos_degrees(light->angle).cos};
    return (WorldLamp){lamp, light->type == LIGHT_TYPE_SUN ? dvec3(0, 0, 0) : light->position};
}

static WorldLamp lamp_of_file(const PunctualLight *light, const Transform *transform) {
    const Lamp lamp = {
        .kind = light->kind == PUNCTUAL_SUN     ? LAMP_SUN
                : light->kind == PUNCTUAL_POINT ? LAMP_POINT
                                                : LAMP_SPOT,
        .direction = dvec3_narrow(dvec3_unit(transform_direction(transform, vec3_widen(light->direction)))),
        .intensity = held_light(light->color, light->intensity),
        .inner_cosine = (float)sincos_radians(light->inner_angle).cos,
        .outer_cosine = (float)sincos_radians(light->outer_angle).cos,
        .range = light->range};
    return (WorldLamp){lamp, transform_point(transform, light->position)};
}

// Each instance brings its file's, but the parts of one file bring them once. Gives their number, and lists
// them if `lamps` is not NULL.
static uint64_t list_file_lamps(const Geometry *geometry, WorldLamp *lamps) {
    uint64_t count = 0;
    for (uint32_t index = 0; index < geometry->instance_count && !(geometry->by_parts && index > 0);
         index++) {
        const Instance *instance = &geometry->instances[index];
        const Asset *asset = geometry_asset(geometry, instance->mesh);
        for (uint32_t light = 0; asset && lamps && light < asset->light_count; light++) {
            lamps[count + light] = lamp_of_file(&asset->lights[light], &instance->transform);
        }
        count += asset ? asset->light_count : 0;
    }
    return count;
}

static bool plan_lamps(Job *job, const LightList *list, LightingSpec *spec, Error *error) {
    const uint64_t count = list->of_file ? list_file_lamps(&job->geometry, NULL) : list->count;
    if (count > MOST_LAMPS) {
        return FAIL(error, ERROR_INVALID, "lights: there are %" PRIu64 "; at most %d are taken", count,
                    MOST_LAMPS);
    }
    WorldLamp *lamps = pool_alloc(job->pool, count, sizeof *lamps, error);
    if (!lamps) {
        return false;
    }
    if (list->of_file) {
        list_file_lamps(&job->geometry, lamps);
    }
    for (uint32_t index = 0; index < list->count; index++) {
        lamps[index] = lamp_of_request(&list->lights[index]);
    }
    spec->lamps = lamps;
    spec->lamp_count = (uint32_t)count;
    return true;
}

bool lights_plan(Job *job, const RenderParams *params, LightingSpec *spec, Error *error) {
    const Surround *environment = &params->environment;
    const bool studio = !environment->given || environment->word == ENVIRONMENT_STUDIO;
    const SkyKind sky = studio ? SKY_STUDIO : environment->image.given ? SKY_PANORAMA : SKY_UNIFORM;
    *spec =
        (LightingSpec){.sky = sky,
                       .sky_color = held_light(sky == SKY_UNIFORM ? environment->light : grey(1),
                                               params->environment_strength),
                       .panorama = &environment->image,
                       .sky_degrees = isnan(params->environment_rotation) ? 0 : params->environment_rotation,
                       .follows_camera = !environment->given && isnan(params->environment_rotation),
                       .has_floor = params->ground == GROUND_SHADOW};
    job->device_estimate += lighting_estimate(spec);
    return plan_lamps(job, &params->lights, spec, error);
}

void lights_follow_pose(const Job *job, const RenderParams *params, LightingSpec *spec) {
    if (params->lights.of_file && job->has_poses) {
        list_file_lamps(&job->geometry, (WorldLamp *)spec->lamps); // which plan_lamps made
    }
}
