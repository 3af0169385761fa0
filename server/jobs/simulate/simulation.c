#include "server/jobs/simulate/simulation.h"

#include <inttypes.h>
#include <stdio.h>

#include "kernels/simulate/sum.h"
#include "protocol/text/json.h"
#include "server/jobs/columns.h"
#include "server/jobs/made_mesh.h"

static bool read_nothing(const ParamReader *reader, json_t *value, const char *path, void *target,
                         Error *error) {
    (void)reader, (void)value, (void)path, (void)target, (void)error;
    return true;
}

const ParamCustom IGNORED_CUSTOM = {read_nothing, "{}"};

bool object_list_read(const ParamReader *reader, const Param *members, size_t size, uint32_t most,
                      json_t *value, const char *path, ObjectList *list, Error *error) {
    if (!json_is_array(value)) {
        return FAIL(error, ERROR_INVALID, "%s must be a list of objects, not %s", path, json_kind(value));
    }
    if (json_array_size(value) > most) {
        return FAIL(error, ERROR_INVALID, "%s has %zu items; at most %u are taken", path,
                    json_array_size(value), most);
    }
    list->count = (uint32_t)json_array_size(value);
    list->items = pool_zeroed(reader->pool, list->count, size, error);
    bool ok = list->items != NULL;
    for (uint32_t index = 0; ok && index < list->count; index++) {
        char own_path[160];
        snprintf(own_path, sizeof own_path, "%.128s[%u]", path, index);
        ok = params_read(reader, members, json_array_get(value, index), own_path,
                         (char *)list->items + index * size, error);
    }
    return ok;
}

// ---- Planning.

static bool has_frames(const Simulation *self) {
    return self->frames != ABSENT_INTEGER;
}

static uint32_t frame_count(const Simulation *self) {
    return has_frames(self) ? (uint32_t)self->frames : 1;
}

bool simulation_is_drawn(const Job *job) {
    return !(FORMAT_BIT(job->result.format) & (COLUMN_FORMATS | MESH_FILE_FORMATS));
}

// The state comes unasked, but the mesh does not.
bool simulation_gives_mesh(const Job *job) {
    return job->kind->makes_mesh && !simulation_is_drawn(job) && job->result.asked && job_wants_mesh(job);
}

static void clear_device_memory(void *simulation) {
    Simulation *self = simulation;
    frame_clear(&self->frame);
    arena_clear(&self->arena);
}

void simulation_default_steps(Job *job, int64_t for_a_frame, int64_t for_a_still) {
    Simulation *self = job->state;
    if (self->preset >= 0 && self->steps == ABSENT_INTEGER) {
        self->steps = has_frames(self) ? for_a_frame : for_a_still;
    }
}

bool simulation_plan(Job *job, const SimulationKind *kind, Error *error) {
    Simulation *self = job->state;
    self->kind = kind;
    self->steps = self->steps == ABSENT_INTEGER ? 1 : self->steps;
    self->drawn = simulation_is_drawn(job);
    self->surveying = self->drawn && self->wanders && frame_count(self) > 1;
    if (isnan(self->dt) && self->steps > 0) {
        return FAIL(error, ERROR_INVALID, "dt is required, unless steps is 0");
    }
    if (has_frames(self) && simulation_gives_mesh(job)) {
        return FAIL(
            error, ERROR_INVALID,
            "frames: a mesh is of one state; ask for the state's columns or a film, or leave frames out");
    }
    self->picture.frames = frame_count(self);
    return !self->drawn || camerawork_plan(&self->camerawork, job, &self->picture, error);
}

// The margin lets a client send the limit as it is printed, or as it has worked it out.
bool simulation_check_dt(const Job *job, double limit, const char *rule, Error *error) {
    const Simulation *self = job->state;
    return !(self->dt > limit * (1 + 1e-14)) ||
           FAIL(error, ERROR_INVALID, "dt is %.15g, past the stable limit of %.15g (%s)", self->dt, limit,
                rule);
}

double simulation_duration(const Job *job) {
    const Simulation *self = job->state;
    return self->steps > 0 ? self->dt * (double)self->steps * frame_count(self) : 0;
}

