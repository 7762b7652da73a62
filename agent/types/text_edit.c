/* The steps that edit a file share one draft of it. That is the writer's while an edit of the file is staged,
 * the preview's in a dry run once a step would have changed it, and otherwise the file's as it was last seen.
 *
 * What must stay true:
 *   - Planning leaves the draft as it is, but in a dry run.
 *   - The writer's draft changes only by an edit that has joined it. */
#include "types/text_edit.h"

#include "base/io.h"
#include "state/files/claim.h"
#include "sys/draft/seen_file.h"
#include "sys/shared_edit.h"
#include "types/generate.h"
#include "types/preview.h"

#define SEEN_FILES STR("edited files")

/* A step's edit of a draft. */
typedef struct Planning {
    Step *step;
    const TextEditor *editor;
    TextEdit *edit;
    Draft *draft;
    size_t version;
    bool changes;
    ExcerptEdit in_excerpt; /* If the edit has an excerpt, and changes it. */
} Planning;

typedef struct EditedFile {
    SeenFile seen;
    size_t n_acts; /* The host's, when it was read. */
} EditedFile;

static bool stages_writes(const Step *step)
{
    return resource_type(step->resource)->stages_writes || step->only_stages;
}

static bool changes_text(const TextEdit *edit)
{
    return !str_equal(edit->before, edit->after);
}

void text_edit_drop_texts(TextEdit *edit)
{
    edit->before = edit->after = (Str){0};
    edit->excerpt = NULL;
    edit->planning->in_excerpt = (ExcerptEdit){0};
}

/* Reading. */

static int read_draft(Run *run, Host *host, const char *path, int fd, Draft **ret_draft)
{
    Map *files = host_table(run, host, SEEN_FILES);
    EditedFile *file = map_get(files, str_from(path));
    if (!file)
        map_set(run, files, str_from(path), file = NEW(run, EditedFile));
    /* What a step has done is looked at, and never deduced. */
    if (file->n_acts != host->n_acts)
        seen_file_doubt(&file->seen);
    file->n_acts = host->n_acts;
    TRY(seen_file_read(run, &file->seen, fd, TEXT_EDIT_SIZE_MAX));
    *ret_draft = file->seen.draft;
    return 0;
}

static TextEdit *new_edit(Run *run, const char *given_path, const char *path, bool exists)
{
    TextEdit *edit = NEW(run, TextEdit);
    *edit = (TextEdit){.given_path = given_path, .path = path, .exists = exists, .new_meta = FILE_META_KEEP};
    return edit;
}

/* The edit has no text yet. */
static int open_file(Run *run, Step *step, const char *path, TextEdit **ret_edit, Draft **ret_draft)
{
    FileState state;
    AUTO_CLOSE int fd = -1;
    TRY(writer_open(run, step->host->writer, path, PATH_FOLLOW, &state, &fd));
    preview_note_file(run, step->host, step->resource, state.path);
    Draft *draft = preview_recall_draft(step->host, state.path);
    bool exists = draft || state.kind != FILE_ABSENT;
    if (!draft && exists && state.kind != FILE_REGULAR)
        return error_set(run, NO_POS, "cannot edit '%s': it is a %s", path, file_kind_name(state.kind));
    if (!draft && exists && read_draft(run, step->host, state.path, fd, &draft) < 0)
        return error_wrap(run, NO_POS, "cannot read '%s'", path);
    *ret_edit = new_edit(run, path, state.path, exists);
    *ret_draft = draft ?: draft_new(run, (Str){0});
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
    TextEdit *edit = NULL;
    Draft *draft = NULL;
    TRY(open_file(run, step, path, &edit, &draft));
    edit->before = edit->after = draft_text(draft);
    add_claim(run, step, edit);
    *ret_edit = edit;
    return 0;
}

int text_edit_inspect(Run *run, Host *host, const char *path, FileState *ret_state)
{
    const SharedEdit *shared = shared_edit_find(host->writer, path);
    if (!shared)
        return writer_inspect(run, host->writer, path, PATH_FOLLOW, ret_state);
    *ret_state = shared->state;
    return 0;
}

/* Planning. */

