/* Where a level's data comes from: a row of the table in backend.c, or a module's function.
 *
 * A backend answers in three steps. `load` reads a file, once. `find` gives one key's entry in it, which is
 * all that an explanation needs. `evaluate` makes the value of an entry that is really used, so only that
 * step decrypts. Merging and dotted keys are the lookup's, and the same for all. */
#pragma once

#include "hiera/interpolate.h"
#include "lang/dotted_key.h"

typedef struct DataFile DataFile;

typedef struct DataEntry {
    SourcePos pos;        /* Of the key; for a function, of the level. */
    Value value;          /* As written, or as the function gave it. */
    const YamlNode *node; /* That value in a file; or NULL. */
    bool is_encrypted;    /* In whole or in part. */
} DataEntry;

typedef struct HieraBackend {
    /* Version 5 of hiera.yaml names it "KIND: FUNCTION", as in "data_hash: yaml_data". */
    const char *kind, *function;
    /* Or NULL. Versions 3 and 4 name it so, and its files then end in that too: "yaml". */
    const char *older_name;
    bool takes_options;
    bool is_function; /* It needs no file. */
    /* The whole of a file, which the caller requires to be a map or null. 1, 0 if there is no such file, or
     * -1. It may add to the file's doubts. A function leaves *ret_root alone. */
    int (*load)(Run *run, DataFile *file, const YamlNode **ret_root);
    /* The entry of the key's root, in a file that exists. 1, 0 or -1. */
    int (*find)(Run *run, DataFile *file, Interpolation *interpolation, const DottedKey *key,
                DataEntry *ret_entry);
    int (*evaluate)(Run *run, DataFile *file, Interpolation *interpolation, const DataEntry *entry,
                    Value *ret_value);
} HieraBackend;

/* That of a level for which nothing names one. */
const HieraBackend *backend_default(void);
const HieraBackend *backend_eyaml(void);
/* NULL unless it is built in. */
const HieraBackend *backend_built_in(Str function);
/* These refuse an unknown one as unsupported, at `pos`. */
int backend_for_version_5(Run *run, SourcePos pos, Str kind, Str function, const HieraBackend **ret_backend);
int backend_for_older_version(Run *run, SourcePos pos, Str name, const HieraBackend **ret_backend);

/* Whether there is an encrypted value anywhere in it. `node` may be NULL, here and below. */
bool backend_is_encrypted(const YamlNode *node);
/* Fails if this part of a `secure_*` file is encrypted and the file's backend does not decrypt: the
 * ciphertext would become the password. */
int backend_refuse_ciphertext(Run *run, const DataFile *file, const YamlNode *node);
