/* The text is a heading, and then for each entry its kind, a blank and these fields, each ended by a NUL:
 *
 *     d PATH        f PATH SIZE DIGEST        x PATH SIZE DIGEST        l PATH TARGET
 *
 * Digests are stored and signed, so the text of a given site must never change. */
#include "site/listing.h"
#include "base/buf.h"
#include "base/path.h"

#include <sodium.h>
#include <stdlib.h>

#define HEADING "manifest-agent site 1\n"
#define END_OF_FIELD ((Str){"", 1})
#define NAME_SIZE_MAX 255
#define YEAR_2000 946684800
/* As in the kernel. */
#define LINKS_FOLLOWED_MAX 40

bool site_digest_is_valid(Str text)
{
    for (size_t i = 0; i < text.len; i++)
        if (!text.ptr[i] || !strchr("0123456789abcdef", text.ptr[i]))
            return false;
    return text.len == SITE_DIGEST_SIZE;
}

int site_digests_prepare(Run *run)
{
    return sodium_init() < 0 ? error_set(run, NO_POS, "cannot start libsodium") : 0;
}

bool site_entry_has_content(const SiteEntry *entry)
{
    return entry->kind == SITE_FILE || entry->kind == SITE_PROGRAM;
}

bool site_entry_equal(const SiteEntry *one, const SiteEntry *other)
{
    if (one->kind != other->kind || strcmp(one->path, other->path) != 0)
        return false;
    if (one->kind == SITE_LINK)
        return strcmp(one->target, other->target) == 0;
    return one->kind == SITE_FOLDER ||
           (one->size == other->size && digest_equal(&one->content, &other->content));
}

unsigned site_entry_mode(const SiteEntry *entry)
{
    return entry->kind == SITE_FILE ? 0644 : entry->kind == SITE_LINK ? 0777 : 0755;
}

time_t site_entry_time(const SiteEntry *entry)
{
    /* 28 bits of seconds are eight years. */
    const unsigned char *bytes = entry->content.bytes;
    return YEAR_2000 + (bytes[0] << 20 | bytes[1] << 12 | bytes[2] << 4 | bytes[3] >> 4);
}

bool site_path_is_left_out(Str path)
{
    for (bool has_more = true; has_more;) {
        Str name;
        has_more = str_cut(path, STR("/"), &name, &path);
        if (str_is(name, ".git"))
            return true;
    }
    return false;
}

int site_path_check(Run *run, Str path)
{
    if (path.len > SITE_PATH_SIZE_MAX)
        return error_set(run, NO_POS, "the path '%.60s...' is longer than the limit of %d bytes", path.ptr,
                         SITE_PATH_SIZE_MAX);
    if (path_is_absolute(path))
        return error_set(run, NO_POS, "the path '%.*s' is absolute, and so outside the site", STR_ARG(path));
    Str rest = path, name;
    for (int depth = 1, has_more = true; has_more; depth++) {
        has_more = str_cut(rest, STR("/"), &name, &rest);
        if (str_is(name, ".."))
            return error_set(run, NO_POS, "the path '%.*s' holds '..', which could lead outside the site",
                             STR_ARG(path));
        if (name.len == 0 || name.len > NAME_SIZE_MAX || str_is(name, ".") || site_path_is_left_out(name))
            return error_set(run, NO_POS, "'%.*s' cannot be a path in a site", STR_ARG(path));
        if (depth > SITE_DEPTH_MAX)
            return error_set(run, NO_POS, "'%.*s' lies deeper than the limit of %d folders", STR_ARG(path),
                             SITE_DEPTH_MAX);
    }
    return 0;
}

