/* Rows of text, printed in columns as wide as they need. */
#pragma once

#include "base/run.h"

typedef VEC(StrList) Table;

/* Cells may come from other hosts, so they are made safe for a terminal. NULL shows as "-". */
#define TABLE_ROW(run, table, ...)                                                                           \
    table_add_row((run), (table), (const char *const[]){__VA_ARGS__},                                        \
                  COUNT_OF(((const char *const[]){__VA_ARGS__})))
void table_add_row(Run *run, Table *table, const char *const *cells, size_t count);
/* All rows have as many cells as the first. */
int table_print(Run *run, const Table *table);
