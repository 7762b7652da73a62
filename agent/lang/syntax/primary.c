/* The operands of expressions: literals, names, strings with what they interpolate, and template output. */
#include "lang/function.h"
#include "lang/syntax/grammar.h"

static const StringStyle double_quoted = {.escapes = "\\$'\"rntsu\n", .interpolates = true, .quoted = true};

static int make_variable(Parser *parser, SourcePos pos, Str name, Node **ret_node)
{
    TRY(validate_variable(parser->run, pos, name));
    *ret_node = node_named(parser->run, NODE_VARIABLE, pos, name);
    return 0;
}

/* After `${`. It stops at the `}`, since what follows is text again. */
static int rule_interpolated(Parser *parser, Node **ret_node)
{
    TRY(advance(parser));
    TokenKind kind = parser->token.kind;
    if (kind == TOKEN_NAME || kind == TOKEN_WORD || kind == TOKEN_NUMBER || kind >= TOKEN_WORD_OPERATOR) {
        TokenKind next = parser_peek(parser);
        if (next == TOKEN_CLOSE_BRACE || next == TOKEN_DOT ||
            (next == TOKEN_OPEN_BRACKET && lexer_peek(&parser->lexer, 0) == '['))
            parser->token.kind = TOKEN_VARIABLE;
    }
    TRY(rule_assignment(parser, ret_node));
    TRY(validate_value(parser->run, *ret_node));
    return at(parser, TOKEN_CLOSE_BRACE) ? 0 : parser_unexpected(parser, "the '}' that ends '${'");
}

/* Reads to the end of a string, and does not advance to the next token. */
static int rule_string_content(Parser *parser, const StringStyle *style, SourcePos pos, Node **ret_node)
{
    Lexer *lexer = &parser->lexer;
    NodeList parts = {0};
    for (;;) {
        Str text;
        StringStop stop;
        Node *part;
        TRY(lexer_string_part(lexer, style, pos, &text, &stop));
        if (stop == STOP_AT_END && parts.count == 0) {
            *ret_node = node_literal(parser->run, pos, value_string(text));
            return 0;
        }
        if (text.len)
            vec_push(parser->run, &parts, node_literal(parser->run, pos, value_string(text)));
        if (stop == STOP_AT_END)
            break;
        if (stop == STOP_AT_VARIABLE) {
            Str name = str_slice(lexer_rest(lexer), 0, lexer_variable_size(lexer_rest(lexer)));
            TRY(make_variable(parser, lexer_pos(lexer), name, &part));
            lexer->offset += name.len;
        } else {
            TRY(rule_interpolated(parser, &part));
        }
        vec_push(parser->run, &parts, part);
    }
    *ret_node = node_new(parser->run, NODE_INTERPOLATION, pos);
    (*ret_node)->items = parts;
    return 0;
}

static int rule_heredoc(Parser *parser, Node **ret_node)
{
    Run *run = parser->run;
    const Heredoc *heredoc = parser->token.heredoc;
    SourcePos pos = parser->token.pos;
    Lexer outer = parser->lexer;
    parser->lexer =
        (Lexer){.run = run, .text = heredoc->text, .margin = heredoc->margin, .pos = heredoc->pos};
    TRY(rule_string_content(parser, &heredoc->style, pos, ret_node));
    parser->lexer = outer;

    if (heredoc->syntax.len) {
        *ret_node = node_call(run, pos, STR(FUNCTION_CHECK_HEREDOC), *ret_node, NULL);
        vec_push(run, &(*ret_node)->call.arguments, node_literal(run, pos, value_string(heredoc->syntax)));
    }
    return advance(parser);
}

static int rule_parenthesized(Parser *parser, Node **ret_node)
{
    TRY(advance(parser));
    TRY(rule_assignment(parser, ret_node));
    TRY(validate_value(parser->run, *ret_node));
    (*ret_node)->parenthesized = true;
    return parser_expect(parser, TOKEN_CLOSE_PARENTHESIS, "')'");
}

