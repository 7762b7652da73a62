/* The files that the site's levels could read on any host, and what each one's name says of that host. */
#pragma once

#include "hiera/host_paths.h"

/* The part of a file's path that stands where a level has a variable. */
typedef struct PathValue {
    PathVariable variable;
    Str text;
} PathValue;

typedef struct SurveyedFile {
    const HieraFile *file; /* It has been read. */
    VEC(PathValue) values; /* Empty if they cannot be told from the path. */
    bool is_standard;      /* Among the standard levels a name may be a host's or a personality's. */
} SurveyedFile;

typedef VEC(SurveyedFile) SurveyedFiles;

/* Leaves out what a path without variables names. A file that several paths can name is listed for each.
 * `doubts` gets the files that would be listed if their names ended in the other of .yaml and .yml. */
SurveyedFiles hiera_survey(Run *run, Hiera *hiera, YamlDoubtList *doubts);
