/* Properties of Hiera's merges, over seeded random data. */
#include "hiera/merge.h"
#include "lang/format.h"
#include "unit.h"

#include <stdlib.h>

#define ROUNDS 500
#define LEVELS 3
#define DEPTH 3

static const char *const words[] = {"a", "b", "c", "d", "e"};

static size_t roll(unsigned *seed, size_t sides)
{
    return (size_t)rand_r(seed) % sides;
}

static Value random_word(unsigned *seed)
{
    return value_text(words[roll(seed, COUNT_OF(words))]);
}

static Value random_list(Run *run, unsigned *seed)
{
    Array *list = NEW(run, Array);
    for (size_t count = roll(seed, 5); count > 0; count--)
        vec_push(run, list, random_word(seed));
    return value_array(list);
}

/* A key decides the shape of its value, so that levels agree on it. */
static Value random_map(Run *run, unsigned *seed, int depth)
{
    Hash *map = NEW(run, Hash);
    for (size_t count = roll(seed, 5); count > 0; count--) {
        Value key = random_word(seed);
        char letter = key.string.ptr[0];
        hash_set(run, map, key,
                 letter <= 'b' && depth > 0 ? random_map(run, seed, depth - 1)
                 : letter == 'c'            ? random_list(run, seed)
                                            : value_integer((int64_t)roll(seed, 100)));
    }
    return value_hash(map);
}

static Value merge_all(Run *run, Strategy strategy, const Value *levels, size_t count)
{
    Merger merger = {&strategy, count};
    for (size_t i = 0; i < count; i++) {
        Str before, after;
        assert_succeeds(run, format_text(run, levels[i], &before));
        assert_succeeds(run, merger_add(run, &merger, levels[i]));
        assert_succeeds(run, format_text(run, levels[i], &after));
        assert_true(str_equal(before, after));
    }
    return merger.value;
}

static size_t occurrences(const Array *list, Value item)
{
    size_t count = 0;
    FOR_EACH (other, list)
        count += value_identical(*other, item);
    return count;
}

static void unique_has_each_item_once_highest_first(UNUSED void **state)
{
    for (unsigned round = 0, seed = 1; round < ROUNDS; round++) {
        AUTO_RUN Run run = {0};
        Value levels[LEVELS];
        Array expected = {0};
        for (size_t i = 0; i < LEVELS; i++) {
            levels[i] = random_list(&run, &seed);
            FOR_EACH (item, levels[i].array)
                if (occurrences(&expected, *item) == 0)
                    vec_push(&run, &expected, *item);
        }
        assert_true(value_identical(merge_all(&run, (Strategy){MERGE_UNIQUE}, levels, LEVELS),
                                    value_array(&expected)));
    }
}

static void hash_takes_each_key_whole_from_the_highest(UNUSED void **state)
{
    for (unsigned round = 0, seed = 2; round < ROUNDS; round++) {
        AUTO_RUN Run run = {0};
        Value levels[LEVELS];
        Hash expected = {0};
        for (size_t i = LEVELS; i-- > 0;) {
            levels[i] = random_map(&run, &seed, DEPTH);
            FOR_EACH (entry, levels[i].hash)
                hash_set(&run, &expected, entry->key, entry->value);
        }
        assert_true(
            value_identical(merge_all(&run, (Strategy){MERGE_HASH}, levels, LEVELS), value_hash(&expected)));
        assert_true(value_identical(merge_all(&run, (Strategy){MERGE_FIRST}, levels, LEVELS), levels[0]));
    }
}

/* All that `part` has is in `whole`; its scalars too, if it `wins`. */
static void assert_holds(Value whole, Value part, bool wins)
{
    assert_int_equal(whole.kind, part.kind);
    if (part.kind == VALUE_HASH) {
        FOR_EACH (entry, part.hash) {
            const Value *found = hash_get(whole.hash, entry->key);
            assert_holds(found ? *found : UNDEF, entry->value, wins);
        }
    } else if (part.kind == VALUE_ARRAY) {
        FOR_EACH (item, part.array)
            assert_true(occurrences(whole.array, *item) > 0);
    } else if (wins) {
        assert_true(value_identical(whole, part));
    }
}

static void deep_loses_nothing_and_the_highest_scalar_wins(UNUSED void **state)
{
    for (unsigned round = 0, seed = 3; round < ROUNDS; round++) {
        AUTO_RUN Run run = {0};
        Value levels[LEVELS];
        for (size_t i = 0; i < LEVELS; i++)
            levels[i] = random_map(&run, &seed, DEPTH);
        Value merged = merge_all(&run, (Strategy){MERGE_DEEP}, levels, LEVELS);
        for (size_t i = 0; i < LEVELS; i++)
            assert_holds(merged, levels[i], i == 0);
        assert_holds(merged, merge_all(&run, (Strategy){MERGE_DEEP}, (Value[]){merged, levels[1]}, 2), true);
    }
}

static void a_knockout_removes_its_item_and_sorting_sorts(UNUSED void **state)
{
    for (unsigned round = 0, seed = 4; round < ROUNDS; round++) {
        AUTO_RUN Run run = {0};
        Value lower = random_list(&run, &seed), victim = random_word(&seed);
        Value knockout = value_string(str_concat(&run, STR("--"), victim.string));
        Value levels[] = {value_array(value_flatten(&run, knockout)), lower};
        Strategy strategy = {MERGE_DEEP, STR("--"), .sort_merged_arrays = true};

        Array expected = {0};
        for (size_t i = 0; i < COUNT_OF(words); i++)
            if (occurrences(lower.array, value_text(words[i])) > 0 && !str_is(victim.string, words[i]))
                vec_push(&run, &expected, value_text(words[i]));
        assert_true(value_identical(merge_all(&run, strategy, levels, 2), value_array(&expected)));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(unique_has_each_item_once_highest_first),
        cmocka_unit_test(hash_takes_each_key_whole_from_the_highest),
        cmocka_unit_test(deep_loses_nothing_and_the_highest_scalar_wins),
        cmocka_unit_test(a_knockout_removes_its_item_and_sorting_sorts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
