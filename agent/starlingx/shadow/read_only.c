#include "starlingx/shadow/read_only.h"
#include "apply/rehearsal/mounts.h"
#include "base/path.h"
#include "sys/sandbox.h"
#include "sys/spawn.h"
#include "types/mount/mountinfo.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#define SCRATCH "/dev/shm"

/* Where a query keeps its logs, locks, caches and temporary files. Without them it might fail. */
static const char *const incidental_folders[] = {"/root", "/run/lock", "/tmp", "/var/log", "/var/tmp"};

static int protect_mounts(Run *run, const HostMountList *mounts)
{
    FOR_EACH (each, mounts) {
        /* One that is covered by another, or has gone, is out of reach already. */
        if (mount(NULL, each->path, NULL, MS_REMOUNT | MS_BIND | MS_RDONLY | each->flags, NULL) < 0 &&
            errno != EINVAL && errno != ENOENT && errno != ENOTDIR)
            return error_errno(run, errno, "cannot make '%s' read-only", each->path);
    }
    return 0;
}

static int mount_scratch(Run *run)
{
    if (mount("shadow", SCRATCH, "tmpfs", MS_NOSUID | MS_NODEV, "mode=1777,size=64M") < 0)
        return error_errno(run, errno, "cannot mount a scratch folder on '%s'", SCRATCH);
    return 0;
}

/* Lets writes to the folder go to memory. One that cannot have that stays read-only, which is as safe. So
 * does one with a mount below it, which an overlay would hide. */
static void lay_over(Run *run, const HostMountList *mounts, const char *folder, size_t number)
{
    FOR_EACH (each, mounts)
        if (path_is_within(str_from(each->path), str_from(folder)) && strcmp(each->path, folder) != 0)
            return;
    const char *upper = text_format(run, SCRATCH "/upper%zu", number),
               *work = text_format(run, SCRATCH "/work%zu", number);
    struct stat status;
    if (stat(folder, &status) == 0 && mkdir(upper, 0700) == 0 && mkdir(work, 0700) == 0 &&
        chown(upper, status.st_uid, status.st_gid) == 0 && chmod(upper, status.st_mode & 07777) == 0)
        mount("shadow", folder, "overlay", 0,
              text_format(run, "lowerdir=%s,upperdir=%s,workdir=%s", folder, upper, work));
}

static int protect_files(Run *run)
{
    /* As a slave, so that what the host unmounts meanwhile is not kept busy here. */
    if (unshare(CLONE_NEWNS) < 0 || mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) < 0)
        return error_errno(run, errno, "cannot make a mount namespace");
    HostMountList mounts;
    TRY(mounts_list(run, &mounts));
    TRY(protect_mounts(run, &mounts));
    TRY(mount_scratch(run));
    for (size_t i = 0; i < COUNT_OF(incidental_folders); i++)
        lay_over(run, &mounts, path_absolute(run, incidental_folders[i]), i);
    /* A second one, which hides the layers. */
    TRY(mount_scratch(run));
    setenv("TMPDIR", SCRATCH, 1);
    if (chdir(path_absolute(run, ".")) < 0)
        return error_errno(run, errno, "cannot enter the working directory again");
    return mountinfo_note_replicas(run);
}

int read_only_enter(Run *run)
{
    TRY(protect_files(run));
    SandboxProfile profile = {
        .name = "shadow",
        .deny = ARGV(run, "@mount", "@namespaces", "@module", "@clock", "@hostname", "@swap")};
    const Sandbox *sandbox;
    TRY(sandbox_find(run, &(SandboxProfileList){&profile, 1}, profile.name, &sandbox));
    return sandbox_load(sandbox) < 0 ? error_errno(run, errno, "cannot load a seccomp filter") : 0;
}
