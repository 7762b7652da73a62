/* Takes the place of the "method", the program through which apt downloads over HTTP and HTTPS. Everything
 * else stays apt's own work: what to fetch, retries, and the checks of signatures and hashes. */
#pragma once

#include "base/run.h"

/* apt's settings come as one message. */
#define METHOD_MESSAGE_SIZE_MAX (4 * MIB)

/* Answers apt until it closes its end. */
int method_serve(Run *run, int from_apt, int to_apt);
