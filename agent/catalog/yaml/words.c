/* In an expression a bare word is text, so `role != 'db'` is valid and always true. `$role == db` is meant as
 * written. What tells them apart is the word's place, and whether a variable has its name:
 *
 *                                            A variable has the name    None has
 *   Where text makes no sense (`role[0]`),   Refused                    An error of `agent check`, and
 *   or makes the result a constant                                      a warning of a run
 *   Before an operator (`hostname in $all`)  A warning                  Nothing
 *   Anywhere else (`$role == db`)            A warning, for a parameter Nothing
 */
#include "catalog/yaml/words.h"

#include "base/suggest.h"
#include "catalog/eval/embedded.h"
#include "catalog/eval/parameters.h"
#include "catalog/registration.h"
#include "lang/function.h"

typedef struct Reading {
    Scope *scope;
    const char *subject;
    SourcePos pos;
} Reading;

typedef enum Place {
    PLACE_OF_VALUE,
    PLACE_OF_SUBJECT, /* Before `==`, `!=` or `in`. */
    PLACE_OF_TEST,
    PLACE_NOT_FOR_TEXT,
} Place;

/* These are given the name of something. */
static const char *const naming_functions[] = {
    "defined",     "epp",        "fact",   "file",          "find_file", "getvar",  "hiera",
    "hiera_array", "hiera_hash", "lookup", "find_template", "tagged",    "template"};

static int check(Run *run, const Reading *reading, const Node *node, Place place);

static bool takes_a_name(Str function)
{
    for (size_t i = 0; i < COUNT_OF(naming_functions); i++)
        if (str_is(function, naming_functions[i]))
            return true;
    return false;
}

static bool is_constant(const Node *node)
{
    if (node->kind != NODE_ARRAY && node->kind != NODE_INTERPOLATION)
        return node->kind == NODE_LITERAL || node->kind == NODE_BARE_WORD || node->kind == NODE_TYPE_NAME ||
               (node->kind == NODE_NEGATE && node->operand->kind == NODE_LITERAL) ||
               (node->kind == NODE_ACCESS && node->access.target->kind == NODE_TYPE_NAME);
    FOR_EACH (item, &node->items)
        if (!is_constant(*item))
            return false;
    return true;
}

static bool is_text(const Node *node)
{
    return node->kind == NODE_INTERPOLATION ||
           (node->kind == NODE_LITERAL && node->value.kind == VALUE_STRING);
}

static bool is_parameter(const Reading *reading, Str name)
{
    return parameters_find(&reading->scope->source->definition->parameters, name) || str_is(name, "item");
}

/* A fact that cannot be had is one all the same. */
static bool is_variable(Run *run, const Reading *reading, const Node *node)
{
    if (node->kind != NODE_BARE_WORD)
        return false;
    int found = is_parameter(reading, node->name) || str_is(node->name, REGISTERED)
                    ? 1
                    : scope_has(run, reading->scope, node->name);
    if (found < 0)
        error_take(run);
    return found != 0;
}

static int fail_check(Run *run, const Reading *reading, Str complaint)
{
    Compiler *compiler = reading->scope->compiler;
    if (compiler->input->errors)
        return error_set(run, reading->pos, "in %s, %s", reading->subject, complaint.ptr);
    compiler_warn(run, compiler, reading->pos, "in %s, %s", reading->subject, complaint.ptr);
    return 0;
}

static int blame_word(Run *run, const Reading *reading, const Node *word)
{
    if (is_variable(run, reading, word))
        return error_set(run, reading->pos,
                         "in %s, %.*s is a word, and not the variable; did you mean '$%.*s'?",
                         reading->subject, STR_ARG(word->name), STR_ARG(word->name));
    Suggestion nearest = {.typed = word->name};
    StrList names = scope_names(run, reading->scope);
    FOR_EACH (name, &names)
        suggest_consider(&nearest, *name);
    return fail_check(run, reading,
                      str_format(run,
                                 "%.*s is a word, so the result is always the same; did you mean '$%.*s'?",
                                 STR_ARG(word->name), STR_ARG(nearest.best.len ? nearest.best : word->name)));
}

static int check_word(Run *run, const Reading *reading, const Node *word, Place place)
{
    if (place != PLACE_OF_VALUE && place != PLACE_OF_SUBJECT)
        return blame_word(run, reading, word);
    if (place == PLACE_OF_SUBJECT ? is_variable(run, reading, word) : is_parameter(reading, word->name))
        compiler_warn(run, reading->scope->compiler, reading->pos,
                      "in %s, %.*s is a word, and not the variable; write $%.*s, or quote it if it is text",
                      reading->subject, STR_ARG(word->name), STR_ARG(word->name));
    return 0;
}

