#include "server/routes/openapi.h"

#include <ctype.h>

#include "protocol/parameters/appearance.h"
#include "protocol/parameters/schema.h"
#include "protocol/results/problem.h"
#include "server/access/tokens.h"
#include "server/base/embed.h"
#include "server/request/request.h"
#include "server/runner/form.h"

static const char INTRODUCTION[] =
    "Parameters are a JSON object in the body, or the query string under the same names (with dots for "
    "members and commas for lists), or both. "
    "The body may instead be the main input (a mesh file, an npy or an image) or an npz of parameters, and "
    "may be gzipped or multipart. "
    "Wherever a job takes a mesh or an array, an object with `job` may stand for another job's result. "
    "Errors are RFC 9457 problem documents. Version 1 only adds, so ignore fields that you do not know.";

// What no table says.
EMBED(components_json, "protocol/components.json");

static json_t *component(const char *kind, const char *name) {
    return json_pack("{ss+++}", "$ref", "#/components/", kind, "/", name);
}

static json_t *problem_codes(void) {
    json_t *codes = json_array();
    for (ErrorCode code = ERROR_NONE + 1; code < ERROR_CODE_COUNT; code++) {
        if (problem_named(problem_name(code)) == code) {
            json_array_append_new(codes, json_pack("{ss so}", "const", problem_name(code), "description",
                                                   json_sprintf("Status %u.", problem_status(code))));
        }
    }
    return json_pack("{so}", "anyOf", codes);
}

static json_t *properties_of(const json_t *schemas, const char *name) {
    return json_object_get(json_object_get(schemas, name), "properties");
}

static void add_session_schemas(json_t *schemas, const SessionKind *kind) {
    json_t *properties = json_deep_copy(properties_of(schemas, "Session"));
    json_object_update_new(properties, json_loads(kind->schema, 0, NULL));
    json_object_set_new(schemas, kind->noun,
                        json_pack("{ss so}", "type", "object", "properties", properties));
    json_object_set_new(schemas, kind->collection,
                        json_pack("{ss s{s{ss so}}}", "type", "object", "properties", kind->collection,
                                  "type", "array", "items", schema_reference(kind->noun)));
}

// Adds a schema that is named after the operation, and refers to it.
static json_t *add_schema(json_t *schemas, const Route *route, const char *suffix, json_t *schema) {
    char name[128];
    const bool is_get_form = route->form && !route_takes_body(route);
    snprintf(name, sizeof name, "%s_%s", route->operation + (is_get_form ? strlen("get_") : 0), suffix);
    json_object_set_new(schemas, name, schema);
    return schema_reference(name);
}

static void add_path_parameters(json_t *parameters, const char *path) {
    for (const char *name; (name = strchr(path, '{')); path = name + 1) {
        json_array_append_new(parameters, json_pack("{ss# ss sb s{ss si}}", "name", name + 1,
                                                    (int)strcspn(name + 1, "}"), "in", "path", "required",
                                                    true, "schema", "type", "string", "minLength", 1));
    }
}

static json_t *binary_schema(void) {
    return json_pack("{s{ss ss}}", "schema", "type", "string", "format", "binary");
}

