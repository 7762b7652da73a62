/* The lenses that a step may use, and the files that each is for. */
#pragma once

#include "types/augeas/reach.h"
#include "types/augeas/tree.h"
#include "types/type.h"

typedef struct LensUse {
    const char *lens;
    VEC(StrList) included; /* Patterns of paths, name by name. */
    StrList excluded;      /* Patterns of whole paths, or of last names. */
} LensUse;

typedef struct Lenses {
    Tree *tree; /* Shared with other steps, so that a lens is compiled once in a run. */
    VEC(const LensUse *) uses;
    const char *root; /* "" for "/". */
} Lenses;

/* Gives the one lens of `incl`, or else those that name files of their own within reach. If `context` is in
 * the files of some, it gives only these, as Puppet does. */
int lenses_open(Run *run, Step *step, Str context, const Reach *reach, Lenses *ret_lenses);
/* The lens for a file, which need not exist: 1, or 0 if there is none. It fails if there are two. */
int lenses_choose(Run *run, const Lenses *lenses, const StrList *file, const char **ret_lens);
/* The paths within reach that some lens is for. Those that needed no listing of a folder may not exist. */
int lenses_find_files(Run *run, Host *host, const Lenses *lenses, const Reach *reach, FileNames *ret_files);
/* The path on the host. */
const char *lenses_host_path(Run *run, const Lenses *lenses, const StrList *file);
