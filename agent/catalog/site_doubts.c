#include "catalog/site_doubts.h"

#include "facts/facts.h"
#include "hiera/doubts.h"
#include "hiera/host_paths.h"

#define NO_EFFECT "has no effect on which data is read"

typedef struct Doubting {
    const Site *site;
    PathVariables variables;
    HieraFileList files;
    YamlDoubtList *found;
} Doubting;

static void add(Run *run, const Doubting *doubting, const char *text)
{
    vec_push(run, doubting->found, (YamlDoubt){.text = text});
}

/* Then a class or a value may be what the option is for. */
static bool data_mentions(const Doubting *doubting, Str word)
{
    FOR_EACH (file, &doubting->files)
        if ((*file)->root && str_contains((*file)->root->pos.source->text, word))
            return true;
    return false;
}

static bool has_value(Run *run, const Doubting *doubting, const PathVariable *variable, const char *text)
{
    Facts *facts = doubting->site->facts;
    Interpolation interpolation = {.variables = facts_top_scope(facts), .facts = facts_by_name(facts)};
    Value value;
    return interpolation_variable(run, &interpolation, variable->written, &value) > 0 &&
           value.kind == VALUE_STRING &&
           (str_is(value.string, text) ||
            str_starts_with(str_from(text), str_concat(run, value.string, STR("."))));
}

/* Whether a level follows the option. If none does, *ret_deaf is a variable that only seems to; or NULL. */
static bool is_followed(Run *run, const Doubting *doubting, HostTrait trait, const char *text,
                        const PathVariable **ret_deaf)
{
    *ret_deaf = NULL;
    FOR_EACH (variable, &doubting->variables) {
        if (variable->trait != trait && (trait != TRAIT_NAME || variable->trait != TRAIT_MACHINE_NAME))
            continue;
        if (variable->is_this_host || has_value(run, doubting, variable, text))
            return true;
        *ret_deaf = variable;
    }
    return false;
}

/* A site in which all hosts have the same data has no use for a host's name, so that alone is no mistake. */
static void doubt_host(Run *run, const Doubting *doubting, const char *host)
{
    const PathVariable *deaf;
    if (!is_followed(run, doubting, TRAIT_NAME, host, &deaf) && deaf)
        add(run, doubting,
            text_format(run,
                        "--host " NO_EFFECT ": %%{%.*s} is a fact; in hiera.yaml, write %%{this_host.name}",
                        STR_ARG(deaf->written)));
}

static void doubt_personality(Run *run, const Doubting *doubting, const char *personality)
{
    const PathVariable *deaf;
    if (is_followed(run, doubting, TRAIT_PERSONALITY, personality, &deaf) ||
        (!deaf && data_mentions(doubting, STR("personality"))))
        return;
    add(run, doubting,
        text_format(run,
                    "--personality " NO_EFFECT ": %sno level of hiera.yaml names %%{this_host.personality}",
                    deaf ? "this host has a fact 'personality' of its own, and " : ""));
}

static void doubt_label(Run *run, const Doubting *doubting, Str key)
{
    FOR_EACH (variable, &doubting->variables)
        if (variable->trait == TRAIT_LABEL && (variable->label.len == 0 || str_equal(variable->label, key)))
            return;
    if (!data_mentions(doubting, STR("this_host")))
        add(run, doubting,
            text_format(run,
                        "--label %.*s " NO_EFFECT ": no level of hiera.yaml names %%{this_host.labels.%.*s}",
                        STR_ARG(key), STR_ARG(key)));
}

static void doubt_options(Run *run, Doubting *doubting, const SiteOptions *given)
{
    doubting->variables = host_paths_list(run, doubting->site->hiera);
    if (given->host)
        doubt_host(run, doubting, given->host);
    if (given->personality && *given->personality)
        doubt_personality(run, doubting, given->personality);
    StrList labels = str_split(run, str_from(given->labels), STR(","));
    FOR_EACH (label, &labels)
        doubt_label(run, doubting, str_slice(*label, 0, str_find(*label, STR("="))));
}

YamlDoubtList site_doubts_find(Run *run, const Site *site, const SiteOptions *given)
{
    const Error *error = error_take(run);
    YamlDoubtList found = {0};
    Doubting doubting = {.site = site, .files = hiera_files_read(run, site->hiera), .found = &found};
    if (given->caller == CALLER_TYPES_OPTIONS)
        doubt_options(run, &doubting, given);
    hiera_doubt_names(run, site->hiera, &found);
    FOR_EACH (file, &doubting.files)
        FOR_EACH (doubt, &(*file)->doubts)
            if (doubt->hides_data)
                vec_push(run, &found, *doubt);
    run->error = error;
    return found;
}

void site_doubts_log(Run *run, const YamlDoubtList *doubts, const SiteOptions *given, LogLevel level)
{
    if (given->caller == CALLER_EXPECTS_PUPPET)
        level = LOG_AT_INFO;
    FOR_EACH (doubt, doubts)
        log_text(run, level, error_line(run, &(Error){.pos = doubt->pos, .message = doubt->text}));
}

void site_doubts_warn(Run *run, const Site *site, const SiteOptions *given)
{
    YamlDoubtList doubts = site_doubts_find(run, site, given);
    site_doubts_log(run, &doubts, given, LOG_AT_WARNING);
}
