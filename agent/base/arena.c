/* Gives out a run's memory. arena_layout.h says how it is laid out, and arena_collect.c how it comes back. */
#include "base/arena_layout.h"
#include "base/run.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define BLOCK_SIZE_MIN (16 * KIB)
#define HUGE_PAGE_SIZE (2 * MIB)
#define HUGE_BLOCK_SIZE ((HUGE_PAGE_SIZE - sizeof(ArenaBlock)) & ~(ARENA_ALIGNMENT - 1))
/* A run that has used this much goes on in huge pages, which spares it a fault for every 4 KiB. */
#define HUGE_FROM MIB
/* Small cells are made side by side, in short stretches. Were each put right behind the last large one, a few
 * that last would cut up all the room that the large ones leave. */
#define SMALL_CELL_SIZE_MAX (2 * KIB)
#define STRETCH_SIZE_MAX (32 * KIB)

_Static_assert(HUGE_BLOCK_SIZE >> ARENA_HOLE_LISTS == 0, "every hole has a list");

void arena_give_up(void)
{
    dprintf(STDERR_FILENO, "Error: out of memory (a run may use up to %zu MiB)\n", ARENA_SIZE_MAX / MIB);
    _exit(1);
}

/* Blocks. */

#define NO_BLOCK UINTPTR_MAX

static uintptr_t newest_block = NO_BLOCK;

static ArenaBlock *block_at(uintptr_t link)
{
    return (ArenaBlock *)~link; // NOLINT(performance-no-int-to-ptr)
}

ArenaBlock *arena_next_block(const ArenaBlock *block)
{
    return block_at(block ? block->older : newest_block);
}

/* Where the kernel has no huge page to give, these are ordinary pages. */
static ArenaBlock *map_huge_block(void)
{
    ArenaBlock *block =
        mmap(NULL, HUGE_PAGE_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (block == MAP_FAILED)
        return NULL;
    madvise(block, HUGE_PAGE_SIZE, MADV_HUGEPAGE);
    block->is_mapped = true;
    return block;
}

static char *add_block(Arena *arena, size_t size, bool is_shared)
{
    if (size > ARENA_SIZE_MAX - arena->total)
        arena_give_up();
    ArenaBlock *block = size == HUGE_BLOCK_SIZE ? map_huge_block() : calloc(1, sizeof *block + size);
    if (!block)
        arena_give_up();
    block->size = size;
    block->is_shared = is_shared;
    block->previous = arena->blocks;
    arena->blocks = block;
    arena->total += size;

    block->older = newest_block;
    block->newer = NO_BLOCK;
    newest_block = ~(uintptr_t)block;
    if (block->older != NO_BLOCK)
        block_at(block->older)->newer = newest_block;
    return block->cells;
}

void arena_free_block(Arena *arena, ArenaBlock *block)
{
    if (block->older != NO_BLOCK)
        block_at(block->older)->newer = block->newer;
    *(block->newer == NO_BLOCK ? &newest_block : &block_at(block->newer)->older) = block->older;
    arena->total -= block->size;
    if (block->is_mapped)
        munmap(block, HUGE_PAGE_SIZE);
    else
        free(block);
}

/* Holes. */

static size_t list_of(size_t size)
{
    return 63 - (size_t)__builtin_clzll(size);
}

void arena_add_hole(Arena *arena, char *start, size_t size)
{
    if (size == 0)
        return;
    ArenaCell *hole = (ArenaCell *)start;
    *hole = (ArenaCell){.size = (uint32_t)size, .is_hole = true};
    hole->words[0] = arena->holes[list_of(size)];
    arena->holes[list_of(size)] = hole;
}

void arena_close_next(Arena *arena)
{
    arena_add_hole(arena, arena->next, arena->left);
    arena->next = NULL;
    arena->left = 0;
}

/* One of the smallest that have this size, or NULL. */
static ArenaCell *take_hole(Arena *arena, size_t size)
{
    for (size_t list = list_of(size); list < ARENA_HOLE_LISTS; list++) {
        ArenaCell *hole = arena->holes[list];
        if (hole && hole->size >= size) {
            arena->holes[list] = hole->words[0];
            hole->words[0] = NULL;
            /* Most holes are used up at once, and none is in the cache. */
            __builtin_prefetch(arena->holes[list], 1);
            return hole;
        }
    }
    return NULL;
}

/* Cells. */

/* Room for a cell that does not fit at `next`. */
static char *find_room(Arena *arena, size_t size)
{
    ArenaCell *hole = take_hole(arena, size);
    size_t block_size = arena->total < HUGE_FROM ? MAX_OF(arena->total, BLOCK_SIZE_MIN) : HUGE_BLOCK_SIZE;
    if (!hole && size > block_size / 2)
        return add_block(arena, size, false);
    size_t room = hole ? hole->size : block_size;
    char *start = hole ? (char *)hole : add_block(arena, block_size, true);

    size_t taken = size;
    if (size <= SMALL_CELL_SIZE_MAX) {
        taken = MIN_OF(room, STRETCH_SIZE_MAX);
        arena_close_next(arena);
        arena->next = start + size;
        arena->left = taken - size;
    }
    arena_add_hole(arena, start + taken, room - taken);
    return start;
}

void *arena_alloc(Run *run, size_t count, size_t size)
{
    Arena *arena = &run->arena;
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > ARENA_SIZE_MAX)
        arena_give_up();
    bytes += sizeof(ArenaCell);

    char *start;
    if (ARENA_IS_SANITIZED) {
        /* AddressSanitizer sees an overrun, or a use after a collection, only if the block is the cell. */
        start = add_block(arena, bytes, false);
    } else {
        bytes = (bytes + ARENA_ALIGNMENT - 1) & ~(ARENA_ALIGNMENT - 1);
        if (bytes <= arena->left) {
            start = arena->next;
            arena->next += bytes;
            arena->left -= bytes;
        } else {
            start = find_room(arena, bytes);
        }
    }
    arena->used += bytes;
    ArenaCell *cell = (ArenaCell *)start;
    *cell = (ArenaCell){.size = (uint32_t)bytes};
    return cell->words;
}

void arena_done(Arena *arena)
{
    while (arena->blocks) {
        ArenaBlock *block = arena->blocks;
        arena->blocks = block->previous;
        arena_free_block(arena, block);
    }
    *arena = (Arena){0};
}

void *vec_make_room(Run *run, void *items, size_t count, size_t *capacity, size_t size)
{
    if (items && count < *capacity)
        return items;
    *capacity = MAX_OF(2 * count, 4);
    void *larger = arena_alloc(run, *capacity, size);
    if (items)
        memcpy(larger, items, count * size);
    return larger;
}
