/* Tokens, one at a time. A Lexer may be copied, to look ahead. */
#pragma once

#include "lang/ast.h"

typedef enum TokenKind {
    TOKEN_END,
    TOKEN_NAME,      /* a::b */
    TOKEN_WORD,      /* A bare word that is no name: _a, a-b. */
    TOKEN_TYPE_NAME, /* A::B */
    TOKEN_VARIABLE,
    TOKEN_NUMBER,
    TOKEN_STRING,
    TOKEN_REGEXP,
    TOKEN_QUOTE, /* An opening `"`. The parser reads on with lexer_string_part. */
    TOKEN_HEREDOC,
    TOKEN_OPERATOR,
    TOKEN_NOT,
    TOKEN_QUESTION,
    TOKEN_DOT,
    TOKEN_COMMA,
    TOKEN_COLON,
    TOKEN_SEMICOLON,
    TOKEN_PIPE,
    TOKEN_ARROW,        /* => */
    TOKEN_APPEND_ARROW, /* +> */
    TOKEN_AT,
    TOKEN_AT_AT,
    TOKEN_OPEN_PARENTHESIS,
    TOKEN_CLOSE_PARENTHESIS,
    TOKEN_OPEN_BRACKET,
    TOKEN_CLOSE_BRACKET,
    TOKEN_OPEN_BRACE,
    TOKEN_CLOSE_BRACE,
    TOKEN_OPEN_QUERY,
    TOKEN_CLOSE_QUERY,
    TOKEN_OPEN_EXPORTED_QUERY,
    TOKEN_CLOSE_EXPORTED_QUERY,
    TOKEN_TEMPLATE_TEXT,
    TOKEN_OPEN_RENDER, /* <%= */
    TOKEN_CLOSE_RENDER,
    TOKEN_BOOLEAN,
    /* From here on they are keywords that may name an attribute. */
    TOKEN_WORD_OPERATOR, /* and, or, in */
    TOKEN_CASE,
    TOKEN_CLASS,
    TOKEN_DEFAULT,
    TOKEN_DEFINE,
    TOKEN_ELSE,
    TOKEN_ELSIF,
    TOKEN_FUNCTION,
    TOKEN_IF,
    TOKEN_INHERITS,
    TOKEN_NODE,
    TOKEN_RESERVED, /* attr, private */
    TOKEN_TYPE,
    TOKEN_UNDEF,
    TOKEN_UNLESS,
} TokenKind;

/* How the text of a string or a heredoc is read. */
typedef struct StringStyle {
    const char *escapes; /* The characters that a backslash changes. */
    bool interpolates;
    bool quoted; /* It ends at `"`, and not at the end of the text. */
} StringStyle;

typedef struct Heredoc {
    Str text; /* Without its margin. */
    Str syntax;
    SourcePos pos;
    uint32_t margin;
    StringStyle style;
} Heredoc;

typedef struct Token {
    TokenKind kind;
    SourcePos pos;
    Str text; /* As written. */
    union {
        Value value; /* Of a number, a string, a regexp or a template's text. */
        Operator op;
        const Heredoc *heredoc;
        bool detached; /* A `[` after white space, or a `(` first on its line: it starts a new expression. */
    };
} Token;

typedef enum LexerMode {
    MODE_MANIFEST,
    MODE_TEMPLATE_TEXT,
    MODE_TEMPLATE_TRIM, /* Text after `-%>`. */
    MODE_TEMPLATE_CODE,
    MODE_RENDER_START, /* `<%=` was read, and its token is still owed. */
    MODE_RENDER,
} LexerMode;

typedef struct Lexer {
    Run *run;
    Str text;
    size_t offset;
    LexerMode mode;
    TokenKind previous;
    size_t heredoc_end; /* Where the next line starts, if heredocs began on this one; or 0. */
    uint32_t margin;    /* Columns that were taken off the start of each line. */
    size_t pos_offset;  /* How far `pos` has been brought. */
    SourcePos pos;
    const SourcePos *places; /* Of each byte, where the text is not as its file has it; or NULL. */
} Lexer;

int lexer_next(Lexer *lexer, Token *ret_token);
/* The place of the next byte. */
SourcePos lexer_pos(Lexer *lexer);

static inline Str lexer_rest(const Lexer *lexer)
{
    return str_skip(lexer->text, lexer->offset);
}

/* NUL past the end. */
static inline char lexer_peek(const Lexer *lexer, size_t ahead)
{
    size_t offset = lexer->offset + ahead;
    return (char)(offset < lexer->text.len ? lexer->text.ptr[offset] : 0);
}

/* The size of the variable name, such as "::a::b", that the text starts with; or 0. */
size_t lexer_variable_size(Str text);

typedef enum StringStop { STOP_AT_END, STOP_AT_VARIABLE, STOP_AT_EXPRESSION } StringStop;

/* Reads literal text, and then the closing quote, the `$` of a variable, or `${`. */
int lexer_string_part(Lexer *lexer, const StringStyle *style, SourcePos start, Str *ret_text,
                      StringStop *ret_stop);
/* These start at the token's first character, and fill in its kind and value. */
int lexer_single_quoted(Lexer *lexer, Token *token);
int lexer_heredoc(Lexer *lexer, Token *token);
/* Reads a template's text and the opening of the next tag. 1 if that makes a token, 0 if not, or -1. */
int lexer_template_text(Lexer *lexer, Token *token);
