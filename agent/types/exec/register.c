#include "types/exec/register.h"

#include "base/secrets.h"
#include "catalog/registration.h"
#include "types/exec/commands.h"
#include "types/exec/questions.h"
#include "types/params.h"

bool exec_is_read_only(const Resource *resource)
{
    return param_boolean(resource, "read_only", false);
}

int exec_validate_register(Run *run, const Resource *resource)
{
    static const char *const of_changes[] = {"refreshonly", "refresh", "verify"};
    for (size_t i = 0; exec_is_read_only(resource) && i < COUNT_OF(of_changes); i++)
        if (param_is_set(resource, of_changes[i]) && param_boolean(resource, of_changes[i], true))
            return error_set(run, param_pos(resource, of_changes[i]),
                             "'%s' is for a command that changes something, and this one is 'read_only'",
                             of_changes[i]);
    return 0;
}

int exec_is_due_without(Run *run, const Step *step, const StrList *lacking)
{
    const Resource *resource = step->resource;
    if (exec_is_read_only(resource) || param_boolean(resource, "refreshonly", false))
        return 0;
    bool asks = param_is_set(resource, "unless") || param_is_set(resource, "onlyif");
    /* All but the command bears on how a guard is run. */
    FOR_EACH (name, lacking)
        if (str_is(*name, "creates") || exec_is_guard(str_c(run, *name)) ||
            (asks && !str_is(*name, "command")))
            return 0;
    return asks || param_is_set(resource, "creates") ? exec_guards_allow(run, step) : 0;
}

static bool holds_secret(Run *run, const TextList *texts)
{
    FOR_EACH (text, texts)
        if (*text && secrets_found_in(run, str_from(*text)))
            return true;
    return false;
}

void exec_prepare_capture(Run *run, const Resource *resource, Command *command)
{
    if (!resource->registration)
        return;
    command->capture = CAPTURE_STDOUT;
    /* It may print what it is given in another form. */
    command->sensitive |= param_is_sensitive(resource, "environment") || holds_secret(run, &command->argv) ||
                          holds_secret(run, &command->environment);
}

/* As a shell's $(...) does. */
static Str without_last_newlines(Str text)
{
    while (str_ends_with(text, STR("\n")))
        text.len--;
    return text;
}

void exec_register(Run *run, const Resource *resource, const Command *command, bool has_succeeded,
                   CommandResult *result)
{
    Registration *registration = resource->registration;
    if (command->capture != CAPTURE_STDOUT)
        return;
    Str out = without_last_newlines(result->data), err = without_last_newlines(result->output);
    if (command->sensitive && has_succeeded) {
        secrets_add(run, out);
        secrets_add(run, err);
    }
    if (has_succeeded) {
        registration->state = REGISTRATION_RAN;
        registration->out = str_copy(run, out);
        registration->err = str_copy(run, err);
        registration->status = result->exit_code;
        registration->err_is_cut = result->output_cut;
        registration->is_secret =
            command->sensitive || secrets_found_in(run, out) || secrets_found_in(run, err);
    }
    /* To cut stdout might leave a part of a secret. */
    if (out.len > SPAWN_OUTPUT_MAX)
        result->output_cut = true;
    else if (out.len > 0)
        result->output = str_concat(run, str_concat(run, out, STR("\n")), result->output);
}
