/* Diffs. The input is two texts with a "|" between them; the diff must turn the first into the second. */
#include "sys/diff.h"
#include "sys/lines.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Copies the old lines that come before the hunk with this heading. *copied counts the old lines so far. */
static void copy_up_to(Str heading, Str *old, size_t *copied, Buf *out)
{
    char *end;
    size_t first = strtoul(heading.ptr + STR("@@ -").len, &end, 10);
    bool is_empty = end[0] == ',' && end[1] == '0';
    for (Line line; *copied + !is_empty < first && lines_next(old, &line); ++*copied)
        buf_add(out, line.whole);
}

static Str patch(Run *run, Str old, Str diff)
{
    Buf out = {.run = run};
    size_t copied = 0;
    for (Line line, old_line; lines_next(&diff, &line);) {
        char sign = line.whole.ptr[0];
        Str text = str_skip(line.whole, 1);
        if (str_starts_with(diff, STR("\\")))
            text.len--;
        if (sign == '@')
            copy_up_to(line.whole, &old, &copied, &out);
        if (sign == '+' || sign == ' ')
            buf_add(&out, text);
        if (sign == '-' || sign == ' ') {
            if (!lines_next(&old, &old_line) || !str_equal(old_line.whole, text))
                abort();
            copied++;
        }
    }
    buf_add(&out, old);
    return buf_str(&out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_RUN Run run = {0};
    Str input = {(const char *)data, size}, old, new;
    str_cut(input, STR("|"), &old, &new);
    Str diff = diff_unified(&run, "a", old, "b", new);
    if (!str_has_nul(input) && !str_equal(patch(&run, old, str_skip(diff, STR("--- a\n+++ b\n").len)), new))
        abort();
    return 0;
}
