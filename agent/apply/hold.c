#include "apply/hold.h"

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

static int refuse_lacking(Run *run, const Registration *cause, const char *obstacle)
{
    error_set(run, NO_POS, "it needs the registered value '%.*s', but %s had no need to run, and %s",
              STR_ARG(cause->name), command_of(run, cause), obstacle);
    return error_note(run, NO_POS,
                      "Make that command run again, or read the value with an exec that has 'read_only: "
                      "true'. To do without this step, give it \"when: $" REGISTERED "['%.*s']['ran']\".",
                      STR_ARG(cause->name));
}

int hold_plan(Run *run, const Receipts *receipts, const Hold *hold, bool is_notified, Step *step)
{
    const char *obstacle = "this step is to be refreshed";
    if (hold->kind == HOLD_UNWANTED) {
        log_info(run, "%s: Left out by its 'when'", step->path);
        return 0;
    }
    if (hold->kind == HOLD_UNKNOWN) {
        plan_unknown(run, hold->cause, step);
        return 0;
    }
    if (!is_notified)
        TRY(receipts_redeem(run, receipts, step, &obstacle));
    if (!obstacle) {
        log_notice(run, "%s: Left as it is, since %s had no need to run and so registered no '%.*s'",
                   step->path, command_of(run, hold->cause), STR_ARG(hold->cause->name));
        return 0;
    }
    refuse_lacking(run, hold->cause, obstacle);
    if (!step->noop)
        return -1;
    /* In the real run, earlier steps may give the guards another answer. */
    log_warning(run, "%s: it may fail: %s", step->path, error_message(run, error_take(run)).ptr);
    plan_unknown(run, hold->cause, step);
    return 0;
}
