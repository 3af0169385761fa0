#include "protocol/parameters/schema.h"

#include "protocol/parameters/camera.h"

json_t *schema_reference(const char *name) {
    return json_pack("{ss+}", "$ref", "#/components/schemas/", name);
}

static json_t *plain_number(double number) {
    return number == floor(number) && fabs(number) < 0x1p53 ? json_integer((json_int_t)number)
                                                            : json_real(number);
}

static json_t *number_schema(const Param *param) {
    json_t *schema = json_pack("{ss}", "type", param->type == PARAM_INTEGER ? "integer" : "number");
    if (param->range[0] != 0 || param->range[1] != 0) {
        json_object_set_new(schema, "minimum", plain_number(param->range[0]));
        json_object_set_new(schema, "maximum", plain_number(param->range[1]));
    }
    if (param->positive) {
        json_object_set_new(schema, "exclusiveMinimum", json_integer(0));
    }
    return schema;
}

static json_t *choice_schema(const Param *param) {
    json_t *words = json_array();
    for (const char *const *choice = param->choices; *choice; choice++) {
        json_array_append_new(words, json_string(*choice));
    }
    return json_pack("{ss so}", "type", "string", "enum", words);
}

static json_t *either(json_t *first, json_t *second) {
    return json_pack("{s[oo]}", "anyOf", first, second);
}

static json_t *type_schema(const Param *param) {
    switch (param->type) {
    case PARAM_BOOL:
        return json_pack("{ss}", "type", "boolean");
    case PARAM_INTEGER:
    case PARAM_NUMBER:
        return number_schema(param);
    case PARAM_NUMBERS:
    case PARAM_VECTOR: {
        const int count = (int)(param->size / sizeof(double));
        json_t *list = json_pack("{ss so si si}", "type", "array", "items", number_schema(param), "minItems",
                                 count, "maxItems", count);
        return param->spread ? either(number_schema(param), list) : list;
    }
    case PARAM_TEXT:
        return json_pack("{ss}", "type", "string");
    case PARAM_CHOICE:
        return choice_schema(param);
    case PARAM_CHOICES:
        return json_pack("{ss so si}", "type", "array", "items", choice_schema(param), "minItems", 1);
    case PARAM_COLOR:
        return param->choices ? either(schema_reference("Color"), choice_schema(param))
                              : schema_reference("Color");
    case PARAM_ARRAY:
    case PARAM_DEVICE_ARRAY:
        return param->spread ? either(number_schema(param), schema_reference("ArrayValue"))
                             : schema_reference("ArrayValue");
    case PARAM_MESH:
        return schema_reference("MeshValue");
    case PARAM_OBJECT:
        return param->members == CAMERA_PARAMS ? schema_reference("Camera")
                                               : schema_of_params(&param->members, 1);
    case PARAM_CUSTOM:
        break;
    }
    json_t *own = json_loads(param->custom->schema, 0, NULL);
    return param->members ? either(schema_of_params(&param->members, 1), own) : own;
}

static json_t *describe(const char *before, const char *shape, const char *help) {
    char size[PARAM_SHAPE_TEXT_SIZE];
    param_shape_text(shape ? shape : "", size);
    return json_sprintf("%s%s%s%s", before, size, *size ? ". " : "", help ? help : "");
}

json_t *schema_of_param(const Param *param) {
    json_t *schema = type_schema(param);
    if (param->help || param->shape || param->required) {
        json_object_set_new(schema, "description",
                            describe(param->required ? "Required. " : "", param->shape, param->help));
    }
    if (param->fallback) {
        json_object_set_new(schema, "default", json_loads(param->fallback, JSON_DECODE_ANY, NULL));
    }
    return schema;
}

json_t *schema_of_params(const Param *const *tables, size_t count) {
    json_t *properties = json_object();
    for (size_t table = 0; table < count; table++) {
        for (const Param *param = tables[table]; param && param->name; param++) {
            if (!json_object_get(properties, param->name)) { // of two with one name, the first is read
                json_object_set_new(properties, param->name, schema_of_param(param));
            }
        }
    }
    return json_pack("{ss sb so}", "type", "object", "additionalProperties", false, "properties", properties);
}

json_t *schema_of_fields(const Field *fields) {
    json_t *properties = json_object();
    for (const Field *field = fields; field->name; field++) {
        const bool scalar = !field->shape || !*field->shape;
        const bool real = field->dtype == DTYPE_FLOAT32 || field->dtype == DTYPE_FLOAT64;
        json_t *type = !scalar          ? json_string("array")
                       : field->is_text ? json_string("string")
                       : real           ? json_pack("[ss]", "number", "null")
                                        : json_string(field->dtype == DTYPE_BOOL ? "boolean" : "integer");
        if (!scalar && strcmp(field->shape, NUMBER_OR_SERIES) == 0) {
            json_decref(type);
            type = json_pack("[sss]", "number", "null", "array");
        }
        json_object_set_new(
            properties, field->name,
            json_pack("{so so ss*}", "type", type, "description",
                      describe(field->on_request ? "On request. " : "", field->shape, field->help), "x-dtype",
                      field->is_text ? NULL : dtype_name(field->dtype)));
    }
    return json_pack("{ss so}", "type", "object", "properties", properties);
}
