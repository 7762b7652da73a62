/* What the language layer works out once in a run. */
#pragma once

#include "base/map.h"
#include "base/run.h"

#include <locale.h>

typedef struct LangCache {
    Map regexes[8];                   /* For each set of RegexFlags, by source. */
    Map signatures;                   /* By the text of the parameters. */
    struct ItemIndexes *item_indexes; /* See lang/membership.c. Or NULL. */
    locale_t unicode;
} LangCache;

static inline LangCache *lang_cache(Run *run)
{
    if (!run->lang)
        run->lang = NEW(run, LangCache);
    return run->lang;
}
