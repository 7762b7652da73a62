/* Operators, calls, and the lists that they share with arrays and hashes. */
#include "lang/syntax/grammar.h"

typedef enum Precedence {
    PRECEDENCE_NONE, /* Assignments and arrows: not part of an expression. */
    PRECEDENCE_OR,
    PRECEDENCE_AND,
    PRECEDENCE_SELECTOR,
    PRECEDENCE_ORDER,
    PRECEDENCE_EQUALITY,
    PRECEDENCE_SHIFT,
    PRECEDENCE_SUM,
    PRECEDENCE_PRODUCT,
    PRECEDENCE_MATCH,
    PRECEDENCE_IN,
    PRECEDENCE_UNARY,
    PRECEDENCE_POSTFIX,
} Precedence;

static const Precedence precedences[OP_SUBSCRIBE + 1] = {
    [OP_OR] = PRECEDENCE_OR,
    [OP_AND] = PRECEDENCE_AND,
    [OP_LESS] = PRECEDENCE_ORDER,
    [OP_LESS_EQUAL] = PRECEDENCE_ORDER,
    [OP_GREATER] = PRECEDENCE_ORDER,
    [OP_GREATER_EQUAL] = PRECEDENCE_ORDER,
    [OP_EQUAL] = PRECEDENCE_EQUALITY,
    [OP_NOT_EQUAL] = PRECEDENCE_EQUALITY,
    [OP_SHIFT_LEFT] = PRECEDENCE_SHIFT,
    [OP_SHIFT_RIGHT] = PRECEDENCE_SHIFT,
    [OP_ADD] = PRECEDENCE_SUM,
    [OP_SUBTRACT] = PRECEDENCE_SUM,
    [OP_MULTIPLY] = PRECEDENCE_PRODUCT,
    [OP_DIVIDE] = PRECEDENCE_PRODUCT,
    [OP_MODULO] = PRECEDENCE_PRODUCT,
    [OP_MATCH] = PRECEDENCE_MATCH,
    [OP_NOT_MATCH] = PRECEDENCE_MATCH,
    [OP_IN] = PRECEDENCE_IN,
};

/* An assignment; or `type` or `function`, which in a list are plain words. */
static int rule_entry(Parser *parser, Node **ret_node)
{
    if (at(parser, TOKEN_TYPE) || at(parser, TOKEN_FUNCTION)) {
        if (parser_peek(parser) != TOKEN_OPEN_PARENTHESIS) {
            *ret_node = node_literal(parser->run, parser->token.pos, value_string(parser->token.text));
            return advance(parser);
        }
    }
    return rule_assignment(parser, ret_node);
}

/* '=>' entry */
static int rule_pair_value(Parser *parser, const Node *key, Node *hash)
{
    Node *value;
    TRY(parser_expect(parser, TOKEN_ARROW, "'=>'"));
    TRY(rule_entry(parser, &value));
    TRY(validate_value(parser->run, key));
    TRY(validate_value(parser->run, value));
    vec_push(parser->run, &hash->pairs, (NodePair){key, value});
    return 0;
}

/* OPEN (item (',' item)* ','?)? CLOSE, where neighbouring `key => value` items make one hash. */
static int rule_list(Parser *parser, TokenKind close, NodeList *items)
{
    Node *hash = NULL;
    TRY(advance(parser));
    while (!at(parser, close)) {
        Node *item;
        TRY(rule_entry(parser, &item));
        if (at(parser, TOKEN_ARROW)) {
            if (!hash) {
                hash = node_new(parser->run, NODE_HASH, item->pos);
                vec_push(parser->run, items, hash);
            }
            TRY(rule_pair_value(parser, item, hash));
        } else {
            hash = NULL;
            vec_push(parser->run, items, item);
        }
        if (!at(parser, close))
            TRY(parser_expect(parser, TOKEN_COMMA,
                              close == TOKEN_CLOSE_BRACKET ? "',' or ']'" : "',' or ')'"));
    }
    return advance(parser);
}

