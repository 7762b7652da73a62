#include "starlingx/shadow/catalogs.h"
#include "base/buf.h"
#include "base/log.h"
#include "base/secrets.h"

typedef struct Entry {
    const json_t *json;
    StrList containers;
} Entry;

typedef struct Comparison {
    Run *run;
    ShadowRecord *record;
    Map puppet, agent, second; /* From a label to its Entry, in the catalog's order. */
    Map varying;
} Comparison;

static Map index_catalog(Run *run, const json_t *catalog)
{
    Map entries = {0};
    const json_t *item;
    size_t index;
    json_array_foreach (json_object_get(catalog, "resources"), index, item) {
        Entry *entry = NEW(run, Entry);
        entry->json = item;
        Str type = json_str(json_object_get(item, "type")), title = json_str(json_object_get(item, "title"));
        map_set(run, &entries,
                str_concat(run, str_concat(run, type, STR("[")), str_concat(run, title, STR("]"))), entry);
    }
    json_array_foreach (json_object_get(catalog, "edges"), index, item) {
        Entry *entry = map_get(&entries, json_str(json_object_get(item, "target")));
        if (entry)
            vec_push(run, &entry->containers, json_str(json_object_get(item, "source")));
    }
    return entries;
}

static Str join_set(Run *run, StrList names)
{
    StrList distinct = {0};
    str_list_sort(&names);
    FOR_EACH (name, &names)
        if (name == names.items || !str_equal(name[-1], *name))
            vec_push(run, &distinct, *name);
    return str_join(run, &distinct, STR(", "));
}

Str shadow_set_text(Run *run, const json_t *list)
{
    StrList names = {0};
    for (size_t i = 0; i < json_array_size(list); i++)
        vec_push(run, &names, json_str(json_array_get(list, i)));
    return join_set(run, names);
}

/* Jansson has bounded the depth. */
static void learn_secrets(Run *run, json_t *value, bool is_secret)
{
    if (json_is_string(value) && is_secret)
        secrets_add(run, json_str(value));
    for (size_t i = 0; i < json_array_size(value); i++)
        learn_secrets(run, json_array_get(value, i), is_secret);
    if (str_is(json_str(json_object_get(value, "__ptype")), "Sensitive")) {
        learn_secrets(run, json_object_get(value, "__pvalue"), true);
        return;
    }
    for (void *each = json_object_iter(value); each; each = json_object_iter_next(value, each))
        learn_secrets(run, json_object_iter_value(each), is_secret);
}

static void learn_secrets_of(Run *run, const Entry *entry)
{
    json_t *parameters = json_object_get(entry->json, "parameters"), *name;
    size_t index;
    learn_secrets(run, parameters, false);
    json_array_foreach (json_object_get(entry->json, "sensitive_parameters"), index, name)
        learn_secrets(run, json_object_get(parameters, str_c(run, json_str(name))), true);
}

static void add(const Comparison *comparison, Doubt doubt, Str label, Str detail)
{
    shadow_record_add(comparison->run, comparison->record,
                      (Finding){.doubt = doubt, .part = STR("catalog"), .subject = label, .detail = detail});
}

/* As text, so that hashes in another order differ. */
static bool is_same(Run *run, const json_t *a, const json_t *b)
{
    if (!a || !b || json_is_string(a))
        return a == b || json_equal(a, b);
    return str_equal(json_to_str(run, a, JSON_COMPACT), json_to_str(run, b, JSON_COMPACT));
}

static const char *kind_text(const json_t *value)
{
    if (!value)
        return "none";
    static const char *const kinds[] = {
        [JSON_OBJECT] = "a hash",      [JSON_ARRAY] = "an array", [JSON_STRING] = "a string",
        [JSON_INTEGER] = "an integer", [JSON_REAL] = "a float",   [JSON_TRUE] = "a boolean",
        [JSON_FALSE] = "a boolean",    [JSON_NULL] = "undef",
    };
    return kinds[json_typeof(value)];
}

static StrList lines_of(Run *run, const json_t *value)
{
    return str_split(run, json_is_string(value) ? json_str(value) : json_to_str(run, value, JSON_INDENT(1)),
                     STR("\n"));
}

/* The first line, from 1, that Puppet has otherwise although it is the same in the agent's two compiles. Or
 * 0. So a time in a file's header excuses nothing below it. */
static size_t first_steady_difference(Run *run, const json_t *puppet, const json_t *agent,
                                      const json_t *second)
{
    StrList theirs = lines_of(run, puppet), ours = lines_of(run, agent), again = lines_of(run, second);
    size_t common = MIN_OF(theirs.count, ours.count);
    for (size_t i = 0; i < common && i < again.count; i++) {
        bool is_steady = str_equal(ours.items[i], again.items[i]);
        if (is_steady && !str_equal(ours.items[i], theirs.items[i]))
            return i + 1;
        if (!is_steady && ours.count != again.count)
            return 0;
    }
    return theirs.count != ours.count && ours.count == again.count ? common + 1 : 0;
}

static const json_t *parameter(const Entry *entry, const char *name)
{
    return json_object_get(json_object_get(entry->json, "parameters"), name);
}

