/* How a run is settled.
 *
 * A run puts a class in place if the class succeeded in it, whole, with the data and the steps that its
 * request would have. That settles the demand, unless a later request has come or a reboot is wanted.
 *
 * Any other run that touches a class takes it out of place, so that a repeat of its request runs again. If
 * the run has failed in it, or has left it otherwise than requested, the class is owed again. The one
 * exception is a newer request, which may take over what an older one managed: else two classes that manage
 * one file could never both be settled.
 *
 * What must stay true:
 *   - A demand is doubted, durably, before the first change to what it manages. A run that ends unassessed,
 *     as a killed one does, has changed all that it doubted.
 *   - Each doubt is lifted at the end of the run that raised it. */
#include "state/requests/settlement.h"
#include "base/log.h"
#include "request/names.h"
#include "state/cells.h"
#include "state/requests/owed_classes.h"
#include "sys/inputs.h"

#include <assert.h>
#include <inttypes.h>
#include <string.h>

typedef struct Settling {
    Run *run;
    State *state;
    const RunRecord *record;
    const RunEnd *end;
    const char *input_list; /* Its name, once it is stored. */
} Settling;

static bool is_request(const RunRecord *record)
{
    return record->request || record->config_uuid;
}

/* A manual run may have met a class while this request waited. It is owed again, since this run may fail, or
 * put older data in place of a newer request's. A reload may have moved the request's own hieradata. */
int settlement_begin(Run *run, State *state, const RunRecord *record)
{
    StrList names = owed_names(run, state_config(state), &record->classes, record->manifest);
    Demands demands;
    TRY(demands_list_with_covered(run, state, &demands));
    FOR_EACH (demand, &demands) {
        if (!str_list_has(&names, demand->name))
            continue;
        if (demand->state == DEMAND_SUCCEEDED)
            owed_reopen(run, demand, STR(""));
        if (demand->request == record->request)
            demand->origin = record->origin;
        TRY(demands_put(run, state, demand));
    }
    return owed_settle_alarm(run, state);
}

static bool answers_for_any(const Demand *demand, const Map *classes)
{
    FOR_EACH (shape, &demand->shapes)
        if (map_has(classes, shape->key))
            return true;
    return map_has(classes, demand->name);
}

/* One that is owed already, with nothing in place, has nothing to lose. */
static int find_undoubted(Run *run, State *state, int64_t run_number, const Map *classes, bool is_removal,
                          Demands *ret_demands)
{
    Demands all, found = {0};
    TRY(demands_list_with_covered(run, state, &all));
    FOR_EACH (demand, &all)
        if ((demand->doubted_by != run_number || (is_removal && !demand->may_be_purged)) &&
            (demand->state == DEMAND_SUCCEEDED || demand->ready_boot) && answers_for_any(demand, classes))
            vec_push(run, &found, *demand);
    *ret_demands = found;
    return 0;
}

int settlement_doubt(Run *run, State *state, int64_t run_number, const Map *classes, bool is_removal)
{
    Demands demands;
    TRY(find_undoubted(run, state, run_number, classes, is_removal, &demands));
    if (demands.count == 0)
        return 0;
    AUTO_ROLLBACK Transaction transaction = {0};
    TRY(state_begin(run, state, STATE_DURABLE, &transaction));
    TRY(find_undoubted(run, state, run_number, classes, is_removal, &demands));
    FOR_EACH (demand, &demands) {
        demand->doubted_by = run_number;
        demand->may_be_purged |= is_removal;
        TRY(demands_put(run, state, demand));
    }
    return state_commit(run, &transaction);
}

/* What the run did for each class, by name. */
static Map gather_results(Run *run, const Config *config, const RunRecord *record, const RunEnd *end)
{
    Str failure = end->summary.failure;
    Map results = {0};
    if (record->kind == RUN_KIND_ROLLBACK)
        return results;
    FOR_EACH (result, &end->classes)
        map_set(run, &results, name_of_class(run, result->name), result);

    /* The manifest as a whole, in place of Puppet's class of that name, which is only a part of it. */
    ClassResult *whole = NEW(run, ClassResult);
    *whole = (ClassResult){.name = owed_main_name(run, config, record->manifest),
                           .succeeded = !failure.len && !end->falls_short,
                           .failure = failure};
    map_set(run, &results, STR(NAME_OF_MAIN_CLASS), NULL);
    map_set(run, &results, whole->name, whole);

    StrList asked = owed_names(run, config, &record->classes, record->manifest);
    bool failure_is_theirs = false;
    FOR_EACH (name, &asked) {
        const ClassResult *result = map_get(&results, *name);
        failure_is_theirs |= result && !result->succeeded;
    }
    /* A failure outside the classes that were asked for, such as in the entry manifest, fails them all. */
    bool all_fail = failure.len && !failure_is_theirs && is_request(record);
    FOR_EACH (name, &asked) {
        if (!all_fail && map_get(&results, *name))
            continue;
        ClassResult *result = NEW(run, ClassResult);
        *result =
            (ClassResult){.name = *name, .failure = failure.len ? failure : STR("it was not in the catalog")};
        map_set(run, &results, *name, result);
    }
    return results;
}

