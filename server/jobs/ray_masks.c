#include "server/jobs/ray_masks.h"

#include "server/jobs/bit_masks.h"

bool ray_masks_check(RayMasks *masks, Job *job, Error *error) {
    return column_read_bits(&masks->mask.host, "mask", masks->mask.shape[0], "rays", job->pool, error);
}

bool ray_masks_start(RayMasks *masks, Job *job, Stream *stream, const TopLevel *top_level, RayFilter *filter,
                     Error *error) {
    const uint32_t count = top_level->instance_count;
    if (!column_finish_bits(stream, &job->arena, &masks->mask, "mask", error) ||
        !column_read_bits(&masks->groups, "groups", count, "instances", job->pool, error)) {
        return false;
    }
    UPLOAD_NEW(stream, &job->arena, filter->groups, masks->groups.data, count);
    filter->is_used |= masks->groups.data || masks->mask.given;
    return true;
}
