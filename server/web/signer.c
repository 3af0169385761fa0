#include "server/web/signer.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <nettle/base16.h>
#include <nettle/hmac.h>
#include <nettle/memops.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "kernels/base/clock.h"
#include "kernels/maths/maths.h"
#include "server/base/text_file.h"

enum { SHORTEST_KEY = 32, SIGNATURE_BYTES = 16, SIGNATURE_LENGTH = 2 * SIGNATURE_BYTES };

static const char EXPIRES[] = "&expires=", SCENE_VERSION[] = "&scene-version=",
                  MAX_PRIORITY[] = "&max-priority=", SIGNATURE[] = "&signature=";

// ---- The key.

typedef char Path[sizeof(SettingText) + 32];

// Of nodes that start together, the first to link its file wins. Those of a fleet may share only a group.
static bool make_key_file(const char *path, bool shared, Error *error) {
    char passing[sizeof(Path) + sizeof(Digest)], line[2 * sizeof(Digest)];
    snprintf(passing, sizeof passing, "%s-%s", path, digest_random().text);
    const int length = snprintf(line, sizeof line, "%s%s\n", digest_random().text, digest_random().text);
    const int file = open(passing, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    const bool ok =
        (file >= 0 && (!shared || fchmod(file, 0640) == 0) && write(file, line, length) == length &&
         fsync(file) == 0 && (link(passing, path) == 0 || errno == EEXIST)) ||
        FAIL(error, ERROR_NOT_READY, "cannot make %.300s: %s", path, strerror(errno));
    if (file >= 0) {
        close(file);
        unlink(passing);
    }
    return ok;
}

static bool find_own_key_file(const Settings *settings, Path path, Error *error) {
    const bool shared = settings->nats[0];
    const char *directory = shared ? settings->shared_dir : settings->state_dir;
    // A key that was made under an empty mount point would be this node's alone.
    snprintf(path, sizeof(Path), "%s/mark", directory);
    if (shared && access(path, F_OK) != 0) {
        return FAIL(error, ERROR_NOT_READY, "the fleet's shared-dir is not there yet");
    }
    snprintf(path, sizeof(Path), "%s/link-key", directory);
    return access(path, F_OK) == 0 || make_key_file(path, shared, error);
}

static bool read_key(void *untyped, char *line, Error *error) {
    Digest *key = untyped;
    const Bytes secret = bytes_of_text(line);
    if (secret.size == 0) {
        return true;
    }
    if (key->text[0] || secret.size < SHORTEST_KEY) {
        return FAIL(error, ERROR_INVALID,
                    "link-key-file takes one line of at least %d characters, as from `openssl rand -hex 32`",
                    SHORTEST_KEY);
    }
    *key = digest_of(&secret, 1);
    return true;
}

bool signer_load(Signer *signer, Error *error) {
    Path path;
    snprintf(path, sizeof path, "%s", signer->settings->link_key_file);
    Digest key = {0};
    if ((!path[0] && !find_own_key_file(signer->settings, path, error)) ||
        !text_file_read("link-key-file", path, read_key, &key, error)) {
        return false;
    }
    if (!key.text[0]) {
        return FAIL(error, ERROR_INVALID, "link-key-file %.300s holds no key", path);
    }
    pthread_mutex_lock(&signer->lock);
    signer->key = key;
    pthread_mutex_unlock(&signer->lock);
    return true;
}

static Digest current_key(Signer *signer) {
    pthread_mutex_lock(&signer->lock);
    const Digest key = signer->key;
    pthread_mutex_unlock(&signer->lock);
    return key;
}

bool signer_has_key(Signer *signer) {
    return current_key(signer).text[0];
}

// ---- Links.

static bool sign(Signer *signer, Bytes text, Digest *signature, Error *error) {
    const Digest key = current_key(signer);
    if (!key.text[0]) {
        return FAIL(error, ERROR_NOT_READY,
                    "this node has no key for links (link-key-file); its log says why");
    }
    struct hmac_sha256_ctx state;
    uint8_t bytes[SIGNATURE_BYTES];
    hmac_sha256_set_key(&state, DIGEST_LENGTH, (const uint8_t *)key.text);
    hmac_sha256_update(&state, text.size, text.data);
    hmac_sha256_digest(&state, sizeof bytes, bytes);
    *signature = (Digest){0};
    base16_encode_update(signature->text, sizeof bytes, bytes);
    return true;
}

const char *signed_link_spelling(const char *target, Pool *pool, Error *error) {
    char *spelt = pool_alloc(pool, strlen(target) + 1, sizeof "%00", error), *end = spelt;
    for (const unsigned char *at = (const unsigned char *)target; spelt && *at; at++) {
        const bool escaped = at[0] == '%' && isxdigit(at[1]) && isxdigit(at[2]);
        const int letter = escaped ? (int)strtol((char[]){(char)at[1], (char)at[2], '\0'}, NULL, 16) : *at;
        const bool plain = isalnum(letter) || (letter && strchr(escaped ? "-._~" : "-._~/?&=,+:", letter));
        end += snprintf(end, sizeof "%00", plain ? "%c" : "%%%02X", letter);
        at += escaped ? 2 : 0;
    }
    if (spelt) {
        memcpy(end, "?", sizeof "?");
        end[0] = strchr(spelt, '?') == end ? '?' : '\0';
    }
    return spelt;
}

const char *signer_sign(Signer *signer, const char *target, LinkTerms terms, Pool *pool, Error *error) {
    const char *text = pool_format(pool, error, "%s%s%.0f%s%s%s%d", target, EXPIRES, terms.expires * 1000,
                                   terms.scene.text[0] ? SCENE_VERSION : "", terms.scene.text, MAX_PRIORITY,
                                   terms.max_priority);
    Digest signature;
    return text && sign(signer, bytes_of_text(text), &signature, error)
               ? pool_format(pool, error, "%s%s%s", text, SIGNATURE, signature.text)
               : NULL;
}

bool is_signed_link(const char *target) {
    return strstr(strchrnul(target, '?'), SIGNATURE) != NULL;
}

// Cuts a term off the end of a text that signer_sign wrote, and gives its value: "" if it is not there.
static const char *take_term(char *text, const char *name) {
    char *term = strrchr(text, '&');
    if (!term || strncmp(term, name, strlen(name)) != 0) {
        return "";
    }
    *term = '\0';
    return term + strlen(name);
}

bool signer_redeem(Signer *signer, char *link, LinkTerms *terms, Error *error) {
    char *end = strstr(link, SIGNATURE);
    const char *given = end + strlen(SIGNATURE);
    Digest expected;
    if (!sign(signer, bytes_of(link, (size_t)(end - link)), &expected, error)) {
        return false;
    }
    if (strlen(given) != SIGNATURE_LENGTH || !memeql_sec(given, expected.text, SIGNATURE_LENGTH)) {
        return FAIL(
            error, ERROR_FORBIDDEN,
            "the link's signature does not match: the link was changed, or the key was (link-key-file)");
    }
    *end = '\0';
    terms->max_priority = (int)strtol(take_term(link, MAX_PRIORITY), NULL, 10);
    snprintf(terms->scene.text, sizeof terms->scene.text, "%s", take_term(link, SCENE_VERSION));
    terms->expires = strtod(take_term(link, EXPIRES), NULL) / 1000;
    return clock_calendar() < terms->expires || FAIL(error, ERROR_FORBIDDEN, "the link has expired");
}

size_t signed_link_public_length(const char *target) {
    static const char *const MARKS[] = {"max-priority=", "signature=", "signature%"};
    size_t length = strlen(target);
    for (size_t mark = 0; mark < COUNT_OF(MARKS); mark++) {
        const char *found = strstr(target, MARKS[mark]);
        length = found ? min_u64(length, (size_t)(found - target)) : length;
    }
    return length;
}
