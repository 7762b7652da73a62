#include "unit.h"

#include "lang/compare.h"
#include "lang/extend.h"

#define ROUNDS 1500
#define KEYS 600

/* A value, and a copy of it that shares nothing. */
typedef struct Version {
    Value shared, copied;
} Version;

typedef VEC(Version) VersionList;

static size_t roll(uint64_t *seed, size_t sides)
{
    *seed = *seed * 6364136223846793005 + 1442695040888963407;
    return (size_t)(*seed >> 33) % sides;
}

static Value key_number(Run *run, size_t number)
{
    return number % 3 ? value_string(str_format(run, "%c%zu", number % 2 ? 'k' : 'K', number / 2))
                      : value_integer((int64_t)number);
}

/* Mostly the newest, so that chains grow long, and sometimes branch. */
static Version choose(uint64_t *seed, const VersionList *versions)
{
    size_t back =
        roll(seed, 12) ? 0 : roll(seed, roll(seed, 8) ? MIN_OF(versions->count, 4) : versions->count);
    return versions->items[versions->count - 1 - back];
}

static bool has_equal(Run *run, Value collection, Value needle)
{
    if (collection.kind == VALUE_ARRAY) {
        FOR_EACH (item, collection.array)
            if (compare_equal(run, *item, needle))
                return true;
        return false;
    }
    FOR_EACH (entry, collection.hash)
        if (compare_equal(run, entry->key, needle))
            return true;
    return false;
}

static void assert_finds_alike(Run *run, uint64_t *seed, Version version)
{
    for (int i = 0; i < 3; i++) {
        Value needle = key_number(run, roll(seed, KEYS));
        assert_int_equal(compare_in(run, needle, version.shared, &(const Array *){0}),
                         has_equal(run, version.copied, needle));
    }
}

static void no_older_array_changes(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
    VersionList versions = {0};
    uint64_t seed = 1;
    size_t n_shared = 0;

    vec_push(&run, &versions, (Version){value_array(NEW(&run, Array)), value_array(NEW(&run, Array))});
    for (size_t round = 0; round < ROUNDS; round++) {
        Version base = choose(&seed, &versions);
        Array more = {0}, *copied = (Array *)value_flatten(&run, base.copied);
        for (size_t count = roll(&seed, 4); count; count--) {
            Value key = key_number(&run, roll(&seed, KEYS));
            vec_push(&run, &more, roll(&seed, 9) ? key : roll(&seed, 40) ? UNDEF : value_float(3));
            vec_push(&run, copied, more.items[more.count - 1]);
        }
        const Array *sum = array_extended(&run, base.shared.array, &more);
        n_shared += sum->items == base.shared.array->items;
        vec_push(&run, &versions, (Version){value_array(sum), value_array(copied)});
        assert_finds_alike(&run, &seed, choose(&seed, &versions));

        /* As an arrow adds to an attribute. */
        Array pushed = *base.shared.array;
        if (sum->items == pushed.items)
            vec_push(&run, &pushed, value_text("pushed"));
    }
    FOR_EACH (version, &versions)
        assert_true(value_identical(version->shared, version->copied));
    assert_true(n_shared > ROUNDS / 2);
}

static void assert_same_hash(Run *run, const Hash *hash, const Hash *expected)
{
    assert_int_equal(hash->count, expected->count);
    for (size_t i = 0; i < expected->count; i++) {
        assert_true(value_identical(hash->items[i].key, expected->items[i].key));
        assert_true(value_identical(*hash_get(hash, expected->items[i].key), expected->items[i].value));
    }
    for (size_t number = 0; number < KEYS; number += 7)
        assert_int_equal(!hash_get(hash, key_number(run, number)),
                         !hash_get(expected, key_number(run, number)));
}

static void no_older_hash_changes(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
    VersionList versions = {0};
    uint64_t seed = 2;
    size_t n_shared = 0, n_keys = 0;

    vec_push(&run, &versions, (Version){value_hash(NEW(&run, Hash)), value_hash(NEW(&run, Hash))});
    for (size_t round = 0; round < ROUNDS / 3; round++) {
        Version base = choose(&seed, &versions);
        Hash more = {0}, *copied = hash_copy(&run, base.copied.hash);
        for (size_t count = roll(&seed, 3); count; count--)
            hash_set(&run, &more, key_number(&run, roll(&seed, 15) ? n_keys++ : roll(&seed, n_keys + 1)),
                     value_integer((int64_t)round));
        FOR_EACH (entry, &more)
            hash_set(&run, copied, entry->key, entry->value);
        const Hash *sum = hash_extended(&run, base.shared.hash, &more);
        n_shared += sum->items == base.shared.hash->items;
        vec_push(&run, &versions, (Version){value_hash(sum), value_hash(copied)});
        assert_finds_alike(&run, &seed, choose(&seed, &versions));
    }
    FOR_EACH (version, &versions) {
        Hash *changed = hash_copy(&run, version->shared.hash),
             *expected = hash_copy(&run, version->copied.hash);
        for (size_t number = 0; (version - versions.items) % 10 == 0 && number < KEYS; number++) {
            hash_set(&run, changed, key_number(&run, number), UNDEF);
            hash_set(&run, expected, key_number(&run, number), UNDEF);
        }
        assert_same_hash(&run, changed, expected);
    }
    FOR_EACH (version, &versions)
        assert_same_hash(&run, version->shared.hash, version->copied.hash);
    assert_true(n_shared > ROUNDS / 6);
}

/* Its index would otherwise fill up with what the longer hash has. */
static void a_copy_of_an_older_hash_has_only_its_own_slots(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
    const Hash *hash = NEW(&run, Hash);

    for (size_t number = 0; number < KEYS; number++) {
        Hash more = {0};
        hash_set(&run, &more, value_integer((int64_t)number), UNDEF);
        const Hash *longer = hash_extended(&run, hash, &more), *copy = hash_copy(&run, hash);
        size_t position;
        for (size_t cursor = 0; hash_index_next(&copy->index, number, &cursor, &position);)
            assert_true(position < copy->count);
        hash = longer;
    }
}

static void only_lookups_are_noted_as_missed(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
    MissedKeys missed = {.run = &run};
    const Hash *first = &(Hash){.missed = &missed}, *hash = first, *older = NULL;

    for (size_t number = 0; number < 100; number++) {
        Hash more = {0};
        hash_set_text(&run, &more, text_format(&run, "k%zu", number), UNDEF);
        older = hash;
        hash = hash_extended(&run, hash, &more);
    }
    assert_non_null(hash_get_text(hash, "k99"));
    assert_int_equal(missed.keys.count, 0);
    assert_null(hash_get_text(older, "k99"));
    assert_null(hash_get_text(hash, "other"));
    assert_int_equal(missed.keys.count, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_older_array_changes),
        cmocka_unit_test(no_older_hash_changes),
        cmocka_unit_test(a_copy_of_an_older_hash_has_only_its_own_slots),
        cmocka_unit_test(only_lookups_are_noted_as_missed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
