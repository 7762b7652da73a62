/* Puts a site on the broker, for the hosts of one request. */
#pragma once

#include "cli/fleet/view.h"
#include "site/tree.h"

typedef struct Ship {
    const char *digest;
    SiteTree tree;
    Str pack;
} Ship;

/* Reads, checks and packs a folder or a pack. It needs no broker. */
int ship_prepare(Run *run, const char *path, bool allow_plain_secrets, Ship *ret_ship);
/* Returns once the broker has all that *ret_shipment names. The targets' reports must have been read. It
 * deletes the sites that no request in the view names, so view_watch_requests must have come first.
 * `is_open_ended`: the request may reach other hosts too, as a standing one does. */
int ship_send(View *view, const Ship *ship, const Members *targets, bool is_open_ended,
              Shipment *ret_shipment);
