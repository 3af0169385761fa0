#include "protocol/mesh/gltf/compression.h"

#include "protocol/import/exchange.h"
#include "protocol/import/meshopt.h"

static bool add_input(Gltf *gltf, Decoding *decoding, Bytes bytes) {
    return array_list_add(&decoding->input, array_of_bytes(bytes), gltf->pool, gltf->error);
}

// ---- meshopt

static bool meshopt_sizes_agree(const MeshoptStream *stream) {
    const uint64_t stride = stream->stride;
    if (stream->mode != MESHOPT_ATTRIBUTES) {
        return (stride == 2 || stride == 4) && stream->filter == MESHOPT_NO_FILTER &&
               (stream->mode == MESHOPT_INDICES || stream->count % 3 == 0);
    }
    return stride > 0 && stride <= 256 && stride % 4 == 0 &&
           (stream->filter != MESHOPT_OCTAHEDRAL || stride <= 8) &&
           (stream->filter != MESHOPT_QUATERNION || stride == 8);
}

static bool add_meshopt_stream(Gltf *gltf, const json_t *extension, size_t view, Decoding *decoding) {
    static const char *const MODES[] = {"ATTRIBUTES", "TRIANGLES", "INDICES", NULL};
    static const char *const FILTERS[] = {"NONE", "OCTAHEDRAL", "QUATERNION", "EXPONENTIAL", NULL};
    const int mode = gltf_choice(gltf, extension, "mode", MODES, -1);
    const int filter = gltf_choice(gltf, extension, "filter", FILTERS, MESHOPT_NO_FILTER);
    MeshoptStream *stream = pool_copy(gltf->pool, &(MeshoptStream){view, .mode = mode, .filter = filter}, 1,
                                      sizeof *stream, gltf->error);
    Bytes packed;
    return mode >= 0 && filter >= 0 && stream && gltf_whole(gltf, extension, "count", &stream->count) &&
           gltf_whole(gltf, extension, "byteStride", &stream->stride) &&
           (meshopt_sizes_agree(stream) ||
            GLTF_FAIL(gltf, "meshopt's count and byteStride do not suit its mode and filter")) &&
           gltf_range(gltf, extension, &packed) &&
           gltf_unpack(gltf, stream->count * stream->stride + packed.size) &&
           add_input(gltf, decoding, bytes_of(stream, sizeof *stream)) && add_input(gltf, decoding, packed);
}

// KHR_meshopt_compression may hold streams that are newer than the decoder, so a plain copy comes first.
static const json_t *meshopt_extension(const Gltf *gltf, const json_t *view) {
    const json_t *newer = gltf_extension(view, "KHR_meshopt_compression");
    const double number = json_number_value(json_object_get(view, "buffer"));
    const json_t *buffer =
        json_array_get(json_object_get(gltf->root, "buffers"), (size_t)clamp_f64(number, 0, UINT32_MAX));
    const bool has_copy =
        !json_is_true(json_object_get(gltf_extension(buffer, "KHR_meshopt_compression"), "fallback"));
    return newer && !has_copy ? newer : gltf_extension(view, "EXT_meshopt_compression");
}

static bool decompress_meshopt(Gltf *gltf) {
    Decoding decoding = {"meshopt", .limits = gltf->builder->limits, .pool = gltf->pool};
    const json_t *views = json_object_get(gltf->root, "bufferViews");
    for (size_t view = 0; view < json_array_size(views); view++) {
        const json_t *extension = meshopt_extension(gltf, json_array_get(views, view));
        if (extension && !add_meshopt_stream(gltf, extension, view, &decoding)) {
            return FAIL_WITHIN(gltf->error, "bufferViews[%zu]", view);
        }
    }
    ArrayList output = {0};
    if (decoding.input.count > 0 && !import_decode(&decoding, &output, gltf->error)) {
        return false;
    }
    for (size_t index = 0; index < decoding.input.count / 2; index++) {
        const MeshoptStream *stream = decoding.input.items[2 * index].data;
        if (index >= output.count || array_bytes(&output.items[index]) != stream->count * stream->stride) {
            return exchange_refuse(gltf->error);
        }
        gltf->unpacked_views[stream->view] = bytes_of_array(&output.items[index]);
    }
    return true;
}

// ---- Draco

