/* Node.js's global packages, as the provider of the nodejs module manages them. Every option of npm is a
 * setting that all of its subcommands take, so each gets the `install_options`. */
#include "base/json.h"
#include "lang/regex.h"
#include "types/package/tool.h"
#include "types/params.h"

/* npm takes a name that ends as an archive's does for a file. */
#define ARCHIVE_ENDING "\\.(?i:tgz|tar|tar\\.gz)\\z"
#define NAME_PATTERN "(?!.*" ARCHIVE_ENDING ")(?:@[\\w.~-]+/)?[A-Za-z0-9][\\w.~-]*"
#define FOLDER_OPTIONS "--prefix= -C="
#define EXACT_PATTERN "\\A[=v]*(\\d+\\.\\d+\\.\\d+(?:-[\\w.-]+)?)(?:\\+[\\w.-]+)?\\z"

static const char *name_of(Run *run, const Step *step)
{
    return str_c(run, param_str(run, step->resource, "name"));
}

static int npm_command(Run *run, const Step *step, TextList words, Command *ret_command)
{
    TextList argv = ARGV(run, tool_program(run, step));
    FOR_EACH (word, &words)
        vec_push(run, &argv, *word);
    vec_push(run, &argv, "--no-update-notifier");
    /* Or a package would seem to be gone from a folder that only its removal names. */
    TRY(tool_pick_options(run, step->resource, "uninstall_options", FOLDER_OPTIONS, &argv));
    TRY(package_add_options(run, step->resource, "install_options", &argv));
    return step_tool(run, step, argv, ret_command);
}

/* A new reference; NULL if npm printed nothing. */
static int ask(Run *run, const Step *step, TextList words, int other_status, json_t **ret_answer)
{
    Command command;
    CommandResult result;
    vec_push(run, &words, "--json");
    TRY(npm_command(run, step, words, &command));
    TRY(tool_ask(run, step, &command, other_status, &result));
    Str text = str_trim(result.data);
    json_t *answer = json_loadb(str_c(run, text), text.len, JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, NULL);
    if (!answer && result.exit_code != 0)
        return spawn_fail(run, &command, &result, NULL);
    if (!answer && text.len > 0)
        return error_set(run, NO_POS, "%s did not print JSON", spawn_label(run, &command));
    *ret_answer = answer;
    return 0;
}

/* npm fails if any package has a problem, and still lists all. It also fails if its folder is yet to be made.
 */
static int list_packages(Run *run, const Step *step, json_t **ret_listing)
{
    json_auto_t *listing = NULL;
    TRY(ask(run, step, ARGV(run, "list", "--global", "--depth=0"), TOOL_ANY_STATUS, &listing));
    const json_t *fault = json_object_get(listing, "error");
    Str code = json_str(json_object_get(fault, "code"));
    if (!json_is_object(listing) || (fault && !str_is(code, "ELSPROBLEMS") && !str_is(code, "ENOENT")))
        return error_set(run, NO_POS, "npm cannot list its packages: %.*s",
                         STR_ARG(json_str(json_object_get(fault, "summary"))));
    *ret_listing = json_incref(listing);
    return 0;
}

static int npm_find(Run *run, const Step *step, bool for_removal, PackageList *ret_packages)
{
    json_auto_t *listing = NULL;
    TRY(list_packages(run, step, &listing));
    Package package = tool_absent_package(run, step, for_removal);
    const json_t *entry = json_object_get(json_object_get(listing, "dependencies"), package.name);
    Str version = json_str(json_object_get(entry, "version"));
    if (version.len > 0) {
        package.state = PACKAGE_INSTALLED;
        package.version = str_c(run, version);
    }
    *ret_packages = (PackageList){0};
    vec_push(run, ret_packages, package);
    return 0;
}

/* The versions in the registry that a tag or a range stands for. */
static int view(Run *run, const Step *step, const char *wanted, TextList *ret_versions)
{
    json_auto_t *answer = NULL;
    const char *spec = text_format(run, "%s@%s", name_of(run, step), wanted);
    TRY(ask(run, step, ARGV(run, "view", spec, "version"), 0, &answer));
    TextList versions = {0};
    if (json_is_string(answer))
        vec_push(run, &versions, str_c(run, json_str(answer)));
    for (size_t i = 0; i < json_array_size(answer); i++)
        vec_push(run, &versions, str_c(run, json_str(json_array_get(answer, i))));
    if (!versions.count)
        return error_set(run, NO_POS, "the registry has no version for '%s'", spec);
    *ret_versions = versions;
    return 0;
}

