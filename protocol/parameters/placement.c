#include "protocol/parameters/placement.h"

#include <inttypes.h>
#include <stdio.h>

#include "protocol/parameters/appearance.h"
#include "protocol/text/json.h"

// Beyond these, positions would overflow float32 or vanish in it.
static const double LARGEST_ENTRY = 1e30;

#define VECTOR_SCHEMA "{\"type\":\"array\",\"items\":{\"type\":\"number\"},\"minItems\":3,\"maxItems\":3}"
#define ROTATION_SCHEMA                                                                                     \
    "{\"type\":\"object\",\"additionalProperties\":false,\"properties\":{\"axis\":" VECTOR_SCHEMA ","       \
    "\"degrees\":{\"type\":\"number\"},\"quaternion\":{\"type\":\"array\",\"items\":{\"type\":\"number\"}," \
    "\"minItems\":4,\"maxItems\":4,\"description\":\"x, y, z, w\"}}}"

typedef struct Rotation {
    DVec3 axis;
    double degrees;
    double quaternion[4];
} Rotation;

static const Param ROTATION[] = {
    {PARAM(Rotation, axis, VECTOR)},
    {PARAM(Rotation, degrees, NUMBER)},
    {PARAM(Rotation, quaternion, NUMBERS)},
    {0},
};

static bool read_rotation(const ParamReader *reader, json_t *value, const char *path, Transform *transform,
                          Error *error) {
    Rotation rotation;
    if (!params_read(reader, ROTATION, value, path, &rotation, error)) {
        return false;
    }
    const double *q = rotation.quaternion;
    const bool by_quaternion = !isnan(q[0]);
    if (isnan(rotation.axis.x) != by_quaternion || isnan(rotation.degrees) != by_quaternion) {
        return FAIL(error, ERROR_INVALID, "%s takes either axis and degrees, or quaternion", path);
    }
    const DVec3 vector = by_quaternion ? dvec3(q[0], q[1], q[2]) : rotation.axis;
    if (dvec3_largest(vector) == 0 && (!by_quaternion || q[3] == 0)) {
        return FAIL(error, ERROR_INVALID, "%s.%s must not be zero", path,
                    by_quaternion ? "quaternion" : "axis");
    }
    *transform =
        by_quaternion ? transform_quaternion(vector, q[3]) : transform_rotation(vector, rotation.degrees);
    return true;
}

static bool read_rotations(const ParamReader *reader, json_t *value, const char *path, void *target,
                           Error *error) {
    TransformParam *all = target;
    *all = (TransformParam){.given = true, .value = transform_identity()};
    const bool listed = json_is_array(value);
    for (size_t index = 0; index < (listed ? json_array_size(value) : 1); index++) {
        Transform one;
        if (!read_rotation(reader, listed ? json_array_get(value, index) : value, path, &one, error)) {
            return false;
        }
        all->value = transform_then(&all->value, &one);
    }
    return true;
}

static const ParamCustom ROTATIONS = {
    .read = read_rotations,
    .schema = "{\"anyOf\":[" ROTATION_SCHEMA ",{\"type\":\"array\",\"items\":" ROTATION_SCHEMA "}]}",
};

const Param TRANSFORM_STEPS[] = {
    {PARAM(TransformSteps, scale, VECTOR), .spread = true, .help = "Applied first. A negative one mirrors."},
    {PARAM(TransformSteps, rotate, CUSTOM), .custom = &ROTATIONS,
     .help =
         "Applied second: an axis and degrees (anticlockwise), a quaternion, or a list of these in order."},
    {PARAM(TransformSteps, translate, VECTOR), .help = "Applied last."},
    {PARAM(TransformSteps, matrix, ARRAY), .shape = "4,4", .element = AS_FLOAT64,
     .help = "In place of the others: rows, for column vectors, the last one 0, 0, 0, 1."},
    {0},
};

static bool check_usable(const Transform *transform, Error *error) {
    double largest = dvec3_largest(transform->offset);
    for (int row = 0; row < 3; row++) {
        largest = max_f64(largest, dvec3_largest(transform->rows[row]));
    }
    if (!(largest <= LARGEST_ENTRY)) {
        return FAIL(error, ERROR_INVALID, "it has a value of %g; the limit is %g", largest, LARGEST_ENTRY);
    }
    return !transform_is_singular(transform) ||
           FAIL(error, ERROR_INVALID, "it is singular: it flattens the mesh, as a scale of 0 does");
}

