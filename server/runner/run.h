// One request on its way to a reply. Private to this folder.
//
// A request runs a chain of jobs, each of which is a link. Most chains have one. A job that stands in a
// parameter is a link before the one that takes its result, and a picture of a job's result is a render link
// after it. The links run in order on one device, as one task of the queue.
//
//     links.c      reads the parameters, and finds the links in them
//     presets.c    adds those that a preset stands for
//     stored.c     holds the stored things that they name
//     geometry.c   finds and places a link's meshes
//     arrays.c     brings a link's arrays to the device
//     segments.c   takes arrays from memory that a client shares, and puts columns there
//     chain.c      checks the links, and runs them
//     answer.c     makes the reply
//     caching.c    tags the answer to a GET, and finds it in the cache or puts it there
//     runner.c     takes all that through the queue
#pragma once

#include "server/request/request.h"
#include "server/runner/form.h"

enum { DEEPEST_LINK = 8, MOST_LINKS = 64 };

typedef struct Attempt Attempt;
typedef struct Link Link;

// A PARAM_DEVICE_ARRAY that was given.
typedef struct ArrayInput {
    Param param;
    const char *path;
    DeviceArray *target; // in the job's state

    DeviceArray source;  // not `given` until its maker has declared it
    const Item *item;    // if it is stored
    SegmentArray shared; // if it is in a segment
    const Link *maker;   // if a job makes it,
    uint32_t field;      // as this one of its fields

    Arena arena; // for its upload or conversion
    uint8_t *upload;
    size_t uploaded;
} ArrayInput;

struct Link {
    Job job;
    Attempt *attempt;
    const JobForm *form;
    json_t *params;
    const char *path; // of the parameter that it stands in: "mesh.volume"; "" if it stands in none
    uint32_t depth;
    Link *consumer; // which takes its result; NULL for the last
    Link *subject;  // of a render link that draws another's result

    CommonParams common;
    GeometryParams geometry;
    ArrayInput *arrays;
    size_t array_count, array_capacity, arrays_arrived;
    Link **mesh_makers; // by the geometry's meshes; NULL for one that no job makes

    bool takes_made_mesh;
    bool reads_made_array; // on the host, so its parameters are read again when that has been made
    bool decoded, started;
};

// All that is thrown away if the chain must start again.
struct Attempt {
    Request *request;
    Pool pool;
    Input input;

    Link *links[MOST_LINKS + 1]; // in the order in which they run
    uint32_t link_count, links_opened, links_done;
    Link *root;        // the route's own job
    bool stores_array; // the root's column `stored_field`, as opposed to its mesh
    uint32_t stored_field;

    Item **items; // the stored things that it uses
    size_t item_count, item_capacity;
    const char *scene_name;
    const Item *scene_item;
    const Scene *scene;
    Asset body_asset;
    const Link *body_taker; // of that asset

    bool delivers;      // the root's columns may go into a segment,
    int delivery_place; // which lies here
    int segment_device; // that has segments of the request in its memory, or ANY_DEVICE

    Stream *stream; // while parameters are read again
};

static inline Job *attempt_last_job(const Attempt *attempt) {
    return &attempt->links[attempt->link_count - 1]->job;
}

static inline const Device *attempt_device(const Attempt *attempt) {
    return attempt->request->service->devices.devices[attempt->request->task.terms.device];
}

// ---- stored.c

// Holds a stored mesh or array for the chain.
const Item *attempt_use(Attempt *attempt, Key key, Error *error);

// From now on the stored things that it used may be deleted. They stay in memory until `pool` is cleared.
void attempt_let_go(Attempt *attempt);

// ---- geometry.c

// Fills job.geometry. A mesh that a job makes is empty until link_take_meshes.
bool link_place(Link *link, Error *error);

// Once the links before it have run.
bool link_take_meshes(Link *link, Stream *stream, Error *error);

// ---- arrays.c

// For a new input. `value` is a list or a name, unless the input has a maker.
bool array_input_find(Link *link, ArrayInput *input, const json_t *value, Error *error);

// Gives the job the type and shape of each array that another link has declared. `all` tells if that is all.
bool link_describe_arrays(Link *link, bool *all, Error *error);

// Does a slice of bringing them to the device.
Step link_bring_arrays(Link *link, Stream *stream, Error *error);

size_t link_arrays_estimate(const Link *link);

// ---- segments.c

// The array that `name` stands for, where it lies; or a copy of it in host memory.
bool attempt_find_shared(Attempt *attempt, const char *name, SegmentArray *array, Error *error);
bool attempt_copy_shared(Attempt *attempt, const char *name, Array *array, Error *error);

// Before the links are decoded: sets `delivers`, and then has the root keep its columns on the device.
bool attempt_plan_delivery(Attempt *attempt, Error *error);

// After the last step of one that `delivers`: encodes it, and puts each column in the result, or else its
// name in a segment.
bool attempt_deliver(Attempt *attempt, Stream *stream, Error *error);

// ---- presets.c

// The link's parameters, with what they leave to its kind's `presets` and `defaults`.
json_t *link_complete_params(const Link *link, const ParamGroup groups[FORM_TABLES], Error *error);

// ---- links.c

// Reads the request into the attempt's links.
bool attempt_read(Attempt *attempt, const JobForm *form, Error *error);

// Into a new state. The links that it names are found, or else added before it.
bool link_read(Link *link, Error *error);

// Puts the link's path in front of an error about its parameters or its work, and returns false.
bool link_fail(const Link *link, Error *error);

// ---- chain.c

bool chain_place(Attempt *attempt, Error *error);

// Decodes the links whose inputs are known well enough, and checks the others. Gives the most device memory
// that they will hold at once.
bool chain_plan(Attempt *attempt, size_t *estimate, Error *error);

// Does a slice of the current link, and finishes the stream. STEP_DONE leaves the last link to be encoded.
Step chain_step(Attempt *attempt, Stream *stream, Error *error);

double chain_progress(const Attempt *attempt);

// For a job that can never fit the device. It returns false.
bool refuse_estimate(size_t needed, size_t limit, Error *error);

// Frees all its device memory but a session's draft.
void chain_leave_device(Attempt *attempt);

// ---- caching.c

// Of a GET whose links have been placed. Both last as long as the request.
const char *attempt_etag(const Attempt *attempt, Error *error);
const char *attempt_cache_control(const Attempt *attempt);

bool request_uses_cache(const Request *request);

// False if the picture is not there.
bool answer_from_cache(Request *request, const char *etag);

// Once the reply has been made.
void keep_in_cache(const Attempt *attempt, const char *etag);

// ---- answer.c

// Once the last link has been encoded.
bool attempt_answer(Attempt *attempt, Error *error);
