#include "state/requests/lifecycle.h"
#include "base/io.h"
#include "request/names.h"
#include "state/lock.h"
#include "state/requests/owed_classes.h"
#include "state/requests/queue.h"

#include <assert.h>
#include <inttypes.h>

/* Nobody watches a timer's run or a repair, so what it fails in is owed, whether or not it was ever
 * requested. A failure outside its classes is held against them all. */
static int owe_failed(Run *run, State *state, const RunRecord *record, const RunEnd *end)
{
    Request all = {.classes = record->classes, .manifest = record->manifest}, failed = {0};
    FOR_EACH (name, &record->classes)
        FOR_EACH (result, &end->classes)
            if (!result->succeeded && str_equal(name_of_class(run, result->name), name_of_class(run, *name)))
                vec_push(run, &failed.classes, *name);
    return owed_renew(
        run, state, failed.classes.count ? &failed : &all, record->origin,
        text_format(run, "failed in run %" PRId64 ": %.*s", record->number, STR_ARG(end->summary.failure)));
}

/* What only a timer has made owed is owed on the data that the timer reads, which a new site changes. */
static int follow_converge(Run *run, State *state, const RunRecord *record)
{
    StrList names = owed_names(run, state_config(state), &record->classes, record->manifest);
    Demands demands;
    TRY(demands_list_with_covered(run, state, &demands));
    FOR_EACH (demand, &demands) {
        demand->origin = record->origin;
        if (demand->asked.count == 0 && str_list_has(&names, demand->name))
            TRY(demands_put(run, state, demand));
    }
    return 0;
}

/* One that took no step has left the drift, and its alarm. And a repair may apply a part of a request: if
 * that request is owed by now, its success will do. */
static int owe_failed_repair(Run *run, State *state, const RunRecord *record, const RunEnd *end)
{
    if (!end->has_started && !end->is_cut_short)
        return 0;
    Demands demands;
    TRY(demands_list(run, state, &demands));
    FOR_EACH (demand, &demands)
        if (demand->state == DEMAND_OWED && record->classes.count == 1 &&
            demand_answers_for(demand, name_of_class(run, record->classes.items[0])))
            return 0;
    return owe_failed(run, state, record, end);
}

static int close_run(Run *run, State *state, const RunRecord *record, const RunEnd *end)
{
    bool has_failed = end->summary.failure.len > 0;
    TRY(history_close(run, state, record->number, &end->summary));
    if (has_failed && record->kind == RUN_KIND_CONVERGE)
        TRY(owe_failed(run, state, record, end));
    TRY(settlement_end(run, state, record, end));
    return has_failed && record->kind == RUN_KIND_REPAIR ? owe_failed_repair(run, state, record, end) : 0;
}

/* Only a run that holds the lock is open, and each closes those before it. So only the last can be. */
static int find_open_run(Run *run, State *state, RunRecord *ret_record)
{
    int found = history_get(run, state, 0, ret_record);
    return found <= 0 ? found : ret_record->state == RUN_RUNNING;
}

/* 1 if a run is open or lost, or 0. */
static int needs_recovery(Run *run, State *state)
{
    int found = find_open_run(run, state, &(RunRecord){0});
    int64_t lost = found == 0 ? history_find_lost(run, state) : found;
    return lost < 0 ? -1 : lost > 0;
}

static int recover_lost(Run *run, State *state)
{
    int64_t first = history_find_lost(run, state);
    for (int64_t number = first; number != 0; number = history_find_lost(run, state)) {
        TRY(number);
        TRY(history_note_lost(run, state, number));
    }
    return first ? settlement_lose_history(run, state, first) : 0;
}

