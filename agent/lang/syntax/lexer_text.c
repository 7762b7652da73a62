/* The tokens that are mostly text: strings, heredocs, and what lies between a template's tags. */
#include "base/dialect.h"
#include "base/utf8.h"
#include "lang/syntax/lexer.h"
#include "lang/text/character.h"

#include <ctype.h>
#include <string.h>

#define CODE_POINT_MAX 0x10FFFF

static Str trim_blanks_at_end(Str text)
{
    while (text.len && isblank((unsigned char)text.ptr[text.len - 1]))
        text.len--;
    return text;
}

static bool take_suffix(Str *text, Str suffix)
{
    bool found = str_ends_with(*text, suffix);
    text->len -= found ? suffix.len : 0;
    return found;
}

int lexer_single_quoted(Lexer *lexer, Token *token)
{
    Str rest = lexer_rest(lexer);
    Buf out = {.run = lexer->run};
    size_t start = 1, end = 1;
    for (; end < rest.len && rest.ptr[end] != '\''; end++) {
        if (rest.ptr[end] == '\\' && is_one_of(lexer_peek(lexer, end + 1), "\\'")) {
            buf_add(&out, str_slice(rest, start, end));
            start = ++end;
        }
    }
    if (end >= rest.len)
        return error_set(lexer->run, token->pos, "this string has no closing quote");
    Str text = str_slice(rest, start, end);
    if (start > 1) {
        buf_add(&out, text);
        text = buf_str(&out);
    }
    token->kind = TOKEN_STRING;
    token->value = value_string(text);
    lexer->offset += end + 1;
    return 0;
}

/* Reads what follows `\u`: "00e9" or "{e9}". Gives its size, or 0 if it is neither. */
static size_t read_code_point(Str text, uint32_t *ret_code)
{
    size_t brace = str_starts_with(text, STR("{")) ? 1 : 0, digits = 0;
    while (digits < (brace ? 6U : 4U) && brace + digits < text.len &&
           isxdigit((unsigned char)text.ptr[brace + digits]))
        digits++;
    int64_t code;
    bool whole = brace ? str_starts_with(str_skip(text, 1 + digits), STR("}")) : digits == 4;
    if (!whole || !str_to_int(str_slice(text, brace, brace + digits), 16, &code))
        return 0;
    *ret_code = (uint32_t)code;
    return digits + 2 * brace;
}

/* At a backslash. One that starts no escape stands for itself. */
static int read_escape(Lexer *lexer, const char *escapes, Buf *out)
{
    size_t carriage = lexer_peek(lexer, 1) == '\r' && lexer_peek(lexer, 2) == '\n' ? 1 : 0;
    char c = lexer_peek(lexer, 1 + carriage);
    uint32_t code = 0;
    size_t code_size = c == 'u' ? read_code_point(str_skip(lexer_rest(lexer), 2), &code) : 0;
    if (!is_one_of(c, escapes) || (c == 'u' && !code_size)) {
        buf_add_char(out, '\\');
        lexer->offset++;
        return 0;
    }
    if (code > CODE_POINT_MAX || (code >= 0xD800 && code <= 0xDFFF))
        return error_set(lexer->run, lexer_pos(lexer), "U+%X is not a character", code);
    lexer->offset += 2 + carriage + code_size;

    static const char letters[] = "nrts", meanings[] = "\n\r\t ";
    if (c == 'u')
        utf8_encode(out, code);
    else if (is_one_of(c, letters))
        buf_add_char(out, meanings[strchr(letters, c) - letters]);
    else if (c != '\n')
        buf_add_char(out, c);
    return 0;
}

