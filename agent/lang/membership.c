/* An index belongs to a buffer of items, so it serves all the values that share one (lang/extend.c), and only
 * has to catch up when the buffer grows. That relies on an item, or a hash's key, never changing in place. */
#include "lang/membership.h"

#include "lang/cache.h"

#include <ctype.h>

/* Up to this many items, a search is faster than an index. */
#define UNINDEXED_MAX 32
/* So many searches cost about as much as making the index. */
#define SEARCHES_BEFORE_INDEX 4
#define INDEXES_KEPT 8

typedef struct ItemIndex {
    const void *items;
    size_t n_searches, last_used;
    size_t count;   /* Of the items that it has. It stops before one of LIKENESS_OTHER. */
    Hash positions; /* From a key to the first item with it. */
} ItemIndex;

typedef struct ItemIndexes {
    ItemIndex kept[INDEXES_KEPT];
    size_t clock;
} ItemIndexes;

static Str folded(Run *run, Str text)
{
    for (size_t i = 0; i < text.len; i++)
        if (isupper((unsigned char)text.ptr[i]))
            return str_lower(run, text);
    return text;
}

Likeness membership_key(Run *run, Value value, Value *ret_key)
{
    switch (value.kind) {
    case VALUE_STRING:
        *ret_key = value_string(folded(run, value.string));
        return LIKENESS_KEYED;
    case VALUE_INTEGER:
    case VALUE_BOOLEAN:
        *ret_key = value;
        return LIKENESS_KEYED;
    case VALUE_UNDEF:
    case VALUE_ARRAY:
    case VALUE_HASH:
    case VALUE_SENSITIVE:
        return LIKENESS_NONE;
    default:
        return LIKENESS_OTHER;
    }
}

/* A new one takes the place of the one that was used longest ago. */
static ItemIndex *index_of(Run *run, const void *items)
{
    LangCache *cache = lang_cache(run);
    ItemIndexes *indexes = cache->item_indexes = cache->item_indexes ?: NEW(run, ItemIndexes);
    ItemIndex *chosen = indexes->kept;

    for (ItemIndex *index = chosen; chosen->items != items && index < indexes->kept + INDEXES_KEPT; index++)
        if (index->items == items || index->last_used < chosen->last_used)
            chosen = index;
    if (chosen->items != items)
        *chosen = (ItemIndex){.items = items};
    chosen->last_used = ++indexes->clock;
    return chosen;
}

static const Value *member_at(Value collection, size_t position)
{
    return collection.kind == VALUE_ARRAY ? &collection.array->items[position]
                                          : &collection.hash->items[position].key;
}

bool membership_look_up(Run *run, Value needle, Value collection, const Value **ret_first)
{
    size_t count = collection.kind == VALUE_ARRAY  ? collection.array->count
                   : collection.kind == VALUE_HASH ? collection.hash->count
                                                   : 0;
    Value sought, key;

    if (count <= UNINDEXED_MAX || membership_key(run, needle, &sought) != LIKENESS_KEYED)
        return false;
    ItemIndex *index = index_of(run, member_at(collection, 0));
    if (++index->n_searches <= SEARCHES_BEFORE_INDEX)
        return false;
    for (; index->count < count; index->count++) {
        Likeness likeness = membership_key(run, *member_at(collection, index->count), &key);
        if (likeness == LIKENESS_OTHER)
            return false;
        if (likeness == LIKENESS_KEYED && !hash_get(&index->positions, key))
            hash_set(run, &index->positions, key, value_integer((int64_t)index->count));
    }
    const Value *first = hash_get(&index->positions, sought);
    *ret_first =
        first && (size_t)first->integer < count ? member_at(collection, (size_t)first->integer) : NULL;
    return true;
}
