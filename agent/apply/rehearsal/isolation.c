#include "apply/rehearsal/isolation.h"

#include "base/buf.h"
#include "base/io.h"
#include "sys/sandbox.h"
#include "sys/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#define ID_MAP_SIZE_MAX (64 * KIB)

int isolation_fork(Run *run, pid_t *ret_pid)
{
    AUTO_CLOSE int own = open("/proc/self/ns/pid", O_RDONLY | O_CLOEXEC);
    if (own < 0 || unshare(CLONE_NEWPID) < 0)
        return error_errno(run, errno, "cannot make a PID namespace");
    /* If our caller ignores SIGCHLD, the child's exit status would be lost. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    pid_t pid = fork();
    int fork_errno = errno;
    if (pid != 0) /* So that later children are born in our own again. */
        setns(own, CLONE_NEWPID);
    if (pid < 0)
        return error_errno(run, fork_errno, "cannot start a process");
    *ret_pid = pid;
    return 0;
}

int isolation_begin(Run *run)
{
    if (unshare(CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWUTS | CLONE_NEWIPC) < 0)
        return error_errno(run, errno, "cannot make user and network namespaces");
    return 0;
}

/* Each line of our own map is "FIRST OUTSIDE COUNT". The child gets all that we have. */
static int copy_id_map(Run *run, pid_t child, const char *name)
{
    Str own, first, outside, count;
    TRY(io_read_file(run, text_format(run, "/proc/self/%s", name), ID_MAP_SIZE_MAX, &own));
    Buf map = {.run = run};
    while (str_next_word(&own, &first) && str_next_word(&own, &outside) && str_next_word(&own, &count))
        buf_printf(&map, "%.*s %.*s %.*s\n", STR_ARG(first), STR_ARG(first), STR_ARG(count));

    AUTO_CLOSE int fd = open(text_format(run, "/proc/%d/%s", child, name), O_WRONLY | O_CLOEXEC);
    if (fd < 0 || write(fd, map.data, map.len) < 0)
        return error_errno(run, errno, "cannot write the view's %s", name);
    return 0;
}

int isolation_map_accounts(Run *run, pid_t child)
{
    TRY(copy_id_map(run, child, "uid_map"));
    return copy_id_map(run, child, "gid_map");
}

/* What namespaces leave open: the caller's keyring, sockets to a hypervisor, and a further cgroup
 * namespace, in which root could mount the host's cgroups. */
int isolation_restrict(Run *run, Isolation isolation)
{
    const char *namespaces = isolation == ISOLATION_OF_STEPS ? "@namespaces" : "@cgroup-namespace";
    SandboxProfile profile = {.name = "rehearsal",
                              .deny = ARGV(run, "@keyring", "@hypervisor", namespaces, "@bpf")};
    const Sandbox *sandbox;
    TRY(sandbox_find(run, &(SandboxProfileList){&profile, 1}, profile.name, &sandbox));
    return sandbox_load(sandbox) < 0 ? error_errno(run, errno, "cannot load a seccomp filter") : 0;
}

int isolation_finish(Run *run)
{
    /* No step can then open our descriptors through /proc/1, nor trace us. */
    if (prctl(PR_SET_DUMPABLE, 0L) < 0 || prctl(PR_SET_PDEATHSIG, SIGKILL) < 0)
        return error_errno(run, errno, "cannot protect the view's first process");
    return 0;
}
