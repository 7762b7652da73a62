/* Python's packages. */
#include "base/buf.h"
#include "base/json.h"
#include "base/path.h"
#include "lang/regex.h"
#include "types/package/need.h"
#include "types/package/tool.h"
#include "types/params.h"
#include "types/rehearsed/calls.h"

#include <ctype.h>

/* With extras, as in `requests[socks]`. pip takes a name that ends as an archive's does for a file. */
#define NAME_PATTERN "(?!.*\\.(?:whl|zip|tar|tgz|gz|bz2|xz)\\b)[A-Za-z0-9][\\w.-]*(?:\\[[\\w.,-]+\\])?"
/* NAME-VERSION-TAGS.whl, or NAME-VERSION.tar.gz. */
#define FILE_PATTERN "\\A(?:([^-]+)-([^-]+)-.+\\.whl|(.+)-(\\d[^-]*)\\.(?:tar\\.gz|zip))\\z"
/* Those of `pip install` that `pip index` takes. */
#define INDEX_OPTIONS                                                                                        \
    "--index-url= -i= --extra-index-url= --no-index --find-links= -f= --pre --proxy= --cert= "               \
    "--client-cert= "                                                                                        \
    "--trusted-host= --timeout= --retries= --isolated --no-cache-dir --only-binary= --no-binary="
#define TARGET_OPTIONS "--target= -t="
/* Debian 12 and later guard the system's Python, against removals too. */
#define REMOVAL_OPTIONS "--break-system-packages --isolated"

/* Without extras. Case does not count, and neither does which of `-`, `_` and `.` separate words. */
static Str canonical_name(Run *run, Str name)
{
    Buf out = {.run = run};
    for (size_t i = 0; i < name.len && name.ptr[i] != '['; i++) {
        if (isalnum((unsigned char)name.ptr[i]))
            buf_add_char(&out, (char)tolower((unsigned char)name.ptr[i]));
        else if (i == 0 || isalnum((unsigned char)name.ptr[i - 1]))
            buf_add_char(&out, '-');
    }
    return buf_str(&out);
}

static Str declared_name(Run *run, const Resource *resource)
{
    return canonical_name(run, param_str(run, resource, "name"));
}

static TextList pip(Run *run, const Step *step, const char *subcommand)
{
    return ARGV(run, tool_program(run, step), "--disable-pip-version-check", subcommand);
}

static int pip_find(Run *run, const Step *step, bool for_removal, PackageList *ret_packages)
{
    TextList argv = pip(run, step, "list");
    const char *target;
    Str listing;
    vec_push(run, &argv, "--format=json");
    TRY(tool_option_value(run, step->resource, "install_options", TARGET_OPTIONS, &target));
    if (target)
        vec_push(run, &argv, text_format(run, "--path=%s", target));
    TRY(tool_read(run, step, argv, &listing));
    json_auto_t *list = json_loadb(str_c(run, listing), listing.len, JSON_DISABLE_EOF_CHECK, NULL);
    if (!json_is_array(list))
        return error_set(run, NO_POS, "'%s list' did not print a list in JSON", argv.items[0]);

    Package package = tool_absent_package(run, step, for_removal);
    Str name = declared_name(run, step->resource);
    for (size_t i = 0; i < json_array_size(list) && !package.version; i++) {
        const json_t *entry = json_array_get(list, i);
        if (str_equal(canonical_name(run, json_str(json_object_get(entry, "name"))), name))
            package = (Package){.name = str_c(run, name),
                                .state = PACKAGE_INSTALLED,
                                .version = str_c(run, json_str(json_object_get(entry, "version")))};
    }
    *ret_packages = (PackageList){0};
    vec_push(run, ret_packages, package);
    return 0;
}

/* 1 if the source's file name tells what it holds. */
static int read_source(Run *run, const Resource *resource, Str *ret_name, const char **ret_version)
{
    RegexMatch match;
    int found = regex_matches(run, STR(FILE_PATTERN), path_name(param_str(run, resource, "source")), &match);
    if (found <= 0)
        return found;
    const Value *groups = match.groups->items + (match.groups->items[1].kind == VALUE_STRING ? 1 : 3);
    *ret_name = canonical_name(run, groups[0].string);
    *ret_version = str_c(run, groups[1].string);
    return 1;
}

