/* Where a host keeps its site: in Debian's /etc/puppet, or in the /etc/puppetlabs of Puppet's own packages.
 */
#pragma once

#include "lang/value.h"

typedef struct PuppetLayout {
    bool is_upstream;
    const char *unread; /* A folder or file of the other layout that holds something; or NULL. */
    /* With that: a setting there that would have held a run back, such as "noop"; or NULL. */
    const char *unread_guard;
} PuppetLayout;

/* `confdir` is the one that was asked for, or NULL. */
PuppetLayout puppet_layout_find(Run *run, const char *confdir);
/* Sets the defaults in which the layout differs from Debian's. */
void puppet_layout_set_defaults(Run *run, const PuppetLayout *layout, Hash *written);
