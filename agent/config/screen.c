#include "config/screen.h"
#include "base/utf8.h"

#include <ctype.h>
#include <string.h>

/* Any number of so many digits fits libconfig's int. */
#define NUMBER_DIGITS_MAX 9

typedef struct Screen {
    Run *run;
    const Source *source;
    char *text, *at;
    char *last;                   /* Where the last token starts, or NULL. */
    char *open[CONFIG_DEPTH_MAX]; /* The brackets that are not closed yet. */
    int depth;
} Screen;

static SourcePos position(const Screen *screen)
{
    SourcePos pos = {screen->source, 1, 1};
    const char *line = screen->text;
    for (const char *c = screen->text; c < screen->at; c++) {
        if (*c == '\n') {
            pos.line++;
            line = c + 1;
        }
    }
    pos.column += (uint32_t)utf8_length((Str){line, (size_t)(screen->at - line)});
    return pos;
}

static int refuse(const Screen *screen, const char *why)
{
    return error_set(screen->run, position(screen), "%s", why);
}

static int innermost_bracket(const Screen *screen)
{
    return screen->depth > 0 ? *screen->open[screen->depth - 1] : '{';
}

static bool in_list(const Screen *screen)
{
    return innermost_bracket(screen) != '{';
}

/* libconfig would call a string in any other place only a syntax error, and leak it. */
static bool may_hold_value(const Screen *screen, const char *before)
{
    return before && (strchr("=:[(\"", *before) || (*before == ',' && in_list(screen)));
}

static int skip_string(Screen *screen, const char *before)
{
    char *c = screen->at + 1;
    for (; *c != '"'; c++) {
        if (*c == '\n')
            return refuse(screen, "this string is not closed on its line");
        if (strncmp(c, "\\x00", 4) == 0 || strncmp(c, "\\X00", 4) == 0)
            return refuse(screen, "a string cannot hold a NUL byte");
        if (*c == '\\' && c[1] != '\n')
            c++;
    }
    if (!may_hold_value(screen, before))
        return refuse(screen, "a string cannot stand here; is a '=' or a ',' missing, or a key in quotes?");
    if (*before == '"' && in_list(screen))
        return refuse(screen, "a ',' is missing before this string");
    screen->at = c + 1;
    return 0;
}

/* Whether the word or mark here is meant as a value, and is no number or boolean. */
static bool is_unquoted_text(const Screen *screen, const char *before)
{
    Str word = {screen->at, strcspn(screen->at, " \t\n;,)]}#/")};
    return may_hold_value(screen, before) && *before != '"' &&
           (isalpha((unsigned char)*word.ptr) || *word.ptr == '/') && !str_equal_fold(word, STR("true")) &&
           !str_equal_fold(word, STR("false"));
}

static int skip_word(Screen *screen)
{
    size_t size = 0;
    while (isalnum((unsigned char)screen->at[size]) || screen->at[size] == '_')
        size++;
    size_t digits = strspn(screen->at, "0123456789");
    if (digits && digits < size)
        return refuse(screen, "a number is written in decimal digits, and a size in quotes, such as \"64M\"");
    if (digits > 1 && screen->at[0] == '0')
        return refuse(screen, "a number cannot start with 0");
    if (digits > NUMBER_DIGITS_MAX)
        return refuse(screen, "this number is too large");
    screen->at += size;
    return 0;
}

static int skip_mark(Screen *screen, char *before)
{
    char mark = *screen->at;
    if (mark == '@')
        return refuse(screen, "@include is not supported");
    if (mark == '\'')
        return refuse(screen, "a string is written in double quotes");
    if (!isprint((unsigned char)mark))
        return refuse(screen, "only plain ASCII may stand outside strings and comments; is this a "
                              "typographic quote, or a no-break space?");
    if (mark == '.' && before && isalpha((unsigned char)*before))
        return refuse(screen, "a key cannot hold a dot; write group = { key = \"value\"; };");
    if (mark == '{' && innermost_bracket(screen) == '[')
        return refuse(screen, "a list of groups is written in ( ), not in [ ]");
    if (strchr("[({", mark)) {
        if (!may_hold_value(screen, before))
            return refuse(screen, "a bracket cannot stand here; write group = { key = \"value\"; };");
        if (screen->depth == CONFIG_DEPTH_MAX)
            return refuse(screen, "brackets are nested too deeply");
        screen->open[screen->depth++] = screen->at;
    }
    if (strchr("])}", mark) && screen->depth > 0)
        screen->depth--;
    if (before && *before == ',' && (mark == ']' || mark == ')'))
        *before = ' ';
    screen->at++;
    return 0;
}

static int skip_token(Screen *screen)
{
    const char *at = screen->at;
    if (strchr(" \t\n\f", *at)) {
        screen->at++;
        return 0;
    }
    if (*at == '#' || strncmp(at, "//", 2) == 0) {
        screen->at += strcspn(at, "\n");
        return 0;
    }
    if (strncmp(at, "/*", 2) == 0) {
        char *end = strstr(screen->at + 2, "*/");
        if (!end)
            return refuse(screen, "this comment is never closed");
        screen->at = end + 2;
        return 0;
    }
    char *before = screen->last;
    screen->last = screen->at;
    if (*at == '"')
        return skip_string(screen, before);
    if (is_unquoted_text(screen, before))
        return refuse(screen, "a value is text in double quotes, a number, true or false");
    return isalnum((unsigned char)*at) ? skip_word(screen) : skip_mark(screen, before);
}

int screen_config_text(Run *run, const Source *source, const char **ret_text)
{
    if (str_has_nul(source->text))
        return error_set(run, (SourcePos){source}, "the file holds a NUL byte; save it as UTF-8, not UTF-16");
    Str clean = str_replace(run, utf8_skip_bom(source->text), STR("\r\n"), STR("\n"));
    clean = str_concat(run, str_replace(run, clean, STR("\r"), STR("\n")), STR("\n"));

    Screen screen = {run, source, (char *)clean.ptr, (char *)clean.ptr};
    while (*screen.at)
        TRY(skip_token(&screen));
    if (screen.depth > 0) {
        screen.at = screen.open[screen.depth - 1];
        return refuse(&screen, "this bracket is never closed");
    }
    *ret_text = screen.text;
    return 0;
}
