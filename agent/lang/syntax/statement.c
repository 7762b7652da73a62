/* Blocks and conditionals. */
#include "lang/syntax/grammar.h"

/* assignment (',' assignment)*, for `include a, b`. */
static int rule_bare_arguments(Parser *parser, Node *call)
{
    int more;
    do {
        Node *argument;
        TRY(rule_assignment(parser, &argument));
        vec_push(parser->run, &call->call.arguments, argument);
        TRY(more = parser_accept(parser, TOKEN_COMMA));
    } while (more);
    return 0;
}

static int rule_statement(Parser *parser, TokenKind end, Node **ret_node)
{
    parser->statement_start = parser->token.text.ptr;
    TRY(rule_assignment(parser, ret_node));
    if (!is_statement_function(*ret_node) || at(parser, end))
        return 0;
    *ret_node = node_call(parser->run, (*ret_node)->pos, (*ret_node)->name, NULL, NULL);
    TRY(parser_accept(parser, TOKEN_SEMICOLON));
    return rule_bare_arguments(parser, *ret_node);
}

/* (statement (';'? statement)*)?, up to `end`, which it leaves. */
int rule_statements(Parser *parser, Place place, TokenKind end, Node **ret_block)
{
    Node *block = node_new(parser->run, NODE_BLOCK, parser->token.pos);
    Place outer = parser->place;
    parser->place = place;
    while (!at(parser, end)) {
        Node *statement;
        if (at(parser, TOKEN_END))
            return parser_unexpected(parser, "'}'");
        if (block->items.count)
            TRY(parser_accept(parser, TOKEN_SEMICOLON));
        TRY(rule_statement(parser, end, &statement));
        vec_push(parser->run, &block->items, statement);
    }
    parser->place = outer;
    *ret_block = block;
    return validate_block(parser->run, block);
}

int rule_block(Parser *parser, Place place, const Node **ret_block)
{
    SourcePos open = parser->token.pos;
    Node *block;
    TRY(parser_expect(parser, TOKEN_OPEN_BRACE, "'{'"));
    if (rule_statements(parser, place, TOKEN_CLOSE_BRACE, &block) < 0) {
        if (at(parser, TOKEN_END) && parser->run->error->notes.count == 0)
            return error_note(parser->run, open, "this '{' is still open");
        return -1;
    }
    *ret_block = block;
    return advance(parser);
}

static int rule_value(Parser *parser, const Node **ret_node)
{
    Node *node;
    TRY(rule_expression(parser, &node));
    *ret_node = node;
    return validate_value(parser->run, node);
}

/* KEYWORD expression block */
static int rule_branch(Parser *parser, Node **ret_node)
{
    Node *node = node_new(parser->run, NODE_IF, parser->token.pos);
    TRY(advance(parser));
    TRY(rule_value(parser, &node->conditional.test));
    *ret_node = node;
    return rule_block(parser, PLACE_INNER, &node->conditional.then);
}

int rule_if(Parser *parser, Node **ret_node)
{
    bool is_unless = at(parser, TOKEN_UNLESS);
    TRY(rule_branch(parser, ret_node));
    Node *last = *ret_node;
    while (!is_unless && at(parser, TOKEN_ELSIF)) {
        Node *branch;
        TRY(rule_branch(parser, &branch));
        last->conditional.otherwise = branch;
        last = branch;
    }
    if (at(parser, TOKEN_ELSE)) {
        TRY(advance(parser));
        TRY(rule_block(parser, PLACE_INNER, &last->conditional.otherwise));
    }
    if (is_unless) {
        const Node *then = last->conditional.then;
        last->conditional.then = last->conditional.otherwise;
        last->conditional.otherwise = then;
    }
    return 0;
}

static int rule_match(Parser *parser, ChoiceOption *option)
{
    const Node *match;
    TRY(rule_value(parser, &match));
    vec_push(parser->run, &option->matches, match);
    return 0;
}

/* 'case' expression '{' (expression (',' expression)* ':' block)+ '}' */
int rule_case(Parser *parser, Node **ret_node)
{
    Node *node = node_new(parser->run, NODE_CASE, parser->token.pos);
    TRY(advance(parser));
    TRY(rule_value(parser, &node->choice.subject));
    TRY(parser_expect(parser, TOKEN_OPEN_BRACE, "'{'"));
    do {
        ChoiceOption option = {.pos = parser->token.pos};
        int more;
        do {
            TRY(rule_match(parser, &option));
            TRY(more = parser_accept(parser, TOKEN_COMMA));
        } while (more);
        TRY(parser_expect(parser, TOKEN_COLON, "',' or ':'"));
        TRY(rule_block(parser, PLACE_INNER, &option.body));
        vec_push(parser->run, &node->choice.options, option);
    } while (!at(parser, TOKEN_CLOSE_BRACE));
    TRY(validate_choice(parser->run, node));
    *ret_node = node;
    return advance(parser);
}

/* expression '=>' expression */
static int rule_selector_option(Parser *parser, Node *selector)
{
    ChoiceOption option = {.pos = parser->token.pos};
    Node *body;
    TRY(rule_match(parser, &option));
    TRY(parser_expect(parser, TOKEN_ARROW, "'=>'"));
    TRY(rule_expression(parser, &body));
    option.body = body;
    vec_push(parser->run, &selector->choice.options, option);
    return 0;
}

/* '?' (option | '{' option (',' option)* ','? '}') */
int rule_selector(Parser *parser, Node **node)
{
    Node *selector = node_new(parser->run, NODE_SELECTOR, (*node)->pos);
    TRY(validate_value(parser->run, *node));
    selector->choice.subject = *node;
    *node = selector;
    TRY(advance(parser));
    if (!at(parser, TOKEN_OPEN_BRACE))
        return rule_selector_option(parser, selector);

    TRY(advance(parser));
    do {
        TRY(rule_selector_option(parser, selector));
        if (!at(parser, TOKEN_CLOSE_BRACE))
            TRY(parser_expect(parser, TOKEN_COMMA, "',' or '}'"));
    } while (!at(parser, TOKEN_CLOSE_BRACE));
    TRY(validate_choice(parser->run, selector));
    return advance(parser);
}
