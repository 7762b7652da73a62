/* Rows of text, printed in columns as wide as they need or as a terminal has room for. */
#pragma once

#include "base/run.h"

#define TABLE_WIDTH 80

typedef VEC(StrList) Table;

/* Cells may come from other hosts, so they are made safe for a terminal. NULL shows as "-". */
#define TABLE_ROW(run, table, ...)                                                                           \
    table_add_row((run), (table), (const char *const[]){__VA_ARGS__},                                        \
                  COUNT_OF(((const char *const[]){__VA_ARGS__})))
void table_add_row(Run *run, Table *table, const char *const *cells, size_t count);
/* All rows have as many cells as the first. */
int table_print(Run *run, const Table *table);

/* How a column gives way. With no `least` it does not. */
typedef struct Narrowing {
    size_t least;
    bool keeps_start; /* As a digest is cut. Otherwise a cell loses its middle, and shows that. */
} Narrowing;

/* The same within TABLE_WIDTH, with one of these for each column. The first is never cut: a cell of it that
 * has no room stands on a line of its own. */
int table_print_narrow(Run *run, const Table *table, const Narrowing *columns);
/* Prints the prefix and the text, made safe, in lines of TABLE_WIDTH. Those after the first are indented. */
int table_print_wrapped(Run *run, const char *prefix, Str text);
