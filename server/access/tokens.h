// Bearer tokens and what each grants, from a file of lines `TOKEN [read|run|admin] [name=NAME]
// [max-priority=N]`. Only hashes of the tokens are kept.
#pragma once

#include "server/request/route.h"

typedef struct Tokens Tokens;

typedef struct Grant {
    Role role;
    int max_priority;
    char name[65]; // for the log: visible ASCII, or empty
} Grant;

// By Role, and then NULL.
extern const char *const ROLE_NAMES[];

// `path` must outlast them. A file with no token is an error here, since it is most likely a mistake.
Tokens *tokens_open(const char *path, Error *error);
void tokens_close(Tokens *tokens);

// Reads the file again, which may now be empty. On failure the tokens stay as they were.
bool tokens_reload(Tokens *tokens, size_t *count, Error *error);

// The role is ROLE_ANYONE for a token that is not known. Its time says nothing of how near a guess was.
Grant tokens_find(Tokens *tokens, Bytes token);
