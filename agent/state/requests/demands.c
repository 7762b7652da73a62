/* A demand is a row of `demands` and one of `placements`. An agent of format 1 writes only the first, so a
 * row of the second counts only while both name the same data. */
#include "state/requests/demands.h"
#include "base/buf.h"
#include "state/cells.h"
#include "sys/content.h"
#include "sys/inputs.h"

/* The last column says that a request of format 1 has had its run, and the one before it that there was a
 * request: from the queue, or as a run with a config uuid. */
#define SELECT_DEMANDS                                                                                       \
    "SELECT d.class, d.state, d.since, d.reason, d.request, d.after_run, d.reboot_from, d.hieradata, "       \
    "p.origin,"                                                                                              \
    " p.asked, p.source, p.after_request, p.doubted_by, p.ready_boot, p.inputs, p.input_list, p.shapes,"     \
    " p.disturbed_boot, p.in_place, p.entry_shapes, p.may_be_purged,"                                        \
    " iif(p.origin IS NULL,"                                                                                 \
    " d.request OR EXISTS (SELECT 1 FROM runs WHERE number = d.after_run + 1 AND config_uuid NOT NULL), 0)," \
    " iif(p.origin IS NULL, NOT EXISTS (SELECT 1 FROM requests WHERE number = d.request AND state < 2), 0)"  \
    " FROM demands d LEFT JOIN placements p ON p.class = d.class AND p.hieradata = d.hieradata"

/* The same columns, and then the request. */
#define SELECT_EARLIER                                                                                       \
    "SELECT class, state, since, reason, request, after_run, reboot_from, NULL, origin, asked, source,"      \
    " after_request, doubted_by, ready_boot, inputs, input_list, shapes, disturbed_boot, in_place,"          \
    " entry_shapes, may_be_purged, covered_by FROM earlier_demands"

static const Str field_end = {"", 1};

static Str pack_shapes(Run *run, const Map *shapes)
{
    Buf packed = {.run = run};
    FOR_EACH (shape, shapes)
        buf_printf(&packed, "%.*s%c%s%c", STR_ARG(shape->key), 0, (const char *)shape->value, 0);
    return buf_str(&packed);
}

static Map unpack_shapes(Run *run, Str packed)
{
    Map shapes = {0};
    Str name, shape;
    while (str_cut(packed, field_end, &name, &packed) && str_cut(packed, field_end, &shape, &packed))
        map_set(run, &shapes, name, shape.ptr);
    return shapes;
}

static void read_format_1(Run *run, const Cell *row, Demand *demand)
{
    demand->origin = origin_from_format_1(run, row[7].text);
    demand->after_request = demand->request;
    if (row[21].integer)
        vec_push(run, &demand->asked, demand->name);
    if (demand->state == DEMAND_SUCCEEDED)
        demand->ready_boot = "";
    else if (!demand->reason && row[22].integer)
        demand->ready_boot = demand->reboot_from;
}

static Demand read_demand(Run *run, const Cell *row)
{
    Demand demand = {
        .name = row[0].text,
        .state = (DemandState)row[1].integer,
        .since_ms = row[2].integer,
        .reason = row[3].text.ptr,
        .request = row[4].integer,
        .after_run = row[5].integer,
        .reboot_from = row[6].text.ptr,
        .origin = origin_unpack(run, row[8].text),
        .asked = cells_split(run, row[9].text),
        .source = row[10].text.ptr,
        .after_request = row[11].integer,
        .doubted_by = row[12].integer,
        .may_be_purged = row[20].integer,
        .ready_boot = row[13].text.ptr,
        .disturbed_boot = row[17].text.ptr,
        .is_in_place = row[18].integer,
        .entry_shapes = unpack_shapes(run, row[19].text),
        .inputs = row[14].text.ptr,
        .input_list = row[15].text.ptr,
        .shapes = unpack_shapes(run, row[16].text),
    };
    if (row[8].kind == CELL_NULL)
        read_format_1(run, row, &demand);
    return demand;
}

bool demand_answers_for(const Demand *demand, Str class)
{
    return str_equal(demand->name, class) || map_has(&demand->shapes, class) ||
           map_has(&demand->entry_shapes, class);
}

int demands_get(Run *run, State *state, Str name, Demand *ret_demand)
{
    const Cell *row;
    int found = state_query_row(run, state, &row, SELECT_DEMANDS " WHERE d.class = ?", SQL_STR(name));
    if (found > 0)
        *ret_demand = read_demand(run, row);
    return found;
}

/* Those in the state `last` or an earlier one. */
static int list_up_to(Run *run, State *state, DemandState last, Demands *ret_demands)
{
    /* Often there is none, and this spares the longer query. */
    const Cell *any;
    int found =
        state_query_row(run, state, &any, "SELECT 1 FROM demands WHERE state <= ? LIMIT 1", SQL_INT(last));
    TRY(found);
    Rows rows = {0};
    if (found)
        TRY(state_query(run, state, &rows,
                        SELECT_DEMANDS " WHERE d.state <= ? ORDER BY d.reason IS NULL, d.since, d.class",
                        SQL_INT(last)));
    Demands demands = {0};
    FOR_EACH (row, &rows)
        vec_push(run, &demands, read_demand(run, *row));
    *ret_demands = demands;
    return 0;
}

