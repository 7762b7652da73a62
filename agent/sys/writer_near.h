/* Looks that start from a directory that the writer has open, and so spare the kernel a walk of the whole
 * path. In a deep tree those walks would be most of the work. `writer` may be NULL. */
#pragma once

#include "sys/inputs.h"
#include "sys/writer.h"

/* As inputs_note. */
int writer_note_input(Run *run, Writer *writer, InputKind kind, const char *path);
/* Whether one look shows that no link is in as much of a normalized absolute path as exists. It never
 * commits, so an observer may call it. */
bool writer_sees_no_link(Run *run, const Writer *writer, Str path);
