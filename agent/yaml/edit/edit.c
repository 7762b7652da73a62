/* An edit reads the file into an outline, follows the key (route.c), and replaces as few bytes as it can
 * (splice.c). Then it reads the result, and compares that with the old outline.
 *
 * What must stay true: no text leaves here unless it has passed that comparison. So a layout that the
 * splicing gets wrong costs a refusal, and never data. */
#include "yaml/edit/edit.h"

#include "base/secrets.h"
#include "yaml/edit/meaning.h"
#include "yaml/edit/recent.h"
#include "yaml/edit/route.h"
#include "yaml/edit/splice.h"

typedef enum Action { ACTION_REPLACE, ACTION_ADD, ACTION_REMOVE } Action;

/* One change of the data, at route.parts[route.depth]. */
typedef struct Operation {
    const Outline *outline;
    Route route;
    Action action;
    Value value; /* What replaces that part; or a list or a map with the one entry that is added to it. */
} Operation;

int data_get(Run *run, const Source *source, Str text, const DataKey *key, Value *ret_value)
{
    Outline outline;
    Route route;
    TRY(recent_outline(run, source, key->format, text, NULL, &outline));
    TRY(route_find(&outline, key, &route));
    if (route.is_whole)
        TRY(meaning_of(&outline, route.parts[route.depth], ret_value));
    return route.is_whole;
}

/* The value inside the parents that the file lacks. Only the number 0 can start a list. */
static Value nest(Run *run, const DataKey *key, const Route *route, Value value)
{
    for (size_t i = key->segments.count; i-- > route->depth;) {
        Value segment = key->segments.items[i];
        const Part *parent = i == route->depth ? route->parts[i] : NULL;
        if (parent && part_is_collection(parent) ? parent->kind == PART_LIST
                                                 : value_identical(segment, value_integer(0))) {
            Array *list = NEW(run, Array);
            vec_push(run, list, value);
            value = value_array(list);
        } else {
            Hash *map = NEW(run, Hash);
            hash_set(run, map,
                     key->format == DATA_JSON ? value_string(data_key_segment(run, key, i)) : segment, value);
            value = value_hash(map);
        }
    }
    return value;
}

static void splice_addition(Splicer *splicer, const Route *route, Value addition)
{
    const Outline *outline = splicer->outline;
    const Part *part = route->parts[route->depth];
    bool is_in_block = route->depth == 0 || route->parts[route->depth - 1]->style == STYLE_BLOCK;
    if (part->style == STYLE_BLOCK)
        block_add(splicer, part, addition);
    else if (outline->format == DATA_YAML && is_in_block && part->end - part->body == strlen("{}") &&
             outline_starts_line(outline, part->body))
        block_fill(splicer, part, addition);
    else
        flow_add(splicer, part, addition);
}

static Str splice(const Operation *operation, bool is_wary)
{
    const Route *route = &operation->route;
    const Part *parent = route->depth > 0 ? route->parts[route->depth - 1] : NULL;
    const Entry *entry = parent ? route->entries[route->depth - 1] : NULL;
    Splicer splicer = splicer_new(operation->outline, route->parts, route->depth + 1, is_wary);
    if (operation->action == ACTION_ADD)
        splice_addition(&splicer, route, operation->value);
    else if (!parent)
        (operation->outline->format == DATA_JSON ? flow_fill : block_fill)(&splicer, route->parts[0],
                                                                           operation->value);
    else if (operation->action == ACTION_REMOVE)
        (parent->style == STYLE_BLOCK ? block_remove : flow_remove)(&splicer, parent, entry);
    else
        (parent->style == STYLE_BLOCK ? block_replace : flow_replace)(&splicer, entry, operation->value);
    return splicer_finish(&splicer);
}

/* The comparison. Aliases go by name: no anchor that one of them names is ever changed. */

static bool same_entry(const Entry *a, const Entry *b);

static bool same_head(const Part *a, const Part *b)
{
    return a->kind == b->kind && str_equal(a->anchor, b->anchor) && str_equal(a->tag, b->tag);
}

static bool same_part(const Part *a, const Part *b)
{
    if (!a || !b)
        return a == b;
    bool same = same_head(a, b) && a->style == b->style && str_equal(a->text, b->text) &&
                a->entries.count == b->entries.count &&
                (a->kind != PART_ALIAS || str_equal(a->target->anchor, b->target->anchor));
    for (size_t i = 0; same && i < a->entries.count; i++)
        same = same_entry(&a->entries.items[i], &b->entries.items[i]);
    return same;
}

static bool same_entry(const Entry *a, const Entry *b)
{
    return same_part(a->key, b->key) && same_part(a->value, b->value);
}

static bool means(const Outline *outline, const Part *part, Value value)
{
    Value found;
    return meaning_of(outline, part, &found) == 0 && meaning_equal(outline->run, found, value);
}

/* Whether `longer` is `shorter` with one more entry, at `index`. */
static bool same_but_one(const Part *shorter, const Part *longer, size_t index)
{
    bool same = same_head(shorter, longer) && longer->entries.count == shorter->entries.count + 1;
    for (size_t i = 0; same && i < shorter->entries.count; i++)
        same = same_entry(&shorter->entries.items[i], &longer->entries.items[i + (i >= index)]);
    return same;
}