static bool are_same_shapes(const Map *one, const Map *other)
{
    FOR_EACH (shape, one)
        if (!str_is(str_from(map_get(other, shape->key)), shape->value))
            return false;
    return one->count == other->count;
}

/* 1 if the run has given the class other content than its last success did. A reboot counts only for what was
 * in place before it. Facts may differ after a boot, and a run may have read more for other classes: neither
 * alone is new. */
static int has_new_content(const Settling *settling, const Demand *demand, const Bearing *bearing)
{
    const char *inputs = settling->end->summary.inputs;
    if (!(bearing->is_displaced || demand->disturbed_boot) || !inputs || !demand->inputs ||
        strcmp(inputs, demand->inputs) == 0)
        return 0;
    if (!demand->input_list || !are_same_shapes(&demand->shapes, &bearing->shapes))
        return 1;
    size_t budget = INPUTS_CHECK_SIZE_MAX;
    int holds = demands_check_inputs(settling->run, settling->state, demand->input_list, &budget);
    return holds < 0 ? -1 : !holds;
}

static int put_in_place(Settling *settling, Demand *demand, const Bearing *bearing)
{
    const RunRecord *record = settling->record;
    const char *inputs = settling->end->summary.inputs;
    if (inputs && !settling->input_list)
        TRY(demands_put_inputs(settling->run, settling->state, settling->end->input_list,
                               &settling->input_list));
    int is_new = has_new_content(settling, demand, bearing);
    TRY(is_new);
    if (is_new || !owed_was_booted_with(demand, record->boot_id))
        demand->ready_boot = record->boot_id;
    demand->disturbed_boot = NULL;
    demand->inputs = inputs;
    demand->input_list = settling->input_list;
    demand->is_in_place = true;
    demand->shapes = bearing->shapes;
    demand->entry_shapes = bearing->entry_shapes;

    /* A later request is still to run. Clearing the alarm now would only raise it again. */
    bool overtaken = record->request && demand->request > record->request;
    if (demand->state != DEMAND_OWED || overtaken)
        return 0;
    demand->reason = NULL;
    if (!demand->reboot_from || owed_was_booted_with(demand, record->boot_id))
        demand->state = DEMAND_SUCCEEDED;
    return 0;
}

static Str failed_in(Run *run, const RunRecord *record, Str failure)
{
    return str_format(run, "failed in run %" PRId64 ": %.*s", record->number, STR_ARG(failure));
}

static void leave_owed(const Settling *settling, Demand *demand, const ClassResult *result,
                       const Bearing *bearing, bool is_on_its_data)
{
    Run *run = settling->run;
    const RunRecord *record = settling->record;
    const char *variance = bearing->variance ?: bearing->deviation;
    /* A trial must not hide why the request failed. */
    if (result->failure.len && (record->request || (is_on_its_data && !bearing->variance)))
        demand->reason = cells_free_text(run, failed_in(run, record, result->failure));
    if (!result->succeeded || record->number <= demand->after_run || demand->covered_by)
        return;
    if (!is_on_its_data)
        log_notice(run, "%.*s stays owed: it was requested on the data %s, and this run read %s",
                   STR_ARG(demand->name), origin_text(run, demand->origin), record->hieradata);
    else if (variance)
        log_notice(run, "%.*s stays owed: this run %s", STR_ARG(demand->name), variance);
}

/* Empty if the run has left the class as it was requested, for all that is known. */
static Str find_deviation(const Settling *settling, const Demand *demand, const ClassResult *result,
                          const Bearing *bearing, bool is_on_its_data)
{
    Run *run = settling->run;
    const RunRecord *record = settling->record;
    const RunEnd *end = settling->end;
    if (result && result->failure.len && is_on_its_data && end->has_started)
        return failed_in(run, record, result->failure);
    if (bearing->deviation)
        return str_format(run, "run %" PRId64 " %s", record->number, bearing->deviation);
    if (!demand->doubted_by || end->is_assessed)
        return STR("");
    return str_format(run, "run %" PRId64 " may have changed it%s%.*s", record->number,
                      end->summary.failure.len ? ": " : "", STR_ARG(end->summary.failure));
}

