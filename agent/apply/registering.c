#include "apply/registering.h"

#include "catalog/registration.h"

/* What uses a step that has failed is skipped, so that one stays pending. */
static void settle_registration(const Visit *visit, Registration *registration)
{
    if (registration->state != REGISTRATION_PENDING)
        return;
    if (visit->status == STEP_LEFT_OUT) {
        registration->state = REGISTRATION_LEFT_OUT;
        registration->left_out_by = visit->turn.step.left_out_by;
    } else if (visit->status == STEP_WOULD_CHANGE) {
        registration->state = REGISTRATION_UNKNOWN;
    } else if (visit->status == STEP_CHANGED || visit->status == STEP_UNCHANGED) {
        registration->state = REGISTRATION_NOT_RUN;
    }
}

void registering_conclude(Walk *walk, const Visit *visit)
{
    const Step *step = &visit->turn.step;
    Registration *registration = step->resource->registration;
    Receipts receipts = turn_receipts(&visit->turn);
    if (registration)
        settle_registration(visit, registration);
    if (step->noop)
        return;
    bool has_succeeded = visit->status == STEP_CHANGED || visit->status == STEP_UNCHANGED;
    HoldKind hold = visit->turn.hold.kind;
    if (registration)
        receipts_store_stamp(walk->run, &receipts, step->resource, has_succeeded);
    if (has_succeeded && hold != HOLD_LACKING && !visit->turn.only_refreshes &&
        agenda_uses(walk->run, walk->agenda, step->resource).count)
        receipts_store(walk->run, &receipts, step, hold == HOLD_NONE);
}

void registering_take_back(Walk *walk)
{
    FOR_EACH (visit, &walk->watched) {
        const Resource *resource = (*visit)->vertex->resource;
        Receipts receipts = turn_receipts(&(*visit)->turn);
        if ((*visit)->status == STEP_FAILED && agenda_uses(walk->run, walk->agenda, resource).count)
            receipts_void(walk->run, &receipts, resource);
    }
}
