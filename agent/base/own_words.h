/* Tells the agent's own wording from the text that it quotes. A secret may be an ordinary word, such as
 * `password`. Masking that in `password_max_age` would garble the log, and the gap would give the word away.
 */
#pragma once

#include "base/run.h"

/* The rest of a name or phrase that has the word. A message's phrases end where it takes a value. */
typedef struct OwnUse {
    Str before, after;
} OwnUse;
/* None for most secrets. */
typedef VEC(OwnUse) OwnUses;

/* The list lasts as long as the process. This reads all of the program's constants, so keep the answer. */
OwnUses own_words_find(Str word);
/* Whether the `size` bytes at `at` are that word as part of a whole name or phrase of the agent's. */
bool own_words_cover(const OwnUses *uses, Str text, size_t at, size_t size);
