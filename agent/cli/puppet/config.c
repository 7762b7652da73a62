/* puppet config print */
#include "base/dialect.h"
#include "cli/puppet/commands.h"
#include "lang/format.h"
#include "lang/modules.h"

static int read_setting(Run *run, Site *site, Str name, Str *ret_text)
{
    Value value;
    if (str_is(name, "modulepath")) {
        StrList folders = {0};
        /* Puppet searches its vendored modules too, but the setting does not name them. */
        Value vendored = UNDEF;
        if (dialect_has(run, DIALECT_VENDOR_MODULES))
            TRY(site_setting(run, site, STR("vendormoduledir"), &vendored));
        FOR_EACH (folder, modules_folders(site->modules))
            if (!value_identical(vendored, value_text(*folder)))
                vec_push(run, &folders, str_from(*folder));
        *ret_text = str_join(run, &folders, STR(":"));
        return 0;
    }
    if (site_setting(run, site, name, &value) < 0)
        return run->error->unsupported
                   ? error_set(run, NO_POS, "the setting '%.*s' is not supported", STR_ARG(name))
                   : -1;
    return format_text(run, value, ret_text);
}

static int print_settings(Run *run, const Args *args)
{
    if (!str_is(str_from(args->operands.items[0]), "print"))
        return args_refuse(run, args, "'puppet config %s' is not supported", args->operands.items[0]);
    StrList names = {0};
    for (size_t i = 1; i < args->operands.count; i++)
        vec_push(run, &names, str_from(args->operands.items[i]));
    if (names.count == 0)
        return args_refuse(run, args, "printing all settings is not supported: name them");
    str_list_sort(&names);

    Site *site;
    Buf out = {.run = run};
    TRY(puppet_open_site(run, args, &site));
    FOR_EACH (name, &names) {
        Str text;
        TRY(read_setting(run, site, *name, &text));
        if (names.count > 1)
            buf_printf(&out, "%s = ", name->ptr);
        buf_printf(&out, "%.*s\n", STR_ARG(text));
    }
    return cli_print(run, "%s", buf_str(&out).ptr);
}

const CliCommand puppet_config_command = {
    .program = "puppet",
    .name = "config",
    .synopsis = "print SETTING...",
    .summary = "Print settings of puppet.conf, or their defaults.",
    .options = {puppet_site_options},
    .operands_min = 1,
    .operands_max = SIZE_MAX,
    .main = print_settings,
};
