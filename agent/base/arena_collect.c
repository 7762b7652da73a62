/* Frees what nothing points to in a run's arena: a conservative mark and sweep.
 *
 * Every aligned word counts as a pointer. The roots are the registers, the stack, static data, the
 * environment, the run, and the whole of every other arena in the process. From those it marks each cell that
 * a word points into, or to the end of, and goes on with that cell's words. It then zeroes the other cells
 * and joins them into holes. A number that looks like an address can only keep too much.
 *
 * Debian's libgc marks in the same way, but only in a heap of its own. Each run would have to load it and
 * allocate from it, no run could free its memory at once, and AddressSanitizer would see no error in it.
 * Here a small run never collects, and the sanitizer sees each cell that is freed.
 *
 * To look for memory that is freed too soon, define COLLECT_AT_EVERY_SAFE_POINT and run any test:
 *     make SANITIZE=1 -W agent/base/arena_collect.c CPPFLAGS=-DCOLLECT_AT_EVERY_SAFE_POINT
 *
 * What must stay true:
 *   - It runs only at a safe point, so code with none beneath it may hand the arena's memory to a library.
 *   - Nothing moves, and no other arena changes.
 *   - Between two collections the arena grows by at least what the first had to read, or near the limit by
 *     GROWTH_NEAR_LIMIT. So their time is linear in what is allocated. */
#include "base/arena_layout.h"
#include "base/run.h"

#include <assert.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define GROWTH_MIN (32 * MIB)
#define GROWTH_FACTOR 3
#define KEEPING_GROWTH_FACTOR 7
#define GROWTH_NEAR_LIMIT (ARENA_SIZE_MAX / 16)
#define SANITIZED_GROWTH_MIN (64 * KIB)
#define SANITIZED_UP_TO (4 * MIB)

/* The roots have the sanitizer's guards in them, and the checks would take most of a collection's time. */
#if ARENA_IS_SANITIZED
#include <sanitizer/asan_interface.h>
#define UNCHECKED __attribute__((no_sanitize("address", "undefined")))
#else
#define UNCHECKED
#endif

#define WORD_BITS 64
/* Most of the time would go to waiting for memory, so cells are fetched this many before they are read. */
#define FETCH_AHEAD 12
#define CACHE_LINE_SIZE 64

typedef uintptr_t __attribute__((may_alias)) Word;

/* Where the C library found the stack when the program started. */
extern void *stack_start __asm__("__libc_stack_end");

/* A bit for each ARENA_ALIGNMENT bytes of a shared block. */
typedef struct Bits {
    uint64_t starts; /* A cell starts here. */
    uint64_t found;  /* Something points into that cell. */
} Bits;

/* The addresses that lead into one block. */
typedef struct Span {
    uintptr_t first, last;
    ArenaBlock *block;
    Bits *bits; /* NULL if the block is one cell. */
} Span;

/* Its memory is from malloc, and so is no root. */
typedef struct Marker {
    Span *spans; /* In the order of their addresses. */
    size_t span_count;
    ArenaCell **found; /* Each cell that something points into, once. */
    size_t found_count, found_capacity;
} Marker;

static void *or_give_up(void *memory)
{
    if (!memory)
        arena_give_up();
    return memory;
}

/* From an address to its cell. */

static Bits *find_starts(const ArenaBlock *block)
{
    Bits *bits = or_give_up(calloc(block->size / ARENA_ALIGNMENT / WORD_BITS + 1, sizeof *bits));
    for (size_t at = 0; at < block->size;) {
        size_t size = ((const ArenaCell *)(block->cells + at))->size, bit = at / ARENA_ALIGNMENT;
        assert(size > 0 && size % ARENA_ALIGNMENT == 0 && size <= block->size - at);
        bits[bit / WORD_BITS].starts |= (uint64_t)1 << bit % WORD_BITS;
        at += size;
    }
    return bits;
}

UNCHECKED static int compare_spans(const void *a, const void *b)
{
    uintptr_t first = ((const Span *)a)->first, second = ((const Span *)b)->first;
    return (first > second) - (first < second);
}

