#include "base/secrets.h"
#include "state/requests/timings_format.h"
#include "unit.h"

static Str stored(Run *run)
{
    Timings timings;
    assert_true(timings_take(run, &timings));
    Str bytes = timings_encode(run, &timings);
    timings_stop();
    return bytes;
}

static int64_t total_of(const Timings *timings)
{
    int64_t total = 0;
    for (Phase phase = 0; phase < PHASE_COUNT; phase++)
        for (Spender spender = 0; spender < SPENDER_COUNT; spender++)
            total += timings->spent[phase][spender];
    return total;
}

static void test_a_secret_of_a_run_that_has_ended_is_masked(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
    timings_start();
    {
        AUTO_RUN Run inner = {0};
        SPAN(.kind = SPAN_CLASS, .type = STR("Account"), .name = str_copy(&inner, STR("with hunter2")));
        secrets_add(&inner, STR("hunter2"));
    }
    Timings timings;
    assert_succeeds(&run, timings_decode(&run, stored(&run), &timings));
    assert_int_equal(timings.spans.count, 1);
    assert_str(&run, timings.spans.items[0].name, "Account[with [redacted]]");
}

static void test_a_run_of_100000_steps_is_stored_within_the_limit(UNUSED void **state)
{
    enum { STEPS = 100000 };
    AUTO_RUN Run run = {0};
    char name[2 * TIMINGS_TEXT_SIZE_MAX];
    timings_start();
    for (int i = 0; i < STEPS; i++) {
        snprintf(name, sizeof name, "%-300d", i / 20);
        SPAN(.kind = SPAN_STEP, .name = str_from(name), .class = str_from(name));
        SPAN(.kind = SPAN_TOOL, .name = str_from(name));
    }
    Timings timings;
    Str bytes = stored(&run);
    assert_true(bytes.len <= TIMINGS_SIZE_MAX);
    assert_succeeds(&run, timings_decode(&run, bytes, &timings));
    assert_int_equal(timings.n_spans[SPAN_STEP], STEPS);
    assert_int_equal(total_of(&timings), timings.duration);
    assert_true(timings.spans.count >= 200 && timings.tallies.count >= 200);
}

static void nest(int depth)
{
    SPAN(.kind = SPAN_WORK, .name = STR("deep"));
    if (depth > 0)
        nest(depth - 1);
}

static void test_spans_may_nest_without_limit_and_no_part_of_a_file_is_taken_for_one(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
    Timings timings;
    assert_false(timings_take(&run, &timings));
    timings_start();
    nest(1000);
    Str bytes = stored(&run);
    assert_succeeds(&run, timings_decode(&run, bytes, &timings));
    assert_int_equal(total_of(&timings), timings.duration);
    for (size_t size = 0; size < bytes.len; size++)
        assert_fails(&run, timings_decode(&run, str_slice(bytes, 0, size), &timings), "cut short");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_secret_of_a_run_that_has_ended_is_masked),
        cmocka_unit_test(test_a_run_of_100000_steps_is_stored_within_the_limit),
        cmocka_unit_test(test_spans_may_nest_without_limit_and_no_part_of_a_file_is_taken_for_one)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
