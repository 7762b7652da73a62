/* The text of a file that many steps look at and edit, kept so that each pays only for its own lines.
 *
 * A step finds its lines by an index (index.h), and works on an excerpt of them (excerpt.h). Lines and
 * indexes are made when they are first asked for, so a draft that is only used as a whole costs nothing. */
#pragma once

#include "base/map.h"
#include "base/run.h"
#include "sys/lines.h"

typedef struct DraftLine {
    Line line;
    struct DraftLine *previous, *next;
    uint64_t order; /* Grows along the text. It may change with an edit. */
    size_t id;      /* Its place in Draft.added. */
    bool is_gone;
} DraftLine;

typedef VEC(DraftLine *) DraftLines;

/* Only this folder changes its fields. */
typedef struct Draft {
    Run *run;
    size_t version; /* Grows with each edit. */
    size_t size;
    size_t looks;
    Str text;
    bool has_text, has_lines;

    /* With has_lines. A line never changes: another takes its place. */
    Str mark; /* The byte order mark, which is no part of the first line. */
    DraftLine *first, *last;
    DraftLines added; /* All that it has ever had, oldest first. */
    DraftLines seams; /* For each edit that was not at the end, the line below it. */
    bool may_hold_nul;
    const DraftLine *counted; /* Or NULL. With that many lines above it: */
    size_t counted_above;
    const struct Excerpt *last_applied; /* What the last edit was made in; or NULL. */
    Map indexes;
} Draft;

/* The text is not copied, here or below. */
Draft *draft_new(Run *run, Str text);
/* Later edits leave the result as it is. */
Str draft_text(Draft *draft);
/* The lines above and below what differs stay, and so do the indexes. */
void draft_set_text(Draft *draft, Str text);

/* Counts a look at it. Gives true, and makes its lines, once there were so many that an index will pay. */
bool draft_is_busy(Draft *draft);
/* For those who make an index: zeroed memory at first, and the same ever after. */
void *draft_index(Draft *draft, Str name, size_t size);

/* The rest needs its lines. */

/* Those that were added since *seen, which starts at 0, and are still there; in the order of the text. */
DraftLines draft_news(Run *run, const Draft *draft, size_t *seen);
/* Into the order of the text, and each once. */
void draft_sort(DraftLines *lines);
/* Drops those that are gone, and keeps the order of the rest. */
void draft_drop_gone(DraftLines *lines);
size_t draft_lines_above(Draft *draft, const DraftLine *line);

/* New text for the lines between two others. NULL stands for the start and for the end. */
typedef struct DraftSplice {
    DraftLine *above, *below;
    Str text;
} DraftSplice;

/* Without the lines at either end that stay as they are. False if all do. */
bool draft_narrow(const Draft *draft, DraftSplice *splice);
/* Makes one edit of them, which are narrowed and do not touch. */
void draft_splice(Draft *draft, Str mark, const DraftSplice *splices, size_t count);
