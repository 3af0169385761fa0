// Each BSDF's samples against its density, and both against integrals of its value over the sphere.
#include "kernels/render/bsdf/bsdf.h"
#include "tests/unit/support/fixture.h"

enum { BANDS = 8, SECTORS = 8, FINE = 48, SAMPLES = 1 << 16 };

static LocalMaterial white(float metallic, float roughness) {
    return (LocalMaterial){.color = grey(1),
                           .specular_color = grey(1),
                           .normal = {0, 0, 1},
                           .coat_normal = {0, 0, 1},
                           .metallic = metallic,
                           .roughness = roughness,
                           .specular = 1,
                           .ior = 1.5F};
}

enum { METAL, PLASTIC, COATED, CLOTH, THIN_GLASS, INTO_GLASS, OUT_OF_GLASS, BLEND, KINDS };

static Bsdf bsdf_of_kind(int kind, float roughness, float cosine) {
    LocalMaterial material = white(kind == METAL ? 1 : kind == BLEND ? 0.3F : 0, roughness);
    material.clearcoat = kind == COATED || kind == BLEND;
    material.clearcoat_roughness = material.sheen_roughness = roughness;
    material.sheen_color = grey(kind == CLOTH || kind == BLEND);
    material.transmission = kind == BLEND ? 0.5F : kind >= THIN_GLASS;
    material.solid = kind > THIN_GLASS;
    material.from_behind = kind == OUT_OF_GLASS;
    return bsdf_of(&material, albedo_table(), vec3(sqrtf(1 - cosine * cosine), 0, cosine));
}

static Vec3 sampled(const Bsdf *bsdf, uint32_t sample) {
    return bsdf_sample(bsdf, sobol_pair(1, sample), sobol_pair(2, sample).x);
}

static double sampled_albedo(const Bsdf *bsdf, uint32_t samples) {
    double sum = 0;
    for (uint32_t sample = 0; sample < samples; sample++) {
        const Scattering scattering = bsdf_evaluate(bsdf, sampled(bsdf, sample));
        sum += scattering.pdf > 0 ? scattering.value.x / scattering.pdf : 0;
    }
    return sum / samples;
}

static void samples_follow_the_density_and_weigh_as_the_value(void **state) {
    (void)state;
    for (int trial = 0; trial < 2 * KINDS; trial++) {
        const Bsdf bsdf = bsdf_of_kind(trial / 2, trial % 2 ? 0.9F : 0.55F, trial % 2 ? 0.3F : 0.85F);
        double shares[BANDS][SECTORS] = {0}, albedo = 0;
        for (uint32_t sample = 0; sample < SAMPLES; sample++) {
            const Vec3 way = sampled(&bsdf, sample);
            const int sector = (int)((atan2f(way.y, way.x) / (2 * PI) + 1) * SECTORS) % SECTORS;
            shares[(int)(acosf(clamp_f32(way.z, -1, 1)) / 3.1416 * BANDS)][sector] += 1.0 / SAMPLES;
        }
        for (int row = 0; row < BANDS * FINE; row++) {
            const double down = PI * (row + 0.5) / (BANDS * FINE);
            const double area = sin(down) * 2 * PI * PI / (BANDS * SECTORS * FINE * FINE);
            for (int column = 0; column < SECTORS * FINE; column++) {
                const double around = 2 * PI * (column + 0.5) / (SECTORS * FINE);
                const Scattering scattering = bsdf_evaluate(
                    &bsdf, dvec3_narrow(dvec3(sin(down) * cos(around), sin(down) * sin(around), cos(down))));
                shares[row / FINE][column / FINE] -= scattering.pdf * area;
                albedo += scattering.value.x * area;
            }
        }
        for (int cell = 0; cell < BANDS * SECTORS; cell++) {
            assert_float_equal(shares[cell / SECTORS][cell % SECTORS], 0, 0.005);
        }
        assert_float_equal(sampled_albedo(&bsdf, SAMPLES), albedo, 0.006);
    }
}

static void white_materials_lose_no_light(void **state) {
    (void)state;
    const float roughnesses[] = {0, 0.1F, 0.35F, 0.7F, 1}, cosines[] = {0.05F, 0.4F, 1};
    for (int kind = 0; kind < KINDS; kind++) {
        for (size_t trial = 0; trial < COUNT_OF(roughnesses) * COUNT_OF(cosines); trial++) {
            const Bsdf bsdf = bsdf_of_kind(kind, roughnesses[trial / 3], cosines[trial % 3]);
            assert_float_equal(sampled_albedo(&bsdf, SAMPLES), 1, 0.015);
        }
    }
}

// Appendix B of the glTF 2.0 specification, where too little light is lost for its return to matter.
static void a_smooth_metal_has_the_brdf_of_gltf(void **state) {
    (void)state;
    LocalMaterial material = white(1, 0.2F);
    material.color = grey(0.5F);
    const DVec3 eye = {0.6, 0, 0.8};
    const Bsdf bsdf = bsdf_of(&material, albedo_table(), dvec3_narrow(eye));
    for (int step = 0; step < 10; step++) {
        const DVec3 light = dvec3_unit(dvec3(-0.1 * step, 0.03, 0.8)),
                    half = dvec3_unit(dvec3_add(eye, light));
        const double square = pow(0.2, 4), root = half.z * half.z * (square - 1) + 1;
        const double masking = 0.5 / (light.z * sqrt(square + (1 - square) * eye.z * eye.z) +
                                      eye.z * sqrt(square + (1 - square) * light.z * light.z));
        const double expected =
            (0.5 + 0.5 * pow(1 - dvec3_dot(eye, half), 5)) * masking * square / (PI * root * root) * light.z;
        assert_float_equal(bsdf_evaluate(&bsdf, dvec3_narrow(light)).value.x, expected, 0.005 * expected);
    }
}

static void smooth_glass_follows_snell_and_fresnel(void **state) {
    (void)state;
    const Bsdf bsdf = bsdf_of_kind(INTO_GLASS, 0, 0.6F);
    assert_float_equal(bsdf_sample(&bsdf, (Vec2){0.01F, 0.3F}, 0.9F).x, -0.8 / 1.5, 1e-3);
    assert_float_equal(fresnel_reflectance(1, 1.5F), 0.04, 1e-6);
    assert_true(fresnel_reflectance(0.74F, 1 / 1.5F) == 1 && fresnel_reflectance(0.75F, 1 / 1.5F) < 1);
}

static void any_power_of_two_of_samples_covers_the_square(void **state) {
    (void)state;
    for (uint32_t seed = 0; seed < 20; seed++) {
        for (uint32_t columns = 1; columns <= 64; columns *= 2) {
            uint64_t cells = 0;
            for (uint32_t sample = 64 * seed; sample < 64 * (seed + 1); sample++) {
                const Vec2 point = sobol_pair(hash_with(seed, 0), sample);
                cells |= 1ULL << ((uint32_t)(point.y * 64 / (float)columns) * columns +
                                  (uint32_t)(point.x * (float)columns));
            }
            assert_true(cells == UINT64_MAX);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(samples_follow_the_density_and_weigh_as_the_value),
        cmocka_unit_test(white_materials_lose_no_light),
        cmocka_unit_test(a_smooth_metal_has_the_brdf_of_gltf),
        cmocka_unit_test(smooth_glass_follows_snell_and_fresnel),
        cmocka_unit_test(any_power_of_two_of_samples_covers_the_square),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
