#include "base/suggest.h"

#include <ctype.h>

/* Nobody types a longer name. */
#define NAME_SIZE_MAX 200

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, replacements and swaps of neighbours. */
static size_t edit_distance(Str a, Str b)
{
    size_t rows[3][NAME_SIZE_MAX + 1] = {0};
    for (size_t i = 0; i <= a.len; i++) {
        size_t *row = rows[i % 3], *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        for (size_t j = 0; j <= b.len; j++) {
            if (i == 0 || j == 0) {
                row[j] = i + j;
                continue;
            }
            size_t replaced = above[j - 1] + !same_letter(a.ptr[i - 1], b.ptr[j - 1]);
            row[j] = MIN_OF(replaced, MIN_OF(above[j], row[j - 1]) + 1);
            if (i > 1 && j > 1 && same_letter(a.ptr[i - 1], b.ptr[j - 2]) &&
                same_letter(a.ptr[i - 2], b.ptr[j - 1]))
                row[j] = MIN_OF(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a.len % 3][b.len];
}

void suggest_consider(Suggestion *suggestion, Str candidate)
{
    Str typed = suggestion->typed;
    if (typed.len > NAME_SIZE_MAX || candidate.len > NAME_SIZE_MAX || str_equal(typed, candidate))
        return;
    size_t distance = edit_distance(typed, candidate);
    size_t allowed = MIN_OF((MAX_OF(typed.len, candidate.len) + 2) / 3, 5);
    if (distance <= allowed && (!suggestion->best.len || distance < suggestion->distance)) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}

const char *suggest_text(Run *run, const Suggestion *suggestion)
{
    return suggestion->best.len ? text_format(run, "; did you mean '%.*s'?", STR_ARG(suggestion->best)) : "";
}
