/* A step's type, title and attributes, as the declaration of a resource. */
#include "catalog/yaml/step.h"

#include "base/suggest.h"
#include "catalog/eval/instances.h"
#include "catalog/eval/late.h"
#include "catalog/eval/loader.h"
#include "catalog/eval/parameters.h"
#include "catalog/yaml/register.h"
#include "catalog/yaml/search.h"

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
    return definition ? parameters_find(&definition->parameters, name) : NULL;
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
    if (yaml_step_is_modifier(key->text))
        return error_set(run, key->pos, "'%.*s' belongs beside '%.*s', not under it", STR_ARG(key->text),
                         STR_ARG(reader->declaration->key->text));
    /* Other tools' words, which are spelt nothing like ours. */
    static const char *const synonyms[][2] = {{"state", "ensure"}, {"src", "source"}, {"dest", "path"}};
    for (size_t i = 0; i < COUNT_OF(synonyms); i++)
        if (str_is(key->text, synonyms[i][0]) && has_attribute(reader, str_from(synonyms[i][1])))
            return error_set(run, key->pos, "unknown attribute '%s' for %s; did you mean '%s'?",
                             synonyms[i][0], reader->schema->name, synonyms[i][1]);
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

/* For `agent check`, which looks for a source that is named outright even if the step is left out. */
static int check_sources(Run *run, const StepReader *reader, const YamlPair *pair)
{
    const YamlNode *value = pair->value, *ensure = yaml_get(reader->declaration->value, "ensure");
    bool is_list = value->kind == YAML_KIND_LIST;
    StrList sources = {0};
    if (value->interpolates ||
        (ensure && (ensure->interpolates || value_identical(ensure->value, value_text("absent")))))
        return 0;
    for (size_t i = 0; i < (is_list ? value->items.count : 1); i++) {
        const YamlNode *source = is_list ? value->items.items[i] : value;
        if (source->kind != YAML_KIND_SCALAR || yaml_is_null(source))
            return 0;
        vec_push(run, &sources, source->text);
    }
    return yaml_sources_check(run, reader->scope->compiler->site, &reader->class->folders, &sources,
                              pair->key->pos);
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
    else if (reader->schema || (reader->definition && yaml_step_is_modifier(operation.name)))
        return refuse_attribute(run, reader, pair->key);
    else
        operation.value = yaml_parameter_node(run, operation.name, NULL, pair->value);

    if (!parameter && spec && spec->kind == PARAM_COMMAND && reader->class->errors)
        yaml_doubt_command(run, reader->scope, pair, reader->declaration->value);
    if (spec && spec->flags & PARAM_SOURCE && reader->class->errors)
        TRY(check_sources(run, reader, pair));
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

/* In a type that is checked by itself, a step ends at the first value that is not known, most often its
 * title. So each attribute is tried alone, if the step is sure to be taken. */
static int try_attributes(Run *run, StepReader *reader, const OperationList *operations)
{
    if (!instances_is_tried(reader->scope))
        return 0;
    /* A step that ends so is not left out, and what it registers is not known either. */
    yaml_register_lose(run, reader);
    if (yaml_get(reader->yaml, "when") || yaml_get(reader->yaml, "for_each"))
        return 0;
    FOR_EACH (operation, operations)
        TRY(yaml_step_recover(run, reader,
                              late_evaluate_attribute(run, reader->scope, operation, &(Value){0})));
    return 0;
}

static int read_body(Run *run, StepReader *reader, ResourceBody *body)
{
    const YamlNode *type = reader->declaration->key, *attributes = reader->declaration->value;
    const YamlNode *title = yaml_get(attributes, "title");
    TRY(find_type(run, reader, title));
    TRY(yaml_expect_map(run, attributes, text_format(run, "the attributes of '%.*s'", STR_ARG(type->text))));
    FOR_EACH (pair, &attributes->pairs)
        TRY(yaml_step_recover(run, reader, read_attribute(run, reader, pair, &body->attributes)));
    if (!reader->has_faults && !title)
        return error_set(run, type->pos, "this %.*s step needs a 'title'", STR_ARG(type->text));
    if (!reader->has_faults)
        TRY(require_command(run, reader));
    TRY(try_attributes(run, reader, &body->attributes));
    body->pos = type->pos;
    body->title = title ? yaml_title_node(run, title) : NULL;
    return 0;
}

int yaml_step_read_resource(Run *run, StepReader *reader, const Node **ret_node)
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
