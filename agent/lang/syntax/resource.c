/* Resource declarations, defaults, overrides and collectors. */
#include "base/dialect.h"
#include "lang/syntax/grammar.h"

static bool at_attribute_name(const Parser *parser)
{
    return at(parser, TOKEN_NAME) || parser->token.kind >= TOKEN_WORD_OPERATOR ||
           at_operator(parser, OP_MULTIPLY);
}

static bool at_attributes_end(const Parser *parser)
{
    return at(parser, TOKEN_CLOSE_BRACE) || at(parser, TOKEN_SEMICOLON);
}

/* NAME ('=>' | '+>') expression | '*' '=>' expression */
static int rule_attribute(Parser *parser, OperationList *attributes)
{
    Operation attribute = {.pos = parser->token.pos, .name = parser->token.text};
    Node *value;
    if (!at_attribute_name(parser))
        return parser_unexpected(parser, "an attribute's name");
    attribute.is_splat = at(parser, TOKEN_OPERATOR);
    TRY(advance(parser));
    attribute.appends = at(parser, TOKEN_APPEND_ARROW) && !attribute.is_splat;
    TRY(parser_expect(parser, attribute.appends ? TOKEN_APPEND_ARROW : TOKEN_ARROW, "'=>'"));
    TRY(rule_expression(parser, &value));
    TRY(validate_value(parser->run, value));
    attribute.value = value;
    vec_push(parser->run, attributes, attribute);
    return 0;
}

/* ','? (attribute (',' attribute)* ','?)? */
static int rule_attributes(Parser *parser, OperationList *attributes)
{
    TRY(parser_accept(parser, TOKEN_COMMA));
    while (!at_attributes_end(parser)) {
        TRY(rule_attribute(parser, attributes));
        if (!at_attributes_end(parser))
            TRY(parser_expect(parser, TOKEN_COMMA, "',' or '}'"));
    }
    return 0;
}

static int refuse_appends(Run *run, const OperationList *attributes)
{
    FOR_EACH (attribute, attributes)
        if (attribute->appends)
            return error_set(run, attribute->pos, "'+>' is only for an override or a collector; use '=>'");
    return 0;
}

/* expression ':' attributes */
static int rule_body(Parser *parser, ResourceDeclaration *declaration)
{
    ResourceBody body = {.pos = parser->token.pos};
    Node *title;
    TRY(rule_expression(parser, &title));
    body.title = title;
    TRY(parser_expect(parser, TOKEN_COLON, "':' after the resource's title"));
    TRY(rule_attributes(parser, &body.attributes));
    TRY(refuse_appends(parser->run, &body.attributes));

    size_t splats = 0;
    FOR_EACH (attribute, &body.attributes)
        if (attribute->is_splat && ++splats > 1)
            return error_set(parser->run, attribute->pos, "a resource may have only one '* =>'");
    vec_push(parser->run, &declaration->bodies, body);
    return 0;
}

/* body (';' body)* ';'? '}' */
static int rule_declaration(Parser *parser, ResourceForm form, Node **node)
{
    ResourceDeclaration *declaration = NEW(parser->run, ResourceDeclaration);
    declaration->type = *node;
    declaration->form = form;
    do {
        TRY(rule_body(parser, declaration));
        TRY(parser_accept(parser, TOKEN_SEMICOLON));
    } while (!at(parser, TOKEN_CLOSE_BRACE));
    *node = node_new(parser->run, NODE_RESOURCE, declaration->type->pos);
    (*node)->resource = declaration;
    return advance(parser);
}

/* `notice { a => 1 }` is a call with a hash. */
static int make_call_with_hash(Run *run, const OperationList *attributes, Node **node)
{
    if (!is_statement_function(*node))
        return error_set(run, (*node)->pos, "this resource has no title; write %.*s { 'title': ... }",
                         STR_ARG((*node)->name));
    Node *hash = node_new(run, NODE_HASH, (*node)->pos);
    FOR_EACH (attribute, attributes) {
        const Node *key = node_literal(run, attribute->pos, value_string(attribute->name));
        vec_push(run, &hash->pairs, (NodePair){key, attribute->value});
    }
    *node = node_call(run, (*node)->pos, (*node)->name, hash, NULL);
    return 0;
}

