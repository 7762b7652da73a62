#include "state/metrics/metrics.h"
#include "base/buf.h"
#include "base/io.h"
#include "base/log.h"
#include "site/store.h"
#include "state/alarm.h"
#include "state/files/drifted.h"
#include "state/lock.h"
#include "state/requests/history.h"
#include "state/requests/owed_classes.h"
#include "state/requests/queue.h"
#include "sys/publish.h"

#include <inttypes.h>

#define PREFIX "manifest_agent_"

static void add_head(Buf *out, const char *name, const char *help)
{
    buf_printf(out, "# HELP " PREFIX "%s %s\n# TYPE " PREFIX "%s gauge\n", name, help, name);
}

static void add_number(Buf *out, const char *name, int64_t value, const char *help)
{
    add_head(out, name, help);
    buf_printf(out, PREFIX "%s %" PRId64 "\n", name, value);
}

static void add_seconds(Buf *out, const char *name, int64_t ms, const char *help)
{
    add_head(out, name, help);
    ms = MAX_OF(ms, 0);
    buf_printf(out, PREFIX "%s %" PRId64 ".%03" PRId64 "\n", name, ms / 1000, ms % 1000);
}

static const char *label_value(Run *run, Str text)
{
    text = str_replace(run, log_clean(run, text), STR("\\"), STR("\\\\"));
    return str_c(run, str_replace(run, text, STR("\""), STR("\\\"")));
}

static int add_configuration(Run *run, State *state, Buf *out)
{
    OwedSummary summary;
    int64_t queued;
    TRY(owed_summary(run, state, &summary));
    TRY(queue_length(run, state, &queued));
    add_head(out, "info", "The agent's version, the host's site, and its configuration.");
    buf_printf(out, PREFIX "info{version=\"%s\",site=\"%s\",config_target=\"%s\",config_applied=\"%s\"} 1\n",
               AGENT_VERSION, site_store_current(run, state_config(state)) ?: "",
               label_value(run, str_from(summary.config_target)),
               label_value(run, str_from(summary.config_applied)));
    add_number(out, "out_of_date", summary.owed.count > 0, "1 while the out-of-date alarm is active.");
    add_number(out, "owed_classes", (int64_t)summary.owed.count,
               "Classes that are not known to be in place.");
    add_number(out, "queued_requests", queued, "Requests that wait or are running.");
    return 0;
}

static int add_alarms(Run *run, State *state, Buf *out)
{
    json_auto_t *alarms = NULL;
    Drifted drifted;
    TRY(alarm_list(run, state, &alarms));
    TRY(drifted_get(run, state, &drifted));
    add_number(out, "alarms", (int64_t)json_array_size(alarms), "Active alarms.");
    if (json_array_size(alarms))
        add_head(out, "alarm_active", "1 for each active alarm.");
    const json_t *alarm;
    size_t index;
    json_array_foreach (alarms, index, alarm)
        buf_printf(out, PREFIX "alarm_active{alarm_id=\"%s\",severity=\"%s\"} 1\n",
                   label_value(run, json_str(json_object_get(alarm, "alarm_id"))),
                   label_value(run, json_str(json_object_get(alarm, "severity"))));
    add_number(out, "drift_watched", drifted.is_watched,
               "1 if the watch for drift worked when the daemon last ran.");
    add_number(out, "drifted_files", drifted.count, "Managed files that the watch found to differ.");
    return 0;
}

/* 1 with the latest run that is in one of the two states, or 0. */
static int find_latest(Run *run, State *state, RunState one, RunState other, RunRecord *ret_record)
{
    const Cell *row;
    int found = state_query_row(run, state, &row,
                                "SELECT number FROM runs WHERE state IN (?, ?) ORDER BY number DESC LIMIT 1",
                                SQL_INT(one), SQL_INT(other));
    return found > 0 ? history_get(run, state, row->integer, ret_record) : found;
}

static int add_runs(Run *run, State *state, Buf *out)
{
    RunRecord last, success = {0};
    int found = find_latest(run, state, RUN_SUCCEEDED, RUN_FAILED, &last);
    if (found <= 0)
        return found;
    TRY(find_latest(run, state, RUN_SUCCEEDED, RUN_SUCCEEDED, &success));
    add_number(out, "last_run_number", last.number, "The number of the last run that has ended.");
    add_number(out, "last_run_success", last.state == RUN_SUCCEEDED, "1 if that run succeeded.");
    add_seconds(out, "last_run_timestamp_seconds", last.finished_ms, "When it ended.");
    add_seconds(out, "last_run_duration_seconds", last.finished_ms - last.started_ms, "How long it took.");
    add_head(out, "last_run_steps", "Its steps, by what became of them.");
    const struct {
        const char *result;
        int64_t count;
    } steps[] = {{"unchanged", last.counts.unchanged},
                 {"changed", last.counts.changed},
                 {"failed", last.counts.failed},
                 {"skipped", last.counts.skipped}};
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        buf_printf(out, PREFIX "last_run_steps{result=\"%s\"} %" PRId64 "\n", steps[i].result,
                   steps[i].count);
    add_seconds(out, "last_success_timestamp_seconds", success.finished_ms,
                "When a run last succeeded; 0 if none in the history has.");
    return 0;
}

int metrics_render(Run *run, State *state, Str *ret_text)
{
    AUTO_ROLLBACK Transaction transaction = {0};
    Buf out = {.run = run};
    TRY(state_begin(run, state, STATE_READING, &transaction));
    TRY(add_configuration(run, state, &out));
    TRY(add_alarms(run, state, &out));
    TRY(add_runs(run, state, &out));
    TRY(state_commit(run, &transaction));
    *ret_text = buf_str(&out);
    return 0;
}

/* The state is read under the lock, so whoever writes last has the newest. */
static int write_file(Run *run, State *state, const char *path)
{
    AUTO_CLOSE int lock = -1;
    Str text;
    TRY(lock_take(run, state_config(state), "metrics.lock", true, &lock));
    TRY(metrics_render(run, state, &text));
    return publish_file(run, path, 0644, text);
}

bool metrics_publish(Run *run, State *state)
{
    const char *path = state_config(state)->metrics.file;
    AUTO_RUN Run scratch = {0};
    if (!path || write_file(&scratch, state, path) == 0)
        return true;
    log_warning(run, "cannot write metrics.file: %s", error_message(&scratch, scratch.error).ptr);
    return false;
}
