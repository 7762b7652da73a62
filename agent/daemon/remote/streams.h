/* The streams of a fleet, for its hosts and its operators alike. */
#pragma once

#include "daemon/remote/link.h"

typedef struct FleetStream {
    const char *name;
    const char *keep;
} FleetStream;

/* Ordinary requests. */
FleetStream stream_of_requests(Run *run, const char *fleet);
/* Standing requests and their withdrawals. */
FleetStream stream_of_standing(Run *run, const char *fleet);
/* Who belongs to the fleet. */
FleetStream stream_of_hosts(Run *run, const char *fleet);
/* One host's reports. Each has a stream of its own, so its last word stays however long it is silent. */
FleetStream stream_of_reports(Run *run, const char *fleet, const char *host);
/* Which sites' parcels the broker has. Only operators read it. */
FleetStream stream_of_sites(Run *run, const char *fleet);
/* One parcel's chunks. It stays until an operator deletes it. */
FleetStream stream_of_parcel(Run *run, const char *fleet, const char *hash);

/* Whether a message from the messenger is about this stream. */
bool stream_is_subject(FleetStream stream, const json_t *message);
/* Reads on after `position`, from a record; or if that is NULL from `start`, which is "first" or "last". */
void stream_follow(Run *run, Link *link, FleetStream stream, json_t *position, const char *start);
void stream_publish(Run *run, Link *link, FleetStream stream, int64_t id, Str envelope);
