#include "base/span.h"
#include "facts/core.h"

#include "base/dialect.h"
#include "base/log.h"
#include "yaml/yaml.h"

#include <fnmatch.h>
#include <string.h>

typedef struct Group {
    const char *names; /* Shell patterns, separated by spaces. */
    void (*resolve)(const Gathering *gathering);
} Group;

static const Group groups[] = {
    {"os osfamily operatingsystem* architecture hardwaremodel lsb*dist* selinux selinux_*", facts_resolve_os},
    {"kernel kernelrelease kernelversion kernelmajversion fips_enabled filesystems", facts_resolve_kernel},
    {"personality subfunction is_*_subfunction", facts_resolve_platform},
    {"hostname domain fqdn", facts_resolve_host_name},
    {"networking interfaces ipaddress* macaddress* netmask* network network6 network_* network6_* mtu_* "
     "scope6* dhcp_servers",
     facts_resolve_networking},
    {"processors processorcount physicalprocessorcount processor[0-9]* hardwareisa",
     facts_resolve_processors},
    {"memory memorysize* memoryfree* swapsize* swapfree*", facts_resolve_memory},
    {"dmi bios_* board* chassis* manufacturer productname serialnumber uuid", facts_resolve_dmi},
    {"virtual is_virtual", facts_resolve_virtual},
    {"disks blockdevices blockdevice_*", facts_resolve_disks},
    {"partitions", facts_resolve_partitions},
    {"mountpoints", facts_resolve_mounts},
    {"identity id gid path", facts_resolve_identity},
    {"system_uptime uptime uptime_* load_averages timezone", facts_resolve_clock},
    {"ssh ssh*key sshfp_*", facts_resolve_ssh},
    {"puppetversion facterversion clientcert clientversion clientnoop", facts_resolve_agent},
    {"ruby rubyversion rubyplatform rubysitedir", facts_resolve_ruby},
    {"augeas augeasversion", facts_resolve_augeas},
};

/* Every other core fact is a legacy one. */
static const char current_names[] =
    "augeas clientcert clientnoop clientversion disks dmi facterversion filesystems fips_enabled identity "
    "is_controller_subfunction is_lowlatency_subfunction is_storage_subfunction is_virtual "
    "is_worker_subfunction kernel kernelmajversion kernelrelease kernelversion load_averages memory "
    "mountpoints networking os partitions path personality processors puppetversion ruby ssh subfunction "
    "system_uptime "
    "timezone virtual";

struct Facts {
    Run *run; /* Its owner, on which it resolves what it lends. */
    FactsOptions options;
    CustomFacts custom;
    const Hash *external; /* NULL until read. With options.file, all that there is. */
    const Error *broken;  /* Why a file in facts.d was passed over. */
    Hash core;
    bool resolved[COUNT_OF(groups)];
    Map answers;  /* From a name to its Value, which is undef if there is no such fact. */
    Map refusals; /* From a name to the Error. */
    const Hash *all, *shown;
    const Value *stand_in; /* For a missing `personality`; or NULL. */
    MissedKeys *missed;    /* Of `shown`. NULL unless a fact may be unknown. */
};

/* A map of facts, or one with them under `values`, as Puppet saves them. */
static int read_facts_file(Run *run, const char *path, const Hash **ret_facts)
{
    const YamlNode *root;
    bool json = str_ends_with(str_from(path), STR(".json"));
    int found = (json ? yaml_read_json_file : yaml_read_file)(run, &(YamlFile){.path = path}, &root);
    if (found == 0)
        return error_set(run, NO_POS, "the facts file '%s' does not exist", path);
    TRY(found);
    TRY(yaml_expect(run, root, YAML_KIND_MAP, "a facts file"));
    const YamlNode *values = yaml_get(root, "values");
    *ret_facts =
        (values && values->kind == YAML_KIND_MAP && yaml_get(root, "name") ? values : root)->value.hash;
    return 0;
}

int facts_open(Run *run, const FactsOptions *options, Facts **ret_facts)
{
    Facts *facts = NEW(run, Facts);
    facts->run = run;
    facts->options = *options;
    if (options->file)
        TRY(read_facts_file(run, options->file, &facts->external));
    *ret_facts = facts;
    return 0;
}

void facts_set_custom(Facts *facts, CustomFacts custom)
{
    if (!facts->options.file)
        facts->custom = custom;
}

void facts_stand_in_for_personality(Facts *facts)
{
    facts->stand_in = hash_get_text(facts->options.this_host, "personality");
    facts->shown = NULL;
}

