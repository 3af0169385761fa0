#include "server/access/access.h"

#include <arpa/inet.h>
#include <strings.h>

#include "protocol/text/words.h"
#include "server/base/log.h"

typedef char HostName[272]; // or an origin

// Browsers send SCHEME://HOST[:PORT] and no more, so any other entry would silently match nothing.
static bool check_origins(const char *list, Error *error) {
    for (size_t length; *(list += strspn(list, ",; \t")); list += length) {
        length = strcspn(list, ",; \t");
        const char *host = memmem(list, length, "://", 3);
        const bool sound =
            host ? host + 3 + strcspn(host + 3, "/*,; \t") == list + length : length == 1 && *list == '*';
        if (!sound) {
            return FAIL(error, ERROR_INVALID,
                        "allowed-origins takes * or origins like https://example.com:8443, with no path, not "
                        "\"%.*s\"",
                        (int)length, list);
        }
    }
    return true;
}

bool access_open(Access *access, const Settings *settings, bool local, Error *error) {
    *access = (Access){.settings = settings};
    if (!check_origins(settings->allowed_origins, error)) {
        return false;
    }
    if (settings->token_file[0]) {
        access->tokens = tokens_open(settings->token_file, error);
        return access->tokens != NULL;
    }
    return local || settings->allow_anonymous ||
           FAIL(
               error, ERROR_INVALID,
               "listening beyond loopback needs a token-file; or set allow-anonymous to true, and anyone who "
               "can connect may run jobs and delete what is stored");
}

void access_close(Access *access) {
    tokens_close(access->tokens);
}

void access_reload(Access *access) {
    size_t count;
    Error error;
    if (tokens_reload(access->tokens, &count, &error)) {
        log_line(LOG_LEVEL_INFO, "reloaded %zu token%s", count, count == 1 ? "" : "s");
    } else {
        log_line(LOG_LEVEL_ERROR, "keeping the earlier tokens: %s", error.detail);
    }
}

static bool is_allowed(const char *list, const char *item) {
    return words_listed(list, item) || words_listed(list, "*");
}

// Another site can point its own name at this machine, and its pages then count as ours. It cannot do that
// with an address or with localhost, and it gains nothing by it where tokens are needed.
static bool check_host(const Access *access, const char *host, Error *error) {
    const char *allowed = access->settings->allowed_hosts;
    if (!host || *host == '[' || (access->tokens && !*allowed)) {
        return true;
    }
    HostName name;
    snprintf(name, sizeof name, "%.*s", (int)strcspn(host, ":"), host);
    const char *dot = strrchr(name, '.');
    return inet_pton(AF_INET, name, &(struct in_addr){0}) == 1 ||
           strcasecmp(dot ? dot + 1 : name, "localhost") == 0 || is_allowed(allowed, name) ||
           is_allowed(allowed, host) ||
           FAIL(error, ERROR_FORBIDDEN, "the Host \"%.100s\" is not among allowed-hosts", name);
}

bool access_shares_with(const Access *access, const char *origin) {
    return origin && is_allowed(access->settings->allowed_origins, origin);
}

static const char *after_scheme(const char *url) {
    const char *separator = strstr(url, "://");
    return separator ? separator + 3 : url;
}

// An <img> or a frame sends no Origin, but the browser says that another site is behind it. A link that the
// user follows is the user's own doing.
static bool is_embedded_elsewhere(const Caller *caller) {
    return caller->fetch_site && !words_listed("same-origin,none", caller->fetch_site) && !caller->fetch_user;
}

static bool check_origin(const Access *access, const Caller *caller, Error *error) {
    const char *origin = caller->origin;
    HostName referrer;
    if (origin) {
        // The scheme is left out, since a proxy may have taken off the TLS.
        if (caller->host && strcasecmp(after_scheme(origin), caller->host) == 0) {
            return true;
        }
    } else if (is_embedded_elsewhere(caller)) {
        const char *page = caller->referrer ? caller->referrer : "unknown", *host = after_scheme(page);
        snprintf(referrer, sizeof referrer, "%.*s", (int)(host + strcspn(host, "/") - page), page);
        origin = referrer;
    }
    return !origin || access_shares_with(access, origin) ||
           FAIL(error, ERROR_FORBIDDEN, "the page's Origin \"%.100s\" is not among allowed-origins", origin);
}

static bool check_token(Tokens *tokens, const char *authorization, Role needed, Grant *grant, Error *error) {
    static const char SCHEME[] = "Bearer ";
    if (!authorization || strncasecmp(authorization, SCHEME, strlen(SCHEME)) != 0) {
        return FAIL(error, ERROR_UNAUTHORIZED, "send a token, as \"Authorization: Bearer TOKEN\"");
    }
    const char *token = authorization + strlen(SCHEME);
    token += strspn(token, " ");
    *grant = tokens_find(tokens, bytes_of(token, strcspn(token, " \t")));
    const Role role = grant->role;
    if (role == ROLE_ANYONE) {
        return FAIL(error, ERROR_UNAUTHORIZED, "the token is not known");
    }
    return role >= needed || FAIL(error, ERROR_FORBIDDEN, "this needs the role %s, and the token has %s",
                                  ROLE_NAMES[needed], ROLE_NAMES[role]);
}

bool access_check(const Access *access, const Caller *caller, Role needed, Grant *grant, Error *error) {
    *grant = (Grant){.max_priority = PRIORITY_COUNT - 1};
    return needed == ROLE_ANYONE ||
           (check_host(access, caller->host, error) && check_origin(access, caller, error) &&
            (!access->tokens || check_token(access->tokens, caller->authorization, needed, grant, error)));
}
