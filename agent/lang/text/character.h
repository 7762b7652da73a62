/* Tests of one byte. */
#pragma once

#include <stdbool.h>
#include <string.h>

/* Unlike strchr, it finds NUL in no set. */
static inline bool is_one_of(char c, const char *set)
{
    return c && strchr(set, c);
}
