/* How hiding works.
 *
 * A resource asks for it, with `show_diff`, `secret` or a Sensitive value. What is hidden is the file, and
 * not the step: the diff of one line shows its neighbours, whoever put them there. So the run keeps a table
 * of hidden paths, each as it was written and with its links resolved.
 *
 * Two paths are twins if one is a copy or a backup of the other, or a link to it that the catalog makes. They
 * have the same content, as do the paths below them, so it is hidden of both or of neither.
 *
 * What must stay true:
 *   - The order of the steps does not matter. Before any answer, the table has the files that the whole
 *     catalog names. Steps add those that only planning finds.
 *   - The table only grows. */
#include "types/preview.h"

#include "base/io.h"
#include "base/path.h"
#include "base/secrets.h"
#include "catalog/yaml/search.h"
#include "sys/diff.h"
#include "sys/writer_near.h"
#include "types/generate.h"
#include "types/params.h"

#include <fnmatch.h>
#include <string.h>

#define CACHE_NAME STR("preview")
#define HIDINGS_NAME STR("hidings")

/* Their diffs would show the hashes of other users' passwords. */
#define PASSWORD_FILES "/etc/?(g)shadow?(-)"

/* The answer for so many twins is remembered, or a thousand copies of one source would each ask for all. */
#define LARGE_FAMILY 8

typedef struct Twins {
    Str paths[2];
    bool crossed; /* On the way to the path that is being looked up. One twin may be below the other. */
} Twins;

typedef VEC(Twins *) TwinsList;

/* Each map but the last leads to HiddenParts. */
typedef struct Hidings {
    Map files;
    Map trees;      /* By the directory that they are below. */
    Map sensitive;  /* By resource_key: what a type has added to the resource's own wish. */
    Map planners;   /* By resource_key: what is hidden of the files that the resource has noted. */
    Map answers;    /* By path, for large families of twins. Emptied when the table grows. */
    Map twins;      /* From each of the two paths to a TwinsList. */
    size_t longest; /* Of the paths in `trees` and `twins`. */
    size_t resources_read;
    size_t resources_paired;
} Hidings;

static const struct {
    const char *name;
    HiddenPart part;
} properties[] = {
    {.name = "owner", .part = HIDDEN_OWNER},
    {.name = "group", .part = HIDDEN_GROUP},
    {.name = "mode", .part = HIDDEN_MODE},
    {.name = "target", .part = HIDDEN_TARGET},
    /* It may be the target of a link. */
    {.name = "ensure", .part = HIDDEN_TARGET},
};

/* Where a type writes if its resource names no file. */
static const struct {
    const char *type, *path;
} usual_places[] = {
    {.type = "Host", .path = "/etc/hosts"},
    {.type = "Sshkey", .path = "/etc/ssh/ssh_known_hosts"},
    {.type = "Mount", .path = "/etc/fstab"},
    {.type = "Cron", .path = "/var/spool/cron/crontabs"},
};

/* The table. */

static Hidings *hidings_of(Run *run, Host *host)
{
    if (!map_has(&host->caches, HIDINGS_NAME))
        map_set(run, &host->caches, HIDINGS_NAME, NEW(run, Hidings));
    return map_get(&host->caches, HIDINGS_NAME);
}

static Str resource_key(const Resource *resource)
{
    return (Str){.ptr = (const char *)&resource->index, .len = sizeof resource->index};
}

static unsigned parts_at(const Map *map, Str key)
{
    const unsigned *parts = map_get(map, key);
    return parts ? *parts : 0;
}

static void add_parts(Run *run, Map *map, Str key, unsigned parts)
{
    if (!parts)
        return;
    if (!map_has(map, key))
        map_set(run, map, str_copy(run, key), NEW(run, unsigned));
    *(unsigned *)map_get(map, key) |= parts;
}

/* With the links resolved in as much of it as exists. */
static Str resolved(Run *run, Str path)
{
    if (path_is_absolute(path) && writer_sees_no_link(run, NULL, path))
        return path_normalize(run, path);
    Str existing = path;
    while (existing.len > 1 && !io_exists(str_c(run, existing)))
        existing = path_parent(existing);
    return path_normalize(run, str_format(run, "%s/%.*s", path_absolute(run, str_c(run, existing)),
                                          STR_ARG(str_skip(path, existing.len))));
}

