/* What the parser's files share. Each rule starts at its first token and leaves the one after its last. */
#pragma once

#include "lang/parser.h"
#include "lang/syntax/lexer.h"

typedef enum Place { PLACE_TOP, PLACE_CLASS, PLACE_INNER } Place;

typedef struct Parser {
    Run *run;
    Lexer lexer;
    Token token;
    unsigned depth;
    Place place;                 /* Whose statements these are. */
    const char *statement_start; /* A definition may only stand here. */
    Str namespace;               /* The name of the class around. */
    bool in_default;             /* In a parameter's default, where nothing may be assigned. */
    bool in_trial;               /* In an attempt that is taken back if it fails. */
    Manifest manifest;
} Parser;

static inline bool at(const Parser *parser, TokenKind kind)
{
    return parser->token.kind == kind;
}

static inline bool at_operator(const Parser *parser, Operator op)
{
    return at(parser, TOKEN_OPERATOR) && parser->token.op == op;
}

static inline int advance(Parser *parser)
{
    return lexer_next(&parser->lexer, &parser->token);
}

/* The kind of the token after this one. TOKEN_END if that is faulty: advancing will say why. */
TokenKind parser_peek(Parser *parser);
/* Fails at the current token. */
void parser_report_unexpected(Parser *parser, const char *expected);
#define parser_unexpected(parser, expected) (parser_report_unexpected((parser), (expected)), error_result())
int parser_expect(Parser *parser, TokenKind kind, const char *expected);
/* Passes the token if it is of this kind: 1, 0 or -1. */
int parser_accept(Parser *parser, TokenKind kind);
/* Counts one level of nesting. The caller takes it off parser->depth again. */
int parser_descend(Parser *parser);

typedef int Rule(Parser *parser, Node **ret_node);

/* expression.c */
Rule rule_assignment; /* Anything that may be a statement. */
Rule rule_expression; /* No assignment, arrow or resource, unless in parentheses. */
Rule rule_type;       /* A type's name, perhaps with arguments. */
Rule rule_array;
Rule rule_hash;

/* primary.c */
Rule rule_primary;

/* statement.c */
Rule rule_if;
Rule rule_case;
int rule_selector(Parser *parser, Node **node);
int rule_statements(Parser *parser, Place place, TokenKind end, Node **ret_block);
int rule_block(Parser *parser, Place place, const Node **ret_block);

/* resource.c */
Rule rule_resource; /* Or else a plain expression. */
int rule_collector(Parser *parser, Node **node);

/* definition.c */
Rule rule_definition;
int rule_parameters(Parser *parser, TokenKind end, ParameterList *parameters);
int rule_lambda(Parser *parser, const Lambda **ret_lambda);

/* validate.c: what the grammar allows and the language does not. */
int validate_value(Run *run, const Node *node);
int validate_variable(Run *run, SourcePos pos, Str name);
int validate_assignee(Run *run, const Node *node);
int validate_block(Run *run, const Node *block);
int validate_choice(Run *run, const Node *node);
int validate_query(Run *run, const Node *query);
int validate_parameters(Run *run, const ParameterList *parameters);
int validate_distinct(Run *run, const ParameterList *parameters);
int validate_no_rest(Run *run, const ParameterList *parameters);
int validate_definition(Run *run, const Definition *definition);
int validate_hash_keys(Run *run, const Node *hash);
/* The functions that a statement may call without parentheses. */
bool is_statement_function(const Node *node);
/* Without a leading `::`. */
Str relative_name(Str name);
