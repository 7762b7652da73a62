/* puppet config print */
#include "catalog/puppet_settings.h"
#include "cli/puppet/commands.h"
#include "lang/format.h"
#include "ruby/request.h"

static const Option own_options[] = {
    {"section", .value = "NAME", .help = "Read this section of puppet.conf beside [main], and not [user]."},
    {"render-as", .value = "FORMAT", .help = "console, which is the default, json or yaml."},
    {0},
};

static StrList all_names(Run *run)
{
    StrList names = {0};
    for (size_t i = 0; i < puppet_settings_count; i++)
        if (puppet_setting_exists(run, &puppet_settings[i]))
            vec_push(run, &names, str_from(puppet_settings[i].name));
    return names;
}

static int print_lines(Run *run, const Hash *chosen)
{
    Buf out = {.run = run};
    FOR_EACH (entry, chosen) {
        if (chosen->count > 1)
            buf_printf(&out, "%.*s = ", STR_ARG(entry->key.string));
        /* Puppet prints this one list as it is written. */
        if (str_is(entry->key.string, "server_list"))
            buf_add(&out, str_join(run, (StrList[]){ruby_string_list(run, entry->value)}, STR(",")));
        else
            TRY(format_ruby_text(&out, entry->value));
        buf_add_char(&out, '\n');
    }
    return cli_print(run, "%s", buf_str(&out).ptr);
}

static int print_document(Run *run, Site *site, RubyFormat format, const Hash *chosen)
{
    Str text;
    TRY(ruby_write_data(run, site->ruby, format, value_hash(chosen), &text));
    return cli_print(run, "%s\n", str_c(run, str_trim(text)));
}

int puppet_print_settings(Run *run, const Args *args, StrList names)
{
    Str format = str_from(args_text(args, "render-as") ?: "console");
    if (!str_is(format, "console") && !str_is(format, "json") && !str_is(format, "yaml"))
        return args_refuse(run, args, "--render-as %s is not supported", format.ptr);

    Site *site;
    Hash chosen = {0};
    TRY(puppet_open_site(run, args, &site));
    if (names.count == 0 || str_list_has(&names, STR("all")))
        names = all_names(run);
    str_list_sort(&names);
    FOR_EACH (name, &names) {
        const Value *value = hash_get(&site->conf.bad_values, value_string(*name))
                                 ?: hash_get(site->conf.values, value_string(*name));
        if (!value)
            return error_set(run, NO_POS, "'%.*s' is not one of Puppet's settings", STR_ARG(*name));
        hash_set(run, &chosen, value_string(*name), *value);
    }
    if (str_is(format, "console"))
        return print_lines(run, &chosen);
    return print_document(run, site, str_is(format, "json") ? RUBY_PRETTY_JSON : RUBY_YAML, &chosen);
}

static int print_settings(Run *run, const Args *args)
{
    if (!str_is(str_from(args->operands.items[0]), "print"))
        return args_refuse(run, args, "'puppet config %s' is not supported", args->operands.items[0]);
    StrList names = {0};
    for (size_t i = 1; i < args->operands.count; i++)
        vec_push(run, &names, str_from(args->operands.items[i]));
    return puppet_print_settings(run, args, names);
}

const CliCommand puppet_config_command = {
    .program = "puppet",
    .name = "config",
    .synopsis = "print [SETTING]... [OPTION]...",
    .summary = "Print settings of puppet.conf, or their defaults.",
    .options = {own_options, puppet_site_options},
    .operands_min = 1,
    .operands_max = SIZE_MAX,
    .main = print_settings,
};