static void list_spans(Marker *marker, const Arena *arena)
{
    size_t count = 0;
    for (const ArenaBlock *block = arena->blocks; block; block = block->previous)
        count++;
    assert(count > 0);
    marker->spans = or_give_up(calloc(count, sizeof(Span)));
    for (ArenaBlock *block = arena->blocks; block; block = block->previous) {
        block->is_collected = true;
        marker->spans[marker->span_count++] = (Span){.first = (uintptr_t)block->cells + sizeof(ArenaCell),
                                                     .last = (uintptr_t)block->cells + block->size,
                                                     .block = block,
                                                     .bits = block->is_shared ? find_starts(block) : NULL};
    }
    qsort(marker->spans, count, sizeof(Span), compare_spans);
}

/* NULL if there is none, or if it was found before. The address is not below the first span. */
UNCHECKED static ArenaCell *find_new_cell(const Marker *marker, uintptr_t address)
{
    const Span *span = marker->spans;
    for (size_t count = marker->span_count; count > 1; count -= count / 2)
        span += span[count / 2].first <= address ? count / 2 : 0;
    if (address > span->last)
        return NULL;
    if (!span->bits) {
        ArenaCell *cell = (ArenaCell *)span->block->cells;
        if (cell->is_marked)
            return NULL;
        cell->is_marked = true;
        return cell;
    }

    /* Counted from the first allocation, a cell's head belongs to the cell before, whose end it is. */
    size_t bit = (address - span->first) / ARENA_ALIGNMENT, word = bit / WORD_BITS;
    uint64_t starts = span->bits[word].starts & UINT64_MAX >> (WORD_BITS - 1 - bit % WORD_BITS);
    while (!starts)
        starts = span->bits[--word].starts;
    bit = WORD_BITS - 1 - (size_t)__builtin_clzll(starts);
    if (span->bits[word].found >> bit & 1)
        return NULL;
    span->bits[word].found |= (uint64_t)1 << bit;
    return (ArenaCell *)(span->block->cells + (word * WORD_BITS + bit) * ARENA_ALIGNMENT);
}

/* Marking. */

UNCHECKED static void note_address(Marker *marker, uintptr_t address)
{
    ArenaCell *cell = find_new_cell(marker, address);
    if (!cell)
        return;
    if (marker->found_count == marker->found_capacity) {
        marker->found_capacity = MAX_OF(2 * marker->found_capacity, KIB);
        marker->found = or_give_up(reallocarray(marker->found, marker->found_capacity, sizeof(void *)));
    }
    marker->found[marker->found_count++] = cell;
}

UNCHECKED static void mark_range(Marker *marker, const void *start, size_t size)
{
    uintptr_t lowest = marker->spans[0].first, width = marker->spans[marker->span_count - 1].last - lowest;
    size_t skipped = MIN_OF(-(uintptr_t)start % sizeof(Word), size);
    const Word *words = (const Word *)((const char *)start + skipped);
    for (size_t i = 0, count = (size - skipped) / sizeof(Word); i < count; i++)
        if (words[i] - lowest <= width)
            note_address(marker, words[i]);
}

/* The frames of all its callers, with the registers that they have saved. */
UNCHECKED __attribute__((noinline)) static void mark_stack(Marker *marker)
{
    const char *here = __builtin_frame_address(0);
    size_t size = (uintptr_t)stack_start - (uintptr_t)here;
    mark_range(marker, here, size);
#if ARENA_IS_SANITIZED
    /* To find uses after a return, the sanitizer keeps variables in frames of its own. */
    void *fake_stack = __asan_get_current_fake_stack(), *start, *end;
    for (size_t i = 0; fake_stack && i < size / sizeof(void *); i++)
        if (__asan_addr_is_in_fake_stack(fake_stack, ((void *const *)here)[i], &start, &end))
            mark_range(marker, start, (size_t)((char *)end - (char *)start));
#endif
}

static int mark_static_data(struct dl_phdr_info *object, UNUSED size_t size, void *marker)
{
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        const void *start = (const void *)(object->dlpi_addr + segment->p_vaddr);
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_W)
            mark_range(marker, start, segment->p_memsz);
    }
    return 0;
}

/* Gives their size. */
static size_t mark_other_arenas(Marker *marker)
{
    size_t size = 0;
    for (const ArenaBlock *block = NULL; (block = arena_next_block(block));) {
        if (!block->is_collected) {
            mark_range(marker, block->cells, block->size);
            size += block->size;
        }
    }
    return size;
}

