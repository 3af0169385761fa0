#include "protocol/import/child/assimp/scene.h"

#include <assimp/cimport.h>
#include <assimp/config.h>
#include <assimp/postprocess.h>
#include <inttypes.h>
#include <stdio.h>

#include "protocol/import/child/readers.h"
#include "protocol/mesh/builder/decompose.h"
#include "protocol/text/json.h"

enum { NAME_SIZE = 1100 };

// Past this many of its own sizes from zero, float32 has cost a mesh detail that shows.
static const double FAR_FOR_FLOAT32 = 1000;

static Transform transform_of(const struct aiMatrix4x4 *m) {
    return (Transform){{{m->a1, m->a2, m->a3}, {m->b1, m->b2, m->b3}, {m->c1, m->c2, m->c3}},
                       {m->a4, m->b4, m->c4}};
}

static DVec3 vector_of(struct aiVector3D vector) {
    return dvec3(vector.x, vector.y, vector.z);
}

// ---- Loading

// Assimp drops such faces with only a line in its log, which would renumber the triangles after them.
static void watch_log(const char *message, char *dropped_faces) {
    if (strstr(message, "out-of-range indices")) {
        *dropped_faces = true;
    }
}

// Polygons are left whole: the builder splits concave ones better, and keeps them for subdivision.
static const struct aiScene *parse(Bytes file, const char *extension, bool with_clips) {
    struct aiPropertyStore *options = aiCreatePropertyStore();
    aiSetImportPropertyInteger(options, AI_CONFIG_IMPORT_NO_SKELETON_MESHES, true);
    aiSetImportPropertyInteger(options, AI_CONFIG_IMPORT_FBX_READ_ANIMATIONS, with_clips);
    aiSetImportPropertyInteger(options, AI_CONFIG_IMPORT_FBX_OPTIMIZE_EMPTY_ANIMATION_CURVES, false);
    aiSetImportPropertyInteger(options, AI_CONFIG_IMPORT_FBX_READ_CAMERAS, false);
    aiSetImportPropertyInteger(options, AI_CONFIG_IMPORT_FBX_READ_LIGHTS, false);
    return aiImportFileFromMemoryWithProperties((const char *)file.data, min_u64(file.size, UINT32_MAX),
                                                aiProcess_ValidateDataStructure, extension, options);
}

static bool load(Import *import) {
    Error *error = import->builder->error;
    const bool is_fbx = import->source->kind == KIND_FBX;
    Bytes file = without_byte_order_mark(import->source->file);
    if (is_fbx && !fbx_prepare(import, &file)) {
        return false;
    }
    char dropped_faces = false;
    const struct aiLogStream log = {watch_log, &dropped_faces};
    aiAttachLogStream(&log);
    import->scene = parse(file, is_fbx ? "fbx" : "ms3d", true);
    if (!import->scene && is_fbx && !strstr(aiGetErrorString(), "bad_alloc")) {
        builder_warn(import->builder, "the clips were left out (%.200s)", aiGetErrorString());
        import->scene = parse(file, "fbx", false);
    }
    aiDetachLogStream(&log);
    if (import->scene) {
        return !dropped_faces || FAIL(error, ERROR_INVALID, "a face has a vertex index that is out of range");
    }
    const char *reason = aiGetErrorString();
    return FAIL(error, strstr(reason, "bad_alloc") ? ERROR_MEMORY_LIMIT : ERROR_UNREADABLE,
                "the file is damaged or truncated (%.300s)", reason);
}

static double setting(const struct aiScene *scene, const char *name, double fallback) {
    for (unsigned index = 0; scene->mMetaData && index < scene->mMetaData->mNumProperties; index++) {
        const struct aiMetadataEntry *entry = &scene->mMetaData->mValues[index];
        if (strcmp(scene->mMetaData->mKeys[index].data, name) == 0) {
            return entry->mType == AI_INT32    ? (double)*(const int32_t *)entry->mData
                   : entry->mType == AI_FLOAT  ? *(const float *)entry->mData
                   : entry->mType == AI_DOUBLE ? *(const double *)entry->mData
                                               : fallback;
        }
    }
    return fallback;
}

