#include "protocol/parameters/appearance.h"

#include <stdio.h>

#include "kernels/maths/srgb.h"
#include "protocol/text/json.h"
#include "protocol/text/words.h"

#define BRIGHTEST 1e12
#define LINEAR_SCHEMA \
    "{\"type\":\"array\",\"items\":{\"type\":\"number\",\"minimum\":0},\"minItems\":3,\"maxItems\":3}"
#define COLOR_SCHEMA \
    "{\"anyOf\":[{\"type\":\"string\",\"pattern\":\"^#?[0-9a-fA-F]{6}$\"}," LINEAR_SCHEMA "]}"
#define SURROUND_SCHEMA "{\"type\":[\"string\",\"array\",\"object\"]}"

// "rrggbb" in sRGB, or linear numbers up to `most`.
static bool read_linear(const ParamReader *reader, json_t *value, const char *path, double most, Vec3 *light,
                        Error *error) {
    static const Param AS_TEXT = {.type = PARAM_COLOR, .size = sizeof(Color)};
    const Param as_numbers = {
        .type = PARAM_VECTOR, .size = sizeof(DVec3), .range = {0, most}, .spread = true};
    Color color = {0};
    DVec3 numbers = {0};
    const bool is_text = json_is_string(value);
    if (!param_read(reader, is_text ? &AS_TEXT : &as_numbers, value, path,
                    is_text ? (void *)&color : &numbers, error)) {
        return false;
    }
    // The fitted curve is not exact at white.
    const Vec3 curved = linear_of_color(color);
    *light = is_text ? vec3(color.r < 255 ? curved.x : 1, color.g < 255 ? curved.y : 1,
                            color.b < 255 ? curved.z : 1)
                     : dvec3_narrow(numbers);
    return true;
}

static bool read_reflectance(const ParamReader *reader, json_t *value, const char *path, void *target,
                             Error *error) {
    LinearColor *color = target;
    color->given = true;
    return read_linear(reader, value, path, 1, &color->value, error);
}

static bool read_light_color(const ParamReader *reader, json_t *value, const char *path, void *target,
                             Error *error) {
    LinearColor *color = target;
    color->given = true;
    return read_linear(reader, value, path, BRIGHTEST, &color->value, error);
}

static const ParamCustom REFLECTANCE = {read_reflectance, COLOR_SCHEMA},
                         LIGHT_COLOR = {read_light_color, COLOR_SCHEMA};

const Param MATERIAL_PARAMS[] = {
    {PARAM(MaterialOverride, color, CUSTOM), .custom = &REFLECTANCE, .takes_color = true,
     .help = "The base colour: `rrggbb`, or three linear numbers."},
    {PARAM(MaterialOverride, metallic, NUMBER), .range = {0, 1},
     .help = "0 for a dielectric, 1 for a metal."},
    {PARAM(MaterialOverride, roughness, NUMBER), .range = {0, 1}, .help = "0 for a polished surface."},
    {PARAM(MaterialOverride, specular, NUMBER), .range = {0, 1},
     .help = "The strength of a dielectric's reflection. 0 leaves Lambert's matte surface."},
    {PARAM(MaterialOverride, transmission, NUMBER), .range = {0, 1}, .help = "1 for glass."},
    {PARAM(MaterialOverride, thickness, NUMBER), .range = {0, 1e30},
     .help = "0 makes glass a thin wall, which does not bend light. Above 0 it is a solid, as is by default "
             "what `transmission` turns into glass."},
    {PARAM(MaterialOverride, ior, NUMBER), .range = {1, 1000}, .help = "The index of refraction."},
    {PARAM(MaterialOverride, opacity, NUMBER), .range = {0, 1},
     .help = "The share of the surface that is there."},
    {PARAM(MaterialOverride, emission, CUSTOM), .custom = &LIGHT_COLOR, .takes_color = true,
     .help = "The radiance that it gives off, as linear RGB."},
    {PARAM(MaterialOverride, texture, DEVICE_ARRAY), .shape = IMAGE_SHAPES, .element = AS_GIVEN,
     .help = "An image for the base colour, on the mesh's UVs. uint8 and uint16 are sRGB; other types are "
             "linear."},
    {0},
};

const MaterialOverride *material_read(const ParamReader *reader, json_t *value, const char *path,
                                      Error *error) {
    MaterialOverride *material = pool_zeroed(reader->pool, 1, sizeof *material, error);
    if (material) {
        material->given = true;
    }
    return material && params_read(reader, MATERIAL_PARAMS, value, path, material, error) ? material : NULL;
}

// ---- Skies and backgrounds.

// An array's id is longer than any word or colour, and the name of one in the body has a colon.
enum { LONGEST_WORD = 15 };

