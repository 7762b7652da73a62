#include "yaml/edit/route.h"

#include "yaml/edit/meaning.h"

/* A key is found by its text. Of `80` and `"80"`, the one of the segment's type is meant. */
static const Entry *find_own(const Part *map, Value segment, Str name)
{
    const Entry *found = NULL;
    FOR_EACH (entry, &map->entries) {
        const Part *key = part_resolve(entry->key);
        if (key->kind != PART_SCALAR || !str_equal(key->text, name) || part_is_merge_key(key))
            continue;
        if (!found || key->meaning.kind == segment.kind)
            found = entry;
    }
    return found;
}

typedef struct Search {
    Run *run;
    Value segment;
    Str name;
    Map seen; /* Maps may merge each other in a circle, or one map many times. */
} Search;

static bool is_new(Search *search, const Part *part)
{
    Str address = {.ptr = (const char *)&part, .len = sizeof(void *)};
    if (map_has(&search->seen, address))
        return false;
    map_set(search->run, &search->seen, str_copy(search->run, address), NULL);
    return true;
}

/* Among the maps that this one merges: 1, 0 or -1. */
static int find_merged(Search *search, const Part *map, const Entry **ret_entry, const Part **ret_merge)
{
    TRY(run_check_stack(search->run, NO_POS));
    FOR_EACH (entry, &map->entries) {
        if (!part_is_merge_key(entry->key) || !is_new(search, entry->key))
            continue;
        const Part *value = part_resolve(entry->value);
        PartList maps = {0};
        if (value->kind == PART_MAP || is_new(search, value))
            maps = meaning_merged_maps(search->run, value);
        FOR_EACH (merged, &maps) {
            if (!is_new(search, *merged))
                continue;
            const Entry *found = find_own(*merged, search->segment, search->name);
            if (!found)
                TRY(find_merged(search, *merged, &found, &(const Part *){0}));
            if (found) {
                *ret_entry = found;
                *ret_merge = entry->key;
                return 1;
            }
        }
    }
    return 0;
}

/* With `cluster.name: a` in the file, the key cluster.name must not quietly make a map `cluster`. */
static int refuse_dotted_name(const Outline *outline, const DataKey *key, size_t depth, const Part *map)
{
    Str name = data_key_segment(outline->run, key, depth);
    for (size_t i = depth + 1; key->is_dotted && i < key->segments.count; i++) {
        name = str_format(outline->run, "%.*s.%.*s", STR_ARG(name),
                          STR_ARG(data_key_segment(outline->run, key, i)));
        const Entry *entry = find_own(map, value_string(name), name);
        if (entry)
            return outline_refuse(outline, entry->start,
                                  "the file has the one name '%s' here; to mean it, write \"%s\" in the key "
                                  "with those quotes, and to mean nested maps, give the key as a list",
                                  name.ptr, name.ptr);
    }
    return 0;
}

/* Gives NULL if the part lacks the next segment. */
static int find_next(const Outline *outline, const DataKey *key, Route *route, const Entry **ret_entry)
{
    const Part *part = part_resolve(route->parts[route->depth]);
    Search search = {.run = outline->run,
                     .segment = key->segments.items[route->depth],
                     .name = data_key_segment(outline->run, key, route->depth)};
    const Entry *entry = NULL, *merged = NULL;
    route->merge = NULL;
    if (!route->detour && part != route->parts[route->depth])
        route->detour = route->parts[route->depth];
    if (part->kind == PART_LIST && search.segment.kind == VALUE_INTEGER &&
        (uint64_t)search.segment.integer < part->entries.count)
        entry = &part->entries.items[search.segment.integer];
    if (part->kind == PART_MAP) {
        entry = find_own(part, search.segment, search.name);
        TRY(find_merged(&search, part, &merged, &route->merge));
        if (!entry && merged && !route->detour)
            route->detour = route->merge;
        if (!entry && !merged)
            TRY(refuse_dotted_name(outline, key, route->depth, part));
    }
    *ret_entry = entry ? entry : merged;
    return 0;
}

