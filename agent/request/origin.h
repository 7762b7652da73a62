/* Which data a run reads. A run settles only what was requested on the same data. */
#pragma once

#include "catalog/site.h"
#include "config/config.h"

/* Any field may be NULL. */
typedef struct Origin {
    const char *path; /* The site, the hieradata folder, or a Hiera configuration with a name of its own. */
    bool is_site;
    /* These are set only where they make a run read other files than agent.conf alone would. */
    const char *host, *personality, *facts_file;
    const char *modules;        /* Folders, with colons between them. */
    const char *fact_overrides; /* The names that FACTER_* variables set, and a digest of their values. */
    const char *puppet_version; /* Another Puppet reads other values from the same files. */
    const char *settings;       /* Those among the options that choose data, as "name=value". */
    const char *labels;         /* As in SiteOptions. */
} Origin;

Origin origin_of(Run *run, const Config *config, const SiteOptions *site);
/* Options that read that data again. They lack its overridden facts, its Puppet and its settings. */
SiteOptions origin_site_options(Run *run, Origin origin);
/* Links are followed now and not when the request came, so `current -> release-7` may have moved on. */
bool origin_is_same(Run *run, Origin one, Origin other);
/* For people: "/srv/data (with host worker-1, personality worker)". */
const char *origin_text(Run *run, Origin origin);

/* As bytes to store, and back. */
Str origin_pack(Run *run, Origin origin);
Origin origin_unpack(Run *run, Str packed);
/* Format 1 of the state and the journal stored only the text for people. This reads any text, in linear time;
 * what does not have that form is a path. */
Origin origin_from_format_1(Run *run, Str text);
