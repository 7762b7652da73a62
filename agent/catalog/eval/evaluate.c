#include "catalog/eval/evaluate.h"

#include "catalog/eval/access.h"
#include "catalog/eval/arithmetic.h"
#include "catalog/eval/call.h"
#include "catalog/eval/collect.h"
#include "catalog/eval/declare.h"
#include "catalog/eval/epp.h"
#include "catalog/eval/late.h"
#include "catalog/eval/loader.h"
#include "catalog/eval/memo.h"
#include "lang/compare.h"
#include "lang/format.h"

bool node_is_facts(const Node *node)
{
    return node->kind == NODE_VARIABLE && scope_names_facts(node->name);
}

const Array *evaluate_items(Run *run, Value value)
{
    return value.kind == VALUE_UNDEF ? arithmetic_as_array(run, value) : value_flatten(run, value);
}

static int evaluate_splat(Run *run, Scope *scope, const Node *node, Array *values)
{
    Value value;

    TRY(evaluate(run, scope, node->operand, &value));
    if (value.kind == VALUE_UNDEF)
        return 0;
    const Array *items = arithmetic_as_array(run, value);
    FOR_EACH (item, items)
        vec_push(run, values, *item);
    return 0;
}

static int evaluate_into(Run *run, Scope *scope, const Node *node, Array *values)
{
    Value value;

    if (node->kind == NODE_SPLAT)
        return evaluate_splat(run, scope, node, values);
    TRY(evaluate(run, scope, node, &value));
    vec_push(run, values, value);
    return 0;
}

int evaluate_list(Run *run, Scope *scope, const NodeList *nodes, Array *values)
{
    FOR_EACH (node, nodes)
        TRY(evaluate_into(run, scope, *node, values));
    return 0;
}

int evaluate_type(Run *run, Scope *scope, const Node *node, const DataType **ret_type)
{
    Value value = UNDEF;

    TRY(evaluate(run, scope, node, &value));
    const DataType *type = datatype_from_value(run, value);
    if (!type)
        return error_set(run, node->pos, "expected a type, got %s", value_kind_name(value));
    *ret_type = type;
    return 0;
}

static int evaluate_type_name(Run *run, Scope *scope, const Node *node, Value *ret_value)
{
    const TypeResolver *resolver = &scope->compiler->resolver;
    const DataType *type = datatype_builtin(node->name);
    if (!dialect_has(run, DIALECT_NEWER_DATA_TYPES) && str_is(node->name, "Deferred"))
        return error_set(run, node->pos, "Puppet %s has no data type Deferred", dialect_of(run)->name);

    int found = type ? 1 : resolver->find(run, resolver->context, node->name, &type);
    TRY(found);
    if (!found)
        return loader_refuse_type(run, scope->compiler, node->name, node->pos);
    *ret_value = datatype_to_value(run, type);
    return 0;
}

static int evaluate_interpolation(Run *run, Scope *scope, const Node *node, Value *ret_value)
{
    bool is_result = memo_is_result(scope->compiler, node);
    Buf text = {.run = run};
    Str start = {0};

    FOR_EACH (part, &node->items) {
        Value value;
        TRY(memo_glance(run, scope, *part, &value));
        if (is_result && part == node->items.items && value.kind == VALUE_STRING)
            start = value.string;
        else
            TRY(format_append(&text, value));
    }
    *ret_value =
        value_string(start.len ? memo_add_text(run, scope->compiler, start, buf_str(&text)) : buf_str(&text));
    return 0;
}

static int evaluate_array(Run *run, Scope *scope, const Node *node, Value *ret_value)
{
    Array *array = NEW(run, Array);

    TRY(node->kind == NODE_SPLAT ? evaluate_splat(run, scope, node, array)
                                 : evaluate_list(run, scope, &node->items, array));
    *ret_value = value_array(array);
    return 0;
}

static int evaluate_hash(Run *run, Scope *scope, const Node *node, Value *ret_value)
{
    Hash *hash = NEW(run, Hash);

    FOR_EACH (pair, &node->pairs) {
        Value key, value;
        TRY(evaluate(run, scope, pair->key, &key));
        TRY(evaluate(run, scope, pair->value, &value));
        hash_set(run, hash, key, value);
    }
    *ret_value = value_hash(hash);
    return 0;
}

