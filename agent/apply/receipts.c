#include "apply/receipts.h"

#include "apply/receipt_store.h"
#include "base/buf.h"
#include "base/log.h"
#include "catalog/registration.h"
#include "state/files/claim.h"

/* The digest, which is empty while it is void, and then each mark after a space. */
#define STAMP "stamp"
/* The three digests, and then one of these two words. */
#define RECEIPT "receipt"
#define WANTED "wanted"
#define UNWANTED "unwanted"

static const char *digest_of(Run *run, Str text)
{
    Digest digest = digest_of_text(text);
    return digest_text(run, &digest);
}

static const char *name_of(Run *run, const Receipts *receipts, const char *kind, const Resource *step)
{
    return text_format(run, "%s %s", kind, digest_of(run, refresh_key_of_target(run, receipts->keys, step)));
}

static int load(Run *run, const Receipts *receipts, const char *kind, const Resource *step,
                const char **ret_text)
{
    return receipt_store_get(run, receipts->state, name_of(run, receipts, kind, step), ret_text);
}

static int store(Run *run, const Receipts *receipts, const char *kind, const Resource *step, Str text,
                 Durability durability)
{
    return receipt_store_set(run, receipts->state, receipts->keys->agenda->host,
                             name_of(run, receipts, kind, step), str_c(run, text), durability);
}

static void warn_unless_stored(Run *run, const Resource *step, int result)
{
    if (result < 0)
        log_warning(run, "%s: cannot record what became of a registered value: %s", resource_label(run, step),
                    error_message(run, error_take(run)).ptr);
}

static const char *shape_of(Run *run, const Receipts *receipts, const Resource *step)
{
    Digest shape = {0};
    shapes_add_step(run, &receipts->keys->agenda->shapes, step, &shape);
    return digest_text(run, &shape);
}

/* Stamps and marks. */

static Str digest_in(const char *stamp)
{
    Str text = str_from(stamp);
    return str_slice(text, 0, MIN_OF(str_find(text, STR(" ")), text.len));
}

static Str marks_in(const char *stamp)
{
    return str_skip(str_from(stamp), digest_in(stamp).len);
}

/* To alter a step takes its mark off. */
static Str mark_of(Run *run, const Receipts *receipts, const Resource *step)
{
    return str_format(run, " %s",
                      digest_of(run, str_from(name_of(run, receipts, shape_of(run, receipts, step), step))));
}

static Str marks_of_users(Run *run, const Receipts *receipts, const Registration *registration)
{
    Buf marks = {.run = run};
    FOR_EACH (step, &receipts->keys->agenda->host->catalog->resources)
        FOR_EACH (used, &(*step)->uses)
            if (*used == registration)
                buf_add(&marks, mark_of(run, receipts, *step));
    return buf_str(&marks);
}

int receipts_void_stamp(Run *run, const Receipts *receipts, const Resource *step)
{
    Registration *registration = step->registration;
    if (registration->voided_stamp)
        return 0;
    if (load(run, receipts, STAMP, step, &registration->voided_stamp) < 0 ||
        store(run, receipts, STAMP, step, marks_of_users(run, receipts, registration), STATE_DURABLE) < 0)
        return error_wrap(run, NO_POS, "cannot record that the registered value is about to change");
    return 0;
}

static Str digest_of_output(Run *run, const Registration *registration)
{
    return str_from(
        digest_of(run, str_format(run, "%d %s %s", registration->status, digest_of(run, registration->out),
                                  digest_of(run, registration->err))));
}

static int store_stamp(Run *run, const Receipts *receipts, const Resource *step, bool has_succeeded)
{
    const Registration *registration = step->registration;
    const char *stamp = registration->voided_stamp;
    if (registration->state == REGISTRATION_RAN && has_succeeded) {
        TRY(load(run, receipts, STAMP, step, &stamp));
        return store(run, receipts, STAMP, step,
                     str_concat(run, digest_of_output(run, registration), marks_in(stamp)), STATE_LAZY);
    }
    if (registration->state == REGISTRATION_RAN || !stamp)
        return 0;
    /* The command has failed, or a refresh has turned out not to run it. */
    return store(run, receipts, STAMP, step, has_succeeded ? str_from(stamp) : marks_in(stamp), STATE_LAZY);
}

void receipts_store_stamp(Run *run, const Receipts *receipts, const Resource *step, bool has_succeeded)
{
    warn_unless_stored(run, step, store_stamp(run, receipts, step, has_succeeded));
}

