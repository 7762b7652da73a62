/* cmocka, with the headers that it needs first, and assertions on our strings and errors. */
#pragma once

#include "../fuzz/scratch.h"
#include "base/run.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* Tests write files by relative names, so each program works in a new folder, wherever it is started. */
__attribute__((constructor)) static void unit_enter_scratch(void)
{
    if (chdir(scratch_folder()) < 0)
        abort();
}

#define assert_str(run, actual, expected) assert_string_equal(str_c((run), (actual)), (expected))

#define assert_succeeds(run, call)                                                                           \
    do {                                                                                                     \
        if ((call) < 0)                                                                                      \
            fail_msg("%s", error_line((run), (run)->error).ptr);                                             \
    } while (0)

/* The call fails, and its error's line holds `part`. */
#define assert_fails(run, call, part)                                                                        \
    do {                                                                                                     \
        assert_int_equal((call), -1);                                                                        \
        Str line_ = error_line((run), error_take(run));                                                      \
        if (!str_contains(line_, str_from(part)))                                                            \
            fail_msg("'%s' lacks '%s'", line_.ptr, (part));                                                  \
    } while (0)