Facts *facts_anew(Run *run, const Facts *facts)
{
    Facts *fresh = NEW(run, Facts);
    *fresh = (Facts){.run = run,
                     .options = facts->options,
                     .custom = facts->custom,
                     .stand_in = facts->stand_in,
                     .external = facts->options.file ? facts->external : NULL};
    return fresh;
}

/* A template may change a fact's array or hash, so each borrower needs its own. */
static Value copy_of(Run *run, Value value)
{
    if (value.kind == VALUE_ARRAY) {
        Array *items = NEW(run, Array);
        FOR_EACH (item, value.array)
            vec_push(run, items, copy_of(run, *item));
        return value_array(items);
    }
    if (value.kind == VALUE_HASH) {
        Hash *entries = NEW(run, Hash);
        FOR_EACH (entry, value.hash)
            hash_set(run, entries, copy_of(run, entry->key), copy_of(run, entry->value));
        return value_hash(entries);
    }
    return value.kind == VALUE_SENSITIVE ? value_sensitive(run, copy_of(run, *value.sensitive)) : value;
}

static int take_over_error(Run *run, const Facts *lender)
{
    run->error = error_take(lender->run);
    return -1;
}

static int find(Run *run, Facts *facts, Str name, Value *ret_value);

static int get_lent(Run *run, void *context, Str name, Value *ret_value)
{
    Facts *lender = context;
    int found = find(lender->run, lender, name, ret_value);
    if (found > 0)
        *ret_value = copy_of(run, *ret_value);
    return found < 0 ? take_over_error(run, lender) : found;
}

static int list_lent(Run *run, void *context, bool roughly, StrList *names)
{
    Facts *lender = context;
    StrList own = {0};
    int unlisted = lender->custom.list(lender->run, lender->custom.context, roughly, &own);
    if (unlisted < 0)
        return take_over_error(run, lender);
    FOR_EACH (name, &own)
        vec_push(run, names, *name);
    return unlisted;
}

static bool overrides_lent(UNUSED Run *run, void *context, Str name)
{
    const Facts *lender = context;
    return lender->custom.overrides(lender->run, lender->custom.context, name);
}

CustomFacts facts_lend(Facts *lender)
{
    return (CustomFacts){get_lent, list_lent, overrides_lent, lender};
}

static int read_external(Run *run, Facts *facts)
{
    if (facts->external)
        return 0;
    Hash *external = NEW(run, Hash);
    TRY(facts_read_external(run, &facts->options, external, &facts->broken));
    facts->external = external;
    return 0;
}

static const Hash *pinned[COUNT_OF(groups)];

void facts_pin_surroundings(Run *run)
{
    for (size_t i = 0; i < COUNT_OF(groups); i++) {
        if (groups[i].resolve != facts_resolve_networking && groups[i].resolve != facts_resolve_mounts &&
            groups[i].resolve != facts_resolve_virtual)
            continue;
        Hash *facts = NEW(run, Hash);
        groups[i].resolve(&(Gathering){run, &(FactsOptions){0}, facts});
        pinned[i] = facts;
    }
}

static void resolve_group(Run *run, Facts *facts, size_t index)
{
    if (facts->resolved[index] || facts->options.file)
        return;
    facts->resolved[index] = true;
    if (!pinned[index]) {
        Str names = str_from(groups[index].names);
        SPAN(.kind = SPAN_BUILT_IN_FACT, .name = str_next_field(&names));
        groups[index].resolve(&(Gathering){run, &facts->options, &facts->core});
        return;
    }
    FOR_EACH (fact, pinned[index])
        hash_set(run, &facts->core, fact->key, fact->value);
}

static const Value *core_fact(Run *run, Facts *facts, Str name)
{
    const char *text = str_c(run, name);
    for (size_t i = 0; i < COUNT_OF(groups); i++)
        for (Str rest = str_from(groups[i].names), pattern;
             !facts->resolved[i] && str_next_word(&rest, &pattern);)
            if (pattern.ptr[0] == text[0] && fnmatch(str_c(run, pattern), text, 0) == 0)
                resolve_group(run, facts, i);
    return hash_get(&facts->core, value_string(name));
}

bool facts_is_legacy(Run *run, Facts *facts, Str name)
{
    for (Str rest = str_from(current_names), word; str_next_word(&rest, &word);)
        if (str_equal(word, name))
            return false;
    return !(facts->external && hash_get(facts->external, value_string(name))) && core_fact(run, facts, name);
}

static int give(const Value *value, Value *ret_value)
{
    if (!value || value->kind == VALUE_UNDEF)
        return 0;
    *ret_value = *value;
    return 1;
}

