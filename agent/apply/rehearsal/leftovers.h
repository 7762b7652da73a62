/* The sockets and pid files of the host's processes. The view has those files, but not the processes. */
#pragma once

#include "base/map.h"
#include "base/run.h"

#include <sys/stat.h>

typedef struct Leftover {
    const char *path;
    struct stat status;
} Leftover;

typedef VEC(Leftover) LeftoverList;

/* All of these are only for inside the view, and the first two for before any step. */

/* Of the servers that a program asks unbidden, such as those that know accounts. Their clients take a missing
 * socket to mean that there is no such server, and one that refuses them for an error. */
LeftoverList leftovers_of_system(Run *run);
/* All that are in /run, where they would be in the way of a service that starts in the view. */
LeftoverList leftovers_of_services(Run *run);
/* Spares those that have been written or replaced since they were found. */
void leftovers_remove(const LeftoverList *leftovers);
/* Adds their paths to the map. */
void leftovers_note(Run *run, const LeftoverList *leftovers, Map *paths);
