/* Finds the files that steps name by a relative path: templates and sources. */
#pragma once

#include "catalog/site.h"

typedef struct FileSearch {
    const TextList *folders; /* Those of the step's class or type, in order. */
    const char *subfolder;   /* Tried first under each folder, and under a module: "templates" or "files". */
    const char *noun;        /* What messages call the file. */
} FileSearch;

/* The path; or NULL. Each place where the file is not counts among the run's inputs. */
const char *yaml_search(Run *run, Site *site, const FileSearch *search, Str name);
/* Fails with the folders that were tried. */
int yaml_search_refuse(Run *run, const FileSearch *search, Str name, SourcePos pos);

/* Whether a `source` is a relative path, and not an absolute one or a URL. */
bool yaml_source_is_relative(Str source);
/* The absolute path of a relative source; or NULL. Its links are not resolved, so that the trust check and
 * the run's inputs take them in. */
const char *yaml_source_find(Run *run, Site *site, const TextList *folders, Str source);
/* Fails if all of the sources are relative and none exists, since no step can be counted on to make one. It
 * also fails if the first that exists is relative and cannot be trusted. */
int yaml_sources_check(Run *run, Site *site, const TextList *folders, const StrList *sources, SourcePos pos);
