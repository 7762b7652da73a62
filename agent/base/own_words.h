/* Tells the agent's own wording from the text that it quotes. A secret may be an ordinary word, such as
 * `password`. Masking that in `password_max_age` would garble the log, and the gap would give the word away.
 */
#pragma once

#include "base/run.h"

/* Each place where the program's constant text has the word. None for most secrets. */
typedef VEC(const char *) OwnUses;

OwnUses own_words_find(Run *run, Str word);
/* Whether the `size` bytes at `at` are that word as part of a name or phrase of the agent's. */
bool own_words_cover(const OwnUses *uses, Str text, size_t at, size_t size);
