#include "cli/fleet/overview.h"
#include "base/clock.h"
#include "base/log.h"
#include "state/requests/queue.h"
#include "wire/field.h"

#define STATE_PENDING "pending"

static json_t *standing_to_json(Run *run, const FleetRequest *sent, const Members *members)
{
    json_t *hosts = json_object();
    size_t applied = 0;
    FOR_EACH (member, members) {
        if (!target_matches(&sent->target, &(*member)->identity.host))
            continue;
        const Result *result = results_find(&(*member)->report.standing, sent->id);
        const char *state = result ? result->state : STATE_PENDING;
        applied += str_is(str_from(state), request_state_name(REQUEST_APPLIED)) ||
                   str_is(str_from(state), RESULT_UNCHANGED);
        json_object_set_new(hosts, (*member)->identity.host.name, json_string(state));
    }
    size_t matched = json_object_size(hosts);
    const char *status =
        matched ? text_format(run, "applied on %zu of %zu", applied, matched) : "matches no host";
    return json_pack("{s:s, s:o, s:s, s:s, s:s, s:s, s:o}", "name", sent->standing, "classes",
                     json_from_str_list(run, &sent->request.classes), "target",
                     target_text(run, &sent->target), "config_uuid", sent->request.config_uuid, "since",
                     clock_text(run, sent->issued_ms), "status", status, "hosts", hosts);
}

int overview_read(Run *run, View *view, const Target *target, Overview *ret_overview)
{
    Members members = roster_members(run, &view->roster);
    FOR_EACH (member, &members)
        view_watch(view, *member);
    TRY(view_catch_up(view));

    Overview overview = {.standing = wire_keep(run, json_array())};
    FOR_EACH (member, &members)
        if (target_matches(target, &(*member)->identity.host))
            vec_push(run, &overview.hosts, *member);
    TRY(backlog_read_requests(view, &overview.hosts));
    log_progress(run, STR(""));
    overview.backlogs = backlog_of_members(run, view, &overview.hosts);
    FOR_EACH (entry, &view->standing)
        if (!((const FleetRequest *)entry->value)->withdrawn)
            json_array_append_new(overview.standing, standing_to_json(run, entry->value, &members));
    *ret_overview = overview;
    return 0;
}

const Backlog *overview_backlog(const Overview *overview, const Member *member)
{
    return map_get(&overview->backlogs, str_from(member->identity.host.name));
}

/* With no report to go by, the alarm is not known, which is not the same as clear. */
const char *overview_alarm(const Member *member)
{
    if (!member->has_report || member->doubt)
        return "unknown";
    return member->report.alarm || member->report.other_alarm ? "raised" : "clear";
}

static json_t *host_to_json(Run *run, const Member *member, const Backlog *backlog)
{
    const HostConfig *host = &member->identity.host;
    const Report *report = &member->report;
    json_t *row =
        json_pack("{s:s, s:s?, s:o, s:o, s:s, s:s?, s:s?, s:s, s:s?, s:s?, s:b, s:s?}", "host", host->name,
                  "uuid", host->uuid, "personalities", json_from_str_list(run, &host->personalities),
                  "labels", json_from_str_list(run, &host->labels), "key", key_to_text(run, &member->key),
                  "config_target", report->config_target, "config_applied", report->config_applied, "alarm",
                  overview_alarm(member), "alarm_reason", report->alarm ?: report->other_alarm,
                  "last_contact", member->has_report ? clock_text(run, report->sent_ms) : NULL, "silent",
                  view_is_silent(member), "trouble", member->doubt ?: report->trouble);
    json_object_update_new(
        row, json_pack("{s:s?, s:s?, s:s?, s:o, s:o?, s:o, s:I, s:I, s:s?}", "site", report->site, "signer",
                       report->signer, "unhealthy", report->unhealthy, "drift",
                       json_from_str_list(run, &report->drift), "drift_count",
                       report->knows_drift ? json_integer(report->drift_count) : NULL, "waiting",
                       waiting_to_json(run, &backlog->listed), "waiting_count", (json_int_t)backlog->count,
                       "waiting_unverified", (json_int_t)backlog->unverified, "held_up", report->held_up));
    return row;
}

int overview_print_json(Run *run, const Overview *overview)
{
    json_t *hosts = json_array();
    json_auto_t *all = json_pack("{s:o, s:O}", "hosts", hosts, "standing", overview->standing);
    FOR_EACH (member, &overview->hosts)
        json_array_append_new(hosts, host_to_json(run, *member, overview_backlog(overview, *member)));
    return json_print(run, all);
}
