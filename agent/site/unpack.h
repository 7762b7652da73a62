/* From a pack or a delta to a folder. Whatever the bytes are, nothing is written outside that folder.
 *
 * `fd` is read from where it stands. `folder` is an empty one that nobody else can write to; after a failure,
 * the caller removes it. Nothing is synced. Errors do not name the pack: wrap them. */
#pragma once

#include "site/tree.h"

int site_unpack(Run *run, int fd, const char *folder, SiteListing *ret_listing);

/* Fails before it writes unless the delta is of the site with that digest. The files that it lacks come
 * from the base, which the caller has checked: small ones as hard links. */
int site_unpack_delta(Run *run, int fd, const char *digest, const SiteTree *base, const char *folder,
                      SiteListing *ret_listing);
