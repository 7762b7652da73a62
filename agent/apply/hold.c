#include "apply/hold.h"

#include "apply/known_part.h"
#include "base/log.h"
#include "catalog/postponed.h"
#include "catalog/registration.h"

const char *hold_left_out_by(Run *run, Agenda *agenda, const Resource *resource)
{
    RegistrationList uses = agenda_uses(run, agenda, resource);
    FOR_EACH (used, &uses)
        if ((*used)->state == REGISTRATION_LEFT_OUT)
            return (*used)->left_out_by;
    return NULL;
}

int hold_find(Run *run, Agenda *agenda, const Resource *resource, Hold *ret_hold)
{
    const Catalog *catalog = agenda->host->catalog;
    /* What is generated may go by its generator's values, as the file of a concat does. */
    const Resource *generator = catalog->compiler ? agenda_generator(run, agenda, resource) : NULL;
    if (generator && agenda_uses(run, agenda, generator).count) {
        TRY(hold_find(run, agenda, generator, ret_hold));
        if (ret_hold->kind != HOLD_NONE)
            return 0;
    }
    int is_wanted = postponed_test(run, catalog, resource);
    if (is_wanted == 0 || (is_wanted > 0 && agenda_call_postponed(run, agenda, resource) == 0)) {
        *ret_hold = (Hold){.kind = is_wanted ? HOLD_NONE : HOLD_UNWANTED};
        return 0;
    }
    const Registration *lacking = postponed_take_lacking(catalog);
    if (!lacking || (lacking->state != REGISTRATION_UNKNOWN && lacking->state != REGISTRATION_NOT_RUN))
        return -1;
    error_take(run);
    *ret_hold = (Hold){.kind = lacking->state == REGISTRATION_UNKNOWN ? HOLD_UNKNOWN : HOLD_LACKING,
                       .cause = lacking};
    return 0;
}

static const char *command_of(Run *run, const Registration *cause)
{
    return cause->step ? resource_label(run, cause->step) : "its step";
}

/* A saved plan takes a change of `ensure` to allow any other. */
static void plan_unknown(Run *run, const Registration *cause, Step *step)
{
    Str awaited =
        str_format(run, "%s has run and registered '%.*s'", command_of(run, cause), STR_ARG(cause->name));
    step->noop = true;
    vec_push(run, &step->changes,
             (Change){.property = "ensure",
                      .kind = CHANGE_UNKNOWN,
                      .after = change_value(run, STR("not known yet")),
                      .detail = change_value(run, awaited)});
}

/* In the real run, earlier steps may give the guards another answer. */
static int fail_unless_noop(Run *run, const Registration *cause, Step *step)
{
    if (!step->noop)
        return -1;
    log_warning(run, "%s: it may fail: %s", step->path, error_message(run, error_take(run)).ptr);
    plan_unknown(run, cause, step);
    return 0;
}

/* Its `when` may be false only because the run in which it was true did not get this far. */
static int plan_unwanted(Run *run, const Receipts *receipts, Step *step)
{
    const Registration *missed;
    TRY(receipts_find_missed(run, receipts, step->resource, &missed));
    if (!missed) {
        log_info(run, "%s: Left out by its 'when'", step->path);
        return 0;
    }
    error_set(
        run, NO_POS,
        "the run in which %s registered '%.*s' did not complete this step, and that command has no need "
        "to run again",
        command_of(run, missed), STR_ARG(missed->name));
    error_note(run, NO_POS, "Make that command run again, or apply this step once without its 'when'.");
    return fail_unless_noop(run, missed, step);
}

static int find_obstacle(Run *run, const Receipts *receipts, bool is_notified, Step *step,
                         const char **ret_obstacle)
{
    Redemption found;
    const Registration *missed;
    TRY(receipts_redeem(run, receipts, step, &found));
    TRY(receipts_find_missed(run, receipts, step->resource, &missed));
    bool was_unwanted = !found.obstacle && !found.was_wanted;
    if (is_notified && !was_unwanted)
        *ret_obstacle = "this step is to be refreshed";
    else if (found.obstacle || was_unwanted)
        *ret_obstacle = found.obstacle;
    else if (missed && step->claims.count == 0)
        *ret_obstacle = "the run in which it last did has not completed this step";
    else
        *ret_obstacle = known_part_find_fault(run, receipts->keys->agenda, step);
    return 0;
}

static int plan_lacking(Run *run, const Receipts *receipts, const Registration *cause, bool is_notified,
                        Step *step)
{
    const char *obstacle;
    TRY(find_obstacle(run, receipts, is_notified, step, &obstacle));
    if (!obstacle) {
        log_notice(run, "%s: Left as it is, since %s had no need to run and so registered no '%.*s'",
                   step->path, command_of(run, cause), STR_ARG(cause->name));
        return 0;
    }
    error_set(run, NO_POS, "it needs the registered value '%.*s', but %s had no need to run, and %s",
              STR_ARG(cause->name), command_of(run, cause), obstacle);
    error_note(run, NO_POS,
               "Make that command run again, or read the value with an exec that has 'read_only: "
               "true'. To do without this step, give it \"when: $" REGISTERED "['%.*s']['ran']\".",
               STR_ARG(cause->name));
    return fail_unless_noop(run, cause, step);
}

int hold_plan(Run *run, const Receipts *receipts, const Hold *hold, bool is_notified, Step *step)
{
    if (hold->kind == HOLD_UNWANTED)
        return plan_unwanted(run, receipts, step);
    if (hold->kind == HOLD_LACKING)
        return plan_lacking(run, receipts, hold->cause, is_notified, step);
    plan_unknown(run, hold->cause, step);
    return 0;
}
