// What the model parts of a 3MF package declare, before its build items are laid out as one mesh.
#pragma once

#include <jansson.h>

#include "kernels/maths/transform.h"
#include "protocol/mesh/source/source.h"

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
} PaintedTriangle;

// An id counts within one model part.
typedef struct ResourceName {
    size_t member;
    uint32_t id;
} ResourceName;

// A build item or a component.
typedef struct Placement {
    ResourceName target;
    size_t object; // once the target is looked up
    Transform transform;
} Placement;

typedef struct Span {
    size_t first, count;
} Span;

typedef struct Object {
    ResourceName id;
    const char *name; // or NULL
    bool is_helper;   // a slicer's modifier or blocker, which is not printed
    Span vertices, triangles, components;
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
    size_t object_count, vertex_count, triangle_count, component_count, item_count, property_count;
    size_t object_capacity, vertex_capacity, triangle_capacity, component_capacity, item_capacity,
        property_capacity;
} Package;

// Adds a model part's resources, and the build if it is the root.
bool threemf_parse_model(Package *package, size_t member);

// The object of that name, or NULL.
Object *threemf_find(const Package *package, ResourceName name);
