#include "protocol/mesh/gltf/document.h"

#include <float.h>
#include <nettle/base64.h>

#include "kernels/base/stop.h"
#include "protocol/mesh/syntax/scanner.h"
#include "protocol/text/json.h"
#include "protocol/text/words.h"

// Those that are read, and those that change nothing which a viewer shows.
static const char *const UNDERSTOOD[] = {"EXT_mesh_gpu_instancing",
                                         "EXT_meshopt_compression",
                                         "EXT_texture_webp",
                                         "KHR_draco_mesh_compression",
                                         "KHR_lights_punctual",
                                         "KHR_materials_clearcoat",
                                         "KHR_materials_emissive_strength",
                                         "KHR_materials_ior",
                                         "KHR_materials_pbrSpecularGlossiness",
                                         "KHR_materials_sheen",
                                         "KHR_materials_specular",
                                         "KHR_materials_transmission",
                                         "KHR_materials_unlit",
                                         "KHR_materials_variants",
                                         "KHR_materials_volume",
                                         "KHR_mesh_quantization",
                                         "KHR_meshopt_compression",
                                         "KHR_node_visibility",
                                         "KHR_texture_transform",
                                         "KHR_xmp",
                                         "KHR_xmp_json_ld",
                                         NULL};

// Without one of these the shape is still right, so it costs a warning even where the file requires it.
static const char *const COSMETIC_PREFIXES[] = {"KHR_materials_", "KHR_texture_", "EXT_texture_",
                                                "MSFT_texture_",  "KHR_lights_",  "EXT_lights_",
                                                "KHR_animation_", "KHR_technique"};

// ---- Limits

bool gltf_unpack(Gltf *gltf, uint64_t bytes) {
    const uint64_t most = gltf->builder->limits->max_upload;
    gltf->unpacked_bytes += min_u64(bytes, most + 1);
    return gltf->unpacked_bytes <= most ||
           FAIL(gltf->error, ERROR_TOO_LARGE, "the file unpacks to more than %" PRIu64 " bytes (max-upload)",
                most);
}

bool gltf_work(Gltf *gltf, uint64_t steps) {
    const uint64_t most = gltf->builder->limits->max_work;
    gltf->work += min_u64(steps, most + 1);
    return (gltf->work <= most ||
            FAIL(gltf->error, ERROR_WORK_LIMIT,
                 "its morph targets, variants and keys take more than %" PRIu64 " steps to read (max-work)",
                 most)) &&
           stop_check(gltf->error);
}

// ---- JSON

static bool is_whole(const json_t *value) {
    const double number = json_number_value(value);
    return json_is_number(value) && number >= 0 && number <= 0x1p40 && number == floor(number);
}

static const json_t *given(const json_t *object, const char *name) {
    const json_t *value = json_object_get(object, name);
    return json_is_null(value) ? NULL : value;
}

void *gltf_table(Gltf *gltf, const char *list, size_t item_size) {
    return pool_zeroed(gltf->pool, gltf_list_size(gltf, list), item_size, gltf->error);
}

const json_t *gltf_item_of(Gltf *gltf, const json_t *items, const char *list, const json_t *reference,
                           size_t *index) {
    *index = is_whole(reference) ? (size_t)json_number_value(reference) : 0;
    const json_t *item = json_array_get(items, *index);
    if (!is_whole(reference)) {
        error_set(gltf->error, ERROR_UNREADABLE, "an index into %s is missing, or is no whole number from 0",
                  list);
    } else if (!item) {
        error_set(gltf->error, ERROR_UNREADABLE, "%s[%zu] does not exist; there are %zu", list, *index,
                  json_array_size(items));
    } else if (!json_is_object(item)) {
        error_set(gltf->error, ERROR_UNREADABLE, "%s[%zu] is %s; it must be an object", list, *index,
                  json_kind(item));
    } else {
        return item;
    }
    return NULL;
}

const json_t *gltf_item(Gltf *gltf, const char *list, const json_t *reference, size_t *index) {
    return gltf_item_of(gltf, json_object_get(gltf->root, list), list, reference, index);
}

bool gltf_whole(Gltf *gltf, const json_t *object, const char *name, uint64_t *value) {
    const json_t *member = given(object, name);
    if (member && !is_whole(member)) {
        return GLTF_FAIL(gltf, "%s must be a whole number from 0 to 2^40", name);
    }
    *value = member ? (uint64_t)json_number_value(member) : *value;
    return true;
}

bool gltf_numbers(Gltf *gltf, const json_t *object, const char *name, double *values, size_t count) {
    const json_t *member = given(object, name);
    for (size_t index = 0; member && index < count; index++) {
        const json_t *number = count == 1 ? member : json_array_get(member, index);
        if (!json_is_number(number)) {
            return count == 1 ? GLTF_FAIL(gltf, "%s must be a number", name)
                              : GLTF_FAIL(gltf, "%s must be a list of %zu numbers", name, count);
        }
        values[index] = json_number_value(number);
    }
    return true;
}

