/* The files that a level stands for. Each is read once. */
#pragma once

#include "hiera/data_function.h"
#include "hiera/eyaml.h"
#include "hiera/hiera.h"
#include "hiera/hierarchy.h"
#include "hiera/interpolate.h"

typedef enum DataFileState { DATA_FILE_UNREAD, DATA_FILE_MISSING, DATA_FILE_READ } DataFileState;

struct DataFile {
    HieraFile file;
    const Level *level; /* The first to name it, whose backend loads it. */
    DataFileState state;
    /* For a backend that takes options, which has a DataFile for each value of those. */
    const Hash *options; /* Interpolated, and with `path` or `uri`. */
    EyamlKeys keys;
    DataFunctionState function;
};

typedef struct DataFileList {
    DataFile **items;
    size_t count, capacity;
} DataFileList;

/* Zeroed is empty. */
typedef struct DataFiles {
    Map by_path;
    Map with_options; /* By the backend, its options and the path. */
    Map globs;        /* From a pattern to the StrList of its matches. */
    /* Of the site's own levels that were listed: each `datadir`, and each folder that a pattern names. */
    Map folders, level_folders;
    /* As in HieraOptions. */
    const Hash *path_values;
    bool *names_host;
} DataFiles;

/* The level's files, highest first, read or not, existing or not. */
int data_files_of_level(Run *run, DataFiles *files, Level *level, Interpolation *interpolation,
                        DataFileList *ret_list);
/* Each that a level of the site or the environment has stood for so far. */
DataFileList data_files_of_site(Run *run, const DataFiles *files);
/* A file that no level names, for a built-in backend. */
int data_file_apart(Run *run, DataFiles *files, const HieraBackend *backend, const char *path,
                    const Hash *options, DataFile **ret_file);
/* 1 if it exists, 0 if not. A file that failed once fails again, with the same error. */
int data_file_read(Run *run, DataFile *file);
/* Reads the file if need be, and asks its backend for the key's root: 1, 0 or -1. */
int data_file_find(Run *run, DataFile *file, Interpolation *interpolation, const DottedKey *key,
                   DataEntry *ret_entry);
int data_file_evaluate(Run *run, DataFile *file, Interpolation *interpolation, const DataEntry *entry,
                       Value *ret_value);
/* For a path that is missing: fails if that is because a link on it leads nowhere, since data is then
 * lost. */
int data_refuse_dangling(Run *run, const char *path);
/* Makes the long strings in a value secrets of the run. */
void data_add_secrets(Run *run, Value value);
