#include "lang/syntax/lexer.h"

#include "base/utf8.h"
#include "lang/convert.h"

#include <ctype.h>
#include <string.h>

typedef struct Spelling {
    Str text;
    TokenKind kind;
    Operator op;
} Spelling;

#define SPELL(literal, ...)                                                                                  \
    {                                                                                                        \
        {literal, sizeof(literal) - 1}, __VA_ARGS__                                                          \
    }

static const Spelling keywords[] = {
    SPELL("and", TOKEN_WORD_OPERATOR, OP_AND),
    SPELL("or", TOKEN_WORD_OPERATOR, OP_OR),
    SPELL("in", TOKEN_WORD_OPERATOR, OP_IN),
    SPELL("true", TOKEN_BOOLEAN),
    SPELL("false", TOKEN_BOOLEAN),
    SPELL("case", TOKEN_CASE),
    SPELL("class", TOKEN_CLASS),
    SPELL("default", TOKEN_DEFAULT),
    SPELL("define", TOKEN_DEFINE),
    SPELL("else", TOKEN_ELSE),
    SPELL("elsif", TOKEN_ELSIF),
    SPELL("function", TOKEN_FUNCTION),
    SPELL("if", TOKEN_IF),
    SPELL("inherits", TOKEN_INHERITS),
    SPELL("node", TOKEN_NODE),
    SPELL("attr", TOKEN_RESERVED),
    SPELL("private", TOKEN_RESERVED),
    SPELL("type", TOKEN_TYPE),
    SPELL("undef", TOKEN_UNDEF),
    SPELL("unless", TOKEN_UNLESS),
};

/* The commonest come first, and each comes before its own prefixes. */
static const Spelling punctuation[] = {
    SPELL(",", TOKEN_COMMA),
    SPELL("=>", TOKEN_ARROW),
    SPELL("{", TOKEN_OPEN_BRACE),
    SPELL("}", TOKEN_CLOSE_BRACE),
    SPELL("(", TOKEN_OPEN_PARENTHESIS),
    SPELL(")", TOKEN_CLOSE_PARENTHESIS),
    SPELL("[", TOKEN_OPEN_BRACKET),
    SPELL("]", TOKEN_CLOSE_BRACKET),
    SPELL(":", TOKEN_COLON),
    SPELL("\"", TOKEN_QUOTE),
    SPELL("==", TOKEN_OPERATOR, OP_EQUAL),
    SPELL("=~", TOKEN_OPERATOR, OP_MATCH),
    SPELL("=", TOKEN_OPERATOR, OP_ASSIGN),
    SPELL("->", TOKEN_OPERATOR, OP_BEFORE),
    SPELL("~>", TOKEN_OPERATOR, OP_NOTIFY),
    SPELL(".", TOKEN_DOT),
    SPELL(";", TOKEN_SEMICOLON),
    SPELL("?", TOKEN_QUESTION),
    SPELL("!=", TOKEN_OPERATOR, OP_NOT_EQUAL),
    SPELL("!~", TOKEN_OPERATOR, OP_NOT_MATCH),
    SPELL("!", TOKEN_NOT),
    SPELL("|>>", TOKEN_CLOSE_EXPORTED_QUERY),
    SPELL("|>", TOKEN_CLOSE_QUERY),
    SPELL("|", TOKEN_PIPE),
    SPELL("+>", TOKEN_APPEND_ARROW),
    SPELL("+", TOKEN_OPERATOR, OP_ADD),
    SPELL("-", TOKEN_OPERATOR, OP_SUBTRACT),
    SPELL("*", TOKEN_OPERATOR, OP_MULTIPLY),
    SPELL("/", TOKEN_OPERATOR, OP_DIVIDE),
    SPELL("%", TOKEN_OPERATOR, OP_MODULO),
    SPELL("<<|", TOKEN_OPEN_EXPORTED_QUERY),
    SPELL("<<", TOKEN_OPERATOR, OP_SHIFT_LEFT),
    SPELL("<=", TOKEN_OPERATOR, OP_LESS_EQUAL),
    SPELL("<|", TOKEN_OPEN_QUERY),
    SPELL("<-", TOKEN_OPERATOR, OP_REQUIRE),
    SPELL("<~", TOKEN_OPERATOR, OP_SUBSCRIBE),
    SPELL("<", TOKEN_OPERATOR, OP_LESS),
    SPELL(">>", TOKEN_OPERATOR, OP_SHIFT_RIGHT),
    SPELL(">=", TOKEN_OPERATOR, OP_GREATER_EQUAL),
    SPELL(">", TOKEN_OPERATOR, OP_GREATER),
    SPELL("@@", TOKEN_AT_AT),
    SPELL("@", TOKEN_AT),
};

