#include "state/files/repairs.h"
#include "base/path.h"
#include "state/cells.h"
#include "state/requests/owed_classes.h"

static bool is_partial(const Request *request)
{
    return request->tags.count || request->skip_tags.count || request->site.noop;
}

int repairs_note_run(Run *run, State *state, Str class, const Request *request, Origin origin)
{
    /* It may have applied less than the request that it stands for. */
    if (request->purpose == PURPOSE_REPAIR)
        return 0;
    if (request->purpose == PURPOSE_APPLY)
        TRY(state_execute(run, state, "DELETE FROM repairs WHERE class = ?", SQL_STR(class)));
    if (request->is_staged || request->code || is_partial(request))
        return repairs_forget_run(run, state, class);
    if (origin.facts_file)
        origin.facts_file = path_absolute(run, origin.facts_file);
    TRY(state_execute(run, state,
                      "INSERT INTO class_runs VALUES (?1, ?2, ?3, ?4) ON CONFLICT (class) DO UPDATE"
                      " SET asked = ?2, source = ?3, origin = ?4"
                      " WHERE asked IS NOT ?2 OR source IS NOT ?3 OR origin IS NOT ?4",
                      SQL_STR(class), SQL_STR(cells_join(run, &request->classes)),
                      SQL_TEXT(request_source_key(run, request, state_config(state))),
                      SQL_BLOB(origin_pack(run, origin))));
    return 0;
}

int repairs_forget_run(Run *run, State *state, Str class)
{
    TRY(state_execute(run, state, "DELETE FROM class_runs WHERE class = ?", SQL_STR(class)));
    return 0;
}

/* 1 with the newest that answers for the class, or 0. One that is out of place comes before all others. */
static int find_demand(Run *run, State *state, Str class, Demand *ret_demand)
{
    Demands demands;
    const Demand *found = NULL;
    TRY(demands_list(run, state, &demands));
    FOR_EACH (demand, &demands) {
        if (!demand_answers_for(demand, class))
            continue;
        if (demand->state == DEMAND_OWED && !demand->is_in_place) {
            found = demand;
            break;
        }
        if (!found || demand->after_request > found->after_request ||
            (demand->after_request == found->after_request && demand->after_run > found->after_run))
            found = demand;
    }
    if (found)
        *ret_demand = *found;
    return found != NULL;
}

/* 1 with its last run in the form of a demand that is met, or 0. */
static int find_run(Run *run, State *state, Str class, Demand *ret_demand)
{
    const Cell *row;
    int found = state_query_row(
        run, state, &row, "SELECT asked, source, origin FROM class_runs WHERE class = ?", SQL_STR(class));
    if (found > 0)
        *ret_demand = (Demand){.state = DEMAND_SUCCEEDED,
                               .asked = cells_split(run, row[0].text),
                               .source = row[1].text.ptr,
                               .origin = origin_unpack(run, row[2].text)};
    return found;
}

static const char *find_obstacle(Run *run, const Config *config, const Demand *demand, const Request *request)
{
    /* It has failed, or was rolled back or set aside for a trial. Only a person knows when to try again. */
    if (demand->state == DEMAND_OWED && !demand->is_in_place)
        return text_format(run, "%.*s is out of date", STR_ARG(demand->name));
    if (demand->source && demand->source[0] != '/')
        return "its code was given with -e";
    const char *facts = demand->origin.facts_file;
    if ((facts && facts[0] != '/') ||
        !origin_is_same(run, demand->origin, origin_of(run, config, &request->site)))
        return text_format(run, "the daemon cannot repeat a run on %s", origin_text(run, demand->origin));
    return NULL;
}

int repairs_find_request(Run *run, State *state, Str class, Request *ret_request, const char **ret_obstacle)
{
    Demand demand = {0};
    int found = find_demand(run, state, class, &demand);
    if (found == 0)
        found = find_run(run, state, class, &demand);
    TRY(found);
    *ret_request = (Request){.purpose = PURPOSE_REPAIR,
                             .classes = owed_is_main_name(demand.name) ? (StrList){0} : demand.asked,
                             .manifest = demand.source,
                             .site = origin_site_options(run, demand.origin)};
    *ret_obstacle = found ? find_obstacle(run, state_config(state), &demand, ret_request)
                          : "its last run failed, was rolled back, or cannot be repeated";
    return 0;
}

int repairs_list_tallies(Run *run, State *state, Tallies *ret_tallies)
{
    Rows rows;
    TRY(state_query(run, state, &rows, "SELECT real_path, class, since, count, stopped FROM repairs"));
    Tallies tallies = {0};
    FOR_EACH (row, &rows)
        vec_push(run, &tallies,
                 (Tally){.real_path = str_c(run, (*row)[0].text),
                         .class = (*row)[1].text,
                         .last_ms = (*row)[2].integer,
                         .count = (*row)[3].integer,
                         .is_stopped = (*row)[4].integer});
    *ret_tallies = tallies;
    return 0;
}

int repairs_put_tally(Run *run, State *state, const Tally *tally)
{
    Cell class = SQL_STR(tally->class), path = SQL_TEXT(tally->real_path);
    if (tally->count == 0)
        TRY(state_execute(run, state, "DELETE FROM repairs WHERE class = ? AND real_path = ?", class, path));
    else
        TRY(state_execute(run, state, "REPLACE INTO repairs VALUES (?, ?, ?, ?, ?)", class, path,
                          SQL_INT(tally->last_ms), SQL_INT(tally->count), SQL_INT(tally->is_stopped)));
    return 0;
}