static void take_out_of_place(const Settling *settling, Demand *demand, const ClassResult *result,
                              const Bearing *bearing, bool is_on_its_data)
{
    const RunRecord *record = settling->record;
    Str deviation = find_deviation(settling, demand, result, bearing, is_on_its_data);
    if (deviation.len || bearing->is_displaced || settling->end->displaces_all ||
        (result && (!result->succeeded || !is_on_its_data)))
        demand->is_in_place = false;
    if (bearing->is_rewritten || (demand->doubted_by && !settling->end->is_assessed))
        demand->disturbed_boot = demand->disturbed_boot ?: record->boot_id;
    if (demand->state == DEMAND_OWED || deviation.len == 0)
        return;

    bool is_newer_request =
        is_request(record) && (!record->request || record->request > demand->after_request);
    bool is_purged = settling->end->is_assessed ? bearing->is_purged : demand->may_be_purged;
    if (!is_newer_request || is_purged) {
        owed_reopen(settling->run, demand, deviation);
        demand->after_run = record->number;
        if (!demand->covered_by)
            log_notice(settling->run, "%.*s is out of date until it is applied again: %s",
                       STR_ARG(demand->name), demand->reason);
    } else if (result && result->succeeded) {
        demand->origin = record->origin;
        demand->input_list = NULL;
        demand->shapes = bearing->shapes;
    }
}

static int settle(Settling *settling, Demand *demand, const ClassResult *result, const Bearing *bearing)
{
    Run *run = settling->run;
    const RunRecord *record = settling->record;
    if (bearing->is_other_code)
        result = NULL;
    bool is_on_its_data =
        result && (bearing->has_same_content || origin_is_same(run, demand->origin, record->origin));
    if (is_on_its_data && result->succeeded && settling->end->counts_for_alarm && !bearing->variance &&
        !bearing->deviation && record->number > demand->after_run) {
        TRY(put_in_place(settling, demand, bearing));
    } else {
        if (result && demand->state == DEMAND_OWED)
            leave_owed(settling, demand, result, bearing, is_on_its_data);
        take_out_of_place(settling, demand, result, bearing, is_on_its_data);
    }
    demand->doubted_by = 0;
    demand->may_be_purged = false;
    /* What nobody asked for was owed only until it was applied again. */
    if (demand->state == DEMAND_SUCCEEDED && demand->asked.count == 0)
        return demands_remove(run, settling->state, demand);
    return demands_put(run, settling->state, demand);
}

static Str bearing_key(Run *run, Str name, int64_t request)
{
    return str_format(run, "%" PRId64 " %.*s", request, STR_ARG(name));
}

int settlement_end(Run *run, State *state, const RunRecord *record, const RunEnd *end)
{
    assert(state_in_transaction(state));
    Demands demands;
    TRY(demands_list_with_covered(run, state, &demands));
    if (demands.count == 0)
        return 0;

    static const Bearing none;
    Settling settling = {.run = run, .state = state, .record = record, .end = end};
    Map results = gather_results(run, state_config(state), record, end), bearings = {0};
    FOR_EACH (bearing, &end->bearings) {
        map_set(run, &bearings, bearing_key(run, bearing->name, bearing->request), bearing);
        if (!map_has(&bearings, bearing->name))
            map_set(run, &bearings, bearing->name, bearing);
    }
    FOR_EACH (demand, &demands) {
        const ClassResult *result = map_get(&results, demand->name);
        const Bearing *bearing = map_get(&bearings, bearing_key(run, demand->name, demand->request));
        /* Its request may have come since the run was assessed. */
        if (!bearing && demand->after_run >= record->number)
            bearing = map_get(&bearings, demand->name);
        if (result || bearing || demand->doubted_by || end->displaces_all)
            TRY(settle(&settling, demand, result, bearing ?: &none));
    }
    TRY(demands_sweep_inputs(run, state));
    return owed_settle_alarm(run, state);
}

int settlement_lose_history(Run *run, State *state, int64_t first_run)
{
    Demands demands;
    TRY(demands_list_with_covered(run, state, &demands));
    FOR_EACH (demand, &demands) {
        demand->is_in_place = false;
        demand->ready_boot = NULL;
        TRY(demands_put(run, state, demand));
    }
    Request lost = {0};
    vec_push(run, &lost.classes, STR(OWED_LOST_HISTORY));
    return owed_renew(run, state, &lost, (Origin){0},
                      text_format(run,
                                  "the state database has lost run %" PRId64
                                  " and what was requested with it, as when " STATE_FILE_NAME
                                  "-wal is removed; send the latest requests again, then waive this",
                                  first_run));
}
