/* Downloads for a rehearsal. They are made outside the view, which has no network. */
#pragma once

#include "apply/rehearsal/stand_in.h"
#include "sys/http_relay.h"

/* On the host, before the view's process is forked. End it with http_relay_stop. */
int fetch_start(Run *run, const StandInList *stand_ins, HttpRelay *ret_relay);
