#include "sys/draft/excerpt.h"

#include "base/utf8.h"
#include "sys/diff.h"

#include <assert.h>
#include <sodium.h>

#define GAP_RANDOM_BYTES 16
/* A diff shows a change among equal lines as far down as it can. */
#define SLIDE_LINES_MAX 8

Str excerpt_gap(Run *run, const char *comment)
{
    static char token[2 * GAP_RANDOM_BYTES + 2];
    if (!token[0]) {
        unsigned char bytes[GAP_RANDOM_BYTES];
        randombytes_buf(bytes, sizeof bytes);
        sodium_bin2hex(token, sizeof token, bytes, sizeof bytes);
        token[2 * sizeof bytes] = '\n';
    }
    return str_concat(run, str_from(comment), str_from(token));
}

Excerpt *excerpt_new(Run *run, Draft *draft, DraftLines picked, const char *comment)
{
    assert(draft->has_lines);
    if (draft->first) {
        vec_push(run, &picked, draft->first);
        vec_push(run, &picked, draft->last);
    }
    draft_sort(&picked);
    Excerpt *excerpt = NEW(run, Excerpt);
    *excerpt = (Excerpt){
        .draft = draft, .version = draft->version, .lines = picked, .gap = excerpt_gap(run, comment)};
    Buf text = {.run = run};
    buf_add(&text, draft->mark);
    FOR_EACH (line, &picked) {
        assert(!(*line)->is_gone);
        if (line > picked.items && line[-1] != (*line)->previous)
            buf_add(&text, excerpt->gap);
        buf_add(&text, (*line)->line.whole);
    }
    excerpt->text = buf_str(&text);
    return excerpt;
}

static void add_splice(Run *run, ExcerptEdit *edit, DraftSplice splice)
{
    if (!draft_narrow(edit->excerpt->draft, &splice))
        return;
    splice.text = str_copy(run, splice.text);
    vec_push(run, &edit->splices, splice);
}

bool excerpt_read_edit(Run *run, const Excerpt *excerpt, Str after, ExcerptEdit *ret_edit)
{
    assert(excerpt->version == excerpt->draft->version);
    Str rest = utf8_skip_bom(after), text;
    Str token = str_slice(excerpt->gap, 0, excerpt->gap.len - 1);
    ExcerptEdit edit = {.excerpt = excerpt, .mark = str_slice(after, 0, after.len - rest.len)};
    DraftLine *above = NULL;
    FOR_EACH (line, &excerpt->lines) {
        if (line == excerpt->lines.items || line[-1] == (*line)->previous)
            continue;
        if (!str_cut(rest, token, &text, &rest) || !str_starts_with(rest, STR("\n")) ||
            (text.len > 0 && !str_ends_with(text, STR("\n"))))
            return false;
        rest = str_skip(rest, 1);
        add_splice(run, &edit, (DraftSplice){.above = above, .below = line[-1]->next, .text = text});
        above = (*line)->previous;
    }
    if (str_contains(rest, token))
        return false;
    add_splice(run, &edit, (DraftSplice){.above = above, .text = rest});
    *ret_edit = edit;
    return true;
}

void excerpt_apply(const ExcerptEdit *edit)
{
    Draft *draft = edit->excerpt->draft;
    assert(edit->excerpt->version == draft->version);
    draft_splice(draft, edit->mark, edit->splices.items, edit->splices.count);
    draft->last_applied = edit->excerpt;
}

/* From `line` on, and without `end`. */
static void add_lines(Buf *out, const DraftLine *line, const DraftLine *end)
{
    for (; line != end; line = line->next)
        buf_add(out, line->line.whole);
}

/* The same, as the edit leaves them. They must take in all of its splices. */
static void add_edited_lines(Buf *out, const ExcerptEdit *edit, const DraftLine *line, const DraftLine *end)
{
    FOR_EACH (splice, &edit->splices) {
        if (splice->above)
            add_lines(out, line, splice->above->next);
        buf_add(out, splice->text);
        line = splice->below;
    }
    add_lines(out, line, end);
}

Str excerpt_whole_text(Run *run, const ExcerptEdit *edit)
{
    const Draft *draft = edit->excerpt->draft;
    assert(edit->excerpt->version == draft->version);
    Buf out = {.run = run};
    buf_reserve(&out, draft->size + KIB / 4);
    buf_add(&out, edit->mark);
    add_edited_lines(&out, edit, draft->first, NULL);
    return buf_str(&out);
}

static size_t count_equal_lines(Str one, Str other)
{
    size_t count = 0;
    for (Line a, b; lines_next(&one, &a) && lines_next(&other, &b) && str_equal(a.whole, b.whole);)
        count++;
    return count;
}

bool excerpt_window(Run *run, const ExcerptEdit *edit, ExcerptWindow *ret_window)
{
    Draft *draft = edit->excerpt->draft;
    assert(edit->excerpt->version == draft->version);
    const DraftSplice *splice = edit->splices.items;
    if (edit->splices.count != 1 || !splice->above || draft->may_hold_nul ||
        draft->size + splice->text.len > DIFF_SIZE_MAX)
        return false;
    const DraftLine *first = splice->above, *end = splice->below;
    size_t leading = 1;
    for (; leading < DIFF_CONTEXT_LINES && first->previous; leading++)
        first = first->previous;
    for (size_t i = 0; i < SLIDE_LINES_MAX + DIFF_CONTEXT_LINES && end; i++)
        end = end->next;

    Buf before = {.run = run}, after = {.run = run};
    if (!first->previous) {
        buf_add(&before, draft->mark);
        buf_add(&after, edit->mark);
    }
    add_lines(&before, first, end);
    add_edited_lines(&after, edit, first, end);
    if (edit->mark.len != draft->mark.len ||
        count_equal_lines(buf_str(&before), buf_str(&after)) > leading + SLIDE_LINES_MAX)
        return false;
    *ret_window = (ExcerptWindow){
        .before = buf_str(&before), .after = buf_str(&after), .lines_above = draft_lines_above(draft, first)};
    return true;
}
