/* Changes between brackets: in all of JSON, and in YAML's `{ }` and `[ ]`. */
#include "yaml/edit/splice.h"

static Str margin_at(const Outline *outline, size_t offset)
{
    size_t line = outline_line_start(outline, offset);
    return str_slice(outline->text, line, outline_skip_blanks(outline, line));
}

/* An entry that shares its line gets a value on one line. */
static Layout layout_beside(const Splicer *splicer, const Entry *entry)
{
    Layout layout = splicer->layout;
    if (outline_starts_line(splicer->outline, entry->start))
        layout.margin = margin_at(splicer->outline, entry->start);
    else
        layout.indent = STR("");
    return layout;
}

void flow_replace(Splicer *splicer, const Entry *entry, Value value)
{
    const Outline *outline = splicer->outline;
    const Part *old = entry->value;
    Layout layout = layout_beside(splicer, entry);
    Buf out = {.run = outline->run};
    layout.quotes = old->style;
    if (old->entries.count > 0 && outline_same_line(outline, old->body, old->end))
        layout.indent = STR("");
    if (entry->key && !entry->lead)
        buf_add_char(&out, ':');
    if (old->body == old->end)
        buf_add_char(&out, ' ');
    render_flow(&out, &layout, value);
    splicer_add(splicer, old->body, old->end, buf_str(&out));
}

static void add_entry(Buf *out, const Layout *layout, Value addition)
{
    if (addition.kind == VALUE_HASH)
        render_flow_entry(out, layout, &addition.hash->items[0].key, addition.hash->items[0].value);
    else
        render_flow_entry(out, layout, NULL, addition.array->items[0]);
}

static void add_first(Splicer *splicer, const Part *parent, Value addition)
{
    const Outline *outline = splicer->outline;
    Layout layout = splicer->layout;
    Buf out = {.run = outline->run};
    size_t closer = parent->end - 1;
    Str margin = margin_at(outline, closer);
    layout.margin = str_concat(outline->run, margin, layout.indent.len > 0 ? layout.indent : STR("  "));
    if (outline_starts_line(outline, closer)) {
        buf_add(&out, layout.margin);
        add_entry(&out, &layout, addition);
        buf_add_char(&out, '\n');
        splicer_add(splicer, closer - margin.len, closer - margin.len, buf_str(&out));
        return;
    }
    size_t start = outline_before_blanks(outline, closer), end;
    if (!outline_ends_line(outline, parent->end + (outline_at(outline, parent->end) == ','), &end))
        layout.indent = STR("");
    if (layout.indent.len > 0)
        buf_printf(&out, "\n%.*s", STR_ARG(layout.margin));
    else
        buf_add(&out, str_slice(outline->text, start, closer));
    add_entry(&out, &layout, addition);
    if (layout.indent.len > 0)
        buf_printf(&out, "\n%.*s", STR_ARG(margin));
    splicer_add(splicer, start, layout.indent.len > 0 ? closer : start, buf_str(&out));
}

void flow_add(Splicer *splicer, const Part *parent, Value addition)
{
    const Outline *outline = splicer->outline;
    if (parent->entries.count == 0) {
        add_first(splicer, parent, addition);
        return;
    }
    const Entry *last = &parent->entries.items[parent->entries.count - 1];
    Layout layout = layout_beside(splicer, last);
    Buf out = {.run = outline->run};
    size_t end = last->value->end, place = end;
    bool has_own_line = outline_starts_line(outline, last->start);
    /* To YAML 1.1, the colon of `a:,` is a part of the key. */
    if (end == last->lead && !last->comma)
        splicer_add(splicer, end, end, STR(" "));
    if (has_own_line && outline_ends_line(outline, last->comma ? last->comma + 1 : end, &place)) {
        splicer_add(splicer, end, end, last->comma ? STR("") : STR(","));
        buf_printf(&out, "\n%.*s", STR_ARG(layout.margin));
        add_entry(&out, &layout, addition);
        buf_add_text(&out, last->comma ? "," : "");
    } else {
        place = end == last->lead && last->comma ? last->comma : end;
        buf_add(&out, has_own_line ? str_concat(outline->run, STR(",\n"), layout.margin) : layout.comma);
        add_entry(&out, &layout, addition);
    }
    splicer_add(splicer, place, place, buf_str(&out));
}

void flow_remove(Splicer *splicer, const Part *parent, const Entry *entry)
{
    const Outline *outline = splicer->outline;
    size_t start = entry->start, end = entry->value->end, line_end;
    bool has_comma_beside = entry->comma && outline_skip_blanks(outline, end) == entry->comma;
    bool takes_earlier_comma = !entry->comma && entry > parent->entries.items;
    if (has_comma_beside)
        end = entry->comma + 1;
    if (takes_earlier_comma)
        splicer_add(splicer, entry[-1].comma, entry[-1].comma + 1, STR(""));

    bool starts_line = outline_starts_line(outline, start),
         ends_line = outline_ends_line(outline, end, &line_end);
    if (starts_line && ends_line) {
        start = outline_line_start(outline, start);
        end = outline_next_line(outline, line_end);
    } else if (starts_line || (has_comma_beside && !ends_line)) {
        end = outline_skip_blanks(outline, end);
    } else {
        start = outline_before_blanks(outline, start);
    }
    splicer_add(splicer, start, end, STR(""));
    if (entry->comma && !has_comma_beside)
        splicer_add(splicer, entry->comma, entry->comma + 1, STR(""));
}

void flow_fill(Splicer *splicer, const Part *root, Value collection)
{
    Buf out = {.run = splicer->outline->run};
    render_flow(&out, &splicer->layout, collection);
    if (root->start == root->end)
        splicer_add_document(splicer, root->start, buf_str(&out));
    else
        splicer_add(splicer, root->start, root->end, buf_str(&out));
}
