#include "catalog/yaml/register.h"

#include "catalog/eval/evaluate.h"
#include "catalog/eval/late.h"
#include "catalog/eval/registry.h"
#include "catalog/yaml/text.h"
#include "lang/visit.h"

typedef struct Guarded {
    StepReader reader;
    const Node *test, *block;
} Guarded;

/* NULL unless its type takes the attribute in this sense: a defined type may have one of that name. */
static const YamlNode *registered_name(const StepReader *reader)
{
    const ParamSpec *spec = reader->schema ? schema_param(reader->schema, STR("register")) : NULL;
    return spec && spec->flags & PARAM_YAML_ONLY ? yaml_get_set(reader->declaration->value, "register")
                                                 : NULL;
}

static const Node *embed_guarded(Run *run, SourcePos pos, Evaluate evaluate_node, Guarded guarded)
{
    Guarded *kept = NEW(run, Guarded);
    *kept = guarded;
    return yaml_embed(run, pos, evaluate_node, kept);
}

/* Those that the scope itself has declared, from the index `first` on. */
static ResourceList steps_since(Run *run, const Scope *scope, size_t first)
{
    const ResourceList *declared = &scope->compiler->catalog.resources;
    ResourceList steps = {0};
    for (size_t i = first; i < declared->count; i++)
        if (declared->items[i]->declaration->scope == scope)
            vec_push(run, &steps, declared->items[i]);
    return steps;
}

static int declare_and_register(Run *run, Scope *scope, const Node *node, Value *ret_value)
{
    const Guarded *guarded = node->embedded.data;
    size_t first = scope->compiler->catalog.resources.count;
    TRY(evaluate(run, scope, guarded->block, ret_value));
    ResourceList steps = steps_since(run, scope, first);
    FOR_EACH (step, &steps) {
        Value name = resource_get(*step, "register");
        if (name.kind != VALUE_STRING && name.kind != VALUE_UNDEF)
            return error_set(run, node->pos, "'register' must be a name that is known before the first step");
        if (name.kind == VALUE_STRING)
            TRY(registry_add(run, scope, name.string, node->pos, *step));
    }
    return 0;
}

const Node *yaml_register_node(Run *run, const StepReader *reader, const Node *declaration)
{
    const YamlNode *name = registered_name(reader);
    return name ? embed_guarded(run, name->pos, declare_and_register, (Guarded){.block = declaration})
                : declaration;
}

/* What the name interpolates may be defined only where the step runs. */
int yaml_register_left_out(Run *run, const StepReader *reader)
{
    const YamlNode *written = registered_name(reader);
    Value name;
    if (!written || written->kind != YAML_KIND_SCALAR)
        return 0;
    if (yaml_interpolate(run, reader->scope, written, &name) < 0) {
        error_take(run);
        return 0;
    }
    return name.kind == VALUE_STRING ? registry_add(run, reader->scope, name.string, written->pos, NULL) : 0;
}

void yaml_register_lose(Run *run, const StepReader *reader)
{
    const YamlNode *written = registered_name(reader);
    if (written && written->kind == YAML_KIND_SCALAR)
        registry_lose(run, reader->scope, written->text);
}

static const Node *literal_key(const Node *node)
{
    const Node *key =
        node->kind == NODE_ACCESS && node->access.keys.count == 1 ? node->access.keys.items[0] : NULL;
    return key && key->kind == NODE_LITERAL && key->value.kind == VALUE_STRING ? key : NULL;
}

static int doubt_read(Run *run, void *context, const Node *node)
{
    Scope *scope = context;
    const Node *by_name = literal_key(node) && literal_key(node->access.target) ? node->access.target : node;
    const Node *name = literal_key(by_name), *variable = name ? by_name->access.target : NULL;
    if (!variable || variable->kind != NODE_VARIABLE || !registry_may_be_meant(scope, variable->name))
        return 1;
    Map sight = registry_in_sight(run, scope);
    if (registry_find(run, &sight, name->value.string, name->pos, &(Registration *){0}) < 0 ||
        (by_name != node && registry_check_field(run, literal_key(node)->value.string, name->pos) < 0))
        compiler_warn(run, scope->compiler, name->pos, "in a step that is left out here: %s",
                      error_take(run)->message);
    return 0;
}

int yaml_register_doubt_reads(Run *run, const StepReader *reader, const YamlNode *value)
{
    NodeList parts = {0};
    TRY(yaml_text_open(run, reader->scope, value, &parts));
    FOR_EACH (part, &parts)
        TRY(node_visit(run, *part, doubt_read, reader->scope));
    return 0;
}

static int declare_with_condition(Run *run, Scope *scope, const Guarded *guarded, Value test)
{
    SourcePos pos = guarded->test->pos;
    if (str_is(guarded->reader.declaration->key->text, "class"))
        return error_set(run, pos,
                         "the 'when' of a class cannot read a registered value; pass the value as a "
                         "parameter, and test it in the class's steps");
    size_t first = scope->compiler->catalog.resources.count;
    TRY(evaluate(run, scope, guarded->block, &(Value){0}));
    ResourceList steps = steps_since(run, scope, first);
    FOR_EACH (step, &steps)
        (*step)->condition = (Attribute){.name = STR("when"), .value = test, .pos = pos};
    return 0;
}

static int test_and_declare(Run *run, Scope *scope, const Guarded *guarded)
{
    Value test;
    TRY(late_evaluate(run, scope, guarded->test, &test));
    if (late_is(scope->compiler, test))
        return declare_with_condition(run, scope, guarded, test);
    return value_is_true(test) ? evaluate(run, scope, guarded->block, &(Value){0})
                               : yaml_register_left_out(run, &guarded->reader);
}

static int evaluate_when(Run *run, Scope *scope, const Node *node, Value *ret_value)
{
    const Array *groups = scope->locals.groups;
    int result = test_and_declare(run, scope, node->embedded.data);
    scope->locals.groups = groups;
    *ret_value = UNDEF;
    return result;
}

const Node *yaml_when_node(Run *run, const StepReader *reader, const Node *test, const Node *block)
{
    return embed_guarded(run, test->pos, evaluate_when,
                         (Guarded){.reader = *reader, .test = test, .block = block});
}
