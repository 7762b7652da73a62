/* The `file` type: its attributes, and what they ask for. */
#include "types/file/file.h"

#include "base/io.h"
#include "base/log.h"
#include "base/path.h"
#include "types/command.h"
#include "types/generate.h"
#include "types/params.h"
#include "types/preview.h"

static const ParamSpec file_params[] = {
    {"path", PARAM_PATH, PARAM_NAMEVAR,
     .help = "The file to manage. Its directory must exist or be managed too."},
    {"ensure", PARAM_STRING,
     .help =
         "One of file, directory, link, absent and present (an empty file, unless something is there). Any "
         "other value is the target of a link. Unset, it follows from content, source or target; without "
         "those, only the owner and mode of what is there are managed."},
    {"content", PARAM_STRING, .help = "The file's exact bytes."},
    {"template", PARAM_STRING, PARAM_YAML_ONLY,
     .help = "An EPP template, rendered in the class's scope, that gives the content."},
    {"filter", PARAM_COMMAND, PARAM_YAML_ONLY,
     .help = "A command that reads the content or template on its standard input, and prints what the file "
             "is to hold. Like a guard it runs in a dry run too, so it must change nothing. What it prints "
             "is not checked for drift."},
    {"source", PARAM_STRING, PARAM_LIST | PARAM_SOURCE,
     .help = "What to copy: an absolute path, a file:, http: or https: URL, puppet:///modules/MODULE/PATH or "
             "puppet:///MOUNT/PATH. "
             "In a YAML step it may be a relative path, which is looked for as a template is, first under "
             "files/. Of several, the first that exists."},
    {"target", PARAM_STRING, .help = "Where the link points. It need not exist."},
    {"owner", PARAM_STRING, PARAM_LIST,
     .help = "A user's name or number. Of several, any will do, and the first is set."},
    {"group", PARAM_STRING, PARAM_LIST,
     .help = "A group's name or number. Of several, any will do, and the first is set."},
    {"mode", PARAM_MODE,
     .help = "Octal, as '0640', or symbolic, as 'u=rw,go-w'. An octal mode gives a directory a search bit "
             "for each "
             "read bit. Unset, a file keeps its mode, and a new one gets 0644 (a directory 0755, within its "
             "default ACL)."},
    {"replace", PARAM_BOOLEAN,
     .help =
         "If false, whatever is there keeps its kind and content, and only its owner and mode are managed. "
         "Default true."},
    {"force", PARAM_BOOLEAN,
     .help =
         "Allow a directory to be removed, with all that is in it: by absent, by purge, or to make way for a "
         "file or link."},
    {"recurse", PARAM_ENUM, .choices = "true|false|remote",
     .help = "Manage what is below the directory too: copy the source, set owners and modes, and allow "
             "purge. With "
             "remote, only what the source has."},
    {"recurselimit", PARAM_INTEGER, .help = "How many levels below the directory recurse goes."},
    {"purge", PARAM_BOOLEAN,
     .help = "With recurse, remove the files and links that no source or other resource accounts for. "
             "Directories "
             "go only with force."},
    {"ignore", PARAM_STRING, PARAM_LIST,
     .help = "Shell patterns for names that recurse neither copies, changes nor enters."},
    {"max_files", PARAM_INTEGER,
     .help = "Fail if recurse finds more entries than this. 0 and -1 mean no limit."},
    {"links", PARAM_ENUM, .choices = "manage|follow",
     .help = "With follow, a link in the source is copied as what it points at, and a link at the path "
             "stands for "
             "what it points at. Default manage."},
    {"sourceselect", PARAM_ENUM, .choices = "first|all",
     .help =
         "With all, recurse merges all of the source directories, and an earlier one wins. Default first."},
    {"source_permissions", PARAM_ENUM, .choices = "ignore|use|use_when_creating",
     .help = "Whether an unset owner, group or mode comes from the source. Default ignore."},
    {"validate_cmd", PARAM_COMMAND,
     .help =
         "Run on the new content before it is put in place, with % standing for a temporary path. Unless it "
         "exits 0, the step fails and the old file stays."},
    {"validate_replacement", PARAM_STRING,
     .help = "What stands for the temporary path in validate_cmd. Default %."},
    {"backup", PARAM_STRING,
     .help =
         "A suffix such as '.bak', or true for '.puppet-bak': the old file is copied to that name first. Or "
         "the name of a filebucket, which then gets the old content. Default false, and under Puppet 5.5 the "
         "filebucket 'puppet'."},
    {"show_diff", PARAM_BOOLEAN, .help = "If false, no diff of this file is ever shown."},
    {"checksum", PARAM_ENUM,
     .choices = "sha256|sha256lite|md5|md5lite|sha1|sha1lite|sha512|sha384|sha224|mtime|ctime|none",
     .help =
         "The kind of checksum_value; by default Puppet's digest_algorithm, and sha256 in YAML. With mtime "
         "or ctime, a URL is downloaded only if it is newer than the file. Otherwise content is compared "
         "byte for byte."},
    {"checksum_value", PARAM_STRING,
     .help = "The checksum that the source must have, in hexadecimal. A file that has it already is left "
             "alone, and nothing is downloaded."},
    {"provider", PARAM_ENUM, .choices = "posix", .help = "There is only one."},
    SELINUX_PARAMS,
    {"staging_location", PARAM_PATH, PARAM_REFUSED, .help = "Where the temporary file is made."},
    {"type", PARAM_STRING, PARAM_REFUSED, .help = "Read-only in Puppet."},
    {"ctime", PARAM_STRING, PARAM_REFUSED, .help = "Read-only in Puppet."},
    {"mtime", PARAM_STRING, PARAM_REFUSED, .help = "Read-only in Puppet."},
};

