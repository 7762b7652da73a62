#include "apply/receipts.h"

#include "base/buf.h"
#include "base/log.h"
#include "base/secrets.h"
#include "catalog/registration.h"
#include "state/files/ledger.h"

#include <stdlib.h>
#include <string.h>

#define STAMP "stamp"
#define RECEIPT "receipt"
#define LEDGER_CACHE STR("receipts")

static const char *digest_of(Run *run, Str text)
{
    Digest digest = digest_of_text(text);
    return digest_text(run, &digest);
}

static const char *name_of(Run *run, const Receipts *receipts, const char *kind, const Resource *step)
{
    return text_format(run, "%s %s", kind, digest_of(run, refresh_key_of_target(run, receipts->keys, step)));
}

/* Empty if there is none. */
static int load(Run *run, const Receipts *receipts, const char *kind, const Resource *step,
                const char **ret_text)
{
    TRY(state_get(run, receipts->state, name_of(run, receipts, kind, step), ret_text));
    *ret_text = *ret_text ?: "";
    return 0;
}

static int store(Run *run, const Receipts *receipts, const char *kind, const Resource *step, const char *text,
                 Durability durability)
{
    const char *stored;
    TRY(load(run, receipts, kind, step, &stored));
    if (strcmp(stored, text) == 0)
        return 0;
    AUTO_ROLLBACK Transaction transaction = {0};
    TRY(state_begin(run, receipts->state, durability, &transaction));
    TRY(state_set(run, receipts->state, name_of(run, receipts, kind, step), text));
    return state_commit(run, &transaction);
}

static void warn_unless_stored(Run *run, const Resource *step, int result)
{
    if (result < 0)
        log_warning(run, "%s: cannot record what became of a registered value: %s", resource_label(run, step),
                    error_message(run, error_take(run)).ptr);
}

int receipts_void_stamp(Run *run, const Receipts *receipts, const Resource *step)
{
    Registration *registration = step->registration;
    if (!receipts->state || registration->voided_stamp)
        return 0;
    if (load(run, receipts, STAMP, step, &registration->voided_stamp) < 0 ||
        store(run, receipts, STAMP, step, "", STATE_DURABLE) < 0)
        return error_wrap(run, NO_POS, "cannot record that the registered value is about to change");
    return 0;
}

static const char *stamp_of(Run *run, const Registration *registration)
{
    return digest_of(run, str_format(run, "%d %s %s", registration->status, digest_of(run, registration->out),
                                     digest_of(run, registration->err)));
}

void receipts_store_stamp(Run *run, const Receipts *receipts, const Resource *step)
{
    /* A refresh may turn out not to run the command. */
    const Registration *registration = step->registration;
    const char *stamp =
        registration->state == REGISTRATION_RAN ? stamp_of(run, registration) : registration->voided_stamp;
    if (receipts->state && stamp)
        warn_unless_stored(run, step, store(run, receipts, STAMP, step, stamp, STATE_LAZY));
}

static int receipt_of(Run *run, const Receipts *receipts, const Step *step, const char **ret_receipt)
{
    Agenda *agenda = receipts->keys->agenda;
    Digest shape = {0};
    Buf stamps = {.run = run}, claims = {.run = run};
    shapes_add_step(run, &agenda->shapes, step->resource, &shape);
    RegistrationList uses = agenda_uses(run, agenda, step->resource);
    FOR_EACH (used, &uses) {
        const char *stamp = "";
        if ((*used)->state == REGISTRATION_RAN)
            stamp = stamp_of(run, *used);
        else if ((*used)->step)
            TRY(load(run, receipts, STAMP, (*used)->step, &stamp));
        buf_printf(&stamps, "%s,", stamp);
    }
    FOR_EACH (claim, &step->claims)
        buf_printf(&claims, "%s %s,", (*claim)->path, digest_text(run, &(*claim)->digest));
    *ret_receipt = text_format(run, "%s %s %s", digest_text(run, &shape), digest_of(run, buf_str(&stamps)),
                               digest_of(run, buf_str(&claims)));
    return 0;
}

void receipts_store(Run *run, const Receipts *receipts, const Step *step)
{
    const char *receipt;
    if (receipts->state)
        warn_unless_stored(run, step->resource,
                           receipt_of(run, receipts, step, &receipt) < 0
                               ? -1
                               : store(run, receipts, RECEIPT, step->resource, receipt, STATE_LAZY));
}

void receipts_void(Run *run, const Receipts *receipts, const Resource *step)
{
    if (receipts->state)
        warn_unless_stored(run, step, store(run, receipts, RECEIPT, step, "", STATE_DURABLE));
}

static int compare_ids(const void *a, const void *b)
{
    int64_t first = ((const LedgerClaim *)a)->id, second = ((const LedgerClaim *)b)->id;
    return (first > second) - (first < second);
}

/* In the order in which the step made them. */
static int take_claims(Run *run, State *state, Step *step)
{
    LedgerClaims *all = map_get(&step->host->caches, LEDGER_CACHE);
    if (!all) {
        all = NEW(run, LedgerClaims);
        TRY(ledger_all_claims(run, state, all));
        if (all->count)
            qsort(all->items, all->count, sizeof *all->items, compare_ids);
        map_set(run, &step->host->caches, LEDGER_CACHE, all);
    }
    Str path = secrets_mask(run, str_from(step->path));
    FOR_EACH (stored, all)
        if (str_is(path, stored->step))
            vec_push(run, &step->claims, &stored->claim);
    return 0;
}

/* Each part of a receipt has its own reason. */
static const char *difference_of(Run *run, const char *stored, const char *due)
{
    static const char *const reasons[] = {"this step has been altered since it last had the value",
                                          "this step has not been applied with the latest value",
                                          "what this step wrote has been undone"};
    StrList before = str_split(run, str_from(stored), STR(" ")),
            now = str_split(run, str_from(due), STR(" "));
    if (before.count != COUNT_OF(reasons))
        return "no earlier run has applied this step";
    for (size_t i = 0; i < COUNT_OF(reasons); i++)
        if (!str_equal(before.items[i], now.items[i]))
            return reasons[i];
    return NULL;
}

int receipts_redeem(Run *run, const Receipts *receipts, Step *step, const char **ret_obstacle)
{
    const char *stored, *due, *obstacle;
    *ret_obstacle = NULL;
    if (!receipts->state)
        return 0;
    TRY(take_claims(run, receipts->state, step));
    TRY(load(run, receipts, RECEIPT, step->resource, &stored));
    TRY(receipt_of(run, receipts, step, &due));
    obstacle = difference_of(run, stored, due);
    FOR_EACH (claim, &step->claims)
        if (!obstacle && !claim_holds(run, *claim))
            obstacle = text_format(run, "'%s' is not as this step left it", (*claim)->path);
    *ret_obstacle = obstacle;
    return 0;
}
