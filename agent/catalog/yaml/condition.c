/* A step's `when`, and the mistakes that would make it always true or always false. */
#include "catalog/yaml/step.h"

static int refuse_words(Run *run, SourcePos pos, const Node *test)
{
    TRY(run_check_stack(run, pos));
    if (test->kind == NODE_BARE_WORD)
        return error_set(run, pos, "in 'when', %.*s is a word, which is always true; did you mean '$%.*s'?",
                         STR_ARG(test->name), STR_ARG(test->name));
    if (test->kind == NODE_NOT)
        return refuse_words(run, pos, test->operand);
    if (test->kind != NODE_BINARY || (test->binary.op != OP_AND && test->binary.op != OP_OR))
        return 0;
    TRY(refuse_words(run, pos, test->binary.left));
    return refuse_words(run, pos, test->binary.right);
}

int yaml_step_read_condition(Run *run, const YamlNode *when, const Node **ret_test)
{
    if (when->value.kind == VALUE_BOOLEAN) {
        *ret_test = node_literal(run, when->pos, when->value);
        return 0;
    }
    const Node *test;
    TRY(yaml_parse_expression(run, when, "'when'", &test));
    Str rest = when->text, name;
    if (yaml_next_name(&rest, STR("%{"), &name) && str_contains(rest, STR("}")))
        return error_set(run, when->pos, "'when' is never interpolated: write $name, not '%%{name}'");
    TRY(refuse_words(run, when->pos, test));
    *ret_test = test;
    return 0;
}
