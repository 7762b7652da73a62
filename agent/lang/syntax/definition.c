/* Classes, defined types, nodes, functions, type aliases and lambdas. */
#include "base/buf.h"
#include "lang/syntax/grammar.h"

/* type? '*'? VARIABLE ('=' expression)? */
static int rule_parameter(Parser *parser, Parameter *parameter)
{
    Node *node;
    if (at(parser, TOKEN_TYPE_NAME)) {
        TRY(rule_type(parser, &node));
        parameter->type = node;
    }
    parameter->captures_rest = at_operator(parser, OP_MULTIPLY);
    if (parameter->captures_rest)
        TRY(advance(parser));
    parameter->pos = parser->token.pos;
    parameter->name = str_skip(parser->token.text, 1);
    TRY(parser_expect(parser, TOKEN_VARIABLE, "a parameter, such as $name"));
    if (!at_operator(parser, OP_ASSIGN))
        return 0;

    bool outer = parser->in_default;
    parser->in_default = true;
    TRY(advance(parser));
    TRY(rule_expression(parser, &node));
    parser->in_default = outer;
    parameter->default_value = node;
    return 0;
}

/* (parameter (',' parameter)* ','?)? END */
int rule_parameters(Parser *parser, TokenKind end, ParameterList *parameters)
{
    while (!at(parser, end)) {
        Parameter parameter = {0};
        TRY(rule_parameter(parser, &parameter));
        vec_push(parser->run, parameters, parameter);
        if (!at(parser, end))
            TRY(parser_expect(parser, TOKEN_COMMA, end == TOKEN_PIPE ? "',' or '|'" : "',' or ')'"));
    }
    TRY(validate_parameters(parser->run, parameters));
    return advance(parser);
}

/* ('>>' type)? */
static int rule_return_type(Parser *parser, const Node **ret_type)
{
    Node *type;
    if (!at_operator(parser, OP_SHIFT_RIGHT))
        return 0;
    TRY(advance(parser));
    TRY(rule_type(parser, &type));
    *ret_type = type;
    return 0;
}

/* '|' parameters '|' return_type block */
int rule_lambda(Parser *parser, const Lambda **ret_lambda)
{
    Lambda *lambda = NEW(parser->run, Lambda);
    bool outer = parser->in_default;
    lambda->pos = parser->token.pos;
    parser->in_default = false;
    TRY(advance(parser));
    TRY(rule_parameters(parser, TOKEN_PIPE, &lambda->parameters));
    TRY(rule_return_type(parser, &lambda->return_type));
    TRY(rule_block(parser, PLACE_INNER, &lambda->body));
    parser->in_default = outer;
    *ret_lambda = lambda;
    return 0;
}

static int rule_name(Parser *parser, Str *ret_name)
{
    if (!at(parser, TOKEN_NAME) && !at(parser, TOKEN_WORD) && !at(parser, TOKEN_TYPE_NAME))
        return parser_unexpected(parser, "a name without quotes");
    *ret_name = parser->token.text;
    return advance(parser);
}

/* NAME ('(' parameters ')')? ('inherits' NAME | return_type)? block */
static int rule_callable(Parser *parser, Definition *definition)
{
    Str outer = parser->namespace;
    TRY(rule_name(parser, &definition->name));
    if (outer.len)
        definition->name = str_format(parser->run, "%.*s::%.*s", STR_ARG(outer), STR_ARG(definition->name));
    if (at(parser, TOKEN_OPEN_PARENTHESIS)) {
        TRY(advance(parser));
        TRY(rule_parameters(parser, TOKEN_CLOSE_PARENTHESIS, &definition->parameters));
    }
    bool is_class = definition->kind == DEFINITION_CLASS;
    if (is_class && at(parser, TOKEN_INHERITS)) {
        TRY(advance(parser));
        TRY(rule_name(parser, &definition->parent));
    }
    if (definition->kind == DEFINITION_FUNCTION)
        TRY(rule_return_type(parser, &definition->return_type));

    parser->namespace = definition->name;
    TRY(rule_block(parser, is_class ? PLACE_CLASS : PLACE_INNER, &definition->body));
    parser->namespace = outer;
    return 0;
}

