/* The store holds `current`, and for each site the folder DIGEST and the file DIGEST.listing, whose time says
 * when the site came or was last used. The folder makes the site present: it gets its name last, when all is
 * on disk, and loses it first.
 *
 * Whatever is on its way in or out has a name that starts with a dot. Those who use such a name hold a shared
 * lock on the store, so what one finds there who has the lock alone is litter. */
#include "site/store.h"
#include "base/io.h"
#include "base/path.h"
#include "site/folder.h"
#include "site/unpack.h"
#include "sys/trust.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define STORE_FOLDER "sites"
#define CURRENT_LINK "current"
#define LISTING_SUFFIX ".listing"
#define PASSING_PREFIX "."

static const char *store_folder(Run *run, const Config *config)
{
    return path_join(run, config->paths.state, STORE_FOLDER);
}

const char *site_store_path(Run *run, const Config *config, const char *digest)
{
    return path_join(run, store_folder(run, config), digest ?: CURRENT_LINK);
}

static const char *listing_path(Run *run, const Config *config, const char *digest)
{
    return text_format(run, "%s" LISTING_SUFFIX, site_store_path(run, config, digest));
}

/* For mkdtemp and mkostemp. */
static char *passing_name(Run *run, const Config *config)
{
    return (char *)path_join(run, store_folder(run, config), PASSING_PREFIX "XXXXXX");
}

const char *site_store_current(Run *run, const Config *config)
{
    Str target = path_link_target(run, site_store_path(run, config, NULL));
    return site_digest_is_valid(target) ? str_c(run, target) : NULL;
}

bool site_store_has(Run *run, const Config *config, const char *digest)
{
    return io_is_directory(site_store_path(run, config, digest));
}

typedef struct Aged {
    const char *digest;
    struct timespec time;
} Aged;

static int compare_newest_first(const void *first, const void *second)
{
    const struct timespec *one = &((const Aged *)first)->time, *other = &((const Aged *)second)->time;
    if (one->tv_sec != other->tv_sec)
        return one->tv_sec > other->tv_sec ? -1 : 1;
    return (one->tv_nsec < other->tv_nsec) - (one->tv_nsec > other->tv_nsec);
}

int site_store_list(Run *run, const Config *config, TextList *ret_digests)
{
    StrList names;
    TRY(io_list_directory(run, AT_FDCWD, store_folder(run, config), &names));
    VEC(Aged) sites = {0};
    FOR_EACH (name, &names) {
        if (!site_digest_is_valid(*name))
            continue;
        struct stat status;
        Aged site = {.digest = name->ptr};
        if (stat(listing_path(run, config, site.digest), &status) == 0)
            site.time = status.st_mtim;
        vec_push(run, &sites, site);
    }
    if (sites.count)
        qsort(sites.items, sites.count, sizeof(Aged), compare_newest_first);
    *ret_digests = (TextList){0};
    FOR_EACH (site, &sites)
        vec_push(run, ret_digests, site->digest);
    return 0;
}

int site_store_open(Run *run, const Config *config, const char *digest, SiteTree *ret_tree)
{
    SiteTree tree = {.name = digest, .folder = site_store_path(run, config, digest)};
    if (!site_store_has(run, config, digest))
        return error_set(run, NO_POS,
                         "this host does not have the site %s; send it with 'agent fanout --site'", digest);
    Str text;
    if (io_read_file(run, listing_path(run, config, digest), SITE_LISTING_SIZE_MAX, &text) < 0 ||
        site_listing_parse(run, text, digest, &tree.listing) < 0 ||
        site_folder_check(run, tree.folder, &tree.listing) < 0)
        return error_wrap(run, NO_POS,
                          "the site in '%s' is no longer as it was sent, so send it again with "
                          "'agent fanout --site'",
                          tree.folder);
    if (ret_tree)
        *ret_tree = tree;
    return 0;
}