int lifecycle_recover(Run *run, State *state, bool caller_has_lock, const char *cause)
{
    int needed = state_is_behind(state) ? 0 : needs_recovery(run, state);
    if (needed <= 0)
        return needed;

    /* Looked at again within the transaction, where a run cannot begin or end meanwhile. */
    AUTO_ROLLBACK Transaction transaction = {0};
    TRY(state_begin(run, state, STATE_LAZY, &transaction));
    /* If whoever has the lock is not that run, it will close that run itself. */
    if (!caller_has_lock && lock_holder(run, state_config(state), LOCK_RUN))
        return 0;
    RunRecord record;
    int found = find_open_run(run, state, &record);
    TRY(found);
    RunEnd end = {.summary.failure =
                      str_format(run, "the run was cut short: %s",
                                 cause ? cause : "its process was killed, or the host went down"),
                  .is_cut_short = true};
    if (found)
        TRY(close_run(run, state, &record, &end));
    TRY(recover_lost(run, state));
    return state_commit(run, &transaction);
}

static int begin(Run *run, State *state, const Request *request, RunRecord record, int64_t *ret_number,
                 int *ret_log_fd)
{
    /* A request must not run a second time after a power cut. */
    AUTO_ROLLBACK Transaction transaction = {0};
    TRY(state_begin(run, state, request->number || request->config_uuid ? STATE_DURABLE : STATE_LAZY,
                    &transaction));
    TRY(lifecycle_recover(run, state, true, NULL));
    if (request_is_binding(request) && !request->number)
        TRY(owed_add(run, state, request, record.boot_id, false));

    record.classes = request->classes;
    record.config_uuid = request_is_binding(request) ? request->config_uuid : NULL;
    record.origin = origin_of(run, state_config(state), &request->site);
    record.request = request_is_binding(request) ? request->number : 0;
    record.signer = request->signer;
    record.site = request_site_digest(request);
    TRY(history_add(run, state, &record));
    if (request->number)
        TRY(queue_claim(run, state, request->number, record.number));
    if (record.request)
        TRY(settlement_begin(run, state, &record));
    if (record.kind == RUN_KIND_CONVERGE)
        TRY(follow_converge(run, state, &record));

    AUTO_CLOSE int log_fd = history_open_log(run, state, &record);
    TRY(log_fd);
    TRY(state_commit(run, &transaction));
    *ret_number = record.number;
    *ret_log_fd = fd_take(&log_fd);
    return 0;
}

int lifecycle_begin(Run *run, State *state, const Request *request, const char *boot_id, int64_t *ret_number,
                    int *ret_log_fd)
{
    static const RunKind kinds[] = {[PURPOSE_APPLY] = RUN_KIND_APPLY,
                                    [PURPOSE_HEALTH] = RUN_KIND_HEALTH,
                                    [PURPOSE_UNDO] = RUN_KIND_APPLY,
                                    [PURPOSE_REPAIR] = RUN_KIND_REPAIR,
                                    [PURPOSE_CONVERGE] = RUN_KIND_CONVERGE};
    assert(!request->dry_run);
    if (request->config_uuid && !name_is_identifier(str_from(request->config_uuid)))
        return error_set(run, NO_POS, "'%s' is not a config uuid, which has only letters, digits and hyphens",
                         request->config_uuid);
    RunRecord record = {.kind = kinds[request->purpose],
                        .manifest = request_source(request, state_config(state)),
                        .boot_id = boot_id};
    return begin(run, state, request, record, ret_number, ret_log_fd);
}

int lifecycle_begin_rollback(Run *run, State *state, const char *signer, int64_t undone_run,
                             int64_t *ret_number, int *ret_log_fd)
{
    RunRecord record = {.kind = RUN_KIND_ROLLBACK,
                        .manifest = undone_run ? text_format(run, "run %" PRId64, undone_run) : NULL,
                        .undone_run = undone_run};
    return begin(run, state, &(Request){.signer = signer}, record, ret_number, ret_log_fd);
}

int lifecycle_finish(Run *run, State *state, int64_t number, const RunEnd *end)
{
    AUTO_ROLLBACK Transaction transaction = {0};
    TRY(state_begin(run, state, STATE_DURABLE, &transaction));
    RunRecord record;
    int found = history_get(run, state, number, &record);
    TRY(found);
    if (!found || record.state != RUN_RUNNING)
        return error_set(run, NO_POS, "run %" PRId64 " is no longer open in the history", number);
    TRY(close_run(run, state, &record, end));
    TRY(history_drop_oldest(run, state, number));
    return state_commit(run, &transaction);
}