bool simulation_check_clock(const Job *job, double time, double rate, Error *error) {
    const Simulation *self = job->state;
    const double end = time + simulation_duration(job), latest = min_f64(0x1p32 * self->dt, 0x1p44 / rate);
    return self->steps == 0 || end <= latest ||
           FAIL(error, ERROR_INVALID,
                "time would reach %.15g; with this dt and these rates it is exact only up to %.15g", end,
                latest);
}

// ---- Columns.

bool simulation_wants(const Job *job, const char *name) {
    return !simulation_is_drawn(job) && result_wants(&job->result, name);
}

bool simulation_declare(Job *job, const char *name, Array layout, Error *error) {
    const Simulation *self = job->state;
    if (!simulation_wants(job, name)) {
        return true;
    }
    if (has_frames(self)) {
        if ((double)array_bytes(&layout) * (double)self->frames > 0x1p60) {
            return FAIL(error, ERROR_MEMORY_LIMIT, "frames: %" PRId64 " of %s can never fit in memory",
                        self->frames, name);
        }
        memmove(&layout.shape[1], &layout.shape[0], layout.rank++ * sizeof *layout.shape);
        layout.shape[0] = (size_t)self->frames;
        layout.has_affine = false;
    }
    return job_declare(job, name, layout, error);
}

void simulation_give(Job *job, Stream *stream, const char *name, DeviceArray values) {
    Simulation *self = job->state;
    const size_t count = values.values && simulation_wants(job, name) ? array_count(&values.host) : 0;
    const size_t size = dtype_size(values.dtype);
    for (Span span; pace_next(&self->pace, count, (double)size * COST_OF_A_DOWNLOADED_BYTE, &span);) {
        job_append(job, stream, name, (const uint8_t *)values.values + span.first * size, span.count);
    }
}

void simulation_give_number(Job *job, Stream *stream, const char *name, double value) {
    Simulation *self = job->state;
    if (pace_once(&self->pace) && simulation_wants(job, name)) {
        DeviceF64 number;
        SCRATCH_NEW(stream, number, 1);
        UPLOAD(stream, number, &value, 1);
        job_append(job, stream, name, number.at, 1);
    }
}

void simulation_give_sum(Job *job, Stream *stream, const char *name, DeviceF64 terms, uint32_t count) {
    Simulation *self = job->state;
    if (pace_once(&self->pace) && simulation_wants(job, name)) {
        job_append(job, stream, name, sum_in_order(stream, terms, count).at, 1);
        pace_spend(&self->pace, (double)count * sizeof(double) * COST_OF_A_BYTE);
    }
}

// ---- The loop.

static bool check_state(const Simulation *self, Stream *stream, Error *error) {
    const uint64_t step = stream_read_u64(stream, self->watch.first_infinite, 0);
    return stream_ok(stream, error) && stream_check_work(stream, error) &&
           (step == STILL_FINITE ||
            FAIL(error, ERROR_INVALID, "the state became infinite at step %" PRIu64 ", with dt %.15g", step,
                 self->dt));
}

static bool frame_is_due(const Simulation *self) {
    return self->step == (uint64_t)self->steps * (self->frames_done + 1);
}

static bool advance(Job *job, Stream *stream, Simulation *self, Error *error) {
    if (!self->kind->advance) {
        self->step = (uint64_t)self->steps * (self->frames_done + 1);
    }
    if (frame_is_due(self)) {
        return true;
    }
    self->watch.step = self->step + 1;
    const bool ok = self->kind->advance(job, stream, error);
    self->step += !self->pace.paused;
    return ok;
}

static bool give_mesh(Job *job, Stream *stream, Simulation *self, Error *error) {
    return self->kind->mesh(job, stream, &self->frame, error) &&
           (self->pace.paused || job_give_mesh(job, stream, self->frame.mesh, error));
}

static bool draw(Job *job, Stream *stream, Simulation *self, Error *error) {
    Camerawork *camerawork = &self->camerawork;
    if (pace_once(&self->pace)) {
        if (self->frames_done == 0) {
            camerawork_include(camerawork, self->kind->bounds(job, stream));
        }
        if (!frame_open(&self->frame, job, camerawork, self->frames_done, error)) {
            return false;
        }
    }
    return self->kind->draw(job, stream, &self->frame, error);
}

