#include "base/io.h"
#include "base/log.h"
#include "base/map.h"
#include "base/path.h"
#include "base/secrets.h"
#include "base/suggest.h"
#include "base/utf8.h"
#include "unit.h"

#include <sys/mman.h>
#include <unistd.h>

static void map_keeps_order_and_replaces(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
    Map map = {0};
    static int marks[1000];
    for (int round = 0; round < 2; round++)
        for (int i = 0; i < 1000; i++)
            map_set(&run, &map, str_format(&run, "key%d", i), round ? &marks[i] : NULL);
    assert_int_equal(map.count, 1000);
    assert_str(&run, map.items[777].key, "key777");
    assert_ptr_equal(map_get(&map, STR("key31")), &marks[31]);
    assert_false(map_has(&map, STR("key1000")));
}

static void strings_split_and_parse(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
    StrList fields = str_split(&run, STR(",a,,b,"), STR(","));
    assert_str(&run, str_join(&run, &fields, STR("|")), "|a||b|");
    assert_int_equal(str_find_last(STR("a::b::c"), STR("::")), 4);
    assert_int_equal(str_find_last(STR("a"), STR("::")), STR_NOT_FOUND);

    int64_t number = 0;
    assert_true(str_to_int(STR("-0640"), 8, &number));
    assert_int_equal(number, -416);
    assert_false(str_to_int(STR("9223372036854775808"), 10, &number));
    assert_false(str_to_int(STR("1\0"), 10, &number));
    assert_false(str_to_int(STR(" 1"), 10, &number));
}

static void paths_normalize(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
    assert_str(&run, path_normalize(&run, STR("//a/./b/../c/")), "/a/c");
    assert_str(&run, path_normalize(&run, STR("/../..")), "/");
    assert_str(&run, path_normalize(&run, STR("a/../../b")), "../b");
    assert_str(&run, path_parent(STR("/a")), "/");
    assert_str(&run, path_parent(STR("/a//b/")), "/a");
    assert_true(path_is_within(STR("/a/b"), STR("/a")));
    assert_true(path_is_within(STR("/a"), STR("/")));
    assert_false(path_is_within(STR("/ab"), STR("/a")));
}

static void invalid_bytes_count_as_characters(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
    assert_int_equal(utf8_length(STR("é\xFF€😀")), 4);
    assert_false(utf8_is_valid(STR("\xC0\x80")));
    assert_false(utf8_is_valid(STR("\xED\xA0\x80")));
    assert_str(&run, utf8_repair(&run, STR("é\xE2\x82😀")), "é\uFFFD\uFFFD😀");
}

static void overlapping_secrets_are_masked_whole(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
    secrets_add(&run, STR("abcdef"));
    secrets_add(&run, STR("defghi\n"));
    secrets_add(&run, STR("-----BEGIN-----\nline of a key\n}"));
    /* As one constant of this program, the text would count as its own words. */
    Str text = str_format(&run, "<%s%s> {%s}", "abcde", "fghi", "line of a key");
    assert_str(&run, secrets_mask(&run, text), "<[redacted]> {[redacted]}");
    secrets_add(&run, STR("act"));
    assert_str(&run, secrets_mask(&run, secrets_mask(&run, STR("a fact"))), "a f[redacted]");
}

static void quoted_secrets_are_masked(UNUSED void **state)
{
    static const char *const spellings[] = {
        "it's \"a\\b$\tc",
        "it'\\''s \"a\\b$\tc",
        "it'\"'\"'s \"a\\b$\tc",
        "it''s \"a\\b$\tc",
        "it's \\\"a\\\\b\\$\\tc",
        "it\\'s\\ \\\"a\\\\b\\$\\\tc",
        "it%27s%20%22a%5Cb%24%09c",
        "*100%25",
        "%2A100%25",
        "\\u00e9t\\u0026\\ud83d\\ude00",
        "\\xE9t&\\U0001F600",
    };
    AUTO_RUN Run run = {0};
    secrets_add(&run, str_from(spellings[0]));
    secrets_add(&run, STR("*100%25"));
    secrets_add(&run, STR("*100%"));
    secrets_add(&run, STR("ét&\U0001F600"));
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        assert_str(&run, secrets_mask(&run, str_format(&run, "<%s>", spellings[i])), "<[redacted]>");
    assert_false(secrets_found_in(&run, STR("i't's \"a\\b$\tc, *100, it's")));
}

static void text_cannot_forge_a_log_line(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
    AUTO_CLOSE int fd = memfd_create("log", MFD_CLOEXEC);
    log_add_sink(&run, (LogSink){fd, LOG_AT_NOTICE, LOG_AT_ERROR});
    secrets_add(&run, STR("hunter22"));
    log_text(&run, LOG_AT_NOTICE, STR("a\nError: b\rc\033[2J\0\xC2\x85\xFF é hunter22\n"));
    log_debug(&run, "below the sink's level");

    Str written = {0};
    lseek(fd, 0, SEEK_SET);
    assert_succeeds(&run, io_read_all(&run, fd, KIB, &written));
    assert_str(&run, written, "Notice: a\n    Error: b\\rc\\x1b[2J\\x00\\xc2\\x85\\xff é [redacted]\n");
    lseek(fd, 0, SEEK_SET);
    assert_fails(&run, io_read_all(&run, fd, 10, &written), "larger than the limit of 10 bytes");
}

static void errors_show_the_innermost_place(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
    Source source = {"a.pp", STR("first\r\n\té = x\r\n")};
    error_unsupported(&run, ((SourcePos){&source, 2, 6}), "no x");
    error_wrap(&run, ((SourcePos){&source, 1, 1}), "class a");
    error_note(&run, ((SourcePos){&source, 1, 0}), "included here");
    assert_true(run.error->unsupported);
    assert_str(&run, error_render(&run, run.error),
               "a.pp:2:6: class a: no x\n2 | \té = x\n  | \t    ^\na.pp:1: included here");
    source.secret = true;
    assert_str(&run, error_render(&run, run.error), "a.pp:2:6: class a: no x\na.pp:1: included here");
}

static void only_near_names_are_suggested(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
    Suggestion near = {.typed = STR("mdoe")}, far = {.typed = STR("colour")};
    const char *names[] = {"code", "mode", "owner"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        suggest_consider(&near, str_from(names[i]));
        suggest_consider(&far, str_from(names[i]));
    }
    assert_string_equal(suggest_text(&run, &near), "; did you mean 'mode'?");
    assert_string_equal(suggest_text(&run, &far), "");
}

static int recurse(Run *run)
{
    volatile char frame[1024] = {0};
    TRY(run_check_stack(run, NO_POS));
    return frame[0] ? 0 : recurse(run) + frame[1];
}

static void endless_recursion_is_an_error(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
    assert_fails(&run, recurse(&run), "too deep");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(map_keeps_order_and_replaces),
        cmocka_unit_test(strings_split_and_parse),
        cmocka_unit_test(paths_normalize),
        cmocka_unit_test(invalid_bytes_count_as_characters),
        cmocka_unit_test(overlapping_secrets_are_masked_whole),
        cmocka_unit_test(quoted_secrets_are_masked),
        cmocka_unit_test(text_cannot_forge_a_log_line),
        cmocka_unit_test(errors_show_the_innermost_place),
        cmocka_unit_test(only_near_names_are_suggested),
        cmocka_unit_test(endless_recursion_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
