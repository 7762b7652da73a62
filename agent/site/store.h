/* The sites that a host has been sent: a folder for each under paths.state, named by its digest. One link
 * says which is current, so a host is always wholly on one site. Every `digest` here must be a valid one.
 *
 * The functions that are marked slow take time in proportion to a site's size: the supervisor leaves them to
 * a task or a worker. */
#pragma once

#include "config/config.h"
#include "site/tree.h"

/* How many sites pruning keeps, beyond those that it must. */
#define SITE_STORE_SPARE 2

/* The digest of the host's current site; NULL if it has none. */
const char *site_store_current(Run *run, const Config *config);
/* The folder of that site; or with a NULL digest, the link to the current one. It need not exist. */
const char *site_store_path(Run *run, const Config *config, const char *digest);
/* Whether it has that site, edited or not. */
bool site_store_has(Run *run, const Config *config, const char *digest);
/* The digests of all that it has, the one that came or was used last first. */
int site_store_list(Run *run, const Config *config, TextList *ret_digests);

/* Slow. Fails, naming what differs, unless it has the site as that came. `ret_tree` may be NULL. */
int site_store_open(Run *run, const Config *config, const char *digest, SiteTree *ret_tree);
/* Slow. Whether that would succeed. If so the site counts as just come, so pruning spares it for now. */
bool site_store_reuse(Run *run, const Config *config, const char *digest);

/* A file in the store's file system that has no name, for a pack on its way in. The caller closes it. */
int site_store_scratch_file(Run *run, const Config *config, int *ret_fd);
/* Slow. Adds the site from the pack in `fd`, or with a `base` from the delta against that stored site. `fd`
 * is read from its start. It fails and changes nothing unless the result has that digest. An edited copy is
 * replaced. After a kill or a power cut the site is there whole, or not at all. It needs no lock. */
int site_store_add(Run *run, const Config *config, const char *digest, const char *base, int fd);

/* Makes a stored site the current one; or with a NULL digest, none. The caller has the run lock. */
int site_store_switch(Run *run, const Config *config, const char *digest);

/* Slow. Removes all sites but the current one, those in `kept` and the SITE_STORE_SPARE newest others, and
 * what a killed process left. The caller has the run lock. */
int site_store_prune(Run *run, const Config *config, const TextList *kept);
