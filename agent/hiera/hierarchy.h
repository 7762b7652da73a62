/* The levels that a hiera.yaml, or a folder without one, lays out. */
#pragma once

#include "hiera/backend.h"

typedef enum LevelKind { LEVEL_PATHS, LEVEL_GLOBS, LEVEL_MAPPED_PATHS } LevelKind;

typedef struct Level {
    const char *name;
    SourcePos pos;
    LevelKind kind;
    const HieraBackend *backend;
    bool literal; /* Its folder and patterns are not interpolated. */
    bool in_module;
    bool is_shipped;  /* StarlingX's own, beside the site's. */
    const char *root; /* What a relative `datadir` lies under. */
    Str datadir;
    StrList patterns; /* For mapped paths: a variable, a name for each of its items, and a path. */
    const struct DataFileList *fixed_files; /* Once known, if no variable can change them. */
} Level;

typedef VEC(Level) LevelList;

typedef struct Hierarchy {
    LevelList levels;
    LevelList default_levels; /* A module's `default_hierarchy`. */
} Hierarchy;

/* Version 5, and for the site also version 3. 1, 0 if there is no such file, or -1. */
int hierarchy_read(Run *run, const char *path, bool in_module, Hierarchy *ret_hierarchy);
/* StarlingX's levels. `host` and `personality` may be NULL. */
int hierarchy_standard(Run *run, const char *directory, const char *host, const char *personality,
                       Hierarchy *ret_hierarchy);
/* Adds the personality's level and the global one again, from another folder. */
void hierarchy_add_shipped(Run *run, const char *directory, const char *personality, Hierarchy *hierarchy);
