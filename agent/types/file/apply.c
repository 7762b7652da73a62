/* Carries out the plan of a `file`. */
#include "base/buf.h"
#include "base/io.h"
#include "base/span.h"
#include "types/command.h"
#include "types/file/file.h"
#include "types/params.h"

typedef enum Quoting { QUOTING_NONE, QUOTING_SINGLE, QUOTING_DOUBLE } Quoting;

/* Puts the path where the mark is, so that the shell reads it as it is, inside quotes or not. */
static Str substitute_path(Run *run, Str script, Str mark, const char *path)
{
    Str word = shell_quote(run, str_from(path));
    if (str_is(word, path))
        return str_replace(run, script, mark, word);

    static const char *const quotes[] = {
        [QUOTING_NONE] = "", [QUOTING_SINGLE] = "'", [QUOTING_DOUBLE] = "\""};
    Buf out = {.run = run};
    Quoting quoting = QUOTING_NONE;
    while (script.len > 0) {
        char c = script.ptr[0];
        size_t taken = c == '\\' && quoting != QUOTING_SINGLE ? 2 : 1;
        if (str_starts_with(script, mark)) {
            buf_printf(&out, "%s%.*s%s", quotes[quoting], STR_ARG(word), quotes[quoting]);
            taken = mark.len;
        } else {
            buf_add(&out, str_slice(script, 0, taken));
            Quoting opened = c == '\'' ? QUOTING_SINGLE : c == '"' ? QUOTING_DOUBLE : QUOTING_NONE;
            quoting = quoting == QUOTING_NONE ? opened : quoting == opened ? QUOTING_NONE : quoting;
        }
        script = str_skip(script, taken);
    }
    return buf_str(&out);
}

static int run_validate_command(Run *run, const char *temporary_path, const FilePlan *plan)
{
    const Resource *resource = plan->step->resource;
    SPAN(.kind = SPAN_GUARD, .type = resource->type, .name = resource->title, .detail = STR("validate_cmd"),
         .pos = param_pos(resource, "validate_cmd"), .runs_commands = true);
    Str mark = str_from(param_text(run, resource, "validate_replacement", "%"));
    Value value = value_unwrap(resource_get(resource, "validate_cmd"));
    if (value.kind == VALUE_ARRAY) {
        StrList given = param_list(run, resource, "validate_cmd");
        Array *words = NEW(run, Array);
        FOR_EACH (word, &given)
            vec_push(run, words, value_string(str_replace(run, *word, mark, str_from(temporary_path))));
        value = value_array(words);
    } else {
        value = value_string(
            substitute_path(run, param_str(run, resource, "validate_cmd"), mark, temporary_path));
    }

    Command command;
    TRY(step_command(run, plan->step, &command));
    TRY(command_from_value(run, command_shell(resource, false), value, &command));
    command.timeout_ms = FILE_COMMAND_TIMEOUT_MS;
    /* A validator quotes the line that it dislikes. */
    command.sensitive |= plan->sensitive || param_is_sensitive(resource, "validate_cmd");
    if (spawn_check(run, &command, NULL) < 0)
        return error_wrap(run, NO_POS, "validate_cmd rejected the new content");
    return 0;
}

typedef struct Validation {
    const FilePlan *plan;
    const Action *action;
} Validation;

/* Content that is rejected must not cost the earlier backup. */
static int validate_and_back_up(Run *run, const char *temporary_path, void *context)
{
    const Validation *validation = context;
    TRY(run_validate_command(run, temporary_path, validation->plan));
    return backup_make(run, validation->plan, validation->action);
}

static int put_file(Run *run, const FilePlan *plan, const Action *action)
{
    Host *host = plan->step->host;
    NewFile file = {.content = content_of_text(action->wish.content),
                    .meta = action->meta,
                    .context = &(Validation){.plan = plan, .action = action},
                    .force = action->found.kind == FILE_DIRECTORY};
    /* The step would have left a file's content alone, so it does that too for one that appears meanwhile. */
    const Basis nothing = {.exists = false};
    if (action->found.kind == FILE_ABSENT && (!action->wish.has_content || !plan->replace))
        file.basis = &nothing;
    if (action->wish.has_content && param_is_set(plan->step->resource, "validate_cmd"))
        file.validate = validate_and_back_up;
    else
        TRY(backup_make(run, plan, action));
    AUTO_CLOSE int source_fd = -1;
    if (action->wish.source)
        TRY(file_open_source(run, host, action->wish.source, &file.content, &source_fd));
    return writer_put_file(run, host->writer, action->found.path, &file);
}

/* Only what the plan found is forced out of the way. */
static int apply_action(Run *run, const FilePlan *plan, const Action *action)
{
    Writer *writer = plan->step->host->writer;
    const char *path = action->found.path;
    FileKind found = action->found.kind;
    if (action->deed == DEED_META)
        return writer_set_meta(run, writer, path, action->meta);
    if (action->deed == DEED_FILE)
        return put_file(run, plan, action);

    TRY(backup_make(run, plan, action));
    if (action->deed == DEED_LINK)
        return (found == FILE_DIRECTORY ? writer_force_link : writer_put_link)(
            run, writer, path, action->wish.target, action->meta);
    if (action->deed == DEED_DIRECTORY)
        return (found != FILE_ABSENT ? writer_force_directory : writer_put_directory)(run, writer, path,
                                                                                      action->meta, NULL);
    return (found == FILE_DIRECTORY ? writer_remove_tree : writer_remove)(run, writer, path);
}

int file_apply(Run *run, Step *step)
{
    FilePlan *plan = step->plan;
    FOR_EACH (action, &plan->actions)
        TRY(apply_action(run, plan, action));
    download_release(step->host);
    return 0;
}
