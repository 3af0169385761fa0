#include "protocol/mesh/source/source.h"

#include <iconv.h>
#include <strings.h>

#include "protocol/mesh/readers.h"
#include "protocol/mesh/syntax/scanner.h"

// Where a zip has one model in several formats, the earliest here is taken: it keeps the most.
static const char *const EXTENSIONS[] = {".glb", ".gltf", ".3mf", ".obj", ".fbx",
                                         ".dae", ".ply",  ".off", ".stl"};

bool source_recode(Bytes *text, Pool *pool, Error *error) {
    if (!(bytes_start_with(*text, "\xFF\xFE") || bytes_start_with(*text, "\xFE\xFF")) ||
        stl_size_matches(*text)) {
        return true;
    }
    size_t left = text->size, room = left / 2 * 3;
    char *from = (char *)text->data, *start = pool_alloc(pool, room, 1, error), *to = start;
    if (!start) {
        return false;
    }
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1) {
        return FAIL(error, ERROR_UNSUPPORTED, "this system cannot read UTF-16; save the file as UTF-8");
    }
    iconv(converter, &from, &left, &to, &room);
    iconv_close(converter);
    const size_t stopped_at = text->size - left;
    *text = bytes_of(start, to - start);
    return left == 0 || FAIL(error, ERROR_UNREADABLE, "the UTF-16 text is damaged at byte %zu", stopped_at);
}

static bool take_file(Bytes file, MeshBuilder *builder, MeshSource *source) {
    source->file = file;
    return source_recode(&source->file, &builder->scratch, builder->error) &&
           kind_of_file(source->file, &source->kind, builder->error);
}

// The place of a member's extension in EXTENSIONS, or past its end. macOS adds a "._" twin of each file.
static size_t rank_of(const char *path) {
    const char *extension = strrchr(path, '.');
    const bool twin = strncmp(path, "._", 2) == 0 || strstr(path, "/._");
    size_t rank = 0;
    while (rank < COUNT_OF(EXTENSIONS) &&
           (twin || !extension || strcasecmp(extension, EXTENSIONS[rank]) != 0)) {
        rank++;
    }
    return rank;
}

static Bytes stem_of(const char *path) {
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    return bytes_of(name, strrchr(name, '.') - name);
}

static bool choose_model(const Archive *archive, MeshBuilder *builder, size_t *chosen) {
    const char *best = NULL;
    size_t models = 0;
    for (size_t member = 0; member < archive_count(archive); member++) {
        const char *name = archive_name(archive, member);
        if (rank_of(name) == COUNT_OF(EXTENSIONS)) {
            continue;
        }
        if (best && (!bytes_equal(stem_of(name), stem_of(best)) || rank_of(name) == rank_of(best))) {
            return FAIL(builder->error, ERROR_INVALID,
                        "the zip holds more than one model, \"%.100s\" and \"%.100s\"; send one at a time",
                        best, name);
        }
        models++;
        if (!best || rank_of(name) < rank_of(best)) {
            best = name;
            *chosen = member;
        }
    }
    if (models > 1) {
        builder_warn(builder, "the zip holds the model in %zu formats; \"%.100s\" was read", models, best);
    }
    return best ||
           FAIL(builder->error, ERROR_UNSUPPORTED,
                "the zip holds no model; it needs one file of " MESH_KIND_LIST ", by its usual extension");
}

static bool open_zip(MeshBuilder *builder, MeshSource *source) {
    source->archive = archive_open(source->file, builder->limits, &builder->scratch, builder->error);
    if (source->archive && is_3mf_package(source->archive)) {
        source->kind = KIND_3MF;
    }
    return source->archive != NULL;
}

static bool take_member(size_t member, MeshBuilder *builder, MeshSource *source) {
    Bytes file;
    if (!archive_read(source->archive, member, &builder->scratch, &file, builder->error) ||
        !take_file(file, builder, source) || (source->kind == KIND_ZIP && !open_zip(builder, source))) {
        return false;
    }
    return source->kind != KIND_ZIP || FAIL(builder->error, ERROR_UNSUPPORTED, "this is a zip within a zip");
}

bool source_open(Bytes upload, MeshBuilder *builder, MeshSource *source) {
    *source = (MeshSource){.name = ""};
    if (!take_file(upload, builder, source) || (source->kind == KIND_ZIP && !open_zip(builder, source))) {
        return false;
    }
    if (source->kind != KIND_ZIP) {
        return true;
    }
    size_t member = NO_MEMBER;
    if (!choose_model(source->archive, builder, &member)) {
        return false;
    }
    source->name = archive_name(source->archive, member);
    return take_member(member, builder, source) || source_blame(source, builder->error);
}

const char *source_advice(const MeshSource *source) {
    return source->archive ? " from the zip" : "; upload it with the model, in one zip";
}

size_t source_find(const MeshSource *source, const char *beside, const char *what, Bytes name,
                   MeshBuilder *builder) {
    const size_t member = archive_find(source->archive, beside, name);
    if (member == NO_MEMBER) {
        builder_warn(builder, "the %s \"%.*s\" is missing%s", what, QUOTED_PATH(name), source_advice(source));
    }
    return member;
}

bool source_blame(const MeshSource *source, Error *error) {
    return FAIL_WITHIN(error, "%.100s", *source->name ? source->name : kind_name(source->kind));
}
