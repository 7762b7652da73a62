/* Slips in a site's YAML that are valid as they stand, so that no compile finds them. */
#pragma once

#include "cli/check/report.h"
#include "hiera/hiera.h"

/* Warns where a step names a parameter as `${name}` or `{{ name }}`. */
void slips_in_steps(Report *report, Subject *subject, const HieraFile *file);
/* Warns of a key that would set a parameter of a YAML class, but for a typo in the class's name. `classes`
 * has the name of every class that there is. */
void slips_in_class_names(Report *report, Subject *subject, const HieraFileList *files, const Map *classes);
