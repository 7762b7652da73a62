#include "types/habits.h"

#include "base/log.h"
#include "base/path.h"
#include "lang/compare.h"
#include "sys/trust.h"
#include "types/generate.h"
#include "yaml/yaml.h"

#define TYPE_FILE_SIZE_MAX (4 * MIB)

static const struct {
    const char *module, *first_without;
    /* A checkout still has the last release's number, so there a text in a type's file tells. May be NULL. */
    const char *type, *text_without;
} habits[] = {
    [HABIT_INI_SPACES_BARE_HEADERS] = {"inifile", "2.5.0"},
    [HABIT_INI_NO_AUTOREQUIRE] = {"inifile", "2.5.0"},
    [HABIT_INI_REFRESHONLY_VALUE_ALONE] = {"inifile", "2.5.0"},
    [HABIT_INI_VALUE_KEEPS_BLANKS] = {"inifile", "2.5.0"},
    [HABIT_INI_BLANK_LINE_KEEPS_SECTION] = {"inifile", "6.1.1"},
    [HABIT_INI_REMOVES_EMPTY_SECTION] = {"inifile", "6.3.0"},
    [HABIT_INI_ONE_VALUE] = {"inifile", "6.4.0", "ini_setting", "array_matching"},
    [HABIT_CONCAT_EMPTY_KEEPS_CONTENT] = {"concat", "6.3.0"},
    [HABIT_CONCAT_BLANK_LINE_IS_NEWLINE] = {"concat", "6.2.0"},
    [HABIT_CONCAT_WHOLE_TAG] = {"concat", "10.0.0", "concat_file", "include?(resource[:tag])"},
};

/* NULL if it is not known. As in Puppet, a module with faulty metadata can still be used. */
static const YamlNode *read_version(Run *run, const Module *module)
{
    const YamlNode *root;
    int found =
        yaml_read_json_file(run, &(YamlFile){.path = path_join(run, module->pinned, "metadata.json")}, &root);
    if (found < 0)
        log_warning(run, "the module '%s' is taken to be a recent release: %s", module->name,
                    error_message(run, error_take(run)).ptr);
    const YamlNode *version = found > 0 ? yaml_get(root, "version") : NULL;
    return version && version->value.kind == VALUE_STRING ? version : NULL;
}

Str module_release(Run *run, Host *host, const Module *module)
{
    Map *versions = host_table(run, host, STR("modules' versions"));
    Str name = str_from(module->name);
    if (!map_has(versions, name))
        map_set(run, versions, name, read_version(run, module));
    const YamlNode *version = map_get(versions, name);
    return version ? version->value.string : STR("");
}

Str module_type_text(Run *run, Host *host, const Module *module, const char *type)
{
    Map *texts = host_table(run, host, STR("modules' types"));
    Str key = str_format(run, "%s/%s", module->name, type);
    Str *text = map_get(texts, key);
    if (text)
        return *text;
    text = NEW(run, Str);
    map_set(run, texts, key, text);
    const char *path = module_file(run, module, text_format(run, "lib/puppet/type/%s.rb", type));
    if (path && trust_read_file(run, path, TYPE_FILE_SIZE_MAX, text) < 0)
        log_warning(run, "the module '%s' is judged by its version alone: %s", module->name,
                    error_message(run, error_take(run)).ptr);
    return *text;
}

typedef enum Finding { FOUND_NOTHING, FOUND_HOLDING, FOUND_ENDED } Finding;

static Finding find_out(Run *run, Host *host, Habit habit)
{
    const Module *module = modules_find(run, host->site->modules, str_from(habits[habit].module));
    Str release = module ? module_release(run, host, module) : STR("");
    if (release.len > 0 && compare_versions(release, str_from(habits[habit].first_without)) >= 0)
        return FOUND_ENDED;
    if (module && habits[habit].type &&
        str_contains(module_type_text(run, host, module, habits[habit].type),
                     str_from(habits[habit].text_without)))
        return FOUND_ENDED;
    return release.len > 0 ? FOUND_HOLDING : FOUND_NOTHING;
}

static Finding finding(Run *run, Host *host, Habit habit)
{
    Map *findings = host_table(run, host, STR("habits"));
    Str key = {(const char *)&habit, sizeof habit};
    Finding *found = map_get(findings, key);
    if (!found) {
        found = NEW(run, Finding);
        *found = find_out(run, host, habit);
        map_set(run, findings, str_copy(run, key), found);
    }
    return *found;
}

bool habit_holds(Run *run, Host *host, const Resource *resource, Habit habit)
{
    return !resource->from_yaml && finding(run, host, habit) == FOUND_HOLDING;
}

bool habit_has_ended(Run *run, Host *host, const Resource *resource, Habit habit)
{
    return !resource->from_yaml && finding(run, host, habit) == FOUND_ENDED;
}

void habits_of_ini(Run *run, Host *host, const Resource *resource, IniSyntax *syntax)
{
    syntax->spaces_bare_headers = habit_holds(run, host, resource, HABIT_INI_SPACES_BARE_HEADERS);
    syntax->has_lists = habit_has_ended(run, host, resource, HABIT_INI_ONE_VALUE);
    if (habit_has_ended(run, host, resource, HABIT_INI_REMOVES_EMPTY_SECTION))
        syntax->emptied = INI_STAYS;
    else if (habit_has_ended(run, host, resource, HABIT_INI_BLANK_LINE_KEEPS_SECTION))
        syntax->emptied = INI_GOES_IF_BLANK;
}
