/* The sites that a host has been sent: a folder for each under paths.state, named by its digest. One link
 * says which is current, so a host is always wholly on one site. */
#pragma once

#include "config/config.h"

/* In hexadecimal digits. */
#define SITE_DIGEST_SIZE 64

bool site_digest_is_valid(Str text);
/* The digest of the host's current site; NULL if it has none. */
const char *site_store_current(Run *run, const Config *config);