int site_listing_add(Run *run, SiteListing *listing, SiteEntry entry)
{
    TRY(site_path_check(run, str_from(entry.path)));
    if (entry.kind == SITE_LINK && (!*entry.target || strlen(entry.target) > SITE_PATH_SIZE_MAX))
        return error_set(run, NO_POS, "the link '%s' must hold from 1 to %d bytes", entry.path,
                         SITE_PATH_SIZE_MAX);
    if (listing->count == SITE_ENTRIES_MAX)
        return error_set(run, NO_POS, "it has more than the limit of %d files, folders and links",
                         SITE_ENTRIES_MAX);
    if (entry.size > SITE_SIZE_MAX - listing->size)
        return error_set(run, NO_POS, "with '%s', its files are larger than the limit of %zu MiB", entry.path,
                         SITE_SIZE_MAX / MIB);
    listing->size += entry.size;
    vec_push(run, listing, entry);
    return 0;
}

static int compare_entries(const void *one, const void *other)
{
    return strcmp(((const SiteEntry *)one)->path, ((const SiteEntry *)other)->path);
}

static int compare_with_path(const void *path, const void *entry)
{
    return str_compare(*(const Str *)path, str_from(((const SiteEntry *)entry)->path));
}

const SiteEntry *site_listing_find(const SiteListing *listing, Str path)
{
    if (listing->count == 0)
        return NULL;
    return bsearch(&path, listing->items, listing->count, sizeof(SiteEntry), compare_with_path);
}

bool site_listing_has(const SiteListing *listing, const SiteEntry *entry)
{
    const SiteEntry *own = site_listing_find(listing, str_from(entry->path));
    return own && site_entry_equal(own, entry);
}

/* A link is followed as the kernel would, since `a/..` is not `.` where `a` is a link too. */
typedef struct Following {
    const SiteListing *listing;
    char place[2 * SITE_PATH_SIZE_MAX]; /* Where it has got to. Empty at the top. */
    size_t len;
    int links;
} Following;

static void go_up(Following *following)
{
    size_t slash = str_find_last((Str){following->place, following->len}, STR("/"));
    following->len = slash == STR_NOT_FOUND ? 0 : slash;
}

static bool go_down(Following *following, Str name)
{
    if (following->len + 1 + name.len > sizeof following->place)
        return false;
    if (following->len)
        following->place[following->len++] = '/';
    memcpy(following->place + following->len, name.ptr, name.len);
    following->len += name.len;
    return true;
}

/* What is wrong with the way; or NULL. */
static const char *follow(Following *following, Str way)
{
    static const char outside[] = "leads outside the site";
    if (path_is_absolute(way))
        return outside;
    for (bool has_more = true; has_more;) {
        Str name;
        has_more = str_cut(way, STR("/"), &name, &way);
        if (name.len == 0 || str_is(name, "."))
            continue;
        if (str_is(name, "..")) {
            if (following->len == 0)
                return outside;
            go_up(following);
            continue;
        }
        if (!go_down(following, name))
            return "leads to a path that is too long";
        const SiteEntry *entry =
            site_listing_find(following->listing, (Str){following->place, following->len});
        if (!entry || entry->kind != SITE_LINK)
            continue;
        if (++following->links > LINKS_FOLLOWED_MAX)
            return "leads round in a circle, or through too many links";
        go_up(following);
        const char *fault = follow(following, str_from(entry->target));
        if (fault)
            return fault;
    }
    return NULL;
}

static int check_place(Run *run, const SiteListing *listing, const SiteEntry *entry)
{
    if (entry > listing->items && compare_entries(entry - 1, entry) == 0)
        return error_set(run, NO_POS, "'%s' is in it twice", entry->path);
    if (!strchr(entry->path, '/'))
        return 0;
    Str above = path_parent(str_from(entry->path));
    const SiteEntry *parent = site_listing_find(listing, above);
    if (!parent || parent->kind != SITE_FOLDER)
        return error_set(run, NO_POS, "'%s' lies in '%.*s', which is not a folder", entry->path,
                         STR_ARG(above));
    return 0;
}

int site_listing_check_links(Run *run, const SiteListing *listing)
{
    FOR_EACH (entry, listing) {
        const char *fault =
            entry->kind == SITE_LINK ? follow(&(Following){.listing = listing}, str_from(entry->path)) : NULL;
        if (fault)
            return error_set(run, NO_POS, "the link '%s' to '%s' %s", entry->path, entry->target, fault);
    }
    return 0;
}

