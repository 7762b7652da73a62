/* A writer that may only remove, and paths so deep that the writer leaps over their folders. */
#include "base/io.h"
#include "base/path.h"
#include "sys/writer.h"
#include "unit.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static void test_only_removals_are_made_and_none_for_a_replacement(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
    const char *directory = path_absolute(&run, "directory"), *file = path_join(&run, directory, "file");
    NewFile forced = {.meta = FILE_META_KEEP, .force = true};
    Writer *writer = writer_new(&run, NULL);
    assert_succeeds(&run, writer_put_directory(&run, writer, directory, FILE_META_KEEP, NULL));
    assert_succeeds(&run, writer_put_file(&run, writer, file, &forced));
    assert_succeeds(&run, writer_commit(&run, writer));

    writer_allow_only_removals(writer, "no room");
    assert_fails(&run, writer_put_file(&run, writer, directory, &forced), "no room");
    assert_fails(&run, writer_force_link(&run, writer, directory, "target", FILE_META_KEEP), "no room");
    assert_fails(&run, writer_force_directory(&run, writer, file, FILE_META_KEEP, NULL), "no room");
    assert_fails(&run, writer_set_meta(&run, writer, file, FILE_META_KEEP), "no room");
    assert_succeeds(&run, writer_commit(&run, writer));
    assert_true(io_exists(file));

    assert_succeeds(&run, writer_remove_tree(&run, writer, directory));
    assert_succeeds(&run, writer_commit(&run, writer));
    assert_false(io_exists(directory));
}

static const char *below(Run *run, const char *path, int depth)
{
    while (depth-- > 0)
        path = path_join(run, path, "d");
    return path;
}

static FileState inspect(Run *run, Writer *writer, const char *path, const char *rest)
{
    FileState state;
    assert_succeeds(run,
                    writer_inspect(run, writer, text_format(run, "%s%s", path, rest), PATH_FOLLOW, &state));
    return state;
}

static void test_a_deep_path_shows_what_is_staged_on_its_way(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
    const char *top = path_absolute(&run, "deep"), *bottom = below(&run, top, 60),
               *middle = below(&run, top, 30);
    const char *file = path_join(&run, bottom, "file");
    Writer *writer = writer_new(&run, NULL);
    for (int depth = 0; depth <= 60; depth++)
        assert_succeeds(&run,
                        writer_put_directory(&run, writer, below(&run, top, depth), FILE_META_KEEP, NULL));
    assert_succeeds(&run, writer_put_file(&run, writer, file, &(NewFile){.meta = FILE_META_KEEP}));
    assert_int_equal(inspect(&run, writer, file, "").kind, FILE_REGULAR);

    assert_string_equal(inspect(&run, writer, bottom, "/../d/./file").path, file);
    assert_string_equal(inspect(&run, writer, middle, "//d/../d/..").path, middle);
    assert_int_equal(symlink(".", path_join(&run, middle, ".here")), 0);
    assert_string_equal(inspect(&run, writer, middle, "/.here").path, middle);
    assert_string_equal(
        inspect(&run, writer, below(&run, path_join(&run, middle, ".here"), 30), "/file").path, file);

    /* A new folder takes the set-group-id bit from the one that it is in. */
    assert_succeeds(&run, writer_set_meta(&run, writer, bottom, (FileMeta){META_KEEP, META_KEEP, 02755}));
    assert_succeeds(&run, writer_put_directory(&run, writer, below(&run, bottom, 1), FILE_META_KEEP, NULL));
    assert_true(inspect(&run, writer, bottom, "/d").meta.mode & S_ISGID);

    /* Another program moves a folder between two commits. */
    assert_succeeds(&run, writer_commit(&run, writer));
    assert_int_equal(rename(middle, "moved"), 0);
    assert_int_equal(inspect(&run, writer, file, "").kind, FILE_ABSENT);
    assert_succeeds(&run,
                    writer_put_link(&run, writer, middle, path_absolute(&run, "moved"), FILE_META_KEEP));
    assert_int_equal(inspect(&run, writer, file, "").kind, FILE_REGULAR);
    assert_succeeds(&run, writer_remove(&run, writer, middle));
    assert_int_equal(inspect(&run, writer, file, "").kind, FILE_ABSENT);

    assert_succeeds(&run, writer_remove_tree(&run, writer, below(&run, top, 2)));
    assert_fails(&run, writer_put_link(&run, writer, below(&run, top, 25), "x", FILE_META_KEEP),
                 "does not exist");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_only_removals_are_made_and_none_for_a_replacement),
        cmocka_unit_test(test_a_deep_path_shows_what_is_staged_on_its_way),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
