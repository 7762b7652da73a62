/* agent lookup */
#include "base/log.h"
#include "base/secrets.h"
#include "base/suggest.h"
#include "catalog/site_doubts.h"
#include "cli/inputs.h"
#include "cli/print_value.h"
#include "facts/facts.h"
#include "hiera/hiera.h"
#include "hiera/merge.h"
#include "lang/format.h"

static const Option lookup_options[] = {
    {"explain", .help = "Show each file that was tried, and the line of each candidate."},
    {"merge", .value = "STRATEGY", .help = "first, unique, hash or deep, whatever lookup_options says."},
    {"knock-out-prefix", .value = "TEXT", .help = "In a deep merge, items that start so remove lower ones."},
    {"sort-merged-arrays", .help = "In a deep merge, sort arrays."},
    {"merge-hash-arrays", .help = "In a deep merge, merge arrays of hashes by position."},
    {"default", .value = "TEXT", .help = "Print this if the key is not found."},
    {0},
};

static Value read_merge(Run *run, const Args *args)
{
    Hash *merge = NEW(run, Hash);
    if (args_text(args, "knock-out-prefix"))
        hash_set_text(run, merge, "knockout_prefix", value_text(args_text(args, "knock-out-prefix")));
    if (args_flag(args, "sort-merged-arrays"))
        hash_set_text(run, merge, "sort_merged_arrays", value_boolean(true));
    if (args_flag(args, "merge-hash-arrays"))
        hash_set_text(run, merge, "merge_hash_arrays", value_boolean(true));
    if (merge->count == 0 && !args_text(args, "merge"))
        return UNDEF;
    hash_set_text(run, merge, "strategy",
                  value_text(args_text(args, "merge") ? args_text(args, "merge") : "deep"));
    return value_hash(merge);
}

static int refuse_key(Run *run, Site *site, Str key)
{
    HieraFileList files;
    Suggestion nearest = {.typed = key};
    TRY(hiera_files(run, site->hiera, facts_top_scope(site->facts), &files));
    FOR_EACH (file, &files)
        for (size_t i = 0; (*file)->root && i < (*file)->root->pairs.count; i++)
            if ((*file)->root->pairs.items[i].key->value.kind == VALUE_STRING)
                suggest_consider(&nearest, (*file)->root->pairs.items[i].key->value.string);
    return error_set(run, NO_POS, "the key '%.*s' is not in the hieradata%s", STR_ARG(key),
                     files.count == 0 ? "; no data file was found" : suggest_text(run, &nearest));
}

/* 1 or 0, with --default in place of 0; or -1. */
static int look_up(Run *run, const Args *args, Site *site, const HieraQuery *query, Value *ret_value)
{
    HieraAnswer answer = {value_text(args_text(args, "default"))};
    int found = hiera_lookup(run, site->hiera, query, &answer);
    TRY(found);
    if (!found && !args_text(args, "default"))
        return 0;
    *ret_value = value_unwrap(answer.value);
    return 1;
}

/* A secure file's candidate may lose, or hold more than a dotted key asks for, so it is not shown. Nor is a
 * function's that it has decrypted. */
static Value shown_value(Run *run, const HieraCandidate *candidate)
{
    Str text;
    bool is_secret = candidate->secret;
    if (candidate->is_computed && format_text(run, candidate->value, &text) == 0)
        is_secret |= secrets_found_in(run, text);
    return is_secret ? value_text(SECRET_MASK) : candidate->value;
}

static Value describe_candidate(Run *run, const HieraCandidate *candidate)
{
    Hash *described = NEW(run, Hash);
    hash_set_text(run, described, "layer", value_text(candidate->layer));
    hash_set_text(run, described, "level", value_text(candidate->level));
    hash_set_text(run, described, "file", value_text(candidate->path));
    hash_set_text(run, described, "exists", value_boolean(candidate->exists));
    hash_set_text(run, described, "found", value_boolean(candidate->found));
    hash_set_text(run, described, "used", value_boolean(candidate->used));
    if (candidate->found && !candidate->is_computed)
        hash_set_text(run, described, "line", value_integer(candidate->pos.line));
    if (candidate->found)
        hash_set_text(run, described, "value", shown_value(run, candidate));
    if (candidate->notes.count > 0) {
        Array *notes = NEW(run, Array);
        FOR_EACH (note, &candidate->notes)
            vec_push(run, notes, value_string(log_mask(run, *note)));
        hash_set_text(run, described, "notes", value_array(notes));
    }
    return value_hash(described);
}

