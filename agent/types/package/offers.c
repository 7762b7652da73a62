#include "types/package/offers.h"

#include "base/io.h"
#include "base/path.h"
#include "base/span.h"
#include "types/package/dpkg.h"
#include "types/params.h"

#include <fcntl.h>

#define SURVEY_NAME STR("apt policy")
/* A command between two steps wastes the rest of a survey, so it does not cover them all. */
#define SURVEY_NAMES_MAX 64

typedef struct AptInput {
    const char *path;
    FileStamp stamp;
} AptInput;

/* What one call of apt-cache has said of several packages. */
typedef struct Survey {
    size_t n_acts, n_commands; /* Before the call. */
    DpkgStamp database;
    VEC(AptInput) inputs; /* Other processes change them too, such as apt's own timers. */
    Map policies;         /* A Str for each name, which has its architecture unless that is the host's. */
} Survey;

/* Each takes a value: as the next word, after "=", or straight after a single letter. */
static const struct {
    const char *given, *passed, *prefix;
} settings[] = {
    {.given = "-o", .passed = "-o", .prefix = ""},
    {.given = "--option", .passed = "-o", .prefix = ""},
    {.given = "-c", .passed = "-c", .prefix = ""},
    {.given = "--config-file", .passed = "-c", .prefix = ""},
    {.given = "-t", .passed = "-o", .prefix = "APT::Default-Release="},
    {.given = "--target-release", .passed = "-o", .prefix = "APT::Default-Release="},
    {.given = "--default-release", .passed = "-o", .prefix = "APT::Default-Release="},
};

int offers_add_settings(Run *run, const Step *step, TextList *argv)
{
    TextList words = {0};
    TRY(package_add_options(run, step->resource, "install_options", &words));
    for (size_t at = 0; at < words.count; at++) {
        for (size_t i = 0; i < COUNT_OF(settings); i++) {
            if (!str_starts_with(str_from(words.items[at]), str_from(settings[i].given)))
                continue;
            const char *value = words.items[at] + strlen(settings[i].given);
            if (!*value && at + 1 < words.count)
                value = words.items[++at];
            else if (*value == '=')
                value++;
            vec_push(run, argv, settings[i].passed);
            vec_push(run, argv, text_format(run, "%s%s", settings[i].prefix, value));
            break;
        }
    }
    return 0;
}

static int ask_apt_cache(Run *run, const Step *step, const char *question, const char *name, Str *ret_answer)
{
    TextList argv = ARGV(run, "apt-cache", APT_EXACT_NAMES);
    TRY(offers_add_settings(run, step, &argv));
    vec_push(run, &argv, question);
    vec_push(run, &argv, name);
    return step_run_tool(run, step, argv, ret_answer);
}

/* A version is " *** VERSION PRIORITY" or "     VERSION PRIORITY". Below it and further in, each place that
 * has it is "PRIORITY PLACE", where a mere path is dpkg's status file. */
static void read_version_table(Run *run, Str table, Offers *offers)
{
    const size_t margin = strlen(" *** ");
    Str version = {0}, priority = {0};
    for (Str line, first, second; str_next_line(&table, &line);) {
        Str rest = str_skip(line, margin);
        bool is_version = rest.len && rest.ptr[0] != ' ';
        if (!str_next_word(&rest, &first) || !str_next_word(&rest, &second))
            continue;
        if (is_version) {
            version = first;
            priority = second;
        } else if (version.len && !str_starts_with(second, STR("/"))) {
            vec_push(run, &offers->versions, str_c(run, version));
            if (str_starts_with(priority, STR("-")))
                vec_push(run, &offers->barred, str_c(run, version));
            version = (Str){0};
        }
    }
}

static Offers read_policy(Run *run, Str policy)
{
    Str heading, before, rest, word;
    Offers offers = {0};
    /* "NAME:" or "NAME:ARCHITECTURE:". */
    if (str_next_line(&policy, &heading) && str_cut(heading, STR(":"), &before, &rest))
        str_cut(rest, STR(":"), &offers.architecture, &rest);
    if (str_cut(policy, STR("Candidate:"), &before, &rest) && str_next_word(&rest, &word) &&
        !str_is(word, "(none)"))
        offers.candidate = str_c(run, word);
    if (str_cut(policy, STR("Version table:"), &before, &rest))
        read_version_table(run, rest, &offers);
    return offers;
}

int offers_find(Run *run, const Step *step, const char *name, Offers *ret_offers)
{
    Str policy;
    TRY(ask_apt_cache(run, step, "policy", name, &policy));
    *ret_offers = read_policy(run, policy);
    return 0;
}

static bool may_share_survey(Run *run, const Resource *resource)
{
    return str_is(resource->type, "Package") && !resource->waits &&
           param_is(run, resource, "ensure", "latest") && package_provider(run, resource) == &apt_provider &&
           !param_is_set(resource, "source") && !param_is_set(resource, "install_options");
}

