#include "cli/inputs.h"
#include "base/io.h"
#include "base/path.h"
#include "catalog/eval/loader.h"
#include "catalog/site_choice.h"
#include "config/config.h"

#include <string.h>
#include <unistd.h>

const Option site_options[] = {
    {"site", .value = "DIR|FILE", .help = "Read data, modules and manifests from this site."},
    {"hieradata", .value = "DIR", .help = "Read data from this folder."},
    {"hiera_config", .value = "FILE", .help = "Read data as this hiera.yaml says."},
    {"host", .value = "NAME", .help = "Use this host's data and name.", .alias = "certname"},
    {"personality", .value = "NAME", .help = "Use this personality's data."},
    {"label", .value = "KEY=VALUE", .help = "Use these labels, and not agent.conf's. It may be repeated."},
    {"modulepath", .value = "DIR:DIR", .help = "Look for Puppet modules in these folders."},
    {"facts", .value = "FILE", .help = "Take all facts from this JSON or YAML file."},
    {"puppet-version", .value = "VERSION", .help = "Behave as this Puppet does: 5.5, 7 or 8."},
    {"environment", 'E', .value = "NAME", .is_setting = true,
     .help = "Use this environment. Every other setting of Puppet's is an option too."},
    {"strict", .value = "LEVEL", .is_setting = true,
     .help = "What doubtful code gives, as in Puppet: off, warning or error."},
    {"strict_variables", .is_setting = true, .help = "Make an unknown variable an error."},
    {"no-strict_variables", .is_setting = true, .help = "Leave an unknown variable to --strict."},
    {"include_legacy_facts", .is_setting = true,
     .help = "Let manifests read legacy facts, such as $osfamily."},
    {"preprocess_deferred", .is_setting = true, .help = "Call each Deferred before the first step."},
    {"verbose", 'v', .help = "Log more."},
    {"debug", 'd', .help = "Log everything."},
    {0},
};

const Option class_options[] = {
    {"class", .value = "NAME...", .help = "These classes."},
    {"execute", 'e', .value = "CODE", .help = "This Puppet code."},
    {0},
};

int inputs_config(Run *run, const Args *args, const Config **ret_config)
{
    return config_load(run, args_text(args, "config"), CONFIG_FOR_CALLER, ret_config);
}

/* Sorted, so that the same labels are always the same text. */
static int read_labels(Run *run, const Args *args, const char **ret_labels)
{
    StrList labels = args_names(run, args, "label"), keys = {0};
    FOR_EACH (label, &labels) {
        Str key;
        if (!str_cut(*label, STR("="), &key, &(Str){0}) || key.len == 0)
            return error_set(run, NO_POS, "--label: '%.*s' is not of the form key=value", STR_ARG(*label));
        if (str_list_has(&keys, key))
            return error_set(run, NO_POS, "--label: '%.*s' is given twice", STR_ARG(key));
        vec_push(run, &keys, key);
    }
    str_list_sort(&labels);
    *ret_labels = args_flag(args, "label") ? str_c(run, str_join(run, &labels, STR(","))) : NULL;
    return 0;
}

int inputs_site_options(Run *run, const Args *args, SiteOptions *ret_options)
{
    SiteOptions options = {
        .site = args_text(args, "site"),
        .hieradata = args_text(args, "hieradata"),
        .hiera_config = args_text(args, "hiera_config"),
        .host = args_text(args, "host"),
        .personality = args_text(args, "personality"),
        .caller = args->command->program ? CALLER_EXPECTS_PUPPET : CALLER_TYPES_OPTIONS,
        .facts_file = args_text(args, "facts"),
        .settings = &args->settings,
    };
    TRY(read_labels(run, args, &options.labels));
    if (options.site && !*options.site)
        return error_set(run, NO_POS, "--site was given an empty name");
    if (options.site && (options.hieradata || options.hiera_config))
        return error_set(run, NO_POS,
                         "a site has its own data, so --site excludes --hieradata and --hiera_config");
    StrList directories = str_split(run, str_from(args_text(args, "modulepath")), STR(":"));
    FOR_EACH (directory, &directories)
        if (directory->len)
            vec_push(run, &options.module_path, path_absolute(run, str_c(run, *directory)));
    const char *version = args_text(args, "puppet-version");
    if (version && dialect_find(run, version, &options.dialect) < 0)
        return error_wrap(run, NO_POS, "--puppet-version");
    *ret_options = options;
    return 0;
}

