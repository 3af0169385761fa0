// Signed links, which stand in for a token. A link is a target with its terms and a signature at the end:
//
//     /v1/render?mesh=ID&width=256 &expires=MILLISECONDS [&scene-version=HEX] &max-priority=N &signature=HEX
//
// The signature is an HMAC-SHA-256 of every byte before it, as it is sent. Nothing is decoded or sorted
// first, so no two readings of a query can disagree about what was signed.
#pragma once

#include <pthread.h>

#include "kernels/memory/pool.h"
#include "server/base/digest.h"
#include "server/settings/settings.h"

// Start one with `Signer signer = {settings, .lock = PTHREAD_MUTEX_INITIALIZER}`.
typedef struct Signer {
    const Settings *settings;
    pthread_mutex_t lock;
    Digest key; // empty until it has been loaded
} Signer;

typedef struct LinkTerms {
    double expires;   // by clock_calendar
    int max_priority; // that of the token that made it
    Digest scene;     // the version of the scene that it shows; empty if it names none
} LinkTerms;

// Reads link-key-file, or without that setting a file of the state or the shared directory, which is made if
// it is missing. On failure the key stays as it was.
bool signer_load(Signer *signer, Error *error);
bool signer_has_key(Signer *signer);

// The same target, escaped so that browsers and HTTP libraries send it as it is.
const char *signed_link_spelling(const char *target, Pool *pool, Error *error);

// The target must have a query.
const char *signer_sign(Signer *signer, const char *target, LinkTerms terms, Pool *pool, Error *error);

// Whether the target claims to be a link.
bool is_signed_link(const char *target);

// ERROR_FORBIDDEN unless it is a link that holds. If it is, it is cut back to the target that was signed.
bool signer_redeem(Signer *signer, char *link, LinkTerms *terms, Error *error);

// How much of any target may be logged: it stops short of a signature, also in a link that was mangled.
size_t signed_link_public_length(const char *target);
