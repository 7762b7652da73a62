/* Whether a run is on a site in the sense of docs/sites.md, one folder or pack with all of its data, and on
 * which. */
#pragma once

#include "catalog/site.h"

#define SITE_DATA_FOLDER "hieradata"

/* The site that the options name. If they name no data at all, the link to the host's current site. NULL if
 * they name other data, or the host has no site. */
const char *site_choice_path(Run *run, const Config *config, const SiteOptions *options);
/* The hieradata folder that they name, or that agent.conf does for them. NULL on a site. */
const char *site_choice_hieradata(Run *run, const Config *config, const SiteOptions *options);

/* Sets options->tree, unless it is set or there is no such site. It fails on a stored site that was edited,
 * since the run would report a digest that it did not run. */
int site_choice_open(Run *run, const Config *config, SiteOptions *options);
/* Fails unless the folder has one of the things that a run would look for. `name` is for the message. */
int site_choice_check_layout(Run *run, const char *folder, const char *name);

/* A pack is unpacked in another folder each time, so what is remembered names a file in it as if the pack
 * were a folder: /srv/site.tar.zst/manifests. The first gives that name, and the second undoes it. Any other
 * path stays as it is, and so does a NULL `name`. */
const char *site_choice_lasting_name(Run *run, const Site *site, const char *path);
const char *site_choice_unpacked_path(Run *run, const Site *site, const char *name);
