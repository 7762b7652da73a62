/* A run's values of Puppet's settings: options, over puppet.conf, over the defaults of the host's layout. */
#pragma once

#include "catalog/puppet_file.h"
#include "catalog/puppet_layout.h"

/* Any field may be zero. */
typedef struct PuppetConfTerms {
    const Hash *given;   /* The options: text or booleans. */
    const char *section; /* The one that is read beside [main]. By default [user], as by `puppet apply`. */
    bool only_classes;   /* No manifest is run: see PUPPET_SETTING_FOR_MANIFESTS. */
} PuppetConfTerms;

typedef struct PuppetConf {
    /* Each setting of puppet_settings.h, of its kind or undef, and as text whatever else the file sets.
     * `$certname` stays in them until puppet_conf_name_host. */
    Hash *values;
    Hash chosen; /* From the name of each that the file or an option sets, to where: a path or "--name". */
    const char *path;
    bool has_file;
    const Str *text; /* Of the file; NULL if it was not read. */
    PuppetLayout layout;
    Hash modes; /* These two are as in PuppetFile. */
    PuppetStrays strays;
    StrList unbinding; /* What the file sets only for manifests, if none is run. */
    Hash bad_values;   /* From a name to the file's text for it, which has given way to the default. */
} PuppetConf;

/* It goes by the run's dialect. The file need not exist. */
int puppet_conf_load(Run *run, const PuppetConfTerms *terms, PuppetConf *ret_conf);
/* The same, given the text of the file. */
int puppet_conf_parse(Run *run, const PuppetConfTerms *terms, Str text, PuppetConf *ret_conf);
/* In place of another load: a copy whose values may be changed. The file is noted as an input of the run. */
PuppetConf puppet_conf_reuse(Run *run, const PuppetConf *conf);
void puppet_conf_name_host(Run *run, PuppetConf *conf, Str certname);
/* Warns of all that is set and will have no effect that somebody may expect. */
void puppet_conf_warn(Run *run, const PuppetConf *conf);
/* Fails at the mistakes that stop only the run of a manifest: a bad value at which Puppet stops, and a
 * setting that holds runs back but is written where it is not read, or cannot be followed. */
int puppet_conf_check_for_manifest(Run *run, const PuppetConf *conf);
/* Fails if a setting would make `puppet apply` do something that the agent would not. */
int puppet_conf_check_supported(Run *run, const PuppetConf *conf);
/* Whether the file or an option sets it. */
bool puppet_conf_is_chosen(const PuppetConf *conf, const char *name);
/* Reads an environment.conf, with the settings in it filled in. */
int puppet_conf_read_environment(Run *run, const Hash *settings, const char *file, Hash *ret_written);

/* These take the `values`. */

/* NULL unless it is a string that is not empty. */
const char *puppet_conf_text(Run *run, const Hash *settings, const char *name);
/* For a boolean of the table. */
bool puppet_conf_is_on(const Hash *settings, const char *name);
Strictness puppet_conf_strictness(const Hash *settings);
