/* The `augeas` type, as Puppet 5.5 and the augeas_core module have it. Augeas only turns texts into trees and
 * back: the files are read and written as for any other edit. */
#include "base/io.h"
#include "base/log.h"
#include "base/path.h"
#include "lang/regex.h"
#include "types/augeas/rewrite.h"
#include "types/augeas/stock.h"
#include "types/params.h"
#include "types/preview.h"
#include "types/text_edit.h"

static const ParamSpec augeas_params[] = {
    {"name", PARAM_STRING, PARAM_NAMEVAR, .help = "Only tells it from others."},
    {"changes", PARAM_STRING, PARAM_LIST | PARAM_REQUIRED,
     .help = "The commands: a list, or one to a line. They are set, setm, rm, clear, clearm, touch, ins, mv, "
             "rename, defvar and defnode."},
    {"context", PARAM_STRING, .help = "Goes in front of each relative path. Default `/files` and `incl`."},
    {"onlyif", PARAM_STRING, PARAM_LIST,
     .help = "A test with get, match or values. The changes are made only if it holds."},
    {"incl", PARAM_STRING, .help = "The file to edit, or a pattern of files. It needs `lens`."},
    {"lens", PARAM_STRING, .help = "How to read `incl`, such as `Hosts.lns`."},
    {"load_path", PARAM_STRING, PARAM_LIST,
     .help = "More folders of lenses. Each module's `lib/augeas/lenses` is always searched."},
    {"root", PARAM_PATH, .help = "The folder that stands for `/`."},
    {"type_check", PARAM_BOOLEAN, .help = "Whether Augeas checks the lenses, which is slow. Default false."},
    {"force", PARAM_ANY, .help = "Report a change even if no file changes. `onlyif` still counts."},
    {"show_diff", PARAM_BOOLEAN, .help = "False keeps the files' content out of all output."},
    {"returns", PARAM_ENUM, .choices = "0", .help = "Leave it unset."},
    {"provider", PARAM_ENUM, .choices = "augeas", .help = "There is only one."},
};

typedef struct FileEdit {
    TextEdit *edit;
    bool exists; /* Afterwards. */
} FileEdit;

typedef struct AugeasPlan {
    Script script;
    Lenses lenses;
    Rewrite given; /* The documents as they were read. */
    VEC(FileEdit) edits;
} AugeasPlan;

/* Reading the resource. */

/* A string has a command on each line. An item of a list is one command, whatever it holds. */
static StrList command_lines(Run *run, const Resource *resource, const char *name)
{
    if (value_unwrap(resource_get(resource, name)).kind == VALUE_ARRAY)
        return param_list(run, resource, name);
    return str_split(run, param_str(run, resource, name), STR("\n"));
}

/* Puppet reads every line of `onlyif`, and uses the first. */
static int read_test(Run *run, const Resource *resource, Script *script)
{
    StrList lines = command_lines(run, resource, "onlyif");
    TreeTest *first = NULL;
    FOR_EACH (line, &lines) {
        TreeTest *test = NEW(run, TreeTest);
        const Regex *regex;
        int found = script_read_test(run, script->context, *line, test);
        if (found < 0 || (found && test->comparator == COMPARE_MATCHES &&
                          regex_compile(run, test->operand, 0, &regex) < 0))
            return error_wrap(run, param_pos(resource, "onlyif"), "cannot read 'onlyif'");
        if (found && first)
            first->excess = test->line;
        else if (found)
            first = test;
    }
    script->test = first;
    return 0;
}

static int read_script(Run *run, Host *host, const Resource *resource, Script *ret_script)
{
    Script script = {.context = param_str(run, resource, "context"),
                     .is_hidden = preview_hidden_by(run, host, resource) & HIDDEN_CHECKSUM};
    if (script.context.len == 0 && param_is_set(resource, "incl"))
        script.context = str_concat(run, STR("/files"), param_str(run, resource, "incl"));
    StrList lines = command_lines(run, resource, "changes");
    if (script_read_changes(run, script.context, &lines, &script.commands) < 0)
        return error_wrap(run, param_pos(resource, "changes"), "cannot read 'changes'");
    TRY(read_test(run, resource, &script));
    script.reach = reach_of(run, &script.commands, script.test);
    *ret_script = script;
    return 0;
}

