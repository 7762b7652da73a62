#include "types/package/dpkg.h"

#include <string.h>
#include <sys/stat.h>

#define STATUS_FILE "/var/lib/dpkg/status"
#define QUERY_FORMAT "${Status} ${Package} ${Architecture} ${Version} ${Provides}\\n"

/* One query answers for all packages, until dpkg replaces its status file. */
typedef struct Database {
    struct stat status_file;
    Map packages, providers;
} Database;

static void add_providers(Run *run, Database *database, Str provides, const Package *package)
{
    StrList entries = str_split(run, provides, STR(","));
    Str name;
    FOR_EACH (entry, &entries)
        if (str_next_word(entry, &name) && !map_has(&database->providers, name))
            map_set(run, &database->providers, name, package);
}

static void add_package(Run *run, Database *database, Str line)
{
    enum { WANTED, FLAG, STATE, NAME, ARCHITECTURE, VERSION, N_FIELDS };
    Str fields[N_FIELDS];
    for (size_t i = 0; i < N_FIELDS; i++)
        str_cut(line, STR(" "), &fields[i], &line);

    Package *package = NEW(run, Package);
    *package = (Package){.name = str_c(run, fields[NAME]),
                         .state = str_is(fields[STATE], "not-installed") ? PACKAGE_PURGED : PACKAGE_ABSENT,
                         .held = str_is(fields[WANTED], "hold"),
                         .broken = !str_is(fields[FLAG], "ok")};
    if (str_is(fields[STATE], "installed") || str_starts_with(fields[STATE], STR("triggers-"))) {
        package->state = PACKAGE_INSTALLED;
        package->version = str_c(run, fields[VERSION]);
        add_providers(run, database, line, package);
    }
    const Package *other_architecture = map_get(&database->packages, fields[NAME]);
    if (!other_architecture || other_architecture->state < package->state)
        map_set(run, &database->packages, fields[NAME], package);
    map_set(run, &database->packages,
            str_format(run, "%s:%.*s", package->name, STR_ARG(fields[ARCHITECTURE])), package);
}

static int read_database(Run *run, const Step *step, const Database **ret_database)
{
    struct stat now = {0};
    stat(STATUS_FILE, &now);
    Database *database = map_get(package_cache(run, step), STR("dpkg"));
    if (!database || database->status_file.st_ino != now.st_ino ||
        memcmp(&database->status_file.st_ctim, &now.st_ctim, sizeof now.st_ctim) != 0) {
        Str rest;
        TRY(step_run_tool(run, step, ARGV(run, "dpkg-query", "-W", "--showformat", QUERY_FORMAT), &rest));
        database = NEW(run, Database);
        database->status_file = now;
        for (Str line; str_next_line(&rest, &line);)
            add_package(run, database, line);
        map_set(run, package_cache(run, step), STR("dpkg"), database);
    }
    *ret_database = database;
    return 0;
}

int dpkg_find(Run *run, const Step *step, const char *name, bool or_provider, Package *ret_package)
{
    const Database *database;
    TRY(read_database(run, step, &database));
    const Package *package = map_get(&database->packages, str_from(name));
    const Package *provider = or_provider ? map_get(&database->providers, str_from(name)) : NULL;
    if (provider && (!package || package->state != PACKAGE_INSTALLED)) {
        *ret_package = *provider;
        return 0;
    }
    *ret_package = package ? *package : (Package){0};
    ret_package->name = name;
    return 0;
}

bool dpkg_is_range(const char *wanted)
{
    return *wanted == '<' || *wanted == '>';
}

static int versions_compare_as(Run *run, const Step *step, const char *a, const char *relation, const char *b)
{
    Command command;
    CommandResult result;
    TRY(step_tool(run, step, ARGV(run, "dpkg", "--compare-versions", "--", a, relation, b), &command));
    TRY(command_ask(run, &command, &result));
    return result.exit_code > 1 ? spawn_fail(run, &command, &result, NULL) : result.exit_code == 0;
}

int dpkg_version_fits(Run *run, const Step *step, const char *version, const char *wanted)
{
    if (!dpkg_is_range(wanted))
        return strcmp(version, wanted) == 0 ? 1 : versions_compare_as(run, step, version, "eq", wanted);
    for (Str rest = str_from(wanted), bound; str_next_word(&rest, &bound);) {
        bool or_equal = bound.len > 1 && bound.ptr[1] == '=';
        Str limit = str_skip(bound, or_equal ? 2 : 1);
        if (!dpkg_is_range(bound.ptr) || !limit.len || dpkg_is_range(limit.ptr))
            return error_set(run, NO_POS, "'%s' is not a range of versions such as '>=1.2 <2'", wanted);
        const char *relation =
            text_format(run, "%c%c", bound.ptr[0] == '<' ? 'l' : 'g', or_equal ? 'e' : 't');
        int holds = versions_compare_as(run, step, version, relation, str_c(run, limit));
        if (holds <= 0)
            return holds;
    }
    return 1;
}

int dpkg_file_version(Run *run, const Step *step, const char *path, const char **ret_version)
{
    Str version;
    TRY(step_run_tool(run, step, ARGV(run, "dpkg-deb", "--field", path, "Version"), &version));
    *ret_version = str_c(run, str_trim(version));
    return 0;
}

int apt_candidate(Run *run, const Step *step, const char *name, const char **ret_version)
{
    Str policy, before, version;
    TRY(step_run_tool(run, step, ARGV(run, "apt-cache", "policy", name), &policy));
    if (!str_cut(policy, STR("Candidate:"), &before, &policy) || !str_next_word(&policy, &version) ||
        str_is(version, "(none)"))
        return error_set(run, NO_POS, "apt has no version of '%s' to install", name);
    *ret_version = str_c(run, version);
    return 0;
}

int apt_best_version(Run *run, const Step *step, const char *name, const char *range,
                     const char **ret_version)
{
    /* Lines are "NAME | VERSION | SOURCE", with the highest version first. */
    Str rest;
    TRY(step_run_tool(run, step, ARGV(run, "apt-cache", "madison", name), &rest));
    for (Str line; str_next_line(&rest, &line);) {
        StrList fields = str_split(run, line, STR("|"));
        if (fields.count < 3 || str_ends_with(line, STR("Sources")))
            continue;
        const char *version = str_c(run, str_trim(fields.items[1]));
        int fits = dpkg_version_fits(run, step, version, range);
        if (fits) {
            *ret_version = version;
            return fits < 0 ? -1 : 0;
        }
    }
    return error_set(run, NO_POS, "apt has no version of '%s' in the range '%s'", name, range);
}