static bool has_addition(const Outline *after, const Part *old, const Part *new, Value addition)
{
    size_t index = old->entries.count;
    if (index > 0 && old->kind == PART_MAP && !same_but_one(old, new, index))
        index--;
    if (!same_but_one(old, new, index))
        return false;
    Part alone = {.kind = new->kind, .entries = {.items = &new->entries.items[index], .count = 1}};
    return means(after, &alone, addition);
}

static bool is_faithful(const Operation *operation, const Outline *after)
{
    const Route *route = &operation->route;
    const Part *new = after->root;
    for (size_t depth = 0; depth < route->depth; depth++) {
        const Part *old = route->parts[depth];
        size_t index = (size_t)(route->entries[depth] - old->entries.items);
        if (operation->action == ACTION_REMOVE && depth + 1 == route->depth)
            return same_but_one(new, old, index);
        bool same = same_head(old, new) && old->entries.count == new->entries.count;
        for (size_t i = 0; same && i < old->entries.count; i++)
            same = i == index ? same_part(old->entries.items[i].key, new->entries.items[i].key)
                              : same_entry(&old->entries.items[i], &new->entries.items[i]);
        if (!same)
            return false;
        new = new->entries.items[index].value;
    }
    if (operation->action == ACTION_ADD)
        return has_addition(after, route->parts[route->depth], new, operation->value);
    return means(after, new, operation->value);
}

/* Also that the key leads to what was written, or the next run would write it again. */
static bool reads_back(const Operation *operation, const DataKey *key, const Value *value, Str text)
{
    AUTO_RUN Run scratch = {0};
    const Outline *before = operation->outline;
    Outline after;
    Route route;
    return recent_outline(&scratch, before->source, key->format, text, before, &after) == 0 &&
           is_faithful(operation, &after) && route_find(&after, key, &route) == 0 &&
           (value ? route.is_whole && means(&after, route.parts[route.depth], *value) : !route.is_whole);
}

static int carry_out(const Operation *operation, const DataKey *key, const Value *value, Str file,
                     Str *ret_text)
{
    const Outline *outline = operation->outline;
    Str mark = str_slice(file, 0, file.len - outline->text.len);
    for (int is_wary = 0; is_wary <= 1; is_wary++) {
        Str text = str_concat(outline->run, mark, splice(operation, is_wary));
        if (text.len > YAML_SIZE_MAX)
            return error_set(outline->run, (SourcePos){.source = outline->source},
                             "the file would be larger than %zu MiB", YAML_SIZE_MAX / MIB);
        if (reads_back(operation, key, value, text)) {
            *ret_text = text;
            return 0;
        }
    }
    return outline_refuse(outline, operation->route.parts[operation->route.depth]->start,
                          "as the file is laid out here, the edit would not read back with only that key "
                          "changed");
}

/* `old_value` is set if the file has the key. */
static int edit_in(Run *run, const Source *source, const DataKey *key, const Value *value, DataEdit *edit,
                   Value *old_value)
{
    Outline outline;
    Operation operation = {.outline = &outline};
    const Route *route = &operation.route;
    TRY(recent_outline(run, source, key->format, edit->text, NULL, &outline));
    TRY(route_find(&outline, key, &operation.route));
    const Part *last = route->parts[route->depth];
    edit->had_key = route->is_whole;
    if (route->is_whole)
        TRY(meaning_of(&outline, last, old_value));
    edit->changes = value ? !route->is_whole || !meaning_equal(run, *old_value, *value) : route->is_whole;
    if (!edit->changes)
        return 0;

    TRY(route_check_change(&outline, key, route, !value));
    operation.action = !value                                         ? ACTION_REMOVE
                       : !route->is_whole && part_is_collection(last) ? ACTION_ADD
                                                                      : ACTION_REPLACE;
    operation.value = value ? nest(run, key, route, *value) : UNDEF;
    return carry_out(&operation, key, value, edit->text, &edit->text);
}

int data_edit(Run *run, const Source *source, Str text, const DataKey *key, const Value *value,
              DataEdit *ret_edit)
{
    /* Hundreds of steps may edit one file, and none keeps its outlines. */
    AUTO_RUN Run scratch = {0};
    DataEdit edit = {.text = text};
    Value old_value = UNDEF;
    if (edit_in(&scratch, source, key, value, &edit, &old_value) < 0)
        return error_set(run, error_pos(scratch.error), "%s", error_message(&scratch, scratch.error).ptr);
    if (edit.changes) {
        edit.text = str_copy(run, edit.text);
        edit.old_value = str_copy(run, data_show(&scratch, key->format, old_value));
        edit.old_was_secret = data_holds_secret(run, old_value);
    }
    *ret_edit = edit;
    return 0;
}

Str data_show(Run *run, DataFormat format, Value value)
{
    Buf out = {.run = run};
    Layout layout = layout_default(format);
    render_flow(&out, &layout, value);
    return buf_str(&out);
}

bool data_holds_secret(const Run *run, Value value)
{
    bool holds =
        (value.kind == VALUE_STRING || value.kind == VALUE_BINARY) && secrets_found_in(run, value.string);
    if (value.kind == VALUE_ARRAY)
        FOR_EACH (item, value.array)
            holds = holds || data_holds_secret(run, *item);
    if (value.kind == VALUE_HASH)
        FOR_EACH (entry, value.hash)
            holds = holds || data_holds_secret(run, entry->key) || data_holds_secret(run, entry->value);
    return holds;
}