/* A relative path cannot be told from GitHub's `owner/project`, so npm decides. */
static const char *source_of(Run *run, const Step *step)
{
    return param_text(run, step->resource, "source", NULL);
}

static int read_source(Run *run, const Step *step, const char **ret_name, const char **ret_version)
{
    json_auto_t *answer = NULL;
    TRY(ask(run, step, ARGV(run, "pack", "--dry-run", "--ignore-scripts", source_of(run, step)), 0, &answer));
    const json_t *entry = json_array_get(answer, 0);
    Str version = json_str(json_object_get(entry, "version"));
    if (!version.len)
        return error_set(run, NO_POS, "npm gives no version of '%s'", source_of(run, step));
    *ret_name = str_c(run, json_str(json_object_get(entry, "name")));
    *ret_version = str_c(run, version);
    return 0;
}

static int npm_latest(Run *run, const Step *step, UNUSED const Package *package, const char **ret_version)
{
    const char *name;
    TextList versions;
    if (source_of(run, step))
        return read_source(run, step, &name, ret_version);
    TRY(view(run, step, "latest", &versions));
    *ret_version = versions.items[0];
    return 0;
}

static int npm_version_fits(Run *run, const Step *step, const char *version, const char *wanted)
{
    RegexMatch match;
    int is_exact = regex_matches(run, STR(EXACT_PATTERN), str_from(wanted), &match);
    TRY(is_exact);
    Str installed = str_from(version);
    if (is_exact)
        return str_equal(str_slice(installed, 0, str_find(installed, STR("+"))),
                         match.groups->items[1].string);
    TextList versions;
    TRY(view(run, step, wanted, &versions));
    return text_list_has(&versions, version);
}

static int target_of(Run *run, const PackageTask *task, const char **ret_target)
{
    const Step *step = task->step;
    const char *source = source_of(run, step), *name = name_of(run, step), *held_name, *version;
    if (source && source[0] == '/') {
        TRY(read_source(run, step, &held_name, &version));
        TRY(tool_check_source(run, task, strcmp(held_name, name) == 0, held_name, version));
    }
    const char *wanted = param_is(run, step->resource, "ensure", "latest") ? "latest" : task->wanted;
    *ret_target = source ?: wanted ? text_format(run, "%s@%s", name, wanted) : name;
    return 0;
}

static int npm_carry_out(Run *run, const PackageTaskList *tasks)
{
    const PackageTask *task = tasks->items[0];
    bool installs = task->action == PACKAGE_INSTALL;
    const char *target = name_of(run, task->step);
    Command command;
    if (installs)
        TRY(target_of(run, task, &target));
    TRY(npm_command(run, task->step, ARGV(run, installs ? "install" : "uninstall", "--global", target),
                    &command));
    if (!installs)
        TRY(package_add_options(run, task->step->resource, "uninstall_options", &command.argv));
    return tool_change(run, task->step, &command);
}

/* After the `@`, npm would take a path or a URL too. */
static int npm_validate(Run *run, const Resource *resource)
{
    TRY(tool_validate_name(run, resource, NAME_PATTERN));
    StrList choices = param_list(run, resource, "ensure");
    FOR_EACH (ensure, &choices) {
        int is_path = regex_matches(run, STR("\\A\\s*\\.|" ARCHIVE_ENDING), *ensure, NULL);
        TRY(is_path);
        if (is_path)
            return error_set(run, param_pos(resource, "ensure"),
                             "npm would take '%.*s' for a path, which goes in 'source'", STR_ARG(*ensure));
    }
    return argument_check(run, resource, "ensure", "/:");
}

static const PackageProvider npm_provider = {
    .name = "npm",
    .forbidden_in_name = "",
    .programs = "npm",
    .takes_command = true,
    .validate = npm_validate,
    .find = npm_find,
    .latest = npm_latest,
    .version_fits = npm_version_fits,
    .carry_out = npm_carry_out,
};
REGISTER(package_providers, npm_provider);
