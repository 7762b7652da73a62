/* A run's memory. All of it is freed with the run, and what nothing points to may be freed before that. */
#pragma once

#include "base/macro.h"

/* A run that needs more at one time is a runaway manifest. */
#define ARENA_SIZE_MAX (2048 * MIB)
#define ARENA_HOLE_LISTS 22

typedef struct Arena {
    struct ArenaBlock *blocks;
    char *next;
    size_t left;
    size_t total;   /* Taken from the system. */
    size_t used;    /* Given out, and not freed since. */
    size_t due_at;  /* What `used` must reach for the next collection. */
    uint64_t freed; /* By all collections. */
    /* Free space. List n has the holes of at least 2^n bytes. */
    struct ArenaCell *holes[ARENA_HOLE_LISTS];
} Arena;

/* Zeroed memory. Never NULL: past ARENA_SIZE_MAX or out of memory, the process says so and exits 1. */
__attribute__((returns_nonnull, malloc)) void *arena_alloc(Run *run, size_t count, size_t size);
#define NEW(run, Type) ((Type *)arena_alloc((run), 1, sizeof(Type)))
#define NEW_ARRAY(run, Type, count) ((Type *)arena_alloc((run), (count), sizeof(Type)))

/* A safe point, for each round of a loop that input can make long. If the arena has grown enough, it frees
 * what nothing points to. Nothing moves.
 *
 * A pointer into an allocation, or to its end, keeps it if the pointer is in a variable, in the run or in any
 * run's arena. It does not if only memory from malloc or a library has it, or if it is printed or stored
 * unaligned. To key a map by an address, use map_address_key. Only the main thread may use arenas. */
void arena_safe_point(Run *run);
/* The same, however little the arena has grown. */
void arena_collect(Run *run);
/* What `pointer` leads to is kept at least until here. */
#define ARENA_KEEP(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

void arena_done(Arena *arena);
