/* A collection keeps all that can be reached, and frees the rest. What the tests know of their allocations is
 * in memory from malloc, where it keeps nothing. */
#include "base/arena_layout.h"
#include "base/map.h"
#include "unit.h"

#include <sys/wait.h>

#if ARENA_IS_SANITIZED
#include <sanitizer/asan_interface.h>
#endif

#define NOINLINE __attribute__((noinline))
#define EDGES 3
#define ROOTS 32
#define ROUNDS ((size_t)40)
#define MADE_IN_A_ROUND 400
#define OBJECTS (ROUNDS * MADE_IN_A_ROUND)

/* Old pointers on the stack would keep what a test means to hold in one way only. */
NOINLINE __attribute__((no_sanitize_address)) static void wipe_stack(void)
{
    char below[64 * KIB];
    explicit_bzero(below, sizeof below);
}

static bool is_filled(const char *bytes, size_t size, char with)
{
    return size == 0 || (bytes[0] == with && memcmp(bytes, bytes + 1, size - 1) == 0);
}

/* A random graph. */

typedef struct Object {
    const char *edges[EDGES];
    char filling[];
} Object;

typedef struct Model {
    Object *object;
    size_t size;
    size_t edges[EDGES]; /* Objects count from 1. */
    const char *pointers[EDGES];
    size_t reached_in;
} Model;

typedef struct Graph {
    Run *run;
    unsigned seed;
    Model *models;
    size_t count;
    size_t roots[ROOTS];
    const char *root_pointers[ROOTS];
    size_t *usable, usable_count; /* Reached in the last round, or made since. */
} Graph;

static size_t pick(Graph *graph, size_t choices)
{
    return (size_t)rand_r(&graph->seed) % choices;
}

static char filling_of(size_t number)
{
    return (char)(1 + number % 255);
}

/* To its start, its end, or anywhere between. */
static const char *point_at(Graph *graph, size_t number)
{
    const Model *model = &graph->models[number];
    size_t offsets[] = {0, model->size, pick(graph, model->size)};
    return (const char *)model->object + offsets[pick(graph, COUNT_OF(offsets))];
}

static void add_object(Graph *graph)
{
    size_t most = pick(graph, 1000) == 0 ? 3 * MIB : pick(graph, 30) == 0 ? 40 * KIB : 100;
    size_t number = ++graph->count, size = sizeof(Object) + pick(graph, most);
    Object *object = arena_alloc(graph->run, size, 1);
    assert_int_equal((uintptr_t)object % ARENA_ALIGNMENT, 0);
    assert_true(is_filled((const char *)object, size, 0));
    memset(object->filling, filling_of(number), size - sizeof(Object));
    graph->models[number] = (Model){.object = object, .size = size};
    graph->usable[graph->usable_count++] = number;
}

NOINLINE static void change_graph(Graph *graph)
{
    for (size_t i = 0; i < MADE_IN_A_ROUND; i++)
        add_object(graph);
    for (size_t i = 0, changes = 2 * graph->usable_count; i < changes; i++) {
        Model *from = &graph->models[graph->usable[pick(graph, graph->usable_count)]];
        size_t edge = pick(graph, EDGES), to = graph->usable[pick(graph, graph->usable_count)];
        from->edges[edge] = pick(graph, 4) ? to : 0;
        from->object->edges[edge] = from->pointers[edge] = from->edges[edge] ? point_at(graph, to) : NULL;
    }
    for (size_t i = 0; i < ROOTS; i++) {
        graph->roots[i] = graph->usable[pick(graph, graph->usable_count)];
        graph->root_pointers[i] = point_at(graph, graph->roots[i]);
    }
}

static void reach(Graph *graph, size_t number, size_t round)
{
    if (number && graph->models[number].reached_in != round) {
        graph->models[number].reached_in = round;
        graph->usable[graph->usable_count++] = number;
    }
}

