#include "state/cells.h"
#include "base/log.h"
#include "base/utf8.h"

Str cells_join(Run *run, const StrList *names)
{
    return str_join(run, names, STR("\n"));
}

StrList cells_split(Run *run, Str cell)
{
    StrList names = str_split(run, cell, STR("\n"));
    FOR_EACH (name, &names)
        *name = str_copy(run, *name);
    return names;
}

const char *cells_free_text(Run *run, Str text)
{
    if (text.len == 0)
        return NULL;
    /* Masked before it is cut, or the start of a secret could be left. */
    text = log_clean(run, text);
    if (text.len <= CELLS_FREE_TEXT_SIZE_MAX)
        return text.ptr;
    Str start = str_slice(text, 0, CELLS_FREE_TEXT_SIZE_MAX - sizeof "...");
    while (!utf8_is_valid(start))
        start.len--;
    return str_concat(run, start, STR("...")).ptr;
}
