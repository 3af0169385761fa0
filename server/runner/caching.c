// What a GET adds to a job: its ETag, its cache headers, and the ways to answer it without drawing.
#include "kernels/base/clock.h"
#include "server/jobs/picture.h"
#include "server/runner/run.h"

enum { FRESH_SECONDS = 86400 };

static const char SCALARS_HEADER[] = "Facetd-Result";

// Equal requests give equal bytes within an edition, and meshes and arrays are named by their content.
// A mesh that a newer reader has decoded again keeps its name, so its reader counts too. So do the system's
// encoders, which the pinned hashes leave out.
const char *attempt_etag(const Attempt *attempt, Error *error) {
    const Record *scene = attempt->scene_item ? &attempt->scene_item->record : &(Record){.document = ""};
    uint64_t versions = picture_libraries_version(attempt_last_job(attempt)->result.format);
    for (size_t item = 0; item < attempt->item_count; item++) {
        versions = random_bits(versions, attempt->items[item]->reader);
    }
    const Bytes fields[] = {bytes_of_text(attempt->request->service->edition.text),
                            bytes_of(&versions, sizeof versions), bytes_of_text(attempt->request->target),
                            bytes_of_text(scene->file.text), bytes_of_text(scene->document)};
    return pool_format(&attempt->request->pool, error, "\"%s\"",
                       digest_shortened(digest_of_fields(fields, COUNT_OF(fields))).text);
}

// A scene may change under its name, though not under a link. What a link gives may lie in shared caches, but
// not past its expiry.
const char *attempt_cache_control(const Attempt *attempt) {
    Request *request = attempt->request;
    const bool by_link = request->link_expires > 0;
    if (attempt->scene && !by_link) {
        return "no-cache";
    }
    const double seconds = by_link
                               ? clamp_f64(floor(request->link_expires - clock_calendar()), 0, FRESH_SECONDS)
                               : FRESH_SECONDS;
    return pool_format(&request->problem_pool, &(Error){0},
                       by_link ? "public, max-age=%.0f, must-revalidate" : "max-age=%.0f", seconds);
}

bool request_uses_cache(const Request *request) {
    return !route_takes_body(request->route) && !request->skips_cache &&
           request->service->settings->picture_cache > 0;
}

bool answer_from_cache(Request *request, const char *etag) {
    const CachedPicture *picture = picture_cache_find(request->service->pictures, etag, &request->pool);
    if (!picture) {
        return false;
    }
    Reply *reply = &request->reply;
    output_lend(&reply->body, picture->body.data, picture->body.size);
    reply->status = 200;
    reply->media_type = picture->media_type;
    reply_header(reply, SCALARS_HEADER, picture->scalars);
    reply_header(reply, "Facetd-Device", picture->device);
    reply_header(reply, "Cache-Status", "facetd; hit");
    return true;
}

void keep_in_cache(const Attempt *attempt, const char *etag) {
    Reply *reply = &attempt->request->reply;
    CachedPicture picture = {reply->media_type, .device = device_info(attempt_device(attempt))->name};
    for (const Header *header = reply->headers; header < reply->headers + reply->header_count; header++) {
        picture.scalars = strcmp(header->name, SCALARS_HEADER) == 0 ? header->value : picture.scalars;
    }
    picture_cache_keep(attempt->request->service->pictures, etag, picture, &reply->body);
    reply_header(reply, "Cache-Status", "facetd; fwd=miss");
}
