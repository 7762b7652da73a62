#include "request/origin.h"
#include "unit.h"

static void test_the_text_of_format_1_is_read_into_fields(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
    static const struct {
        const char *text;
        Origin origin;
    } cases[] = {
        {"/data", {.path = "/data"}},
        {"(none)", {0}},
        {"(none) (with host w-1)", {.host = "w-1"}},
        {"/data (with host )", {.path = "/data", .host = ""}},
        {"/data (with the modules of /a:/b)", {.path = "/data", .modules = "/a:/b"}},
        {"/data (with host w-1, personality worker, the facts of f (1).json, the modules of /m)",
         {.path = "/data",
          .host = "w-1",
          .personality = "worker",
          .facts_file = "f (1).json",
          .modules = "/m"}},
        {"/data (with certificates)", {.path = "/data (with certificates)"}},
        {"/data (with keys) (with personality worker)",
         {.path = "/data (with keys)", .personality = "worker"}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Origin read = origin_from_format_1(&run, str_from(cases[i].text));
        assert_true(str_equal(origin_pack(&run, read), origin_pack(&run, cases[i].origin)));
        assert_string_equal(origin_text(&run, cases[i].origin), cases[i].text);
    }
}

static void test_origins_that_read_alike_are_told_apart(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
    Origin folder = {.path = "/data (with host w-1)"}, option = {.path = "/data", .host = "w-1"};
    assert_string_equal(origin_text(&run, folder), origin_text(&run, option));
    assert_false(origin_is_same(&run, folder, option));
    assert_false(origin_is_same(&run, (Origin){.path = "/data"}, (Origin){.path = "/data", .host = ""}));
    assert_false(origin_is_same(&run, (Origin){0}, (Origin){.path = "/data"}));
    assert_true(origin_is_same(&run, option, origin_unpack(&run, origin_pack(&run, option))));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_the_text_of_format_1_is_read_into_fields),
                                       cmocka_unit_test(test_origins_that_read_alike_are_told_apart)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
