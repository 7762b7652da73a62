#include "state/requests/owed_refreshes.h"
#include "sys/content.h"

int owed_refreshes_load(Run *run, State *state, OwedRefreshes *ret_owed)
{
    Rows rows;
    TRY(state_query(run, state, &rows, "SELECT label FROM refreshes"));
    OwedRefreshes owed = {0};
    FOR_EACH (row, &rows)
        map_set(run, &owed.digests, (*row)->text, NULL);
    *ret_owed = owed;
    return 0;
}

bool owed_refreshes_has(const OwedRefreshes *owed, Str path)
{
    if (owed->digests.count == 0)
        return false;
    Digest digest = digest_of_text(path);
    return map_has(&owed->digests, digest_bytes(&digest));
}

int owed_refreshes_add(Run *run, State *state, const StrList *paths)
{
    AUTO_ROLLBACK Transaction transaction = {0};
    TRY(state_begin(run, state, STATE_DURABLE, &transaction));
    FOR_EACH (path, paths) {
        Digest digest = digest_of_text(*path);
        TRY(state_execute(run, state, "INSERT OR IGNORE INTO refreshes VALUES (?)",
                          SQL_BLOB(digest_bytes(&digest))));
    }
    return state_commit(run, &transaction);
}

int owed_refreshes_remove(Run *run, State *state, Str path)
{
    AUTO_ROLLBACK Transaction transaction = {0};
    Digest digest = digest_of_text(path);
    TRY(state_begin(run, state, STATE_LAZY, &transaction));
    TRY(state_execute(run, state, "DELETE FROM refreshes WHERE label = ?", SQL_BLOB(digest_bytes(&digest))));
    return state_commit(run, &transaction);
}
