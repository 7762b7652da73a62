#include "types/package/tool.h"

#include "base/buf.h"
#include "base/path.h"
#include "lang/regex.h"
#include "sys/url.h"
#include "types/package/need.h"
#include "types/params.h"
#include "types/rehearsed/calls.h"

#include <assert.h>

int tool_validate(Run *run, const Resource *resource)
{
    TextList words = {0};
    url_hide_credentials(run, param_str(run, resource, "source"));
    TRY(package_add_options(run, resource, "install_options", &words));
    TRY(package_add_options(run, resource, "uninstall_options", &words));
    FOR_EACH (word, &words)
        url_hide_credentials(run, str_from(*word));
    TRY(argument_check(run, resource, "command", ""));
    return argument_check(run, resource, "source", "");
}

int tool_validate_name(Run *run, const Resource *resource, const char *pattern)
{
    Str name = param_str(run, resource, "name");
    url_hide_credentials(run, name);
    int is_plain = regex_matches(run, str_format(run, "\\A(?:%s)\\z", pattern), name, NULL);
    if (is_plain == 0)
        return error_unsupported(
            run, param_pos(resource, "name"),
            "'%.*s' is not the name of one package of %s; a version goes in 'ensure', and "
            "a file or URL in 'source'",
            STR_ARG(name), package_provider(run, resource)->name);
    return is_plain < 0 ? -1 : 0;
}

int tool_validate_versions(Run *run, const Resource *resource, const VersionScheme *scheme)
{
    StrList choices = param_list(run, resource, "ensure");
    VersionBounds bounds;
    FOR_EACH (ensure, &choices)
        if (need_names_version(str_c(run, *ensure)) &&
            version_parse_bounds(run, scheme, str_c(run, *ensure), &bounds) < 0)
            return error_place(run, param_pos(resource, "ensure"));
    return 0;
}

const char *tool_program(Run *run, const Step *step)
{
    const PackageProvider *provider = package_provider(run, step->resource);
    if (provider->takes_command && param_is_set(step->resource, "command"))
        return param_text(run, step->resource, "command", "");
    StrList names = str_split(run, str_from(provider->programs), STR(" "));
    FOR_EACH (name, &names)
        if (names.count > 1 && tool_is_installed(run, str_c(run, *name)))
            return str_c(run, *name);
    return str_c(run, names.items[0]);
}

int tool_check(Run *run, const Step *step)
{
    const PackageProvider *provider = package_provider(run, step->resource);
    if (provider->programs && !tool_is_installed(run, tool_program(run, step)))
        return error_set(run, NO_POS, "the provider '%s' needs the program '%s', which is not installed",
                         provider->name, tool_program(run, step));
    return 0;
}

int tool_ask(Run *run, const Step *step, const Command *command, int other_status, CommandResult *ret_result)
{
    Buf key = {.run = run};
    buf_printf(&key, "answer %zu in %s", step->host->n_acts, step->sandbox ?: "");
    FOR_EACH (word, &command->argv)
        buf_add(&key, (Str){*word, strlen(*word) + 1});
    FOR_EACH (word, &command->environment)
        buf_add(&key, (Str){*word, strlen(*word) + 1});
    Map *cache = package_cache(run, step);
    if (!map_has(cache, buf_str(&key))) {
        CommandResult *result = NEW(run, CommandResult);
        TRY(command_ask(run, command, result));
        if (result->exit_code != 0 && result->exit_code != other_status && other_status != TOOL_ANY_STATUS) {
            spawn_fail(run, command, result, NULL);
            return rehearsed_explain(run, step);
        }
        map_set(run, cache, buf_str(&key), result);
    }
    *ret_result = *(const CommandResult *)map_get(cache, buf_str(&key));
    return 0;
}

int tool_read(Run *run, const Step *step, TextList argv, Str *ret_stdout)
{
    Command command;
    CommandResult result;
    TRY(step_tool(run, step, argv, &command));
    TRY(tool_ask(run, step, &command, 0, &result));
    *ret_stdout = result.data;
    return 0;
}

int tool_change(Run *run, const Step *step, Command *command)
{
    assert(!step->noop);
    command->capture = CAPTURE_TAIL;
    package_forget(run, step);
    return spawn_check(run, command, NULL) < 0 ? rehearsed_explain(run, step) : 0;
}

/* Adds the options as they were written, and the value of each. */
static int pick(Run *run, const Resource *resource, const char *attribute, const char *names, TextList *argv,
                TextList *values)
{
    TextList words = {0};
    TRY(package_add_options(run, resource, attribute, &words));
    StrList known = str_split(run, str_from(names), STR(" "));
    for (size_t i = 0; i < words.count && strcmp(words.items[i], "--") != 0; i++) {
        Str name, value;
        bool has_value = str_cut(str_from(words.items[i]), STR("="), &name, &value);
        bool takes_value = str_list_has(&known, str_concat(run, name, STR("=")));
        if (!takes_value && !str_list_has(&known, name))
            continue;
        vec_push(run, argv, words.items[i]);
        if (takes_value && !has_value && i + 1 < words.count) {
            value = str_from(words.items[++i]);
            vec_push(run, argv, words.items[i]);
        }
        vec_push(run, values, str_c(run, value));
    }
    return 0;
}

int tool_pick_options(Run *run, const Resource *resource, const char *attribute, const char *names,
                      TextList *argv)
{
    return pick(run, resource, attribute, names, argv, &(TextList){0});
}

int tool_option_value(Run *run, const Resource *resource, const char *attribute, const char *names,
                      const char **ret_value)
{
    TextList values = {0};
    TRY(pick(run, resource, attribute, names, &(TextList){0}, &values));
    *ret_value = values.count ? values.items[values.count - 1] : NULL;
    return 0;
}

const char *tool_source_file(Run *run, const Resource *resource)
{
    Str source = param_str(run, resource, "source");
    if (str_starts_with(source, STR("file:/")))
        return str_c(run, path_normalize(run, str_skip(source, STR("file:").len)));
    if (path_is_absolute(source))
        return str_c(run, source);
    return source.len > 0 && !str_contains(source, STR(":")) ? path_absolute(run, str_c(run, source)) : NULL;
}

int tool_check_source(Run *run, const PackageTask *task, bool has_the_name, const char *name,
                      const char *version)
{
    const Resource *resource = task->step->resource;
    int will_do = has_the_name;
    if (will_do && task->wanted)
        TRY(will_do = package_provider(run, resource)->version_fits(run, task->step, version, task->wanted));
    if (will_do)
        return 0;
    return error_set(run, NO_POS, "'%s' holds %s %s, so '%s' is not installed%s from it",
                     param_text(run, resource, "source", ""), name, version,
                     str_c(run, param_str(run, resource, "name")),
                     task->wanted ? text_format(run, " at '%s'", task->wanted) : "");
}

Package tool_absent_package(Run *run, const Step *step, bool for_removal)
{
    return (Package){.name = str_c(run, param_str(run, step->resource, "name")),
                     .state = for_removal ? PACKAGE_PURGED : PACKAGE_ABSENT};
}
