/* The `source` of a file or a fragment. */
#include "base/io.h"
#include "base/log.h"
#include "base/path.h"
#include "catalog/yaml/search.h"
#include "lang/modules.h"
#include "sys/diff.h"
#include "sys/trust.h"
#include "sys/url.h"
#include "sys/writer_near.h"
#include "types/file/file.h"
#include "types/params.h"
#include "types/preview.h"

#include <errno.h>

static bool is_module_url(Str source)
{
    return str_starts_with(source, STR("puppet:"));
}

/* The path in an absolute path or a file: URL; empty for anything else. */
static Str local_path(Str source)
{
    if (str_starts_with(source, STR("file://localhost/")))
        return str_skip(source, STR("file://localhost").len);
    if (str_starts_with(source, STR("file:///")) ||
        (str_starts_with(source, STR("file:/")) && !str_starts_with(source, STR("file://"))))
        return str_skip(source, STR("file:").len);
    return path_is_absolute(source) ? source : (Str){0};
}

static bool is_relative(const Resource *resource, Str source)
{
    return resource->folders && yaml_source_is_relative(source);
}

int file_check_sources(Run *run, Host *host, const Resource *resource)
{
    SourcePos pos = param_pos(resource, "source");
    StrList sources = param_list(run, resource, "source");
    FOR_EACH (source, &sources)
        url_hide_credentials(run, *source);
    FOR_EACH (source, &sources) {
        if (str_has_nul(*source))
            return error_set(run, pos, "a source cannot hold a NUL");
        if (url_is_http(*source) && url_check(run, *source) < 0)
            return error_place(run, pos);
        if (is_module_url(*source) &&
            modules_resolve_url(run, host->site->modules, *source, &(const char *){0}) < 0)
            return error_place(run, pos);
        if (url_is_http(*source) || local_path(*source).len > 0 || is_module_url(*source) ||
            is_relative(resource, *source))
            continue;
        return error_set(
            run, pos,
            "the source '%.*s' is neither an absolute path nor a file:, puppet:, http: or https: URL",
            STR_ARG(*source));
    }
    if (!resource->folders || param_is(run, resource, "ensure", "absent"))
        return 0;
    return yaml_sources_check(run, host->site, resource->folders, &sources, pos);
}

int file_inspect_source(Run *run, Host *host, FileSource *source)
{
    TRY(writer_inspect(run, host->writer, source->path, source->flags, &source->state));
    bool of_module = source->flags & PATH_TRUST_LINKS;
    TRY(writer_note_input(run, host->writer, of_module ? INPUT_MODULE_SOURCE : INPUT_SOURCE, source->path));
    if (!of_module)
        return 0;
    /* Of a link that is copied as a link, only the folder decides what is written. */
    bool is_link = source->state.kind == FILE_LINK;
    return trust_check(run, is_link ? str_c(run, path_parent(str_from(source->path))) : source->path);
}

static void lint_folder(Run *run, Host *host, const Resource *resource, Str source)
{
    const char *path =
        is_relative(resource, source) ? yaml_source_find(run, host->site, resource->folders, source) : NULL;
    if (path && io_is_directory(path) && !param_is_set(resource, "recurse") &&
        !param_is(run, resource, "ensure", "absent"))
        log_warning_at(
            run, param_pos(resource, "source"),
            "%s: the source '%.*s' is a folder, and nothing in it is copied unless recurse is true",
            resource_label(run, resource), STR_ARG(source));
}

int file_lint_sources(Run *run, Host *host, const Resource *resource)
{
    StrList names = param_list(run, resource, "source");
    FOR_EACH (name, &names) {
        const char *path;
        if (!is_module_url(*name)) {
            lint_folder(run, host, resource, *name);
            return 0;
        }
        int known = modules_resolve_url(run, host->site->modules, *name, &path);
        if (known < 0)
            error_take(run); /* file_check_sources() has reported it. */
        if (known < 0 || (known && io_exists(path)))
            return 0;
    }
    if (names.count > 0 && !param_is(run, resource, "ensure", "absent"))
        log_warning_at(run, param_pos(resource, "source"),
                       "%s: no module or mount point has the source '%.*s'", resource_label(run, resource),
                       STR_ARG(names.items[0]));
    return 0;
}

/* A search through a resource's sources. */
typedef struct Search {
    const Step *step;
    const Resource *resource; /* The step's own, or a fragment of its file. */
    unsigned flags;
    bool all;
    Checksum expected;
    const Copy *copy;  /* Or NULL. */
    bool copy_will_do; /* Whatever the source holds. */
} Search;

static int look_for_local(Run *run, const Search *search, Str name, FileSource *source)
{
    Host *host = search->step->host;
    if (is_module_url(name)) {
        int known = modules_resolve_url(run, host->site->modules, name, &source->path);
        if (known <= 0)
            return known;
        source->flags |= PATH_TRUST_LINKS;
    } else if (is_relative(search->resource, name)) {
        source->path = yaml_source_find(run, host->site, search->resource->folders, name);
        if (!source->path)
            return 0;
        source->flags |= PATH_TRUST_LINKS | PATH_FOLLOW;
    }
    TRY(file_inspect_source(run, host, source));
    Str planned;
    if (preview_recall(host, source->state.path, &planned))
        source->state.kind = FILE_REGULAR;
    return 0;
}

