// STEP, as OpenCASCADE tessellates it. Each solid is a part, and each colour a material.
#include <stdio.h>

#include "protocol/import/child/decoders.h"
#include "protocol/import/child/readers.h"
#include "protocol/import/child/step/cascade.h"
#include "protocol/mesh/builder/materials.h"
#include "protocol/text/json.h"

typedef struct Step {
    MeshBuilder *builder;
    json_t *materials; // their numbers, by colour
} Step;

static bool begin_part(void *step, const char *name) {
    return builder_begin_part(((Step *)step)->builder, bytes_of_text(name));
}

static bool find_material(Step *step, Color color, uint32_t *number) {
    char key[sizeof "rrggbbaa"];
    snprintf(key, sizeof key, "%02x%02x%02x%02x", color.r, color.g, color.b, color.a);
    const json_t *known = json_object_get(step->materials, key);
    *number = known ? json_integer_value(known) : step->builder->asset.material_count;
    Material material = material_of_color(color);
    material.alpha_mode = color.a < 255 ? ALPHA_BLEND : ALPHA_OPAQUE;
    material.color_only = color.a == 255;
    return known || (builder_index(step->builder, step->materials, key, *number) &&
                     builder_add_material(step->builder, material));
}

static bool add_face(void *context, const CadFace *face) {
    Step *step = context;
    MeshBuilder *builder = step->builder;
    const size_t first = builder->vertex_count;
    uint32_t material = NO_MATERIAL;
    bool ok = builder_expect_triangles(builder, face->triangle_count) &&
              (face->color.a == 0 || find_material(step, face->color, &material));
    for (uint32_t vertex = 0; ok && vertex < face->vertex_count; vertex++) {
        ok = builder_add_vertex(builder, face->positions[vertex]) &&
             builder_set_normal(builder, first + vertex, vec3_widen(face->normals[vertex]));
    }
    for (uint32_t triangle = 0; ok && triangle < face->triangle_count; triangle++) {
        for (int corner = 0; ok && corner < 3; corner++) {
            ok = builder_add_corner(builder, first + face->triangles[triangle].corners[corner]);
        }
        ok = ok && builder_set_material(builder, material) && builder_end_face(builder);
    }
    return ok;
}

const NamedDecoder IMPORTER_DECODERS[] = {{"model", decode_model}, {0}};

bool importer_read(const MeshSource *source, MeshBuilder *builder, Asset *asset) {
    Step step = {builder, json_keep(&builder->scratch, json_object(), builder->error)};
    CadReport report;
    if (!step.materials || !cascade_read(without_byte_order_mark(source->file), source->tolerance,
                                         builder->limits->max_instances,
                                         &(CadSink){&step, begin_part, add_face}, &report, builder->error)) {
        return false;
    }
    builder->asset.mesh.up = UP_Z;
    builder->asset.unit = report.unit;
    if (report.failed_faces > 0) {
        builder_warn(builder, "faces that could not be tessellated were left out (%zu)", report.failed_faces);
    }
    if (report.damaged_entities > 0) {
        builder_warn(builder, "the file has damaged entities (%zu), so pieces may be missing",
                     report.damaged_entities);
    }
    if (report.hidden_parts > 0) {
        builder_warn(builder, "hidden parts were left out (%zu)", report.hidden_parts);
    }
    if (report.has_curves) {
        builder_warn(builder, "curves that bound no face were left out");
    }
    return builder->face_count > 0
               ? builder_finish(builder, asset)
               : FAIL(builder->error, ERROR_INVALID,
                      "the file has no solid or surface that can be read; export it with exact "
                      "geometry, as AP203, AP214 or AP242");
}
