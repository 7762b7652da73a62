/* As in Puppet, each key that nothing manages gets a step that removes it, named for the key's comment. One
 * more step, the sweep, takes those that cannot have one: a key with no comment, or with a comment that is
 * taken, or one too many. It also reports a file that cannot be read, so that a user cannot stop the run. */
#include "types/ssh/purge.h"

#include "base/io.h"
#include "base/path.h"
#include "base/utf8.h"
#include "catalog/postponed.h"
#include "types/deputy.h"
#include "types/generate.h"
#include "types/module/module_type.h"
#include "types/params.h"
#include "types/registry.h"
#include "types/ssh/key_file.h"
#include "types/ssh/key_lines.h"

#include <ctype.h>

#define ATTRIBUTE "purge_ssh_keys"
#define KEY_TYPE STR("ssh_authorized_key")
/* Each step holds a copy of the file. */
#define NAMED_KEYS_SIZE_MAX (16 * MIB)

/* As given, with `~/` for the home. */
static StrList listed_files(Run *run, const Resource *user)
{
    StrList given = param_list(run, user, ATTRIBUTE), files = {0};
    FOR_EACH (path, &given) {
        if (given.count == 1 && str_is(*path, "true"))
            vec_push(run, &files, STR("~/" KEY_FILE_IN_HOME));
        else if (str_starts_with(*path, STR("%h/")))
            vec_push(run, &files, str_concat(run, STR("~"), str_skip(*path, 2)));
        else if (given.count > 1 || !str_is(*path, "false"))
            vec_push(run, &files, *path);
    }
    return files;
}

static int check_files(Run *run, const Resource *user, const StrList *files)
{
    FOR_EACH (path, files) {
        bool is_in_home = str_starts_with(*path, STR("~/"));
        if (str_has_nul(*path) || (!path_is_absolute(*path) && !is_in_home))
            return error_set(run, param_pos(user, ATTRIBUTE),
                             "'" ATTRIBUTE
                             "' takes true, false, or paths that start with /, ~/ or %%h/, not '%.*s'",
                             STR_ARG(*path));
        if (is_in_home && value_holds(postponed_as_declared(user, STR("home")), VALUE_DEFERRED))
            return postponed_refuse(run, param_pos(user, ATTRIBUTE), "home");
    }
    return 0;
}

/* Which keys stay. */

typedef struct PurgedFile {
    Host *host;
    Str user;
    const char *path; /* With links resolved. */
    Map last_lines;   /* From each name to the start of the last line that has it. */
} PurgedFile;

static void index_lines(Run *run, PurgedFile *file, Str text)
{
    AuthorizedKey key;
    for (Line line; lines_next(&text, &line);)
        if (authorized_key_parse(line.text, &key))
            map_set(run, &file->last_lines, key.name, (void *)line.text.ptr);
}

/* If that cannot be told, the resource's own step fails. */
static bool edits_file(Run *run, const PurgedFile *file, const Resource *resource)
{
    const char *path;
    FileState state = {0};
    if (key_file_path(run, resource, &path) < 0 ||
        (path && key_file_inspect(run, file->host, path, &state) < 0)) {
        error_take(run);
        return false;
    }
    return path && strcmp(state.path, file->path) == 0;
}

/* Whether some step has the line in its care. A key that is managed for the user stays in all their files. */
static bool is_managed(Run *run, const PurgedFile *file, Line line, Str name)
{
    const Resource *resource = catalog_find(run, file->host->catalog, KEY_TYPE, name);
    if (!resource || key_purge_is_sweep(run, file->host, resource) ||
        !str_equal(str_trim(param_str(run, resource, "name")), name))
        return false;
    if (param_is(run, resource, "ensure", "absent"))
        return edits_file(run, file, resource);
    return map_get(&file->last_lines, name) == line.text.ptr &&
           (str_equal(param_str(run, resource, "user"), file->user) || edits_file(run, file, resource));
}

static Map *sweeps(Run *run, Host *host)
{
    return host_table(run, host, STR(ATTRIBUTE));
}

bool key_purge_is_sweep(Run *run, Host *host, const Resource *resource)
{
    return map_has(sweeps(run, host), resource->title);
}

