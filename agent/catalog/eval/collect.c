#include "catalog/eval/collect.h"

#include "catalog/eval/declare.h"
#include "catalog/eval/evaluate.h"
#include "catalog/eval/loader.h"
#include "lang/compare.h"
#include "lang/format.h"
#include "lang/text/letter_case.h"

/* A collector's query, with its values evaluated. */
typedef struct Query {
    Operator op;
    const struct Query *left, *right;
    const char *attribute;
    Value value;
    StrList tags; /* For `tag == ...`. */
} Query;

typedef struct Collector {
    /* In a chain of arrows a collector is a value: a reference to this, which its type's address marks. */
    Reference handle;
    Scope *scope;
    Resource *cause;
    SourcePos pos;
    Str type;
    const Query *query;
    SettingList overrides;
    Array awaited; /* Of realize(): the references that were not found yet. */
    Map collected; /* Resources by title. */
    /* What stood left of it in a chain, which takes its place there if it collects nothing. */
    const Array *alternative;
} Collector;

typedef struct Arrow {
    const Array *sources, *targets;
    bool notifies;
    SourcePos pos;
    Resource *cause;
} Arrow;

static const char collector_mark[] = "Collector";

static Collector *as_collector(Value value)
{
    bool is_one = value.kind == VALUE_REFERENCE && value.reference->type.ptr == collector_mark;
    return is_one ? (Collector *)value.reference : NULL;
}

static int read_query_tags(Run *run, Query *query, SourcePos pos)
{
    const Array *tags = query->value.kind == VALUE_ARRAY ? query->value.array : &(Array){&query->value, 1};

    FOR_EACH (tag, tags) {
        Str text;
        if (tag->kind == VALUE_INTEGER || tag->kind == VALUE_FLOAT)
            return error_set(run, pos, "a tag cannot be a number");
        TRY(format_text(run, *tag, &text));
        vec_push(run, &query->tags, text_downcase(run, text));
    }
    return 0;
}

static int read_query(Run *run, Scope *scope, const Node *node, const Query **ret_query)
{
    Query *query = NEW(run, Query);

    TRY(run_check_stack(run, node->pos));
    query->op = node->binary.op;
    *ret_query = query;
    if (query->op == OP_AND || query->op == OP_OR) {
        TRY(read_query(run, scope, node->binary.left, &query->left));
        return read_query(run, scope, node->binary.right, &query->right);
    }

    Value name;
    TRY(evaluate(run, scope, node->binary.left, &name));
    if (name.kind != VALUE_STRING)
        return error_set(run, node->pos, "a query compares an attribute, not %s", value_kind_name(name));
    query->attribute = str_c(run, name.string);
    TRY(evaluate(run, scope, node->binary.right, &query->value));
    return query->op == OP_EQUAL && str_is(name.string, "tag") ? read_query_tags(run, query, node->pos) : 0;
}

static Collector *collector_new(Run *run, Scope *scope, SourcePos pos)
{
    Collector *collector = NEW(run, Collector);

    *collector = (Collector){.handle.type = str_from(collector_mark),
                             .scope = scope,
                             .cause = scope->compiler->current,
                             .pos = pos};
    return collector;
}

int collect_expression(Run *run, Scope *scope, const Node *node, Value *ret_value)
{
    Collector *collector = collector_new(run, scope, node->pos);
    const DeclaredType *type;

    if (node->collector.exported) {
        TRY(compiler_check_unshared(run, scope->compiler, node->pos,
                                    "collecting exported resources (<<| |>>)"));
        compiler_warn(run, scope->compiler, node->pos, "without 'storeconfigs', this collector is ignored");
    }
    TRY(declare_find_type(run, scope, node->collector.type->name, false, node->pos, &type));
    if (type->kind == RESOURCE_CLASS)
        return error_set(run, node->pos, "classes cannot be collected");
    collector->type = collector->handle.title = type->name;
    TRY(declare_settings(run, scope, &node->collector.attributes, &collector->overrides));
    if (node->collector.query)
        TRY(read_query(run, scope, node->collector.query, &collector->query));

    if (!node->collector.exported)
        vec_push(run, &scope->compiler->collectors, collector);
    *ret_value = (Value){.kind = VALUE_REFERENCE, .reference = &collector->handle};
    return 0;
}

int collect_realize(Run *run, Scope *scope, const Array *references, SourcePos pos)
{
    Collector *collector = collector_new(run, scope, pos);

    collector->awaited = *value_flatten(run, value_array(references));
    FOR_EACH (reference, &collector->awaited) {
        Str type, title;
        if (reference->kind == VALUE_STRING && catalog_split_reference(reference->string, &type, &title))
            *reference = value_reference(run, type, title);
        if (reference->kind != VALUE_REFERENCE)
            return error_set(run, pos, "realize() takes references such as User['ops'], not %s",
                             format_for_message(run, *reference));
    }
    vec_push(run, &scope->compiler->collectors, collector);
    return 0;
}

