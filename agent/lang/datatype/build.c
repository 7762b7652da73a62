/* Types from their arguments, from type expressions, and from aliases. */
#include "lang/convert.h"
#include "lang/datatype/model.h"
#include "lang/format.h"
#include "lang/parser.h"
#include "lang/regex.h"
#include "lang/semver.h"
#include "lang/uri.h"

/* The type that is being made, and the arguments that are still to be used. */
typedef struct Builder {
    Run *run;
    DataType *type;
    const Value *next, *end;
} Builder;

static bool has_next(const Builder *builder, ValueKind kind)
{
    return builder->next < builder->end && builder->next->kind == kind;
}

static bool has_next_type(const Builder *builder)
{
    return has_next(builder, VALUE_TYPE) || has_next(builder, VALUE_REFERENCE);
}

static int refuse_next(Builder *builder, const char *expected)
{
    const char *found =
        builder->next < builder->end ? format_for_message(builder->run, *builder->next) : "nothing";
    return error_set(builder->run, NO_POS, "%.*s[] expects %s, got %s", STR_ARG(type_name(builder->type)),
                     expected, found);
}

static int take_part(Builder *builder)
{
    if (!has_next_type(builder))
        return refuse_next(builder, "a type");
    type_add_part(builder->run, builder->type, datatype_from_value(builder->run, *builder->next++));
    return 0;
}

static int take_literal(Builder *builder, ValueKind kind, const char *expected)
{
    if (!has_next(builder, kind))
        return refuse_next(builder, expected);
    vec_push(builder->run, &builder->type->literals, *builder->next++);
    return 0;
}

static int take_bound(Builder *builder, Value *ret_bound)
{
    TypeKind kind = builder->type->kind;
    if (has_next(builder, VALUE_DEFAULT))
        *ret_bound = UNDEF;
    else if (builder->next < builder->end && (kind == TYPE_TIMESPAN || kind == TYPE_TIMESTAMP))
        TRY(convert_new(builder->run, type_bare(kind), &(Array){(Value *)builder->next, 1}, ret_bound));
    else if (kind == TYPE_FLOAT && has_next(builder, VALUE_INTEGER))
        *ret_bound = value_float((double)builder->next->integer);
    else if (has_next(builder, kind == TYPE_FLOAT ? VALUE_FLOAT : VALUE_INTEGER))
        *ret_bound = *builder->next;
    else
        return refuse_next(builder, kind == TYPE_FLOAT ? "a number or default" : "an Integer or default");
    builder->next++;
    return 0;
}

static int take_range(Builder *builder)
{
    Range *range = &builder->type->range;
    TRY(take_bound(builder, &range->low));
    if (builder->next < builder->end)
        TRY(take_bound(builder, &range->high));
    if (range->low.kind != VALUE_UNDEF && !range_has(*range, range->low))
        return error_set(builder->run, NO_POS, "in %.*s[], the minimum is greater than the maximum",
                         STR_ARG(type_name(builder->type)));
    return 0;
}

static int take_sizes(Builder *builder)
{
    Range *range = &builder->type->range;
    if (has_next(builder, VALUE_TYPE) && builder->next->type->kind == TYPE_INTEGER)
        *range = builder->next++->type->range;
    else
        TRY(take_range(builder));
    if (range->low.kind == VALUE_UNDEF || range->low.integer < 0)
        range->low = value_integer(0);
    if (range->high.kind == VALUE_INTEGER && range->high.integer < 0)
        range->high.integer = 0;
    return 0;
}

/* Array[Type, min, max] and Hash[Key, Value, min, max]. Either the types or the sizes may be left out. */
static int build_container(Builder *builder)
{
    DataType *type = builder->type;
    size_t count = type->kind == TYPE_HASH ? 2 : 1;
    if (builder->end - builder->next != 2 || has_next_type(builder))
        for (size_t i = 0; i < count; i++)
            TRY(take_part(builder));
    if (builder->next < builder->end)
        TRY(take_sizes(builder));

    if (value_identical(type->range.high, value_integer(0))) {
        type->parts.count = 0;
        for (size_t i = 0; i < count; i++)
            type_add_part(builder->run, type, type_bare(TYPE_UNIT));
    } else if (type_part(type, 0)->kind == TYPE_ANY && type_part(type, 1)->kind == TYPE_ANY) {
        type->parts.count = 0;
    }
    return 0;
}

/* Tuple[Type, ..., min, max] and Variant[Type, ...] */
static int build_list(Builder *builder)
{
    do {
        TRY(take_part(builder));
    } while (has_next_type(builder));
    return builder->type->kind == TYPE_TUPLE && builder->next < builder->end ? take_sizes(builder) : 0;
}

