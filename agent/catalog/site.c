#include "catalog/site.h"

#include "base/io.h"
#include "base/path.h"
#include "catalog/eval/data.h"
#include "catalog/puppet_settings.h"
#include "catalog/site_choice.h"
#include "catalog/this_host.h"
#include "config/config.h"
#include "facts/facts.h"
#include "hiera/hiera.h"
#include "hiera/host_paths.h"
#include "lang/modules.h"
#include "ruby/ruby.h"
#include "site/tree.h"
#include "sys/inputs.h"

const char *site_puppet_hiera_config(Run *run, const PuppetConf *conf)
{
    static const char *const folders[] = {"codedir", "confdir"};

    if (puppet_conf_is_chosen(conf, "hiera_config") && puppet_conf_text(run, conf->values, "hiera_config"))
        return puppet_conf_text(run, conf->values, "hiera_config");
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        const char *folder = puppet_conf_text(run, conf->values, folders[i]);
        if (folder && io_is_named(path_join(run, folder, "hiera.yaml")))
            return path_join(run, folder, "hiera.yaml");
    }
    return NULL;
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

bool site_options_name_puppets_site(const SiteOptions *options)
{
    static const char *const names[] = {"codedir", "confdir", "environment", "environmentpath"};

    for (size_t i = 0; options->settings && i < COUNT_OF(names); i++)
        if (hash_get_text(options->settings, names[i]))
            return true;
    return false;
}

static void set_module_path(Run *run, Hash *settings, const TextList *folders)
{
    StrList parts = {0};

    FOR_EACH (folder, folders)
        vec_push(run, &parts, str_from(*folder));
    hash_set_text(run, settings, "modulepath", value_string(str_join(run, &parts, STR(":"))));
}

static void add_new_folders(Run *run, TextList *folders, const TextList *more)
{
    FOR_EACH (folder, more)
        if (!text_list_has(folders, *folder))
            vec_push(run, folders, *folder);
}

/* Those that an option names come before the site's, and the host's after them. */
static TextList modules_on_site(Run *run, const Site *site, const Environment *environment)
{
    TextList folders = {0}, own = environment_own_modules(run, environment),
             hosts = site->config->paths.modules;

    if (hosts.count == 0)
        hosts = environment_module_path(run, &site->conf, environment);
    add_new_folders(run, &folders, &site->options.module_path);
    add_new_folders(run, &folders, &own);
    if (site->options.module_path.count == 0)
        add_new_folders(run, &folders, &hosts);
    return folders;
}

/* True if the modules are the environment's. */
static bool fill_module_path(Run *run, Site *site, const Environment *environment)
{
    SiteOptions *options = &site->options;
    TextList vendored = {0};

    bool takes_configs = site->folder || !site_options_name_puppets_site(options);
    bool is_environments =
        options->module_path.count == 0 && (!takes_configs || site->config->paths.modules.count == 0);
    if (site->folder)
        options->module_path = modules_on_site(run, site, environment);
    else if (is_environments)
        options->module_path = environment_module_path(run, &site->conf, environment);
    else if (options->module_path.count == 0)
        options->module_path = site->config->paths.modules;
    if (is_environments)
        vendored = environment_vendored_modules(run, &site->conf);
    set_module_path(run, site->conf.values, &options->module_path);
    add_new_folders(run, &options->module_path, &vendored);
    return is_environments;
}

/* A site has all of its data. A hiera.yaml at its top is read as its environment's. */
static void fill_data_on_site(Run *run, const char *folder, SiteOptions *options)
{
    const char *data = path_join(run, folder, SITE_DATA_FOLDER);
    bool has_config = inputs_exists(run, path_join(run, folder, HIERA_CONFIG_NAME));

    options->hieradata = !has_config && io_is_named(data) ? data : NULL;
    options->hiera_config = NULL;
}

static void fill_data(Run *run, const Config *config, const PuppetConf *conf, SiteOptions *options)
{
    if (!options->hieradata && !options->hiera_config && !site_options_name_puppets_site(options))
        options->hieradata = config->paths.hieradata;
    if (!options->hieradata && !options->hiera_config)
        options->hiera_config = site_puppet_hiera_config(run, conf);
    if (options->hiera_config)
        hash_set_text(run, conf->values, "hiera_config", value_text(options->hiera_config));
}