bool gltf_floats(Gltf *gltf, const json_t *object, const char *name, float *values, size_t count) {
    double wide[4] = {0};
    if (!gltf_numbers(gltf, object, name, wide, count)) {
        return false;
    }
    for (size_t index = 0; given(object, name) && index < count; index++) {
        values[index] = (float)clamp_f64(wide[index], -FLT_MAX, FLT_MAX);
    }
    return true;
}

static Bytes text_of(const json_t *string) {
    return bytes_of(json_is_string(string) ? json_string_value(string) : "", json_string_length(string));
}

Bytes gltf_text(const json_t *object, const char *name) {
    return text_of(json_object_get(object, name));
}

int gltf_choice(Gltf *gltf, const json_t *object, const char *name, const char *const *choices,
                int fallback) {
    const Bytes word = gltf_text(object, name);
    const int choice =
        given(object, name) ? words_find(choices, (const char *)word.data, word.size) : fallback;
    if (choice < 0) {
        error_set(gltf->error, ERROR_UNREADABLE, "%s is \"%.*s\"; it must be one of %s", name, QUOTED(word),
                  words_of(choices).text);
    }
    return choice;
}

// ---- Bytes

bool gltf_is_data_uri(Bytes uri) {
    return bytes_start_with(uri, "data:");
}

bool gltf_decode_data_uri(Gltf *gltf, Bytes uri, Bytes *content) {
    static const char MARK[] = ";base64,";
    const char *mark = memmem(uri.data, uri.size, MARK, strlen(MARK));
    if (!mark) {
        return GLTF_FAIL(gltf, "its data URI is not base64");
    }
    const char *coded = mark + strlen(MARK);
    const size_t length = (const char *)uri.data + uri.size - coded;
    uint8_t *bytes = pool_alloc(gltf->pool, BASE64_DECODE_LENGTH(length), 1, gltf->error);
    struct base64_decode_ctx decoder;
    base64_decode_init(&decoder);
    content->data = bytes;
    return bytes && (base64_decode_update(&decoder, &content->size, bytes, length, coded) ||
                     GLTF_FAIL(gltf, "its data URI has a character that base64 does not"));
}

static bool load_buffer(Gltf *gltf, const json_t *buffer, size_t index, Bytes *content) {
    const MeshSource *source = gltf->source;
    const Bytes uri = gltf_text(buffer, "uri");
    if (uri.size == 0) {
        *content = index == 0 ? gltf->binary_chunk : (Bytes){0};
        return content->data || GLTF_FAIL(gltf, "it has no uri, and the file has no binary chunk for it");
    }
    if (gltf_is_data_uri(uri)) {
        return gltf_decode_data_uri(gltf, uri, content);
    }
    const size_t member = archive_find(source->archive, source->name, uri);
    return member == NO_MEMBER
               ? GLTF_FAIL(gltf, "the buffer \"%.*s\" is missing%s", QUOTED_PATH(uri), source_advice(source))
               : archive_read(source->archive, member, gltf->pool, content, gltf->error);
}

bool gltf_range(Gltf *gltf, const json_t *object, Bytes *bytes) {
    size_t index;
    uint64_t offset = 0, length = 0;
    const json_t *buffer = gltf_item(gltf, "buffers", json_object_get(object, "buffer"), &index);
    if (!buffer || !gltf_whole(gltf, object, "byteOffset", &offset) ||
        !gltf_whole(gltf, object, "byteLength", &length)) {
        return false;
    }
    Bytes content = gltf->buffers[index];
    if (!content.data && !load_buffer(gltf, buffer, index, &content)) {
        return FAIL_WITHIN(gltf->error, "buffers[%zu]", index);
    }
    gltf->buffers[index] = content;
    if (offset + length > content.size) {
        return GLTF_FAIL(
            gltf, "it ends at byte %" PRIu64 " of buffers[%zu], which has %zu; the file may be truncated",
            offset + length, index, content.size);
    }
    *bytes = bytes_of(content.data + offset, length);
    return true;
}

bool gltf_view(Gltf *gltf, const json_t *reference, Bytes *bytes, uint64_t *stride) {
    size_t index;
    const json_t *view = gltf_item(gltf, "bufferViews", reference, &index);
    if (!view) {
        return false;
    }
    *bytes = gltf->unpacked_views[index];
    *stride = 0;
    return (gltf_whole(gltf, view, "byteStride", stride) && (bytes->data || gltf_range(gltf, view, bytes))) ||
           FAIL_WITHIN(gltf->error, "bufferViews[%zu]", index);
}

// ---- Opening

typedef struct ChunkHeader {
    uint32_t size;
    char type[4];
} ChunkHeader;

// The chunk at `offset`, if it is of that type. One that runs past the file's end is cut there.
static Bytes chunk_at(Bytes file, size_t offset, const char *type) {
    ChunkHeader header;
    if (offset + sizeof header > file.size) {
        return (Bytes){0};
    }
    memcpy(&header, file.data + offset, sizeof header);
    offset += sizeof header;
    return memcmp(header.type, type, sizeof header.type) == 0
               ? bytes_of(file.data + offset, min_u64(header.size, file.size - offset))
               : (Bytes){0};
}

