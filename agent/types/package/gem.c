/* Ruby's gems. Several versions of one can be installed: any of them may meet `ensure`, and all are removed.
 */
#include "types/package/tool.h"
#include "types/params.h"
#include "types/rehearsed/calls.h"

#include <stdlib.h>

#define NAME_PATTERN "(?!.*\\.gem\\z)\\w[\\w.-]*"
#define FOLDER_OPTIONS "--install-dir= -i="
/* Those of `gem install` that `gem list` takes. */
#define REPOSITORY_OPTIONS                                                                                   \
    "--source= -s= --clear-sources --http-proxy= -p= --no-http-proxy --prerelease --pre --config-file= "     \
    "--norc"

static const char *name_of(Run *run, const Step *step)
{
    return str_c(run, param_str(run, step->resource, "name"));
}

/* As in Puppet, gem keeps HOME, where its settings and the user's own gems are. */
static int gem_command(Run *run, const Step *step, TextList argv, Command *ret_command)
{
    TRY(step_tool(run, step, argv, ret_command));
    if (getenv("HOME"))
        vec_push(run, &ret_command->environment, text_format(run, "HOME=%s", getenv("HOME")));
    return 0;
}

/* For the gems that are installed. `gem list` has no --install-dir, and `gem uninstall --all` passes over it.
 */
static int local_command(Run *run, const Step *step, TextList argv, Command *ret_command)
{
    const char *folder;
    TRY(tool_option_value(run, step->resource, "install_options", FOLDER_OPTIONS, &folder));
    if (!folder)
        TRY(tool_option_value(run, step->resource, "uninstall_options", FOLDER_OPTIONS, &folder));
    TRY(gem_command(run, step, argv, ret_command));
    if (folder) {
        vec_push(run, &ret_command->environment, text_format(run, "GEM_HOME=%s", folder));
        vec_push(run, &ret_command->environment, text_format(run, "GEM_PATH=%s", folder));
    }
    return 0;
}

/* From lines such as "json (2.7.1 x86_64-linux, default: 2.6.1)". */
static TextList versions_in(Run *run, Str listing, const char *name)
{
    TextList versions = {0};
    for (Str line, listed, rest; str_next_line(&listing, &line);) {
        if (!str_cut(line, STR(" ("), &listed, &rest) || !str_is(listed, name))
            continue;
        rest = str_replace(run, str_slice(rest, 0, str_find(rest, STR(")"))), STR("default: "), STR(""));
        StrList entries = str_split(run, rest, STR(","));
        Str version;
        FOR_EACH (entry, &entries)
            if (str_next_word(entry, &version) && !text_list_has(&versions, str_c(run, version)))
                vec_push(run, &versions, str_c(run, version));
    }
    return versions;
}

static int list_installed(Run *run, const Step *step, CommandResult *ret_result)
{
    Command command;
    TRY(local_command(run, step, ARGV(run, tool_program(run, step), "list", "--local"), &command));
    return tool_ask(run, step, &command, 0, ret_result);
}

static int gem_find(Run *run, const Step *step, bool for_removal, PackageList *ret_packages)
{
    CommandResult result;
    TRY(list_installed(run, step, &result));
    PackageList packages = {0};
    TextList versions = versions_in(run, result.data, name_of(run, step));
    FOR_EACH (version, &versions)
        vec_push(run, &packages,
                 (Package){.name = name_of(run, step), .state = PACKAGE_INSTALLED, .version = *version});
    if (!packages.count)
        vec_push(run, &packages, tool_absent_package(run, step, for_removal));
    *ret_packages = packages;
    return 0;
}

/* The second line of a specification is "# stub: NAME VERSION PLATFORM PATHS". */
static bool next_stub(Str *text, Str *ret_name, Str *ret_version)
{
    Str before;
    return str_cut(*text, STR("utf-8 -*-\n# stub: "), &before, text) && str_next_word(text, ret_name) &&
           str_next_word(text, ret_version);
}

static int read_file(Run *run, const Step *step, const char *file, const char **ret_name,
                     const char **ret_version)
{
    Str text, name, version;
    TRY(tool_read(run, step, ARGV(run, tool_program(run, step), "specification", "--ruby", file), &text));
    if (!next_stub(&text, &name, &version))
        return error_set(run, NO_POS, "gem gives no name and version of '%s'", file);
    *ret_name = str_c(run, name);
    *ret_version = str_c(run, version);
    return 0;
}

static int gem_latest(Run *run, const Step *step, const Package *package, const char **ret_version)
{
    const char *file = tool_source_file(run, step->resource), *name;
    if (file)
        return read_file(run, step, file, &name, ret_version);
    TextList argv = ARGV(run, tool_program(run, step), "list", "--remote", "--exact", package->name);
    TRY(tool_pick_options(run, step->resource, "install_options", REPOSITORY_OPTIONS, &argv));
    if (param_is_set(step->resource, "source"))
        vec_push(run, &argv, text_format(run, "--source=%s", param_text(run, step->resource, "source", "")));
    Command command;
    CommandResult result;
    TRY(gem_command(run, step, argv, &command));
    TRY(tool_ask(run, step, &command, 0, &result));
    TextList versions = versions_in(run, result.data, package->name);
    if (!versions.count) {
        error_set(run, NO_POS, "no repository offers the gem '%s', so its latest version is unknown",
                  package->name);
        rehearsed_explain(run, step);
        Str said = str_trim(spawn_last_lines(run, result.output));
        return said.len ? error_note(run, NO_POS, "%.*s", STR_ARG(said)) : -1;
    }
    vec_push(run, &versions, package->version);
    *ret_version = version_highest(run, &gem_versions, &versions);
    return 0;
}

