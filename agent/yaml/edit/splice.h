/* Turns one change of an outline's data into replacements of its bytes. Nothing here proves them right. */
#pragma once

#include "yaml/edit/render.h"

typedef struct Splice {
    size_t start, end;
    Str text; /* Its lines end in "\n", whatever the file's do. */
} Splice;

typedef struct Splicer {
    const Outline *outline;
    Layout layout;
    /* The first try went wrong. A block scalar takes in the comments, blank lines and last line end around
     * it, so this one adds none and keeps clear of those that are there. */
    bool is_wary;
    VEC(Splice) splices; /* In the order of the text. */
} Splicer;

/* What the entries of a file show of its layout. Zeroed has learnt nothing. */
#define LESSON_COUNT 6
typedef struct Lessons {
    unsigned learnt;                 /* A bit for each lesson. */
    uint64_t examples[LESSON_COUNT]; /* The first of each: a width, or the hash of a text. */
    bool is_mixed;                   /* A later one was different. */
} Lessons;

/* Adds what one entry shows, apart from the entries in its value, and gives the bits of that. */
unsigned splicer_study(const Outline *outline, const Part *parent, const Entry *entry, Lessons *lessons);

/* `path` leads from the root to the place of the change. The nearest examples set the layout. */
Splicer splicer_new(const Outline *outline, const Part *const *path, size_t length, bool is_wary);
void splicer_add(Splicer *splicer, size_t start, size_t end, Str text);
/* The edited text, in the outline's run. */
Str splicer_finish(const Splicer *splicer);

/* In a list or a map without brackets. `addition` is one of the same kind with the one new entry. */
void block_replace(Splicer *splicer, const Entry *entry, Value value);
void block_add(Splicer *splicer, const Part *parent, Value addition);
void block_remove(Splicer *splicer, const Part *parent, const Entry *entry);
/* Of a part that has its lines to itself, or of a root that is null. */
void block_fill(Splicer *splicer, const Part *part, Value collection);

/* The same in brackets. */
void flow_replace(Splicer *splicer, const Entry *entry, Value value);
void flow_add(Splicer *splicer, const Part *parent, Value addition);
void flow_remove(Splicer *splicer, const Part *parent, const Entry *entry);
/* Of the root of a JSON file that is null or left out. */
void flow_fill(Splicer *splicer, const Part *root, Value collection);

/* Adds whole lines to a file that has no data, at `offset`. */
void splicer_add_document(Splicer *splicer, size_t offset, Str text);
