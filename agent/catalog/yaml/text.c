#include "catalog/yaml/text.h"

#include "base/suggest.h"
#include "catalog/eval/embedded.h"
#include "catalog/eval/evaluate.h"
#include "catalog/eval/registry.h"
#include "catalog/yaml/words.h"
#include "hiera/hiera.h"
#include "hiera/interpolate.h"
#include "lang/dotted_key.h"
#include "lang/enclosed.h"
#include "lang/format.h"
#include "lang/visit.h"
#include "yaml/places.h"

#include <string.h>

#define EXPRESSION_OPENING "%{="

static bool has_expression(const YamlNode *scalar)
{
    return str_contains(scalar->text, STR(EXPRESSION_OPENING));
}

/* The part that `rest` starts with. `places` are those of `rest`, and are needed only for an expression. */
static int read_part(Run *run, Str rest, const SourcePos *places, TextPart *part)
{
    size_t opening = str_find(rest, STR("%{")), size = MIN_OF(opening, rest.len);
    if (places && str_starts_with(rest, STR(EXPRESSION_OPENING))) {
        size_t start = strlen(EXPRESSION_OPENING);
        if (parse_enclosed_expression(run, str_skip(rest, start), places + start, &part->expression, &size) <
            0)
            return error_wrap(run, places[0], "in '%%{= ...}'");
        *part = (TextPart){.kind = TEXT_EXPRESSION, .pos = places[0], .expression = part->expression};
        size += start;
    } else if (opening == 0) {
        size_t closing = str_find(rest, STR("}"));
        part->kind = closing == STR_NOT_FOUND ? TEXT_LITERAL : TEXT_HIERA;
        size = closing == STR_NOT_FOUND ? strlen("%{") : closing + 1;
    }
    part->written = str_slice(rest, 0, size);
    return 0;
}

static int split(Run *run, const YamlNode *scalar, TextPartList *parts)
{
    const SourcePos *places = has_expression(scalar) ? yaml_scalar_places(run, scalar) : NULL;
    for (size_t offset = 0; offset < scalar->text.len;) {
        TextPart part = {.kind = TEXT_LITERAL, .pos = scalar->pos};
        TRY(read_part(run, str_skip(scalar->text, offset), places ? places + offset : NULL, &part));
        vec_push(run, parts, part);
        offset += part.written.len;
    }
    return 0;
}

int yaml_text_parts(Run *run, Compiler *compiler, const YamlNode *scalar, const TextPartList **ret_parts)
{
    Str key = map_address_key(run, scalar);
    TextPartList *parts = map_get(&compiler->yaml_texts, key);
    if (!parts) {
        parts = NEW(run, TextPartList);
        TRY(split(run, scalar, parts));
        map_set(run, &compiler->yaml_texts, key, parts);
    }
    *ret_parts = parts;
    return 0;
}

/* If the current error is about an undefined name, adds the nearest variable to it. */
static int suggest_variable(Run *run, const Scope *scope, SourcePos pos)
{
    Str message = str_from(run->error->message), rest = message;
    Suggestion nearest = {0};
    if (!str_starts_with(message, STR("'%{")) || !yaml_next_name(&rest, STR("%{"), &nearest.typed))
        return -1;
    StrList names = scope_names(run, scope);
    if (str_is(nearest.typed, REGISTERED) && !str_list_has(&names, nearest.typed) &&
        !registry_is_meant(run, scope, nearest.typed))
        return error_set(run, pos, "%s" REGISTRY_IS_EMPTY, message.ptr);
    FOR_EACH (name, &names)
        suggest_consider(&nearest, *name);
    bool is_known = str_list_has(&names, nearest.typed);
    return error_set(run, pos, "%s%s", message.ptr, is_known ? "" : suggest_text(run, &nearest));
}

static int ask_hiera(Run *run, Scope *scope, Str text, SourcePos pos, Value *ret_value)
{
    YamlNode scalar = {.kind = YAML_KIND_SCALAR, .pos = pos, .text = text};
    HieraReadList reads = {0};
    if (hiera_interpolate(run, scope->compiler->site->hiera, scope_variables(scope), &scalar, &reads,
                          ret_value) < 0)
        return suggest_variable(run, scope, pos);
    FOR_EACH (read, &reads)
        vec_push(run, &scope->resource->reads, (DataRead){read->key, read->pos});
    return 0;
}

int yaml_text_evaluate_part(Run *run, Scope *scope, const TextPart *part, Value *ret_value)
{
    if (part->kind == TEXT_LITERAL) {
        *ret_value = value_string(part->written);
        return 0;
    }
    if (part->kind == TEXT_HIERA)
        return ask_hiera(run, scope, part->written, part->pos, ret_value);
    TRY(yaml_words_check_value(run, scope, "'%{= ...}'", part->pos, part->expression));
    /* What one expression matches is not $1 in the next. */
    const Array *groups = scope->locals.groups;
    int result = evaluate(run, scope, part->expression, ret_value);
    scope->locals.groups = groups;
    return result;
}