static void compare_parameter(Comparison *comparison, Str label, const char *name)
{
    Run *run = comparison->run;
    const Entry *again = map_get(&comparison->second, label);
    const json_t *theirs = parameter(map_get(&comparison->puppet, label), name),
                 *ours = parameter(map_get(&comparison->agent, label), name),
                 *second = again ? parameter(again, name) : ours;
    bool varies = !is_same(run, ours, second);
    if (varies)
        map_set(run, &comparison->varying, label, NULL);
    if (is_same(run, theirs, ours))
        return;

    bool same_kind = theirs && ours && str_is(str_from(kind_text(theirs)), kind_text(ours));
    size_t line = same_kind && second ? first_steady_difference(run, theirs, ours, second) : 0;
    if (varies && line == 0 && (same_kind || !second || !ours))
        add(comparison, DOUBT_VARIES, label, str_format(run, "'%s' is new at each compile", name));
    else if (!same_kind)
        add(comparison, DOUBT_NONE, label,
            str_format(run, "for '%s' Puppet has %s, and the agent %s", name, kind_text(theirs),
                       kind_text(ours)));
    else if (json_is_string(ours) && line > 1)
        add(comparison, DOUBT_NONE, label,
            str_format(run, "'%s' has another value, from line %zu", name, line));
    else
        add(comparison, DOUBT_NONE, label, str_format(run, "'%s' has another value", name));
}

/* Of a resource's tags, containers and the like, which the second compile may excuse as well. */
static void compare_names(const Comparison *comparison, Str label, const char *what, const Str sets[3])
{
    if (!str_equal(sets[0], sets[1]))
        add(comparison, str_equal(sets[1], sets[2]) ? DOUBT_NONE : DOUBT_VARIES, label,
            str_format(comparison->run, "its %s are others", what));
}

static void compare_resource(Comparison *comparison, Str label)
{
    Run *run = comparison->run;
    const Entry *theirs = map_get(&comparison->puppet, label), *ours = map_get(&comparison->agent, label);
    const char *name;
    json_t *value;
    json_object_foreach (json_object_get(theirs->json, "parameters"), name, value)
        compare_parameter(comparison, label, name);
    json_object_foreach (json_object_get(ours->json, "parameters"), name, value)
        if (!parameter(theirs, name))
            compare_parameter(comparison, label, name);

    const Entry *sides[] = {theirs, ours, map_get(&comparison->second, label) ?: ours};
    Str tags[COUNT_OF(sides)], sensitive[COUNT_OF(sides)], containers[COUNT_OF(sides)];
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        tags[i] = shadow_set_text(run, json_object_get(sides[i]->json, "tags"));
        sensitive[i] = shadow_set_text(run, json_object_get(sides[i]->json, "sensitive_parameters"));
        containers[i] = join_set(run, sides[i]->containers);
    }
    compare_names(comparison, label, "tags", tags);
    compare_names(comparison, label, "Sensitive attributes", sensitive);
    compare_names(comparison, label, "containers", containers);
}

static Str type_of(const MapEntry *entry)
{
    return json_str(json_object_get(((const Entry *)entry->value)->json, "type"));
}

/* A title that is new at each compile is in no other catalog. Each of the agent's excuses one resource of its
 * type that only Puppet has. */
static void compare_titles(Comparison *comparison)
{
    Run *run = comparison->run;
    Map excuses = {0};
    FOR_EACH (entry, &comparison->agent) {
        if (map_has(&comparison->puppet, entry->key))
            continue;
        if (map_has(&comparison->second, entry->key)) {
            add(comparison, DOUBT_NONE, entry->key, STR("only the agent has it"));
            continue;
        }
        size_t *count = map_get(&excuses, type_of(entry)) ?: NEW(run, size_t);
        ++*count;
        map_set(run, &excuses, type_of(entry), count);
        map_set(run, &comparison->varying, entry->key, NULL);
    }
    FOR_EACH (entry, &comparison->puppet) {
        if (map_has(&comparison->agent, entry->key))
            continue;
        size_t *count = map_get(&excuses, type_of(entry));
        if (count && *count) {
            --*count;
            map_set(run, &comparison->varying, entry->key, NULL);
        } else {
            add(comparison, DOUBT_NONE, entry->key, STR("only Puppet has it"));
        }
    }
    /* Such a title may be a random secret, so it is not recorded. */
    FOR_EACH (type, &excuses)
        add(comparison, DOUBT_VARIES, type->key, STR("a title is new at each compile"));
}

/* Steps with no relationship are taken in this order. */
static void compare_order(const Comparison *comparison)
{
    const MapEntry *ours = comparison->agent.items;
    FOR_EACH (theirs, &comparison->puppet) {
        if (!map_has(&comparison->agent, theirs->key))
            continue;
        while (!map_has(&comparison->puppet, ours->key))
            ours++;
        if (!str_equal(theirs->key, ours->key)) {
            add(comparison, DOUBT_NONE, theirs->key,
                str_format(comparison->run, "the agent declares it after %s, and Puppet before",
                           str_c(comparison->run, log_mask(comparison->run, ours->key))));
            return;
        }
        ours++;
    }
}

Map shadow_compare_catalogs(Run *run, const json_t *puppet, const json_t *agent, ShadowRecord *record)
{
    const json_t *first = json_object_get(agent, "catalog"),
                 *second = json_object_get(agent, "second_catalog"), *label;
    Comparison comparison = {.run = run,
                             .record = record,
                             .puppet = index_catalog(run, puppet),
                             .agent = index_catalog(run, first),
                             .second = index_catalog(run, second ?: first)};
    FOR_EACH (entry, &comparison.puppet)
        learn_secrets_of(run, entry->value);
    compare_titles(&comparison);
    FOR_EACH (entry, &comparison.puppet)
        if (map_has(&comparison.agent, entry->key))
            compare_resource(&comparison, entry->key);
    compare_order(&comparison);

    size_t index;
    json_array_foreach (json_object_get(agent, "declared"), index, label)
        if (!map_has(&comparison.agent, json_str(label)))
            map_set(run, &comparison.varying, json_str(label), NULL);
    return comparison.varying;
}