static Str canonical_path(Run *run, Str path)
{
    return path_is_absolute(path) ? path_normalize(run, path) : path;
}

/* What the resource itself says, before any source is looked at. */
static Wish declared_wish(Run *run, const Resource *resource)
{
    static const char *const names[] = {[ENSURE_ABSENT] = "absent",
                                        [ENSURE_PRESENT] = "present",
                                        [ENSURE_FILE] = "file",
                                        [ENSURE_DIRECTORY] = "directory",
                                        [ENSURE_LINK] = "link"};
    Wish wish = {.has_content = param_is_set(resource, "content"),
                 .content = param_str(run, resource, "content")};
    if (!param_is(run, resource, "target", "notlink"))
        wish.target = param_text(run, resource, "target", NULL);
    if (!param_is_set(resource, "ensure")) {
        wish.ensure = wish.target ? ENSURE_LINK : wish.has_content ? ENSURE_FILE : ENSURE_UNSET;
        return wish;
    }
    Str ensure = param_str(run, resource, "ensure");
    wish.ensure = str_is(ensure, "false") ? ENSURE_ABSENT : ENSURE_UNSET;
    for (Ensure known = ENSURE_ABSENT; known <= ENSURE_LINK; known++)
        if (str_is(ensure, names[known]))
            wish.ensure = known;
    if (wish.ensure == ENSURE_UNSET) {
        wish.ensure = ENSURE_LINK;
        wish.target = str_c(run, ensure);
    }
    return wish;
}

/* Puppet would make a link to a mistyped word, and pass over what contradicts `ensure`. A manifest may rely
 * on that, and a step cannot. */
