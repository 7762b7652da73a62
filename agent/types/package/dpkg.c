#include "types/package/dpkg.h"

#include "base/span.h"

#include <fnmatch.h>

/* The last field is the name, with the architecture where dpkg needs that. A stand-in may stop before ";". */
#define FILE_FORMAT "${Package} ${Architecture} ${Version} ${Provides};${Multi-Arch} ${binary:Package}\\n"
#define DATABASE_FORMAT ("${Status} " FILE_FORMAT)
#define WILDCARDS "*?["

/* One query answers for all packages, until a file of the database changes. */
typedef struct Database {
    DpkgStamp stamp;
    Map entries; /* DpkgEntries by name. */
    DpkgEntries incomplete;
    Str native; /* Empty until it is needed. */
} Database;

/* Reads FILE_FORMAT. */
static void add_entries(Run *run, Str line, Package package, DpkgEntries *entries)
{
    Str details;
    str_cut(line, STR(";"), &line, &details);
    DpkgEntry entry = {.package = package, .name = str_next_field(&line)};
    entry.architecture = str_next_field(&line);
    entry.package.version = str_c(run, str_next_field(&line));
    entry.serves_all_architectures = str_is(str_next_field(&details), "foreign");
    entry.package.name = package.name ?: str_c(run, details.len ? details : entry.name);
    vec_push(run, entries, entry);

    entry.package.is_substitute = true;
    for (Str provided, before, version; package.state > PACKAGE_PURGED && line.len;) {
        str_cut(line, STR(","), &provided, &line);
        if (!str_next_word(&provided, &entry.name))
            continue;
        bool has_version =
            str_cut(provided, STR("(="), &before, &version) && str_cut(version, STR(")"), &version, &before);
        entry.package.provided_version = has_version ? str_c(run, str_trim(version)) : NULL;
        vec_push(run, entries, entry);
    }
}

static PackageState state_of(Str flag, Str state)
{
    if (str_is(state, "not-installed"))
        return PACKAGE_PURGED;
    if (!str_is(flag, "ok") || str_is(state, "half-installed"))
        return PACKAGE_BROKEN;
    if (str_is(state, "config-files"))
        return PACKAGE_ABSENT;
    /* The others are unpacked, half-configured, triggers-awaited and triggers-pending. */
    return str_is(state, "installed") ? PACKAGE_INSTALLED : PACKAGE_UNFINISHED;
}

static Package read_status(Run *run, Str *line)
{
    Str selection = str_next_field(line), flag = str_next_field(line), state = str_next_field(line);
    Package package = {.state = state_of(flag, state), .held = str_is(selection, "hold")};
    if (package.state == PACKAGE_BROKEN || package.state == PACKAGE_UNFINISHED)
        package.condition = str_is(flag, "ok")
                                ? str_c(run, state)
                                : text_format(run, "%.*s, %.*s", STR_ARG(state), STR_ARG(flag));
    return package;
}

static void fill_database(Run *run, Database *database, Str listing)
{
    DpkgEntries entries = {0};
    for (Str line; str_next_line(&listing, &line); entries.count = 0) {
        bool is_wanted = str_starts_with(line, STR("install "));
        Package package = read_status(run, &line);
        add_entries(run, line, package, &entries);
        if (is_wanted && package.condition)
            vec_push(run, &database->incomplete, entries.items[0]);
        FOR_EACH (entry, &entries) {
            DpkgEntries *named = map_get(&database->entries, entry->name);
            if (!named) {
                named = NEW(run, DpkgEntries);
                *named = (DpkgEntries){.items = NEW(run, DpkgEntry), .capacity = 1};
                map_set(run, &database->entries, entry->name, named);
            }
            vec_push(run, named, *entry);
            /* That saves asking it. */
            if (str_is(entry->name, "dpkg") && !entry->package.is_substitute &&
                package.state > PACKAGE_ABSENT)
                database->native = entry->architecture;
        }
    }
}

static int read_database(Run *run, const Step *step, Database **ret_database)
{
    Database *database = map_get(package_cache(run, step), STR("dpkg"));
    if (!database || !dpkg_stamp_holds(&database->stamp)) {
        SPAN(.kind = SPAN_SHARED, .name = STR("listing the installed packages"));
        DpkgStamp stamp = dpkg_stamp_take();
        Str listing;
        TRY(step_run_tool(run, step, ARGV(run, "dpkg-query", "-W", "--showformat", DATABASE_FORMAT),
                          &listing));
        database = NEW(run, Database);
        database->stamp = stamp;
        fill_database(run, database, listing);
        map_set(run, package_cache(run, step), STR("dpkg"), database);
    }
    *ret_database = database;
    return 0;
}

