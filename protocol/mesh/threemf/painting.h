// Colours that were painted on in PrusaSlicer, Bambu Studio or OrcaSlicer. The brush splits a triangle into a
// tree of smaller ones, and gives each leaf a filament. The mesh keeps the file's triangles, so a split one
// is drawn into a square cell of one texture instead.
#pragma once

#include "protocol/mesh/builder/builder.h"

// Filaments count from 1. One of 0 is "the part's own".
enum { MOST_FILAMENTS = 255 };

typedef struct PaintNode {
    uint8_t splits;       // how many sides are halved; 0 for a leaf
    uint8_t first_corner; // the one that the children are laid out from
    uint8_t filament;     // of a leaf
    uint32_t children;    // where its `splits` + 1 start
} PaintNode;

// A split triangle of the mesh.
typedef struct PaintPatch {
    uint32_t root;
    uint32_t corner; // its first, in the builder
    float size;      // of its longest side
    uint8_t filament;
    bool mirrored;
} PaintPatch;

// Start with `{.builder = builder}`. The builder's scratch pool owns it.
typedef struct Painting {
    MeshBuilder *builder;
    Color filaments[MOST_FILAMENTS + 1]; // none where the project names none
    PaintNode *nodes;
    PaintPatch *patches;
    size_t node_count, node_capacity, patch_count, patch_capacity;
    uint32_t material; // once there are patches
    bool damaged;
} Painting;

#define UNPAINTED UINT32_MAX

// Reads a triangle's attribute. Damaged paint sets `damaged`, and is UNPAINTED.
bool painting_parse(Painting *painting, const char *text, uint32_t *root);

// Colours the builder's open face, which has its three corners. `filament` is its part's.
bool painting_apply(Painting *painting, uint32_t root, uint8_t filament, bool mirrored);

// Makes the texture, if any triangle needs it.
bool painting_finish(Painting *painting);
