/* A draft has its text, or a list of its lines, or both.
 *
 * What must stay true:
 *   - The lines are those that lines_next gives of the text behind the mark. So only the last may lack a
 *     line end.
 *   - No text or line that was handed out is written to. */
#include "sys/draft/draft.h"

#include "base/utf8.h"

#include <assert.h>
#include <stdlib.h>

/* Two steps, each with its read-back, are done sooner without an index. */
#define IDLE_LOOKS_MAX 4
#define ORDER_STEP ((uint64_t)1 << 24)

Draft *draft_new(Run *run, Str text)
{
    Draft *draft = NEW(run, Draft);
    *draft = (Draft){.run = run, .size = text.len, .text = text, .has_text = true};
    return draft;
}

Str draft_text(Draft *draft)
{
    if (draft->has_text)
        return draft->text;
    Buf out = {.run = draft->run};
    buf_reserve(&out, draft->size);
    buf_add(&out, draft->mark);
    for (const DraftLine *line = draft->first; line; line = line->next)
        buf_add(&out, line->line.whole);
    assert(out.len == draft->size);
    draft->has_text = true;
    return draft->text = buf_str(&out);
}

static DraftLine *line_below(const Draft *draft, const DraftLine *above)
{
    return above ? above->next : draft->first;
}

static DraftLine *line_above(const Draft *draft, const DraftLine *below)
{
    return below ? below->previous : draft->last;
}

static void link_lines(Draft *draft, DraftLine *above, DraftLine *below)
{
    *(above ? &above->next : &draft->first) = below;
    *(below ? &below->previous : &draft->last) = above;
}

/* Numbers the `count` new lines of a splice. Where they have little room, the lines below are spread out with
 * them, and the more of those the wider: so many edits of one place cost each only a few. */
static void give_order(const Draft *draft, const DraftSplice *splice, uint64_t count)
{
    uint64_t order = splice->above ? splice->above->order : 0;
    const DraftLine *end = splice->below;
    for (count++; end && (end->order - order) / count < count; end = end->next)
        count++;
    uint64_t step = end ? (end->order - order) / count : ORDER_STEP;
    for (DraftLine *line = line_below(draft, splice->above); line != end; line = line->next)
        line->order = order += step;
}

static void make_splice(Draft *draft, const DraftSplice *splice)
{
    size_t removed = 0, added = 0;
    for (DraftLine *line = line_below(draft, splice->above); line != splice->below; line = line->next) {
        line->is_gone = true;
        draft->size -= line->line.whole.len;
        removed++;
        if (line == draft->counted) {
            draft->counted = splice->above;
            draft->counted_above -= removed;
        }
    }
    DraftLine *above = splice->above;
    Str rest = splice->text;
    for (Line each; lines_next(&rest, &each); added++) {
        DraftLine *line = NEW(draft->run, DraftLine);
        *line = (DraftLine){.line = each, .id = draft->added.count};
        vec_push(draft->run, &draft->added, line);
        link_lines(draft, above, line);
        above = line;
    }
    assert(!above || !splice->below || str_ends_with(above->line.whole, STR("\n")));
    link_lines(draft, above, splice->below);
    give_order(draft, splice, added);
    draft->size += splice->text.len;
    draft->may_hold_nul |= str_has_nul(splice->text);
    if (splice->below)
        vec_push(draft->run, &draft->seams, splice->below);
    if (draft->counted && splice->below && draft->counted->order >= splice->below->order)
        draft->counted_above = draft->counted_above + added - removed;
}

bool draft_narrow(const Draft *draft, DraftSplice *splice)
{
    Str text = splice->text;
    for (DraftLine *line; (line = line_below(draft, splice->above)) != splice->below; splice->above = line) {
        Str whole = line->line.whole;
        if (!str_starts_with(text, whole) || (whole.ptr[whole.len - 1] != '\n' && text.len > whole.len))
            break;
        text = str_skip(text, whole.len);
    }
    for (DraftLine *line; (line = line_above(draft, splice->below)) != splice->above; splice->below = line) {
        Str whole = line->line.whole;
        if (!str_ends_with(text, whole) ||
            (text.len > whole.len && text.ptr[text.len - whole.len - 1] != '\n'))
            break;
        text.len -= whole.len;
    }
    splice->text = text;
    return text.len > 0 || line_below(draft, splice->above) != splice->below;
}

