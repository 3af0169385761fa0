// The certificate that handshakes are answered with. libmicrohttpd asks for it through a callback that has no
// context, so a process has one.
#pragma once

#include <gnutls/abstract.h>

#include "server/settings/settings.h"

// Reads tls-cert and tls-key, if they are set, and checks that they belong together. From then on new
// connections get that certificate. After a failure they get the one from before.
bool tls_load(const Settings *settings, Error *error);

// Once no connection is left.
void tls_close(void);

static inline bool tls_is_on(const Settings *settings) {
    return settings->tls_cert[0];
}

gnutls_certificate_retrieve_function3 tls_retrieve;
