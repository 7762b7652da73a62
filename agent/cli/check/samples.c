#include "cli/check/samples.h"

#include "base/log.h"
#include "base/path.h"
#include "catalog/yaml/classes.h"
#include "config/config.h"
#include "facts/facts.h"
#include "hiera/survey.h"

typedef struct Finder {
    Report *report;
    Subject *subject;
    Site *site;
    Map varying;     /* From a normalized path to its HieraFile. */
    Map by_name;     /* The samples. */
    Map class_lists; /* From the paths of the varying files that define something, to Sample.classes. */
} Finder;

bool samples_have_data(const HieraFileList *files, Str class_name)
{
    FOR_EACH (file, files)
        for (size_t i = 0; (*file)->root && i < (*file)->root->pairs.count; i++)
            if (str_equal(check_class_of_key((*file)->root->pairs.items[i].key), class_name))
                return true;
    return false;
}

static bool defines_something(const HieraFile *file)
{
    return yaml_find_definitions(file->root, YAML_CLASSES_KEY) ||
           yaml_find_definitions(file->root, YAML_TYPES_KEY);
}

/* The standard levels name hosts and personalities alike. A name that could be either is tried as both at
 * once, which puts its values above the system's. */
static Str take_standard_name(Run *run, const Site *site, Str name, Sample *sample)
{
    bool is_personality = str_list_has(&site->config->host.personalities, name) ||
                          str_is(name, site->options.personality ?: "") || str_is(name, "controller") ||
                          str_is(name, "worker") || str_is(name, "storage");
    bool is_host = !is_personality && (str_is(name, site->options.host) || strpbrk(name.ptr, "0123456789."));
    if (!is_personality)
        sample->options.host = name.ptr;
    if (!is_host)
        sample->options.personality = name.ptr;
    sample->kind = is_host ? SAMPLE_HOST : SAMPLE_PERSONALITY;
    return str_format(run, "%s %s",
                      is_host          ? "host"
                      : is_personality ? "personality"
                                       : "host or personality",
                      name.ptr);
}

static Str take_value(Run *run, const Site *site, const PathVariable *variable, Str text, Sample *sample)
{
    SiteOptions *options = &sample->options;
    if (variable->trait == TRAIT_NAME || variable->trait == TRAIT_MACHINE_NAME) {
        options->host = text.ptr;
        sample->kind = SAMPLE_HOST;
        return str_concat(run, STR("host "), text);
    }
    if (variable->trait == TRAIT_PERSONALITY) {
        options->personality = text.ptr;
        sample->kind = MIN_OF(sample->kind, (SampleKind)SAMPLE_PERSONALITY);
        return str_concat(run, STR("personality "), text);
    }
    if (variable->trait != TRAIT_LABEL)
        return str_format(run, "%.*s=%s", STR_ARG(variable->written), text.ptr);
    Str label = str_format(run, "%.*s=%s", STR_ARG(variable->label), text.ptr);
    Str others =
        options->labels ? str_from(options->labels) : str_join(run, &site->config->host.labels, STR(","));
    options->labels = others.len ? text_format(run, "%s,%.*s", label.ptr, STR_ARG(others)) : label.ptr;
    return str_concat(run, STR("label "), label);
}

/* NULL if its name can be no host's. */
static Sample *sample_of_file(Run *run, const Finder *finder, const SiteOptions *given,
                              const SurveyedFile *file)
{
    Sample *sample = NEW(run, Sample);
    Hash *values = NEW(run, Hash);
    StrList names = {0};
    *sample = (Sample){.kind = SAMPLE_OTHER, .options = *given};
    FOR_EACH (value, &file->values) {
        Str text = str_copy(run, value->text);
        if (host_paths_check_text(run, value->variable.written, value_string(text)) < 0) {
            error_take(run);
            return NULL;
        }
        hash_set(run, values, value_string(value->variable.written), value_string(text));
        Str name = file->is_standard ? take_standard_name(run, finder->site, text, sample)
                                     : take_value(run, finder->site, &value->variable, text, sample);
        if (!str_list_has(&names, name))
            vec_push(run, &names, name);
    }
    sample->name = str_join(run, &names, STR(" with "));
    sample->options.path_values = values;
    return names.count ? sample : NULL;
}

