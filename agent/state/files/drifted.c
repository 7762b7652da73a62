#include "state/files/drifted.h"
#include "base/json.h"
#include "base/log.h"

#define SETTING "drifted"

void drifted_add(Run *run, Drifted *drifted, const char *path)
{
    if (++drifted->count <= DRIFTED_PATHS_MAX)
        vec_push(run, &drifted->paths, log_clean(run, str_from(path)));
}

int drifted_get(Run *run, State *state, Drifted *ret_drifted)
{
    const char *text;
    TRY(state_get(run, state, SETTING, &text));
    json_auto_t *stored = text ? json_loads(text, 0, NULL) : NULL;
    Drifted drifted = {.is_watched = json_is_true(json_object_get(stored, "watched")),
                       .count = json_integer_value(json_object_get(stored, "count"))};
    const json_t *path;
    size_t index;
    json_array_foreach (json_object_get(stored, "paths"), index, path)
        vec_push(run, &drifted.paths, str_copy(run, json_str(path)));
    *ret_drifted = drifted;
    return 0;
}

int drifted_put(Run *run, State *state, const Drifted *drifted)
{
    if (!drifted->is_watched && drifted->count == 0)
        return state_execute(run, state, "DELETE FROM settings WHERE name = '" SETTING "'") < 0 ? -1 : 0;
    json_auto_t *stored =
        json_pack("{s:b, s:I, s:o}", "watched", drifted->is_watched, "count", (json_int_t)drifted->count,
                  "paths", json_from_str_list(run, &drifted->paths));
    return state_set(run, state, SETTING, json_to_str(run, stored, JSON_COMPACT).ptr);
}