static void fill_options(Run *run, Site *site)
{
    const Config *config = site->config;
    SiteOptions *options = &site->options;

    if (site->folder)
        fill_data_on_site(run, site->folder, options);
    else
        fill_data(run, config, &site->conf, options);
    if (!options->host)
        options->host = config->host.name;
    if (!options->personality && config->host.personalities.count > 0)
        options->personality = str_c(run, config->host.personalities.items[0]);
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

static int read_section(Run *run, void *context, const char *section, const Hash **ret_settings)
{
    Site *site = context;
    SiteOptions options = site->options;
    PuppetConf conf;

    options.section = section;
    options.conf = NULL;
    TRY(site_load_conf(run, site->config, &options, &conf));
    puppet_conf_name_host(run, &conf, str_from(puppet_conf_text(run, site->conf.values, "certname")));
    *ret_settings = conf.values;
    return 0;
}

static int name_host(Run *run, Site *site)
{
    Value trusted;

    TRY(facts_trusted(run, site->facts, &trusted));
    const Value *name = trusted.kind == VALUE_HASH ? hash_get_text(trusted.hash, "certname") : NULL;
    puppet_conf_name_host(run, &site->conf,
                          name && name->kind == VALUE_STRING ? name->string : str_from(site->options.host));
    return 0;
}

static const Hash *settings_for_ruby(Run *run, const Site *site)
{
    if (!site->options.is_checked)
        return site->conf.values;
    Hash *settings = hash_copy(run, site->conf.values);
    hash_set_text(run, settings, "noop", value_boolean(true));
    return settings;
}

static int get_fact(Run *run, void *site, Str name, Value *ret_value)
{
    return facts_get(run, ((Site *)site)->facts, name, ret_value);
}

static int open_facts(Run *run, Site *site, const char *certname)
{
    FactsOptions options = {.file = site->options.facts_file,
                            .certname = certname,
                            .this_host = this_host_describe(run, site->config, &site->options),
                            .names_host = &site->names_host,
                            .environment = site->environment,
                            .noop = site->options.noop,
                            .platform_conf = site->config->paths.platform_conf,
                            .modules = site->modules,
                            .hides_legacy = !puppet_conf_is_on(site->conf.values, "include_legacy_facts")};

    TRY(facts_open(run, &options, &site->facts));
    TRY(name_host(run, site));
    site->ruby = ruby_create(run, site->modules, site->facts, settings_for_ruby(run, site));
    ruby_use_sections(site->ruby, (RubySections){.read = read_section, .context = site});
    StrList folders =
        str_split(run, str_from(puppet_conf_text(run, site->conf.values, "factpath")), STR(":"));
    /* The default folders hold what a Puppet server once sent. */
    FOR_EACH (folder, &folders)
        if (folder->len && puppet_conf_is_chosen(&site->conf, "factpath"))
            ruby_add_fact_folder(run, site->ruby, path_absolute(run, str_c(run, *folder)));
    if (site->options.facts_lender)
        facts_set_custom(site->facts, facts_lend(site->options.facts_lender));
    if (site->options.borrows_all_facts)
        site->facts = site->options.facts_lender;
    return 0;
}

static const char *keys_folder(Run *run, const Config *config)
{
    return path_join(run, str_c(run, path_parent(str_from(config->path ?: CONFIG_DEFAULT_PATH))), "keys");
}

static int open_hiera(Run *run, Site *site, const Environment *environment)
{
    const SiteOptions *given = &site->options;
    /* Hiera refuses a link that leads nowhere. */
    const char *folder = environment->folder ?: environment->obstacle;
    HieraOptions options = {
        .config_path = given->hiera_config,
        .directory = given->hieradata,
        .host = given->host,
        .personality = given->personality,
        .shipped_directory = io_exists(site->config->paths.platform_conf) ? SITE_SHIPPED_DATA : NULL,
        .keys_directory = keys_folder(run, site->config),
        .path_values = given->path_values,
        .names_host = &site->names_host,
        .request_data = given->request_data,
        /* A hieradata folder is all of the site's data. */
        .environment_config = given->hieradata || !folder ? NULL : path_join(run, folder, "hiera.yaml"),
        .environment_provider = puppet_conf_text(run, site->conf.values, "environment_data_provider"),
        .environment = site->environment,
        .codedir = puppet_conf_text(run, site->conf.values, "codedir"),
        .confdir = puppet_conf_text(run, site->conf.values, "confdir"),
        .functions = data_functions_without_compile(run, site),
        .modules = site->modules,
        .facts = facts_by_name(site->facts),
    };

    TRY(hiera_open(run, &options, &site->hiera));
    /* Only then, since a manifest may take the lack of that fact to mean that the host is not StarlingX's. */
    if (host_paths_use_personality_fact(run, site->hiera))
        facts_stand_in_for_personality(site->facts);
    return 0;
}

int site_load_conf(Run *run, const Config *config, const SiteOptions *options, PuppetConf *ret_conf)
{
    PuppetConfTerms terms = {
        .given = options->settings, .section = options->section, .only_classes = options->only_classes};
    PuppetConf conf;

    run->dialect = options->dialect ?: config->dialect;
    if (options->conf)
        conf = puppet_conf_reuse(run, options->conf);
    else
        TRY(puppet_conf_load(run, &terms, &conf));
    /* An image that was built without Puppet lacks the file, and must not be the laxer for it. */
    if (dialect_has(run, DIALECT_STARLINGX_SETS_STRICT_VARIABLES) && !conf.has_file &&
        !puppet_conf_is_chosen(&conf, "strict_variables") && io_exists(config->paths.platform_conf))
        hash_set_text(run, conf.values, "strict_variables", value_boolean(true));
    if (options->noop)
        hash_set_text(run, conf.values, "noop", value_boolean(true));
    *ret_conf = conf;
    return 0;
}

/* A folder is read where it is, so a mere lookup does not pay for its digest. */
static int find_folder(Run *run, Site *site)
{
    SiteOptions *options = &site->options;
    const char *path = site_choice_path(run, site->config, options);

    if (!path)
        return 0;
    if (options->tree || !io_is_directory(path))
        TRY(site_choice_open(run, site->config, options));
    else
        TRY(site_choice_check_layout(run, path, path));
    options->site = path;
    /* What is read is then remembered under the link to the current site, and not under its digest. */
    site->folder = inputs_pin(run, path);
    if (options->tree)
        site->folder = inputs_pin(run, options->tree->folder);
    return 0;
}

/* `site` has its config and the options as they were given. `assigned` is a classifier's environment, or
 * NULL. */
static int open_in_environment(Run *run, Site *site, const char *assigned)
{
    const Config *config = site->config;
    SiteOptions *options = &site->options;
    Environment environment;

    TRY(site_load_conf(run, config, options, &site->conf));
    bool runs_manifest = options->is_for_request && !options->only_classes;
    /* Before all that may be unsupported, so that no such run goes to Puppet either. */
    if (runs_manifest)
        TRY(puppet_conf_check_for_manifest(run, &site->conf));
    Hash *settings = site->conf.values;
    if (assigned)
        hash_set_text(run, settings, "environment", value_text(assigned));
    TRY(find_folder(run, site));
    TRY(environment_open(run, &site->conf, site->folder, &environment));
    run->strict = puppet_conf_strictness(settings);
    options->dialect = run->dialect;
    site->environment = environment.name;
    site->manifest = environment_manifest(run, &site->conf, &environment);
    if (site->manifest)
        hash_set_text(run, settings, "manifest", value_text(site->manifest));
    const Value *provider = hash_get_text(&environment.written, "environment_data_provider");
    if (provider)
        hash_set_text(run, settings, "environment_data_provider", *provider);

    const char *certname = options->host ?: config->host.certname ?: puppet_conf_text(run, settings, "certname");
    fill_options(run, site);
    bool needs_it = fill_module_path(run, site, &environment) && runs_manifest;
    if (needs_it || assigned || site_options_name_puppets_site(options))
        TRY(environment_check_exists(run, &site->conf, &environment));

    pin_folders(run, config, options);
    site->modules = modules_open(run, &options->module_path);
    modules_set_environment(site->modules, environment.folder);
    modules_set_mounts(site->modules, puppet_conf_text(run, site->conf.values, "fileserverconfig"),
                       (Variables){.get = get_fact, .context = site});
    TRY(open_facts(run, site, certname));
    return open_hiera(run, site, &environment);
}

static int classify(Run *run, Site *site, Classification *ret_classification)
{
    const char *command = puppet_conf_text(run, site->conf.values, "external_nodes");
    Str node;

    TRY(site_certname(run, site, &node));
    return classifier_ask(run, command, node, ret_classification);
}

int site_open(Run *run, const Config *config, const SiteOptions *options, Site **ret_site)
{
    Site *site = NEW(run, Site);
    Classification answer = {0};

    *site = (Site){.config = config, .options = *options};
    TRY(open_in_environment(run, site, NULL));
    if (options->is_for_request &&
        str_is(str_from(puppet_conf_text(run, site->conf.values, "node_terminus")), "exec"))
        TRY(classify(run, site, &answer));
    if (answer.environment && strcmp(answer.environment, site->environment) != 0) {
        site = NEW(run, Site);
        *site = (Site){.config = config, .options = *options};
        TRY(open_in_environment(run, site, answer.environment));
    }
    site->classification = answer;
    *ret_site = site;
    return 0;
}

int site_certname(Run *run, Site *site, Str *ret_name)
{
    const char *fact = puppet_conf_text(run, site->conf.values, "node_name_fact");
    Value name = *hash_get_text(site->conf.values, "node_name_value");

    if (fact && puppet_conf_is_chosen(&site->conf, "node_name_value"))
        return error_set(run, NO_POS, "the settings node_name_value and node_name_fact exclude each other");
    int found = fact ? facts_get(run, site->facts, str_from(fact), &name) : 1;
    TRY(found);
    if (!found || name.kind != VALUE_STRING)
        return error_set(run, NO_POS, "node_name_fact: there is no fact '%s' that is text", fact);
    *ret_name = name.string;
    return 0;
}

static bool has_setting(Run *run, const Site *site, Str name)
{
    const PuppetSetting *setting = puppet_setting_find(name);
    return hash_get(&site->conf.chosen, value_string(name)) ||
           (setting && puppet_setting_exists(run, setting));
}

int site_setting(Run *run, const Site *site, Str name, Value *ret_value)
{
    if (has_setting(run, site, name)) {
        *ret_value = *hash_get(site->conf.values, value_string(name));
        return 1;
    }
    if (!str_is(name, "all_local"))
        return 0;

    Hash *all = NEW(run, Hash);
    FOR_EACH (setting, site->conf.values)
        if (has_setting(run, site, setting->key.string))
            hash_set(run, all, setting->key, setting->value);
    *ret_value = value_hash(all);
    return 1;
}
