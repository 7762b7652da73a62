/* A site's *listing* names all that is in it, with a digest of each file. The site's digest is that of the
 * listing's text, so a listing from anywhere is proved by the digest that it is said to have. */
#pragma once

#include "sys/content.h"

#include <time.h>

/* In hexadecimal digits. */
#define SITE_DIGEST_SIZE 64

#define SITE_SIZE_MAX (2048 * MIB) /* Of all files together. */
#define SITE_ENTRIES_MAX 250000    /* Files, folders and links. */
#define SITE_DEPTH_MAX 64
#define SITE_PATH_SIZE_MAX 1024 /* Of a path in the site, and of what a link holds. */
#define SITE_LISTING_SIZE_MAX (64 * MIB)
/* Of a pack or a delta, compressed or not: with its headers, and all that a site leaves out. */
#define SITE_PACK_SIZE_MAX (SITE_SIZE_MAX + 1024 * MIB)

/* The letters are those of the listing's text. */
typedef enum SiteEntryKind {
    SITE_FOLDER = 'd',
    SITE_FILE = 'f',
    SITE_PROGRAM = 'x', /* A file that its owner may execute. */
    SITE_LINK = 'l',
} SiteEntryKind;

typedef struct SiteEntry {
    SiteEntryKind kind;
    const char *path;   /* From the site's top, which has no entry itself. */
    const char *target; /* Of a link. */
    size_t size;        /* These two are of a file or program. */
    Digest content;
} SiteEntry;

/* Zeroed is empty. FOR_EACH visits its entries. The last two fields are set once it is finished, and the
 * entries are then sorted by path, so a folder comes before what it holds. */
typedef struct SiteListing {
    SiteEntry *items;
    size_t count, capacity;
    size_t size; /* Of all files together. */
    Str text;
    const char *digest;
} SiteListing;

bool site_digest_is_valid(Str text);
/* Makes digests as fast as this processor allows. */
int site_digests_prepare(Run *run);

bool site_entry_has_content(const SiteEntry *entry);
bool site_entry_equal(const SiteEntry *one, const SiteEntry *other);
/* The permissions that it is packed and unpacked with. */
unsigned site_entry_mode(const SiteEntry *entry);
/* Its time of change likewise, long ago. A file's follows from its content, since tools such as rsync take
 * files of one size and time for the same. */
time_t site_entry_time(const SiteEntry *entry);

/* Whether a site is without this path: `.git` at any depth, and all below it. */
bool site_path_is_left_out(Str path);
/* Fails unless it is a path that an entry may have: relative, with no "." or "..", and within the limits. */
int site_path_check(Run *run, Str path);

/* Fails on a bad path, and beyond a limit. The entry's `content` may be filled in until the finish. */
int site_listing_add(Run *run, SiteListing *listing, SiteEntry entry);
/* Fails on a path that is there twice or not in a folder. */
int site_listing_finish(Run *run, SiteListing *listing);
/* From any bytes. It fails unless they are the listing of the site with that digest. */
int site_listing_parse(Run *run, Str text, const char *digest, SiteListing *ret_listing);

/* The rest take finished listings. */

/* Fails on a link that leads out of the site. A folder may have one, and a pack may not. */
int site_listing_check_links(Run *run, const SiteListing *listing);
/* NULL if there is none. */
const SiteEntry *site_listing_find(const SiteListing *listing, Str path);
/* Whether it has this very entry. */
bool site_listing_has(const SiteListing *listing, const SiteEntry *entry);
/* For people, by path: "'hieradata/global.yaml' has changed", "'x' is new", "'y' is gone". */
StrList site_listing_differences(Run *run, const SiteListing *before, const SiteListing *after);