void draft_splice(Draft *draft, Str mark, const DraftSplice *splices, size_t count)
{
    for (size_t i = 0; i < count; i++)
        make_splice(draft, &splices[i]);
    draft->size = draft->size + mark.len - draft->mark.len;
    draft->mark = mark;
    draft->version++;
    draft->has_text = false;
    draft->last_applied = NULL;
    /* A line that has become the first may start with a mark. */
    if (mark.len == 0 && draft->first &&
        utf8_skip_bom(draft->first->line.whole).len < draft->first->line.whole.len)
        draft_set_text(draft, draft_text(draft));
}

void draft_set_text(Draft *draft, Str text)
{
    if (draft->has_lines) {
        DraftSplice splice = {.text = utf8_skip_bom(text)};
        Str mark = str_slice(text, 0, text.len - splice.text.len);
        bool differs = draft_narrow(draft, &splice);
        /* Or a few lines of each version would keep all of them in memory. */
        if (splice.text.len < text.len / 2)
            splice.text = str_copy(draft->run, splice.text);
        draft_splice(draft, mark, &splice, differs);
    } else {
        draft->version++;
    }
    draft->size = text.len;
    draft->text = text;
    draft->has_text = true;
}

bool draft_is_busy(Draft *draft)
{
    if (!draft->has_lines && ++draft->looks > IDLE_LOOKS_MAX) {
        DraftSplice splice = {.text = utf8_skip_bom(draft->text)};
        draft->mark = str_slice(draft->text, 0, draft->text.len - splice.text.len);
        draft->size = draft->mark.len;
        make_splice(draft, &splice);
        draft->has_lines = true;
    }
    return draft->has_lines;
}

void *draft_index(Draft *draft, Str name, size_t size)
{
    void *index = map_get(&draft->indexes, name);
    if (!index) {
        index = arena_alloc(draft->run, 1, size);
        map_set(draft->run, &draft->indexes, str_copy(draft->run, name), index);
    }
    return index;
}

static int compare_order(const void *one, const void *other)
{
    uint64_t a = (*(DraftLine *const *)one)->order, b = (*(DraftLine *const *)other)->order;
    return (a > b) - (a < b);
}

void draft_sort(DraftLines *lines)
{
    if (lines->count < 2)
        return;
    qsort(lines->items, lines->count, sizeof(DraftLine *), compare_order);
    size_t count = 1;
    for (size_t i = 1; i < lines->count; i++)
        if (lines->items[i] != lines->items[count - 1])
            lines->items[count++] = lines->items[i];
    lines->count = count;
}

void draft_drop_gone(DraftLines *lines)
{
    size_t count = 0;
    FOR_EACH (line, lines)
        if (!(*line)->is_gone)
            lines->items[count++] = *line;
    lines->count = count;
}

DraftLines draft_news(Run *run, const Draft *draft, size_t *seen)
{
    DraftLines news = {0};
    if (*seen == 0) {
        for (DraftLine *line = draft->first; line; line = line->next)
            vec_push(run, &news, line);
    } else {
        for (size_t i = *seen; i < draft->added.count; i++)
            if (!draft->added.items[i]->is_gone)
                vec_push(run, &news, draft->added.items[i]);
        draft_sort(&news);
    }
    *seen = draft->added.count;
    return news;
}

/* From the line that was asked for last, since steps tend to go down a file. */
size_t draft_lines_above(Draft *draft, const DraftLine *line)
{
    if (!draft->counted) {
        draft->counted = draft->first;
        draft->counted_above = 0;
    }
    for (; draft->counted->order < line->order; draft->counted = draft->counted->next)
        draft->counted_above++;
    for (; draft->counted->order > line->order; draft->counted = draft->counted->previous)
        draft->counted_above--;
    return draft->counted_above;
}
