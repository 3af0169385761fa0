// Suns, point lights, spots and area lights. One that has a size is a flat shape: a square for an area light,
// and else a disc that faces whatever it lights. The camera does not see lamps, and they cast no shadows.
#pragma once

#include "kernels/device/memory.h"
#include "kernels/render/sampling.h"

typedef enum LampKind { LAMP_SUN, LAMP_POINT, LAMP_SPOT, LAMP_AREA } LampKind;

typedef struct Lamp {
    LampKind kind;
    Vec3 position;                    // in top-level space
    Vec3 direction;                   // in which its light travels
    Vec3 intensity;                   // the irradiance on its axis, at a distance of 1
    float radius;                     // half of its size; a sun's is at a distance of 1
    float inner_cosine, outer_cosine; // of a spot's cone
    float range;                      // 0 for no limit
    float chance, chances_before;     // of being the lamp that is sampled
} Lamp;

DEVICE_POINTER(DeviceLamps, Lamp);

// A lamp as a point sees it, scaled so that its middle lies at a distance of 1.
typedef struct LampView {
    Vec3 toward, irradiance; // on a surface that faces it, were it small and facing that surface
    Vec3 axis;               // the normal of its shape, pointing away from the point
    float distance, radius;
    bool square;
} LampView;

// A lamp that looks smaller than this is a point.
#define LEAST_LAMP_RADIUS 1e-3F

PORTABLE LampView lamp_seen_from(const Lamp *lamp, Vec3 point) {
    const Vec3 backwards = vec3_scale(lamp->direction, -1);
    LampView view = {backwards, lamp->intensity, backwards, INFINITY, lamp->radius, lamp->kind == LAMP_AREA};
    if (lamp->kind == LAMP_SUN) {
        return view;
    }
    const Vec3 offset = vec3_sub(lamp->position, point);
    view.toward = vec3_unit(offset);
    view.distance = max_f32(vec3_dot(offset, view.toward), 1e-18F);
    view.radius /= view.distance;
    view.axis = view.square ? backwards : view.toward;
    const float cosine = vec3_dot(view.toward, backwards);
    float share = view.square && cosine <= 0 ? 0 : 1;
    if (lamp->kind == LAMP_SPOT) {
        const float blend = max_f32(lamp->inner_cosine - lamp->outer_cosine, 1e-6F);
        share = clamp_f32((cosine - lamp->outer_cosine) / blend, 0, 1);
        share *= share;
    }
    if (lamp->range > 0) {
        const float ratio = view.distance / lamp->range, square = ratio * ratio;
        share *= clamp_f32(fmaf(-square, square, 1), 0, 1);
    }
    view.irradiance = vec3_scale(lamp->intensity, share / view.distance / view.distance);
    return view;
}

// A direction to a light.
typedef struct Incidence {
    Vec3 direction;
    float distance;
    Vec3 light; // the radiance over the pdf
    float pdf;  // over solid angle; infinite for a light that no ray can meet
} Incidence;

// By way of `reach`, which goes from the point to a place on the scaled shape.
PORTABLE Incidence lamp_incidence(const LampView *view, Vec3 reach) {
    const float length = vec3_length(reach), square = view->radius * view->radius;
    const Vec3 direction = vec3_scale(reach, 1 / length);
    const float spread = max_f32(vec3_dot(direction, view->axis), 0) / (length * length);
    // A disc is made just so bright that its size does not change the irradiance.
    const Incidence incidence = {
        direction, view->distance * length,
        vec3_scale(view->irradiance, spread * (view->square ? 1 : 1 + square)),
        view->radius < LEAST_LAMP_RADIUS ? INFINITY : 1 / (spread * square * (view->square ? 4 : PI_F32))};
    return incidence;
}

PORTABLE Incidence lamp_sample(const LampView *view, Vec2 random) {
    const Vec2 on_square = {2 * random.x - 1, 2 * random.y - 1};
    const Vec2 place = view->square ? on_square : disc_point(random);
    const Basis basis = basis_around(view->axis);
    const Vec3 aside = from_basis(&basis, vec3(place.x, place.y, 0));
    return lamp_incidence(view, vec3_add_scaled(view->toward, aside, view->radius));
}

// Whether a ray from the point meets the lamp; if so, sets what lamp_sample would have given for it.
PORTABLE bool lamp_meets(const LampView *view, Vec3 direction, Incidence *incidence) {
    const float closing = vec3_dot(direction, view->axis), gap = vec3_dot(view->toward, view->axis);
    if (view->radius < LEAST_LAMP_RADIUS || !(closing > 0 && gap > 0)) {
        return false;
    }
    const Vec3 reach = vec3_scale(direction, gap / closing);
    const Basis basis = basis_around(view->axis);
    const Vec3 aside = into_basis(&basis, vec3_sub(reach, view->toward));
    *incidence = lamp_incidence(view, reach);
    return (view->square ? vec3_largest(aside) : vec3_length(aside)) <= view->radius;
}
