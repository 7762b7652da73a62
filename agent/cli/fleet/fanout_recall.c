/* `agent fanout --cancel` and `--rollback`. Both name requests by their ids, which they find on the broker,
 * so neither can touch a rollout that is sent later under the same uuid. */
#include "base/log.h"
#include "base/suggest.h"
#include "cli/fleet/backlog.h"
#include "cli/fleet/fanout.h"
#include "cli/fleet/standing.h"
#include "cli/fleet/wave.h"
#include "cli/fleet/waves.h"
#include "state/requests/queue.h"
#include "wire/field.h"

#include <string.h>

/* Each wave of each rollout that is taken back, oldest first; then the standing requests. */
typedef VEC(const FleetRequest *) Subjects;

static bool is_rollout(const FleetRequest *other)
{
    return other->action == ACTION_APPLY && !other->withdrawn && !other->request.dry_run;
}

/* By its id, a cancel may also name a dry run, a rollback or a waiver that waits for a host. */
static bool is_subject(const Rollout *rollout, const FleetRequest *other, const char *name)
{
    if (strcmp(other->id, name) != 0)
        return is_rollout(other) && strcmp(other->request.config_uuid, name) == 0;
    return is_rollout(other) ||
           (rollout->sent.action == ACTION_CANCEL && other->action != ACTION_CANCEL && !other->withdrawn);
}

/* `agent fleet` may show only the start of a uuid. */
static int refuse_unknown(Run *run, const Subjects *known, const char *name)
{
    Suggestion nearest = {.typed = str_from(name)};
    const char *longer = NULL;
    FOR_EACH (other, known) {
        Str uuid = str_from((*other)->request.config_uuid);
        if (is_rollout(*other) && *name && str_starts_with(uuid, nearest.typed))
            longer = text_format(run, "; did you mean '%s'?", uuid.ptr);
        else if (is_rollout(*other))
            suggest_consider(&nearest, uuid);
    }
    error_set(run, NO_POS, "the broker holds no rollout '%s'%s", name, longer ?: suggest_text(run, &nearest));
    return error_note(run, NO_POS, "it keeps requests for a month");
}

/* Anyone can sign a request that gives one rollout's id under another's uuid, so a stranger's are not
 * followed. Gives what to say of one that has this name; or NULL. */
static const char *find_stranger(Run *run, const Rollout *rollout, const char *name)
{
    FOR_EACH (other, &rollout->view->unverified_requests)
        if (is_subject(rollout, &other->sent, name))
            return text_format(run,
                               "'%s' was sent by the key %s, which this machine does not know; if that is an "
                               "operator's, add its .pub file to broker.trusted_keys here",
                               name, key_label(run, &other->sent.signer));
    return NULL;
}

static int find_subjects(Run *run, Rollout *rollout, const char *name, Subjects *ret_subjects)
{
    View *view = rollout->view;
    FleetRequest *sent = &rollout->sent;
    Subjects known = {0}, subjects = {0};
    view_watch_requests(view);
    TRY(view_catch_up(view));
    FOR_EACH (other, &view->requests)
        vec_push(run, &known, other);
    FOR_EACH (other, &view->all_standing)
        vec_push(run, &known, other);
    FOR_EACH (other, &known) {
        if (!is_subject(rollout, *other, name))
            continue;
        /* The view's lists move as they grow. */
        FleetRequest *copy = NEW(run, FleetRequest);
        *copy = **other;
        vec_push(run, &subjects, copy);
        if (!str_list_has(&sent->subjects, str_from(copy->id)))
            vec_push(run, &sent->subjects, str_from(copy->id));
    }
    const char *stranger = find_stranger(run, rollout, name);
    if (!subjects.count)
        return stranger ? error_set(run, NO_POS, "%s", stranger) : refuse_unknown(run, &known, name);
    if (stranger)
        log_warning(run, "a part of the rollout is left out: %s", stranger);
    sent->request.config_uuid = is_rollout(subjects.items[0]) ? subjects.items[0]->request.config_uuid : name;
    *ret_subjects = subjects;
    return 0;
}

