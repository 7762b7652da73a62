/* Noting what a run reads through the writer as one of its inputs. */
#pragma once

#include "sys/inputs.h"
#include "sys/writer.h"

/* As inputs_note. It looks from the directory that the writer has open, and so spares the kernel a walk of
 * the whole path. `writer` may be NULL. */
int writer_note_input(Run *run, Writer *writer, InputKind kind, const char *path);
