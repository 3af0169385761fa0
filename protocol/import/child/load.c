// Runs Assimp over files in memory.
#include <assimp/cfileio.h>
#include <assimp/cimport.h>
#include <assimp/config.h>
#include <assimp/postprocess.h>

#include "protocol/import/child/model.h"

// Assimp chooses its reader by the extension.
static const char *const MAIN_NAMES[KIND_COUNT] = {[KIND_GLTF] = "upload.gltf",
                                                   [KIND_GLB] = "upload.glb",
                                                   [KIND_FBX] = "upload.fbx",
                                                   [KIND_COLLADA] = "upload.dae"};

typedef struct Loading {
    const Model *model;
    Bytes *members; // by member of the zip, once unpacked
    bool failed;    // with the builder's error
} Loading;

typedef struct OpenFile {
    struct aiFile handle;
    Bytes content;
    size_t place;
} OpenFile;

static size_t read_file(struct aiFile *handle, char *target, size_t size, size_t count) {
    OpenFile *file = (OpenFile *)handle;
    count = size ? min_u64(count, (file->content.size - file->place) / size) : 0;
    memcpy(target, file->content.data + file->place, count * size);
    file->place += count * size;
    return count;
}

static size_t tell_place(struct aiFile *handle) {
    return ((OpenFile *)handle)->place;
}

static size_t tell_size(struct aiFile *handle) {
    return ((OpenFile *)handle)->content.size;
}

static enum aiReturn seek(struct aiFile *handle, size_t offset, enum aiOrigin origin) {
    OpenFile *file = (OpenFile *)handle;
    const size_t place = offset + (origin == aiOrigin_CUR   ? file->place
                                   : origin == aiOrigin_END ? file->content.size
                                                            : 0);
    if (place > file->content.size) {
        return aiReturn_FAILURE;
    }
    file->place = place;
    return aiReturn_SUCCESS;
}

static bool find_content(Loading *loading, const char *name, Bytes *content) {
    const MeshSource *source = loading->model->source;
    MeshBuilder *builder = loading->model->builder;
    if (strcmp(name, MAIN_NAMES[source->kind]) == 0) {
        *content = without_byte_order_mark(source->file);
        return true;
    }
    const size_t member = archive_find(source->archive, source->name, bytes_of_text(name));
    if (member == NO_MEMBER || loading->failed) {
        return false;
    }
    if (!loading->members[member].data && !archive_read(source->archive, member, &builder->scratch,
                                                        &loading->members[member], builder->error)) {
        loading->failed = true;
        return FAIL_WITHIN(builder->error, "%.100s", name);
    }
    *content = loading->members[member];
    return true;
}

static struct aiFile *open_file(struct aiFileIO *files, const char *name, const char *mode) {
    Loading *loading = (Loading *)files->UserData;
    MeshBuilder *builder = loading->model->builder;
    OpenFile file = {
        .handle = {
            .ReadProc = read_file, .TellProc = tell_place, .FileSizeProc = tell_size, .SeekProc = seek}};
    if (*mode != 'r' || !find_content(loading, name, &file.content)) {
        return NULL;
    }
    return pool_copy(&builder->scratch, &file, 1, sizeof file, builder->error);
}

static void close_file(struct aiFileIO *files, struct aiFile *handle) {
    pool_free(&((Loading *)files->UserData)->model->builder->scratch, handle);
}

// Assimp drops such faces with only a line in its log, which would renumber the triangles after them.
static void watch_log(const char *message, char *context) {
    Loading *loading = (Loading *)context;
    if (!loading->failed && strstr(message, "out-of-range indices")) {
        loading->failed = true;
        error_set(loading->model->builder->error, ERROR_INVALID,
                  "a face has a vertex index that is out of range");
    }
}

static struct aiPropertyStore *choose_options(void) {
    struct aiPropertyStore *options = aiCreatePropertyStore();
    aiSetImportPropertyInteger(options, AI_CONFIG_IMPORT_NO_SKELETON_MESHES, true);
    aiSetImportPropertyInteger(options, AI_CONFIG_IMPORT_COLLADA_USE_COLLADA_NAMES, true);
    aiSetImportPropertyInteger(options, AI_CONFIG_IMPORT_FBX_READ_ANIMATIONS, false);
    aiSetImportPropertyInteger(options, AI_CONFIG_IMPORT_FBX_READ_CAMERAS, false);
    aiSetImportPropertyInteger(options, AI_CONFIG_IMPORT_FBX_READ_LIGHTS, false);
    return options;
}

bool model_load(Model *model) {
    const MeshSource *source = model->source;
    Error *error = model->builder->error;
    const size_t members = source->archive ? archive_count(source->archive) : 0;
    Loading loading = {model, pool_zeroed(&model->builder->scratch, members, sizeof(Bytes), error), false};
    if (!loading.members || !MAIN_NAMES[source->kind]) {
        return loading.members && FAIL(error, ERROR_UNSUPPORTED, "the importer does not read this format");
    }
    const struct aiLogStream log = {watch_log, (char *)&loading};
    aiAttachLogStream(&log);
    // Polygons are left whole: the builder splits concave ones better, and keeps them for subdivision.
    struct aiFileIO files = {open_file, close_file, (char *)&loading};
    model->scene = aiImportFileExWithProperties(MAIN_NAMES[source->kind], aiProcess_ValidateDataStructure,
                                                &files, choose_options());
    aiDetachLogStream(&log);
    if (loading.failed || model->scene) {
        return !loading.failed;
    }
    const char *reason = aiGetErrorString();
    return FAIL(error, strstr(reason, "bad_alloc") ? ERROR_MEMORY_LIMIT : ERROR_UNREADABLE,
                "the file is damaged, truncated or of a version that is not read (%.300s)", reason);
}
