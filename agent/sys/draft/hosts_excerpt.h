/* The lines of a hosts file that have some names. */
#pragma once

#include "sys/draft/excerpt.h"

/* An excerpt of a busy draft, in which hosts_find finds for these names what it does in the whole text. With
 * `and_aliases`, the same goes for the other names on the lines of the first. */
const Excerpt *hosts_excerpt(Run *run, Draft *draft, const StrList *names, bool and_aliases);