static bool read_surround(const ParamReader *reader, const char *const *words, json_t *value,
                          const char *path, Surround *surround, Error *error) {
    static const Param IMAGE = {.type = PARAM_DEVICE_ARRAY,
                                .size = sizeof(DeviceArray),
                                .shape = IMAGE_SHAPES,
                                .element = AS_GIVEN,
                                .any_values = true};
    const Param as_color = {.type = PARAM_COLOR, .size = sizeof(Color), .choices = words};
    const char *text = json_is_string(value) ? json_string_value(value) : NULL;
    *surround = (Surround){.given = true, .word = text ? words_find(words, text, strlen(text)) : -1};
    if (surround->word >= 0) {
        return true;
    }
    if (text ? strlen(text) > LONGEST_WORD || strchr(text, ':')
             : json_is_object(value) || json_is_array(json_array_get(value, 0))) {
        return param_read(reader, &IMAGE, value, path, &surround->image, error);
    }
    if ((!json_is_array(value) && !param_read(reader, &as_color, value, path, &surround->color, error)) ||
        !read_linear(reader, value, path, BRIGHTEST, &surround->light, error)) {
        return false;
    }
    surround->color = color_of_linear(surround->light, 255);
    return true;
}

static bool read_environment(const ParamReader *reader, json_t *value, const char *path, void *target,
                             Error *error) {
    static const char *const WORDS[] = {"studio", "none", NULL};
    return read_surround(reader, WORDS, value, path, target, error);
}

static bool read_background(const ParamReader *reader, json_t *value, const char *path, void *target,
                            Error *error) {
    static const char *const WORDS[] = {"transparent", "environment", NULL};
    return read_surround(reader, WORDS, value, path, target, error);
}

const ParamCustom ENVIRONMENT_PARAM = {read_environment, SURROUND_SCHEMA},
                  BACKGROUND_PARAM = {read_background, SURROUND_SCHEMA};

// ---- Lights.

static const char *const LIGHT_TYPES[] = {"sun", "point", "spot", "area", NULL};

const Param LIGHT_PARAMS[] = {
    {PARAM(LightParams, type, CHOICE), .choices = LIGHT_TYPES, .required = true,
     .help = "The kind of light."},
    {PARAM(LightParams, position, VECTOR), .range = {-1e30, 1e30}, .help = "Of all but a sun."},
    {PARAM(LightParams, direction, VECTOR), .range = {-1e30, 1e30},
     .help = "In which the light travels, of all but a point light."},
    {PARAM(LightParams, color, CUSTOM), .custom = &LIGHT_COLOR, .takes_color = true, .fallback = "[1, 1, 1]",
     .help = "`rrggbb`, or three linear numbers."},
    {PARAM(LightParams, intensity, NUMBER), .range = {0, 1e24}, .fallback = "1",
     .help =
         "The irradiance on a surface that faces a sun, or that faces any other light from a distance of 1 "
         "along its axis. It falls with the square of the distance."},
    {PARAM(LightParams, size, NUMBER), .range = {0, 1e30},
     .help = "Softens shadows. A sun's diameter in degrees, a point's or a spot's diameter (0 by default), "
             "or the "
             "side of an area light's square (1)."},
    {PARAM(LightParams, angle, NUMBER), .range = {0.01, 90}, .fallback = "45",
     .help = "Degrees from a spot's axis to the rim of its cone. The outer fifth fades."},
    {0},
};

static bool check_light(const LightParams *light, const char *path, Error *error) {
    const char *type = LIGHT_TYPES[light->type];
    if (light->type != LIGHT_TYPE_SUN && isnan(light->position.x)) {
        return FAIL(error, ERROR_INVALID, "%s.position is required for type \"%s\"", path, type);
    }
    if (light->type != LIGHT_TYPE_POINT && isnan(light->direction.x)) {
        return FAIL(error, ERROR_INVALID, "%s.direction is required for type \"%s\"", path, type);
    }
    if (dvec3_largest(light->direction) == 0) {
        return FAIL(error, ERROR_INVALID, "%s.direction must not be zero", path);
    }
    return light->type != LIGHT_TYPE_SUN || !(light->size > 170) ||
           FAIL(error, ERROR_INVALID, "%s.size is a sun's diameter in degrees, at most 170", path);
}

static bool read_lights(const ParamReader *reader, json_t *value, const char *path, void *target,
                        Error *error) {
    LightList *list = target;
    list->of_file = json_is_string(value) && strcmp(json_string_value(value), "file") == 0;
    if (list->of_file) {
        return true;
    }
    if (!json_is_array(value)) {
        return FAIL(error, ERROR_INVALID, "%s must be \"file\" or a list of objects, not %s", path,
                    json_kind(value));
    }
    list->count = (uint32_t)json_array_size(value);
    list->lights = pool_alloc(reader->pool, list->count, sizeof *list->lights, error);
    bool ok = list->lights != NULL;
    for (uint32_t index = 0; ok && index < list->count; index++) {
        char own_path[160];
        snprintf(own_path, sizeof own_path, "%.128s[%u]", path, index);
        ok = params_read(reader, LIGHT_PARAMS, json_array_get(value, index), own_path, &list->lights[index],
                         error) &&
             check_light(&list->lights[index], own_path, error);
    }
    return ok;
}

const ParamCustom LIGHTS_PARAM = {
    .read = read_lights,
    .schema = "{\"anyOf\":[{\"enum\":[\"file\"]},{\"type\":\"array\",\"items\":{\"$ref\":\"#/components/"
              "schemas/Light\"}}]}",
};
