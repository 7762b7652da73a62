/* Questions about a YamlNode tree. */
#include "base/suggest.h"
#include "yaml/yaml.h"

const YamlPair *yaml_find(const YamlNode *map, Value key)
{
    const Value *value = map && map->kind == YAML_KIND_MAP ? hash_get(map->value.hash, key) : NULL;
    if (!value)
        return NULL;
    const HashEntry *entry = (const HashEntry *)((const char *)value - offsetof(HashEntry, value));
    return &map->pairs.items[entry - map->value.hash->items];
}

const YamlNode *yaml_get(const YamlNode *map, const char *key)
{
    const YamlPair *pair = yaml_find(map, value_text(key));
    return pair ? pair->value : NULL;
}

const YamlNode *yaml_get_set(const YamlNode *map, const char *key)
{
    const YamlNode *node = yaml_get(map, key);
    return node && !yaml_is_null(node) ? node : NULL;
}

bool yaml_is_null(const YamlNode *node)
{
    return node->value.kind == VALUE_UNDEF;
}

static const char *kind_name(YamlKind kind)
{
    return kind == YAML_KIND_LIST ? "a list" : kind == YAML_KIND_MAP ? "a map" : "text";
}

int yaml_expect(Run *run, const YamlNode *node, YamlKind kind, const char *subject)
{
    if (yaml_is_null(node))
        return error_set(run, node->pos, "%s must be %s, and is empty", subject, kind_name(kind));
    if (node->kind != kind)
        return error_set(run, node->pos, "%s must be %s, not %s", subject, kind_name(kind),
                         kind_name(node->kind));
    return 0;
}

int yaml_check_key(Run *run, const YamlNode *key, const char *const *known, const char *owner)
{
    TRY(yaml_expect(run, key, YAML_KIND_SCALAR, "a key"));
    Suggestion nearest = {.typed = key->value.kind == VALUE_STRING ? key->value.string : key->text};
    for (; *known; known++) {
        if (str_is(nearest.typed, *known))
            return 0;
        suggest_consider(&nearest, str_from(*known));
    }
    return error_set(run, key->pos, "unknown key '%.*s' in %s%s", STR_ARG(key->text), owner,
                     suggest_text(run, &nearest));
}