static int check_each(Run *run, const Reading *reading, const NodeList *nodes)
{
    FOR_EACH (node, nodes)
        TRY(check(run, reading, *node, PLACE_OF_VALUE));
    return 0;
}

static int check_constant_comparison(Run *run, const Reading *reading, const Node *node)
{
    const Node *sides[] = {node->binary.left, node->binary.right}, *word = NULL;
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        const Node *side = sides[i];
        if (side->kind == NODE_LITERAL && is_text(side) && str_starts_with(side->value.string, STR("$")))
            return error_set(run, reading->pos, "in %s, '%.*s' is text because of its quotes; remove them",
                             reading->subject, STR_ARG(side->value.string));
        if (is_variable(run, reading, side))
            return blame_word(run, reading, side);
        for (size_t j = 0; side->kind == NODE_ARRAY && j < side->items.count; j++)
            if (side->items.items[j]->kind == NODE_BARE_WORD &&
                is_parameter(reading, side->items.items[j]->name) && !word)
                return blame_word(run, reading, side->items.items[j]);
        if (side->kind == NODE_BARE_WORD && !word)
            word = side;
    }
    if (word)
        return blame_word(run, reading, word);
    compiler_warn(run, reading->scope->compiler, reading->pos,
                  "in %s, both sides of '%s' are constants, so the result is always the same",
                  reading->subject, operator_text(node->binary.op));
    return 0;
}

static bool compares(Operator op)
{
    return op == OP_EQUAL || op == OP_NOT_EQUAL || op == OP_LESS || op == OP_LESS_EQUAL || op == OP_GREATER ||
           op == OP_GREATER_EQUAL || op == OP_MATCH || op == OP_NOT_MATCH || op == OP_IN;
}

/* For a place in which text is possible, but where a variable's name is hardly meant as that. */
static int check_operand(Run *run, const Reading *reading, const Node *node)
{
    return check(run, reading, node, is_variable(run, reading, node) ? PLACE_NOT_FOR_TEXT : PLACE_OF_VALUE);
}

/* `$port == '80'` is false even if the port is 80. */
static void doubt_kinds(Run *run, const Reading *reading, const Node *variable, const Node *literal)
{
    if (variable->kind != NODE_VARIABLE || literal->kind != NODE_LITERAL ||
        !is_parameter(reading, variable->name))
        return;
    const Binding *binding = map_get(&reading->scope->variables, variable->name);
    Value value = binding ? binding->value : UNDEF;
    if ((value.kind == VALUE_STRING) == (literal->value.kind == VALUE_STRING))
        return;
    Value text = value.kind == VALUE_STRING ? value : literal->value;
    Value other = value.kind == VALUE_STRING ? literal->value : value;
    bool look_alike = other.kind == VALUE_BOOLEAN
                          ? str_is(text.string, "true") || str_is(text.string, "false")
                          : other.kind == VALUE_INTEGER && str_to_int(text.string, 10, &(int64_t){0});
    if (look_alike)
        compiler_warn(
            run, reading->scope->compiler, reading->pos,
            "in %s, $%.*s is of type %s and is compared with one of type %s, so they are never equal",
            reading->subject, STR_ARG(variable->name), value_kind_name(value),
            value_kind_name(literal->value));
}

static int check_binary(Run *run, const Reading *reading, const Node *node)
{
    const Node *left = node->binary.left, *right = node->binary.right;
    Operator op = node->binary.op;
    if (op == OP_AND || op == OP_OR) {
        TRY(check(run, reading, left, PLACE_OF_TEST));
        return check(run, reading, right, PLACE_OF_TEST);
    }
    if (compares(op) && is_constant(left) && is_constant(right))
        return check_constant_comparison(run, reading, node);
    bool is_equality = op == OP_EQUAL || op == OP_NOT_EQUAL;
    if (is_equality) {
        doubt_kinds(run, reading, left, right);
        doubt_kinds(run, reading, right, left);
    }
    /* As in `db in $roles`, `$role =~ db` and `$roles - db`. */
    bool left_may_be_text = is_equality || op == OP_IN, right_may_be_text = op != OP_IN;
    TRY(left_may_be_text ? check(run, reading, left, PLACE_OF_SUBJECT) : check_operand(run, reading, left));
    return right_may_be_text ? check(run, reading, right, PLACE_OF_VALUE)
                             : check_operand(run, reading, right);
}