static int validate_step_ensure(Run *run, const Resource *resource, const Wish *wish)
{
    SourcePos pos = param_pos(resource, "ensure");
    Str ensure = param_str(run, resource, "ensure");
    if (wish->target && !param_is_set(resource, "target") && !str_contains(ensure, STR("/")))
        return error_set(run, pos, "ensure is '%.*s'; expected file, directory, link, absent or present",
                         STR_ARG(ensure));
    if (wish->ensure == ENSURE_LINK && !wish->target && !param_is_set(resource, "source"))
        return error_set(run, pos, "a link needs a target");
    if (param_is_set(resource, "filter") && !wish->has_content)
        return error_set(run, param_pos(resource, "filter"), "a filter needs content or a template to read");
    if (wish->ensure == ENSURE_DIRECTORY && wish->has_content)
        return error_set(run, pos, "a directory cannot have content");
    if (wish->target && wish->ensure != ENSURE_LINK && wish->ensure != ENSURE_ABSENT)
        return error_set(run, pos, "with a target, ensure must be link or absent, not '%.*s'",
                         STR_ARG(ensure));
    return 0;
}

static int validate_ensure(Run *run, const Resource *resource, const Wish *wish)
{
    SourcePos pos = param_pos(resource, "ensure");
    if (wish->has_content + (wish->target != NULL) + param_is_set(resource, "source") > 1)
        return error_set(run, resource->pos, "only one of content, source and target can be set");
    if (str_has_nul(param_str(run, resource, "ensure")) || str_has_nul(param_str(run, resource, "target")) ||
        (wish->target && !wish->target[0]))
        return error_set(run, pos, "the target of a link cannot be empty or hold a NUL");
    return resource->from_yaml ? validate_step_ensure(run, resource, wish) : 0;
}