static const Hash *merged(Run *run, const Hash *values, const Hash *overrides)
{
    Hash *all = hash_copy(run, values);
    FOR_EACH (value, overrides)
        hash_set(run, all, value->key, value->value);
    return all;
}

static void add_file(Run *run, Finder *finder, const SiteOptions *given, const SurveyedFile *surveyed)
{
    const HieraFile *file = surveyed->file;
    Sample *sample = sample_of_file(run, finder, given, surveyed);
    map_set(run, &finder->varying, path_normalize(run, str_from(file->path)), file);
    check_data_file(finder->report, finder->subject, file);
    if (!sample && defines_something(file))
        report_warning(
            finder->report, finder->subject, run, file->root->pos,
            STR("these classes are not checked, since the file's name does not say which hosts read it"));
    if (!sample)
        return;
    Sample *known = map_get(&finder->by_name, sample->name);
    if (known)
        known->options.path_values = merged(run, known->options.path_values, sample->options.path_values);
    else
        map_set(run, &finder->by_name, sample->name, known = sample);
    vec_push(run, &known->own, file);
}

static int list_classes(Run *run, Finder *finder, Site *site, Sample *sample, ErrorList *errors)
{
    Run *keeper = finder->report->run;
    StrList definers = {0}, names = {0};
    FOR_EACH (file, &sample->varying)
        if (defines_something(*file))
            vec_push(run, &definers, str_from((*file)->path));
    Str key = str_join(run, &definers, STR("\n"));
    sample->classes = map_get(&finder->class_lists, key);
    if (sample->classes)
        return 0;

    YamlClasses *classes = yaml_classes_open(run, site, &(CompileInput){.errors = errors});
    TRY(yaml_classes_list(run, classes, &names));
    Map *listed = NEW(keeper, Map);
    FOR_EACH (name, &names)
        if (yaml_classes_in_site(classes, *name))
            map_set(keeper, listed, str_copy(keeper, *name), NULL);
    map_set(keeper, &finder->class_lists, str_copy(keeper, key), listed);
    sample->classes = listed;
    return 0;
}

/* 1 if its data can be read; 0 if not, which has been reported; or -1. */
static int open_sample(Run *run, Finder *finder, Sample *sample, ErrorList *errors)
{
    Site *site;
    TextList paths;
    TRY(site_open(run, finder->site->config, &sample->options, &site));
    TRY(hiera_paths(run, site->hiera, facts_top_scope(site->facts), &paths));
    FOR_EACH (path, &paths) {
        const HieraFile *file = map_get(&finder->varying, path_normalize(run, str_from(*path)));
        if (file && file->error)
            return 0;
        if (file)
            vec_push(finder->report->run, &sample->varying, file);
    }
    HieraFileList files = sample->own;
    if (sample->kind == SAMPLE_GIVEN)
        TRY(hiera_files(run, site->hiera, facts_top_scope(site->facts), &files));
    FOR_EACH (file, &files)
        if ((*file)->error)
            return 0;
    FOR_EACH (file, &files)
        check_data_keys(run, site, *file, errors);
    TRY(list_classes(run, finder, site, sample, errors));
    return 1;
}

/* What it logs, the classes' own runs log again. */
static bool examine(Finder *finder, Sample *sample)
{
    AUTO_RUN Run run = {0};
    run.log = NEW(&run, Log);
    ErrorList errors = {0};
    StrList hosts = {0};
    int is_readable = open_sample(&run, finder, sample, &errors);
    if (is_readable < 0)
        vec_push(&run, &errors, error_take(&run));
    if (sample->kind != SAMPLE_GIVEN)
        vec_push(&run, &hosts, sample->name);
    FOR_EACH (error, &errors)
        report_finding(finder->report, finder->subject, report_note(finder->report, &run, *error, true),
                       hosts, hosts.count ? sample->name : STR(""));
    return is_readable > 0;
}

static void note_supplies(Run *run, const Sample *sample, Map *supplies)
{
    FOR_EACH (file, &sample->own) {
        for (size_t i = 0; (*file)->root && i < (*file)->root->pairs.count; i++) {
            const YamlPair *pair = &(*file)->root->pairs.items[i];
            if (pair->key->value.kind != VALUE_STRING)
                continue;
            Supply *supply = map_get(supplies, pair->key->value.string);
            if (!supply) {
                supply = NEW(run, Supply);
                *supply = (Supply){.lender = sample, .value = pair->value->value};
                map_set(run, supplies, pair->key->value.string, supply);
            }
            supply->kinds |= sample->kind;
        }
    }
}

