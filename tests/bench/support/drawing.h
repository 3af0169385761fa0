// Whole pictures on a bench's device.
#pragma once

#include "kernels/render/renderer.h"

// Draws the colours into `arena`, in the largest slices. It sets the style's exposure and
// tone.
DeviceColors bench_draw(Stream *stream, Arena *arena, const RenderScene *scene, Style style, const Shot *shot,
                        const Reach *reach);