static int refuse_selinux(Run *run, const Resource *resource)
{
    static const char *const names[] = {"seluser", "selrole", "seltype", "selrange"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (param_is_set(resource, names[i]) && io_exists("/sys/fs/selinux/enforce"))
            return error_unsupported(run, param_pos(resource, names[i]),
                                     "'%s' is not supported where SELinux is on", names[i]);
    return 0;
}

static int file_validate(Run *run, Host *host, const Resource *resource)
{
    /* First, so that no other error shows the credentials in a URL. */
    TRY(file_check_sources(run, host, resource));
    Wish wish = declared_wish(run, resource);
    TRY(validate_ensure(run, resource, &wish));
    /* As a path such as "${directory}/" is, when the value is empty. */
    if (str_is(canonical_path(run, param_str(run, resource, "path")), "/") &&
        (wish.ensure == ENSURE_ABSENT || param_boolean(resource, "purge", false) ||
         param_boolean(resource, "force", false)))
        return error_set(run, resource->pos, "will not remove or purge the root directory");
    if (param_is(run, resource, "recurse", "remote") && !param_is_set(resource, "source"))
        return error_set(run, param_pos(resource, "recurse"), "recurse => remote needs a source");
    if (param_integer(resource, "recurselimit", 0) < 0)
        return error_set(run, param_pos(resource, "recurselimit"), "recurselimit cannot be negative");
    if (!param_text(run, resource, "validate_replacement", "%")[0])
        return error_set(run, param_pos(resource, "validate_replacement"),
                         "validate_replacement cannot be empty");
    TRY(backup_validate(run, host, resource));
    Checksum expected;
    TRY(expected_checksum(run, host, resource, &expected));
    return refuse_selinux(run, resource);
}

static int file_lint(Run *run, Host *host, const Resource *resource)
{
    if (param_boolean(resource, "purge", false) && !param_is(run, resource, "recurse", "true"))
        log_warning_at(run, param_pos(resource, "purge"), "%s: purge does nothing unless recurse is true",
                       resource_label(run, resource));
    TRY(file_lint_sources(run, host, resource));
    static const char *const commands[] = {"validate_cmd", "filter"};
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (param_is_set(resource, commands[i]))
            TRY(command_lint(run, host, resource, commands[i], resource_get(resource, commands[i]),
                             command_shell(resource, false), NULL));
    return 0;
}

/* The resource of the directory, or of the nearest one above it that has one; or NULL. Many files ask the
 * same. */
static const Resource *nearest_managed(Run *run, Host *host, Str directory)
{
    Map *answers = host_table(run, host, STR("nearest managed directories"));
    if (map_has(answers, directory))
        return map_get(answers, directory);
    const Resource *found = catalog_find(run, host->catalog, STR("file"), directory);
    for (Str above = directory; !found && !str_is(above, "/");) {
        above = path_parent(above);
        found = catalog_find(run, host->catalog, STR("file"), above);
    }
    map_set(run, answers, directory, found);
    return found;
}

static int file_relate(Run *run, Host *host, const Resource *resource, RelationList *relations)
{
    const Resource *parent =
        nearest_managed(run, host, path_parent(path_normalize(run, param_str(run, resource, "path"))));
    if (parent && parent != resource)
        vec_push(run, relations, (Relation){RELATION_REQUIRE, parent});
    const char *target = declared_wish(run, resource).target;
    if (target)
        relate_to(run, host, relations, RELATION_REQUIRE, "file", str_from(target));
    if (param_is_set(resource, "owner"))
        relate_to(run, host, relations, RELATION_REQUIRE, "user", param_str(run, resource, "owner"));
    if (param_is_set(resource, "group"))
        relate_to(run, host, relations, RELATION_REQUIRE, "group", param_str(run, resource, "group"));
    return 0;
}

/* With recurse, a link to a directory stands for a tree of directories with a link to each file. */
static int wish_link_tree(Run *run, const FilePlan *plan, Wish *wish, FileSourceList *sources)
{
    FileSource source = {.path = wish->target, .flags = plan->follow ? PATH_FOLLOW : 0};
    if (!path_is_absolute(str_from(source.path)))
        return error_set(run, NO_POS, "with recurse, the target must be an absolute path");
    TRY(writer_inspect(run, plan->step->host->writer, source.path, source.flags, &source.state));
    if (source.state.kind == FILE_DIRECTORY) {
        wish->ensure = ENSURE_DIRECTORY;
        vec_push(run, sources, source);
    }
    return 0;
}

/* In Puppet the source's kind wins over `ensure`. */
static int refuse_source_kind(Run *run, const Resource *resource, const FileSource *source)
{
    return error_set(
        run, param_pos(resource, "source"), "ensure is %s, and the source '%s' is a %s%s",
        param_text(run, resource, "ensure", ""), source->path, file_kind_name(source->state.kind),
        source->state.kind == FILE_LINK ? "; set links to follow to copy what it points at" : "");
}

static int filter_content(Run *run, const FilePlan *plan, Wish *wish)
{
    Step *step = plan->step;
    Command command;
    TRY(step_command(run, step, &command));
    TRY(command_from_value(run, command_shell(step->resource, false), resource_get(step->resource, "filter"),
                           &command));
    command.input = wish->content;
    command.capture = CAPTURE_STDOUT;
    command.timeout_ms = FILE_COMMAND_TIMEOUT_MS;
    if (preview_hidden_parts(run, step->host, plan->path) & HIDDEN_CHECKSUM)
        command.sensitive = true;
    if (step->host->writer)
        TRY(writer_commit(run, step->host->writer));
    CommandResult result;
    if (spawn_check(run, &command, &result) < 0) {
        if (!step->noop)
            return error_wrap(run, NO_POS, "its filter failed");
        /* An earlier step might have brought what it lacks. */
        log_warning(run, "%s: its diff cannot be shown, since its filter failed: %s", step->path,
                    error_render(run, error_take(run)).ptr);
        wish->has_content = false;
        if (io_exists(plan->path))
            step_plan_change(run, step, "content", STR("as it is"), STR("what its filter prints"));
        return 0;
    }
    if (!command.sensitive && str_trim(result.output).len > 0)
        log_warning(run, "%s/filter: %.*s", step->path, STR_ARG(str_trim(result.output)));
    wish->content = result.data;
    wish->is_filtered = true;
    return 0;
}

/* Completes the wish from the host: from a filter, fragments, sources, or a link's target. */
static int complete_wish(Run *run, FilePlan *plan, bool recurse, Wish *wish, FileSourceList *sources)
{
    const Resource *resource = plan->step->resource;
    if (wish->ensure == ENSURE_ABSENT)
        return 0;
    if (param_is_set(resource, "filter"))
        return filter_content(run, plan, wish);
    if (param_is_set(resource, "source")) {
        bool all = recurse && param_is(run, resource, "sourceselect", "all");
        TRY(file_plan_sources(run, plan, all, sources));
        Ensure declared = wish->ensure;
        TRY(file_wish_copy(run, &sources->items[0], wish));
        if (resource->from_yaml && (declared == ENSURE_FILE || declared == ENSURE_DIRECTORY) &&
            wish->ensure != declared)
            return refuse_source_kind(run, resource, wish->source);
        return 0;
    }
    if (recurse && wish->ensure == ENSURE_LINK && wish->target)
        return wish_link_tree(run, plan, wish, sources);
    int joined = concat_content(run, plan->step, &wish->content);
    wish->has_content |= joined > 0;
    return joined;
}

/* As in Puppet these are no failures, but the author of a step may well expect more. */
static void warn_if_idle(Run *run, const FilePlan *plan, const Action *top)
{
    if (top->wish.ensure == ENSURE_UNSET && top->kind == FILE_ABSENT)
        log_warning(run, "%s: '%s' does not exist, and is not made without ensure, content or source",
                    plan->step->path, plan->path);
    else if (top->kind == FILE_LINK && top->wish.ensure != ENSURE_LINK && plan->mode.len > 0)
        log_warning(run,
                    "%s: '%s' is a link, which has no mode; set links to follow to manage what it points at",
                    plan->step->path, plan->path);
}

static int file_plan(Run *run, Step *step)
{
    const Resource *resource = step->resource;
    FilePlan *plan = step->plan = NEW(run, FilePlan);
    *plan = (FilePlan){
        .step = step,
        .path = str_c(run, path_normalize(run, param_str(run, resource, "path"))),
        .follow = param_is(run, resource, "links", "follow"),
        .force = param_boolean(resource, "force", false),
        /* With replace => false Puppet does not remove a file either, and reports success. */
        .replace = param_boolean(resource, "replace", true) ||
                   (resource->from_yaml && param_is(run, resource, "ensure", "absent")),
        .owners = param_list(run, resource, "owner"),
        .groups = param_list(run, resource, "group"),
        .mode = param_str(run, resource, "mode"),
    };
    bool recurse = param_is_set(resource, "recurse") && !param_is(run, resource, "recurse", "false");
    Wish wish = declared_wish(run, resource);
    wish.path = plan->path;
    FileSourceList sources = {0};
    TRY(expected_checksum(run, step->host, resource, &plan->expected));
    TRY(complete_wish(run, plan, recurse, &wish, &sources));
    if (plan->expected.kind && !wish.has_content && wish.ensure != ENSURE_ABSENT)
        log_warning(run, "%s: checksum_value has no effect without content, or a source that is a file",
                    step->path);

    Action top;
    TRY(file_plan_path(run, plan, &wish, &top));
    if (param_is_set(resource, "validate_cmd"))
        plan->sensitive = preview_hidden_parts(run, step->host, plan->path) & HIDDEN_CHECKSUM;
    if (resource->from_yaml)
        warn_if_idle(run, plan, &top);
    if (recurse && top.kind == FILE_DIRECTORY)
        TRY(file_plan_tree(run, plan, &top, &sources));
    if (top.deed != DEED_FILE || step->noop)
        download_release(step->host);
    return 0;
}

const ResourceType file_type = {
    .schema =
        {.name = "file",
         .help = "A file, directory or link. New content is put in place whole, with its owner and mode, and "
                 "is durable. It comes after the nearest managed directory above it, the target of its link, "
                 "its owner and its group.",
         .params = file_params,
         .n_params = COUNT_OF(file_params),
         .canonical_name = canonical_path},
    .stages_writes = true,
    .validate = file_validate,
    .lint = file_lint,
    .relate = file_relate,
    .plan = file_plan,
    .apply = file_apply,
};
REGISTER(types, file_type);
