#include "hiera/interpolate.h"

#include "base/buf.h"
#include "lang/dotted_key.h"
#include "lang/format.h"

#include <ctype.h>
#include <string.h>

/* What a lookup inside `%{}` costs, in values: it searches every level. */
#define LOOKUP_COST 20

typedef enum Method { METHOD_SCOPE, METHOD_LOOKUP, METHOD_ALIAS, METHOD_LITERAL } Method;

typedef struct Expression {
    Method method;
    Str argument; /* Empty for `%{}`, which stands for nothing. */
} Expression;

static int refuse_cycle(Run *run, const Resolving *link)
{
    Str chain = link->name;
    for (const Resolving *outer = link->outer; outer; outer = outer->outer)
        chain = str_format(run, "%.*s -> %.*s", STR_ARG(outer->name), STR_ARG(chain));
    return error_set(run, NO_POS, "recursive lookup: %.*s", STR_ARG(chain));
}

int interpolation_enter(Run *run, Interpolation *interpolation, Resolving *link)
{
    size_t depth = 0;
    link->outer = interpolation->resolving;
    for (const Resolving *outer = link->outer; outer; outer = outer->outer, depth++)
        if (outer->is_variable == link->is_variable && str_equal(outer->name, link->name))
            return refuse_cycle(run, link);
    if (depth >= INTERPOLATION_DEPTH_MAX)
        return error_set(run, NO_POS, "lookups are nested more than %d deep", INTERPOLATION_DEPTH_MAX);
    interpolation->resolving = link;
    return 0;
}

void interpolation_leave(Interpolation *interpolation)
{
    interpolation->resolving = interpolation->resolving->outer;
}

static int spend(Run *run, Interpolation *interpolation, size_t values, size_t bytes)
{
    interpolation->values += values;
    interpolation->bytes += bytes;
    if (interpolation->values > INTERPOLATION_VALUES_MAX || interpolation->bytes > INTERPOLATION_SIZE_MAX)
        return error_set(run, NO_POS, "interpolation expands to more than %zu values or %zu MiB",
                         INTERPOLATION_VALUES_MAX, INTERPOLATION_SIZE_MAX / MIB);
    return 0;
}

/* Whether it is 'text' or "text", with no such quote inside. */
static bool is_quoted(Str text)
{
    return text.len >= 2 && (text.ptr[0] == '"' || text.ptr[0] == '\'') &&
           str_find(str_skip(text, 1), str_slice(text, 0, 1)) == text.len - 2;
}

static bool is_word(Str text)
{
    for (size_t i = 0; i < text.len; i++)
        if (!isalnum((unsigned char)text.ptr[i]) && text.ptr[i] != '_')
            return false;
    return text.len > 0;
}

static int parse_expression_text(Run *run, const Interpolation *interpolation, Str text,
                                 Expression *ret_expression)
{
    static const struct {
        const char *name;
        Method method;
    } methods[] = {{"scope", METHOD_SCOPE},
                   {"lookup", METHOD_LOOKUP},
                   {"hiera", METHOD_LOOKUP},
                   {"alias", METHOD_ALIAS},
                   {"literal", METHOD_LITERAL}};
    text = str_trim(text);
    Str name, rest;
    bool is_call = str_cut(text, STR("("), &name, &rest) && is_word(name) && str_ends_with(rest, STR(")")) &&
                   rest.len > strlen("'')") && is_quoted(str_slice(rest, 0, rest.len - 1));
    if (!is_call) {
        Str bare = is_quoted(text) ? str_slice(text, 1, text.len - 1) : text;
        *ret_expression = (Expression){METHOD_SCOPE, bare.len == 0 || str_is(bare, "::") ? STR("") : text};
        return 0;
    }
    if (!interpolation->lookup)
        return error_set(run, NO_POS, "%.*s() cannot be used in hiera.yaml", STR_ARG(name));
    for (size_t i = 0; i < COUNT_OF(methods); i++) {
        if (str_is(name, methods[i].name)) {
            *ret_expression = (Expression){methods[i].method, str_slice(rest, 1, rest.len - 2)};
            return 0;
        }
    }
    return error_set(run, NO_POS, "unknown interpolation method '%.*s'; use lookup, alias, literal or scope",
                     STR_ARG(name));
}

