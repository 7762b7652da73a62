#include "wire/target.h"
#include "wire/field.h"

#define TARGET_FIELD_COUNT 3

typedef struct Selector {
    Str key, value;
    bool negated;
} Selector;

static bool parse_selector(Str text, Selector *selector)
{
    bool has_sign = str_cut(text, STR("="), &selector->key, &selector->value);
    selector->negated = str_ends_with(selector->key, STR("!"));
    selector->key = str_trim(str_slice(selector->key, 0, selector->key.len - selector->negated));
    selector->value = str_trim(selector->value);
    return has_sign && selector->key.len && !str_starts_with(selector->value, STR("="));
}

int target_check_selector(Run *run, Str selector)
{
    Selector parsed;
    if (!parse_selector(selector, &parsed))
        return error_set(run, NO_POS, "the selector '%.*s' is neither key=value nor key!=value",
                         STR_ARG(selector));
    return 0;
}

static bool selector_matches(Str text, const StrList *labels)
{
    Selector selector;
    if (!parse_selector(text, &selector))
        return false;
    FOR_EACH (label, labels) {
        Str key, value;
        str_cut(*label, STR("="), &key, &value);
        if (str_equal(str_trim(key), selector.key) && str_equal(str_trim(value), selector.value))
            return !selector.negated;
    }
    return selector.negated;
}

bool target_names_host(Str entry, const HostConfig *host)
{
    return str_is(entry, host->name) || (host->uuid && str_equal_fold(entry, str_from(host->uuid)));
}

bool target_matches(const Target *target, const HostConfig *host)
{
    bool has_personality = !target->personalities.count, is_named = !target->hosts.count;
    FOR_EACH (personality, &target->personalities)
        has_personality |= str_list_has(&host->personalities, *personality);
    FOR_EACH (entry, &target->hosts)
        is_named |= target_names_host(*entry, host);
    FOR_EACH (selector, &target->selectors)
        if (!selector_matches(*selector, &host->labels))
            return false;
    return has_personality && is_named;
}

const char *target_text(Run *run, const Target *target)
{
    StrList parts = {0};
    if (target->personalities.count)
        vec_push(run, &parts,
                 str_concat(run, STR("personality "), str_join(run, &target->personalities, STR(" or "))));
    if (target->hosts.count)
        vec_push(run, &parts, str_concat(run, STR("host "), str_join(run, &target->hosts, STR(" or "))));
    FOR_EACH (selector, &target->selectors)
        vec_push(run, &parts, *selector);
    return parts.count ? str_join(run, &parts, STR(", ")).ptr : "every host";
}

json_t *target_to_json(Run *run, const Target *target)
{
    return json_pack("{s:o, s:o, s:o}", "personalities", json_from_str_list(run, &target->personalities),
                     "hosts", json_from_str_list(run, &target->hosts), "selectors",
                     json_from_str_list(run, &target->selectors));
}

int target_from_json(Run *run, const json_t *json, Target *ret_target)
{
    Target target;
    TRY(field_strings(run, json, "personalities", &target.personalities));
    TRY(field_strings(run, json, "hosts", &target.hosts));
    TRY(field_strings(run, json, "selectors", &target.selectors));
    /* To pass over a condition that a newer sender added would widen the target. */
    if (json_object_size(json) != TARGET_FIELD_COUNT)
        return error_set(run, NO_POS, "its target has a condition that this version does not know");
    FOR_EACH (selector, &target.selectors)
        TRY(target_check_selector(run, *selector));
    *ret_target = target;
    return 0;
}
