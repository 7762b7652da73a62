#include "types/text_edit.h"

#include "base/io.h"
#include "state/files/claim.h"
#include "types/generate.h"
#include "types/preview.h"

#define LAST_TEXTS STR("edited texts")

static void keep_text(Run *run, Host *host, const char *path, Str text)
{
    Str *kept = NEW(run, Str);
    *kept = text;
    map_set(run, host_table(run, host, LAST_TEXTS), str_from(path), kept);
}

/* Hundreds of steps may edit one file. They share its text in memory, for as long as the file has it. */
static int read_text(Run *run, Host *host, const char *path, int fd, Str *ret_text)
{
    const Str *kept = map_get(host_table(run, host, LAST_TEXTS), str_from(path));
    int same = kept ? content_equal(run, content_of_file(fd), content_of_text(*kept)) : 0;
    TRY(same);
    if (same)
        *ret_text = *kept;
    else
        TRY(io_read_all(run, fd, TEXT_EDIT_SIZE_MAX, ret_text));
    keep_text(run, host, path, *ret_text);
    return 0;
}

/* A claim that holds the file to nothing, and only tells `agent why` of the step. Another takes its place. */
static Claim *add_claim(Run *run, Step *step, const TextEdit *edit)
{
    Claim *claim = step->claims.count > 0 ? step->claims.items[step->claims.count - 1] : NULL;
    if (claim && claim->aspects == CLAIM_OPTIONAL && claim->real_path == edit->path)
        return claim;
    claim = NEW(run, Claim);
    *claim = (Claim){edit->given_path, edit->path, PATH_FOLLOW, CLAIM_OPTIONAL, FILE_REGULAR};
    vec_push(run, &step->claims, claim);
    return claim;
}

int text_edit_read(Run *run, Step *step, const char *path, TextEdit **ret_edit)
{
    FileState state;
    AUTO_CLOSE int fd = -1;
    TRY(writer_open(run, step->host->writer, path, PATH_FOLLOW, &state, &fd));
    preview_note_file(run, step->host, step->resource, state.path);
    TextEdit *edit = NEW(run, TextEdit);
    *edit = (TextEdit){.given_path = path, .path = state.path, .exists = true, .new_meta = FILE_META_KEEP};
    if (!preview_recall(step->host, state.path, &edit->before)) {
        edit->exists = state.kind != FILE_ABSENT;
        if (edit->exists && state.kind != FILE_REGULAR)
            return error_set(run, NO_POS, "cannot edit '%s': it is a %s", path, file_kind_name(state.kind));
        if (edit->exists && read_text(run, step->host, state.path, fd, &edit->before) < 0)
            return error_wrap(run, NO_POS, "cannot read '%s'", path);
    }
    edit->after = edit->before;
    add_claim(run, step, edit);
    *ret_edit = edit;
    return 0;
}

TextEdit *text_edit_as_staged(Run *run, Step *step, const TextEdit *taken)
{
    if (!taken || !taken->is_staged)
        return NULL;
    TextEdit *edit = NEW(run, TextEdit);
    *edit = (TextEdit){.given_path = taken->given_path,
                       .path = taken->path,
                       .exists = true,
                       .before = taken->after,
                       .after = taken->after,
                       .new_meta = FILE_META_KEEP};
    add_claim(run, step, edit);
    return edit;
}

typedef struct Replanning {
    Step *step;
    TextPlanner *planner;
    const TextEdit *edit;
} Replanning;

/* The step keeps the changes that it first listed. */
static int plan_again(Run *run, void *context, Str text, Str *ret_text)
{
    const Replanning *replanning = context;
    TextEdit edit = *replanning->edit;
    edit.exists = true;
    edit.before = edit.after = text;
    Step again = *replanning->step;
    again.changes = (typeof(again.changes)){0};
    again.claims = (typeof(again.claims)){0};
    add_claim(run, &again, &edit);
    TRY(replanning->planner(run, &again, &edit));
    replanning->step->claims = again.claims;
    *ret_text = edit.after;
    return 0;
}

