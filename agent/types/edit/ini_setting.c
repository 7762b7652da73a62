/* The `ini_setting` type, as the inifile module has it. */
#include "base/log.h"
#include "base/path.h"
#include "sys/draft/ini_excerpt.h"
#include "types/habits.h"
#include "types/params.h"
#include "types/preview.h"
#include "types/text_edit.h"

#include <string.h>

#define INDENT_WIDTH_MAX 1000

static const ParamSpec ini_setting_params[] = {
    {"name", PARAM_STRING, PARAM_NAMEVAR, .help = "Any name."},
    {"ensure", PARAM_ENUM, .choices = "present|absent", .help = "Default present."},
    {"path", PARAM_PATH, PARAM_REQUIRED, .help = "The file. It is created if need be."},
    {"section", PARAM_STRING, .help = "Unset or empty, the part of the file before the first section."},
    {"setting", PARAM_STRING, .help = "The key. Unset, only the section is made."},
    {"value", PARAM_STRING, PARAM_LIST,
     .help = "Blanks around it are dropped, and further lines must be indented. Unset, the key keeps any "
             "value that it has. A list gives the key a line for each item."},
    {"key_val_separator", PARAM_STRING, .help = "Between key and value in a new line. Default ' = '."},
    {"section_prefix", PARAM_STRING, .help = "Before the name in a section's header. Default '['."},
    {"section_suffix", PARAM_STRING, .help = "After the name in a section's header. Default ']'."},
    {"indent_char", PARAM_STRING, .help = "What a new line is indented with. Default a space."},
    {"indent_width", PARAM_INTEGER,
     .help = "How many of those. Unset, as many as the section's other settings have."},
    {"force_new_section_creation", PARAM_BOOLEAN,
     .help = "If false, nothing is done unless the section exists. Default true."},
    {"refreshonly", PARAM_BOOLEAN, .help = "Make the change only when refreshed."},
    {"show_diff", PARAM_ENUM, .choices = "true|false|md5",
     .help = "Unless true, the default, neither values nor a diff are shown."},
    {"provider", PARAM_ENUM, .choices = "ruby", .help = "Has no effect."},
};

typedef struct Setting {
    IniSyntax syntax;
    Str section, key;
    StrList values; /* Exactly one, unless the syntax has lists. */
} Setting;

static Str trim_value(Run *run, Host *host, const Resource *resource, Str value)
{
    if (!habit_holds(run, host, resource, HABIT_INI_VALUE_KEEPS_BLANKS))
        return str_trim(value);
    while (str_ends_with(value, STR("\n")))
        value.len--;
    return value;
}

/* Blanks before a value are read as part of the separator. */
static bool reads_as(Str value, Str in_file)
{
    return str_ends_with(value, in_file) && str_equal(str_trim(value), str_trim(in_file));
}

static Setting declared_setting(Run *run, Host *host, const Resource *resource)
{
    Setting setting = {
        .syntax = {.dialect = INI_PLAIN,
                   .separator = str_from(param_text(run, resource, "key_val_separator", " = ")),
                   .section_prefix = str_from(param_text(run, resource, "section_prefix", "[")),
                   .section_suffix = str_from(param_text(run, resource, "section_suffix", "]")),
                   .indent = str_from(param_text(run, resource, "indent_char", " ")),
                   .indent_width = param_integer(resource, "indent_width", -1)},
        .section = param_str(run, resource, "section"),
        .key = str_trim(param_str(run, resource, "setting")),
    };
    habits_of_ini(run, host, resource, &setting.syntax);
    StrList values = param_list(run, resource, "value");
    if (param_is_set(resource, "value") && values.count != 1 &&
        !habit_holds(run, host, resource, HABIT_INI_ONE_VALUE))
        setting.syntax.has_lists = true;
    if (!setting.syntax.has_lists)
        vec_push(run, &setting.values, param_str(run, resource, "value"));
    else
        setting.values = values;
    FOR_EACH (value, &setting.values)
        *value = trim_value(run, host, resource, *value);
    return setting;
}

static Str with_value(Run *run, const Setting *setting, Str text)
{
    if (setting->values.count != 1)
        return ini_set_list(run, &setting->syntax, text, setting->section, setting->key, &setting->values);
    return ini_set(run, &setting->syntax, text, setting->section, setting->key, setting->values.items[0]);
}

