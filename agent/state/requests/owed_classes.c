/* How the out-of-date alarm works.
 *
 * Each class that was ever requested has a demand: owed, succeeded or waived. A request makes its classes
 * owed, here. A manifest that is requested with no classes is owed as a whole, under a name of its own.
 * settlement.c holds the end of each run against the demands, and may settle one or make it owed again.
 *
 * What must stay true:
 *   - The alarm is active exactly while some demand is owed, and config_applied moves only while none is.
 *     Whatever changes a demand's state calls owed_settle_alarm in the same transaction, so no crash can part
 *     the two.
 *   - Only a class's own success, a waiver on the record, or taking back the request that asked for it, ends
 *     its being owed.
 *   - A request is answered without a run only by owed_all_succeeded, and any doubt makes that say no.
 *   - What came first is decided by the numbers of runs and requests, never by the clock. */
#include "state/requests/owed_classes.h"
#include "base/buf.h"
#include "base/clock.h"
#include "base/io.h"
#include "base/log.h"
#include "base/path.h"
#include "catalog/compile.h"
#include "request/names.h"
#include "state/alarm.h"
#include "state/cells.h"
#include "state/requests/history.h"
#include "state/requests/restore_points.h"
#include "sys/inputs.h"

#include <assert.h>
#include <inttypes.h>
#include <string.h>

#define BOOT_ID_PATH "/proc/sys/kernel/random/boot_id"

#define OWED "0"
#define WAIVED "2"
_Static_assert(DEMAND_OWED == 0 && DEMAND_WAIVED == 2, "the queries spell the states out");

int owed_boot_id(Run *run, const char **ret_boot_id)
{
    Str text;
    TRY(io_read_file(run, BOOT_ID_PATH, KIB, &text));
    *ret_boot_id = str_c(run, str_trim(text));
    return 0;
}

Str owed_main_name(Run *run, const Config *config, const char *source)
{
    const char *entry = config->paths.entry_manifest;
    if (source && strcmp(source, COMPILE_CODE_PATH) != 0)
        source = path_absolute(run, source);
    if (!source || (entry && strcmp(source, path_absolute(run, entry)) == 0))
        return STR(NAME_OF_MAIN_CLASS);
    /* Escaped but not masked: the name must be the same before and after the run has learnt its secrets. */
    AUTO_RUN Run unaware = {0};
    return name_of_class(run, log_clean(&unaware, str_format(run, NAME_OF_MAIN_CLASS ":%s", source)));
}

bool owed_is_main_name(Str name)
{
    return str_is(name, NAME_OF_MAIN_CLASS) ||
           (str_starts_with(name, STR(NAME_OF_MAIN_CLASS ":")) && !name_is_class(name));
}

StrList owed_names(Run *run, const Config *config, const StrList *classes, const char *source)
{
    StrList names = {0};
    FOR_EACH (name, classes)
        vec_push(run, &names, name_of_class(run, *name));
    if (names.count == 0)
        vec_push(run, &names, owed_main_name(run, config, source));
    return names;
}

bool owed_was_asked_with(Run *run, const Demand *demand, const StrList *names)
{
    /* The usual case, and a request may name a thousand. */
    bool in_step = demand->asked.count == names->count;
    for (size_t i = 0; in_step && i < names->count; i++)
        in_step = str_equal(demand->asked.items[i], names->items[i]);
    if (in_step)
        return true;
    Map asked = {0}, named = {0};
    FOR_EACH (name, &demand->asked)
        map_set(run, &asked, *name, NULL);
    FOR_EACH (name, names) {
        if (!map_has(&asked, *name))
            return false;
        map_set(run, &named, *name, NULL);
    }
    return named.count == asked.count;
}

bool owed_was_booted_with(const Demand *demand, const char *boot_id)
{
    return demand->ready_boot && strcmp(demand->ready_boot, boot_id) != 0 &&
           (!demand->disturbed_boot || strcmp(demand->disturbed_boot, boot_id) == 0);
}