static void add_inputs(json_t *operation, json_t *schemas, const Route *route) {
    json_t *parameters = json_array();
    add_path_parameters(parameters, route->path);
    const JobKind *kind = route->form ? route->form->kind : NULL;
    if (kind && !route_takes_body(route)) {
        json_array_append_new(parameters, component("parameters", "IfNoneMatch"));
    } else if (kind && !kind->session) {
        json_array_append_new(parameters, component("parameters", "Prefer"));
        json_array_append_new(parameters, component("parameters", "IdempotencyKey"));
    } else if (route->collection == SCENES && strchr(route->path, '{')) {
        json_array_append_new(parameters, component("parameters", "IfMatch"));
        json_array_append_new(parameters, component("parameters", "IfNoneMatch"));
    }
    if (kind || route_takes_body(route)) {
        json_t *all = add_schema(schemas, route, "parameters",
                                 kind ? schema_of_params(route->form->tables, FORM_TABLES)
                                      : schema_of_params(&route->params, 1));
        json_array_append_new(parameters, json_pack("{ss ss ss sb sO}", "name", "parameters", "in", "query",
                                                    "style", "form", "explode", true, "schema", all));
        if (route_takes_body(route)) {
            json_object_set_new(operation, "requestBody",
                                json_pack("{s{s{sO} so}}", "content", "application/json", "schema", all,
                                          "application/octet-stream", binary_schema()));
        }
        json_decref(all);
    } else {
        for (const Param *param = route->params; param && param->name; param++) {
            json_array_append_new(parameters, json_pack("{ss ss so}", "name", param->name, "in", "query",
                                                        "schema", schema_of_param(param)));
        }
    }
    json_object_set_new(operation, "parameters", parameters);
}

static json_t *json_reply_schema(json_t *schemas, const Route *route, unsigned status) {
    const JobKind *kind = route->form ? route->form->kind : NULL;
    if (!kind) {
        return route->schema ? schema_reference(route->schema) : NULL;
    }
    if (kind->session && kind->session_use == SESSION_PUT) {
        return schema_reference(kind->session->noun);
    }
    json_t *columns = add_schema(schemas, route, "result", schema_of_fields(route->form->fields));
    if (!route->form->can_store || !route_takes_body(route)) {
        return columns;
    }
    json_t *choices = json_array();
    if (status == 201) {
        json_decref(columns);
    } else {
        json_array_append_new(choices, columns);
    }
    if (kind->makes_mesh) {
        json_array_append_new(choices, schema_reference("Mesh"));
    }
    if (route->form->own_columns) {
        json_array_append_new(choices, schema_reference("Array"));
    }
    return json_pack("{so}", "anyOf", choices);
}

static json_t *describe_reply(json_t *schemas, const Route *route, unsigned status) {
    const char *meaning = status == 201   ? "It is new."
                          : status == 204 ? "Done."
                          : status == 304 ? "The client's copy is current."
                                          : "Success.";
    if (status == 204 || status == 304) {
        return json_pack("{ss}", "description", meaning);
    }
    json_t *content = json_object(), *schema = json_reply_schema(schemas, route, status);
    if (schema) {
        json_object_set_new(content, FORMAT_MEDIA_TYPES[FORMAT_JSON], json_pack("{so}", "schema", schema));
    }
    for (Format format = 0; format < FORMAT_COUNT && status == 200; format++) {
        if (route->formats & FORMAT_BIT(format)) {
            json_object_set_new(content, FORMAT_MEDIA_TYPES[format], json_object());
        }
    }
    if (route->media_type) {
        json_object_set_new(content, route->media_type, json_object());
    }
    return json_pack("{ss so}", "description", meaning, "content", content);
}

static json_t *describe_operation(json_t *schemas, const Route *route) {
    json_t *operation =
        json_pack("{ss ss ss* ss}", "operationId", route->operation, "summary", route->summary, "description",
                  route->description, "x-role", ROLE_NAMES[route->role]);
    add_inputs(operation, schemas, route);
    json_t *replies = json_object();
    for (size_t index = 0; index < COUNT_OF(route->statuses) && route->statuses[index]; index++) {
        char status[12];
        snprintf(status, sizeof status, "%u", route->statuses[index]);
        json_object_set_new(replies, status, describe_reply(schemas, route, route->statuses[index]));
    }
    if (route->form && route_takes_body(route) && !route->form->kind->session) {
        json_object_set_new(replies, "202", component("responses", "Accepted"));
    }
    json_object_set_new(replies, "default", component("responses", "Problem"));
    json_object_set_new(operation, "responses", replies);
    if (route->role == ROLE_ANYONE) {
        json_object_set_new(operation, "security", json_array());
    }
    return operation;
}

