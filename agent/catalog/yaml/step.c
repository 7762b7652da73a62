/* A step as a Puppet statement: `if WHEN { FOR_EACH.each |$item| { TYPE { TITLE: ATTRIBUTES } } }`. */
#include "catalog/yaml/step.h"

#include "base/suggest.h"
#include "catalog/eval/evaluate.h"
#include "catalog/yaml/register.h"
#include "catalog/yaml/text.h"
#include "catalog/yaml/words.h"

static const char *const modifiers[] = {"when", "for_each", "sandbox"};

typedef struct StepText {
    const ClassText *class;
    const YamlNode *yaml;
} StepText;

int yaml_step_recover(Run *run, StepReader *reader, int result)
{
    reader->has_faults |= result < 0;
    return result < 0 ? compiler_recover(run, reader->scope->compiler, reader->scope->resource) : 0;
}

bool yaml_step_is_modifier(Str key)
{
    for (size_t i = 0; i < COUNT_OF(modifiers); i++)
        if (str_is(key, modifiers[i]))
            return true;
    return false;
}

static int refuse_extra_key(Run *run, const YamlPair *type, const YamlPair *extra)
{
    Suggestion nearest = {.typed = extra->key->text};
    for (size_t i = 0; i < COUNT_OF(modifiers); i++)
        suggest_consider(&nearest, str_from(modifiers[i]));
    const char *advice = suggest_text(run, &nearest);
    if (!*advice)
        advice = yaml_get(extra->value, "title")
                     ? "; start each step with its own '-'"
                     : text_format(run, "; indent attributes under '%.*s'", STR_ARG(type->key->text));
    return error_set(
        run, extra->key->pos,
        "unknown key '%.*s' in a step, which has one type and beside it only when, for_each and sandbox%s",
        STR_ARG(extra->key->text), advice);
}

/* How much a key of a step looks like its type. Of several, the others are reported as mistakes. */
static int likeness(const YamlPair *pair)
{
    return (yaml_get(pair->value, "title") != NULL) + (pair->value->kind == YAML_KIND_MAP) +
           (pair->value->kind == YAML_KIND_MAP || yaml_is_null(pair->value));
}

static int find_declaration(Run *run, StepReader *reader)
{
    const YamlPair *best = NULL;
    TRY(yaml_expect_map(run, reader->yaml, "a step"));
    FOR_EACH (pair, &reader->yaml->pairs) {
        TRY(yaml_expect(run, pair->key, YAML_KIND_SCALAR, "a key"));
        if (!yaml_step_is_modifier(pair->key->text) && (!best || likeness(pair) > likeness(best)))
            best = pair;
    }
    if (!best)
        return error_set(run, reader->yaml->pos, "this step has no resource type, such as 'exec' or 'file'");
    reader->declaration = best;
    FOR_EACH (pair, &reader->yaml->pairs)
        if (pair != best && !yaml_step_is_modifier(pair->key->text))
            TRY(yaml_step_recover(run, reader, refuse_extra_key(run, best, pair)));
    return 0;
}

/* Puppet's `each` would also take a string apart, and count up to an integer. */
static int evaluate_collection(Run *run, Scope *scope, const Node *node, Value *ret_value)
{
    TRY(evaluate(run, scope, node->embedded.data, ret_value));
    if (ret_value->kind != VALUE_ARRAY && ret_value->kind != VALUE_HASH)
        return error_set(run, node->pos, "'for_each' needs an Array or a Hash, and got %s",
                         value_kind_name(*ret_value));
    return 0;
}

static int read_collection(Run *run, Scope *scope, const YamlNode *for_each, const Node **ret_node)
{
    const Node *expression;
    if (for_each->kind == YAML_KIND_SCALAR) {
        TRY(yaml_parse_expression(run, for_each, "'for_each'", &expression));
        TRY(yaml_words_check_value(run, scope, "'for_each'", for_each->pos, expression));
    } else {
        TRY(yaml_text_check_syntax(run, scope->compiler, for_each));
        expression = yaml_parameter_node(run, STR("item"), NULL, for_each);
    }
    *ret_node = yaml_embed(run, for_each->pos, evaluate_collection, expression);
    return 0;
}

static int read_test(Run *run, Scope *scope, const YamlNode *when, const Node **ret_test)
{
    const Node *test;
    TRY(yaml_step_read_condition(run, when, &test));
    TRY(yaml_words_check_test(run, scope, "'when'", when->pos, test));
    *ret_test = test;
    return 0;
}

static const Node *block_of(Run *run, const Node *statement)
{
    Node *block = node_new(run, NODE_BLOCK, statement->pos);
    vec_push(run, &block->items, statement);
    return block;
}

static const Node *loop_over(Run *run, const Node *collection, const Node *body)
{
    Lambda *lambda = NEW(run, Lambda);
    *lambda = (Lambda){.pos = collection->pos, .body = body};
    vec_push(run, &lambda->parameters, (Parameter){.pos = collection->pos, .name = STR("item")});
    return node_call(run, collection->pos, STR("each"), collection, lambda);
}

static bool names_item(const YamlNode *when)
{
    for (Str rest = when->text, name; yaml_next_name(&rest, STR("$"), &name);)
        if (str_is(name, "item"))
            return true;
    return false;
}

static bool is_shell_text(const StepReader *reader, const YamlPair *attribute)
{
    const ParamSpec *spec = reader->schema ? schema_param(reader->schema, attribute->key->text) : NULL;
    return spec && spec->kind == PARAM_COMMAND && attribute->value->kind == YAML_KIND_SCALAR;
}

