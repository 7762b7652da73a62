#include "lang/ast.h"

Node *node_new(Run *run, NodeKind kind, SourcePos pos)
{
    Node *node = NEW(run, Node);
    node->kind = kind;
    node->pos = pos;
    return node;
}

Node *node_literal(Run *run, SourcePos pos, Value value)
{
    Node *node = node_new(run, NODE_LITERAL, pos);
    node->value = value;
    return node;
}

Node *node_named(Run *run, NodeKind kind, SourcePos pos, Str name)
{
    Node *node = node_new(run, kind, pos);
    node->name = name;
    return node;
}

Node *node_unary(Run *run, NodeKind kind, SourcePos pos, const Node *operand)
{
    Node *node = node_new(run, kind, pos);
    node->operand = operand;
    return node;
}

Node *node_binary(Run *run, SourcePos pos, Operator op, const Node *left, const Node *right)
{
    NodeKind kind = op == OP_ASSIGN ? NODE_ASSIGN : op >= OP_BEFORE ? NODE_RELATIONSHIP : NODE_BINARY;
    Node *node = node_new(run, kind, pos);
    node->binary.op = op;
    node->binary.left = left;
    node->binary.right = right;
    return node;
}

Node *node_call(Run *run, SourcePos pos, Str name, const Node *argument, const Lambda *lambda)
{
    Node *node = node_new(run, NODE_CALL, pos);
    node->call.name = name;
    node->call.lambda = lambda;
    if (argument)
        vec_push(run, &node->call.arguments, argument);
    return node;
}

const char *operator_text(Operator op)
{
    static const char *const texts[] = {
        [OP_OR] = "or",          [OP_AND] = "and",      [OP_LESS] = "<",
        [OP_LESS_EQUAL] = "<=",  [OP_GREATER] = ">",    [OP_GREATER_EQUAL] = ">=",
        [OP_EQUAL] = "==",       [OP_NOT_EQUAL] = "!=", [OP_SHIFT_LEFT] = "<<",
        [OP_SHIFT_RIGHT] = ">>", [OP_ADD] = "+",        [OP_SUBTRACT] = "-",
        [OP_MULTIPLY] = "*",     [OP_DIVIDE] = "/",     [OP_MODULO] = "%",
        [OP_MATCH] = "=~",       [OP_NOT_MATCH] = "!~", [OP_IN] = "in",
        [OP_ASSIGN] = "=",       [OP_BEFORE] = "->",    [OP_NOTIFY] = "~>",
        [OP_REQUIRE] = "<-",     [OP_SUBSCRIBE] = "<~",
    };
    return texts[op];
}
