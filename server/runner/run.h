// One job on its way from a request to a reply. Private to this folder.
#pragma once

#include "server/request/request.h"
#include "server/runner/form.h"

typedef enum Phase { PHASE_DECODE, PHASE_COMPUTE, PHASE_ENCODE } Phase;

// All that is thrown away if the job must start again.
typedef struct Attempt {
    Job job;
    Request *request;
    Pool pool;
    Pool derived_holds; // let go when the job ends, while `pool` lasts until the reply is sent
    Input input;
    CommonParams common;
    GeometryParams geometry;
    void *picture_state; // of a job that makes a mesh

    Item **items; // the stored things that it uses
    size_t item_count, item_capacity;
    const Item **mesh_items; // by the geometry's meshes; NULL for one that is not stored
    const Item *scene_item;
    const Scene *scene;
    struct OwnDerived *own_derived; // made of a mesh that is not stored
} Attempt;

typedef struct Run {
    Attempt attempt;
    const JobForm *form;
    Phase phase;
    const char *entity;   // its ETag, or NULL
    double waiting_since; // by clock_now
} Run;

// ---- inputs.c

// Reads the request's parameters.
bool attempt_read(Attempt *attempt, const JobForm *form, Error *error);

// Fills job.geometry, reading or fetching its meshes.
bool attempt_place(Attempt *attempt, Error *error);

// From now on the stored things that it used may be deleted. They stay in memory until `pool` is cleared.
void attempt_let_go(Attempt *attempt);

// ---- made.c

// Once a job that makes a mesh has been encoded. It answers, or turns the job into a render: STEP_AGAIN.
Step attempt_answer_mesh(Attempt *attempt, Error *error);
bool attempt_check_mesh_params(const Attempt *attempt, Error *error);

// ---- derive.c

// As Job.derive.
const void *attempt_derive(Job *job, Stream *stream, const Derivation *derivation, uint32_t mesh,
                           Error *error);
