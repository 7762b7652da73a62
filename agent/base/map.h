/* Tables in a run's arena that remember the order of insertion. Zeroed is empty. */
#pragma once

#include "base/str.h"

/* Finds positions in a vector by their keys' hashes. The owner compares the keys. */
typedef struct HashIndex {
    struct HashSlot *slots;
    size_t mask, count;
} HashIndex;

void hash_index_add(Run *run, HashIndex *index, uint64_t hash, size_t position);
HashIndex hash_index_copy(Run *run, const HashIndex *index);
/* Steps through the positions that may have this hash. *cursor starts at 0. */
bool hash_index_next(const HashIndex *index, uint64_t hash, size_t *cursor, size_t *ret_position);

typedef struct MapEntry {
    Str key;
    void *value;
} MapEntry;

/* From strings to pointers. FOR_EACH visits its entries. */
typedef struct Map {
    MapEntry *items;
    size_t count, capacity;
    HashIndex index;
} Map;

/* NULL if absent. */
void *map_get(const Map *map, Str key);
bool map_has(const Map *map, Str key);
/* Adds or replaces. The key is not copied. */
void map_set(Run *run, Map *map, Str key, const void *value);
/* A key that stands for an address. It keeps what is there, so that nothing else gets that address. */
Str map_address_key(Run *run, const void *address);
