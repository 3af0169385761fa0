// A chain's arrays in a client's segments, and its columns into one.
//
// An input is copied out of its segment before anything looks at its values. Columns stay on the device until
// the last step, when their sizes are known, and are never read back from the segment.
#include "server/jobs/columns.h"
#include "server/runner/run.h"

enum {
    COLUMN_ALIGNMENT = 256,
    SMALLEST_SHARED_RESULT = 128 << 10, // less is as quick through the socket
    MOST_OFFERS = 32,
    ALLOWED_WASTE = 2 << 20, // an offered segment is passed over if it is this much more than twice too large
};

static bool find_user(Attempt *attempt, SegmentUser *user, Error *error) {
    const Request *request = attempt->request;
    if (request->deferral || !route_takes_body(request->route)) {
        return FAIL(
            error, ERROR_INVALID,
            "segments serve only a synchronous POST with no Idempotency-Key, since any other job may be "
            "answered from the journal or a cache");
    }
    return request_segment_user(request, &attempt->pool, user, error);
}

// ---- Inputs.

bool attempt_find_shared(Attempt *attempt, const char *name, SegmentArray *array, Error *error) {
    SegmentUser user;
    if (!find_user(attempt, &user, error) || !segment_array_find(user, name, array, error)) {
        return false;
    }
    if (array->segment->place != IN_HOST_MEMORY) {
        attempt->segment_device = array->segment->place;
    }
    return true;
}

bool attempt_copy_shared(Attempt *attempt, const char *name, Array *array, Error *error) {
    SegmentArray shared;
    void *copy = attempt_find_shared(attempt, name, &shared, error)
                     ? pool_alloc(&attempt->pool, array_bytes(&shared.layout), 1, error)
                     : NULL;
    if (!copy) {
        return false;
    }
    *array = shared.layout;
    array->data = copy;
    return shared_memory_read(&shared.segment->memory, copy, shared.values, array_bytes(array), error);
}

// ---- Columns.

bool attempt_plan_delivery(Attempt *attempt, Error *error) {
    const char *offer = attempt->request->segment_offer;
    Link *root = attempt->root;
    SegmentUser user;
    if (!offer) {
        return true;
    }
    if (!find_user(attempt, &user, error) ||
        !segments_find_place(user.segments, offer, strcspn(offer, ", "), &attempt->delivery_place, error)) {
        return false;
    }
    attempt->delivers = root->job.result.format == FORMAT_NPZ && root->job.mesh_use == MESH_AS_COLUMNS &&
                        !root->consumer && !root->common.store;
    root->job.feeds_job |= attempt->delivers;
    if (attempt->delivery_place != IN_HOST_MEMORY) {
        attempt->segment_device = attempt->delivery_place;
    }
    return true;
}

// The smallest of those offered that suits, or else a new one. NULL if there is no room for one.
static const Segment *choose_segment(Attempt *attempt, size_t size) {
    Request *request = attempt->request;
    const SegmentUser user = {request->service->segments, request->peer, &attempt->pool};
    const Segment *best = NULL;
    Error ignored;
    const char *id = request->segment_offer + strcspn(request->segment_offer, ", ");
    for (size_t offer = 0, length; offer < MOST_OFFERS && *(id += strspn(id, ", ")); offer++, id += length) {
        length = strcspn(id, ", ");
        const Segment *segment = segment_hold(user, id, length, &ignored);
        if (segment && segment->place == attempt->delivery_place && segment->memory.size >= size &&
            segment->memory.size <= (best ? best->memory.size : 2 * size + ALLOWED_WASTE)) {
            best = segment;
        }
    }
    const SegmentGrant *grant = best ? NULL : segment_make(user, attempt->delivery_place, size, &ignored);
    return grant && reply_grant(&request->reply, grant, &attempt->pool, &ignored) ? grant->segment : best;
}

// 0 for a column that goes in the reply itself whatever its size.
static size_t room_in_segment(const DeviceArray *column) {
    return column->given && !column->host.data && column->rank > 0
               ? divide_up(array_bytes(&column->host), COLUMN_ALIGNMENT) * COLUMN_ALIGNMENT
               : 0;
}

bool attempt_deliver(Attempt *attempt, Stream *stream, Error *error) {
    Job *job = &attempt->root->job;
    if (job->kind->encode && !job->kind->encode(job, error)) {
        return false;
    }
    const Field *fields = job->result.fields;
    size_t total = 0;
    for (uint32_t field = 0; fields[field].name; field++) {
        const DeviceArray column = job_column(job, field);
        total += room_in_segment(&column);
    }
    const bool worth_it = attempt->delivery_place == IN_HOST_MEMORY
                              ? total >= SMALLEST_SHARED_RESULT
                              : total > 0 && attempt->delivery_place == attempt->request->task.terms.device;
    const Segment *segment = worth_it ? choose_segment(attempt, total) : NULL;
    bool ok = true;
    for (size_t field = 0, offset = 0; ok && fields[field].name; field++) {
        DeviceArray column = job_column(job, (uint32_t)field);
        if (segment && room_in_segment(&column) > 0) {
            const SegmentArray shared = {segment, segment->memory.address + offset, column.host};
            offset += room_in_segment(&column);
            stream_copy(stream, shared.values, column.values, array_bytes(&column.host));
            const char *name = segment_array_name(&shared, job->pool, error);
            ok = name && result_text(&job->result, fields[field].name, name, error);
        } else if (column.given && !column.host.data) {
            ok = device_array_download(stream, &column, job->pool, error) &&
                 result_adopt(&job->result, fields[field].name, &column.host, error);
        }
    }
    return stream_finish(stream, error) && ok;
}
