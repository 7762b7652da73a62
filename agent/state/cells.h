/* The tables that every state database has. Others are added with state_use_schema. */
#pragma once

#include "base/run.h"

extern const char state_core_schema[];

/* A list of names as one cell, and back. Names hold no newline. */
Str tables_join(Run *run, const StrList *names);
StrList tables_split(Run *run, Str cell);
/* Free text as it is stored: masked, valid UTF-8, and cut to HISTORY_REASON_SIZE_MAX. NULL if it is empty. */
const char *tables_free_text(Run *run, Str text);
