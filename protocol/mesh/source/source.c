#include "protocol/mesh/source/source.h"

#include <iconv.h>
#include <stdio.h>
#include <strings.h>

#include "protocol/mesh/readers.h"
#include "protocol/mesh/syntax/scanner.h"
#include "protocol/text/json.h"
#include "protocol/volumes/volume.h"

// Where a zip has one model in several formats, the earliest here is taken: it keeps the most.
static const char *const EXTENSIONS[] = {".glb", ".gltf", ".3mf", ".obj",  ".fbx", ".dae", ".ms3d",
                                         ".ply", ".off",  ".stl", ".step", ".stp", ".xyz", ".pts"};

// Models that are not read. They are named in a warning, or in the refusal of a zip that holds no other.
static const char OTHER_EXTENSIONS[] =
    ".amf .blend .usdc .usda .ifc .dcm .nii .3ds .igs .iges .las .laz "
    ".e57 .3dm .skp .max .x3d .wrl .dxf .dwg .usd .usdz .sldprt .f3d .zip .rar .7z ";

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

bool source_is_model_name(const char *path) {
    return rank_of(path) < COUNT_OF(EXTENSIONS);
}

Bytes source_stem(const char *path) {
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    return bytes_of(name, strrchr(name, '.') - name);
}

static bool open_zip(MeshBuilder *builder, MeshSource *source) {
    source->archive = archive_open(source->file, builder->limits, &builder->scratch, builder->error);
    if (source->archive && is_3mf_package(source->archive)) {
        source->kind = KIND_3MF;
    }
    return source->archive != NULL;
}

bool source_open(Bytes upload, MeshBuilder *builder, MeshSource *source) {
    *source = (MeshSource){.name = ""};
    return take_file(upload, builder, source) && (source->kind != KIND_ZIP || open_zip(builder, source));
}

bool source_open_member(const MeshSource *zip, size_t member, MeshBuilder *builder, MeshSource *source) {
    *source = *zip;
    source->name = archive_name(zip->archive, member);
    Bytes file;
    return (archive_read(zip->archive, member, &builder->scratch, &file, builder->error) &&
            take_file(file, builder, source) && (source->kind != KIND_ZIP || open_zip(builder, source)) &&
            (source->kind != KIND_ZIP || FAIL(builder->error, ERROR_UNSUPPORTED,
                                              "this is a zip within a zip; send the inner one alone"))) ||
           source_blame(source, builder->error);
}

static bool is_other_model(const char *path) {
    char extension[16];
    snprintf(extension, sizeof extension, "%s ", strrchr(path, '.') ? strrchr(path, '.') : "?");
    return strcasestr(OTHER_EXTENSIONS, extension) && !strstr(path, "/._");
}

static bool refuse_zip(const MeshSource *zip, MeshBuilder *builder) {
    if (!kind_check_not_volume(zip->file, builder->error)) {
        return false;
    }
    for (size_t member = 0; member < archive_count(zip->archive); member++) {
        if (is_other_model(archive_name(zip->archive, member))) {
            if (!source_open_member(zip, member, builder, &(MeshSource){0})) {
                return false;
            }
            break;
        }
    }
    return volume_check_zip(zip->file, &builder->scratch, builder->error) &&
           FAIL(builder->error, ERROR_UNSUPPORTED,
                "the zip holds no model; it needs a file of " MESH_KIND_LIST ", by its usual extension");
}

bool source_list_models(const MeshSource *zip, MeshBuilder *builder, size_t **members, size_t *count) {
    const size_t all = archive_count(zip->archive);
    json_t *best_ranks = json_keep(&builder->scratch, json_object(), builder->error); // by stem
    *members = best_ranks ? pool_alloc(&builder->scratch, all, sizeof **members, builder->error) : NULL;
    *count = 0;
    for (size_t step = 0; *members && step < 2 * all; step++) {
        const size_t member = step < all ? step : step - all;
        const char *name = archive_name(zip->archive, member);
        const size_t rank = rank_of(name);
        if (rank == COUNT_OF(EXTENSIONS)) {
            if (step < all && is_other_model(name)) {
                builder_warn(builder, "\"%.100s\" was left out: its format is not read", name);
            }
            continue;
        }
        char stem[256];
        snprintf(stem, sizeof stem, "%.*s", QUOTED_PATH(source_stem(name)));
        const json_t *best = json_object_get(best_ranks, stem);
        const size_t best_rank = best ? (size_t)json_integer_value(best) : SIZE_MAX;
        if (step < all && rank < best_rank && !builder_index(builder, best_ranks, stem, rank)) {
            return false;
        }
        if (step >= all && rank == best_rank) {
            (*members)[(*count)++] = member;
        } else if (step >= all && best_rank < rank) {
            builder_warn(builder, "the zip holds a model in several formats; \"%s%s\" was read", stem,
                         EXTENSIONS[best_rank]);
        }
    }
    return *members && (*count > 0 || refuse_zip(zip, builder));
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
