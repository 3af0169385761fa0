// Collada 1.4 and 1.5. The file is read as a tree, and the scene is laid out from it in three passes: nodes
// are placed (scene.c), then their meshes are added (geometry.c, controller.c, effect.c), and then the clips
// (animation.c). document.c finds elements by their ids and parses their numbers.
#pragma once

#include "kernels/maths/transform.h"
#include "protocol/mesh/builder/rigging.h"
#include "protocol/mesh/source/source.h"
#include "protocol/mesh/syntax/scanner.h"
#include "protocol/mesh/syntax/xml_tree.h"

// What has been worked out about an element.
typedef struct Note {
    void *parsed;      // an array's Numbers, or a material's number
    uint32_t last_use; // in Collada.uses, plus 1
    bool animated;
} Note;

// A rig's node, or its first morph target, that an animated element drives.
typedef struct Use {
    uint32_t target, earlier; // as Note.last_use
} Use;

// A <node> in the scene, which <instance_node> may place many times.
typedef struct PlacedNode {
    const XmlNode *element;
    Transform world;
    int64_t rig_node;
    size_t end; // of the run of those that it holds
    bool moves;
} PlacedNode;

// The builder's scratch pool owns all of it.
typedef struct Collada {
    const MeshSource *source;
    MeshBuilder *builder;
    Error *error;
    XmlTree tree;
    Note *notes;   // by XmlNode.number
    json_t *ids;   // from "name id" to a place in `named`
    json_t *nodes; // from ids, sids and names to places in `placed`
    const XmlNode **named;
    PlacedNode *placed;
    Use *uses;
    size_t named_count, placed_count, use_count, named_capacity, placed_capacity, use_capacity;
    uint64_t instances;
} Collada;

// ---- document.c

typedef struct Numbers {
    double *values;
    size_t count;
    uint32_t *vertices; // for positions: the builder's newest vertex for each, plus 1
} Numbers;

// A <source>, seen through its accessor.
typedef struct Column {
    Numbers *array;
    const double *values; // NULL for none
    size_t count, stride, width;
    uint32_t offset; // of its index in a corner
} Column;

bool collada_open(Collada *collada);

// The element of that name, or any array for "array", that a URL or an id means; or NULL.
const XmlNode *collada_find(const Collada *collada, const char *name, const char *url);

// The first <input> with that semantic, or NULL.
const XmlNode *collada_input(const XmlNode *parent, const char *semantic);

// The numbers of an element, parsed once.
Numbers *collada_numbers(Collada *collada, const XmlNode *element);

// Reads as many finite numbers as an element has, up to `most`, and gives their count.
int collada_few_numbers(const XmlNode *element, double *values, int most);

// The source that an input names, with rows of at least `width`. An input of NULL gives none.
bool collada_column(Collada *collada, const XmlNode *input, size_t width, Column *column);

// The words of the Name_array or IDREF_array that an input leads to.
Scanner collada_words(const Collada *collada, const XmlNode *input);

// The next whole number of an element's text. It must be under `limit`, and may be -1 only if `least` is.
bool collada_index(Collada *collada, const XmlNode *element, Scanner *scanner, int64_t least, uint64_t limit,
                   int64_t *index);

// Of 16 numbers, by rows.
Transform collada_matrix(const double *m);

enum { COLLADA_NAME_SIZE = 512 };
const char *collada_word(Bytes word, char text[COLLADA_NAME_SIZE]);

// ---- controller.c

// What a skin and a morph do to the vertices of one instance.
typedef struct Deformer {
    const XmlNode *mesh, *skin, *morph;
    Transform bind_shape;
    uint32_t *starts; // position p has influences[starts[p] .. starts[p + 1])
    Influence *influences;
    size_t weighted_count;
    Column *shapes; // each target's positions
    uint32_t first_target, target_count;
    bool relative;
} Deformer;

// Follows an <instance_geometry> or <instance_controller> to its mesh, which is NULL if there is none.
Deformer deformer_find(Collada *collada, const XmlNode *instance);

// Adds its joints and morph targets to the rig. `pool` owns the rest.
bool deformer_load(Collada *collada, const XmlNode *instance, const PlacedNode *node, Pool *pool,
                   Deformer *deformer);

// ---- The others

bool collada_add_mesh(Collada *collada, const XmlNode *instance, const PlacedNode *node);

// No more than the triangles of a <mesh>, without parsing it.
uint64_t collada_least_triangles(const XmlNode *mesh);

// The material that an instance binds to a symbol, or NO_MATERIAL, and the UV set that its textures use, or
// NULL.
bool collada_material(Collada *collada, const XmlNode *instance, const char *symbol, uint32_t *material,
                      const char **uv_set);

// Sets Note.animated. It comes before placing.
void collada_mark_animated(Collada *collada);
bool collada_add_use(Collada *collada, const XmlNode *element, uint32_t target);
bool collada_add_clips(Collada *collada);

// What a <translate>, <rotate>, <scale>, <matrix> or <lookat> does when it holds `values`.
enum { MOST_TRANSFORM_VALUES = 16 };
Transform collada_transform(const XmlNode *element, const double values[MOST_TRANSFORM_VALUES]);
