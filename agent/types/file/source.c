/* The `source` of a file or a fragment. */
#include "base/io.h"
#include "base/log.h"
#include "base/path.h"
#include "lang/modules.h"
#include "sys/inputs.h"
#include "sys/trust.h"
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

int file_check_sources(Run *run, const Resource *resource)
{
    SourcePos pos = param_pos(resource, "source");
    StrList sources = param_list(run, resource, "source");
    FOR_EACH (source, &sources) {
        if (str_has_nul(*source))
            return error_set(run, pos, "a source cannot hold a NUL");
        if (local_path(*source).len > 0 || str_starts_with(*source, STR("puppet:///modules/")))
            continue;
        if (is_module_url(*source) || str_starts_with(*source, STR("http://")) ||
            str_starts_with(*source, STR("https://")))
            return error_unsupported(run, pos,
                                     "a source on a server is not supported: only local paths and "
                                     "puppet:///modules/ are");
        return error_set(run, pos, "the source '%.*s' is neither an absolute path nor a file: or puppet: URL",
                         STR_ARG(*source));
    }
    return 0;
}

int file_inspect_source(Run *run, Host *host, FileSource *source)
{
    TRY(writer_inspect(run, host->writer, source->path, source->flags, &source->state));
    bool of_module = source->flags & PATH_TRUST_LINKS;
    inputs_note(run, of_module ? INPUT_MODULE_SOURCE : INPUT_SOURCE, source->path);
    if (!of_module)
        return 0;
    /* Of a link that is copied as a link, only the folder decides what is written. */
    bool is_link = source->state.kind == FILE_LINK;
    return trust_check(run, is_link ? str_c(run, path_parent(str_from(source->path))) : source->path);
}

int file_lint_sources(Run *run, Host *host, const Resource *resource)
{
    StrList names = param_list(run, resource, "source");
    FOR_EACH (name, &names) {
        const char *path;
        if (!is_module_url(*name))
            return 0;
        int known = modules_resolve_url(run, host->site->modules, *name, &path);
        TRY(known);
        if (known && io_exists(path))
            return 0;
    }
    if (names.count > 0 && !param_is(run, resource, "ensure", "absent"))
        log_warning_at(run, param_pos(resource, "source"), "%s: no module has the source '%.*s'",
                       resource_label(run, resource), STR_ARG(names.items[0]));
    return 0;
}

int file_find_sources(Run *run, Host *host, const Resource *resource, unsigned flags, bool all,
                      FileSourceList *ret_sources)
{
    FileSourceList found = {0};
    StrList names = param_list(run, resource, "source");
    FOR_EACH (name, &names) {
        FileSource source = {.path = str_c(run, local_path(*name)), .flags = flags};
        if (is_module_url(*name)) {
            int known = modules_resolve_url(run, host->site->modules, *name, &source.path);
            TRY(known);
            if (!known)
                continue;
            source.flags |= PATH_TRUST_LINKS;
        }
        TRY(file_inspect_source(run, host, &source));
        Str planned;
        if (preview_recall(host, source.state.path, &planned))
            source.state.kind = FILE_REGULAR;
        if (source.state.kind != FILE_ABSENT)
            vec_push(run, &found, source);
        if (found.count > 0 && !all)
            break;
    }
    if (found.count == 0)
        return error_set(run, param_pos(resource, "source"), "%s '%.*s'",
                         names.count > 1 ? "none of the sources exists:" : "there is no such source as",
                         STR_ARG(str_join(run, &names, STR("', '"))));
    *ret_sources = found;
    return 0;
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

int file_open_source(Run *run, Host *host, const FileSource *source, Content *ret_content, int *ret_fd)
{
    Content content = {.fd = -1};
    FileState state;
    if (!preview_recall(host, source->state.path, &content.text)) {
        TRY(writer_open(run, host->writer, source->path, source->flags, &state, &content.fd));
        if (content.fd < 0)
            return error_errno(run, state.kind == FILE_DIRECTORY ? EISDIR : ENOENT,
                               "cannot read the source '%s'", source->path);
        content = content_of_file(content.fd);
    }
    *ret_content = content;
    *ret_fd = content.fd;
    return 0;
}
