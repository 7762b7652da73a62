/* Finds a key through the layers, their levels and the levels' files. */
#include "hiera/layers.h"
#include "hiera/merge.h"
#include "lang/convert.h"
#include "lang/dotted_key.h"
#include "lang/format.h"
#include "lang/regex.h"

#define OPTIONS_KEY "lookup_options"
/* The request, the site, the environment and a module. */
#define LAYER_COUNT 4

typedef struct LookupOptions {
    const Hash *by_key;
    VEC(const HashEntry *) patterns;
    SourcePos pos;
} LookupOptions;

/* Which hierarchies are searched. */
typedef enum Reach { REACH_ALL, REACH_SITE, REACH_MODULE, REACH_MODULE_DEFAULTS } Reach;

/* One key on its way through the data. */
typedef struct Search {
    Session *session;
    Interpolation *interpolation;
    DottedKey key;
    Layer *module; /* The key's; or NULL. */
    Strategy strategy;
    HieraExplanation *explanation; /* If set, places are listed here and nothing is merged. */
    bool met_empty_options;
    SourcePos first_pos, last_pos; /* Of the key, where it was found. */
} Search;

static bool is_for_options(const Search *search)
{
    return str_is(search->key.root, OPTIONS_KEY);
}

static int merge_in(Run *run, const Search *search, Merger *merger, Value value)
{
    if (merger_add(run, merger, value) < 0)
        return error_wrap(run, search->last_pos, "cannot merge '%.*s'", STR_ARG(search->key.root));
    return 0;
}

static void add_candidate(Run *run, const Search *search, HieraCandidate candidate)
{
    candidate.used = candidate.found;
    if (search->strategy.kind == MERGE_FIRST)
        FOR_EACH (higher, &search->explanation->candidates)
            candidate.used &= !higher->found;
    vec_push(run, &search->explanation->candidates, candidate);
}

static int explain_file(Run *run, const Search *search, const Layer *layer, const Level *level,
                        DataFile *file)
{
    DataEntry entry = {0};
    int found = data_file_find(run, file, search->interpolation, &search->key, &entry);
    TRY(found);
    add_candidate(run, search,
                  (HieraCandidate){.layer = layer->name,
                                   .level = level->name,
                                   .path = file->file.path,
                                   .exists = file->state == DATA_FILE_READ,
                                   .found = found,
                                   .secret = file->file.secret || entry.is_encrypted,
                                   .is_computed = level->backend->is_function,
                                   .pos = entry.pos,
                                   .value = entry.value,
                                   .notes = file->function.notes});
    file->function.notes = (StrList){0};
    return 0;
}

static int search_file(Run *run, Search *search, DataFile *file, Merger *merger)
{
    DataEntry entry;
    int found = data_file_find(run, file, search->interpolation, &search->key, &entry);
    if (found <= 0)
        return found;

    HieraReadList *reads = search->session->query->reads;
    if (reads && !is_for_options(search))
        vec_push(run, reads, (HieraRead){search->key.root, entry.pos});
    Value value;
    TRY(data_file_evaluate(run, file, search->interpolation, &entry, &value));
    if (value.kind == VALUE_UNDEF && is_for_options(search)) {
        search->met_empty_options = true;
        return 0;
    }
    search->last_pos = entry.pos;
    if (!search->first_pos.source)
        search->first_pos = entry.pos;
    return merge_in(run, search, merger, value);
}

/* The level that an argument of hiera() puts above a version 3 backend's own. */
static Level *extra_level(Run *run, const Level *level, StrList patterns)
{
    Level *extended = NEW(run, Level);
    *extended = *level;
    extended->fixed_files = NULL;
    extended->patterns = (StrList){0};
    FOR_EACH (pattern, &patterns)
        vec_push(run, &extended->patterns, *pattern);
    FOR_EACH (pattern, &level->patterns)
        vec_push(run, &extended->patterns, *pattern);
    return extended;
}

static int search_level(Run *run, Search *search, const Layer *layer, Level *level, Merger *outer)
{
    StrList extra = search->session->query->extra_levels;
    if (layer->hierarchy.version == 3 && extra.count > 0 && !is_for_options(search))
        level = extra_level(run, level, extra);
    DataFileList files;
    TRY(data_files_of_level(run, &search->session->hiera->files, level, search->interpolation, &files));
    Merger merger = {outer->strategy, files.count};
    for (size_t i = 0; i < files.count && !merger_is_done(&merger); i++)
        TRY(search->explanation ? explain_file(run, search, layer, level, files.items[i])
                                : search_file(run, search, files.items[i], &merger));
    return merger.found ? merge_in(run, search, outer, merger.value) : 0;
}

