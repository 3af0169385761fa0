// Draws points as glowing stars.
#pragma once

#include "kernels/geometry/camera.h"
#include "kernels/geometry/device_mesh.h"
#include "kernels/render/film/display.h"
#include "kernels/simulate/pace.h"

enum { GLOW_BYTES_PER_PIXEL = 3 * sizeof(uint64_t) };

typedef struct Glow {
    const DeviceMesh *cloud;
    uint32_t first_blue; // see Glowing
    Camera camera;
    double radius; // of a star at the depth of the camera's focus; NaN for one that suits their number
    uint32_t width, height;
    Display display;
    DeviceU64 light; // room for GLOW_BYTES_PER_PIXEL
    DeviceColors pixels;
} Glow;

void glow_draw(const Glow *glow, Stream *stream, Pace *pace);
