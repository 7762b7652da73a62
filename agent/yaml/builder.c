#include "yaml/builder.h"

#include "base/utf8.h"

YamlNode *yaml_builder_scalar(YamlBuilder *builder, SourcePos pos, Str text, Value value)
{
    YamlNode *node = NEW(builder->run, YamlNode);
    node->kind = YAML_KIND_SCALAR;
    node->interpolates = value.kind == VALUE_STRING && str_contains(value.string, STR("%{"));
    node->nodes = 1;
    node->bytes = (uint32_t)text.len;
    node->pos = pos;
    node->value = value;
    node->text = text;
    return node;
}

bool yaml_builder_awaits_key(const YamlBuilder *builder)
{
    return builder->depth > 0 && builder->frames[builder->depth - 1].hash &&
           !builder->frames[builder->depth - 1].key;
}

bool yaml_builder_in_classes(YamlBuilder *builder)
{
    const YamlNode *key = builder->depth > 0 ? builder->frames[0].key : NULL;
    if (!key || key->kind != YAML_KIND_SCALAR)
        return false;
    if (!str_is(key->text, YAML_TYPES_KEY))
        return str_is(key->text, YAML_CLASSES_KEY);
    builder->went_by_has_types = true;
    return builder->has_types;
}

void yaml_builder_doubt(YamlBuilder *builder, SourcePos pos, const char *format, ...)
{
    if (!builder->doubts)
        return;
    va_list arguments;
    va_start(arguments, format);
    vec_push(builder->run, builder->doubts,
             (YamlDoubt){pos, str_vformat(builder->run, format, arguments).ptr});
    va_end(arguments);
}

/* Decides between a pair that was written in this map and a later one with the same key. */
static bool later_pair_wins(YamlBuilder *builder, YamlFrame *frame, const YamlNode *earlier_key,
                            const YamlNode *key, bool own)
{
    if (own) {
        frame->node->repeated_key = key;
        yaml_builder_doubt(builder, key->pos, "duplicate key: its value on line %u is lost",
                           earlier_key->pos.line);
        return true;
    }
    if (yaml_builder_in_classes(builder))
        return false;
    yaml_builder_doubt(builder, frame->key->pos,
                       "to Puppet this '<<' replaces the key on line %u, which other YAML readers keep",
                       earlier_key->pos.line);
    return true;
}

static void set_pair(YamlBuilder *builder, YamlFrame *frame, YamlPair pair, bool own)
{
    const YamlPair *earlier = yaml_find(frame->node, pair.key->value);
    if (earlier) {
        size_t index = (size_t)(earlier - frame->node->pairs.items);
        if (frame->own.items[index] && !later_pair_wins(builder, frame, earlier->key, pair.key, own))
            return;
        frame->node->pairs.items[index] = pair;
        frame->own.items[index] = own;
    } else {
        vec_push(builder->run, &frame->node->pairs, pair);
        vec_push(builder->run, &frame->own, own);
    }
    hash_set(builder->run, frame->hash, pair.key->value, pair.value->value);
}

/* `<<` before anything but a map, or a list of maps, is an ordinary key. */
static bool merge_maps(YamlBuilder *builder, YamlFrame *frame, const YamlNode *source)
{
    const YamlNode *const *maps = source->kind == YAML_KIND_LIST ? source->items.items : &source;
    size_t count = source->kind == YAML_KIND_LIST ? source->items.count : 1;
    for (size_t i = 0; i < count; i++)
        if (maps[i]->kind != YAML_KIND_MAP)
            return false;
    while (count-- > 0)
        FOR_EACH (pair, &maps[count]->pairs)
            set_pair(builder, frame, *pair, false);
    return true;
}

static void attach(YamlBuilder *builder, const YamlNode *child, bool may_merge)
{
    if (builder->depth == 0) {
        builder->root = child;
        return;
    }
    YamlFrame *frame = &builder->frames[builder->depth - 1];
    YamlNode *parent = frame->node;
    parent->interpolates |= child->interpolates;
    parent->depth = (uint8_t)MAX_OF(parent->depth, child->depth + 1);
    if (frame->array) {
        vec_push(builder->run, &parent->items, child);
        vec_push(builder->run, frame->array, child->value);
    } else if (!frame->key) {
        frame->key = child;
        frame->key_merges = may_merge && child->kind == YAML_KIND_SCALAR && str_is(child->text, "<<");
    } else {
        if (!frame->key_merges || !merge_maps(builder, frame, child))
            set_pair(builder, frame, (YamlPair){frame->key, child}, true);
        frame->key = NULL;
    }
}

