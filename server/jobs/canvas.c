// A flow canvas: camera frames go in, and pictures of the particles that they move come out.
#include <inttypes.h>

#include "kernels/flow/swirl.h"
#include "kernels/flow/view.h"
#include "server/jobs/columns.h"
#include "server/jobs/picture.h"

enum {
    CELLS_PER_PARTICLE = 25,
    MOST_PIXELS = 1 << 30,       // they are numbered in 32 bits, whatever max-image-side is
    ITEMS_PER_RAY = 16,          // so many cells or particles take a step in the time of one ray
    MOST_STEPS_IN_A_SLICE = 256, // each takes a launch's time, however small it is
};

static json_t *describe(const void *state) {
    const Flow *flow = state;
    const FlowRules *rules = &flow->rules;
    const CellRectangle r = rules->rectangle;
    return json_pack("{si si si s[iiii] sI sI sI}", "width", rules->width, "height", rules->height,
                     "particles", (int)rules->particles, "rectangle", r.left, r.top, r.right, r.bottom,
                     "seed", (json_int_t)rules->seed, "frames", (json_int_t)flow->frames, "steps",
                     (json_int_t)flow->state.steps);
}

static const SessionKind CANVASES = {
    .collection = "canvases",
    .noun = "canvas",
    .state_size = sizeof(Flow),
    .describe = describe,
    .schema = "{\"width\": {\"type\": \"integer\"}, \"height\": {\"type\": \"integer\"},"
              " \"particles\": {\"type\": \"integer\"}, \"seed\": {\"type\": \"integer\"},"
              " \"rectangle\": {\"type\": \"array\", \"items\": {\"type\": \"integer\"}},"
              " \"frames\": {\"type\": \"integer\", \"description\": \"How many it has taken.\"},"
              " \"steps\": {\"type\": \"integer\", \"description\": \"How many it has run.\"}}",
};

static bool check_picture(const Job *job, const char *names, int64_t width, int64_t height, Error *error) {
    const uint64_t side = job->limits->max_image_side;
    return (max_u64(width, height) <= side && width * height <= MOST_PIXELS) ||
           FAIL(error, ERROR_INVALID,
                "%s: the picture would be %" PRId64 " x %" PRId64 "; at most %" PRIu64
                " a side (max-image-side) and %d pixels are taken",
                names, width, height, side, MOST_PIXELS);
}

// ---- Making one.

typedef struct CanvasPut {
    int64_t width, height, particles, seed, threshold, lifetime;
    double rectangle[4], fade, attraction, min_gradient, swirl_weight, camera_weight;
    double acceleration, damping, speed;

    SwirlSolver solver;
} CanvasPut;

static bool read_rectangle(const CanvasPut *self, CellRectangle *rectangle, Error *error) {
    const double *given = self->rectangle;
    if (isnan(given[0])) {
        *rectangle = flow_middle_third((int32_t)self->width, (int32_t)self->height);
        return true;
    }
    *rectangle = (CellRectangle){(int32_t)given[0], (int32_t)given[1], (int32_t)given[2], (int32_t)given[3]};
    const CellRectangle r = *rectangle;
    const bool whole = r.left == given[0] && r.top == given[1] && r.right == given[2] && r.bottom == given[3];
    return (whole && r.left <= r.right && r.right < self->width && r.top <= r.bottom &&
            r.bottom < self->height) ||
           FAIL(error, ERROR_INVALID,
                "rectangle must be whole numbers with left <= right < %" PRId64
                " and top <= bottom < %" PRId64,
                self->width, self->height);
}