static int evaluate_block(Run *run, Scope *scope, const Node *node, Value *ret_value)
{
    Value value = UNDEF;

    FOR_EACH (statement, &node->items)
        TRY(evaluate(run, scope, *statement, &value));
    *ret_value = value;
    return 0;
}

static int evaluate_unary(Run *run, Scope *scope, const Node *node, Value *ret_value)
{
    Value operand;

    TRY(evaluate(run, scope, node->operand, &operand));
    if (node->kind == NODE_NEGATE)
        return arithmetic_negate(run, scope->compiler, operand, node->pos, ret_value);
    if (node->kind == NODE_RENDER)
        TRY(epp_print(run, scope->compiler, operand));
    *ret_value = node->kind == NODE_NOT ? value_boolean(!value_is_true(operand)) : UNDEF;
    return 0;
}

/* 1, 0 or -1. */
static int compare(Run *run, Scope *scope, Operator op, Value left, Value right)
{
    int result;

    switch (op) {
    case OP_EQUAL:
    case OP_NOT_EQUAL:
        result = compare_equal(run, left, right);
        break;
    case OP_MATCH:
    case OP_NOT_MATCH:
        result = compare_match(run, left, right, &scope->locals.groups);
        break;
    case OP_IN:
        return compare_in(run, left, right, &scope->locals.groups);
    default:
        return compare_order(run, op, left, right);
    }
    return result >= 0 && (op == OP_NOT_EQUAL || op == OP_NOT_MATCH) ? !result : result;
}

static int evaluate_binary(Run *run, Scope *scope, const Node *node, Value *ret_value)
{
    Operator op = node->binary.op;
    Value left, right;

    bool only_looks = op == OP_EQUAL || op == OP_NOT_EQUAL || op == OP_IN;
    bool is_result = op == OP_ADD && memo_is_result(scope->compiler, node);
    TRY((only_looks || is_result ? memo_glance : evaluate)(run, scope, node->binary.left, &left));
    if ((op == OP_AND || op == OP_OR) && value_is_true(left) == (op == OP_OR)) {
        *ret_value = value_boolean(op == OP_OR);
        return 0;
    }
    if (op == OP_IN && left.kind == VALUE_STRING && node_is_facts(node->binary.right)) {
        Value keys[] = {left, value_string(str_lower(run, left.string))};
        TRY(scope_some_facts(run, scope, &(Array){keys, COUNT_OF(keys)}, &right));
    } else {
        TRY((only_looks ? memo_glance : evaluate)(run, scope, node->binary.right, &right));
    }

    if (is_result && left.kind == VALUE_HASH)
        return arithmetic_add_to_hash(run, scope->compiler, left, right, ret_value);
    if (op >= OP_SHIFT_LEFT && op <= OP_MODULO)
        return arithmetic_apply(run, scope->compiler, op, left, right, node->pos, ret_value);
    int result = op == OP_AND || op == OP_OR ? value_is_true(right) : compare(run, scope, op, left, right);
    TRY(result);
    *ret_value = value_boolean(result > 0);
    return 0;
}

/* `$a` is found in a hash under 'a', and `[$a, $b]` under ['a', 'b']. */
static Value target_key(Run *run, const Node *target)
{
    if (target->kind == NODE_VARIABLE)
        return value_string(target->name);
    Array *names = NEW(run, Array);
    FOR_EACH (item, &target->items)
        vec_push(run, names, target_key(run, *item));
    return value_array(names);
}

/* What one variable of `[$a, $b] = value` gets. */
static int unpack(Run *run, Scope *scope, const Node *target, size_t index, Value value, Value *ret_part)
{
    const Node *variable = target->items.items[index];
    bool is_class = value.kind == VALUE_REFERENCE && str_is(value.reference->type, "Class");

    if (value.kind != VALUE_HASH && !is_class) {
        size_t count = value.kind == VALUE_ARRAY ? value.array->count : 1;
        if (count != target->items.count)
            return error_set(run, target->pos, "cannot assign %zu values to %zu variables", count,
                             target->items.count);
        *ret_part = value.kind == VALUE_ARRAY ? value.array->items[index] : value;
        return 0;
    }
    if (is_class && variable->kind != NODE_VARIABLE)
        return error_set(run, variable->pos, "only plain variables can be assigned from a class");

    if (is_class) {
        Str name = str_format(run, "%.*s::%.*s", STR_ARG(value.reference->title), STR_ARG(variable->name));
        int found = scope_find(run, scope, name, ret_part);
        return found ? MIN_OF(found, 0) : error_set(run, variable->pos, "unknown variable '$%s'", name.ptr);
    }
    Value key = target_key(run, variable);
    const Value *part = hash_get(value.hash, key);
    if (!part)
        return error_set(run, variable->pos, "the hash has no key %s", format_for_message(run, key));
    *ret_part = *part;
    return 0;
}

