#include "cli/fleet/table.h"
#include "base/log.h"
#include "base/utf8.h"
#include "cli/command.h"

#define COLUMN_GAP 2

void table_add_row(Run *run, Table *table, const char *const *cells, size_t count)
{
    StrList row = {0};
    for (size_t i = 0; i < count; i++)
        vec_push(run, &row, cells[i] ? log_clean(run, str_from(cells[i])) : STR("-"));
    vec_push(run, table, row);
}

int table_print(Run *run, const Table *table)
{
    size_t columns = table->count ? table->items[0].count : 0;
    size_t *widths = NEW_ARRAY(run, size_t, columns);
    FOR_EACH (row, table)
        for (size_t i = 0; i < columns; i++)
            widths[i] = MAX_OF(widths[i], utf8_length(row->items[i]));

    FOR_EACH (row, table) {
        Buf line = {.run = run};
        for (size_t i = 0; i < columns; i++) {
            buf_add(&line, row->items[i]);
            buf_add_repeated(&line, ' ', widths[i] - utf8_length(row->items[i]) + COLUMN_GAP);
        }
        TRY(cli_print(run, "%.*s\n", STR_ARG(str_trim(buf_str(&line)))));
    }
    return 0;
}