static void read_fbx_conventions(const struct aiScene *scene, Asset *asset) {
    static const struct {
        const char *name;
        double centimeters;
    } UNITS[] = {{"millimeter", 0.1}, {"centimeter", 1}, {"inch", 2.54}, {"foot", 30.48}, {"meter", 100}};
    for (size_t row = 0; row < COUNT_OF(UNITS); row++) {
        if (fabs(setting(scene, "UnitScaleFactor", 1) / UNITS[row].centimeters - 1) < 1e-4) {
            asset->unit = UNITS[row].name;
        }
    }
    const double up = setting(scene, "UpAxis", UP_Y);
    asset->mesh.up = up == UP_X ? UP_X : up == UP_Z ? UP_Z : UP_Y;
}

// ---- Nodes

static bool add_node(Import *import, const struct aiNode *node, const char *name, Transform own, bool driven,
                     int64_t *parent) {
    MeshBuilder *builder = import->builder;
    const uint32_t number = builder->asset.rig.node_count;
    if (number >= builder->limits->max_instances) {
        return FAIL(builder->error, ERROR_TOO_LARGE,
                    "the scene has more than %" PRIu64 " nodes (max-instances)",
                    builder->limits->max_instances);
    }
    RigNode rigged = driven ? rig_node_of_transform(&own, *parent) : rig_node(*parent);
    rigged.matrix = driven ? transform_identity() : own;
    const SceneNode above =
        *parent == NO_NODE ? (SceneNode){.world = transform_identity()} : import->nodes[*parent];
    if (!POOL_RESERVE(&builder->scratch, import->nodes, import->node_capacity, number + 1, builder->error)) {
        return false;
    }
    import->nodes[number] =
        (SceneNode){node, transform_then(&own, &above.world), .moves = above.moves || driven};
    *parent = number;
    return rigging_add_node(builder, &rigged) &&
           (json_object_get(import->numbers, name) || builder_index(builder, import->numbers, name, number));
}

// Assimp splits an FBX node that has pivots or a joint orientation into a chain of nodes, one for each step
// of its transform. A clip drives either those steps, or the chain's end with keys that stand for all the
// steps but the geometric ones. Then they are `gathered` into one node.
static bool place(Import *import, const struct aiNode *node, int64_t parent, const Transform *gathered) {
    const char *name = node->mName.data, *mark = strstr(name, "_$AssimpFbx$_");
    char end[NAME_SIZE];
    snprintf(end, sizeof end, "%.*s", (int)(mark ? mark - name : NAME_SIZE - 1), name);
    const bool end_is_driven =
        json_object_get(import->animated, end) && !json_object_get(import->numbers, end);
    const bool is_geometric = mark && strstr(mark, "Geometric");
    // An FBX file's root has no transform. Assimp 5.4 gives it one that turns the file's axes into its own.
    Transform own = node->mParent ? transform_of(&node->mTransformation) : transform_identity();
    const bool gathers = end_is_driven && mark && !is_geometric;
    bool ok = true;
    if (end_is_driven && is_geometric) {
        ok = add_node(import, NULL, end, *gathered, true, &parent);
    } else {
        own = transform_then(&own, gathered);
    }
    const bool driven = mark ? json_object_get(import->animated, name) != NULL : end_is_driven;
    ok = ok && (gathers || add_node(import, node, name, own, driven, &parent));
    const Transform nothing = transform_identity();
    for (unsigned index = 0; ok && index < node->mNumChildren; index++) {
        ok = place(import, node->mChildren[index], parent, gathers ? &own : &nothing);
    }
    return ok;
}

// ---- Meshes