static int assign(Run *run, Scope *scope, const Node *target, Value value)
{
    if (target->kind == NODE_VARIABLE)
        return scope_bind(run, scope, (Binding){.name = target->name, .value = value, .pos = target->pos});

    for (size_t i = 0; i < target->items.count; i++) {
        Value part = UNDEF;
        TRY(unpack(run, scope, target, i, value, &part));
        TRY(assign(run, scope, target->items.items[i], part));
    }
    return 0;
}

static int evaluate_assignment(Run *run, Scope *scope, const Node *node, Value *ret_value)
{
    Value value;

    bool can_wait = node->binary.left->kind == NODE_VARIABLE;
    TRY((can_wait ? late_evaluate : evaluate)(run, scope, node->binary.right, &value));
    TRY(assign(run, scope, node->binary.left, value));
    *ret_value = value;
    return 0;
}

/* 1, 0 or -1. */
static int option_matches(Run *run, Scope *scope, const Node *match, Value subject)
{
    Array candidates = {0};

    TRY(evaluate_into(run, scope, match, &candidates));
    FOR_EACH (candidate, &candidates) {
        int matched = compare_option(run, subject, *candidate, &scope->locals.groups);
        if (matched != 0)
            return matched < 0 ? error_place(run, match->pos) : 1;
    }
    return 0;
}

static int choose_option(Run *run, Scope *scope, const Node *node, const Node **ret_branch)
{
    const ChoiceOption *fallback = NULL;
    Value subject;

    TRY(memo_glance(run, scope, node->choice.subject, &subject));
    FOR_EACH (option, &node->choice.options) {
        FOR_EACH (match, &option->matches) {
            if ((*match)->kind == NODE_LITERAL && (*match)->value.kind == VALUE_DEFAULT) {
                fallback = option;
                continue;
            }
            int matched = option_matches(run, scope, *match, subject);
            TRY(matched);
            if (matched) {
                *ret_branch = option->body;
                return 0;
            }
        }
    }
    if (!fallback && node->kind == NODE_SELECTOR)
        return error_set(run, node->pos, "no entry of the selector matches %s",
                         format_for_message(run, subject));
    *ret_branch = fallback ? fallback->body : NULL;
    return 0;
}

/* Of an `if`, a case or a selector. It may set the match variables. */
static int choose_branch(Run *run, Scope *scope, const Node *node, const Node **ret_branch)
{
    Value test;

    if (node->kind != NODE_IF)
        return choose_option(run, scope, node, ret_branch);
    TRY(evaluate(run, scope, node->conditional.test, &test));
    *ret_branch = value_is_true(test) ? node->conditional.then : node->conditional.otherwise;
    return 0;
}

static int evaluate_conditional(Run *run, Scope *scope, const Node *node, Value *ret_value)
{
    const Array *groups = scope->locals.groups;
    const Node *branch = NULL;

    int result = choose_branch(run, scope, node, &branch) < 0 ? -1 : evaluate(run, scope, branch, ret_value);
    scope->locals.groups = groups;
    return result;
}

