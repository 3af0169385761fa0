// Who may do what: tokens against a route's role, and the checks that keep other sites' pages from using a
// browser to reach a daemon that trusts its network.
#pragma once

#include "server/access/tokens.h"
#include "server/settings/settings.h"

typedef struct Access {
    const Settings *settings;
    Tokens *tokens; // NULL without a token-file: then everyone is an admin
} Access;

// What a request's headers say of who sent it. Each may be NULL.
typedef struct Caller {
    const char *authorization, *host, *origin, *referrer;
    const char *fetch_site, *fetch_user; // Sec-Fetch-*
} Caller;

// `local` is whether only this machine can connect. Close it after a failure too.
bool access_open(Access *access, const Settings *settings, bool local, Error *error);
void access_close(Access *access);

// Reads the token file again, and logs how that went.
void access_reload(Access *access);

// ERROR_FORBIDDEN or ERROR_UNAUTHORIZED, unless the caller may use a route that needs this role. `grant` gets
// what its token grants, even if that is too little.
bool access_check(const Access *access, const Caller *caller, Role needed, Grant *grant, Error *error);

// Whether allowed-origins names it, so that its pages may read replies.
bool access_shares_with(const Access *access, const char *origin);
