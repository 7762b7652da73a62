#include "hiera/eyaml_file.h"

#include "base/log.h"
#include "base/utf8.h"
#include "lang/regex.h"
#include "yaml/builder.h"

#include <ctype.h>

#define FOLDED_LINE_SIZE 60
#define MARK_END "]!"

/* One `DEC(1)::PKCS7[`. */
typedef struct Mark {
    size_t start, end;
    int64_t number; /* Or 0. */
    Str method;
} Mark;

/* `slice` is of the source's text. */
static SourcePos pos_of(const Source *source, Str slice)
{
    return yaml_offset_pos(source, (size_t)(slice.ptr - source->text.ptr));
}

int eyaml_file_check_text(Run *run, const Source *source)
{
    if (str_has_nul(source->text))
        return error_set(run, (SourcePos){source}, "this is not UTF-8 text; was it saved as UTF-16?");
    return 0;
}

static Str last_line(Str text)
{
    size_t start = text.len;
    while (start > 0 && text.ptr[start - 1] != '\n')
        start--;
    return str_skip(text, start);
}

static Str indentation_of(Str line)
{
    size_t size = 0;
    while (size < line.len && line.ptr[size] == ' ')
        size++;
    return str_slice(line, 0, size);
}

/* The size of the `>` or `>-`, the line end and the indentation that the text ends with; or 0. */
static size_t block_opening_size(Str text)
{
    Str line = last_line(text), above = str_slice(text, 0, text.len - line.len);
    if (above.len == 0 || line.len == 0 || indentation_of(line).len < line.len)
        return 0;
    while (above.len > 0 && isspace((unsigned char)above.ptr[above.len - 1]))
        above.len--;
    above.len -= str_ends_with(above, STR("-"));
    return str_ends_with(above, STR(">")) ? text.len - above.len + 1 : 0;
}

Str eyaml_fold(Run *run, Str token, Str separator)
{
    Buf out = {.run = run};
    for (size_t at = 0; at < token.len; at += FOLDED_LINE_SIZE) {
        buf_add(&out, at ? separator : STR(""));
        buf_add(&out, str_slice(token, at, at + FOLDED_LINE_SIZE));
    }
    return buf_str(&out);
}

/* Folded if it starts a `>` block, and else on one line. */
static void add_token(Buf *out, Str token)
{
    Run *run = out->run;
    Str text = buf_str(out), line = last_line(text);
    Buf joined = {.run = run};
    for (Str word; str_next_word(&token, &word);)
        buf_add(&joined, word);
    token = buf_str(&joined);
    if (block_opening_size(text) > 0) {
        bool is_crlf = str_ends_with(str_slice(text, 0, text.len - line.len), STR("\r\n"));
        token = eyaml_fold(run, token, str_concat(run, is_crlf ? STR("\r\n") : STR("\n"), line));
    }
    buf_add(out, token);
}

static size_t count_while(Str text, size_t at, int (*fits)(int))
{
    size_t size = 0;
    while (at + size < text.len && fits((unsigned char)text.ptr[at + size]))
        size++;
    return size;
}

static bool find_mark(Str text, Mark *ret_mark)
{
    for (size_t from = 0, found; (found = str_find(str_skip(text, from), STR("DEC"))) != STR_NOT_FOUND;) {
        Mark mark = {.start = from + found};
        size_t at = from = mark.start + strlen("DEC"), digits = count_while(text, at + 1, isdigit);
        if (digits > 0 && text.ptr[at] == '(' && str_starts_with(str_skip(text, at + 1 + digits), STR(")"))) {
            str_to_int(str_slice(text, at + 1, at + 1 + digits), 10, &mark.number);
            at += digits + strlen("()");
        }
        if (!str_starts_with(str_skip(text, at), STR("::")))
            continue;
        at += strlen("::");
        mark.method = str_slice(text, at, at + count_while(text, at, isalnum));
        mark.end = at + mark.method.len + 1;
        if (mark.method.len > 0 && str_starts_with(str_skip(text, mark.end - 1), STR("["))) {
            *ret_mark = mark;
            return true;
        }
    }
    return false;
}

