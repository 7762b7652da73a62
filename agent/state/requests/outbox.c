#include "state/requests/outbox.h"

int outbox_add(Run *run, State *state, const char *transport, const json_t *report)
{
    TRY(state_execute(run, state, "INSERT INTO outbox VALUES (NULL, ?, ?)", SQL_TEXT(transport),
                      SQL_STR(json_to_str(run, report, JSON_COMPACT))));
    return 0;
}

int outbox_next(Run *run, State *state, const char *transport, int64_t after, Letter *ret_letter)
{
    const Cell *row;
    int found = state_query_row(
        run, state, &row,
        "SELECT number, report FROM outbox WHERE number > ? AND transport = ? ORDER BY 1 LIMIT 1",
        SQL_INT(after), SQL_TEXT(transport));
    if (found > 0)
        *ret_letter = (Letter){row[0].integer, row[1].text};
    return found;
}

int outbox_remove(Run *run, State *state, const char *transport, int64_t number)
{
    AUTO_ROLLBACK Transaction transaction = {0};
    TRY(state_begin(run, state, STATE_LAZY, &transaction));
    TRY(state_execute(run, state, "DELETE FROM outbox WHERE number = ? AND transport = ?", SQL_INT(number),
                      SQL_TEXT(transport)));
    return state_commit(run, &transaction);
}