/* Such as git+https://. */
static bool is_repository(Run *run, const Resource *resource)
{
    Str scheme, rest;
    return str_cut(param_str(run, resource, "source"), STR(":"), &scheme, &rest) &&
           !path_is_absolute(scheme) && (str_contains(scheme, STR("+")) || str_is(scheme, "git"));
}

/* Before 21.2 there is no `pip index`, and the versions are in the complaint about one that does not exist.
 */
static int ask_old_pip(Run *run, const Step *step, const Package *package, Command *ret_command)
{
    TextList argv = pip(run, step, "install");
    vec_push(run, &argv, text_format(run, "%s==0+none", package->name));
    TRY(tool_pick_options(run, step->resource, "install_options", INDEX_OPTIONS, &argv));
    TRY(step_tool(run, step, argv, ret_command));
    vec_push(run, &ret_command->environment, "PIP_USE_DEPRECATED=legacy-resolver");
    return 0;
}

/* Separated by commas. */
static int ask_index(Run *run, const Step *step, const Package *package, Str *ret_versions)
{
    TextList argv = pip(run, step, "index");
    vec_push(run, &argv, "versions");
    vec_push(run, &argv, package->name);
    TRY(tool_pick_options(run, step->resource, "install_options", INDEX_OPTIONS, &argv));
    Command command;
    CommandResult result;
    Str before, rest;
    TRY(step_tool(run, step, argv, &command));
    TRY(tool_ask(run, step, &command, 1, &result));
    if (str_cut(result.data, STR("Available versions: "), &before, &rest) &&
        str_next_line(&rest, ret_versions))
        return 0;
    if (str_contains(result.output, STR("unknown command"))) {
        TRY(ask_old_pip(run, step, package, &command));
        TRY(tool_ask(run, step, &command, 1, &result));
        if (str_cut(result.output, STR("(from versions: "), &before, &rest) &&
            !str_starts_with(rest, STR("none")) && str_cut(rest, STR(")"), ret_versions, &rest))
            return 0;
    }
    spawn_fail(run, &command, &result, NULL);
    rehearsed_explain(run, step);
    return error_wrap(run, NO_POS, "the latest version of '%s' is unknown", package->name);
}

/* pip does not go back from a version that is newer than any on offer. */
static int pip_latest(Run *run, const Step *step, const Package *package, const char **ret_version)
{
    Str name, offered;
    int is_from_file = read_source(run, step->resource, &name, ret_version);
    if (is_from_file)
        return is_from_file < 0 ? -1 : 0;
    const char *takes_prereleases;
    TRY(tool_option_value(run, step->resource, "install_options", "--pre", &takes_prereleases));
    TRY(ask_index(run, step, package, &offered));
    TextList versions = ARGV(run, package->version);
    for (Str rest = str_replace(run, offered, STR(","), STR(" ")), version; str_next_word(&rest, &version);)
        if (takes_prereleases || !python_version_is_prerelease(run, version))
            vec_push(run, &versions, str_c(run, version));
    *ret_version = version_highest(run, &python_versions, &versions);
    return 0;
}

static int pip_version_fits(Run *run, UNUSED const Step *step, const char *version, const char *wanted)
{
    return version_is_within(run, &python_versions, version, wanted);
}

/* "name>=1.2,<2". */
static int requirement_of(Run *run, const PackageTask *task, const char **ret_target)
{
    Buf out = {.run = run};
    VersionBounds bounds = {0};
    buf_add(&out, param_str(run, task->step->resource, "name"));
    if (task->wanted)
        TRY(version_parse_bounds(run, &python_versions, task->wanted, &bounds));
    FOR_EACH (bound, &bounds) {
        Str relation = str_from(bound->relation);
        buf_printf(&out, "%s%s%.*s", bound == bounds.items ? "" : ",",
                   str_is(relation, "=")    ? "=="
                   : str_is(relation, "~>") ? "~="
                                            : bound->relation,
                   STR_ARG(bound->version));
    }
    *ret_target = buf_str(&out).ptr;
    return 0;
}

