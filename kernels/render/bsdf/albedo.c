#include "kernels/render/bsdf/albedo.h"

#include <pthread.h>

#include "kernels/render/bsdf/microfacet.h"

// A Fibonacci lattice.
enum { POINTS = 377, POINT_STEP = 233 };

static Albedo table[ALBEDO_SIDE * ALBEDO_SIDE];

static Albedo integrate(float cosine, float roughness) {
    const Vec3 normal = {0, 0, 1}, to_eye = {sqrtf(1 - cosine * cosine), 0, cosine};
    const float alpha = alpha_of_roughness(roughness);
    Albedo sum = {0};
    for (uint32_t point = 0; point < POINTS; point++) {
        const Vec2 place = {((float)point + 0.5F) / POINTS, (float)(point * POINT_STEP % POINTS) / POINTS};
        const Vec3 facet = ggx_visible_facet(alpha, normal, to_eye, place);
        const Glint glint = ggx_reflection(alpha, normal, to_eye, mirrored(vec3_scale(to_eye, -1), facet));
        const float kept = glint.density > 0 ? glint.value / glint.density / POINTS : 0;
        sum.head_on += kept * (1 - schlick_weight(glint.cosine));
        sum.grazing += kept * schlick_weight(glint.cosine);

        // Sheen lies along the horizon, so its directions crowd there.
        const float z = place.x * place.x, radius = sqrtf(1 - z * z);
        const SinCos32 turn = sincos_turns(place.y);
        sum.sheen += sheen_reflection(sheen_alpha(roughness), normal, to_eye,
                                      vec3(radius * turn.cos, radius * turn.sin, z)) *
                     (4 * PI_F32 * place.x / POINTS);
    }
    return sum;
}

static void fill_table(void) {
    for (uint32_t row = 0; row < ALBEDO_SIDE; row++) {
        for (uint32_t column = 0; column < ALBEDO_SIDE; column++) {
            const float root = max_f32((float)column, 0.5F) / (ALBEDO_SIDE - 1);
            table[row * ALBEDO_SIDE + column] = integrate(root * root, (float)row / (ALBEDO_SIDE - 1));
        }
    }
}

const Albedo *albedo_table(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_table);
    return table;
}
