/* How an arena's memory is laid out, for arena.c and arena_collect.c alone.
 *
 * An arena is a list of blocks. A shared block is filled with cells from end to end, and each cell is an
 * allocation or a hole. A large allocation is the one cell of a block of its own.
 *
 * What must stay true:
 *   - A hole is zero, but for its size and its link. So is the arena's `next`, for `left` bytes.
 *   - The end of an allocation is never the start of another, since a cell's size lies between them. */
#pragma once

#include "base/arena.h"

#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#define ARENA_IS_SANITIZED 1
#endif
#endif
#ifndef ARENA_IS_SANITIZED
#define ARENA_IS_SANITIZED 0
#endif

#define ARENA_ALIGNMENT ((size_t)16)

typedef struct ArenaCell {
    uint32_t size; /* With this head. */
    uint16_t is_hole, is_marked;
    void *words[]; /* A hole's first is the next hole of its list. */
} ArenaCell;

typedef struct ArenaBlock {
    struct ArenaBlock *previous;
    /* Among the blocks of all arenas. They are inverted, so that LeakSanitizer still finds a lost arena. */
    uintptr_t older, newer;
    size_t size;
    bool is_shared, is_mapped;
    bool is_collected; /* Its arena is being collected now. */
    _Alignas(sizeof(ArenaCell)) char cells[];
} ArenaBlock;

_Static_assert((offsetof(ArenaBlock, cells) + sizeof(ArenaCell)) % ARENA_ALIGNMENT == 0,
               "a block's first allocation is aligned");

/* Steps through the blocks of all the process's arenas, from NULL to NULL. */
ArenaBlock *arena_next_block(const ArenaBlock *block);
/* The caller has taken it off the arena's list. */
void arena_free_block(Arena *arena, ArenaBlock *block);
/* These bytes of a shared block are zero. */
void arena_add_hole(Arena *arena, char *start, size_t size);
/* Makes a hole of what is left at `next`, so that all of each block is cells. */
void arena_close_next(Arena *arena);
__attribute__((noreturn)) void arena_give_up(void);
