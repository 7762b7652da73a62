/* Edits a text line by line, keeping the bytes of the other lines, a byte order mark and the line ends. */
#pragma once

#include "base/buf.h"

typedef struct Line {
    Str text;  /* Without its line end. */
    Str whole; /* With it, if it has one. */
} Line;

/* Takes one line off *rest. False when nothing is left. */
bool lines_next(Str *rest, Line *ret_line);
size_t lines_count(Str text);

/* Builds the edited text: read each old line from `rest`, and keep it, replace it or pass over it. */
typedef struct LineEditor {
    Str rest;
    Buf out;
    Str line_end; /* As the first line has it. */
    bool unended; /* The last line of `out` has no line end. */
} LineEditor;

LineEditor lines_edit(Run *run, Str text);
void lines_keep(LineEditor *editor, Line line);
/* Adds a new line, after ending the one before it if need be. */
void lines_add(LineEditor *editor, Str text);
/* Adds `text` with the line end that `old` has. */
void lines_replace(LineEditor *editor, Line old, Str text);
/* Keeps the lines that were not read, and gives the result. */
Str lines_finish(LineEditor *editor);

/* The text with one more line at its end. */
Str lines_append(Run *run, Str text, Str line);
