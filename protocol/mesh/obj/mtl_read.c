// Of a Wavefront material, the diffuse colour and its texture are kept.
#include "protocol/mesh/obj/mtl_read.h"

#include <stdio.h>

#include "protocol/mesh/builder/materials.h"
#include "protocol/mesh/builder/texture.h"
#include "protocol/mesh/syntax/scanner.h"
#include "protocol/text/json.h"

enum { NAME_SIZE = 256, MOST_LIBRARIES = 1024 };

// The mark of a material that no library has given a look yet.
static bool is_blank(const Material *material) {
    return material->opacity == 0;
}

static bool add_library(MtlSet *set, Bytes name) {
    const size_t member = source_find(set->source, set->source->name, "material library", name, set->builder);
    bool known = member == NO_MEMBER;
    for (size_t index = 0; !known && index < set->library_count; index++) {
        known = set->libraries[index] == member;
    }
    if (known) {
        return true;
    }
    if (set->library_count == MOST_LIBRARIES) {
        return FAIL(set->builder->error, ERROR_TOO_LARGE, "there are more than %d material libraries",
                    MOST_LIBRARIES);
    }
    if (!POOL_RESERVE(&set->builder->scratch, set->libraries, set->library_capacity, set->library_count + 1,
                      set->builder->error)) {
        return false;
    }
    set->libraries[set->library_count++] = member;
    return true;
}

// The format parts names with blanks, but exporters write names that have blanks. So a name runs to ".mtl".
bool mtl_name_libraries(MtlSet *set, Bytes names) {
    Scanner scanner = scanner_open(names);
    while (scanner_has_word(&scanner)) {
        const char *first = scanner.at;
        Bytes word;
        do {
            word = scanner_word(&scanner);
        } while (!(word.size >= 4 && word_is(bytes_of(word.data + word.size - 4, 4), ".mtl")) &&
                 scanner_has_word(&scanner));
        if (!add_library(set, unquoted(bytes_of(first, scanner.at - first)))) {
            return false;
        }
    }
    return true;
}

static const char *key_of(Bytes name, char key[NAME_SIZE]) {
    snprintf(key, NAME_SIZE, "%.*s", (int)min_u64(name.size, NAME_SIZE - 1), (const char *)name.data);
    return key;
}

bool mtl_use(MtlSet *set, Bytes name, uint32_t *material) {
    MeshBuilder *builder = set->builder;
    *material = NO_MATERIAL;
    if (!set->source->archive || name.size == 0) {
        return true;
    }
    if (!set->numbers) {
        set->numbers = json_keep(&builder->scratch, json_object(), builder->error);
    }
    char key[NAME_SIZE];
    const json_t *known = json_object_get(set->numbers, key_of(name, key));
    *material = known ? json_integer_value(known) : builder->asset.material_count;
    return known || (set->numbers && builder_add_material(builder, material_of_color((Color){0})) &&
                     builder_index(builder, set->numbers, key, *material));
}

// Options such as "-s 1 1 1" and "-clamp on" come before the file's name, which may hold blanks.
static Bytes read_map_name(Scanner *scanner) {
    for (bool in_options = false;;) {
        Scanner ahead = *scanner;
        const Bytes word = scanner_word(&ahead);
        const char *first = (const char *)word.data;
        double number;
        const bool is_value = number_parse(first, first + word.size, &number) == first + word.size ||
                              word_is(word, "on") || word_is(word, "off");
        if (!scanner_has_word(&ahead) || !(bytes_start_with(word, "-") || (in_options && is_value))) {
            return unquoted(scanner_rest(scanner));
        }
        in_options = true;
        *scanner = ahead;
    }
}

// A texture takes the colour's place, as in the programs that write these files: beside one, they leave "Kd"
// at any value, black included.
static bool read_look(MtlSet *set, const char *library, Bytes keyword, Scanner *scanner, Material *material) {
    int32_t *image = &material->textures[SLOT_COLOR].image;
    if (word_is(keyword, "map_kd") && set->builder->corner_uvs.count > 0) {
        if (!texture_load(set->builder, set->source, library, read_map_name(scanner), image)) {
            return false;
        }
        if (*image != NO_IMAGE) {
            material->color = linear_of_color(WHITE);
            material->opacity = 1;
        }
    }
    double rgb[3];
    int count;
    Error ignored; // "Kd spectral" and "Kd xyz" are left out
    if (word_is(keyword, "kd") && *image == NO_IMAGE && scanner_numbers(scanner, rgb, 3, &count, &ignored) &&
        count > 0) {
        *material = material_of_color(color_from_rgb(count == 3 ? rgb : (double[]){rgb[0], rgb[0], rgb[0]}));
    }
    return true;
}

static bool read_library(MtlSet *set, size_t member, bool *defined) {
    MeshBuilder *builder = set->builder;
    const char *library = archive_name(set->source->archive, member);
    Bytes text;
    if (!archive_read(set->source->archive, member, &builder->scratch, &text, builder->error) ||
        !source_recode(&text, &builder->scratch, builder->error)) {
        return FAIL_WITHIN(builder->error, "%.100s", library);
    }
    Material *material = NULL;
    for (Scanner scanner = scanner_open(text); scanner_find_word(&scanner); scanner_skip_line(&scanner)) {
        const Bytes keyword = scanner_word(&scanner);
        if (word_is(keyword, "newmtl")) {
            char key[NAME_SIZE];
            const json_t *number = json_object_get(set->numbers, key_of(scanner_rest(&scanner), key));
            material = number ? &builder->asset.materials[json_integer_value(number)] : NULL;
            if (number) {
                defined[json_integer_value(number)] = true;
            }
        } else if (material && !read_look(set, library, keyword, &scanner, material)) {
            return false;
        }
    }
    return true;
}

// Faces whose material has no look get none, and so the renderer's own colour.
static void drop_blank_materials(MeshBuilder *builder) {
    uint32_t *materials = builder->face_materials.items;
    bool any = false;
    for (size_t face = 0; face < builder->face_materials.count; face++) {
        if (materials[face] != NO_MATERIAL && is_blank(&builder->asset.materials[materials[face]])) {
            materials[face] = NO_MATERIAL;
        }
        any |= materials[face] != NO_MATERIAL;
    }
    if (!any) {
        builder->face_materials.count = builder->asset.material_count = builder->asset.image_count = 0;
    }
}

bool mtl_finish(MtlSet *set) {
    MeshBuilder *builder = set->builder;
    if (!set->numbers) {
        return true;
    }
    bool *defined =
        pool_zeroed(&builder->scratch, builder->asset.material_count, sizeof(bool), builder->error);
    if (!defined) {
        return false;
    }
    for (size_t index = 0; index < set->library_count; index++) {
        if (!read_library(set, set->libraries[index], defined)) {
            return false;
        }
    }
    for (void *entry = json_object_iter(set->numbers); entry;
         entry = json_object_iter_next(set->numbers, entry)) {
        if (set->library_count > 0 && !defined[json_integer_value(json_object_iter_value(entry))]) {
            builder_warn(builder, "no library defines the material \"%s\"", json_object_iter_key(entry));
        }
    }
    drop_blank_materials(builder);
    return true;
}
