#include "state/requests/inbox.h"

int inbox_add(Run *run, State *state, const char *fleet, const InboxItem *item)
{
    TRY(state_execute(run, state, "INSERT INTO inbox VALUES (NULL, ?, ?, ?, ?, ?)", SQL_TEXT(fleet),
                      SQL_TEXT(item->id), SQL_TEXT(item->asker), SQL_INT(item->round),
                      SQL_STR(item->envelope)));
    return 0;
}

int inbox_list(Run *run, State *state, const char *fleet, int64_t count, InboxItems *ret_items)
{
    Rows rows;
    InboxItems items = {0};
    TRY(state_query(
        run, state, &rows,
        "SELECT number, id, asker, round, envelope FROM inbox WHERE fleet = ? ORDER BY number LIMIT ?",
        SQL_TEXT(fleet), SQL_INT(count)));
    FOR_EACH (each, &rows) {
        const Cell *row = *each;
        vec_push(run, &items,
                 (InboxItem){.number = row[0].integer,
                             .id = row[1].text.ptr,
                             .asker = row[2].text.ptr,
                             .round = row[3].integer,
                             .envelope = row[4].text});
    }
    *ret_items = items;
    return 0;
}

int inbox_length(Run *run, State *state, const char *fleet, int64_t *ret_length)
{
    const Cell *row;
    TRY(state_query_row(run, state, &row, "SELECT count(*) FROM inbox WHERE fleet = ?", SQL_TEXT(fleet)));
    *ret_length = row[0].integer;
    return 0;
}

int inbox_remove(Run *run, State *state, int64_t number)
{
    TRY(state_execute(run, state, "DELETE FROM inbox WHERE number = ?", SQL_INT(number)));
    return 0;
}

int inbox_remove_request(Run *run, State *state, const char *id, const char *asker)
{
    return state_execute(run, state, "DELETE FROM inbox WHERE id = ? AND asker = ifnull(?, asker)",
                         SQL_TEXT(id), SQL_TEXT(asker));
}
