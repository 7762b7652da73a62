#include "lang/enclosed.h"

#include "lang/syntax/grammar.h"

int parse_enclosed_expression(Run *run, Str text, const SourcePos *places, const Node **ret_node,
                              size_t *ret_size)
{
    Parser parser = {.run = run, .lexer = {.run = run, .text = text, .places = places}, .place = PLACE_INNER};
    Node *node;
    TRY(advance(&parser));
    TRY(rule_expression(&parser, &node));
    if (!at(&parser, TOKEN_CLOSE_BRACE))
        return parser_unexpected(&parser, "the '}' that ends the expression");
    TRY(validate_value(run, node));
    *ret_node = node;
    *ret_size = parser.lexer.offset;
    return 0;
}
