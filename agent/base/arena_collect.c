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
 * What must stay true:
 *   - It runs only at a safe point, so code with none beneath it may hand the arena's memory to a library.
 *   - Nothing moves, and no other arena changes.
 *   - Between two collections the arena grows by a share of what the first had to read, or near the limit by
 *     GROWTH_NEAR_LIMIT. So their time is linear in what is allocated. */
#include "base/arena_layout.h"
#include "base/run.h"

#include <assert.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The growth that calls for a collection: at least GROWTH_MIN, and the arenas' size over GROWTH_DIVISOR.
 * The sanitized build collects often, so that every test looks for memory that is freed too soon. */
#if defined(COLLECT_AT_EVERY_SAFE_POINT)
#define GROWTH_MIN ((size_t)0)
#define GROWTH_DIVISOR SIZE_MAX
#elif ARENA_IS_SANITIZED
#define GROWTH_MIN (64 * KIB)
#define GROWTH_DIVISOR 2
#else
#define GROWTH_MIN (16 * MIB)
#define GROWTH_DIVISOR 1
#endif
#define GROWTH_NEAR_LIMIT (ARENA_SIZE_MAX / 16)

/* The roots have the sanitizer's guards in them, and the checks would take most of a collection's time. */
#if ARENA_IS_SANITIZED
#include <sanitizer/asan_interface.h>
#define UNCHECKED __attribute__((no_sanitize("address", "undefined")))
#else
#define UNCHECKED
#endif

#define WORD_BITS 64

typedef uintptr_t __attribute__((may_alias)) Word;

/* Where the C library found the stack when the program started. */
extern void *stack_start __asm__("__libc_stack_end");

/* The addresses that lead into one block. */
typedef struct Span {
    uintptr_t first, last;
    ArenaBlock *block;
    uint64_t *starts; /* Of a shared block: for each ARENA_ALIGNMENT bytes, whether a cell starts there. */
} Span;

/* Its memory is from malloc, and so is no root. */
typedef struct Marker {
    Span *spans; /* In the order of their addresses. */
    size_t span_count;
    ArenaCell **pending; /* Marked, and not yet read. */
    size_t pending_count, pending_capacity;
    size_t live;
} Marker;

static void *or_give_up(void *memory)
{
    if (!memory)
        arena_give_up();
    return memory;
}

/* From an address to its cell. */

static uint64_t *find_starts(const ArenaBlock *block)
{
    uint64_t *starts = or_give_up(calloc(block->size / ARENA_ALIGNMENT / WORD_BITS + 1, sizeof *starts));
    for (size_t at = 0; at < block->size;) {
        size_t size = ((const ArenaCell *)(block->cells + at))->size, bit = at / ARENA_ALIGNMENT;
        assert(size > 0 && size % ARENA_ALIGNMENT == 0 && size <= block->size - at);
        starts[bit / WORD_BITS] |= (uint64_t)1 << bit % WORD_BITS;
        at += size;
    }
    return starts;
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
    marker->spans = or_give_up(calloc(count, sizeof(Span)));
    for (ArenaBlock *block = arena->blocks; block; block = block->previous) {
        block->is_collected = true;
        marker->spans[marker->span_count++] = (Span){.first = (uintptr_t)block->cells + sizeof(ArenaCell),
                                                     .last = (uintptr_t)block->cells + block->size,
                                                     .block = block,
                                                     .starts = block->is_shared ? find_starts(block) : NULL};
    }
    qsort(marker->spans, count, sizeof(Span), compare_spans);
}

/* NULL if there is none. The address is not below the first span. */
UNCHECKED static ArenaCell *cell_at(const Marker *marker, uintptr_t address)
{
    const Span *span = marker->spans;
    for (size_t count = marker->span_count; count > 1; count -= count / 2)
        span += span[count / 2].first <= address ? count / 2 : 0;
    if (address > span->last)
        return NULL;
    if (!span->starts)
        return (ArenaCell *)span->block->cells;

    /* Counted from the first allocation, a cell's head belongs to the cell before, whose end it is. */
    size_t bit = (address - span->first) / ARENA_ALIGNMENT, word = bit / WORD_BITS;
    uint64_t starts = span->starts[word] & UINT64_MAX >> (WORD_BITS - 1 - bit % WORD_BITS);
    while (!starts)
        starts = span->starts[--word];
    bit = word * WORD_BITS + WORD_BITS - 1 - (size_t)__builtin_clzll(starts);
    return (ArenaCell *)(span->block->cells + bit * ARENA_ALIGNMENT);
}

/* Marking. */

UNCHECKED static void mark_cell(Marker *marker, ArenaCell *cell)
{
    if (!cell || cell->is_hole || cell->is_marked)
        return;
    cell->is_marked = true;
    marker->live += cell->size;
    if (marker->pending_count == marker->pending_capacity) {
        marker->pending_capacity = MAX_OF(2 * marker->pending_capacity, KIB);
        marker->pending = or_give_up(reallocarray(marker->pending, marker->pending_capacity, sizeof(void *)));
    }
    marker->pending[marker->pending_count++] = cell;
}

UNCHECKED static void mark_range(Marker *marker, const void *start, size_t size)
{
    uintptr_t lowest = marker->spans[0].first, width = marker->spans[marker->span_count - 1].last - lowest;
    size_t skipped = MIN_OF(-(uintptr_t)start % sizeof(Word), size);
    const Word *words = (const Word *)((const char *)start + skipped);
    for (size_t i = 0, count = (size - skipped) / sizeof(Word); i < count; i++)
        if (words[i] - lowest <= width)
            mark_cell(marker, cell_at(marker, words[i]));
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

/* Garbage is left no more than half of the room below the limit, so that the limit is one on what is live. */
static size_t growth_allowed(size_t live, size_t other_arenas)
{
    size_t growth = MAX_OF((live + other_arenas) / GROWTH_DIVISOR, GROWTH_MIN);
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
    while (marker.pending_count > 0) {
        const ArenaCell *cell = marker.pending[--marker.pending_count];
        mark_range(&marker, cell->words, cell->size - sizeof *cell);
    }

    for (size_t i = 0; i < marker.span_count; i++)
        free(marker.spans[i].starts);
    free(marker.spans);
    free(marker.pending);
    arena->freed += arena->used - marker.live;
    arena->used = marker.live;
    arena->due_at = marker.live + growth_allowed(marker.live, other_arenas);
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
    if (run->arena.used > (run->arena.due_at ?: GROWTH_MIN))
        arena_collect(run);
}
