#include "cli/fleet/inventory.h"
#include "base/clock.h"
#include "base/log.h"
#include "site/listing.h"
#include "wire/field.h"

/* A site stays so long after it was announced, and after its last request has expired. That allows for clocks
 * that differ, and for a rollout that is between two waves. */
#define GRACE_MS DAY_MS

/* It takes the reference to the payload. */
static int seal(Run *run, const View *view, json_t *payload, Str *ret_record)
{
    json_object_update_new(payload, json_pack("{s:s, s:I}", "id", wire_random_id(run), "issued_ms",
                                              (json_int_t)clock_wall_ms()));
    return envelope_seal(run, KIND_SITE, view->roster.fleet, view->key, wire_keep(run, payload), ret_record);
}

static int add_parcels(Run *run, StockedSite *site, const json_t *payload)
{
    StrList hashes;
    TRY(field_strings(run, payload, "parcels", &hashes));
    FOR_EACH (hash, &hashes)
        if (parcel_is_valid((Parcel){.hash = hash->ptr, .size = 1}) && !str_list_has(&site->parcels, *hash))
            vec_push(run, &site->parcels, *hash);
    parcel_from_json(json_object_get(payload, "listing"), &site->listing);
    const char *pack_of = field_text_or_null(payload, "pack_of");
    if (pack_of && parcel_from_json(json_object_get(payload, "pack"), &site->pack))
        site->pack_of = pack_of;
    site->edition = MAX_OF(site->edition, (uint32_t)field_integer(payload, "edition"));
    site->announced_ms = MAX_OF(site->announced_ms, field_integer(payload, "issued_ms"));
    return 0;
}

static void remove_parcel(Run *run, StockedSite *site, const char *hash)
{
    StrList others = {0};
    FOR_EACH (other, &site->parcels)
        if (!str_is(*other, hash))
            vec_push(run, &others, *other);
    site->parcels = others;
}

/* An unknown key's requests cannot be read, so its word can keep a site, and do nothing else. */
static int add_record(Run *run, const View *view, Inventory *inventory, Str record)
{
    Envelope envelope;
    json_t *payload;
    TRY(envelope_open(run, record, view->roster.fleet, &envelope));
    TRY(wire_parse_object(run, envelope.payload, &payload));
    Str digest = str_from(field_text(payload, "digest"));
    if (!str_is(envelope.kind, KIND_SITE) || !site_digest_is_valid(digest))
        return error_set(run, NO_POS, "it is not about a site");

    bool is_known = keyring_find(&view->operators.all, &envelope.signer) != NULL;
    if (field_flag(payload, "deleted")) {
        if (is_known)
            map_set(run, inventory, digest, NULL);
        return 0;
    }
    StockedSite *site = map_get(inventory, digest);
    const char *left = field_text_or_null(payload, "left");
    if (left) {
        if (is_known && site)
            remove_parcel(run, site, left);
        return 0;
    }
    if (!site) {
        site = NEW(run, StockedSite);
        site->digest = digest.ptr;
        map_set(run, inventory, digest, site);
    }
    site->is_foreign |= !is_known;
    return is_known ? add_parcels(run, site, payload) : 0;
}

int inventory_announce(Run *run, const View *view, Depot *depot, const StockedSite *site,
                       Inventory *ret_earlier)
{
    FleetStream stream = stream_of_sites(run, view->roster.fleet);
    Str announcement;
    TRY(seal(run, view,
             json_pack("{s:s, s:I, s:o*, s:o, s:o*, s:s*}", "digest", site->digest, "edition",
                       (json_int_t)site->edition, "listing",
                       site->listing.hash ? parcel_to_json(site->listing) : NULL, "parcels",
                       json_from_str_list(run, &site->parcels), "pack",
                       site->pack_of ? parcel_to_json(site->pack) : NULL, "pack_of", site->pack_of),
             &announcement));
    if (!ret_earlier)
        return depot_append(run, depot, stream, announcement);

    StrList records;
    Inventory inventory = {0};
    TRY(depot_read_up_to(run, depot, stream, announcement, &records));
    FOR_EACH (record, &records)
        if (add_record(run, view, &inventory, *record) < 0)
            log_info(run, "passing over a record of %s: %s", stream.name,
                     error_message(run, error_take(run)).ptr);
    *ret_earlier = inventory;
    return 0;
}

static bool needs_site(const FleetRequest *sent, Str digest)
{
    return str_is(digest, sent->site.digest) || str_is(digest, sent->site.pack_of);
}

static bool is_named(const View *view, Str digest, int64_t since_ms)
{
    FOR_EACH (entry, &view->standing) {
        const FleetRequest *sent = entry->value;
        if (!sent->withdrawn && needs_site(sent, digest))
            return true;
    }
    FOR_EACH (sent, &view->requests)
        if (sent->expires_ms > since_ms && needs_site(sent, digest))
            return true;
    return false;
}

typedef VEC(const StockedSite *) StockedSites;

static StockedSites find_unneeded(Run *run, const View *view, const Inventory *inventory, const char *kept)
{
    int64_t since_ms = clock_wall_ms() - GRACE_MS;
    StockedSites unneeded = {0};
    FOR_EACH (entry, inventory) {
        const StockedSite *site = entry->value;
        if (site && !site->is_foreign && site->announced_ms < since_ms && !str_is(entry->key, kept) &&
            !is_named(view, entry->key, since_ms))
            vec_push(run, &unneeded, site);
    }
    return unneeded;
}

/* It takes the reference to the payload. */
static int record_deletion(Run *run, const View *view, Depot *depot, json_t *payload)
{
    Str record;
    TRY(seal(run, view, payload, &record));
    return depot_append(run, depot, stream_of_sites(run, view->roster.fleet), record);
}

/* 1, or 0 if it has stopped at a parcel that the broker does not delete. That one is not tried again. */
static int delete_site(Run *run, const View *view, Depot *depot, const StockedSite *site)
{
    log_info(run, "deleting site %s from the broker: no request needs it", site->digest);
    FOR_EACH (hash, &site->parcels) {
        int is_deleted = depot_delete(run, depot, hash->ptr);
        TRY(is_deleted);
        if (!is_deleted)
            return record_deletion(run, view, depot,
                                   json_pack("{s:s, s:s}", "digest", site->digest, "left", hash->ptr));
    }
    TRY(record_deletion(run, view, depot, json_pack("{s:s, s:b}", "digest", site->digest, "deleted", true)));
    return 1;
}

int inventory_sweep(Run *run, View *view, Depot *depot, const Inventory *inventory,
                    const StockedSite *sending)
{
    if (!find_unneeded(run, view, inventory, sending->digest).count)
        return 0;
    if (view_catch_up(view) < 0)
        return error_set(run, NO_POS, "%s", error_message(run, error_take(view->run)).ptr);
    if (!find_unneeded(run, view, inventory, sending->digest).count)
        return 0;
    /* Another operator may have begun to send one of them again meanwhile. */
    Inventory fresh;
    TRY(inventory_announce(run, view, depot, sending, &fresh));
    StockedSites unneeded = find_unneeded(run, view, &fresh, sending->digest);
    FOR_EACH (site, &unneeded) {
        /* A long wait outdates the list, so the rest is for the next sweep. */
        int is_deleted = delete_site(run, view, depot, *site);
        if (is_deleted <= 0)
            return is_deleted;
    }
    return 0;
}
