/* Some lines of a draft as a short text, which is edited as the whole would be.
 *
 * It has the first line, the last, and those that were picked. One line, a gap, stands for each run of the
 * others. A gap is a comment with a random text, so no file or manifest can hold one. Whoever picks the lines
 * answers for this: the edit of the excerpt is the edit of the whole, and leaves the gaps alone. */
#pragma once

#include "sys/draft/draft.h"

typedef struct Excerpt {
    Draft *draft;
    size_t version; /* Of the draft. */
    DraftLines lines;
    Str gap; /* With its line end. */
    Str text;
} Excerpt;

/* `comment` starts a comment in the file's format, such as "#". */
Excerpt *excerpt_new(Run *run, Draft *draft, DraftLines picked, const char *comment);
/* The line of a gap, with its line end. */
Str excerpt_gap(Run *run, const char *comment);

/* An edit of an excerpt, as one of its draft. */
typedef struct ExcerptEdit {
    const Excerpt *excerpt;
    Str mark;
    VEC(DraftSplice) splices;
} ExcerptEdit;

/* False if `after`, the edited text, has not kept the gaps. */
bool excerpt_read_edit(Run *run, const Excerpt *excerpt, Str after, ExcerptEdit *ret_edit);

/* For these, the draft must still be of the excerpt's version. */

void excerpt_apply(const ExcerptEdit *edit);
/* The whole text as the edit would leave it. */
Str excerpt_whole_text(Run *run, const ExcerptEdit *edit);

/* Lines that follow each other, and have the same diff as the whole texts. */
typedef struct ExcerptWindow {
    Str before, after;
    size_t lines_above;
} ExcerptWindow;

/* False if it takes the whole texts to make the diff. */
bool excerpt_window(Run *run, const ExcerptEdit *edit, ExcerptWindow *ret_window);
