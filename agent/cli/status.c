#include "base/buf.h"
#include "cli/asking.h"

static void add_row(Buf *out, const char *label, const char *text)
{
    buf_printf(out, "%-10s%s\n", label, text);
}

static void add_owed(Run *run, Buf *out, const json_t *status)
{
    const json_t *owed, *list = json_object_get(status, "owed");
    size_t index;
    json_array_foreach (list, index, owed) {
        bool needs_reboot = json_is_true(json_object_get(owed, "needs_reboot"));
        add_row(out, index ? "" : "Owed:",
                text_format(
                    run, "%s, since %s%s: %s", asking_text(run, owed, "class", ""),
                    asking_text(run, owed, "since", ""), needs_reboot ? ", until after a reboot" : "",
                    asking_text(run, owed, "reason", needs_reboot ? "no reboot yet" : "not applied yet")));
    }
    size_t count = (size_t)json_integer_value(json_object_get(status, "owed_count"));
    if (count > json_array_size(list))
        add_row(out, "", text_format(run, "and %zu more", count - json_array_size(list)));
}

static void add_activity(Run *run, Buf *out, const json_t *status)
{
    const json_t *last = json_object_get(status, "last_run"), *daemon = json_object_get(status, "daemon"),
                 *wait;
    if (json_is_object(last))
        add_row(out, "Last run:",
                text_format(run, "%s, %s, started %s", asking_text(run, last, "run", ""),
                            asking_text(run, last, "state", ""), asking_text(run, last, "started_at", "")));
    if (json_integer_value(json_object_get(status, "queued")))
        add_row(out, "Queued:", asking_text(run, status, "queued", ""));
    add_row(out, "Daemon:",
            json_is_object(daemon)
                ? text_format(run, "%s, process %s, since %s",
                              json_is_true(json_object_get(daemon, "stopping")) ? "stopping" : "running",
                              asking_text(run, daemon, "pid", ""), asking_text(run, daemon, "since", ""))
                : "not running");
    size_t index;
    json_array_foreach (json_object_get(status, "waiting"), index, wait)
        add_row(out, "",
                text_format(run, "waiting for %s since %s: %s", asking_text(run, wait, "for", ""),
                            asking_text(run, wait, "since", ""), asking_text(run, wait, "detail", "")));
}

static int status_main(Run *run, const Args *args)
{
    const Config *config;
    json_auto_t *status = NULL;
    TRY(asking_config(run, args, &config));
    TRY(asking_status(run, config, &status));
    if (args_flag(args, "json"))
        return json_print(run, status);

    Buf out = {.run = run};
    add_row(&out, "Host:", asking_text(run, status, "host", ""));
    add_row(&out,
            "Config:", json_is_true(json_object_get(status, "up_to_date")) ? "up to date" : "out of date");
    add_row(&out, "Target:", asking_text(run, status, "config_target", "none"));
    add_row(&out, "Applied:", asking_text(run, status, "config_applied", "none"));
    if (json_is_string(json_object_get(status, "site")))
        add_row(&out, "Site:", asking_text(run, status, "site", ""));
    add_owed(run, &out, status);
    const json_t *alarm;
    size_t index;
    json_array_foreach (json_object_get(status, "alarms"), index, alarm)
        add_row(&out, index ? "" : "Alarms:",
                text_format(run, "%s (%s), since %s", asking_text(run, alarm, "alarm_id", ""),
                            asking_text(run, alarm, "severity", ""),
                            asking_text(run, alarm, "raised_at", "")));
    add_activity(run, &out, status);
    return cli_print(run, "%s", buf_str(&out).ptr);
}

static const CliCommand status_command = {
    .name = "status",
    .synopsis = "",
    .summary = "Show what is applied, what is owed, and what the agent is waiting for.",
    .options = {asking_options},
    .reports = true,
    .main = status_main,
};
REGISTER(commands, status_command);