/* A syntax error is one whether or not the step is left out. 1 if there is none, 0 or -1. */
static int check_expressions(Run *run, StepReader *reader)
{
    bool is_sound = true;
    FOR_EACH (pair, &reader->declaration->value->pairs) {
        if (pair->key->kind != YAML_KIND_SCALAR || is_shell_text(reader, pair))
            continue;
        int result = yaml_text_check_syntax(run, reader->scope->compiler, pair->value);
        is_sound &= result == 0;
        TRY(yaml_step_recover(run, reader, result));
    }
    return is_sound;
}

/* A `when` that names $item picks the items. Any other guards the loop, whose list may then be undef. */
static int read_step(Run *run, StepReader *reader, const Node **ret_block)
{
    TRY(find_declaration(run, reader));
    const YamlNode *when = yaml_get(reader->yaml, "when"), *for_each = yaml_get(reader->yaml, "for_each");
    const Node *test = NULL, *collection = NULL, *resource;
    if (when)
        TRY(yaml_step_recover(run, reader, read_test(run, reader->scope, when, &test)));
    if (for_each)
        TRY(yaml_step_recover(run, reader, read_collection(run, reader->scope, for_each, &collection)));
    TRY(yaml_step_read_resource(run, reader, &resource));
    int is_sound = check_expressions(run, reader);
    TRY(is_sound);

    const Node *block = block_of(run, yaml_register_node(run, reader, resource));
    bool picks_items = test && collection && names_item(when);
    if (picks_items)
        block = block_of(run, yaml_when_node(run, reader, test, block));
    if (collection)
        block = block_of(run, loop_over(run, collection, block));
    if (test && !picks_items)
        block = block_of(run, yaml_when_node(run, reader, test, block));
    bool can_run =
        is_sound && resource->resource->bodies.items[0].title && !when == !test && !for_each == !collection;
    *ret_block = can_run ? block : NULL;
    return 0;
}

/* What is interpolated may be defined only where the step runs, so it is not kept. */
static int keep_left_out(Run *run, StepReader *reader, const YamlNode *title)
{
    const YamlNode *attributes = reader->declaration->value, *shell = yaml_get(attributes, "shell");
    Resource *step = NEW(run, Resource);
    *step = (Resource){.type = catalog_type_name(run, str_from(reader->schema->name)),
                       .title = title->kind == YAML_KIND_SCALAR ? title->text : STR("..."),
                       .schema = reader->schema,
                       .pos = reader->body->pos,
                       .from_yaml = true};
    FOR_EACH (operation, &reader->body->attributes) {
        const YamlNode *written = yaml_get(attributes, str_c(run, operation->name));
        bool is_command = schema_param(step->schema, operation->name)->kind == PARAM_COMMAND;
        if (!written || (is_command && written->kind == YAML_KIND_SCALAR ? shell && shell->interpolates
                                                                         : written->interpolates))
            continue;
        Value value = UNDEF;
        TRY(yaml_step_recover(run, reader, evaluate(run, reader->scope, operation->value, &value)));
        if (value.kind != VALUE_UNDEF)
            resource_set(run, step, operation->name, value, operation->pos);
    }
    vec_push(run, &reader->scope->compiler->catalog.left_out, step);
    return 0;
}

static int doubt_left_out(Run *run, const StepReader *reader)
{
    FOR_EACH (pair, &reader->declaration->value->pairs)
        if (pair->key->kind == YAML_KIND_SCALAR && !is_shell_text(reader, pair))
            TRY(yaml_register_doubt_reads(run, reader, pair->value));
    return 0;
}

static int evaluate_step(Run *run, Scope *scope, const Node *node, Value *ret_value)
{
    const StepText *text = node->embedded.data;
    StepReader reader = {scope, text->class, text->yaml};
    const Node *block = NULL;
    *ret_value = UNDEF;
    TRY(yaml_step_recover(run, &reader, read_step(run, &reader, &block)));

    /* A reference to a faulty step is no fault of its own. */
    const YamlNode *title = reader.declaration ? yaml_get(reader.declaration->value, "title") : NULL;
    if (reader.class->errors && title && title->kind == YAML_KIND_SCALAR && !block)
        compiler_lose(run, scope->compiler, title->text);
    if (!block) {
        yaml_register_lose(run, &reader);
        return 0;
    }
    const ResourceList *declared = &scope->compiler->catalog.resources;
    const ErrorList *errors = scope->compiler->input->errors;
    size_t count = declared->count, faults = errors ? errors->count : 0;
    TRY(evaluate_statements(run, scope, block));
    /* A step that fails by an earlier fault adds none of its own. */
    if (errors && errors->count > (declared->count == count ? 0 : faults))
        yaml_register_lose(run, &reader);
    else if (declared->count == count)
        TRY(yaml_step_recover(run, &reader, yaml_register_left_out(run, &reader)));
    if (!reader.class->errors || declared->count > count)
        return 0;
    if (!errors || errors->count == faults)
        TRY(doubt_left_out(run, &reader));
    return reader.schema && title ? keep_left_out(run, &reader, title) : 0;
}

const Node *yaml_step_node(Run *run, const ClassText *class, const YamlNode *step)
{
    StepText *text = NEW(run, StepText);
    *text = (StepText){class, step};
    return yaml_embed(run, step->pos, evaluate_step, text);
}