/* Gives how many of the objects that were usable can no longer be reached. */
NOINLINE static size_t check_graph(Graph *graph, size_t round)
{
    size_t before = graph->usable_count;
    graph->usable_count = 0;
    for (size_t i = 0; i < ROOTS; i++)
        reach(graph, graph->roots[i], round);
    for (size_t i = 0; i < graph->usable_count; i++) {
        const Model *model = &graph->models[graph->usable[i]];
        assert_memory_equal(model->object->edges, model->pointers, sizeof model->pointers);
        assert_true(
            is_filled(model->object->filling, model->size - sizeof(Object), filling_of(graph->usable[i])));
        for (size_t edge = 0; edge < EDGES; edge++)
            reach(graph, model->edges[edge], round);
    }
    return before - graph->usable_count;
}

static void a_random_graph_stays_whole(UNUSED void **state)
{
    for (unsigned seed = 1; seed <= 2; seed++) {
        AUTO_RUN Run run = {0};
        Graph graph = {.run = &run,
                       .seed = seed,
                       .models = calloc(OBJECTS + 1, sizeof(Model)),
                       .usable = calloc(OBJECTS, sizeof(size_t))};
        size_t dropped = 0;
        for (size_t round = 1; round <= ROUNDS; round++) {
            change_graph(&graph);
            wipe_stack();
            arena_collect(&run);
            dropped += check_graph(&graph, round);
        }
        assert_true(graph.usable_count > MADE_IN_A_ROUND / 2 && dropped > OBJECTS / 2);
        assert_true(run.arena.freed > run.arena.used);
        free(graph.models);
        free(graph.usable);
    }
}

/* Roots. */

#define TEXT "AGENT_KEPT=by one root alone"

static const char *volatile in_static_data;

NOINLINE static void make_text(Run *run, const char *volatile *ret_text)
{
    *ret_text = str_copy(run, STR(TEXT)).ptr;
}

NOINLINE static void make_hidden_roots(Run *run, Map *map, const char **known)
{
    make_text(run, &known[0]);
    putenv((char *)known[0]);
    make_text(run, &known[1]);
    map_set(run, map, map_address_key(run, known[1]), NULL);
    (void)error_set(run, NO_POS, TEXT);
}

static void each_kind_of_root_keeps(UNUSED void **state)
{
    Run *run = calloc(1, sizeof *run);
    AUTO_RUN Run other = {0};
    const char *on_stack, **in_other_arena = NEW(&other, const char *), **known = calloc(2, sizeof *known);
    Map map = {0};
    make_text(run, &on_stack);
    make_text(run, &in_static_data);
    make_text(run, in_other_arena);
    make_hidden_roots(run, &map, known);
    wipe_stack();
    arena_collect(run);

    assert_string_equal(on_stack, TEXT);
    assert_string_equal(in_static_data, TEXT);
    assert_string_equal(known[0], TEXT);
    assert_string_equal(known[1], TEXT);
    assert_string_equal(*in_other_arena, TEXT);
    assert_string_equal(run->error->message, TEXT);
    unsetenv("AGENT_KEPT");
    run_done(run);
    free(run);
    free(known);
}

/* There are more of these than any processor keeps in registers across a call. */
#define FOR_TWELVE(DO) DO(a) DO(b) DO(c) DO(d) DO(e) DO(f) DO(g) DO(h) DO(i) DO(j) DO(k) DO(l)

static void registers_keep(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
#define MAKE(name) const char *name = str_copy(&run, STR(#name)).ptr;
#define CHECK(name) assert_string_equal(name, #name);
    FOR_TWELVE(MAKE)
    wipe_stack();
    arena_collect(&run);
    FOR_TWELVE(CHECK)
}

/* Freeing. */

typedef struct Link {
    struct Link *next;
} Link;

NOINLINE static void make_circles(Run *run, Link **circles, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        circles[i] = NEW(run, Link);
        circles[i]->next = NEW(run, Link);
        circles[i]->next->next = circles[i];
    }
}

