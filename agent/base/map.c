#include "base/map.h"
#include "base/arena.h"

typedef struct HashSlot {
    uint32_t hash;
    uint32_t number; /* The position plus one; 0 in a free slot. */
} HashSlot;

/* Spreads hashes that differ only in a few bits, as those of small integers do. */
static uint32_t scramble(uint64_t hash)
{
    return (uint32_t)((hash ^ hash >> 32) * 0x9E3779B97F4A7C15 >> 32);
}

static void place(HashIndex *index, HashSlot slot)
{
    size_t at = slot.hash & index->mask;
    while (index->slots[at].number)
        at = (at + 1) & index->mask;
    index->slots[at] = slot;
}

void hash_index_add(Run *run, HashIndex *index, uint64_t hash, size_t position)
{
    size_t size = index->slots ? index->mask + 1 : 0;
    if (2 * index->count >= size) {
        const HashSlot *old = index->slots;
        index->mask = MAX_OF(2 * size, 8) - 1;
        index->slots = NEW_ARRAY(run, HashSlot, index->mask + 1);
        for (size_t i = 0; i < size; i++)
            if (old[i].number)
                place(index, old[i]);
    }
    place(index, (HashSlot){scramble(hash), (uint32_t)position + 1});
    index->count++;
}

/* Positions beyond its count belong to a longer vector that shares the slots. They were placed last, so no
 * search for the others leads through them. */
HashIndex hash_index_copy(Run *run, const HashIndex *index)
{
    HashIndex copy = *index;
    if (!index->slots)
        return copy;
    copy.slots = NEW_ARRAY(run, HashSlot, index->mask + 1);
    for (size_t i = 0; i <= index->mask; i++)
        copy.slots[i] = index->slots[i].number <= index->count ? index->slots[i] : (HashSlot){0};
    return copy;
}

bool hash_index_next(const HashIndex *index, uint64_t hash, size_t *cursor, size_t *ret_position)
{
    uint32_t wanted = scramble(hash);
    while (index->slots) {
        HashSlot slot = index->slots[(wanted + (*cursor)++) & index->mask];
        if (!slot.number)
            break;
        if (slot.hash == wanted) {
            *ret_position = slot.number - 1;
            return true;
        }
    }
    return false;
}

/* Eight bytes at a time, since keys may be long paths. Unlike str_hash, it is never stored. */
static uint64_t hash_key(Str key)
{
    uint64_t hash = key.len, word = 0;
    size_t at = 0;
    for (; at + sizeof word <= key.len; at += sizeof word) {
        memcpy(&word, key.ptr + at, sizeof word);
        hash = (hash ^ word) * 0x9E3779B97F4A7C15;
        hash ^= hash >> 29;
    }
    for (word = 0; at < key.len; at++)
        word = word << 8 | (unsigned char)key.ptr[at];
    return (hash ^ word) * 0xBF58476D1CE4E5B9;
}

static MapEntry *find_entry(const Map *map, Str key, uint64_t hash)
{
    for (size_t cursor = 0, position; hash_index_next(&map->index, hash, &cursor, &position);)
        if (str_equal(map->items[position].key, key))
            return &map->items[position];
    return NULL;
}

void *map_get(const Map *map, Str key)
{
    const MapEntry *entry = map->count ? find_entry(map, key, hash_key(key)) : NULL;
    return entry ? entry->value : NULL;
}

bool map_has(const Map *map, Str key)
{
    return map->count && find_entry(map, key, hash_key(key)) != NULL;
}

void map_set(Run *run, Map *map, Str key, const void *value)
{
    uint64_t hash = hash_key(key);
    MapEntry *entry = find_entry(map, key, hash);
    if (entry) {
        entry->value = (void *)value;
        return;
    }
    hash_index_add(run, &map->index, hash, map->count);
    vec_push(run, map, (MapEntry){key, (void *)value});
}

Str map_address_key(Run *run, const void *address)
{
    const void **kept = NEW(run, const void *);
    *kept = address;
    return (Str){(const char *)kept, sizeof *kept};
}