/* What is put in place of one token. `context` is rewrite's. */
typedef int Rewriter(Run *run, EyamlKeys *keys, const Source *source, const EyamlToken *token, void *context,
                     Buf *out);

static int rewrite(Run *run, EyamlKeys *keys, const Source *source, Rewriter *rewriter, void *context,
                   Str *ret_text)
{
    Buf out = {.run = run};
    Str rest = source->text;
    EyamlToken token;
    int found;
    TRY(eyaml_file_check_text(run, source));
    while ((found = eyaml_next_token(run, &rest, &token)) > 0) {
        buf_add(&out, token.before);
        if (rewriter(run, keys, source, &token, context, &out) < 0)
            return error_place(run, pos_of(source, token.whole));
    }
    if (found < 0)
        return error_place(run, pos_of(source, rest));
    buf_add(&out, rest);
    *ret_text = buf_str(&out);
    return 0;
}

static int keep_encrypted(Run *run, const Source *source, const EyamlToken *token, const char *why, Buf *out)
{
    log_warning_at(run, pos_of(source, token->whole), "this value stays encrypted, since %s", why);
    buf_add(out, token->whole);
    return 0;
}

static int mark_token(Run *run, EyamlKeys *keys, const Source *source, const EyamlToken *token, void *context,
                      Buf *out)
{
    EyamlOriginals *originals = context;
    Str plain;
    if (eyaml_check_method(run, token->method) < 0)
        return keep_encrypted(run, source, token, error_take(run)->message, out);
    TRY(eyaml_decrypt(run, keys, token, &plain));
    if (!utf8_is_valid(plain) || str_has_nul(plain))
        return keep_encrypted(run, source, token, "it is not text", out);
    if (str_contains(plain, STR("\r")))
        return keep_encrypted(run, source, token, "it holds a carriage return", out);
    if (str_contains(plain, STR(MARK_END)) || find_mark(plain, &(Mark){0}))
        return keep_encrypted(run, source, token, "part of it would be taken for a mark", out);

    Str above = str_slice(source->text, 0, (size_t)(token->whole.ptr - source->text.ptr));
    Str indentation = indentation_of(last_line(above));
    buf_add_text(out, "DEC");
    if (originals) {
        vec_push(run, originals,
                 (EyamlOriginal){.token = token->whole, .plain = plain, .indentation = indentation});
        buf_printf(out, "(%zu)", originals->count);
    }
    buf_printf(out, "::" EYAML_METHOD "[%.*s" MARK_END, STR_ARG(plain));
    return 0;
}

int eyaml_file_mark(Run *run, EyamlKeys *keys, const Source *source, EyamlOriginals *originals, Str *ret_text)
{
    return rewrite(run, keys, source, mark_token, originals, ret_text);
}

/* After a key, a value of several lines becomes a `|` block. */
static int reveal_token(Run *run, EyamlKeys *keys, UNUSED const Source *source, const EyamlToken *token,
                        UNUSED void *context, Buf *out)
{
    Str plain, line;
    TRY(eyaml_decrypt(run, keys, token, &plain));
    out->len -= block_opening_size(buf_str(out));
    Str start = last_line(buf_str(out));
    size_t depth =
        indentation_of(start).len + strlen("- ") * (1 + str_starts_with(str_trim(start), STR("- ")));
    if (!str_contains(plain, STR("\n")) ||
        !(str_ends_with(start, STR(": ")) || str_ends_with(start, STR("- ")))) {
        buf_add(out, plain);
        return 0;
    }
    buf_add_char(out, '|');
    while (str_next_line(&plain, &line)) {
        buf_add_char(out, '\n');
        buf_add_repeated(out, ' ', depth);
        buf_add(out, line);
    }
    return 0;
}

