/* The many files that come with packages, which would bury a class's own changes in the report. */
#pragma once

#include "apply/rehearsal/view.h"
#include "base/map.h"

#include <sys/stat.h>

/* A package with more paths than this is summed up. */
#define BULK_PATHS_MIN 20

/* From a path to the name of its group. */
typedef struct Bulk {
    Map shipped; /* By a large package that the run has installed. */
    Map dropped; /* By one that it has replaced or removed. */
} Bulk;

/* Inside the view, after the run. It reads nothing unless the run has used apt or dpkg. */
int bulk_survey(Run *run, const View *view, Bulk *ret_bulk);
/* Whether the path is a folder of what apt has downloaded in this run, which is not reported. */
bool bulk_is_download(const char *path);
/* The group in which a changed file is only counted, such as "the package nginx"; or NULL. `status` is the
 * file's own, or zeroed if it is gone. A file that a later step has touched is in no group. */
const char *bulk_group_of(const Bulk *bulk, const char *path, const struct stat *status);