static void add_field(Buf *text, const char *field)
{
    buf_add(text, (Str){field, strlen(field) + 1});
}

static void add_entry_text(Buf *text, const SiteEntry *entry)
{
    buf_add_char(text, (char)entry->kind);
    buf_add_char(text, ' ');
    add_field(text, entry->path);
    if (entry->kind == SITE_LINK)
        add_field(text, entry->target);
    if (site_entry_has_content(entry)) {
        buf_printf(text, "%zu%c", entry->size, 0);
        add_field(text, digest_text(text->run, &entry->content));
    }
}

int site_listing_finish(Run *run, SiteListing *listing)
{
    if (listing->count)
        qsort(listing->items, listing->count, sizeof(SiteEntry), compare_entries);
    Buf text = {.run = run};
    buf_add_text(&text, HEADING);
    FOR_EACH (entry, listing) {
        TRY(check_place(run, listing, entry));
        add_entry_text(&text, entry);
        if (text.len > SITE_LISTING_SIZE_MAX)
            return error_set(run, NO_POS, "the list of its files is larger than the limit of %zu MiB",
                             SITE_LISTING_SIZE_MAX / MIB);
    }
    listing->text = buf_str(&text);
    Digest digest = digest_of_text(listing->text);
    listing->digest = digest_text(run, &digest);
    return 0;
}

static bool read_content(Str *rest, SiteEntry *entry)
{
    Str size, digest;
    int64_t number;
    if (!str_cut(*rest, END_OF_FIELD, &size, rest) || !str_cut(*rest, END_OF_FIELD, &digest, rest) ||
        !str_to_int(size, 10, &number) || number < 0 || !site_digest_is_valid(digest))
        return false;
    entry->size = (size_t)number;
    return sodium_hex2bin(entry->content.bytes, sizeof entry->content.bytes, digest.ptr, digest.len, NULL,
                          NULL, NULL) == 0;
}

static bool read_entry(Run *run, Str *rest, SiteEntry *entry)
{
    Str first, target;
    if (!str_cut(*rest, END_OF_FIELD, &first, rest) || first.len < 2)
        return false;
    *entry = (SiteEntry){.kind = (SiteEntryKind)first.ptr[0], .path = str_c(run, str_skip(first, 2))};
    if (site_entry_has_content(entry))
        return read_content(rest, entry);
    if (entry->kind != SITE_LINK || !str_cut(*rest, END_OF_FIELD, &target, rest))
        return entry->kind == SITE_FOLDER;
    entry->target = str_c(run, target);
    return true;
}

int site_listing_parse(Run *run, Str text, const char *digest, SiteListing *ret_listing)
{
    TRY(site_digests_prepare(run));
    Digest found = digest_of_text(text);
    if (strcmp(digest_text(run, &found), digest) != 0)
        return error_set(run, NO_POS, "the list of files is not that of the site %s", digest);

    SiteListing listing = {0};
    SiteEntry entry;
    for (Str rest = str_skip(text, strlen(HEADING)); read_entry(run, &rest, &entry);)
        TRY(site_listing_add(run, &listing, entry));
    TRY(site_listing_finish(run, &listing));
    if (!str_equal(listing.text, text))
        return error_set(run, NO_POS, "the list of files has a form that this release does not know");
    *ret_listing = listing;
    return 0;
}

StrList site_listing_differences(Run *run, const SiteListing *before, const SiteListing *after)
{
    StrList differences = {0};
    FOR_EACH (entry, after)
        if (!site_listing_has(before, entry))
            vec_push(run, &differences,
                     str_format(run, "'%s' %s", entry->path,
                                site_listing_find(before, str_from(entry->path)) ? "has changed" : "is new"));
    FOR_EACH (entry, before)
        if (!site_listing_find(after, str_from(entry->path)))
            vec_push(run, &differences, str_format(run, "'%s' is gone", entry->path));
    str_list_sort(&differences);
    return differences;
}