static bool take_given(const Hash *given, Str name, Value *ret_value)
{
    const Value *value = given ? hash_get(given, value_string(name)) : NULL;
    if (value)
        *ret_value = *value;
    return value != NULL;
}

int interpolation_variable(Run *run, Interpolation *interpolation, Str name, Value *ret_value)
{
    DottedKey key;
    TRY(dotted_key_parse(run, name, &key));
    Value root;
    if (take_given(interpolation->overrides, key.root, &root))
        return dotted_key_dig(run, &key, root, ret_value);
    Variables variables = interpolation->variables;
    bool is_variable = true;
    if ((str_is(key.root, "facts") || str_is(key.root, "::facts")) && interpolation->facts.get &&
        key.path.count > 0 && key.path.items[0].kind == VALUE_STRING) {
        variables = interpolation->facts;
        is_variable = false;
        key.root = key.path.items[0].string;
        key.path = (Array){key.path.items + 1, key.path.count - 1};
    }
    int found = variables.get ? variables.get(run, variables.context, key.root, &root) : 0;
    if (found == 0 && is_variable)
        found = take_given(interpolation->defaults, key.root, &root);
    /* Only in data: the paths of hiera.yaml are also made before a manifest has set anything. */
    if (found == 0 && is_variable && interpolation->lookup && run->strict == STRICT_ERROR)
        return error_set(run, NO_POS, "'%%{%.*s}' names an undefined variable", STR_ARG(name));
    return found <= 0 ? found : dotted_key_dig(run, &key, root, ret_value);
}

/* 1, 0 or -1. */
static int resolve(Run *run, Interpolation *interpolation, Expression expression, Value *ret_value)
{
    if (expression.method == METHOD_LITERAL || expression.argument.len == 0) {
        *ret_value = value_string(expression.argument);
        return 1;
    }
    if (expression.method == METHOD_SCOPE)
        return interpolation_variable(run, interpolation, expression.argument, ret_value);
    TRY(spend(run, interpolation, LOOKUP_COST, 0));
    if (take_given(interpolation->overrides, expression.argument, ret_value))
        return 1;
    int found = interpolation->lookup(run, interpolation, expression.argument, ret_value);
    return found != 0 ? found : take_given(interpolation->defaults, expression.argument, ret_value);
}

static int add_counted(Interpolation *interpolation, Buf *out, Str before, Value value)
{
    size_t start = out->len;
    buf_add(out, before);
    TRY(format_ruby_text(out, value));
    return spend(out->run, interpolation, 1, out->len - start);
}

/* Takes the text up to the next `%{...}`, and what is inside that. */
static bool next_expression(Str *rest, Str *ret_before, Str *ret_inside)
{
    Str after;
    if (!str_cut(*rest, STR("%{"), ret_before, &after) || !str_cut(after, STR("}"), ret_inside, &after))
        return false;
    *rest = after;
    return true;
}

static int refuse_partial_alias(Run *run)
{
    return error_set(run, NO_POS, "alias() must be the whole string; use lookup() within text");
}

static int resolve_again(Run *run, Interpolation *interpolation, Expression expression, Value *value)
{
    Resolving link = {.name = expression.argument, .is_variable = expression.method == METHOD_SCOPE};
    TRY(interpolation_enter(run, interpolation, &link));
    int result = interpolate_value(run, interpolation, *value, value);
    interpolation_leave(interpolation);
    return result;
}

