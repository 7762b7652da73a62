/* What each host has yet to do: what it has reported, and what the broker holds that it has not read. */
#pragma once

#include "cli/fleet/view.h"

typedef struct Backlog {
    WaitingList listed;
    int64_t count;      /* It is more than are listed if the host's own list was cut. */
    int64_t unverified; /* Beside those: unread requests by keys that the operator does not know. */
} Backlog;

/* Has the view read the requests that these hosts may have yet to read. It must have read their reports. */
int backlog_read_requests(View *view, const Members *members);

/* From each member's name to its Backlog. The view must have read their reports, and the requests. */
Map backlog_of_members(Run *run, const View *view, const Members *members);
