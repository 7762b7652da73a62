#include "lang/parser.h"

#include "base/utf8.h"
#include "lang/syntax/grammar.h"

/* How much of a token a syntax error quotes. */
#define QUOTED_TOKEN_MAX 40

TokenKind parser_peek(Parser *parser)
{
    Lexer ahead = parser->lexer;
    Token token;
    if (lexer_next(&ahead, &token) == 0)
        return token.kind;
    error_take(parser->run);
    return TOKEN_END;
}

void parser_report_unexpected(Parser *parser, const char *expected)
{
    Run *run = parser->run;
    const Token *token = &parser->token;
    const char *found;
    if (token->kind == TOKEN_END)
        found = "the end of the text";
    else if (token->kind == TOKEN_STRING || token->kind == TOKEN_QUOTE)
        found = "a string";
    else if (token->kind == TOKEN_TEMPLATE_TEXT)
        found = "the template's text";
    else
        found = text_format(run, "'%.*s'", (int)utf8_offset(token->text, QUOTED_TOKEN_MAX), token->text.ptr);
    error_raise(run, (Error){0}, token->pos, "syntax error at %s: expected %s", found, expected);
}

int parser_expect(Parser *parser, TokenKind kind, const char *expected)
{
    return at(parser, kind) ? advance(parser) : parser_unexpected(parser, expected);
}

int parser_accept(Parser *parser, TokenKind kind)
{
    if (!at(parser, kind))
        return 0;
    TRY(advance(parser));
    return 1;
}

int parser_descend(Parser *parser)
{
    if (++parser->depth > PARSE_DEPTH_MAX)
        return error_set(parser->run, parser->token.pos, "this is nested more than %d levels deep",
                         PARSE_DEPTH_MAX);
    return run_check_stack(parser->run, parser->token.pos);
}

static int parser_start(Parser *parser, Run *run, Str text, SourcePos start, LexerMode mode)
{
    *parser = (Parser){
        .run = run,
        .lexer = {.run = run, .text = text, .mode = mode, .pos = start},
        .place = PLACE_INNER,
    };
    if (str_starts_with(text, STR("\xFF\xFE")) || str_starts_with(text, STR("\xFE\xFF")))
        return error_set(run, (SourcePos){start.source}, "this file is in UTF-16; save it as UTF-8");
    return advance(parser);
}

int parse_manifest(Run *run, const Source *source, Manifest *ret_manifest)
{
    /* A manifest saved with CRLF means what it does with LF, in its strings and heredocs too. */
    Str text = utf8_skip_bom(source->text);
    if (str_contains(text, STR("\r\n")))
        text = str_replace(run, text, STR("\r\n"), STR("\n"));
    /* With only CR, a first comment would swallow the whole file. */
    if (!str_contains(text, STR("\n")) && str_contains(text, STR("\r")))
        text = str_replace(run, text, STR("\r"), STR("\n"));

    Parser parser;
    Node *body;
    TRY(parser_start(&parser, run, text, (SourcePos){source, 1, 1}, MODE_MANIFEST));
    TRY(rule_statements(&parser, PLACE_TOP, TOKEN_END, &body));
    *ret_manifest = parser.manifest;
    ret_manifest->body = body;
    return 0;
}

int parse_template(Run *run, const Source *source, Template *ret_template)
{
    Parser parser;
    Template template = {0};
    Node *body;
    TRY(parser_start(&parser, run, utf8_skip_bom(source->text), (SourcePos){source, 1, 1},
                     MODE_TEMPLATE_TEXT));
    if (at(&parser, TOKEN_TEMPLATE_TEXT) && parser_peek(&parser) == TOKEN_PIPE)
        return error_set(run, parser.token.pos,
                         "no text may come before a template's parameters; "
                         "'<%%-' and '-%%>' remove white space");
    if (at(&parser, TOKEN_PIPE)) {
        template.has_parameters = true;
        TRY(advance(&parser));
        TRY(rule_parameters(&parser, TOKEN_PIPE, &template.parameters));
        TRY(validate_distinct(run, &template.parameters));
        TRY(validate_no_rest(run, &template.parameters));
    }
    TRY(rule_statements(&parser, PLACE_INNER, TOKEN_END, &body));
    template.body = body;
    *ret_template = template;
    return 0;
}

int parse_expression(Run *run, Str text, SourcePos start, const Node **ret_node)
{
    Parser parser;
    Node *node;
    TRY(parser_start(&parser, run, text, start, MODE_MANIFEST));
    TRY(rule_expression(&parser, &node));
    TRY(parser_expect(&parser, TOKEN_END, "the end of the expression"));
    TRY(validate_value(run, node));
    *ret_node = node;
    return 0;
}

int parse_parameters(Run *run, Str text, SourcePos start, ParameterList *ret_parameters)
{
    Parser parser;
    ParameterList parameters = {0};
    TRY(parser_start(&parser, run, text, start, MODE_MANIFEST));
    TRY(rule_parameters(&parser, TOKEN_END, &parameters));
    *ret_parameters = parameters;
    return 0;
}
