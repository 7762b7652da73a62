/* A step as a Puppet statement: `if WHEN { FOR_EACH.each |$item| { TYPE { TITLE: ATTRIBUTES } } }`. */
#include "catalog/yaml/reader.h"

#include "base/suggest.h"
#include "catalog/eval/evaluate.h"
#include "catalog/eval/loader.h"

static const char *const modifiers[] = {"when", "for_each", "sandbox"};

typedef struct StepText {
    const ClassText *class;
    const YamlNode *yaml;
} StepText;

/* One step on its way to a statement. */
typedef struct StepReader {
    Scope *scope;
    const ClassText *class;
    const YamlNode *yaml;
    const YamlPair *declaration; /* The type, with the title and attributes. */
    const TypeSchema *schema;    /* NULL for a defined type or a class. */
    const Definition *definition;
    const ResourceBody *body;
    bool has_faults;
} StepReader;

/* Under `agent check`, records a fault and lets the reading go on. */
static int recover(Run *run, StepReader *reader, int result)
{
    reader->has_faults |= result < 0;
    return result < 0 ? compiler_recover(run, reader->scope->compiler, reader->scope->resource) : 0;
}

static bool is_modifier(Str key)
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
        if (!is_modifier(pair->key->text) && (!best || likeness(pair) > likeness(best)))
            best = pair;
    }
    if (!best)
        return error_set(run, reader->yaml->pos, "this step has no resource type, such as 'exec' or 'file'");
    reader->declaration = best;
    FOR_EACH (pair, &reader->yaml->pairs)
        if (pair != best && !is_modifier(pair->key->text))
            TRY(recover(run, reader, refuse_extra_key(run, best, pair)));
    return 0;
}

static int find_type(Run *run, StepReader *reader, const YamlNode *title)
{
    Compiler *compiler = reader->scope->compiler;
    const YamlNode *name = reader->declaration->key;
    if (!str_is(name->text, "class")) {
        const DeclaredType *type;
        TRY(loader_need_type(run, compiler, name->text, true, name->pos, &type));
        reader->schema = type->schema;
        reader->definition = type->define ? type->define->definition : NULL;
    } else if (title && title->kind == YAML_KIND_SCALAR && !title->interpolates) {
        Blueprint *class;
        TRY(loader_need_class(run, compiler, title->text, title->pos, &class));
        reader->definition = class->definition;
    }
    return 0;
}

static const Parameter *find_parameter(const Definition *definition, Str name)
{
    if (definition)
        FOR_EACH (parameter, &definition->parameters)
            if (str_equal(parameter->name, name))
                return parameter;
    return NULL;
}

static bool has_attribute(const StepReader *reader, Str name)
{
    return reader->schema ? schema_param(reader->schema, name) != NULL
                          : find_parameter(reader->definition, name) != NULL;
}

static int read_template(Run *run, const StepReader *reader, const YamlPair *pair, Operation *operation)
{
    if (yaml_get(reader->declaration->value, "content"))
        return error_set(run, pair->key->pos, "a step takes 'template' or 'content', not both");
    operation->name = STR("content");
    return yaml_template_node(run, reader->scope->compiler->site, reader->class, pair->value,
                              &operation->value);
}

static int refuse_attribute(Run *run, const StepReader *reader, const YamlNode *key)
{
    if (is_modifier(key->text))
        return error_set(run, key->pos, "'%.*s' belongs beside '%.*s', not under it", STR_ARG(key->text),
                         STR_ARG(reader->declaration->key->text));
    Suggestion nearest = {.typed = key->text};
    suggest_consider(&nearest, STR("title"));
    if (has_attribute(reader, STR("content")))
        suggest_consider(&nearest, STR("template"));
    if (nearest.best.len == 0)
        return schema_refuse_param(run, reader->schema, key->text, key->pos);
    for (size_t i = 0; i < reader->schema->n_params; i++)
        suggest_consider(&nearest, str_from(reader->schema->params[i].name));
    return error_set(run, key->pos, "unknown attribute '%.*s' for %s%s", STR_ARG(key->text),
                     reader->schema->name, suggest_text(run, &nearest));
}

static int read_attribute(Run *run, const StepReader *reader, const YamlPair *pair, OperationList *operations)
{
    TRY(yaml_expect(run, pair->key, YAML_KIND_SCALAR, "an attribute's name"));
    Operation operation = {.pos = pair->key->pos, .name = pair->key->text};
    if (str_is(operation.name, "title"))
        return 0;

    const Parameter *parameter = find_parameter(reader->definition, operation.name);
    const ParamSpec *spec = schema_param(reader->schema ? reader->schema : &metaparameters, operation.name);
    if (parameter)
        operation.value = yaml_parameter_node(run, operation.name, parameter->type, pair->value);
    else if (str_is(operation.name, "template") && (!spec || spec->flags & PARAM_YAML_ONLY) &&
             has_attribute(reader, STR("content")))
        TRY(read_template(run, reader, pair, &operation));
    else if (spec)
        operation.value = yaml_attribute_node(run, spec, pair->value);
    else if (reader->schema)
        return refuse_attribute(run, reader, pair->key);
    else
        operation.value = yaml_parameter_node(run, operation.name, NULL, pair->value);

    if (!parameter && spec && spec->kind == PARAM_COMMAND && reader->class->errors)
        yaml_doubt_command(run, reader->scope, pair, reader->declaration->value);
    vec_push(run, operations, operation);
    return 0;
}

