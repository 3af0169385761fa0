// /v1/meshes and /v1/arrays
#include "server/store/uploads.h"

#include "protocol/mesh/columns.h"
#include "protocol/mesh/read.h"
#include "protocol/mesh/write.h"
#include "protocol/parameters/placement.h"
#include "server/routes/download.h"
#include "server/routes/records.h"

// Faces are an array, unless they are JSON lists of different lengths.
typedef struct Faces {
    Array array;
    const json_t *lists;
} Faces;

typedef struct MeshUpload {
    Array vertices;
    Faces faces;
    Array colors;
    int up; // 0 for the file's, or else one more than an UpAxis
    double tolerance, ttl;
    Asset asset;
} MeshUpload;

typedef struct ArrayUpload {
    Array array, affine;
    int64_t series, timepoint; // protocol/requests/input.c has used them already
    double ttl;
} ArrayUpload;

typedef struct Download {
    MeshEdits edits; // first, where their rows put them
    int format;
} Download;

static bool read_faces(const ParamReader *reader, json_t *value, const char *path, void *target,
                       Error *error) {
    static const Param AS_ARRAY = {
        .type = PARAM_ARRAY, .size = sizeof(Array), .shape = "M,K", .element = AS_GIVEN};
    Faces *faces = target;
    faces->lists = json_is_array(value) ? value : NULL;
    return faces->lists || param_read(reader, &AS_ARRAY, value, path, &faces->array, error);
}

static const ParamCustom FACES = {read_faces,
                                  "{\"anyOf\": [{\"type\": \"array\", \"items\": {\"type\": \"array\", "
                                  "\"items\": {\"type\": \"integer\"}}}, {\"type\": \"string\"}]}"};

static const Param MESH_UPLOAD[] = {
    {PARAM(MeshUpload, vertices, ARRAY), .shape = "N,3",
     .help = "In place of a mesh file. Without `faces` they are a point cloud."},
    {PARAM(MeshUpload, faces, CUSTOM), .custom = &FACES, .shape = "M,K",
     .help = "Polygons, each of three or more vertex numbers."},
    {PARAM(MeshUpload, colors, ARRAY), .shape = "C,L", .element = AS_GIVEN,
     .help = "With `vertices`: RGB or RGBA for each vertex or for each face, from 0 to 255 or from 0 to 1."},
    {PARAM(MeshUpload, up, CHOICE), .choices = (const char *const[]){"file", "x", "y", "z", NULL},
     .fallback = "\"file\"",
     .help = "The axis that is up, in place of the one that the file or its format says. Nothing is turned."},
    {PARAM(MeshUpload, tolerance, NUMBER), .range = {0, 1e30}, .fallback = "0",
     .help = "For STEP: how far triangles may lie from the surfaces, in the file's unit. 0 is a 5,000th of "
             "each part's diagonal."},
    TTL_PARAM(MeshUpload),
    {0},
};

static const Param ARRAY_UPLOAD[] = {
    {PARAM(ArrayUpload, array, ARRAY), .element = AS_GIVEN, .any_values = true, .required = true,
     .help = "Usually the body itself: an npy, an image, a GeoTIFF, a JSON list, or a scan as NIfTI, NRRD, "
             "DICOM or a zip of DICOM files."},
    {PARAM(ArrayUpload, series, INTEGER), .range = {1, 1e9},
     .help = "Which series of a DICOM zip to read, as numbered in the error that lists them."},
    {PARAM(ArrayUpload, timepoint, INTEGER), .range = {0, 1e9},
     .help = "Which volume along a scan's fourth axis to read. Default 0."},
    {PARAM(ArrayUpload, affine, ARRAY), .shape = "4,4", .element = AS_FLOAT64,
     .help = "From the index [i, j, k] to the world, in place of any that the file has."},
    TTL_PARAM(ArrayUpload),
    {0},
};

static const Format MESH_FORMATS[] = {FORMAT_JSON, FORMAT_NPZ, FORMAT_STL,   FORMAT_PLY,
                                      FORMAT_OBJ,  FORMAT_GLB, FORMAT_SOURCE};
static const Param MESH_DOWNLOAD[] = {
    {PARAM(Download, format, CHOICE),
     .choices = (const char *const[]){"json", "npz", "stl", "ply", "obj", "glb", "source", NULL},
     .fallback = "\"json\"",
     .help = "`json` gives the record, `source` the file as it was uploaded, and any other the mesh itself."},
    PART_PARAMS(MeshEdits),
    POSE_PARAMS(MeshEdits),
    {PARAM(MeshEdits, transform, CUSTOM), .custom = &TRANSFORM_PARAM,
     .help = "Moves the mesh, after any pose."},
    {PARAM(MeshEdits, up, CHOICE), .choices = (const char *const[]){"x", "y", "z", NULL},
     .help = "Turns the mesh, last of all, so that this axis is up."},
    {0},
};