static bool has_any_tag(const Resource *resource, const StrList *tags)
{
    FOR_EACH (tag, tags)
        if (declare_has_tag(resource, *tag))
            return true;
    return false;
}

/* 1, 0 or -1. */
static int query_matches(Run *run, const Query *query, const Resource *resource)
{
    if (!query)
        return 1;
    if (query->op == OP_AND || query->op == OP_OR) {
        int left = query_matches(run, query->left, resource);
        return left == (query->op == OP_AND) ? query_matches(run, query->right, resource) : left;
    }

    Str name = str_from(query->attribute);
    if (query->op == OP_EQUAL && str_is(name, "tag"))
        return has_any_tag(resource, &query->tags);

    Value value =
        str_is(name, "title") ? value_string(resource->title) : resource_get(resource, query->attribute);
    const Array *groups;
    if (query->op == OP_EQUAL && value.kind == VALUE_ARRAY)
        return compare_in(run, query->value, value, &groups);
    int equal = compare_equal(run, value, query->value);
    return equal >= 0 && query->op == OP_NOT_EQUAL ? !equal : equal;
}

/* In Puppet, the defaults in force around a collector come along with its overrides. */
static int override_collected(Run *run, Collector *collector, Resource *resource)
{
    Scope *scope = collector->scope;
    Override override = {.source = scope->source, .pos = collector->pos};
    SettingList defaults = scope_defaults(run, scope, collector->type);

    FOR_EACH (setting, &collector->overrides)
        vec_push(run, &override.settings, *setting);
    FOR_EACH (setting, &defaults)
        if (!settings_find(&collector->overrides, setting->name))
            vec_push(run, &override.settings, *setting);
    scope->source->may_override = true;
    return declare_merge(run, scope->compiler, resource, &override);
}

static void make_real(Run *run, const Collector *collector, Resource *resource)
{
    resource->declaration->is_virtual = false;
    if (resource->was_virtual)
        declare_note_include(run, collector->cause, resource);
}

static int find_awaited(Run *run, Compiler *compiler, Collector *collector)
{
    Array *awaited = &collector->awaited;
    size_t left = 0, count = awaited->count;

    for (size_t i = 0; i < count; i++) {
        const Reference *reference = awaited->items[i].reference;
        Resource *resource = catalog_find(run, &compiler->catalog, reference->type, reference->title);
        if (resource)
            make_real(run, collector, resource);
        else
            awaited->items[left++] = awaited->items[i];
    }
    awaited->count = left;
    return left < count;
}

static int find_matching(Run *run, Compiler *compiler, Collector *collector)
{
    const ResourceList *candidates = map_get(&compiler->by_type, collector->type);
    size_t count = collector->collected.count;

    for (size_t i = 0; candidates && i < candidates->count; i++) {
        Resource *resource = candidates->items[i];
        if (resource->declaration->is_removed || map_has(&collector->collected, resource->title))
            continue;
        int matches = query_matches(run, collector->query, resource);
        TRY(matches);
        if (!matches)
            continue;
        make_real(run, collector, resource);
        map_set(run, &collector->collected, resource->title, resource);
        if (collector->overrides.count > 0)
            TRY(override_collected(run, collector, resource));
    }
    return collector->collected.count > count;
}

int collect_all(Run *run, Compiler *compiler)
{
    bool found_any = false;

    FOR_EACH (item, &compiler->collectors) {
        Collector *collector = *item;
        arena_safe_point(run);
        int found = collector->type.len > 0 ? find_matching(run, compiler, collector)
                                            : find_awaited(run, compiler, collector);
        if (found < 0) {
            error_place(run, collector->pos);
            TRY(compiler_recover(run, compiler, collector->cause));
        }
        found_any |= found > 0;
    }
    return found_any;
}

int collect_check_realized(Run *run, Compiler *compiler)
{
    FOR_EACH (item, &compiler->collectors) {
        FOR_EACH (reference, &(*item)->awaited) {
            Resource *resource;
            if (compiler_has_lost(run, compiler, reference->reference->title) ||
                catalog_resolve(run, &compiler->catalog, *reference, (*item)->pos, &resource) == 0)
                continue;
            error_wrap(run, (*item)->pos, "cannot realize");
            TRY(compiler_recover(run, compiler, (*item)->cause));
        }
    }
    return 0;
}

