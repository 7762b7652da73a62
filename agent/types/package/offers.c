#include "types/package/offers.h"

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

int offers_find(Run *run, const Step *step, const char *name, Offers *ret_offers)
{
    Str policy, heading, before, rest, word;
    TRY(ask_apt_cache(run, step, "policy", name, &policy));
    Offers offers = {0};
    /* "NAME:" or "NAME:ARCHITECTURE:". */
    if (str_next_line(&policy, &heading) && str_cut(heading, STR(":"), &before, &rest))
        str_cut(rest, STR(":"), &offers.architecture, &rest);
    if (str_cut(policy, STR("Candidate:"), &before, &rest) && str_next_word(&rest, &word) &&
        !str_is(word, "(none)"))
        offers.candidate = str_c(run, word);
    if (str_cut(policy, STR("Version table:"), &before, &rest))
        read_version_table(run, rest, &offers);
    *ret_offers = offers;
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
