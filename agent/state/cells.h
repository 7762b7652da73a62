/* How lists and free text are stored in a table's cells. */
#pragma once

#include "base/run.h"

/* Longer free text is cut. */
#define CELLS_FREE_TEXT_SIZE_MAX (2 * KIB)

/* A list of names as one cell, and back. Names hold no newline. */
Str cells_join(Run *run, const StrList *names);
StrList cells_split(Run *run, Str cell);
/* Free text as it is stored: masked, valid UTF-8, and cut to CELLS_FREE_TEXT_SIZE_MAX. NULL if it is
 * empty. */
const char *cells_free_text(Run *run, Str text);
