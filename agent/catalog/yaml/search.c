#include "catalog/yaml/search.h"

#include "base/path.h"
#include "lang/modules.h"
#include "sys/inputs.h"
#include "sys/trust.h"

static StrList places_of(Run *run, const FileSearch *search)
{
    StrList places = {0};
    FOR_EACH (folder, search->folders) {
        vec_push(run, &places, str_from(path_join(run, *folder, search->subfolder)));
        vec_push(run, &places, str_from(*folder));
    }
    return places;
}

const char *yaml_search(Run *run, Site *site, const FileSearch *search, Str name)
{
    StrList places = places_of(run, search);
    FOR_EACH (place, &places) {
        const char *path = path_join(run, place->ptr, str_c(run, name));
        if (inputs_exists(run, path))
            return path;
    }
    return modules_resolve(run, site->modules, search->subfolder, name);
}

int yaml_search_refuse(Run *run, const FileSearch *search, Str name, SourcePos pos)
{
    if (path_is_absolute(name))
        return error_set(run, pos, "the %s '%.*s' does not exist", search->noun, STR_ARG(name));
    StrList places = places_of(run, search);
    return error_set(run, pos, "cannot find the %s '%.*s' in %s, or in a module", search->noun, STR_ARG(name),
                     str_c(run, str_join(run, &places, STR(", "))));
}

static FileSearch source_search(const TextList *folders)
{
    return (FileSearch){.folders = folders, .subfolder = "files", .noun = "source"};
}

bool yaml_source_is_relative(Str source)
{
    Str scheme, rest;
    bool is_url = str_cut(source, STR(":"), &scheme, &rest) && !str_contains(scheme, STR("/")) &&
                  (str_starts_with(rest, STR("/")) || str_is(scheme, "puppet") || str_is(scheme, "file"));
    return source.len > 0 && !str_has_nul(source) && !path_is_absolute(source) && !is_url;
}

const char *yaml_source_find(Run *run, Site *site, const TextList *folders, Str source)
{
    FileSearch search = source_search(folders);
    const char *path = yaml_search(run, site, &search, source);
    return path && !path_is_absolute(str_from(path)) ? path_join(run, path_absolute(run, "."), path) : path;
}

int yaml_sources_check(Run *run, Site *site, const TextList *folders, const StrList *sources, SourcePos pos)
{
    FOR_EACH (source, sources) {
        if (!yaml_source_is_relative(*source))
            return 0;
        const char *path = yaml_source_find(run, site, folders, *source);
        if (path)
            return trust_check(run, path) < 0 ? error_place(run, pos) : 0;
    }
    FileSearch search = source_search(folders);
    return sources->count ? yaml_search_refuse(run, &search, str_join(run, sources, STR("' or '")), pos) : 0;
}