static void hide(Run *run, Hidings *hidings, Map *map, const char *path, unsigned parts)
{
    if (!parts)
        return;
    Str plain = path_normalize(run, str_from(path)), real = resolved(run, plain);
    if (parts & ~(parts_at(map, plain) & parts_at(map, real)))
        hidings->answers = (Map){0};
    if (map == &hidings->trees)
        hidings->longest = MAX_OF(hidings->longest, MAX_OF(plain.len, real.len));
    add_parts(run, map, plain, parts);
    add_parts(run, map, real, parts);
}

/* A deep path is cut to a length that the table does not have, to spare a look-up for each of its folders. */
static Str within_reach(const Hidings *hidings, Str path)
{
    return str_slice(path, 0, hidings->longest + 2);
}

static unsigned look_up(Run *run, const Hidings *hidings, Str path)
{
    unsigned parts = parts_at(&hidings->files, path);
    if (str_starts_with(path, STR("/etc/")) && fnmatch(PASSWORD_FILES, str_c(run, path), FNM_EXTMATCH) == 0)
        parts |= HIDDEN_DIFF;
    path = within_reach(hidings, path);
    while (hidings->trees.count > 0 && path.len > 1) {
        path = path_parent(path);
        parts |= parts_at(&hidings->trees, path);
    }
    return parts;
}

/* Twins. */

static void add_twins(Run *run, Hidings *hidings, Str one, Str other)
{
    const TwinsList *known = map_get(&hidings->twins, one);
    for (size_t i = 0; known && i < known->count; i++)
        if (str_equal(known->items[i]->paths[1], other))
            return;
    hidings->answers = (Map){0};
    Twins *twins = NEW(run, Twins);
    *twins = (Twins){.paths = {one, other}};
    hidings->longest = MAX_OF(hidings->longest, MAX_OF(one.len, other.len));
    for (size_t i = 0; i < COUNT_OF(twins->paths); i++) {
        if (!map_has(&hidings->twins, twins->paths[i]))
            map_set(run, &hidings->twins, twins->paths[i], NEW(run, TwinsList));
        TwinsList *list = map_get(&hidings->twins, twins->paths[i]);
        vec_push(run, list, twins);
    }
}

/* `path` is a file that is about to be replaced, so where it leads now, if it is a link, does not count. */
static void pair(Run *run, Hidings *hidings, Str path, Str origin)
{
    path = path_normalize(run, path);
    origin = path_normalize(run, origin);
    add_twins(run, hidings, path, origin);
    Str folder = path_parent(path);
    Str real_path = path_normalize(
        run, str_format(run, "%s/%.*s", resolved(run, folder).ptr, STR_ARG(str_skip(path, folder.len))));
    Str real_origin = resolved(run, origin);
    if (!str_equal(real_path, path) || !str_equal(real_origin, origin))
        add_twins(run, hidings, real_path, real_origin);
}

/* Empty unless it is an absolute path or a file: URL. */
static Str local_source(Str source)
{
    if (str_starts_with(source, STR("file://localhost/")))
        return str_skip(source, STR("file://localhost").len);
    if (str_starts_with(source, STR("file:")))
        source = str_skip(source, STR("file:").len);
    return path_is_absolute(source) ? source : (Str){0};
}

/* A module's file stands in the table as its URL, behind a slash. */
static void pair_with_sources(Run *run, Host *host, const Resource *resource, const char *path)
{
    Hidings *hidings = hidings_of(run, host);
    StrList sources = param_list(run, resource, "source");
    FOR_EACH (source, &sources) {
        Str local = local_source(*source);
        const char *found = resource->folders && yaml_source_is_relative(*source)
                                ? yaml_source_find(run, host->site, resource->folders, *source)
                                : NULL;
        if (found)
            local = str_from(path_absolute(run, found));
        if (local.len > 0)
            pair(run, hidings, str_from(path), local);
        else if (str_starts_with(*source, STR("puppet:")))
            pair(run, hidings, str_from(path), str_concat(run, STR("/"), *source));
    }
}

