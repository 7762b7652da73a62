/* puppet resource */
#include "apply/run_settings.h"
#include "base/io.h"
#include "base/log.h"
#include "catalog/eval/inventory.h"
#include "cli/inputs.h"
#include "cli/puppet/commands.h"
#include "config/config.h"
#include "lang/format.h"
#include "ruby/ruby.h"
#include "sys/interrupt.h"
#include "types/present/present.h"
#include "types/registry.h"

#include <ctype.h>
#include <unistd.h>

static const Option own_options[] = {
    {"to_yaml", 'y', .help = "Print YAML, as hieradata would hold it."},
    {"types", 't', .help = "List the resource types."},
    {"param", 'p', .value = "NAME", .help = "Also show this parameter, if it was given."},
    {"fail", .help = "Exit 1 if the resource could not be changed as asked."},
    {0},
};

static bool is_word(Str text)
{
    for (size_t i = 0; i < text.len; i++)
        if (!isalnum((unsigned char)text.ptr[i]) && text.ptr[i] != '_')
            return false;
    return text.len > 0;
}

/* One resource is no run of the site: nothing is classified, left out, summed up or handed to Puppet. */
static int make_job(Run *run, const Args *args, Job *ret_job)
{
    static const char *const emptied[] = {"lastrunfile", "postrun_command", "prerun_command", "skip_tags",
                                          "tags"};
    const Config *loaded;
    Job job = {.request.code = "", .is_quiet = true};
    TRY(inputs_config(run, args, &loaded));
    TRY(inputs_site_options(run, args, &job.request.site));
    Config *config = NEW(run, Config);
    *config = *loaded;
    config->puppet_fallback = false;
    job.config = config;

    for (size_t i = 0; i < COUNT_OF(emptied); i++)
        run_settings_give(run, &job.request, emptied[i], value_text(""));
    run_settings_give(run, &job.request, "node_terminus", value_text("plain"));
    run_settings_give(run, &job.request, "write_catalog_summary", value_boolean(false));
    PuppetConf conf;
    TRY(site_load_conf(run, config, &job.request.site, &conf));
    job.request.dry_run = job.is_noop_run = job.takes_exempt_steps = puppet_conf_is_on(conf.values, "noop");
    *ret_job = job;
    return 0;
}

/* With an empty catalog. */
static int open_host(Run *run, Job job, Host **ret_host)
{
    Agenda *agenda;
    job.request.dry_run = true;
    TRY(job_prepare(run, &job, NULL, &agenda));
    *ret_host = agenda->host;
    return 0;
}

static int make_resource(Run *run, const Args *args, Site *site, Resource *resource)
{
    Str name = str_lower(run, str_from(args->operands.items[0]));
    const ResourceType *type;
    int found = is_word(name) ? types_find(run, site, name, &type) : 0;
    TRY(found);
    if (!found || type->schema.yaml_only)
        return error_set(run, NO_POS, "there is no resource type '%s'", args->operands.items[0]);
    *resource = (Resource){.type = catalog_type_name(run, name),
                           .title = str_from(args->operands.count > 1 ? args->operands.items[1] : NULL),
                           .schema = &type->schema};
    for (size_t i = 2; i < args->operands.count; i++) {
        Str attribute, value;
        if (!str_cut(str_from(args->operands.items[i]), STR("="), &attribute, &value) ||
            !is_word(attribute) || value.len == 0)
            return error_set(run, NO_POS, "'%s' is not of the form attribute=value", args->operands.items[i]);
        resource_set(run, resource, str_copy(run, attribute), value_string(value), NO_POS);
    }
    return 0;
}

/* Puppet applies it outside any class. */
static Str without_containers(Run *run, Str text)
{
    return str_replace(run, text, STR("/Stage[main]/Main/"), STR("/"));
}

/* 1 if the step failed, or 0. Any other failure has been logged, and gives -1. */
static int change(Run *run, Job job, const Resource *resource)
{
    Buf code = {.run = run};
    buf_printf(&code, "%s { ", resource->schema->name);
    format_quoted(&code, resource->title, false);
    buf_add_char(&code, ':');
    FOR_EACH (attribute, &resource->attributes) {
        buf_printf(&code, "\n%s => ", attribute->name.ptr);
        format_quoted(&code, attribute->value.string, false);
        buf_add_char(&code, ',');
    }
    buf_add_text(&code, "\n}");
    job.request.code = buf_str(&code).ptr;
    run->log->filter = without_containers;

    Outcome outcome = job_run(run, &job);
    if (outcome.counts[STEP_FAILED] && !interrupt_received())
        return 1;
    return outcome.error ? -1 : 0;
}