static const Param ARRAY_DOWNLOAD[] = {
    {PARAM(Download, format, CHOICE), .choices = (const char *const[]){"json", "npy", NULL},
     .fallback = "\"json\"", .help = "`json` gives the record, and `npy` the array itself."},
    {0},
};

// `in_file` tells whether the body decides what is kept, with `options` if there are any.
static bool keep(Request *request, Upload upload, bool in_file, const char *options, Error *error) {
    const Digest id =
        *options ? digest_of_fields((Bytes[]){request->input.file, bytes_of_text(options)}, in_file ? 2 : 0)
                 : digest_of(&request->input.file, in_file);
    upload.id = in_file ? &id : NULL;
    upload.context = request;
    Record record;
    return upload_keep(&request->service->store, &upload, &request->pool, &record, error) &&
           reply_edited(&request->reply, &record, NULL, error);
}

static const void *read_mesh(void *context, Error *error) {
    Request *request = context;
    MeshUpload *given = request->params;
    const Limits *limits = &request->service->settings->limits;
    const MeshArrays arrays = {&given->vertices, given->faces.array.data ? &given->faces.array : NULL,
                               given->faces.lists, given->colors.data ? &given->colors : NULL};
    const bool ok = request->input.file_is_mesh
                        ? mesh_read_within(request->input.file, given->tolerance, limits, &request->pool,
                                           &given->asset, error)
                        : mesh_from_arrays(&arrays, limits, &request->pool, &given->asset, error);
    if (given->up > 0) {
        given->asset.mesh.up = given->up - 1;
    }
    return ok ? &given->asset : NULL;
}

static bool post_mesh(Request *request, Error *error) {
    const MeshUpload *given = request->params;
    const Input *input = &request->input;
    const bool has_vertices = given->vertices.data != NULL,
               has_faces = given->faces.lists || given->faces.array.data;
    if (input->file_is_mesh && (has_vertices || has_faces || given->colors.data)) {
        return FAIL(error, ERROR_INVALID, "give either a mesh file as the body, or vertices and faces");
    }
    if (!input->file_is_mesh && !has_vertices) {
        return FAIL(error, ERROR_INVALID, "%s; send a mesh file as the body, or vertices and faces",
                    has_faces          ? "vertices is missing"
                    : input->file.size ? "the body has no mesh"
                                       : "the body is empty");
    }
    const bool in_file =
        input->file_is_mesh || (json_object_get(input->file_params, "vertices") &&
                                (!has_faces || json_object_get(input->file_params, "faces")) &&
                                (!given->colors.data || json_object_get(input->file_params, "colors")));
    const char *options = given->up > 0 || given->tolerance > 0
                              ? pool_format(&request->pool, error, "%d %a", given->up, given->tolerance)
                              : "";
    if (!options) {
        return false;
    }
    return keep(request,
                (Upload){MESHES, .ttl = given->ttl, .read = read_mesh,
                         .source = input->file_is_mesh ? input->file : (Bytes){0}},
                in_file, options, error);
}

static const void *given_array(void *context, Error *error) {
    (void)error;
    return &((const ArrayUpload *)((Request *)context)->params)->array;
}

static bool post_array(Request *request, Error *error) {
    ArrayUpload *given = request->params;
    const Input *input = &request->input;
    if (given->affine.data) {
        given->array.has_affine = true;
        if (!transform_from_matrix(given->affine.data, &given->array.affine, error)) {
            return FAIL_WITHIN(error, "affine");
        }
    }
    const bool picks = given->series != ABSENT_INTEGER || given->timepoint > 0;
    if (picks && !input->warnings) {
        return FAIL(error, ERROR_INVALID, "series and timepoint pick from a scan, and the body is not one");
    }
    const bool in_file = !picks && json_object_get(input->file_params, "array") &&
                         (!given->affine.data || json_object_get(input->file_params, "affine"));
    return keep(request,
                (Upload){ARRAYS, .ttl = given->ttl, .read = given_array, .warnings = input->warnings},
                in_file, "", error);
}

static bool write_content(Request *request, const Item *item, Format format, Error *error) {
    Output *body = &request->reply.body;
    if (format == FORMAT_NPY) {
        return npy_write(&item->array, body, error);
    }
    Asset *asset = pool_copy(&request->pool, &item->asset, 1, sizeof *asset, error);
    if (!asset ||
        !mesh_edits_apply(&((const Download *)request->params)->edits, asset, &request->pool, error)) {
        return false;
    }
    if (format != FORMAT_NPZ) {
        return mesh_write(asset, format, body, error);
    }
    Result result = {&request->pool, &request->service->settings->limits, MESH_FIELDS, .format = format};
    return mesh_add_columns(&asset->mesh, &result, error) && result_write(&result, body, error);
}