int demands_list(Run *run, State *state, Demands *ret_demands)
{
    return list_up_to(run, state, DEMAND_SUCCEEDED, ret_demands);
}

int demands_list_owed(Run *run, State *state, Demands *ret_demands)
{
    return list_up_to(run, state, DEMAND_OWED, ret_demands);
}

static void add_earlier(Run *run, const Rows *rows, Demands *demands)
{
    FOR_EACH (row, rows) {
        Demand demand = read_demand(run, *row);
        demand.covered_by = (*row)[21].integer;
        vec_push(run, demands, demand);
    }
}

int demands_list_with_covered(Run *run, State *state, Demands *ret_demands)
{
    const Cell *any;
    int found = state_query_row(run, state, &any, "SELECT 1 FROM earlier_demands WHERE NOT is_past LIMIT 1");
    TRY(found);
    Rows rows = {0};
    if (found)
        TRY(state_query(run, state, &rows, SELECT_EARLIER " WHERE NOT is_past AND state != ?",
                        SQL_INT(DEMAND_WAIVED)));
    TRY(demands_list(run, state, ret_demands));
    add_earlier(run, &rows, ret_demands);
    return 0;
}

int demands_list_lowest(Run *run, State *state, Demands *ret_demands)
{
    Rows covered, present;
    Demands all = {0}, lowest = {0};
    TRY(state_query(run, state, &covered, SELECT_EARLIER " WHERE NOT is_past ORDER BY covered_by"));
    TRY(state_query(run, state, &present, SELECT_DEMANDS));
    add_earlier(run, &covered, &all);
    FOR_EACH (row, &present)
        vec_push(run, &all, read_demand(run, *row));
    Map taken = {0};
    FOR_EACH (demand, &all) {
        if (!map_has(&taken, demand->name))
            vec_push(run, &lowest, *demand);
        map_set(run, &taken, demand->name, NULL);
    }
    *ret_demands = lowest;
    return 0;
}

static int put_covered(Run *run, State *state, const Demand *demand)
{
    TRY(state_execute(
        run, state,
        "REPLACE INTO earlier_demands VALUES (?, ?, 0, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, "
        "?)",
        SQL_STR(demand->name), SQL_INT(demand->covered_by), SQL_INT(demand->state), SQL_INT(demand->request),
        SQL_INT(demand->since_ms), SQL_INT(demand->after_run), SQL_TEXT(demand->reboot_from),
        SQL_TEXT(demand->reason), SQL_BLOB(origin_pack(run, demand->origin)),
        SQL_STR(cells_join(run, &demand->asked)), SQL_TEXT(demand->source), SQL_INT(demand->after_request),
        SQL_INT(demand->doubted_by), SQL_INT(demand->may_be_purged), SQL_TEXT(demand->ready_boot),
        SQL_TEXT(demand->disturbed_boot), SQL_TEXT(demand->inputs), SQL_TEXT(demand->input_list),
        SQL_INT(demand->is_in_place), SQL_BLOB(pack_shapes(run, &demand->shapes)),
        SQL_BLOB(pack_shapes(run, &demand->entry_shapes))));
    return 0;
}

int demands_put(Run *run, State *state, const Demand *demand)
{
    if (demand->covered_by)
        return put_covered(run, state, demand);
    Cell name = SQL_STR(demand->name), hieradata = SQL_TEXT(origin_text(run, demand->origin));
    TRY(state_execute(run, state, "REPLACE INTO demands VALUES (?, ?, ?, ?, ?, ?, ?, ?)", name,
                      SQL_INT(demand->state), SQL_INT(demand->request), SQL_INT(demand->since_ms),
                      SQL_INT(demand->after_run), hieradata, SQL_TEXT(demand->reboot_from),
                      SQL_TEXT(demand->reason)));
    TRY(state_execute(
        run, state, "REPLACE INTO placements VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", name,
        hieradata, SQL_BLOB(origin_pack(run, demand->origin)), SQL_STR(cells_join(run, &demand->asked)),
        SQL_TEXT(demand->source), SQL_INT(demand->after_request), SQL_INT(demand->doubted_by),
        SQL_INT(demand->may_be_purged), SQL_TEXT(demand->ready_boot), SQL_TEXT(demand->disturbed_boot),
        SQL_TEXT(demand->inputs), SQL_TEXT(demand->input_list), SQL_INT(demand->is_in_place),
        SQL_BLOB(pack_shapes(run, &demand->shapes)), SQL_BLOB(pack_shapes(run, &demand->entry_shapes))));
    return 0;
}

