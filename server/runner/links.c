// From a request's parameters to its links.
#include "protocol/text/json.h"
#include "protocol/text/words.h"
#include "server/jobs/columns.h"
#include "server/runner/run.h"

// ---- Links.

static Link *open_link(Attempt *attempt, const JobForm *form, json_t *params, Error *error) {
    const Service *service = attempt->request->service;
    Link *link = pool_zeroed(&attempt->pool, 1, sizeof *link, error);
    if (!link) {
        return NULL;
    }
    Job *job = &link->job;
    job->kind = form->kind;
    job->pool = job->output.pool = &attempt->pool;
    job->limits = &service->settings->limits;
    job->spool = &service->spool;
    job->result = (Result){job->pool, job->limits, form->fields, .format = FORMAT_NPZ};
    link->attempt = attempt;
    link->form = form;
    link->params = params;
    link->path = "";
    link->common.ttl = NAN;
    return link;
}

bool link_fail(const Link *link, Error *error) {
    if (!*link->path || error->code == ERROR_CANCELLED || error->code == ERROR_DEADLINE) {
        return false;
    }
    // An error that starts with a parameter's name goes on from the path.
    const Error inner = *error;
    char word[64];
    snprintf(word, sizeof word, "%.*s", (int)min_u64(strcspn(inner.detail, ".:[, "), sizeof word),
             inner.detail);
    const bool named =
        params_find(link->form->signature->groups, COUNT_OF(link->form->signature->groups), word);
    return FAIL(error, inner.code, "%s%s%s", link->path, named ? "." : ": ", inner.detail);
}

// ---- Which result a link gives.

// The one column among `named`, or if that is 0 the only one that comes unasked. `how` says how to name one.
static bool choose_column(const JobForm *form, uint32_t named, const char *how, uint32_t *chosen,
                          Error *error) {
    Words columns = {0};
    uint32_t count = 0;
    for (uint32_t field = 0; form->fields[field].name; field++) {
        if (field_is_column(&form->fields[field])) {
            words_add(&columns, form->fields[field].name);
            const bool counts = named ? named >> field & 1 : !form->fields[field].on_request;
            *chosen = counts ? field : *chosen;
            count += counts;
        }
    }
    return count == 1 || FAIL(error, ERROR_INVALID, "%s must name one column of %s: %s", how, form->name,
                              columns.length ? columns.text : "it has none");
}

// The job's own columns are then not wanted, and `faces` is not given as one.
static void ask_for_mesh(Link *link, MeshUse use) {
    link->job.mesh_use = use;
    link->job.result.asked |= 1U << words_find(link->form->field_names, "faces", strlen("faces"));
}

// ---- Jobs in parameters.

static bool refuse_job(const JobForm *form, const json_t *object, const char *path, Error *error) {
    const char *name = json_string_value(json_object_get(object, "job"));
    Words known = {0};
    for (const JobSignature *signature = form->signatures; signature->name; signature++) {
        words_add(&known, signature->name);
    }
    return name ? FAIL(error, ERROR_INVALID,
                       "%s.job cannot be \"%.60s\"; it takes %s. Jobs on sessions cannot be inputs", path,
                       name, known.text)
                : FAIL(error, ERROR_INVALID, "%s is an object, so it needs `job`, the name of a route: %s",
                       path, known.text);
}

static Link *add_maker(Link *consumer, json_t *object, const char *path, Error *error) {
    Attempt *attempt = consumer->attempt;
    const JobForm *form = form_named(consumer->form, object);
    if (!form) {
        refuse_job(consumer->form, object, path, error);
        return NULL;
    }
    if (consumer->depth == DEEPEST_LINK || ++attempt->links_opened == MOST_LINKS) {
        error_set(error, ERROR_INVALID, "%s: jobs nest at most %d deep, and a request has at most %d", path,
                  DEEPEST_LINK, MOST_LINKS);
        return NULL;
    }
    Link *link = open_link(attempt, form, object, error);
    const char *kept_path = link ? pool_text(&attempt->pool, path, strlen(path), error) : NULL;
    if (!kept_path) {
        return NULL;
    }
    link->path = kept_path;
    link->depth = consumer->depth + 1;
    link->consumer = consumer;
    link->job.feeds_job = true;
    link->job.spool = NULL;
    return link_read(link, error) ? attempt->links[attempt->link_count++] = link : NULL;
}