/* As in Puppet, a version is a repository's revision too. */
static int target_of(Run *run, const PackageTask *task, const char **ret_target)
{
    const Resource *resource = task->step->resource;
    const char *source = param_text(run, resource, "source", NULL), *version;
    Str declared = param_str(run, resource, "name"), name;
    if (!source)
        return requirement_of(run, task, ret_target);
    if (is_repository(run, resource)) {
        Str url, fragment;
        bool has_fragment = str_cut(str_from(source), STR("#"), &url, &fragment);
        *ret_target =
            text_format(run, "%.*s%s%s#egg=%.*s%s%.*s", STR_ARG(url), task->wanted ? "@" : "",
                        task->wanted ?: "", STR_ARG(declared), has_fragment ? "&" : "", STR_ARG(fragment));
        return 0;
    }
    int is_known = read_source(run, resource, &name, &version);
    TRY(is_known);
    if (is_known)
        TRY(tool_check_source(run, task, str_equal(name, declared_name(run, resource)), name.ptr, version));
    const char *file = tool_source_file(run, resource);
    Str extras = str_skip(declared, str_find(declared, STR("[")));
    *ret_target = file         ? text_format(run, "%s%.*s", file, STR_ARG(extras))
                  : extras.len ? text_format(run, "%.*s @ %s", STR_ARG(declared), source)
                               : source;
    return 0;
}

static int pip_carry_out(Run *run, const PackageTaskList *tasks)
{
    const PackageTask *task = tasks->items[0];
    const Resource *resource = task->step->resource;
    bool installs = task->action == PACKAGE_INSTALL;
    const char *target = task->packages.items->name;
    TextList argv = pip(run, task->step, installs ? "install" : "uninstall");
    vec_push(run, &argv, "--quiet");
    if (installs) {
        if (task->packages.items->state == PACKAGE_INSTALLED)
            vec_push(run, &argv, "--upgrade");
        TRY(target_of(run, task, &target));
    } else {
        vec_push(run, &argv, "--yes");
        TRY(tool_pick_options(run, resource, "install_options", REMOVAL_OPTIONS, &argv));
    }
    vec_push(run, &argv, target);
    TRY(package_add_options(run, resource, installs ? "install_options" : "uninstall_options", &argv));
    Command command;
    TRY(step_tool(run, task->step, argv, &command));
    return tool_change(run, task->step, &command);
}

/* Each of these could not be read back. */
static int validate_choice(Run *run, const Resource *resource, Str ensure)
{
    SourcePos pos = param_pos(resource, "ensure");
    const char *target, *version;
    Str name;
    TRY(tool_option_value(run, resource, "install_options", TARGET_OPTIONS " --prefix= --root=", &target));
    if (target && need_action(str_c(run, ensure)) != PACKAGE_INSTALL)
        return error_unsupported(run, pos,
                                 "pip cannot remove a package from a --target, --prefix or --root folder");
    if (is_repository(run, resource) && need_names_version(str_c(run, ensure)) &&
        !python_version_is_valid(run, ensure))
        return error_unsupported(
            run, pos,
            "the revision '%.*s' is not supported, since it is no version; put '@%.*s' at "
            "the end of the source instead",
            STR_ARG(ensure), STR_ARG(ensure));
    if (!str_is(ensure, "latest") || !param_is_set(resource, "source"))
        return 0;
    int is_known = read_source(run, resource, &name, &version);
    if (is_known == 0)
        return error_unsupported(run, pos,
                                 "'latest' is not supported with a source whose name has no version");
    return is_known < 0 ? -1 : 0;
}

static int pip_validate(Run *run, const Resource *resource)
{
    TRY(tool_validate_name(run, resource, NAME_PATTERN));
    StrList choices = param_list(run, resource, "ensure");
    FOR_EACH (ensure, &choices)
        TRY(validate_choice(run, resource, *ensure));
    return tool_validate_versions(run, resource, &python_versions);
}

#define PIP_PROVIDER(provider_name, program_names)                                                           \
    {                                                                                                        \
        .name = (provider_name), .forbidden_in_name = "", .programs = (program_names),                       \
        .takes_command = true, .validate = pip_validate, .find = pip_find, .latest = pip_latest,             \
        .version_fits = pip_version_fits, .carry_out = pip_carry_out                                         \
    }

static const PackageProvider pip_provider = PIP_PROVIDER("pip", "pip pip-python pip2 pip-2");
REGISTER(package_providers, pip_provider);

static const PackageProvider pip2_provider = PIP_PROVIDER("pip2", "pip2");
REGISTER(package_providers, pip2_provider);

static const PackageProvider pip3_provider = PIP_PROVIDER("pip3", "pip3");
REGISTER(package_providers, pip3_provider);
