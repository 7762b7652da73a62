/* Finds a secret in a text, as it is or as a shell, JSON, YAML, Ruby or a URL quotes it. */
#pragma once

#include "base/str.h"

#include <ctype.h>

/* Quotes and backslashes that one byte of a secret may bring with it, as in a shell's 'it'\''s'. */
#define QUOTING_SIZE_MAX 8
/* The most that one byte of a secret takes in a text: those, and an escape such as \U00000009. */
#define SPELLING_SIZE_MAX (QUOTING_SIZE_MAX + 12)

/* No way of quoting or escaping changes such a byte, or comes between two of them. */
static inline bool spelling_is_plain(char byte)
{
    return isalnum((unsigned char)byte);
}

/* Moves *at to the next place before `end` where the secret starts, and gives its size there. Or 0. */
size_t spelling_find(Str text, Str secret, size_t *at, size_t end);