static void pair_with_target(Run *run, Hidings *hidings, const Resource *resource, const char *path)
{
    const char *ensure = param_text(run, resource, "ensure", "");
    const char *target = param_text(run, resource, "target", strchr(ensure, '/') ? ensure : "");
    Str folder = path_parent(path_normalize(run, str_from(path)));
    if (target[0])
        pair(run, hidings, str_from(path), str_from(path_join(run, str_c(run, folder), target)));
}

static unsigned look_up_twins(Run *run, const Hidings *hidings, Str path, Map *seen)
{
    if (map_has(seen, path))
        return 0;
    map_set(run, seen, path, NULL);
    unsigned parts = look_up(run, hidings, path) & HIDDEN_CONTENT;
    for (Str above = within_reach(hidings, path); above.len > 1; above = path_parent(above)) {
        const TwinsList *list = map_get(&hidings->twins, above);
        for (size_t i = 0; list && i < list->count && parts != HIDDEN_CONTENT; i++) {
            Twins *twins = list->items[i];
            if (twins->crossed)
                continue;
            Str other = twins->paths[str_equal(twins->paths[0], above)];
            Str twin = path_normalize(run, str_concat(run, other, str_skip(path, above.len)));
            twins->crossed = true;
            parts |= look_up_twins(run, hidings, twin, seen);
            twins->crossed = false;
        }
    }
    return parts;
}

static unsigned look_up_with_twins(Run *run, Hidings *hidings, Str path)
{
    AUTO_RUN Run scratch = {0};
    unsigned parts = look_up(&scratch, hidings, path);
    if (hidings->files.count == 0 || hidings->twins.count == 0 || map_has(&hidings->answers, path))
        return parts | parts_at(&hidings->answers, path);
    Map family = {0};
    unsigned shared = look_up_twins(&scratch, hidings, path, &family);
    if (family.count >= LARGE_FAMILY) {
        unsigned *answer = NEW(run, unsigned);
        *answer = shared;
        FOR_EACH (member, &family)
            map_set(run, &hidings->answers, str_copy(run, member->key), answer);
    }
    return parts | shared;
}

/* What a resource asks for. */

static bool refuses_diffs(Run *run, const Resource *resource)
{
    return param_is(run, resource, "show_diff", "md5") || !param_boolean(resource, "show_diff", true);
}

bool preview_hides_values(Run *run, const Resource *resource)
{
    return refuses_diffs(run, resource) || param_boolean(resource, "secret", false);
}

static unsigned hidden_by_attribute(const Attribute *attribute)
{
    if (!value_holds_sensitive(attribute->value))
        return 0;
    unsigned parts = HIDDEN_CONTENT;
    for (size_t i = 0; i < COUNT_OF(properties); i++)
        if (str_is(attribute->name, properties[i].name))
            parts |= properties[i].part;
    return parts;
}

unsigned preview_hidden_by(Run *run, Host *host, const Resource *resource)
{
    unsigned parts = parts_at(&hidings_of(run, host)->sensitive, resource_key(resource));
    if (refuses_diffs(run, resource))
        parts |= HIDDEN_DIFF;
    if (param_boolean(resource, "secret", false))
        parts |= HIDDEN_CONTENT;
    FOR_EACH (attribute, &resource->attributes)
        parts |= hidden_by_attribute(attribute);
    FOR_EACH (attribute, &resource->postponed)
        parts |= hidden_by_attribute(attribute);
    return parts;
}

/* NULL if its attributes do not tell. */
static const char *named_file(Run *run, const Resource *resource)
{
    const char *path = param_text(run, resource, "path", param_text(run, resource, "target", ""));
    if (path_is_absolute(str_from(path)))
        return path;
    for (size_t i = 0; i < COUNT_OF(usual_places); i++)
        if (str_is(resource->type, usual_places[i].type))
            return usual_places[i].path;
    return NULL;
}

/* With `force`, all that is in a directory may be removed. The place of a cron job is a folder of tables. */
static bool reaches_below(Run *run, const Resource *resource)
{
    return (param_is_set(resource, "recurse") && !param_is(run, resource, "recurse", "false")) ||
           param_boolean(resource, "force", false) || str_is(resource->type, "Cron");
}