/* `ensure` first and the rest by name. After a change, Puppet shows only what it was given. */
static Hash *shown_attributes(Run *run, const Args *args, const Resource *asked, const Present *found)
{
    StrList names = {0}, extra = args_list(run, args, "param");
    Hash *all = hash_copy(run, &found->attributes), *shown = NEW(run, Hash);
    bool shows_provider =
        dialect_has(run, DIALECT_RESOURCE_SHOWS_PROVIDER) || str_list_has(&extra, STR("provider"));
    FOR_EACH (attribute, &asked->attributes)
        if (str_list_has(&extra, attribute->name) && !hash_get(all, value_string(attribute->name)))
            hash_set(run, all, value_string(attribute->name), attribute->value);
    if (hash_get_text(all, "ensure"))
        hash_set_text(run, shown, "ensure", *hash_get_text(all, "ensure"));
    FOR_EACH (entry, all) {
        const char *name = str_c(run, entry->key.string);
        bool has_default = strcmp(name, "target") == 0;
        if (strcmp(name, "provider") == 0
                ? shows_provider
                : !asked->attributes.count || has_default || resource_attribute(asked, name))
            vec_push(run, &names, entry->key.string);
    }
    str_list_sort(&names);
    FOR_EACH (name, &names)
        hash_set(run, shown, value_string(*name), *hash_get(all, value_string(*name)));
    return shown;
}

static int add_declaration(Buf *out, const char *type, Str title, const Hash *attributes)
{
    Run *run = out->run;
    size_t width = 0;
    FOR_EACH (entry, attributes)
        width = MAX_OF(width, entry->key.string.len);
    buf_printf(out, "%s { ", type);
    format_quoted(out, title, false);
    buf_add_text(out, ":\n");
    FOR_EACH (entry, attributes) {
        bool is_nested = entry->value.kind == VALUE_ARRAY || entry->value.kind == VALUE_HASH;
        Str text;
        TRY(format_string(run, entry->value, value_text(is_nested ? "%#p" : "%p"), &text));
        buf_printf(out, "  %-*s => %.*s,\n", (int)width, str_c(run, entry->key.string), STR_ARG(text));
    }
    buf_add_text(out, "}\n");
    return 0;
}

static int show(Run *run, const Args *args, Host *host, const Resource *asked)
{
    PresentList found;
    Hash *by_title = NEW(run, Hash), document = {0};
    Buf out = {.run = run};
    TRY(present_find(run, host, asked, &found));
    FOR_EACH (each, &found)
        hash_set(run, by_title, value_string(each->title),
                 value_hash(shown_attributes(run, args, asked, each)));

    if (args_flag(args, "to_yaml")) {
        Str text;
        hash_set_text(run, &document, asked->schema->name, found.count ? value_hash(by_title) : UNDEF);
        TRY(ruby_to_yaml(run, host->site->ruby, value_hash(&document), &text));
        return io_write_all(run, STDOUT_FILENO, text);
    }
    FOR_EACH (entry, by_title)
        TRY(add_declaration(&out, asked->schema->name, entry->key.string, entry->value.hash));
    return io_write_all(run, STDOUT_FILENO, found.count ? buf_str(&out) : STR("\n"));
}

static int list_types(Run *run, Site *site)
{
    ResourceTypeList built_in = types_built_in(run);
    StrList names = {0};
    TRY(inventory_type_names(run, site->modules, STR(""), &names));
    FOR_EACH (name, &names)
        *name = str_lower(run, *name);
    FOR_EACH (type, &built_in)
        if (!(*type)->schema.yaml_only)
            vec_push(run, &names, str_from((*type)->schema.name));
    str_list_sort(&names);
    FOR_EACH (name, &names)
        if (name == names.items || !str_equal(name[-1], *name))
            TRY(cli_print(run, "%.*s\n", STR_ARG(*name)));
    return 0;
}

static int resource_main(Run *run, const Args *args)
{
    if (args->operands.count == 0 && !args_flag(args, "types"))
        return args_refuse(run, args, "name the type to show");
    Job job;
    Host *host;
    Resource asked;
    TRY(make_job(run, args, &job));
    TRY(open_host(run, job, &host));
    if (args_flag(args, "types"))
        return list_types(run, host->site);
    TRY(make_resource(run, args, host->site, &asked));
    if (asked.attributes.count == 0)
        return show(run, args, host, &asked);

    int failed = change(run, job, &asked);
    if (failed < 0)
        return EXIT_FAILED;
    if (present_knows(resource_type(&asked)) && show(run, args, host, &asked) < 0)
        log_warning(run, "cannot show the result: %s", error_line(run, error_take(run)).ptr);
    return failed && args_flag(args, "fail") ? EXIT_FAILED : EXIT_OK;
}

const CliCommand puppet_resource_command = {
    .program = "puppet",
    .name = "resource",
    .synopsis = "TYPE [NAME [ATTRIBUTE=VALUE]...] [OPTION]...",
    .summary = "Show what this host has of a type, or change one resource.",
    .options = {own_options, puppet_site_options},
    .operands_max = SIZE_MAX,
    .main = resource_main,
};
