/* Finding lines of a draft that has them, at a cost that does not grow with the other lines. An index takes
 * in the draft's new lines when it is next asked. Both searches add to `found`, in no order. */
#pragma once

#include "sys/draft/excerpt.h"

/* A way to find lines. */
typedef struct LineKeys {
    const char *name;
    /* Adds the keys of a line, which lacks its line end. They must last as long as `run`. */
    void (*of_line)(Run *run, Str line, StrList *keys);
} LineKeys;

/* The line itself is its key. */
extern const LineKeys line_texts;

void index_find(Run *run, Draft *draft, const LineKeys *keys, Str key, DraftLines *found);
/* The lines that hold each of these texts, of which there is at least one. */
void index_find_holding(Run *run, Draft *draft, const StrList *texts, DraftLines *found);
/* An excerpt of the lines that have this key. `comment` is that of excerpt_new. */
Excerpt *index_excerpt(Run *run, Draft *draft, const LineKeys *keys, Str key, const char *comment);

/* For indexes of other kinds: a map from keys to DraftLines. The key is not copied. */
void index_add(Run *run, Map *map, Str key, DraftLine *line);
/* Those that are still there. It lasts until the next index_add. */
DraftLines index_get(const Map *map, Str key);
