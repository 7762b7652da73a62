#include "cli/usage.h"
#include "base/buf.h"
#include "base/log.h"
#include "base/suggest.h"
#include "catalog/puppet_conf.h"
#include "cli/setting_options.h"

#include <stdlib.h>
#include <string.h>

DECLARE_REGISTRY(commands);

static const Option json_option = {"json", .help = "Print the result as JSON."};
static const Option config_option = {"config", .value = "FILE", .help = "Read this agent.conf."};
static const Option help_option = {"help", 'h', .help = "Show this help."};

static int compare_commands(const void *a, const void *b)
{
    return strcmp((*(const CliCommand *const *)a)->name, (*(const CliCommand *const *)b)->name);
}

CommandList usage_commands(Run *run)
{
    CommandList commands = {0};
    for (const void *const *entry = commands_first; entry != commands_end; entry++)
        vec_push(run, &commands, *entry);
    if (commands.count)
        qsort(commands.items, commands.count, sizeof *commands.items, compare_commands);
    return commands;
}

OptionList usage_options(Run *run, const CliCommand *command)
{
    OptionList options = {0};
    for (size_t i = 0; i < OPTION_TABLES_MAX; i++)
        for (const Option *option = command->options[i]; option && option->name; option++)
            vec_push(run, &options, option);
    if (command->reports)
        vec_push(run, &options, &json_option);
    if (!command->program)
        vec_push(run, &options, &config_option);
    vec_push(run, &options, &help_option);
    return options;
}

static bool same_name(Run *run, Str typed, const char *name)
{
    return name && typed.len == strlen(name) &&
           str_equal(str_replace(run, typed, STR("_"), STR("-")),
                     str_replace(run, str_from(name), STR("_"), STR("-")));
}

/* `typed` is "--name" or "-x". Unlike getopt_long this takes no abbreviation, which a new option could break.
 */
static const Option *find_option(Run *run, const OptionList *options, Str typed)
{
    bool is_long = str_starts_with(typed, STR("--"));
    Str name = str_skip(typed, is_long ? 2 : 1);
    FOR_EACH (entry, options) {
        const Option *option = *entry;
        if (is_long ? same_name(run, name, option->name) || same_name(run, name, option->alias)
                    : name.len == 1 && name.ptr[0] == option->letter)
            return option;
    }
    return NULL;
}

static bool takes_settings(const OptionList *options)
{
    FOR_EACH (option, options)
        if ((*option)->is_setting)
            return true;
    return false;
}

static int refuse_unknown(Run *run, const Args *args, const OptionList *options, Str typed)
{
    Suggestion nearest = {.typed = typed};
    FOR_EACH (entry, options)
        suggest_consider(&nearest, str_format(run, "--%s", (*entry)->name));
    for (size_t i = 0; takes_settings(options) && i < puppet_settings_count; i++)
        suggest_consider(&nearest, str_format(run, "--%s", puppet_settings[i].name));
    return args_refuse(run, args, "unknown option '%.*s'%s", STR_ARG(typed), suggest_text(run, &nearest));
}

static TextList *values_of(Run *run, Args *args, const Option *option)
{
    TextList *values = map_get(&args->options, str_from(option->name));
    if (!values) {
        values = NEW(run, TextList);
        map_set(run, &args->options, str_from(option->name), values);
    }
    return values;
}

static bool continues_list(const Option *option, const char *word)
{
    return word && word[0] != '-' && str_ends_with(str_from(option->value), STR("...")) &&
           !str_ends_with(str_from(word), STR(".pp"));
}

/* Reads the option at **words, and leaves *words at the last word that it took. */
static int parse_option(Run *run, Args *args, const OptionList *options, char ***words)
{
    Str typed, attached;
    bool has_value = str_cut(str_from(**words), STR("="), &typed, &attached);
    const Option *option = find_option(run, options, typed);
    if (option && option->is_setting && option->letter == typed.ptr[1])
        typed = str_format(run, "--%s", option->name);
    if ((!option || option->is_setting) && takes_settings(options) && setting_options_find(run, typed))
        return setting_options_parse(run, args, typed, has_value ? attached.ptr : NULL, words);
    if (!option)
        return refuse_unknown(run, args, options, typed);

    TextList *values = values_of(run, args, option);
    if (!option->value)
        return has_value ? args_refuse(run, args, "--%s takes no value", option->name) : EXIT_OK;
    const char *value = has_value ? attached.ptr : *++*words;
    if (!value || (!has_value && str_starts_with(str_from(value), STR("--"))))
        return args_refuse(run, args, "--%s needs a value: %s", option->name, option->value);
    vec_push(run, values, value);
    while (continues_list(option, (*words)[1]))
        vec_push(run, values, *++*words);
    return EXIT_OK;
}

static int parse(Run *run, Args *args, char **words)
{
    const CliCommand *command = args->command;
    OptionList options = usage_options(run, command);
    for (bool options_ended = false; *words; words++) {
        if (options_ended || (*words)[0] != '-' || !(*words)[1])
            vec_push(run, &args->operands, *words);
        else if (strcmp(*words, "--") == 0)
            options_ended = true;
        else if (parse_option(run, args, &options, &words) != EXIT_OK)
            return EXIT_USAGE;
    }
    if (args_flag(args, help_option.name))
        return EXIT_OK;
    if (args->operands.count > command->operands_max)
        return args_refuse(run, args, "unexpected argument '%s'",
                           args->operands.items[command->operands_max]);
    if (args->operands.count < command->operands_min)
        return args_refuse(run, args, "usage: %s %s", cli_command_words(run, command), command->synopsis);
    return EXIT_OK;
}

int usage_run(Run *run, const CliCommand *command, char **argv, char **words)
{
    Args args = {.command = command, .argv = argv};
    if (parse(run, &args, words) != EXIT_OK)
        return EXIT_USAGE;
    if (args_flag(&args, help_option.name))
        return usage_print_command(run, command);
    log_open_console(run, args_flag(&args, "json") ? LOG_AT_WARNING
                                                   : setting_options_log_level(&args, &args.settings));
    setting_options_colour(run, puppet_conf_text(run, &args.settings, "color"));
    return command->main(run, &args);
}

const char *usage_option_text(Run *run, const Option *option)
{
    Buf out = {.run = run};
    if (option->letter)
        buf_printf(&out, "-%c, ", option->letter);
    buf_printf(&out, "--%s", option->name);
    if (option->alias)
        buf_printf(&out, ", --%s", option->alias);
    if (option->value)
        buf_printf(&out, " %s", option->value);
    return buf_str(&out).ptr;
}

int usage_print_overview(Run *run)
{
    TRY(cli_print(run, "Usage: agent COMMAND [OPTION]...\n\nApplies configuration classes to this host, and "
                       "tells whether it is up to date.\n\nCommands:\n"));
    CommandList commands = usage_commands(run);
    FOR_EACH (command, &commands)
        TRY(cli_print(run, "  %-16s%s\n", (*command)->name, (*command)->summary));
    return cli_print(
        run, "\n'agent COMMAND --help' lists a command's options; 'agent --version' prints the version.\n");
}

int usage_print_command(Run *run, const CliCommand *command)
{
    TRY(cli_print(run, "Usage: %s %s\n\n%s\n\nOptions:\n", cli_command_words(run, command),
                  command->synopsis ? command->synopsis : "", command->summary));
    OptionList options = usage_options(run, command);
    FOR_EACH (option, &options)
        TRY(cli_print(run, "  %-30s %s\n", usage_option_text(run, *option), (*option)->help));
    return 0;
}
