/* Which sites' parcels the broker has. AMQP cannot list streams, so an operator announces each parcel before
 * it sends it, and says when it has deleted a site's. */
#pragma once

#include "cli/fleet/view.h"
#include "daemon/remote/depot.h"

typedef struct StockedSite {
    const char *digest;
    uint32_t edition; /* The highest that its parcels were sent in. */
    Parcel listing;   /* Or zeroed. */
    Parcel pack;      /* These two are as in its last Shipment; or zeroed. */
    const char *pack_of;
    StrList parcels;      /* The hashes of all that were sent for it. */
    int64_t announced_ms; /* When that last happened. */
    bool is_foreign;      /* A key that this operator does not know has announced it too. */
} StockedSite;

/* From a site's digest to its StockedSite, or to NULL once it is deleted. */
typedef Map Inventory;

/* Announces the site's parcels, and gives the inventory as it was before, unless
 * ret_earlier is NULL. */
int inventory_announce(Run *run, const View *view, Depot *depot, const StockedSite *site,
                       Inventory *ret_earlier);
/* Deletes the parcels of the sites that no request can need any more. `sending` is a site that stays. The
 * view must watch all requests. */
int inventory_sweep(Run *run, View *view, Depot *depot, const Inventory *inventory,
                    const StockedSite *sending);
