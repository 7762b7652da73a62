/* Which data a run reads, as text: the hieradata folder, and any option that makes it read other files.
 * A run settles only what was requested on the same data. */
#pragma once

#include "catalog/site.h"
#include "config/config.h"

/* `site` may be NULL. */
const char *origin_of(Run *run, const Config *config, const SiteOptions *site);
/* Links are followed now and not when the request came, so `current -> release-7` may have moved on. */
bool origin_is_same(Run *run, const char *one, const char *other);
