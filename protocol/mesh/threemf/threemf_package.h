// What the model parts of a 3MF package declare, before its build items are laid out as one mesh.
#pragma once

#include <jansson.h>

#include "kernels/maths/transform.h"
#include "protocol/mesh/source/source.h"
#include "protocol/mesh/threemf/painting.h"

#define NO_PROPERTY UINT32_MAX

// An entry of any kind of property group.
typedef struct Property {
    Color color;       // or none
    uint32_t material; // or NO_MATERIAL
    Vec2 uv;
    bool has_uv;
} Property;

typedef struct PaintedTriangle {
    Triangle triangle;      // numbered within its object
    uint32_t properties[3]; // by corner: all places in Package.properties, or all NO_PROPERTY
    uint32_t paint;         // a slicer's, in Package.painting; or UNPAINTED
} PaintedTriangle;

// An id counts within one model part.
typedef struct ResourceName {
    size_t member;
    uint32_t id;
} ResourceName;

typedef enum PieceRole { PIECE_PRINTED, PIECE_MODIFIER, PIECE_NEGATIVE } PieceRole;

// What is said of an object, a component or a volume. What it does not say comes from the one that holds it.
typedef struct Piece {
    const char *name; // or NULL
    uint8_t filament; // or 0
    PieceRole role;
} Piece;

// A build item or a component.
typedef struct Placement {
    ResourceName target;
    size_t object; // once the target is looked up
    Transform transform;
    Piece piece;
    uint32_t plate; // of an item, or 0
} Placement;

typedef struct Span {
    size_t first, count;
} Span;

// PrusaSlicer keeps an object's parts and modifiers in one mesh, as runs of its triangles.
typedef struct Volume {
    Span triangles; // numbered within the object
    Piece piece;
} Volume;

typedef struct Object {
    ResourceName id;
    Piece piece;
    Span vertices, triangles, components, volumes;
} Object;

// The builder's scratch pool owns all of it.
typedef struct Package {
    const MeshSource *source;
    MeshBuilder *builder;
    size_t root; // the member that has the build
    bool lacks_properties;
    json_t *object_ids; // see threemf_find
    Object *objects;
    DVec3 *vertices;
    PaintedTriangle *triangles;
    Placement *components, *items;
    Property *properties;
    Volume *volumes;
    Painting painting;
    size_t volume_count, volume_capacity;
    size_t object_count, vertex_count, triangle_count, component_count, item_count, property_count;
    size_t object_capacity, vertex_capacity, triangle_capacity, component_capacity, item_capacity,
        property_capacity;
} Package;

// Adds a model part's resources, and the build if it is the root.
bool threemf_parse_model(Package *package, size_t member);

// The object of that name, or NULL.
Object *threemf_find(const Package *package, ResourceName name);

// "#rrggbb", with or without an alpha. Anything else, or NULL, is no colour.
Color threemf_color(const char *text);

// Adds what a slicer's own files say, once every placement has its object.
bool slicer_read(Package *package);
