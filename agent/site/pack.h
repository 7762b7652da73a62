/* A *pack* is a site as one file: a tar archive, compressed with zstd, the same bytes each time. A *delta* is
 * such an archive of the site's listing, and of only those files that another site, its *base*, lacks. It is
 * compressed against the base's listing, so its size follows the change and not the site. */
#pragma once

#include "site/tree.h"

/* The names in a delta. The listing comes first, and the files in its order. */
#define DELTA_LISTING "listing"
#define DELTA_FILES "files/"

/* Appends the pack to `fd`; or with a `base`, the delta. Fails on a link that leads out of the site, and if
 * a file is no longer as the listing says. */
int site_pack(Run *run, const SiteTree *tree, const SiteListing *base, int fd);