static bool was_sent(const FleetRequest *subject, const Member *member)
{
    const Identity *identity = &member->identity;
    if (subject->standing)
        return target_matches(&subject->target, &identity->host);
    return fleet_request_addresses(subject, identity->host.name, identity->instance);
}

/* A host changed with the first request that it was sent, so the last to change come first here. */
static void find_recipients(Run *run, Rollout *rollout, const Subjects *subjects)
{
    Members members = roster_members(run, &rollout->view->roster), found = {0};
    Map seen = {0};
    FOR_EACH (subject, subjects) {
        FOR_EACH (member, &members) {
            const HostConfig *host = &(*member)->identity.host;
            if (was_sent(*subject, *member) && !map_has(&seen, str_from(host->name)) &&
                target_matches(&rollout->sent.target, host)) {
                map_set(run, &seen, str_from(host->name), NULL);
                vec_push(run, &found, *member);
            }
        }
    }
    for (size_t i = 0; i < found.count; i++) {
        const Member *member = found.items[rollout->sent.action == ACTION_CANCEL ? i : found.count - 1 - i];
        vec_push(run, &rollout->hosts, (RolloutHost){.name = member->identity.host.name, .member = member});
    }
}

static bool is_in_force(const View *view, const FleetRequest *subject)
{
    const FleetRequest *latest = map_get(&view->standing, str_from(subject->standing));
    return subject->standing && latest && !latest->withdrawn && strcmp(latest->id, subject->id) == 0;
}

static int withdraw_standing(Run *run, View *view, const Subjects *subjects)
{
    FOR_EACH (subject, subjects) {
        if (!is_in_force(view, *subject))
            continue;
        TRY(standing_withdraw(run, view, (*subject)->standing));
        log_notice(run, "The standing request %s is withdrawn", (*subject)->standing);
    }
    return 0;
}

static int open_recall(Run *run, const Args *args, const char *option, Rollout *rollout,
                       Subjects *ret_subjects)
{
    TRY(view_open(run, args, true, &rollout->view));
    TRY(find_subjects(run, rollout, args_text(args, option), ret_subjects));
    find_recipients(run, rollout, ret_subjects);
    return rollout_listen(run, rollout);
}

/* Whether the hosts will heed the cancel, as far as this machine can tell. */
static bool has_right_to_cancel(const View *view, const Subjects *subjects)
{
    const PublicKey *own = &view->key->public_key;
    FOR_EACH (subject, subjects)
        if (!key_equal(own, &(*subject)->signer))
            return keyring_find(&view->trusted.admins, own) != NULL;
    return true;
}

static bool has_subject_in_state(const Rollout *rollout, const Backlog *backlog, const char *state)
{
    FOR_EACH (item, &backlog->listed)
        if (str_list_has(&rollout->sent.subjects, str_from(item->request)) &&
            str_is(str_from(item->state), state))
            return true;
    return false;
}

/* A host reads all that the broker has for it before it takes any of it up, so one that is down needs no
 * waiting for. But what is in its queue it would run without the broker. */
static void judge_absent(Run *run, const Rollout *rollout, RolloutHost *host, const Backlog *backlog,
                         bool has_right)
{
    const char *target = host->member->report.config_target, *outlook;
    bool is_ahead = has_subject_in_state(rollout, backlog, WAITING_SENT) ||
                    has_subject_in_state(rollout, backlog, WAITING_RECEIVED);
    if (host->member->identity.level < FLEET_LEVEL) {
        outlook = "its agent is too old to heed a cancel";
    } else if (has_subject_in_state(rollout, backlog, request_state_name(REQUEST_QUEUED))) {
        outlook = "it had accepted the request, and may run it if it cannot reach the broker";
    } else if (has_subject_in_state(rollout, backlog, request_state_name(REQUEST_RUNNING)) ||
               (!is_ahead && str_is(str_from(target), rollout->sent.request.config_uuid))) {
        host->result.state = RESULT_TOO_LATE;
        outlook = "it had begun the request by then";
    } else if (!has_right) {
        outlook = "another key signed the request, so it drops it only if this one is in its admin_keys";
    } else {
        host->result.state = STATE_WILL_DROP;
        outlook = "when it returns, it drops what it has not begun";
    }
    host->result.reason = text_format(run, "%s; %s", host->result.reason, outlook);
}

