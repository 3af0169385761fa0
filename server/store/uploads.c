#include "server/store/uploads.h"

#include "kernels/base/clock.h"
#include "protocol/arrays/stored_array.h"
#include "protocol/mesh/read.h"
#include "protocol/mesh/stored.h"
#include "protocol/text/json.h"
#include "server/store/mesh_file.h"

typedef struct Keeping {
    Store *store;
    const Upload *upload;
    Output content;
    const char *document; // NULL until it has been read
} Keeping;

static json_t *describe_point(DVec3 point) {
    return json_pack("[fff]", point.x, point.y, point.z);
}

static json_t *describe_clips(const Rig *rig) {
    json_t *clips = json_array();
    for (uint32_t clip = 0; clip < rig->clip_count; clip++) {
        json_array_append_new(clips, json_pack("{so sf}", "name", json_string_lossy(rig->clip_names[clip]),
                                               "duration", (double)rig->clips[clip].duration));
    }
    return clips;
}

static const char *volume_warning(MeshMeasures measures) {
    return !measures.closed
               ? "volume: it has no meaning, because the mesh is open or its faces are not wound alike"
           : measures.doubled    ? "volume: it has no meaning, because every face is there twice"
           : measures.volume < 0 ? "volume: it is negative, because the mesh is inside out"
                                 : NULL;
}

static json_t *describe_mesh(const Asset *asset, uint32_t reader) {
    const Mesh *mesh = &asset->mesh;
    static const char *const AXES[] = {[UP_X] = "x", [UP_Y] = "y", [UP_Z] = "z"};
    json_t *parts = json_array(), *warnings = json_array();
    for (const Part *part = mesh->parts; part < mesh->parts + mesh->part_count; part++) {
        json_array_append_new(parts, json_pack("{so sI sI}", "name", json_string_lossy(part->name),
                                               "first_triangle", (json_int_t)part->first_triangle,
                                               "triangles", (json_int_t)part->triangle_count));
    }
    for (uint32_t warning = 0; warning < asset->warning_count; warning++) {
        json_array_append_new(warnings, json_string_lossy(asset->warnings[warning]));
    }
    const DBox bounds = mesh_world_bounds(mesh);
    const MeshMeasures measures = mesh_measure(mesh);
    if (volume_warning(measures)) {
        json_array_append_new(warnings, json_string(volume_warning(measures)));
    }
    return json_pack("{sI sI s[oo] sf sf ss so so sI so sI sI so}", "vertices",
                     (json_int_t)mesh->vertex_count, "triangles", (json_int_t)mesh->triangle_count, "bounds",
                     describe_point(bounds.min), describe_point(bounds.max), "area", measures.area, "volume",
                     measures.volume, "up", AXES[mesh->up], "unit",
                     asset->unit ? json_string_lossy(asset->unit) : json_null(), "parts", parts, "materials",
                     (json_int_t)(asset->material_count - asset->material_copies), "animations",
                     describe_clips(&asset->rig), "plates", (json_int_t)asset->plate_count, "reader",
                     (json_int_t)reader, "warnings", warnings);
}

static json_t *describe_affine(const Transform *affine) {
    const double offsets[] = {affine->offset.x, affine->offset.y, affine->offset.z};
    json_t *rows = json_array();
    for (int at = 0; at < 3; at++) {
        const DVec3 row = affine->rows[at]; // adding 0 turns -0 into 0
        json_array_append_new(rows, json_pack("[ffff]", row.x + 0, row.y + 0, row.z + 0, offsets[at] + 0));
    }
    json_array_append_new(rows, json_pack("[ffff]", 0.0, 0.0, 0.0, 1.0));
    return rows;
}

static json_t *describe_array(const Array *array, const char *const *notes) {
    json_t *shape = json_array(), *warnings = json_array();
    for (uint32_t axis = 0; axis < array->rank; axis++) {
        json_array_append_new(shape, json_integer((json_int_t)array->shape[axis]));
    }
    for (; notes && *notes; notes++) {
        json_array_append_new(warnings, json_string_lossy(*notes));
    }
    return json_pack("{so ss so* so}", "shape", shape, "dtype", dtype_name(array->dtype), "affine",
                     array->has_affine ? describe_affine(&array->affine) : NULL, "warnings", warnings);
}