int facts_get_built_in(Run *run, Facts *facts, Str name, Value *ret_value)
{
    TRY(read_external(run, facts));
    const Value *external = hash_get(facts->external, value_string(name));
    return give(external ? external : core_fact(run, facts, name), ret_value);
}

static int resolve(Run *run, Facts *facts, Str name, Value *ret_value)
{
    const CustomFacts *custom = &facts->custom;
    int found = facts_get_built_in(run, facts, name, ret_value);
    if (found < 0 || !custom->get || hash_get(facts->external, value_string(name)))
        return found;
    if (found && !(custom->overrides && custom->overrides(run, custom->context, name)))
        return found;
    int custom_found = custom->get(run, custom->context, name, ret_value);
    return custom_found != 0 ? custom_found : found;
}

static int find(Run *run, Facts *facts, Str name, Value *ret_value)
{
    Value *answer = map_get(&facts->answers, name);
    if (answer)
        return give(answer, ret_value);
    const Error *refusal = map_get(&facts->refusals, name);
    if (refusal) {
        run->error = refusal;
        return -1;
    }
    answer = NEW(run, Value);
    if (resolve(run, facts, name, answer) < 0) {
        if (run->error->unsupported)
            map_set(run, &facts->refusals, str_copy(run, name), run->error);
        return -1;
    }
    map_set(run, &facts->answers, str_copy(run, name), answer);
    return give(answer, ret_value);
}

int facts_get(Run *run, Facts *facts, Str name, Value *ret_value)
{
    int found = find(run, facts, name, ret_value);
    /* Callers try a name with dots as a whole before they take it apart. */
    if (found != 0 || !facts->broken || str_contains(name, STR(".")))
        return found;
    run->error = facts->broken;
    return error_wrap(run, NO_POS, "nothing gives the fact '%.*s', and a file that might is broken",
                      STR_ARG(name));
}

bool facts_blames_broken_file(const Facts *facts, const Error *error)
{
    while (error && error != facts->broken)
        error = error->cause;
    return error != NULL;
}

static void add_names(Run *run, const Hash *hash, StrList *names)
{
    FOR_EACH (entry, hash)
        if (entry->key.kind == VALUE_STRING)
            vec_push(run, names, entry->key.string);
}

/* `roughly` allows names that turn out to be no facts, where that spares work. Gives as CustomFacts.list. */
static int list_names(Run *run, Facts *facts, bool roughly, StrList *ret_names)
{
    const CustomFacts *custom = &facts->custom;
    StrList names = {0};
    TRY(read_external(run, facts));
    add_names(run, facts->external, &names);
    for (size_t i = 0; i < COUNT_OF(groups); i++) {
        if (!roughly || strpbrk(groups[i].names, "*?["))
            resolve_group(run, facts, i);
        else
            for (Str rest = str_from(groups[i].names), name; str_next_word(&rest, &name);)
                vec_push(run, &names, name);
    }
    add_names(run, &facts->core, &names);
    int unlisted = custom->list ? custom->list(run, custom->context, roughly, &names) : 0;
    TRY(unlisted);
    str_list_sort(&names);
    *ret_names = names;
    return unlisted;
}

int facts_names(Run *run, Facts *facts, StrList *ret_names)
{
    TRY(list_names(run, facts, true, ret_names));
    if (facts->stand_in)
        vec_push(run, ret_names, STR("personality"));
    return 0;
}

static int gather_all(Run *run, Facts *facts, const Hash **ret_all)
{
    StrList names;
    int unlisted = list_names(run, facts, false, &names);
    TRY(unlisted);

    Hash *all = NEW(run, Hash);
    FOR_EACH (name, &names) {
        Value value;
        int found = find(run, facts, *name, &value);
        /* Beside a broken file, a module's fact fails if it asks for one that nothing gives. */
        if (found < 0 && !run->error->unsupported && !facts->broken)
            return -1;
        if (found < 0)
            log_warning(run, "leaving out the fact '%.*s': %s", STR_ARG(*name),
                        error_message(run, error_take(run)).ptr);
        if (found > 0)
            hash_set(run, all, value_string(*name), value);
    }
    if (unlisted || facts->broken || facts->refusals.count > 0) {
        facts->missed = NEW(run, MissedKeys);
        facts->missed->run = run;
    }
    *ret_all = all;
    return 0;
}

int facts_all(Run *run, Facts *facts, const Hash **ret_all)
{
    if (!facts->all && facts->options.file)
        facts->all = facts->external;
    if (!facts->all)
        TRY(gather_all(run, facts, &facts->all));
    *ret_all = facts->all;
    return 0;
}

bool facts_is_hidden(Run *run, Facts *facts, Str name)
{
    const CustomFacts *custom = &facts->custom;
    return facts->options.hides_legacy && facts_is_legacy(run, facts, name) &&
           !(custom->overrides && custom->overrides(run, custom->context, name));
}