static int call_planner(Run *run, Planning *planning, const Excerpt *excerpt)
{
    TextEdit *edit = planning->edit;
    edit->planning = planning;
    edit->excerpt = excerpt;
    edit->before = edit->after = excerpt ? excerpt->text : draft_text(planning->draft);
    add_claim(run, planning->step, edit);
    return planning->editor->plan(run, planning->step, edit);
}

static int plan_in_draft(Run *run, Planning *planning)
{
    Step *step = planning->step;
    const TextEdit *edit = planning->edit;
    planning->version = planning->draft->version;
    const Excerpt *excerpt = planning->editor->pick && draft_is_busy(planning->draft)
                                 ? planning->editor->pick(run, step, planning->draft)
                                 : NULL;
    if (excerpt) {
        size_t changes = step->changes.count, claims = step->claims.count;
        if (call_planner(run, planning, excerpt) < 0)
            error_take(run);
        else if (!changes_text(edit) || excerpt_read_edit(run, excerpt, edit->after, &planning->in_excerpt))
            return 0;
        step->changes.count = changes;
        step->claims.count = claims;
    }
    return call_planner(run, planning, NULL);
}

static void edit_draft(const Planning *planning)
{
    if (planning->edit->excerpt)
        excerpt_apply(&planning->in_excerpt);
    else
        draft_set_text(planning->draft, planning->edit->after);
}

/* The step keeps the changes that it first listed. */
static int make_again(Run *run, void *context, Draft *draft, bool exists)
{
    const Planning *first = context;
    Step again = *first->step;
    again.changes = (typeof(again.changes)){0};
    again.claims = (typeof(again.claims)){0};
    Planning planning = {.step = &again,
                         .editor = first->editor,
                         .edit = new_edit(run, first->edit->given_path, first->edit->path, exists),
                         .draft = draft};
    TRY(plan_in_draft(run, &planning));
    first->step->claims = again.claims;
    if (changes_text(planning.edit) && first->changes)
        edit_draft(&planning);
    return changes_text(planning.edit);
}

static int make_again_in_text(Run *run, void *context, Str text, Str *ret_text)
{
    Draft *draft = draft_new(run, text);
    TRY(make_again(run, context, draft, true));
    *ret_text = draft_text(draft);
    return 0;
}

static Revision revision_of(const TextEdit *edit)
{
    return (Revision){.make = make_again, .context = edit->planning, .only_looks = !edit->planning->changes};
}

static const SharedEdit *find_shared(const Step *step, const char *path, const TextEditor *editor)
{
    const SharedEdit *shared = stages_writes(step) ? shared_edit_find(step->host->writer, path) : NULL;
    return shared && shared->is_redone == !editor->keeps_to_basis ? shared : NULL;
}

static void show_text(Run *run, Step *step, const TextEdit *edit)
{
    /* It cannot fail on text that is in memory. */
    preview_diff(run, step, edit->given_path, edit->exists ? &content_of_text(edit->before) : NULL,
                 content_of_text(edit->after));
}

static void conclude_change(Run *run, const Planning *planning)
{
    Step *step = planning->step;
    TextEdit *edit = planning->edit;
    if (edit->excerpt)
        preview_diff_of_excerpt(run, step, edit->given_path, edit->exists, &planning->in_excerpt);
    else
        show_text(run, step, edit);
    if (!step->host->writer) {
        edit_draft(planning);
        preview_remember_draft(run, step->host, edit->path, planning->draft);
    } else if (edit->excerpt && !stages_writes(step)) {
        /* It writes the file by itself, and may write the old text back. */
        edit->before = draft_text(planning->draft);
        edit->after = excerpt_whole_text(run, &planning->in_excerpt);
        edit->excerpt = NULL;
    }
}

