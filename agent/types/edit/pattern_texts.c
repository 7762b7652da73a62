/* Only characters outside all groups and classes count, and only if nothing repeats them. At anything that
 * might change what they mean, such as an alternative, a flag or an unusual escape, it gives up. */
#include "types/edit/pattern_texts.h"

#include "base/buf.h"

#include <ctype.h>

typedef struct Reading {
    Str rest;
    size_t depth; /* Of groups. */
    Buf text;
    StrList texts;
} Reading;

static bool take(Reading *reading, const char *text)
{
    bool is_there = str_starts_with(reading->rest, str_from(text));
    if (is_there)
        reading->rest = str_skip(reading->rest, strlen(text));
    return is_there;
}

/* NUL at the end. */
static char take_char(Reading *reading)
{
    char c = (char)(reading->rest.len ? reading->rest.ptr[0] : 0);
    reading->rest = str_skip(reading->rest, 1);
    return c;
}

static void skip_all(Reading *reading, const char *characters)
{
    while (reading->rest.len && reading->rest.ptr[0] && strchr(characters, reading->rest.ptr[0]))
        take_char(reading);
}

static void end_text(Reading *reading)
{
    if (reading->text.len > 0)
        vec_push(reading->text.run, &reading->texts, buf_str(&reading->text));
    reading->text = (Buf){.run = reading->text.run};
}

static bool is_printable(char c)
{
    return c >= ' ' && c <= '~';
}

static void add_char(Reading *reading, char c)
{
    if (reading->depth == 0 && is_printable(c))
        buf_add_char(&reading->text, c);
    else
        end_text(reading);
}

/* Gives the character that it stands for, NUL for a class or a place, or -1 for any other. */
static int read_escape(Reading *reading)
{
    char c = take_char(reading);
    if (is_printable(c) && !isalnum((unsigned char)c))
        return c;
    return c && strchr("sSdDwWhHbBAzZtnr", c) ? 0 : -1;
}

/* class: "[" "^"? (escape | "[:" name ":]" | character)+ "]" */
static bool skip_class(Reading *reading)
{
    take(reading, "^");
    for (bool is_first = true;; is_first = false) {
        char c = take_char(reading);
        if (c == ']')
            return !is_first;
        if (c == 0 || (c == '\\' && read_escape(reading) < 0) || (c == '[' && !take(reading, ":")))
            return false;
        if (c == '[') {
            skip_all(reading, "abcdefghijklmnopqrstuvwxyz");
            if (!take(reading, ":]"))
                return false;
        }
    }
}

static bool read_next(Reading *reading)
{
    char c = take_char(reading);
    if (c == '\\') {
        int escaped = read_escape(reading);
        add_char(reading, (char)MAX_OF(escaped, 0));
        return escaped >= 0;
    }
    if (!c || !strchr("?*+{()[|.^$", c)) {
        add_char(reading, c);
        return true;
    }
    if (strchr("?*+{", c) && reading->text.len > 0)
        reading->text.len--;
    end_text(reading);
    switch (c) {
    case '{':
        skip_all(reading, "0123456789,");
        return take(reading, "}");
    case '(':
        reading->depth++;
        return take(reading, "?:") || take(reading, "?!") || take(reading, "?=") ||
               !(take(reading, "?") || take(reading, "*"));
    case ')':
        return reading->depth-- > 0;
    case '[':
        return skip_class(reading);
    default:
        return c != '|' || reading->depth > 0;
    }
}

StrList pattern_texts(Run *run, Str pattern)
{
    Reading reading = {.rest = pattern, .text.run = run};
    while (reading.rest.len > 0)
        if (!read_next(&reading))
            return (StrList){0};
    end_text(&reading);
    return reading.texts;
}