static void note_host_is_named(const Facts *facts)
{
    if (facts->options.names_host)
        *facts->options.names_host = true;
}

int facts_get_shown(Run *run, Facts *facts, Str name, Value *ret_value)
{
    TRY(read_external(run, facts));
    int found = facts_is_hidden(run, facts, name) ? 0 : facts_get(run, facts, name, ret_value);
    bool stands_in = found == 0 && facts->stand_in && str_is(name, "personality");
    if (stands_in || str_is(name, "clientcert"))
        note_host_is_named(facts);
    return stands_in ? give(facts->stand_in, ret_value) : found;
}

int facts_all_shown(Run *run, Facts *facts, const Hash **ret_all)
{
    if (!facts->shown) {
        const Hash *all;
        Hash *shown = NEW(run, Hash);
        TRY(facts_all(run, facts, &all));
        FOR_EACH (fact, all)
            if (fact->key.kind != VALUE_STRING || !facts_is_hidden(run, facts, fact->key.string))
                hash_set(run, shown, fact->key, fact->value);
        Value personality;
        bool is_unknown = facts->broken || map_has(&facts->refusals, STR("personality"));
        if (!is_unknown && !hash_get_text(shown, "personality") && give(facts->stand_in, &personality))
            hash_set_text(run, shown, "personality", personality);
        shown->missed = facts->missed;
        facts->shown = shown;
    }
    *ret_all = facts->shown;
    return 0;
}

int facts_check_missed(Run *run, Facts *facts)
{
    for (size_t i = 0; facts->missed && i < facts->missed->keys.count; i++) {
        Str name = facts->missed->keys.items[i].key.string;
        if (facts_get_shown(run, facts, name, &(Value){0}) < 0)
            return error_wrap(run, NO_POS, "$facts['%.*s'] was read", STR_ARG(name));
    }
    return 0;
}

int facts_trusted(Run *run, Facts *facts, Value *ret_value)
{
    Value certname = UNDEF;
    if (facts->options.file)
        TRY(facts_get_built_in(run, facts, STR("clientcert"), &certname));
    if (certname.kind != VALUE_STRING)
        certname = value_string(facts_certname(run, &facts->options));
    Str host, domain;
    str_cut(certname.string, STR("."), &host, &domain);

    Hash *trusted = NEW(run, Hash);
    hash_set_text(run, trusted, "authenticated", value_text("local"));
    hash_set_text(run, trusted, "certname", certname);
    hash_set_text(run, trusted, "extensions", value_hash(NEW(run, Hash)));
    hash_set_text(run, trusted, "hostname", value_string(host));
    hash_set_text(run, trusted, "domain", fact_text(domain));
    if (dialect_has(run, DIALECT_TRUSTED_EXTERNAL))
        hash_set_text(run, trusted, "external", value_hash(NEW(run, Hash)));
    *ret_value = value_hash(trusted);
    return 0;
}

static int get_by_name(Run *run, void *facts, Str name, Value *ret_value)
{
    return facts_get_shown(run, facts, name, ret_value);
}

Variables facts_by_name(Facts *facts)
{
    return (Variables){get_by_name, facts};
}

/* Modules' Ruby is not asked, since that could start it for every run. */
static int get_this_host(Run *run, Facts *facts, Str name, Value *ret_value)
{
    int found = facts_get_built_in(run, facts, name, ret_value);
    if (found != 0 || !facts->options.this_host)
        return found;
    note_host_is_named(facts);
    *ret_value = value_hash(facts->options.this_host);
    return 1;
}

static int get_in_top_scope(Run *run, void *facts, Str name, Value *ret_value)
{
    if (str_starts_with(name, STR("::")))
        name = str_skip(name, 2);
    if (str_is(name, "facts")) {
        const Hash *all;
        TRY(facts_all_shown(run, facts, &all));
        *ret_value = value_hash(all);
    } else if (str_is(name, "trusted")) {
        note_host_is_named(facts);
        TRY(facts_trusted(run, facts, ret_value));
    } else if (str_is(name, "this_host")) {
        return get_this_host(run, facts, name, ret_value);
    } else if (str_is(name, "environment")) {
        const char *environment = ((Facts *)facts)->options.environment;
        *ret_value = value_text(environment ? environment : "production");
    } else {
        return str_contains(name, STR("::")) ? 0 : facts_get_shown(run, facts, name, ret_value);
    }
    return 1;
}

Variables facts_top_scope(Facts *facts)
{
    return (Variables){get_in_top_scope, facts};
}
