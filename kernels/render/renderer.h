// Draws pictures onto films, a slice of work at a time and from the top down. The pixels do not depend on how
// the work is sliced.
//
//     renderer_open, then for each picture: renderer_start, and renderer_step until the last row has come
#pragma once

#include "kernels/render/film/film.h"
#include "kernels/render/path/tracer.h"
#include "kernels/render/studio/studio.h"
#include "kernels/render/volume/painter.h"

typedef struct RenderSpec {
    Style style;
    uint32_t width, height;
    uint32_t passes; // PASS_BITs
    uint32_t traits; // of all its materials
    bool has_floor;
    bool has_own_light;   // a sky, lamps, a floor or a lens that the request chose
    uint32_t volume_cost; // volume_ray_cost, or 0 if there is no volume
    bool has_only_volume;
} RenderSpec;

// Whether it is drawn with materials under a Lighting. Otherwise it is plain, and needs neither.
bool render_spec_is_lit(const RenderSpec *spec);

// What a picture shows. It may differ from one picture to the next.
typedef struct RenderScene {
    TopLevel top_level;
    Looks looks;
    Lighting lighting;
    DeviceMipmaps backdrop; // an image as the background, or NULL
    const Volume *volume;   // if the spec has one
    Vec3 sun;               // towards the one that lights the volume; or zero for the studio's key light
} RenderScene;

typedef struct Renderer {
    RenderSpec spec;
    uint32_t band_rows;
    Band band; // the last that was drawn
    Lighting lighting;
    DeviceMipmaps backdrop;
    Studio studio;
    PathTracer tracer;
    VolumePainter painter;
} Renderer;

// The least device memory that a renderer needs. Its slices grow with what the device has.
size_t renderer_estimate(const RenderSpec *spec);

// Whether each picture takes one step, and shares nothing that it changes with other renderers' pictures.
bool renderer_draws_at_once(const RenderSpec *spec, uint32_t slice);

// `slice` is the size of a step, as stream_slice counts. What lasts goes in `arena`.
void renderer_open(Renderer *renderer, Stream *stream, Arena *arena, const RenderSpec *spec, uint32_t slice);

void renderer_start(Renderer *renderer, const RenderScene *scene, const Camera *camera);

// About how many rays a step casts, at most.
uint64_t renderer_step_rays(const Renderer *renderer);

// Does a slice of the work, and gives the rows that it finished, in scratch memory. There may
// be none.
Film renderer_step(Renderer *renderer, Stream *stream, WorkMeter meter);

// Of the picture, from 0 to 1.
double renderer_progress(const Renderer *renderer);
