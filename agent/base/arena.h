/* Memory that is freed all at once, with its run. */
#pragma once

#include "base/macro.h"

/* A run that needs more is a runaway manifest. */
#define ARENA_SIZE_MAX (2048 * MIB)

typedef struct Arena {
    struct ArenaBlock *blocks;
    char *next;
    size_t left;
    size_t total;
} Arena;

/* Zeroed memory. Never NULL: past ARENA_SIZE_MAX or out of memory, the process says so and exits 1. */
__attribute__((returns_nonnull, malloc)) void *arena_alloc(Run *run, size_t count, size_t size);
#define NEW(run, Type) ((Type *)arena_alloc((run), 1, sizeof(Type)))
#define NEW_ARRAY(run, Type, count) ((Type *)arena_alloc((run), (count), sizeof(Type)))

void arena_done(Arena *arena);
