// The model in an upload: the file itself, or one that a zip holds among its companions.
#pragma once

#include "protocol/mesh/builder/builder.h"
#include "protocol/mesh/source/archive.h"
#include "protocol/mesh/source/kind.h"

typedef struct MeshSource {
    MeshKind kind;
    Bytes file;       // text is UTF-8 or an 8-bit code
    Archive *archive; // where the files that it names are looked for, or NULL
    const char *name; // its own in the archive, or ""
    double tolerance; // for exact surfaces; see ReadOptions
} MeshSource;

// The builder's scratch pool owns the source. What is no mesh file is refused by name. A zip that is no 3MF
// is KIND_ZIP, and its models are opened one by one.
bool source_open(Bytes upload, MeshBuilder *builder, MeshSource *source);

// The members of a zip that are models, in its order; there is at least one. One that is there in several
// formats counts once.
bool source_list_models(const MeshSource *zip, MeshBuilder *builder, size_t **members, size_t *count);
bool source_open_member(const MeshSource *zip, size_t member, MeshBuilder *builder, MeshSource *source);

// Whether a member is a model, by its extension.
bool source_is_model_name(const char *path);

// A member's file name without its extension.
Bytes source_stem(const char *path);

// The member that holds a file which the model names. Where there is none, it warns and gives NO_MEMBER.
size_t source_find(const MeshSource *source, const char *beside, const char *what, Bytes name,
                   MeshBuilder *builder);

// What to say after "is missing".
const char *source_advice(const MeshSource *source);

// Turns text that starts with a UTF-16 byte order mark into UTF-8, and leaves any other alone.
bool source_recode(Bytes *text, Pool *pool, Error *error);

// Puts the file's name, or else its format's, before the error's detail, and returns false.
bool source_blame(const MeshSource *source, Error *error);