static int look_for(Run *run, const Search *search, Str name, FileSource *ret_source)
{
    FileSource source = {.path = str_c(run, local_path(name)), .flags = search->flags};
    if (url_is_http(name))
        source = download_source(run, search->resource, name);
    source.expected = search->expected;
    source.is_in_place = search->copy_will_do;
    if (!source.url)
        TRY(look_for_local(run, search, name, &source));
    else if (!source.is_in_place)
        TRY(download_fetch(run, search->step, search->resource, search->copy, &source));
    *ret_source = source;
    return 0;
}

static int search_sources(Run *run, const Search *search, FileSourceList *ret_sources)
{
    FileSourceList found = {0};
    StrList names = param_list(run, search->resource, "source"), missing = {0};
    FOR_EACH (name, &names) {
        /* Only directories merge, and a download is none. */
        if (found.count > 0 && (!search->all || url_is_http(*name)))
            continue;
        FileSource source;
        TRY(look_for(run, search, *name, &source));
        if (source.state.kind != FILE_ABSENT)
            vec_push(run, &found, source);
        else if (source.url)
            vec_push(run, &missing,
                     str_format(run, "'%s' (the server answered %ld)", source.path, source.status));
        else
            vec_push(run, &missing, str_format(run, "'%.*s'", STR_ARG(*name)));
    }
    if (found.count == 0)
        return error_set(run, param_pos(search->resource, "source"), "%s %.*s",
                         names.count == 1 ? "there is no such source as" : "none of the sources exists:",
                         STR_ARG(str_join(run, &missing, STR(", "))));
    *ret_sources = found;
    return 0;
}

int file_find_sources(Run *run, const Step *step, const Resource *resource, unsigned flags, bool all,
                      FileSourceList *ret_sources)
{
    return search_sources(run, &(Search){.step = step, .resource = resource, .flags = flags, .all = all},
                          ret_sources);
}

static bool has_download(Run *run, const Resource *resource)
{
    StrList names = param_list(run, resource, "source");
    FOR_EACH (name, &names)
        if (url_is_http(*name))
            return true;
    return false;
}

int file_plan_sources(Run *run, FilePlan *plan, bool all, FileSourceList *ret_sources)
{
    Search search = {.step = plan->step,
                     .resource = plan->step->resource,
                     .flags = plan->follow ? PATH_FOLLOW : 0,
                     .all = all,
                     .expected = plan->expected};
    if (!search.expected.kind && !has_download(run, search.resource))
        return search_sources(run, &search, ret_sources);

    AUTO_CLOSE int fd = -1;
    if (plan->replace)
        TRY(writer_open(run, plan->step->host->writer, plan->path, search.flags, &plan->seen, &fd));
    else
        TRY(writer_inspect(run, plan->step->host->writer, plan->path, search.flags, &plan->seen));
    int matches =
        fd >= 0 && search.expected.kind ? checksum_matches(run, &search.expected, content_of_file(fd)) : 0;
    if (matches < 0)
        return error_wrap(run, NO_POS, "cannot compare '%s'", plan->path);
    Copy copy = {.state = plan->seen, .fd = fd};
    search.copy = &copy;
    search.copy_will_do = matches || (!plan->replace && plan->seen.kind != FILE_ABSENT);
    return search_sources(run, &search, ret_sources);
}

int file_wish_copy(Run *run, const FileSource *source, Wish *wish)
{
    wish->source = source;
    wish->target = source->state.target;
    wish->has_content = source->state.kind == FILE_REGULAR;
    switch (source->state.kind) {
    case FILE_REGULAR:
        wish->ensure = ENSURE_FILE;
        return 0;
    case FILE_DIRECTORY:
        wish->ensure = ENSURE_DIRECTORY;
        return 0;
    case FILE_LINK:
        wish->ensure = ENSURE_LINK;
        return 0;
    default:
        return error_set(run, NO_POS, "cannot copy '%s': it is a %s", source->path,
                         file_kind_name(source->state.kind));
    }
}

static int open_local(Run *run, Host *host, const FileSource *source, int *ret_fd)
{
    FileState state;
    TRY(writer_open(run, host->writer, source->path, source->flags, &state, ret_fd));
    if (*ret_fd < 0)
        return error_errno(run, state.kind == FILE_DIRECTORY ? EISDIR : ENOENT, "cannot read the source '%s'",
                           source->path);
    return 0;
}

int file_open_source(Run *run, Host *host, const FileSource *source, Content *ret_content, int *ret_fd)
{
    Content content = {.fd = -1};
    AUTO_CLOSE int fd = -1;
    if (!preview_recall(host, source->state.path, &content.text)) {
        TRY((source->url ? download_open : open_local)(run, host, source, &fd));
        content = content_of_file(fd);
    }
    /* Of a large file that an earlier step would write, a dry run knows only the start. */
    if (source->expected.kind && content.text.len <= DIFF_SIZE_MAX)
        TRY(expected_verify(run, host, &source->expected, content, source->state.path,
                            text_format(run, "the source '%s'", source->path)));
    *ret_content = content;
    *ret_fd = fd_take(&fd);
    return 0;
}
