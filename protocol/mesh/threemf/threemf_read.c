// 3MF: finds the model parts of a package, and lays its build items out as one mesh. Each placed mesh object
// is a part.
#include <inttypes.h>

#include "kernels/base/stop.h"
#include "protocol/mesh/readers.h"
#include "protocol/mesh/syntax/xml.h"
#include "protocol/mesh/threemf/threemf_package.h"
#include "protocol/text/json.h"

enum { DEEPEST_NESTING = 64 };

static const char RELATIONSHIPS[] = "/_rels/.rels", USUAL_ROOT[] = "/3D/3dmodel.model";

static size_t find_member(const Archive *archive, const char *path) {
    return archive_find(archive, "", bytes_of_text(path));
}

bool is_3mf_package(const Archive *archive) {
    return find_member(archive, RELATIONSHIPS) != NO_MEMBER || find_member(archive, USUAL_ROOT) != NO_MEMBER;
}

// ---- Loading

static bool start_relationship(void *context, const XmlElement *element) {
    Package *package = context;
    const char *type = xml_text(element, "Type"), *target = xml_text(element, "Target");
    const char *last_step = type ? strrchr(type, '/') : NULL;
    if (package->root == NO_MEMBER && target && last_step && strcmp(last_step, "/3dmodel") == 0) {
        package->root = find_member(package->source->archive, target);
    }
    return true;
}

static bool find_root(Package *package) {
    static const XmlRule RULES[] = {
        {"", "Relationships", NULL}, {"Relationships", "Relationship", start_relationship}, {0}};
    Archive *archive = package->source->archive;
    Error *error = package->builder->error;
    const size_t relationships = find_member(archive, RELATIONSHIPS);
    if (relationships != NO_MEMBER && !xml_read(archive, relationships, RULES, package, error)) {
        return false;
    }
    if (package->root == NO_MEMBER) {
        package->root = find_member(archive, USUAL_ROOT);
    }
    return package->root != NO_MEMBER ||
           FAIL(error, ERROR_UNREADABLE, "the package has no model part, such as %s", USUAL_ROOT);
}

// Items come first, then components. Their arrays move as parts are loaded.
static Placement *placement_number(const Package *package, size_t index) {
    return index < package->item_count ? &package->items[index]
                                       : &package->components[index - package->item_count];
}

// Loads the root and each part that it leads to, and finds the object of every placement.
static bool load_parts(Package *package) {
    MeshBuilder *builder = package->builder;
    const Archive *archive = package->source->archive;
    bool *loaded = pool_zeroed(&builder->scratch, archive_count(archive), sizeof *loaded, builder->error);
    if (!loaded || !threemf_parse_model(package, package->root)) {
        return false;
    }
    loaded[package->root] = true;
    for (size_t index = 0; index < package->item_count + package->component_count; index++) {
        const ResourceName target = placement_number(package, index)->target;
        if (!loaded[target.member] && !threemf_parse_model(package, target.member)) {
            return false;
        }
        loaded[target.member] = true;
        const Object *object = threemf_find(package, target);
        if (!object) {
            return FAIL(builder->error, ERROR_UNREADABLE, "%.100s has no object %u, which is placed",
                        archive_name(archive, target.member), target.id);
        }
        placement_number(package, index)->object = object - package->objects;
    }
    return true;
}

// ---- Counting. A few nested components can stand for any number of triangles, so this comes first.

// All that an object stands for. In doubles, which cannot overflow here.
typedef struct Tally {
    double vertices, triangles, placements;
    int height; // of its tree of components; 0 until it is counted
} Tally;

static bool count_object(const Package *package, Tally *tallies, size_t index, int depth);

static bool count_placements(const Package *package, Tally *tallies, const Placement *placements, Span span,
                             int depth, Tally *sum) {
    for (size_t index = span.first; index < span.first + span.count; index++) {
        const Tally *tally = &tallies[placements[index].object];
        if (!count_object(package, tallies, placements[index].object, depth)) {
            return false;
        }
        *sum = (Tally){sum->vertices + tally->vertices, sum->triangles + tally->triangles,
                       sum->placements + tally->placements, max_i32(sum->height, tally->height + 1)};
    }
    return true;
}

