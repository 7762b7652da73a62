/* Puts a fleet's requests into the daemon's queue, unless the work is done already, and tells how each ends.
 */
#include "apply/plan/file.h"
#include "daemon/remote/member.h"
#include "daemon/targeting.h"
#include "request/origin.h"
#include "site/store.h"
#include "state/requests/history.h"
#include "state/requests/owed_classes.h"
#include "wire/field.h"
#include "wire/link.h"
#include "wire/sealed.h"

#include <string.h>

#define PLAN_CUT_NOTE "\n[the rest of the plan is left out]\n"
/* Names in the state. */
#define TURN "fleet.turn"           /* New each time that a request must not be taken for a repeat. */
#define LAST_WORK "fleet.last_work" /* The last request that was applied. */

static int add_plan(Run *run, const QueueEntry *entry, Str plan, Result *result)
{
    if (entry->state == REQUEST_APPLIED)
        result->prospect = entry->would_change ? PROSPECT_CHANGE : PROSPECT_NO_CHANGE;
    if (plan.len > REPORT_PLAN_SIZE_MAX)
        plan = str_concat(run, str_slice(plan, 0, REPORT_PLAN_SIZE_MAX), STR(PLAN_CUT_NOTE));
    if (entry->delivery.asker && str_ends_with(str_from(result->request), STR(FLEET_REQUEST_SEALED_SUFFIX)))
        return sealed_make(run, entry->delivery.asker, plan, &result->sealed);
    result->plan = str_c(run, plan);
    return 0;
}

static int note_last_work(Run *run, const Membership *member, const Request *request)
{
    json_auto_t *work =
        json_pack("{s:s, s:o, s:s?}", "config_uuid", request->config_uuid, "classes",
                  json_from_str_list(run, &request->classes), "personality", request->site.personality);
    return state_set(run, member->state, LAST_WORK, json_to_str(run, work, JSON_COMPACT).ptr);
}

static const char *final_state(const Membership *member, const QueueEntry *entry)
{
    bool succeeded = entry->state == REQUEST_APPLIED;
    if (entry->request.purpose == PURPOSE_HEALTH)
        return succeeded ? RESULT_HEALTHY : RESULT_UNHEALTHY;
    if (succeeded && entry->request.dry_run)
        return RESULT_PLANNED;
    return succeeded && member->submitting ? RESULT_UNCHANGED : request_state_name(entry->state);
}

static bool leaves_site(Run *run, const Membership *member, const char *site)
{
    return site && !str_is(str_from(site_store_current(run, member->config)), site);
}

/* Whether the classes are in place now, on the data that this request would read: 1 or 0. */
static int are_in_place(Run *run, const Membership *member, const Request *request, const char *personality)
{
    return owed_all_succeeded(run, member->state, &request->classes,
                              origin_of(run, member->config, &(SiteOptions){.personality = personality}),
                              request->reboot_required);
}

/* A plan that comes again has been taken back like any refusal. That is no failure if its work stands. */
static int follow_plan(Run *run, const Membership *member, const QueueEntry *entry, Result *result)
{
    const Request *request = &entry->request;
    bool is_applied = entry->state == REQUEST_APPLIED;
    if (entry->repeats_plan && !leaves_site(run, member, request->shipped_site)) {
        OwedSummary owed;
        TRY(owed_summary(run, member->state, &owed));
        int stands = str_is(str_from(owed.config_target), request->config_uuid)
                         ? are_in_place(run, member, request, request->site.personality)
                         : 0;
        if (stands > 0) {
            result->state = RESULT_UNCHANGED;
            result->reason = NULL;
        }
        return stands;
    }
    if (request->dry_run || !(entry->run || is_applied) ||
        !(request_is_binding(request) || request->purpose == PURPOSE_UNDO))
        return 0;
    return state_set(run, member->state, PLAN_LAST_APPLIED, is_applied ? entry->terms.plan : NULL);
}

int member_request_ending(Run *run, Membership *member, const QueueEntry *entry, Str plan)
{
    const Request *request = &entry->request;
    RunRecord record = {.site = site_store_current(run, state_config(member->state))};
    if (request->dry_run)
        record.site = request->shipped_site ?: record.site;
    else if (entry->run && !member->submitting)
        TRY(history_get(run, member->state, entry->run, &record));

    Result result = {.request = entry->delivery.context,
                     .state = final_state(member, entry),
                     .reason = entry->reason,
                     .run = entry->run,
                     .site = record.site,
                     .signer = request->signer};
    if (request->dry_run)
        TRY(add_plan(run, entry, plan, &result));
    else if (entry->state == REQUEST_APPLIED && request_is_binding(request))
        TRY(note_last_work(run, member, request));
    else if (request->purpose == PURPOSE_UNDO)
        TRY(member_end_rollback(run, member, entry, &result));
    TRY(follow_plan(run, member, entry, &result));
    TRY(member_add_last_lines(run, member, entry, &result));
    return member_tell(run, member, &result);
}

static bool is_same_work(Run *run, const Request *a, const Request *b)
{
    return strcmp(fleet_request_work_digest(run, a->config_uuid, &a->classes),
                  fleet_request_work_digest(run, b->config_uuid, &b->classes)) == 0;
}

/* 1 if these classes under this uuid were the host's last work, however it was targeted; or 0. */
static int is_last_work(Run *run, const Membership *member, const Request *request)
{
    const char *stored;
    json_t *work;
    TRY(state_get(run, member->state, LAST_WORK, &stored));
    if (!stored)
        return 0;
    TRY(wire_parse_object(run, str_from(stored), &work));
    Request last = {.config_uuid = field_text(work, "config_uuid")};
    TRY(field_strings(run, work, "classes", &last.classes));
    return is_same_work(run, &last, request);
}

