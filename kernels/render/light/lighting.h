// All that lights a picture: the sky, lamps, emissive triangles, and the floor that throws their light back.
#pragma once

#include "kernels/render/light/emitters.h"
#include "kernels/render/light/floor.h"
#include "kernels/render/light/sky.h"

// So that the loop over them stays short.
enum { MOST_LAMPS = 256 };

typedef struct WorldLamp {
    Lamp lamp; // but for its position and its chances
    DVec3 position;
} WorldLamp;

// As a request words it.
typedef struct LightingSpec {
    SkyKind sky;
    Vec3 sky_color;
    const DeviceArray *panorama;
    double sky_degrees;  // anticlockwise, seen from above
    bool follows_camera; // the sky does
    bool has_floor;
    uint32_t lamp_count;
    const WorldLamp *lamps;
} LightingSpec;

typedef struct Lighting {
    Sky sky;
    bool sky_follows_camera;
    Floor floor;
    DeviceLamps lamps;
    uint32_t lamp_count;
    bool lamps_have_size; // so that a ray may meet one
    Emitters emitters;
    // How often the path tracer samples each. They add up to 1, or are all 0.
    float sky_chance, lamps_chance, emitters_chance;
} Lighting;

BEGIN_C

// What lighting_build needs to know of the geometry.
typedef struct LitGeometry {
    const Geometry *geometry;
    const TopLevel *top_level;
    const Looks *looks;
    uint32_t common_traits; // of the request's material
    DVec3 up;               // of length 1
} LitGeometry;

// The device memory that it takes, emitters aside.
size_t lighting_estimate(const LightingSpec *spec);

// `for_paths` prepares the lights to be sampled, and else the sky to be blurred. What lasts goes in `arena`.
bool lighting_build(Stream *stream, Arena *arena, Pool *pool, const LightingSpec *spec,
                    const LitGeometry *lit, bool for_paths, Lighting *lighting, Error *error);

// For each picture: sets up a studio that follows the camera.
void lighting_aim(Lighting *lighting, const Camera *camera);

END_C
