/* What lookups search: the site, the environment and each module. Private to this folder. */
#pragma once

#include "hiera/data_files.h"

typedef struct Layer {
    const char *name;
    Str module; /* Empty unless it is a module's. */
    Hierarchy hierarchy;
    /* What `lookup_options` holds for its keys, and for those of its default hierarchy. NULL until needed. */
    const struct LookupOptions *options, *default_options;
} Layer;

struct Hiera {
    HieraOptions options;
    Layer site, environment;
    Map modules; /* From a name to its Layer, or to NULL if it has no data. */
    DataFiles files;
    bool was_asked;
};

/* The layer of the module that a key belongs to; NULL if there is none. */
int layer_of_key(Run *run, Hiera *hiera, Str key, Layer **ret_layer);
