/* The levels that a hiera.yaml, or a folder without one, lays out. */
#pragma once

#include "hiera/backend.h"

typedef enum LevelKind {
    LEVEL_PATHS,
    LEVEL_GLOBS,
    LEVEL_MAPPED_PATHS,
    LEVEL_URIS,    /* These two are for functions only. */
    LEVEL_NOWHERE, /* It is called once, with no location. */
} LevelKind;

typedef struct Level {
    const char *name;
    SourcePos pos;
    LevelKind kind;
    const HieraBackend *backend;
    const YamlNode *options; /* A map; or NULL. */
    const Hash *secure_keys; /* If set, its `secure_*` files are eyaml, with these options. */
    bool literal;            /* Its folder and patterns are not interpolated. */
    Str module;              /* Empty unless it is a module's. */
    bool is_shipped;         /* StarlingX's own, beside the site's. */
    const char *root;        /* What a relative `datadir` lies under. */
    Str datadir;
    StrList patterns; /* For mapped paths: a variable, a name for each of its items, and a path. */
    Str extension;    /* Added to a path that lacks it: ".yaml". */
    const struct DataFileList *fixed_files; /* Once known, if no variable can change them. */
} Level;

typedef VEC(Level) LevelList;

typedef struct Hierarchy {
    int version; /* Of its hiera.yaml; or 0. */
    LevelList levels;
    LevelList default_levels; /* A module's `default_hierarchy`. */
    Value hash_merge;         /* From version 3's `:merge_behavior:`: how hiera_hash() merges. Or undef. */
} Hierarchy;

/* Whose hiera.yaml it is. */
typedef struct HierarchyOwner {
    bool is_site;
    Str module;          /* Empty for the site and the environment. */
    const char *codedir; /* Under which version 3 has its data by default; or NULL. */
} HierarchyOwner;

static inline bool level_has_files(const Level *level)
{
    return level->kind != LEVEL_URIS && level->kind != LEVEL_NOWHERE;
}

/* 1, or -1. It gives 0 if there is no such file, or if Puppet ignores its version in that place. */
int hierarchy_read(Run *run, const char *path, const HierarchyOwner *owner, Hierarchy *ret_hierarchy);
/* What Puppet takes in place of a hiera.yaml: data/common.yaml under `root`. */
Hierarchy hierarchy_default(Run *run, const char *root, Str module);
/* One level, from a function that takes no arguments and gives all the data. `pos` is what asks for it. */
Hierarchy hierarchy_of_function(Run *run, Str function, Str module, SourcePos pos);
/* StarlingX's levels. `host` and `personality` may be NULL. */
int hierarchy_standard(Run *run, const char *directory, const char *host, const char *personality,
                       Hierarchy *ret_hierarchy);
/* Makes their `secure_*` files eyaml, with the pair of keys in that folder. */
void hierarchy_use_keys(Run *run, const char *folder, Hierarchy *standard);
/* Adds the personality's level and the global one again, from another folder. */
void hierarchy_add_shipped(Run *run, const char *directory, const char *personality, Hierarchy *hierarchy);
