#include "hiera/host_paths.h"

#include "base/buf.h"
#include "hiera/glob.h"
#include "hiera/layers.h"

static const struct {
    const char *name;
    HostTrait trait;
} traits[] = {
    {"this_host.name", TRAIT_NAME},
    {"trusted.certname", TRAIT_NAME},
    {"trusted.hostname", TRAIT_NAME},
    {"clientcert", TRAIT_NAME},
    {"this_host.personality", TRAIT_PERSONALITY},
    {"personality", TRAIT_PERSONALITY},
    {"this_host.labels", TRAIT_LABEL},
    {"hostname", TRAIT_MACHINE_NAME},
    {"fqdn", TRAIT_MACHINE_NAME},
    {"networking.hostname", TRAIT_MACHINE_NAME},
    {"networking.fqdn", TRAIT_MACHINE_NAME},
};

static Str without(Str text, Str prefix)
{
    return str_starts_with(text, prefix) ? str_skip(text, prefix.len) : text;
}

PathVariable host_paths_variable(Run *run, Str written)
{
    Str global = without(str_trim(written), STR("::")), name = without(global, STR("facts."));
    PathVariable variable = {.written = str_trim(written),
                             .is_this_host = str_starts_with(global, STR("this_host."))};
    if (str_starts_with(name, STR("this_host.")) && !variable.is_this_host)
        return variable;
    for (size_t i = 0; i < COUNT_OF(traits); i++)
        if (str_is(name, traits[i].name))
            variable.trait = traits[i].trait;
    Str label = without(name, STR("this_host.labels."));
    if (label.len < name.len) {
        bool is_quoted = label.len > 2 && (label.ptr[0] == '"' || label.ptr[0] == '\'');
        variable.trait = TRAIT_LABEL;
        variable.label = str_copy(run, is_quoted ? str_slice(label, 1, label.len - 1) : label);
    }
    return variable;
}

bool host_paths_next(Run *run, Str *rest, PathVariable *ret_variable)
{
    Str before, inside, after;
    if (!str_cut(*rest, STR("%{"), &before, &after) || !str_cut(after, STR("}"), &inside, &after))
        return false;
    *rest = after;
    *ret_variable = host_paths_variable(run, inside);
    ret_variable->before = before;
    return true;
}

Str host_paths_fill(Run *run, Str path, const Hash *values)
{
    if (!values)
        return path;
    Buf filled = {.run = run};
    for (PathVariable variable; host_paths_next(run, &path, &variable);) {
        const Value *value = hash_get(values, value_string(variable.written));
        buf_add(&filled, variable.before);
        buf_add(&filled, value ? value->string : str_format(run, "%%{%.*s}", STR_ARG(variable.written)));
    }
    buf_add(&filled, path);
    return buf_str(&filled);
}

static void list_text(Run *run, Str text, PathVariables *all)
{
    for (PathVariable variable; host_paths_next(run, &text, &variable);)
        vec_push(run, all, variable);
}

static void list_level(Run *run, const Level *level, PathVariables *all)
{
    if (level->literal) {
        list_text(run, STR("%{this_host.name}%{this_host.personality}"), all);
        return;
    }
    list_text(run, level->datadir, all);
    FOR_EACH (pattern, &level->patterns)
        list_text(run, *pattern, all);
    if (level->kind == LEVEL_MAPPED_PATHS)
        vec_push(run, all, host_paths_variable(run, level->patterns.items[0]));
    for (size_t i = 0; level->options && i < level->options->pairs.count; i++)
        if (level->options->pairs.items[i].value->kind == YAML_KIND_SCALAR)
            list_text(run, level->options->pairs.items[i].value->text, all);
}

PathVariables host_paths_list(Run *run, const Hiera *hiera)
{
    PathVariables all = {0};
    FOR_EACH (level, &hiera->site.hierarchy.levels)
        list_level(run, level, &all);
    FOR_EACH (level, &hiera->environment.hierarchy.levels)
        list_level(run, level, &all);
    return all;
}

bool host_paths_use_personality_fact(Run *run, const Hiera *hiera)
{
    PathVariables all = host_paths_list(run, hiera);
    FOR_EACH (variable, &all)
        if (variable->trait == TRAIT_PERSONALITY && !variable->is_this_host)
            return true;
    return false;
}

int host_paths_check_text(Run *run, Str written, Value value)
{
    if (value.kind == VALUE_HASH)
        FOR_EACH (entry, value.hash) {
            TRY(host_paths_check_text(run, written, entry->key));
            TRY(host_paths_check_text(run, written, entry->value));
        }
    if (value.kind != VALUE_STRING)
        return 0;
    const char *text = str_c(run, value.string);
    if (text[0] == '.' || strpbrk(text, "/" GLOB_SPECIALS))
        return error_set(run, NO_POS,
                         "'%s' cannot stand for %%{%.*s} in a path: it starts with a dot, or holds one of "
                         "/" GLOB_SPECIALS,
                         text, STR_ARG(written));
    return 0;
}

/* A real fact is the site's own affair, and may name a subfolder. */
static bool is_given(Run *run, Interpolation *interpolation, const PathVariable *variable, Value value)
{
    Value given;
    if (variable->is_this_host || variable->trait == TRAIT_NAME)
        return true;
    /* It fails if the site has a variable `this_host` of its own, which holds text. */
    int found = interpolation_variable(run, interpolation, STR("this_host.personality"), &given);
    if (found < 0)
        error_take(run);
    return found > 0 && value_identical(given, value);
}

/* A site may have a fact `this_host` of its own, with any parts. */
static int refuse_unknown_part(Run *run, Interpolation *interpolation, Str written)
{
    int found = interpolation_variable(run, interpolation, written, &(Value){0});
    if (found != 0)
        return found;
    return error_set(run, NO_POS, "there is no %%{%.*s}; this_host has name, personality and labels",
                     STR_ARG(written));
}

int host_paths_check(Run *run, Interpolation *interpolation, Str path)
{
    for (PathVariable variable; host_paths_next(run, &path, &variable);) {
        Value value = UNDEF;
        if (variable.is_this_host && variable.trait == TRAIT_NONE)
            TRY(refuse_unknown_part(run, interpolation, variable.written));
        if (variable.trait == TRAIT_NONE || variable.trait == TRAIT_MACHINE_NAME)
            continue;
        TRY(interpolation_variable(run, interpolation, variable.written, &value));
        if (variable.is_this_host && (value.kind == VALUE_UNDEF || value_identical(value, value_text(""))))
            return 0;
        if (is_given(run, interpolation, &variable, value))
            TRY(host_paths_check_text(run, variable.written, value));
    }
    return 1;
}