static int build_enum(Builder *builder)
{
    do {
        TRY(take_literal(builder, VALUE_STRING, "a String"));
    } while (has_next(builder, VALUE_STRING));
    bool ignores_case = has_next(builder, VALUE_BOOLEAN) && builder->next++->boolean;
    *builder->type = *type_enum(builder->run, &builder->type->literals, ignores_case);
    return 0;
}

static void add_pattern(Builder *builder, Str source)
{
    Value pattern = {.kind = VALUE_REGEXP, .string = source};
    if (type_find_key(builder->type, pattern) == SIZE_MAX)
        vec_push(builder->run, &builder->type->literals, pattern);
}

static int take_pattern(Builder *builder)
{
    const Regex *regex;
    TypeKind given = has_next(builder, VALUE_TYPE) ? builder->next->type->kind : TYPE_ANY;
    if (builder->type->kind == TYPE_PATTERN && (given == TYPE_PATTERN || given == TYPE_REGEXP)) {
        FOR_EACH (pattern, &builder->next->type->literals)
            add_pattern(builder, pattern->string);
    } else if (has_next(builder, VALUE_REGEXP)) {
        add_pattern(builder, builder->next->string);
    } else if (has_next(builder, VALUE_STRING)) {
        TRY(regex_compile(builder->run, builder->next->string, 0, &regex));
        add_pattern(builder, builder->next->string);
    } else {
        return refuse_next(builder, "a Regexp or a String");
    }
    builder->next++;
    return 0;
}

/* A key is a string, Optional['key'] or NotUndef['key']. A plain one is optional if its value may be undef.
 */
static int add_member(Builder *builder, const HashEntry *entry, bool *ret_optional)
{
    Run *run = builder->run;
    const DataType *value_type = datatype_from_value(run, entry->value);
    if (!value_type)
        return error_set(run, NO_POS, "a Struct's values must be types, got %s",
                         format_for_message(run, entry->value));

    Value key = entry->key;
    int optional;
    if (key.kind == VALUE_TYPE) {
        const DataType *literal = key.type;
        optional = literal->kind == TYPE_OPTIONAL;
        if (optional || literal->kind == TYPE_NOT_UNDEF)
            literal = type_part(literal, 0);
        if ((literal->kind == TYPE_STRING || literal == key.type) && literal->literals.count == 1)
            key = literal->literals.items[0];
    } else {
        TRY(optional = type_accepts_undef(run, value_type));
    }
    if (key.kind != VALUE_STRING || key.string.len == 0)
        return error_set(run, NO_POS,
                         "a Struct's key must be a name, Optional['name'] or NotUndef['name'], got %s",
                         format_for_message(run, entry->key));
    vec_push(run, &builder->type->literals, key);
    type_add_part(run, builder->type, value_type);
    *ret_optional = optional;
    return 0;
}

static int build_struct(Builder *builder)
{
    if (!has_next(builder, VALUE_HASH))
        return refuse_next(builder, "a Hash");
    const Hash *members = builder->next++->hash;
    bool *optional = NEW_ARRAY(builder->run, bool, members->count);
    builder->type->optional = optional;
    for (size_t i = 0; i < members->count; i++)
        TRY(add_member(builder, &members->items[i], &optional[i]));
    return 0;
}

static int build_wrapper(Builder *builder)
{
    Run *run = builder->run;
    DataType *type = builder->type;
    if ((type->kind == TYPE_OPTIONAL || type->kind == TYPE_NOT_UNDEF) && has_next(builder, VALUE_STRING))
        type_add_part(run, type, type_with_literal(run, TYPE_STRING, *builder->next++));
    else
        TRY(take_part(builder));
    if (type->kind == TYPE_SENSITIVE)
        type->parts.items[0] = type_generalize(run, type->parts.items[0]);
    if ((type->kind == TYPE_SENSITIVE || type->kind == TYPE_NOT_UNDEF) &&
        type_part(type, 0)->kind == TYPE_ANY)
        type->parts.count = 0;
    return 0;
}

static int build_catalog_entry(Builder *builder)
{
    DataType *type = builder->type;
    if (type->kind == TYPE_RESOURCE && type->name.len == 0) {
        Str name;
        if (has_next(builder, VALUE_STRING))
            name = builder->next->string;
        else if (!has_next(builder, VALUE_TYPE) || !datatype_is_resource(builder->next->type, &name))
            return refuse_next(builder, "a resource type");
        *type = *datatype_resource(builder->run, name);
        if (++builder->next == builder->end)
            return 0;
    }
    TRY(take_literal(builder, VALUE_STRING, "a title"));
    if (type->kind == TYPE_CLASS) {
        Str *title = &type->literals.items[0].string;
        *title = str_lower(builder->run, str_skip(*title, str_starts_with(*title, STR("::")) ? 2 : 0));
    }
    return 0;
}

