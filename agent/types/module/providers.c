#include "types/module/providers.h"

#include "base/io.h"
#include "base/path.h"
#include "lang/modules.h"
#include "ruby/request.h"
#include "types/module/module_type.h"
#include "types/params.h"

#include <fcntl.h>

#define PROVIDER_SIZE_MAX (16 * MIB)

/* What modules add to one built-in type. */
typedef struct Additions {
    TextList files;
    bool knows_default;
    const char *default_file; /* Of the one that is the default on this host; or NULL. */
} Additions;

static Additions no_additions = {.knows_default = true};

/* As in modules_search, what is not found is not noted as an input. */
static int find_provider_folders(Run *run, const Site *site, TextList *ret_folders)
{
    FOR_EACH (folder, modules_folders(site->modules)) {
        StrList names = {0};
        TRY(io_list_directory(run, AT_FDCWD, *folder, &names));
        FOR_EACH (name, &names) {
            const char *path = text_format(run, "%s/%s/lib/puppet/provider", *folder, name->ptr);
            if (io_is_directory(path))
                vec_push(run, ret_folders, path);
        }
    }
    return 0;
}

static int add_files(Run *run, const Site *site, const char *folder, const char *type, TextList *files)
{
    const char *own = path_join(run, folder, type);
    /* The built-in type stands in for the providers that come with the module's type. */
    if (!io_is_directory(own) || io_exists(text_format(run, "%s/../type/%s.rb", folder, type)))
        return 0;
    Str module_path = str_slice(str_from(folder), 0, str_find_last(str_from(folder), STR("/lib/")));
    const Module *module =
        modules_find(run, site->modules, str_skip(module_path, str_find_last(module_path, STR("/")) + 1));
    if (!module || !str_is(module_path, module->path))
        return 0;
    StrList names = {0};
    TRY(io_list_directory(run, AT_FDCWD, own, &names));
    FOR_EACH (name, &names)
        if (str_ends_with(*name, STR(".rb")))
            vec_push(run, files, path_join(run, own, name->ptr));
    return 0;
}

static int find_additions(Run *run, Site *site, const char *type, Additions **ret_additions)
{
    Map *known = &site->ruby->resource_types;
    TextList *folders = map_get(known, STR("provider folders"));
    if (!folders) {
        folders = NEW(run, TextList);
        TRY(find_provider_folders(run, site, folders));
        map_set(run, known, STR("provider folders"), folders);
    }
    *ret_additions = &no_additions;
    if (folders->count == 0)
        return 0;

    Str key = str_format(run, "providers of %s", type);
    Additions *additions = map_get(known, key);
    if (!additions) {
        additions = NEW(run, Additions);
        FOR_EACH (folder, folders)
            TRY(add_files(run, site, *folder, type, &additions->files));
        map_set(run, known, key, additions);
    }
    *ret_additions = additions;
    return 0;
}

/* In Puppet these types have a provider that calls itself the default, which only another such can beat. For
 * the others, a provider wins also by being derived further. */
static int may_be_default(Run *run, const char *type, const char *file)
{
    Str name = str_from(type), text;
    if (!str_is(name, "package") && !str_is(name, "service") && !str_is(name, "exec"))
        return 1;
    TRY(io_read_file(run, file, PROVIDER_SIZE_MAX, &text));
    return str_contains(text, STR("defaultfor"));
}

static int find_default(Run *run, Site *site, const char *type, Additions *additions)
{
    for (size_t i = 0; i < additions->files.count && !additions->knows_default; i++) {
        int may_be = may_be_default(run, type, additions->files.items[i]);
        TRY(may_be);
        if (!may_be)
            continue;
        RubyRequest request = {.name = "default_provider",
                               .arguments = TUPLE(run, value_text(type)),
                               .file = additions->files.items[i],
                               .answer_shape = "S"};
        Value answer;
        TRY(ruby_request(run, site->ruby, &request, &answer));
        Value file = answer.array->items[0];
        if (file.kind == VALUE_STRING && text_list_has(&additions->files, file.string.ptr))
            additions->default_file = file.string.ptr;
        break;
    }
    additions->knows_default = true;
    return 0;
}