static bool read_upload(Keeping *keeping, Pool *pool, Error *error) {
    const Upload *upload = keeping->upload;
    const bool is_mesh = upload->collection == MESHES;
    const Provenance provenance = {upload->source.size ? MESH_READER_VERSION : 0, upload->source};
    const void *value = upload->read(upload->context, error);
    if (!value || !(is_mesh ? stored_mesh_write(value, provenance, &keeping->content, error)
                            : stored_array_write(value, &keeping->content, error))) {
        return false;
    }
    const json_t *document = json_keep(
        pool, is_mesh ? describe_mesh(value, provenance.reader) : describe_array(value, upload->warnings),
        error);
    keeping->document = document ? json_text(document, pool, error) : NULL;
    return keeping->document != NULL;
}

// A record of format 1 names no reader.
static bool has_older_reader(const Record *record, const Upload *upload, Pool *pool) {
    Pool passing = {.heap = pool->heap};
    const json_t *document =
        upload->source.size ? json_read(bytes_of_text(record->document), &passing, &(Error){0}) : NULL;
    const bool older =
        document && json_integer_value(json_object_get(document, "reader")) < MESH_READER_VERSION;
    pool_clear(&passing);
    return older;
}

static bool blames_file(const Error *error) {
    return error->code == ERROR_INVALID || error->code == ERROR_UNREADABLE ||
           error->code == ERROR_UNSUPPORTED;
}

static bool edit_upload(void *context, Edit *edit, Pool *pool, Error *error) {
    Keeping *keeping = context;
    Record *record = &edit->record;
    const double wanted = isnan(keeping->upload->ttl) ? 0 : clock_calendar() + keeping->upload->ttl;
    const bool extends =
        !record->revision || (record->expires != 0 && (wanted == 0 || wanted > record->expires));
    record->expires = extends ? wanted : record->expires;
    const bool sound =
        record->revision && files_confirm(keeping->store->index->files, &record->file, &(Error){0});
    const bool current = sound && !has_older_reader(record, keeping->upload, pool);
    // What an older reader took stays, even if this one would refuse it.
    if (current || (!keeping->document && !read_upload(keeping, pool, error))) {
        edit->unchanged = !extends;
        return current || (sound && blames_file(error));
    }
    edit->content = &keeping->content;
    record->document = keeping->document;
    return true;
}

bool upload_keep(Store *store, const Upload *upload, Pool *pool, Record *record, Error *error) {
    Keeping keeping = {store, upload, .content = {.pool = pool}};
    if (!upload->id && !read_upload(&keeping, pool, error)) {
        return false;
    }
    const Digest id =
        upload->id ? *upload->id : digest_of(keeping.content.pieces, keeping.content.piece_count);
    const char *name = pool_text(pool, id.text, DIGEST_LENGTH, error);
    return name &&
           store_edit(store, (Key){upload->collection, name}, edit_upload, &keeping, pool, record, error);
}

bool upload_find(Store *store, Key key, Pool *pool, Record *record, Error *error) {
    return store_find(store, key, pool, record, error) &&
           (!files_known_bad(store->index->files, &record->file) ||
            FAIL(error, ERROR_NOT_FOUND,
                 "the %s \"%s\" must be uploaded again: its file is missing or damaged",
                 COLLECTION_NOUNS[key.collection], key.name));
}

bool upload_find_source(Store *store, Key key, Pool *pool, Bytes *source, Error *error) {
    Record record;
    return upload_find(store, key, pool, &record, error) &&
           mesh_file_source(store->index->files, &record.file, pool, source, error) &&
           (source->size > 0 || FAIL(error, ERROR_NOT_FOUND,
                                     "the mesh \"%s\" has no source file: it came as arrays or from a job, "
                                     "or was stored before sources "
                                     "were kept, in which case uploading it again adds one",
                                     key.name));
}

bool upload_write_record(const Record *record, const char *more, Output *output, Error *error) {
    Pool pool = {.heap = output->pool->heap};
    json_t *document = json_read(bytes_of_text(record->document), &pool, error);
    json_t *added = document ? json_read(bytes_of_text(more ? more : "{}"), &pool, error) : NULL;
    if (added) {
        json_t *shown = json_pack("{ss}", "id", record->key.name);
        json_object_update(shown, document);
        json_object_update_new(shown, json_pack("{sI so so}", "bytes", (json_int_t)file_size(&record->file),
                                                "created", json_time(record->created), "expires",
                                                json_time(record->expires)));
        json_object_update(shown, added);
        json_write_new(shown, output);
    }
    pool_clear(&pool);
    return added && output_ok(output, error);
}
