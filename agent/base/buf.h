/* Builds a string in a run's arena: `Buf out = {.run = run};`. */
#pragma once

#include "base/str.h"

typedef struct Buf {
    Run *run;
    char *data;
    size_t len, capacity;
} Buf;

void buf_add(Buf *buf, Str s);
void buf_add_text(Buf *buf, const char *text);
void buf_add_char(Buf *buf, char c);
void buf_add_repeated(Buf *buf, char c, size_t count);
PRINTF(2, 3) void buf_printf(Buf *buf, const char *format, ...);
/* Room for `count` more bytes, at the returned address. The caller adds what it wrote to buf->len. */
char *buf_reserve(Buf *buf, size_t count);
/* What was built, terminated. Adding more overwrites the terminator. */
Str buf_str(Buf *buf);