int inputs_site(Run *run, const Args *args, Site **ret_site)
{
    const Config *config;
    TRY(inputs_config(run, args, &config));
    SiteOptions options;
    TRY(inputs_site_options(run, args, &options));
    return site_open(run, config, &options, ret_site);
}

int inputs_job(Run *run, const Args *args, Job *ret_job)
{
    Job job = {.request = {
                   .classes = args_names(run, args, "class"),
                   .manifest = args->operands.count ? args->operands.items[0] : NULL,
                   .code = args_text(args, "execute"),
               }};
    TRY(inputs_site_options(run, args, &job.request.site));
    if (args_flag(args, "class") && job.request.classes.count == 0)
        return error_set(run, NO_POS, "--class was given an empty name");
    if (job.request.manifest && job.request.code)
        return error_set(run, NO_POS, "give either a manifest or -e, not both");
    if (job.request.manifest && !strpbrk(job.request.manifest, "./") && !io_exists(job.request.manifest))
        return error_set(run, NO_POS, "there is no manifest '%s'; for a class, write --class %s",
                         job.request.manifest, job.request.manifest);
    TRY(inputs_config(run, args, &job.config));
    *ret_job = job;
    return 0;
}

static void give_code(Run *run, Args *args, const char *code)
{
    Map options = {0};
    TextList *values = NEW(run, TextList);
    FOR_EACH (option, &args->options)
        map_set(run, &options, option->key, option->value);
    vec_push(run, values, code);
    map_set(run, &options, STR("execute"), values);
    args->options = options;
}

/* Under its own name the agent applies a whole environment only if an option asks for that. */
static bool may_take_work_from_settings(const Args *args)
{
    static const char *const names[] = {"code", "default_manifest", "environment", "manifest",
                                        "node_terminus"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (hash_get_text(&args->settings, names[i]))
            return true;
    return args->command->program || args_flag(args, "site");
}

static int take_work_from_settings(Run *run, Args *args)
{
    const Config *config;
    SiteOptions options;
    Site *site;
    TRY(inputs_config(run, args, &config));
    TRY(inputs_site_options(run, args, &options));
    /* A classifier may choose the environment. */
    options.is_for_request = true;
    TRY(site_open(run, config, &options, &site));

    const char *code = puppet_conf_text(run, site->conf.values, "code");
    if (code)
        give_code(run, args, code);
    else if (site->manifest && (io_exists(site->manifest) || puppet_conf_is_chosen(&site->conf, "manifest")))
        vec_push(run, &args->operands, site_choice_lasting_name(run, site, site->manifest));
    else if (site->classification.classes.count)
        give_code(run, args, "");
    return 0;
}

int inputs_find_work_in_settings(Run *run, const Args **args)
{
    if (inputs_name_work(*args) || !may_take_work_from_settings(*args))
        return 0;
    Args *filled = NEW(run, Args);
    *filled = **args;
    TRY(take_work_from_settings(run, filled));
    *args = filled;
    return 0;
}

int inputs_find_work(Run *run, const Args **args)
{
    const TextList *operands = &(*args)->operands;
    bool names_stdin =
        operands->count && strcmp(operands->items[0], "-") == 0 && !args_flag(*args, "execute");
    Str code = {0};
    if (inputs_name_work(*args) && !names_stdin)
        return 0;
    if ((names_stdin || !isatty(STDIN_FILENO)) &&
        io_read_all(run, STDIN_FILENO, MANIFEST_SIZE_MAX, &code) < 0)
        return error_wrap(run, NO_POS, "cannot read the manifest on stdin");
    if (str_has_nul(code))
        return error_set(run, NO_POS, "the manifest on stdin holds a NUL byte; it must be UTF-8 text");
    if (!code.len && !names_stdin)
        return inputs_find_work_in_settings(run, args);

    Args *filled = NEW(run, Args);
    *filled = **args;
    filled->operands = (TextList){0};
    give_code(run, filled, str_c(run, code));
    *args = filled;
    return 0;
}

bool inputs_name_work(const Args *args)
{
    return args_flag(args, "class") || args_flag(args, "execute") || args->operands.count;
}