static int search_levels(Run *run, Search *search, const Layer *layer, const LevelList *levels, Merger *outer)
{
    Value hash_merge = layer->hierarchy.hash_merge;
    Strategy strategy = search->strategy;
    if (hash_merge.kind != VALUE_UNDEF && search->session->query->is_version_3 &&
        strategy.kind == MERGE_HASH && !is_for_options(search) &&
        strategy_parse(run, hash_merge, &strategy) < 0)
        return error_wrap(run, NO_POS, "in the ':deep_merge_options:' of hiera.yaml");
    Merger merger = {&strategy, levels->count};
    for (size_t i = 0; i < levels->count && !merger_is_done(&merger) && !merger_is_done(outer); i++)
        TRY(search_level(run, search, layer, &levels->items[i], &merger));
    return merger.found ? merge_in(run, search, outer, merger.value) : 0;
}

static int get_version_3_variable(Run *run, void *context, Str name, Value *ret_value)
{
    const HieraQuery *query = context;
    Variables others = query->variables;
    if (str_is(name, "calling_class"))
        *ret_value = value_string(query->calling_class);
    else if (str_is(name, "calling_class_path"))
        *ret_value = value_string(str_replace(run, query->calling_class, STR("::"), STR("/")));
    else if (str_is(name, "calling_module"))
        *ret_value = value_string(query->calling_module);
    else
        return others.get ? others.get(run, others.context, name, ret_value) : 0;
    return 1;
}

/* Version 3 has more variables, and what its data looks up may see less. */
static int search_layer(Run *run, Search *search, const Layer *layer, const LevelList *levels, Merger *outer)
{
    Session *session = search->session;
    Variables outer_variables = search->interpolation->variables;
    bool was_site_only = session->site_only, is_version_3 = layer->hierarchy.version == 3;
    search->interpolation->variables = is_version_3
                                           ? (Variables){get_version_3_variable, (void *)session->query}
                                           : session->query->variables;
    session->site_only |= is_version_3 && layers_hide_from_version_3(session->hiera);
    int result = search_levels(run, search, layer, levels, outer);
    search->interpolation->variables = outer_variables;
    session->site_only = was_site_only;
    return result;
}

static int search_request(Run *run, const Search *search, Merger *merger)
{
    const Hash *data = search->session->hiera->options.request_data;
    const Value *value = data ? hash_get(data, value_string(search->key.root)) : NULL;
    if (!value || !search->explanation)
        return value ? merge_in(run, search, merger, *value) : 0;
    add_candidate(run, search,
                  (HieraCandidate){"request", "request", "the request", true, true, .value = *value});
    return 0;
}

/* 1, 0 or -1. */
static int search_layers(Run *run, Search *search, Reach reach, Value *ret_value)
{
    const Hiera *hiera = search->session->hiera;
    const Layer *module = reach == REACH_SITE ? NULL : search->module;
    bool has_site = reach == REACH_ALL || reach == REACH_SITE;
    Merger merger = {&search->strategy,
                     reach == REACH_ALL || (has_site && hiera->options.request_data) ? LAYER_COUNT : 1};
    if (has_site) {
        TRY(search_request(run, search, &merger));
        TRY(search_layer(run, search, &hiera->site, &hiera->site.hierarchy.levels, &merger));
    }
    if (reach == REACH_ALL)
        TRY(search_layer(run, search, &hiera->environment, &hiera->environment.hierarchy.levels, &merger));
    if (module)
        TRY(search_layer(run, search, module,
                         reach == REACH_MODULE_DEFAULTS ? &module->hierarchy.default_levels
                                                        : &module->hierarchy.levels,
                         &merger));
    if (merger.found)
        *ret_value = merger.value;
    return merger.found;
}

static int index_options(Run *run, Value all, SourcePos pos, const LookupOptions **ret_options)
{
    if (all.kind != VALUE_UNDEF && all.kind != VALUE_HASH)
        return error_set(run, pos, "'" OPTIONS_KEY "' must be a map");
    LookupOptions *options = NEW(run, LookupOptions);
    options->by_key = all.kind == VALUE_HASH ? all.hash : NEW(run, Hash);
    options->pos = pos;
    FOR_EACH (entry, options->by_key)
        if (entry->key.kind == VALUE_STRING && str_starts_with(entry->key.string, STR("^")))
            vec_push(run, &options->patterns, entry);
    *ret_options = options;
    return 0;
}

/* The `lookup_options` within that reach. The query's overrides and defaults have no say in them. */
static int search_options(Run *run, Search *search, const Layer *owner, Reach reach, Value *all)
{
    Interpolation *interpolation = search->interpolation;
    Resolving link = {.name = str_format(run, OPTIONS_KEY " (%s)", owner->name)};
    TRY(interpolation_enter(run, interpolation, &link));
    interpolation->overrides = interpolation->defaults = NULL;
    int found = search_layers(run, search, reach, all);
    interpolation->overrides = search->session->query->overrides;
    interpolation->defaults = search->session->query->defaults;
    interpolation_leave(interpolation);
    return found;
}

