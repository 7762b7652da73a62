/* An alarm is a row, and is active for as long as the row exists. Each raise and clear also adds an event,
 * and whoever comes by afterwards tells alarms.command of the events, in order, under a lock of their own.
 *
 * What must stay true:
 *   - An event is stored in the transaction that makes its change, so the command hears of all that happened
 *     and of nothing that was undone. After a crash it may hear of one twice.
 *   - The command never runs inside a transaction, where it would hold up the daemon and every run.
 *   - A command that fails changes no alarm. */
#include "state/alarm.h"
#include "base/clock.h"
#include "base/io.h"
#include "base/log.h"
#include "state/lock.h"
#include "sys/spawn.h"
#include "sys/trust.h"

#include <assert.h>

#define ALARM_COLUMNS "id, severity, reason, raised"

static json_t *alarm_json(Run *run, const State *state, const Cell *row)
{
    return json_pack("{s:o, s:o, s:o, s:o, s:s}", "alarm_id", json_from_str(run, row[0].text),
                     "entity_instance_id",
                     json_from_str(run, str_format(run, "host=%s", state_config(state)->host.name)),
                     "severity", json_from_str(run, row[1].text), "reason_text",
                     json_from_str(run, row[2].text), "raised_at", clock_text(run, row[3].integer));
}

static int store_event(Run *run, State *state, const char *event, const Cell *row)
{
    assert(state_in_transaction(state));
    if (state_config(state)->alarms.command.count == 0)
        return 0;
    json_auto_t *message = json_pack("{s:s, s:s}", "event", event, "time", clock_text(run, clock_wall_ms()));
    json_object_update_new(message, alarm_json(run, state, row));
    TRY(state_execute(run, state, "INSERT INTO alarm_events (alarm, message) VALUES (?, ?)", row[0],
                      SQL_STR(json_to_str(run, message, 0))));
    TRY(state_execute(run, state, "DELETE FROM alarm_events WHERE number <= last_insert_rowid() - ?",
                      SQL_INT(ALARM_EVENTS_MAX)));
    return 0;
}

int alarm_raise(Run *run, State *state, const char *id, const char *severity, Str reason)
{
    AUTO_ROLLBACK Transaction transaction = {0};
    TRY(state_begin(run, state, STATE_DURABLE, &transaction));
    const Cell row[] = {SQL_TEXT(id), SQL_TEXT(severity), SQL_STR(log_clean(run, reason)),
                        SQL_INT(clock_wall_ms())};
    int added = state_execute(run, state, "INSERT OR IGNORE INTO alarms VALUES (?, ?, ?, ?)", row[0], row[1],
                              row[2], row[3]);
    TRY(added);
    if (added)
        TRY(store_event(run, state, "raise", row));
    else
        TRY(state_execute(run, state,
                          "UPDATE alarms SET severity = ?2, reason = ?3"
                          " WHERE id = ?1 AND (severity != ?2 OR reason != ?3)",
                          row[0], row[1], row[2]));
    return state_commit(run, &transaction);
}

int alarm_clear(Run *run, State *state, const char *id)
{
    AUTO_ROLLBACK Transaction transaction = {0};
    TRY(state_begin(run, state, STATE_DURABLE, &transaction));
    const Cell *row = NULL;
    TRY(state_query_row(run, state, &row, "SELECT " ALARM_COLUMNS " FROM alarms WHERE id = ?", SQL_TEXT(id)));
    if (row) {
        TRY(state_execute(run, state, "DELETE FROM alarms WHERE id = ?", SQL_TEXT(id)));
        TRY(store_event(run, state, "clear", row));
    }
    return state_commit(run, &transaction);
}

int alarm_list(Run *run, State *state, json_t **ret_alarms)
{
    Rows rows;
    TRY(state_query(run, state, &rows, "SELECT " ALARM_COLUMNS " FROM alarms ORDER BY id"));
    json_t *alarms = json_array();
    FOR_EACH (row, &rows)
        json_array_append_new(alarms, alarm_json(run, state, *row));
    *ret_alarms = alarms;
    return 0;
}

int alarm_has_news(Run *run, State *state)
{
    const Cell *row;
    if (state_config(state)->alarms.command.count == 0)
        return 0;
    TRY(state_query_row(run, state, &row, "SELECT max(number) FROM alarm_events"));
    return (int)MIN_OF(row->integer, INT32_MAX);
}

static int tell_command(Run *run, const AlarmsConfig *alarms, Str message)
{
    Command command = {.argv = alarms->command,
                       .input = str_concat(run, message, STR("\n")),
                       .timeout_ms = alarms->timeout_seconds * 1000};
    const char *program = spawn_find_program(run, &command);
    if (program)
        TRY(trust_check(run, program));
    return spawn_check(run, &command, NULL);
}

static int forget_events(Run *run, State *state, const Cell *event, bool delivered)
{
    AUTO_ROLLBACK Transaction transaction = {0};
    TRY(state_begin(run, state, STATE_LAZY, &transaction));
    /* One that failed is tried again only while it is the last word on its alarm. */
    TRY(state_execute(run, state,
                      "DELETE FROM alarm_events WHERE number = ?1 AND"
                      " (?3 OR EXISTS (SELECT 1 FROM alarm_events WHERE alarm = ?2 AND number > ?1))",
                      event[0], event[1], SQL_INT(delivered)));
    return state_commit(run, &transaction);
}

/* 1 if all were delivered, or 0. */
static int deliver_events(Run *run, State *state)
{
    const Config *config = state_config(state);
    AUTO_CLOSE int lock = -1;
    TRY(lock_take(run, config, "alarms.lock", true, &lock));
    Rows events;
    TRY(state_query(run, state, &events, "SELECT number, alarm, message FROM alarm_events ORDER BY number"));

    bool all_delivered = true;
    FOR_EACH (event, &events) {
        AUTO_RUN Run call = {.log = run->log};
        bool delivered = tell_command(&call, &config->alarms, (*event)[2].text) == 0;
        if (!delivered)
            log_warning(run, "alarms.command was not told of alarm %s: %.*s", (*event)[1].text.ptr,
                        STR_ARG(error_render(&call, call.error)));
        all_delivered &= delivered;
        TRY(forget_events(run, state, *event, delivered));
    }
    return all_delivered;
}

bool alarm_notify(Run *run, State *state)
{
    assert(!state_in_transaction(state));
    int result = alarm_has_news(run, state);
    if (result == 0)
        return true;
    if (result > 0)
        result = deliver_events(run, state);
    if (result < 0)
        log_warning(run, "cannot tell alarms.command: %s", error_message(run, error_take(run)).ptr);
    return result > 0;
}
