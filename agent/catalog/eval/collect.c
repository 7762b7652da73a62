#include "catalog/eval/collect.h"

#include "catalog/bundle.h"
#include "catalog/eval/declare.h"
#include "catalog/eval/evaluate.h"
#include "catalog/eval/haul.h"
#include "catalog/eval/loader.h"
#include "catalog/eval/query.h"
#include "lang/format.h"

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
    Haul collected;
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
        TRY(query_read(run, scope, node->collector.query, &collector->query));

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

/* 1 if it has changed what other resources match, 0 if not, or -1. */
static int collect_one(Run *run, Collector *collector, Map *indexes, size_t position)
{
    QueryIndex *index = map_get(indexes, collector->type);
    Resource *resource = index->resources->items[position];
    Hash *titles = &collector->scope->compiler->collected_titles;

    if (resource->declaration->is_removed || haul_has(&collector->collected, titles, resource->title))
        return 0;
    int matches = query_matches(run, collector->query, resource);
    if (matches <= 0)
        return matches;
    make_real(run, collector, resource);
    haul_add(run, &collector->collected, titles, resource->title);
    if (collector->overrides.count == 0)
        return 0;

    size_t n_tags = resource->tags.count;
    int result = override_collected(run, collector, resource);
    query_index_update(run, index, position);
    /* What it has declared has its tags too. */
    bool tags_others = resource->declaration->evaluated && resource->tags.count > n_tags;
    if (tags_others)
        FOR_EACH (entry, indexes)
            ((QueryIndex *)entry->value)->attributes = (Map){0};
    return result < 0 ? -1 : tags_others;
}

/* `indexes` has a QueryIndex for each type that was searched in this round. */
static int find_matching(Run *run, Compiler *compiler, Collector *collector, Map *indexes)
{
    const ResourceList *resources = map_get(&compiler->by_type, collector->type);
    size_t count = collector->collected.count, rest = 0;
    PositionList candidates = {0};

    if (!resources)
        return 0;
    QueryIndex *index = map_get(indexes, collector->type) ?: NEW(run, QueryIndex);
    index->resources = resources;
    map_set(run, indexes, collector->type, index);
    if (query_narrow(run, index, collector->query, &candidates))
        rest = resources->count;
    for (size_t i = 0; i < candidates.count && rest == resources->count; i++) {
        int is_outdated = collect_one(run, collector, indexes, candidates.items[i]);
        TRY(is_outdated);
        if (is_outdated)
            rest = candidates.items[i] + 1;
    }
    for (; rest < resources->count; rest++)
        TRY(collect_one(run, collector, indexes, rest));
    return collector->collected.count > count;
}

int collect_all(Run *run, Compiler *compiler)
{
    bool found_any = false;
    Map indexes = {0};

    FOR_EACH (item, &compiler->collectors) {
        Collector *collector = *item;
        arena_safe_point(run);
        TRY(compiler_check_interrupt(run, compiler));
        int found = collector->type.len > 0 ? find_matching(run, compiler, collector, &indexes)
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
    haul_list(run, &collector->collected, &collector->scope->compiler->collected_titles, collector->type,
              references);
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

static const char *attribute_of(const Arrow *arrow)
{
    return arrow->notifies ? "notify" : "before";
}

/* As in Puppet, the array grows in place, so resources that were given the same one all gain the target. */
static void add_relation(Run *run, const Arrow *arrow, Resource *source, Value target)
{
    const char *name = attribute_of(arrow);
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

/* One bundle of all the arrow's targets; or undef, if each pair is to be related by itself. */
static int bundle_targets(Run *run, const Compiler *compiler, const Arrow *arrow, Value *ret_bundle)
{
    Array sources = {0}, *targets = NEW(run, Array);

    *ret_bundle = UNDEF;
    FOR_EACH (end, arrow->targets)
        TRY(expand_end(run, *end, false, targets));
    if (targets->count < BUNDLE_FROM)
        return 0;
    FOR_EACH (end, arrow->sources)
        TRY(expand_end(run, *end, true, &sources));
    if (sources.count >= BUNDLE_FROM && bundle_resolve(run, &compiler->catalog, targets, &(ResourceList){0}))
        *ret_bundle = bundle_new(run, targets);
    return 0;
}

/* Whether what is added to one of them may be added to another too. */
static bool share_an_array(Run *run, const Arrow *arrow, const ResourceList *sources)
{
    Map seen = {0};

    FOR_EACH (source, sources) {
        Value related = resource_get(*source, attribute_of(arrow));
        map_set(run, &seen,
                map_address_key(run, related.kind == VALUE_ARRAY ? (const void *)related.array : *source),
                NULL);
    }
    return seen.count < sources->count;
}

/* 1; or 0 if a source is missing, or the bundle would put an array's references in another order; or -1. */
static int relate_to_bundle(Run *run, Compiler *compiler, const Arrow *arrow, Value from, Value bundle)
{
    Array references = {0};
    ResourceList sources;

    TRY(expand_end(run, from, true, &references));
    if (!bundle_resolve(run, &compiler->catalog, &references, &sources) ||
        (arrow->targets->count > 1 && share_an_array(run, arrow, &sources)))
        return 0;
    FOR_EACH (source, &sources)
        add_relation(run, arrow, *source, bundle);
    return 1;
}

int collect_relate(Run *run, Compiler *compiler)
{
    FOR_EACH (item, &compiler->arrows) {
        const Arrow *arrow = *item;
        Value bundle;
        TRY(bundle_targets(run, compiler, arrow, &bundle));
        FOR_EACH (source, arrow->sources) {
            int is_done =
                bundle.kind == VALUE_UNDEF ? 0 : relate_to_bundle(run, compiler, arrow, *source, bundle);
            TRY(is_done);
            for (size_t i = 0; !is_done && i < arrow->targets->count; i++)
                TRY(relate_ends(run, compiler, arrow, *source, arrow->targets->items[i]));
        }
    }
    return 0;
}
