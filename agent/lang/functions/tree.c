/* tree_each, and the constructor of a Hash that reverses it. */
#include "lang/functions/core.h"
#include "lang/iterable.h"

typedef struct Walk {
    Run *run;
    const DataType *container_type; /* Or NULL, for arrays and hashes. */
    bool with_containers, with_values;
    Array *entries; /* Of [path, value]. */
} Walk;

static int is_container(const Walk *walk, Value value)
{
    if (value.kind != VALUE_ARRAY && value.kind != VALUE_HASH)
        return 0;
    return walk->container_type ? datatype_is_instance(walk->run, walk->container_type, value) : 1;
}

/* Lists a container's items. Inner containers are put in the queue if there is one, or else walked at once.
 */
static int walk_items(const Walk *walk, Value parent, Array *queue)
{
    Run *run = walk->run;
    const Array *path = parent.array->items[0].array;
    Iterable items = iterable_of(run, parent.array->items[1]);
    TRY(run_check_stack(run, NO_POS));
    for (size_t i = 0; i < items.count; i++) {
        HashEntry item = iterable_entry(run, &items, i);
        Array *longer = NEW(run, Array);
        FOR_EACH (key, path)
            vec_push(run, longer, *key);
        vec_push(run, longer, item.key);

        Value entry = value_pair(run, value_array(longer), item.value);
        int descends = is_container(walk, item.value);
        TRY(descends);
        /* Breadth first, Puppet lists the values whatever the option says. */
        if (descends ? walk->with_containers : walk->with_values || queue)
            vec_push(run, walk->entries, entry);
        if (descends && queue)
            vec_push(run, queue, entry);
        else if (descends)
            TRY(walk_items(walk, entry, NULL));
    }
    return 0;
}

static Value option(const Call *call, const char *name)
{
    const Value *value = call->arguments.count > 1 ? hash_get_text(call_argument(call, 1).hash, name) : NULL;
    return value ? *value : UNDEF;
}

static bool is_wanted(const Call *call, const char *name)
{
    return !value_identical(option(call, name), value_boolean(false));
}

static int list_entries(Run *run, const Call *call, Array *entries)
{
    Walk walk = {run, datatype_from_value(run, option(call, "container_type")),
                 is_wanted(call, "include_containers"), is_wanted(call, "include_values"), entries};
    if (!walk.with_containers && !walk.with_values)
        return error_set(run, NO_POS, "'include_containers' and 'include_values' cannot both be false");

    bool breadth_first = value_identical(option(call, "order"), value_text("breadth_first"));
    Array queue = {0};
    vec_push(run, &queue, value_pair(run, value_array(NEW(run, Array)), call_argument(call, 0)));
    if (walk.with_containers && is_wanted(call, "include_root"))
        vec_push(run, entries, queue.items[0]);
    for (size_t i = 0; i < queue.count; i++)
        TRY(walk_items(&walk, queue.items[i], breadth_first ? &queue : NULL));
    return 0;
}

static int call_tree_each(Run *run, const Call *call, Value *ret_value)
{
    Array *entries = NEW(run, Array);
    TRY(block_require(run, call, 1, 2));
    TRY(list_entries(run, call, entries));
    if (!call->block)
        return give(ret_value, value_array(entries));
    size_t count = block_accepts(call->block, 2) ? 2 : 1;
    int outcome = 0;
    for (size_t i = 0; !outcome && i < entries->count; i++)
        outcome = block_step(run, call, entries->items[i].array->items + 2 - count, count, ret_value);
    return outcome < 0 ? -1 : give(ret_value, call_argument(call, 0));
}

/* A copy that the tree may change. With `as_hashes`, arrays become hashes from their indexes. */
static int copy_branch(Run *run, Value value, bool as_hashes, Value *ret_value)
{
    if (value.kind != VALUE_ARRAY && value.kind != VALUE_HASH)
        return give(ret_value, value);
    Iterable items = iterable_of(run, value);
    bool gives_hash = as_hashes || value.kind == VALUE_HASH;
    Array *array = NEW(run, Array);
    Hash *hash = NEW(run, Hash);
    TRY(run_check_stack(run, NO_POS));
    for (size_t i = 0; i < items.count; i++) {
        HashEntry entry = iterable_entry(run, &items, i);
        TRY(copy_branch(run, entry.value, as_hashes && value.kind == VALUE_ARRAY, &entry.value));
        if (gives_hash)
            hash_set(run, hash, entry.key, entry.value);
        else
            vec_push(run, array, entry.value);
    }
    return give(ret_value, gives_hash ? value_hash(hash) : value_array(array));
}

/* The place of a key in a branch that the tree owns. A hash gets an empty hash there if the key is new. */
static int find_place(Run *run, Value branch, Value key, Value **ret_place)
{
    if (branch.kind == VALUE_HASH) {
        if (!hash_get(branch.hash, key))
            hash_set(run, (Hash *)branch.hash, key, value_hash(NEW(run, Hash)));
        *ret_place = (Value *)hash_get(branch.hash, key);
        return 0;
    }
    if (branch.kind != VALUE_ARRAY || key.kind != VALUE_INTEGER || (size_t)key.integer > branch.array->count)
        return error_set(run, NO_POS, "a path of the tree does not fit the %s that it leads through",
                         value_kind_name(branch));
    if ((size_t)key.integer == branch.array->count)
        vec_push(run, (Array *)branch.array, UNDEF);
    *ret_place = &branch.array->items[key.integer];
    return 0;
}

int tree_build(Run *run, const Call *call, Value *ret_value)
{
    bool as_hashes = str_is(call_argument(call, 1).string, "hash_tree");
    Hash *root = NEW(run, Hash);
    *ret_value = value_hash(root);
    FOR_EACH (entry, call->arguments.items[0].array) {
        const Array *path = entry->array->items[0].array;
        Value branch, *place = ret_value;
        TRY(copy_branch(run, entry->array->items[1], as_hashes && path->count, &branch));
        FOR_EACH (key, path)
            TRY(find_place(run, *place, *key, &place));
        if (path->count) {
            *place = branch;
            continue;
        }
        if (branch.kind != VALUE_ARRAY && branch.kind != VALUE_HASH)
            return error_set(run, NO_POS, "the root of a tree must be an Array or a Hash");
        Iterable items = iterable_of(run, branch);
        for (size_t i = 0; i < items.count; i++)
            hash_set(run, root, iterable_entry(run, &items, i).key, iterable_entry(run, &items, i).value);
    }
    return 0;
}

const Function tree_functions[] = {
    {"tree_each",
     "Variant[Array, Hash] $tree, Struct[{container_type => Optional[Type[Variant[Array, Hash, Object]]], "
     "include_root => Optional[Boolean], include_containers => Optional[Boolean], "
     "include_values => Optional[Boolean], include_refs => Optional[Boolean], "
     "order => Optional[Enum[depth_first, breadth_first]]}] $options = {}",
     call_tree_each, BLOCK_OPTIONAL},
    {0},
};
