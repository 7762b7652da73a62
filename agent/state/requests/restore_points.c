#include "state/requests/restore_points.h"
#include "state/cells.h"
#include "state/requests/demands.h"
#include "state/requests/seen.h"

#define SELECT_POINTS                                                                                        \
    "SELECT request, id, asker, config_uuid, classes, stage, covers_target, earlier_target, site,"           \
    " earlier_site, settled, run, has_changed, earlier_applied, newcomers FROM restore_points"

bool restore_point_is_due(const Request *request)
{
    return request->number && request->signer && request->purpose == PURPOSE_APPLY && !request->dry_run;
}

int restore_points_add(Run *run, State *state, const Request *request, const char *id, const char *asker)
{
    const char *target;
    TRY(state_get(run, state, "config_target", &target));
    TRY(state_execute(
        run, state,
        "REPLACE INTO restore_points VALUES (?, ?, ?, ?, ?, ?, 1, ?, NULL, NULL, NULL, 0, 0, NULL, NULL)",
        SQL_INT(request->number), SQL_TEXT(id), SQL_TEXT(asker), SQL_TEXT(request->config_uuid),
        SQL_STR(cells_join(run, &request->classes)), SQL_INT(RESTORE_WAITING), SQL_TEXT(target)));
    return 0;
}

int restore_points_lose_target(Run *run, State *state)
{
    TRY(state_execute(run, state, "UPDATE restore_points SET covers_target = 0 WHERE covers_target"));
    return 0;
}

static RestorePoint read_point(Run *run, const Cell *row)
{
    return (RestorePoint){.request = row[0].integer,
                          .id = row[1].text.ptr,
                          .asker = row[2].text.ptr,
                          .config_uuid = row[3].text.ptr,
                          .classes = cells_split(run, row[4].text),
                          .stage = (RestoreStage)row[5].integer,
                          .covers_target = row[6].integer,
                          .earlier_target = row[7].text.ptr,
                          .site = row[8].text.ptr,
                          .earlier_site = row[9].text.ptr,
                          .settled = cells_split(run, row[10].text),
                          .run = row[11].integer,
                          .has_changed = row[12].integer,
                          .earlier_applied = row[13].text.ptr,
                          .newcomers = cells_split(run, row[14].text)};
}

int restore_points_get(Run *run, State *state, int64_t request, RestorePoint *ret_point)
{
    const Cell *row;
    int found = state_query_row(run, state, &row, SELECT_POINTS " WHERE request = ?", SQL_INT(request));
    if (found > 0)
        *ret_point = read_point(run, row);
    return found;
}

int restore_points_list(Run *run, State *state, RestorePoints *ret_points)
{
    Rows rows;
    RestorePoints points = {0};
    TRY(state_query(run, state, &rows, SELECT_POINTS " ORDER BY request"));
    FOR_EACH (row, &rows)
        vec_push(run, &points, read_point(run, *row));
    *ret_points = points;
    return 0;
}

int restore_points_remove(Run *run, State *state, int64_t request)
{
    TRY(state_execute(run, state, "DELETE FROM restore_points WHERE request = ?", SQL_INT(request)));
    return demands_forget_past(run, state, request);
}

static int forget_oldest(Run *run, State *state)
{
    Rows rows;
    TRY(state_query(run, state, &rows,
                    SELECT_POINTS " WHERE stage != ? ORDER BY request DESC LIMIT -1 OFFSET ?",
                    SQL_INT(RESTORE_WAITING), SQL_INT(RESTORE_POINTS_MAX)));
    FOR_EACH (row, &rows) {
        RestorePoint point = read_point(run, *row);
        if (point.stage != RESTORE_UNDONE)
            TRY(seen_note_forgotten(run, state, point.id));
        TRY(restore_points_remove(run, state, point.request));
    }
    return 0;
}

/* As they would be without the requests that wait. */
static int list_settled(Run *run, State *state, StrList *ret_names)
{
    Demands demands;
    StrList names = {0};
    TRY(demands_list_lowest(run, state, &demands));
    FOR_EACH (demand, &demands)
        if (demand->state == DEMAND_SUCCEEDED)
            vec_push(run, &names, demand->name);
    *ret_names = names;
    return 0;
}

int restore_points_begin(Run *run, State *state, int64_t request, const char *site, const char *earlier_site)
{
    StrList settled;
    const char *applied;
    TRY(list_settled(run, state, &settled));
    TRY(state_get(run, state, "config_applied", &applied));
    int begins = state_execute(run, state,
                               "UPDATE restore_points SET stage = ?, site = ?, earlier_site = ?, settled = ?,"
                               " earlier_applied = ? WHERE request = ? AND stage = ?",
                               SQL_INT(RESTORE_BEGUN), SQL_TEXT(site), SQL_TEXT(site ? earlier_site : NULL),
                               SQL_STR(cells_join(run, &settled)), SQL_TEXT(applied), SQL_INT(request),
                               SQL_INT(RESTORE_WAITING));
    if (begins <= 0)
        return begins;
    TRY(demands_make_past(run, state, request));
    return forget_oldest(run, state);
}

int restore_points_note_newcomers(Run *run, State *state, int64_t request, const StrList *classes)
{
    TRY(state_execute(run, state, "UPDATE restore_points SET newcomers = ? WHERE request = ?",
                      SQL_STR(cells_join(run, classes)), SQL_INT(request)));
    return 0;
}

int restore_points_end(Run *run, State *state, int64_t request, int64_t run_number)
{
    TRY(state_execute(
        run, state,
        "UPDATE restore_points SET run = ?1,"
        " has_changed = EXISTS (SELECT 1 FROM runs WHERE number = ?1 AND changed) WHERE request = ?2",
        SQL_INT(run_number), SQL_INT(request)));
    return 0;
}

int restore_points_set_stage(Run *run, State *state, int64_t request, RestoreStage stage)
{
    TRY(state_execute(run, state, "UPDATE restore_points SET stage = ? WHERE request = ?", SQL_INT(stage),
                      SQL_INT(request)));
    return 0;
}

int restore_points_return_target(Run *run, State *state, int64_t request)
{
    RestorePoint point = {0};
    const Cell *later;
    TRY(restore_points_get(run, state, request, &point));
    int is_covered =
        state_query_row(run, state, &later,
                        "SELECT request FROM restore_points WHERE request > ? AND stage < ? ORDER BY request",
                        SQL_INT(request), SQL_INT(RESTORE_UNDOING));
    TRY(is_covered);
    if (!point.covers_target)
        return 0;
    if (!is_covered)
        return state_set(run, state, "config_target", point.earlier_target);
    TRY(state_execute(run, state, "UPDATE restore_points SET earlier_target = ? WHERE request = ?",
                      SQL_TEXT(point.earlier_target), *later));
    return 0;
}

int restore_points_sites(Run *run, State *state, TextList *ret_digests)
{
    Rows rows;
    TextList digests = {0};
    TRY(state_query(run, state, &rows,
                    "SELECT earlier_site FROM restore_points WHERE earlier_site != site AND stage != ?"
                    " GROUP BY earlier_site ORDER BY max(request) DESC LIMIT ?",
                    SQL_INT(RESTORE_UNDONE), SQL_INT(RESTORE_SITES_MAX)));
    FOR_EACH (row, &rows)
        vec_push(run, &digests, (*row)->text.ptr);
    *ret_digests = digests;
    return 0;
}
