/* Hiera 5: the site's levels first, then the data of the module that a key belongs to.
 * Each file is read on first need, once. */
#pragma once

#include "hiera/backend.h"

#define HIERA_CONFIG_NAME "hiera.yaml"

typedef struct Hiera Hiera;
typedef struct ModulePath ModulePath;

/* How a level's function is called. `scope` is that of the query. */
typedef struct HieraFunctions {
    int (*call)(Run *run, void *context, void *scope, Str name, const Array *arguments, SourcePos pos,
                Value *ret_value);
    void *context;
} HieraFunctions;

/* Any field may be NULL. With neither `config_path` nor `directory` the site has Puppet's default level,
 * under `confdir`. */
typedef struct HieraOptions {
    const char *config_path; /* A hiera.yaml, which must exist. It wins over `directory`. */
    const char *directory;   /* A folder, which must exist: with a hiera.yaml, or with StarlingX's levels. */
    const char *host;        /* These two name levels of StarlingX's. */
    const char *personality;
    const char *shipped_directory;  /* Has the last two of those levels, if `directory` has no global.yaml. */
    const char *keys_directory;     /* Has the eyaml keys for the `secure_*` ones among those levels. */
    const Hash *request_data;       /* A level above all others. It is never interpolated. */
    const Hash *path_values;        /* Texts that stand for these `%{...}` in the site's paths. */
    bool *names_host;               /* As in FactsOptions. The site's paths leave it as it is. */
    const char *environment_config; /* The environment's hiera.yaml, below the site's. It need not exist. */
    const char *environment_provider;            /* Puppet's `environment_data_provider`. */
    const char *environment, *codedir, *confdir; /* Puppet's settings. */
    HieraFunctions functions;
    ModulePath *modules;
    /* Single facts, so that `%{facts.os.name}` does not gather them all. See facts_by_name. */
    Variables facts;
} HieraOptions;

int hiera_open(Run *run, const HieraOptions *options, Hiera **ret_hiera);
/* From now on functions are called so, and what they and `lookup_options` gave before is forgotten. */
void hiera_use_functions(Hiera *hiera, HieraFunctions functions);

/* One place that a lookup tried. */
typedef struct HieraCandidate {
    const char *layer; /* "request", "site", "environment" or "module NAME". */
    const char *level;
    const char *path;
    bool exists; /* The file does. */
    bool found;  /* The key is in it, and the fields below are set. */
    bool used;   /* It won, or was merged. */
    bool secret;
    bool is_computed; /* By a function. */
    SourcePos pos;
    Value value;   /* As written: not interpolated. */
    StrList notes; /* What its function had to explain. */
} HieraCandidate;

typedef struct HieraExplanation {
    VEC(HieraCandidate) candidates; /* Highest first, and also those below the winner. */
    const char *strategy;
    bool strategy_from_options; /* `lookup_options` chose it. */
    bool is_decrypted;          /* The value is, or some of it. */
} HieraExplanation;

/* A key that was found, and where. */
typedef struct HieraRead {
    Str key;
    SourcePos pos;
} HieraRead;

typedef VEC(HieraRead) HieraReadList;

typedef struct HieraQuery {
    Str key;             /* It may be dotted: `a::b.c.0`. */
    Variables variables; /* What `%{name}` sees. An undefined name is empty, unless the run is strict. */
    /* "first", "unique", "hash" or "deep", or a hash with `strategy` and the options of a deep merge.
     * Undef leaves the choice to `lookup_options`. */
    Value merge;
    HieraExplanation *explanation; /* Filled in, if not NULL. */
    HieraReadList *reads;          /* If not NULL, gets each key that went into the value. */
    /* Or NULL. They come before and after the data and the variables, for what a value interpolates. */
    const Hash *overrides, *defaults;
    void *scope;                       /* For HieraFunctions. NULL outside a compile. */
    Str calling_class, calling_module; /* Variables of version 3. */
    bool is_version_3;                 /* It comes from hiera() or its kin. */
    StrList extra_levels;              /* Theirs, above those of a version 3 hierarchy. */
    bool leaves_encrypted;             /* Only the form of an encrypted value is checked, with no key. */
} HieraQuery;

typedef struct HieraAnswer {
    Value value;   /* It may be undef: a `null` is found, and hides the levels below. */
    SourcePos pos; /* Of the key, in the highest level that has it. */
} HieraAnswer;

/* 1 with the answer, 0 if no level has the key, or -1. */
int hiera_lookup(Run *run, Hiera *hiera, const HieraQuery *query, HieraAnswer *ret_answer);

/* Interpolates one string of a YAML step. An undefined name or key is an error, a lone `%{name}` keeps its
 * type, and what is put in is not interpolated again. Text that a Sensitive went into is Sensitive.
 * `reads` gets each key that was looked up. */
int hiera_interpolate(Run *run, Hiera *hiera, Variables variables, const YamlNode *scalar,
                      HieraReadList *reads, Value *ret_value);

bool hiera_is_secret_file(const char *path);
/* Reads the site's secure_*.yaml files, so that their strings are masked even if nothing looks them up.
 * Call it before starting any command. */
int hiera_load_secrets(Run *run, Hiera *hiera, Variables variables);

/* A data file of the site. */
typedef struct HieraFile {
    const char *path;            /* For a level that has no files, its URI or its function's name. */
    const HieraBackend *backend; /* That of the first level to name it. */
    bool secret;
    const char *data_directory; /* The `datadir` of its level. */
    const struct Level *glob;   /* The first level to name it, if that has globs or mapped paths; or NULL. */
    const YamlNode *root;       /* A map; NULL if the file is empty or unreadable. */
    YamlDoubtList doubts;
    const Error *error; /* Why it cannot be read; or NULL. */
} HieraFile;

typedef VEC(const HieraFile *) HieraFileList;

/* The site's files that exist, highest first. One that cannot be read is listed, with its error. */
int hiera_files(Run *run, Hiera *hiera, Variables variables, HieraFileList *ret_files);
/* The paths of those files and of the missing ones, with none read. */
int hiera_paths(Run *run, Hiera *hiera, Variables variables, TextList *ret_paths);
/* The files that have been read so far. */
HieraFileList hiera_files_read(Run *run, const Hiera *hiera);
/* After hiera_files or hiera_load_secrets: the folders in which the site's levels are, existing or not. */
TextList hiera_data_folders(Run *run, const Hiera *hiera);
/* The same for the folders that the levels name for their files, such as nodes/ in one of those. */
TextList hiera_level_folders(Run *run, const Hiera *hiera);
/* Each key that has been looked up, as it was given. Its value in the map is NULL if it was not found. */
const Map *hiera_asked_keys(const Hiera *hiera);
/* Whether hiera_lookup has been called. */
bool hiera_was_asked(const Hiera *hiera);
