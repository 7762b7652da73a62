/* What lookups search: the site, the environment and each module. Private to this folder. */
#pragma once

#include "hiera/data_files.h"

typedef struct Layer {
    const char *name;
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
    Map asked_keys;              /* See hiera_asked_keys. */
    const Interpolation *asking; /* Of the innermost lookup that is under way; or NULL. */
    DataFileList contexts;       /* By the number of their Puppet::LookupContext. */
    Hash file_data;              /* What `cached_file_data` keeps, by path. */
};

/* The context of an Interpolation: one lookup, with all that its values look up. */
typedef struct Session {
    Hiera *hiera;
    const HieraQuery *query;
    bool site_only;        /* The environment and the modules are out of sight. */
    bool met_encrypted;    /* An encrypted value went into the answer. */
    const char *not_found; /* The message of the error that not_found() raised. Its address tells it. */
} Session;

/* The layer of the module that a key belongs to; NULL if there is none. */
int layer_of_key(Run *run, Hiera *hiera, Str key, Layer **ret_layer);
/* Whether hiera() and the data of version 3 see the site's layer alone, as they do in Puppet until the
 * environment has a hiera.yaml of version 5. */
bool layers_hide_from_version_3(const Hiera *hiera);
/* Adds the files of the site's and the environment's levels, highest first, read or not, existing or not. */
int layers_list_site_files(Run *run, Hiera *hiera, Variables variables, DataFileList *all);
