#include "catalog/site.h"

#include "base/io.h"
#include "base/path.h"
#include "catalog/puppet_conf.h"
#include "config/config.h"
#include "facts/facts.h"
#include "hiera/hiera.h"
#include "lang/modules.h"
#include "ruby/ruby.h"
#include "sys/inputs.h"

/* A relative folder is taken from `base`, if there is one. */
static void add_folders(Run *run, const char *path, const char *base, TextList *folders)
{
    StrList parts = str_split(run, str_from(path), STR(":"));

    FOR_EACH (part, &parts) {
        const char *folder = str_c(run, *part);
        if (part->len > 0)
            vec_push(run, folders, base && !path_is_absolute(*part) ? path_join(run, base, folder) : folder);
    }
}

/* A file or folder in the one that a setting names; NULL if it does not exist. */
static const char *existing(Run *run, const Hash *settings, const char *setting, const char *name)
{
    const char *folder = puppet_conf_text(run, settings, setting);
    const char *path = folder ? path_join(run, folder, name) : NULL;

    return path && io_exists(path) ? path : NULL;
}

static const char *in_environment(Run *run, const Hash *settings, const char *name)
{
    const char *environment = puppet_conf_text(run, settings, "environment");
    return environment ? existing(run, settings, "environmentpath", path_join(run, environment, name)) : NULL;
}

static int puppet_module_path(Run *run, const Hash *settings, TextList *folders)
{
    add_folders(run, puppet_conf_text(run, settings, "modulepath"), NULL, folders);
    if (folders->count > 0)
        return 0;

    const char *file = in_environment(run, settings, "environment.conf"), *path = NULL;
    if (file)
        TRY(puppet_conf_environment_path(run, settings, file, &path));
    if (path) {
        add_folders(run, path, str_c(run, path_parent(str_from(file))), folders);
    } else {
        add_folders(run, in_environment(run, settings, "modules"), NULL, folders);
        add_folders(run, puppet_conf_text(run, settings, "basemodulepath"), NULL, folders);
    }
    add_folders(run, puppet_conf_text(run, settings, "vendormoduledir"), NULL, folders);
    return 0;
}

const char *site_puppet_hiera_config(Run *run, const Hash *settings)
{
    const char *path = puppet_conf_text(run, settings, "hiera_config");

    if (!path)
        path = existing(run, settings, "codedir", "hiera.yaml");
    return path ? path : existing(run, settings, "confdir", "hiera.yaml");
}

const char *site_pin_file(Run *run, const char *path)
{
    if (!path || !run->inputs)
        return path;
    if (io_is_directory(path))
        return inputs_pin(run, path);
    const char *folder = str_c(run, path_parent(str_from(path))), *pinned = inputs_pin(run, folder);
    return strcmp(pinned, folder) == 0 ? path : path_join(run, pinned, str_c(run, path_name(str_from(path))));
}

static int fill_options(Run *run, const Config *config, const Hash *settings, SiteOptions *options)
{
    if (!options->hieradata && !options->hiera_config)
        options->hieradata = config->paths.hieradata;
    if (!options->hieradata && !options->hiera_config)
        options->hiera_config = site_puppet_hiera_config(run, settings);
    if (options->module_path.count == 0)
        options->module_path = config->paths.modules;
    if (options->module_path.count == 0)
        TRY(puppet_module_path(run, settings, &options->module_path));
    if (!options->host)
        options->host = config->host.name;
    if (!options->personality && config->host.personalities.count > 0)
        options->personality = str_c(run, config->host.personalities.items[0]);
    return 0;
}

/* All before any is read, so that a link that is switched meanwhile changes nothing. The settings' own come
 * first: what is read through another name for the same folder is then remembered under theirs. */
static void pin_folders(Run *run, const Config *config, SiteOptions *options)
{
    inputs_pin(run, config->paths.hieradata);
    FOR_EACH (folder, &config->paths.modules)
        inputs_pin(run, *folder);
    options->hieradata = inputs_pin(run, options->hieradata);
    options->hiera_config = site_pin_file(run, options->hiera_config);
    TextList modules = {0};
    FOR_EACH (folder, &options->module_path)
        vec_push(run, &modules, inputs_pin(run, *folder));
    options->module_path = modules;
}