/* Reads the cells that were found, and so finds more. Gives the size of them all. */
UNCHECKED static size_t mark_cells(Marker *marker)
{
    size_t live = 0;
    for (size_t i = 0; i < marker->found_count; i++) {
        if (i + FETCH_AHEAD < marker->found_count) {
            __builtin_prefetch(marker->found[i + FETCH_AHEAD]);
            __builtin_prefetch((const char *)marker->found[i + FETCH_AHEAD] + CACHE_LINE_SIZE);
        }
        ArenaCell *cell = marker->found[i];
        if (cell->is_hole)
            continue;
        cell->is_marked = true;
        live += cell->size;
        mark_range(marker, cell->words, cell->size - sizeof *cell);
    }
    return live;
}

/* Sweeping. */

static bool has_marked_cell(const ArenaBlock *block)
{
    const ArenaCell *cell;
    for (size_t at = 0; at < block->size; at += cell->size)
        if ((cell = (const ArenaCell *)(block->cells + at))->is_marked)
            return true;
    return false;
}

static void sweep_block(Arena *arena, ArenaBlock *block)
{
    char *hole = block->cells, *end = block->cells + block->size;
    for (char *at = hole; at < end;) {
        ArenaCell *cell = (ArenaCell *)at;
        size_t size = cell->size;
        if (cell->is_marked) {
            cell->is_marked = false;
            arena_add_hole(arena, hole, (size_t)(at - hole));
            hole = at + size;
        } else {
            memset(at, 0, cell->is_hole ? ARENA_ALIGNMENT : size);
        }
        at += size;
    }
    arena_add_hole(arena, hole, (size_t)(end - hole));
    block->is_collected = false;
}

/* An empty shared block stays if it will be needed before the next collection. */
static void sweep(Arena *arena)
{
    memset(arena->holes, 0, sizeof arena->holes);
    size_t wanted = MIN_OF(arena->due_at, arena->used + GROWTH_NEAR_LIMIT);
    for (ArenaBlock **link = &arena->blocks, *block; (block = *link);) {
        if ((block->is_shared && arena->total - block->size < wanted) || has_marked_cell(block)) {
            sweep_block(arena, block);
            link = &block->previous;
        } else {
            *link = block->previous;
            arena_free_block(arena, block);
        }
    }
}

/* The growth that calls for the next collection. */
static size_t growth_allowed(const Arena *arena, size_t other_arenas)
{
#ifdef COLLECT_AT_EVERY_SAFE_POINT
    return 0;
#endif
    size_t live = arena->used;
    /* Where a third of all that was made is still live, there is much to read and little to free. */
    size_t factor = live >= arena->freed / 2 ? KEEPING_GROWTH_FACTOR : GROWTH_FACTOR;
    size_t growth = MAX_OF(factor * live + other_arenas, GROWTH_MIN);
    /* The sanitized build collects small runs too, so that most tests look for what is freed too soon. */
    if (ARENA_IS_SANITIZED && live + arena->freed < SANITIZED_UP_TO)
        return MAX_OF(live + arena->freed, SANITIZED_GROWTH_MIN);
    /* Garbage gets half of the room that is left, so that the limit is one on what is live. */
    return MIN_OF(growth, MAX_OF((ARENA_SIZE_MAX - live) / 2, GROWTH_NEAR_LIMIT));
}

__attribute__((noinline)) static void collect(Run *run)
{
    Arena *arena = &run->arena;
    Marker marker = {0};
    assert(gettid() == getpid());
    arena_close_next(arena);
    list_spans(&marker, arena);

    mark_stack(&marker);
    mark_range(&marker, run, sizeof *run);
    dl_iterate_phdr(mark_static_data, &marker);
    for (char **setting = environ; setting && *setting; setting++)
        mark_range(&marker, setting, sizeof *setting);
    size_t other_arenas = mark_other_arenas(&marker);
    size_t live = mark_cells(&marker);

    for (size_t i = 0; i < marker.span_count; i++)
        free(marker.spans[i].bits);
    free(marker.spans);
    free(marker.found);
    arena->freed += arena->used - live;
    arena->used = live;
    arena->due_at = live + growth_allowed(arena, other_arenas);
    sweep(arena);
}

__attribute__((noinline)) void arena_collect(Run *run)
{
    /* This puts the callers' registers in this frame, which has to outlast the call. */
    __builtin_unwind_init();
    if (run->arena.blocks)
        collect(run);
    ARENA_KEEP(run);
}

void arena_safe_point(Run *run)
{
    if (!run->arena.due_at)
        run->arena.due_at = growth_allowed(&(Arena){0}, 0);
    if (run->arena.used > run->arena.due_at)
        arena_collect(run);
}
