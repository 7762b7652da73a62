/* How the out-of-date alarm works.
 *
 * The table `demands` has a row for each class that was ever requested: owed, succeeded or waived. A request
 * makes its classes owed. The end of a run is held against each row that is owed, and settles it only if the
 * class succeeded, in a run that began after the request, on the data that the request named, with nothing
 * left out, and in another boot if the request asked for one. A manifest that is requested with no classes is
 * owed as a whole, under a name of its own.
 *
 * What must stay true:
 *   - The alarm is active exactly while some row is owed, and config_applied moves only while none is.
 * Whatever changes a row's state calls settle_alarm in the same transaction, so no crash can part the two.
 *   - Only a class's own success, or a waiver on the record, ends its being owed. Any doubt leaves it owed.
 *   - What came first is decided by the numbers of runs and requests, never by the clock. */
#include "state/requests/owed_classes.h"
#include "base/buf.h"
#include "base/clock.h"
#include "base/io.h"
#include "base/log.h"
#include "base/map.h"
#include "base/path.h"
#include "catalog/compile.h"
#include "request/names.h"
#include "state/alarm.h"
#include "state/cells.h"

#include <assert.h>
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

/* The name under which a manifest with no classes is owed: "main" for the entry manifest, for which NULL
 * stands too, and "main:PATH" for another. */
static Str main_name(Run *run, const State *state, const char *manifest)
{
    const char *entry = state_config(state)->paths.entry_manifest;
    if (manifest && strcmp(manifest, COMPILE_CODE_PATH) != 0)
        manifest = path_absolute(run, manifest);
    if (!manifest || (entry && strcmp(manifest, path_absolute(run, entry)) == 0))
        return STR(NAME_OF_MAIN_CLASS);
    /* Escaped but not masked: the name must be the same before and after the run has learnt its secrets. */
    AUTO_RUN Run unaware = {0};
    return name_of_class(run, log_clean(&unaware, str_format(run, NAME_OF_MAIN_CLASS ":%s", manifest)));
}

static StrList demanded_names(Run *run, const State *state, const StrList *classes, const char *manifest)
{
    StrList names = {0};
    FOR_EACH (name, classes)
        vec_push(run, &names, name_of_class(run, *name));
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
                 (OwedClass){.name = row[0].text,
                             .request = row[1].integer,
                             .since_ms = row[2].integer,
                             .needs_reboot = needs_reboot,
                             .reason = row[4].text.ptr});
    }
    *ret_summary = summary;
    return 0;
}