static bool count_object(const Package *package, Tally *tallies, size_t index, int depth) {
    const Object *object = &package->objects[index];
    if (depth + tallies[index].height > DEEPEST_NESTING) {
        return FAIL(package->builder->error, ERROR_UNREADABLE,
                    "object %u is a component of itself, or lies more than %d components deep", object->id.id,
                    DEEPEST_NESTING);
    }
    if (tallies[index].height > 0) {
        return true;
    }
    const bool shown = object->triangles.count > 0 && object->piece.role == PIECE_PRINTED;
    Tally sum = {shown ? (double)object->vertices.count : 0, shown ? (double)object->triangles.count : 0, 1,
                 1};
    const bool ok =
        count_placements(package, tallies, package->components, object->components, depth + 1, &sum);
    tallies[index] = sum;
    return ok;
}

static bool make_room(const Package *package) {
    MeshBuilder *builder = package->builder;
    Tally *tallies = pool_zeroed(&builder->scratch, package->object_count, sizeof *tallies, builder->error);
    Tally all = {0};
    if (!tallies ||
        !count_placements(package, tallies, package->items, (Span){0, package->item_count}, 0, &all)) {
        return false;
    }
    if (all.placements > (double)builder->limits->max_instances) {
        return FAIL(builder->error, ERROR_TOO_LARGE,
                    "the build places more than %" PRIu64 " objects (max-instances)",
                    builder->limits->max_instances);
    }
    return builder_expect_triangles(builder, (uint64_t)min_f64(all.triangles, 0x1p60)) &&
           builder_expect_vertices(builder, (uint64_t)min_f64(all.vertices, 0x1p60), false);
}

// ---- Laying out

typedef struct Placed {
    Transform transform;
    Piece piece;
    size_t first_vertex;
    bool mirrors;
} Placed;

// Colours that differ between corners need vertices of the triangle's own.
static bool add_painted_corner(const Package *package, uint32_t vertex, const Property *property,
                               bool blends) {
    MeshBuilder *builder = package->builder;
    if (blends && !(builder_add_vertex(builder, builder->vertices[vertex]) &&
                    builder_color_vertex(builder, property->color))) {
        return false;
    }
    return (!property->has_uv || builder_set_uv(builder, builder->corner_count, property->uv)) &&
           builder_add_corner(builder, blends ? builder->vertex_count - 1 : vertex);
}

static bool add_triangle(Package *package, const Placed *pose, const PaintedTriangle *painted) {
    static const Property PLAIN = {.material = NO_MATERIAL};
    const Property *properties[3];
    bool blends = false;
    for (int corner = 0; corner < 3; corner++) {
        const uint32_t place = painted->properties[corner];
        properties[corner] = place == NO_PROPERTY ? &PLAIN : &package->properties[place];
        blends |= memcmp(&properties[corner]->color, &properties[0]->color, sizeof(Color)) != 0;
    }
    for (int step = 0; step < 3; step++) {
        const int corner = pose->mirrors ? (3 - step) % 3 : step;
        if (!add_painted_corner(package, pose->first_vertex + painted->triangle.corners[corner],
                                properties[corner], blends)) {
            return false;
        }
    }
    Painting *painting = &package->painting;
    const bool has_own = painted->properties[0] != NO_PROPERTY && painted->paint == UNPAINTED;
    if (painting->filaments[1].a > 0 && !has_own) {
        const uint8_t filament = painting->filaments[pose->piece.filament].a > 0 ? pose->piece.filament : 1;
        return painting_apply(painting, painted->paint, filament, pose->mirrors) &&
               builder_end_face(package->builder);
    }
    if (painted->paint != UNPAINTED) {
        builder_warn(package->builder,
                     "painted colours were left out, because the file does not say its filaments' colours");
    }
    return builder_color_face(package->builder, properties[0]->color) &&
           builder_set_material(package->builder, properties[0]->material) &&
           builder_end_face(package->builder);
}