/* 1 if a request that is queued or running may yet undo these classes, or change the site; or 0. */
static int has_other_work(Run *run, const Membership *member, const Request *request)
{
    QueueEntries open;
    TRY(queue_list(run, member->state, &open));
    FOR_EACH (entry, &open) {
        const Request *other = &entry->request;
        if (other->purpose == PURPOSE_UNDO ||
            (request_is_binding(other) && !other->dry_run &&
             (!is_same_work(run, other, request) || leaves_site(run, member, other->shipped_site))))
            return 1;
    }
    return 0;
}

typedef enum Need {
    NEED_NOTHING,
    NEED_DISPATCH, /* The dispatcher runs it unless it is a repeat whose classes are in place. */
    NEED_RUN,      /* Even if it looks like a repeat: other work has come between. */
} Need;

static int find_need(Run *run, const Membership *member, const Admitted *admitted, Need *ret_need)
{
    const FleetRequest *sent = &admitted->sent;
    const Request *request = &sent->request;
    if (!request->dry_run && (sent->force || sent->plan || leaves_site(run, member, sent->site.digest))) {
        *ret_need = NEED_RUN;
        return 0;
    }
    OwedSummary owed;
    TRY(owed_summary(run, member->state, &owed));
    bool is_target = str_is(str_from(owed.config_target), request->config_uuid);
    const char *personality = targeting_personality(run, &member->config->host, &sent->target.personalities);
    int in_place = is_target && !request->dry_run ? are_in_place(run, member, request, personality) : 0;
    TRY(in_place);
    if (!in_place) {
        *ret_need = is_target || request->dry_run ? NEED_DISPATCH : NEED_RUN;
        return 0;
    }
    int is_busy = has_other_work(run, member, request);
    TRY(is_busy);
    int is_done = admitted->round == 0 && !request->reboot_required ? is_last_work(run, member, request) : 0;
    TRY(is_done);
    *ret_need = is_busy ? NEED_RUN : is_done ? NEED_NOTHING : NEED_DISPATCH;
    return 0;
}

int member_enqueue(Run *run, Membership *member, const Admitted *admitted, QueueEntry *entry)
{
    const char *id = admitted->sent.id;
    entry->delivery = (Delivery){.transport = ROLE_STREAMS, .context = id, .asker = admitted->asker};
    entry->request.signer = admitted->signer;
    member->submitting = true;
    int status = supervisor_enqueue(run, member->supervisor, entry);
    member->submitting = false;
    if (status < 0)
        return member_refuse(run, member, id);

    TRY(state_set(run, member->state, MEMBER_LAST_REFUSAL, NULL));
    if (entry->state == REQUEST_APPLIED)
        return 0;
    return member_tell(run, member, &(Result){.request = id, .state = request_state_name(entry->state)});
}

/* By the rules for a request of any transport. `dict` has what tells it from others, and is taken over. */
static int make_entry(Run *run, const Membership *member, const FleetRequest *sent, json_t *dict,
                      QueueEntry *ret_entry)
{
    json_object_update_new(dict, json_pack("{s:o, s:o, s:b}", "classes",
                                           json_from_str_list(run, &sent->request.classes), "personalities",
                                           json_from_str_list(run, &sent->target.personalities),
                                           "reboot_required", sent->request.reboot_required));
    json_t *args = wire_keep(
        run, json_pack("{s:s, s:o}", "config_uuid", sent->request.config_uuid, "config_dict", dict));
    return targeting_make_entry(run, member->config, args, TARGETING_CHOSEN, ret_entry);
}

/* The dispatcher does not run a repeat. `turn` keeps a return to an earlier config from being taken for one,
 * and `round` a standing request that applies anew. */
int member_apply(Run *run, Membership *member, const Admitted *admitted)
{
    const FleetRequest *sent = &admitted->sent;
    Need need;
    const char *turn;
    TRY(find_need(run, member, admitted, &need));
    if (need == NEED_NOTHING)
        return member_tell(run, member,
                           &(Result){.request = sent->id,
                                     .state = RESULT_UNCHANGED,
                                     .site = site_store_current(run, member->config),
                                     .signer = admitted->signer});
    if (need == NEED_RUN)
        TRY(state_set(run, member->state, TURN, wire_random_id(run)));
    TRY(state_get(run, member->state, TURN, &turn));

    QueueEntry entry;
    json_t *dict = json_pack("{s:s?, s:I}", "turn", turn, "round", (json_int_t)admitted->round);
    if (make_entry(run, member, sent, dict, &entry) < 0)
        return member_refuse(run, member, sent->id);
    entry.request.dry_run = sent->request.dry_run;
    entry.request.shipped_site = sent->site.digest;
    /* Its classes are owed on that site, so that no run on the present one can settle them meanwhile. */
    if (sent->site.digest)
        entry.request.site.site = site_store_path(run, member->config, sent->site.digest);
    entry.terms = (Terms){.keeps_plan = sent->keeps_plan, .plan = sent->plan, .force = sent->force};
    return member_enqueue(run, member, admitted, &entry);
}

int member_check_health(Run *run, Membership *member, const Admitted *admitted)
{
    QueueEntry entry;
    if (make_entry(run, member, &admitted->sent, json_object(), &entry) < 0)
        return member_refuse(run, member, admitted->sent.id);
    entry.request.purpose = PURPOSE_HEALTH;
    entry.request.config_uuid = entry.config_dict = NULL;
    return member_enqueue(run, member, admitted, &entry);
}