/* Brings the alarm, and config_applied, into line with what is owed. */
static int settle_alarm(Run *run, State *state)
{
    assert(state_in_transaction(state));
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
 * stay. One that sets no target only makes what was requested owed again. */
static int store_demands(Run *run, State *state, const Request *request, Origin origin,
                         const char *reboot_from, const char *reason)
{
    AUTO_ROLLBACK Transaction transaction = {0};
    TRY(state_begin(run, state, STATE_DURABLE, &transaction));
    StrList names =
        demanded_names(run, state, &request->classes, request_source(request, state_config(state)));
    int64_t now = clock_wall_ms();
    FOR_EACH (name, &names)
        TRY(state_execute(run, state,
                          "INSERT INTO demands (class, state, request, since, after_run, hieradata, origin,"
                          " reboot_from, reason) VALUES (?1, " OWED ", ?2, ?3,"
                          " (SELECT ifnull(max(number), 0) FROM runs), ?4, ?5, ?6, ?7)"
                          " ON CONFLICT DO UPDATE SET state = " OWED ", after_run = excluded.after_run,"
                          " request = iif(?8 OR state = " WAIVED ", ?2, request),"
                          " hieradata = iif(?8 OR state = " WAIVED ", ?4, hieradata),"
                          " origin = iif(?8 OR state = " WAIVED ", ?5, origin),"
                          " since = iif(state = " OWED ", since, ?3),"
                          " reboot_from = ifnull(?6, iif(state = " OWED ", reboot_from, NULL)),"
                          " reason = ifnull(?7, iif(state = " OWED ", reason, NULL))",
                          SQL_STR(*name), SQL_INT(request->number), SQL_INT(now),
                          SQL_TEXT(origin_text(run, origin)), SQL_BLOB(origin_pack(run, origin)),
                          SQL_TEXT(reboot_from), SQL_TEXT(cells_free_text(run, str_from(reason))),
                          SQL_INT(request->config_uuid != NULL)));
    if (request->config_uuid)
        TRY(state_set(run, state, "config_target", request->config_uuid));
    TRY(settle_alarm(run, state));
    return state_commit(run, &transaction);
}

int owed_add(Run *run, State *state, const Request *request, const char *reboot_from)
{
    assert(request->config_uuid && !request->dry_run);
    return store_demands(run, state, request, origin_of(run, state_config(state), &request->site),
                         reboot_from, NULL);
}

int owed_renew(Run *run, State *state, const Request *applied, Origin origin, const char *reason)
{
    Request again = {.classes = applied->classes, .manifest = applied->manifest, .code = applied->code};
    return store_demands(run, state, &again, origin, NULL, reason);
}

int owed_waive(Run *run, State *state, Str class_name, Str reason, const char *user)
{
    AUTO_ROLLBACK Transaction transaction = {0};
    TRY(state_begin(run, state, STATE_DURABLE, &transaction));
    Str name = name_of_class(run, class_name);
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

int owed_all_succeeded(Run *run, State *state, const StrList *classes, Origin origin)
{
    StrList names = demanded_names(run, state, classes, NULL);
    FOR_EACH (name, &names) {
        const Cell *row = NULL;
        TRY(state_query_row(run, state, &row,
                            "SELECT origin FROM demands WHERE class = ? AND state = " SUCCEEDED,
                            SQL_STR(*name)));
        if (!row || !origin_is_same(run, origin_unpack(run, row[0].text), origin))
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
        TRY(state_execute(run, state,
                          "UPDATE demands SET hieradata = ?, origin = ? WHERE class = ? AND request = ?",
                          SQL_TEXT(record->hieradata), SQL_BLOB(origin_pack(run, record->origin)),
                          SQL_STR(*name), SQL_INT(record->request)));
    }
    return settle_alarm(run, state);
}

/* What the run did for each class, by name. */
static Map gather_results(Run *run, const State *state, const RunRecord *record, const RunEnd *end)
{
    Map results = {0};
    FOR_EACH (result, &end->classes)
        map_set(run, &results, name_of_class(run, result->name), result);

    /* The manifest as a whole, in place of Puppet's class of that name, which is only a part of it. */
    ClassResult *whole = NEW(run, ClassResult);
    *whole = (ClassResult){.name = main_name(run, state, record->manifest),
                           .succeeded = !end->failure.len,
                           .failure = end->failure};
    map_set(run, &results, STR(NAME_OF_MAIN_CLASS), NULL);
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
            (ClassResult){.name = *name,
                          .succeeded = false,
                          .failure = end->failure.len ? end->failure : STR("it was not in the catalog")};
        map_set(run, &results, *name, result);
    }
    return results;
}

/* A row of `demands` that is owed. */
typedef struct Debt {
    Str class_name;
    Origin origin;
    Str reboot_from;
    int64_t after_run, request;
} Debt;

static int set_reason(Run *run, State *state, const Debt *debt, Str reason)
{
    return state_execute(run, state, "UPDATE demands SET reason = ? WHERE class = ?",
                         SQL_TEXT(cells_free_text(run, reason)), SQL_STR(debt->class_name));
}

static int settle_failure(Run *run, State *state, const RunRecord *record, const Debt *debt, Str failure)
{
    /* A trial on other data must not hide why the request failed. */
    if (!failure.len || !(record->request || origin_is_same(run, debt->origin, record->origin)))
        return 0;
    return set_reason(run, state, debt,
                      str_format(run, "failed in run %" PRId64 ": %.*s", record->number, STR_ARG(failure)));
}

static int settle_success(Run *run, State *state, const RunRecord *record, const Debt *debt)
{
    /* A later request is still to run. Clearing the alarm now would only raise it again. */
    bool overtaken = record->request && debt->request > record->request;
    if (overtaken || record->number <= debt->after_run)
        return 0;
    if (!origin_is_same(run, debt->origin, record->origin)) {
        log_notice(run, "%.*s stays owed: it was requested on the data %s, and this run read %s",
                   STR_ARG(debt->class_name), origin_text(run, debt->origin), record->hieradata);
        return 0;
    }
    if (str_is(debt->reboot_from, record->boot_id))
        return set_reason(run, state, debt, STR(""));
    return state_execute(run, state, "UPDATE demands SET state = " SUCCEEDED " WHERE class = ?",
                         SQL_STR(debt->class_name));
}

int owed_run_ends(Run *run, State *state, const RunRecord *record, const RunEnd *end)
{
    assert(record->kind == RUN_KIND_APPLY);
    Rows rows;
    TRY(state_query(
        run, state, &rows,
        "SELECT class, origin, reboot_from, after_run, request FROM demands WHERE state = " OWED));
    if (rows.count == 0)
        return 0;

    Map results = gather_results(run, state, record, end);
    FOR_EACH (each, &rows) {
        const Cell *row = *each;
        Debt debt = {.class_name = row[0].text,
                     .origin = origin_unpack(run, row[1].text),
                     .reboot_from = row[2].text,
                     .after_run = row[3].integer,
                     .request = row[4].integer};
        const ClassResult *result = map_get(&results, debt.class_name);
        if (result && !result->succeeded)
            TRY(settle_failure(run, state, record, &debt, result->failure));
        else if (result && end->counts_for_alarm)
            TRY(settle_success(run, state, record, &debt));
    }
    return settle_alarm(run, state);
}

int owed_request_failed(Run *run, State *state, int64_t request, Str reason)
{
    TRY(state_execute(run, state, "UPDATE demands SET reason = ? WHERE request = ? AND state = " OWED,
                      SQL_TEXT(cells_free_text(run, reason)), SQL_INT(request)));
    return settle_alarm(run, state);
}
