// The parameters that a request leaves to a preset, or to its kind of job.
#include "protocol/text/json.h"
#include "protocol/text/words.h"
#include "server/runner/run.h"

// A material is completed field by field. Anything else is taken whole or not at all, since the members of a
// camera rule each other out.
static bool complete(json_t *params, const char *name, json_t *value) {
    json_t *given = json_object_get(params, name);
    if (!given || json_is_null(given)) {
        return json_object_set(params, name, value) == 0;
    }
    return strcmp(name, "material") != 0 || !json_is_object(given) ||
           (json_object_update(value, given) == 0 && json_object_set(params, name, value) == 0);
}

// A job that is an input has no picture, so those of a picture are left out.
static bool complete_from(const char *text, json_t *params, const ParamGroup *groups, Pool *pool,
                          Error *error) {
    json_t *defaults = json_keep(pool, json_loads(text ? text : "{}", 0, NULL), error);
    for (void *entry = json_object_iter(defaults); entry; entry = json_object_iter_next(defaults, entry)) {
        const char *name = json_object_iter_key(entry);
        if (params_find(groups, FORM_TABLES, name) &&
            !complete(params, name, json_object_iter_value(entry))) {
            return FAIL(error, ERROR_BUSY, "out of host memory");
        }
    }
    return defaults != NULL;
}

json_t *link_complete_params(const Link *link, const ParamGroup groups[FORM_TABLES], Error *error) {
    const JobKind *kind = link->job.kind;
    if (!kind->presets && !kind->defaults) {
        return link->params;
    }
    const char *name = kind->presets ? json_string_value(json_object_get(link->params, "preset")) : NULL;
    const int preset = name ? words_find(params_find(groups, 1, "preset")->choices, name, strlen(name)) : -1;
    Pool *pool = link->job.pool;
    json_t *params = json_keep(pool, json_copy(link->params), error);
    return params && complete_from(preset >= 0 ? kind->presets[preset] : NULL, params, groups, pool, error) &&
                   complete_from(kind->defaults, params, groups, pool, error)
               ? params
               : NULL;
}
