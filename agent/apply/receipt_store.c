#include "apply/receipt_store.h"

#include "base/log.h"
#include "base/secrets.h"
#include "state/files/ledger.h"

#include <stdlib.h>
#include <string.h>

#define PREFIX "registered "
#define LEDGER_CACHE STR("receipts")

/* It lasts from a rehearsal's first run to its second. */
static struct {
    Run memory;
    Map texts;
    LedgerClaims claims;
} copy;

static int compare_ids(const void *a, const void *b)
{
    int64_t first = ((const LedgerClaim *)a)->id, second = ((const LedgerClaim *)b)->id;
    return (first > second) - (first < second);
}

static int read_claims(Run *run, State *state, LedgerClaims *claims)
{
    TRY(ledger_all_claims(run, state, claims));
    if (claims->count)
        qsort(claims->items, claims->count, sizeof *claims->items, compare_ids);
    return 0;
}

static void copy_text(Str name, Str text)
{
    map_set(&copy.memory, &copy.texts, str_copy(&copy.memory, name), (void *)str_c(&copy.memory, text));
}

static void copy_claim(Str step, Claim claim)
{
    Run *memory = &copy.memory;
    claim.path = text_format(memory, "%s", claim.path);
    claim.real_path = claim.real_path ? text_format(memory, "%s", claim.real_path) : NULL;
    claim.selector = str_copy(memory, claim.selector);
    vec_push(memory, &copy.claims, (LedgerClaim){.claim = claim, .step = str_copy(memory, step).ptr});
}

static int copy_state(Run *run, const Config *config)
{
    State *state;
    Rows rows = {0};
    LedgerClaims claims = {0};
    int found = state_open_existing(run, config, STATE_TO_READ, &state);
    if (found <= 0)
        return found;
    TRY(state_query(run, state, &rows, "SELECT name, value FROM settings WHERE name GLOB '" PREFIX "*'"));
    FOR_EACH (row, &rows)
        copy_text((*row)[0].text, (*row)[1].text);
    if (rows.count)
        TRY(read_claims(run, state, &claims));
    FOR_EACH (stored, &claims)
        copy_claim(str_from(stored->step), stored->claim);
    return 0;
}

void receipt_store_copy(Run *run, const Config *config)
{
    /* The database is closed with it, before the rehearsal forks. */
    AUTO_RUN Run reading = {0};
    if (copy_state(&reading, config) < 0)
        log_warning(run, "what earlier runs did with registered values is not known: %s",
                    error_line(&reading, error_take(&reading)).ptr);
}

int receipt_store_get(Run *run, State *state, const char *name, const char **ret_text)
{
    const char *key = text_format(run, PREFIX "%s", name), *text = map_get(&copy.texts, str_from(key));
    if (state)
        TRY(state_get(run, state, key, &text));
    *ret_text = text ?: "";
    return 0;
}

int receipt_store_set(Run *run, State *state, const Host *host, const char *name, const char *text,
                      Durability durability)
{
    const char *key = text_format(run, PREFIX "%s", name), *stored;
    TRY(receipt_store_get(run, state, name, &stored));
    if (strcmp(stored, text) == 0)
        return 0;
    if (host->is_rehearsal)
        copy_text(str_from(key), str_copy(&copy.memory, str_from(text)));
    if (!state)
        return 0;
    AUTO_ROLLBACK Transaction transaction = {0};
    TRY(state_begin(run, state, durability, &transaction));
    TRY(state_set(run, state, key, text));
    return state_commit(run, &transaction);
}

/* As the ledger has it. */
static Str path_of(Run *run, const Step *step)
{
    return secrets_mask(run, str_from(step->path));
}

int receipt_store_get_claims(Run *run, State *state, Step *step)
{
    LedgerClaims *all = state ? map_get(&step->host->caches, LEDGER_CACHE) : &copy.claims;
    if (!all) {
        all = NEW(run, LedgerClaims);
        TRY(read_claims(run, state, all));
        map_set(run, &step->host->caches, LEDGER_CACHE, all);
    }
    Str path = path_of(run, step);
    FOR_EACH (stored, all) {
        if (!str_is(path, stored->step))
            continue;
        Claim *claim = NEW(run, Claim);
        *claim = stored->claim;
        vec_push(run, &step->claims, claim);
    }
    return 0;
}

void receipt_store_set_claims(Run *run, const Step *step)
{
    if (!step->host->is_rehearsal)
        return;
    Str path = path_of(run, step);
    size_t kept = 0;
    FOR_EACH (stored, &copy.claims)
        if (!str_is(path, stored->step))
            copy.claims.items[kept++] = *stored;
    copy.claims.count = kept;
    FOR_EACH (claim, &step->claims)
        copy_claim(path, **claim);
}
