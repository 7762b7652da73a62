/* The atomic writer's temporary files. Their directories are noted before they are made, so that those that
 * a killed run left can be found. */
#pragma once

#include "base/map.h"
#include "base/run.h"

/* Removes what killed runs left behind. Call it with the run lock held: when the daemon starts, after a
 * worker was killed, and before each run. With nothing to do it costs one open(). */
int litter_remove(Run *run, const char *state_directory);

/* The writer's side. */
typedef struct Litter {
    const char *list_path; /* NULL notes nothing. */
    int fd;
    Map noted;
    uint32_t token;
} Litter;

void litter_init(Run *run, Litter *litter, const char *state_directory);
/* Notes the directory, and gives a name for a new file in it that cannot be guessed. */
int litter_new_name(Run *run, Litter *litter, const char *directory, const char **ret_name);
/* `clean` says that no temporary file is left, so that the notes can go. */
void litter_done(Litter *litter, bool clean);
