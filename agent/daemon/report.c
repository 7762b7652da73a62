#include "daemon/report.h"
#include "base/clock.h"
#include "base/log.h"
#include "site/store.h"
#include "state/alarm.h"
#include "state/files/drifted.h"
#include "state/requests/lifecycle.h"
#include "state/requests/owed_classes.h"

/* A status lists so many owed classes; `owed_count` is always whole. */
#define STATUS_OWED_MAX 500

static json_t *text_or_null(Run *run, const char *text)
{
    return text ? json_from_str(run, str_from(text)) : json_null();
}

static json_t *number_or_null(int64_t number)
{
    return number ? json_integer(number) : json_null();
}

json_t *report_request(Run *run, const QueueEntry *entry)
{
    /* To a client, a request is queued until it has ended. */
    RequestState state = entry->state == REQUEST_RUNNING ? REQUEST_QUEUED : entry->state;
    return json_pack("{s:s, s:o, s:o, s:o*}", "state", request_state_name(state), "request",
                     number_or_null(entry->request.number), "run", number_or_null(entry->run), "reason",
                     entry->reason ? text_or_null(run, entry->reason) : NULL);
}

json_t *report_run(Run *run, const RunRecord *record)
{
    const RunCounts *counts = &record->counts;
    json_t *report = json_object();
    json_object_set_new(report, "run", json_integer(record->number));
    json_object_set_new(report, "kind", json_string(run_kind_name(record->kind)));
    json_object_set_new(report, "state", json_string(run_state_name(record->state)));
    json_object_set_new(report, "started_at", json_string(clock_text(run, record->started_ms)));
    json_object_set_new(report, "duration_ms",
                        record->finished_ms
                            ? json_integer(MAX_OF(record->finished_ms - record->started_ms, 0))
                            : json_null());
    json_object_set_new(report, "classes", json_from_str_list(run, &record->classes));
    json_object_set_new(report, "manifest", text_or_null(run, record->manifest));
    json_object_set_new(report, "hieradata", text_or_null(run, record->hieradata));
    json_object_set_new(report, "inputs", text_or_null(run, record->inputs));
    json_object_set_new(report, "site", text_or_null(run, record->site));
    json_object_set_new(report, "signer", text_or_null(run, record->signer));
    json_object_set_new(report, "log_loss", text_or_null(run, record->log_loss));
    json_object_set_new(report, "request", number_or_null(record->request));
    json_object_set_new(report, "config_uuid", text_or_null(run, record->config_uuid));
    json_object_set_new(report, "reason", text_or_null(run, record->reason));
    json_object_set_new(report, "counts",
                        json_pack("{s:I, s:I, s:I, s:I}", "unchanged", (json_int_t)counts->unchanged,
                                  "changed", (json_int_t)counts->changed, "failed",
                                  (json_int_t)counts->failed, "skipped", (json_int_t)counts->skipped));
    return report;
}

static json_t *report_owed(Run *run, const OwedSummary *summary)
{
    json_t *list = json_array();
    FOR_EACH (owed, &summary->owed)
        if (json_array_size(list) < STATUS_OWED_MAX)
            json_array_append_new(
                list,
                json_pack("{s:o, s:o, s:s, s:b, s:o}", "class", json_from_str(run, owed->name), "request",
                          number_or_null(owed->request), "since", clock_text(run, owed->since_ms),
                          "needs_reboot", owed->needs_reboot, "reason", text_or_null(run, owed->reason)));
    return list;
}

void report_prepare(Run *run, State *state)
{
    /* A full disk must not hide the report. */
    if (lifecycle_recover(run, state, false, NULL) < 0)
        log_warning(run, "%s", error_message(run, error_take(run)).ptr);
}

int report_status(Run *run, State *state, json_t **ret_status)
{
    AUTO_ROLLBACK Transaction transaction = {0};
    json_auto_t *alarms = NULL;
    OwedSummary summary;
    Drifted drifted;
    RunRecord last, asked = {0};
    int64_t queued;
    TRY(state_begin(run, state, STATE_READING, &transaction));
    TRY(owed_summary(run, state, &summary));
    TRY(alarm_list(run, state, &alarms));
    TRY(drifted_get(run, state, &drifted));
    TRY(queue_length(run, state, &queued));
    int has_run = history_get(run, state, 0, &last);
    TRY(has_run);
    TRY(history_get_last_asked(run, state, &asked));
    TRY(state_commit(run, &transaction));

    const Config *config = state_config(state);
    json_t *status = json_object();
    json_object_set_new(status, "host", text_or_null(run, config->host.name));
    json_object_set_new(status, "up_to_date", json_boolean(summary.owed.count == 0));
    json_object_set_new(status, "config_target", text_or_null(run, summary.config_target));
    json_object_set_new(status, "config_applied", text_or_null(run, summary.config_applied));
    json_object_set_new(status, "site", text_or_null(run, site_store_current(run, config)));
    json_object_set_new(status, "signer", text_or_null(run, asked.signer));
    json_object_set_new(status, "owed", report_owed(run, &summary));
    json_object_set_new(status, "owed_count", json_integer((json_int_t)summary.owed.count));
    json_object_set(status, "alarms", alarms);
    json_object_set_new(status, "drift", json_from_str_list(run, &drifted.paths));
    json_object_set_new(status, "drift_count", json_integer(drifted.count));
    json_object_set_new(status, "drift_watched", json_boolean(drifted.is_watched));
    json_object_set_new(status, "queued", json_integer(queued));
    json_object_set_new(status, "last_run", has_run ? report_run(run, &last) : json_null());
    json_object_set_new(status, "daemon", json_null());
    json_object_set_new(status, "waiting", json_array());
    json_object_set_new(status, "state_directory", text_or_null(run, config->paths.state));
    *ret_status = status;
    return 0;
}
