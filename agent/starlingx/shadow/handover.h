/* Lets StarlingX's own script do a run, with an observer in its Puppet. packaging/puppet-manifest-apply.sh
 * does the same by itself, since a run must not depend on this program. */
#pragma once

#include "base/run.h"

/* Becomes the diverted script, with these arguments. The observer starts this program again with
 * `watch_arguments` in front of them. It returns only on failure. */
int shadow_hand_over(Run *run, const TextList *watch_arguments, const TextList *arguments);
