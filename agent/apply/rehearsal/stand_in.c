#include "apply/rehearsal/stand_in.h"

#include "base/io.h"
#include "base/path.h"
#include "sys/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define STAND_IN_SIZE_MAX (256 * MIB)
/* The view's /dev is its own, and is not compared with the host's. */
#define OWN_FOLDER "/dev/stand-ins"

int stand_ins_read(Run *run, const StrList *arguments, StandInList *ret_stand_ins)
{
    StandInList stand_ins = {0};
    FOR_EACH (argument, arguments) {
        Str name, source;
        if (!str_cut(*argument, STR("="), &name, &source) || !name.len || !source.len ||
            (str_contains(name, STR("/")) && !path_is_absolute(name)))
            return error_set(run, NO_POS,
                             "--stand-in takes NAME=PATH, where NAME is a program's name or absolute "
                             "path, not '%.*s'",
                             STR_ARG(*argument));
        StandIn stand_in = {str_c(run, path_normalize(run, name))};
        const char *path = str_c(run, source);
        if (access(path, X_OK) < 0)
            return error_errno(run, errno, "cannot run '%s', the stand-in for '%s'", path, stand_in.name);
        TRY(io_read_file(run, path, STAND_IN_SIZE_MAX, &stand_in.program));
        vec_push(run, &stand_ins, stand_in);
    }
    *ret_stand_ins = stand_ins;
    return 0;
}

bool stand_ins_have(const StandInList *stand_ins, const char *program)
{
    FOR_EACH (stand_in, stand_ins)
        if (str_is(path_name(str_from(stand_in->name)), program))
            return true;
    return false;
}

static int make_parents(Run *run, Str folder, Map *touched)
{
    const char *path = str_c(run, folder);
    if (io_exists(path))
        return 0;
    TRY(make_parents(run, path_parent(folder), touched));
    TRY(io_make_directories(run, path, 0755));
    map_set(run, touched, str_from(path_absolute(run, path)), NULL);
    return 0;
}

/* A link is replaced, and not what it leads to: modprobe is one to kmod, which is lsmod too. */
static int install(Run *run, const StandIn *stand_in, Str folder, Map *touched)
{
    TRY(make_parents(run, folder, touched));
    const char *path = path_join(run, path_absolute(run, str_c(run, folder)),
                                 str_c(run, path_name(str_from(stand_in->name))));
    unlink(path);
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0755);
    if (fd < 0 || fchmod(fd, 0755) < 0)
        return error_errno(run, errno, "cannot put a stand-in at '%s'", path);
    map_set(run, touched, str_from(path), NULL);
    return io_write_all(run, fd, stand_in->program);
}

/* A script may set its own PATH or name a program by its full path, so the spawner's folder is not enough. */
static int install_by_name(Run *run, const StandIn *stand_in, Map *touched)
{
    StrList system = str_split(run, STR(SPAWN_SYSTEM_PATH), STR(":"));
    StrList own = str_split(run, str_from(getenv("PATH")), STR(":"));
    FOR_EACH (folder, &system)
        if (io_is_directory(str_c(run, *folder)))
            TRY(install(run, stand_in, *folder, touched));
    FOR_EACH (folder, &own)
        if (path_is_absolute(*folder) && !str_list_has(&system, *folder) &&
            io_exists(path_join(run, str_c(run, *folder), stand_in->name)))
            TRY(install(run, stand_in, *folder, touched));
    spawn_search_first(OWN_FOLDER);
    return install(run, stand_in, STR(OWN_FOLDER), touched);
}

int stand_ins_install(Run *run, const StandInList *stand_ins, Map *touched)
{
    FOR_EACH (stand_in, stand_ins) {
        Str name = str_from(stand_in->name);
        TRY(path_is_absolute(name) ? install(run, stand_in, path_parent(name), touched)
                                   : install_by_name(run, stand_in, touched));
    }
    /* The sign by which `service` steps and scripts choose systemctl. A CI container lacks it. */
    if (stand_ins_have(stand_ins, "systemctl"))
        TRY(make_parents(run, STR("/run/systemd/system"), touched));
    return 0;
}
