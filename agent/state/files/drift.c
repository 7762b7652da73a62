#include "state/files/drift.h"

int drift_load(Run *run, State *state, Baseline *ret_baseline)
{
    /* In this order, a run that ends in between is at worst looked up in its journal for nothing. */
    Baseline baseline;
    TRY(ledger_get_run(run, state, &baseline.run));
    TRY(ledger_all_claims(run, state, &baseline.claims));
    *ret_baseline = baseline;
    return 0;
}

/* A change is in the journal before it is made. So journals that are read after the file was looked at have
 * all that can explain it; they are read again only if they have grown. */
static int read_journals(Run *run, DriftCheck *check)
{
    RunNumbers numbers;
    uint64_t size = 0;
    TRY(journal_list(run, check->config, &numbers));
    FOR_EACH (number, &numbers)
        if (*number > check->baseline->run)
            size += journal_size(run, check->config, *number);
    if (size == check->journals_size)
        return 0;

    check->journals_size = size;
    check->journals.count = 0;
    FOR_EACH (number, &numbers) {
        Journal journal;
        int found = *number > check->baseline->run ? journal_read(run, check->config, *number, &journal) : 0;
        TRY(found);
        if (found && journal.files.count > 0)
            vec_push(run, &check->journals, journal);
    }
    return 0;
}

static bool explains(const FileHistory *history, const Claim *claim, const Version *now)
{
    bool replaced = false;
    FOR_EACH (change, history) {
        if (change->flags & RECORD_DRIFTED)
            return false;
        replaced |= change->flags & RECORD_REPLACES;
    }
    /* A change of mode says nothing of the content. */
    return file_history_explains(history, now, false) &&
           (replaced || !(claim->aspects & CLAIM_CONTENT) || now->kind != FILE_REGULAR ||
            digest_equal(&now->digest, &claim->digest));
}

/* 1 if a journal accounts for the file as it is. */
static int is_own_write(Run *run, DriftCheck *check, const Claim *claim)
{
    TRY(read_journals(run, check));
    FOR_EACH (journal, &check->journals) {
        const FileHistory *history = map_get(&journal->files, str_from(claim->real_path));
        Version now;
        FileState state;
        if (!history)
            continue;
        TRY(version_observe(run, claim->real_path, &now, &state));
        if (explains(history, claim, &now))
            return 1;
    }
    return 0;
}

StrList drift_differences(Run *run, DriftCheck *check, const Claim *claim)
{
    Claim observed;
    StrList differences = {0};
    claim_hide_path(run, claim);
    if (claim_observe_with(run, &check->reader, claim, &observed) < 0) {
        vec_push(run, &differences, error_message(run, error_take(run)));
        return differences;
    }
    differences = claim_differences(run, claim, &observed);
    int own = differences.count > 0 ? is_own_write(run, check, claim) : 0;
    if (own < 0)
        error_take(run);
    return own > 0 ? (StrList){0} : differences;
}