// The link that the object stands for. Equal objects in one job's parameters are one link.
static Link *find_maker(Link *consumer, json_t *object, const char *path, Error *error) {
    const Attempt *attempt = consumer->attempt;
    for (uint32_t index = 0; index < attempt->link_count; index++) {
        Link *link = attempt->links[index];
        if (link->consumer == consumer && link->depth > 0 && json_equal(link->params, object)) {
            return link;
        }
    }
    return add_maker(consumer, object, path, error);
}

static const char *read_made_mesh(void *context, json_t *object, const char *path, Error *error) {
    Link *link = context, *maker = link->subject ? link->subject : find_maker(link, object, path, error);
    if (!maker) {
        return NULL;
    }
    if (!maker->job.kind->makes_mesh || json_object_get(object, "field")) {
        error_set(error, ERROR_INVALID, "%s must be a mesh, but %s gives an array%s", path, maker->form->name,
                  maker->job.kind->makes_mesh ? " when it has `field`" : "");
        return NULL;
    }
    ask_for_mesh(maker, maker == link->subject ? MESH_DRAWN : MESH_WHOLE);
    link->takes_made_mesh = true;
    return maker->path;
}

static const Link *find_column(Link *link, json_t *object, const char *path, uint32_t *field, Error *error) {
    Link *maker = find_maker(link, object, path, error);
    const char *how = maker ? pool_format(&link->attempt->pool, error, "%s.field", path) : NULL;
    if (!how) {
        return NULL;
    }
    const char *name = json_string_value(json_object_get(object, "field"));
    const int named = name ? words_find(maker->form->field_names, name, strlen(name)) : -1;
    // The last bit is no field's.
    if (!choose_column(maker->form, named >= 0 ? 1U << named : name ? 1U << 31 : 0, how, field, error)) {
        return NULL;
    }
    maker->job.result.asked |= 1U << *field;
    return maker;
}

static bool read_made_array(void *context, json_t *object, const char *path, Array *array, Error *error) {
    Link *link = context;
    uint32_t field = 0;
    const Link *maker = find_column(link, object, path, &field, error);
    if (!maker) {
        return false;
    }
    link->reads_made_array = true;
    if (!link->attempt->stream) {
        return FAIL(error, PARAM_PENDING, "%s has not been made yet", path);
    }
    DeviceArray column = job_column(&maker->job, field);
    const bool ok = device_array_download(link->attempt->stream, &column, &link->attempt->pool, error);
    *array = column.host;
    return ok;
}

static bool read_device_array(void *context, const Param *param, json_t *value, const char *path,
                              DeviceArray *target, Error *error) {
    Link *link = context;
    Pool *pool = &link->attempt->pool;
    ArrayInput input = {*param, pool_text(pool, path, strlen(path), error), .target = target};
    if (json_is_object(value)) {
        input.maker = find_column(link, value, path, &input.field, error);
        if (!input.maker) {
            return false;
        }
    }
    if (!input.path || !array_input_find(link, &input, value, error) ||
        !POOL_RESERVE(pool, link->arrays, link->array_capacity, link->array_count + 1, error)) {
        return false;
    }
    link->arrays[link->array_count++] = input;
    return true;
}

bool link_read(Link *link, Error *error) {
    Attempt *attempt = link->attempt;
    const JobForm *form = link->form;
    link->job.state = pool_zeroed(&attempt->pool, 1, form->kind->state_size, error);
    link->geometry.split = -1;
    link->array_count = 0;
    const bool is_root = link == attempt->root;
    const ParamGroup groups[FORM_TABLES] = {
        {form->tables[OWN_PARAMS], link->job.state},
        {form->tables[GEOMETRY_PARAMS], &link->geometry},
        {is_root           ? form->tables[COMMON_PARAMS]
         : link->depth > 0 ? form->as_input
                           : NULL,
         &link->common},
        {is_root ? form->tables[PICTURE_PARAMS] : NULL, form->kind->draws_itself ? link->job.state : NULL},
    };
    const JobInputs jobs = {read_made_mesh, read_made_array, read_device_array, link};
    ParamReader reader = attempt->input.reader;
    reader.jobs = &jobs;
    json_t *params = link->job.state ? link_complete_params(link, groups, error) : NULL;
    return params && params_read_groups(&reader, groups, FORM_TABLES, params, link->path, error);
}

// ---- What becomes of the root's result.

