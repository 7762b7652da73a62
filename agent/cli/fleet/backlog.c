#include "cli/fleet/backlog.h"
#include "base/clock.h"

/* A request may be in the stream twice, and its cancel may come before its last wave. */
#define LOOK_BACK 1000

typedef VEC(const FleetRequest *) Recalls;

/* A month of health checks is long to read, and hosts that are up have read it all. */
int backlog_read_requests(View *view, const Members *members)
{
    int64_t first = INT64_MAX;
    FOR_EACH (member, members)
        first = MIN_OF(first, (*member)->report.next_offset);
    if (members->count)
        view_watch_requests_from(view, MAX_OF(first, LOOK_BACK) - LOOK_BACK);
    return view_catch_up(view);
}

/* From a request's id to the Recalls, cancels and rollbacks, that name it. */
static Map index_recalls(Run *run, const View *view)
{
    Map by_subject = {0};
    FOR_EACH (sent, &view->requests) {
        FOR_EACH (subject, &sent->subjects) {
            Recalls *recalls = map_get(&by_subject, *subject) ?: NEW(run, Recalls);
            vec_push(run, recalls, sent);
            map_set(run, &by_subject, *subject, recalls);
        }
    }
    return by_subject;
}

static bool addresses(const FleetRequest *sent, const Member *member)
{
    return fleet_request_addresses(sent, member->identity.host.name, member->identity.instance);
}

/* Whether the host will drop it. One of version 0.1 knows no cancel. */
static bool is_recalled(const View *view, const Map *by_subject, const FleetRequest *sent,
                        const Member *member)
{
    const Recalls *recalls = map_get(by_subject, str_from(sent->id));
    if (!recalls || member->identity.level < FLEET_LEVEL)
        return false;
    FOR_EACH (each, recalls) {
        const FleetRequest *recall = *each;
        bool by_admin = keyring_find(&view->operators.admins, &recall->signer);
        if (recall->action == ACTION_CANCEL
                ? by_admin || key_equal(&recall->signer, &sent->signer)
                : by_admin && addresses(recall, member) && recall->expires_ms >= clock_wall_ms())
            return true;
    }
    return false;
}

/* A host of version 0.1 does not tell its place, but it reports soon after each request for it. */
static bool has_read(const Member *member, const FleetRequest *sent, int64_t offset)
{
    const Report *report = &member->report;
    return member->identity.level < FLEET_LEVEL ? sent->issued_ms <= report->sent_ms
                                                : offset < report->next_offset;
}

static bool may_wait(const FleetRequest *sent)
{
    return sent->expires_ms >= clock_wall_ms() && sent->action != ACTION_CANCEL && sent->action != ACTION_LOG;
}

static void add_unread(Run *run, Backlog *backlog, const FleetRequest *sent)
{
    vec_push(run, &backlog->listed, waiting_of_request(sent, WAITING_SENT));
    backlog->count++;
}

static void add_requests(Run *run, const View *view, const Map *backlogs)
{
    Map by_subject = index_recalls(run, view), seen = {0};
    for (size_t i = 0; i < view->requests.count; i++) {
        const FleetRequest *sent = &view->requests.items[i];
        if (!may_wait(sent))
            continue;
        const char *name;
        json_t *instance;
        json_object_foreach ((json_t *)sent->addressees, name, instance) {
            Backlog *backlog = map_get(backlogs, str_from(name));
            const Member *member = roster_find(&view->roster, str_from(name));
            if (!backlog || !addresses(sent, member))
                continue;
            /* A host takes a request once, however often it is in the stream. */
            Str delivery = str_format(run, "%s %s", sent->id, name);
            if (!map_has(&seen, delivery) && !has_read(member, sent, view->request_offsets.items[i]) &&
                !is_recalled(view, &by_subject, sent, member))
                add_unread(run, backlog, sent);
            map_set(run, &seen, delivery, NULL);
        }
    }
}

static void add_standing(Run *run, const View *view, const Member *member, Backlog *backlog)
{
    FOR_EACH (entry, &view->standing) {
        const FleetRequest *sent = entry->value;
        if (!sent->withdrawn && target_matches(&sent->target, &member->identity.host) &&
            !results_find(&member->report.standing, sent->id))
            add_unread(run, backlog, sent);
    }
}

Map backlog_of_members(Run *run, const View *view, const Members *members)
{
    Map backlogs = {0};
    FOR_EACH (member, members) {
        const Report *report = &(*member)->report;
        Backlog *backlog = NEW(run, Backlog);
        FOR_EACH (item, &report->waiting)
            vec_push(run, &backlog->listed, *item);
        backlog->count = report->waiting_count;
        FOR_EACH (other, &view->unverified_requests)
            backlog->unverified += !has_read(*member, &other->sent, other->offset) &&
                                   addresses(&other->sent, *member) && may_wait(&other->sent);
        add_standing(run, view, *member, backlog);
        map_set(run, &backlogs, str_from((*member)->identity.host.name), backlog);
    }
    add_requests(run, view, &backlogs);
    return backlogs;
}