/* attributes '}' */
static int rule_amendment(Parser *parser, Node **node)
{
    const Node *target = *node;
    OperationList attributes = {0};
    TRY(rule_attributes(parser, &attributes));
    TRY(parser_expect(parser, TOKEN_CLOSE_BRACE, "'}'"));

    if (target->kind != NODE_ACCESS)
        TRY(refuse_appends(parser->run, &attributes));
    if (target->kind == NODE_BARE_WORD)
        return make_call_with_hash(parser->run, &attributes, node);
    if (target->parenthesized || (target->kind != NODE_TYPE_NAME && target->kind != NODE_ACCESS))
        return error_set(parser->run, target->pos,
                         "attributes without a title need a type, such as File, or a reference before them");
    *node = node_new(parser->run, target->kind == NODE_ACCESS ? NODE_OVERRIDE : NODE_DEFAULTS, target->pos);
    (*node)->amendment.target = target;
    (*node)->amendment.attributes = attributes;
    return 0;
}

static bool at_amendment(Parser *parser)
{
    if (!at_attribute_name(parser))
        return at(parser, TOKEN_CLOSE_BRACE) || at(parser, TOKEN_COMMA);
    TokenKind next = parser_peek(parser);
    return next == TOKEN_ARROW || next == TOKEN_APPEND_ARROW;
}

/* ('@' | '@@')? (expression | 'class') ('{' (declaration | amendment))? */
int rule_resource(Parser *parser, Node **ret_node)
{
    SourcePos start = parser->token.pos;
    ResourceForm form = at(parser, TOKEN_AT)      ? FORM_VIRTUAL
                        : at(parser, TOKEN_AT_AT) ? FORM_EXPORTED
                                                  : FORM_REGULAR;
    if (form != FORM_REGULAR)
        TRY(advance(parser));

    if (at(parser, TOKEN_CLASS) && parser_peek(parser) == TOKEN_OPEN_BRACE) {
        if (form != FORM_REGULAR && dialect_has(parser->run, DIALECT_LAX_DEFINITIONS))
            return error_unsupported(parser->run, start, "a virtual or exported class is not supported");
        if (form != FORM_REGULAR)
            return error_set(parser->run, start, "a class cannot be virtual or exported");
        *ret_node = node_named(parser->run, NODE_BARE_WORD, start, STR("class"));
        TRY(advance(parser));
    } else {
        TRY(rule_expression(parser, ret_node));
    }
    while (at(parser, TOKEN_OPEN_BRACE)) {
        TRY(parser_descend(parser));
        TRY(advance(parser));
        TRY(at_amendment(parser) ? rule_amendment(parser, ret_node)
                                 : rule_declaration(parser, form, ret_node));
        parser->depth--;
    }
    if (form != FORM_REGULAR && (*ret_node)->kind != NODE_RESOURCE)
        return error_set(parser->run, start, "only a resource declaration can be virtual or exported");
    return 0;
}

/* ('<|' expression? '|>' | '<<|' expression? '|>>') ('{' attributes '}')? */
int rule_collector(Parser *parser, Node **node)
{
    if ((*node)->kind != NODE_TYPE_NAME)
        return error_set(parser->run, (*node)->pos, "a collector needs a capitalised type, as in File <| |>");
    Node *collector = node_new(parser->run, NODE_COLLECTOR, (*node)->pos);
    bool exported = at(parser, TOKEN_OPEN_EXPORTED_QUERY);
    TokenKind close = exported ? TOKEN_CLOSE_EXPORTED_QUERY : TOKEN_CLOSE_QUERY;
    collector->collector.type = *node;
    collector->collector.exported = exported;
    *node = collector;

    TRY(advance(parser));
    if (!at(parser, close)) {
        Node *query;
        TRY(rule_expression(parser, &query));
        TRY(validate_query(parser->run, query));
        collector->collector.query = query;
    }
    TRY(parser_expect(parser, close, exported ? "'|>>'" : "'|>'"));
    if (!at(parser, TOKEN_OPEN_BRACE))
        return 0;
    TRY(advance(parser));
    TRY(rule_attributes(parser, &collector->collector.attributes));
    return parser_expect(parser, TOKEN_CLOSE_BRACE, "'}'");
}
