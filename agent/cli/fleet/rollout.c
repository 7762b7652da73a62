#include "cli/fleet/rollout.h"
#include "base/log.h"
#include "state/requests/queue.h"
#include "wire/field.h"

#include <string.h>

bool result_is(const Result *result, const char *state)
{
    return str_is(str_from(result->state), state);
}

bool rollout_answer_is_success(const Rollout *rollout, const Result *result)
{
    const FleetRequest *sent = &rollout->sent;
    switch (sent->action) {
    case ACTION_APPLY:
        if (sent->request.dry_run)
            return result_is(result, RESULT_PLANNED);
        return result_is(result, request_state_name(REQUEST_APPLIED)) || result_is(result, RESULT_UNCHANGED);
    case ACTION_CHECK:
        return result_is(result, RESULT_HEALTHY);
    case ACTION_CANCEL:
        return result_is(result, RESULT_CANCELLED) || result_is(result, RESULT_TOO_LATE) ||
               result_is(result, STATE_WILL_DROP);
    case ACTION_ROLLBACK:
        return result_is(result, RESULT_ROLLED_BACK) || result_is(result, RESULT_NOT_CHANGED);
    case ACTION_WAIVE:
        return result_is(result, RESULT_WAIVED) || result_is(result, RESULT_NOT_OWED);
    case ACTION_LOG:
        break;
    }
    return false;
}

bool rollout_host_succeeded(const Rollout *rollout, const RolloutHost *host)
{
    return rollout_answer_is_success(rollout, &host->result) &&
           (!host->rollback.state || result_is(&host->rollback, RESULT_NOT_CHANGED));
}

size_t rollout_count_successes(const Rollout *rollout)
{
    size_t count = 0;
    FOR_EACH (host, &rollout->hosts)
        count += rollout_host_succeeded(rollout, host);
    return count;
}

size_t rollout_count_state(const Rollout *rollout, const char *state)
{
    size_t count = 0;
    FOR_EACH (host, &rollout->hosts)
        count += result_is(&host->result, state);
    return count;
}

bool rollout_host_is_too_old(const Rollout *rollout, const RolloutHost *host)
{
    return host->member && host->member->identity.level < FLEET_LEVEL &&
           fleet_request_has_later_fields(rollout->view->run, &rollout->sent);
}

int64_t rollout_excess_failures(const Rollout *rollout, const RolloutHost *end)
{
    int64_t failures = 0;
    for (const RolloutHost *host = rollout->hosts.items; host < end; host++) {
        /* A host that is down, or that cannot roll back at all, must not keep the others on a bad config. */
        bool is_excused = rollout->sent.action == ACTION_ROLLBACK &&
                          ((!host->accepted && !host->ended) || rollout_host_is_too_old(rollout, host));
        failures += !is_excused && !rollout_host_succeeded(rollout, host);
    }
    return failures > rollout->max_failures ? failures : 0;
}

bool rollout_succeeded(const Rollout *rollout)
{
    return rollout_count_successes(rollout) == rollout->hosts.count &&
           (rollout->sent.action != ACTION_WAIVE || rollout_count_state(rollout, RESULT_WAIVED));
}

void rollout_end_host(Run *run, RolloutHost *host, Result result)
{
    bool is_news = !result_is(&host->result, result.state) && !result_is(&result, RESULT_HEALTHY);
    host->result = result;
    host->ended = true;
    if (is_news)
        log_notice(run, "%s: %s%s%s", host->name, result.state, result.reason ? ": " : "",
                   result.reason ?: "");
}

static Result judge_answer(const Rollout *rollout, Result result, const Report *report)
{
    const FleetRequest *sent = &rollout->sent;
    if (sent->site.digest && rollout_answer_is_success(rollout, &result) &&
        !str_is(str_from(result.site), sent->site.digest)) {
        result.state = request_state_name(REQUEST_FAILED);
        result.reason = text_format(rollout->view->run, "it ran on %s%s, not on the site that was sent",
                                    result.site ? "the site " : "its own data", result.site ?: "");
    }
    if (sent->action != ACTION_APPLY && !result.site)
        result.site = report->site;
    /* A success must not hide that the host awaits a reboot, or owes something else. */
    if (!result.reason && !sent->request.dry_run && sent->action != ACTION_CANCEL &&
        !result_is(&result, RESULT_CANCELLED))
        result.reason = report->alarm;
    return result;
}

static Result explain_refusal(const Rollout *rollout, const RolloutHost *host, Result result)
{
    if (rollout_host_is_too_old(rollout, host))
        result.reason = text_format(rollout->view->run, "its agent is too old for this request (%s)",
                                    result.reason ?: "no reason given");
    return result;
}

/* The host may heed an admin whom this machine does not know, so its own word of a rollback counts too. */
static bool is_undone_by_another(const Rollout *rollout, const RolloutHost *host, const Report *report)
{
    const FleetRequest *sent = &rollout->sent;
    if (sent->action != ACTION_APPLY || sent->request.dry_run || !rollout_host_succeeded(rollout, host) ||
        !result_is(&report->result, RESULT_ROLLED_BACK) ||
        map_has(&rollout->sequel_ids, str_from(report->result.request)))
        return false;
    return !str_is(str_from(report->config_target), sent->request.config_uuid) ||
           (sent->site.digest && !str_is(str_from(report->site), sent->site.digest));
}

static void take_anothers_rollback(Run *run, Rollout *rollout, RolloutHost *host, Result result)
{
    Run *lasting = rollout->view->run;
    const char *signer = result.signer ?: "another operator";
    result.reason = text_format(lasting, "by %s", signer);
    rollout_end_host(run, host, result);
    host->soaked = true;
    rollout_recall(run, rollout, text_format(lasting, "the rollout was rolled back by %s", signer));
}