static void hide_backup(Run *run, Hidings *hidings, const Resource *resource, const char *path,
                        unsigned parts)
{
    const char *suffix =
        param_is(run, resource, "backup", "true") ? ".puppet-bak" : param_text(run, resource, "backup", "");
    if (suffix[0] != '.')
        return;
    const char *backup = text_format(run, "%s%s", path, suffix);
    /* Of a directory, only some of the files may be hidden. */
    pair(run, hidings, str_from(backup), str_from(path));
    hide(run, hidings, &hidings->files, backup, parts);
    hide(run, hidings, &hidings->trees, backup, parts);
}

static void hide_for(Run *run, Hidings *hidings, const Resource *resource, const char *path, unsigned parts)
{
    hide(run, hidings, &hidings->files, path, parts);
    if (reaches_below(run, resource))
        hide(run, hidings, &hidings->trees, path, parts);
}

static void pair_file(Run *run, Host *host, Hidings *hidings, const Resource *resource)
{
    bool is_file = resource->kind == RESOURCE_PLAIN && str_is(resource->type, "File");
    const char *path = is_file ? named_file(run, resource) : NULL;
    if (!path)
        return;
    pair_with_sources(run, host, resource, path);
    pair_with_target(run, hidings, resource, path);
    hide_backup(run, hidings, resource, str_c(run, path_normalize(run, str_from(path))), 0);
}

/* Resources may join the catalog during the run. */
static Hidings *read_catalog(Run *run, Host *host)
{
    Hidings *hidings = hidings_of(run, host);
    const ResourceList *resources = &host->catalog->resources;
    while (hidings->resources_read < resources->count) {
        const Resource *resource = resources->items[hidings->resources_read++];
        unsigned parts = resource->kind == RESOURCE_PLAIN ? preview_hidden_by(run, host, resource) : 0;
        const char *path = parts ? named_file(run, resource) : NULL;
        if (path)
            hide_for(run, hidings, resource, path, parts);
    }
    /* Most runs hide nothing, and need no twins. */
    while (hidings->files.count > 0 && hidings->resources_paired < resources->count)
        pair_file(run, host, hidings, resources->items[hidings->resources_paired++]);
    return hidings;
}

/* Telling. */

void preview_note_file(Run *run, Host *host, const Resource *resource, const char *path)
{
    Hidings *hidings = read_catalog(run, host);
    unsigned asked = preview_hidden_by(run, host, resource);
    unsigned known = look_up(run, hidings, str_from(path));
    if (asked & ~known)
        hide_for(run, hidings, resource, path, asked);
    known |= look_up_with_twins(run, hidings, str_from(path));
    if (known || hidings->files.count > 0)
        hide_backup(run, hidings, resource, path, asked | known);
    add_parts(run, &hidings->planners, resource_key(resource), known);
}

void preview_note_copy(Run *run, Host *host, const char *from, const char *to)
{
    Hidings *hidings = read_catalog(run, host);
    unsigned of_source = look_up(run, hidings, str_from(from)) & HIDDEN_CONTENT;
    /* Most runs hide nothing, and need not resolve each path of a tree. */
    unsigned of_copy = hidings->files.count ? preview_hidden_parts(run, host, to) & HIDDEN_CONTENT : 0;
    hide(run, hidings, &hidings->files, from, of_copy & ~of_source);
    hide(run, hidings, &hidings->files, to, of_source & ~of_copy);
}

void preview_note_sources(Run *run, Host *host, const Resource *resource, const char *path)
{
    if (path_is_absolute(str_from(path)))
        pair_with_sources(run, host, resource, path);
}

void preview_note_sensitive(Run *run, Host *host, const Resource *resource)
{
    Hidings *hidings = hidings_of(run, host);
    add_parts(run, &hidings->sensitive, resource_key(resource), HIDDEN_CONTENT);
    const char *path = named_file(run, resource);
    if (path)
        hide_for(run, hidings, resource, path, HIDDEN_CONTENT);
}

/* Asking. */

unsigned preview_hidden_parts(Run *run, Host *host, const char *path)
{
    Hidings *hidings = read_catalog(run, host);
    AUTO_RUN Run scratch = {0};
    Str plain = path_normalize(&scratch, str_from(path));
    unsigned parts = look_up_with_twins(run, hidings, plain);
    if (path_is_absolute(plain) && writer_sees_no_link(&scratch, host->writer, plain))
        return parts;
    return parts | look_up_with_twins(run, hidings, resolved(&scratch, plain));
}