/* A module's function may well take a word. */
static int check_call(Run *run, const Reading *reading, const Node *node)
{
    NodeList arguments = node->call.arguments;
    if (arguments.count > 0 && !str_contains(node->call.name, STR("::"))) {
        const Node *first = arguments.items[0];
        bool all_constant = true;
        FOR_EACH (argument, &arguments)
            all_constant &= is_constant(*argument);
        if (takes_a_name(node->call.name))
            TRY(first->kind == NODE_BARE_WORD ? 0 : check(run, reading, first, PLACE_OF_VALUE));
        else if (all_constant && function_find(node->call.name))
            TRY(check(run, reading, first, PLACE_NOT_FOR_TEXT));
        else
            TRY(check_operand(run, reading, first));
        arguments = (NodeList){.items = arguments.items + 1, .count = arguments.count - 1};
    }
    TRY(check_each(run, reading, &arguments));
    if (!node->call.lambda)
        return 0;

    /* Its parameters are variables there. */
    Frame frame = {.outer = reading->scope->locals.frame};
    FOR_EACH (parameter, &node->call.lambda->parameters)
        frame_add(run, &frame, (Binding){.name = parameter->name});
    Scope inner = *reading->scope;
    inner.locals.frame = &frame;
    return check(run, &(Reading){.scope = &inner, .subject = reading->subject, .pos = reading->pos},
                 node->call.lambda->body, PLACE_OF_VALUE);
}

/* A branch of a choice. Any word there is true, which is what `yes` means and `no` does not. */
static int check_result(Run *run, const Reading *reading, const Node *node, Place place)
{
    if (node && node->kind == NODE_BLOCK && node->items.count == 1)
        node = node->items.items[0];
    if (!node)
        return 0;
    if (place != PLACE_OF_TEST)
        return check(run, reading, node, PLACE_OF_VALUE);
    bool says_false = node->kind == NODE_BARE_WORD && (str_is(node->name, "no") || str_is(node->name, "off"));
    if (says_false)
        return error_set(run, reading->pos, "in %s, %.*s is a word, which is always true; write false",
                         reading->subject, STR_ARG(node->name));
    return check_operand(run, reading, node);
}

static int check_choice(Run *run, const Reading *reading, const Node *node, Place place)
{
    TRY(check(run, reading, node->choice.subject, PLACE_NOT_FOR_TEXT));
    FOR_EACH (option, &node->choice.options)
        TRY(check_result(run, reading, option->body, place));
    return 0;
}

static int check(Run *run, const Reading *reading, const Node *node, Place place)
{
    TRY(run_check_stack(run, reading->pos));
    if (place == PLACE_OF_TEST && is_text(node))
        return fail_check(run, reading,
                          STR("quoted text is tested, which is always true, even if it is empty; "
                              "compare a variable with it, as in $role in ['db', 'web']"));
    if (place == PLACE_OF_TEST && node->kind == NODE_LITERAL && node->value.kind == VALUE_INTEGER &&
        node->value.integer == 0)
        return fail_check(run, reading, STR("0 is true, as every number is; write false"));
    switch (node->kind) {
    case NODE_BARE_WORD:
        return check_word(run, reading, node, place);
    case NODE_ARRAY:
    case NODE_BLOCK:
    case NODE_INTERPOLATION:
        return check_each(run, reading, &node->items);
    case NODE_HASH:
        FOR_EACH (pair, &node->pairs)
            TRY(check(run, reading, pair->value, PLACE_OF_VALUE));
        return 0;
    case NODE_NOT:
        return check(run, reading, node->operand, PLACE_OF_TEST);
    case NODE_NEGATE:
    case NODE_SPLAT:
        return check(run, reading, node->operand, PLACE_NOT_FOR_TEXT);
    case NODE_BINARY:
        return check_binary(run, reading, node);
    case NODE_ASSIGN:
        if (place == PLACE_OF_TEST)
            return error_set(run, reading->pos, "in %s, '=' sets a variable; to compare, write '=='",
                             reading->subject);
        return check(run, reading, node->binary.right, PLACE_OF_VALUE);
    case NODE_ACCESS:
        TRY(check(run, reading, node->access.target, PLACE_NOT_FOR_TEXT));
        return node->access.target->kind == NODE_TYPE_NAME ? 0 : check_each(run, reading, &node->access.keys);
    case NODE_CALL:
        return check_call(run, reading, node);
    case NODE_IF:
        TRY(check(run, reading, node->conditional.test, PLACE_OF_TEST));
        TRY(check_result(run, reading, node->conditional.then, place));
        return check_result(run, reading, node->conditional.otherwise, place);
    case NODE_CASE:
    case NODE_SELECTOR:
        return check_choice(run, reading, node, place);
    default:
        return 0;
    }
}

int yaml_words_check_test(Run *run, Scope *scope, const char *subject, SourcePos pos, const Node *test)
{
    return check(run, &(Reading){.scope = scope, .subject = subject, .pos = pos}, test, PLACE_OF_TEST);
}

int yaml_words_check_value(Run *run, Scope *scope, const char *subject, SourcePos pos, const Node *value)
{
    return check(run, &(Reading){.scope = scope, .subject = subject, .pos = pos}, value, PLACE_NOT_FOR_TEXT);
}