/* A few may stay, for what is left in registers. */
static void what_is_out_of_reach_is_freed(UNUSED void **state)
{
    enum { COUNT = 1000, STRAYS = 20 };
    AUTO_RUN Run run = {0};
    Link **circles = calloc(COUNT, sizeof(Link *));
    make_circles(&run, circles, COUNT);
    size_t used = run.arena.used;
    wipe_stack();
    arena_collect(&run);
    assert_true(run.arena.used <= used / COUNT * STRAYS);
    assert_int_equal(run.arena.used + run.arena.freed, used);
#if ARENA_IS_SANITIZED
    size_t poisoned = 0;
    for (size_t i = 0; i < COUNT; i++)
        poisoned += __asan_address_is_poisoned(circles[i]) != 0;
    assert_true(poisoned >= COUNT - STRAYS);
#endif
    free(circles);
}

static void a_long_chain_needs_no_stack(UNUSED void **state)
{
    enum { LENGTH = 100000 };
    AUTO_RUN Run run = {0};
    Link *chain = NULL;
    for (size_t i = 0; i < LENGTH; i++) {
        Link *link = NEW(&run, Link);
        link->next = chain;
        chain = link;
    }
    arena_collect(&run);
    size_t length = 0;
    for (; chain; chain = chain->next)
        length++;
    assert_int_equal(length, LENGTH);
}

/* As in a `reduce`: no round's garbage fits where that of an earlier one was. */
static void small_things_that_last_do_not_cut_up_the_room(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
    Link *chain = NULL;
    size_t most = 0;
    for (size_t size = KIB; size < 400 * KIB; size += 256) {
        ARENA_KEEP(arena_alloc(&run, size, 1));
        Link *link = NEW(&run, Link);
        link->next = chain;
        chain = link;
        arena_safe_point(&run);
        most = MAX_OF(most, run.arena.total);
    }
    ARENA_KEEP(chain);
    assert_true(run.arena.freed > 200 * MIB && most < 48 * MIB);
}

/* It keeps half of what it makes. The sanitized build's first collections are not counted. */
static void a_run_that_keeps_much_is_collected_seldom(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
    VEC(void *) kept = {0};
    size_t collections = 0;
    for (size_t made = 0; made < 100 * MIB; made += MIB) {
        uint64_t freed = run.arena.freed;
        vec_push(&run, &kept, arena_alloc(&run, MIB / 2, 1));
        ARENA_KEEP(arena_alloc(&run, MIB / 2, 1));
        arena_safe_point(&run);
        collections += made > 16 * MIB && run.arena.freed > freed;
    }
    ARENA_KEEP(kept.items);
    assert_int_equal(collections, 1);
}

/* The limit. Memory that is never touched costs nothing. */

static void only_what_is_live_meets_the_limit(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
    for (size_t made = 0; made < ARENA_SIZE_MAX + 256 * MIB; made += 64 * MIB) {
        ARENA_KEEP(arena_alloc(&run, 64, MIB));
        wipe_stack();
        arena_safe_point(&run);
    }

    int ends[2], status;
    assert_int_equal(pipe(ends), 0);
    if (fork() == 0) {
        dup2(ends[1], STDERR_FILENO);
        for (size_t i = 0; i < 2; i++)
            ARENA_KEEP(arena_alloc(&run, 1, ARENA_SIZE_MAX / 2));
        _exit(0);
    }
    close(ends[1]);
    char said[100] = {0};
    assert_true(wait(&status) > 0 && WIFEXITED(status) && WEXITSTATUS(status) == 1);
    assert_true(read(ends[0], said, sizeof said - 1) > 0);
    assert_string_equal(said, "Error: out of memory (a run may use up to 2048 MiB)\n");
    close(ends[0]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_random_graph_stays_whole),
        cmocka_unit_test(each_kind_of_root_keeps),
        cmocka_unit_test(registers_keep),
        cmocka_unit_test(what_is_out_of_reach_is_freed),
        cmocka_unit_test(a_long_chain_needs_no_stack),
        cmocka_unit_test(small_things_that_last_do_not_cut_up_the_room),
        cmocka_unit_test(a_run_that_keeps_much_is_collected_seldom),
        cmocka_unit_test(only_what_is_live_meets_the_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