int eyaml_file_reveal(Run *run, EyamlKeys *keys, const Source *source, Str *ret_text)
{
    return rewrite(run, keys, source, reveal_token, NULL, ret_text);
}

static int recrypt_token(Run *run, EyamlKeys *keys, UNUSED const Source *source, const EyamlToken *token,
                         UNUSED void *context, Buf *out)
{
    Str plain, sealed;
    TRY(eyaml_decrypt(run, keys, token, &plain));
    TRY(eyaml_encrypt(run, keys, plain, &sealed));
    add_token(out, sealed);
    return 0;
}

int eyaml_file_recrypt(Run *run, EyamlKeys *keys, const Source *source, Str *ret_text)
{
    return rewrite(run, keys, source, recrypt_token, NULL, ret_text);
}

static int seal_value(Run *run, EyamlKeys *keys, const EyamlOriginals *originals, Mark mark, Str plain,
                      Buf *out)
{
    bool is_numbered = mark.number > 0 && (size_t)mark.number <= originals->count;
    const EyamlOriginal *original = is_numbered ? &originals->items[mark.number - 1] : NULL;
    Str token;
    TRY(eyaml_check_method(run, mark.method));
    /* The line ends are the editor's, which may have changed those of a value that nobody touched. */
    plain = str_replace(run, plain, STR("\r\n"), STR("\n"));
    if (!original || !str_equal(original->plain, plain)) {
        TRY(eyaml_encrypt(run, keys, plain, &token));
        add_token(out, token);
    } else if (str_contains(original->token, STR("\n")) &&
               !str_equal(original->indentation, indentation_of(last_line(buf_str(out))))) {
        add_token(out, original->token);
    } else {
        buf_add(out, original->token);
    }
    return 0;
}

/* The opening of a mark with a slip in it: in another case, with a part missing, or with another bracket. */
#define NEAR_MARK "(?i:PKCS7\\[|\\bDEC(\\(\\d*\\))?[: ]*PKCS\\d* *[\\[({<])|\\bDEC(\\(\\d*\\))?:*\\["

/* A mistyped mark would leave its secret in the file. */
static int add_unmarked(Run *run, const Source *source, Str text, Buf *out)
{
    RegexMatch match;
    int found = regex_matches(run, STR(NEAR_MARK), text, &match);
    TRY(found);
    if (found)
        return error_set(run, pos_of(source, str_skip(text, match.start)),
                         "this is no mark, and would not be encrypted; write DEC::" EYAML_METHOD
                         "[text" MARK_END);
    buf_add(out, text);
    return 0;
}

/* Whether the line goes on to a second end, so that the first was meant as part of the text. */
static bool ends_again(Str after)
{
    Str line = after;
    Mark next;
    str_next_line(&after, &line);
    if (find_mark(line, &next))
        line.len = next.start;
    return str_contains(line, STR(MARK_END));
}

int eyaml_file_seal(Run *run, EyamlKeys *keys, const Source *source, const EyamlOriginals *originals,
                    Str *ret_text)
{
    Buf out = {.run = run};
    Str rest = source->text, plain;
    TRY(eyaml_file_check_text(run, source));
    for (Mark mark; find_mark(rest, &mark);) {
        Str marked = str_skip(rest, mark.start);
        TRY(add_unmarked(run, source, str_slice(rest, 0, mark.start), &out));
        if (!str_cut(str_skip(rest, mark.end), STR(MARK_END), &plain, &rest) || find_mark(plain, &(Mark){0}))
            return error_set(run, pos_of(source, marked), "this mark lacks its '" MARK_END "'");
        if (ends_again(rest))
            return error_set(run, pos_of(source, marked),
                             "a mark cannot hold '" MARK_END "'; give this value to 'agent secret encrypt'");
        if (seal_value(run, keys, originals, mark, plain, &out) < 0)
            return error_place(run, pos_of(source, marked));
    }
    TRY(add_unmarked(run, source, rest, &out));
    *ret_text = buf_str(&out);
    return 0;
}
