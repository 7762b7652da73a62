/* The paths of hiera.yaml that are made of the host's name, personality or labels. */
#pragma once

#include "hiera/hiera.h"
#include "hiera/interpolate.h"

typedef enum HostTrait {
    TRAIT_NONE,
    TRAIT_NAME,
    TRAIT_PERSONALITY,
    TRAIT_LABEL,
    TRAIT_MACHINE_NAME, /* A fact such as `hostname`, which no option changes. */
} HostTrait;

/* One `%{...}` in a path. */
typedef struct PathVariable {
    Str before;  /* The text between it and the one before. */
    Str written; /* Without the braces. */
    HostTrait trait;
    bool is_this_host; /* It is a part of `this_host`. */
    Str label;         /* The label's key; empty where it stands for all labels. */
} PathVariable;

typedef VEC(PathVariable) PathVariables;

/* All that the levels of the site and the environment name. The standard levels count as naming the host and
 * the personality. */
PathVariables host_paths_list(Run *run, const Hiera *hiera);
/* Whether one of those is the fact or variable `personality`. */
bool host_paths_use_personality_fact(Run *run, const Hiera *hiera);

PathVariable host_paths_variable(Run *run, Str written);
/* Takes the next variable off *rest. False at the end, and *rest is then the text after the last one. */
bool host_paths_next(Run *run, Str *rest, PathVariable *ret_variable);

/* The path with each variable that `values` has replaced by its text there. `values` may be NULL. */
Str host_paths_fill(Run *run, Str path, const Hash *values);

/* Fails if text that the host was given could lead a path elsewhere than to a file of that name. */
int host_paths_check_text(Run *run, Str written, Value value);
/* The same for each variable in a path. 0 if the host lacks one of `this_host`, so that the path names no
 * file; else 1 or -1. */
int host_paths_check(Run *run, Interpolation *interpolation, Str path);
