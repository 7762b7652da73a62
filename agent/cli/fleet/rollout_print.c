#include "base/log.h"
#include "cli/fleet/rollout.h"
#include "cli/fleet/table.h"

#include <inttypes.h>

static int print_json(Run *run, const Rollout *rollout)
{
    const FleetRequest *sent = &rollout->sent;
    json_t *hosts = json_array();
    FOR_EACH (host, &rollout->hosts) {
        const Result *result = &host->result;
        json_array_append_new(
            hosts, json_pack("{s:o, s:s, s:b, s:s?, s:o?, s:s*}", "host",
                             json_from_str(run, str_from(host->name)), "state", result->state, "succeeded",
                             rollout_host_succeeded(rollout, host), "reason", result->reason, "run",
                             result->run ? json_integer(result->run) : NULL, "plan", result->plan));
    }
    json_auto_t *all =
        json_pack("{s:s, s:s, s:o, s:s?, s:b, s:b, s:s?, s:o}", "request", sent->id, "config_uuid",
                  sent->request.config_uuid, "classes", json_from_str_list(run, &sent->request.classes),
                  "standing", sent->standing, "dry_run", sent->request.dry_run, "succeeded",
                  rollout_count_successes(rollout) == rollout->hosts.count, "stopped", rollout->stopped,
                  "hosts", hosts);
    return json_print(run, all);
}

static int print_plan(Run *run, const RolloutHost *host)
{
    Str rest = str_from(host->result.plan), line;
    if (!rest.len)
        return 0;
    TRY(cli_print(run, "\nPlan of %s:\n", log_clean(run, str_from(host->name)).ptr));
    while (str_next_line(&rest, &line))
        TRY(cli_print(run, "    %s\n", log_clean(run, line).ptr));
    return 0;
}

/* "missing: a, b", one for each state that is no success. */
static StrList name_failures(Run *run, const Rollout *rollout)
{
    Map by_state = {0};
    FOR_EACH (host, &rollout->hosts) {
        if (rollout_host_succeeded(rollout, host))
            continue;
        Str state = str_from(host->result.state);
        StrList *names = map_get(&by_state, state) ?: NEW(run, StrList);
        vec_push(run, names, str_from(host->name));
        map_set(run, &by_state, state, names);
    }
    StrList lines = {0};
    FOR_EACH (entry, &by_state)
        vec_push(run, &lines,
                 str_format(run, "%s: %s", entry->key.ptr, str_join(run, entry->value, STR(", ")).ptr));
    return lines;
}

int rollout_print(Run *run, const Rollout *rollout, bool as_json)
{
    if (as_json)
        return print_json(run, rollout);
    if (!rollout->hosts.count)
        return 0;

    Table table = {0};
    TABLE_ROW(run, &table, "HOST", "STATE", "RUN", "DETAIL");
    FOR_EACH (host, &rollout->hosts) {
        const Result *result = &host->result;
        TRY(print_plan(run, host));
        TABLE_ROW(run, &table, host->name, result->state,
                  result->run ? text_format(run, "%" PRId64, result->run) : NULL, result->reason ?: "");
    }
    TRY(cli_print(run, "\n"));
    TRY(table_print(run, &table));

    TRY(cli_print(run, "\n%zu of %zu host%s %s\n", rollout_count_successes(rollout), rollout->hosts.count,
                  rollout->hosts.count == 1 ? "" : "s",
                  rollout->sent.request.dry_run
                      ? "made a plan"
                      : text_format(run, "applied %s", rollout->sent.request.config_uuid)));
    StrList failures = name_failures(run, rollout);
    FOR_EACH (line, &failures)
        log_text(run, LOG_AT_ERROR, *line);
    return 0;
}