int lexer_string_part(Lexer *lexer, const StringStyle *style, SourcePos start, Str *ret_text,
                      StringStop *ret_stop)
{
    Buf out = {.run = lexer->run};
    size_t from = lexer->offset, mark_size = 0;
    StringStop stop = STOP_AT_END;
    while (lexer->offset < lexer->text.len && !mark_size) {
        char c = lexer_peek(lexer, 0);
        bool is_dollar = c == '$' && style->interpolates;
        if (c == '\\') {
            buf_add(&out, str_slice(lexer->text, from, lexer->offset));
            TRY(read_escape(lexer, style->escapes, &out));
            from = lexer->offset;
        } else if (c == '"' && style->quoted) {
            mark_size = 1;
        } else if (is_dollar && lexer_peek(lexer, 1) == '{') {
            stop = STOP_AT_EXPRESSION;
            mark_size = 2;
        } else if (is_dollar && lexer_variable_size(str_skip(lexer_rest(lexer), 1))) {
            stop = STOP_AT_VARIABLE;
            mark_size = 1;
        } else {
            lexer->offset++;
        }
    }
    if (!mark_size && style->quoted)
        return error_set(lexer->run, start, "this string has no closing quote");

    Str text = str_slice(lexer->text, from, lexer->offset);
    if (out.len) {
        buf_add(&out, text);
        text = buf_str(&out);
    }
    lexer->offset += mark_size;
    lexer->previous = stop == STOP_AT_EXPRESSION ? TOKEN_OPEN_BRACE : TOKEN_STRING;
    *ret_text = text;
    *ret_stop = stop;
    return 0;
}

static int read_heredoc_escapes(Run *run, SourcePos pos, Str letters, const char **ret_escapes)
{
    static const char all[] = "trnsuL$";
    Buf escapes = {.run = run};
    buf_add_char(&escapes, '\\');
    if (letters.len == 0)
        letters = str_from(all);
    for (size_t i = 0; i < letters.len; i++) {
        char letter = letters.ptr[i];
        if (!is_one_of(letter, all) || memchr(letters.ptr, letter, i))
            return error_set(run, pos, "a heredoc's escapes must be some of '%s', each once, not '%.*s'", all,
                             STR_ARG(letters));
        buf_add_char(&escapes, (char)(letter == 'L' ? '\n' : letter));
    }
    *ret_escapes = buf_str(&escapes).ptr;
    return 0;
}

/* @("TAG":syntax/escapes) */
static int read_heredoc_header(Lexer *lexer, SourcePos pos, Heredoc *heredoc, Str *ret_tag)
{
    Str header, after, tag, letters;
    if (!str_cut(str_skip(lexer_rest(lexer), 2), STR(")"), &header, &after) ||
        str_contains(header, STR("\n")))
        return error_set(lexer->run, pos, "this heredoc's '@(' has no ')' on its line");
    lexer->offset += header.len + 3;

    heredoc->style.escapes = "";
    if (str_cut(header, STR("/"), &header, &letters))
        TRY(read_heredoc_escapes(lexer->run, pos, trim_blanks_at_end(letters), &heredoc->style.escapes));
    if (str_cut(header, STR(":"), &tag, &heredoc->syntax)) {
        heredoc->syntax = str_trim(heredoc->syntax);
        if (heredoc->syntax.len < 2 || !islower((unsigned char)heredoc->syntax.ptr[0]))
            return error_set(lexer->run, pos, "a name such as 'json' must follow the ':' of a heredoc");
    }
    tag = str_trim(tag);
    heredoc->style.interpolates = tag.len >= 2 && tag.ptr[0] == '"' && tag.ptr[tag.len - 1] == '"';
    if (heredoc->style.interpolates)
        tag = str_trim(str_slice(tag, 1, tag.len - 1));
    if (tag.len == 0)
        return error_set(lexer->run, pos, "this heredoc has an empty end tag");
    *ret_tag = tag;
    return 0;
}

/* `before` is what stands before the tag on the last line: blanks, a `|` that marks the margin, and a `-`
 * that drops the last line break. */
static void set_heredoc_text(Run *run, Heredoc *heredoc, Str lines, Str before)
{
    before = trim_blanks_at_end(before);
    bool drops_break = take_suffix(&before, STR("-"));
    before = trim_blanks_at_end(before);
    Str margin = take_suffix(&before, STR("|")) ? str_skip(before, trim_blanks_at_end(before).len) : STR("");

    Buf out = {.run = run};
    while (lines.len) {
        size_t size = str_find(lines, STR("\n")) + 1;
        buf_add(&out, str_slice(lines, str_starts_with(lines, margin) ? margin.len : 0, size));
        lines = str_skip(lines, size);
    }
    heredoc->text = buf_str(&out);
    if (drops_break && take_suffix(&heredoc->text, STR("\n")))
        take_suffix(&heredoc->text, STR("\r"));
    heredoc->margin = (uint32_t)margin.len;
    heredoc->pos.column += heredoc->margin;
}

