/* What keeps an archive inside its folder: each path passes site_path_check before it is used, nothing is
 * ever replaced, and links are made last, once the finished listing has shown that nothing lies in one and
 * that none leads out. */
#include "site/unpack.h"
#include "base/buf.h"
#include "base/io.h"
#include "base/map.h"
#include "base/path.h"
#include "site/folder.h"
#include "site/pack.h"
#include "site/tar.h"
#include "sys/inputs.h"

#include <errno.h>
#include <fcntl.h>
#include <sodium.h>
#include <sys/stat.h>
#include <unistd.h>

#define TIMES_OF(entry) ((struct timespec[]){{.tv_nsec = UTIME_OMIT}, {.tv_sec = site_entry_time(entry)}})

typedef struct Unpacking {
    TarReader *reader;
    int folder_fd;
    mode_t callers_umask;
    SiteListing listing;
    Map made; /* From a path to a copy of its entry, while the listing is not yet sorted. */
} Unpacking;

static void unpacking_done(Unpacking *unpacking)
{
    fd_close(&unpacking->folder_fd);
    umask(unpacking->callers_umask);
}

/* To set the umask once spares each file a chmod. */
#define UNPACKING_NONE ((Unpacking){.folder_fd = -1, .callers_umask = umask(022)})

static int start(Run *run, Unpacking *unpacking, int fd, Str known, const char *folder)
{
    unpacking->folder_fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (unpacking->folder_fd < 0)
        return error_errno(run, errno, "cannot open '%s'", folder);
    TRY(site_digests_prepare(run));
    return tar_reader_open(run, fd, known, &unpacking->reader);
}

static int refuse_creation(Run *run, const SiteEntry *entry)
{
    return error_errno(run, errno, "cannot create '%s'", entry->path);
}

static int make_folder(Run *run, Unpacking *unpacking, const SiteEntry *entry)
{
    return mkdirat(unpacking->folder_fd, entry->path, site_entry_mode(entry)) < 0
               ? refuse_creation(run, entry)
               : 0;
}

/* Gives its descriptor. */
static int create_file(Run *run, Unpacking *unpacking, const SiteEntry *entry)
{
    int fd = openat(unpacking->folder_fd, entry->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                    site_entry_mode(entry));
    return fd < 0 ? refuse_creation(run, entry) : fd;
}

/* From the archive's entry in hand. It fills in the entry's `content`. */
static int make_file(Run *run, Unpacking *unpacking, SiteEntry *entry)
{
    AUTO_CLOSE int fd = create_file(run, unpacking, entry);
    TRY(fd);
    crypto_generichash_state hash;
    crypto_generichash_init(&hash, NULL, 0, sizeof(Digest));
    for (size_t left = entry->size; left > 0;) {
        Str chunk;
        int found = tar_read_content(unpacking->reader, &chunk);
        TRY(found);
        if (!found || chunk.len > left)
            return error_set(run, NO_POS, "'%s' does not have the size that is given for it", entry->path);
        crypto_generichash_update(&hash, (const unsigned char *)chunk.ptr, chunk.len);
        if (io_write_all(run, fd, chunk) < 0)
            return error_wrap(run, NO_POS, "cannot create '%s'", entry->path);
        left -= chunk.len;
    }
    crypto_generichash_final(&hash, entry->content.bytes, sizeof(Digest));
    return futimens(fd, TIMES_OF(entry)) < 0 ? refuse_creation(run, entry) : 0;
}

/* The listing is finished. */
static int make_links_and_set_times(Run *run, Unpacking *unpacking)
{
    int fd = unpacking->folder_fd;
    TRY(site_listing_check_links(run, &unpacking->listing));
    FOR_EACH (entry, &unpacking->listing)
        if (entry->kind == SITE_LINK && symlinkat(entry->target, fd, entry->path) < 0)
            return refuse_creation(run, entry);
    FOR_EACH (entry, &unpacking->listing)
        if (entry->kind == SITE_FOLDER && utimensat(fd, entry->path, TIMES_OF(entry), 0) < 0)
            return refuse_creation(run, entry);
    return utimensat(fd, ".", TIMES_OF(&(SiteEntry){.kind = SITE_FOLDER}), 0) < 0
               ? error_errno(run, errno, "cannot set the folder's time")
               : 0;
}

static int take_entry(Run *run, Unpacking *unpacking, TarEntry found);

/* An archive need not name its folders. site_path_check has bounded the depth. */
static int make_parent(Run *run, Unpacking *unpacking, const char *path)
{
    if (!strchr(path, '/'))
        return 0;
    Str above = path_parent(str_from(path));
    const SiteEntry *parent = map_get(&unpacking->made, above);
    if (!parent)
        return take_entry(run, unpacking,
                          (TarEntry){.entry = {.kind = SITE_FOLDER, .path = str_c(run, above)}});
    if (parent->kind != SITE_FOLDER)
        return error_set(run, NO_POS, "'%s' lies in '%s', which is not a folder", path, parent->path);
    return 0;
}

static int take_hard_link(Run *run, Unpacking *unpacking, const char *same_as, SiteEntry *entry)
{
    const SiteEntry *file = map_get(&unpacking->made, str_from(same_as));
    if (!file || !site_entry_has_content(file))
        return error_set(run, NO_POS,
                         "the hard link '%s' leads to '%s', which is no earlier file of the site",
                         entry->path, same_as);
    *entry =
        (SiteEntry){.kind = file->kind, .path = entry->path, .size = file->size, .content = file->content};
    return 0;
}

