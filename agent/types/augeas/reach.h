/* Which files a step's paths can lead to, so that no others are read. It errs towards more. */
#pragma once

#include "types/augeas/script.h"

/* Paths of files, name by name. */
typedef VEC(StrList) FileNames;

typedef struct Reach {
    /* For each path into /files, the names that it starts with, up to the first that is not plain: of
     * `/files/etc/hosts/1[ipaddr]/alias` that is etc and hosts. */
    FileNames starts;
    FileNames siblings; /* What `ins` and `rename` would name, if a start is a file. */
    bool is_unbounded;  /* Some path goes upwards, or holds another that starts from the top. */
} Reach;

/* `test` may be NULL. */
Reach reach_of(Run *run, const TreeCommandList *commands, const TreeTest *test);
/* Whether some path starts at this file or within it. */
bool reach_names(const Reach *reach, const StrList *file);
/* The names in a file's path, and back. */
StrList reach_split(Run *run, Str path);
Str reach_join(Run *run, const StrList *names);
/* Whether an Augeas path is `top`, such as "/augeas", or below it. */
bool reach_is_below(const char *path, const char *top);