/* The distinct references and collectors on one side of an arrow. */
static int read_operand(Run *run, Scope *scope, Value operand, SourcePos pos, Array *ret_ends)
{
    const Array *items = evaluate_items(run, operand);
    Hash seen = {0};

    FOR_EACH (item, items) {
        const DataType *type;
        Value end = *item;

        if (end.kind == VALUE_STRING &&
            datatype_parse(run, end.string, &scope->compiler->resolver, &type) == 0)
            end = datatype_to_value(run, type);
        if (end.kind != VALUE_REFERENCE)
            return error_set(run, pos, "an arrow relates resources and classes, not %s",
                             format_for_message(run, *item));
        if (as_collector(end) || !hash_get(&seen, end))
            vec_push(run, ret_ends, end);
        hash_set(run, &seen, end, UNDEF);
    }
    return 0;
}

int collect_arrow(Run *run, Scope *scope, const Node *node, Value *ret_value)
{
    Operator op = node->binary.op;
    Array *left = NEW(run, Array), *right = NEW(run, Array);
    Value left_operand, right_operand;

    TRY(evaluate(run, scope, node->binary.left, &left_operand));
    TRY(evaluate(run, scope, node->binary.right, &right_operand));
    TRY(read_operand(run, scope, left_operand, node->pos, left));
    TRY(read_operand(run, scope, right_operand, node->pos, right));

    bool forward = op == OP_BEFORE || op == OP_NOTIFY;
    Arrow *arrow = NEW(run, Arrow);
    *arrow = (Arrow){.sources = forward ? left : right,
                     .targets = forward ? right : left,
                     .notifies = op == OP_NOTIFY || op == OP_SUBSCRIBE,
                     .pos = node->pos,
                     .cause = scope->compiler->current};
    vec_push(run, &scope->compiler->arrows, arrow);

    if (right->count == 1 && as_collector(right->items[0]))
        as_collector(right->items[0])->alternative = left;
    *ret_value = value_array(right->count > 0 ? right : left);
    return 0;
}

/* Appends the references that one end of an arrow stands for. */
static int expand_end(Run *run, Value end, bool is_source, Array *references)
{
    const Collector *collector = as_collector(end);

    TRY(run_check_stack(run, NO_POS));
    if (!collector) {
        vec_push(run, references, end);
        return 0;
    }
    FOR_EACH (entry, &collector->collected)
        vec_push(run, references, value_reference(run, collector->type, entry->key));
    if (is_source && collector->collected.count == 0 && collector->alternative)
        FOR_EACH (other, collector->alternative)
            TRY(expand_end(run, *other, true, references));
    return 0;
}

/* 1 with the resource, 0 if an error that was recorded explains its absence, or -1. */
static int resolve_end(Run *run, Compiler *compiler, const Arrow *arrow, Value reference,
                       Resource **ret_resource)
{
    if (catalog_resolve(run, &compiler->catalog, reference, arrow->pos, ret_resource) == 0)
        return 1;
    if (compiler_has_lost(run, compiler, reference.reference->title)) {
        error_take(run);
        return 0;
    }
    return compiler_recover(run, compiler, arrow->cause);
}

/* As in Puppet, the array grows in place, so resources that were given the same one all gain the target. */
static void add_relation(Run *run, const Arrow *arrow, Resource *source, Value target)
{
    const char *name = arrow->notifies ? "notify" : "before";
    const Attribute *present = resource_attribute(source, name);
    Value related = present ? present->value : UNDEF;

    if (related.kind != VALUE_ARRAY) {
        related = value_array(value_flatten(run, related));
        resource_set(run, source, str_from(name), related, present ? present->pos : arrow->pos);
    }
    vec_push(run, (Array *)related.array, target);
}

static int relate_ends(Run *run, Compiler *compiler, const Arrow *arrow, Value from, Value to)
{
    Array sources = {0}, targets = {0};

    TRY(expand_end(run, from, true, &sources));
    TRY(expand_end(run, to, false, &targets));
    FOR_EACH (source, &sources) {
        FOR_EACH (target, &targets) {
            Resource *first = NULL, *second = NULL;
            TRY(resolve_end(run, compiler, arrow, *source, &first));
            TRY(resolve_end(run, compiler, arrow, *target, &second));
            if (first && second)
                add_relation(run, arrow, first, *target);
        }
    }
    return 0;
}

int collect_relate(Run *run, Compiler *compiler)
{
    FOR_EACH (arrow, &compiler->arrows)
        FOR_EACH (source, (*arrow)->sources)
            FOR_EACH (target, (*arrow)->targets)
                TRY(relate_ends(run, compiler, *arrow, *source, *target));
    return 0;
}