static int join_parts(Run *run, Scope *scope, const TextPartList *parts, Value *ret_value)
{
    Buf out = {.run = run};
    bool sensitive = false;
    FOR_EACH (part, parts) {
        Value value;
        TRY(yaml_text_evaluate_part(run, scope, part, &value));
        sensitive |= value.kind == VALUE_SENSITIVE;
        TRY(format_ruby_text(&out, value_unwrap(value)));
        if (out.len > INTERPOLATION_SIZE_MAX)
            return error_set(run, part->pos, "interpolation expands to more than %zu MiB",
                             INTERPOLATION_SIZE_MAX / MIB);
    }
    *ret_value = sensitive ? value_sensitive(run, value_string(buf_str(&out))) : value_string(buf_str(&out));
    return 0;
}

int yaml_interpolate(Run *run, Scope *scope, const YamlNode *scalar, Value *ret_value)
{
    if (!has_expression(scalar))
        return ask_hiera(run, scope, scalar->text, scalar->pos, ret_value);
    const TextPartList *parts;
    TRY(yaml_text_parts(run, scope->compiler, scalar, &parts));
    return parts->count == 1 ? yaml_text_evaluate_part(run, scope, parts->items, ret_value)
                             : join_parts(run, scope, parts, ret_value);
}

typedef VEC(const YamlNode *) ScalarList;

static void find_scalars(Run *run, const YamlNode *node, ScalarList *scalars)
{
    if (!node || !node->interpolates)
        return;
    if (node->kind == YAML_KIND_SCALAR) {
        vec_push(run, scalars, node);
    } else if (node->kind == YAML_KIND_LIST) {
        FOR_EACH (item, &node->items)
            find_scalars(run, *item, scalars);
    } else {
        FOR_EACH (pair, &node->pairs) {
            find_scalars(run, pair->key, scalars);
            find_scalars(run, pair->value, scalars);
        }
    }
}

static int evaluate_embedded_part(Run *run, Scope *scope, const Node *node, Value *ret_value)
{
    return yaml_text_evaluate_part(run, scope, node->embedded.data, ret_value);
}

/* `%{registered.a.b}` as `$registered['a']['b']`; NULL for any other part. */
static const Node *as_access(Run *run, const Scope *scope, const TextPart *part)
{
    DottedKey key;
    if (dotted_key_parse(run, str_trim(str_slice(part->written, strlen("%{"), part->written.len - 1)), &key) <
        0) {
        error_take(run);
        return NULL;
    }
    if (!registry_may_be_meant(scope, key.root))
        return NULL;
    const Node *node = node_named(run, NODE_VARIABLE, part->pos, key.root);
    FOR_EACH (step, &key.path) {
        Node *access = node_new(run, NODE_ACCESS, part->pos);
        access->access.target = node;
        vec_push(run, &access->access.keys, node_literal(run, part->pos, *step));
        node = access;
    }
    return node;
}

int yaml_text_open(Run *run, Scope *scope, const YamlNode *node, NodeList *nodes)
{
    ScalarList scalars = {0};
    find_scalars(run, node, &scalars);
    vec_push(run, nodes, node_literal(run, node->pos, node->value));
    FOR_EACH (scalar, &scalars) {
        const TextPartList *parts;
        TRY(yaml_text_parts(run, scope->compiler, *scalar, &parts));
        FOR_EACH (part, parts) {
            if (part->kind == TEXT_LITERAL)
                continue;
            vec_push(run, nodes, yaml_embed(run, part->pos, evaluate_embedded_part, part));
            vec_push(run, nodes, part->kind == TEXT_HIERA ? as_access(run, scope, part) : part->expression);
        }
    }
    return 0;
}

int yaml_text_check_syntax(Run *run, Compiler *compiler, const YamlNode *node)
{
    ScalarList scalars = {0};
    find_scalars(run, node, &scalars);
    FOR_EACH (scalar, &scalars)
        if (has_expression(*scalar))
            TRY(yaml_text_parts(run, compiler, *scalar, &(const TextPartList *){0}));
    return 0;
}

int yaml_text_variables(Run *run, const YamlNode *node, StrList *names)
{
    ScalarList scalars = {0};
    TextPartList parts = {0};
    find_scalars(run, node, &scalars);
    FOR_EACH (scalar, &scalars)
        TRY(split(run, *scalar, &parts));
    FOR_EACH (part, &parts) {
        Str rest = part->written, name;
        if (part->kind == TEXT_HIERA && yaml_next_name(&rest, STR("%{"), &name))
            vec_push(run, names, name);
        TRY(node_free_variables(run, part->expression, names));
    }
    return 0;
}