bool preview_hides_step(Run *run, const Step *step)
{
    unsigned noted = parts_at(&hidings_of(run, step->host)->planners, resource_key(step->resource));
    return (noted | preview_hidden_by(run, step->host, step->resource)) & HIDDEN_DIFF;
}

bool preview_allows_diff(const Run *run, unsigned hidden, Str before, Str after)
{
    return !(hidden & HIDDEN_DIFF) && !secrets_found_in(run, before) && !secrets_found_in(run, after);
}

ChangeValue preview_property(Run *run, const Step *step, const char *path, const char *property, Str text)
{
    unsigned hidden = preview_hidden_parts(run, step->host, path);
    for (size_t i = 0; i < COUNT_OF(properties); i++)
        if (strcmp(property, properties[i].name) == 0 && (hidden & properties[i].part))
            return change_hidden(HIDING_SENSITIVE);
    return change_value(run, text);
}

static bool wants_diff(Run *run, const Step *step)
{
    return step->host->show_diffs && step->changes.count > 0 && !refuses_diffs(run, step->resource);
}

static void add_diff(Run *run, Step *step, const char *path, bool exists, ExcerptWindow texts)
{
    Change *change = &step->changes.items[step->changes.count - 1];
    change->diff_path = path;
    if (preview_allows_diff(run, preview_hidden_parts(run, step->host, path), texts.before, texts.after))
        change->diff = diff_unified_part(run, exists ? path : "/dev/null", texts.before, path, texts.after,
                                         texts.lines_above);
    else
        change->diff = STR(PREVIEW_REDACTED);
}

int preview_diff(Run *run, Step *step, const char *path, const Content *before, Content after)
{
    if (!wants_diff(run, step))
        return 0;

    /* One byte more than a diff shows tells it that there is too much. */
    AUTO_RUN Run scratch = {0};
    ExcerptWindow texts = {0};
    if ((before && content_head(&scratch, *before, DIFF_SIZE_MAX + 1, &texts.before) < 0) ||
        content_head(&scratch, after, DIFF_SIZE_MAX + 1, &texts.after) < 0)
        return error_errno(run, scratch.error->errnum, "cannot compare '%s'", path);
    add_diff(run, step, path, before, texts);
    return 0;
}

void preview_diff_of_excerpt(Run *run, Step *step, const char *path, bool exists, const ExcerptEdit *edit)
{
    if (!wants_diff(run, step))
        return;
    ExcerptWindow texts;
    /* A secret anywhere in the file hides the diff. */
    if (secrets_longest(run) > 0 || !excerpt_window(run, edit, &texts))
        texts = (ExcerptWindow){.before = draft_text(edit->excerpt->draft),
                                .after = excerpt_whole_text(run, edit)};
    add_diff(run, step, path, exists, texts);
}

Str preview_shown_diff(Run *run, const Step *step, const Change *change)
{
    if (change->diff.len == 0)
        return change->diff;
    const char *path = change->diff_path ? change->diff_path : named_file(run, step->resource);
    unsigned hidden = path ? preview_hidden_parts(run, step->host, path) : 0;
    return preview_allows_diff(run, hidden, STR(""), change->diff) ? change->diff : STR(PREVIEW_REDACTED);
}

/* What a dry run would have written. */

void preview_remember(Run *run, Host *host, const char *path, Str text)
{
    if (!host->writer)
        preview_remember_draft(run, host, path, draft_new(run, text));
}

void preview_remember_draft(Run *run, Host *host, const char *path, Draft *draft)
{
    if (!host->writer)
        map_set(run, host_table(run, host, CACHE_NAME), str_from(path), draft);
}

Draft *preview_recall_draft(Host *host, const char *path)
{
    const Map *drafts = map_get(&host->caches, CACHE_NAME);
    return drafts ? map_get(drafts, str_from(path)) : NULL;
}

bool preview_recall(Host *host, const char *path, Str *ret_text)
{
    Draft *draft = preview_recall_draft(host, path);
    if (draft)
        *ret_text = draft_text(draft);
    return draft != NULL;
}
