// What PrusaSlicer, Bambu Studio and OrcaSlicer keep beside the model: names, filaments and their colours,
// which pieces are modifiers, and plates.
#include <stdio.h>

#include "protocol/mesh/syntax/xml.h"
#include "protocol/mesh/threemf/threemf_package.h"
#include "protocol/text/json.h"

enum { KEY_SIZE = 24, LONGEST_SETTINGS = 4 << 20 };

// The first of each pair is Bambu Studio's and OrcaSlicer's, and the second PrusaSlicer's.
static const char *const OBJECT_SETTINGS[] = {"/Metadata/model_settings.config",
                                              "/Metadata/Slic3r_PE_model.config"};
static const char *const PRINT_SETTINGS[] = {"/Metadata/project_settings.config",
                                             "/Metadata/Slic3r_PE.config"};

typedef struct Settings {
    Package *package;
    Object *object; // these two are what <metadata> describes, and may be NULL
    Piece *piece;
    size_t parts_seen;
    json_t *items;      // their numbers, by key_of
    uint32_t object_id; // of the newest <model_instance>
} Settings;

// ---- Objects

static bool start_object(void *context, const XmlElement *element) {
    Settings *settings = context;
    ResourceName name = {.member = settings->package->root};
    settings->object = xml_index(element, "id", &name.id) ? threemf_find(settings->package, name) : NULL;
    settings->parts_seen = 0;
    if (settings->object) {
        settings->object->volumes = (Span){settings->package->volume_count, 0};
    }
    return true;
}

static PieceRole role_of(const char *type) {
    if (!type || strcmp(type, "normal_part") == 0 || strcmp(type, "ModelPart") == 0) {
        return PIECE_PRINTED;
    }
    return strcasestr(type, "negative") ? PIECE_NEGATIVE : PIECE_MODIFIER;
}

// A run of the object's triangles. They come in order, and one that does not is ignored.
static bool start_volume(void *context, const XmlElement *element) {
    Settings *settings = context;
    Package *package = settings->package;
    Object *object = settings->object;
    uint32_t first, last;
    settings->piece = NULL;
    if (!object || !xml_index(element, "firstid", &first) || !xml_index(element, "lastid", &last) ||
        first > last || last >= object->triangles.count) {
        return true;
    }
    const Span before =
        object->volumes.count > 0 ? package->volumes[package->volume_count - 1].triangles : (Span){0};
    if (first < before.first + before.count) {
        return true;
    }
    if (!POOL_RESERVE(&package->builder->scratch, package->volumes, package->volume_capacity,
                      package->volume_count + 1, element->error)) {
        return false;
    }
    Volume *volume = &package->volumes[package->volume_count++];
    *volume = (Volume){{first, last - first + 1}, {.role = role_of(xml_text(element, "subtype"))}};
    object->volumes.count++;
    settings->piece = &volume->piece;
    return true;
}

// They are listed in the order of the object's components.
static bool start_part(void *context, const XmlElement *element) {
    Settings *settings = context;
    const Span components = settings->object ? settings->object->components : (Span){0};
    const size_t index = settings->parts_seen++;
    if (index >= components.count) {
        return start_volume(context, element);
    }
    settings->piece = &settings->package->components[components.first + index].piece;
    settings->piece->role = role_of(xml_text(element, "subtype"));
    return true;
}

static bool describe(const Settings *settings, Piece *piece, const XmlElement *element) {
    const char *key = xml_text(element, "key"), *value = xml_text(element, "value");
    uint32_t number;
    if (!piece || !key || !value || !*value) {
        return true;
    }
    if (strcmp(key, "name") == 0 && !piece->name) {
        piece->name = pool_text(&settings->package->builder->scratch, value, strlen(value), element->error);
        return piece->name != NULL;
    }
    if (strcmp(key, "extruder") == 0 && xml_index(element, "value", &number) && number <= MOST_FILAMENTS) {
        piece->filament = number;
    } else if (strcmp(key, "volume_type") == 0) {
        piece->role = role_of(value);
    } else if (strcmp(key, "modifier") == 0 && strcmp(value, "1") == 0 && piece->role == PIECE_PRINTED) {
        piece->role = PIECE_MODIFIER;
    }
    return true;
}

static bool describe_object(void *context, const XmlElement *element) {
    const Settings *settings = context;
    return describe(settings, settings->object ? &settings->object->piece : NULL, element);
}

static bool describe_piece(void *context, const XmlElement *element) {
    const Settings *settings = context;
    return describe(settings, settings->piece, element);
}

// ---- Plates. Each lists its build items as "the nth copy of this object".

static const char *key_of(uint32_t object_id, uint32_t copy, char key[KEY_SIZE]) {
    snprintf(key, KEY_SIZE, "%u/%u", object_id, copy);
    return key;
}

