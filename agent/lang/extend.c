/* A long sum gets room behind its items, and the first free place there holds a claim: the address of the one
 * Array or Hash that may fill the room. To extend that one writes over its claim, and leaves a claim for the
 * result. The two then share their items, and a hash its index, and each sees only up to its own count. To
 * extend any other copies it.
 *
 * What must stay true:
 *   - Nothing before a claim is ever written again.
 *   - A value that has given up its room has no capacity to spare, so that vec_push would move it.
 *   - A hash ignores what its index has beyond its count. */
#include "lang/extend.h"

/* Below this many items, a copy costs less than the room. */
#define ROOM_FROM 16

static size_t capacity_for(size_t count)
{
    return count < ROOM_FROM ? count : count + count / 2;
}

static Value claim_for(const void *owner)
{
    return (Value){.kind = VALUE_UNDEF, .array = owner};
}

static bool is_claim_for(Value place, const void *owner)
{
    return place.kind == VALUE_UNDEF && place.array == owner;
}

const Array *array_extended(Run *run, const Array *base, const Array *more)
{
    size_t count = base->count + more->count;
    Array *sum = NEW(run, Array);

    if (count < base->capacity && is_claim_for(base->items[base->count], base)) {
        *sum = *base;
        ((Array *)base)->capacity = base->count;
    } else {
        sum->capacity = capacity_for(count);
        sum->items = NEW_ARRAY(run, Value, sum->capacity);
        FOR_EACH (item, base)
            sum->items[sum->count++] = *item;
    }
    FOR_EACH (item, more)
        sum->items[sum->count++] = *item;
    if (sum->count < sum->capacity)
        sum->items[sum->count] = claim_for(sum);
    return sum;
}

const Array *array_borrowed(Run *run, const Array *array)
{
    Array *borrowed = NEW(run, Array);

    *borrowed = (Array){.items = array->items, .count = array->count, .capacity = array->count};
    return borrowed;
}

bool hash_overlaps(const Hash *base, const Hash *more)
{
    Hash unwatched = *base;

    unwatched.missed = NULL;
    FOR_EACH (entry, more)
        if (hash_get(&unwatched, entry->key))
            return true;
    return false;
}

Hash *hash_extended(Run *run, const Hash *base, const Hash *more)
{
    size_t most = base->count + more->count;
    Hash *sum = NEW(run, Hash);

    *sum = *base;
    if (most < base->capacity && is_claim_for(base->items[base->count].key, base) &&
        !hash_overlaps(base, more)) {
        ((Hash *)base)->capacity = base->count;
    } else {
        sum->capacity = capacity_for(most);
        sum->items = NEW_ARRAY(run, HashEntry, sum->capacity);
        for (size_t i = 0; i < base->count; i++)
            sum->items[i] = base->items[i];
        sum->index = hash_index_copy(run, &base->index);
    }
    FOR_EACH (entry, more)
        hash_set(run, sum, entry->key, entry->value);
    if (sum->count < sum->capacity)
        sum->items[sum->count].key = claim_for(sum);
    return sum;
}
