#include "cli/usage.h"
#include "reference/reference.h"

static bool takes_path(const Option *option)
{
    Str value = str_from(option->value);
    return str_contains(value, STR("FILE")) || str_contains(value, STR("DIR")) ||
           str_contains(value, STR("PATH"));
}

static void add_bash_case(Buf *out, const CliCommand *command)
{
    Buf all = {.run = out->run}, free_text = {.run = out->run};
    OptionList options = usage_options(out->run, command);
    FOR_EACH (option, &options) {
        buf_printf(&all, " --%s", (*option)->name);
        if ((*option)->alias)
            buf_printf(&all, " --%s", (*option)->alias);
        if ((*option)->value && !takes_path(*option))
            buf_printf(&free_text, " --%s", (*option)->name);
    }
    buf_printf(out, "    %s) options='%s' free_text='%s ' ;;\n", command->name, buf_str(&all).ptr,
               buf_str(&free_text).ptr);
}

void reference_bash_completion(Buf *out)
{
    CommandList commands = usage_commands(out->run);
    buf_add_text(
        out,
        "# bash completion for agent(8)\n_agent() {\n"
        "    local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} options free_text\n"
        "    case ${COMP_WORDS[1]} in\n");
    FOR_EACH (command, &commands)
        add_bash_case(out, *command);
    buf_add_text(out,
                 "    esac\n    if ((COMP_CWORD == 1)); then\n        mapfile -t COMPREPLY < <(compgen -W '");
    FOR_EACH (command, &commands)
        buf_printf(out, "%s ", (*command)->name);
    buf_add_text(out, "--help --version' -- \"$word\")\n"
                      "    elif [[ $free_text == *\" $previous \"* ]]; then\n"
                      "        compopt +o default\n"
                      "    elif [[ $word == -* ]]; then\n"
                      "        mapfile -t COMPREPLY < <(compgen -W \"$options\" -- \"$word\")\n"
                      "    fi\n}\ncomplete -o default -F _agent agent\n");
}

/* For the inside of a single-quoted _arguments specification. */
static const char *zsh_text(Run *run, const char *text)
{
    Buf out = {.run = run};
    for (; *text; text++) {
        if (*text == '\'')
            buf_add_text(&out, "'\\'");
        else if (*text == '[' || *text == ']' || *text == ':' || *text == '\\')
            buf_add_char(&out, '\\');
        buf_add_char(&out, *text);
    }
    return buf_str(&out).ptr;
}

static void add_zsh_option(Buf *out, const char *name, const Option *option)
{
    buf_printf(out, " \\\n    '*--%s%s[%s]", name, option->value ? "=" : "",
               zsh_text(out->run, option->help));
    if (option->value)
        buf_printf(out, ":%s:%s", zsh_text(out->run, option->value), takes_path(option) ? "_files" : " ");
    buf_add_char(out, '\'');
}

void reference_zsh_completion(Buf *out)
{
    CommandList commands = usage_commands(out->run);
    buf_add_text(out, "#compdef agent\n\nif ((CURRENT == 2)); then\n    local -a subcommands=(\n");
    FOR_EACH (command, &commands)
        buf_printf(out, "        '%s:%s'\n", (*command)->name, zsh_text(out->run, (*command)->summary));
    buf_add_text(out, "    )\n    _describe command subcommands\n    return\nfi\n\nshift "
                      "words\n((CURRENT--))\ncase $words[1] in\n");
    FOR_EACH (command, &commands) {
        buf_printf(out, "%s) _arguments", (*command)->name);
        OptionList options = usage_options(out->run, *command);
        FOR_EACH (option, &options) {
            add_zsh_option(out, (*option)->name, *option);
            if ((*option)->alias)
                add_zsh_option(out, (*option)->alias, *option);
        }
        buf_add_text(out, (*command)->operands_max ? " \\\n    '*:argument:_files' ;;\n" : " ;;\n");
    }
    buf_add_text(out, "esac\n");
}
