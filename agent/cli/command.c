#include "cli/command.h"
#include "base/io.h"
#include "base/log.h"

#include <inttypes.h>
#include <unistd.h>

const char *cli_command_words(Run *run, const CliCommand *command)
{
    const char *program = command && command->program ? command->program : "agent";
    return command && command->name ? text_format(run, "%s %s", program, command->name) : program;
}

static const TextList *given_values(const Args *args, const char *name)
{
    return map_get(&args->options, str_from(name));
}

bool args_flag(const Args *args, const char *name)
{
    return given_values(args, name) != NULL;
}

const char *args_text(const Args *args, const char *name)
{
    const TextList *values = given_values(args, name);
    return values && values->count ? values->items[values->count - 1] : NULL;
}

StrList args_list(Run *run, const Args *args, const char *name)
{
    const TextList *values = given_values(args, name);
    StrList list = {0};
    if (values)
        FOR_EACH (value, values)
            vec_push(run, &list, str_from(*value));
    return list;
}

StrList args_names(Run *run, const Args *args, const char *name)
{
    StrList values = args_list(run, args, name), names = {0};
    StrList fields = str_split(run, str_join(run, &values, STR(",")), STR(","));
    FOR_EACH (field, &fields)
        if (str_trim(*field).len)
            vec_push(run, &names, str_copy(run, str_trim(*field)));
    return names;
}

bool args_integer(Run *run, const Args *args, const char *name, int64_t least, int64_t most, int64_t *number)
{
    const char *text = args_text(args, name);
    int64_t given;
    if (!text)
        return true;
    if (!str_to_int(str_from(text), 10, &given) || given < least || given > most) {
        args_refuse(run, args, "--%s takes a whole number from %" PRId64 " to %" PRId64 ", not '%s'", name,
                    least, most, text);
        return false;
    }
    *number = given;
    return true;
}

int args_refuse(Run *run, const Args *args, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    Str complaint = str_vformat(run, format, arguments);
    va_end(arguments);
    log_write(run, LOG_AT_ERROR, "%s\nSee '%s --help'.", complaint.ptr,
              cli_command_words(run, args->command));
    return EXIT_USAGE;
}

int cli_print(Run *run, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    Str text = str_vformat(run, format, arguments);
    va_end(arguments);
    log_progress(run, STR(""));
    if (io_write_all(run, STDOUT_FILENO, text) < 0)
        return error_wrap(run, NO_POS, "cannot print the result");
    return 0;
}