/* What goes wrong here is reported with the lender. */
const Value *samples_lend(Report *report, const Samples *samples, const Config *config, Str key)
{
    Supply *supply = map_get(&samples->supplies, key);
    if (!supply || supply->is_looked_up)
        return supply ? &supply->value : NULL;
    Run *run = report->run;
    Log *log = run->log;
    run->log = NEW(run, Log);
    Site *site;
    HieraAnswer answer = {0};
    if (site_open(run, config, &supply->lender->options, &site) >= 0 &&
        hiera_lookup(run, site->hiera,
                     &(HieraQuery){.key = str_copy(run, key), .variables = facts_top_scope(site->facts)},
                     &answer) > 0)
        supply->value = answer.value;
    error_take(run);
    run->log = log;
    supply->is_looked_up = true;
    return &supply->value;
}

/* NULL unless `user` has data for a class that it gets only together with `definer`, as a host does with a
 * personality. */
static Sample *combine(Run *run, const SiteOptions *given, const Sample *user, const Sample *definer)
{
    bool is_host = user->options.host != given->host;
    if (definer->kind == SAMPLE_HOST || (definer->kind == user->kind && !is_host))
        return NULL;
    StrList only = {0};
    FOR_EACH (class, definer->classes)
        if (!map_has(user->classes, class->key) && samples_have_data(&user->own, class->key))
            vec_push(run, &only, class->key);
    if (only.count == 0)
        return NULL;

    Sample *both = NEW(run, Sample);
    *both = (Sample){.name = str_format(run, "%.*s with %.*s", STR_ARG(user->name), STR_ARG(definer->name)),
                     .kind = is_host ? SAMPLE_HOST : user->kind,
                     .options = user->options,
                     .own = user->own,
                     .only = only};
    if (definer->options.personality != given->personality)
        both->options.personality = definer->options.personality;
    if (definer->options.labels != given->labels)
        both->options.labels = definer->options.labels;
    both->options.path_values = merged(run, definer->options.path_values, user->options.path_values);
    return both;
}

static void add_combinations(Run *run, Finder *finder, const SiteOptions *given, Samples *samples)
{
    size_t singles = samples->all.count;
    for (size_t i = 0; i < singles; i++) {
        const Sample *definer = samples->all.items[i];
        for (size_t j = 0; definer->kind != SAMPLE_GIVEN && j < singles; j++) {
            Sample *both = combine(run, given, samples->all.items[j], definer);
            if (both && examine(finder, both))
                vec_push(run, &samples->all, both);
        }
    }
}

Samples samples_find(Report *report, Subject *subject, Site *site, const SiteOptions *given)
{
    Run *run = report->run;
    Finder finder = {.report = report, .subject = subject, .site = site};
    Samples samples = {.files = hiera_files_read(run, site->hiera)};
    YamlDoubtList misnamed = {0};
    SurveyedFiles files = hiera_survey(run, site->hiera, &misnamed);
    FOR_EACH (doubt, &misnamed)
        report_warning(report, subject, run, doubt->pos, str_from(doubt->text));
    FOR_EACH (file, &files) {
        add_file(run, &finder, given, file);
        vec_push(run, &samples.files, file->file);
    }

    Sample *first = NEW(run, Sample);
    *first = (Sample){.kind = SAMPLE_GIVEN, .options = *given};
    bool can_compile = examine(&finder, first);
    /* Then the fault lies in a file that all read, and each would meet it. */
    FOR_EACH (file, &samples.files)
        if ((*file)->error && !map_has(&finder.varying, path_normalize(run, str_from((*file)->path))))
            return samples;
    first->name = first->varying.count || given->host ? str_format(run, "host %s", site->options.host)
                                                      : STR("a host with no data of its own");
    if (can_compile)
        vec_push(run, &samples.all, first);
    FOR_EACH (entry, &finder.by_name) {
        note_supplies(run, entry->value, &samples.supplies);
        if (examine(&finder, entry->value))
            vec_push(run, &samples.all, entry->value);
    }
    add_combinations(run, &finder, given, &samples);
    return samples;
}