static int explain_as_json(Run *run, const Args *args, const HieraQuery *query, const Value *value)
{
    Array *candidates = NEW(run, Array);
    FOR_EACH (candidate, &query->explanation->candidates)
        vec_push(run, candidates, describe_candidate(run, candidate));
    Hash *report = NEW(run, Hash);
    hash_set_text(run, report, "key", value_string(query->key));
    hash_set_text(run, report, "found", value_boolean(value != NULL));
    hash_set_text(run, report, "value", value ? *value : UNDEF);
    hash_set_text(run, report, "merge", value_text(query->explanation->strategy));
    hash_set_text(run, report, "candidates", value_array(candidates));
    return print_value(run, args, value_hash(report));
}

/* A function's value has no line. */
static const char *place_of(Run *run, const HieraCandidate *candidate)
{
    return candidate->is_computed ? candidate->path
                                  : text_format(run, "%s:%u", candidate->path, candidate->pos.line);
}

static int print_candidate(Run *run, const HieraCandidate *candidate)
{
    const char *text;
    if (candidate->found) {
        TRY(print_value_text(run, shown_value(run, candidate), &text));
        TRY(cli_print(run, "  %-8s %s: %s\n", candidate->used ? "used" : "hidden", place_of(run, candidate),
                      text));
    } else {
        TRY(cli_print(run, "  %-8s %s\n", candidate->exists ? "no key" : "no file", candidate->path));
    }
    FOR_EACH (note, &candidate->notes)
        TRY(cli_print(run, "  %-8s %s\n", "", log_clean(run, *note).ptr));
    return 0;
}

static int explain_as_text(Run *run, const HieraQuery *query, const Value *value)
{
    const HieraExplanation *explanation = query->explanation;
    const char *text;
    TRY(cli_print(run, "%s (merge: %s%s)\n", str_c(run, log_clean(run, query->key)), explanation->strategy,
                  explanation->strategy_from_options ? ", from lookup_options" : ""));
    FOR_EACH (candidate, &explanation->candidates)
        TRY(print_candidate(run, candidate));
    if (!value)
        return 0;
    TRY(print_value_text(run, *value, &text));
    return cli_print(run, "Value: %s\n", text);
}

static int explain(Run *run, const Args *args, Site *site, HieraQuery query)
{
    Value value;
    query.explanation = &(HieraExplanation){.strategy = "first"};
    int found = look_up(run, args, site, &query, &value);
    TRY(found);
    if (query.explanation->is_decrypted)
        value = value_text(SECRET_MASK);
    TRY(args_flag(args, "json") ? explain_as_json(run, args, &query, found ? &value : NULL)
                                : explain_as_text(run, &query, found ? &value : NULL));
    return found ? 0 : refuse_key(run, site, query.key);
}

static int print_values(Run *run, const Args *args, Site *site, HieraQuery query)
{
    Hash *values = NEW(run, Hash);
    FOR_EACH (key, &args->operands) {
        Value value;
        query.key = str_from(*key);
        int found = look_up(run, args, site, &query, &value);
        if (found <= 0)
            return found < 0 ? -1 : refuse_key(run, site, query.key);
        hash_set_text(run, values, *key, value);
    }
    return print_value(run, args, args->operands.count == 1 ? values->items[0].value : value_hash(values));
}

static int lookup_main(Run *run, const Args *args)
{
    HieraQuery query = {.key = str_from(args->operands.items[0]), .merge = read_merge(run, args)};
    if (strategy_parse(run, query.merge, &(Strategy){0}) < 0)
        return args_refuse(run, args, "%s", error_message(run, error_take(run)).ptr);
    if (args_flag(args, "explain") && args->operands.count > 1)
        return args_refuse(run, args, "--explain takes one key");
    const Config *config;
    SiteOptions options;
    Site *site;
    TRY(inputs_config(run, args, &config));
    TRY(inputs_site_options(run, args, &options));
    TRY(site_open(run, config, &options, &site));
    query.variables = facts_top_scope(site->facts);
    int result = (args_flag(args, "explain") ? explain : print_values)(run, args, site, query);
    site_doubts_warn(run, site, &options);
    return result;
}

static const CliCommand lookup_command = {
    .name = "lookup",
    .synopsis = "KEY...",
    .summary = "Print a key's value from the hieradata; for several keys, a map of them.",
    .options = {lookup_options, site_options},
    .operands_min = 1,
    .operands_max = SIZE_MAX,
    .reports = true,
    .main = lookup_main,
};
REGISTER(commands, lookup_command);
