#pragma once

#include <gnutls/gnutls.h>

#include "server/settings/settings.h"

// The PEM texts of tls-cert and tls-key. Their data is NULL for plain HTTP.
typedef struct Tls {
    gnutls_datum_t certificate, key;
} Tls;

// Also checks that the two belong together. Close it after a failure too.
bool tls_open(Tls *tls, const Settings *settings, Error *error);
void tls_close(Tls *tls);
