#include "base/str.h"
#include "base/buf.h"
#include "base/run.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char *copy_bytes(Run *run, Str s)
{
    char *copy = NEW_ARRAY(run, char, s.len + 1);
    if (s.len)
        memcpy(copy, s.ptr, s.len);
    return copy;
}

Str str_copy(Run *run, Str s)
{
    return (Str){copy_bytes(run, s), s.len};
}

const char *str_c(Run *run, Str s)
{
    return copy_bytes(run, s);
}

Str str_vformat(Run *run, const char *format, va_list arguments)
{
    char small[256];
    va_list again;
    va_copy(again, arguments);
    int printed = vsnprintf(small, sizeof small, format, arguments);
    size_t len = printed < 0 ? 0 : (size_t)printed;
    char *text = NEW_ARRAY(run, char, len + 1);
    if (len < sizeof small)
        memcpy(text, small, len);
    else
        vsnprintf(text, len + 1, format, again);
    va_end(again);
    return (Str){text, len};
}

Str str_format(Run *run, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    Str text = str_vformat(run, format, arguments);
    va_end(arguments);
    return text;
}

Str str_concat(Run *run, Str a, Str b)
{
    Buf out = {.run = run};
    buf_reserve(&out, a.len + b.len);
    buf_add(&out, a);
    buf_add(&out, b);
    return buf_str(&out);
}

bool str_equal_fold(Str a, Str b)
{
    if (a.len != b.len)
        return false;
    for (size_t i = 0; i < a.len; i++)
        if (tolower((unsigned char)a.ptr[i]) != tolower((unsigned char)b.ptr[i]))
            return false;
    return true;
}

int str_compare(Str a, Str b)
{
    size_t common = MIN_OF(a.len, b.len);
    int order = common ? memcmp(a.ptr, b.ptr, common) : 0;
    return order ? order : (a.len > b.len) - (a.len < b.len);
}

bool str_ends_with(Str s, Str suffix)
{
    return s.len >= suffix.len && str_equal(str_skip(s, s.len - suffix.len), suffix);
}

bool str_has_nul(Str s)
{
    return s.len && memchr(s.ptr, '\0', s.len);
}

size_t str_find(Str s, Str needle)
{
    if (needle.len == 0)
        return 0;
    /* Most searches are for a few bytes that are not there, which memchr learns much sooner than memmem. */
    const char *found = s.len ? memchr(s.ptr, needle.ptr[0], s.len) : NULL;
    if (found && needle.len > 1)
        found = memmem(found, s.len - (size_t)(found - s.ptr), needle.ptr, needle.len);
    return found ? (size_t)(found - s.ptr) : STR_NOT_FOUND;
}

size_t str_find_last(Str s, Str needle)
{
    for (size_t end = s.len + 1; end-- > needle.len;)
        if (str_ends_with(str_slice(s, 0, end), needle))
            return end - needle.len;
    return STR_NOT_FOUND;
}

bool str_contains(Str s, Str needle)
{
    return str_find(s, needle) != STR_NOT_FOUND;
}

/* FNV-1a. */
uint64_t str_hash(Str s)
{
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t i = 0; i < s.len; i++)
        hash = (hash ^ (unsigned char)s.ptr[i]) * 0x100000001b3;
    return hash;
}

Str str_slice(Str s, size_t start, size_t end)
{
    if (!s.ptr)
        return STR("");
    end = MIN_OF(end, s.len);
    start = MIN_OF(start, end);
    return (Str){s.ptr + start, end - start};
}

Str str_skip(Str s, size_t count)
{
    return str_slice(s, count, s.len);
}

static size_t count_leading(Str s, bool spaces)
{
    size_t count = 0;
    while (count < s.len && (isspace((unsigned char)s.ptr[count]) != 0) == spaces)
        count++;
    return count;
}

Str str_trim(Str s)
{
    while (s.len && isspace((unsigned char)s.ptr[s.len - 1]))
        s.len--;
    return str_skip(s, count_leading(s, true));
}

bool str_cut(Str s, Str separator, Str *ret_before, Str *ret_after)
{
    size_t at = str_find(s, separator);
    bool found = at != STR_NOT_FOUND;
    *ret_before = str_slice(s, 0, at);
    *ret_after = str_skip(s, found ? at + separator.len : s.len);
    return found;
}

Str str_next_field(Str *rest)
{
    Str field;
    str_cut(*rest, STR(" "), &field, rest);
    return field;
}

bool str_next_line(Str *rest, Str *ret_line)
{
    if (rest->len == 0)
        return false;
    if (str_cut(*rest, STR("\n"), ret_line, rest) && str_ends_with(*ret_line, STR("\r")))
        ret_line->len--;
    return true;
}

bool str_next_word(Str *rest, Str *ret_word)
{
    *rest = str_skip(*rest, count_leading(*rest, true));
    if (rest->len == 0)
        return false;
    *ret_word = str_slice(*rest, 0, count_leading(*rest, false));
    *rest = str_skip(*rest, ret_word->len);
    return true;
}

static Str map_bytes(Run *run, Str s, int (*convert)(int))
{
    char *copy = copy_bytes(run, s);
    for (size_t i = 0; i < s.len; i++)
        copy[i] = (char)convert((unsigned char)copy[i]);
    return (Str){copy, s.len};
}

Str str_lower(Run *run, Str s)
{
    return map_bytes(run, s, tolower);
}

Str str_upper(Run *run, Str s)
{
    return map_bytes(run, s, toupper);
}

Str str_replace(Run *run, Str s, Str from, Str to)
{
    StrList parts = str_split(run, s, from);
    return str_join(run, &parts, to);
}

StrList str_split(Run *run, Str s, Str separator)
{
    StrList fields = {0};
    for (bool more = s.len > 0; more;) {
        Str field = s;
        more = separator.len && str_cut(s, separator, &field, &s);
        vec_push(run, &fields, field);
    }
    return fields;
}

Str str_join(Run *run, const StrList *list, Str separator)
{
    Buf out = {.run = run};
    FOR_EACH (item, list) {
        if (item != list->items)
            buf_add(&out, separator);
        buf_add(&out, *item);
    }
    return buf_str(&out);
}

bool str_list_has(const StrList *list, Str s)
{
    FOR_EACH (item, list)
        if (str_equal(*item, s))
            return true;
    return false;
}

static int compare_items(const void *a, const void *b)
{
    return str_compare(*(const Str *)a, *(const Str *)b);
}

void str_list_sort(StrList *list)
{
    if (list->count)
        qsort(list->items, list->count, sizeof *list->items, compare_items);
}

bool text_list_has(const TextList *list, const char *text)
{
    FOR_EACH (item, list)
        if (strcmp(*item, text) == 0)
            return true;
    return false;
}

bool str_to_int(Str s, int base, int64_t *ret_number)
{
    char text[80] = {0};
    if (s.len == 0 || s.len >= sizeof text || isspace((unsigned char)s.ptr[0]))
        return false;
    memcpy(text, s.ptr, s.len);
    char *end;
    errno = 0;
    int64_t number = strtoll(text, &end, base);
    if (errno || end != text + s.len)
        return false;
    *ret_number = number;
    return true;
}