static bool add_vertices(Import *import, const struct aiMesh *shape, const Transform *transform) {
    MeshBuilder *builder = import->builder;
    const Transform for_normals = transform_for_normals(transform);
    DBox box = dbox_empty();
    bool ok = builder_expect_vertices(builder, shape->mNumVertices, false);
    for (unsigned vertex = 0; ok && vertex < shape->mNumVertices; vertex++) {
        const struct aiColor4D *color = shape->mColors[0] ? &shape->mColors[0][vertex] : NULL;
        const DVec3 position = transform_point(transform, vector_of(shape->mVertices[vertex]));
        box = dbox_with_point(box, position);
        ok = builder_add_vertex(builder, position) &&
             (!color || builder_color_vertex(
                            builder, color_from_channels((double[]){color->r, color->g, color->b, 1}, 1))) &&
             (!shape->mNormals ||
              builder_set_normal(builder, builder->vertex_count - 1,
                                 transform_direction(&for_normals, vector_of(shape->mNormals[vertex]))));
    }
    if (dvec3_largest(box.min) > FAR_FOR_FLOAT32 * dvec3_largest(dvec3_sub(box.max, box.min)) &&
        import->scene->mNumMeshes == 1) {
        builder_warn(builder,
                     "the model lies far from zero, and this format is read as float32; OBJ, PLY, 3MF, "
                     "Collada and glTF keep more detail");
    }
    return ok;
}

// Points and lines count among Assimp's faces. The builder drops them.
static bool add_faces(MeshBuilder *builder, const struct aiMesh *shape, const Look *look, size_t first_vertex,
                      bool mirrors) {
    bool ok = true;
    for (const struct aiFace *face = shape->mFaces; ok && face < shape->mFaces + shape->mNumFaces; face++) {
        for (unsigned step = 0; ok && step < face->mNumIndices; step++) {
            const unsigned vertex = face->mIndices[mirrors && step > 0 ? face->mNumIndices - step : step];
            for (uint32_t set = 0; ok && set < max_u32(look->uv_sets, 1); set++) {
                const struct aiVector3D *uvs = shape->mTextureCoords[shape->mTextureCoords[set] ? set : 0];
                ok = !uvs || builder_set_uv_of(builder, set, builder->corner_count,
                                               (Vec2){uvs[vertex].x, uvs[vertex].y});
            }
            ok = ok && builder_add_corner(builder, first_vertex + vertex);
        }
        ok = ok && builder_set_material(builder, look->material) && builder_end_face(builder);
    }
    return ok;
}

// Binds each vertex to its bones, or else to its node.
static bool bind(Import *import, const struct aiMesh *shape, uint32_t node, size_t first_vertex) {
    MeshBuilder *builder = import->builder;
    const Transform identity = transform_identity();
    bool *bound = pool_zeroed(&builder->scratch, shape->mNumVertices, sizeof *bound, builder->error);
    bool ok = bound != NULL;
    for (unsigned index = 0; ok && index < shape->mNumBones; index++) {
        const struct aiBone *bone = shape->mBones[index];
        const json_t *number = json_object_get(import->numbers, bone->mName.data);
        const Transform inverse_bind = transform_of(&bone->mOffsetMatrix);
        if (!number) {
            builder_warn(builder, "the joint \"%.100s\" is not in the scene, so it moves nothing",
                         bone->mName.data);
            continue;
        }
        ok = rigging_add_joint(builder, json_integer_value(number), &inverse_bind);
        for (const struct aiVertexWeight *own = bone->mWeights;
             ok && own < bone->mWeights + bone->mNumWeights; own++) {
            // In MS3D, weights that are all 0 leave a vertex wholly to its one joint.
            const float weight =
                import->source->kind == KIND_MS3D ? max_f32(own->mWeight, 1e-9F) : own->mWeight;
            if (weight > 0 && own->mVertexId < shape->mNumVertices) {
                bound[own->mVertexId] = true;
                ok = rigging_bind(builder, first_vertex + own->mVertexId, builder->asset.rig.joint_count - 1,
                                  weight);
            }
        }
    }
    ok = ok && rigging_add_joint(builder, node, &identity);
    for (unsigned vertex = 0; ok && vertex < shape->mNumVertices; vertex++) {
        ok = bound[vertex] ||
             rigging_bind(builder, first_vertex + vertex, builder->asset.rig.joint_count - 1, 1);
    }
    pool_free(&builder->scratch, bound);
    return ok;
}