int rule_array(Parser *parser, Node **ret_node)
{
    Node *array = node_new(parser->run, NODE_ARRAY, parser->token.pos);
    TRY(rule_list(parser, TOKEN_CLOSE_BRACKET, &array->items));
    FOR_EACH (item, &array->items)
        TRY(validate_value(parser->run, *item));
    *ret_node = array;
    return 0;
}

int rule_hash(Parser *parser, Node **ret_node)
{
    Node *hash = node_new(parser->run, NODE_HASH, parser->token.pos);
    TRY(advance(parser));
    while (!at(parser, TOKEN_CLOSE_BRACE)) {
        Node *key;
        TRY(rule_entry(parser, &key));
        TRY(rule_pair_value(parser, key, hash));
        if (!at(parser, TOKEN_CLOSE_BRACE))
            TRY(parser_expect(parser, TOKEN_COMMA, "',' or '}'"));
    }
    TRY(validate_hash_keys(parser->run, hash));
    *ret_node = hash;
    return advance(parser);
}

/* Like the other rules for what follows an operand, it replaces *node. */
static int rule_access(Parser *parser, Node **node)
{
    Node *access = node_new(parser->run, NODE_ACCESS, (*node)->pos);
    access->access.target = *node;
    if (parser_peek(parser) == TOKEN_CLOSE_BRACKET)
        return error_set(parser->run, parser->token.pos, "syntax error: '[]' needs a key or an index");
    *node = access;
    return rule_list(parser, TOKEN_CLOSE_BRACKET, &access->access.keys);
}

int rule_type(Parser *parser, Node **ret_node)
{
    if (!at(parser, TOKEN_TYPE_NAME))
        return parser_unexpected(parser, "a type");
    TRY(rule_primary(parser, ret_node));
    if (at(parser, TOKEN_OPEN_BRACKET) && !parser->token.detached)
        return rule_access(parser, ret_node);
    return 0;
}

/* ('(' arguments ')')? lambda? */
static int rule_call_tail(Parser *parser, Node *call)
{
    if (at(parser, TOKEN_OPEN_PARENTHESIS) && !parser->token.detached)
        TRY(rule_list(parser, TOKEN_CLOSE_PARENTHESIS, &call->call.arguments));
    return at(parser, TOKEN_PIPE) ? rule_lambda(parser, &call->call.lambda) : 0;
}

static int rule_call(Parser *parser, Node **node)
{
    const Node *callee = *node;
    const Node *base = callee->kind == NODE_ACCESS ? callee->access.target : callee;
    if (callee->kind == NODE_BARE_WORD && !callee->parenthesized)
        *node = node_call(parser->run, callee->pos, relative_name(callee->name), NULL, NULL);
    else if (base->kind == NODE_TYPE_NAME && !callee->parenthesized)
        *node = node_call(parser->run, callee->pos, STR("new"), callee, NULL);
    else
        return error_set(parser->run, parser->token.pos,
                         "syntax error at '(': only a function's name or a type can be called");
    return rule_call_tail(parser, *node);
}

/* '.' NAME call_tail */
static int rule_method_call(Parser *parser, Node **node)
{
    TRY(advance(parser));
    if (!at(parser, TOKEN_NAME) && !at(parser, TOKEN_TYPE))
        return parser_unexpected(parser, "a function's name");
    TRY(validate_value(parser->run, *node));
    *node = node_call(parser->run, parser->token.pos, relative_name(parser->token.text), *node, NULL);
    TRY(advance(parser));
    return rule_call_tail(parser, *node);
}

static int rule_above(Parser *parser, Precedence floor, Node **ret_node);

