/* The steps are taken in rounds, and usually in one. A round lifts holds, gives the provider all its tasks at
 * once, and sets holds. A purge and a new hold take effect at the end of a round, so an installation that is
 * declared after one of them starts the next round. An installation that fails joins the next round, where
 * its partner may be.
 *
 * The host is read anew before each decision, since another program may have changed it during the wait for
 * the lock. A chain of steps ends at the first that is known not to work. A hold that was lifted and is to
 * stay is put back however the round ends. */
#include "types/package/transaction.h"

#include "base/log.h"
#include "sys/interrupt.h"
#include "types/chain.h"
#include "types/package/need.h"
#include "types/package/workable.h"

typedef struct Transaction {
    Run *run;
    const PackageProvider *provider;
    bool is_shared;
    Members unmet;             /* After their round. */
    const Error *error;        /* The first, other than that of an attempt. */
    const Error *last_attempt; /* Its error. An earlier attempt's tasks are done, or are tried again. */
} Transaction;

static bool succeeded(Transaction *transaction, int result)
{
    if (result >= 0)
        return true;
    const Error *error = error_take(transaction->run);
    if (!transaction->error)
        transaction->error = error;
    return false;
}

static int load_answers(Transaction *transaction, const Step *step)
{
    Need need;
    TRY(need_find(transaction->run, step, &need));
    return need.task.action == PACKAGE_KEEP ? 0 : transaction->provider->load_answers(transaction->run, step);
}

/* Finishing changes no version and needs no download. Where it fails, an installation may still help: that
 * brings what the package depends on, or a version that was repaired. */
static int finish_nearly_met(Transaction *transaction, const StepList *steps)
{
    Run *run = transaction->run;
    FOR_EACH (step, steps) {
        Need need;
        TRY(need_find(run, *step, &need));
        if (!need.is_nearly_met)
            continue;
        if (transaction->provider->finish(run, *step) == 0)
            return 0;
        const Error *failure = error_take(run);
        TRY(need_find(run, *step, &need));
        if (need.is_nearly_met && need.task.packages.items->held && !transaction->is_shared &&
            !need_may_lift_hold(run, (*step)->resource)) {
            run->error = failure;
            return -1;
        }
        log_info(run, "%s: Not every package could be finished: %s", (*step)->path,
                 error_message(run, failure).ptr);
        return 0;
    }
    return 0;
}

static bool is_held(const PackageTask *task)
{
    FOR_EACH (package, &task->packages)
        if (package->held)
            return true;
    return false;
}

static int lift_holds(Transaction *transaction, const PackageTask *task)
{
    FOR_EACH (package, &task->packages)
        if (package->held)
            TRY(transaction->provider->set_hold(transaction->run, task->step, package, false));
    return 0;
}

/* Adds the step's task, if it has one. 1 if that is left to the step's own turn. */
static int enlist(Transaction *transaction, const Step *step, PackageTaskList *tasks, bool *ret_was_held)
{
    Run *run = transaction->run;
    Need *need = NEW(run, Need);
    PackageTask *task = &need->task;
    TRY(need_find(run, step, need));
    *ret_was_held = is_held(task);
    TRY(need_check_hold(run, need));
    if (task->action == PACKAGE_KEEP)
        return need_mark(run, step->resource) == MARK_NONE ? lift_holds(transaction, task) : 0;
    if (is_held(task) && !need_may_lift_hold(run, step->resource))
        return 1;
    if (transaction->provider->prepare)
        TRY(transaction->provider->prepare(run, task));
    if (task->is_doubtful && transaction->is_shared)
        return 1;
    vec_push(run, tasks, task);
    return lift_holds(transaction, task);
}

/* The tasks that a failed command has not got to. */
static int find_untouched(Run *run, const PackageTaskList *tasks, bool only_pinned,
                          PackageTaskList *ret_tasks)
{
    PackageTaskList untouched = {0};
    FOR_EACH (task, tasks) {
        Need need;
        TRY(need_find(run, (*task)->step, &need));
        if (need.task.action != PACKAGE_KEEP && !need.is_nearly_met &&
            (!only_pinned || workable_is_pinned(*task)))
            vec_push(run, &untouched, *task);
    }
    *ret_tasks = untouched;
    return 0;
}

static bool attempt(Transaction *transaction, const PackageTaskList *tasks)
{
    bool has_failed = transaction->provider->carry_out(transaction->run, tasks) < 0;
    transaction->last_attempt = has_failed ? error_take(transaction->run) : NULL;
    return !has_failed;
}

/* Leaves out of the chosen tasks, which are in the order of all, those that are chained to one not chosen. */
static PackageTaskList cut_chains(Run *run, const PackageTaskList *all, const PackageTaskList *chosen)
{
    PackageTaskList kept = {0};
    Members refused = {0};
    size_t next = 0;
    FOR_EACH (task, all) {
        bool is_chosen = next < chosen->count && chosen->items[next] == *task;
        next += is_chosen;
        if (!is_chosen)
            vec_push(run, &refused, (*task)->step);
        else if (!chain_follows_any(&refused, (*task)->step))
            vec_push(run, &kept, *task);
    }
    return kept;
}

/* After a failure, the steps get their own turns. But pinned packages may be installable only together, so
 * first all are tried that the provider has no objection to, and then the pinned ones alone. */
