// The floor under a model: an endless plane that no tree holds, and that is seen only from above.
#pragma once

#include "kernels/maths/vector.h"

// The albedo that it has in reflections, and for the light that it throws back at the model.
#define FLOOR_ALBEDO 0.7F

typedef struct Floor {
    bool present;
    Vec3 up;
    float height; // along `up`, in top-level space
    float radius; // beyond which float32 is too coarse, and the sky shows
} Floor;

// The t at which a ray meets it, or infinity.
PORTABLE float floor_crossing(const Floor *floor, Vec3 origin, Vec3 direction) {
    if (!floor->present) {
        return INFINITY;
    }
    const float above = vec3_dot(origin, floor->up) - floor->height,
                falling = -vec3_dot(direction, floor->up);
    const float t = above / falling;
    return above >= 0 && falling > 0 && vec3_largest(vec3_add_scaled(origin, direction, t)) < floor->radius
               ? t
               : INFINITY;
}
