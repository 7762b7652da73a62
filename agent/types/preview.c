#include "types/preview.h"

#include "base/secrets.h"
#include "sys/diff.h"
#include "types/generate.h"
#include "types/params.h"

#define CACHE_NAME STR("preview")

bool preview_is_refused(Run *run, const Resource *resource)
{
    return param_is(run, resource, "show_diff", "md5") || !param_boolean(resource, "show_diff", true);
}

int preview_diff(Run *run, Step *step, const char *path, const Content *before, Content after, bool sensitive)
{
    if (!step->host->show_diffs || step->changes.count == 0 || preview_is_refused(run, step->resource))
        return 0;

    /* One byte more than a diff shows tells it that there is too much. */
    AUTO_RUN Run scratch = {0};
    Str old_text = {0}, new_text;
    if ((before && content_head(&scratch, *before, DIFF_SIZE_MAX + 1, &old_text) < 0) ||
        content_head(&scratch, after, DIFF_SIZE_MAX + 1, &new_text) < 0)
        return error_errno(run, scratch.error->errnum, "cannot compare '%s'", path);
    Change *change = &step->changes.items[step->changes.count - 1];
    if (sensitive || secrets_found_in(run, old_text) || secrets_found_in(run, new_text))
        change->diff = STR("[diff redacted]\n");
    else
        change->diff = diff_unified(run, before ? path : "/dev/null", old_text, path, new_text);
    return 0;
}

void preview_remember(Run *run, Host *host, const char *path, Str text)
{
    if (host->writer)
        return;
    Str *kept = NEW(run, Str);
    *kept = text;
    map_set(run, host_table(run, host, CACHE_NAME), str_from(path), kept);
}

bool preview_recall(Host *host, const char *path, Str *ret_text)
{
    const Map *texts = map_get(&host->caches, CACHE_NAME);
    const Str *kept = texts ? map_get(texts, str_from(path)) : NULL;
    if (kept)
        *ret_text = *kept;
    return kept != NULL;
}