int route_find(const Outline *outline, const DataKey *key, Route *ret_route)
{
    Route route = {.parts = {outline->root}};
    while (route.depth < MIN_OF(key->segments.count, (size_t)YAML_DEPTH_MAX)) {
        const Entry *entry;
        TRY(find_next(outline, key, &route, &entry));
        if (!entry)
            break;
        route.entries[route.depth++] = entry;
        route.parts[route.depth] = entry->value;
    }
    route.is_whole = route.depth == key->segments.count;
    *ret_route = route;
    return 0;
}

static int refuse_shared(const Outline *outline, const Part *part)
{
    if (!part->first_alias)
        return 0;
    return outline_refuse(outline, part->start,
                          "the alias on line %u shares the anchor &%.*s, and would change too",
                          outline_pos(outline, part->first_alias->start).line, STR_ARG(part->anchor));
}

static int refuse_shared_within(const Outline *outline, const Part *part)
{
    TRY(refuse_shared(outline, part));
    FOR_EACH (entry, &part->entries) {
        if (entry->key)
            TRY(refuse_shared_within(outline, entry->key));
        TRY(refuse_shared_within(outline, entry->value));
    }
    return 0;
}

static const char *name_at(const Outline *outline, const DataKey *key, size_t depth)
{
    return depth == 0 ? "the document"
                      : text_format(outline->run, "'%s'", data_key_text(outline->run, key, depth));
}

/* The rest of the key is to be made inside the route's last part. */
static int check_parent(const Outline *outline, const DataKey *key, const Route *route)
{
    const Part *parent = route->parts[route->depth];
    const char *name = name_at(outline, key, route->depth);
    Value segment = key->segments.items[route->depth];
    if (parent->kind == PART_SCALAR && parent->meaning.kind != VALUE_UNDEF)
        return outline_refuse(outline, parent->start, "%s is a scalar, not a map or a list", name);
    if (parent->kind == PART_LIST && segment.kind != VALUE_INTEGER)
        return outline_refuse(outline, parent->start,
                              "%s is a list, not a map; name an item by its number, from 0", name);
    if (parent->kind == PART_LIST && (uint64_t)segment.integer != parent->entries.count)
        return outline_refuse(outline, parent->start, "the list has no item %lld; its next item is %zu",
                              (long long)segment.integer, parent->entries.count);
    return 0;
}

static int check_removal(const Outline *outline, const Route *route)
{
    const Part *parent = route->parts[route->depth - 1];
    const Entry *entry = route->entries[route->depth - 1];
    if (route->merge)
        return outline_refuse(outline, route->merge->start, "this merge key '<<' would still supply it");
    if (parent->kind == PART_LIST && entry != &parent->entries.items[parent->entries.count - 1])
        return outline_refuse(outline, entry->start,
                              "the next item would take this one's number, and the next run would remove "
                              "that too; set the whole list instead");
    return entry->key ? refuse_shared_within(outline, entry->key) : 0;
}

int route_check_change(const Outline *outline, const DataKey *key, const Route *route, bool removes)
{
    const Part *detour = route->detour;
    if (detour && detour->kind == PART_ALIAS)
        return outline_refuse(
            outline, detour->start, "it is behind the alias *%.*s, whose anchor is on line %u",
            STR_ARG(detour->target->anchor), outline_pos(outline, detour->target->start).line);
    if (detour)
        return outline_refuse(outline, detour->start,
                              "it is behind this merge key '<<', which brings it in from another map");
    for (size_t i = 0; i <= route->depth; i++) {
        if (route->parts[i]->tag.len > 0)
            return outline_refuse(outline, route->parts[i]->start,
                                  "%s has a tag, so only its own program knows what it means",
                                  name_at(outline, key, i));
        TRY(refuse_shared(outline, route->parts[i]));
    }
    if (!route->is_whole)
        return check_parent(outline, key, route);
    TRY(refuse_shared_within(outline, route->parts[route->depth]));
    return removes ? check_removal(outline, route) : 0;
}