int owed_summary(Run *run, State *state, OwedSummary *ret_summary)
{
    OwedSummary summary = {0};
    Demands demands;
    TRY(state_get(run, state, "config_target", &summary.config_target));
    TRY(state_get(run, state, "config_applied", &summary.config_applied));
    TRY(demands_list_owed(run, state, &demands));
    const char *boot_id = NULL;
    FOR_EACH (demand, &demands) {
        if (demand->reboot_from && !boot_id)
            TRY(owed_boot_id(run, &boot_id));
        vec_push(run, &summary.owed,
                 (OwedClass){.name = demand->name,
                             .request = demand->request,
                             .since_ms = demand->since_ms,
                             .needs_reboot = demand->reboot_from && !owed_was_booted_with(demand, boot_id),
                             .reason = demand->reason});
    }
    *ret_summary = summary;
    return 0;
}

int owed_settle_alarm(Run *run, State *state)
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

/* An unmet wish for a reboot, and the last failure, stay. */
void owed_reopen(Run *run, Demand *demand, Str reason)
{
    if (demand->state != DEMAND_OWED) {
        demand->since_ms = clock_wall_ms();
        demand->reboot_from = demand->reason = NULL;
    }
    demand->state = DEMAND_OWED;
    demand->is_in_place = false;
    if (reason.len)
        demand->reason = cells_free_text(run, reason);
}

/* What all the demands of one request share. */
typedef struct Asking {
    Demand terms;
    bool is_request; /* Or else a demand that exists keeps its terms. */
    bool covers;     /* The request may be withdrawn. */
    bool resets_readiness;
} Asking;

static int ask_anew(Run *run, State *state, Demand demand, const Asking *asking)
{
    const Demand *terms = &asking->terms;
    if (asking->is_request || demand.state == DEMAND_WAIVED) {
        if (!origin_is_same(run, demand.origin, terms->origin))
            demand.input_list = NULL;
        demand.request = terms->request;
        demand.after_request = terms->after_request;
        demand.origin = terms->origin;
        demand.asked = terms->asked;
        demand.source = terms->source;
    }
    if (asking->resets_readiness || demand.state == DEMAND_WAIVED)
        demand.ready_boot = NULL;
    owed_reopen(run, &demand, str_from(terms->reason));
    demand.after_run = terms->after_run;
    demand.reboot_from = terms->reboot_from ?: demand.reboot_from;
    return demands_put(run, state, &demand);
}

static int store_demand(Run *run, State *state, Str name, const Asking *asking)
{
    Demand demand = {.name = name, .state = DEMAND_WAIVED};
    TRY(demands_get(run, state, name, &demand));
    if (!asking->is_request) {
        Demands covered;
        TRY(demands_list_covered(run, state, name, &covered));
        FOR_EACH (each, &covered)
            TRY(ask_anew(run, state, *each, asking));
    } else if (!asking->covers) {
        TRY(demands_drop_covered(run, state, name));
    } else if (demand.request != asking->terms.request) { /* A request may name a class twice. */
        Demand covered = demand;
        covered.covered_by = asking->terms.request;
        TRY(demands_put(run, state, &covered));
    }
    return ask_anew(run, state, demand, asking);
}

static int store_demands(Run *run, State *state, const Request *request, Asking asking)
{
    const Config *config = state_config(state);
    AUTO_ROLLBACK Transaction transaction = {0};
    TRY(state_begin(run, state, STATE_DURABLE, &transaction));
    const Cell *latest;
    TRY(state_query_row(run, state, &latest,
                        "SELECT (SELECT max(number) FROM runs), (SELECT max(number) FROM requests)"));
    asking.terms.after_run = latest[0].integer;
    asking.terms.after_request = latest[1].integer;
    StrList names = owed_names(run, config, &request->classes, request_source(request, config));
    if (asking.is_request) {
        asking.terms.asked = names;
        TRY(state_set(run, state, "config_target", request->config_uuid));
        if (!asking.covers)
            TRY(restore_points_lose_target(run, state));
    }
    FOR_EACH (name, &names)
        TRY(store_demand(run, state, *name, &asking));
    TRY(owed_settle_alarm(run, state));
    return state_commit(run, &transaction);
}