/* (NAME | NUMBER) ('.' (NAME | NUMBER))* | a literal */
static int rule_host(Parser *parser, Node **ret_node)
{
    if (!at(parser, TOKEN_NAME) && !at(parser, TOKEN_NUMBER))
        return rule_primary(parser, ret_node);
    SourcePos pos = parser->token.pos;
    Buf name = {.run = parser->run};
    while (at(parser, TOKEN_NAME) || at(parser, TOKEN_NUMBER)) {
        buf_add(&name, parser->token.text);
        TRY(advance(parser));
        if (!at(parser, TOKEN_DOT)) {
            *ret_node = node_literal(parser->run, pos, value_string(buf_str(&name)));
            return 0;
        }
        buf_add_char(&name, '.');
        TRY(advance(parser));
    }
    return parser_unexpected(parser, "the rest of the host's name");
}

/* host (',' host)* ','? block */
static int rule_node(Parser *parser, Definition *definition)
{
    int more;
    do {
        Node *host;
        TRY(rule_host(parser, &host));
        vec_push(parser->run, &definition->hosts, host);
        TRY(more = parser_accept(parser, TOKEN_COMMA));
    } while (more && !at(parser, TOKEN_OPEN_BRACE));
    if (at(parser, TOKEN_INHERITS))
        return error_set(parser->run, parser->token.pos, "a node cannot inherit; include a class instead");
    return rule_block(parser, PLACE_INNER, &definition->body);
}

/* TYPE_NAME '=' type */
static int rule_alias(Parser *parser, Definition *definition)
{
    Node *type = NULL;
    definition->name = parser->token.text;
    TRY(parser_expect(parser, TOKEN_TYPE_NAME, "a type's name; as a word, 'type' needs quotes"));
    if (str_is(definition->name, "Runtime") && at(parser, TOKEN_OPEN_BRACKET))
        return error_unsupported(parser->run, definition->pos,
                                 "mapping a type to a Ruby class is not supported");
    if (!at_operator(parser, OP_ASSIGN))
        return parser_unexpected(parser, "'='");
    TRY(advance(parser));
    if (!at(parser, TOKEN_OPEN_BRACE))
        TRY(rule_type(parser, &type));
    if (at(parser, TOKEN_OPEN_BRACE))
        return error_unsupported(parser->run, definition->pos, "Object and TypeSet types are not supported");
    definition->body = type;
    return 0;
}

static DefinitionKind definition_kind(TokenKind keyword)
{
    switch (keyword) {
    case TOKEN_CLASS:
        return DEFINITION_CLASS;
    case TOKEN_DEFINE:
        return DEFINITION_DEFINE;
    case TOKEN_NODE:
        return DEFINITION_NODE;
    case TOKEN_FUNCTION:
        return DEFINITION_FUNCTION;
    default:
        return DEFINITION_TYPE_ALIAS;
    }
}

int rule_definition(Parser *parser, Node **ret_node)
{
    Definition *definition = NEW(parser->run, Definition);
    definition->kind = definition_kind(parser->token.kind);
    definition->pos = parser->token.pos;

    bool only_at_top = definition->kind == DEFINITION_FUNCTION || definition->kind == DEFINITION_TYPE_ALIAS;
    if (parser->token.text.ptr != parser->statement_start)
        return error_set(parser->run, definition->pos,
                         "syntax error at the keyword '%.*s': as a value it needs quotes",
                         STR_ARG(parser->token.text));
    if (parser->place == PLACE_INNER || (only_at_top && parser->place != PLACE_TOP))
        return error_set(parser->run, definition->pos,
                         "a '%.*s' definition may only stand at the top of a manifest%s",
                         STR_ARG(parser->token.text), only_at_top ? "" : ", or directly in a class");

    TRY(advance(parser));
    if (definition->kind == DEFINITION_NODE)
        TRY(rule_node(parser, definition));
    else if (definition->kind == DEFINITION_TYPE_ALIAS)
        TRY(rule_alias(parser, definition));
    else
        TRY(rule_callable(parser, definition));
    TRY(validate_definition(parser->run, definition));

    vec_push(parser->run, &parser->manifest.definitions, definition);
    *ret_node = node_new(parser->run, NODE_DEFINITION, definition->pos);
    (*ret_node)->definition = definition;
    return 0;
}