int dpkg_look_up(Run *run, const Step *step, Str name, DpkgEntries *ret_entries)
{
    Database *database;
    TRY(read_database(run, step, &database));
    const DpkgEntries *entries = map_get(&database->entries, name);
    *ret_entries = entries ? *entries : (DpkgEntries){0};
    return 0;
}

int dpkg_match(Run *run, const Step *step, const char *pattern, DpkgEntries *ret_entries)
{
    Database *database;
    DpkgEntries matching = {0};
    TRY(read_database(run, step, &database));
    FOR_EACH (named, &database->entries) {
        const DpkgEntries *entries = map_get(&database->entries, named->key);
        FOR_EACH (entry, entries)
            if (!entry->package.is_substitute && fnmatch(pattern, str_c(run, entry->name), 0) == 0)
                vec_push(run, &matching, *entry);
    }
    *ret_entries = matching;
    return 0;
}

int dpkg_find_incomplete(Run *run, const Step *step, DpkgEntries *ret_entries)
{
    Database *database;
    TRY(read_database(run, step, &database));
    *ret_entries = database->incomplete;
    return 0;
}

int dpkg_read_file(Run *run, const Step *step, const char *path, DpkgEntries *ret_entries)
{
    Str line;
    TRY(step_run_tool(run, step, ARGV(run, "dpkg-deb", "--showformat", FILE_FORMAT, "--show", path), &line));
    DpkgEntries entries = {0};
    add_entries(run, str_trim(line), (Package){.name = path, .state = PACKAGE_INSTALLED}, &entries);
    *ret_entries = entries;
    return 0;
}

int dpkg_is_native(Run *run, const Step *step, Str architecture)
{
    if (!architecture.len || str_is(architecture, "all") || str_is(architecture, "native"))
        return 1;
    Database *database;
    TRY(read_database(run, step, &database));
    if (!database->native.len)
        TRY(step_run_tool(run, step, ARGV(run, "dpkg", "--print-architecture"), &database->native));
    return str_equal(architecture, str_trim(database->native));
}

int dpkg_is_of(Run *run, const Step *step, const DpkgEntry *entry, Str architecture)
{
    if (str_is(architecture, "any") || str_equal(architecture, entry->architecture) ||
        (entry->package.is_substitute && entry->serves_all_architectures))
        return 1;
    int wants_native = dpkg_is_native(run, step, architecture);
    return wants_native > 0 ? dpkg_is_native(run, step, entry->architecture) : wants_native;
}

static bool is_range(const char *wanted)
{
    return *wanted == '<' || *wanted == '>';
}

bool dpkg_is_one_version(const char *wanted)
{
    return !is_range(wanted) && !strpbrk(wanted, WILDCARDS);
}

static int versions_compare_as(Run *run, const Step *step, const char *a, const char *relation, const char *b)
{
    Command command;
    CommandResult result;
    TRY(step_tool(run, step, ARGV(run, "dpkg", "--compare-versions", "--", a, relation, b), &command));
    TRY(command_ask(run, &command, &result));
    return result.exit_code > 1 ? spawn_fail(run, &command, &result, NULL) : result.exit_code == 0;
}

int dpkg_is_higher(Run *run, const Step *step, const char *a, const char *b)
{
    return versions_compare_as(run, step, a, "gt", b);
}

static int is_in_range(Run *run, const Step *step, const char *version, const char *range)
{
    int holds = 1;
    for (Str rest = str_from(range), bound; str_next_word(&rest, &bound);) {
        bool or_equal = bound.len > 1 && bound.ptr[1] == '=';
        const char *limit = str_c(run, str_skip(bound, or_equal ? 2 : 1));
        if (!is_range(bound.ptr) || !*limit || !dpkg_is_one_version(limit))
            return error_set(run, NO_POS, "'%s' is not a range of versions such as '>=1.2 <2'", range);
        const char *relation =
            text_format(run, "%c%c", bound.ptr[0] == '<' ? 'l' : 'g', or_equal ? 'e' : 't');
        if (holds)
            TRY(holds = versions_compare_as(run, step, version, relation, limit));
    }
    return holds;
}

int dpkg_version_fits(Run *run, const Step *step, const char *version, const char *wanted)
{
    if (is_range(wanted))
        return is_in_range(run, step, version, wanted);
    if (!dpkg_is_one_version(wanted))
        return fnmatch(wanted, version, 0) == 0;
    return strcmp(version, wanted) == 0 ? 1 : versions_compare_as(run, step, version, "eq", wanted);
}