/* Those that count. */
static StrList values_in(Run *run, const Setting *setting, Str text)
{
    StrList values = ini_get(run, &setting->syntax, text, setting->section, setting->key);
    if (setting->syntax.has_lists || values.count == 0)
        return values;
    return (StrList){.items = &values.items[values.count - 1], .count = 1};
}

static bool are_wanted(const Setting *setting, StrList found)
{
    bool same = found.count == setting->values.count;
    for (size_t i = 0; same && i < found.count; i++)
        same = reads_as(setting->values.items[i], found.items[i]);
    return same;
}

static Str show_values(Run *run, const StrList *values)
{
    Str joined = str_join(run, values, STR(", "));
    return values->count == 1 ? joined : str_concat(run, str_concat(run, STR("["), joined), STR("]"));
}

static int ini_setting_validate(Run *run, Host *host, const Resource *resource)
{
    Setting setting = declared_setting(run, host, resource);
    if (setting.key.len == 0 && (param_is_set(resource, "setting") || param_is_set(resource, "value")))
        return error_set(run, param_pos(resource, "setting"), "'setting' must name a key");
    if (setting.key.len == 0 && param_is(run, resource, "ensure", "absent"))
        return error_set(run, resource->pos, "with absent, 'setting' is required");
    if (setting.syntax.indent_width > INDENT_WIDTH_MAX)
        return error_set(run, param_pos(resource, "indent_width"), "indent_width is over %d",
                         INDENT_WIDTH_MAX);
    if (setting.key.len == 0)
        return 0;
    /* Otherwise every run would add the line again. */
    Str sample = ini_set(run, &setting.syntax, (Str){0}, setting.section, setting.key, STR("value"));
    if (ini_get(run, &setting.syntax, sample, setting.section, setting.key).count != 1)
        return error_set(
            run, resource->pos,
            "the setting could not be read back: its section or key holds a newline or the separator, "
            "or the key starts like a comment");
    Str all = str_join(run, &setting.values, STR(""));
    if (str_contains(str_trim(all), STR("\r")) ||
        (str_contains(all, STR("\n")) &&
         !are_wanted(&setting, values_in(run, &setting, with_value(run, &setting, (Str){0})))))
        return error_unsupported(
            run, param_pos(resource, "value"),
            "a value of several lines is not supported unless the further ones are indented, "
            "and are neither comments nor `key = value`");
    return 0;
}

static int ini_setting_relate(Run *run, Host *host, const Resource *resource, RelationList *relations)
{
    Str path = path_normalize(run, param_str(run, resource, "path"));
    if (!habit_holds(run, host, resource, HABIT_INI_NO_AUTOREQUIRE))
        relate_to(run, host, relations, RELATION_REQUIRE, "file", path_parent(path));
    return 0;
}

static void plan_value(Run *run, Step *step, Str from, Str to)
{
    const Resource *resource = step->resource;
    bool asked = step->host->show_diffs && !preview_hides_step(run, step);
    if (asked || param_is_sensitive(resource, "value")) {
        step_plan_change(run, step, "value", from, to);
        return;
    }
    ChangeValue hidden = change_hidden(HIDING_UNASKED);
    vec_push(run, &step->changes,
             (Change){.property = "value", .kind = CHANGE_UPDATE, .before = hidden, .after = hidden});
}

/* Pushes the change, if there is one, and gives the new text. */
static Str plan_setting(Run *run, Step *step, const Setting *setting, Str text)
{
    const Resource *resource = step->resource;
    const IniSyntax *syntax = &setting->syntax;
    StrList values = values_in(run, setting, text);
    if (param_is(run, resource, "ensure", "absent")) {
        if (values.count == 0)
            return text;
        step_plan_removal(run, step);
        return ini_remove(run, syntax, text, setting->section, setting->key, NULL);
    }
    if (values.count > 0) {
        if (!param_is_set(resource, "value") || are_wanted(setting, values))
            return text;
        plan_value(run, step, show_values(run, &values), show_values(run, &setting->values));
        return with_value(run, setting, text);
    }

    bool has_section = ini_has_section(syntax, text, setting->section);
    bool is_only_section = setting->key.len == 0 || setting->values.count == 0;
    if (has_section ? is_only_section
                    : setting->key.len > 0 && !param_boolean(resource, "force_new_section_creation", true))
        return text;
    step_plan_creation(run, step);
    return is_only_section ? ini_add_section(run, syntax, text, setting->section)
                           : with_value(run, setting, text);
}