/* The kernel's own "now" is too coarse to tell two calls apart. A failure costs only the site's rank. */
static void mark_as_used(Run *run, const Config *config, const char *digest)
{
    struct timespec times[2] = {{.tv_nsec = UTIME_OMIT}};
    clock_gettime(CLOCK_REALTIME, &times[1]);
    utimensat(AT_FDCWD, listing_path(run, config, digest), times, 0);
}

bool site_store_reuse(Run *run, const Config *config, const char *digest)
{
    /* A pruning that has begun would not see the mark. */
    AUTO_CLOSE int fd = open(store_folder(run, config), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0 || TEMP_FAILURE_RETRY(flock(fd, LOCK_SH)) < 0)
        return false;
    mark_as_used(run, config, digest);
    if (site_store_open(run, config, digest, NULL) == 0)
        return true;
    error_take(run);
    return false;
}

static int open_store(Run *run, const Config *config, int *ret_fd)
{
    const char *folder = store_folder(run, config);
    TRY(io_make_directories(run, config->paths.state, 0700));
    TRY(io_make_directories(run, folder, 0700));
    TRY(trust_check(run, folder));
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return error_errno(run, errno, "cannot open '%s'", folder);
    *ret_fd = fd;
    return 0;
}

int site_store_scratch_file(Run *run, const Config *config, int *ret_fd)
{
    AUTO_CLOSE int store_fd = -1;
    TRY(open_store(run, config, &store_fd));
    char *path = passing_name(run, config);
    int fd = mkostemp(path, O_CLOEXEC);
    if (fd < 0)
        return error_errno(run, errno, "cannot create a file in '%s'", store_folder(run, config));
    unlink(path);
    *ret_fd = fd;
    return 0;
}

static bool is_litter(Run *run, const Config *config, Str name)
{
    Str digest = str_slice(name, 0, SITE_DIGEST_SIZE);
    if (site_digest_is_valid(digest) && str_is(str_skip(name, digest.len), LISTING_SUFFIX))
        return !site_store_has(run, config, str_c(run, digest));
    return str_starts_with(name, STR(PASSING_PREFIX));
}

static int remove_litter(Run *run, const Config *config)
{
    StrList names;
    TRY(io_list_directory(run, AT_FDCWD, store_folder(run, config), &names));
    FOR_EACH (name, &names)
        if (is_litter(run, config, *name))
            TRY(site_folder_remove(run, path_join(run, store_folder(run, config), name->ptr)));
    return 0;
}

/* A site on its way in. */
typedef struct Arrival {
    const Config *config;
    const char *digest;
    int store_fd;
    const char *folder, *listing_file; /* Where they are until they get their names. */
    SiteListing listing;
} Arrival;

static int unpack_beside(Run *run, Arrival *arrival, const char *base, int fd)
{
    if (lseek(fd, 0, SEEK_SET) < 0)
        return error_errno(run, errno, "cannot read the pack");
    if (base) {
        SiteTree tree;
        TRY(site_store_open(run, arrival->config, base, &tree));
        return site_unpack_delta(run, fd, arrival->digest, &tree, arrival->folder, &arrival->listing);
    }
    TRY(site_unpack(run, fd, arrival->folder, &arrival->listing));
    if (strcmp(arrival->listing.digest, arrival->digest) != 0)
        return error_set(run, NO_POS, "what came has the digest %s", arrival->listing.digest);
    return 0;
}

/* An earlier copy is left under the passing name. */
static int put_in_place(Run *run, const Arrival *arrival)
{
    AUTO_CLOSE int fd = open(arrival->listing_file, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd < 0)
        return error_errno(run, errno, "cannot create '%s'", arrival->listing_file);
    TRY(io_write_all(run, fd, arrival->listing.text));
    const char *path = site_store_path(run, arrival->config, arrival->digest);
    /* One call, in place of one for each file. */
    if (syncfs(arrival->store_fd) < 0 ||
        rename(arrival->listing_file, listing_path(run, arrival->config, arrival->digest)) < 0 ||
        renameat2(AT_FDCWD, arrival->folder, AT_FDCWD, path, io_is_named(path) ? RENAME_EXCHANGE : 0) < 0 ||
        fsync(arrival->store_fd) < 0)
        return error_errno(run, errno, "cannot write '%s'", path);
    mark_as_used(run, arrival->config, arrival->digest);
    return 0;
}