static bool index_items(Settings *settings) {
    const Package *package = settings->package;
    MeshBuilder *builder = package->builder;
    uint32_t *copies = pool_zeroed(&builder->scratch, package->object_count, sizeof *copies, builder->error);
    settings->items = copies ? json_keep(&builder->scratch, json_object(), builder->error) : NULL;
    bool ok = settings->items != NULL;
    for (size_t item = 0; ok && item < package->item_count; item++) {
        char key[KEY_SIZE];
        const Placement *placement = &package->items[item];
        ok = builder_index(builder, settings->items,
                           key_of(placement->target.id, copies[placement->object]++, key), item);
    }
    return ok;
}

static bool start_plate(void *context, const XmlElement *element) {
    (void)element;
    Settings *settings = context;
    settings->package->builder->asset.plate_count++;
    return settings->items || index_items(settings);
}

static bool describe_instance(void *context, const XmlElement *element) {
    Settings *settings = context;
    const char *name = xml_text(element, "key");
    uint32_t number;
    char key[KEY_SIZE];
    if (!name || !xml_index(element, "value", &number)) {
        return true;
    }
    if (strcmp(name, "object_id") == 0) {
        settings->object_id = number;
    }
    const json_t *item = strcmp(name, "instance_id") == 0
                             ? json_object_get(settings->items, key_of(settings->object_id, number, key))
                             : NULL;
    if (item) {
        settings->package->items[json_integer_value(item)].plate =
            settings->package->builder->asset.plate_count;
    }
    return true;
}

// Slicers do not always escape the names here, and the model can be had without the rest.
static bool read_object_settings(Package *package, size_t member) {
    static const XmlRule RULES[] = {{"", "config", NULL},
                                    {"config", "object", start_object},
                                    {"object", "metadata", describe_object},
                                    {"object", "part", start_part},
                                    {"part", "metadata", describe_piece},
                                    {"object", "volume", start_volume},
                                    {"volume", "metadata", describe_piece},
                                    {"config", "plate", start_plate},
                                    {"plate", "model_instance", NULL},
                                    {"model_instance", "metadata", describe_instance},
                                    {0}};
    Error *error = package->builder->error;
    if (xml_read(package->source->archive, member, RULES, &(Settings){.package = package}, error)) {
        return true;
    }
    builder_warn(package->builder,
                 "the slicer's names, filaments, modifiers and plates were read only up to %s",
                 error->detail);
    return error->code == ERROR_UNREADABLE;
}

// ---- Colours

static void set_filament(Package *package, size_t index, const char *text) {
    const Color color = threemf_color(text);
    if (index < MOST_FILAMENTS && (color.a > 0 || (text && *text == '#'))) {
        package->painting.filaments[index + 1] = (Color){color.r, color.g, color.b, 255};
    }
}

// A line such as: ; extruder_colour = "";#FF0000
static void read_color_line(Package *package, const char *text, const char *opening) {
    const char *at = strstr(text, opening);
    at = at ? at + strlen(opening) : NULL;
    for (size_t index = 0; at; index++) {
        set_filament(package, index, at + strspn(at, " \""));
        at += strcspn(at, ";\r\n");
        at = *at == ';' ? at + 1 : NULL;
    }
}

static bool read_print_settings(Package *package, size_t member, bool is_json) {
    MeshBuilder *builder = package->builder;
    Bytes file;
    if (!archive_read(package->source->archive, member, &builder->scratch, &file, builder->error)) {
        return FAIL_WITHIN(builder->error, "%.100s", archive_name(package->source->archive, member));
    }
    const char *text = pool_text(&builder->scratch, (const char *)file.data,
                                 min_u64(file.size, LONGEST_SETTINGS), builder->error);
    if (text && is_json) {
        json_t *settings = json_loads(text, JSON_DECODE_INT_AS_REAL, NULL);
        const json_t *colors = json_object_get(settings, "filament_colour");
        for (size_t index = 0; index < json_array_size(colors); index++) {
            set_filament(package, index, json_string_value(json_array_get(colors, index)));
        }
        if (!settings) {
            builder_warn(builder,
                         "the project's settings are damaged, so its filaments' colours were left out");
        }
        json_decref(settings);
    } else if (text) { // PrusaSlicer shows an extruder's colour, where it has one, in place of its filament's
        read_color_line(package, text, "; filament_colour =");
        read_color_line(package, text, "; extruder_colour =");
    }
    return text != NULL;
}

bool slicer_read(Package *package) {
    bool ok = true;
    for (size_t slicer = 0, found = 0; ok && !found && slicer < COUNT_OF(OBJECT_SETTINGS); slicer++) {
        const size_t objects =
            archive_find(package->source->archive, "", bytes_of_text(OBJECT_SETTINGS[slicer]));
        const size_t print =
            archive_find(package->source->archive, "", bytes_of_text(PRINT_SETTINGS[slicer]));
        found = objects != NO_MEMBER;
        ok = (!found || read_object_settings(package, objects)) &&
             (print == NO_MEMBER || read_print_settings(package, print, slicer == 0));
    }
    return ok;
}
