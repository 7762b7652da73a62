#include "lang/visit.h"

static void add_all(Run *run, NodeList *parts, const NodeList *nodes)
{
    FOR_EACH (node, nodes)
        vec_push(run, parts, *node);
}

static void add_operations(Run *run, NodeList *parts, const OperationList *operations)
{
    FOR_EACH (operation, operations)
        vec_push(run, parts, operation->value);
}

static void add_lambda(Run *run, NodeList *parts, const Lambda *lambda)
{
    FOR_EACH (parameter, &lambda->parameters) {
        vec_push(run, parts, parameter->type);
        vec_push(run, parts, parameter->default_value);
    }
    vec_push(run, parts, lambda->return_type);
    vec_push(run, parts, lambda->body);
}

/* Some may be NULL. */
static NodeList parts_of(Run *run, const Node *node)
{
    NodeList parts = {0};
    switch (node->kind) {
    case NODE_INTERPOLATION:
    case NODE_ARRAY:
    case NODE_BLOCK:
        return node->items;
    case NODE_HASH:
        FOR_EACH (pair, &node->pairs) {
            vec_push(run, &parts, pair->key);
            vec_push(run, &parts, pair->value);
        }
        break;
    case NODE_NOT:
    case NODE_NEGATE:
    case NODE_SPLAT:
    case NODE_RENDER:
        vec_push(run, &parts, node->operand);
        break;
    case NODE_BINARY:
    case NODE_ASSIGN:
    case NODE_RELATIONSHIP:
        vec_push(run, &parts, node->binary.left);
        vec_push(run, &parts, node->binary.right);
        break;
    case NODE_ACCESS:
        vec_push(run, &parts, node->access.target);
        add_all(run, &parts, &node->access.keys);
        break;
    case NODE_CALL:
        add_all(run, &parts, &node->call.arguments);
        if (node->call.lambda)
            add_lambda(run, &parts, node->call.lambda);
        break;
    case NODE_IF:
        vec_push(run, &parts, node->conditional.test);
        vec_push(run, &parts, node->conditional.then);
        vec_push(run, &parts, node->conditional.otherwise);
        break;
    case NODE_CASE:
    case NODE_SELECTOR:
        vec_push(run, &parts, node->choice.subject);
        FOR_EACH (option, &node->choice.options) {
            add_all(run, &parts, &option->matches);
            vec_push(run, &parts, option->body);
        }
        break;
    case NODE_RESOURCE:
        vec_push(run, &parts, node->resource->type);
        FOR_EACH (body, &node->resource->bodies) {
            vec_push(run, &parts, body->title);
            add_operations(run, &parts, &body->attributes);
        }
        break;
    case NODE_DEFAULTS:
    case NODE_OVERRIDE:
        vec_push(run, &parts, node->amendment.target);
        add_operations(run, &parts, &node->amendment.attributes);
        break;
    case NODE_COLLECTOR:
        vec_push(run, &parts, node->collector.query);
        add_operations(run, &parts, &node->collector.attributes);
        break;
    case NODE_LITERAL:
    case NODE_BARE_WORD:
    case NODE_TYPE_NAME:
    case NODE_VARIABLE:
    case NODE_EMBEDDED:
    case NODE_DEFINITION:
        break;
    }
    return parts;
}

int node_visit(Run *run, const Node *node, NodeVisitor visitor, void *context)
{
    if (!node)
        return 0;
    TRY(run_check_stack(run, node->pos));
    int goes_on = visitor(run, context, node);
    if (goes_on <= 0)
        return goes_on;
    NodeList parts = parts_of(run, node);
    FOR_EACH (part, &parts)
        TRY(node_visit(run, *part, visitor, context));
    return 0;
}

static bool is_parameter(const Lambda *lambda, Str name)
{
    FOR_EACH (parameter, &lambda->parameters)
        if (str_equal(parameter->name, name))
            return true;
    return false;
}

static int add_free_variable(Run *run, void *context, const Node *node)
{
    StrList *names = context, inner = {0};
    if (node->kind == NODE_VARIABLE)
        vec_push(run, names, node->name);
    if (node->kind != NODE_CALL || !node->call.lambda)
        return 1;

    NodeList parts = {0};
    add_lambda(run, &parts, node->call.lambda);
    FOR_EACH (argument, &node->call.arguments)
        TRY(node_free_variables(run, *argument, names));
    FOR_EACH (part, &parts)
        TRY(node_free_variables(run, *part, &inner));
    FOR_EACH (name, &inner)
        if (!is_parameter(node->call.lambda, *name))
            vec_push(run, names, *name);
    return 0;
}

int node_free_variables(Run *run, const Node *node, StrList *names)
{
    return node_visit(run, node, add_free_variable, names);
}