static bool is_setting(const char *path)
{
    return path && reach_is_below(path, "/augeas") && strcmp(path, "/augeas/context") != 0;
}

/* Which of the names in a path is the file's, only the lenses can tell, and that is too late. */
static void hide_files(Run *run, Host *host, const Resource *resource, const Reach *reach)
{
    const char *root = param_text(run, resource, "root", "");
    FOR_EACH (start, &reach->starts)
        for (StrList names = *start; names.count > 0; names.count--) {
            const char *path = text_format(run, "%s%s", root, reach_join(run, &names).ptr);
            if (io_is_directory(path))
                break;
            preview_note_file(run, host, resource, path);
        }
}

static int augeas_validate(Run *run, Host *host, const Resource *resource)
{
    if (param_is_set(resource, "incl") != param_is_set(resource, "lens"))
        return error_set(run, resource->pos, "'incl' and 'lens' go together: set both or neither");
    static const char *const names[] = {"incl", "lens", "load_path"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        StrList texts = param_list(run, resource, names[i]);
        if (str_has_nul(str_join(run, &texts, STR(""))))
            return error_set(run, param_pos(resource, names[i]), "'%s' holds a NUL byte", names[i]);
    }
    Script script;
    TRY(read_script(run, host, resource, &script));
    FOR_EACH (command, &script.commands)
        if (command->verb != VERB_DEFVAR && (is_setting(command->path) || is_setting(command->destination)))
            return error_unsupported(run, param_pos(resource, "changes"),
                                     "changing Augeas's own settings, below /augeas, is not supported");
    if (preview_hidden_by(run, host, resource))
        hide_files(run, host, resource, &script.reach);
    return 0;
}

static int augeas_lint(Run *run, Host *host, const Resource *resource)
{
    Script script;
    TRY(read_script(run, host, resource, &script));
    for (size_t i = 0; i < script.commands.count; i++)
        if (script.commands.items[i].excess.len > 0)
            log_warning_at(run, param_pos(resource, "changes"),
                           "%s: change %zu has words that are ignored; put a value with spaces in quotes",
                           resource_label(run, resource), i + 1);
    if (script.test && script.test->excess.len > 0)
        log_warning_at(run, param_pos(resource, "onlyif"), "%s: what follows the first test is ignored",
                       resource_label(run, resource));
    return 0;
}

/* Planning. */

/* A step claims only the files that it names or changes, and not all that it may read. */
static int read_unclaimed(Run *run, const Step *step, const char *path, TextEdit **ret_edit)
{
    Step reader = {.host = step->host, .resource = step->resource};
    return text_edit_read(run, &reader, path, ret_edit);
}

static int read_documents(Run *run, Step *step, AugeasPlan *plan)
{
    FileNames files;
    TRY(lenses_find_files(run, step->host, &plan->lenses, &plan->script.reach, &files));
    FOR_EACH (file, &files) {
        const char *path = lenses_host_path(run, &plan->lenses, file);
        FileState state;
        TextEdit *edit;
        TRY(writer_inspect(run, step->host->writer, path, PATH_FOLLOW, &state));
        if (state.kind != FILE_REGULAR && state.kind != FILE_ABSENT)
            continue;
        TRY(read_unclaimed(run, step, path, &edit));
        if (edit->exists)
            vec_push(run, &plan->given.documents, (Document){.names = *file, .before = edit->before});
    }
    return 0;
}

static Rewrite copy_given(Run *run, const AugeasPlan *plan)
{
    Rewrite rewrite = {0};
    FOR_EACH (document, &plan->given.documents)
        vec_push(run, &rewrite.documents, *document);
    return rewrite;
}

/* Puppet goes on after these, and the step succeeds though the file is not as asked. So it does here only for
 * StarlingX, where a failure that Puppet would not have aborts an unlock. */
