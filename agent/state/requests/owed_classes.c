#include "state/requests/owed_classes.h"
#include "base/buf.h"
#include "base/clock.h"
#include "base/io.h"
#include "base/log.h"
#include "base/map.h"
#include "base/path.h"
#include "request/origin.h"
#include "state/alarm.h"
#include "state/cells.h"

#include <inttypes.h>
#include <string.h>

#define BOOT_ID_PATH "/proc/sys/kernel/random/boot_id"

/* The values of demands.state. */
#define OWED "0"
#define SUCCEEDED "1"
#define WAIVED "2"

int owed_boot_id(Run *run, const char **ret_boot_id)
{
    Str text;
    TRY(io_read_file(run, BOOT_ID_PATH, KIB, &text));
    *ret_boot_id = str_c(run, str_trim(text));
    return 0;
}

Str owed_class_name(Run *run, Str name)
{
    return str_lower(run, str_starts_with(name, STR("::")) ? str_skip(name, 2) : name);
}

/* The name under which a manifest with no classes is owed. NULL stands for the entry manifest. */
static Str main_name(Run *run, const State *state, const char *manifest)
{
    const char *entry = state_config(state)->paths.entry_manifest;
    if (manifest && strcmp(manifest, "-e") != 0)
        manifest = path_absolute(run, manifest);
    if (!manifest || (entry && strcmp(manifest, path_absolute(run, entry)) == 0))
        return STR(OWED_MAIN_CLASS);
    /* Escaped but not masked: the name must be the same before and after the run has learnt its secrets. */
    AUTO_RUN Run unaware = {0};
    return owed_class_name(run, log_clean(&unaware, str_format(run, OWED_MAIN_CLASS ":%s", manifest)));
}

static StrList demanded_names(Run *run, const State *state, const StrList *classes, const char *manifest)
{
    StrList names = {0};
    FOR_EACH (name, classes)
        vec_push(run, &names, owed_class_name(run, *name));
    if (names.count == 0)
        vec_push(run, &names, main_name(run, state, manifest));
    return names;
}

int owed_summary(Run *run, State *state, OwedSummary *ret_summary)
{
    OwedSummary summary = {0};
    Rows rows;
    TRY(state_get(run, state, "config_target", &summary.config_target));
    TRY(state_get(run, state, "config_applied", &summary.config_applied));
    TRY(state_query(run, state, &rows,
                    "SELECT class, request, since, reboot_from, reason FROM demands WHERE state = " OWED
                    " ORDER BY reason IS NULL, since, class"));
    const char *boot_id = NULL;
    FOR_EACH (each, &rows) {
        const Cell *row = *each;
        if (row[3].text.ptr && !boot_id)
            TRY(owed_boot_id(run, &boot_id));
        bool needs_reboot = row[3].text.ptr && str_is(row[3].text, boot_id);
        vec_push(run, &summary.owed,
                 (OwedClass){row[0].text, row[1].integer, row[2].integer, needs_reboot, row[4].text.ptr});
    }
    *ret_summary = summary;
    return 0;
}

/* Brings the alarm, and config_applied, into line with what is owed. */
static int settle_alarm(Run *run, State *state)
{
    Rows rows;
    const char *target;
    TRY(state_query(run, state, &rows,
                    "SELECT class, reason, reboot_from, (SELECT count(*) FROM demands WHERE state = " OWED ")"
                    " FROM demands WHERE state = " OWED " ORDER BY reason IS NULL, since, class LIMIT ?",
                    SQL_INT(OWED_NAMED_MAX)));
    TRY(state_get(run, state, "config_target", &target));
    if (rows.count == 0) {
        TRY(state_set(run, state, "config_applied", target));
        return alarm_clear(run, state, ALARM_OUT_OF_DATE);
    }

    Buf reason = {.run = run};
    buf_printf(&reason, "%s configuration is out-of-date", state_config(state)->host.name);
    if (target)
        buf_printf(&reason, " (target %s)", target);
    FOR_EACH (each, &rows) {
        const Cell *row = *each;
        const char *usual = row[2].text.ptr ? "must be applied after a reboot" : "not applied yet";
        buf_printf(&reason, "%s%s: %s", each == rows.items ? ": " : "; ", row[0].text.ptr,
                   row[1].text.ptr ? row[1].text.ptr : usual);
    }
    if (rows.items[0][3].integer > OWED_NAMED_MAX)
        buf_printf(&reason, "; and %" PRId64 " more", rows.items[0][3].integer - OWED_NAMED_MAX);
    return alarm_raise(run, state, ALARM_OUT_OF_DATE, "major", buf_str(&reason));
}