static int evaluate_compound(Run *run, Scope *scope, const Node *node, Value *ret_value)
{
    switch (node->kind) {
    case NODE_TYPE_NAME:
        return evaluate_type_name(run, scope, node, ret_value);
    case NODE_VARIABLE:
        return memo_is_result(scope->compiler, node)
                   ? memo_glance(run, scope, node, ret_value)
                   : scope_read(run, scope, node->name, node->pos, ret_value);
    case NODE_INTERPOLATION:
        return evaluate_interpolation(run, scope, node, ret_value);
    case NODE_EMBEDDED:
        return node->embedded.evaluate(run, scope, node, ret_value);
    case NODE_ARRAY:
    case NODE_SPLAT:
        return evaluate_array(run, scope, node, ret_value);
    case NODE_HASH:
        return evaluate_hash(run, scope, node, ret_value);
    case NODE_BLOCK:
        return evaluate_block(run, scope, node, ret_value);
    case NODE_NOT:
    case NODE_NEGATE:
    case NODE_RENDER:
        return evaluate_unary(run, scope, node, ret_value);
    case NODE_BINARY:
        return evaluate_binary(run, scope, node, ret_value);
    case NODE_ASSIGN:
        return evaluate_assignment(run, scope, node, ret_value);
    case NODE_RELATIONSHIP:
        return collect_arrow(run, scope, node, ret_value);
    case NODE_ACCESS:
        return access_evaluate(run, scope, node, ret_value);
    case NODE_CALL:
        return call_evaluate(run, scope, node, ret_value);
    case NODE_IF:
    case NODE_CASE:
    case NODE_SELECTOR:
        return evaluate_conditional(run, scope, node, ret_value);
    case NODE_RESOURCE:
        return declare_expression(run, scope, node, ret_value);
    case NODE_DEFAULTS:
    case NODE_OVERRIDE:
        return declare_amendment(run, scope, node, ret_value);
    case NODE_COLLECTOR:
        return collect_expression(run, scope, node, ret_value);
    case NODE_LITERAL:
        *ret_value = node->value;
        return 0;
    case NODE_BARE_WORD:
        *ret_value = value_string(node->name);
        return 0;
    case NODE_DEFINITION:
        break;
    }
    *ret_value = UNDEF;
    return 0;
}

int evaluate(Run *run, Scope *scope, const Node *node, Value *ret_value)
{
    if (!node) {
        *ret_value = UNDEF;
        return 0;
    }
    TRY(run_check_stack(run, node->pos));
    arena_safe_point(run);
    if (compiler_check_interrupt(run, scope->compiler) < 0 ||
        evaluate_compound(run, scope, node, ret_value) < 0)
        return error_place(run, node->pos);
    return 0;
}

/* Keeps what a failed statement would have assigned or declared from causing more errors. */
static void write_off(Run *run, Scope *scope, const Node *node)
{
    if (!node)
        return;
    if (node->kind == NODE_ASSIGN && node->binary.left->kind == NODE_VARIABLE) {
        Binding failed = {.name = node->binary.left->name, .state = BINDING_FAILED};
        if (scope_bind(run, scope, failed) < 0)
            error_take(run);
    } else if (node->kind == NODE_BLOCK) {
        FOR_EACH (statement, &node->items)
            write_off(run, scope, *statement);
    } else if (node->kind == NODE_IF) {
        write_off(run, scope, node->conditional.then);
        write_off(run, scope, node->conditional.otherwise);
    } else if (node->kind == NODE_CASE) {
        FOR_EACH (option, &node->choice.options)
            write_off(run, scope, option->body);
    } else if (node->kind == NODE_RESOURCE) {
        FOR_EACH (body, &node->resource->bodies)
            if (body->title->kind == NODE_LITERAL && body->title->value.kind == VALUE_STRING)
                compiler_lose(run, scope->compiler, body->title->value.string);
    }
}

/* 0, or 1 once next() or return() has ended the body, or -1. */
static int execute(Run *run, Scope *scope, const Node *node)
{
    Compiler *compiler = scope->compiler;
    const Array *groups = scope->locals.groups;
    const Node *branch = NULL;
    Value ignored;
    int result = 0;

    if (!node)
        return 0;
    if (node->kind == NODE_BLOCK) {
        for (size_t i = 0; result == 0 && i < node->items.count; i++)
            result = execute(run, scope, node->items.items[i]);
        return result;
    }

    if (node->kind != NODE_IF && node->kind != NODE_CASE) {
        if (evaluate(run, scope, node, &ignored) == 0)
            return 0;
    } else {
        bool chosen = run_check_stack(run, node->pos) == 0 && choose_branch(run, scope, node, &branch) == 0;
        result = chosen ? execute(run, scope, branch) : -1;
        scope->locals.groups = groups;
        if (chosen)
            return result;
    }

    bool may_return = scope->outer && scope->resource->kind != RESOURCE_NODE;
    if (may_return && (compiler_catch(run, compiler, JUMP_RETURN, &ignored) ||
                       compiler_catch(run, compiler, JUMP_NEXT, &ignored)))
        return 1;
    /* No jump crosses the end of a body. */
    compiler->jump.message = NULL;
    TRY(compiler_recover(run, compiler, scope->resource));
    write_off(run, scope, node);
    return 0;
}

int evaluate_statements(Run *run, Scope *scope, const Node *body)
{
    return execute(run, scope, body) < 0 ? -1 : 0;
}
