/* An index only narrows the search: it may list too much, and query_matches decides. So when an override
 * changes a resource, it is listed under its new values and stays listed under the old. */
#include "catalog/eval/query.h"

#include "catalog/eval/declare.h"
#include "catalog/eval/evaluate.h"
#include "lang/compare.h"
#include "lang/format.h"
#include "lang/membership.h"
#include "lang/text/letter_case.h"

#include <stdlib.h>

/* So many searches of all resources cost about as much as making an index. */
#define SEARCHES_BEFORE_INDEX 4

struct Query {
    Operator op;
    const Query *left, *right;
    const char *attribute;
    Value value;
    StrList tags; /* For `tag == ...`. */
};

typedef struct AttributeIndex {
    const char *attribute;
    size_t n_searches;
    Value *listed; /* By position: the value, or the number of tags, that it was listed by. NULL at first. */
    Hash by_key;   /* From a membership_key to an array of positions. */
    Array others;  /* The positions of those with a value that has no key, and may match one. */
} AttributeIndex;

static bool is_tag(const char *attribute)
{
    return strcmp(attribute, "tag") == 0;
}

static Value value_of(const Resource *resource, const char *attribute)
{
    return strcmp(attribute, "title") == 0 ? value_string(resource->title)
                                           : resource_get(resource, attribute);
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

int query_read(Run *run, Scope *scope, const Node *node, const Query **ret_query)
{
    Query *query = NEW(run, Query);

    TRY(run_check_stack(run, node->pos));
    query->op = node->binary.op;
    *ret_query = query;
    if (query->op == OP_AND || query->op == OP_OR) {
        TRY(query_read(run, scope, node->binary.left, &query->left));
        return query_read(run, scope, node->binary.right, &query->right);
    }

    Value name;
    TRY(evaluate(run, scope, node->binary.left, &name));
    if (name.kind != VALUE_STRING)
        return error_set(run, node->pos, "a query compares an attribute, not %s", value_kind_name(name));
    query->attribute = str_c(run, name.string);
    TRY(evaluate(run, scope, node->binary.right, &query->value));
    return query->op == OP_EQUAL && is_tag(query->attribute) ? read_query_tags(run, query, node->pos) : 0;
}

static bool has_any_tag(const Resource *resource, const StrList *tags)
{
    FOR_EACH (tag, tags)
        if (declare_has_tag(resource, *tag))
            return true;
    return false;
}

int query_matches(Run *run, const Query *query, const Resource *resource)
{
    if (!query)
        return 1;
    if (query->op == OP_AND || query->op == OP_OR) {
        int left = query_matches(run, query->left, resource);
        return left == (query->op == OP_AND) ? query_matches(run, query->right, resource) : left;
    }

    if (query->op == OP_EQUAL && is_tag(query->attribute))
        return has_any_tag(resource, &query->tags);

    Value value = value_of(resource, query->attribute);
    const Array *groups;
    if (query->op == OP_EQUAL && value.kind == VALUE_ARRAY)
        return compare_in(run, query->value, value, &groups);
    int equal = compare_equal(run, value, query->value);
    return equal >= 0 && query->op == OP_NOT_EQUAL ? !equal : equal;
}

/* Indexing. */

static void list_under(Run *run, AttributeIndex *index, Value value, size_t position)
{
    Array *positions = &index->others;
    Value key;

    Likeness likeness = membership_key(run, value, &key);
    if (likeness == LIKENESS_NONE)
        return;
    if (likeness == LIKENESS_KEYED) {
        const Value *known = hash_get(&index->by_key, key);
        positions = known ? (Array *)known->array : NEW(run, Array);
        if (!known)
            hash_set(run, &index->by_key, key, value_array(positions));
    }
    if (positions->count == 0 || (size_t)positions->items[positions->count - 1].integer != position)
        vec_push(run, positions, value_integer((int64_t)position));
}

static void list_resource(Run *run, AttributeIndex *index, const Resource *resource, size_t position)
{
    bool by_tags = is_tag(index->attribute);
    Value value =
        by_tags ? value_integer((int64_t)resource->tags.count) : value_of(resource, index->attribute);

    if (value_identical(value, index->listed[position]))
        return;
    index->listed[position] = value;
    if (by_tags) {
        for (; resource; resource = declare_tag_source(resource))
            FOR_EACH (tag, &resource->tags)
                list_under(run, index, value_string(*tag), position);
    } else if (value.kind == VALUE_ARRAY) {
        FOR_EACH (item, value.array)
            list_under(run, index, *item, position);
    } else {
        list_under(run, index, value, position);
    }
}

void query_index_update(Run *run, QueryIndex *index, size_t position)
{
    FOR_EACH (entry, &index->attributes)
        if (((AttributeIndex *)entry->value)->listed)
            list_resource(run, entry->value, index->resources->items[position], position);
}

/* NULL while it is not worth making. */
static const AttributeIndex *index_by(Run *run, QueryIndex *index, const char *attribute)
{
    AttributeIndex *by = map_get(&index->attributes, str_from(attribute));

    if (!by) {
        by = NEW(run, AttributeIndex);
        by->attribute = attribute;
        map_set(run, &index->attributes, str_from(attribute), by);
    }
    if (!by->listed && ++by->n_searches > SEARCHES_BEFORE_INDEX) {
        by->listed = NEW_ARRAY(run, Value, index->resources->count);
        for (size_t i = 0; i < index->resources->count; i++)
            list_resource(run, by, index->resources->items[i], i);
    }
    return by->listed ? by : NULL;
}

/* Narrowing. */

/* Arrays of positions, which together hold all that match. */
typedef VEC(const Array *) Candidates;

/* False if the value has no key. */
static bool add_equals(Run *run, const AttributeIndex *by, Value value, Candidates *candidates)
{
    Value key;

    if (membership_key(run, value, &key) != LIKENESS_KEYED)
        return false;
    const Value *positions = hash_get(&by->by_key, key);
    if (positions)
        vec_push(run, candidates, positions->array);
    vec_push(run, candidates, &by->others);
    return true;
}

static size_t count_candidates(const Candidates *candidates)
{
    size_t count = 0;
    FOR_EACH (positions, candidates)
        count += (*positions)->count;
    return count;
}

/* False if it cannot narrow them. */
static bool add_candidates(Run *run, QueryIndex *index, const Query *query, Candidates *candidates)
{
    if (query->op == OP_OR)
        return add_candidates(run, index, query->left, candidates) &&
               add_candidates(run, index, query->right, candidates);
    if (query->op == OP_AND) {
        Candidates left = {0}, right = {0};
        bool has_left = add_candidates(run, index, query->left, &left);
        bool has_right = add_candidates(run, index, query->right, &right);
        bool takes_left = has_left && (!has_right || count_candidates(&left) < count_candidates(&right));
        FOR_EACH (positions, takes_left ? &left : &right)
            vec_push(run, candidates, *positions);
        return has_left || has_right;
    }

    const AttributeIndex *by = query->op == OP_EQUAL ? index_by(run, index, query->attribute) : NULL;
    if (!by || !is_tag(query->attribute))
        return by && add_equals(run, by, query->value, candidates);
    FOR_EACH (tag, &query->tags)
        add_equals(run, by, value_string(*tag), candidates);
    return true;
}

static int compare_positions(const void *first, const void *second)
{
    size_t a = *(const size_t *)first, b = *(const size_t *)second;
    return (a > b) - (a < b);
}

bool query_narrow(Run *run, QueryIndex *index, const Query *query, PositionList *ret_positions)
{
    Candidates candidates = {0};
    PositionList all = {0};

    if (!query || !add_candidates(run, index, query, &candidates))
        return false;
    FOR_EACH (positions, &candidates)
        FOR_EACH (position, *positions)
            vec_push(run, &all, (size_t)position->integer);
    if (all.count > 1)
        qsort(all.items, all.count, sizeof *all.items, compare_positions);
    *ret_positions = (PositionList){0};
    FOR_EACH (position, &all)
        if (position == all.items || *position != position[-1])
            vec_push(run, ret_positions, *position);
    return true;
}
