#include "types/augeas/script.h"

#include "base/utf8.h"

#include <ctype.h>

#define ESCAPE_CHARACTER '\x1b'
#define CODE_POINT_MAX 0x10FFFF

typedef struct Reader {
    Run *run;
    Str context;
    Str rest;
} Reader;

/* Arguments: `p` path, `d` destination, `b` below, `n` name, `v` value, `w` before or after. */
static const struct {
    const char *word;
    TreeVerb verb;
    const char *arguments;
} verbs[] = {
    {"set", VERB_SET, "pv"},       {"setm", VERB_SETM, "pbv"},       {"rm", VERB_RM, "p"},
    {"remove", VERB_RM, "p"},      {"clear", VERB_CLEAR, "p"},       {"clearm", VERB_CLEARM, "pb"},
    {"touch", VERB_TOUCH, "p"},    {"ins", VERB_INSERT, "nwp"},      {"insert", VERB_INSERT, "nwp"},
    {"mv", VERB_MV, "pd"},         {"move", VERB_MV, "pd"},          {"rename", VERB_RENAME, "pn"},
    {"defvar", VERB_DEFVAR, "np"}, {"defnode", VERB_DEFNODE, "npv"},
};

/* A sign comes before those that it starts with. */
static const char *const comparator_signs[] = {
    [COMPARE_EQUAL] = "==", [COMPARE_UNEQUAL] = "!=", [COMPARE_AT_MOST] = "<=", [COMPARE_AT_LEAST] = ">=",
    [COMPARE_LESS] = "<",   [COMPARE_GREATER] = ">",  [COMPARE_MATCHES] = "=~",
};

static char peek(const Reader *reader)
{
    return *(reader->rest.len > 0 ? reader->rest.ptr : "");
}

static Str take(Reader *reader, size_t count)
{
    Str taken = str_slice(reader->rest, 0, count);
    reader->rest = str_skip(reader->rest, count);
    return taken;
}

static Str take_while(Reader *reader, int (*belongs)(int), size_t most)
{
    size_t count = 0;
    while (count < MIN_OF(reader->rest.len, most) && belongs((unsigned char)reader->rest.ptr[count]))
        count++;
    return take(reader, count);
}

static void skip_space(Reader *reader)
{
    take_while(reader, isspace, SIZE_MAX);
}

static bool take_text(Reader *reader, const char *text)
{
    return str_starts_with(reader->rest, str_from(text)) && take(reader, strlen(text)).len > 0;
}

static int is_word_character(int c)
{
    return isalnum(c) || c == '_';
}

static int is_not_space(int c)
{
    return !isspace(c);
}

static int is_octal(int c)
{
    return c >= '0' && c <= '7';
}

static Str take_word(Reader *reader)
{
    skip_space(reader);
    return take_while(reader, is_word_character, SIZE_MAX);
}

static bool is_escape_at(Str text, size_t at)
{
    return text.ptr[at] == '\\' && at + 1 < text.len && text.ptr[at + 1] != '\n';
}

/* Quotes count too: this bounds what Augeas may take for nesting. */
static int check_path(Run *run, Str path)
{
    if (path.len > SCRIPT_PATH_SIZE_MAX)
        return error_set(run, NO_POS, "a path is longer than %zu KiB", SCRIPT_PATH_SIZE_MAX / KIB);
    size_t depth = 0;
    for (size_t i = 0; i < path.len; i++) {
        if (path.ptr[i] == '[' || path.ptr[i] == '(')
            depth++;
        else if ((path.ptr[i] == ']' || path.ptr[i] == ')') && depth > 0)
            depth--;
        if (depth > SCRIPT_PATH_DEPTH_MAX)
            return error_set(run, NO_POS, "a path is nested more than %d deep", SCRIPT_PATH_DEPTH_MAX);
    }
    return 0;
}

/* path: text up to white space that is outside brackets and quotes, and follows no backslash.
 * Each kind of quote is counted on its own, even within the other. */
static int read_path(Reader *reader, const char **ret_path)
{
    skip_space(reader);
    Str text = reader->rest;
    size_t end = 0, depth = 0;
    bool in_single = false, in_double = false;
    for (; end < text.len; end += is_escape_at(text, end) ? 2 : 1) {
        char c = text.ptr[end];
        if (isspace((unsigned char)c) && depth == 0 && !in_single && !in_double)
            break;
        if (c == ']' && depth == 0)
            return error_set(reader->run, NO_POS, "a ']' has no '['");
        depth = depth + (c == '[') - (c == ']');
        in_single ^= c == '\'';
        in_double ^= c == '"';
    }
    Str path = take(reader, end);
    if (path.len == 0)
        return error_set(reader->run, NO_POS, "a path is missing");
    if (path.ptr[0] == '\'' || path.ptr[0] == '"')
        path = str_slice(path, 1, MAX_OF(path.len - 1, 1));
    if (str_ends_with(path, STR("/")))
        path.len--;
    if (!str_starts_with(path, STR("/")) && !str_starts_with(path, STR("$")))
        path = str_concat(reader->run, reader->context, path);
    *ret_path = str_c(reader->run, path);
    return check_path(reader->run, path);
}