static int take_entry(Run *run, Unpacking *unpacking, TarEntry found)
{
    const SiteEntry *earlier = map_get(&unpacking->made, str_from(found.entry.path));
    if (found.entry.kind == SITE_FOLDER && (!*found.entry.path || (earlier && earlier->kind == SITE_FOLDER)))
        return 0;
    if (earlier)
        return error_set(run, NO_POS, "'%s' is in it twice", earlier->path);
    TRY(site_path_check(run, str_from(found.entry.path)));
    TRY(make_parent(run, unpacking, found.entry.path));
    if (found.same_as)
        TRY(take_hard_link(run, unpacking, found.same_as, &found.entry));
    TRY(site_listing_add(run, &unpacking->listing, found.entry));

    SiteEntry *entry = &unpacking->listing.items[unpacking->listing.count - 1];
    if (found.same_as) {
        if (linkat(unpacking->folder_fd, found.same_as, unpacking->folder_fd, entry->path, 0) < 0)
            return refuse_creation(run, entry);
    } else if (site_entry_has_content(entry))
        TRY(make_file(run, unpacking, entry));
    else if (entry->kind == SITE_FOLDER)
        TRY(make_folder(run, unpacking, entry));
    SiteEntry *copy = NEW(run, SiteEntry);
    *copy = *entry;
    map_set(run, &unpacking->made, str_from(copy->path), copy);
    return 0;
}

int site_unpack(Run *run, int fd, const char *folder, SiteListing *ret_listing)
{
    CLEANUP(unpacking_done) Unpacking unpacking = UNPACKING_NONE;
    TRY(start(run, &unpacking, fd, STR(""), folder));
    TarEntry found;
    int has_more;
    while ((has_more = tar_read_entry(unpacking.reader, &found)) > 0)
        TRY(take_entry(run, &unpacking, found));
    TRY(has_more);
    TRY(site_listing_finish(run, &unpacking.listing));
    TRY(make_links_and_set_times(run, &unpacking));
    *ret_listing = unpacking.listing;
    return 0;
}

static int expect_file(Run *run, Unpacking *unpacking, const char *name, size_t *ret_size)
{
    TarEntry found;
    int has_more = tar_read_entry(unpacking->reader, &found);
    TRY(has_more);
    if (!has_more || !site_entry_has_content(&found.entry) ||
        strncmp(found.entry.path, name, SITE_PATH_SIZE_MAX) != 0)
        return error_set(run, NO_POS, "it lacks '%s'", name);
    *ret_size = found.entry.size;
    return 0;
}

static int read_listing(Run *run, Unpacking *unpacking, const char *digest)
{
    size_t size;
    TRY(expect_file(run, unpacking, DELTA_LISTING, &size));
    Buf text = {.run = run};
    Str chunk;
    int has_more = 1;
    while (text.len < MIN_OF(size, SITE_LISTING_SIZE_MAX) &&
           (has_more = tar_read_content(unpacking->reader, &chunk)) > 0)
        buf_add(&text, chunk);
    TRY(has_more);
    return site_listing_parse(run, buf_str(&text), digest, &unpacking->listing);
}

static int take_changed_file(Run *run, Unpacking *unpacking, const SiteEntry *entry)
{
    SiteEntry made = *entry;
    TRY(expect_file(run, unpacking, text_format(run, DELTA_FILES "%s", entry->path), &(size_t){0}));
    TRY(make_file(run, unpacking, &made));
    if (!digest_equal(&made.content, &entry->content))
        return error_set(run, NO_POS, "'%s' does not have the digest that is given for it", entry->path);
    return 0;
}

/* A run knows a large file by its inode's time of change, which a new hard link would move. A run on the base
 * would then fail, for a change that there was not. */
static int take_unchanged_file(Run *run, Unpacking *unpacking, int base_fd, const SiteEntry *entry)
{
    if (entry->size <= INPUTS_COPIED_SIZE_MAX)
        return linkat(base_fd, entry->path, unpacking->folder_fd, entry->path, 0) < 0
                   ? refuse_creation(run, entry)
                   : 0;
    AUTO_CLOSE int from = -1;
    TRY(site_folder_open_file(run, base_fd, entry, &from));
    AUTO_CLOSE int to = create_file(run, unpacking, entry);
    TRY(to);
    if (content_copy(run, content_of_file(from), to, NULL) < 0)
        return error_wrap(run, NO_POS, "cannot create '%s'", entry->path);
    return futimens(to, TIMES_OF(entry)) < 0 ? refuse_creation(run, entry) : 0;
}

int site_unpack_delta(Run *run, int fd, const char *digest, const SiteTree *base, const char *folder,
                      SiteListing *ret_listing)
{
    CLEANUP(unpacking_done) Unpacking unpacking = UNPACKING_NONE;
    AUTO_CLOSE int base_fd = open(base->folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (base_fd < 0)
        return error_errno(run, errno, "cannot open '%s'", base->folder);
    TRY(start(run, &unpacking, fd, base->listing.text, folder));
    TRY(read_listing(run, &unpacking, digest));
    FOR_EACH (entry, &unpacking.listing) {
        if (entry->kind == SITE_FOLDER)
            TRY(make_folder(run, &unpacking, entry));
        if (site_entry_has_content(entry))
            TRY(site_listing_has(&base->listing, entry) ? take_unchanged_file(run, &unpacking, base_fd, entry)
                                                        : take_changed_file(run, &unpacking, entry));
    }
    TRY(make_links_and_set_times(run, &unpacking));
    *ret_listing = unpacking.listing;
    return 0;
}