SourcePos lexer_pos(Lexer *lexer)
{
    if (lexer->places)
        return lexer->places[MIN_OF(lexer->offset, lexer->text.len)];
    if (lexer->pos.line == 0)
        return lexer->pos;
    for (; lexer->pos_offset < lexer->offset; lexer->pos_offset++) {
        unsigned char byte = (unsigned char)lexer->text.ptr[lexer->pos_offset];
        if (byte == '\n') {
            lexer->pos.line++;
            lexer->pos.column = 1 + lexer->margin;
        } else if ((byte & 0xC0) != 0x80) {
            lexer->pos.column++;
        }
    }
    return lexer->pos;
}

static bool is_word_character(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

static size_t skip_word(Str text, size_t offset)
{
    while (offset < text.len && is_word_character(text.ptr[offset]))
        offset++;
    return offset;
}

static bool has_colons_at(Str text, size_t offset)
{
    return offset + 1 < text.len && text.ptr[offset] == ':' && text.ptr[offset + 1] == ':';
}

size_t lexer_variable_size(Str text)
{
    size_t size = 0;
    for (;;) {
        size_t start = size + (has_colons_at(text, size) ? 2 : 0);
        size_t end = skip_word(text, start);
        if (end == start)
            return size;
        size = end;
    }
}

/* Puppet takes Unicode's spaces as white space too. */
static size_t wide_space_size(Str text)
{
    uint32_t code;
    size_t size = utf8_decode(text, &code);
    bool is_space = code == 0xA0 || code == 0x1680 || (code >= 0x2000 && code <= 0x200A) || code == 0x202F ||
                    code == 0x205F || code == 0x3000;
    return is_space ? size : 0;
}

static int skip_space_and_comments(Lexer *lexer)
{
    for (;;) {
        char c = lexer_peek(lexer, 0);
        if (c == ' ' || c == '\t' || c == '\r') {
            lexer->offset++;
        } else if (c == '\n') {
            lexer->offset = MAX_OF(lexer->heredoc_end, lexer->offset + 1);
            lexer->heredoc_end = 0;
        } else if (c == '#') {
            Str rest = lexer_rest(lexer);
            size_t end = str_find(rest, STR("\n"));
            lexer->offset += MIN_OF(end, rest.len);
        } else if (c == '/' && lexer_peek(lexer, 1) == '*') {
            size_t end = str_find(str_skip(lexer_rest(lexer), 2), STR("*/"));
            if (end == STR_NOT_FOUND)
                return error_set(lexer->run, lexer_pos(lexer), "this comment has no closing '*/'");
            lexer->offset += end + 4;
        } else if ((c & 0x80) && wide_space_size(lexer_rest(lexer))) {
            lexer->offset += wide_space_size(lexer_rest(lexer));
        } else {
            return 0;
        }
    }
}

static void lex_word(Lexer *lexer, Token *token)
{
    Str rest = lexer_rest(lexer);
    size_t size = 0;
    token->kind = TOKEN_NAME;
    for (;;) {
        size_t start = size + (has_colons_at(rest, size) ? 2 : 0);
        char first = lexer_peek(lexer, start);
        if (!islower((unsigned char)first) && first != '_')
            break;
        size_t name_end = skip_word(rest, start);
        size = name_end;
        for (size_t i = size; i < rest.len && (rest.ptr[i] == '-' || is_word_character(rest.ptr[i])); i++)
            size = rest.ptr[i] == '-' ? size : i + 1;
        if (first == '_' || size != name_end)
            token->kind = TOKEN_WORD;
    }
    lexer->offset += size;

    for (const Spelling *keyword = keywords; keyword < keywords + COUNT_OF(keywords); keyword++) {
        if (keyword->text.len == size && memcmp(keyword->text.ptr, rest.ptr, size) == 0) {
            token->kind = keyword->kind;
            token->op = keyword->op;
            return;
        }
    }
}

static int lex_type_name(Lexer *lexer, Token *token)
{
    Str rest = lexer_rest(lexer);
    size_t size = 0;
    do {
        size += has_colons_at(rest, size) ? 2 : 0;
        if (!isupper((unsigned char)lexer_peek(lexer, size)))
            return error_set(lexer->run, token->pos, "each part of a type's name must start with a capital");
        size = skip_word(rest, size);
    } while (has_colons_at(rest, size));
    lexer->offset += size;
    token->kind = TOKEN_TYPE_NAME;
    return 0;
}

static int lex_number(Lexer *lexer, Token *token)
{
    Str rest = lexer_rest(lexer);
    size_t size = skip_word(rest, 0);
    bool is_hexadecimal = tolower((unsigned char)lexer_peek(lexer, 1)) == 'x';
    if (!is_hexadecimal && lexer_peek(lexer, size) == '.' &&
        isdigit((unsigned char)lexer_peek(lexer, size + 1)))
        size = skip_word(rest, size + 1);
    if (!is_hexadecimal && tolower((unsigned char)rest.ptr[size - 1]) == 'e' &&
        lexer_peek(lexer, size) == '-')
        size = skip_word(rest, size + 1);

    Str text = str_slice(rest, 0, size);
    bool is_octal = size > 1 && text.ptr[0] == '0' && text.ptr[1] != '.' && !is_hexadecimal;
    if (!convert_text_to_number(text, &token->value) || (is_octal && token->value.kind != VALUE_INTEGER))
        return error_set(lexer->run, token->pos, "'%.*s' is not a valid %snumber of 64 bits", STR_ARG(text),
                         is_octal ? "octal " : "");
    lexer->offset += size;
    token->kind = TOKEN_NUMBER;
    return 0;
}

static int lex_variable(Lexer *lexer, Token *token)
{
    size_t size = lexer_variable_size(str_skip(lexer_rest(lexer), 1));
    if (size == 0)
        return error_set(lexer->run, token->pos, "a variable's name must follow '$'");
    lexer->offset += 1 + size;
    token->kind = TOKEN_VARIABLE;
    return 0;
}

/* After these, a slash divides. */
static bool ends_operand(TokenKind kind)
{
    return (kind >= TOKEN_NAME && kind <= TOKEN_HEREDOC) || kind == TOKEN_BOOLEAN ||
           kind == TOKEN_CLOSE_PARENTHESIS || kind == TOKEN_CLOSE_BRACKET || kind == TOKEN_CLOSE_QUERY ||
           kind == TOKEN_CLOSE_EXPORTED_QUERY;
}

static bool lex_regexp(Lexer *lexer, Token *token)
{
    Str rest = lexer_rest(lexer);
    size_t end = 1;
    while (end < rest.len && rest.ptr[end] != '/')
        end += rest.ptr[end] == '\\' ? 2 : 1;
    if (end >= rest.len)
        return false;
    token->kind = TOKEN_REGEXP;
    token->value.kind = VALUE_REGEXP;
    token->value.string = str_replace(lexer->run, str_slice(rest, 1, end), STR("\\/"), STR("/"));
    lexer->offset += end + 1;
    return true;
}

static bool is_first_on_line(const Lexer *lexer)
{
    size_t offset = lexer->offset;
    while (offset > 0 && (lexer->text.ptr[offset - 1] == ' ' || lexer->text.ptr[offset - 1] == '\t'))
        offset--;
    return offset == 0 || lexer->text.ptr[offset - 1] == '\n';
}

static int lex_punctuation(Lexer *lexer, Token *token)
{
    Str rest = lexer_rest(lexer);
    if ((rest.ptr[0] == '+' || rest.ptr[0] == '-') && lexer_peek(lexer, 1) == '=')
        return error_set(lexer->run, token->pos, "there is no operator '%c=': a variable cannot change",
                         rest.ptr[0]);
    for (const Spelling *mark = punctuation; mark < punctuation + COUNT_OF(punctuation); mark++) {
        if (mark->text.ptr[0] != rest.ptr[0] || !str_starts_with(rest, mark->text))
            continue;
        token->kind = mark->kind;
        token->op = mark->op;
        if (mark->kind == TOKEN_OPEN_BRACKET)
            token->detached = lexer->offset == 0 || isspace((unsigned char)rest.ptr[-1]);
        if (mark->kind == TOKEN_OPEN_PARENTHESIS)
            token->detached = is_first_on_line(lexer);
        lexer->offset += mark->text.len;
        return 0;
    }
    uint32_t code;
    size_t size = utf8_decode(rest, &code);
    if (code == UTF8_INVALID || code < ' ')
        return error_set(lexer->run, token->pos, "syntax error at byte 0x%02X: a manifest must be UTF-8 text",
                         (unsigned char)rest.ptr[0]);
    return error_set(lexer->run, token->pos, "syntax error at '%.*s' (U+%04X)", (int)size, rest.ptr, code);
}

static int lex_code(Lexer *lexer, Token *token)
{
    char c = lexer_peek(lexer, 0);
    bool is_absolute = has_colons_at(lexer->text, lexer->offset);
    unsigned char initial = (unsigned char)lexer_peek(lexer, is_absolute ? 2 : 0);
    if (islower(initial) || initial == '_') {
        lex_word(lexer, token);
        return 0;
    }
    if (isupper(initial))
        return lex_type_name(lexer, token);
    if (is_absolute)
        return error_set(lexer->run, token->pos, "a name must follow '::'");
    if (isdigit(initial))
        return lex_number(lexer, token);
    if (c == '$')
        return lex_variable(lexer, token);
    if (c == '\'')
        return lexer_single_quoted(lexer, token);
    if (c == '@' && lexer_peek(lexer, 1) == '(')
        return lexer_heredoc(lexer, token);
    if (c == '/' && !ends_operand(lexer->previous) && lex_regexp(lexer, token))
        return 0;
    return lex_punctuation(lexer, token);
}

/* 1 if it made a token, 0 if it only passed the border of a template's tag, or -1. */
static int lex_step(Lexer *lexer, Token *token)
{
    LexerMode mode = lexer->mode;
    bool in_text = mode == MODE_TEMPLATE_TEXT || mode == MODE_TEMPLATE_TRIM;
    if (!in_text)
        TRY(skip_space_and_comments(lexer));
    Str rest = lexer_rest(lexer);
    *token = (Token){.pos = lexer_pos(lexer), .text = {rest.ptr, 0}};

    if (rest.len == 0 && !in_text && mode != MODE_MANIFEST)
        return error_set(lexer->run, token->pos, "the template ends inside a tag: '%%>' is missing");
    if (rest.len == 0)
        return 1;
    if (in_text)
        return lexer_template_text(lexer, token);
    if (mode == MODE_RENDER_START) {
        lexer->mode = MODE_RENDER;
        token->kind = TOKEN_OPEN_RENDER;
        token->text = STR("<%=");
        return 1;
    }
    if (mode != MODE_MANIFEST && (str_starts_with(rest, STR("%>")) || str_starts_with(rest, STR("-%>")))) {
        bool trims = rest.ptr[0] == '-';
        lexer->offset += trims ? 3 : 2;
        lexer->mode = trims ? MODE_TEMPLATE_TRIM : MODE_TEMPLATE_TEXT;
        token->kind = TOKEN_CLOSE_RENDER;
        token->text = STR("%>");
        return mode == MODE_RENDER;
    }
    size_t start = lexer->offset;
    TRY(lex_code(lexer, token));
    token->text.len = lexer->offset - start;
    return 1;
}

int lexer_next(Lexer *lexer, Token *ret_token)
{
    int made;
    do {
        TRY(made = lex_step(lexer, ret_token));
    } while (!made);
    lexer->previous = ret_token->kind;
    return 0;
}
