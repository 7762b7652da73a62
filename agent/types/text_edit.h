/* For a step that edits a text file: read it in `plan`, give the new text, and write it in `apply`.
 * A link is followed, and the file keeps its owner, mode and attributes.
 *
 * A type that gives a TextEditor costs no more for the other steps on its file: it plans in an excerpt, and
 * its edit joins theirs in one write. */
#pragma once

#include "sys/draft/excerpt.h"
#include "sys/hosts.h"
#include "sys/ini.h"
#include "sys/lines.h"
#include "sys/writer.h"
#include "types/type.h"
#include "yaml/edit/key.h"

#define TEXT_EDIT_SIZE_MAX BASIS_SIZE_MAX

typedef struct TextEdit TextEdit;

typedef struct TextEditor {
    /* The lines of a busy draft that `plan` needs; or NULL, for all. It may be NULL itself. */
    const Excerpt *(*pick)(Run *run, const Step *step, Draft *draft);
    /* Plans a step's edit of `edit->before`, and reads nothing else of the host. If it fails in an excerpt,
     * it is called again for the whole text, where its error can name a line. */
    int (*plan)(Run *run, Step *step, TextEdit *edit);
    /* The step fails if another program changes the file before the edit lands. Without this, `plan` is
     * called again on that text, for new text and new claims. */
    bool keeps_to_basis;
} TextEditor;

struct TextEdit {
    const char *given_path;
    const char *path; /* With links resolved. */
    bool exists;
    /* As earlier steps leave it, or would in a dry run; empty if it does not exist. With `excerpt`, only
     * that. */
    Str before, after;
    const Excerpt *excerpt;
    bool is_staged;    /* The writer has taken `after`, and the step fails unless that lands. */
    FileMeta new_meta; /* For a file that is created; FILE_META_KEEP at first. */
    bool sets_meta;    /* That is for a file that exists too. */
    /* As in Basis. Without it, the step fails if another program changes the file before the edit lands. */
    int (*redo)(Run *run, void *context, Str text, Str *ret_text);
    void *redo_context;
    struct Planning *planning; /* With a TextEditor; else NULL. */
};

/* Reads the whole file. Fails if something other than a regular file is there. */
int text_edit_read(Run *run, Step *step, const char *path, TextEdit **ret_edit);
/* As writer_inspect, but an edit that the step could join stays staged. */
int text_edit_inspect(Run *run, Host *host, const char *path, FileState *ret_state);
/* Reads the file and plans the edit. For reading a step back, `taken` is its first edit; else NULL. If that
 * is staged, it is the file: to open the file would land the batch, and cost each edit a flush of its own. */
int text_edit_make(Run *run, Step *step, const char *path, const TextEditor *editor, TextEdit *taken,
                   TextEdit **ret_edit);
/* The same, for a type whose step->plan is the TextEdit. */
int text_edit_plan_with(Run *run, Step *step, const char *path, const TextEditor *editor);
/* Sets the new text. Call it after pushing the step's changes: the last one gets the diff, if diffs are
 * wanted; see preview_diff. */
void text_edit_plan(Run *run, Step *step, TextEdit *edit, Str after);
/* For a step that holds one line: these call text_edit_plan, and claim the line. The first puts `text` in the
 * place of `old`, a line of `edit->before`, if the step has changes. The second adds it at the end. */
void text_edit_plan_line(Run *run, Step *step, TextEdit *edit, Line old, Str text);
void text_edit_plan_new_line(Run *run, Step *step, TextEdit *edit, Str text);
/* Writes the new text, if it differs. Unless the step stages its writes, it has landed on return. */
int text_edit_apply(Run *run, Step *step, TextEdit *edit);
/* An edit of a TextEditor drops its texts once it is staged or has nothing to write, since a step lasts as
 * long as the run. A type that writes at once calls this when it is done with them. */
void text_edit_drop_texts(TextEdit *edit);
/* A type's whole `apply`, if step->plan is the TextEdit. */
int text_edit_apply_plan(Run *run, Step *step);

/* For `agent drift` and `agent why`: what the step holds of the file once it has succeeded. Call these in
 * `plan`, after text_edit_plan, and also when nothing changes. A line is without its line end. */
void text_edit_claim_line(Run *run, Step *step, const TextEdit *edit, Str line);
void text_edit_claim_no_line(Run *run, Step *step, const TextEdit *edit, Str line);
/* `line` is empty for an entry that is absent. */
void text_edit_claim_host(Run *run, Step *step, const TextEdit *edit, Str name, HostsFamily family, Str line);
void text_edit_claim_setting(Run *run, Step *step, const TextEdit *edit, const IniSyntax *syntax, Str section,
                             Str key);
/* `value` is NULL for a key that is absent. */
void text_edit_claim_key(Run *run, Step *step, const TextEdit *edit, const DataKey *key, const Value *value);
