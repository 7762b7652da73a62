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

/* The context of an Interpolation. */
typedef struct Session {
    Hiera *hiera;
    HieraReadList *reads; /* Or NULL. */
} Session;

/* One key on its way through the data. */
typedef struct Search {
    Hiera *hiera;
    Interpolation *interpolation;
    Str key;
    Strategy strategy;
    SourcePos first_pos, last_pos; /* Of the key, where it was found. */
} Search;

static int merge_in(Run *run, const Search *search, Merger *merger, Value value)
{
    if (merger_add(run, merger, value) < 0)
        return error_wrap(run, search->last_pos, "cannot merge '%.*s'", STR_ARG(search->key));
    return 0;
}

static int search_file(Run *run, Search *search, const Level *level, DataFile *file, Merger *merger)
{
    YamlPair pair;
    int found = data_file_find(run, level, file, search->key, &pair);
    if (found <= 0)
        return found;

    const Session *session = search->interpolation->context;
    if (session->reads && !str_is(search->key, OPTIONS_KEY))
        vec_push(run, session->reads, (HieraRead){search->key, pair.key->pos});
    Value value;
    TRY(interpolate_data(run, search->interpolation, pair.value, &value));
    if (file->file.secret && pair.value->interpolates)
        data_add_secrets(run, value);
    search->last_pos = pair.key->pos;
    if (!search->first_pos.source)
        search->first_pos = pair.key->pos;
    return merge_in(run, search, merger, value);
}

static int search_level(Run *run, Search *search, Level *level, Merger *outer)
{
    DataFileList files;
    TRY(data_files_of_level(run, &search->hiera->files, level, search->interpolation, &files));
    Merger merger = {&search->strategy, files.count};
    for (size_t i = 0; i < files.count && !merger_is_done(&merger); i++)
        TRY(search_file(run, search, level, files.items[i], &merger));
    return merger.found ? merge_in(run, search, outer, merger.value) : 0;
}

static int search_levels(Run *run, Search *search, const LevelList *levels, Merger *outer)
{
    Merger merger = {&search->strategy, levels->count};
    for (size_t i = 0; i < levels->count && !merger_is_done(&merger) && !merger_is_done(outer); i++)
        TRY(search_level(run, search, &levels->items[i], &merger));
    return merger.found ? merge_in(run, search, outer, merger.value) : 0;
}

static const Value *request_value(const Search *search)
{
    const Hash *data = search->hiera->options.request_data;
    return data ? hash_get(data, value_string(search->key)) : NULL;
}

/* Searches either the usual hierarchies, or only the module's default one. 1, 0 or -1. */
static int search_layers(Run *run, Search *search, const Layer *module, bool defaults, Value *ret_value)
{
    Merger merger = {&search->strategy, defaults ? 1 : LAYER_COUNT};
    if (!defaults) {
        if (request_value(search))
            TRY(merge_in(run, search, &merger, *request_value(search)));
        TRY(search_levels(run, search, &search->hiera->site.hierarchy.levels, &merger));
        TRY(search_levels(run, search, &search->hiera->environment.hierarchy.levels, &merger));
    }
    if (module)
        TRY(search_levels(run, search,
                          defaults ? &module->hierarchy.default_levels : &module->hierarchy.levels, &merger));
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

static int load_options(Run *run, const Search *outer, const Layer *module, bool defaults,
                        const LookupOptions **ret_options)
{
    Search search = {outer->hiera, outer->interpolation, STR(OPTIONS_KEY), {MERGE_HASH}};
    Resolving link = {.name = search.key};
    Value all = UNDEF;
    TRY(interpolation_enter(run, search.interpolation, &link));
    int found = search_layers(run, &search, module, defaults, &all);
    interpolation_leave(search.interpolation);
    TRY(found);
    return index_options(run, all, search.first_pos, ret_options);
}

/* What `lookup_options` says of one key. */
typedef struct KeyOptions {
    Value merge, convert_to;
    SourcePos pos;
} KeyOptions;

static int options_for_key(Run *run, const Search *search, Layer *module, bool defaults,
                           KeyOptions *ret_options)
{
    Layer *owner = module ? module : &search->hiera->site;
    const LookupOptions **cached = defaults ? &owner->default_options : &owner->options;
    const LookupOptions *options = *cached;
    if (!options)
        TRY(load_options(run, search, module, defaults, &options));
    *cached = options;

    SourcePos pos = options->pos;
    const Value *entry = hash_get(options->by_key, value_string(search->key));
    for (size_t i = 0; (!entry || entry->kind == VALUE_UNDEF) && i < options->patterns.count; i++) {
        const HashEntry *pattern = options->patterns.items[i];
        int matches = regex_matches(run, pattern->key.string, search->key, NULL);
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
                         STR_ARG(search->key));
    }
    *ret_options = (KeyOptions){merge ? *merge : UNDEF, convert_to ? *convert_to : UNDEF, pos};
    return 0;
}

