#include "sys/process/prepare.h"

#include "base/io.h"
#include "base/path.h"
#include "sys/sandbox.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool names_variable(const char *setting, const char *name, size_t name_size)
{
    return strncmp(setting, name, name_size) == 0 && (setting[name_size] == '=' || !setting[name_size]);
}

static const char *first_folder;

void spawn_search_first(const char *folder)
{
    first_folder = folder;
}

static const char *search_path(Run *run, const Command *command)
{
    const char *path = command->empty_environment ? NULL : getenv("PATH");
    FOR_EACH (setting, &command->environment)
        if (names_variable(*setting, "PATH", strlen("PATH")))
            path = strchr(*setting, '=') ? strchr(*setting, '=') + 1 : NULL;
    path = path ? path : SPAWN_SYSTEM_PATH;
    return first_folder ? text_format(run, "%s:%s", first_folder, path) : path;
}

static void apply_setting(Run *run, TextList *environment, const char *setting, bool replace)
{
    size_t name_size = strcspn(setting, "="), kept = 0;
    FOR_EACH (entry, environment) {
        if (!names_variable(*entry, setting, name_size))
            environment->items[kept++] = *entry;
        else if (!replace)
            return;
    }
    environment->count = kept;
    if (setting[name_size])
        vec_push(run, environment, setting);
}

static TextList build_environment(Run *run, const Command *command, const User *user)
{
    TextList environment = {0};
    for (char **entry = environ; !command->empty_environment && entry && *entry; entry++)
        vec_push(run, &environment, *entry);
    const char *const personal[][2] = {{"HOME", user->home}, {"USER", user->name}, {"LOGNAME", user->name}};

    for (size_t i = 0; command->user && i < COUNT_OF(personal); i++)
        apply_setting(run, &environment, personal[i][0], true);
    FOR_EACH (setting, &command->environment)
        apply_setting(run, &environment, *setting, true);
    for (size_t i = 0; user->name && i < COUNT_OF(personal); i++)
        apply_setting(run, &environment, text_format(run, "%s=%s", personal[i][0], personal[i][1]), false);
    if (first_folder)
        apply_setting(run, &environment, text_format(run, "PATH=%s", search_path(run, command)), true);
    return environment;
}

static bool is_program(Run *run, const Command *command, const char *path)
{
    struct stat status;
    if (command->cwd)
        path = path_join(run, command->cwd, path);
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

const char *spawn_find_program(Run *run, const Command *command)
{
    const char *name = command->argv.items[0];
    if (strchr(name, '/'))
        return is_program(run, command, name) ? name : NULL;

    AUTO_RUN Run scratch = {0};
    StrList folders = str_split(&scratch, str_from(search_path(&scratch, command)), STR(":"));
    FOR_EACH (folder, &folders) {
        const char *path = text_format(&scratch, "%.*s/%s", STR_ARG(folder->len ? *folder : STR(".")), name);
        if (is_program(&scratch, command, path))
            return str_c(run, str_from(path));
    }
    return NULL;
}

bool spawn_is_system_program(Run *run, const Command *command, const char *name)
{
    /* On Debian 11, /bin may be a folder of its own. */
    const char *path = spawn_find_program(run, command);
    if (!path || (strcmp(path, text_format(run, "/usr/bin/%s", name)) != 0 &&
                  strcmp(path, text_format(run, "/bin/%s", name)) != 0))
        return false;
    char magic[SELFMAG];
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    return fd >= 0 && read(fd, magic, SELFMAG) == SELFMAG && memcmp(magic, ELFMAG, SELFMAG) == 0;
}

/* Leaves *user zeroed if the command has none, or a number with no account. */
static int resolve_identity(Run *run, const Command *command, Launch *launch, User *user)
{
    LaunchSettings *settings = &launch->settings;
    settings->uid = geteuid();
    settings->gid = getegid();
    if (command->user) {
        TRY(accounts_uid(run, command->user, &settings->uid));
        TRY(accounts_find_user(run, command->user, user));
        if (!user->name && !command->group)
            return error_set(run, NO_POS, "user %s has no account, so its group must be given",
                             command->user);
        settings->gid = user->gid;
    }
    if (command->group)
        TRY(accounts_gid(run, command->group, &settings->gid));

    settings->sets_user = settings->uid != geteuid();
    settings->sets_group = settings->gid != getegid();
    if (settings->sets_user && user->name)
        launch->groups = accounts_groups_of(run, user);
    return 0;
}

static mode_t current_umask(void)
{
    mode_t mask = umask(0777);
    umask(mask);
    return mask;
}

int prepare_launch(Run *run, const Command *command, Launch *ret_launch)
{
    if (!command->argv.count)
        return error_set(run, NO_POS, "the command is empty");
    Launch launch = {.argv = command->argv, .fds = {-1, -1, -1}, .n_fds = 3, .sandbox = command->sandbox};
    User user = {0};
    TRY(resolve_identity(run, command, &launch, &user));
    launch.environment = build_environment(run, command, &user);
    launch.settings.umask = command->has_umask ? command->umask : current_umask();

    /* With a slash, exec itself says best what is wrong. */
    const char *name = command->argv.items[0];
    launch.program = strchr(name, '/') ? name : spawn_find_program(run, command);
    if (!launch.program)
        return prepare_explain(run, command, (LaunchResult){LAUNCH_EXEC, ENOENT});

    /* Our own directory may be one that we cannot enter. The command then just inherits it. */
    launch.cwd_fd = open(command->cwd ? command->cwd : ".", O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (launch.cwd_fd < 0 && command->cwd)
        return prepare_explain(run, command, (LaunchResult){LAUNCH_DIRECTORY, errno});
    *ret_launch = launch;
    return 0;
}

int prepare_explain(Run *run, const Command *command, LaunchResult result)
{
    const char *program =
        command->sensitive ? spawn_label(run, command) : text_format(run, "'%s'", command->argv.items[0]);
    switch (result.stage) {
    case LAUNCH_DIRECTORY:
        return error_errno(run, result.errnum, "cannot enter the working directory '%s'",
                           command->cwd ? command->cwd : ".");
    case LAUNCH_SANDBOX:
        return error_errno(run, result.errnum, "cannot set up the sandbox '%s'",
                           sandbox_name(command->sandbox));
    case LAUNCH_IDENTITY:
        return error_errno(run, result.errnum, "cannot run %s as %s '%s'", program,
                           command->user ? "user" : "group", command->user ? command->user : command->group);
    case LAUNCH_EXEC:
        if (result.errnum == ENOENT && spawn_find_program(run, command))
            return error_errno(run, ENOENT, "could not find the interpreter of %s", program);
        if (result.errnum == ENOENT)
            return error_errno(run, ENOENT, "could not find command %s", program);
        return error_errno(run, result.errnum, "cannot run %s", program);
    default:
        return error_errno(run, result.errnum, "cannot start a process for %s", program);
    }
}
