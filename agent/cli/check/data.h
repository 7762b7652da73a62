/* What `agent check` looks for in the hieradata itself. */
#pragma once

#include "cli/check/report.h"

/* Reports each file's fault and doubts, and says whether all could be read. With `all` it also looks up each
 * key, which finds cycles and merges that cannot work, and reads the files of other hosts. */
bool check_data_files(Report *report, Subject *subject, Site *site, bool all);

/* Reports keys that would bind a parameter of one of the catalog's classes, if it had that parameter. */
int check_data_parameters(Run *run, Report *report, Subject *subject, Site *site, const Catalog *catalog);
