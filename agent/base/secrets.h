/* Strings that must stay out of free text. They are masked where output is written, never in a value. */
#pragma once

#include "base/run.h"

#define SECRET_MASK "[redacted]"
/* Secure data files also hold values such as `true` and `3`. Their strings are secret from this size up. */
#define SECRET_DATA_SIZE_MIN 8

/* Copies the secret. Each line of a secret that has several is masked on its own too. */
void secrets_add(Run *run, Str secret);
/* Teaches `run` all the secrets that `other` knows. */
void secrets_inherit(Run *run, const Run *other);
/* For a process that tells them to another. */
StrList secrets_list(Run *run);
bool secrets_found_in(const Run *run, Str text);
Str secrets_mask(Run *run, Str text);
/* The size of the longest secret: what a cut through text must allow for, not to leave part of one. */
size_t secrets_longest(const Run *run);