static int take_marks_off(Run *run, const Receipts *receipts, const Resource *step)
{
    Str mark = mark_of(run, receipts, step);
    FOR_EACH (used, &step->uses) {
        const char *stamp;
        if (!(*used)->step)
            continue;
        TRY(load(run, receipts, STAMP, (*used)->step, &stamp));
        TRY(store(run, receipts, STAMP, (*used)->step, str_replace(run, str_from(stamp), mark, STR("")),
                  STATE_LAZY));
    }
    return 0;
}

int receipts_find_missed(Run *run, const Receipts *receipts, const Resource *step,
                         const Registration **ret_missed)
{
    *ret_missed = NULL;
    FOR_EACH (used, &step->uses) {
        const char *stamp;
        if (!(*used)->step || (*used)->state != REGISTRATION_NOT_RUN)
            continue;
        TRY(load(run, receipts, STAMP, (*used)->step, &stamp));
        if (str_contains(marks_in(stamp), mark_of(run, receipts, step)))
            *ret_missed = *used;
    }
    return 0;
}

/* Receipts. */

static int digests_of(Run *run, const Receipts *receipts, const Step *step, Str *ret_digests)
{
    Buf stamps = {.run = run}, claims = {.run = run};
    RegistrationList uses = agenda_uses(run, receipts->keys->agenda, step->resource);
    FOR_EACH (used, &uses) {
        const char *stamp = "";
        bool has_run = (*used)->state == REGISTRATION_RAN;
        if (!has_run && (*used)->step)
            TRY(load(run, receipts, STAMP, (*used)->step, &stamp));
        buf_add(&stamps, has_run ? digest_of_output(run, *used) : digest_in(stamp));
        buf_add_char(&stamps, ',');
    }
    FOR_EACH (claim, &step->claims)
        buf_printf(&claims, "%s %s,", (*claim)->path, digest_text(run, &(*claim)->digest));
    *ret_digests = str_format(run, "%s %s %s", shape_of(run, receipts, step->resource),
                              digest_of(run, buf_str(&stamps)), digest_of(run, buf_str(&claims)));
    return 0;
}

static int store_receipt(Run *run, const Receipts *receipts, const Step *step, bool was_wanted)
{
    Str digests;
    TRY(digests_of(run, receipts, step, &digests));
    TRY(store(run, receipts, RECEIPT, step->resource,
              str_format(run, "%.*s %s", STR_ARG(digests), was_wanted ? WANTED : UNWANTED), STATE_LAZY));
    receipt_store_set_claims(run, step);
    return take_marks_off(run, receipts, step->resource);
}

void receipts_store(Run *run, const Receipts *receipts, const Step *step, bool was_wanted)
{
    warn_unless_stored(run, step->resource, store_receipt(run, receipts, step, was_wanted));
}

void receipts_void(Run *run, const Receipts *receipts, const Resource *step)
{
    warn_unless_stored(run, step, store(run, receipts, RECEIPT, step, STR(""), STATE_DURABLE));
}

/* Each digest of a receipt has its own reason. */
static Redemption compare(Run *run, const char *receipt, Str digests)
{
    static const char *const reasons[] = {
        "this step has been altered since it last had the value",
        "this step has not been applied with the latest value",
        "what this step wrote has been undone, or the run that wrote it was cut short"};
    StrList before = str_split(run, str_from(receipt), STR(" ")), now = str_split(run, digests, STR(" "));
    if (before.count != COUNT_OF(reasons) + 1)
        return (Redemption){.obstacle = "no earlier run has applied this step"};
    for (size_t i = 0; i < COUNT_OF(reasons); i++)
        if (!str_equal(before.items[i], now.items[i]))
            return (Redemption){.obstacle = reasons[i]};
    return (Redemption){.was_wanted = str_is(before.items[COUNT_OF(reasons)], WANTED)};
}

int receipts_redeem(Run *run, const Receipts *receipts, Step *step, Redemption *ret_redemption)
{
    const char *receipt;
    Str digests;
    TRY(receipt_store_get_claims(run, receipts->state, step));
    TRY(load(run, receipts, RECEIPT, step->resource, &receipt));
    TRY(digests_of(run, receipts, step, &digests));
    Redemption found = compare(run, receipt, digests);
    FOR_EACH (claim, &step->claims)
        if (!found.obstacle && !claim_holds(run, *claim))
            found.obstacle = text_format(run, "'%s' is not as this step left it", (*claim)->path);
    *ret_redemption = found;
    return 0;
}