int lexer_heredoc(Lexer *lexer, Token *token)
{
    Heredoc *heredoc = NEW(lexer->run, Heredoc);
    Str tag, line;
    TRY(read_heredoc_header(lexer, token->pos, heredoc, &tag));

    Lexer body = *lexer;
    Str rest = lexer_rest(lexer);
    str_next_line(&rest, &line);
    body.offset = MAX_OF(lexer->heredoc_end, lexer->text.len - rest.len);
    heredoc->pos = lexer_pos(&body);

    rest = lexer_rest(&body);
    for (size_t end = body.offset; str_next_line(&rest, &line); end = lexer->text.len - rest.len) {
        line = trim_blanks_at_end(line);
        if (!take_suffix(&line, tag))
            continue;
        set_heredoc_text(lexer->run, heredoc, str_slice(lexer->text, body.offset, end), line);
        lexer->heredoc_end = lexer->text.len - rest.len;
        token->kind = TOKEN_HEREDOC;
        token->heredoc = heredoc;
        return 0;
    }
    return error_set(lexer->run, token->pos, "this heredoc has no line with its end tag '%.*s'",
                     STR_ARG(tag));
}

static void skip_after_trim_tag(Lexer *lexer)
{
    while (isblank((unsigned char)lexer_peek(lexer, 0)))
        lexer->offset++;
    lexer->offset += lexer_peek(lexer, 0) == '\r';
    lexer->offset += lexer_peek(lexer, 0) == '\n';
}

static void trim_output(Buf *out)
{
    out->len = trim_blanks_at_end((Str){out->data, out->len}).len;
}

/* At the `#` of `<%#`. */
static int skip_template_comment(Lexer *lexer, Buf *out)
{
    Str rest = lexer_rest(lexer);
    if (lexer_peek(lexer, 1) == '-' || dialect_has(lexer->run, DIALECT_EPP_COMMENT_TRIMS))
        trim_output(out);
    for (size_t i = 1; i + 1 < rest.len; i++) {
        if (rest.ptr[i - 1] == '%' || rest.ptr[i] != '%' || rest.ptr[i + 1] != '>')
            continue;
        lexer->offset += i + 2;
        if (rest.ptr[i - 1] == '-')
            skip_after_trim_tag(lexer);
        return 0;
    }
    return error_set(lexer->run, lexer_pos(lexer), "this comment has no closing '%%>'");
}

int lexer_template_text(Lexer *lexer, Token *token)
{
    Buf out = {.run = lexer->run};
    if (lexer->mode == MODE_TEMPLATE_TRIM)
        skip_after_trim_tag(lexer);
    lexer->mode = MODE_TEMPLATE_TEXT;
    while (lexer->mode == MODE_TEMPLATE_TEXT) {
        Str text, after;
        bool has_tag = str_cut(lexer_rest(lexer), STR("<%"), &text, &after);
        buf_add(&out, str_replace(lexer->run, text, STR("%%>"), STR("%>")));
        lexer->offset = lexer->text.len - after.len;
        if (!has_tag)
            break;

        char mark = lexer_peek(lexer, 0);
        if (mark == '#')
            TRY(skip_template_comment(lexer, &out));
        else if (mark == '%')
            buf_add_text(&out, "<%");
        else
            lexer->mode = mark == '=' ? MODE_RENDER_START : MODE_TEMPLATE_CODE;
        if (mark == '-')
            trim_output(&out);
        lexer->offset += is_one_of(mark, "%=-");
    }
    token->kind = TOKEN_TEMPLATE_TEXT;
    token->value = value_string(buf_str(&out));
    return out.len > 0 || lexer->mode == MODE_TEMPLATE_TEXT;
}