/* A newer request replaces an older one for its class. An unmet wish for a reboot, and the last failure,
 * stay. A demand that sets no target, as a rollback's, only makes what was requested owed again. */
static int store_demand(Run *run, State *state, Str name, const Demand *demand)
{
    return state_execute(run, state,
                         "INSERT INTO demands VALUES (?1, " OWED
                         ", ?2, ?3, (SELECT ifnull(max(number), 0) FROM runs), ?4, ?5, ?6)"
                         " ON CONFLICT DO UPDATE SET state = " OWED ", after_run = excluded.after_run,"
                         " request = iif(?7 OR state = " WAIVED ", ?2, request),"
                         " hieradata = iif(?7 OR state = " WAIVED ", ?4, hieradata),"
                         " since = iif(state = " OWED ", since, ?3),"
                         " reboot_from = ifnull(?5, iif(state = " OWED ", reboot_from, NULL)),"
                         " reason = ifnull(?6, iif(state = " OWED ", reason, NULL))",
                         SQL_STR(name), SQL_INT(demand->request), SQL_INT(clock_wall_ms()),
                         SQL_TEXT(demand->hieradata), SQL_TEXT(demand->reboot_from),
                         SQL_TEXT(tables_free_text(run, str_from(demand->reason))),
                         SQL_INT(demand->config_uuid != NULL));
}

int owed_add(Run *run, State *state, const Demand *demand)
{
    AUTO_ROLLBACK Transaction transaction = {0};
    TRY(state_begin(run, state, STATE_DURABLE, &transaction));
    StrList names = demanded_names(run, state, &demand->classes, demand->manifest);
    FOR_EACH (name, &names)
        TRY(store_demand(run, state, *name, demand));
    if (demand->config_uuid)
        TRY(state_set(run, state, "config_target", demand->config_uuid));
    TRY(settle_alarm(run, state));
    return state_commit(run, &transaction);
}

int owed_waive(Run *run, State *state, Str class_name, Str reason, const char *user)
{
    AUTO_ROLLBACK Transaction transaction = {0};
    TRY(state_begin(run, state, STATE_DURABLE, &transaction));
    Str name = owed_class_name(run, class_name);
    int changed = state_execute(
        run, state, "UPDATE demands SET state = " WAIVED " WHERE class = ? AND state = " OWED, SQL_STR(name));
    TRY(changed);
    if (!changed)
        return error_set(run, NO_POS, "the class '%.*s' is not owed; 'agent status' lists those that are",
                         STR_ARG(name));
    TRY(history_note_waiver(run, state, name, str_format(run, "waived by %s: %.*s", user, STR_ARG(reason))));
    TRY(settle_alarm(run, state));
    return state_commit(run, &transaction);
}

int owed_all_succeeded(Run *run, State *state, const StrList *classes, const char *hieradata)
{
    StrList names = demanded_names(run, state, classes, NULL);
    FOR_EACH (name, &names) {
        const Cell *row = NULL;
        TRY(state_query_row(run, state, &row,
                            "SELECT hieradata FROM demands WHERE class = ? AND state = " SUCCEEDED,
                            SQL_STR(*name)));
        if (!row || !origin_is_same(run, row[0].text.ptr, hieradata))
            return 0;
    }
    return 1;
}

/* A manual run may have met a class while this request waited. It is owed again, since this run may fail, or
 * put older data in place of a newer request's. A reload may have moved the request's own hieradata. */
int owed_run_begins(Run *run, State *state, const RunRecord *record)
{
    StrList names = demanded_names(run, state, &record->classes, record->manifest);
    FOR_EACH (name, &names) {
        TRY(state_execute(run, state,
                          "UPDATE demands SET state = " OWED ", reboot_from = NULL, reason = NULL"
                          " WHERE class = ? AND state = " SUCCEEDED,
                          SQL_STR(*name)));
        TRY(state_execute(run, state, "UPDATE demands SET hieradata = ? WHERE class = ? AND request = ?",
                          SQL_TEXT(record->hieradata), SQL_STR(*name), SQL_INT(record->request)));
    }
    return settle_alarm(run, state);
}

