#include "cli/usage.h"
#include "reference/reference.h"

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
    buf_printf(out, REFERENCE_NOTICE "%s", "agent/cli", commands_introduction);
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