/* A module's provider replaces Puppet's of the same name. Puppet has no `npm`: ours stands in for modules'.
 */
static const char *file_of_named(Run *run, const Additions *additions, Str name)
{
    Str ending = str_format(run, "/%.*s.rb", STR_ARG(name));
    FOR_EACH (file, &additions->files)
        if (str_ends_with(str_from(*file), ending) && !str_is(name, "npm"))
            return *file;
    return NULL;
}

/* Puppet loads all of a type's providers, and so one that is never chosen can still change the others. Few
 * do, and to ask Ruby would cost every run its start. */
static int may_reopen(Run *run, const Additions *additions)
{
    static const char *const signs[] = {"class_eval",    "class_exec",     "instance_eval", "module_eval",
                                        "class Puppet",  "class ::Puppet", "module Puppet", "prepend",
                                        "define_method", "newproperty"};
    FOR_EACH (file, &additions->files) {
        Str text;
        TRY(io_read_file(run, *file, PROVIDER_SIZE_MAX, &text));
        for (size_t i = 0; i < COUNT_OF(signs); i++)
            if (str_contains(text, str_from(signs[i])))
                return 1;
    }
    return 0;
}

/* The module's file that changes the resource's type or provider; or NULL. */
static int find_reopener(Run *run, Site *site, const Resource *resource, const Additions *additions,
                         const char **ret_file)
{
    const char *type = resource->schema->name;
    Value provider =
        param_is_set(resource, "provider") ? value_string(param_str(run, resource, "provider")) : UNDEF;
    Str key =
        str_format(run, "reopener of %s %s", type, provider.kind == VALUE_STRING ? provider.string.ptr : "");
    Map *known = &site->ruby->resource_types;
    *ret_file = map_get(known, key);
    if (map_has(known, key))
        return 0;
    int loads = may_reopen(run, additions);
    TRY(loads);
    if (loads || site->ruby->process.pid) {
        RubyRequest request = {.name = "reopened",
                               .arguments = TUPLE(run, value_text(type), provider, value_boolean(loads)),
                               .file = loads ? additions->files.items[0] : "a module",
                               .answer_shape = "S"};
        Value answer;
        TRY(ruby_request(run, site->ruby, &request, &answer));
        if (answer.array->items[0].kind == VALUE_STRING)
            *ret_file = answer.array->items[0].string.ptr;
    }
    map_set(run, known, key, *ret_file);
    return 0;
}

static bool has_added_attribute(const Resource *resource)
{
    FOR_EACH (attribute, &resource->attributes)
        if (!schema_param(resource->schema, attribute->name))
            return true;
    return false;
}

int module_provider_choose(Run *run, Host *host, Resource *resource)
{
    const ResourceType *type = resource_type(resource);
    bool is_named = param_is_set(resource, "provider");
    /* A YAML step means the same whichever modules are installed. */
    if (module_type_is(type) || (resource->from_yaml && !is_named) || type->schema.takes_any)
        return 0;
    Additions *additions = &no_additions;
    if (schema_param(&type->schema, STR("provider")))
        TRY(find_additions(run, host->site, type->schema.name, &additions));
    if (!is_named)
        TRY(find_default(run, host->site, type->schema.name, additions));
    const char *file = is_named ? file_of_named(run, additions, param_str(run, resource, "provider"))
                                : additions->default_file;
    if (!file && additions->files.count && has_added_attribute(resource))
        file = additions->files.items[0];
    if (!file)
        TRY(find_reopener(run, host->site, resource, additions, &file));
    if (file) {
        TRY(module_type_in_place_of(run, host->site, type, file, &type));
        resource->schema = &type->schema;
    }
    return 0;
}

int module_provider_type(Run *run, Site *site, const ResourceType *built_in, const ResourceType **ret_type)
{
    Additions *additions;
    TRY(find_additions(run, site, built_in->schema.name, &additions));
    if (additions->files.count == 0)
        return 0;
    TRY(module_type_in_place_of(run, site, built_in, additions->files.items[0], ret_type));
    return 1;
}
