/* The spawner and the shell provider. */
#include "unit.h"

#include "base/buf.h"
#include "base/io.h"
#include "base/secrets.h"
#include "sys/shell.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void test_plain_commands(UNUSED void **state)
{
    static const char *const plain[] = {"ls", " pgrep  -f x", "dd if=a", "./a=b", "echo 50%"};
    static const char *const other[] = {"",   "umask 077", "A=b ls", "ls *", "a\nb",
                                        "if", "ls ~",      ". f",    "a #b", "a\r"};
    for (size_t i = 0; i < COUNT_OF(plain); i++)
        assert_true(shell_is_plain(str_from(plain[i])));
    for (size_t i = 0; i < COUNT_OF(other); i++)
        assert_false(shell_is_plain(str_from(other[i])));
}

static void test_programs_of_a_script(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
    static const char *const cases[][2] = {
        {"umask 077; a x | b && ! c 2>&1 >d; a", "a b c"},
        {"if a; then X=$(n m) b 'x; y'; fi # c\n\"/bin/d\" \\\n e", "a b /bin/d"},
        {"f() { a; }; f; $b; ./c; list=(x y)", "a"},
        {"for x in y z; do a &>b; done", "a"},
        {"a <<END\nb\nEND", "a"},
        {"a; . library; b", "a"},
        {"a; export PATH=/x; b", "a"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        StrList programs = shell_programs(&run, (Shell){0}, str_from(cases[i][0]));
        assert_str(&run, str_join(&run, &programs, STR(" ")), cases[i][1]);
    }
}

static void test_quoted_text_reads_back(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
    static const char alphabet[] = "a '\"\\$`;*~#=!\n\t{\xc3";
    unsigned seed = 1;
    TextList argv = ARGV(&run, "printf", "%s|");
    Buf expected = {.run = &run};
    for (size_t i = 0; i < 500; i++) {
        Buf word = {.run = &run};
        for (int size = rand_r(&seed) % 6; size > 0; size--)
            buf_add_char(&word, alphabet[(size_t)rand_r(&seed) % (sizeof alphabet - 1)]);
        vec_push(&run, &argv, buf_str(&word).ptr);
        buf_printf(&expected, "%s|", buf_str(&word).ptr);
    }
    Command command = {.capture = CAPTURE_STDOUT};
    CommandResult result;
    assert_succeeds(&run, shell_prepare(&run, (Shell){0}, shell_join(&run, &argv), &command));
    assert_succeeds(&run, spawn_check(&run, &command, &result));
    assert_str(&run, result.data, buf_str(&expected).ptr);
}

static void test_input_and_both_streams(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
    Buf input = {.run = &run};
    buf_add_repeated(&input, '\0', 2 * SPAWN_OUTPUT_MAX);
    Command command = {.argv = ARGV(&run, "sh", "-c", "cat; echo \"$A${B-}\" >&2; exit 3"),
                       .environment = ARGV(&run, "A=1", "B=2", "A=3", "B"),
                       .input = buf_str(&input),
                       .capture = CAPTURE_STDOUT};
    CommandResult result;
    assert_succeeds(&run, spawn_run(&run, &command, &result));
    assert_int_equal(result.exit_code, 3);
    assert_true(str_equal(result.data, command.input));
    assert_str(&run, result.output, "3\n");
}

static void test_what_cannot_start(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
    assert_int_equal(spawn_check(&run, &(Command){.argv = ARGV(&run, "no-such-program")}, NULL), -1);
    assert_int_equal(error_take(&run)->errnum, ENOENT);
    assert_fails(&run, spawn_check(&run, &(Command){.argv = ARGV(&run, "/etc/passwd")}, NULL),
                 "Permission denied");
    assert_fails(&run, spawn_check(&run, &(Command){.argv = ARGV(&run, "true"), .cwd = "/absent"}, NULL),
                 "'/absent'");
    assert_fails(&run, spawn_check(&run, &(Command){.argv = ARGV(&run, "true"), .user = "no-one"}, NULL),
                 "no user");
    assert_fails(&run, spawn_check(&run, &(Command){.argv = ARGV(&run, "sh", "-c", "kill -9 $PPID")}, NULL),
                 "killed");
    assert_succeeds(&run, spawn_check(&run, &(Command){.argv = ARGV(&run, "true")}, NULL));
}

static void test_data_is_limited(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
    Command command = {.argv = ARGV(&run, "cat", "/dev/zero"), .capture = CAPTURE_MERGED};
    assert_fails(&run, spawn_check(&run, &command, NULL), "printed more than 64 MiB");
}

static void test_a_cut_leaves_no_part_of_a_secret(UNUSED void **state)
{
    Str secret = STR("SECRETWORDS");
    for (size_t shift = 0; shift <= secret.len + 1; shift++) {
        AUTO_RUN Run run = {0};
        secrets_add(&run, secret);
        Buf input = {.run = &run};
        while (input.len < 2 * SPAWN_OUTPUT_MAX)
            buf_printf(&input, "%s-", secret.ptr);
        buf_add_repeated(&input, '-', shift);
        CommandResult result;
        assert_succeeds(
            &run,
            spawn_check(&run, &(Command){.argv = ARGV(&run, "cat"), .input = buf_str(&input)}, &result));
        assert_true(result.output_cut);
        assert_in_range(result.output.len, SPAWN_OUTPUT_MAX / 2, SPAWN_OUTPUT_MAX);
        assert_false(str_contains(result.output, STR("S")));
    }
}

static void test_a_long_lived_child(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
    int ends[2];
    assert_int_equal(pipe2(ends, O_CLOEXEC), 0);
    pid_t pid;
    Command command = {.argv = ARGV(&run, "sh", "-c", "echo hello >&3; exec sleep 100 3>&-")};
    assert_succeeds(&run, spawn_start(&run, &command, (int[]){-1, -1, -1, ends[1]}, 4, &pid));
    close(ends[1]);
    Str said;
    assert_succeeds(&run, io_read_all(&run, ends[0], KIB, &said));
    close(ends[0]);
    assert_str(&run, said, "hello\n");
    assert_true(WIFSIGNALED(spawn_reap(pid, 1)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_plain_commands),
        cmocka_unit_test(test_programs_of_a_script),
        cmocka_unit_test(test_quoted_text_reads_back),
        cmocka_unit_test(test_input_and_both_streams),
        cmocka_unit_test(test_what_cannot_start),
        cmocka_unit_test(test_data_is_limited),
        cmocka_unit_test(test_a_cut_leaves_no_part_of_a_secret),
        cmocka_unit_test(test_a_long_lived_child),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
