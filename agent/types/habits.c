#include "types/habits.h"

#include "base/log.h"
#include "base/path.h"
#include "lang/compare.h"
#include "lang/modules.h"
#include "types/generate.h"
#include "yaml/yaml.h"

static const struct {
    const char *module, *first_without;
} habits[] = {
    [HABIT_INI_SPACES_BARE_HEADERS] = {"inifile", "2.5.0"},
    [HABIT_INI_NO_AUTOREQUIRE] = {"inifile", "2.5.0"},
    [HABIT_INI_REFRESHONLY_VALUE_ALONE] = {"inifile", "2.5.0"},
    [HABIT_INI_VALUE_KEEPS_BLANKS] = {"inifile", "2.5.0"},
    [HABIT_CONCAT_EMPTY_KEEPS_CONTENT] = {"concat", "6.3.0"},
    [HABIT_CONCAT_BLANK_LINE_IS_NEWLINE] = {"concat", "6.2.0"},
};

/* NULL if it is not known. As in Puppet, a module with faulty metadata can still be used. */
static const YamlNode *read_version(Run *run, Host *host, Str name)
{
    const Module *module = modules_find(run, host->site->modules, name);
    if (!module)
        return NULL;
    const YamlNode *root;
    int found =
        yaml_read_json_file(run, &(YamlFile){.path = path_join(run, module->pinned, "metadata.json")}, &root);
    if (found < 0)
        log_warning(run, "the module '%s' is taken to be a recent release: %s", module->name,
                    error_message(run, error_take(run)).ptr);
    const YamlNode *version = found > 0 ? yaml_get(root, "version") : NULL;
    return version && version->value.kind == VALUE_STRING ? version : NULL;
}

bool habit_holds(Run *run, Host *host, const Resource *resource, Habit habit)
{
    if (resource->from_yaml)
        return false;
    Map *versions = host_table(run, host, STR("modules' versions"));
    Str name = str_from(habits[habit].module);
    if (!map_has(versions, name))
        map_set(run, versions, name, read_version(run, host, name));
    const YamlNode *version = map_get(versions, name);
    return version && compare_versions(version->value.string, str_from(habits[habit].first_without)) < 0;
}
