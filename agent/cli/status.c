#include "base/buf.h"
#include "base/log.h"
#include "cli/asking.h"
#include "state/files/drift.h"
#include "state/files/drifted.h"

/* A status is asked for often, so it compares the files only of a host that has few and small ones. */
#define COMPARED_CLAIMS_MAX 200
#define COMPARED_SIZE_MAX (4 * MIB)

static const Option status_options[] = {
    {"check",
     .help = "For a monitor: print one line, and exit 0 only if no alarm is active, and 2 otherwise."},
    {0},
};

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

static bool is_watched(const json_t *status)
{
    return json_is_true(json_object_get(status, "drift_watched")) &&
           json_is_object(json_object_get(status, "daemon"));
}

static void add_drift(Run *run, Buf *out, const json_t *status)
{
    const json_t *path, *paths = json_object_get(status, "drift");
    size_t index, count = (size_t)json_integer_value(json_object_get(status, "drift_count"));
    json_array_foreach (paths, index, path)
        if (index < DRIFT_NAMED_MAX)
            add_row(out, index ? "" : "Drift:", log_clean(run, json_str(path)).ptr);
    if (count > DRIFT_NAMED_MAX)
        add_row(out, "", text_format(run, "and %zu more", count - DRIFT_NAMED_MAX));
    if (!is_watched(status))
        add_row(out, count ? "" : "Drift:", "not watched; 'agent drift' compares the files");
    else if (count == 0)
        add_row(out, "Drift:", "none");
}

/* 1; or 0 if there is no state, or too much to compare. */
static int compare_files(Run *run, const Config *config, Drifted *drifted)
{
    State *state;
    Baseline baseline;
    int found = state_open_existing(run, config, STATE_TO_READ, &state);
    if (found <= 0)
        return found;
    int few = ledger_has_at_most(run, state, COMPARED_CLAIMS_MAX);
    if (few <= 0)
        return few;
    TRY(drift_load(run, state, &baseline));
    uint64_t size = 0;
    FOR_EACH (stored, &baseline.claims)
        if ((size += claim_size_to_read(&stored->claim)) > COMPARED_SIZE_MAX)
            return 0;

    DriftCheck check = {.config = config, .baseline = &baseline};
    const char *last = "";
    FOR_EACH (stored, &baseline.claims) {
        const Claim *claim = &stored->claim;
        if (str_is(str_from(last), claim->real_path) || drift_differences(run, &check, claim).count == 0)
            continue;
        last = claim->real_path;
        drifted_add(run, drifted, claim->path);
    }
    return 1;
}

/* A program would take a count of 0 for no drift. */
static void fill_unwatched_drift(Run *run, const Config *config, json_t *status)
{
    if (is_watched(status))
        return;
    Drifted drifted = {0};
    json_object_set_new(status, "drift_watched", json_false());
    if (compare_files(run, config, &drifted) <= 0) {
        error_take(run);
        if (json_array_size(json_object_get(status, "drift")) == 0)
            json_object_set_new(status, "drift_count", json_null());
        return;
    }
    json_object_set_new(status, "drift", json_from_str_list(run, &drifted.paths));
    json_object_set_new(status, "drift_count", json_integer(drifted.count));
}

static void add_activity(Run *run, Buf *out, const json_t *status)
{
    const json_t *last = json_object_get(status, "last_run"), *daemon = json_object_get(status, "daemon"),
                 *wait;
    if (json_is_object(last))
        add_row(out, "Last run:",
                text_format(run, "%s, %s, started %s", asking_text(run, last, "run", ""),
                            asking_text(run, last, "state", ""), asking_text(run, last, "started_at", "")));
    if (json_is_string(json_object_get(status, "signer")))
        add_row(out, "Signer:", asking_text(run, status, "signer", ""));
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

static int load(Run *run, const Args *args, json_t **ret_status)
{
    const Config *config;
    TRY(asking_config(run, args, &config));
    TRY(asking_status(run, config, ret_status));
    if (args_flag(args, "json"))
        fill_unwatched_drift(run, config, *ret_status);
    return 0;
}

static const char *verdict(Run *run, const json_t *status)
{
    const json_t *alarm, *alarms = json_object_get(status, "alarms");
    if (json_array_size(alarms) == 0)
        return json_is_object(json_object_get(status, "daemon"))
                   ? "OK: no alarm is active"
                   : "OK: no alarm is active (the daemon is not running)";
    Buf line = {.run = run};
    size_t index;
    json_array_foreach (alarms, index, alarm)
        buf_printf(&line, "%s%s %s", index ? "; " : "CRITICAL: ", asking_text(run, alarm, "alarm_id", ""),
                   asking_text(run, alarm, "reason_text", ""));
    return buf_str(&line).ptr;
}

/* A monitor shows the first line of stdout, and after a '|' expects measurements. */
static int print_line(Run *run, const char *text)
{
    return cli_print(run, "%s\n", str_c(run, str_replace(run, str_from(text), STR("|"), STR("\\x7c"))));
}

static int check(Run *run, const Args *args)
{
    json_auto_t *status = NULL;
    bool as_json = args_flag(args, "json");
    if (load(run, args, &status) < 0) {
        const Error *error = error_take(run);
        if (as_json)
            log_error(run, error);
        else
            print_line(run, text_format(run, "CRITICAL: cannot tell: %s",
                                        log_clean(run, error_line(run, error)).ptr));
        return EXIT_DIFFERENT;
    }
    const json_t *alarms = json_object_get(status, "alarms");
    if ((as_json ? json_print(run, status) : print_line(run, verdict(run, status))) < 0)
        log_error(run, error_take(run));
    else if (json_is_array(alarms) && json_array_size(alarms) == 0)
        return EXIT_OK;
    return EXIT_DIFFERENT;
}

static int status_main(Run *run, const Args *args)
{
    if (args_flag(args, "check"))
        return check(run, args);
    json_auto_t *status = NULL;
    TRY(load(run, args, &status));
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
    add_drift(run, &out, status);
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
    .synopsis = "[--check]",
    .summary = "Show what is applied, what is owed, and what the agent is waiting for.",
    .options = {status_options, asking_options},
    .reports = true,
    .main = status_main,
};
REGISTER(commands, status_command);
