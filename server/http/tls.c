#include "server/http/tls.h"

#include <errno.h>
#include <string.h>

static bool read_pem(const char *setting, const char *path, gnutls_datum_t *text, Error *error) {
    return gnutls_load_file(path, text) == 0 ||
           FAIL(error, ERROR_NOT_FOUND, "cannot read %s %s: %s", setting, path, strerror(errno));
}

bool tls_open(Tls *tls, const Settings *settings, Error *error) {
    *tls = (Tls){0};
    if (!settings->tls_cert[0] || !settings->tls_key[0]) {
        return !(settings->tls_cert[0] || settings->tls_key[0]) ||
               FAIL(error, ERROR_INVALID, "tls-cert and tls-key must be set together");
    }
    if (!read_pem("tls-cert", settings->tls_cert, &tls->certificate, error) ||
        !read_pem("tls-key", settings->tls_key, &tls->key, error)) {
        return false;
    }
    gnutls_certificate_credentials_t trial;
    int status = gnutls_certificate_allocate_credentials(&trial);
    if (status == 0) {
        status =
            gnutls_certificate_set_x509_key_mem(trial, &tls->certificate, &tls->key, GNUTLS_X509_FMT_PEM);
        gnutls_certificate_free_credentials(trial);
    }
    return status >= 0 || FAIL(error, ERROR_INVALID, "tls-cert and tls-key are not a pair of PEM files: %s",
                               gnutls_strerror(status));
}

void tls_close(Tls *tls) {
    gnutls_free(tls->certificate.data);
    gnutls_free(tls->key.data);
}