int fanout_cancel(Run *run, const Args *args)
{
    Rollout *rollout = NEW(run, Rollout);
    Subjects subjects;
    if (fanout_read_rollout(run, args, ACTION_CANCEL, rollout) != EXIT_OK)
        return EXIT_USAGE;
    TRY(open_recall(run, args, "cancel", rollout, &subjects));
    View *view = rollout->view;
    bool has_right = has_right_to_cancel(view, &subjects);
    TRY(view_check_key(view));
    Members members = roster_members(run, &view->roster);
    Map backlogs = backlog_of_members(run, view, &members);

    log_notice(run, "Cancelling %s on %zu host%s", rollout->sent.request.config_uuid, rollout->hosts.count,
               rollout->hosts.count == 1 ? "" : "s");
    if (has_right || !view->trusted.admins.count)
        TRY(withdraw_standing(run, view, &subjects));
    if (!rollout->hosts.count) {
        TRY(wave_publish(run, rollout, json_object(), NULL));
        TRY(view_catch_up(view));
    }
    TRY(waves_carry_out(run, rollout));
    FOR_EACH (host, &rollout->hosts)
        if (result_is(&host->result, STATE_MISSING) && view_is_current(view))
            judge_absent(run, rollout, host, map_get(&backlogs, str_from(host->name)), has_right);
    return rollout_print(run, rollout, args_flag(args, "json"));
}

/* The waves of a rollback take time, and may stop. Meanwhile no host must begin what is being undone. */
static int cancel_everywhere(Run *run, const Rollout *rollout, const Subjects *subjects)
{
    TRY(withdraw_standing(run, rollout->view, subjects));
    return wave_cancel_everywhere(run, rollout, &rollout->sent.subjects);
}

/* A host reports when it gets a request. Its clock may be wrong, so this only shortens a wait. */
static bool is_silent_since(const Member *member, const Subjects *subjects)
{
    FOR_EACH (subject, subjects)
        if (was_sent(*subject, member) && member->report.sent_ms >= (*subject)->issued_ms)
            return false;
    return true;
}

static void warn_of_those_left_out(Run *run, const Rollout *rollout, const Subjects *subjects)
{
    FOR_EACH (entry, &rollout->sent.target.hosts) {
        bool is_in = false;
        FOR_EACH (host, &rollout->hosts)
            is_in |= target_names_host(*entry, &host->member->identity.host);
        if (!is_in)
            log_warning(run, "%s is left out: no such host that matches was sent the rollout", entry->ptr);
    }
    FOR_EACH (subject, subjects)
        if (is_in_force(rollout->view, *subject))
            log_warning(run, "the standing request %s stays in force until --withdraw ends it",
                        (*subject)->standing);
}

int fanout_rollback(Run *run, const Args *args)
{
    Rollout *rollout = NEW(run, Rollout);
    FleetRequest *sent = &rollout->sent;
    Subjects subjects;
    if (fanout_read_rollout(run, args, ACTION_ROLLBACK, rollout) != EXIT_OK)
        return EXIT_USAGE;
    TRY(open_recall(run, args, "rollback", rollout, &subjects));
    const View *view = rollout->view;
    const char *target = target_text(run, &sent->target);
    if (!rollout->hosts.count)
        return error_set(run, NO_POS, "no host that was sent %s is in the fleet and matches (%s)",
                         sent->request.config_uuid, target);
    TRY(fanout_check_right(run, rollout));

    log_notice(run, "Rolling back %s on %zu host%s (%s)", sent->request.config_uuid, rollout->hosts.count,
               rollout->hosts.count == 1 ? "" : "s", target);
    if (sent->target.hosts.count || sent->target.personalities.count || sent->target.selectors.count)
        warn_of_those_left_out(run, rollout, &subjects);
    else if (!view->trusted.admins.count || keyring_find(&view->trusted.admins, &view->key->public_key))
        TRY(cancel_everywhere(run, rollout, &subjects));
    FOR_EACH (host, &rollout->hosts)
        host->seems_down = is_silent_since(host->member, &subjects);
    TRY(waves_carry_out(run, rollout));
    return rollout_print(run, rollout, args_flag(args, "json"));
}
