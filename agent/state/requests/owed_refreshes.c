#include "state/requests/owed_refreshes.h"
#include "sys/content.h"

#include <assert.h>

int owed_refreshes_load(Run *run, State *state, OwedRefreshes *ret_refreshes)
{
    Rows rows;
    TRY(state_query(run, state, &rows, "SELECT cause, target, class, done FROM owed_refreshes"));
    OwedRefreshes refreshes = {0};
    FOR_EACH (row, &rows)
        vec_push(run, &refreshes,
                 (OwedRefresh){.cause = (*row)[0].text,
                               .target = (*row)[1].text,
                               .class = (*row)[2].text,
                               .state = (RefreshState)(*row)[3].integer});
    *ret_refreshes = refreshes;
    return 0;
}

int owed_refreshes_put(Run *run, State *state, const OwedRefreshes *refreshes)
{
    assert(state_in_transaction(state));
    Map relieved = {0};
    FOR_EACH (refresh, refreshes) {
        if (refresh->state == REFRESH_MOVED) {
            TRY(state_execute(run, state, "DELETE FROM owed_refreshes WHERE cause = ? AND target = ?",
                              SQL_BLOB(refresh->cause), SQL_BLOB(refresh->target)));
            continue;
        }
        TRY(state_execute(run, state,
                          "REPLACE INTO owed_refreshes (cause, target, class, done) VALUES (?, ?, ?, ?)",
                          SQL_BLOB(refresh->cause), SQL_BLOB(refresh->target), SQL_BLOB(refresh->class),
                          SQL_INT(refresh->state)));
        if (refresh->state == REFRESH_DONE)
            map_set(run, &relieved, refresh->cause, NULL);
    }
    /* As a plain condition, the test would have SQLite visit each of the cause's rows. */
    FOR_EACH (cause, &relieved)
        TRY(state_execute(run, state,
                          "DELETE FROM owed_refreshes WHERE cause = (SELECT ?1 WHERE NOT EXISTS"
                          " (SELECT 1 FROM owed_refreshes WHERE cause = ?1 AND done != ?2))",
                          SQL_BLOB(cause->key), SQL_INT(REFRESH_DONE)));
    return 0;
}

int owed_refreshes_forget_done(Run *run, State *state, Str cause)
{
    TRY(state_execute(run, state, "DELETE FROM owed_refreshes WHERE cause = ? AND done = ?", SQL_BLOB(cause),
                      SQL_INT(REFRESH_DONE)));
    return 0;
}

int owed_refreshes_load_causeless(Run *run, State *state, CauselessRefreshes *ret_owed)
{
    Rows rows;
    TRY(state_query(run, state, &rows, "SELECT label FROM refreshes"));
    CauselessRefreshes owed = {0};
    FOR_EACH (row, &rows)
        map_set(run, &owed.digests, (*row)->text, NULL);
    *ret_owed = owed;
    return 0;
}

bool owed_refreshes_has_causeless(const CauselessRefreshes *owed, Str path)
{
    if (owed->digests.count == 0)
        return false;
    Digest digest = digest_of_text(path);
    return map_has(&owed->digests, digest_bytes(&digest));
}

int owed_refreshes_remove_causeless(Run *run, State *state, Str path)
{
    Digest digest = digest_of_text(path);
    TRY(state_execute(run, state, "DELETE FROM refreshes WHERE label = ?", SQL_BLOB(digest_bytes(&digest))));
    return 0;
}