static int choose_strategy(Run *run, Search *search, Value merge, const KeyOptions *options)
{
    if (merge.kind != VALUE_UNDEF)
        return strategy_parse(run, merge, &search->strategy);
    if (strategy_parse(run, options->merge, &search->strategy) < 0)
        return error_wrap(run, options->pos, "in the " OPTIONS_KEY " of '%.*s'", STR_ARG(search->key));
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

static void add_candidate(Run *run, const Search *search, HieraExplanation *explanation,
                          HieraCandidate candidate)
{
    candidate.used = candidate.found;
    if (search->strategy.kind == MERGE_FIRST)
        FOR_EACH (higher, &explanation->candidates)
            candidate.used &= !higher->found;
    vec_push(run, &explanation->candidates, candidate);
}

static int explain_levels(Run *run, const Search *search, const Layer *layer, const LevelList *levels,
                          HieraExplanation *explanation)
{
    FOR_EACH (level, levels) {
        DataFileList files;
        TRY(data_files_of_level(run, &search->hiera->files, level, search->interpolation, &files));
        FOR_EACH (entry, &files) {
            const HieraFile *file = &(*entry)->file;
            int exists = data_file_read(run, *entry);
            TRY(exists);
            YamlPair pair;
            int found = data_file_find(run, level, *entry, search->key, &pair);
            TRY(found);
            add_candidate(run, search, explanation,
                          (HieraCandidate){.layer = layer->name,
                                           .level = level->name,
                                           .path = file->path,
                                           .exists = exists,
                                           .found = found,
                                           .secret = file->secret,
                                           .pos = found ? pair.key->pos : NO_POS,
                                           .value = found ? pair.value->value : UNDEF});
        }
    }
    return 0;
}

static int explain(Run *run, const Search *search, const Layer *module, bool defaults,
                   HieraExplanation *explanation)
{
    const Hiera *hiera = search->hiera;
    explanation->strategy = strategy_name(&search->strategy);
    if (defaults)
        return explain_levels(run, search, module, &module->hierarchy.default_levels, explanation);
    if (request_value(search))
        add_candidate(run, search, explanation,
                      (HieraCandidate){"request", "request", "the request", true, true,
                                       .value = *request_value(search)});
    TRY(explain_levels(run, search, &hiera->site, &hiera->site.hierarchy.levels, explanation));
    TRY(explain_levels(run, search, &hiera->environment, &hiera->environment.hierarchy.levels, explanation));
    return module ? explain_levels(run, search, module, &module->hierarchy.levels, explanation) : 0;
}

/* One pass: over the usual hierarchies, or over the module's default one. 1, 0 or -1. */
static int find_dotted(Run *run, Search *search, const HieraQuery *query, const DottedKey *key, Layer *module,
                       bool defaults, Value *ret_value)
{
    KeyOptions options;
    Value merge = defaults ? UNDEF : query->merge, root;
    TRY(options_for_key(run, search, module, defaults, &options));
    TRY(choose_strategy(run, search, merge, &options));
    if (query->explanation) {
        query->explanation->strategy_from_options =
            merge.kind == VALUE_UNDEF && options.merge.kind != VALUE_UNDEF;
        TRY(explain(run, search, module, defaults, query->explanation));
    }
    int found = search_layers(run, search, module, defaults, &root);
    if (found <= 0)
        return found;
    found = dotted_key_dig(run, key, root, ret_value);
    return found < 0 ? error_place(run, search->first_pos) : found;
}

static int find(Run *run, Interpolation *interpolation, const HieraQuery *query, HieraAnswer *ret_answer)
{
    DottedKey key;
    Layer *module;
    TRY(dotted_key_parse(run, query->key, &key));
    if (str_is(key.root, OPTIONS_KEY))
        return 0;
    const Session *session = interpolation->context;
    Search search = {session->hiera, interpolation, key.root};
    TRY(layer_of_key(run, search.hiera, key.root, &module));

    Value value;
    int found = find_dotted(run, &search, query, &key, module, false, &value);
    if (found == 0 && module && module->hierarchy.default_levels.count > 0)
        found = find_dotted(run, &search, query, &key, module, true, &value);
    if (found <= 0)
        return found;

    KeyOptions options;
    TRY(options_for_key(run, &search, module, false, &options));
    if (options.convert_to.kind != VALUE_UNDEF && convert(run, options.convert_to, &value) < 0)
        return error_wrap(run, search.first_pos, "cannot convert '%.*s' as " OPTIONS_KEY " asks",
                          STR_ARG(key.text));
    *ret_answer = (HieraAnswer){value, search.first_pos};
    return 1;
}

static int find_guarded(Run *run, Interpolation *interpolation, const HieraQuery *query,
                        HieraAnswer *ret_answer)
{
    Resolving link = {.name = query->key};
    TRY(interpolation_enter(run, interpolation, &link));
    int found = find(run, interpolation, query, ret_answer);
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

int hiera_lookup(Run *run, Hiera *hiera, const HieraQuery *query, HieraAnswer *ret_answer)
{
    hiera->was_asked = true;
    Interpolation interpolation = {query->variables, hiera->options.facts, find_nested,
                                   &(Session){hiera, query->reads}};
    return find_guarded(run, &interpolation, query, ret_answer);
}

int hiera_interpolate(Run *run, Hiera *hiera, Variables variables, const YamlNode *scalar,
                      HieraReadList *reads, Value *ret_value)
{
    Interpolation interpolation = {variables, hiera->options.facts, find_nested, &(Session){hiera, reads}};
    return interpolate_step(run, &interpolation, scalar->text, ret_value) < 0 ? error_place(run, scalar->pos)
                                                                              : 0;
}
