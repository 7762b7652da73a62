#include "base/log.h"
#include "cli/fleet/plan_print.h"
#include "cli/fleet/rollout.h"
#include "cli/fleet/table.h"
#include "state/requests/queue.h"

#include <inttypes.h>

/* The last lines of the command that failed; or nothing. */
static Str output_of(const Rollout *rollout, const Result *result)
{
    return rollout->sent.request.dry_run ? STR("") : result->opened;
}

static json_t *output_to_json(Run *run, const Rollout *rollout, const Result *result)
{
    return output_of(rollout, result).len ? json_from_str(run, output_of(rollout, result)) : NULL;
}

static json_t *run_to_json(const Result *result)
{
    return result->run ? json_integer(result->run) : NULL;
}

static json_t *rollback_to_json(Run *run, const Rollout *rollout, const Result *result)
{
    if (!result->state)
        return NULL;
    return json_pack("{s:s, s:s?, s:o?, s:o?}", "state", result->state, "reason", result->reason, "run",
                     run_to_json(result), "output", output_to_json(run, rollout, result));
}

static json_t *host_to_json(Run *run, const Rollout *rollout, const RolloutHost *host)
{
    const Result *result = &host->result;
    const Result *last = result_is(&host->rollback, RESULT_ROLLED_BACK) ? &host->rollback : result;
    const char *plan = plan_text_of(run, rollout, host);
    return json_pack("{s:o, s:s, s:b, s:s?, s:o?, s:o*, s:o*, s:s?, s:o, s:s?, s:o?, s:o?}", "host",
                     json_from_str(run, str_from(host->name)), "state", result->state, "succeeded",
                     rollout_host_succeeded(rollout, host), "reason", result->reason, "run",
                     run_to_json(result), "plan", plan ? json_from_str(run, str_from(plan)) : NULL,
                     "would_change",
                     rollout->sent.request.dry_run ? prospect_to_json(result->prospect) ?: json_null() : NULL,
                     "site", last->site, "drift",
                     json_from_str_list(run, host->member ? &host->member->report.drift : &(StrList){0}),
                     "signer", result->signer, "output", output_to_json(run, rollout, result), "rollback",
                     rollback_to_json(run, rollout, &host->rollback));
}

static int print_json(Run *run, const Rollout *rollout)
{
    const FleetRequest *sent = &rollout->sent;
    json_t *hosts = json_array();
    FOR_EACH (host, &rollout->hosts)
        json_array_append_new(hosts, host_to_json(run, rollout, host));
    json_auto_t *all =
        json_pack("{s:s, s:s?, s:o, s:s?, s:s?, s:b, s:b, s:s?, s:o}", "request", sent->id, "config_uuid",
                  sent->request.config_uuid, "classes", json_from_str_list(run, &sent->request.classes),
                  "site", sent->site.digest, "standing", sent->standing, "dry_run", sent->request.dry_run,
                  "succeeded", rollout_succeeded(rollout), "stopped", rollout->stopped, "hosts", hosts);
    return json_print(run, all);
}

static int print_indented(Run *run, Str text)
{
    for (Str line; str_next_line(&text, &line);)
        TRY(cli_print(run, "    %s\n", log_clean(run, line).ptr));
    return 0;
}

static const char *detail_of(Run *run, const RolloutHost *host)
{
    const Result *result = &host->result, *rollback = &host->rollback;
    StrList parts = {0};
    if (plan_verdict_of(host))
        vec_push(run, &parts, str_from(plan_verdict_of(host)));
    if (result->reason)
        vec_push(run, &parts, str_from(result->reason));
    if (rollback->state && !result_is(result, rollback->state))
        vec_push(run, &parts,
                 result_is(rollback, RESULT_ROLLED_BACK) ? STR(RESULT_ROLLED_BACK)
                                                         : str_format(run, "rollback: %s", rollback->state));
    if (rollback->reason)
        vec_push(run, &parts, str_from(rollback->reason));
    return str_c(run, str_join(run, &parts, STR("; ")));
}

static int print_table(Run *run, const Rollout *rollout)
{
    Table table = {0};
    TABLE_ROW(run, &table, "HOST", "STATE", "RUN", "DETAIL");
    FOR_EACH (host, &rollout->hosts) {
        const Result *result = &host->result;
        TABLE_ROW(run, &table, host->name, result->state,
                  result->run ? text_format(run, "%" PRId64, result->run) : NULL, detail_of(run, host));
    }
    TRY(cli_print(run, "\n"));
    return table_print(run, &table);
}

/* Hosts that have something in common. */
typedef struct Group {
    StrList names;
    const char *log_command; /* For the first of them. */
} Group;

static Group *join_group(Run *run, Map *groups, Str key, const RolloutHost *host)
{
    Group *group = map_get(groups, key) ?: NEW(run, Group);
    vec_push(run, &group->names, log_clean(run, str_from(host->name)));
    map_set(run, groups, key, group);
    return group;
}

static void add_output(Run *run, Map *groups, const Rollout *rollout, const RolloutHost *host,
                       const Result *result)
{
    bool has_failed =
        result_is(result, request_state_name(REQUEST_FAILED)) || result_is(result, RESULT_UNHEALTHY);
    if (!has_failed || !result->run)
        return;
    Group *group = join_group(run, groups, output_of(rollout, result), host);
    if (!group->log_command)
        group->log_command =
            text_format(run, "agent fleet --log %s %" PRId64, host->member->identity.host.name, result->run);
}

