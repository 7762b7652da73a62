#include "catalog/named.h"

/* Up to this many items, a search is faster than an index. */
#define UNINDEXED_MAX 16

static Str *name_at(void *items, size_t size, size_t position)
{
    return (void *)((char *)items + position * size);
}

void *named_search(void *items, size_t count, size_t size, const HashIndex *index, Str name)
{
    uint64_t hash = index->count > 0 ? str_hash(name) : 0;

    for (size_t cursor = 0, position; index->count > 0 && hash_index_next(index, hash, &cursor, &position);)
        if (str_equal(*name_at(items, size, position), name))
            return name_at(items, size, position);
    for (size_t position = index->count; position < count; position++)
        if (str_equal(*name_at(items, size, position), name))
            return name_at(items, size, position);
    return NULL;
}

void named_catch_up(Run *run, void *items, size_t count, size_t size, HashIndex *index)
{
    for (size_t position = index->count; count > UNINDEXED_MAX && position < count; position++)
        hash_index_add(run, index, str_hash(*name_at(items, size, position)), position);
}