static bool choose_what_to_store(Attempt *attempt, Error *error) {
    Link *root = attempt->root;
    Job *job = &root->job;
    if (json_is_string(json_object_get(root->params, "format")) && job->result.format != FORMAT_JSON) {
        return FAIL(error, ERROR_INVALID, "store=true is answered with a record, so format must be json");
    }
    if (!route_takes_body(attempt->request->route)) {
        return FAIL(error, ERROR_INVALID, "store=true changes what is stored, so it needs POST");
    }
    job->result.format = FORMAT_NPZ;
    job->spool = NULL;
    const uint32_t own_columns = root->common.fields & root->form->own_columns;
    if (job->kind->makes_mesh && !own_columns) {
        job->result.asked = 0;
        ask_for_mesh(root, MESH_WHOLE);
        return true;
    }
    attempt->stores_array = true;
    const bool ok = choose_column(root->form, root->common.fields, "with store=true, fields",
                                  &attempt->stored_field, error);
    job->result.asked = 1U << attempt->stored_field;
    return ok;
}

// The render's parameters among the root's, less those whose names the root has for its own. The empty object
// stands for the root's mesh.
static json_t *picture_params(const Link *root, bool drawn, Error *error) {
    json_t *params = json_keep(
        root->job.pool, drawn ? json_pack("{s{} ss}", "mesh", "edges", "wireframe") : json_object(), error);
    const ParamGroup own = {.table = root->job.kind->params};
    for (const Param *param = render_kind.params; params && param->name; param++) {
        json_t *given = params_find(&own, 1, param->name) ? NULL : json_object_get(root->params, param->name);
        if (given && !json_is_null(given) && json_object_set(params, param->name, given) != 0) {
            error_set(error, ERROR_BUSY, "out of host memory");
            return NULL;
        }
    }
    return params;
}

// A picture's parameters are checked even if the format is not a picture's.
static bool add_picture(Attempt *attempt, Error *error) {
    Link *root = attempt->root;
    const Format format = root->job.result.format;
    const bool drawn = FORMAT_BIT(format) & root->form->picture_formats;
    json_t *params = picture_params(root, drawn, error);
    if (params && json_object_size(params) == 0) {
        return true;
    }
    Link *picture = params ? open_link(attempt, root->form->picture_form, params, error) : NULL;
    if (!picture) {
        return false;
    }
    if (drawn) {
        picture->subject = root;
        picture->job.result.format = format;
        root->consumer = picture;
        root->job.feeds_job = true;
        root->job.result.format = FORMAT_NPZ;
        root->job.result.asked = 0;
    }
    const uint32_t before = attempt->link_count;
    const bool ok = link_read(picture, error);
    attempt->links[attempt->link_count] = picture;
    attempt->link_count = drawn ? attempt->link_count + 1 : before;
    return ok;
}

static bool choose_answer(Attempt *attempt, Error *error) {
    Link *root = attempt->root;
    Result *result = &root->job.result;
    result->format = root->form->formats[root->common.format];
    result->asked = root->common.fields;
    if (!root->common.store && !isnan(root->common.ttl)) {
        return FAIL(error, ERROR_INVALID, "ttl needs store=true");
    }
    if (root->common.store && !choose_what_to_store(attempt, error)) {
        return false;
    }
    if (root->job.kind->makes_mesh && FORMAT_BIT(result->format) & MESH_FILE_FORMATS) {
        result->asked = 0;
        ask_for_mesh(root, MESH_WHOLE);
    }
    return !root->form->picture_formats || root->job.kind->draws_itself || add_picture(attempt, error);
}

static bool find_named_array(void *attempt, const char *id, Array *array, Error *error) {
    if (is_segment_array(id)) {
        return attempt_copy_shared(attempt, id, array, error);
    }
    const Item *item = attempt_use(attempt, (Key){ARRAYS, id}, error);
    if (item) {
        *array = item->array;
    }
    return item != NULL;
}

bool attempt_read(Attempt *attempt, const JobForm *form, Error *error) {
    const Request *request = attempt->request;
    ParamGroup groups[FORM_TABLES];
    for (size_t table = 0; table < FORM_TABLES; table++) {
        groups[table] = (ParamGroup){form->tables[table], NULL};
    }
    const InputSpec spec = {
        .query = request->query,
        .body = route_takes_body(request->route) ? request->body : (Bytes){0},
        .content_type = request->content_type,
        .groups = groups,
        .group_count = FORM_TABLES,
        .main_array = form->kind->body,
        .takes_mesh = form->kind->geometry != GEOMETRY_NONE,
        .signatures = form->signatures,
        .limits = &request->service->settings->limits,
        .reader = {.pool = &attempt->pool, find_named_array, attempt},
    };
    attempt->root = input_gather(&spec, &attempt->input, error)
                        ? open_link(attempt, form, attempt->input.params, error)
                        : NULL;
    if (!attempt->root || !link_read(attempt->root, error)) {
        return false;
    }
    attempt->links[attempt->link_count++] = attempt->root;
    return choose_answer(attempt, error);
}