static bool want_draco_streams(Gltf *gltf) {
    const json_t *meshes = json_object_get(gltf->root, "meshes");
    for (size_t mesh = 0; mesh < json_array_size(meshes); mesh++) {
        const json_t *primitives = json_object_get(json_array_get(meshes, mesh), "primitives");
        for (size_t index = 0, view; index < json_array_size(primitives); index++) {
            const json_t *draco =
                gltf_extension(json_array_get(primitives, index), "KHR_draco_mesh_compression");
            if (!draco) {
                continue;
            }
            if (!gltf_item(gltf, "bufferViews", json_object_get(draco, "bufferView"), &view)) {
                return FAIL_WITHIN(gltf->error, "meshes[%zu].primitives[%zu]", mesh, index);
            }
            gltf->draco_streams[view].wanted = true;
        }
    }
    return true;
}

// Takes one stream's arrays off the front of the importer's answer.
static bool take_draco_stream(Gltf *gltf, ArrayList *rest, DracoStream *stream) {
    if (rest->count < 2) {
        return exchange_refuse(gltf->error);
    }
    const Array *faces = &rest->items[0], *ids = stream->ids = &rest->items[1];
    if (faces->dtype != DTYPE_UINT32 || ids->dtype != DTYPE_UINT32 || array_count(ids) > rest->count - 2) {
        return exchange_refuse(gltf->error);
    }
    stream->indices = (Accessor){faces->data, array_count(faces), sizeof(uint32_t), 1, DTYPE_UINT32, false};
    const size_t taken = 2 + array_count(ids);
    for (size_t index = 0; index < taken; index++) {
        if (!gltf_unpack(gltf, array_bytes(&rest->items[index]))) {
            return false;
        }
    }
    *rest = (ArrayList){.items = rest->items + taken, .count = rest->count - taken};
    return true;
}

static bool decompress_draco(Gltf *gltf) {
    gltf->draco_streams = gltf_table(gltf, "bufferViews", sizeof(DracoStream));
    if (!gltf->draco_streams || !want_draco_streams(gltf)) {
        return false;
    }
    Decoding decoding = {"draco", .limits = gltf->builder->limits, .pool = gltf->pool};
    const json_t *views = json_object_get(gltf->root, "bufferViews");
    for (size_t view = 0; view < json_array_size(views); view++) {
        Bytes packed;
        if (gltf->draco_streams[view].wanted &&
            !(gltf_range(gltf, json_array_get(views, view), &packed) && gltf_unpack(gltf, packed.size) &&
              add_input(gltf, &decoding, packed))) {
            return FAIL_WITHIN(gltf->error, "bufferViews[%zu]", view);
        }
    }
    ArrayList output = {0};
    bool ok = decoding.input.count == 0 || import_decode(&decoding, &output, gltf->error);
    for (size_t view = 0; ok && view < json_array_size(views); view++) {
        ok =
            !gltf->draco_streams[view].wanted || take_draco_stream(gltf, &output, &gltf->draco_streams[view]);
    }
    return ok;
}

const DracoStream *draco_stream(const Gltf *gltf, const json_t *extension) {
    return &gltf->draco_streams[(size_t)json_number_value(json_object_get(extension, "bufferView"))];
}

bool draco_attribute(Gltf *gltf, const DracoStream *stream, const json_t *id, const json_t *reference,
                     Accessor *accessor) {
    size_t index;
    const json_t *declared = gltf_item(gltf, "accessors", reference, &index);
    if (!declared) {
        return false;
    }
    for (size_t place = 0; place < array_count(stream->ids); place++) {
        const Array *rows = &stream->ids[1 + place];
        if (array_get(stream->ids, place) != json_number_value(id)) {
            continue;
        }
        const size_t size = dtype_size(rows->dtype);
        if (rows->rank != 2 || rows->shape[1] == 0 || rows->shape[1] > UINT8_MAX || size > sizeof(float) ||
            rows->dtype == DTYPE_BOOL) {
            return exchange_refuse(gltf->error);
        }
        const bool normalized =
            json_is_true(json_object_get(declared, "normalized")) && rows->dtype != DTYPE_FLOAT32;
        *accessor = (Accessor){rows->data,     rows->shape[0], rows->shape[1] * size,
                               rows->shape[1], rows->dtype,    normalized};
        return true;
    }
    return GLTF_FAIL(gltf, "the Draco stream has no attribute %g", json_number_value(id));
}

bool gltf_decompress(Gltf *gltf) {
    return decompress_meshopt(gltf) && decompress_draco(gltf);
}