/* string: a word, or text in quotes. A backslash is dropped only before that quote. */
static int read_string(Reader *reader, const char *what, const char **ret_text)
{
    skip_space(reader);
    char quote = peek(reader);
    if (!quote)
        return error_set(reader->run, NO_POS, "%s is missing", what);
    if (quote != '\'' && quote != '"') {
        *ret_text = str_c(reader->run, take_while(reader, is_not_space, SIZE_MAX));
        return 0;
    }
    Str mark = take(reader, 1), text = reader->rest;
    size_t end = 0;
    while (end < text.len && text.ptr[end] != quote && (text.ptr[end] != '\\' || is_escape_at(text, end)))
        end += is_escape_at(text, end) ? 2 : 1;
    Str escaped_mark = str_concat(reader->run, STR("\\"), mark);
    *ret_text = str_c(reader->run, str_replace(reader->run, take(reader, end), escaped_mark, mark));
    take(reader, 1);
    return 0;
}

static int read_argument(Reader *reader, char kind, TreeCommand *command)
{
    const char *side;
    switch (kind) {
    case 'p':
        return read_path(reader, &command->path);
    case 'd':
        return read_path(reader, &command->destination);
    case 'b':
        TRY(read_string(reader, "the second path", &command->below));
        return check_path(reader->run, str_from(command->below));
    case 'n':
        return read_string(reader, "a name", &command->name);
    case 'v':
        return read_string(reader, "a value", &command->value);
    default:
        TRY(read_string(reader, "'before' or 'after'", &side));
        command->before = strcmp(side, "before") == 0;
        if (!command->before && strcmp(side, "after") != 0)
            return error_set(reader->run, NO_POS, "expected 'before' or 'after'");
        return 0;
    }
}

/* 0 for a blank line. */
static int start_reading(Run *run, Str context, Str line, Reader *ret_reader)
{
    if (line.len > SCRIPT_LINE_SIZE_MAX)
        return error_set(run, NO_POS, "it is longer than %zu MiB", SCRIPT_LINE_SIZE_MAX / MIB);
    if (str_has_nul(line) || str_has_nul(context))
        return error_set(run, NO_POS, "it or its context holds a NUL byte");
    if (context.len > 0 && !str_ends_with(context, STR("/")))
        context = str_concat(run, context, STR("/"));
    *ret_reader = (Reader){.run = run, .context = context, .rest = str_trim(line)};
    return ret_reader->rest.len > 0;
}

/* command: verb argument... */
static int read_command(Reader *reader, TreeCommand *ret_command)
{
    TreeCommand command = {.line = reader->rest};
    Str word = take_word(reader);
    for (size_t i = 0; i < COUNT_OF(verbs); i++) {
        if (!str_is(word, verbs[i].word))
            continue;
        command.verb = verbs[i].verb;
        for (const char *kind = verbs[i].arguments; *kind; kind++)
            TRY(read_argument(reader, *kind, &command));
        command.excess = str_trim(reader->rest);
        *ret_command = command;
        return 0;
    }
    return error_set(reader->run, NO_POS,
                     "expected set, setm, rm, clear, clearm, touch, ins, mv, rename, defvar or defnode");
}

int script_read_changes(Run *run, Str context, const StrList *lines, TreeCommandList *ret_commands)
{
    TreeCommandList commands = {0};
    FOR_EACH (line, lines) {
        Reader reader;
        TreeCommand command;
        int found = start_reading(run, context, *line, &reader);
        if (found < 0 || (found > 0 && read_command(&reader, &command) < 0))
            return error_wrap(run, NO_POS, "change %zu", commands.count + 1);
        if (found > 0)
            vec_push(run, &commands, command);
        if (commands.count > SCRIPT_COMMANDS_MAX)
            return error_set(run, NO_POS, "there are more than %d changes", SCRIPT_COMMANDS_MAX);
    }
    *ret_commands = commands;
    return 0;
}

static bool read_number(Reader *reader, int base, size_t fewest, size_t most, int64_t *ret_number)
{
    Str digits = take_while(reader, base == 8 ? is_octal : isxdigit, most);
    return digits.len >= fewest && str_to_int(digits, base, ret_number);
}

/* After `\u`: four digits, or any number of code points in braces. */
static bool read_code_points(Reader *reader, Buf *out)
{
    int64_t code;
    bool in_braces = take_text(reader, "{");
    do {
        if (!read_number(reader, 16, in_braces ? 1 : 4, in_braces ? 6 : 4, &code) || code > CODE_POINT_MAX)
            return false;
        utf8_encode(out, (uint32_t)code);
    } while (in_braces && take_while(reader, isspace, 1).len > 0 && peek(reader) != '}');
    return !in_braces || take_text(reader, "}");
}