static int fall_short(Run *run, const Step *step, const Error *error, LogLevel puppets_level)
{
    if (!step->host->starlingx) {
        run->error = error;
        return -1;
    }
    log_write(run, puppets_level, "%s: %s", step->path, error_message(run, error).ptr);
    return 0;
}

/* To Augeas, a file that no lens is for is not there, so `rm` would seem to have nothing to do. */
static int check_lenses_cover(Run *run, const Step *step, const AugeasPlan *plan)
{
    Map seen = {0};
    FOR_EACH (document, &plan->given.documents)
        map_set(run, &seen, reach_join(run, &document->names), NULL);
    FOR_EACH (start, &plan->script.reach.starts)
        for (StrList names = *start; names.count > 0 && !map_has(&seen, reach_join(run, &names));
             names.count--) {
            const char *path = lenses_host_path(run, &plan->lenses, &names);
            map_set(run, &seen, reach_join(run, &names), NULL);
            if (!io_exists(path) || io_is_directory(path))
                continue;
            error_set(run, NO_POS, "no lens of this step is for '%s'; name one with 'incl' and 'lens'%s",
                      path, io_is_directory(STOCK_LENSES) ? "" : ", or install the package augeas-lenses");
            TRY(fall_short(run, step, error_take(run), LOG_AT_NOTICE));
        }
    return 0;
}

static bool is_named(const AugeasPlan *plan, const Step *step, const Document *document)
{
    return reach_names(&plan->script.reach, &document->names) ||
           (param_is_set(step->resource, "incl") && plan->given.documents.count == 1);
}

static int rewrite_and_judge(Run *run, const Step *step, Rewrite *rewrite)
{
    const AugeasPlan *plan = step->plan;
    TRY(rewrite_run(run, &plan->lenses, &plan->script, rewrite));
    FOR_EACH (document, &rewrite->documents) {
        if (document->fault && is_named(plan, step, document))
            TRY(fall_short(run, step, document->fault, LOG_AT_WARNING));
        else if (document->fault)
            log_write(run, param_is_set(step->resource, "incl") ? LOG_AT_WARNING : LOG_AT_DEBUG, "%s: %s",
                      step->path, error_message(run, document->fault).ptr);
    }
    FOR_EACH (failure, &rewrite->failures)
        TRY(fall_short(run, step, *failure, LOG_AT_NOTICE));
    return 0;
}

static void claim_lines(Run *run, Step *step, const TextEdit *edit, const Document *document)
{
    FOR_EACH (line, &document->held_lines)
        text_edit_claim_line(run, step, edit, *line);
}

typedef struct Redoing {
    Step *step;
    const TextEdit *edit;
    StrList names;
} Redoing;

static bool is_same_file(Run *run, const Document *document, const StrList *names)
{
    return str_equal(reach_join(run, &document->names), reach_join(run, names));
}

/* Another program has changed the one file that the step writes. */
static int redo(Run *run, void *context, Str text, Str *ret_text)
{
    const Redoing *redoing = context;
    Step *step = redoing->step;
    const AugeasPlan *plan = step->plan;
    Rewrite rewrite = {0};
    vec_push(run, &rewrite.documents, (Document){.names = redoing->names, .before = text});
    FOR_EACH (document, &plan->given.documents)
        if (!is_same_file(run, document, &redoing->names))
            vec_push(run, &rewrite.documents, *document);
    TRY(rewrite_and_judge(run, step, &rewrite));
    FOR_EACH (document, &rewrite.documents)
        if (document == rewrite.documents.items ? !document->exists : document_changes(document))
            return error_set(run, NO_POS, "the changes would now do more than edit it");
    step->claims.count = 0;
    claim_lines(run, step, redoing->edit, &rewrite.documents.items[0]);
    *ret_text = rewrite.documents.items[0].after;
    return 0;
}

