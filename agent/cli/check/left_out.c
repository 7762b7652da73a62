#include "cli/check/left_out.h"

#include "types/command.h"
#include "types/params.h"

static int check_attribute(Run *run, const Resource *step, const Attribute *attribute)
{
    TRY(params_validate_attribute(run, step, attribute));
    if (schema_param(step->schema, attribute->name)->kind != PARAM_COMMAND ||
        attribute->value.kind != VALUE_STRING)
        return 0;
    Shell shell = command_shell(step, false);
    shell.program = param_text(run, step, "shell", shell.program);
    if (tool_is_installed(run, shell.program) && shell_check_syntax(run, shell, attribute->value.string) < 0)
        return error_wrap(run, attribute->pos, "'%.*s'", STR_ARG(attribute->name));
    return 0;
}

void check_left_out_steps(Run *run, const Catalog *catalog, ErrorList *errors)
{
    FOR_EACH (step, &catalog->left_out) {
        FOR_EACH (attribute, &(*step)->attributes) {
            if (check_attribute(run, *step, attribute) == 0)
                continue;
            error_wrap(run, (*step)->pos, "%s", resource_label(run, *step));
            vec_push(run, errors, error_take(run));
        }
    }
}