int text_edit_plan_with(Run *run, Step *step, const char *path, TextPlanner *planner)
{
    bool stages = step->taken && resource_type(step->resource)->stages_writes;
    TextEdit *edit = stages ? text_edit_as_staged(run, step, step->taken->plan) : NULL;
    if (edit) /* A later look, as at the end of the run, is at the file itself. */
        ((TextEdit *)step->taken->plan)->is_staged = false;
    else
        TRY(text_edit_read(run, step, path, &edit));
    Replanning *replanning = NEW(run, Replanning);
    *replanning = (Replanning){.step = step, .planner = planner, .edit = edit};
    edit->redo = plan_again;
    edit->redo_context = replanning;
    step->plan = edit;
    return planner(run, step, edit);
}

void text_edit_plan(Run *run, Step *step, TextEdit *edit, Str after)
{
    edit->after = after;
    if (str_equal(edit->before, after))
        return;
    preview_remember(run, step->host, edit->path, after);
    /* It cannot fail on text that is in memory. */
    preview_diff(run, step, edit->given_path, edit->exists ? &content_of_text(edit->before) : NULL,
                 content_of_text(after));
}

void text_edit_plan_line(Run *run, Step *step, TextEdit *edit, Line old, Str text)
{
    if (step->changes.count > 0) {
        LineEditor editor = lines_edit(run, edit->before);
        for (Line line; lines_next(&editor.rest, &line);)
            lines_replace(&editor, line, line.whole.ptr == old.whole.ptr ? text : line.text);
        text_edit_plan(run, step, edit, lines_finish(&editor));
    }
    text_edit_claim_line(run, step, edit, step->changes.count > 0 ? text : old.text);
}

void text_edit_plan_new_line(Run *run, Step *step, TextEdit *edit, Str text)
{
    text_edit_plan(run, step, edit, lines_append(run, edit->before, text));
    text_edit_claim_line(run, step, edit, text);
}

int text_edit_apply(Run *run, Step *step, const TextEdit *edit)
{
    if (str_equal(edit->before, edit->after))
        return 0;
    Basis basis = {
        .exists = edit->exists, .text = edit->before, .redo = edit->redo, .context = edit->redo_context};
    NewFile file = {.content = content_of_text(edit->after),
                    .basis = &basis,
                    .meta = edit->exists ? FILE_META_KEEP : edit->new_meta};
    TRY(writer_put_file(run, step->host->writer, edit->path, &file));
    keep_text(run, step->host, edit->path, edit->after);
    return resource_type(step->resource)->stages_writes ? 0 : writer_commit(run, step->host->writer);
}

int text_edit_apply_plan(Run *run, Step *step)
{
    TextEdit *edit = step->plan;
    TRY(text_edit_apply(run, step, edit));
    edit->is_staged = resource_type(step->resource)->stages_writes;
    return 0;
}

void text_edit_claim_line(Run *run, Step *step, const TextEdit *edit, Str line)
{
    claim_select_line(run, add_claim(run, step, edit), line, true);
}

void text_edit_claim_no_line(Run *run, Step *step, const TextEdit *edit, Str line)
{
    claim_select_line(run, add_claim(run, step, edit), line, false);
}

void text_edit_claim_host(Run *run, Step *step, const TextEdit *edit, Str name, HostsFamily family, Str line)
{
    claim_select_host(run, add_claim(run, step, edit), name, family, line);
}

void text_edit_claim_setting(Run *run, Step *step, const TextEdit *edit, const IniSyntax *syntax, Str section,
                             Str key)
{
    claim_select_setting(run, add_claim(run, step, edit), syntax, section, key, edit->after);
}

void text_edit_claim_key(Run *run, Step *step, const TextEdit *edit, const DataKey *key, const Value *value)
{
    claim_select_key(run, add_claim(run, step, edit), key, value);
}
