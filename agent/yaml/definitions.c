/* Tells the definitions of classes and types from the data around them. */
#include "yaml/yaml.h"

/* As `file: {title: /a}` is. */
static bool looks_like_step(const YamlNode *node, bool needs_title)
{
    if (node->kind == YAML_KIND_MAP)
        FOR_EACH (pair, &node->pairs)
            if (pair->value->kind == YAML_KIND_MAP && (!needs_title || yaml_get(pair->value, "title")))
                return true;
    return false;
}

/* Either the key `steps` or a step's `title` may be mistyped. */
static bool has_steps(const YamlNode *definition)
{
    if (definition->kind != YAML_KIND_MAP)
        return false;
    FOR_EACH (pair, &definition->pairs) {
        if (pair->value->kind != YAML_KIND_LIST)
            continue;
        bool is_steps = value_identical(pair->key->value, value_text("steps"));
        if (is_steps && pair->value->items.count == 0)
            return true;
        FOR_EACH (item, &pair->value->items)
            if (looks_like_step(*item, !is_steps))
                return true;
    }
    return false;
}

bool yaml_holds_definitions(const YamlPair *top)
{
    if (value_identical(top->key->value, value_text(YAML_CLASSES_KEY)))
        return true;
    if (value_identical(top->key->value, value_text(YAML_TYPES_KEY)) && top->value->kind == YAML_KIND_MAP)
        FOR_EACH (pair, &top->value->pairs)
            if (has_steps(pair->value))
                return true;
    return false;
}

const YamlPair *yaml_find_definitions(const YamlNode *root, const char *key)
{
    const YamlPair *top = yaml_find(root, value_text(key));
    return top && yaml_holds_definitions(top) ? top : NULL;
}