/* An edit that does not read back would be made again in every run. */
static int plan_text(Run *run, Step *step, TextEdit *edit, const Setting *setting)
{
    Str text = plan_setting(run, step, setting, edit->before);
    Step again = *step;
    again.changes = (ChangeList){0};
    if (step->changes.count > 0)
        plan_setting(run, &again, setting, text);
    if (again.changes.count > 0)
        return error_set(
            run, step->resource->pos,
            "cannot edit '%s': the setting would not read back as it was written there; look at the "
            "indents and backslashes in and around it",
            edit->given_path);
    if (step->changes.count > 0 &&
        ini_check_edit(run, &setting->syntax, edit->before, text, setting->section, setting->key) < 0)
        return error_wrap(run, step->resource->pos, "cannot edit '%s'", edit->given_path);
    text_edit_plan(run, step, edit, text);
    return 0;
}

static int plan_edit(Run *run, Step *step, TextEdit *edit)
{
    const Resource *resource = step->resource;
    Setting setting = declared_setting(run, step->host, resource);
    TRY(plan_text(run, step, edit, &setting));
    if (!step->taken && setting.values.count < param_list(run, resource, "value").count)
        log_warning(run, "%s: only its first value is used, since this release of inifile has no lists",
                    step->path);
    if (param_is_set(resource, "value") || param_is(run, resource, "ensure", "absent"))
        text_edit_claim_setting(run, step, edit, &setting.syntax, setting.section, setting.key);
    return 0;
}

/* Adds or removes the setting, and leaves a value that it has. */
static int plan_presence(Run *run, Step *step, TextEdit *edit)
{
    Setting setting = declared_setting(run, step->host, step->resource);
    bool stays = !param_is(run, step->resource, "ensure", "absent") &&
                 ini_get(run, &setting.syntax, edit->before, setting.section, setting.key).count > 0;
    return stays ? 0 : plan_text(run, step, edit, &setting);
}

static const Excerpt *pick_setting(Run *run, const Step *step, Draft *draft)
{
    Setting setting = declared_setting(run, step->host, step->resource);
    bool is_absent = param_is(run, step->resource, "ensure", "absent");
    return ini_excerpt(run, draft, &setting.syntax, setting.section, setting.key,
                       is_absent ? NULL : &setting.values);
}

static const TextEditor setting_editor = {.pick = pick_setting, .plan = plan_edit};
static const TextEditor presence_editor = {.pick = pick_setting, .plan = plan_presence};

static int ini_setting_plan(Run *run, Step *step)
{
    /* What is read back has been refreshed, or was written whole. */
    bool waits = param_boolean(step->resource, "refreshonly", false) && !step->taken;
    if (waits && !habit_holds(run, step->host, step->resource, HABIT_INI_REFRESHONLY_VALUE_ALONE))
        return 0;
    return text_edit_plan_with(run, step, param_text(run, step->resource, "path", ""),
                               waits ? &presence_editor : &setting_editor);
}

static int ini_setting_refresh(Run *run, Step *step)
{
    if (!param_boolean(step->resource, "refreshonly", false))
        return 0;
    /* A refresh is reported as one, and has neither changes nor claims. */
    Step *quiet = NEW(run, Step);
    *quiet = *step;
    quiet->changes = (ChangeList){0};
    TRY(text_edit_plan_with(run, quiet, param_text(run, step->resource, "path", ""), &setting_editor));
    if (!step->noop)
        TRY(text_edit_apply_plan(run, quiet));
    step->plan = quiet->plan;
    return 1;
}

static const ResourceType ini_setting_type = {
    .schema = {"ini_setting",
               "One setting of an INI file whose other bytes are left as they are. A new one goes below its "
               "commented-out line if there is one. It comes after the file resource of its directory.",
               ini_setting_params, COUNT_OF(ini_setting_params)},
    .stages_writes = true,
    .read_back = READ_BACK_AT_ONCE,
    .validate = ini_setting_validate,
    .relate = ini_setting_relate,
    .plan = ini_setting_plan,
    .apply = text_edit_apply_plan,
    .refresh = ini_setting_refresh,
};
REGISTER(types, ini_setting_type);
