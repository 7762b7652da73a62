/* Reads and writes the streams of parcels, over a connection of its own, so that a large site holds up no
 * request and no report. Each call waits, turning the event loop, and goes on through lost connections. So it
 * is for a command or a task, and never for the supervisor. */
#pragma once

#include "daemon/remote/streams.h"
#include "wire/parcel.h"

typedef struct Depot Depot;

typedef struct DepotOptions {
    const Config *config;
    const Link *beside;  /* A link to the same broker, whose address is tried first. */
    int64_t patience_ms; /* How long a call may make no progress before it fails; 0 for ever. */
    /* What keeps it from working, or NULL once nothing does. It may be NULL. */
    void (*troubled)(Run *run, const char *trouble, void *data);
    void *data;
} DepotOptions;

/* It is closed with the run. */
int depot_open(Run *run, const DepotOptions *options, Depot **ret_depot);

/* Writes the parcel's content to `fd`, and no byte that its hash does not vouch for. 1 once that is all of
 * it, or 0 if the broker does not have all. Where patience is limited, a stream that is beyond use has none.
 */
int depot_fetch(Run *run, Depot *depot, Parcel parcel, int fd);
/* The same, and the content is not kept. */
int depot_has(Run *run, Depot *depot, Parcel parcel);
/* Sees to it that the broker has the parcel whole: 1, or 0 if its stream is beyond use. *ret_sent is how many
 * of its bytes that took. */
int depot_store(Run *run, Depot *depot, const Chunks *chunks, int64_t *ret_sent);
/* 1, or 0 with a warning if the broker has not done it in a long while. */
int depot_delete(Run *run, Depot *depot, const char *parcel_hash);

/* Returns once the broker has confirmed the record. It may be stored twice. */
int depot_append(Run *run, Depot *depot, FleetStream stream, Str record);
/* Appends a record that is like no other, and gives all that come before it. Some may be given twice. */
int depot_read_up_to(Run *run, Depot *depot, FleetStream stream, Str record, StrList *ret_records);
