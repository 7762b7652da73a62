/* For a step that edits a text file: read it in `plan`, give the new text, and write it in `apply`.
 * A link is followed, and the file keeps its owner, mode and attributes. */
#pragma once

#include "sys/hosts.h"
#include "sys/ini.h"
#include "sys/lines.h"
#include "sys/writer.h"
#include "types/type.h"
#include "yaml/edit/key.h"

#define TEXT_EDIT_SIZE_MAX BASIS_SIZE_MAX

typedef struct TextEdit TextEdit;

/* Plans a step's edit of `edit->before`, and reads nothing else of the host. */
typedef int TextPlanner(Run *run, Step *step, TextEdit *edit);

struct TextEdit {
    const char *given_path;
    const char *path; /* With links resolved. */
    bool exists;
    Str before; /* Empty if it does not exist. In a dry run, as earlier steps would have left it. */
    Str after;
    bool is_staged;    /* The writer has taken `after`, and the step fails unless that lands. */
    FileMeta new_meta; /* For a file that is created; FILE_META_KEEP at first. */
    /* As in Basis. Without it, the step fails if another program changes the file before the edit lands. */
    int (*redo)(Run *run, void *context, Str text, Str *ret_text);
    void *redo_context;
};

/* Fails if something other than a regular file is there. */
int text_edit_read(Run *run, Step *step, const char *path, TextEdit **ret_edit);
/* For reading a step back: the file as its staged edit leaves it; or NULL if nothing was staged. To open the
 * file would land the batch, and cost each edit a flush of its own. */
TextEdit *text_edit_as_staged(Run *run, Step *step, const TextEdit *taken);
/* Reads the file into step->plan, and calls the planner. If another program changes the file before the edit
 * lands, the planner is called again on that text, for new text and new claims. */
int text_edit_plan_with(Run *run, Step *step, const char *path, TextPlanner *planner);
/* Sets the new text. Call it after pushing the step's changes: the last one gets the diff, if diffs are
 * wanted; see preview_diff. */
void text_edit_plan(Run *run, Step *step, TextEdit *edit, Str after);
/* For a step that holds one line: these call text_edit_plan, and claim the line. The first puts `text` in the
 * place of `old`, a line of `edit->before`, if the step has changes. The second adds it at the end. */
void text_edit_plan_line(Run *run, Step *step, TextEdit *edit, Line old, Str text);
void text_edit_plan_new_line(Run *run, Step *step, TextEdit *edit, Str text);
/* Writes the new text, if it differs. Unless the step's type has stages_writes, it has landed on return. */
int text_edit_apply(Run *run, Step *step, const TextEdit *edit);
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
