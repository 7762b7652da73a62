/* What inputs.c and inputs_pin.c share. */
#pragma once

#include "base/map.h"
#include "sys/inputs.h"

typedef struct Inputs {
    Map noted; /* From a kind's letter and a path to its Input. */
    Map links; /* From a path with no link above it to its link's target, or NULL if it is no link. */
    Map pins;  /* From a path that was pinned to what inputs_pin gave. */
    Map roots; /* From a pinned folder, with no link in it, to the path that it was first asked for by. */
    size_t longest_root;
    const char *directory; /* The working directory. */
} Inputs;

/* As inputs_note, for a source or a folder's names. `name` in the open directory is what `path` leads to. */
void inputs_note_at(Run *run, InputKind kind, const char *path, int directory_fd, const char *name);

/* The path by which the site names this one, made absolute. *ret_below is its part below the pinned
 * folder. */
const char *inputs_site_path(Run *run, const char *path, Str *ret_below);
