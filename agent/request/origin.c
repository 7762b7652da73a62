#include "request/origin.h"
#include "base/path.h"

#include <string.h>

#define NO_HIERADATA "(none)"
/* Between the folder and the rest of what says which data a run reads. */
#define VARIANT_MARK STR(" (with ")

static Str module_path_text(Run *run, const TextList *folders)
{
    StrList real = {0};
    FOR_EACH (folder, folders)
        vec_push(run, &real, str_from(path_absolute(run, *folder)));
    return str_join(run, &real, STR(":"));
}

/* How the options make a run read other files than agent.conf alone would. */
static StrList variants_of(Run *run, const Config *config, const SiteOptions *site)
{
    StrList variants = {0};
    const StrList *personalities = &config->host.personalities;
    if (site->host && strcmp(site->host, config->host.name) != 0)
        vec_push(run, &variants, str_format(run, "host %s", site->host));
    if (site->personality && !(personalities->count && str_is(personalities->items[0], site->personality)))
        vec_push(run, &variants, str_format(run, "personality %s", site->personality));
    if (site->facts_file)
        vec_push(run, &variants, str_format(run, "the facts of %s", site->facts_file));
    Str modules = module_path_text(run, &site->module_path);
    if (modules.len && !str_equal(modules, module_path_text(run, &config->paths.modules)))
        vec_push(run, &variants, str_format(run, "the modules of %.*s", STR_ARG(modules)));
    return variants;
}

const char *origin_of(Run *run, const Config *config, const SiteOptions *site)
{
    static const SiteOptions none;
    site = site ? site : &none;
    const char *path = site->hiera_config ? site->hiera_config
                       : site->hieradata  ? site->hieradata
                                          : config->paths.hieradata;
    if (path && site->hiera_config && str_is(path_name(str_from(path)), "hiera.yaml"))
        path = str_c(run, path_parent(str_from(path)));
    if (!path)
        path = NO_HIERADATA;
    else if (path[0] != '/')
        path = path_absolute(run, path);

    StrList variants = variants_of(run, config, site);
    if (variants.count == 0)
        return path;
    return text_format(run, "%s%.*s%.*s)", path, STR_ARG(VARIANT_MARK),
                       STR_ARG(str_join(run, &variants, STR(", "))));
}

bool origin_is_same(Run *run, const char *one, const char *other)
{
    if (strcmp(one, other) == 0)
        return true;
    Str paths[2], variants[2];
    str_cut(str_from(one), VARIANT_MARK, &paths[0], &variants[0]);
    str_cut(str_from(other), VARIANT_MARK, &paths[1], &variants[1]);
    return path_is_absolute(paths[0]) && path_is_absolute(paths[1]) && str_equal(variants[0], variants[1]) &&
           strcmp(path_absolute(run, str_c(run, paths[0])), path_absolute(run, str_c(run, paths[1]))) == 0;
}