static bool run_stage(Job *job, Stream *stream, Simulation *self, Error *error) {
    switch (self->stage) {
    case STAGE_START:
        return self->kind->start(job, stream, error);
    case STAGE_ADVANCE:
        return advance(job, stream, self, error);
    case STAGE_SURVEY:
        camerawork_include(&self->camerawork, self->kind->bounds(job, stream));
        return true;
    case STAGE_GIVE:
        return self->kind->give(job, stream, error);
    case STAGE_MESH:
        return give_mesh(job, stream, self, error);
    case STAGE_DRAW:
        return draw(job, stream, self, error);
    case STAGE_DEVELOP:
        return frame_develop(&self->frame, job, &self->camerawork, stream, &self->pace, error);
    case STAGE_DONE:
        break;
    }
    return true;
}

static bool end_frame(Simulation *self, Stream *stream, Error *error) {
    self->stage = ++self->frames_done < frame_count(self) ? STAGE_ADVANCE : STAGE_DONE;
    if (self->stage != STAGE_DONE || !self->surveying) {
        return true;
    }
    if (!stream_wait(stream, error)) {
        return false;
    }
    arena_clear(&self->arena);
    self->surveying = false;
    self->step = self->frames_done = 0;
    self->stage = STAGE_START;
    return true;
}

static bool end_stage(Job *job, Stream *stream, Simulation *self, Error *error) {
    pace_restart(&self->pace);
    pace_spend(&self->pace, 0);
    if (self->stage == STAGE_START || (self->stage == STAGE_ADVANCE && !frame_is_due(self))) {
        self->stage = STAGE_ADVANCE;
    } else if (self->stage == STAGE_ADVANCE) {
        self->stage = self->surveying ? STAGE_SURVEY : self->drawn ? STAGE_DRAW : STAGE_GIVE;
        return check_state(self, stream, error);
    } else if (self->stage == STAGE_GIVE && simulation_gives_mesh(job)) {
        self->stage = STAGE_MESH;
    } else if (self->stage == STAGE_DRAW) {
        self->stage = STAGE_DEVELOP;
    } else {
        return end_frame(self, stream, error);
    }
    return true;
}

// Stepping and answering each count for half of a frame that is drawn, and a survey for half as much as a
// film.
static double progress(const Simulation *self) {
    const double taken = (double)(self->step - (uint64_t)self->steps * self->frames_done) + self->pace.share;
    const double stepping =
        self->drawn && !self->surveying ? 0.5 : (double)self->steps / ((double)self->steps + 1);
    const double within = self->stage == STAGE_START     ? 0
                          : self->stage == STAGE_ADVANCE ? stepping * taken / max_f64((double)self->steps, 1)
                          : self->stage == STAGE_DEVELOP
                              ? stepping + (1 - stepping) * self->frame.render.progress
                          : self->stage == STAGE_GIVE ? stepping + (1 - stepping) * self->pace.share
                                                      : stepping;
    const double share = min_f64((self->frames_done + within) / frame_count(self), 1);
    const bool surveyed = self->drawn && self->wanders && frame_count(self) > 1;
    return self->surveying ? share / 3 : surveyed ? (1 + 2 * share) / 3 : share;
}

Step simulation_step(Job *job, Stream *stream, Error *error) {
    Simulation *self = job->state;
    if (!self->watch.first_infinite.at) {
        ARENA_NEW(stream, &job->arena, self->watch.first_infinite, 1);
        DEVICE_FILL(stream, self->watch.first_infinite, UINT8_MAX, 1);
        if (!pool_defer(&job->resident_holds, clear_device_memory, self, error)) {
            return STEP_FAILED;
        }
    }
    Pace *pace = &self->pace;
    pace_refill(pace, stream);
    while (self->stage != STAGE_DONE && !pace->paused && pace->budget > 0) {
        const ScratchMark mark = stream_mark(stream);
        if (!run_stage(job, stream, self, error) || !stream_ok(stream, error) ||
            (!pace->paused && !end_stage(job, stream, self, error))) {
            return STEP_FAILED;
        }
        stream_release(stream, mark);
    }
    job->progress = max_f64(job->progress, progress(self));
    if (self->stage == STAGE_ADVANCE && !check_state(self, stream, error)) {
        return STEP_FAILED;
    }
    return self->stage == STAGE_DONE ? STEP_DONE : STEP_AGAIN;
}

bool simulation_encode(Job *job, Error *error) {
    Simulation *self = job->state;
    return !self->drawn || picture_finish(self->camerawork.picture, error);
}