static int add(Run *run, const Config *config, const char *digest, const char *base, int fd)
{
    AUTO_CLOSE int store_fd = -1;
    TRY(open_store(run, config, &store_fd));
    /* Pruning follows only a run, and litter may be what leaves no room for one. */
    AUTO_RUN Run tidying = {0};
    if (flock(store_fd, LOCK_EX | LOCK_NB) == 0 && remove_litter(&tidying, config) < 0)
        error_take(&tidying);
    Arrival arrival = {.config = config, .digest = digest, .store_fd = store_fd};
    if (TEMP_FAILURE_RETRY(flock(store_fd, LOCK_SH)) < 0 ||
        !(arrival.folder = mkdtemp(passing_name(run, config))))
        return error_errno(run, errno, "cannot create a folder in '%s'", store_folder(run, config));
    arrival.listing_file = text_format(run, "%s" LISTING_SUFFIX, arrival.folder);
    int result = unpack_beside(run, &arrival, base, fd) < 0 ? -1 : put_in_place(run, &arrival);

    /* What stays is litter. */
    site_folder_remove(&tidying, arrival.folder);
    site_folder_remove(&tidying, arrival.listing_file);
    return result;
}

int site_store_add(Run *run, const Config *config, const char *digest, const char *base, int fd)
{
    return add(run, config, digest, base, fd) < 0 ? error_wrap(run, NO_POS, "cannot store it") : 0;
}

int site_store_switch(Run *run, const Config *config, const char *digest)
{
    const char *link = site_store_path(run, config, NULL), *earlier = site_store_current(run, config);
    if (digest && !site_store_has(run, config, digest))
        return error_set(run, NO_POS, "this host does not have the site %s", digest);
    if (str_is(str_from(earlier), digest))
        return 0;
    AUTO_CLOSE int fd = -1;
    TRY(open_store(run, config, &fd));
    const char *next = PASSING_PREFIX CURRENT_LINK;
    if (TEMP_FAILURE_RETRY(flock(fd, LOCK_SH)) < 0)
        return error_errno(run, errno, "cannot lock '%s'", store_folder(run, config));
    unlinkat(fd, next, 0);
    if ((digest ? symlinkat(digest, fd, next) < 0 || renameat(fd, next, fd, CURRENT_LINK) < 0
                : unlinkat(fd, CURRENT_LINK, 0) < 0) ||
        fsync(fd) < 0)
        return error_errno(run, errno, "cannot switch '%s'", link);
    if (earlier)
        mark_as_used(run, config, earlier);
    if (digest)
        mark_as_used(run, config, digest);
    return 0;
}

int site_store_prune(Run *run, const Config *config, const TextList *kept)
{
    AUTO_CLOSE int fd = open(store_folder(run, config), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    /* While a site is coming in, it is left to the next time. */
    if (fd < 0 || flock(fd, LOCK_EX | LOCK_NB) < 0)
        return errno == ENOENT || errno == EWOULDBLOCK
                   ? 0
                   : error_errno(run, errno, "cannot open '%s'", store_folder(run, config));
    TextList digests;
    TRY(site_store_list(run, config, &digests));
    Str current = str_from(site_store_current(run, config));
    size_t spared = 0;
    TRY(remove_litter(run, config));
    FOR_EACH (digest, &digests) {
        if (str_is(current, *digest) || text_list_has(kept, *digest) || ++spared <= SITE_STORE_SPARE)
            continue;
        if (renameat(fd, *digest, fd, text_format(run, PASSING_PREFIX "%s", *digest)) < 0 || fsync(fd) < 0)
            return error_errno(run, errno, "cannot remove '%s'", site_store_path(run, config, *digest));
    }
    return spared > SITE_STORE_SPARE ? remove_litter(run, config) : 0;
}
