#include "types/augeas/evaluate.h"

#include "lang/regex.h"

#include <stdlib.h>

#define NUMBER_PATTERN STR("\\A[+-]?\\d+(\\.\\d+)?\\Z")

/* Commands. */

static bool has_value(Run *run, const Tree *tree, const char *node, const char *value)
{
    const char *found = tree_value(run, tree, node);
    return found && value ? strcmp(found, value) == 0 : found == value;
}

/* Augeas sets no path that matches several nodes. But if all have the value, there is nothing to do. */
static int set_value(Run *run, const Tree *tree, const char *path, const char *value)
{
    TextList nodes;
    TRY(tree_match(run, tree, path, &nodes));
    bool is_set = nodes.count > 0;
    FOR_EACH (node, &nodes)
        is_set = is_set && has_value(run, tree, *node, value);
    return is_set ? 0 : tree_check(run, tree, tree->library->set(tree->handle, path, value));
}

int evaluate_command(Run *run, Tree *tree, const TreeCommand *command)
{
    const LibAugeas *aug = tree->library;
    augeas *handle = tree->handle;
    const char *path = command->path;
    int result = 0;
    switch (command->verb) {
    case VERB_SET:
        return set_value(run, tree, path, command->value);
    case VERB_CLEAR:
        result = aug->set(handle, path, NULL);
        break;
    case VERB_SETM:
    case VERB_CLEARM:
        result = aug->setm(handle, path, command->below, command->value);
        break;
    case VERB_RM:
        result = aug->rm(handle, path);
        break;
    case VERB_TOUCH:
        result = aug->match(handle, path, NULL);
        result = result == 0 ? aug->set(handle, path, NULL) : result;
        break;
    case VERB_INSERT:
        result = aug->insert(handle, path, command->name, command->before);
        break;
    case VERB_MV:
        return tree_move(run, tree, path, command->destination);
    case VERB_RENAME:
        result = aug->rename(handle, path, command->name);
        break;
    case VERB_DEFVAR:
        vec_push(run, &tree->variables, command->name);
        result = aug->defvar(handle, command->name, path);
        break;
    case VERB_DEFNODE:
        vec_push(run, &tree->variables, command->name);
        result = aug->defnode(handle, command->name, path, command->value, NULL);
        break;
    }
    return tree_check(run, tree, result) < 0 ? -1 : 0;
}

bool evaluate_is_unchecked(TreeVerb verb)
{
    return verb == VERB_SET || verb == VERB_CLEARM || verb == VERB_RENAME;
}

TextList evaluate_held_nodes(Run *run, Tree *tree, const TreeCommand *command)
{
    TextList nodes = {0}, held = {0};
    TreeVerb verb = command->verb;
    const char *path =
        command->below ? text_format(run, "%s/%s", command->path, command->below) : command->path;
    if (verb == VERB_DEFVAR || verb == VERB_DEFNODE) {
        vec_push(run, &tree->variables, command->name);
        tree->library->defvar(tree->handle, command->name, path);
    }
    if (verb != VERB_SET && verb != VERB_SETM && verb != VERB_CLEAR && verb != VERB_CLEARM)
        return held;
    if (tree_match(run, tree, path, &nodes) < 0)
        error_take(run);
    FOR_EACH (node, &nodes)
        if (has_value(run, tree, *node, command->value))
            vec_push(run, &held, *node);
    return held;
}

/* Tests. */

/* `order` is as from strcmp. */
static bool is_in_order(Comparator comparator, int order)
{
    switch (comparator) {
    case COMPARE_EQUAL:
        return order == 0;
    case COMPARE_AT_MOST:
        return order <= 0;
    case COMPARE_AT_LEAST:
        return order >= 0;
    case COMPARE_LESS:
        return order < 0;
    case COMPARE_GREATER:
        return order > 0;
    default:
        return order != 0;
    }
}

static int compare_numbers(Run *run, double number, Str other)
{
    double second = strtod(str_c(run, other), NULL);
    return (number > second) - (number < second);
}

/* A path that matches no node, or several, has the empty value. Only an ordering compares numbers. */
static int test_value(Run *run, const Tree *tree, const TreeTest *test)
{
    Str value = str_from(tree_value(run, tree, test->path));
    if (test->comparator == COMPARE_MATCHES)
        return regex_matches(run, test->operand, value, NULL);
    int numbers = test->comparator != COMPARE_EQUAL && test->comparator != COMPARE_UNEQUAL;
    for (size_t i = 0; i < 2 && numbers > 0; i++)
        numbers = regex_matches(run, NUMBER_PATTERN, i == 0 ? value : test->operand, NULL);
    TRY(numbers);
    return is_in_order(test->comparator, numbers
                                             ? compare_numbers(run, strtod(value.ptr, NULL), test->operand)
                                             : str_compare(value, test->operand));
}

/* A node with no value equals no string. */
static bool test_list(Run *run, const Tree *tree, const TreeTest *test, const TextList *nodes)
{
    bool includes = false, is_equal = nodes->count == test->items.count;
    for (size_t i = 0; i < nodes->count; i++) {
        const char *item =
            test->subject == SUBJECT_PATHS ? nodes->items[i] : tree_value(run, tree, nodes->items[i]);
        includes = includes || (item && str_is(test->operand, item));
        is_equal = is_equal && item && str_is(test->items.items[i], item);
    }
    if (test->comparator == COMPARE_INCLUDES || test->comparator == COMPARE_LACKS)
        return includes == (test->comparator == COMPARE_INCLUDES);
    return is_in_order(test->comparator, !is_equal);
}

int evaluate_test(Run *run, const Tree *tree, const TreeTest *test)
{
    if (test->subject == SUBJECT_VALUE)
        return test_value(run, tree, test);
    TextList nodes;
    TRY(tree_match(run, tree, test->path, &nodes));
    if (test->subject == SUBJECT_COUNT)
        return is_in_order(test->comparator, compare_numbers(run, (double)nodes.count, test->operand));
    return test_list(run, tree, test, &nodes);
}