static bool decode_put(Job *job, Error *error) {
    CanvasPut *self = job->state;
    if (!check_picture(job, "width and height", self->width, self->height, error)) {
        return false;
    }
    const int64_t usual_particles = self->width * self->height / CELLS_PER_PARTICLE;
    Flow *flow = job->draft;
    *flow = (Flow){0};
    FlowRules *rules = &flow->rules;
    *rules = (FlowRules){
        .width = (int32_t)self->width,
        .height = (int32_t)self->height,
        .particles = (uint32_t)(self->particles == ABSENT_INTEGER ? usual_particles : self->particles),
        .lifetime = (uint32_t)self->lifetime,
        .threshold = (uint32_t)self->threshold,
        .seed = (uint64_t)self->seed,
        .fade = (float)self->fade,
        .attraction = (float)self->attraction,
        .min_gradient = (float)self->min_gradient,
        .swirl_weight = (float)self->swirl_weight,
        .camera_weight = (float)self->camera_weight,
        .acceleration = (float)self->acceleration,
        .damping = (float)self->damping,
        .speed = (float)self->speed,
    };
    job->device_estimate = flow_device_bytes(rules) + swirl_device_bytes(rules);
    return read_rectangle(self, &rules->rectangle, error);
}

// A round of the swirl's solver at a time.
static Step step_put(Job *job, Stream *stream, Error *error) {
    CanvasPut *self = job->state;
    Flow *flow = job->draft;
    if (!flow->swirl.at) {
        *flow = flow_allocate(&flow->rules, stream, &job->draft_arena);
        self->solver = swirl_start(flow, stream);
    }
    if (swirl_improve(&self->solver, stream)) {
        return STEP_AGAIN;
    }
    flow_start(flow, stream);
    return stream_ok(stream, error);
}

static const Param PUT_PARAMS[] = {
    {PARAM(CanvasPut, width, INTEGER), .range = {1, INT32_MAX}, .fallback = "384",
     .help = "In cells, up to max-image-side."},
    {PARAM(CanvasPut, height, INTEGER), .range = {1, INT32_MAX}, .fallback = "216",
     .help = "In cells, up to max-image-side."},
    {PARAM(CanvasPut, particles, INTEGER), .range = {0, 1e8},
     .help = "How many; by default one for every 25 cells."},
    {PARAM(CanvasPut, seed, INTEGER), .range = {0, UINT32_MAX}, .fallback = "0",
     .help = "Decides where particles start, and their first ages."},
    {PARAM(CanvasPut, rectangle, NUMBERS), .range = {0, INT32_MAX},
     .help = "The left, top, right and bottom cells of the outline that the swirl follows, clockwise; by "
             "default the middle third."},
    {PARAM(CanvasPut, threshold, INTEGER), .range = {0, 766}, .fallback = "500",
     .help = "A pixel whose R + G + B is less is dark, and sets its cell's level to 1."},
    {PARAM(CanvasPut, fade, NUMBER), .range = {0, 1}, .fallback = "0.05",
     .help = "What any other pixel takes from its cell's level."},
    {PARAM(CanvasPut, attraction, NUMBER), .range = {-1000, 1000}, .fallback = "0.01",
     .help = "The camera force is this over the level's gradient. Below 0, dark shapes repel."},
    {PARAM(CanvasPut, min_gradient, NUMBER), .range = {1e-6, 1}, .fallback = "0.011",
     .help = "A gradient no steeper than this gives no force."},
    {PARAM(CanvasPut, swirl_weight, NUMBER), .range = {-1000, 1000}, .fallback = "0.5",
     .help = "The swirl's share of the force. Below 0, it turns anticlockwise."},
    {PARAM(CanvasPut, camera_weight, NUMBER), .range = {-1000, 1000}, .fallback = "0.5",
     .help = "The camera force's share."},
    {PARAM(CanvasPut, acceleration, NUMBER), .range = {0, 1000}, .fallback = "0.5",
     .help = "How much of the force a step adds to a particle's velocity."},
    {PARAM(CanvasPut, damping, NUMBER), .range = {0, 1}, .fallback = "0.9",
     .help = "What the velocity is then multiplied by."},
    {PARAM(CanvasPut, speed, NUMBER), .range = {0, 1000}, .fallback = "0.5",
     .help = "How much of the velocity a step adds to the particle's place."},
    {PARAM(CanvasPut, lifetime, INTEGER), .range = {1, 1e6}, .fallback = "100",
     .help = "Steps until a particle starts again."},
    {0},
};