/* A bad change fails alike on many hosts, so each text is printed once. */
static int print_outputs(Run *run, const Rollout *rollout)
{
    Map groups = {0};
    FOR_EACH (host, &rollout->hosts) {
        add_output(run, &groups, rollout, host, &host->result);
        add_output(run, &groups, rollout, host, &host->rollback);
    }
    FOR_EACH (entry, &groups) {
        const Group *group = entry->value;
        TRY(cli_print(run, "\n"));
        if (entry->key.len)
            TRY(cli_print(run, "Last lines on %s:\n", str_join(run, &group->names, STR(", ")).ptr));
        TRY(print_indented(run, entry->key));
        TRY(cli_print(run, "The whole log: %s\n", group->log_command));
    }
    return 0;
}

static const char *verdict_of(Run *run, const Rollout *rollout)
{
    const Request *request = &rollout->sent.request;
    size_t count = rollout_count_successes(rollout);
    const char *deed;
    if (rollout->sent.action == ACTION_CANCEL) {
        count -= rollout_count_state(rollout, RESULT_TOO_LATE);
        deed = text_format(run, "will not run %s", request->config_uuid);
    } else if (rollout->sent.action == ACTION_ROLLBACK) {
        deed = text_format(run, "rolled back %s, or had not run it", request->config_uuid);
    } else if (rollout->sent.action == ACTION_WAIVE) {
        count = rollout_count_state(rollout, RESULT_WAIVED);
        deed = text_format(run, "waived %s", str_join(run, &request->classes, STR(", ")).ptr);
    } else {
        deed = request->dry_run ? text_format(run, "made a plan%s", plan_tally(run, rollout))
                                : text_format(run, "applied %s", request->config_uuid);
    }
    return text_format(run, "%zu of %zu host%s %s", count, rollout->hosts.count,
                       rollout->hosts.count == 1 ? "" : "s", deed);
}

/* "missing: a, b", one for each state that is no success. */
static void name_failures(Run *run, const Rollout *rollout)
{
    Map groups = {0};
    FOR_EACH (host, &rollout->hosts) {
        if (!rollout_answer_is_success(rollout, &host->result))
            join_group(run, &groups, str_from(host->result.state), host);
        if (host->rollback.state && !result_is(&host->rollback, RESULT_ROLLED_BACK) &&
            !result_is(&host->rollback, RESULT_NOT_CHANGED))
            join_group(run, &groups, str_format(run, "rollback %s", host->rollback.state), host);
    }
    FOR_EACH (entry, &groups)
        log_write(run, LOG_AT_ERROR, "%s: %s", entry->key.ptr,
                  str_join(run, &((Group *)entry->value)->names, STR(", ")).ptr);
    if (!groups.count && !rollout_succeeded(rollout) && rollout->sent.action == ACTION_WAIVE)
        log_write(run, LOG_AT_ERROR, "no host owed %s; 'agent fleet' shows what each owes",
                  str_join(run, &rollout->sent.request.classes, STR(" or ")).ptr);
}

/* It has run the request, is not known to be well, and has not been asked to undo it. */
static bool is_left_unwell(const RolloutHost *host)
{
    if (host->rollback.state)
        return result_is(&host->rollback, STATE_NOT_SENT);
    return host->ended &&
           (result_is(&host->result, RESULT_UNHEALTHY) || result_is(&host->result, STATE_UNFINISHED));
}

/* What is left half done, and the command that ends it. */
static int print_advice(Run *run, const Rollout *rollout)
{
    const FleetRequest *sent = &rollout->sent;
    Group late = {0};
    bool waits = false, is_unwell = false;
    FOR_EACH (host, &rollout->hosts) {
        waits |= host->envelope && !host->ended && !host->rollback.state;
        is_unwell |= is_left_unwell(host);
        if (result_is(&host->result, RESULT_TOO_LATE))
            vec_push(run, &late.names, str_from(host->name));
    }
    if (late.names.count)
        return cli_print(run, "Too late for %s. To undo it there: agent fanout --rollback %s\n",
                         str_join(run, &late.names, STR(", ")).ptr, sent->request.config_uuid);
    if (is_unwell && sent->action == ACTION_APPLY)
        TRY(cli_print(run, "To undo it: agent fanout --rollback %s\n", sent->request.config_uuid));
    if (waits && sent->action == ACTION_APPLY && !sent->request.dry_run && !sent->standing &&
        !rollout->recall)
        return cli_print(run, "To withdraw what has not run: agent fanout --cancel %s\n",
                         sent->request.config_uuid);
    return 0;
}

static int print_text(Run *run, const Rollout *rollout)
{
    if (!rollout->hosts.count)
        return 0;
    TRY(plan_print_all(run, rollout));
    TRY(print_table(run, rollout));
    TRY(print_outputs(run, rollout));
    TRY(cli_print(run, "\n%s\n", log_clean(run, str_from(verdict_of(run, rollout))).ptr));
    TRY(print_advice(run, rollout));
    name_failures(run, rollout);
    return 0;
}

int rollout_print(Run *run, const Rollout *rollout, bool as_json)
{
    TRY(as_json ? print_json(run, rollout) : print_text(run, rollout));
    return rollout_succeeded(rollout) ? EXIT_OK : EXIT_FAILED;
}
