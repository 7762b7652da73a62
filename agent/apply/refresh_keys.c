/* These digests are stored. A change to what goes into one loses the refreshes that hosts owe. */
#include "apply/refresh_keys.h"
#include "base/path.h"
#include "catalog/postponed.h"
#include "catalog/site_choice.h"
#include "request/names.h"
#include "sys/content.h"

#include <string.h>

static Str key_of(Run *run, Str first, Str second)
{
    Str head = str_concat(run, str_format(run, "%zu:", first.len), first);
    Digest digest = digest_of_text(str_concat(run, head, second));
    return str_copy(run, digest_bytes(&digest));
}

RefreshKeys refresh_keys_make(Run *run, Agenda *agenda, const Request *request)
{
    RefreshKeys keys = {.agenda = agenda};
    const char *manifest = request_manifest(request, agenda->host->site->config);
    if (request->code) {
        keys.scope = key_of(run, STR("code"), str_from(request->code));
    } else if (manifest) {
        keys.manifest = path_absolute(run, site_choice_unpacked_path(run, agenda->host->site, manifest));
        /* As it was named: behind a link that is switched to a new version, it is still the same manifest. */
        const char *named = path_join(run, path_absolute(run, "."), manifest);
        keys.scope = key_of(run, STR("manifest"), path_normalize(run, str_from(named)));
    }
    return keys;
}

static Str text_of(const Resource *step, const char *attribute)
{
    Value value = postponed_as_declared(step, str_from(attribute));
    return value.kind == VALUE_STRING ? value.string : STR("");
}

static Str name_of_cause(Run *run, const Resource *step)
{
    Str path = text_of(step, "path"), command = text_of(step, "command");
    if (str_is(step->type, "File"))
        return key_of(run, step->type, path_normalize(run, path.len ? path : step->title));
    /* A title such as "update" says little. Beside a command, `path` is only where to look for it. */
    return key_of(run, str_from(resource_label(run, step)), command.len ? command : path);
}

/* Whether it says which thing the step manages, and not what that is to be. A module's type does not declare
 * that beyond its namevars, so this goes by the names that types customarily use. */
static bool locates(const Resource *step, const ParamSpec *param)
{
    static const char *const names[] = {"target", "file",  "context", "section", "setting",
                                        "key",    "match", "cwd",     "user"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (strcmp(param->name, names[i]) == 0)
            return true;
    if (strcmp(param->name, "line") == 0)
        return text_of(step, "match").len == 0;
    return param->flags & (PARAM_NAMEVAR | PARAM_QUALIFIES);
}

static Str subject_of_cause(Run *run, const Resource *step, Str name)
{
    Str key = name;
    for (size_t i = 0; i < step->schema->n_params && !str_is(step->type, "File"); i++) {
        const ParamSpec *param = &step->schema->params[i];
        Value value =
            locates(step, param) ? value_unwrap(postponed_as_declared(step, str_from(param->name))) : UNDEF;
        if (value.kind == VALUE_INTEGER)
            value = value_string(str_format(run, "%lld", (long long)value.integer));
        if (value.kind == VALUE_STRING &&
            !(param == schema_namevar(step->schema) && str_equal(value.string, step->title)))
            key = key_of(run, key, key_of(run, str_from(param->name), value.string));
    }
    return key;
}

Str refresh_key_of_cause(Run *run, const Resource *step)
{
    Str name = name_of_cause(run, step);
    return str_concat(run, refresh_key_name_part(name),
                      str_skip(subject_of_cause(run, step, name), name.len / 2));
}

Str refresh_key_name_part(Str cause)
{
    return str_slice(cause, 0, cause.len / 2);
}

static bool is_in_manifest(Run *run, RefreshKeys *keys, const Source *source)
{
    if (!source)
        return false;
    if (!keys->manifest)
        return strcmp(source->path, COMPILE_CODE_PATH) == 0;
    Str path = str_from(source->path);
    if (!map_has(&keys->is_own, path)) {
        /* The manifest may be a folder, and a file in it a link. */
        Str folder = str_from(path_absolute(run, str_c(run, path_parent(path))));
        bool is_own = path_is_within(folder, str_from(keys->manifest)) ||
                      strcmp(path_absolute(run, source->path), keys->manifest) == 0;
        map_set(run, &keys->is_own, path, is_own ? source->path : NULL);
    }
    return map_get(&keys->is_own, path) != NULL;
}

/* A manifest that declares a module's defined type has declared the steps in it. */
static Str scope_of(Run *run, RefreshKeys *keys, const Resource *step)
{
    const Resource *resource = step;
    for (; resource->kind != RESOURCE_CLASS && resource->containers.count;
         resource = resource->containers.items[0])
        if (is_in_manifest(run, keys, resource->pos.source))
            return keys->scope;
    return str_equal_fold(resource->title, STR(NAME_OF_MAIN_CLASS)) ? keys->scope : STR("");
}

Str refresh_key_of_target(Run *run, RefreshKeys *keys, const Resource *step)
{
    return key_of(run, scope_of(run, keys, step), str_from(agenda_path(run, keys->agenda, step)));
}

Str refresh_key_of_class(Run *run, RefreshKeys *keys, const Resource *step)
{
    const Resource *class = resource_class(step);
    return key_of(run, scope_of(run, keys, step), class ? class->title : STR(""));
}
