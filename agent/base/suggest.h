/* Finds the known name nearest to a mistyped one: `Suggestion nearest = {.typed = name};`. */
#pragma once

#include "base/str.h"

typedef struct Suggestion {
    Str typed;
    Str best;
    size_t distance;
} Suggestion;

void suggest_consider(Suggestion *suggestion, Str candidate);
/* "; did you mean 'x'?", or "" if nothing was near. */
const char *suggest_text(Run *run, const Suggestion *suggestion);