static bool get_source(Request *request, Error *error) {
    if (mesh_edits_given(&((const Download *)request->params)->edits)) {
        return FAIL(error, ERROR_INVALID,
                    "format=source gives the file as it was uploaded, and takes no other parameter");
    }
    Bytes source;
    if (!upload_find_source(&request->service->store, request_key(request), &request->pool, &source, error)) {
        return false;
    }
    request->reply.status = 200;
    request->reply.media_type = FORMAT_MEDIA_TYPES[FORMAT_SOURCE];
    output_lend(&request->reply.body, source.data, source.size);
    return output_ok(&request->reply.body, error);
}

static bool get(Request *request, Error *error) {
    Store *store = &request->service->store;
    const Key key = request_key(request);
    const int choice = ((const Download *)request->params)->format;
    const Format format = key.collection == MESHES ? MESH_FORMATS[choice] : choice ? FORMAT_NPY : FORMAT_JSON;
    if (format == FORMAT_SOURCE) {
        return get_source(request, error);
    }
    if (format == FORMAT_JSON && key.collection == MESHES &&
        mesh_edits_given(&((const Download *)request->params)->edits)) {
        return FAIL(error, ERROR_INVALID,
                    "parts, plate, animation, time, transform and up need the format of a mesh; the record "
                    "describes it as it is stored");
    }
    if (format == FORMAT_JSON) {
        Record record;
        return upload_find(store, key, &request->pool, &record, error) &&
               upload_write_record(&record, NULL, &request->reply.body, error) &&
               reply_written_json(&request->reply, 200, error);
    }
    const Item *item = store_hold(store, key, request->received, &request->pool, error);
    request->reply.status = 200;
    request->reply.media_type = FORMAT_MEDIA_TYPES[format];
    return item && write_content(request, item, format, error);
}

static const Route ROUTES[] = {
    {"POST", "/v1/meshes", ROLE_RUN, "upload_mesh", "Upload a mesh",
     "The body is a mesh file, or `vertices` and `faces` as JSON or npz. The id is the file's SHA-256, gzip "
     "and multipart taken off; `up` or `tolerance` gives it another. "
     "One that is there already gives 200, and keeps the later expiry.",
     EXECUTOR_BULK, .handle = post_mesh, ROUTE_PARAMS(MESH_UPLOAD, MeshUpload), .takes_mesh = true,
     .statuses = {200, 201}, .schema = "Mesh"},
    {"GET", "/v1/meshes", ROLE_RUN, "list_meshes", "List the meshes, by id", .executor = EXECUTOR_CONTROL,
     .handle = list_records, ROUTE_PARAMS(PAGE, Page), .statuses = {200}, .schema = "Meshes",
     .collection = MESHES},
    {"GET", "/v1/meshes/{id}", ROLE_RUN, "get_mesh", "Describe or download a mesh",
     .executor = EXECUTOR_CONTROL, .handle = get, ROUTE_PARAMS(MESH_DOWNLOAD, Download), .statuses = {200},
     .schema = "Mesh", .formats = MESH_FILE_FORMATS | FORMAT_BIT(FORMAT_NPZ) | FORMAT_BIT(FORMAT_SOURCE),
     .collection = MESHES},
    {"DELETE", "/v1/meshes/{id}", ROLE_ADMIN, "delete_mesh", "Delete a mesh",
     "409 while a scene or a job uses it.", EXECUTOR_CONTROL, .handle = delete_record, .statuses = {204},
     .collection = MESHES},

    {"POST", "/v1/arrays", ROLE_RUN, "upload_array", "Upload an array",
     "Its id then stands for it in any array parameter. Ids and expiry are as for meshes.", EXECUTOR_BULK,
     .handle = post_array, ROUTE_PARAMS(ARRAY_UPLOAD, ArrayUpload), .main_array = "array",
     .statuses = {200, 201}, .schema = "Array"},
    {"GET", "/v1/arrays", ROLE_RUN, "list_arrays", "List the arrays, by id", .executor = EXECUTOR_CONTROL,
     .handle = list_records, ROUTE_PARAMS(PAGE, Page), .statuses = {200}, .schema = "Arrays",
     .collection = ARRAYS},
    {"GET", "/v1/arrays/{id}", ROLE_RUN, "get_array", "Describe or download an array",
     .executor = EXECUTOR_CONTROL, .handle = get, ROUTE_PARAMS(ARRAY_DOWNLOAD, Download), .statuses = {200},
     .schema = "Array", .formats = FORMAT_BIT(FORMAT_NPY), .collection = ARRAYS},
    {"DELETE", "/v1/arrays/{id}", ROLE_ADMIN, "delete_array", "Delete an array", "409 while a job uses it.",
     EXECUTOR_CONTROL, .handle = delete_record, .statuses = {204}, .collection = ARRAYS},
    {0},
};
REGISTER_ROUTES(ROUTES);
