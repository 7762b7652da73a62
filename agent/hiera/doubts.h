/* Data that was written and that no lookup will find, so that classes silently get their defaults. */
#pragma once

#include "hiera/hiera.h"

/* Adds to the doubts of a file that has been read: keys that only look like what was meant. */
void hiera_doubt_keys(Run *run, HieraFile *file);

/* The path or pattern with .yml for .yaml, or the reverse; empty if it has neither ending. */
Str hiera_other_ending(Run *run, Str path);
/* For a file whose name differs in that way from one that a level reads. */
void hiera_doubt_misnamed(Run *run, Str path, YamlDoubtList *doubts);
/* Does that for each such file beside those that the levels have named so far, and for a hiera.yml. */
void hiera_doubt_names(Run *run, const Hiera *hiera, YamlDoubtList *doubts);
