#include "base/buf.h"
#include "base/arena.h"

#include <string.h>

char *buf_reserve(Buf *buf, size_t count)
{
    /* One byte is always kept for the terminator. */
    if (!buf->data || count >= buf->capacity - buf->len) {
        size_t capacity = MAX_OF(buf->len + MIN_OF(count, ARENA_SIZE_MAX) + 1, MAX_OF(2 * buf->capacity, 32));
        char *data = NEW_ARRAY(buf->run, char, capacity);
        if (buf->data)
            memcpy(data, buf->data, buf->len);
        buf->data = data;
        buf->capacity = capacity;
    }
    return buf->data + buf->len;
}

void buf_add(Buf *buf, Str s)
{
    if (s.len == 0)
        return;
    memcpy(buf_reserve(buf, s.len), s.ptr, s.len);
    buf->len += s.len;
}

void buf_add_text(Buf *buf, const char *text)
{
    buf_add(buf, str_from(text));
}

void buf_add_char(Buf *buf, char c)
{
    *buf_reserve(buf, 1) = c;
    buf->len++;
}

void buf_add_repeated(Buf *buf, char c, size_t count)
{
    memset(buf_reserve(buf, count), c, count);
    buf->len += count;
}

void buf_printf(Buf *buf, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    buf_add(buf, str_vformat(buf->run, format, arguments));
    va_end(arguments);
}

Str buf_str(Buf *buf)
{
    *buf_reserve(buf, 0) = '\0';
    return (Str){buf->data, buf->len};
}
