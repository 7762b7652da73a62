#include "cli/usage.h"
#include "reference/reference.h"
#include "types/registry.h"

#define GENERATED "<!-- Made by `make reference` from the tables in %s. Edit those. -->\n\n"

static const char commands_introduction[] =
    "# Commands\n\n"
    "`agent COMMAND [OPTION]...` applies configuration classes to this host, and tells whether it is up to "
    "date.\n"
    "Every command takes `--config FILE` and `--help`. In an option's name, `-` and `_` are the same.\n"
    "Results go to stdout and diagnostics to stderr. A terminal gets colour and live progress, unless "
    "`NO_COLOR`\n"
    "or `TERM=dumb` is set.\n\n"
    "## Exit status\n\n"
    "- `0`: success.\n"
    "- `1`: any failure, a failed step included.\n"
    "- `2`: a difference, under `--fail-on-change` and from `agent drift` and `agent shadow`. From "
    "`agent status --check`, anything but a host that is known to have no alarm.\n"
    "- `3`: from `agent shadow`, no difference, but no proof either: not every run agrees, or there is "
    "none.\n"
    "- `64`: wrong usage.\n\n"
    "With `--detailed-exitcodes`, `agent apply` exits as Puppet does: 1 if the run could not start, and "
    "otherwise\n"
    "2 for changes plus 4 for failures.\n";

void reference_commands(Buf *out)
{
    Run *run = out->run;
    buf_printf(out, GENERATED "%s", "agent/cli", commands_introduction);
    CommandList commands = usage_commands(run);
    FOR_EACH (entry, &commands) {
        const CliCommand *command = *entry;
        Str usage = str_format(run, "agent %s %s", command->name, command->synopsis ? command->synopsis : "");
        buf_printf(out, "\n## agent %s\n\n`%.*s`\n\n%s\n", command->name, STR_ARG(str_trim(usage)),
                   command->summary);
        OptionList options = usage_options(run, command);
        options.count -= USAGE_UNIVERSAL_OPTIONS;
        FOR_EACH (option, &options)
            buf_printf(out, "%s- `%s`: %s\n", option == options.items ? "\n" : "",
                       usage_option_text(run, *option), (*option)->help);
    }
}

static const char *kind_text(Run *run, const ParamSpec *spec)
{
    static const char *const names[] = {
        [PARAM_ANY] = "value",       [PARAM_STRING] = "string",   [PARAM_PATH] = "absolute path",
        [PARAM_BOOLEAN] = "boolean", [PARAM_INTEGER] = "integer", [PARAM_NUMBER] = "number",
        [PARAM_MODE] = "mode",       [PARAM_COMMAND] = "command", [PARAM_REFERENCE] = "reference",
    };
    if (spec->kind != PARAM_ENUM)
        return names[spec->kind];
    return text_format(run, "`%s`", str_replace(run, str_from(spec->choices), STR("|"), STR("`, `")).ptr);
}

static void add_schema(Buf *out, const char *heading, const TypeSchema *schema)
{
    Run *run = out->run;
    buf_printf(out, "\n## %s\n\n%s%s\n\n", heading, schema->help,
               schema->yaml_only ? " For YAML classes only." : "");
    StrList refused = {0}, ignored = {0};
    for (size_t i = 0; i < schema->n_params; i++) {
        const ParamSpec *spec = &schema->params[i];
        if (spec->flags & (PARAM_REFUSED | PARAM_IGNORED)) {
            vec_push(run, spec->flags & PARAM_REFUSED ? &refused : &ignored, str_from(spec->name));
            continue;
        }
        buf_printf(out, "- `%s` (%s%s%s%s%s): %s\n", spec->name, kind_text(run, spec),
                   spec->flags & PARAM_LIST ? ", or a list" : "",
                   spec == schema_namevar(schema) ? "; namevar" : "",
                   spec->flags & PARAM_REQUIRED ? "; required" : "",
                   spec->flags & PARAM_YAML_ONLY ? "; YAML only" : "", spec->help);
    }
    if (ignored.count)
        buf_printf(out, "\nAccepted and without effect, as in Puppet on Linux: `%s`.\n",
                   str_join(run, &ignored, STR("`, `")).ptr);
    if (refused.count)
        buf_printf(out, "\nRefused before any change: `%s`.\n", str_join(run, &refused, STR("`, `")).ptr);
}

void reference_resources(Buf *out)
{
    buf_printf(
        out, GENERATED "# Resource types\n\n%s\n", "agent/types",
        "These are built in, for YAML steps and Puppet manifests alike. A namevar defaults to the title.");
    ResourceTypeList types = types_built_in(out->run);
    FOR_EACH (type, &types)
        add_schema(out, (*type)->schema.name, &(*type)->schema);
    add_schema(out, "Metaparameters", &metaparameters);
}
