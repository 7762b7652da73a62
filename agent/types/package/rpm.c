/* The provider `rpm`, which installs only from a `source`. */
#include "types/package/rpm.h"

#include "base/path.h"
#include "types/params.h"

/* A name, something that packages provide, such as `perl(Carp)`, or a file that one has. */
#define NAME_PATTERN "(?!.*\\.rpm\\z)[\\w/][\\w.+:~^()/-]*"
#define FORMAT "--queryformat=%{NAME} %|EPOCH?{%{EPOCH}}:{0}| %{VERSION} %{RELEASE} %{ARCH}\\n"

typedef struct Entry {
    Str name, epoch, version, release, architecture;
} Entry;

static bool next_entry(Str *listing, Entry *ret_entry)
{
    for (Str line; str_next_line(listing, &line);) {
        Entry entry;
        if (str_next_word(&line, &entry.name) && str_next_word(&line, &entry.epoch) &&
            str_next_word(&line, &entry.version) && str_next_word(&line, &entry.release) &&
            str_next_word(&line, &entry.architecture)) {
            *ret_entry = entry;
            return true;
        }
    }
    return false;
}

/* A key, gpg-pubkey, has no architecture. */
static Package package_of(Run *run, const Entry *entry)
{
    const char *version = text_format(run, "%.*s-%.*s", STR_ARG(entry->version), STR_ARG(entry->release));
    bool has_architecture = !str_is(entry->architecture, "(none)");
    return (Package){
        .name = text_format(run, "%.*s-%s%s%s", STR_ARG(entry->name), version, has_architecture ? "." : "",
                            has_architecture ? str_c(run, entry->architecture) : ""),
        .state = PACKAGE_INSTALLED,
        .version = str_is(entry->epoch, "0") ? version
                                             : text_format(run, "%.*s:%s", STR_ARG(entry->epoch), version)};
}

/* NAME[-VERSION[-RELEASE]][.ARCH], as rpm reads it. */
static bool is_called(Run *run, const Entry *entry, Str name)
{
    if (!str_starts_with(name, entry->name))
        return false;
    Str rest = str_skip(name, entry->name.len), suffix = str_concat(run, STR("."), entry->architecture);
    if (str_ends_with(rest, suffix))
        rest.len -= suffix.len;
    Str version = str_concat(run, STR("-"), entry->version);
    return rest.len == 0 || str_equal(rest, version) ||
           str_equal(rest, str_format(run, "%.*s-%.*s", STR_ARG(version), STR_ARG(entry->release)));
}

Str rpm_base_name(const Package *package)
{
    Str name = str_from(package->name);
    name = str_slice(name, 0, str_find_last(name, STR("-")));
    return str_slice(name, 0, str_find_last(name, STR("-")));
}

int rpm_compare_whole(Run *run, const char *version, const char *other)
{
    return rpm_versions.compare(run, str_from(version),
                                strchr(other, ':') ? str_from(other) : str_format(run, "0:%s", other));
}

/* With the database that the step's options choose. */
static int rpm_argv(Run *run, const Step *step, TextList words, TextList *ret_argv)
{
    static const char *const places[][2] = {{"--root= -r= --installroot=", "--root"},
                                            {"--dbpath=", "--dbpath"}};
    TextList argv = ARGV(run, "rpm");
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        const char *place;
        TRY(tool_option_value(run, step->resource, "install_options", places[i][0], &place));
        if (!place)
            TRY(tool_option_value(run, step->resource, "uninstall_options", places[i][0], &place));
        if (place)
            vec_push(run, &argv, text_format(run, "%s=%s", places[i][1], place));
    }
    FOR_EACH (word, &words)
        vec_push(run, &argv, *word);
    *ret_argv = argv;
    return 0;
}

/* With a database that it cannot open, rpm lists nothing, and may still exit 0. */
static int query(Run *run, const Step *step, TextList words, int other_status, CommandResult *ret_result)
{
    TextList argv;
    Command command;
    vec_push(run, &words, FORMAT);
    vec_push(run, &words, "--nosignature");
    vec_push(run, &words, "--nodigest");
    TRY(rpm_argv(run, step, words, &argv));
    TRY(step_tool(run, step, argv, &command));
    TRY(tool_ask(run, step, &command, other_status, ret_result));
    if (str_contains(ret_result->output, STR("error: cannot open Packages")))
        return spawn_fail(run, &command, ret_result, NULL);
    return 0;
}

/* As in Puppet, `allow_virtual` is true unless it is set. */
static bool allows_virtual(const Step *step)
{
    return param_boolean(step->resource, "allow_virtual", true);
}