bool transform_from_matrix(const double matrix[16], Transform *transform, Error *error) {
    const double *m = matrix;
    // A matrix that was inverted or multiplied in float32 has some rounding in its last row.
    if (max_f64(dvec3_largest(dvec3(m[12], m[13], m[14])), fabs(m[15] - 1)) > 1e-6) {
        return FAIL(error, ERROR_INVALID,
                    "the matrix's last row must be 0, 0, 0, 1; the translation goes in the last column");
    }
    *transform =
        (Transform){{{m[0], m[1], m[2]}, {m[4], m[5], m[6]}, {m[8], m[9], m[10]}}, {m[3], m[7], m[11]}};
    return check_usable(transform, error);
}

bool transform_from_steps(const TransformSteps *steps, Transform *transform, Error *error) {
    const bool scaled = !isnan(steps->scale.x), moved = !isnan(steps->translate.x);
    if (steps->matrix.data) {
        return scaled || moved || steps->rotate.given
                   ? FAIL(error, ERROR_INVALID, "give either matrix, or scale, rotate and translate")
                   : transform_from_matrix(steps->matrix.data, transform, error);
    }
    const DVec3 scale = scaled ? steps->scale : dvec3(1, 1, 1);
    *transform = (Transform){.rows = {{scale.x, 0, 0}, {0, scale.y, 0}, {0, 0, scale.z}}};
    if (steps->rotate.given) {
        *transform = transform_then(transform, &steps->rotate.value);
    }
    transform->offset = moved ? steps->translate : dvec3(0, 0, 0);
    return check_usable(transform, error);
}

static bool read_transform(const ParamReader *reader, json_t *value, const char *path, void *target,
                           Error *error) {
    TransformParam *transform = target;
    TransformSteps steps;
    transform->given = true;
    // A stored scene keeps its transforms as text, so only a job's can name an array or another job.
    return params_read(reader->jobs ? reader : &(ParamReader){.pool = reader->pool}, TRANSFORM_STEPS, value,
                       path, &steps, error) &&
           (transform_from_steps(&steps, &transform->value, error) || FAIL_WITHIN(error, "%s", path));
}

const ParamCustom TRANSFORM_PARAM = {.read = read_transform,
                                     .schema = "{\"$ref\":\"#/components/schemas/Transform\"}"};

typedef struct InstanceParams {
    const char *mesh;
    TransformParam transform;
    Color color;
    int64_t label;
    json_t *material;
    PoseChoice pose;
} InstanceParams;

// A material must outlast the rest of an instance's parameters, so it is read afterwards.
static bool hold_value(const ParamReader *reader, json_t *value, const char *path, void *target,
                       Error *error) {
    (void)reader, (void)path, (void)error;
    *(json_t **)target = value;
    return true;
}

static const ParamCustom HELD_MATERIAL = {.read = hold_value,
                                          .schema = "{\"$ref\":\"#/components/schemas/Material\"}"};

const Param INSTANCE_PARAMS[] = {
    {PARAM(InstanceParams, mesh, MESH), .required = true,
     .help = "The id of a stored mesh. Outside a stored scene, it may also be a job."},
    {PARAM(InstanceParams, transform, CUSTOM), .custom = &TRANSFORM_PARAM, .help = "Where it stands."},
    {PARAM(InstanceParams, color, COLOR), .help = "In place of the mesh's own colours."},
    {.name = "material",
     .type = PARAM_CUSTOM,
     .offset = offsetof(InstanceParams, material),
     .size = sizeof(json_t *),
     .custom = &HELD_MATERIAL,
     .help = "In pictures, each field replaces that of the mesh's materials."},
    {PARAM(InstanceParams, label, INTEGER), .range = {INT32_MIN, INT32_MAX},
     .help = "Given back with hits; 0 if left out."},
    POSE_PARAMS(InstanceParams),
    {0},
};

bool check_instance_count(size_t count, const Limits *limits, Error *error) {
    return count <= limits->max_instances ||
           FAIL(error, ERROR_TOO_LARGE, "there are %zu instances; the limit is %" PRIu64 " (max-instances)",
                count, limits->max_instances);
}

