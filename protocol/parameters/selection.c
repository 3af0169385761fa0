#include "protocol/parameters/selection.h"

#include <stdio.h>
#include <stdlib.h>

#include "protocol/text/json.h"
#include "protocol/text/words.h"

enum { MOST_DIGITS = 9 };

// ---- Reading.

static bool read_one(const ParamReader *reader, json_t *value, const char *path, void *target, Error *error) {
    NameOrNumber *one = target;
    *one = (NameOrNumber){.given = true};
    if (json_is_string(value)) {
        one->name = pool_text(reader->pool, json_string_value(value), json_string_length(value), error);
        return one->name != NULL;
    }
    const double number = json_is_number(value) ? json_number_value(value) : -1;
    if (!(number >= 0 && number <= INT32_MAX && number == floor(number))) {
        return FAIL(error, ERROR_INVALID,
                    "%s takes a name, or a whole number that is not negative. Put a name that looks like "
                    "another value in double quotes",
                    path);
    }
    one->number = (uint32_t)number;
    return true;
}

static bool read_several(const ParamReader *reader, json_t *value, const char *path, void *target,
                         Error *error) {
    NamesOrNumbers *list = target;
    list->count = json_is_array(value) ? json_array_size(value) : 1;
    if (list->count == 0) {
        return FAIL(error, ERROR_INVALID, "%s is empty; leave it out to keep all", path);
    }
    list->items = pool_alloc(reader->pool, list->count, sizeof *list->items, error);
    bool ok = list->items != NULL;
    for (size_t index = 0; ok && index < list->count; index++) {
        ok = read_one(reader, json_is_array(value) ? json_array_get(value, index) : value, path,
                      &list->items[index], error);
    }
    return ok;
}

#define ONE_SCHEMA "{\"anyOf\":[{\"type\":\"string\"},{\"type\":\"integer\",\"minimum\":0}]}"

const ParamCustom NAME_OR_NUMBER_PARAM = {read_one, ONE_SCHEMA};
const ParamCustom NAMES_OR_NUMBERS_PARAM = {read_several, "{\"anyOf\":[" ONE_SCHEMA
                                                          ",{\"type\":\"array\",\"items\":" ONE_SCHEMA "}]}"};

// ---- Looking up.

// The number that a text of digits stands for, or else UINT32_MAX.
static uint32_t number_in(const char *text, size_t length) {
    return length > 0 && length <= MOST_DIGITS && strspn(text, "0123456789") == length
               ? (uint32_t)strtoul(text, NULL, 10)
               : UINT32_MAX;
}

static void list_name(Words *words, uint32_t number, const char *name) {
    char entry[80];
    snprintf(entry, sizeof entry, *name ? "%u \"%.60s\"" : "%u", number, name);
    words_add(words, entry);
}

// `known` lists what the mesh has of this `noun`.
static bool refuse(const char *param, const char *noun, NameOrNumber sought, const Words *known,
                   Error *error) {
    char text[80];
    if (sought.name) {
        snprintf(text, sizeof text, "\"%.60s\"", sought.name);
    } else {
        snprintf(text, sizeof text, "%u", sought.number);
    }
    return FAIL(error, ERROR_INVALID, "%s: the mesh has no %s %s; it has %s", param, noun, text,
                known->length ? known->text : "none");
}

bool pose_choice_find(const PoseChoice *choice, const Asset *asset, Moment *moment, Error *error) {
    const Rig *rig = &asset->rig;
    const char *name = choice->animation.name;
    *moment = (Moment){NO_CLIP, 0};
    if (!choice->animation.given) {
        return isnan(choice->time) || FAIL(error, ERROR_INVALID, "time needs animation, a name or a number");
    }
    uint32_t clip = name ? number_in(name, strlen(name)) : choice->animation.number;
    for (uint32_t named = rig->clip_count; name && named-- > 0;) {
        clip = strcmp(rig->clip_names[named], name) == 0 ? named : clip;
    }
    if (clip >= rig->clip_count) {
        Words known = {0};
        for (uint32_t listed = 0; listed < rig->clip_count; listed++) {
            list_name(&known, listed, rig->clip_names[listed]);
        }
        return refuse("animation", "animation", choice->animation, &known, error);
    }
    *moment =
        (Moment){(int32_t)clip, choice->time > 0 ? min_f64(choice->time, rig->clips[clip].duration) : 0};
    return true;
}

