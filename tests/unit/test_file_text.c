/* Modes, diffs and INI editing: examples, and seeded properties. */
#include "base/buf.h"
#include "base/io.h"
#include "sys/diff.h"
#include "sys/ini.h"
#include "sys/mode.h"
#include "sys/spawn.h"
#include "unit.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

static unsigned seed;

static size_t below(size_t limit)
{
    return (size_t)rand_r(&seed) % limit;
}

static void write_file(const char *path, Str text)
{
    FILE *file = fopen(path, "we");
    assert_non_null(file);
    assert_int_equal(fwrite(text.ptr, 1, text.len, file), text.len);
    assert_int_equal(fclose(file), 0);
}

static void modes_are_checked(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
    static const char *const good[] = {"0", "644", "0644", "04755", "u=rw,go=", "+x", "g=u-w", "a+X"};
    static const char *const bad[] = {"",  "888",  "17777", "0x1ff", " 644", "rw",
                                      "u", "u+r,", "u+q",   "a-X",   "-644"};
    for (size_t i = 0; i < COUNT_OF(good); i++)
        assert_succeeds(&run, mode_check(&run, str_from(good[i])));
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_fails(&run, mode_check(&run, str_from(bad[i])), "invalid mode");
}

static void every_octal_mode_reads_back(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
    for (mode_t mode = 0; mode <= MODE_BITS; mode++) {
        Str text = str_from(mode_text(&run, mode));
        mode_t searchable = mode | (mode & 0400 ? 0100 : 0) | (mode & 040 ? 010 : 0) | (mode & 04 ? 01 : 0);
        assert_int_equal(mode_apply(text, ~mode, false), mode);
        assert_int_equal(mode_apply(text, ~mode, true), searchable);
    }
}

/* Where Puppet's clauses and chmod's agree: with a class named, and of r, w and x alone. */
static void clauses_agree_with_chmod(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
    static const char *const classes[] = {"u", "g", "o", "a", "ug", "go"};
    static const char *const rights[] = {"", "r", "w", "x", "rw", "rx", "rwx"};
    seed = 1;
    write_file("mode", STR(""));
    for (int round = 0; round < 100; round++) {
        Buf text = {.run = &run};
        for (size_t left = 1 + below(3); left > 0; left--) {
            buf_printf(&text, "%s%s", text.len ? "," : "", classes[below(COUNT_OF(classes))]);
            for (size_t actions = 1 + below(2); actions > 0; actions--)
                buf_printf(&text, "%c%s", "+-="[below(3)], rights[below(COUNT_OF(rights))]);
        }
        mode_t start = (mode_t)below(01000);
        struct stat status;
        assert_int_equal(chmod("mode", start), 0);
        assert_succeeds(&run, mode_check(&run, buf_str(&text)));
        assert_succeeds(
            &run,
            spawn_check(&run, &(Command){.argv = ARGV(&run, "chmod", buf_str(&text).ptr, "mode")}, NULL));
        assert_int_equal(stat("mode", &status), 0);
        assert_int_equal(mode_apply(buf_str(&text), start, false), status.st_mode & MODE_BITS);
    }
}

static void diffs_look_like_those_of_diff(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
    assert_str(&run, diff_unified(&run, "a", STR("x\n"), "b", STR("x\n")), "");
    assert_str(&run, diff_unified(&run, "a", STR("x\n"), "b", STR("")), "--- a\n+++ b\n@@ -1 +0,0 @@\n-x\n");
    assert_str(&run, diff_unified(&run, "a", STR("x"), "b", STR("x\n")),
               "--- a\n+++ b\n@@ -1 +1 @@\n-x\n\\ No newline at end of file\n+x\n");
    assert_str(&run,
               diff_unified(&run, "a", STR("a\n1\n2\n3\n4\n5\n6\n7\nb\n"), "b", STR("1\n2\n3\n4\n5\n6\n7\n")),
               "--- a\n+++ b\n@@ -1,4 +1,3 @@\n-a\n 1\n 2\n 3\n@@ -6,4 +5,3 @@\n 5\n 6\n 7\n-b\n");
    assert_str(&run, diff_unified(&run, "a", STR("\0"), "b", STR("x")), "Binary files a and b differ\n");
    Buf large = {.run = &run};
    buf_add_repeated(&large, 'x', DIFF_SIZE_MAX + 1);
    assert_true(str_contains(diff_unified(&run, "a", STR(""), "b", buf_str(&large)), STR("too large")));
}