Str key_purge_sweep(Run *run, const Step *step, const TextEdit *edit)
{
    PurgedFile file = {
        .host = step->host, .user = param_str(run, step->resource, "user"), .path = edit->path};
    index_lines(run, &file, edit->before);
    LineEditor editor = lines_edit(run, edit->before);
    AuthorizedKey key;
    for (Line line; lines_next(&editor.rest, &line);)
        if (!authorized_key_parse(line.text, &key) || is_managed(run, &file, line, key.name))
            lines_keep(&editor, line);
    return lines_finish(&editor);
}

/* Generating. */

static int add_removal(Run *run, Host *host, const ResourceType *type, const Resource *user, const char *path,
                       Str title)
{
    Resource *removal = generate_resource(run, type, str_copy(run, title), user);
    resource_set(run, removal, STR("ensure"), value_text("absent"), user->pos);
    resource_set(run, removal, STR("user"), value_string(param_str(run, user, "name")), user->pos);
    resource_set(run, removal, STR("target"), value_text(path), user->pos);
    return catalog_add(run, host->catalog, removal);
}

/* The titles of sweeps start with a slash. */
static bool can_be_title(Run *run, const Host *host, Str name)
{
    for (size_t i = 0; i < name.len; i++)
        if (iscntrl((unsigned char)name.ptr[i]))
            return false;
    return name.len > 0 && name.ptr[0] != '/' && utf8_is_valid(name) &&
           !catalog_find(run, host->catalog, KEY_TYPE, name);
}

static int read_file(Run *run, PurgedFile *file, const char *path, Str *ret_text)
{
    FileState state;
    AUTO_CLOSE int fd = -1;
    TRY(key_file_inspect(run, file->host, path, &state));
    TRY(writer_open(run, file->host->writer, path, PATH_FOLLOW, &state, &fd));
    file->path = state.path;
    return fd < 0 ? 0 : io_read_all(run, fd, KEY_FILE_SIZE_MAX, ret_text);
}

static int purge_file(Run *run, Host *host, const Resource *user, const char *path)
{
    const ResourceType *type;
    TRY(types_find(run, host->site, KEY_TYPE, &type));
    TRY(deputy_resolve(run, host, user, &type));
    PurgedFile file = {.host = host, .user = param_str(run, user, "name")};
    Str text = {0};
    bool needs_sweep = read_file(run, &file, path, &text) < 0;
    if (needs_sweep)
        error_take(run);
    index_lines(run, &file, text);
    size_t named = 0, unnamed = 0, size = text.len;
    AuthorizedKey key;
    for (Line line; lines_next(&text, &line);) {
        if (!authorized_key_parse(line.text, &key) || is_managed(run, &file, line, key.name))
            continue;
        /* The module's type has no sweep, but a name for each key with no comment. */
        bool by_place = key.name.len == 0 && module_type_is(type);
        Str title = by_place ? str_format(run, "%s:unnamed-%zu", path, ++unnamed) : key.name;
        if (by_place && catalog_find(run, host->catalog, KEY_TYPE, title))
            continue;
        if ((by_place || can_be_title(run, host, title)) && ++named <= NAMED_KEYS_SIZE_MAX / size)
            TRY(add_removal(run, host, type, user, path, title));
        else
            needs_sweep = true;
    }
    Str title = str_format(run, "%s:unmanaged", path);
    if (!needs_sweep || map_has(sweeps(run, host), title))
        return 0;
    if (module_type_is(type))
        return error_unsupported(run, param_pos(user, ATTRIBUTE),
                                 "the module's own ssh_authorized_key cannot purge '%s': the file cannot be "
                                 "read, or it has a key whose comment cannot name a resource",
                                 path);
    map_set(run, sweeps(run, host), title, NULL);
    return add_removal(run, host, type, user, path, title);
}

int key_purge_generate(Run *run, Host *host, Resource *user)
{
    StrList files = listed_files(run, user);
    TRY(check_files(run, user, &files));
    User account = {0};
    if (files.count > 0)
        TRY(accounts_find_user(run, param_text(run, user, "name", ""), &account));
    const char *home = param_text(run, user, "home", account.home);
    FOR_EACH (path, &files) {
        if (path_is_absolute(*path))
            TRY(purge_file(run, host, user, str_c(run, *path)));
        else if (path_is_absolute(str_from(home)))
            TRY(purge_file(run, host, user, text_format(run, "%s%.*s", home, STR_ARG(str_skip(*path, 1)))));
    }
    return 0;
}