static const JobKind CANVAS_PUT = {
    .route = "canvases/{name}",
    .summary = "Make a flow canvas",
    .description =
        "A grid on which particles ride a swirl and are drawn to the dark shapes in camera frames. It "
        "replaces any canvas of that name.",
    .state_size = sizeof(CanvasPut),
    .params = PUT_PARAMS,
    .format = FORMAT_JSON,
    .session = &CANVASES,
    .session_use = SESSION_PUT,
    .replaces_arena = true,
    .decode = decode_put,
    .step = step_put,
};
REGISTER_JOB_KIND(CANVAS_PUT);

// ---- Stepping one.

typedef struct CanvasStep {
    DeviceArray frame;
    int64_t steps, scale;
    FlowView view;
    Compression compression;
    int64_t quality;

    bool started;
    int64_t steps_done;
    Picture *picture; // NULL when the answer is columns
    Painting painting;
    uint32_t rows_done;
} CanvasStep;

static const Field FIELDS[] = {
    {"level", DTYPE_FLOAT32, "H,W", .help = "From 0 to 1."},
    {"force", DTYPE_FLOAT32, "H,W,2", .help = "The total force of the last step: x to the right, y down."},
    {"particles", DTYPE_FLOAT32, "N,4", .help = "Each one's x and y in cells, and its velocity."},
    {"swirl", DTYPE_FLOAT32, "H,W,2", .on_request = true,
     .help = "As it was solved when the canvas was made."},
    {"ages", DTYPE_INT32, "N", .on_request = true, .help = "Steps since each particle started."},
    {"colors", DTYPE_UINT8, "N,4", .on_request = true,
     .help = "Each particle's RGBA; zeros before the first frame."},
    {0},
};

static bool check_frame(DeviceArray *frame, Pool *pool, Error *error) {
    if (array_count(&frame->host) == 0) {
        return FAIL(error, ERROR_INVALID, "frame has no pixels");
    }
    return frame->dtype == DTYPE_UINT16 || device_array_convert(frame, DTYPE_UINT8, pool, error) ||
           FAIL_WITHIN(error, "frame");
}

static bool decode_step(Job *job, Error *error) {
    CanvasStep *self = job->state;
    const FlowRules *rules = &((const Flow *)job->draft)->rules;
    if (self->frame.given && !check_frame(&self->frame, job->pool, error)) {
        return false;
    }
    job->device_estimate = self->frame.given ? array_bytes(&self->frame.host) : 0;
    if (!(FORMAT_BIT(job->result.format) & PICTURE_FORMATS)) {
        return true;
    }
    if (!check_picture(job, "scale", rules->width * self->scale, rules->height * self->scale, error)) {
        return false;
    }
    const PictureSpec spec = {view_shape(rules, self->view, (int32_t)self->scale), self->compression,
                              .frames = 1, .quality = self->quality};
    job->device_estimate += view_device_bytes(spec.shape);
    self->picture = picture_open(job, &spec, error);
    return self->picture != NULL;
}

static bool answer_columns(Job *job, Stream *stream, const Flow *flow, Error *error) {
    const size_t width = flow->rules.width, height = flow->rules.height, count = flow->rules.particles;
    // In the order of FIELDS.
    const DeviceArray arrays[] = {
        DEVICE_ARRAY(flow->state.levels.at, DTYPE_FLOAT32, height, width),
        DEVICE_ARRAY(flow->state.forces.at, DTYPE_FLOAT32, height, width, 2),
        DEVICE_ARRAY(flow->state.motions.at, DTYPE_FLOAT32, count, 4),
        DEVICE_ARRAY(flow->swirl.at, DTYPE_FLOAT32, height, width, 2),
        DEVICE_ARRAY(flow->state.ages.at, DTYPE_INT32, count),
        DEVICE_ARRAY(flow->state.colors.at, DTYPE_UINT8, count, 4),
    };
    bool ok = true;
    for (size_t field = 0; ok && field < COUNT_OF(arrays); field++) {
        ok = job_give(job, stream, FIELDS[field].name, arrays[field], error);
    }
    return ok;
}