int rpm_find(Run *run, const Step *step, bool for_removal, PackageList *ret_packages)
{
    Str name = param_str(run, step->resource, "name");
    PackageList packages = {0};
    CommandResult result;
    Entry entry;
    TRY(query(run, step, ARGV(run, "--query", "--all"), 0, &result));
    while (next_entry(&result.data, &entry))
        if (is_called(run, &entry, name))
            vec_push(run, &packages, package_of(run, &entry));
    if (!packages.count && allows_virtual(step)) {
        TRY(query(run, step, ARGV(run, "--query", "--whatprovides", str_c(run, name)), 1, &result));
        while (result.exit_code == 0 && next_entry(&result.data, &entry)) {
            Package package = package_of(run, &entry);
            package.is_substitute = true;
            vec_push(run, &packages, package);
        }
    }
    if (!packages.count)
        vec_push(run, &packages, tool_absent_package(run, step, for_removal));
    *ret_packages = packages;
    return 0;
}

int rpm_version_fits(Run *run, UNUSED const Step *step, const char *version, const char *wanted)
{
    return version_is_within(run, &rpm_versions, version, wanted);
}

static int source_of(Run *run, const Step *step, const char **ret_source)
{
    const char *source =
        tool_source_file(run, step->resource) ?: param_text(run, step->resource, "source", NULL);
    if (!source)
        return error_set(run, NO_POS, "the provider 'rpm' needs a 'source' to install from");
    *ret_source = source;
    return 0;
}

static int read_source(Run *run, const Step *step, Entry *ret_entry)
{
    const char *source = NULL;
    CommandResult result;
    TRY(source_of(run, step, &source));
    TRY(query(run, step, ARGV(run, "--query", "--nomanifest", "--package", source), 0, &result));
    return next_entry(&result.data, ret_entry) ? 0 : error_set(run, NO_POS, "'%s' holds no package", source);
}

int rpm_source_version(Run *run, const Step *step, const char **ret_version)
{
    Entry entry;
    TRY(read_source(run, step, &entry));
    *ret_version = package_of(run, &entry).version;
    return 0;
}

/* 1 if the file provides the name. */
static int file_provides(Run *run, const Step *step, const char *file, Str name)
{
    Str listing;
    TRY(tool_read(run, step,
                  ARGV(run, "rpm", "--query", "--nosignature", "--package", file,
                       path_is_absolute(name) ? "--list" : "--queryformat=[%{PROVIDENAME}\\n]"),
                  &listing));
    StrList provided = str_split(run, listing, STR("\n"));
    return str_list_has(&provided, name);
}

/* A URL is not fetched twice for this. Reading back finds what it held. */
int rpm_source_target(Run *run, const PackageTask *task, const char **ret_target)
{
    const Step *step = task->step;
    const char *file = tool_source_file(run, step->resource);
    if (file) {
        Str name = param_str(run, step->resource, "name");
        Entry entry;
        TRY(read_source(run, step, &entry));
        int has_the_name = is_called(run, &entry, name);
        if (!has_the_name && allows_virtual(step))
            TRY(has_the_name = file_provides(run, step, file, name));
        TRY(tool_check_source(run, task, has_the_name, str_c(run, entry.name),
                              package_of(run, &entry).version));
    }
    return source_of(run, step, ret_target);
}

int rpm_erase(Run *run, const PackageTask *task)
{
    TextList argv;
    Command command;
    TRY(rpm_argv(run, task->step, ARGV(run, "--erase"), &argv));
    TRY(package_add_options(run, task->step->resource, "uninstall_options", &argv));
    FOR_EACH (package, &task->packages)
        if (!text_list_has(&argv, package->name))
            vec_push(run, &argv, package->name);
    TRY(step_tool(run, task->step, argv, &command));
    return tool_change(run, task->step, &command);
}

static int rpm_latest(Run *run, const Step *step, UNUSED const Package *package, const char **ret_version)
{
    return rpm_source_version(run, step, ret_version);
}

static int rpm_carry_out(Run *run, const PackageTaskList *tasks)
{
    const PackageTask *task = tasks->items[0];
    const Resource *resource = task->step->resource;
    if (task->action != PACKAGE_INSTALL)
        return rpm_erase(run, task);
    const char *target;
    TRY(rpm_source_target(run, task, &target));
    bool replaces =
        task->packages.items->state == PACKAGE_INSTALLED && !param_boolean(resource, "install_only", false);
    TextList argv = ARGV(run, "rpm", replaces ? "--upgrade" : "--install", "--oldpackage", target);
    TRY(package_add_options(run, resource, "install_options", &argv));
    Command command;
    TRY(step_tool(run, task->step, argv, &command));
    return tool_change(run, task->step, &command);
}

int rpm_validate(Run *run, const Resource *resource)
{
    TRY(tool_validate_name(run, resource, NAME_PATTERN));
    return tool_validate_versions(run, resource, &rpm_versions);
}

static const PackageProvider rpm_provider = {
    .name = "rpm",
    .forbidden_in_name = "",
    .programs = "rpm",
    .validate = rpm_validate,
    .find = rpm_find,
    .latest = rpm_latest,
    .version_fits = rpm_version_fits,
    .carry_out = rpm_carry_out,
};
REGISTER(package_providers, rpm_provider);