int owed_add(Run *run, State *state, const Request *request, const char *boot_id, bool came_in_earlier_boot)
{
    assert(request->config_uuid && !request->dry_run);
    const Config *config = state_config(state);
    Asking asking = {.terms = {.request = request->number,
                               .origin = origin_of(run, config, &request->site),
                               .source = request_source_key(run, request, config),
                               .reboot_from = request->reboot_required ? boot_id : NULL},
                     .is_request = true,
                     .covers = restore_point_is_due(request),
                     .resets_readiness = request->reboot_required && !came_in_earlier_boot};
    return store_demands(run, state, request, asking);
}

int owed_withdraw(Run *run, State *state, int64_t request)
{
    TRY(demands_uncover(run, state, request));
    TRY(restore_points_return_target(run, state, request));
    TRY(restore_points_remove(run, state, request));
    return owed_settle_alarm(run, state);
}

int owed_renew(Run *run, State *state, const Request *applied, Origin origin, const char *reason)
{
    return store_demands(run, state, applied,
                         (Asking){.terms = {.origin = origin, .reason = reason}, .resets_readiness = true});
}

int owed_waive(Run *run, State *state, Str class_name, Str reason, const char *who, bool is_signed)
{
    AUTO_ROLLBACK Transaction transaction = {0};
    TRY(state_begin(run, state, STATE_DURABLE, &transaction));
    Str name = name_of_class(run, class_name);
    int changed = state_execute(
        run, state, "UPDATE demands SET state = " WAIVED " WHERE class = ? AND state = " OWED, SQL_STR(name));
    if (changed <= 0)
        return changed;
    TRY(state_execute(run, state,
                      "UPDATE earlier_demands SET state = " WAIVED
                      " WHERE class = ? AND NOT is_past AND state = " OWED,
                      SQL_STR(name)));
    TRY(history_note_waiver(run, state, name, str_format(run, "waived by %s: %.*s", who, STR_ARG(reason)),
                            is_signed ? who : NULL));
    TRY(owed_settle_alarm(run, state));
    TRY(state_commit(run, &transaction));
    return 1;
}

int owed_all_succeeded(Run *run, State *state, const StrList *classes, Origin origin, bool needs_reboot)
{
    const char *boot_id = NULL;
    if (needs_reboot)
        TRY(owed_boot_id(run, &boot_id));
    StrList names = owed_names(run, state_config(state), classes, NULL);
    Map lists = {0};
    FOR_EACH (name, &names) {
        Demand demand = {.state = DEMAND_OWED};
        TRY(demands_get(run, state, *name, &demand));
        if (demand.state != DEMAND_SUCCEEDED || demand.doubted_by || !demand.is_in_place ||
            !demand.input_list || demand.source || !owed_was_asked_with(run, &demand, &names) ||
            !origin_is_same(run, demand.origin, origin) ||
            (needs_reboot && !owed_was_booted_with(&demand, boot_id)))
            return 0;
        map_set(run, &lists, str_from(demand.input_list), demand.input_list);
    }
    size_t budget = INPUTS_CHECK_SIZE_MAX;
    FOR_EACH (list, &lists) {
        int holds = demands_check_inputs(run, state, list->value, &budget);
        if (holds <= 0)
            return holds;
    }
    return 1;
}

int owed_request_failed(Run *run, State *state, int64_t request, Str reason)
{
    Demands demands;
    TRY(demands_list_with_covered(run, state, &demands));
    FOR_EACH (demand, &demands) {
        demand->reason = cells_free_text(run, reason);
        if (demand->request == request && demand->state == DEMAND_OWED)
            TRY(demands_put(run, state, demand));
    }
    return owed_settle_alarm(run, state);
}
