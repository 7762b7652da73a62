/* The reader of YAML classes. The input is a site's global.yaml, and its class `c` is compiled as `agent
 * check` compiles it, and then as a run does. */
#include "catalog/compile.h"
#include "config/config.h"
#include "scratch.h"
#include "yaml/yaml.h"

#define NODES_MAX 2000

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const ParamSpec step_params[] = {
    {"command", PARAM_COMMAND, PARAM_NAMEVAR},
    {"unless", PARAM_COMMAND, PARAM_LIST},
    {"environment", PARAM_STRING, PARAM_LIST | PARAM_VARIABLES},
    {"content", PARAM_STRING},
    {"mode", PARAM_MODE},
    {"tries", PARAM_INTEGER},
    {"force", PARAM_BOOLEAN},
    {"log", PARAM_ENUM, .choices = "true|false|on_failure"},
    {"value", PARAM_ANY},
    {"register", PARAM_STRING, PARAM_YAML_ONLY},
};
static const TypeSchema step_schema = {"step", "", step_params, COUNT_OF(step_params),
                                       .names_may_repeat = true};

static const ParamSpec package_params[] = {{"name", PARAM_STRING, PARAM_NAMEVAR}, {"ensure", PARAM_STRING}};
static const TypeSchema package_schema = {"package", "", package_params, COUNT_OF(package_params)};

static int find_type(UNUSED Run *run, UNUSED Site *site, Str name, const TypeSchema **ret_schema)
{
    *ret_schema = str_is(name, "step") ? &step_schema : &package_schema;
    return str_is(name, (*ret_schema)->name);
}

/* Whether an expression in it might run a program or Ruby, or read a file. */
static bool reaches_outside(const YamlNode *node)
{
    static const char *const words[] = {"generate", "template", "inline", "epp", "call", "file", "/"};
    bool found = false;
    if (node->kind == YAML_KIND_LIST)
        FOR_EACH (item, &node->items)
            found |= reaches_outside(*item);
    else if (node->kind == YAML_KIND_MAP)
        FOR_EACH (pair, &node->pairs)
            found |= reaches_outside(pair->value);
    else
        for (size_t i = 0; i < COUNT_OF(words); i++)
            found |= str_contains(node->text, str_from(words[i]));
    return found;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_RUN Run run = {0};
    Source source = {"fuzz", {(const char *)data, size}};
    const YamlNode *root;
    if (yaml_read(&run, &source, NULL, &root) < 0 || root->nodes > NODES_MAX || reaches_outside(root))
        return 0;

    scratch_write(&run, "global.yaml", source.text);
    SiteOptions options = {.hieradata = scratch_folder(),
                           .host = "host",
                           .facts_file = scratch_write(&run, "facts.json", STR("{}"))};
    vec_push(&run, &options.module_path, scratch_folder());
    Site *site;
    if (site_open(&run, &(Config){.paths.platform_conf = "/nonexistent"}, &options, &site) < 0)
        abort();

    ErrorList errors = {0};
    CompileInput input = {.find_type = find_type, .errors = &errors};
    vec_push(&run, &input.classes, STR("c"));
    bool passes_check = compile_catalog(&run, site, &input, &(Catalog *){0}) == 0 && errors.count == 0;
    FOR_EACH (error, &errors)
        error_render(&run, *error);

    input.errors = NULL;
    if (passes_check != (compile_catalog(&run, site, &input, &(Catalog *){0}) == 0))
        abort();
    return 0;
}