static int gem_version_fits(Run *run, UNUSED const Step *step, const char *version, const char *wanted)
{
    return version_is_within(run, &gem_versions, version, wanted);
}

static int add_file(Run *run, const PackageTask *task, const char *file, TextList *argv)
{
    const char *name, *version;
    TRY(read_file(run, task->step, file, &name, &version));
    TRY(tool_check_source(run, task, strcmp(name, name_of(run, task->step)) == 0, name, version));
    vec_push(run, argv, file);
    return 0;
}

static int add_name(Run *run, const PackageTask *task, TextList *argv)
{
    const Resource *resource = task->step->resource;
    vec_push(run, argv, name_of(run, task->step));
    /* Or gem would take a file of that name from the working directory. */
    const char *domain;
    TRY(tool_option_value(run, resource, "install_options", "--local -l --both -b", &domain));
    if (!domain)
        vec_push(run, argv, "--remote");
    if (param_is_set(resource, "source"))
        vec_push(run, argv, text_format(run, "--source=%s", param_text(run, resource, "source", "")));
    if (!task->wanted)
        return 0;
    VersionBounds bounds;
    StrList requirements = {0};
    TRY(version_parse_bounds(run, &gem_versions, task->wanted, &bounds));
    FOR_EACH (bound, &bounds)
        vec_push(run, &requirements, str_format(run, "%s %.*s", bound->relation, STR_ARG(bound->version)));
    vec_push(run, argv, text_format(run, "--version=%s", str_join(run, &requirements, STR(", ")).ptr));
    return 0;
}

/* `--clear-sources` forgets a `--source` before it, and what follows `--` is for the compiler. */
static int install(Run *run, const PackageTask *task)
{
    const Step *step = task->step;
    const char *file = tool_source_file(run, step->resource);
    TextList argv = ARGV(run, tool_program(run, step), "install", "--no-document"), options = {0};
    TRY(package_add_options(run, step->resource, "install_options", &options));
    size_t next = 0;
    for (; next < options.count && strcmp(options.items[next], "--") != 0; next++)
        vec_push(run, &argv, options.items[next]);
    TRY(file ? add_file(run, task, file, &argv) : add_name(run, task, &argv));
    for (; next < options.count; next++)
        vec_push(run, &argv, options.items[next]);
    Command command;
    TRY(gem_command(run, step, argv, &command));
    return tool_change(run, step, &command);
}

/* Debian 11's RubyGems takes `rspec-core` for a version of `rspec`, and removes it too. Naming the version
 * narrows that to the gems which have the same one, and `gem specification` makes the same mistake. */
static int refuse_namesakes(Run *run, const PackageTask *task)
{
    const Step *step = task->step;
    const char *name = name_of(run, step);
    Command command;
    CommandResult result;
    TRY(list_installed(run, step, &result));
    if (!str_contains(str_concat(run, STR("\n"), result.data), str_format(run, "\n%s-", name)))
        return 0;
    TextList argv = ARGV(run, tool_program(run, step), "specification", "--local", "--all", "--ruby", name);
    TRY(local_command(run, step, argv, &command));
    TRY(tool_ask(run, step, &command, 0, &result));
    for (Str other, version; next_stub(&result.data, &other, &version);)
        FOR_EACH (package, &task->packages)
            if (!str_is(other, name) && str_is(version, package->version))
                return error_set(run, NO_POS,
                                 "this release of RubyGems would remove %.*s %s together with '%s'; remove "
                                 "that first, or upgrade RubyGems",
                                 STR_ARG(other), package->version, name);
    return 0;
}

static int remove_all(Run *run, const PackageTask *task)
{
    const Step *step = task->step;
    TRY(refuse_namesakes(run, task));
    FOR_EACH (package, &task->packages) {
        /* `--all` is for the platforms that have this version. */
        TextList argv = ARGV(run, tool_program(run, step), "uninstall", "--executables", "--all",
                             text_format(run, "--version=%s", package->version), package->name);
        Command command;
        TRY(package_add_options(run, step->resource, "uninstall_options", &argv));
        TRY(local_command(run, step, argv, &command));
        TRY(tool_change(run, step, &command));
    }
    return 0;
}

static int gem_carry_out(Run *run, const PackageTaskList *tasks)
{
    const PackageTask *task = tasks->items[0];
    return task->action == PACKAGE_INSTALL ? install(run, task) : remove_all(run, task);
}

static int gem_validate(Run *run, const Resource *resource)
{
    if (str_starts_with(param_str(run, resource, "source"), STR("puppet:")))
        return error_set(run, param_pos(resource, "source"), "the source of a gem cannot be a puppet: URL");
    TRY(tool_validate_name(run, resource, NAME_PATTERN));
    return tool_validate_versions(run, resource, &gem_versions);
}

#define GEM_PROVIDER(provider_name)                                                                          \
    {                                                                                                        \
        .name = (provider_name), .forbidden_in_name = "", .programs = "gem", .takes_command = true,          \
        .validate = gem_validate, .find = gem_find, .latest = gem_latest, .version_fits = gem_version_fits,  \
        .carry_out = gem_carry_out                                                                           \
    }

static const PackageProvider gem_provider = GEM_PROVIDER("gem");
REGISTER(package_providers, gem_provider);

/* For the gems that modules need. Their Ruby is the system's here. */
static const PackageProvider puppet_gem_provider = GEM_PROVIDER("puppet_gem");
REGISTER(package_providers, puppet_gem_provider);
