/* As much of the shell's grammar as it takes to tell which programs a text starts. Where that is in doubt,
 * nothing is named. */
#include "sys/shell.h"

#include "base/map.h"

#include <string.h>

/* After these, a command follows. */
#define LEADING_KEYWORDS "! { do elif else if then time until while"
#define OTHER_KEYWORDS "} [[ case coproc done esac fi for function in select"
#define BUILTINS                                                                                             \
    ". : alias bg bind break builtin caller cd command compgen complete continue declare dirs disown "       \
    "enable "                                                                                                \
    "eval exec exit export fc fg getopts hash help history jobs let local logout mapfile popd pushd read "   \
    "readarray readonly return set shift shopt source suspend times trap type typeset ulimit umask unalias " \
    "unset wait"
/* Every shell has these, and they are programs too. */
#define OPTIONAL_BUILTINS "[ echo false kill printf pwd test true"
/* After these, either names may mean something else, or the text is not a list of commands. */
#define END_OF_KNOWLEDGE ". [[ alias case eval function source"

/* The characters that make Ruby, and so Puppet, use a shell; and those that only look like white space. */
#define SYNTAX_CHARACTERS "*?{}[]<>()~&|\\$;'`\"\n#\r\f\v"
#define WORD_ENDS " \t\n;&|()<>"

static bool is_one_of(Str word, const char *words)
{
    Str rest = str_from(words);
    for (Str candidate; str_next_word(&rest, &candidate);)
        if (str_equal(word, candidate))
            return true;
    return false;
}

static bool is_in(char c, const char *characters)
{
    return c && strchr(characters, c);
}

static bool has_syntax(Str text)
{
    for (size_t i = 0; i < text.len; i++)
        if (is_in(text.ptr[i], SYNTAX_CHARACTERS))
            return true;
    return false;
}

static bool is_assignment(Str word)
{
    size_t equals = str_find(word, STR("="));
    return equals != STR_NOT_FOUND && !str_contains(str_slice(word, 0, equals), STR("/"));
}

static bool is_shells_own(Str word)
{
    return is_assignment(word) || is_one_of(word, LEADING_KEYWORDS " " OTHER_KEYWORDS " " BUILTINS);
}

bool shell_is_plain(Str text)
{
    Str first;
    return !has_syntax(text) && str_next_word(&text, &first) && !is_shells_own(first);
}

/* The offset after the word at the start of the text, with its quotes and substitutions. */
static size_t word_end(Str text)
{
    size_t depth = 0, i = 0;
    char quote = 0;
    for (; i < text.len; i++) {
        char c = text.ptr[i];
        if (c == '\\' && quote != '\'')
            i++;
        else if (quote)
            quote = (char)(c == quote ? 0 : quote);
        else if (is_in(c, "'\"`"))
            quote = c;
        else if (is_in(c, "({") && (depth || (i > 0 && is_in(text.ptr[i - 1], "$="))))
            depth++;
        else if (depth)
            depth -= is_in(c, ")}");
        else if (is_in(c, WORD_ENDS))
            break;
    }
    return MIN_OF(i, text.len);
}

static Str skip_blanks(Str text)
{
    while (text.len && (is_in(text.ptr[0], " \t") || str_starts_with(text, STR("\\\n"))))
        text = str_skip(text, text.ptr[0] == '\\' ? 2 : 1);
    return text;
}

/* False if there is syntax outside single quotes. */
static bool unquote(Run *run, Str word, Str *ret_text)
{
    StrList parts = str_split(run, word, STR("'"));
    for (size_t i = 0; i < parts.count; i += 2)
        if (has_syntax(parts.items[i]))
            return false;
    *ret_text = str_join(run, &parts, STR(""));
    return parts.count % 2 == 1;
}

bool shell_literal_words(Run *run, Str text, TextList *ret_words)
{
    TextList words = {0};
    while ((text = skip_blanks(text)).len && !str_is(text, "2>/dev/null") && !str_is(text, "2>&1")) {
        Str word = str_slice(text, 0, word_end(text));
        text = str_skip(text, word.len);
        if (!unquote(run, word, &word) || (!words.count && is_shells_own(word)))
            return false;
        vec_push(run, &words, str_c(run, word));
    }
    if (words.count)
        *ret_words = words;
    return words.count > 0;
}

/* The program that a word in command position names, given the text after it; or empty. */
static Str program_named(Str word, Str after)
{
    if (word.len > 2 && is_in(word.ptr[0], "'\"") && word.ptr[word.len - 1] == word.ptr[0])
        word = str_slice(word, 1, word.len - 1);
    bool defines_function = str_starts_with(skip_blanks(after), STR("("));
    bool is_descriptor = word.len == 1 && after.len && is_in(after.ptr[0], "<>");
    if (has_syntax(word) || is_shells_own(word) || is_one_of(word, OPTIONAL_BUILTINS) || defines_function ||
        is_descriptor)
        return STR("");
    return word;
}

Str shell_first_program(Str text)
{
    text = str_trim(text);
    if (str_starts_with(text, STR("! ")))
        text = skip_blanks(str_skip(text, 1));
    size_t end = word_end(text);
    return program_named(str_slice(text, 0, end), str_skip(text, end));
}

typedef struct Scan {
    Str rest;
    bool at_command;
    Map seen; /* Programs already named, and functions. */
    StrList programs;
} Scan;

/* False where no more can be told. */
static bool scan_word(Run *run, Scan *scan)
{
    Str word = str_slice(scan->rest, 0, word_end(scan->rest));
    scan->rest = str_skip(scan->rest, word.len);
    if (str_starts_with(word, STR("PATH=")) || (scan->at_command && is_one_of(word, END_OF_KNOWLEDGE)))
        return false;
    if (!scan->at_command)
        return true;

    Str program = program_named(word, scan->rest);
    /* A relative path depends on the directory, which the text may change. */
    bool is_relative = str_contains(program, STR("/")) && program.ptr[0] != '/';
    if (program.len && !is_relative && !map_has(&scan->seen, word))
        vec_push(run, &scan->programs, program);
    map_set(run, &scan->seen, word, NULL);
    scan->at_command = is_assignment(word) || is_one_of(word, LEADING_KEYWORDS);
    return true;
}

StrList shell_programs(Run *run, Shell shell, Str text)
{
    Scan scan = {.rest = text, .at_command = true};
    while (shell_is_bourne(shell) && (scan.rest = skip_blanks(scan.rest)).len) {
        char c = scan.rest.ptr[0];
        if (str_starts_with(scan.rest, STR("<<")) || str_starts_with(scan.rest, STR("((")))
            break;
        if (c == '#') {
            scan.rest = str_skip(scan.rest, MIN_OF(str_find(scan.rest, STR("\n")), scan.rest.len));
        } else if (is_in(c, "<>")) {
            scan.rest =
                skip_blanks(str_skip(scan.rest, scan.rest.len > 1 && is_in(scan.rest.ptr[1], "&>|") ? 2 : 1));
            scan.rest = str_skip(scan.rest, word_end(scan.rest));
        } else if (str_starts_with(scan.rest, STR("()"))) { /* A function's body follows. */
            scan.rest = str_skip(scan.rest, 2);
            scan.at_command = true;
        } else if (is_in(c, WORD_ENDS)) {
            scan.at_command = c != ')' && !str_starts_with(scan.rest, STR("&>"));
            scan.rest = str_skip(scan.rest, 1);
        } else if (!scan_word(run, &scan)) {
            break;
        }
    }
    return scan.programs;
}
