/* Brings one site into the host's store. A task does the work, with a messenger of its own, so neither the
 * site's bytes nor a slow broker or disk reach the supervisor. */
#pragma once

#include "daemon/remote/link.h"
#include "daemon/task.h"
#include "wire/shipment.h"

typedef enum FetchState { FETCH_NONE, FETCH_UNDER_WAY, FETCH_STORED, FETCH_FAILED } FetchState;

typedef struct FetchOrder {
    const char *request; /* The id of the one that needs the site. */
    Shipment shipment;
    State *state;
    const Link *link;      /* To the broker. It must outlast the fetch. */
    LoopCallback *changed; /* Called when the state or the detail has changed. It may drop the fetch. */
    void *data;
} FetchOrder;

/* Zeroed is FETCH_NONE. It must stay at one address. */
typedef struct SiteFetch {
    FetchState state;
    FetchOrder order;
    /* Why it has failed; or what it is doing, which is NULL until it knows that the store lacks the site. */
    const char *detail;
    bool is_troubled; /* The detail is what keeps it from the broker. */

    Run memory, detail_memory;
    Task task;
    Channel channel;
    Event event;
    int starts;
} SiteFetch;

/* It copies the order, and starts from the loop: so the caller may have a transaction open. */
void site_fetch_start(SiteFetch *fetch, const FetchOrder *order);
/* Ends it at once, if it has not ended. The store has all of the site, or none. */
void site_fetch_drop(SiteFetch *fetch);
