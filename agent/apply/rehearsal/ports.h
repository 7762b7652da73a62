/* The view has a network of its own, so a server there gets a TCP port that is taken on the host. */
#pragma once

#include "base/str.h"

/* The listening TCP sockets of this process's network, as text for ports_warn_of_clashes. Empty if none. */
Str ports_describe(Run *run);
/* Warns of each of the view's listeners whose port another program has on the host. `earlier` are the view's
 * before the first step. They stand for the host's own, which the run has thus had the chance to stop. */
void ports_warn_of_clashes(Run *run, Str view, Str earlier, Str host);
