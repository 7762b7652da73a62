#include "cli/saved_plan.h"
#include "apply/plan/file.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/path.h"
#include "cli/inputs.h"
#include "cli/outcome_json.h"

#include <unistd.h>

/* The subjects of PLAN_CALL. Each option is one too, with its values as aspects. */
#define DIRECTORY STR("directory")
#define OPERANDS STR("operands")
#define SETTINGS STR("settings")
#define SWITCHES STR("switches") /* The settings that are booleans. */
#define OPTION_PREFIX STR("--")

/* These say how one command reports, or that it is dry, and not what it applies. */
static const char *const passing_names[] = {
    "color",   "config", "debug", "detailed-exitcodes", "dry-run",   "fail-on-change", "json",  "junit",
    "logdest", "noop",   "plan",  "save-plan",          "show_diff", "test",           "trace", "verbose",
};

/* Given beside --plan, these mean a path from where that command is run. */
static const char *const path_names[] = {"config", "facts", "hiera_config", "hieradata", "junit", "site"};

static bool is_among(Str name, const char *const *names, size_t count)
{
    return text_list_has(&(TextList){.items = (const char **)names, .count = count}, name.ptr);
}

static bool is_passing(Str name)
{
    return is_among(name, passing_names, COUNT_OF(passing_names));
}

/* Saving. */

/* The aspect with no name is there for an option with no value. */
static void keep_list(Run *run, Plan *plan, Str subject, const TextList *values)
{
    plan_set(plan, PLAN_CALL, subject, STR(""), STR(""));
    for (size_t i = 0; i < values->count; i++)
        plan_set(plan, PLAN_CALL, subject, str_format(run, "%zu", i), str_from(values->items[i]));
}

static void keep_call(Run *run, const Args *args, Plan *plan)
{
    plan_set(plan, PLAN_CALL, DIRECTORY, STR(""), str_from(path_absolute(run, ".")));
    keep_list(run, plan, OPERANDS, &args->operands);
    FOR_EACH (option, &args->options)
        if (!is_passing(option->key))
            keep_list(run, plan, str_concat(run, OPTION_PREFIX, option->key), option->value);
    FOR_EACH (setting, &args->settings) {
        Value value = setting->value;
        if (is_passing(setting->key.string))
            continue;
        if (value.kind == VALUE_BOOLEAN)
            plan_set(plan, PLAN_CALL, SWITCHES, setting->key.string, value.boolean ? STR("on") : STR(""));
        else
            plan_set(plan, PLAN_CALL, SETTINGS, setting->key.string, value.string);
    }
}

static json_t *steps_to_show(Run *run, const Outcome *outcome)
{
    Outcome changing = {0};
    FOR_EACH (step, &outcome->steps)
        if (step->status == STEP_WOULD_CHANGE)
            vec_push(run, &changing.steps, *step);
    json_auto_t *report = json_from_outcome(run, &changing, true);
    return json_incref(json_object_get(report, "steps"));
}

static const char *anchored(Run *run, const char *path)
{
    return path_join(run, path_absolute(run, "."), path);
}

int saved_plan_write(Run *run, const Args *args, const Config *config, Plan *plan, const Outcome *outcome)
{
    const char *path = args_text(args, "save-plan"), *config_path = args_text(args, "config");
    StrList classes = args_names(run, args, "class");
    json_t *document = plan_document_new(run, PLAN_OF_HOST);
    json_object_update_new(
        document,
        json_pack("{s:o, s:s, s:o?, s:o, s:o}", "host", json_from_str(run, str_from(config->host.name)),
                  "made_at", clock_text(run, clock_wall_ms()), "config",
                  config_path ? json_from_str(run, str_from(anchored(run, config_path))) : NULL, "classes",
                  json_from_str_list(run, &classes), "steps", steps_to_show(run, outcome)));
    keep_call(run, args, plan);
    if (plan_seal(run, config, plan, document) < 0)
        return error_wrap(run, NO_POS, "cannot save the plan as '%s'", path);
    TRY(plan_document_write(run, path, document));
    log_notice(run, "Saved the plan. To apply it: agent apply --plan %s", path);
    return 0;
}