/* Only what names this request counts. The rest of a report is how the host stood, and it may since have gone
 * down, or been sent another config. */
static void take_report(Run *run, const Member *member, const Report *report, void *data)
{
    Rollout *rollout = data;
    if (rollout->sequel)
        take_report(run, member, report, rollout->sequel);
    RolloutHost *host = map_get(&rollout->by_name, str_from(member->identity.host.name));
    if (host && is_undone_by_another(rollout, host, report))
        take_anothers_rollback(run, rollout, host, report->result);
    if (!host || host->soaked)
        return;
    FOR_EACH (item, &report->waiting)
        host->accepted |= str_is(str_from(item->request), rollout->sent.id);
    const Result *result = &report->result;
    if (host->envelope && strcmp(result->request, host->envelope) == 0) {
        rollout_end_host(run, host, explain_refusal(rollout, host, *result));
        return;
    }
    if (strcmp(result->request, rollout->sent.id) != 0)
        result = results_find(&report->standing, rollout->sent.id);
    if (!result || !*result->state)
        return;
    if (result_is(result, request_state_name(REQUEST_QUEUED))) {
        host->accepted = true;
    } else if (result == &report->result) {
        rollout_end_host(run, host, judge_answer(rollout, *result, report));
    } else if (!host->ended) {
        /* The list of standing requests names no site. */
        Result listed = *result;
        listed.site = report->site;
        rollout_end_host(run, host, judge_answer(rollout, listed, report));
    }
}

static const Member *find_named(const Members *members, Str entry)
{
    FOR_EACH (member, members)
        if (target_names_host(entry, &(*member)->identity.host))
            return *member;
    return NULL;
}

static void add_named_strangers(Run *run, Rollout *rollout, const Members *members)
{
    const Target *target = &rollout->sent.target;
    StrList strangers = {0};
    FOR_EACH (entry, &target->hosts) {
        const Member *member = find_named(members, *entry);
        if (member && !target_matches(target, &member->identity.host))
            log_warning(run, "%s is left out: it does not match the rest of the target", entry->ptr);
        if (member || str_list_has(&strangers, *entry))
            continue;
        log_warning(run, "no host %s has joined the fleet yet", entry->ptr);
        vec_push(run, &strangers, *entry);
        vec_push(run, &rollout->hosts, (RolloutHost){.name = entry->ptr});
    }
}

int rollout_listen(Run *run, Rollout *rollout)
{
    View *view = rollout->view;
    FOR_EACH (host, &rollout->hosts) {
        map_set(run, &rollout->by_name, str_from(host->name), host);
        if (host->member)
            view_watch(view, host->member);
    }
    view->reported = take_report;
    view->data = rollout;
    return view_catch_up(view);
}

int rollout_prepare(Run *run, Rollout *rollout)
{
    Members members = roster_members(run, &rollout->view->roster);
    FOR_EACH (member, &members)
        if (target_matches(&rollout->sent.target, &(*member)->identity.host))
            vec_push(run, &rollout->hosts,
                     (RolloutHost){.name = (*member)->identity.host.name, .member = *member});
    add_named_strangers(run, rollout, &members);
    return rollout_listen(run, rollout);
}

Rollout *rollout_make_sequel(Run *run, Rollout *rollout, Action action, const RolloutHosts *chosen)
{
    Rollout *sequel = NEW(run, Rollout);
    *sequel = (Rollout){.sent = {.id = wire_random_id(run),
                                 .action = action,
                                 .request.config_uuid = rollout->sent.request.config_uuid},
                        .lifetime_ms = rollout->lifetime_ms,
                        .timeout_ms = rollout->timeout_ms,
                        .view = rollout->view};
    FOR_EACH (host, chosen)
        vec_push(run, &sequel->hosts, (RolloutHost){.name = (*host)->name, .member = (*host)->member});
    FOR_EACH (host, &sequel->hosts)
        map_set(run, &sequel->by_name, str_from(host->member->identity.host.name), host);
    map_set(run, &rollout->sequel_ids, str_from(sequel->sent.id), NULL);
    rollout->sequel = sequel;
    return sequel;
}

/* Where the operator's settings name no admins, it is safer to stop than to go on. */
static bool is_recall(const Rollout *rollout, const FleetRequest *other)
{
    const View *view = rollout->view;
    return str_list_has(&other->subjects, str_from(rollout->sent.id)) &&
           !map_has(&rollout->sequel_ids, str_from(other->id)) &&
           (!view->trusted.admins.count || keyring_find(&view->operators.admins, &other->signer));
}

static const char *find_recall(Run *run, Rollout *rollout)
{
    const View *view = rollout->view;
    while (rollout->requests_read < view->requests.count) {
        const FleetRequest *other = &view->requests.items[rollout->requests_read++];
        if (is_recall(rollout, other))
            return text_format(run, "the rollout was %s by %s",
                               other->action == ACTION_CANCEL ? "cancelled" : "rolled back",
                               operators_name(run, &view->operators, &other->signer));
    }
    /* The hosts may trust a key that this machine does not know. */
    FOR_EACH (host, &rollout->hosts)
        if (rollout->sent.action == ACTION_APPLY && !host->rollback.state &&
            result_is(&host->result, RESULT_CANCELLED))
            return "the rollout was cancelled";
    return NULL;
}

void rollout_recall(Run *run, Rollout *rollout, const char *why)
{
    if (rollout->recall)
        return;
    rollout->recall = why;
    log_warning(run, "%s; nothing more is sent", why);
}

const char *rollout_find_recall(Run *run, Rollout *rollout)
{
    const char *found = rollout->recall ?: find_recall(run, rollout);
    if (found)
        rollout_recall(run, rollout, found);
    return rollout->recall;
}
