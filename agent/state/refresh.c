#include "state/refresh.h"

int refresh_list(Run *run, State *state, StrList *ret_labels)
{
    Rows rows;
    TRY(state_query(run, state, &rows, "SELECT label FROM refreshes"));
    StrList labels = {0};
    FOR_EACH (row, &rows)
        vec_push(run, &labels, (*row)->text);
    *ret_labels = labels;
    return 0;
}

int refresh_add(Run *run, State *state, const StrList *labels)
{
    AUTO_ROLLBACK Transaction transaction = {0};
    TRY(state_begin(run, state, STATE_DURABLE, &transaction));
    FOR_EACH (label, labels)
        TRY(state_execute(run, state, "INSERT OR IGNORE INTO refreshes VALUES (?)", SQL_BLOB(*label)));
    return state_commit(run, &transaction);
}

int refresh_remove(Run *run, State *state, Str label)
{
    AUTO_ROLLBACK Transaction transaction = {0};
    TRY(state_begin(run, state, STATE_LAZY, &transaction));
    TRY(state_execute(run, state, "DELETE FROM refreshes WHERE label = ?", SQL_BLOB(label)));
    return state_commit(run, &transaction);
}
