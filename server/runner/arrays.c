// A link's arrays, from wherever they are found to the device.
//
// Values that the host has are converted and checked there, so that a bad request is refused at once. Those
// of another job, and of a large stored array, are converted and checked on the device before the first step.
// A job that is being submitted to the journal does not run yet, so the host checks its stored arrays too.
#include "server/jobs/columns.h"
#include "server/jobs/resident.h"
#include "server/runner/run.h"

enum {
    MOST_STORED_CHECKED_ON_HOST = 1 << 16,
    BYTES_PER_RAY = 16, // an upload of this many takes about as long
    // A stored array that could be streamed is kept on the device only if it takes under this share of it.
    STREAMED_SHARE = 8,
};

// Fills the job's parameter from the source.
static bool describe(Link *link, ArrayInput *input, Error *error) {
    DeviceArray *target = input->target;
    *target = (DeviceArray){.host = input->source.host,
                            .given = true,
                            .cache_key = input->item ? input->item->cache_key.text : NULL};
    if (input->item && !input->param.streamed && !link->attempt->request->deferral &&
        array_count(&target->host) > MOST_STORED_CHECKED_ON_HOST) {
        target->host.data = NULL;
    }
    return (target->host.data ? param_check_array(&input->param, &target->host, link->job.pool, error)
                              : param_check_layout(&input->param, &target->host, error)) ||
           FAIL_WITHIN(error, "%s", input->path);
}

bool array_input_find(Link *link, ArrayInput *input, const json_t *value, Error *error) {
    Attempt *attempt = link->attempt;
    if (input->maker) {
        return true;
    }
    const size_t items_before = attempt->item_count;
    const char *name = json_string_value(value);
    if (!(is_segment_array(name)
              ? attempt_find_shared(attempt, name, &input->shared, error)
              : param_find_array(&attempt->input.reader, value, &input->source.host, error))) {
        return FAIL_WITHIN(error, "%s", input->path);
    }
    input->source.host = input->shared.segment ? input->shared.layout : input->source.host;
    input->source.given = true;
    input->item = attempt->item_count > items_before ? attempt->items[items_before] : NULL;
    return describe(link, input, error);
}

bool link_describe_arrays(Link *link, bool *all, Error *error) {
    *all = !link->reads_made_array;
    for (ArrayInput *input = link->arrays; input < link->arrays + link->array_count; input++) {
        if (!input->source.given) {
            input->source = job_column(&input->maker->job, input->field);
            if (input->source.given && !describe(link, input, error)) {
                return false;
            }
        }
        *all = *all && input->source.given;
    }
    return true;
}

size_t link_arrays_estimate(const Link *link) {
    size_t bytes = 0;
    for (const ArrayInput *input = link->arrays; input < link->arrays + link->array_count; input++) {
        const DeviceArray *target = input->target;
        if (!input->source.given) {
            continue;
        }
        if (target->host.data) {
            bytes += input->param.streamed ? 0 : array_bytes(&target->host);
        } else {
            bytes += (input->maker ? 0 : array_bytes(&input->source.host)) +
                     (target->dtype == input->source.dtype ? 0 : array_bytes(&target->host));
        }
    }
    return bytes;
}

// ---- On the device.

static bool stays_resident(const Link *link, const ArrayInput *input, const Array *array) {
    return input->item && array->data == input->item->array.data &&
           (!input->param.streamed ||
            array_bytes(array) <= device_memory_limit(attempt_device(link->attempt)) / STREAMED_SHARE);
}

// Does a slice of giving `array`, which is in host memory, its values on the device, if it should have them.
static Step upload(Link *link, ArrayInput *input, DeviceArray *array, Stream *stream, Error *error) {
    const char *key = stays_resident(link, input, &array->host) ? input->item->cache_key.text : NULL;
    if (key && !input->upload &&
        !resident_find(&link->job, key, (void *)&array->values, sizeof array->values, error)) {
        return STEP_FAILED;
    }
    if (array->values || (input->param.streamed && !key)) {
        return STEP_DONE;
    }
    const size_t total = array_bytes(&array->host);
    const size_t count = min_u64(total - input->uploaded, (size_t)stream_slice(stream) * BYTES_PER_RAY);
    input->upload =
        input->upload ? input->upload : device_array_new(stream, &input->arena, array->host).values;
    if (!input->upload) {
        return stream_ok(stream, error);
    }
    stream_upload(stream, input->upload + input->uploaded,
                  (const uint8_t *)array->host.data + input->uploaded, count);
    input->uploaded += count;
    if (input->uploaded < total) {
        return STEP_AGAIN;
    }
    array->values = input->upload;
    if (!key) {
        return STEP_DONE;
    }
    const bool kept =
        stream_wait(stream, error) &&
        resident_keep(&link->job, key, &input->arena, (void *)&array->values, sizeof array->values, error);
    arena_clear(&input->arena);
    return kept;
}

static bool copy_from_segment(const Link *link, ArrayInput *input, Stream *stream, Error *error) {
    const int place = input->shared.segment->place;
    if (place != IN_HOST_MEMORY && place != link->attempt->request->task.terms.device) {
        return FAIL(error, ERROR_INVALID, "%s: its segment is on another GPU than the job", input->path);
    }
    input->source = device_array_new(stream, &input->arena, input->shared.layout);
    stream_copy(stream, input->source.values, input->shared.values, array_bytes(&input->shared.layout));
    return stream_ok(stream, error);
}

static bool conform(ArrayInput *input, Stream *stream, Error *error) {
    const Param *param = &input->param;
    const ValueRules rules = {input->target->dtype, !param->any_values, param->range[0], param->range[1]};
    DeviceArray array = input->source;
    array.host.data = NULL;
    if (!device_array_conform(stream, &input->arena, &array, rules, error)) {
        return FAIL_WITHIN(error, "%s", input->path);
    }
    input->target->values = array.values;
    return true;
}

static Step bring(Link *link, ArrayInput *input, Stream *stream, Error *error) {
    if (input->target->host.data) {
        return upload(link, input, input->target, stream, error);
    }
    Step step = STEP_DONE;
    if (input->maker) {
        input->source.values = job_column(&input->maker->job, input->field).values;
    } else if (input->shared.segment) {
        step = copy_from_segment(link, input, stream, error);
    } else {
        step = upload(link, input, &input->source, stream, error);
    }
    return step == STEP_DONE ? conform(input, stream, error) : step;
}

Step link_bring_arrays(Link *link, Stream *stream, Error *error) {
    for (; link->arrays_arrived < link->array_count; link->arrays_arrived++) {
        const Step step = bring(link, &link->arrays[link->arrays_arrived], stream, error);
        if (step != STEP_DONE) {
            return step;
        }
    }
    return STEP_DONE;
}
