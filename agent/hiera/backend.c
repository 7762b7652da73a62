#include "hiera/backend.h"

#include "hiera/hiera.h"
#include "hiera/hierarchy.h"

static YamlFile yaml_file_of(HieraFile *file)
{
    return (YamlFile){.path = file->path, .secret = file->secret, .doubts = &file->doubts};
}

static int load_yaml(Run *run, UNUSED const Level *level, HieraFile *file, const YamlNode **ret_root)
{
    YamlFile yaml = yaml_file_of(file);
    return yaml_read_file(run, &yaml, ret_root);
}

static int load_json(Run *run, UNUSED const Level *level, HieraFile *file, const YamlNode **ret_root)
{
    YamlFile json = yaml_file_of(file);
    return yaml_read_json_file(run, &json, ret_root);
}

static int find_in_root(UNUSED Run *run, UNUSED const Level *level, const HieraFile *file, Str key,
                        YamlPair *ret_pair)
{
    const YamlPair *pair = yaml_find(file->root, value_string(key));
    if (pair)
        *ret_pair = *pair;
    return pair != NULL;
}

/* The first is the default. */
static const HieraBackend backends[] = {
    {.kind = "data_hash",
     .function = "yaml_data",
     .version_3_name = "yaml",
     .load = load_yaml,
     .find = find_in_root},
    {.kind = "data_hash",
     .function = "json_data",
     .version_3_name = "json",
     .load = load_json,
     .find = find_in_root},
};

const HieraBackend *backend_default(void)
{
    return &backends[0];
}

int backend_for_version_5(Run *run, SourcePos pos, Str kind, Str function, const HieraBackend **ret_backend)
{
    StrList known = {0};
    for (const HieraBackend *backend = backends; backend < backends + COUNT_OF(backends); backend++) {
        if (str_is(kind, backend->kind) && str_is(function, backend->function)) {
            *ret_backend = backend;
            return 0;
        }
        vec_push(run, &known, str_from(backend->function));
    }
    return error_unsupported(run, pos, "the Hiera backend '%.*s: %.*s' is not supported; use %s",
                             STR_ARG(kind), STR_ARG(function), str_join(run, &known, STR(" or ")).ptr);
}

int backend_for_version_3(Run *run, SourcePos pos, Str name, const HieraBackend **ret_backend)
{
    StrList known = {0};
    for (const HieraBackend *backend = backends; backend < backends + COUNT_OF(backends); backend++) {
        if (!backend->version_3_name)
            continue;
        if (str_is(name, backend->version_3_name)) {
            *ret_backend = backend;
            return 0;
        }
        vec_push(run, &known, str_from(backend->version_3_name));
    }
    return error_unsupported(run, pos, "the Hiera backend '%.*s' is not supported; use %s", STR_ARG(name),
                             str_join(run, &known, STR(" or ")).ptr);
}
