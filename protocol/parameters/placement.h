// Transforms and lists of instances, as parameters.
#pragma once

#include "kernels/base/limits.h"
#include "kernels/geometry/geometry.h"
#include "protocol/parameters/selection.h"

typedef struct TransformParam {
    bool given;
    Transform value;
} TransformParam;

// Reads a TransformParam. A singular one is ERROR_INVALID.
extern const ParamCustom TRANSFORM_PARAM;

// The members of a transform, for a route that takes one as its parameters, and the step from them to a
// value.
typedef struct TransformSteps {
    DVec3 scale, translate;
    TransformParam rotate;
    Array matrix;
} TransformSteps;
extern const Param TRANSFORM_STEPS[];
bool transform_from_steps(const TransformSteps *steps, Transform *transform, Error *error);

// From 4 rows of 4.
bool transform_from_matrix(const double matrix[16], Transform *transform, Error *error);

// Instances whose meshes are still ids.
typedef struct Layout {
    bool given;
    uint32_t instance_count, mesh_count;
    Instance *instances;
    const char **mesh_ids;
    const char **transform_texts; // each instance's, as the JSON that it was given in; or NULL
    const char **material_texts;  // likewise
    PoseChoice *poses;            // each instance's; NULL if none has an animation
} Layout;

// Reads a Layout, each of whose instances is an object of INSTANCE_PARAMS.
extern const ParamCustom LAYOUT_PARAM;
extern const Param INSTANCE_PARAMS[];

// The number of the mesh with this id, which is added if it is new. `numbers` is a JSON object that remembers
// them, and `mesh_ids` has room for one mesh an instance.
bool layout_number_mesh(Layout *layout, json_t *numbers, const char *id, Pool *pool, uint32_t *number,
                        Error *error);

// Gives an instance an animation, whose name is copied.
bool layout_set_pose(Layout *layout, size_t index, PoseChoice pose, Pool *pool, Error *error);

// ERROR_TOO_LARGE past max-instances.
bool check_instance_count(size_t count, const Limits *limits, Error *error);

// Room for that many instances.
bool layout_create(Layout *layout, size_t instance_count, Pool *pool, Error *error);