static bool open_glb(Gltf *gltf, Bytes file, Bytes *text) {
    struct {
        uint32_t magic, version, size;
    } header;
    if (file.size < sizeof header + sizeof(ChunkHeader)) {
        return GLTF_FAIL(gltf, "the file is truncated within its header");
    }
    memcpy(&header, file.data, sizeof header);
    if (header.version != 2) {
        return FAIL(gltf->error, ERROR_UNSUPPORTED, "this is version %" PRIu32 "; save it as glTF 2.0",
                    header.version);
    }
    if (header.size > file.size) {
        return GLTF_FAIL(gltf, "the header counts more bytes than the file's %zu; it is truncated",
                         file.size);
    }
    *text = chunk_at(file, sizeof header, "JSON");
    if (!text->data) {
        return GLTF_FAIL(gltf, "the chunk at byte %zu is not the JSON", sizeof header);
    }
    // Some writers do not pad the JSON to four bytes, and some do not count its padding.
    const size_t end = text->data + text->size - file.data;
    gltf->binary_chunk = chunk_at(file, end, "BIN");
    if (!gltf->binary_chunk.data) {
        gltf->binary_chunk = chunk_at(file, end + -end % 4, "BIN");
    }
    return true;
}

static bool is_understood(Bytes name) {
    return words_find(UNDERSTOOD, (const char *)name.data, name.size) >= 0;
}

static void note_extension(Gltf *gltf, Bytes name) {
    if (bytes_equal(name, bytes_of_text("KHR_texture_basisu"))) {
        builder_warn(gltf->builder,
                     "KTX2 textures (KHR_texture_basisu) are not read, and were left out unless "
                     "the file has others in their place; save them as PNG, JPEG or WebP");
    } else if (!is_understood(name)) {
        builder_warn(gltf->builder, "the extension %.*s is not read, and was left out", QUOTED(name));
    }
}

static void note_extensions_of(Gltf *gltf, const json_t *object) {
    json_t *extensions = json_object_get(object, "extensions");
    for (void *entry = json_object_iter(extensions); entry;
         entry = json_object_iter_next(extensions, entry)) {
        note_extension(gltf, bytes_of_text(json_object_iter_key(entry)));
    }
}

static bool check_extensions(Gltf *gltf) {
    const json_t *required = json_object_get(gltf->root, "extensionsRequired");
    for (size_t index = 0; index < json_array_size(required); index++) {
        const Bytes name = text_of(json_array_get(required, index));
        bool harmless = is_understood(name);
        for (size_t row = 0; row < COUNT_OF(COSMETIC_PREFIXES); row++) {
            harmless |= bytes_start_with(name, COSMETIC_PREFIXES[row]);
        }
        if (!harmless) {
            return FAIL(gltf->error, ERROR_UNSUPPORTED,
                        "the file needs the extension %.*s, which is not read; save it without",
                        QUOTED(name));
        }
        note_extension(gltf, name);
    }
    const json_t *used = json_object_get(gltf->root, "extensionsUsed");
    for (size_t index = 0; index < json_array_size(used); index++) {
        note_extension(gltf, text_of(json_array_get(used, index)));
    }
    // Not every writer lists what it uses.
    note_extensions_of(gltf, gltf->root);
    static const char *const LISTS[] = {"materials", "textures", "nodes"};
    for (size_t row = 0; row < COUNT_OF(LISTS); row++) {
        const json_t *items = json_object_get(gltf->root, LISTS[row]);
        for (size_t index = 0; index < json_array_size(items); index++) {
            note_extensions_of(gltf, json_array_get(items, index));
        }
    }
    return true;
}

bool gltf_open(const MeshSource *source, MeshBuilder *builder, Gltf *gltf) {
    *gltf = (Gltf){.source = source, .builder = builder, .pool = &builder->scratch, .error = builder->error};
    Bytes text = source->file;
    if (bytes_start_with(text, "glTF") && !open_glb(gltf, source->file, &text)) {
        return false;
    }
    // `extras` may hold any integer, and some writers pad the text with NULs.
    gltf->root = json_read_with(text, JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL | JSON_DISABLE_EOF_CHECK,
                                gltf->pool, gltf->error);
    if (!gltf->root) {
        return false;
    }
    const Bytes version = gltf_text(json_object_get(gltf->root, "asset"), "version");
    if (!bytes_start_with(version, "2")) {
        return FAIL(gltf->error, ERROR_UNSUPPORTED, "asset.version is %.20s; save it as glTF 2.0",
                    version.size ? (const char *)version.data : "missing");
    }
    gltf->buffers = gltf_table(gltf, "buffers", sizeof(Bytes));
    gltf->unpacked_views = gltf_table(gltf, "bufferViews", sizeof(Bytes));
    return gltf->buffers && gltf->unpacked_views && check_extensions(gltf);
}
