#include "server/http/tls.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_CHAIN = 16 };

// A connection may go on using the one that it began with, so each stays until tls_close.
typedef struct Identity {
    struct Identity *older;
    gnutls_datum_t chain_text;
    gnutls_pcert_st chain[LONGEST_CHAIN];
    unsigned chain_length;
    gnutls_privkey_t key;
} Identity;

static Identity *_Atomic newest;

static void identity_free(Identity *identity) {
    for (unsigned link = 0; link < identity->chain_length; link++) {
        gnutls_pcert_deinit(&identity->chain[link]);
    }
    gnutls_privkey_deinit(identity->key);
    gnutls_free(identity->chain_text.data);
    free(identity);
}

static bool read_pem(const char *setting, const char *path, gnutls_datum_t *text, Error *error) {
    return gnutls_load_file(path, text) == 0 ||
           FAIL(error, ERROR_NOT_FOUND, "cannot read %s %s: %s", setting, path, strerror(errno));
}

// Only credentials check that a key is its certificate's.
static int check_pair(const gnutls_datum_t *chain, const gnutls_datum_t *key) {
    gnutls_certificate_credentials_t trial;
    int status = gnutls_certificate_allocate_credentials(&trial);
    if (status == 0) {
        status = gnutls_certificate_set_x509_key_mem(trial, chain, key, GNUTLS_X509_FMT_PEM);
        gnutls_certificate_free_credentials(trial);
    }
    return status;
}

static bool import(Identity *identity, const gnutls_datum_t *key, Error *error) {
    unsigned length = LONGEST_CHAIN;
    int status = check_pair(&identity->chain_text, key);
    if (status >= 0) {
        status = gnutls_pcert_list_import_x509_raw(identity->chain, &length, &identity->chain_text,
                                                   GNUTLS_X509_FMT_PEM, GNUTLS_X509_CRT_LIST_SORT);
    }
    if (status >= 0) {
        identity->chain_length = length;
        status = gnutls_privkey_init(&identity->key);
    }
    if (status >= 0) {
        status = gnutls_privkey_import_x509_raw(identity->key, key, GNUTLS_X509_FMT_PEM, NULL, 0);
    }
    return status >= 0 || FAIL(error, ERROR_INVALID, "tls-cert and tls-key are not a pair of PEM files: %s",
                               gnutls_strerror(status));
}

bool tls_load(const Settings *settings, Error *error) {
    if (!settings->tls_cert[0] || !settings->tls_key[0]) {
        return !(settings->tls_cert[0] || settings->tls_key[0]) ||
               FAIL(error, ERROR_INVALID, "tls-cert and tls-key must be set together");
    }
    Identity *identity = calloc(1, sizeof *identity);
    if (!identity) {
        return FAIL(error, ERROR_BUSY, "out of host memory");
    }
    gnutls_datum_t key = {0};
    const bool ok = read_pem("tls-cert", settings->tls_cert, &identity->chain_text, error) &&
                    read_pem("tls-key", settings->tls_key, &key, error) && import(identity, &key, error);
    gnutls_free(key.data);
    identity->older = newest;
    const bool is_new =
        ok && (!identity->older || strcmp((const char *)identity->chain_text.data,
                                          (const char *)identity->older->chain_text.data) != 0);
    if (is_new) {
        newest = identity;
    } else {
        identity_free(identity);
    }
    return ok;
}

void tls_close(void) {
    for (Identity *identity; (identity = newest);) {
        newest = identity->older;
        identity_free(identity);
    }
}

int tls_retrieve(gnutls_session_t session, const struct gnutls_cert_retr_st *wanted, gnutls_pcert_st **chain,
                 unsigned *chain_length, gnutls_ocsp_data_st **staples, unsigned *staple_count,
                 gnutls_privkey_t *key, unsigned *flags) {
    (void)session, (void)wanted;
    Identity *identity = newest;
    *chain = identity->chain;
    *chain_length = identity->chain_length;
    *staples = NULL;
    *staple_count = 0;
    *key = identity->key;
    *flags = 0;
    return 0;
}