static int build_semver(Builder *builder)
{
    for (; builder->next < builder->end; builder->next++) {
        Value range = *builder->next;
        if (range.kind == VALUE_STRING)
            TRY(semver_range_parse(builder->run, range.string, &range));
        if (range.kind != VALUE_SEMVER_RANGE)
            return refuse_next(builder, "a SemVerRange or a String");
        vec_push(builder->run, &builder->type->literals, range);
    }
    return 0;
}

#define URI_PATTERNS                                                                                         \
    "Hash[Enum[scheme, userinfo, host, port, path, query, fragment, opaque], "                               \
    "Variant[Undef, String[1], Integer[0], Regexp, Type[NotUndef], Type[Undef]]]"

static int build_uri(Builder *builder)
{
    Run *run = builder->run;
    Value pattern = *builder->next;
    const DataType *form;

    if (pattern.kind == VALUE_STRING) {
        TRY(uri_parse(run, pattern.string, &pattern));
        pattern = value_hash(uri_pattern(run, pattern));
        if (!hash_get_text(pattern.hash, "scheme"))
            return refuse_next(builder, "a URI with a scheme, or a Hash");
    }
    TRY(datatype_parse(run, STR(URI_PATTERNS), NULL, &form));
    TRY(datatype_assert(run, form, pattern, "URI[]"));
    if (pattern.hash->count)
        vec_push(run, &builder->type->literals, pattern);
    builder->next++;
    return 0;
}

/* For the types whose literals may hold types and collections. */
static int count_depth_of_literals(Run *run, DataType *type)
{
    const DataType *shape;
    TRY(datatype_infer(run, value_array(&type->literals), &shape));
    type->depth = MAX_OF(type->depth, shape->depth);
    return type_check_depth(run, type);
}

static int build_init(Builder *builder)
{
    TRY(take_part(builder));
    while (builder->next < builder->end)
        vec_push(builder->run, &builder->type->literals, *builder->next++);
    return count_depth_of_literals(builder->run, builder->type);
}

static int build(Builder *builder)
{
    DataType *type = builder->type;
    switch (type->kind) {
    case TYPE_INTEGER:
    case TYPE_FLOAT:
    case TYPE_TIMESPAN:
    case TYPE_TIMESTAMP:
        return take_range(builder);
    case TYPE_STRING:
    case TYPE_COLLECTION:
        return take_sizes(builder);
    case TYPE_BOOLEAN:
        return take_literal(builder, VALUE_BOOLEAN, "true or false");
    case TYPE_SEMVER:
        return build_semver(builder);
    case TYPE_URI:
        return build_uri(builder);
    case TYPE_INIT:
        return build_init(builder);
    case TYPE_ENUM:
        return build_enum(builder);
    case TYPE_PATTERN:
    case TYPE_REGEXP:
        do {
            TRY(take_pattern(builder));
        } while (type->kind == TYPE_PATTERN && builder->next < builder->end);
        return 0;
    case TYPE_ARRAY:
    case TYPE_HASH:
        return build_container(builder);
    case TYPE_TUPLE:
    case TYPE_VARIANT:
        return build_list(builder);
    case TYPE_STRUCT:
        return build_struct(builder);
    case TYPE_OPTIONAL:
    case TYPE_NOT_UNDEF:
    case TYPE_SENSITIVE:
    case TYPE_ITERABLE:
    case TYPE_TYPE:
        return build_wrapper(builder);
    case TYPE_CLASS:
    case TYPE_RESOURCE:
        return build_catalog_entry(builder);
    case TYPE_UNRESOLVED:
        builder->next = builder->end;
        return 0;
    default:
        return error_set(builder->run, NO_POS, "the type %.*s takes no arguments", STR_ARG(type_name(type)));
    }
}

int datatype_with_arguments(Run *run, const DataType *base, const Array *arguments, const DataType **ret_type)
{
    DataType *type = type_new(run, base->kind);
    type->name = base->name;
    if (base->kind == TYPE_OPAQUE) {
        *ret_type = type;
        TRY(type_build_opaque(run, type, arguments));
        return count_depth_of_literals(run, type);
    }
    const Array *flat = base->kind == TYPE_INIT ? arguments : value_flatten(run, value_array(arguments));
    if (flat->count == 0)
        return error_set(run, NO_POS, "%.*s[] needs an argument", STR_ARG(type_name(base)));
    Builder builder = {run, type, flat->items, flat->items + flat->count};
    TRY(build(&builder));
    if (builder.next < builder.end)
        return refuse_next(&builder, "no further argument");
    TRY(type_check_depth(run, type));
    *ret_type = type->kind == TYPE_VARIANT ? type_simplify_variant(run, type) : type;
    return 0;
}

