/* All that a compile reads: data, facts and modules. Opening it reads no more than it must. */
#pragma once

#include "base/dialect.h"
#include "catalog/classifier.h"
#include "catalog/environment.h"

typedef struct Config Config;
typedef struct Facts Facts;
typedef struct Hiera Hiera;
typedef struct ModulePath ModulePath;
typedef struct RubyHelper RubyHelper;
typedef struct SiteTree SiteTree;

/* StarlingX keeps its global and personality levels here, apart from those that sysinv generates. */
#define SITE_SHIPPED_DATA "/etc/puppet/hieradata"
/* There, each run gets a fresh copy of all its levels in this folder. */
#define SITE_STAGING_FOLDER "/tmp/puppet"

/* Who chose the options, which says what is worth a warning. */
typedef enum SiteCaller {
    CALLER_IS_AGENT,
    CALLER_TYPES_OPTIONS,  /* On the command line, so each is meant to have an effect. */
    CALLER_EXPECTS_PUPPET, /* It called the agent by Puppet's name, and may take any warning for a failure. */
} SiteCaller;

/* Unset fields are NULL or empty. site_open fills them from agent.conf, then from puppet.conf. */
typedef struct SiteOptions {
    const char *site;         /* A folder or a pack, which wins over the next two. See site_choice.h. */
    const SiteTree *tree;     /* The site that the run is on, once site_choice_open has read it; or NULL. */
    const char *hieradata;    /* A folder: with a hiera.yaml, or with StarlingX's levels. */
    const char *hiera_config; /* A hiera.yaml. It wins over hieradata. */
    const char *host;         /* The host's level, and its certname. */
    const char *personality;
    const char *labels; /* "key=value,key=value", in place of all those of agent.conf. */
    SiteCaller caller;
    const Hash *path_values; /* As in HieraOptions. */
    TextList module_path;
    const char *facts_file; /* Replaces all gathering of facts. */
    Facts *facts_lender;    /* Resolves modules' facts in this site's place. It must outlive the run. */
    bool borrows_all_facts; /* The lender's are this site's too. It must be of the same run. */
    const Dialect *dialect;
    const Hash *settings; /* Those of Puppet's that were given as flags. They win over puppet.conf. */
    /* What site_load_conf gave for these options, to spare it a second reading; or NULL. */
    const PuppetConf *conf;
    bool is_for_request; /* A request is compiled, so an external node classifier has its say. */
    bool only_classes;   /* That request runs no manifest. */
    const char *section; /* As in PuppetConfTerms. */
    bool noop;           /* What `$clientnoop` and `$settings::noop` say. */
    bool is_checked;     /* Nothing may change, so modules' Ruby is told `noop`, though manifests are not. */
    const Hash *request_data; /* A level above all others: a request's `classes` and config uuid. */
} SiteOptions;

typedef struct Site {
    const Config *config;
    SiteOptions options;
    Hiera *hiera;
    Facts *facts;
    ModulePath *modules;
    RubyHelper *ruby;   /* Its process starts on first need, and ends with the run. */
    PuppetConf conf;    /* Its values have what the site was really opened with. */
    const char *folder; /* Where the files of `options.site` are; NULL if it is on no site. */
    const char *environment;
    const char *manifest;          /* The environment's own, which need not exist; or NULL. */
    bool names_host;               /* A class or a value has read what tells this host from others. */
    Classification classification; /* Empty without a classifier. */
} Site;

/* From here on the run follows the site's dialect and strictness. */
int site_open(Run *run, const Config *config, const SiteOptions *options, Site **ret_site);

/* The first step of that: the dialect, and Puppet's settings. */
int site_load_conf(Run *run, const Config *config, const SiteOptions *options, PuppetConf *ret_conf);
/* Whether an option such as --environment sets aside the data and modules of agent.conf. */
bool site_options_name_puppets_site(const SiteOptions *options);
/* The hiera.yaml that Puppet would read; or NULL. */
const char *site_puppet_hiera_config(Run *run, const PuppetConf *conf);

/* A file's path with its folder pinned, or a folder's: see inputs_pin. `path` may be NULL. */
const char *site_pin_file(Run *run, const char *path);

/* The name that node definitions are matched against: the certname, unless a setting gives another. */
int site_certname(Run *run, Site *site, Str *ret_name);
/* `$settings::NAME`. 1 with the value, or 0 if the run's Puppet has no such setting. */
int site_setting(Run *run, const Site *site, Str name, Value *ret_value);
