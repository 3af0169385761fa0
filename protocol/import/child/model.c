// Lays a scene's nodes out as one mesh, in their rest pose. Each node that has faces is a part.
#include "protocol/import/child/model.h"

#include "protocol/import/child/gltf.h"
#include "protocol/import/child/readers.h"

// Past this many of its own sizes from zero, float32 has cost a model detail that shows.
static const double FAR_FOR_FLOAT32 = 1000;

static Transform transform_of(const struct aiMatrix4x4 *m) {
    return (Transform){{{m->a1, m->a2, m->a3}, {m->b1, m->b2, m->b3}, {m->c1, m->c2, m->c3}},
                       {m->a4, m->b4, m->c4}};
}

static bool add_vertices(const Model *model, const struct aiMesh *shape, const Transform *transform) {
    MeshBuilder *builder = model->builder;
    bool ok = builder_expect_vertices(builder, shape->mNumVertices, false);
    for (unsigned vertex = 0; ok && vertex < shape->mNumVertices; vertex++) {
        const struct aiVector3D position = shape->mVertices[vertex];
        ok = builder_add_vertex(builder,
                                transform_point(transform, dvec3(position.x, position.y, position.z))) &&
             (!shape->mColors[0] ||
              builder_color_vertex(builder, model_color(model, shape->mColors[0][vertex])));
    }
    return ok;
}

// The texture coordinates to keep, or NULL.
static const struct aiVector3D *uvs_of(const Model *model, const struct aiMesh *shape, const Look *look) {
    if (look->material == NO_MATERIAL ||
        model->builder->asset.materials[look->material].textures[SLOT_COLOR].image == NO_IMAGE) {
        return NULL;
    }
    const bool has_set = look->uv_set < AI_MAX_NUMBER_OF_TEXTURECOORDS && shape->mTextureCoords[look->uv_set];
    return shape->mTextureCoords[has_set ? look->uv_set : 0];
}

static Vec2 moved_uv(const Transform *transform, struct aiVector3D uv) {
    const DVec3 moved = transform_point(transform, dvec3(uv.x, uv.y, 0));
    return (Vec2){(float)moved.x, (float)moved.y};
}

// Points and lines count among Assimp's faces. The builder drops them.
static bool add_shape(Model *model, const struct aiMesh *shape, const Transform *transform,
                      const Transform *uv_transform) {
    MeshBuilder *builder = model->builder;
    const size_t first_vertex = builder->vertex_count;
    const Look *look = model_look(model, shape->mMaterialIndex);
    if (!look || !add_vertices(model, shape, transform)) {
        return false;
    }
    const struct aiVector3D *uvs = uvs_of(model, shape, look);
    const bool mirrors = transform_determinant(transform) < 0;
    const unsigned faces = shape->mPrimitiveTypes == aiPrimitiveType_POINT ? 0 : shape->mNumFaces;
    bool ok = true;
    for (const struct aiFace *face = shape->mFaces; ok && face < shape->mFaces + faces; face++) {
        for (unsigned step = 0; ok && step < face->mNumIndices; step++) {
            const unsigned vertex = face->mIndices[mirrors && step > 0 ? face->mNumIndices - step : step];
            ok = (!uvs ||
                  builder_set_uv(builder, builder->corner_count, moved_uv(uv_transform, uvs[vertex]))) &&
                 builder_add_corner(builder, first_vertex + vertex);
        }
        ok = ok && builder_set_material(builder, look->material) && builder_end_face(builder);
    }
    return ok;
}

static Transform own_transform(const Model *model, const struct aiNode *node, const json_t *twin) {
    // An FBX file's root has none. Assimp 5.4 gives it one that turns the file's axes into its own.
    if (model->source->kind == KIND_FBX && node == model->scene->mRootNode) {
        return transform_identity();
    }
    return twin ? gltf_transform(twin) : transform_of(&node->mTransformation);
}