static Piece within(Piece own, Piece outer) {
    return (Piece){own.name ? own.name : outer.name, own.filament ? own.filament : outer.filament,
                   own.role != PIECE_PRINTED ? own.role : outer.role};
}

static bool is_printed(MeshBuilder *builder, Piece piece) {
    if (piece.role == PIECE_NEGATIVE) {
        builder_warn(builder, "negative parts were left out, and not cut out of the others");
    } else if (piece.role == PIECE_MODIFIER) {
        builder_warn(builder, "modifiers, and blockers and enforcers of supports, were left out");
    }
    return piece.role == PIECE_PRINTED;
}

static bool add_part(Package *package, const Object *object, Span triangles, const Placed *pose) {
    if (triangles.count == 0 || !is_printed(package->builder, pose->piece)) {
        return true;
    }
    bool ok = builder_begin_part(package->builder, bytes_of_text(pose->piece.name));
    for (size_t index = triangles.first; ok && index < triangles.first + triangles.count; index++) {
        ok = add_triangle(package, pose, &package->triangles[object->triangles.first + index]);
    }
    return ok && stop_check(package->builder->error);
}

static bool add_mesh(Package *package, const Object *object, const Placed *pose) {
    MeshBuilder *builder = package->builder;
    if (!is_printed(builder, pose->piece)) {
        return true;
    }
    bool ok = true;
    for (size_t vertex = 0; ok && vertex < object->vertices.count; vertex++) {
        ok = builder_add_vertex(
            builder, transform_point(&pose->transform, package->vertices[object->vertices.first + vertex]));
    }
    size_t done = 0;
    for (size_t index = 0; ok && index < object->volumes.count; index++) {
        const Volume *volume = &package->volumes[object->volumes.first + index];
        Placed own = *pose;
        own.piece = within(volume->piece, pose->piece);
        ok = add_part(package, object, (Span){done, volume->triangles.first - done}, pose) &&
             add_part(package, object, volume->triangles, &own);
        done = volume->triangles.first + volume->triangles.count;
    }
    return (ok && add_part(package, object, (Span){done, object->triangles.count - done}, pose)) ||
           FAIL_WITHIN(builder->error, "object %u", object->id.id);
}

static bool place(Package *package, const Placement *placement, const Placed *parent) {
    const Object *object = &package->objects[placement->object];
    Placed pose = {.transform = transform_then(&placement->transform, &parent->transform),
                   .piece = within(placement->piece, within(object->piece, parent->piece)),
                   .first_vertex = package->builder->vertex_count};
    pose.mirrors = transform_determinant(&pose.transform) < 0;
    bool ok = object->triangles.count == 0 || add_mesh(package, object, &pose);
    for (size_t index = 0; ok && index < object->components.count; index++) {
        ok = place(package, &package->components[object->components.first + index], &pose);
    }
    return ok;
}

bool threemf_read(const MeshSource *source, MeshBuilder *builder) {
    Package package = {.source = source,
                       .builder = builder,
                       .root = NO_MEMBER,
                       .painting = {.builder = builder},
                       .object_ids = json_keep(&builder->scratch, json_object(), builder->error)};
    builder->asset.mesh.up = UP_Z;
    if (!package.object_ids || !find_root(&package) || !load_parts(&package) || !slicer_read(&package) ||
        !make_room(&package)) {
        return false;
    }
    if (package.item_count == 0) {
        return FAIL(builder->error, ERROR_INVALID,
                    "the build has no items, as in a file of sliced G-code; save the project or the model");
    }
    if (package.lacks_properties) {
        builder_warn(builder,
                     "some triangles name colours that are not defined, or of a kind that is not read");
    }
    const Placed world = {.transform = transform_identity(), .piece.name = ""};
    for (size_t item = 0; item < package.item_count; item++) {
        builder->plate = package.items[item].plate;
        if (!place(&package, &package.items[item], &world)) {
            return false;
        }
    }
    return painting_finish(&package.painting);
}
