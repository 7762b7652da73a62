#include "sys/diff.h"

#include "base/map.h"
#include "sys/lines.h"

/* The search takes time and memory by the square of this. Past it, the diff is right but not the shortest. */
#define EDITS_MAX 1500

typedef struct DiffLine {
    Str whole;
    bool common; /* It has a partner on the other side. Partners come in the same order. */
} DiffLine;

typedef VEC(DiffLine) Side;
typedef VEC(DiffLine *) Candidates;

/* Old lines [old, old_end) give way to new lines [new, new_end). */
typedef struct Range {
    size_t old, old_end, new, new_end;
} Range;

typedef VEC(Range) RangeList;

static Side split_side(Run *scratch, Str content)
{
    Side side = {.capacity = lines_count(content)};
    side.items = NEW_ARRAY(scratch, DiffLine, side.capacity);
    for (Line line; lines_next(&content, &line);)
        side.items[side.count++].whole = line.whole;
    return side;
}

static bool pair_if_equal(DiffLine *old, DiffLine *new)
{
    return old->common = new->common = str_equal(old->whole, new->whole);
}

/* The lines of a side that occur on the other too. Leaving out the rest keeps a rewritten file cheap. */
static Candidates find_candidates(Run *scratch, const Side *side, const Side *other)
{
    Map present = {0};
    FOR_EACH (line, other)
        if (!line->common)
            map_set(scratch, &present, line->whole, line);
    Candidates candidates = {0};
    FOR_EACH (line, side)
        if (!line->common && map_has(&present, line->whole))
            vec_push(scratch, &candidates, line);
    return candidates;
}

/* Myers' algorithm. Row d of `reach` tells how far into the old lines d edits get: entry i is for the paths
 * with i deletions and d - i insertions. Is entry i best reached by an insertion? */
static bool ends_in_insertion(int *const *reach, int d, int i)
{
    return i == 0 || (i < d && reach[d - 1][i - 1] < reach[d - 1][i]);
}

static int start_of_run(int *const *reach, int d, int i)
{
    if (d == 0)
        return 0;
    return ends_in_insertion(reach, d, i) ? reach[d - 1][i] : reach[d - 1][i - 1] + 1;
}

static void pair_along_path(const Candidates *old, const Candidates *new, int *const *reach, int d, int i)
{
    for (; d >= 0; d--) {
        for (int x = start_of_run(reach, d, i); x < reach[d][i]; x++)
            pair_if_equal(old->items[x], new->items[x + d - 2 * i]);
        if (d > 0 && !ends_in_insertion(reach, d, i))
            i--;
    }
}

static void pair_candidates(Run *scratch, const Candidates *old, const Candidates *new)
{
    int n_old = (int)old->count, n_new = (int)new->count;
    if (n_old == 0 || n_new == 0)
        return;
    int **reach = NEW_ARRAY(scratch, int *, EDITS_MAX);
    for (int d = 0; d < EDITS_MAX; d++) {
        reach[d] = NEW_ARRAY(scratch, int, (size_t)d + 1);
        for (int i = 0; i <= d; i++) {
            int x = start_of_run(reach, d, i), y = x + d - 2 * i;
            for (; x < n_old && y < n_new && str_equal(old->items[x]->whole, new->items[y]->whole); y++)
                x++;
            reach[d][i] = x;
            if (x >= n_old && y >= n_new) {
                pair_along_path(old, new, reach, d, i);
                return;
            }
        }
    }
}

static void pair_lines(Run *scratch, Side *old, Side *new)
{
    size_t shorter = MIN_OF(old->count, new->count), head = 0;
    while (head < shorter && pair_if_equal(&old->items[head], &new->items[head]))
        head++;
    for (size_t tail = 1; head + tail <= shorter; tail++)
        if (!pair_if_equal(&old->items[old->count - tail], &new->items[new->count - tail]))
            break;
    Candidates old_candidates = find_candidates(scratch, old, new);
    Candidates new_candidates = find_candidates(scratch, new, old);
    pair_candidates(scratch, &old_candidates, &new_candidates);
}

/* The changed stretches, joined where their context would touch. */
static RangeList find_hunks(Run *scratch, const Side *old, const Side *new)
{
    RangeList hunks = {0};
    for (size_t x = 0, y = 0; x < old->count || y < new->count; x++, y++) {
        Range range = {.old = x, .new = y};
        while (x < old->count && !old->items[x].common)
            x++;
        while (y < new->count && !new->items[y].common)
            y++;
        if (x == range.old && y == range.new)
            continue;
        if (hunks.count == 0 || range.old - hunks.items[hunks.count - 1].old_end > 2 * DIFF_CONTEXT_LINES)
            vec_push(scratch, &hunks, range);
        hunks.items[hunks.count - 1].old_end = x;
        hunks.items[hunks.count - 1].new_end = y;
    }
    return hunks;
}

static void print_span(Buf *out, char sign, size_t start, size_t end)
{
    buf_printf(out, " %c%zu", sign, start == end ? start : start + 1);
    if (end - start != 1)
        buf_printf(out, ",%zu", end - start);
}

static void print_line(Buf *out, char sign, Str whole)
{
    buf_add_char(out, sign);
    buf_add(out, whole);
    if (!str_ends_with(whole, STR("\n")))
        buf_add_text(out, "\n\\ No newline at end of file\n");
}

static void print_hunk(Buf *out, const Side *old, const Side *new, Range hunk, size_t lines_above)
{
    size_t above = MIN_OF(DIFF_CONTEXT_LINES, hunk.old),
           below = MIN_OF(DIFF_CONTEXT_LINES, old->count - hunk.old_end);
    size_t x = hunk.old - above, x_end = hunk.old_end + below;
    size_t y = hunk.new - above, y_end = hunk.new_end + below;
    buf_add_text(out, "@@");
    print_span(out, '-', lines_above + x, lines_above + x_end);
    print_span(out, '+', lines_above + y, lines_above + y_end);
    buf_add_text(out, " @@\n");
    while (x < x_end || y < y_end) {
        if (x < x_end && !old->items[x].common) {
            print_line(out, '-', old->items[x++].whole);
        } else if (y < y_end && !new->items[y].common) {
            print_line(out, '+', new->items[y++].whole);
        } else {
            print_line(out, ' ', old->items[x++].whole);
            y++;
        }
    }
}

Str diff_unified(Run *run, const char *old_label, Str old_content, const char *new_label, Str new_content)
{
    return diff_unified_part(run, old_label, old_content, new_label, new_content, 0);
}

Str diff_unified_part(Run *run, const char *old_label, Str old_content, const char *new_label,
                      Str new_content, size_t lines_above)
{
    if (str_equal(old_content, new_content))
        return (Str){0};
    if (str_has_nul(old_content) || str_has_nul(new_content))
        return str_format(run, "Binary files %s and %s differ\n", old_label, new_label);
    if (old_content.len > DIFF_SIZE_MAX || new_content.len > DIFF_SIZE_MAX)
        return str_format(run, "Files %s and %s differ, and are too large to show\n", old_label, new_label);

    AUTO_RUN Run scratch = {0};
    Side old = split_side(&scratch, old_content), new = split_side(&scratch, new_content);
    pair_lines(&scratch, &old, &new);
    RangeList hunks = find_hunks(&scratch, &old, &new);
    Buf out = {.run = run};
    buf_printf(&out, "--- %s\n+++ %s\n", old_label, new_label);
    FOR_EACH (hunk, &hunks)
        print_hunk(&out, &old, &new, *hunk, lines_above);
    return buf_str(&out);
}