int text_edit_make(Run *run, Step *step, const char *path, const TextEditor *editor, TextEdit *taken,
                   TextEdit **ret_edit)
{
    Planning *planning = NEW(run, Planning);
    *planning = (Planning){.step = step, .editor = editor};
    bool reads_staged = taken && taken->is_staged;
    const SharedEdit *shared = step->taken ? NULL : find_shared(step, path, editor);
    if (reads_staged) {
        /* A later look, as at the end of the run, is at the file itself. */
        taken->is_staged = false;
        planning->edit = new_edit(run, taken->given_path, taken->path, true);
        planning->draft = taken->planning->draft;
    } else if (shared) {
        preview_note_file(run, step->host, step->resource, shared->state.path);
        planning->edit = new_edit(run, path, shared->state.path, true);
        planning->draft = shared->draft;
    } else {
        TRY(open_file(run, step, path, &planning->edit, &planning->draft));
    }

    TextEdit *edit = planning->edit;
    edit->redo = editor->keeps_to_basis ? NULL : make_again_in_text;
    edit->redo_context = planning;
    TRY(plan_in_draft(run, planning));
    planning->changes = changes_text(edit);
    if (planning->changes)
        conclude_change(run, planning);
    else if (shared && !step->noop)
        shared_edit_join(run, step->host->writer, shared, revision_of(edit));
    if (step->noop || !planning->changes)
        text_edit_drop_texts(edit);
    *ret_edit = edit;
    return 0;
}

int text_edit_plan_with(Run *run, Step *step, const char *path, const TextEditor *editor)
{
    TextEdit *edit = NULL;
    TRY(text_edit_make(run, step, path, editor, step->taken ? step->taken->plan : NULL, &edit));
    step->plan = edit;
    return 0;
}

void text_edit_plan(Run *run, Step *step, TextEdit *edit, Str after)
{
    edit->after = after;
    if (edit->planning || !changes_text(edit))
        return;
    preview_remember(run, step->host, edit->path, after);
    show_text(run, step, edit);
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

/* Applying. */

static FileMeta wanted_meta(const TextEdit *edit)
{
    return edit->exists && !edit->sets_meta ? FILE_META_KEEP : edit->new_meta;
}

static bool gives_meta(const SharedEdit *shared, FileMeta wanted)
{
    FileMeta has = shared->state.meta;
    return (wanted.uid == META_KEEP || wanted.uid == has.uid) &&
           (wanted.gid == META_KEEP || wanted.gid == has.gid) &&
           (wanted.mode == META_KEEP || wanted.mode == has.mode);
}

static int put_text(Run *run, const Step *step, const TextEdit *edit, const Basis *basis, Str text)
{
    NewFile file = {.content = content_of_text(text), .basis = basis, .meta = wanted_meta(edit)};
    return writer_put_file(run, step->host->writer, edit->path, &file);
}

static Basis basis_of(const TextEdit *edit, Str text)
{
    return (Basis){.exists = edit->exists, .text = text, .redo = edit->redo, .context = edit->redo_context};
}

static int stage_in_draft(Run *run, const Step *step, const TextEdit *edit)
{
    const Planning *planning = edit->planning;
    Writer *writer = step->host->writer;
    if (planning->version != planning->draft->version)
        return error_set(run, NO_POS, "'%s' has changed since the edit was planned", edit->given_path);
    const SharedEdit *shared = find_shared(step, edit->given_path, planning->editor);
    if (shared && shared->draft == planning->draft && gives_meta(shared, wanted_meta(edit))) {
        shared_edit_join(run, writer, shared, revision_of(edit));
        edit_draft(planning);
        return 0;
    }
    /* An edit that it cannot join lands now, while the draft is still as that left it. */
    TRY(writer_inspect(run, writer, edit->path, 0, &(FileState){0}));
    Basis basis = basis_of(edit, draft_text(planning->draft));
    edit_draft(planning);
    TRY(put_text(run, step, edit, &basis, draft_text(planning->draft)));
    shared_edit_offer(run, writer, edit->given_path, edit->path, &basis, planning->draft, revision_of(edit));
    return 0;
}

int text_edit_apply(Run *run, Step *step, TextEdit *edit)
{
    Basis basis = basis_of(edit, edit->before);
    if (changes_text(edit)) {
        TRY(edit->planning && stages_writes(step) ? stage_in_draft(run, step, edit)
                                                  : put_text(run, step, edit, &basis, edit->after));
        if (!stages_writes(step))
            TRY(writer_commit(run, step->host->writer));
        /* The next reading then has only to compare the file with it. */
        if (!stages_writes(step) && edit->planning)
            draft_set_text(edit->planning->draft, edit->after);
    }
    edit->is_staged = stages_writes(step);
    if (edit->is_staged && edit->planning)
        text_edit_drop_texts(edit);
    return 0;
}

int text_edit_apply_plan(Run *run, Step *step)
{
    return text_edit_apply(run, step, step->plan);
}

/* Claiming. */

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