static Str random_lines(Run *run, size_t count, size_t kinds)
{
    Buf text = {.run = run};
    for (size_t i = 0; i < count; i++)
        buf_printf(&text, "%zu\n", below(kinds));
    buf_add_text(&text, below(4) ? "" : "end");
    return buf_str(&text);
}

static size_t count_edits(Str diff)
{
    size_t count = 0;
    for (Str line; str_next_line(&diff, &line);)
        count += str_starts_with(line, STR("+")) || str_starts_with(line, STR("-"));
    return count;
}

static void diffs_are_shortest_and_patch_accepts_them(UNUSED void **state)
{
    seed = 1;
    for (int round = 0; round < 60; round++) {
        AUTO_RUN Run run = {0};
        /* The last is past the limit of the search for the shortest. */
        bool large = round == 59;
        size_t kinds = large ? 1000 : 2 + below(12);
        Str old = random_lines(&run, large ? 3000 : below(40), kinds),
            new = random_lines(&run, large ? 3000 : below(40), kinds);
        Str patched, diff = diff_unified(&run, "old", old, "new", new);
        write_file("old", old);
        write_file("new", new);
        Command reference = {.argv = ARGV(&run, "diff", "--minimal", "-u", "old", "new"),
                             .capture = CAPTURE_STDOUT};
        CommandResult result;
        assert_succeeds(&run, spawn_run(&run, &reference, &result));
        assert_true(large || count_edits(diff) == count_edits(result.data));
        assert_succeeds(
            &run,
            spawn_check(&run, &(Command){.argv = ARGV(&run, "patch", "-F0", "old"), .input = diff}, NULL));
        assert_succeeds(&run, io_read_file(&run, "old", MIB, &patched));
        assert_true(str_equal(patched, new));
    }
}

static void openstack_lists(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
    IniSyntax syntax = ini_syntax(INI_OPENSTACK);
    Str text = STR("[a]\n#c = 0\nk=1\nk=2\nk=3\n\n[b]\n"), a = STR("a"), k = STR("k");
    StrList values = str_split(&run, STR("3 4 1"), STR(" "));
    assert_str(&run, ini_set_list(&run, &syntax, text, a, k, &values), "[a]\n#c = 0\nk=1\nk=4\nk=3\n\n[b]\n");
    assert_str(&run, ini_set(&run, &syntax, text, a, k, STR("2")), "[a]\n#c = 0\nk=2\n\n[b]\n");
    assert_str(&run, ini_remove(&run, &syntax, text, a, k, &values), "[a]\n#c = 0\nk=2\n\n[b]\n");
    assert_str(&run, ini_set(&run, &syntax, text, a, STR("c"), k),
               "[a]\n#c = 0\nc=k\nk=1\nk=2\nk=3\n\n[b]\n");
    assert_str(&run, ini_set(&run, &syntax, text, a, STR("n"), k),
               "[a]\n#c = 0\nk=1\nk=2\nk=3\n\nn=k\n[b]\n");
    assert_str(&run, ini_set(&run, &syntax, STR("x=1"), a, k, k), "x=1\n[a]\nk=k\n");
    assert_str(&run, ini_remove(&run, &syntax, STR("[a]\nk=1\n"), a, k, NULL), "[a]\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(modes_are_checked),
        cmocka_unit_test(every_octal_mode_reads_back),
        cmocka_unit_test(clauses_agree_with_chmod),
        cmocka_unit_test(diffs_look_like_those_of_diff),
        cmocka_unit_test(diffs_are_shortest_and_patch_accepts_them),
        cmocka_unit_test(openstack_lists),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