static int admit(YamlBuilder *builder, SourcePos pos, size_t depth, size_t nodes, size_t bytes)
{
    builder->nodes += nodes;
    builder->bytes += bytes;
    if (builder->depth + depth > YAML_DEPTH_MAX)
        return error_set(builder->run, pos, "lists and maps are nested more than %d deep", YAML_DEPTH_MAX);
    if (builder->nodes > YAML_EXPANDED_NODES_MAX)
        return error_set(builder->run, pos,
                         "the document is too large: with its aliases expanded it has more than %d values",
                         YAML_EXPANDED_NODES_MAX);
    if (builder->bytes > YAML_EXPANDED_SIZE_MAX)
        return error_set(
            builder->run, pos,
            "the document is too large: with its aliases expanded it has more than %zu MiB of text",
            YAML_EXPANDED_SIZE_MAX / MIB);
    return 0;
}

/* Other keys may repeat, as in Puppet. Here a lower level's classes would run in place of the lost ones. */
static int refuse_second_classes_key(YamlBuilder *builder, const YamlNode *key, SourcePos pos)
{
    if (builder->depth != 1 || !yaml_builder_awaits_key(builder))
        return 0;
    const YamlPair *earlier = yaml_find(builder->frames[0].node, key->value);
    if (earlier && yaml_holds_definitions(earlier))
        return error_set(builder->run, pos, "duplicate key '%.*s'; join it with that on line %u",
                         STR_ARG(key->text), earlier->key->pos.line);
    return 0;
}

int yaml_builder_add(YamlBuilder *builder, const YamlNode *node, SourcePos pos, bool may_merge)
{
    TRY(refuse_second_classes_key(builder, node, pos));
    TRY(admit(builder, pos, node->depth, node->nodes, node->bytes));
    attach(builder, node, may_merge);
    return 0;
}

int yaml_builder_open(YamlBuilder *builder, YamlKind kind, SourcePos pos, const YamlNode **ret_node)
{
    YamlFrame frame = {.node = NEW(builder->run, YamlNode), .nodes = builder->nodes, .bytes = builder->bytes};
    TRY(admit(builder, pos, 1, 1, 0));
    if (kind == YAML_KIND_LIST)
        frame.array = NEW(builder->run, Array);
    else
        frame.hash = NEW(builder->run, Hash);
    frame.node->kind = kind;
    frame.node->depth = 1;
    frame.node->pos = pos;
    frame.node->value = frame.array ? value_array(frame.array) : value_hash(frame.hash);
    builder->frames[builder->depth++] = frame;
    *ret_node = frame.node;
    return 0;
}

static const YamlNode *find_odd_key(const YamlNode *node)
{
    if (node->kind == YAML_KIND_LIST) {
        FOR_EACH (item, &node->items)
            if ((*item)->odd_key)
                return (*item)->odd_key;
        return NULL;
    }
    FOR_EACH (pair, &node->pairs) {
        if (pair->key->kind != YAML_KIND_SCALAR || yaml_is_null(pair->key))
            return pair->key;
        if (pair->value->odd_key)
            return pair->value->odd_key;
    }
    return NULL;
}

void yaml_builder_close(YamlBuilder *builder)
{
    YamlFrame *frame = &builder->frames[--builder->depth];
    frame->node->odd_key = find_odd_key(frame->node);
    frame->node->nodes = (uint32_t)(builder->nodes - frame->nodes);
    frame->node->bytes = (uint32_t)(builder->bytes - frame->bytes);
    attach(builder, frame->node, false);
}

SourcePos yaml_offset_pos(const Source *source, size_t offset)
{
    Str rest = str_slice(source->text, 0, offset), line;
    uint32_t number = 1;
    while (str_cut(rest, STR("\n"), &line, &rest))
        number++;
    return (SourcePos){source, number, (uint32_t)utf8_length(line) + 1};
}