static int join(Parser *parser, const Token *mark, Node **left, const Node *right)
{
    bool is_arrow = mark->op >= OP_BEFORE;
    if (!is_arrow || (*left)->kind != NODE_COLLECTOR)
        TRY(validate_value(parser->run, *left));
    if (!is_arrow || right->kind != NODE_COLLECTOR)
        TRY(validate_value(parser->run, right));
    *left = node_binary(parser->run, mark->pos, mark->op, *left, right);
    return 0;
}

static int rule_binary(Parser *parser, Node **node)
{
    Token mark = parser->token;
    Node *right;
    TRY(advance(parser));
    TRY(rule_above(parser, precedences[mark.op], &right));
    return join(parser, &mark, node, right);
}

/* The rule that continues an expression at this token, and how tightly it binds. */
static Precedence find_continuation(const Token *token, Rule **ret_rule)
{
    switch (token->kind) {
    case TOKEN_OPERATOR:
    case TOKEN_WORD_OPERATOR:
        *ret_rule = rule_binary;
        return precedences[token->op];
    case TOKEN_QUESTION:
        *ret_rule = rule_selector;
        return PRECEDENCE_SELECTOR;
    case TOKEN_DOT:
        *ret_rule = rule_method_call;
        return PRECEDENCE_POSTFIX;
    case TOKEN_OPEN_QUERY:
    case TOKEN_OPEN_EXPORTED_QUERY:
        *ret_rule = rule_collector;
        return PRECEDENCE_POSTFIX;
    case TOKEN_OPEN_BRACKET:
    case TOKEN_OPEN_PARENTHESIS:
        *ret_rule = token->kind == TOKEN_OPEN_BRACKET ? rule_access : rule_call;
        return token->detached ? PRECEDENCE_NONE : PRECEDENCE_POSTFIX;
    default:
        return PRECEDENCE_NONE;
    }
}

/* ('!' | '-' | '*')* primary */
static int rule_operand(Parser *parser, Node **ret_node)
{
    NodeKind kind;
    if (at(parser, TOKEN_NOT))
        kind = NODE_NOT;
    else if (at_operator(parser, OP_SUBTRACT))
        kind = NODE_NEGATE;
    else if (at_operator(parser, OP_MULTIPLY))
        kind = NODE_SPLAT;
    else
        return rule_primary(parser, ret_node);

    SourcePos pos = parser->token.pos;
    Node *operand;
    TRY(advance(parser));
    TRY(rule_above(parser, PRECEDENCE_UNARY, &operand));
    TRY(validate_value(parser->run, operand));
    *ret_node = node_unary(parser->run, kind, pos, operand);
    return 0;
}

/* An expression whose operators all bind more tightly than `floor`. */
static int rule_above(Parser *parser, Precedence floor, Node **ret_node)
{
    Rule *continuation;
    TRY(parser_descend(parser));
    TRY(rule_operand(parser, ret_node));
    while (find_continuation(&parser->token, &continuation) > floor)
        TRY(continuation(parser, ret_node));
    parser->depth--;
    return 0;
}

int rule_expression(Parser *parser, Node **ret_node)
{
    return rule_above(parser, PRECEDENCE_NONE, ret_node);
}

/* resource (ARROW resource)* ('=' assignment)? */
int rule_assignment(Parser *parser, Node **ret_node)
{
    Node *right;
    TRY(rule_resource(parser, ret_node));
    while (at(parser, TOKEN_OPERATOR) && parser->token.op >= OP_BEFORE) {
        Token arrow = parser->token;
        TRY(advance(parser));
        TRY(rule_resource(parser, &right));
        TRY(join(parser, &arrow, ret_node, right));
    }
    if (!at_operator(parser, OP_ASSIGN))
        return 0;

    Token mark = parser->token;
    if (parser->in_default)
        return error_set(parser->run, mark.pos, "a parameter's default cannot assign a variable");
    TRY(validate_assignee(parser->run, *ret_node));
    TRY(advance(parser));
    TRY(parser_descend(parser));
    TRY(rule_assignment(parser, &right));
    parser->depth--;
    return join(parser, &mark, ret_node, right);
}
