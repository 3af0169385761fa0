// What a request puts in place of the fields of a file's materials.
#pragma once

#include "kernels/arrays/device_array.h"
#include "kernels/maths/vector.h"

typedef struct LinearColor {
    bool given;
    Vec3 value;
} LinearColor;

// With Material's meanings. A number that was not given is NaN; one that was also replaces its texture.
typedef struct MaterialOverride {
    bool given;
    LinearColor color, emission;
    double metallic, roughness, specular, transmission, thickness, ior, opacity;
    DeviceArray texture; // of the base colour
} MaterialOverride;