/* After `<%=`, a `{` opens a hash or else a block. */
static int rule_rendered(Parser *parser, const Node **ret_node)
{
    Parser before = *parser;
    bool may_be_block = at(parser, TOKEN_OPEN_BRACE) && !parser->in_trial;
    Node *node;
    parser->in_trial |= may_be_block;
    if (rule_expression(parser, &node) == 0) {
        parser->in_trial = before.in_trial;
        *ret_node = node;
        return validate_value(parser->run, node);
    }
    if (!may_be_block)
        return -1;
    error_take(parser->run);
    *parser = before;
    return rule_block(parser, PLACE_INNER, ret_node);
}

/* '<%=' expression '%>' */
static int rule_render(Parser *parser, Node **ret_node)
{
    *ret_node = node_new(parser->run, NODE_RENDER, parser->token.pos);
    TRY(advance(parser));
    TRY(rule_rendered(parser, &(*ret_node)->operand));
    return parser_expect(parser, TOKEN_CLOSE_RENDER, "'%>'");
}

/* The operands that are one token. */
static int make_leaf(Parser *parser, Node **ret_node)
{
    Run *run = parser->run;
    const Token *token = &parser->token;
    Value value;
    switch (token->kind) {
    case TOKEN_VARIABLE:
        return make_variable(parser, token->pos, str_skip(token->text, token->text.ptr[0] == '$'), ret_node);
    case TOKEN_NAME:
    case TOKEN_TYPE:
        *ret_node = node_named(run, NODE_BARE_WORD, token->pos, token->text);
        return 0;
    case TOKEN_TYPE_NAME:
        *ret_node = node_named(run, NODE_TYPE_NAME, token->pos, relative_name(token->text));
        return 0;
    case TOKEN_TEMPLATE_TEXT:
        *ret_node = node_unary(run, NODE_RENDER, token->pos, node_literal(run, token->pos, token->value));
        return 0;
    case TOKEN_NUMBER:
    case TOKEN_STRING:
    case TOKEN_REGEXP:
        value = token->value;
        break;
    case TOKEN_WORD:
        value = value_string(token->text);
        break;
    case TOKEN_BOOLEAN:
        value = value_boolean(str_is(token->text, "true"));
        break;
    case TOKEN_UNDEF:
    case TOKEN_DEFAULT:
        value = (Value){.kind = token->kind == TOKEN_UNDEF ? VALUE_UNDEF : VALUE_DEFAULT};
        break;
    case TOKEN_RESERVED:
        return error_set(run, token->pos, "'%.*s' is a reserved word; quote it", STR_ARG(token->text));
    default:
        return parser_unexpected(parser, "an expression");
    }
    *ret_node = node_literal(run, token->pos, value);
    return 0;
}

int rule_primary(Parser *parser, Node **ret_node)
{
    switch (parser->token.kind) {
    case TOKEN_QUOTE:
        TRY(rule_string_content(parser, &double_quoted, parser->token.pos, ret_node));
        return advance(parser);
    case TOKEN_HEREDOC:
        return rule_heredoc(parser, ret_node);
    case TOKEN_OPEN_PARENTHESIS:
        return rule_parenthesized(parser, ret_node);
    case TOKEN_OPEN_BRACKET:
        return rule_array(parser, ret_node);
    case TOKEN_OPEN_BRACE:
        return rule_hash(parser, ret_node);
    case TOKEN_OPEN_RENDER:
        return rule_render(parser, ret_node);
    case TOKEN_IF:
    case TOKEN_UNLESS:
        return rule_if(parser, ret_node);
    case TOKEN_CASE:
        return rule_case(parser, ret_node);
    case TOKEN_CLASS:
    case TOKEN_DEFINE:
    case TOKEN_NODE:
    case TOKEN_FUNCTION:
        return rule_definition(parser, ret_node);
    case TOKEN_TYPE:
        if (parser_peek(parser) != TOKEN_OPEN_PARENTHESIS)
            return rule_definition(parser, ret_node);
        break;
    default:
        break;
    }
    TRY(make_leaf(parser, ret_node));
    return advance(parser);
}
