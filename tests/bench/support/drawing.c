#include "tests/bench/support/drawing.h"

DeviceColors bench_draw(Stream *stream, Arena *arena, const RenderScene *scene, Style style, const Shot *shot,
                        const Reach *reach) {
    style.display.gain = 1;
    style.display.tone = TONE_NONE;
    const RenderSpec spec = {style, shot->width, shot->height, PASS_BIT(PASS_COLOR),
                             .traits = scene->looks.traits};
    const Camera camera = camera_resolve(shot, reach, 0);
    DeviceColors colors;
    ARENA_NEW(stream, arena, colors, (size_t)spec.width * spec.height);
    Renderer renderer;
    renderer_open(&renderer, stream, arena, &spec, UINT32_MAX);
    renderer_start(&renderer, scene, &camera);
    for (Film film = {0}; film.top + film.rows < spec.height;) {
        const ScratchMark mark = stream_mark(stream);
        film = renderer_step(&renderer, stream, stream_work_meter(stream, UINT64_MAX / 8));
        DEVICE_COPY(stream, DEVICE_OFFSET(colors, (size_t)film.top * spec.width),
                    (DeviceColors){film.passes[PASS_COLOR]}, (size_t)film.rows * spec.width);
        stream_release(stream, mark);
    }
    return colors;
}
