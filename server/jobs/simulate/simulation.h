// The loop that all simulations share. A kind is one file in this folder. Its state starts with a Simulation,
// and its `decode` ends with simulation_plan. The loop then calls it:
//
//     start, and for each frame: advance `steps` times, and then give, mesh or draw
//
// All these take their work through `pace` (kernels/simulate/pace.h), and are called again until they return
// with it not paused. A kind must carry nothing from one step to the next that it does not give, so that
// going on from a state gives the bytes of one long run.
#pragma once

#include "kernels/simulate/watch.h"
#include "server/jobs/simulate/frame.h"

typedef struct SimulationKind {
    // Makes the first state in Simulation.arena, and leaves the inputs as they are: it may be called twice.
    bool (*start)(Job *job, Stream *stream, Error *error);
    // One step of `dt`. It is NULL if there is no state, and `step` then tells the time.
    bool (*advance)(Job *job, Stream *stream, Error *error);
    // The columns of the present state, through simulation_give.
    bool (*give)(Job *job, Stream *stream, Error *error);
    // If the job makes_mesh: sets the frame's mesh.
    bool (*mesh)(Job *job, Stream *stream, Frame *frame, Error *error);
    // What a camera should hold of the present state. It may be empty. It does not use the pace.
    DBox (*bounds)(Job *job, Stream *stream);
    // Says what a picture shows; see Frame.
    bool (*draw)(Job *job, Stream *stream, Frame *frame, Error *error);
} SimulationKind;

typedef enum SimulationStage {
    STAGE_START,
    STAGE_ADVANCE,
    STAGE_SURVEY,
    STAGE_GIVE,
    STAGE_MESH,
    STAGE_DRAW,
    STAGE_DEVELOP,
    STAGE_DONE,
} SimulationStage;

typedef struct Simulation {
    RenderParams picture; // see JobKind.draws_itself
    double dt;
    int64_t steps, frames; // `frames` stays ABSENT_INTEGER if it is not given
    int preset;

    // Set by the kind's decode if `bounds` changes from frame to frame. The camera of a film must hold them
    // all, so the simulation is first run once without drawing.
    bool wanders;

    Arena arena;
    Pace pace;
    Watch watch;   // for the kernels of a step
    uint64_t step; // how many have been taken

    // The rest is the loop's.
    const SimulationKind *kind;
    SimulationStage stage;
    bool drawn, surveying;
    uint32_t frames_done;
    Camerawork camerawork;
    Frame frame;
} Simulation;

// Rows for a kind's table. `dt_help` says what its default is, if it has one.
#define STEPPING_PARAMS(dt_help)                                                                           \
    {PARAM(Simulation, dt, NUMBER), .range = {0, 1e30}, .positive = true, .help = (dt_help)},              \
        {PARAM(Simulation, steps, INTEGER), .range = {0, 1e9},                                             \
         .help = "How many steps to take, or with `frames` how many before each. By default 1, or a "      \
                 "preset's own."},                                                                         \
    {                                                                                                      \
        PARAM(Simulation, frames, INTEGER),                                                                \
            .range = {1, INT32_MAX},                                                                       \
            .help =                                                                                        \
                "Gives this many states, one for every `steps` steps: along a first axis of the columns, " \
                "or as a film of up to max-frames."                                                        \
    }

// The choices go with JobKind.presets.
#define PRESET_PARAM(names)                                                                                  \
    {                                                                                                        \
        PARAM(Simulation, preset, CHOICE),                                                                   \
            .choices = (names),                                                                              \
            .help = "A ready start, with defaults for the other parameters. A state that is given replaces " \
                    "its own."                                                                               \
    }

// For a result that is no part of the state, so that a reply can be sent back whole.
extern const ParamCustom IGNORED_CUSTOM;
#define IGNORED_PARAM(field)                                              \
    {                                                                     \
        .name = (field), .type = PARAM_CUSTOM, .custom = &IGNORED_CUSTOM, \
        .help = "Ignored, so that a reply can be sent back whole."        \
    }

// For a custom parameter that is a list of objects, such as emitters.
typedef struct ObjectList {
    uint32_t count;
    void *items;
} ObjectList;
bool object_list_read(const ParamReader *reader, const Param *members, size_t size, uint32_t most,
                      json_t *value, const char *path, ObjectList *list, Error *error);

// Members of a kind's JobKind.
#define SIMULATION_JOB                                                                               \
    .format = FORMAT_JSON, .formats = COLUMN_FORMATS, .draws_itself = true, .step = simulation_step, \
    .encode = simulation_encode

// Before simulation_plan, for presets that start from nothing: their `steps` for each frame, and without
// frames.
void simulation_default_steps(Job *job, int64_t for_a_frame, int64_t for_a_still);

// In decode, before any column is declared. It adds a picture's needs to job->device_estimate.
bool simulation_plan(Job *job, const SimulationKind *kind, Error *error);

// Whether the answer is a picture; and whether it is, or includes, the kind's mesh.
bool simulation_is_drawn(const Job *job);
bool simulation_gives_mesh(const Job *job);

// The 400 for a `dt` above `limit`. `rule` says where the limit comes from.
bool simulation_check_dt(const Job *job, double limit, const char *rule, Error *error);

// For a kind whose state has a time, at which something happens `rate` times in each unit: refuses a `time`
// so late that float64 could not tell its steps or those events apart.
bool simulation_check_clock(const Job *job, double time, double rate, Error *error);

// From the first state to the last.
double simulation_duration(const Job *job);

// Whether a column of the state goes into the answer.
bool simulation_wants(const Job *job, const char *name);

// As job_declare, with the shape that a column has in one frame. A number has rank 0.
bool simulation_declare(Job *job, const char *name, Array layout, Error *error);

// A pass that appends the values to a declared column, if it is wanted. They must last until it is done, so
// they are not in scratch memory.
void simulation_give(Job *job, Stream *stream, const char *name, DeviceArray values);

// For a number that the host has.
void simulation_give_number(Job *job, Stream *stream, const char *name, double value);

// For the sum of some terms on the device, in a fixed order.
void simulation_give_sum(Job *job, Stream *stream, const char *name, DeviceF64 terms, uint32_t count);

Step simulation_step(Job *job, Stream *stream, Error *error);
bool simulation_encode(Job *job, Error *error);
