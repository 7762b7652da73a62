/* What `agent check` finds in data files. */
#pragma once

#include "cli/check/report.h"
#include "hiera/hiera.h"

/* Reports why the file cannot be read, and its doubts. False if it cannot. */
bool check_data_file(Report *report, Subject *subject, const HieraFile *file);
/* Does that for the site's files, and reports what a run would warn of. False if one cannot be read.
 * `given` has the options that the site was opened with. */
bool check_data_files(Report *report, Subject *subject, Site *site, const SiteOptions *given);
/* Looks up each key of a file, and adds the failures. */
void check_data_keys(Run *run, Site *site, const HieraFile *file, ErrorList *errors);
/* Adds an error, or logs a warning, for each key that seems meant for a class of the catalog and is not. */
int check_data_parameters(Run *run, Site *site, const Catalog *catalog, ErrorList *errors);

/* "a::b" for the key "a::b::c"; empty for a key of no class. */
Str check_class_of_key(const YamlNode *key);
/* As in `%{lookup('key')}`. */
bool check_is_named_in_data(Run *run, const HieraFileList *files, Str key);