static int interpolate_text(Run *run, Interpolation *interpolation, Str text, Value *ret_value)
{
    Buf out = {.run = run};
    Str rest = text, before, inside;
    while (next_expression(&rest, &before, &inside)) {
        Expression expression;
        Value value = value_text("");
        TRY(parse_expression_text(run, interpolation, inside, &expression));
        if (expression.method == METHOD_ALIAS && inside.len + strlen("%{}") != text.len)
            return refuse_partial_alias(run);
        TRY(resolve(run, interpolation, expression, &value));
        if (expression.method == METHOD_ALIAS) {
            *ret_value = value;
            return 0;
        }
        TRY(resolve_again(run, interpolation, expression, &value));
        TRY(add_counted(interpolation, &out, before, value));
    }
    if (rest.len < text.len)
        buf_add(&out, rest);
    *ret_value = value_string(rest.len < text.len ? buf_str(&out) : text);
    return 0;
}

int interpolate_value(Run *run, Interpolation *interpolation, Value value, Value *ret_value)
{
    TRY(run_check_stack(run, NO_POS));
    if (value.kind == VALUE_STRING)
        return interpolate_text(run, interpolation, value.string, ret_value);
    if (value.kind == VALUE_ARRAY) {
        Array *array = NEW(run, Array);
        FOR_EACH (item, value.array) {
            Value result;
            TRY(interpolate_value(run, interpolation, *item, &result));
            vec_push(run, array, result);
        }
        value = value_array(array);
    } else if (value.kind == VALUE_HASH) {
        Hash *hash = NEW(run, Hash);
        FOR_EACH (entry, value.hash) {
            HashEntry result;
            TRY(interpolate_value(run, interpolation, entry->key, &result.key));
            TRY(interpolate_value(run, interpolation, entry->value, &result.value));
            hash_set(run, hash, result.key, result.value);
        }
        value = value_hash(hash);
    }
    *ret_value = value;
    return 0;
}

int interpolate_data(Run *run, Interpolation *interpolation, const YamlNode *node, Value *ret_value)
{
    Value value = node->value;
    if (spend(run, interpolation, node->nodes, node->bytes) < 0 ||
        (node->interpolates && interpolate_value(run, interpolation, value, &value) < 0))
        return error_place(run, node->pos);
    *ret_value = value;
    return 0;
}

int interpolate_setting(Run *run, Interpolation *interpolation, Value value, Value *ret_value)
{
    Interpolation without_methods = {.variables = interpolation->variables, .facts = interpolation->facts};
    return interpolate_value(run, &without_methods, value, ret_value);
}

int interpolate_path(Run *run, Interpolation *interpolation, Str text, Str *ret_text)
{
    Value value;
    TRY(interpolate_setting(run, interpolation, value_string(text), &value));
    if (str_has_nul(value.string))
        return error_set(run, NO_POS, "the path '%.*s' holds a NUL byte", STR_ARG(text));
    *ret_text = value.string;
    return 0;
}

static int resolve_strictly(Run *run, Interpolation *interpolation, Expression expression, Value *ret_value)
{
    int found = resolve(run, interpolation, expression, ret_value);
    if (found == 0 && expression.method != METHOD_SCOPE)
        return error_set(run, NO_POS, "the key '%.*s' is not in the hieradata", STR_ARG(expression.argument));
    if (found == 0)
        return error_set(run, NO_POS, "'%%{%.*s}' names an undefined variable", STR_ARG(expression.argument));
    return found;
}

int interpolate_step(Run *run, Interpolation *interpolation, Str text, Value *ret_value)
{
    Buf out = {.run = run};
    bool sensitive = false;
    Str rest = text, before, inside;
    while (next_expression(&rest, &before, &inside)) {
        Expression expression;
        Value value = UNDEF;
        TRY(parse_expression_text(run, interpolation, inside, &expression));
        TRY(resolve_strictly(run, interpolation, expression, &value));
        if (inside.len + strlen("%{}") == text.len) {
            *ret_value = value;
            return 0;
        }
        if (expression.method == METHOD_ALIAS)
            return refuse_partial_alias(run);
        sensitive |= value.kind == VALUE_SENSITIVE;
        TRY(add_counted(interpolation, &out, before, value_unwrap(value)));
    }
    buf_add(&out, rest);
    *ret_value = sensitive ? value_sensitive(run, value_string(buf_str(&out))) : value_string(buf_str(&out));
    return 0;
}
