#include "cli/fleet/table.h"
#include "base/log.h"
#include "base/utf8.h"
#include "cli/command.h"

#define COLUMN_GAP 2
#define ELISION ".."
#define CONTINUATION "    "

void table_add_row(Run *run, Table *table, const char *const *cells, size_t count)
{
    StrList row = {0};
    for (size_t i = 0; i < count; i++)
        vec_push(run, &row, cells[i] ? log_clean(run, str_from(cells[i])) : STR("-"));
    vec_push(run, table, row);
}

typedef struct Layout {
    size_t count, gap;
    size_t *widths;
    const Narrowing *columns; /* NULL if every cell fits. */
} Layout;

static Layout lay_out(Run *run, const Table *table)
{
    Layout layout = {.count = table->count ? table->items[0].count : 0, .gap = COLUMN_GAP};
    layout.widths = NEW_ARRAY(run, size_t, layout.count);
    FOR_EACH (row, table)
        for (size_t i = 0; i < layout.count; i++)
            layout.widths[i] = MAX_OF(layout.widths[i], utf8_length(row->items[i]));
    return layout;
}

static size_t excess(const Layout *layout)
{
    size_t total = 0;
    for (size_t i = 0; i < layout->count; i++)
        total += layout->widths[i] + (i ? layout->gap : 0);
    return total - MIN_OF(total, TABLE_WIDTH);
}

/* Takes a character from the widest column that can spare one. False if none can. */
static bool narrow_once(Layout *layout)
{
    size_t *widest = NULL;
    for (size_t i = 1; i < layout->count; i++) {
        size_t *width = &layout->widths[i], least = layout->columns[i].least;
        if (least && *width > least && (!widest || *width > *widest))
            widest = width;
    }
    if (widest)
        --*widest;
    return widest != NULL;
}

static Str shorten(Run *run, Str cell, size_t width, bool keeps_start)
{
    if (keeps_start)
        return str_slice(cell, 0, utf8_offset(cell, width));
    size_t kept = width - strlen(ELISION), start = kept / 2;
    return str_format(run, "%.*s" ELISION "%.*s", STR_ARG(str_slice(cell, 0, utf8_offset(cell, start))),
                      STR_ARG(str_skip(cell, utf8_offset(cell, utf8_length(cell) - (kept - start)))));
}

static int print_row(Run *run, const Layout *layout, const StrList *row)
{
    Buf line = {.run = run};
    for (size_t i = 0; i < layout->count; i++) {
        Str cell = row->items[i];
        size_t width = layout->widths[i];
        if (utf8_length(cell) > width && i == 0) {
            TRY(table_print_wrapped(run, "", cell));
            cell = STR("");
        } else if (utf8_length(cell) > width) {
            cell = shorten(run, cell, width, layout->columns[i].keeps_start);
        }
        buf_add(&line, cell);
        buf_add_repeated(&line, ' ', width - utf8_length(cell) + layout->gap);
    }
    while (line.len && line.data[line.len - 1] == ' ')
        line.len--;
    return cli_print(run, "%.*s\n", STR_ARG(buf_str(&line)));
}

static int print_rows(Run *run, const Layout *layout, const Table *table)
{
    FOR_EACH (row, table)
        TRY(print_row(run, layout, row));
    return 0;
}

int table_print(Run *run, const Table *table)
{
    Layout layout = lay_out(run, table);
    return print_rows(run, &layout, table);
}

int table_print_narrow(Run *run, const Table *table, const Narrowing *columns)
{
    Layout layout = lay_out(run, table);
    layout.columns = columns;
    if (excess(&layout))
        layout.gap = 1;
    while (excess(&layout) && narrow_once(&layout))
        continue;
    if (excess(&layout))
        layout.widths[0] -= MIN_OF(excess(&layout), layout.widths[0]);
    return print_rows(run, &layout, table);
}

int table_print_wrapped(Run *run, const char *prefix, Str text)
{
    Str rest = str_replace(run, log_clean(run, str_concat(run, str_from(prefix), text)), STR("\t"), STR(" "));
    for (const char *indent = ""; rest.len; indent = CONTINUATION) {
        size_t end = utf8_offset(rest, TABLE_WIDTH - strlen(indent));
        size_t blank = end < rest.len ? str_find_last(str_slice(rest, 0, end + 1), STR(" ")) : STR_NOT_FOUND;
        if (blank != STR_NOT_FOUND && str_trim(str_slice(rest, 0, blank)).len)
            end = blank;
        TRY(cli_print(run, "%s%.*s\n", indent, STR_ARG(str_slice(rest, 0, end))));
        rest = str_trim(str_skip(rest, end));
    }
    return 0;
}
