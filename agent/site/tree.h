/* A site that a user names, as a folder or as a pack, ready to be read. */
#pragma once

#include "site/listing.h"

typedef struct SiteTree {
    const char *name;   /* As the user gave it, for messages. */
    const char *folder; /* For a pack, a copy in /tmp that is removed when the run ends. */
    SiteListing listing;
} SiteTree;

int site_tree_open(Run *run, const char *path, SiteTree *ret_tree);