static bool flag_number(const Mesh *mesh, uint32_t number, bool *kept) {
    if (number < mesh->part_count) {
        kept[number] = true;
    }
    return number < mesh->part_count;
}

// All the parts that have this name, or else the one that has it as its number.
static bool flag_name(const Mesh *mesh, const char *name, size_t length, bool *kept) {
    bool found = false;
    for (uint32_t part = 0; part < mesh->part_count; part++) {
        const char *own = mesh->parts[part].name;
        if (strncmp(own, name, length) == 0 && own[length] == '\0') {
            kept[part] = found = true;
        }
    }
    return found || flag_number(mesh, number_in(name, length), kept);
}

static bool refuse_part(const Mesh *mesh, NameOrNumber sought, Error *error) {
    Words known = {0};
    for (uint32_t part = 0; part < mesh->part_count; part++) {
        list_name(&known, part, mesh->parts[part].name);
    }
    return refuse("parts", "part", sought, &known, error);
}

// A text that is no part's name is a list with commas, as a query string gives it.
static bool flag_text(const Mesh *mesh, const char *text, bool *kept, Error *error) {
    if (flag_name(mesh, text, strlen(text), kept)) {
        return true;
    }
    for (size_t length; !stop_is_asked(stop_heeded); text += length + 1) {
        length = strcspn(text, ",");
        if (!flag_name(mesh, text, length, kept)) {
            char name[80];
            snprintf(name, sizeof name, "%.*s", (int)min_u64(length, sizeof name), text);
            return refuse_part(mesh, (NameOrNumber){.name = name}, error);
        }
        if (text[length] == '\0') {
            break;
        }
    }
    return true;
}

static bool flag_parts(const NamesOrNumbers *parts, const Mesh *mesh, bool *kept, Error *error) {
    for (const NameOrNumber *sought = parts->items; sought < parts->items + parts->count; sought++) {
        const bool found = sought->name
                               ? flag_text(mesh, sought->name, kept, error)
                               : flag_number(mesh, sought->number, kept) || refuse_part(mesh, *sought, error);
        if (!found || !stop_check(error)) {
            return false;
        }
    }
    return true;
}

// A project's first plates may be empty.
static uint32_t first_used_plate(const Mesh *mesh) {
    uint32_t first = UINT32_MAX;
    for (uint32_t part = 0; part < mesh->part_count; part++) {
        first = min_u32(first, mesh->parts[part].plate - 1);
    }
    return first + 1;
}

// Gives 0 for all. A model without plates is its own first one.
static bool find_plate(NameOrNumber given, const Asset *asset, uint32_t *plate, Error *error) {
    const uint32_t count = max_u32(asset->plate_count, 1);
    const uint32_t number = given.name ? number_in(given.name, strlen(given.name)) : given.number;
    const bool all = given.name && strcmp(given.name, "all") == 0;
    *plate = all || asset->plate_count == 0 ? 0 : number;
    return all || (number >= 1 && number <= count) ||
           FAIL(error, ERROR_INVALID, "plate must be from 1 to %u for this mesh, or all", count);
}

bool part_choice_find(const PartChoice *choice, const Asset *asset, bool first_plate, Pool *pool, bool **kept,
                      Error *error) {
    const Mesh *mesh = &asset->mesh;
    const bool listed = choice->parts.items != NULL;
    uint32_t plate = first_plate && !listed && asset->plate_count > 1 ? first_used_plate(mesh) : 0;
    *kept = NULL;
    if (choice->plate.given && !find_plate(choice->plate, asset, &plate, error)) {
        return false;
    }
    if (!listed && plate == 0) {
        return true;
    }
    bool *flags = pool_zeroed(pool, mesh->part_count, sizeof *flags, error);
    if (!flags || (listed && !flag_parts(&choice->parts, mesh, flags, error))) {
        return false;
    }
    uint32_t count = 0;
    for (uint32_t part = 0; part < mesh->part_count; part++) {
        flags[part] = (flags[part] || !listed) && (plate == 0 || mesh->parts[part].plate == plate);
        count += flags[part];
    }
    *kept = count < mesh->part_count ? flags : NULL;
    return count > 0 || FAIL(error, ERROR_INVALID, "plate: %u holds %s", plate,
                             listed ? "none of these parts" : "nothing");
}