static void plan_execution(Run *run, Step *step, const char *path)
{
    const AugeasPlan *plan = step->plan;
    StrList lines = {0};
    FOR_EACH (command, &plan->script.commands)
        vec_push(run, &lines, command->line);
    vec_push(run, &step->changes,
             (Change){.property = "returns",
                      .kind = CHANGE_RUN,
                      .before = change_value(run, STR("need_to_run")),
                      .after = change_value(run, STR("0")),
                      .detail = preview_hides_step(run, step)
                                    ? change_hidden(HIDING_SENSITIVE)
                                    : change_value(run, str_join(run, &lines, STR("\n"))),
                      .path = path});
}

static int plan_document(Run *run, Step *step, const Document *document, bool is_alone)
{
    AugeasPlan *plan = step->plan;
    const char *path = lenses_host_path(run, &plan->lenses, &document->names);
    TextEdit *edit;
    TRY(text_edit_read(run, step, path, &edit));
    /* As `rename` and `ins` can bring about. Its content was never in the tree, and would be lost. */
    if (edit->exists && !document->existed)
        return error_set(run, NO_POS, "the changes would replace '%s', which none of their paths names",
                         path);
    edit->exists = document->existed;
    edit->before = edit->after = document->before;
    if (document_changes(document)) {
        plan_execution(run, step, is_alone ? NULL : path);
        text_edit_plan(run, step, edit, document->after);
        vec_push(run, &plan->edits, (FileEdit){.edit = edit, .exists = document->exists});
    }
    if (is_alone) {
        Redoing *redoing = NEW(run, Redoing);
        *redoing = (Redoing){.step = step, .edit = edit, .names = document->names};
        edit->redo = redo;
        edit->redo_context = redoing;
    }
    claim_lines(run, step, edit, document);
    return 0;
}

static int augeas_plan(Run *run, Step *step)
{
    AugeasPlan *plan = step->plan = NEW(run, AugeasPlan);
    TRY(read_script(run, step->host, step->resource, &plan->script));
    TRY(lenses_open(run, step, plan->script.context, &plan->script.reach, &plan->lenses));
    TRY(read_documents(run, step, plan));
    TRY(check_lenses_cover(run, step, plan));
    Rewrite rewrite = copy_given(run, plan);
    TRY(rewrite_and_judge(run, step, &rewrite));

    size_t changing = 0;
    FOR_EACH (document, &rewrite.documents)
        changing += document_changes(document);
    FOR_EACH (document, &rewrite.documents)
        if (document_changes(document) || document->held_lines.count > 0 || is_named(plan, step, document))
            TRY(plan_document(run, step, document, changing == 1));
    /* As in Puppet, even the string 'false' forces. */
    if (changing == 0 && rewrite.ran && value_is_true(resource_get(step->resource, "force")))
        plan_execution(run, step, NULL);
    return 0;
}

/* Applying. */

static int apply_edit(Run *run, Step *step, const FileEdit *file)
{
    TextEdit *edit = file->edit;
    if (!file->exists)
        return writer_remove(run, step->host->writer, edit->path);
    if (edit->exists || edit->after.len > 0)
        return text_edit_apply(run, step, edit);
    NewFile empty = {.meta = FILE_META_KEEP, .basis = &(Basis){.exists = false}};
    return writer_put_file(run, step->host->writer, edit->path, &empty);
}

/* Removals come last, so that a file that is moved is never lost. */
static int augeas_apply(Run *run, Step *step)
{
    const AugeasPlan *plan = step->plan;
    FOR_EACH (file, &plan->edits)
        if (file->exists)
            TRY(apply_edit(run, step, file));
    FOR_EACH (file, &plan->edits)
        if (!file->exists) {
            TRY(writer_commit(run, step->host->writer));
            TRY(apply_edit(run, step, file));
        }
    return 0;
}

static const ResourceType augeas_type = {
    .schema = {"augeas", "Edits of configuration files, as the trees that Augeas's lenses make of them.",
               augeas_params, COUNT_OF(augeas_params)},
    .stages_writes = true,
    .validate = augeas_validate,
    .lint = augeas_lint,
    .plan = augeas_plan,
    .apply = augeas_apply,
};
REGISTER(types, augeas_type);
