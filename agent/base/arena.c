#include "base/arena.h"
#include "base/run.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define ALIGNMENT ((size_t)16)
#define BLOCK_SIZE_MIN (16 * KIB)
#define HUGE_PAGE_SIZE (2 * MIB)
#define HUGE_BLOCK_SIZE (HUGE_PAGE_SIZE - sizeof(ArenaBlock))
/* A run that has used this much goes on in huge pages, which spares it a fault for every 4 KiB. */
#define HUGE_FROM MIB

/* AddressSanitizer sees an overrun only at the end of a block, so there each allocation gets its own. */
#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#define SHARE_BLOCKS false
#endif
#endif
#ifndef SHARE_BLOCKS
#define SHARE_BLOCKS true
#endif

typedef struct ArenaBlock {
    struct ArenaBlock *previous;
    bool mapped;
    _Alignas(ALIGNMENT) char bytes[];
} ArenaBlock;

__attribute__((noreturn)) static void give_up(void)
{
    dprintf(STDERR_FILENO, "Error: out of memory (a run may use up to %zu MiB)\n", ARENA_SIZE_MAX / MIB);
    _exit(1);
}

/* Where the kernel has no huge page to give, these are ordinary pages. */
static ArenaBlock *map_huge_block(void)
{
    ArenaBlock *block =
        mmap(NULL, HUGE_PAGE_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (block == MAP_FAILED)
        return NULL;
    madvise(block, HUGE_PAGE_SIZE, MADV_HUGEPAGE);
    block->mapped = true;
    return block;
}

static char *add_block(Arena *arena, size_t size)
{
    if (size > ARENA_SIZE_MAX - arena->total)
        give_up();
    ArenaBlock *block = size == HUGE_BLOCK_SIZE ? map_huge_block() : calloc(1, sizeof *block + size);
    if (!block)
        give_up();
    block->previous = arena->blocks;
    arena->blocks = block;
    arena->total += size;
    return block->bytes;
}

void *arena_alloc(Run *run, size_t count, size_t size)
{
    Arena *arena = &run->arena;
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > ARENA_SIZE_MAX)
        give_up();
    if (!SHARE_BLOCKS)
        return add_block(arena, bytes);

    bytes = (MAX_OF(bytes, 1) + ALIGNMENT - 1) & ~(ALIGNMENT - 1);
    if (bytes > arena->left) {
        size_t block_size = arena->total < HUGE_FROM ? MAX_OF(arena->total, BLOCK_SIZE_MIN) : HUGE_BLOCK_SIZE;
        if (bytes > block_size / 2)
            return add_block(arena, bytes);
        arena->next = add_block(arena, block_size);
        arena->left = block_size;
    }
    char *memory = arena->next;
    arena->next += bytes;
    arena->left -= bytes;
    return memory;
}

void arena_done(Arena *arena)
{
    while (arena->blocks) {
        ArenaBlock *block = arena->blocks;
        arena->blocks = block->previous;
        if (block->mapped)
            munmap(block, HUGE_PAGE_SIZE);
        else
            free(block);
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