static void add_shared_schemas(json_t *schemas) {
    json_object_set_new(properties_of(schemas, "Problem"), "code", problem_codes());
    json_object_set_new(schemas, "Camera", schema_of_params((const Param *[]){CAMERA_PARAMS}, 1));
    json_object_set_new(schemas, "Transform", schema_of_params((const Param *[]){TRANSFORM_STEPS}, 1));
    json_object_set_new(schemas, "Material", schema_of_params((const Param *[]){MATERIAL_PARAMS}, 1));
    json_object_set_new(schemas, "Light", schema_of_params((const Param *[]){LIGHT_PARAMS}, 1));
    json_object_set_new(schemas, "Instance", schema_of_params((const Param *[]){INSTANCE_PARAMS}, 1));
}

// The route's parameters as they stand in another's, listed under MeshJob if it makes a mesh and under
// ArrayJob.
static void add_input_schema(json_t *schemas, const Route *route) {
    const JobForm *form = route->form;
    const Param *const tables[] = {form->as_input, form->tables[OWN_PARAMS], form->tables[GEOMETRY_PARAMS]};
    json_t *schema = schema_of_params(tables, COUNT_OF(tables));
    json_t *properties = json_object_get(schema, "properties"), *columns = json_array();
    for (const Field *field = form->fields; field->name; field++) {
        if (field_is_column(field)) {
            json_array_append_new(columns, json_string(field->name));
        }
    }
    json_object_set_new(json_object_get(properties, "job"), "const", json_string(form->name));
    json_object_set_new(json_object_get(properties, "field"), "enum", columns);
    json_object_set_new(schema, "required", json_pack("[s]", "job"));
    json_t *reference = add_schema(schemas, route, "input", schema);
    if (form->kind->makes_mesh) {
        json_array_append(json_object_get(json_object_get(schemas, "MeshJob"), "anyOf"), reference);
    }
    json_array_append_new(json_object_get(json_object_get(schemas, "ArrayJob"), "anyOf"), reference);
}

static json_t *describe_paths(const Router *router, json_t *schemas) {
    json_t *paths = json_object();
    for (const Route *route = router->routes; route < router->routes + router->count; route++) {
        if (!json_object_get(paths, route->path)) {
            json_object_set_new(paths, route->path, json_object());
        }
        char method[8] = {0};
        for (size_t letter = 0; route->method[letter]; letter++) {
            method[letter] = (char)tolower(route->method[letter]);
        }
        json_object_set_new(json_object_get(paths, route->path), method, describe_operation(schemas, route));
        if (route->form && route->form->as_input && route_takes_body(route)) {
            add_input_schema(schemas, route);
        }
        if (route->session) {
            add_session_schemas(schemas, route->session);
        }
    }
    return paths;
}

bool openapi_write(const Router *router, Output *output, Error *error) {
    json_t *components = json_loads(components_json, JSON_REJECT_DUPLICATES, NULL);
    json_t *schemas = json_object_get(components, "schemas");
    add_shared_schemas(schemas);
    json_t *paths = describe_paths(router, schemas);
    json_t *document = json_pack("{ss s{ss ss ss} s[{s[]} {}] so so}", "openapi", "3.1.0", "info", "title",
                                 "facetd", "version", FACETD_VERSION, "description", INTRODUCTION, "security",
                                 "token", "paths", paths, "components", components);
    json_write_indented_new(document, output);
    return output_ok(output, error);
}

static bool get(Request *request, Error *error) {
    return openapi_write(&request->service->router, &request->reply.body, error) &&
           reply_written_json(&request->reply, 200, error);
}

static const Route ROUTES[] = {
    {"GET", "/v1/openapi.json", ROLE_READ, "openapi", "This document", .executor = EXECUTOR_BULK,
     .handle = get, .statuses = {200}, .schema = "OpenAPI"},
    {0},
};
REGISTER_ROUTES(ROUTES);