int demands_remove(Run *run, State *state, const Demand *demand)
{
    if (demand->covered_by)
        return put_covered(
            run, state,
            &(Demand){.name = demand->name, .covered_by = demand->covered_by, .state = DEMAND_WAIVED});
    TRY(state_execute(run, state, "DELETE FROM demands WHERE class = ?", SQL_STR(demand->name)));
    TRY(state_execute(run, state, "DELETE FROM placements WHERE class = ?", SQL_STR(demand->name)));
    return 0;
}

int demands_list_covered(Run *run, State *state, Str name, Demands *ret_demands)
{
    Rows rows;
    TRY(state_query(run, state, &rows, SELECT_EARLIER " WHERE class = ? AND NOT is_past ORDER BY covered_by",
                    SQL_STR(name)));
    *ret_demands = (Demands){0};
    add_earlier(run, &rows, ret_demands);
    return 0;
}

int demands_drop_covered(Run *run, State *state, Str name)
{
    TRY(state_execute(run, state, "DELETE FROM earlier_demands WHERE class = ? AND NOT is_past",
                      SQL_STR(name)));
    return 0;
}

int demands_uncover(Run *run, State *state, int64_t request)
{
    Rows rows;
    Demands demands = {0};
    TRY(state_query(run, state, &rows, SELECT_EARLIER " WHERE covered_by = ? AND NOT is_past",
                    SQL_INT(request)));
    add_earlier(run, &rows, &demands);
    FOR_EACH (demand, &demands) {
        const Cell *next;
        TRY(state_query_row(run, state, &next,
                            "SELECT min(covered_by) FROM earlier_demands WHERE class = ? AND covered_by > ?",
                            SQL_STR(demand->name), SQL_INT(request)));
        demand->covered_by = next->integer;
        TRY(demand->state == DEMAND_WAIVED ? demands_remove(run, state, demand)
                                           : demands_put(run, state, demand));
    }
    return demands_forget_past(run, state, request);
}

/* No run will tell a past demand that it is displaced. */
int demands_make_past(Run *run, State *state, int64_t request)
{
    TRY(state_execute(
        run, state,
        "UPDATE earlier_demands SET is_past = 1, in_place = 0, input_list = NULL WHERE covered_by = ?",
        SQL_INT(request)));
    return 0;
}

int demands_list_past(Run *run, State *state, int64_t request, Demands *ret_demands)
{
    Rows rows;
    TRY(state_query(run, state, &rows, SELECT_EARLIER " WHERE covered_by = ? AND is_past", SQL_INT(request)));
    *ret_demands = (Demands){0};
    add_earlier(run, &rows, ret_demands);
    return 0;
}

int demands_forget_past(Run *run, State *state, int64_t request)
{
    TRY(state_execute(run, state, "DELETE FROM earlier_demands WHERE covered_by = ?", SQL_INT(request)));
    return 0;
}

/* With others, the same request would read other files. */
static const char *settings_text(Run *run, const Config *config)
{
    Buf text = {.run = run};
    buf_printf(&text, "%s\n%s\n%s\n%s\n%s\n", config->host.name, config->host.certname ?: "",
               str_join(run, &config->host.personalities, STR(" ")).ptr, config->paths.hieradata ?: "",
               config->paths.entry_manifest ?: "");
    FOR_EACH (folder, &config->paths.modules)
        buf_printf(&text, "%s\n", *folder);
    FOR_EACH (label, &config->host.labels)
        buf_printf(&text, "label %.*s\n", STR_ARG(*label));
    buf_add_text(&text, dialect_mark(run, config->dialect));
    return buf_str(&text).ptr;
}

int demands_put_inputs(Run *run, State *state, Str packed, const char **ret_name)
{
    const char *settings = settings_text(run, state_config(state));
    Digest digest = digest_of_text(str_concat(run, str_from(settings), packed));
    const char *name = digest_text(run, &digest);
    TRY(state_execute(run, state, "INSERT OR IGNORE INTO input_lists VALUES (?, ?, ?)", SQL_TEXT(name),
                      SQL_TEXT(settings), SQL_BLOB(packed)));
    *ret_name = name;
    return 0;
}

int demands_check_inputs(Run *run, State *state, const char *name, size_t *budget)
{
    const Cell *row;
    int found =
        state_query_row(run, state, &row, "SELECT list FROM input_lists WHERE name = ? AND settings = ?",
                        SQL_TEXT(name), SQL_TEXT(settings_text(run, state_config(state))));
    if (found <= 0)
        return found;
    InputChanges changes = inputs_check(run, row[0].text, budget);
    return !changes.first && !changes.too_large;
}

int demands_sweep_inputs(Run *run, State *state)
{
    TRY(state_execute(
        run, state,
        "DELETE FROM input_lists WHERE name NOT IN (SELECT ifnull(input_list, '') FROM placements"
        " UNION ALL SELECT ifnull(input_list, '') FROM earlier_demands)"));
    return 0;
}
