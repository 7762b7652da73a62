/* Where a level's data comes from. Each backend is a row of the table in backend.c.
 *
 * A backend answers in two steps. `load` reads a file, once, and `find` gives one key's value from it. So a
 * `data_hash` does its work in the first, and a `lookup_key` or a `data_dig` in the second. Merging,
 * interpolation and dotted keys are the lookup's, and the same for all. */
#pragma once

#include "yaml/yaml.h"

struct HieraFile;
struct Level;

typedef struct HieraBackend {
    /* Version 5 of hiera.yaml names it "KIND: FUNCTION", as in "data_hash: yaml_data". */
    const char *kind, *function;
    /* Or NULL. Version 3 names it so, and its files then end in that too: "yaml". */
    const char *version_3_name;
    /* The whole of a file, which the caller requires to be a map or null. 1, 0 if there is no such file, or
     * -1. It may add to file->doubts. */
    int (*load)(Run *run, const struct Level *level, struct HieraFile *file, const YamlNode **ret_root);
    /* A key with no dots, and its value before interpolation, from a file that exists. 1, 0 or -1. The nodes
     * live in the run. */
    int (*find)(Run *run, const struct Level *level, const struct HieraFile *file, Str key,
                YamlPair *ret_pair);
} HieraBackend;

/* That of a level for which nothing names one. */
const HieraBackend *backend_default(void);
/* These refuse an unknown one as unsupported, at `pos`, and list those that there are. */
int backend_for_version_5(Run *run, SourcePos pos, Str kind, Str function, const HieraBackend **ret_backend);
int backend_for_version_3(Run *run, SourcePos pos, Str name, const HieraBackend **ret_backend);
