/* All that a compile reads: data, facts and modules. Opening it reads no more than it must. */
#pragma once

#include "base/dialect.h"
#include "lang/value.h"

typedef struct Config Config;
typedef struct Facts Facts;
typedef struct Hiera Hiera;
typedef struct ModulePath ModulePath;
typedef struct RubyHelper RubyHelper;

/* StarlingX keeps its global and personality levels here, apart from those that sysinv generates. */
#define SITE_SHIPPED_DATA "/etc/puppet/hieradata"
/* There, each run gets a fresh copy of all its levels in this folder. */
#define SITE_STAGING_FOLDER "/tmp/puppet"

/* Unset fields are NULL or empty. site_open fills them from agent.conf, then from puppet.conf. */
typedef struct SiteOptions {
    const char *hieradata;    /* A folder: with a hiera.yaml, or with StarlingX's levels. */
    const char *hiera_config; /* A hiera.yaml. It wins over hieradata. */
    const char *host;         /* The host's level, and its certname. */
    const char *personality;
    TextList module_path;
    const char *facts_file; /* Replaces all gathering of facts. */
    Facts *facts_lender;    /* Resolves modules' facts in this site's place. It must outlive the run. */
    bool borrows_all_facts; /* The lender's are this site's too. It must be of the same run. */
    const Dialect *dialect;
    const Hash *settings;     /* Those of Puppet's that were given as flags. They win over puppet.conf. */
    bool noop;                /* What `$clientnoop` and `$settings::noop` say. */
    const Hash *request_data; /* A level above all others: a request's `classes` and config uuid. */
} SiteOptions;

typedef struct Site {
    const Config *config;
    SiteOptions options;
    Hiera *hiera;
    Facts *facts;
    ModulePath *modules;
    RubyHelper *ruby; /* Its process starts on first need, and ends with the run. */
    const Hash *puppet_settings;
    const char *environment;
} Site;

/* From here on the run follows the site's dialect and strictness. */
int site_open(Run *run, const Config *config, const SiteOptions *options, Site **ret_site);

/* The hiera.yaml that Puppet would read, given its settings; or NULL. */
const char *site_puppet_hiera_config(Run *run, const Hash *settings);

/* A file's path with its folder pinned, or a folder's: see inputs_pin. `path` may be NULL. */
const char *site_pin_file(Run *run, const char *path);

/* The name that node definitions are matched against. */
int site_certname(Run *run, Site *site, Str *ret_name);
/* `$settings::NAME`. Fails, as unsupported, for one that means nothing here. */
int site_setting(Run *run, Site *site, Str name, Value *ret_value);
