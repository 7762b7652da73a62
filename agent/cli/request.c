#include "base/log.h"
#include "cli/asking.h"
#include "daemon/socket.h"
#include "ipc/protocol.h"
#include "request/names.h"

static const Option request_options[] = {
    {"class", .value = "NAME...", .help = "The classes to apply."},
    {"wait", .help = "Wait until the request has been applied, or has failed."},
    {"config-uuid", .value = "UUID",
     .help = "The configuration that this makes the target; a new one by default."},
    {"personality", .value = "NAME...", .help = "Apply only if the host has one of these personalities."},
    {"host-uuid", .value = "UUID...", .help = "Apply only if the host is one of these."},
    {"reboot-required", .help = "Keep the alarm until the classes succeed after a reboot."},
    {0},
};

static void add_names(Run *run, json_t *dict, const char *key, const Args *args, const char *option)
{
    StrList names = args_names(run, args, option);
    if (names.count)
        json_object_set_new(dict, key, json_from_str_list(run, &names));
}

static json_t *make_call(Run *run, const Args *args)
{
    json_t *dict = json_object();
    add_names(run, dict, "classes", args, "class");
    add_names(run, dict, "personalities", args, "personality");
    add_names(run, dict, "host_uuids", args, "host-uuid");
    if (args_flag(args, "reboot-required"))
        json_object_set_new(dict, "reboot_required", json_true());
    const char *uuid =
        args_flag(args, "config-uuid") ? args_text(args, "config-uuid") : name_make_config_uuid(run);
    return json_pack("{s:s, s:b, s:{s:o, s:o}}", "method", METHOD_APPLY_NAME, "wait", args_flag(args, "wait"),
                     "args", "config_uuid", json_from_str(run, str_from(uuid)), "config_dict", dict);
}

static int print_result(Run *run, const json_t *result, bool waited)
{
    const char *number = asking_text(run, result, "request", ""),
               *reason = asking_text(run, result, "reason", "");
    const char *run_number = asking_text(run, result, "run", NULL);
    Str state = json_str(json_object_get(result, "state"));
    if (str_is(state, "applied") && run_number)
        return cli_print(run, "Request %s applied in run %s\n", number, run_number);
    if (str_is(state, "applied") || (str_is(state, "queued") && !waited))
        return cli_print(run, "Request %s %s\n", number, state.ptr);
    if (str_is(state, "queued"))
        return error_set(run, NO_POS, "the agent has stopped; request %s stays queued for its next start",
                         number);
    if (str_is(state, "ignored"))
        return error_set(run, NO_POS, "the request was ignored: %s", reason);
    error_raise(run, (Error){0}, NO_POS, "request %s failed: %s", number, reason);
    return run_number ? error_note(run, NO_POS, "See 'agent log %s'.", run_number) : -1;
}

static int request_main(Run *run, const Args *args)
{
    if (args_names(run, args, "class").count == 0)
        return args_refuse(run, args, "name a class with --class");
    const Config *config;
    TRY(asking_config(run, args, &config));

    bool wait = args_flag(args, "wait");
    json_auto_t *call = make_call(run, args);
    json_auto_t *result = NULL;
    log_progress(run, wait ? STR("Waiting for the agent") : STR(""));
    TRY(socket_call(run, config->socket.path, call, wait ? -1 : ASKING_TIMEOUT_MS, &result));
    if (!args_flag(args, "json"))
        return print_result(run, result, wait);

    log_progress(run, STR(""));
    TRY(json_print(run, result));
    Str state = json_str(json_object_get(result, "state"));
    return str_is(state, "applied") || (str_is(state, "queued") && !wait) ? EXIT_OK : EXIT_FAILED;
}

static const CliCommand request_command = {
    .name = "request",
    .synopsis = "--class NAME... [--wait]",
    .summary = "Ask the daemon to apply classes.",
    .options = {request_options, asking_options},
    .reports = true,
    .main = request_main,
};
REGISTER(commands, request_command);