// A node's meshes are one of the file's, split by material, so they share their targets.
static bool add_blend_shapes(Import *import, const struct aiMesh *shape, SceneNode *node,
                             size_t first_vertex) {
    MeshBuilder *builder = import->builder;
    bool ok = true;
    for (unsigned index = 0; ok && index < shape->mNumAnimMeshes; index++) {
        const struct aiAnimMesh *target = shape->mAnimMeshes[index];
        if (index == node->target_count) {
            ok = rigging_add_target(builder, fbx_shape_weight(import, target->mName.data));
            node->target_count++;
        }
        const unsigned count = target->mVertices ? min_u32(target->mNumVertices, shape->mNumVertices) : 0;
        for (unsigned vertex = 0; ok && vertex < count; vertex++) {
            MorphDelta delta = {node->first_target + index,
                                .position = dvec3_narrow(dvec3_sub(vector_of(target->mVertices[vertex]),
                                                                   vector_of(shape->mVertices[vertex])))};
            if (target->mNormals && shape->mNormals && vec3_largest(delta.position) > 0) {
                delta.normal = vec3_sub(unit_or_zero(vector_of(target->mNormals[vertex])),
                                        unit_or_zero(vector_of(shape->mNormals[vertex])));
            }
            ok = rigging_morph(builder, first_vertex + vertex, delta);
        }
    }
    return ok;
}

static bool add_shape(Import *import, const struct aiMesh *shape, uint32_t number) {
    MeshBuilder *builder = import->builder;
    SceneNode *node = &import->nodes[number];
    const size_t first_vertex = builder->vertex_count;
    const bool rigged = node->moves || shape->mNumBones > 0 || shape->mNumAnimMeshes > 0;
    const Transform transform = rigged ? transform_identity() : node->world;
    const Look *look = import_look(import, shape->mMaterialIndex);
    return look && add_vertices(import, shape, &transform) &&
           add_faces(builder, shape, look, first_vertex, transform_determinant(&node->world) < 0) &&
           (!rigged || (bind(import, shape, number, first_vertex) &&
                        add_blend_shapes(import, shape, node, first_vertex)));
}

// Each node that has faces is a part. MS3D has one node, and each of its groups is a part.
static bool add_meshes(Import *import) {
    MeshBuilder *builder = import->builder;
    const bool is_ms3d = import->source->kind == KIND_MS3D;
    uint64_t triangles = 0;
    for (const SceneNode *own = import->nodes; own < import->nodes + builder->asset.rig.node_count; own++) {
        for (unsigned index = 0; own->node && index < own->node->mNumMeshes; index++) {
            const struct aiMesh *shape = import->scene->mMeshes[own->node->mMeshes[index]];
            triangles += shape->mPrimitiveTypes & (aiPrimitiveType_POINT | aiPrimitiveType_LINE)
                             ? 0
                             : shape->mNumFaces;
        }
    }
    bool ok = builder_expect_triangles(builder, triangles);
    for (uint32_t number = 0; ok && number < builder->asset.rig.node_count; number++) {
        const struct aiNode *node = import->nodes[number].node;
        import->nodes[number].first_target = builder->asset.rig.target_count;
        for (unsigned index = 0; ok && node && index < node->mNumMeshes; index++) {
            const char *name = is_ms3d ? "" : node->mName.data;
            ok = ((index > 0 && !is_ms3d) || builder_begin_part(builder, bytes_of_text(name))) &&
                 (add_shape(import, import->scene->mMeshes[node->mMeshes[index]], number) ||
                  FAIL_WITHIN(builder->error, "node \"%.60s\"", name));
        }
    }
    return ok;
}

bool assimp_read(const MeshSource *source, MeshBuilder *builder) {
    Pool *pool = &builder->scratch;
    Error *error = builder->error;
    Import import = {source, builder, .numbers = json_keep(pool, json_object(), error),
                     .animated = json_keep(pool, json_object(), error),
                     .weights = json_keep(pool, json_object(), error)};
    if (!import.numbers || !import.animated || !import.weights || !load(&import)) {
        return false;
    }
    if (source->kind == KIND_FBX) {
        read_fbx_conventions(import.scene, &builder->asset);
    }
    import.looks = pool_zeroed(pool, import.scene->mNumMaterials, sizeof(Look), error);
    import.embedded_images = pool_zeroed(pool, import.scene->mNumTextures, sizeof(int32_t), error);
    const Transform identity = transform_identity();
    return import.looks && import.embedded_images &&
           (!import.scene->mRootNode ||
            (import_mark_animated(&import) && place(&import, import.scene->mRootNode, NO_NODE, &identity) &&
             add_meshes(&import) && import_add_clips(&import)));
}
