// POST /v1/links
#include "kernels/base/clock.h"
#include "server/router/dispatch.h"
#include "server/runner/runner.h"

enum { LONGEST_TARGET = 8000 }; // proxies commonly take 8 KiB

typedef struct LinkWish {
    const char *url;
    double ttl;
} LinkWish;

static const Param WISH[] = {
    {PARAM(LinkWish, url, TEXT), .required = true,
     .help = "The path and query of the picture: /v1/render?mesh=ID&width=256."},
    {PARAM(LinkWish, ttl, NUMBER), .range = {0.001, 1e9}, .fallback = "3600",
     .help = "Seconds until the link expires."},
    {0},
};

// A link that could never work is refused now, with the error that its picture would have had.
static bool check_target(const Request *request, const char *target, Digest *scene, Error *error) {
    if (strlen(target) > LONGEST_TARGET) {
        return FAIL(error, ERROR_INVALID, "url has %zu bytes; a link takes %d. Store a scene, and name that",
                    strlen(target), LONGEST_TARGET);
    }
    Request trial;
    request_init(&trial, request->service);
    const bool ok = request_route(&trial, "HEAD", target, error) && trial.route->form
                        ? run_check(&trial, scene, error) || FAIL_WITHIN(error, "url")
                        : FAIL(error, ERROR_INVALID,
                               "url must be a picture's path and query, such as /v1/render?mesh=ID");
    request_clear(&trial);
    return ok;
}

static bool post(Request *request, Error *error) {
    const LinkWish *wish = request->params;
    LinkTerms terms = {.expires = clock_calendar() + wish->ttl, .max_priority = request->max_priority};
    const char *target = signed_link_spelling(wish->url, &request->pool, error);
    const char *link = target && check_target(request, target, &terms.scene, error)
                           ? signer_sign(&request->service->signer, target, terms, &request->pool, error)
                           : NULL;
    return link && reply_header(&request->reply, "Cache-Control", "no-store") &&
           reply_json(&request->reply, 200,
                      json_pack("{ss so}", "url", link, "expires", json_time(terms.expires)), error);
}

static const Route ROUTES[] = {
    {"POST", "/v1/links", ROLE_RUN, "sign_link", "Sign a link to one picture",
     "Anyone who has the link can GET that picture with no token, until it expires, or the key or its scene "
     "is changed.",
     EXECUTOR_BULK, .handle = post, ROUTE_PARAMS(WISH, LinkWish), .statuses = {200}, .schema = "Link"},
    {0},
};
REGISTER_ROUTES(ROUTES);
