// Wavefront materials, with the statements that Blender and others have added for roughness and metalness.
#include "protocol/mesh/obj/mtl_read.h"

#include <stdio.h>

#include "protocol/mesh/builder/materials.h"
#include "protocol/mesh/builder/phong.h"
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

// The numbers after an option, but not the last word of the line, which is the file's name.
static void read_option_values(Scanner *scanner, double values[3]) {
    Error ignored;
    Scanner ahead = *scanner;
    double value;
    for (int count = 0; count < 3 && scanner_number(&ahead, &value, &ignored) && scanner_has_word(&ahead);
         count++) {
        values[count] = value;
        *scanner = ahead;
    }
}

// Options such as "-s 1 1 1" and "-clamp on" come before the file's name, which may hold blanks.
static Bytes read_map_options(Scanner *scanner, Texture *map, double *strength) {
    for (;;) {
        Scanner ahead = *scanner;
        const Bytes option = scanner_word(&ahead);
        if (!bytes_start_with(option, "-") || !scanner_has_word(&ahead)) {
            return unquoted(scanner_rest(scanner));
        }
        *scanner = ahead;
        const Bytes word = scanner_word(&ahead);
        const double usual = word_is(option, "-o") ? 0 : 1;
        double values[3] = {usual, usual, usual};
        if (word_is(word, "on") || word_is(word, "off") || word_is(option, "-imfchan") ||
            word_is(option, "-type")) {
            *scanner = ahead;
        } else {
            read_option_values(scanner, values);
        }
        if (word_is(option, "-o")) {
            map->origin = (Vec2){(float)values[0], (float)values[1]};
        } else if (word_is(option, "-s")) {
            map->along_u.x = (float)values[0];
            map->along_v.y = (float)values[1];
        } else if (word_is(option, "-clamp")) {
            map->wrap_u = map->wrap_v = word_is(word, "on") ? WRAP_CLAMP : WRAP_REPEAT;
        } else if (word_is(option, "-bm")) {
            *strength = values[0];
        }
    }
}

static bool read_map(MtlSet *set, const char *library, Bytes keyword, Scanner *scanner, Phong *phong) {
    static const struct {
        const char *keyword;
        PhongMap map;
    } MAPS[] = {{"map_kd", MAP_COLOR},    {"map_ke", MAP_EMISSION}, {"map_d", MAP_OPACITY},
                {"map_ks", MAP_SPECULAR}, {"norm", MAP_NORMAL},     {"map_kn", MAP_NORMAL},
                {"map_bump", MAP_NORMAL}, {"bump", MAP_NORMAL},     {"map_pr", MAP_ROUGHNESS},
                {"map_pm", MAP_METALLIC}};
    for (size_t row = 0; row < COUNT_OF(MAPS); row++) {
        Texture *map = &phong->maps[MAPS[row].map];
        if (word_is(keyword, MAPS[row].keyword) && map->image == NO_IMAGE) {
            double unused;
            const Bytes name =
                read_map_options(scanner, map, MAPS[row].map == MAP_NORMAL ? &phong->normal_scale : &unused);
            return texture_load(set->builder, set->source, library, name, &map->image);
        }
    }
    // "map_Ka" nearly always repeats "map_Kd", and glTF has no ambient colour to lose.
    if (word_is(keyword, "map_ns") || word_is(keyword, "map_refl") || word_is(keyword, "map_tr") ||
        word_is(keyword, "map_ps") || word_is(keyword, "refl") || word_is(keyword, "disp") ||
        word_is(keyword, "decal")) {
        builder_warn(set->builder, "the maps given by %.*s were left out", QUOTED(keyword));
    }
    return true;
}

// "Tr" is the opposite of "d", and counts only where there is no "d".
static void read_value(Bytes keyword, const double values[3], Phong *phong) {
    Color *color = word_is(keyword, "kd")   ? &phong->color
                   : word_is(keyword, "ks") ? &phong->specular
                   : word_is(keyword, "ke") ? &phong->emission
                                            : NULL;
    double *number = word_is(keyword, "ns")   ? &phong->shininess
                     : word_is(keyword, "d")  ? &phong->opacity
                     : word_is(keyword, "ni") ? &phong->ior
                     : word_is(keyword, "pr") ? &phong->roughness
                     : word_is(keyword, "pm") ? &phong->metallic
                                              : NULL;
    if (color == &phong->emission) { // which may be over 1, and is never in bytes
        *color = color_from_channels((double[]){values[0], values[1], values[2], 1}, 1);
    } else if (color) {
        *color = color_from_rgb(values);
    } else if (number) {
        *number = values[0];
    } else if (word_is(keyword, "tr") && phong->opacity < 0) {
        phong->opacity = 1 - values[0];
    }
}

// Reads up to the next "newmtl", and leaves the scanner on the line before it.
static bool read_material(MtlSet *set, const char *library, const char *name, Scanner *scanner,
                          Material *material) {
    Phong phong = phong_blank();
    for (Scanner ahead = *scanner; scanner_find_word(&ahead); scanner_skip_line(&ahead), *scanner = ahead) {
        const Bytes keyword = scanner_word(&ahead);
        if (word_is(keyword, "newmtl")) {
            break;
        }
        Scanner numbers = ahead;
        double values[3];
        int count;
        Error ignored;
        if (scanner_numbers(&numbers, values, 3, &count, &ignored) && count > 0) {
            read_value(keyword, count == 3 ? values : (double[]){values[0], values[0], values[0]}, &phong);
        } else if (word_is(keyword, "kd")) { // "spectral" or "xyz"
            builder_warn(set->builder, "the colour of \"%.100s\" was left out, because it is not RGB", name);
        } else if (set->builder->corner_uvs.count > 0 && !read_map(set, library, keyword, &ahead, &phong)) {
            return false;
        }
    }
    return phong_is_blank(&phong) || phong_convert(set->builder, &phong, name, material);
}

static bool read_library(MtlSet *set, size_t member, bool *defined) {
    MeshBuilder *builder = set->builder;
    const char *library = archive_name(set->source->archive, member);
    Bytes text;
    if (!archive_read(set->source->archive, member, &builder->scratch, &text, builder->error) ||
        !source_recode(&text, &builder->scratch, builder->error)) {
        return FAIL_WITHIN(builder->error, "%.100s", library);
    }
    for (Scanner scanner = scanner_open(text); scanner_find_word(&scanner); scanner_skip_line(&scanner)) {
        char key[NAME_SIZE];
        const json_t *number = word_is(scanner_word(&scanner), "newmtl")
                                   ? json_object_get(set->numbers, key_of(scanner_rest(&scanner), key))
                                   : NULL;
        if (!number) {
            continue;
        }
        defined[json_integer_value(number)] = true;
        if (!read_material(set, library, key, &scanner,
                           &builder->asset.materials[json_integer_value(number)])) {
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
