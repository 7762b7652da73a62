/* A YAML class as the definition of a Puppet class. */
#include "catalog/yaml/text.h"

#include <ctype.h>
#include <string.h>

static int read_text_field(Run *run, const YamlNode *map, const char *key, Str *text)
{
    const YamlNode *node = yaml_get_set(map, key);
    if (node) {
        TRY(yaml_expect(run, node, YAML_KIND_SCALAR, text_format(run, "'%s'", key)));
        *text = node->text;
    }
    return 0;
}

static int check_parameter_name(Run *run, const YamlNode *key)
{
    static const char *const reserved[] = {"name", "title", "facts", "trusted", "server_facts"};
    TRY(yaml_expect(run, key, YAML_KIND_SCALAR, "a parameter's name"));
    const char *name = str_c(run, key->text);
    bool valid = islower((unsigned char)name[0]) || name[0] == '_';
    for (size_t i = 0; i < key->text.len; i++)
        valid &= isalnum((unsigned char)name[i]) || name[i] == '_';
    if (!valid)
        return error_set(
            run, key->pos,
            "'%s' cannot name a parameter: start with a small letter, then use letters, digits and '_'",
            name);
    for (size_t i = 0; i < COUNT_OF(reserved); i++)
        if (strcmp(name, reserved[i]) == 0)
            return error_set(run, key->pos, "'%s' is reserved, and cannot name a parameter", name);
    return 0;
}

static int read_type(Run *run, const YamlNode *text, const Node **ret_type)
{
    const Node *type;
    TRY(yaml_parse_expression(run, text, "'type'", &type));
    if ((type->kind == NODE_ACCESS ? type->access.target : type)->kind != NODE_TYPE_NAME)
        return error_set(run, text->pos, "'%.*s' is not a type; a type starts with a capital, as String does",
                         STR_ARG(text->text));
    *ret_type = type;
    return 0;
}

static int read_parameter_fields(Run *run, const ClassText *class, const YamlNode *fields,
                                 Parameter *parameter)
{
    static const char *const keys[] = {"type", "default", "description", NULL};
    const char *subject = text_format(run, "parameter '%.*s'", STR_ARG(parameter->name));
    if (fields->kind != YAML_KIND_MAP)
        return error_set(run, fields->pos, "%s must be a map, such as {type: String, default: text}",
                         subject);
    TRY(yaml_expect_map(run, fields, subject));
    FOR_EACH (pair, &fields->pairs)
        TRY(yaml_recover(run, class->errors, yaml_check_key(run, pair->key, keys, subject)));
    TRY(read_text_field(run, fields, "description", &parameter->description));

    const YamlNode *type = yaml_get_set(fields, "type"), *fallback = yaml_get(fields, "default");
    if (type)
        TRY(yaml_recover(run, class->errors, read_type(run, type, &parameter->type)));
    if (fallback)
        parameter->default_value = yaml_parameter_node(run, parameter->name, parameter->type, fallback);
    return 0;
}

/* The parameters of one class, on their way into an order. */
typedef struct ParameterOrder {
    const ClassText *class;
    const YamlNode *map;
    bool *seen;
    ParameterList *parameters;
} ParameterOrder;

static int add_parameter(Run *run, ParameterOrder *order, const YamlPair *pair);

/* Adds the parameters that are named anywhere in a default. */
static int add_named_parameters(Run *run, ParameterOrder *order, const YamlNode *node)
{
    StrList names = {0};
    TRY(yaml_recover(run, order->class->errors, yaml_text_variables(run, node, &names)));
    FOR_EACH (name, &names) {
        const YamlPair *named = yaml_find(order->map, value_string(*name));
        if (named)
            TRY(add_parameter(run, order, named));
    }
    return 0;
}

/* Key order means nothing, so a parameter is put after those that its default names. */
static int add_parameter(Run *run, ParameterOrder *order, const YamlPair *pair)
{
    bool *seen = &order->seen[pair - order->map->pairs.items];
    if (*seen)
        return 0;
    *seen = true;
    TRY(run_check_stack(run, pair->key->pos));
    TRY(check_parameter_name(run, pair->key));
    TRY(add_named_parameters(run, order, yaml_get(pair->value, "default")));

    Parameter parameter = {.pos = pair->key->pos, .name = pair->key->text};
    if (!yaml_is_null(pair->value))
        TRY(yaml_recover(run, order->class->errors,
                         read_parameter_fields(run, order->class, pair->value, &parameter)));
    vec_push(run, order->parameters, parameter);
    return 0;
}

static int read_parameters(Run *run, const ClassText *class, const YamlNode *map, ParameterList *parameters)
{
    if (!map)
        return 0;
    TRY(yaml_expect_map(run, map, "'parameters'"));
    ParameterOrder order = {class, map, NEW_ARRAY(run, bool, map->pairs.count), parameters};
    FOR_EACH (pair, &map->pairs)
        TRY(yaml_recover(run, class->errors, add_parameter(run, &order, pair)));
    return 0;
}

static int read_includes(Run *run, const YamlNode *include, Node *body)
{
    if (!include)
        return 0;
    bool is_list = include->kind == YAML_KIND_LIST;
    for (size_t i = 0; i < (is_list ? include->items.count : 1); i++) {
        const YamlNode *name = is_list ? include->items.items[i] : include;
        TRY(yaml_expect(run, name, YAML_KIND_SCALAR, "the name of an included class"));
        vec_push(run, &body->items,
                 node_call(run, name->pos, STR("include"), yaml_title_node(run, name), NULL));
    }
    return 0;
}

static int read_steps(Run *run, const ClassText *class, const YamlNode *steps, Node *body)
{
    if (!steps)
        return 0;
    TRY(yaml_expect(run, steps, YAML_KIND_LIST, "'steps'"));
    FOR_EACH (step, &steps->items)
        vec_push(run, &body->items, yaml_step_node(run, class, *step));
    return 0;
}

int yaml_definition_read(Run *run, const ClassText *class, const Node **ret_class)
{
    static const char *const keys[] = {"description", "parameters", "include", "steps", "sandbox", NULL};
    const YamlNode *fields = class->pair->value;
    const char *subject = text_format(run, "%s '%.*s'", class->kind == DEFINITION_CLASS ? "class" : "type",
                                      STR_ARG(class->name));
    TRY(yaml_expect_map(run, fields, subject));
    FOR_EACH (pair, &fields->pairs)
        TRY(yaml_recover(run, class->errors, yaml_check_key(run, pair->key, keys, subject)));

    Node *node = node_new(run, NODE_DEFINITION, class->pair->key->pos);
    Node *body = node_new(run, NODE_BLOCK, node->pos);
    Definition *definition = NEW(run, Definition);
    *definition = (Definition){.kind = class->kind,
                               .pos = node->pos,
                               .name = class->name,
                               .body = body,
                               .from_yaml = true,
                               .folders = class->folders};
    TRY(yaml_recover(run, class->errors,
                     read_text_field(run, fields, "description", &definition->description)));
    TRY(yaml_recover(run, class->errors, read_text_field(run, fields, "sandbox", &definition->sandbox)));
    TRY(yaml_recover(
        run, class->errors,
        read_parameters(run, class, yaml_get_set(fields, "parameters"), &definition->parameters)));
    TRY(yaml_recover(run, class->errors, read_includes(run, yaml_get_set(fields, "include"), body)));
    TRY(yaml_recover(run, class->errors, read_steps(run, class, yaml_get_set(fields, "steps"), body)));
    node->definition = definition;
    *ret_class = node;
    return 0;
}