static Step answer_picture(Job *job, Stream *stream, CanvasStep *self, Error *error) {
    const Lighting *whole = &self->painting.lighting;
    if (whole->scale == 0) {
        self->painting = view_open(job->draft, self->view, (int32_t)self->scale, stream, &job->arena);
    }
    if (self->rows_done == 0 && view_prepare(&self->painting, stream)) {
        return STEP_AGAIN;
    }
    const uint32_t rows =
        min_u32(divide_up(stream_slice(stream), whole->width), whole->height - self->rows_done);
    if (!picture_add_rows(self->picture, stream, view_paint(&self->painting, stream, self->rows_done, rows),
                          rows, error)) {
        return STEP_FAILED;
    }
    self->rows_done += rows;
    return self->rows_done < (uint32_t)whole->height ? STEP_AGAIN : STEP_DONE;
}

static uint64_t steps_in_a_slice(const FlowRules *rules, const Stream *stream) {
    const uint64_t items = (uint64_t)cell_count(rules) + rules->particles;
    return min_u64(divide_up((uint64_t)stream_slice(stream) * ITEMS_PER_RAY, items), MOST_STEPS_IN_A_SLICE);
}

static Step step(Job *job, Stream *stream, Error *error) {
    CanvasStep *self = job->state;
    Flow *draft = job->draft;
    if (!self->started) {
        self->started = true;
        *draft = flow_draft(draft, stream);
        if (self->frame.given) {
            flow_take_frame(draft, stream, &self->frame);
        }
    }
    for (uint64_t left = steps_in_a_slice(&draft->rules, stream); self->steps_done < self->steps; left--) {
        if (left == 0) {
            return STEP_AGAIN;
        }
        flow_step(draft, stream);
        self->steps_done++;
    }
    return self->picture ? answer_picture(job, stream, self, error)
                         : answer_columns(job, stream, draft, error);
}

static bool encode(Job *job, Error *error) {
    const CanvasStep *self = job->state;
    return !self->picture || picture_finish(self->picture, error);
}

static const char *const VIEWS[] = {"particles", "level", "force", "camera", NULL};

static const Param STEP_PARAMS[] = {
    {PARAM(CanvasStep, frame, DEVICE_ARRAY), .streamed = true, .shape = "H,W|H,W,1|H,W,2|H,W,3|H,W,4",
     .element = AS_GIVEN,
     .help = "A camera frame of any size, grey or RGB, from 0 to 255 or as uint16. Alpha is ignored."},
    {PARAM(CanvasStep, steps, INTEGER), .range = {0, 1e6}, .fallback = "1",
     .help = "To run after the frame is taken."},
    {PARAM(CanvasStep, view, CHOICE), .choices = VIEWS, .fallback = "\"particles\"",
     .help = "What a picture shows."},
    {PARAM(CanvasStep, scale, INTEGER), .range = {1, 64}, .fallback = "1",
     .help = "Pixels of the picture to a cell's side."},
    ENCODER_PARAMS(CanvasStep),
    {0},
};

static const JobKind CANVAS_STEP = {
    .route = "canvases/{name}/step",
    .summary = "Show a canvas a frame, and move its particles",
    .description =
        "Takes the frame if there is one, runs the steps, and answers with a view or with the arrays. "
        "A call that fails changes nothing.",
    .state_size = sizeof(CanvasStep),
    .params = STEP_PARAMS,
    .body = "frame",
    .fields = FIELDS,
    .format = FORMAT_PNG,
    .formats = PICTURE_FORMATS | COLUMN_FORMATS,
    .session = &CANVASES,
    .session_use = SESSION_EXISTING,
    .decode = decode_step,
    .step = step,
    .encode = encode,
};
REGISTER_JOB_KIND(CANVAS_STEP);