/* Those for a key of `module`, which may be NULL. The environment's layer keeps the site's with its own. */
static int load_options(Run *run, const Search *outer, Layer *module, Reach reach,
                        const LookupOptions **ret_options)
{
    Hiera *hiera = outer->session->hiera;
    Layer *owner = reach == REACH_SITE ? &hiera->site : module ?: &hiera->environment;
    const LookupOptions **cached = reach == REACH_MODULE_DEFAULTS ? &owner->default_options : &owner->options;
    if (*cached) {
        *ret_options = *cached;
        return 0;
    }

    Search search = {.session = outer->session,
                     .interpolation = outer->interpolation,
                     .key = {.text = STR(OPTIONS_KEY), .root = STR(OPTIONS_KEY)},
                     .module = module,
                     .strategy = {MERGE_HASH}};
    const LookupOptions *above = NULL;
    Value all = UNDEF;
    if (module && reach == REACH_ALL)
        TRY(load_options(run, outer, NULL, REACH_ALL, &above));
    TRY(search_options(run, &search, owner, above ? REACH_MODULE : reach, &all));
    if (above && all.kind == VALUE_HASH) {
        Merger merger = {&search.strategy, .found = true, .value = value_hash(above->by_key)};
        TRY(merge_in(run, &search, &merger, all));
        all = merger.value;
    }
    /* In Puppet, a module's empty `lookup_options:` also takes the site's away from that module's keys. */
    if (above && all.kind == VALUE_UNDEF && !search.met_empty_options)
        *cached = above;
    else
        TRY(index_options(run, all, above && above->pos.source ? above->pos : search.first_pos, cached));
    *ret_options = *cached;
    return 0;
}

/* What `lookup_options` says of one key. */
typedef struct KeyOptions {
    Value merge, convert_to;
    SourcePos pos;
} KeyOptions;

static int options_for_key(Run *run, const Search *search, Reach reach, KeyOptions *ret_options)
{
    const LookupOptions *options;
    TRY(load_options(run, search, search->module, reach, &options));

    SourcePos pos = options->pos;
    const Value *entry = hash_get(options->by_key, value_string(search->key.root));
    for (size_t i = 0; (!entry || entry->kind == VALUE_UNDEF) && i < options->patterns.count; i++) {
        const HashEntry *pattern = options->patterns.items[i];
        int matches = regex_matches(run, pattern->key.string, search->key.root, NULL);
        if (matches < 0)
            return error_place(run, pos);
        entry = matches ? &pattern->value : NULL;
    }
    const Value *merge = NULL, *convert_to = NULL;
    if (entry && entry->kind == VALUE_HASH) {
        merge = hash_get_text(entry->hash, "merge");
        convert_to = hash_get_text(entry->hash, "convert_to");
    } else if (entry && entry->kind != VALUE_UNDEF) {
        return error_set(run, pos, "the " OPTIONS_KEY " of '%.*s' must be a map, such as {merge: deep}",
                         STR_ARG(search->key.root));
    }
    *ret_options = (KeyOptions){merge ? *merge : UNDEF, convert_to ? *convert_to : UNDEF, pos};
    return 0;
}

static int choose_strategy(Run *run, Search *search, Value merge, const KeyOptions *options)
{
    if (merge.kind != VALUE_UNDEF)
        return strategy_parse(run, merge, &search->strategy);
    if (strategy_parse(run, options->merge, &search->strategy) < 0)
        return error_wrap(run, options->pos, "in the " OPTIONS_KEY " of '%.*s'", STR_ARG(search->key.root));
    return 0;
}

/* `convert_to` is a type, or a list of a type and further arguments for `new`. */
static int convert(Run *run, Value convert_to, Value *value)
{
    bool is_list = convert_to.kind == VALUE_ARRAY && convert_to.array->count > 0;
    Value name = is_list ? convert_to.array->items[0] : convert_to;
    if (name.kind != VALUE_STRING)
        return error_set(run, NO_POS, "convert_to must name a type, and is %s",
                         format_for_message(run, name));
    Array *arguments = NEW(run, Array);
    vec_push(run, arguments, *value);
    for (size_t i = 1; is_list && i < convert_to.array->count; i++)
        vec_push(run, arguments, convert_to.array->items[i]);
    const DataType *type;
    TRY(datatype_parse(run, name.string, NULL, &type));
    return convert_new(run, type, arguments, value);
}