static int open_facts(Run *run, Site *site, const char *certname)
{
    FactsOptions options = {.file = site->options.facts_file,
                            .certname = certname,
                            .environment = site->environment,
                            .noop = site->options.noop,
                            .platform_conf = site->config->paths.platform_conf,
                            .modules = site->modules,
                            .hides_legacy =
                                !puppet_conf_is_on(site->puppet_settings, "include_legacy_facts")};

    TRY(facts_open(run, &options, &site->facts));
    site->ruby = ruby_create(run, site->modules, site->facts, site->puppet_settings);
    if (site->options.facts_lender)
        facts_set_custom(site->facts, facts_lend(site->options.facts_lender));
    if (site->options.borrows_all_facts)
        site->facts = site->options.facts_lender;
    return 0;
}

static int open_hiera(Run *run, Site *site)
{
    const SiteOptions *given = &site->options;
    HieraOptions options = {
        .config_path = given->hiera_config,
        .directory = given->hieradata,
        .host = given->host,
        .personality = given->personality,
        .shipped_directory = io_exists(site->config->paths.platform_conf) ? SITE_SHIPPED_DATA : NULL,
        .request_data = given->request_data,
        /* A hieradata folder is all of the site's data. */
        .environment_config =
            given->hieradata ? NULL : in_environment(run, site->puppet_settings, "hiera.yaml"),
        .modules = site->modules,
        .facts = facts_by_name(site->facts),
    };

    return hiera_open(run, &options, &site->hiera);
}

int site_open(Run *run, const Config *config, const SiteOptions *options, Site **ret_site)
{
    Site *site = NEW(run, Site);
    Hash *settings;

    run->dialect = options->dialect ?: config->dialect;
    TRY(puppet_conf_load(run, &settings));
    /* An image that was built without Puppet lacks the file, and must not be the laxer for it. */
    if (dialect_has(run, DIALECT_STARLINGX_SETS_STRICT_VARIABLES) && !puppet_conf_exists() &&
        io_exists(config->paths.platform_conf))
        hash_set_text(run, settings, "strict_variables", value_boolean(true));
    if (options->settings)
        FOR_EACH (setting, options->settings)
            hash_set(run, settings, setting->key, setting->value);
    TRY(puppet_conf_strictness(run, settings, &run->strict));
    *site = (Site){.config = config, .options = *options, .puppet_settings = settings};
    site->options.dialect = run->dialect;
    site->environment = puppet_conf_text(run, settings, "environment");
    TRY(fill_options(run, config, settings, &site->options));
    if (site->options.hiera_config)
        hash_set_text(run, settings, "hiera_config", value_text(site->options.hiera_config));

    pin_folders(run, config, &site->options);
    site->modules = modules_open(run, &site->options.module_path);
    TRY(open_facts(run, site, options->host ?: config->host.certname ?: puppet_conf_text(run, settings, "certname")));
    TRY(open_hiera(run, site));
    *ret_site = site;
    return 0;
}

int site_certname(Run *run, Site *site, Str *ret_name)
{
    Value trusted;

    TRY(facts_trusted(run, site->facts, &trusted));
    const Value *name = trusted.kind == VALUE_HASH ? hash_get_text(trusted.hash, "certname") : NULL;
    *ret_name = name && name->kind == VALUE_STRING ? name->string : str_from(site->options.host);
    return 0;
}

int site_setting(Run *run, Site *site, Str name, Value *ret_value)
{
    const Value *setting = hash_get(site->puppet_settings, value_string(name));

    if (str_is(name, "noop") && site->options.noop) {
        *ret_value = value_boolean(true);
        return 0;
    }
    if (str_is(name, "certname")) {
        *ret_value = value_string(STR(""));
        return site_certname(run, site, &ret_value->string);
    }
    if (!setting)
        return error_unsupported(run, NO_POS, "the variable $settings::%.*s is not supported", STR_ARG(name));
    *ret_value = *setting;
    return 0;
}