/* What the run did for each class, by name. */
static Map gather_results(Run *run, const State *state, const RunRecord *record, const RunEnd *end)
{
    Map results = {0};
    FOR_EACH (result, &end->classes)
        map_set(run, &results, owed_class_name(run, result->name), result);

    /* The manifest as a whole, in place of Puppet's class of that name, which is only a part of it. */
    ClassResult *whole = NEW(run, ClassResult);
    *whole = (ClassResult){main_name(run, state, record->manifest), !end->failure.len, end->failure};
    map_set(run, &results, STR(OWED_MAIN_CLASS), NULL);
    map_set(run, &results, whole->name, whole);

    StrList asked = demanded_names(run, state, &record->classes, record->manifest);
    bool failure_is_theirs = false;
    FOR_EACH (name, &asked) {
        const ClassResult *result = map_get(&results, *name);
        failure_is_theirs |= result && !result->succeeded;
    }
    /* A failure outside the classes that were asked for, such as in the entry manifest, fails them all. */
    bool all_fail = end->failure.len && !failure_is_theirs && (record->request || record->config_uuid);
    FOR_EACH (name, &asked) {
        if (!all_fail && map_get(&results, *name))
            continue;
        ClassResult *result = NEW(run, ClassResult);
        *result =
            (ClassResult){*name, false, end->failure.len ? end->failure : STR("it was not in the catalog")};
        map_set(run, &results, *name, result);
    }
    return results;
}

/* A row of `demands` that is owed. */
typedef struct Debt {
    Str class_name;
    const char *hieradata;
    Str reboot_from;
    int64_t after_run, request;
} Debt;

static int set_reason(Run *run, State *state, const Debt *debt, Str reason)
{
    return state_execute(run, state, "UPDATE demands SET reason = ? WHERE class = ?",
                         SQL_TEXT(tables_free_text(run, reason)), SQL_STR(debt->class_name));
}

static int settle_failure(Run *run, State *state, const RunRecord *record, const Debt *debt, Str failure)
{
    /* A trial on other data must not hide why the request failed. */
    if (!failure.len || !(record->request || origin_is_same(run, debt->hieradata, record->hieradata)))
        return 0;
    return set_reason(run, state, debt,
                      str_format(run, "failed in run %" PRId64 ": %.*s", record->number, STR_ARG(failure)));
}

static int settle_success(Run *run, State *state, const RunRecord *record, const Debt *debt,
                          const char *boot_id)
{
    /* A later request is still to run. Clearing the alarm now would only raise it again. */
    bool overtaken = record->request && debt->request > record->request;
    if (overtaken || record->number <= debt->after_run)
        return 0;
    if (!origin_is_same(run, debt->hieradata, record->hieradata)) {
        log_notice(run, "%.*s stays owed: it was requested on the data %s, and this run read %s",
                   STR_ARG(debt->class_name), debt->hieradata, record->hieradata);
        return 0;
    }
    if (str_is(debt->reboot_from, boot_id))
        return set_reason(run, state, debt, STR(""));
    return state_execute(run, state, "UPDATE demands SET state = " SUCCEEDED " WHERE class = ?",
                         SQL_STR(debt->class_name));
}

int owed_run_ends(Run *run, State *state, const RunRecord *record, const char *boot_id, const RunEnd *end)
{
    Rows rows;
    TRY(state_query(
        run, state, &rows,
        "SELECT class, hieradata, reboot_from, after_run, request FROM demands WHERE state = " OWED));
    if (rows.count == 0)
        return 0;

    Map results = gather_results(run, state, record, end);
    FOR_EACH (each, &rows) {
        const Cell *row = *each;
        Debt debt = {row[0].text, row[1].text.ptr, row[2].text, row[3].integer, row[4].integer};
        const ClassResult *result = map_get(&results, debt.class_name);
        if (result && !result->succeeded)
            TRY(settle_failure(run, state, record, &debt, result->failure));
        else if (result && end->counts_for_alarm)
            TRY(settle_success(run, state, record, &debt, boot_id));
    }
    return settle_alarm(run, state);
}

int owed_request_failed(Run *run, State *state, int64_t request, Str reason)
{
    TRY(state_execute(run, state, "UPDATE demands SET reason = ? WHERE request = ? AND state = " OWED,
                      SQL_TEXT(tables_free_text(run, reason)), SQL_INT(request)));
    return settle_alarm(run, state);
}