static int find_type(Run *run, Str name, const TypeResolver *resolver, const DataType **ret_type)
{
    *ret_type = datatype_builtin(name);
    if (*ret_type)
        return 0;
    int found = resolver ? resolver->find(run, resolver->context, name, ret_type) : 0;
    if (found == 0) {
        DataType *unresolved = type_new(run, TYPE_UNRESOLVED);
        unresolved->name = name;
        *ret_type = unresolved;
    }
    return found;
}

static int evaluate_constant(Run *run, const Node *node, const TypeResolver *resolver, Value *ret_value);

static int evaluate_array(Run *run, const NodeList *nodes, const TypeResolver *resolver, Value *ret_value)
{
    Array *array = NEW(run, Array);
    FOR_EACH (node, nodes) {
        Value item;
        TRY(evaluate_constant(run, *node, resolver, &item));
        vec_push(run, array, item);
    }
    *ret_value = value_array(array);
    return 0;
}

static int evaluate_hash(Run *run, const NodePairList *pairs, const TypeResolver *resolver, Value *ret_value)
{
    Hash *hash = NEW(run, Hash);
    FOR_EACH (pair, pairs) {
        Value key, value;
        TRY(evaluate_constant(run, pair->key, resolver, &key));
        TRY(evaluate_constant(run, pair->value, resolver, &value));
        hash_set(run, hash, key, value);
    }
    *ret_value = value_hash(hash);
    return 0;
}

static int evaluate_constant(Run *run, const Node *node, const TypeResolver *resolver, Value *ret_value)
{
    if (node->kind == NODE_ARRAY)
        return evaluate_array(run, &node->items, resolver, ret_value);
    if (node->kind == NODE_HASH)
        return evaluate_hash(run, &node->pairs, resolver, ret_value);
    if (node->kind == NODE_LITERAL) {
        *ret_value = node->value;
    } else if (node->kind == NODE_BARE_WORD) {
        *ret_value = value_string(node->name);
    } else if (node->kind == NODE_NEGATE && node->operand->kind == NODE_LITERAL &&
               value_is_number(node->operand->value)) {
        Value number = node->operand->value;
        *ret_value = number.kind == VALUE_FLOAT ? value_float(-number.real) : value_integer(-number.integer);
    } else {
        const DataType *type;
        TRY(datatype_evaluate(run, node, resolver, &type));
        *ret_value = datatype_to_value(run, type);
    }
    return 0;
}

int datatype_evaluate(Run *run, const Node *expression, const TypeResolver *resolver,
                      const DataType **ret_type)
{
    const Node *name = expression->kind == NODE_ACCESS ? expression->access.target : expression;
    const DataType *type;
    Value arguments;
    TRY(run_check_stack(run, expression->pos));
    if (name->kind != NODE_TYPE_NAME)
        return error_set(run, expression->pos,
                         "this is not a type: only type names and literal values may stand here");
    if (find_type(run, name->name, resolver, &type) < 0)
        return error_place(run, expression->pos);
    if (name != expression) {
        TRY(evaluate_array(run, &expression->access.keys, resolver, &arguments));
        if (datatype_with_arguments(run, type, arguments.array, &type) < 0)
            return error_place(run, expression->pos);
    }
    *ret_type = type;
    return 0;
}

int datatype_parse(Run *run, Str text, const TypeResolver *resolver, const DataType **ret_type)
{
    const Node *expression;
    if (parse_expression(run, text, NO_POS, &expression) < 0 ||
        datatype_evaluate(run, expression, resolver, ret_type) < 0)
        return error_wrap(run, NO_POS, "cannot read %s as a type",
                          format_for_message(run, value_string(text)));
    return 0;
}

DataType *datatype_alias_new(Run *run, Str name)
{
    DataType *alias = type_new(run, TYPE_ALIAS);
    alias->name = name;
    return alias;
}

/* Whether nothing but aliases and variants of them lies between the type and the alias. */
static bool leads_only_to(const DataType *type, const DataType *alias, const Visit *aliases)
{
    if (type == alias || visit_has(aliases, type, NULL))
        return true;
    if (type->kind != TYPE_ALIAS && type->kind != TYPE_VARIANT)
        return false;
    FOR_EACH (part, &type->parts)
        if (!leads_only_to(*part, alias, &(Visit){type, NULL, aliases}))
            return false;
    return type->parts.count > 0;
}

int datatype_alias_define(Run *run, DataType *alias, const Node *expression, const TypeResolver *resolver)
{
    const DataType *type;
    TRY(datatype_evaluate(run, expression, resolver, &type));
    if (leads_only_to(type, alias, NULL))
        return error_set(run, expression->pos, "the type alias '%.*s' stands only for itself",
                         STR_ARG(alias->name));
    vec_push(run, &alias->parts, type);
    return 0;
}