bool layout_create(Layout *layout, size_t instance_count, Pool *pool, Error *error) {
    *layout = (Layout){.given = true, .instance_count = (uint32_t)instance_count};
    layout->instances = pool_zeroed(pool, instance_count, sizeof *layout->instances, error);
    layout->mesh_ids = pool_alloc(pool, instance_count, sizeof *layout->mesh_ids, error);
    layout->transform_texts = pool_zeroed(pool, instance_count, sizeof *layout->transform_texts, error);
    layout->material_texts = pool_zeroed(pool, instance_count, sizeof *layout->material_texts, error);
    return layout->instances && layout->mesh_ids && layout->transform_texts && layout->material_texts;
}

bool layout_number_mesh(Layout *layout, json_t *numbers, const char *id, Pool *pool, uint32_t *number,
                        Error *error) {
    const json_t *known = json_object_get(numbers, id);
    *number = known ? (uint32_t)json_integer_value(known) : layout->mesh_count;
    if (known) {
        return true;
    }
    if (json_object_set_new(numbers, id, json_integer(*number)) != 0) {
        return FAIL(error, ERROR_BUSY, "out of host memory");
    }
    layout->mesh_ids[*number] = pool_text(pool, id, strlen(id), error);
    return layout->mesh_ids[layout->mesh_count++] != NULL;
}

bool layout_set_pose(Layout *layout, size_t index, PoseChoice pose, Pool *pool, Error *error) {
    const char *name = pose.animation.name;
    if (!layout->poses) {
        layout->poses = pool_zeroed(pool, layout->instance_count, sizeof pose, error);
    }
    pose.animation.name = name ? pool_text(pool, name, strlen(name), error) : NULL;
    if (layout->poses) {
        layout->poses[index] = pose;
    }
    return layout->poses && (pose.animation.name || !name);
}

static bool read_instance(const ParamReader *reader, Layout *layout, json_t *numbers, json_t *list,
                          const char *list_path, size_t index, Error *error) {
    Pool *pool = reader->pool;
    char path[256];
    snprintf(path, sizeof path, "%s[%zu]", list_path, index);
    json_t *object = json_array_get(list, index);
    Instance *instance = &layout->instances[index];
    Pool passing = {.heap = pool->heap};
    ParamReader within = *reader;
    within.pool = &passing;
    InstanceParams given;
    const bool ok =
        params_read(&within, INSTANCE_PARAMS, object, path, &given, error) &&
        layout_number_mesh(layout, numbers, given.mesh, pool, &instance->mesh, error) &&
        (given.pose.animation.given
             ? layout_set_pose(layout, index, given.pose, pool, error)
             : isnan(given.pose.time) ||
                   FAIL(error, ERROR_INVALID, "%s.time needs animation, a name or a number", path));
    pool_clear(&passing);
    if (!ok) {
        return false;
    }
    instance->transform = given.transform.given ? given.transform.value : transform_identity();
    instance->color = given.color;
    instance->label = given.label == ABSENT_INTEGER ? 0 : (int32_t)given.label;
    if (given.material) {
        char material_path[sizeof path + sizeof ".material"];
        snprintf(material_path, sizeof material_path, "%s.material", path);
        instance->material = material_read(reader, given.material, material_path, error);
        layout->material_texts[index] = instance->material ? json_text(given.material, pool, error) : NULL;
        if (!layout->material_texts[index]) {
            return false;
        }
    }
    if (given.transform.given) {
        layout->transform_texts[index] = json_text(json_object_get(object, "transform"), pool, error);
    }
    return !given.transform.given || layout->transform_texts[index];
}

static bool read_layout(const ParamReader *reader, json_t *value, const char *path, void *target,
                        Error *error) {
    if (!json_is_array(value)) {
        return FAIL(error, ERROR_INVALID, "%s must be a list of objects, not %s", path, json_kind(value));
    }
    json_t *numbers = json_keep(reader->pool, json_object(), error);
    bool ok = numbers && layout_create(target, json_array_size(value), reader->pool, error);
    for (size_t index = 0; ok && index < json_array_size(value); index++) {
        ok = read_instance(reader, target, numbers, value, path, index, error);
    }
    return ok;
}

const ParamCustom LAYOUT_PARAM = {
    .read = read_layout,
    .schema = "{\"type\":\"array\",\"items\":{\"$ref\":\"#/components/schemas/Instance\"}}",
};