/* Reading. */

static TextList *list_of(Run *run, const Aspects *aspects)
{
    TextList *values = NEW(run, TextList);
    FOR_EACH (aspect, aspects)
        if (aspect->key.len)
            vec_push(run, values, ((const Str *)aspect->value)->ptr);
    return values;
}

static bool is_path(Str option, const char *value)
{
    if (str_is(option, "logdest"))
        return !str_is(str_from(value), "console") && !str_is(str_from(value), "syslog");
    return is_among(option, path_names, COUNT_OF(path_names));
}

static Args *copy_anchored(Run *run, const Args *given)
{
    Args *args = NEW(run, Args);
    *args =
        (Args){.command = given->command, .settings = *hash_copy(run, &given->settings), .argv = given->argv};
    FOR_EACH (operand, &given->operands)
        vec_push(run, &args->operands, anchored(run, *operand));
    FOR_EACH (option, &given->options) {
        TextList *values = NEW(run, TextList);
        FOR_EACH (value, (const TextList *)option->value)
            vec_push(run, values, is_path(option->key, *value) ? anchored(run, *value) : *value);
        map_set(run, &args->options, option->key, values);
    }
    return args;
}

static void recall_settings(Run *run, const Aspects *settings, bool are_switches, Args *args)
{
    FOR_EACH (setting, settings) {
        Str text = *(const Str *)setting->value;
        if (!hash_get_text(&args->settings, setting->key.ptr))
            hash_set_text(run, &args->settings, setting->key.ptr,
                          are_switches ? value_boolean(text.len > 0) : value_string(text));
    }
}

static void recall_call(Run *run, const Plan *plan, Args *args)
{
    FOR_EACH (entry, &plan->parts[PLAN_CALL]) {
        Str subject = entry->key, name = str_skip(subject, OPTION_PREFIX.len);
        if (str_starts_with(subject, OPTION_PREFIX) && !map_has(&args->options, name))
            map_set(run, &args->options, name, list_of(run, entry->value));
        else if (str_equal(subject, OPERANDS) && !args->operands.count)
            args->operands = *list_of(run, entry->value);
        else if (str_equal(subject, SETTINGS) || str_equal(subject, SWITCHES))
            recall_settings(run, entry->value, str_equal(subject, SWITCHES), args);
    }
    const Str *directory = plan_get(plan, PLAN_CALL, DIRECTORY, STR(""));
    /* If anything was read by a relative path, the plan will be found not to hold. */
    if (directory && chdir(directory->ptr) < 0)
        log_info(run, "The plan was made in '%s', which cannot be entered", directory->ptr);
}

static int open_plan(Run *run, Args *args, Plan **ret_plan)
{
    json_t *document;
    const Config *config;
    TRY(plan_document_read(run, args_text(args, "plan"), PLAN_OF_HOST, &document));
    const char *config_path = json_string_value(json_object_get(document, "config"));
    if (config_path && !args_flag(args, "config")) {
        TextList *values = NEW(run, TextList);
        vec_push(run, values, config_path);
        map_set(run, &args->options, STR("config"), values);
    }
    TRY(inputs_config(run, args, &config));
    return plan_unseal(run, config, document, ret_plan);
}

int saved_plan_read(Run *run, const Args **args, const Plan **ret_plan)
{
    Args *filled = copy_anchored(run, *args);
    Plan *plan;
    if (open_plan(run, filled, &plan) < 0)
        return error_wrap(run, NO_POS, "cannot use the plan '%s'", args_text(filled, "plan"));
    recall_call(run, plan, filled);
    *args = filled;
    *ret_plan = plan;
    return 0;
}