/* A title is interpolated, so it must never stand in for a command. */
static int require_command(Run *run, const StepReader *reader)
{
    const ParamSpec *namevar = reader->schema ? schema_namevar(reader->schema) : NULL;
    if (!namevar || namevar->kind != PARAM_COMMAND)
        return 0;
    const YamlNode *command = yaml_get(reader->declaration->value, namevar->name);
    if (command && !yaml_is_null(command))
        return 0;
    return error_set(run, reader->declaration->key->pos, "this %s step needs a '%s': a title is never run",
                     reader->schema->name, namevar->name);
}

static int read_body(Run *run, StepReader *reader, ResourceBody *body)
{
    const YamlNode *type = reader->declaration->key, *attributes = reader->declaration->value;
    const YamlNode *title = yaml_get(attributes, "title");
    TRY(find_type(run, reader, title));
    TRY(yaml_expect_map(run, attributes, text_format(run, "the attributes of '%.*s'", STR_ARG(type->text))));
    FOR_EACH (pair, &attributes->pairs)
        TRY(recover(run, reader, read_attribute(run, reader, pair, &body->attributes)));
    if (!reader->has_faults && !title)
        return error_set(run, type->pos, "this %.*s step needs a 'title'", STR_ARG(type->text));
    if (!reader->has_faults)
        TRY(require_command(run, reader));
    body->pos = type->pos;
    body->title = title ? yaml_title_node(run, title) : NULL;
    return 0;
}

static int read_resource(Run *run, StepReader *reader, const Node **ret_node)
{
    const YamlNode *type = reader->declaration->key, *sandbox = yaml_get(reader->yaml, "sandbox");
    ResourceDeclaration *declaration = NEW(run, ResourceDeclaration);
    ResourceBody body = {0};
    TRY(read_body(run, reader, &body));
    if (sandbox) {
        TRY(yaml_expect(run, sandbox, YAML_KIND_SCALAR, "'sandbox'"));
        declaration->sandbox = sandbox->text;
    }
    declaration->type = node_named(run, NODE_BARE_WORD, type->pos, type->text);
    declaration->from_yaml = true;
    vec_push(run, &declaration->bodies, body);
    reader->body = declaration->bodies.items;
    Node *node = node_new(run, NODE_RESOURCE, type->pos);
    node->resource = declaration;
    *ret_node = node;
    return 0;
}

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

static int read_condition(Run *run, const YamlNode *when, const Node **ret_test)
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

/* Puppet's `each` would also take a string apart, and count up to an integer. */
static int evaluate_collection(Run *run, Scope *scope, const Node *node, Value *ret_value)
{
    TRY(evaluate(run, scope, node->embedded.data, ret_value));
    if (ret_value->kind != VALUE_ARRAY && ret_value->kind != VALUE_HASH)
        return error_set(run, node->pos, "'for_each' needs an Array or a Hash, and got %s",
                         value_kind_name(*ret_value));
    return 0;
}

static int read_collection(Run *run, const YamlNode *for_each, const Node **ret_node)
{
    const Node *expression;
    if (for_each->kind == YAML_KIND_SCALAR)
        TRY(yaml_parse_expression(run, for_each, "'for_each'", &expression));
    else
        expression = yaml_parameter_node(run, STR("item"), NULL, for_each);
    *ret_node = yaml_embed(run, for_each->pos, evaluate_collection, expression);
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

/* A `when` that names $item picks the items. Any other guards the loop, whose list may then be undef. */
static int read_step(Run *run, StepReader *reader, const Node **ret_block)
{
    TRY(find_declaration(run, reader));
    const YamlNode *when = yaml_get(reader->yaml, "when"), *for_each = yaml_get(reader->yaml, "for_each");
    const Node *test = NULL, *collection = NULL, *resource;
    if (when)
        TRY(recover(run, reader, read_condition(run, when, &test)));
    if (for_each)
        TRY(recover(run, reader, read_collection(run, for_each, &collection)));
    TRY(read_resource(run, reader, &resource));

    const Node *block = block_of(run, resource);
    bool picks_items = test && collection && names_item(when);
    if (picks_items)
        block = block_of(run, node_if(run, test->pos, test, block, NULL));
    if (collection)
        block = block_of(run, loop_over(run, collection, block));
    if (test && !picks_items)
        block = block_of(run, node_if(run, test->pos, test, block, NULL));
    bool can_run = resource->resource->bodies.items[0].title && !when == !test && !for_each == !collection;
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
        TRY(recover(run, reader, evaluate(run, reader->scope, operation->value, &value)));
        if (value.kind != VALUE_UNDEF)
            resource_set(run, step, operation->name, value, operation->pos);
    }
    vec_push(run, &reader->scope->compiler->catalog.left_out, step);
    return 0;
}

static int evaluate_step(Run *run, Scope *scope, const Node *node, Value *ret_value)
{
    const StepText *text = node->embedded.data;
    StepReader reader = {scope, text->class, text->yaml};
    const Node *block = NULL;
    *ret_value = UNDEF;
    TRY(recover(run, &reader, read_step(run, &reader, &block)));

    /* A reference to a faulty step is no fault of its own. */
    const YamlNode *title = reader.declaration ? yaml_get(reader.declaration->value, "title") : NULL;
    if (reader.class->errors && title && title->kind == YAML_KIND_SCALAR && !block)
        compiler_lose(run, scope->compiler, title->text);
    if (!block)
        return 0;
    const ResourceList *declared = &scope->compiler->catalog.resources;
    size_t count = declared->count;
    TRY(evaluate_statements(run, scope, block));
    bool is_left_out = reader.class->errors && reader.schema && title && declared->count == count;
    return is_left_out ? keep_left_out(run, &reader, title) : 0;
}

const Node *yaml_step_node(Run *run, const ClassText *class, const YamlNode *step)
{
    StepText *text = NEW(run, StepText);
    *text = (StepText){class, step};
    return yaml_embed(run, step->pos, evaluate_step, text);
}
