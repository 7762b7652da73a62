#include "state/requests/seen.h"
#include "base/clock.h"

#define STANDING_COLUMNS "name, id, issued, matched, rounds, state, reason"

int seen_note(Run *run, State *state, const char *id, int64_t expires_ms)
{
    /* Both the clock and a signed request must say that the time has passed, so neither alone wipes it. */
    int64_t past = MIN_OF(clock_wall_ms(), expires_ms) - SEEN_MEMORY_MS;
    TRY(state_execute(run, state, "DELETE FROM seen_orders WHERE expires < ?", SQL_INT(past)));
    return state_execute(run, state, "INSERT OR IGNORE INTO seen_orders VALUES (?, ?)", SQL_TEXT(id),
                         SQL_INT(expires_ms));
}

int seen_has(Run *run, State *state, const char *id)
{
    const Cell *row;
    return state_query_row(run, state, &row, "SELECT 1 FROM seen_orders WHERE id = ?", SQL_TEXT(id));
}

/* No request's id has a space, so none is taken for this note or for a cancellation. */
static const char *forgotten_id(Run *run, const char *id)
{
    return text_format(run, "%s forgotten", id);
}

/* Not by seen_note, where the clock alone would then decide what is wiped. */
static int put_note(Run *run, State *state, const char *note, int64_t expires_ms)
{
    TRY(state_execute(run, state, "REPLACE INTO seen_orders VALUES (?, ?)", SQL_TEXT(note),
                      SQL_INT(MAX_OF(clock_wall_ms(), expires_ms))));
    return 0;
}

int seen_note_forgotten(Run *run, State *state, const char *id)
{
    return put_note(run, state, forgotten_id(run, id), 0);
}

int seen_is_forgotten(Run *run, State *state, const char *id)
{
    return seen_has(run, state, forgotten_id(run, id));
}

static const char *cancellation_id(Run *run, const char *id, const char *key)
{
    return text_format(run, "%s cancelled %s", id, key ?: "");
}

int seen_cancel(Run *run, State *state, const char *id, const char *key, int64_t expires_ms)
{
    return put_note(run, state, cancellation_id(run, id, key), expires_ms);
}

int seen_is_cancelled(Run *run, State *state, const char *id, const char *key)
{
    const Cell *row;
    return state_query_row(run, state, &row, "SELECT 1 FROM seen_orders WHERE id IN (?, ?)",
                           SQL_TEXT(cancellation_id(run, id, NULL)), SQL_TEXT(cancellation_id(run, id, key)));
}

static StandingPart read_part(const Cell *row)
{
    return (StandingPart){.name = row[0].text.ptr,
                          .id = row[1].text.ptr,
                          .issued_ms = row[2].integer,
                          .matched = row[3].integer,
                          .rounds = row[4].integer,
                          .state = row[5].text.ptr,
                          .reason = row[6].text.ptr};
}

int seen_get_standing(Run *run, State *state, const char *fleet, const char *name, StandingPart *ret_part)
{
    const Cell *row;
    int found = state_query_row(
        run, state, &row, "SELECT " STANDING_COLUMNS " FROM standing_orders WHERE fleet = ? AND name = ?",
        SQL_TEXT(fleet), SQL_TEXT(name));
    if (found > 0)
        *ret_part = read_part(row);
    return found;
}

int seen_put_standing(Run *run, State *state, const char *fleet, const StandingPart *part)
{
    TRY(state_execute(run, state, "REPLACE INTO standing_orders VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                      SQL_TEXT(fleet), SQL_TEXT(part->name), SQL_TEXT(part->id), SQL_INT(part->issued_ms),
                      SQL_INT(part->matched), SQL_INT(part->rounds), SQL_TEXT(part->state),
                      SQL_TEXT(part->reason)));
    return 0;
}

int seen_set_outcome(Run *run, State *state, const char *id, const char *outcome, const char *reason)
{
    TRY(state_execute(run, state, "UPDATE standing_orders SET state = ?, reason = ? WHERE id = ?",
                      SQL_TEXT(outcome), SQL_TEXT(reason), SQL_TEXT(id)));
    return 0;
}

int seen_list_matched(Run *run, State *state, const char *fleet, StandingParts *ret_parts)
{
    Rows rows;
    StandingParts parts = {0};
    TRY(state_query(run, state, &rows,
                    "SELECT " STANDING_COLUMNS " FROM standing_orders WHERE fleet = ? AND matched",
                    SQL_TEXT(fleet)));
    FOR_EACH (row, &rows)
        vec_push(run, &parts, read_part(*row));
    *ret_parts = parts;
    return 0;
}