/* After a backslash between double quotes, which take Ruby's escapes. */
static bool read_escape(Reader *reader, Buf *out)
{
    static const char letters[] = "\\\"abtnvfres";
    static const char meanings[] = {'\\', '"', '\a', '\b', '\t', '\n', '\v', '\f', '\r', ESCAPE_CHARACTER,
                                    ' '};
    const char *letter = peek(reader) ? strchr(letters, peek(reader)) : NULL;
    if (letter) {
        take(reader, 1);
        buf_add_char(out, meanings[letter - letters]);
        return true;
    }
    if (take_text(reader, "u"))
        return read_code_points(reader, out);
    int64_t code;
    bool is_hex = take_text(reader, "x");
    if (!read_number(reader, is_hex ? 16 : 8, 1, is_hex ? 2 : 3, &code) || code > UINT8_MAX)
        return false;
    buf_add_char(out, (char)code);
    return true;
}

static int read_item(Reader *reader, Str *ret_item)
{
    Buf out = {.run = reader->run};
    char quote = take(reader, 1).ptr[0];
    while (peek(reader) && peek(reader) != quote) {
        bool is_escaped = take_text(reader, "\\");
        if (!is_escaped || (quote == '\'' && (peek(reader) == '\'' || peek(reader) == '\\')))
            buf_add(&out, take(reader, 1));
        else if (quote == '\'' || !read_escape(reader, &out))
            return error_set(reader->run, NO_POS, "a string in the list has an unknown escape");
    }
    if (take(reader, 1).len == 0)
        return error_set(reader->run, NO_POS, "a string in the list has no end");
    *ret_item = buf_str(&out);
    return 0;
}

/* list: "[" (item ",")... item? "]" */
static int read_list(Reader *reader, StrList *items)
{
    skip_space(reader);
    if (!take_text(reader, "["))
        return error_set(reader->run, NO_POS, "expected a list, such as ['a', 'b']");
    do {
        skip_space(reader);
        if (peek(reader) != '\'' && peek(reader) != '"')
            break;
        Str item;
        TRY(read_item(reader, &item));
        vec_push(reader->run, items, item);
        skip_space(reader);
    } while (take_text(reader, ","));
    if (!take_text(reader, "]"))
        return error_set(reader->run, NO_POS, "expected a quoted string, a ',' or a ']' in the list");
    return 0;
}

static bool read_comparator(Reader *reader, Comparator last, TreeTest *test)
{
    skip_space(reader);
    for (test->comparator = COMPARE_EQUAL; test->comparator <= last; test->comparator++)
        if (take_text(reader, comparator_signs[test->comparator]))
            return true;
    return false;
}

static int read_operand(Reader *reader, TreeTest *test)
{
    const char *operand;
    TRY(read_string(reader, "a value", &operand));
    test->operand = str_from(operand);
    return 0;
}

/* clause: ("==" | "!=") list | ("include" | "not_include") string | "size" comparator digits */
static int read_clause(Reader *reader, TreeTest *test)
{
    if (read_comparator(reader, COMPARE_UNEQUAL, test))
        return read_list(reader, &test->items);
    Str word = take_word(reader);
    if (str_is(word, "include") || str_is(word, "not_include")) {
        test->comparator = str_is(word, "include") ? COMPARE_INCLUDES : COMPARE_LACKS;
        return read_operand(reader, test);
    }
    if (!str_is(word, "size") || test->subject != SUBJECT_PATHS)
        return error_set(reader->run, NO_POS, "expected %sinclude, not_include, == or != after the path",
                         test->subject == SUBJECT_PATHS ? "size, " : "");
    test->subject = SUBJECT_COUNT;
    if (!read_comparator(reader, COMPARE_GREATER, test))
        return error_set(reader->run, NO_POS, "expected ==, !=, <, <=, > or >= after 'size'");
    skip_space(reader);
    /* Where no digit follows, Puppet compares with 0. */
    Str digits = take_while(reader, isdigit, SIZE_MAX);
    test->operand = digits.len > 0 ? digits : STR("0");
    return 0;
}

/* test: "get" path comparator string | ("match" | "values") path clause */
static int read_test(Reader *reader, TreeTest *test)
{
    Str word = take_word(reader);
    if (!str_is(word, "get") && !str_is(word, "match") && !str_is(word, "values"))
        return error_set(reader->run, NO_POS, "expected get, match or values");
    TRY(read_path(reader, &test->path));
    if (!str_is(word, "get")) {
        test->subject = str_is(word, "match") ? SUBJECT_PATHS : SUBJECT_VALUES;
        return read_clause(reader, test);
    }
    test->subject = SUBJECT_VALUE;
    if (!read_comparator(reader, COMPARE_MATCHES, test))
        return error_set(reader->run, NO_POS, "expected ==, !=, =~, <, <=, > or >= after the path");
    return read_operand(reader, test);
}

int script_read_test(Run *run, Str context, Str line, TreeTest *ret_test)
{
    Reader reader;
    int found = start_reading(run, context, line, &reader);
    if (found <= 0)
        return found;
    TreeTest test = {.line = reader.rest};
    TRY(read_test(&reader, &test));
    test.excess = str_trim(reader.rest);
    *ret_test = test;
    return 1;
}
