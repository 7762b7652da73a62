#include "cli/fleet/standing.h"
#include "base/clock.h"
#include "wire/field.h"

static int publish(Run *run, View *view, FleetRequest *sent, const char **ret_digest)
{
    /* Later than the one that it replaces, whatever the operators' clocks say. */
    const FleetRequest *earlier = map_get(&view->standing, str_from(sent->standing));
    sent->issued_ms = MAX_OF(clock_wall_ms(), earlier ? earlier->issued_ms + 1 : 0);
    return view_publish(view, stream_of_standing(run, view->roster.fleet), fleet_request_kind(sent),
                        fleet_request_to_json(run, sent), ret_digest);
}

int standing_send(Run *run, Rollout *rollout)
{
    const char *digest;
    TRY(publish(run, rollout->view, &rollout->sent, &digest));
    FOR_EACH (host, &rollout->hosts)
        host->envelope = digest;
    return view_catch_up(rollout->view);
}

int standing_withdraw(Run *run, View *view, const char *name)
{
    const FleetRequest *standing = map_get(&view->standing, str_from(name));
    if (!standing)
        return error_set(
            run, NO_POS,
            "no key of trusted_keys or admin_keys has signed a standing request '%s'; see 'agent fleet'",
            name);
    if (!key_equal(&view->key->public_key, &standing->signer))
        TRY(view_check_key(view));

    FleetRequest sent = *standing;
    sent.id = wire_random_id(run);
    sent.withdrawn = true;
    sent.site = (Shipment){0};
    TRY(publish(run, view, &sent, NULL));
    return view_catch_up(view);
}
