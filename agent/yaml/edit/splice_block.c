/* Changes in YAML's lists and maps without brackets. New lines go in before the line end of the line above
 * them, so a file that lacks its last line end still does. */
#include "yaml/edit/splice.h"

static bool is_block_collection(const Part *part)
{
    return part_is_collection(part) && part->style == STYLE_BLOCK;
}

static Str indented(const Splicer *splicer, size_t column, Value collection)
{
    Buf out = {.run = splicer->outline->run};
    buf_add_char(&out, '\n');
    buf_add_repeated(&out, ' ', column);
    render_block(&out, &splicer->layout, column, collection);
    return buf_str(&out);
}

static bool is_filled(Value value)
{
    return (value.kind == VALUE_HASH && value.hash->count > 0) ||
           (value.kind == VALUE_ARRAY && value.array->count > 0);
}

/* The `{}` or `[]` that block_remove leaves, which says nothing of the file's style. */
static bool is_placeholder(const Outline *outline, const Part *part)
{
    return part->style == STYLE_FLOW && part->entries.count == 0 && outline_starts_line(outline, part->body);
}

/* The new value from its dash or colon on. */
static Str render_value(const Splicer *splicer, const Entry *entry, Value value)
{
    const Outline *outline = splicer->outline;
    const Part *old = entry->value;
    Layout layout = splicer->layout;
    Buf out = {.run = outline->run};
    size_t column = outline_column(outline, entry->start);
    layout.quotes = old->style;
    if (old->style == STYLE_FLOW && !is_placeholder(outline, old) && is_filled(value)) {
        buf_add_char(&out, ' ');
        render_flow(&out, &layout, value);
        return buf_str(&out);
    }
    /* On the line of a dash, the anchor would become that of the first key. */
    if (!entry->key && old->anchor.len > 0 && is_filled(value))
        return indented(splicer, column + layout.dash_width, value);
    if (is_block_collection(old) && entry->key && (old->kind == PART_MAP) == (value.kind == VALUE_HASH) &&
        is_filled(value) && outline_starts_line(outline, old->body))
        return indented(splicer, outline_column(outline, old->body), value);
    render_after(&out, &layout, !entry->key, column, value);
    return buf_str(&out);
}

/* The end of what a value has on its first line, if a comment may follow that. */
static size_t head_end(const Outline *outline, const Part *part)
{
    if (is_block_collection(part))
        return outline_line_end(outline, part->end);
    if (part->style != STYLE_BLOCK)
        return part->end;
    size_t end = part->body;
    while (!strchr(" \t\r\n", outline_at(outline, end)))
        end++;
    return end;
}

void block_replace(Splicer *splicer, const Entry *entry, Value value)
{
    const Outline *outline = splicer->outline;
    const Part *old = entry->value;
    Str text = render_value(splicer, entry, value);
    Str head = str_slice(text, 0, str_find(text, STR("\n"))), lines = str_skip(text, head.len);
    size_t lead = old->anchor.len > 0 ? old->marked : entry->lead;
    size_t last = outline_line_end(outline, old->end);
    bool is_inline = lines.len == 0 && !(is_filled(value) && !entry->key && old->style != STYLE_FLOW);

    if (old->body < old->end && old->style != STYLE_BLOCK && is_inline) {
        splicer_add(splicer, old->body, old->end, str_trim(head));
    } else if (outline_same_line(outline, lead, old->body)) {
        size_t end = head_end(outline, old);
        splicer_add(splicer, lead, end, head);
        splicer_add(splicer, outline_line_end(outline, end), last, lines);
    } else {
        /* Comments above the old value stay, but not inside a block scalar. */
        size_t first = outline_previous_end(outline, old->body), below = outline_line_end(outline, lead);
        splicer_add(splicer, lead, lead, head);
        splicer_add(splicer, head.len > 0 ? below : first, head.len > 0 ? below : first, lines);
        splicer_add(splicer, first, last, STR(""));
    }
}

void block_add(Splicer *splicer, const Part *parent, Value addition)
{
    const Outline *outline = splicer->outline;
    const Entry *last = &parent->entries.items[parent->entries.count - 1];
    size_t column = outline_column(outline, parent->body), end = outline_line_end(outline, parent->end);
    Str text = indented(splicer, column, addition);
    /* A line end after a block scalar that has none would become a part of it. */
    if (splicer->is_wary && end == outline->text.len && parent->kind == PART_MAP &&
        outline_starts_line(outline, last->start)) {
        size_t line = outline_line_start(outline, last->start);
        splicer_add(splicer, line, line, str_concat(outline->run, str_skip(text, 1), STR("\n")));
        return;
    }
    /* Comments that are indented deeper stay with the entry above them. */
    for (size_t line; (line = outline_next_line(outline, end)) > end; end = outline_line_end(outline, line)) {
        size_t first = outline_skip_blanks(outline, line);
        if (outline_at(outline, first) != '#' || first - line <= column)
            break;
    }
    splicer_add(splicer, end, end, text);
}

void block_remove(Splicer *splicer, const Part *parent, const Entry *entry)
{
    const Outline *outline = splicer->outline;
    size_t end = outline_line_end(outline, entry->value->end);
    if (parent->entries.count == 1) {
        /* With nothing in its place it would be null. Dashes may be in their key's column, but brackets not.
         */
        size_t deeper = parent->kind == PART_LIST && parent != outline->root &&
                                outline_starts_line(outline, entry->start) && splicer->layout.list_indent == 0
                            ? splicer->layout.map_indent
                            : 0;
        deeper = MAX_OF(deeper, (size_t)splicer->is_wary);
        splicer_add(
            splicer, entry->start, end,
            str_format(outline->run, "%*s%s", (int)deeper, "", parent->kind == PART_MAP ? "{}" : "[]"));
    } else if (!outline_starts_line(outline, entry->start)) {
        splicer_add(splicer, outline_before_blanks(outline, entry->start), end, STR(""));
    } else if (end == outline->text.len && !splicer->is_wary) {
        splicer_add(splicer, outline_previous_end(outline, entry->start), end, STR(""));
    } else {
        splicer_add(splicer, outline_line_start(outline, entry->start), outline_next_line(outline, end),
                    STR(""));
    }
}

void block_fill(Splicer *splicer, const Part *part, Value collection)
{
    const Outline *outline = splicer->outline;
    if (part->start == part->end) {
        splicer_add_document(splicer, part->start, str_skip(indented(splicer, 0, collection), 1));
    } else if (part->body < part->end && outline_starts_line(outline, part->body)) {
        size_t column = outline_column(outline, part->body), end = outline_line_end(outline, part->end);
        Str text = str_skip(indented(splicer, column, collection), 1 + column);
        Str head = str_slice(text, 0, str_find(text, STR("\n")));
        splicer_add(splicer, part->body, part->end, head);
        splicer_add(splicer, end, end, str_skip(text, head.len));
    } else {
        size_t end = outline_line_end(outline, part->end);
        splicer_add(splicer, outline_before_blanks(outline, part->body), part->end, STR(""));
        splicer_add(splicer, end, end, indented(splicer, 0, collection));
    }
}