/* Those that may, in the catalog's order. */
static const ResourceList *surveyed_resources(Run *run, Host *host)
{
    ResourceList *found = map_get(&host->caches, SURVEY_NAME);
    if (found)
        return found;
    found = NEW(run, ResourceList);
    FOR_EACH (resource, &host->catalog->resources)
        if (may_share_survey(run, *resource))
            vec_push(run, found, *resource);
    map_set(run, &host->caches, SURVEY_NAME, found);
    return found;
}

/* Of the steps that follow this one. Relationships may put earlier ones later, so those come next. */
static void add_surveyed_names(Run *run, const Step *step, TextList *argv)
{
    const ResourceList *all = surveyed_resources(run, step->host);
    size_t first = 0;
    while (first < all->count && all->items[first] != step->resource)
        first++;
    for (size_t i = 1; i < MIN_OF(all->count, SURVEY_NAMES_MAX); i++)
        vec_push(run, argv, str_lower(run, param_str(run, all->items[(first + i) % all->count], "name")).ptr);
}

/* Each package has a line "NAME:", and all its other lines are indented. */
static Map split_policies(Run *run, Str text)
{
    Map policies = {0};
    Str *policy = NULL;
    for (Str line; str_next_line(&text, &line);) {
        if (line.len && line.ptr[0] != ' ') {
            policy = NEW(run, Str);
            policy->ptr = line.ptr;
            map_set(run, &policies, str_slice(line, 0, line.len - 1), policy);
        }
        if (policy)
            policy->len = (size_t)(line.ptr + line.len - policy->ptr);
    }
    return policies;
}

/* A folder's stamp does not show an edit of a file in it. What cannot be listed, apt cannot read either. */
static void stamp_inputs(Run *run, Survey *survey, const char *path, int depth)
{
    vec_push(run, &survey->inputs, (AptInput){.path = path, .stamp = file_stamp_await(path)});
    AUTO_RUN Run scratch = {0};
    StrList names;
    if (depth == 0 || !io_is_directory(path) || io_list_directory(&scratch, AT_FDCWD, path, &names) < 0)
        return;
    FOR_EACH (name, &names)
        stamp_inputs(run, survey, path_join(run, path, str_c(&scratch, *name)), depth - 1);
}

/* After a failure it is empty, so each step asks for itself, and gets an error of its own. */
static const Survey *take_survey(Run *run, const Step *step, const char *name)
{
    SPAN(.kind = SPAN_SHARED, .name = STR("finding the latest versions"));
    Survey *survey = NEW(run, Survey);
    *survey =
        (Survey){.n_acts = step->host->n_acts, .n_commands = spawn_count(), .database = dpkg_stamp_take()};
    stamp_inputs(run, survey, "/etc/apt", 2);
    stamp_inputs(run, survey, "/var/lib/apt/lists", 1);
    TextList argv = ARGV(run, "apt-cache", APT_EXACT_NAMES, "policy", name);
    add_surveyed_names(run, step, &argv);
    Str answer;
    if (step_run_tool(run, step, argv, &answer) < 0)
        error_take(run);
    else
        survey->policies = split_policies(run, answer);
    map_set(run, package_cache(run, step), SURVEY_NAME, survey);
    return survey;
}

static bool survey_holds(const Survey *survey, const Host *host)
{
    if (!survey || survey->n_acts != host->n_acts || survey->n_commands + 1 != spawn_count())
        return false;
    FOR_EACH (input, &survey->inputs)
        if (!file_stamp_holds(&input->stamp, input->path))
            return false;
    return dpkg_stamp_holds(&survey->database);
}

int offers_find_latest(Run *run, const Step *step, const char *name, Offers *ret_offers)
{
    if (!may_share_survey(run, step->resource))
        return offers_find(run, step, name, ret_offers);
    Str base, architecture;
    str_cut(str_from(name), STR(":"), &base, &architecture);
    int is_native = dpkg_is_native(run, step, architecture);
    TRY(is_native);
    Str key = is_native ? base : str_from(name);

    const Survey *survey = map_get(package_cache(run, step), SURVEY_NAME);
    if (!survey_holds(survey, step->host) || !map_has(&survey->policies, key))
        survey = take_survey(run, step, name);
    const Str *policy = map_get(&survey->policies, key);
    if (!policy)
        return offers_find(run, step, name, ret_offers);
    *ret_offers = read_policy(run, *policy);
    return 0;
}

int offers_find_substitutes(Run *run, const Step *step, const char *name, PackageList *ret_packages)
{
    Str answer, before;
    TRY(ask_apt_cache(run, step, "showpkg", name, &answer));
    str_cut(answer, STR("Reverse Provides:"), &before, &answer);
    PackageList packages = {0};
    /* "NAME VERSION (= PROVIDED)", where the last may be empty. */
    for (Str line, own_name, version, provided; str_next_line(&answer, &line);) {
        if (!str_next_word(&line, &own_name) || !str_next_word(&line, &version))
            continue;
        str_cut(line, STR("(= "), &before, &provided);
        str_cut(provided, STR(")"), &provided, &before);
        vec_push(run, &packages,
                 (Package){.name = str_c(run, own_name),
                           .version = str_c(run, version),
                           .is_substitute = true,
                           .provided_version = provided.len ? str_c(run, provided) : NULL});
    }
    *ret_packages = packages;
    return 0;
}