// `twin` is the same node in the glTF document, or NULL.
static bool add_node(Model *model, const struct aiNode *node, const json_t *twin, const Transform *parent) {
    const Transform own = own_transform(model, node, twin);
    const Transform transform = transform_then(&own, parent);
    const char *name = twin ? gltf_name(model->gltf, twin) : node->mName.data;
    bool ok = node->mNumMeshes == 0 || builder_begin_part(model->builder, bytes_of_text(name));
    for (unsigned index = 0; ok && index < node->mNumMeshes; index++) {
        const Transform uv_transform =
            twin ? gltf_uv_transform(model->gltf, twin, index) : transform_identity();
        ok = add_shape(model, model->scene->mMeshes[node->mMeshes[index]], &transform, &uv_transform) ||
             FAIL_WITHIN(model->builder->error, "node \"%.60s\"", name);
    }
    // Assimp keeps children in order, but for those that it could not read.
    const bool twins_match = json_array_size(json_object_get(twin, "children")) == node->mNumChildren;
    for (unsigned index = 0; ok && index < node->mNumChildren; index++) {
        ok = add_node(model, node->mChildren[index],
                      twins_match ? gltf_child(model->gltf, twin, index) : NULL, &transform);
    }
    return ok;
}

static uint64_t count_triangles(const struct aiScene *scene, const struct aiNode *node) {
    uint64_t count = 0;
    for (unsigned index = 0; index < node->mNumMeshes; index++) {
        const struct aiMesh *shape = scene->mMeshes[node->mMeshes[index]];
        count +=
            shape->mPrimitiveTypes & (aiPrimitiveType_POINT | aiPrimitiveType_LINE) ? 0 : shape->mNumFaces;
    }
    for (unsigned index = 0; index < node->mNumChildren; index++) {
        count += count_triangles(scene, node->mChildren[index]);
    }
    return count;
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

// glTF is in metres with y up, and Assimp makes Collada so. FBX says what it uses.
static void read_conventions(const Model *model, Asset *asset) {
    static const struct {
        const char *name;
        double centimeters;
    } UNITS[] = {{"millimeter", 0.1}, {"centimeter", 1}, {"inch", 2.54}, {"foot", 30.48}, {"meter", 100}};
    const double size = model->source->kind == KIND_FBX ? setting(model->scene, "UnitScaleFactor", 1) : 100;
    for (size_t row = 0; row < COUNT_OF(UNITS); row++) {
        if (fabs(size / UNITS[row].centimeters - 1) < 1e-4) {
            asset->unit = UNITS[row].name;
        }
    }
    const double up = model->source->kind == KIND_FBX ? setting(model->scene, "UpAxis", UP_Y) : UP_Y;
    asset->mesh.up = up == UP_X ? UP_X : up == UP_Z ? UP_Z : UP_Y;
}

static bool add_scene(Model *model) {
    MeshBuilder *builder = model->builder;
    const struct aiScene *scene = model->scene;
    model->looks = pool_zeroed(&builder->scratch, scene->mNumMaterials, sizeof(Look), builder->error);
    model->embedded_textures =
        pool_zeroed(&builder->scratch, scene->mNumTextures, sizeof(int32_t), builder->error);
    read_conventions(model, &builder->asset);
    const Transform world = transform_identity();
    return model->looks && model->embedded_textures &&
           (!scene->mRootNode ||
            (builder_expect_triangles(builder, count_triangles(scene, scene->mRootNode)) &&
             add_node(model, scene->mRootNode, model->gltf ? gltf_root(model->gltf) : NULL, &world)));
}

bool importer_read(const MeshSource *source, MeshBuilder *builder, Asset *asset) {
    if (source->kind == KIND_FBX || source->kind == KIND_MS3D) {
        return assimp_read(source, builder) && builder_finish(builder, asset);
    }
    Model model = {.source = source, .builder = builder};
    const bool is_gltf = source->kind == KIND_GLTF || source->kind == KIND_GLB;
    if ((is_gltf && !gltf_open(&model)) ||

        !model_load(&model) || !add_scene(&model) || !builder_finish(builder, asset)) {
        return false;
    }
    const Mesh *mesh = &asset->mesh;
    const double size = vec3_largest(vec3_sub(mesh->bounds.max, mesh->bounds.min));
    if (!is_gltf && dvec3_largest(mesh->origin) > FAR_FOR_FLOAT32 * size) {
        builder_warn(builder,
                     "the model lies far from zero, and this format is read as float32; OBJ, PLY, 3MF "
                     "and glTF keep more detail");
        *asset = builder->asset;
    }
    return true;
}
