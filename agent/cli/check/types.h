/* Which YAML types `agent check --all` must check by themselves, since no class that it has checked uses
 * them. */
#pragma once

#include "cli/check/report.h"

void check_types_note_used(Report *report, const Catalog *catalog);
/* A fault in the site's definitions gives none: listing its classes has reported that. */
StrList check_types_unused(Report *report, Site *site);