static int carry_out(Transaction *transaction, const PackageTaskList *tasks)
{
    Run *run = transaction->run;
    const PackageProvider *provider = transaction->provider;
    if (!tasks->count || attempt(transaction, tasks))
        return 0;
    if (tasks->count < 2 || !provider->try_out || interrupt_received())
        return 0;
    PackageTaskList untouched, workable, pinned;
    TRY(find_untouched(run, tasks, false, &untouched));
    TRY(workable_choose(run, provider, &untouched, &workable));
    workable = cut_chains(run, &untouched, &workable);
    if (!workable.count || interrupt_received())
        return 0;
    if (workable.count < tasks->count && attempt(transaction, &workable))
        return 0;
    TRY(find_untouched(run, &workable, true, &pinned));
    TRY(find_untouched(run, &workable, false, &untouched));
    pinned = cut_chains(run, &untouched, &pinned);
    if (pinned.count > 1 && pinned.count < workable.count && !interrupt_received())
        attempt(transaction, &pinned);
    return 0;
}

/* 1 if the package is still to be installed. */
static int conclude(Transaction *transaction, const Step *step, bool was_held)
{
    Run *run = transaction->run;
    Need need;
    TRY(need_find(run, step, &need));
    bool is_met = need.task.action == PACKAGE_KEEP;
    bool is_cut_off = chain_follows_any(&transaction->unmet, step);
    if (!is_met && !is_cut_off)
        vec_push(run, &transaction->unmet, step);
    Mark mark = is_cut_off ? MARK_UNMANAGED : need_mark(run, step->resource);
    const Package *package = need.task.packages.items;
    bool is_to_be_held = mark == MARK_HOLD ? is_met || was_held : mark == MARK_UNMANAGED && was_held;
    if (is_to_be_held && !package->held)
        TRY(transaction->provider->set_hold(run, step, package, true));
    return need.task.action == PACKAGE_INSTALL;
}

/* Gives the members that are still to be installed. */
static Members take_round(Transaction *transaction, const Members *members)
{
    PackageTaskList tasks = {0};
    Members passed_over = {0};
    bool *were_held = NEW_ARRAY(transaction->run, bool, members->count);
    FOR_EACH (step, members) {
        if (chain_follows_any(&transaction->unmet, *step) || chain_follows_any(&passed_over, *step))
            continue;
        int is_passed_over = enlist(transaction, *step, &tasks, &were_held[step - members->items]);
        /* The step meets that error again in its own turn, unless the others have done its work. */
        if (is_passed_over < 0 && transaction->is_shared)
            error_take(transaction->run);
        else
            succeeded(transaction, is_passed_over);
        if (is_passed_over)
            vec_push(transaction->run, &passed_over, *step);
    }
    succeeded(transaction, carry_out(transaction, &tasks));
    Members left = {0};
    FOR_EACH (step, members) {
        int is_left = conclude(transaction, *step, were_held[step - members->items]);
        if (succeeded(transaction, is_left) && is_left)
            vec_push(transaction->run, &left, *step);
    }
    return left;
}

/* A removal that is chained to an installation waits for that, which may bring the replacement. */
static Members take_round_and_removals(Transaction *transaction, const Members *members)
{
    Run *run = transaction->run;
    Members first = {0}, installations = {0}, removals = {0};
    FOR_EACH (step, members) {
        Need need;
        if (!succeeded(transaction, need_find(run, *step, &need)))
            continue;
        if (need.task.action == PACKAGE_INSTALL)
            vec_push(run, &installations, *step);
        bool removes = need.task.action == PACKAGE_REMOVE || need.task.action == PACKAGE_PURGE;
        Members *part = removes && chain_follows_any(&installations, *step) ? &removals : &first;
        vec_push(run, part, *step);
    }
    Members left = take_round(transaction, &first);
    if (removals.count && !interrupt_received())
        take_round(transaction, &removals);
    return left;
}

static void take_rounds(Transaction *transaction, const StepList *steps)
{
    Run *run = transaction->run;
    Members members = {0};
    bool must_end = false;
    FOR_EACH (step, steps) {
        Need need;
        if (!succeeded(transaction, need_find(run, *step, &need)))
            continue;
        PackageAction action = need.task.action;
        if (must_end && action == PACKAGE_INSTALL) {
            members = take_round_and_removals(transaction, &members);
            must_end = false;
            if (interrupt_received())
                return;
        }
        vec_push(run, &members, *step);
        must_end |= action == PACKAGE_PURGE ||
                    (action == PACKAGE_KEEP && need_mark(run, (*step)->resource) == MARK_HOLD);
    }
    take_round_and_removals(transaction, &members);
}

int transaction_apply(Run *run, const StepList *steps)
{
    const Step *first = steps->items[0];
    Transaction transaction = {
        .run = run, .provider = package_provider(run, first->resource), .is_shared = steps->count > 1};
    if (transaction.provider->begin)
        TRY(transaction.provider->begin(run, first));
    FOR_EACH (step, steps)
        if (transaction.provider->load_answers)
            TRY(load_answers(&transaction, *step));
    TRY(finish_nearly_met(&transaction, steps));
    take_rounds(&transaction, steps);
    run->error = transaction.last_attempt ? transaction.last_attempt : transaction.error;
    return run->error ? -1 : 0;
}
