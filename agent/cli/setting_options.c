#include "cli/setting_options.h"
#include "base/path.h"

#define NEGATION "no_"

static Str name_in(Run *run, Str typed)
{
    return str_starts_with(typed, STR("--")) ? str_replace(run, str_skip(typed, 2), STR("-"), STR("_"))
                                             : STR("");
}

const PuppetSetting *setting_options_find(Run *run, Str typed)
{
    Str name = name_in(run, typed);
    const PuppetSetting *setting = puppet_setting_find(name);
    if (setting || !str_starts_with(name, STR(NEGATION)))
        return setting;
    setting = puppet_setting_find(str_skip(name, strlen(NEGATION)));
    return setting && setting->kind == PUPPET_SETTING_BOOLEAN ? setting : NULL;
}

/* A rollback may be started in another directory. Links stay, since a run pins them itself. */
static Str anchored(Run *run, const PuppetSetting *setting, Str text)
{
    StrList paths = {0};
    if (setting->kind == PUPPET_SETTING_PATHS)
        paths = str_split(run, text, STR(":"));
    else if (setting->kind == PUPPET_SETTING_PATH)
        vec_push(run, &paths, text);
    else
        return text;
    FOR_EACH (path, &paths)
        if (path->len && path->ptr[0] != '$' && !path_is_absolute(*path))
            *path = path_normalize(run, str_from(path_join(run, path_absolute(run, "."), str_c(run, *path))));
    return str_join(run, &paths, STR(":"));
}

static int parse_switch(Run *run, Args *args, const PuppetSetting *setting, bool is_on, const char *attached,
                        char ***words)
{
    Value value = value_boolean(is_on);
    Str next = str_from((*words)[1]);
    if (is_on && !attached && (str_is(next, "true") || str_is(next, "false")))
        attached = *++*words;
    if (attached && !is_on)
        return args_refuse(run, args, "--no-%s takes no value", setting->name);
    if (attached && puppet_setting_read(run, setting, str_from(attached), &value) < 0)
        return args_refuse(run, args, "--%s", error_message(run, error_take(run)).ptr);
    hash_set_text(run, &args->settings, setting->name, value);
    return EXIT_OK;
}

int setting_options_parse(Run *run, Args *args, Str typed, const char *attached, char ***words)
{
    const PuppetSetting *setting = setting_options_find(run, typed);
    if (setting->kind == PUPPET_SETTING_BOOLEAN)
        return parse_switch(run, args, setting, str_is(name_in(run, typed), setting->name), attached, words);

    const char *text = attached ?: *++*words;
    if (!text || (!attached && str_starts_with(str_from(text), STR("--"))))
        return args_refuse(run, args, "--%s needs a value", setting->name);
    hash_set_text(run, &args->settings, setting->name, value_string(anchored(run, setting, str_from(text))));
    return EXIT_OK;
}

LogLevel setting_options_log_level(const Args *args, const Hash *settings)
{
    static const char *const names[] = {[LOG_AT_DEBUG] = "debug",
                                        [LOG_AT_INFO] = "info",
                                        [LOG_AT_NOTICE] = "notice",
                                        [LOG_AT_WARNING] = "warning"};
    const Value *name = hash_get_text(settings, "log_level");
    if (args_flag(args, "debug"))
        return LOG_AT_DEBUG;
    if (args_flag(args, "verbose") || args_flag(args, "test"))
        return LOG_AT_INFO;
    for (LogLevel level = 0; name && level < COUNT_OF(names); level++)
        if (str_is(name->string, names[level]))
            return level;
    return name ? LOG_AT_ERROR : LOG_AT_NOTICE;
}

void setting_options_colour(Run *run, const char *when)
{
    if (when)
        FOR_EACH (sink, &run->log->sinks)
            sink->colour = strcmp(when, "true") == 0 || strcmp(when, "ansi") == 0;
}