/* One pass: over the usual hierarchies, or over the module's default one. 1, 0 or -1. */
static int find_dotted(Run *run, Search *search, const HieraQuery *query, Reach reach, Value *ret_value)
{
    KeyOptions options;
    Value merge = reach == REACH_MODULE_DEFAULTS ? UNDEF : query->merge, root;
    TRY(options_for_key(run, search, reach, &options));
    TRY(choose_strategy(run, search, merge, &options));
    if (query->explanation) {
        Search listing = *search;
        listing.explanation = query->explanation;
        query->explanation->strategy = strategy_name(&search->strategy);
        query->explanation->strategy_from_options =
            merge.kind == VALUE_UNDEF && options.merge.kind != VALUE_UNDEF;
        TRY(search_layers(run, &listing, reach, &root));
    }
    int found = search_layers(run, search, reach, &root);
    if (found <= 0)
        return found;
    found = dotted_key_dig(run, &search->key, root, ret_value);
    return found < 0 ? error_place(run, search->first_pos) : found;
}

static int find(Run *run, Interpolation *interpolation, const HieraQuery *query, HieraAnswer *ret_answer)
{
    Session *session = interpolation->context;
    Search search = {.session = session, .interpolation = interpolation};
    TRY(dotted_key_parse(run, query->key, &search.key));
    if (is_for_options(&search))
        return 0;
    Reach reach = session->site_only ? REACH_SITE : REACH_ALL;
    if (reach == REACH_ALL)
        TRY(layer_of_key(run, session->hiera, search.key.root, &search.module));

    Value value;
    int found = find_dotted(run, &search, query, reach, &value);
    if (found == 0 && search.module && search.module->hierarchy.default_levels.count > 0)
        found = find_dotted(run, &search, query, REACH_MODULE_DEFAULTS, &value);
    if (found <= 0)
        return found;

    KeyOptions options;
    TRY(options_for_key(run, &search, reach, &options));
    bool is_ciphertext = session->met_encrypted && session->query->leaves_encrypted;
    if (options.convert_to.kind != VALUE_UNDEF && !is_ciphertext &&
        convert(run, options.convert_to, &value) < 0)
        return error_wrap(run, search.first_pos, "cannot convert '%.*s' as " OPTIONS_KEY " asks",
                          STR_ARG(search.key.text));
    *ret_answer = (HieraAnswer){value, search.first_pos};
    return 1;
}

static int find_guarded(Run *run, Interpolation *interpolation, const HieraQuery *query,
                        HieraAnswer *ret_answer)
{
    Hiera *hiera = ((Session *)interpolation->context)->hiera;
    const Interpolation *outer = hiera->asking;
    Resolving link = {.name = query->key};
    TRY(interpolation_enter(run, interpolation, &link));
    hiera->asking = interpolation;
    int found = find(run, interpolation, query, ret_answer);
    hiera->asking = outer;
    if (!map_has(&hiera->asked_keys, query->key))
        map_set(run, &hiera->asked_keys, str_copy(run, query->key), found != 0 ? hiera : NULL);
    interpolation_leave(interpolation);
    return found;
}

static int find_nested(Run *run, Interpolation *interpolation, Str key, Value *ret_value)
{
    HieraAnswer answer;
    int found = find_guarded(run, interpolation, &(HieraQuery){.key = key}, &answer);
    if (found > 0)
        *ret_value = answer.value;
    return found;
}

/* A backend function may call lookup(). That goes on with the chain of the lookup that called the function,
 * so that a cycle is seen. */
static Interpolation begin(Session *session)
{
    const Hiera *hiera = session->hiera;
    return (Interpolation){.variables = session->query->variables,
                           .facts = hiera->options.facts,
                           .lookup = find_nested,
                           .context = session,
                           .resolving = hiera->asking ? hiera->asking->resolving : NULL,
                           .overrides = session->query->overrides,
                           .defaults = session->query->defaults};
}

int hiera_lookup(Run *run, Hiera *hiera, const HieraQuery *query, HieraAnswer *ret_answer)
{
    Session session = {.hiera = hiera,
                       .query = query,
                       .site_only = query->is_version_3 && layers_hide_from_version_3(hiera)};
    Interpolation interpolation = begin(&session);
    hiera->was_asked = true;
    int found = find_guarded(run, &interpolation, query, ret_answer);
    if (query->explanation)
        query->explanation->is_decrypted = session.met_encrypted;
    return found;
}

int hiera_interpolate(Run *run, Hiera *hiera, Variables variables, const YamlNode *scalar,
                      HieraReadList *reads, Value *ret_value)
{
    Session session = {.hiera = hiera, .query = &(HieraQuery){.variables = variables, .reads = reads}};
    Interpolation interpolation = begin(&session);
    return interpolate_step(run, &interpolation, scalar->text, ret_value) < 0 ? error_place(run, scalar->pos)
                                                                              : 0;
}
