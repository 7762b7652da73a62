/* Holds the request at the head of the inbox until the host has its site. */
#include "base/clock.h"
#include "daemon/remote/member.h"
#include "site/store.h"

static const char *describe_wait(Run *run, const SiteFetch *fetch)
{
    if (fetch->state != FETCH_UNDER_WAY || !fetch->detail)
        return NULL;
    return text_format(run, "%s: %s", fetch->order.shipment.digest, fetch->detail);
}

static int fetch_changed(Run *run, void *data)
{
    Membership *member = data;
    supervisor_set_waiting(member->supervisor, "site", describe_wait(run, &member->fetch));
    if (member->fetch.state == FETCH_UNDER_WAY && !member->fetch.is_troubled)
        return 0;
    TRY(member_advance(run, member));
    return member_speak(run, member);
}

int member_await_site(Run *run, Membership *member, const FleetRequest *sent)
{
    SiteFetch *fetch = &member->fetch;
    if (!sent->site.digest)
        return 1;
    bool is_new = !str_is(str_from(fetch->order.request), sent->id) ||
                  !str_is(str_from(fetch->order.shipment.digest), sent->site.digest);
    if (!is_new && fetch->state == FETCH_STORED) {
        if (site_store_has(run, member->config, sent->site.digest))
            return 1;
        /* Pruning knows only the queue, and the inbox may have stood still since the site came. */
        is_new = true;
    }
    if (!is_new && fetch->state == FETCH_FAILED)
        return error_set(run, NO_POS, "cannot get site %s: %s", sent->site.digest, fetch->detail);
    /* A site that is on its way may still arrive. */
    if ((is_new || fetch->is_troubled) && !sent->standing && clock_wall_ms() > sent->expires_ms)
        return error_set(run, NO_POS, "it expired at %s, before the host had site %s",
                         clock_text(run, sent->expires_ms), sent->site.digest);
    if (is_new) {
        member_stop_awaiting(member);
        site_fetch_start(fetch, &(FetchOrder){.request = sent->id,
                                              .shipment = sent->site,
                                              .state = member->state,
                                              .link = member->link,
                                              .changed = fetch_changed,
                                              .data = member});
    }
    return 0;
}

void member_stop_awaiting(Membership *member)
{
    if (member->fetch.state == FETCH_NONE)
        return;
    site_fetch_drop(&member->fetch);
    supervisor_set_waiting(member->supervisor, "site", NULL);
}
