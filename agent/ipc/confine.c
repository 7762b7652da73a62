#include "ipc/confine.h"
#include "sys/lifeline.h"

#include <errno.h>
#include <grp.h>
#include <linux/capability.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* Nothing here opens a file or a socket, starts or signals a process, or makes memory executable. */
static const int allowed_calls[] = {
    SCMP_SYS(read),
    SCMP_SYS(write),
    SCMP_SYS(writev),
    SCMP_SYS(recvfrom),
    SCMP_SYS(sendto),
    SCMP_SYS(poll),
    SCMP_SYS(ppoll),
    SCMP_SYS(close),
    SCMP_SYS(brk),
    SCMP_SYS(munmap),
    SCMP_SYS(mremap),
    SCMP_SYS(madvise),
    SCMP_SYS(futex),
    SCMP_SYS(getrandom),
    SCMP_SYS(getpid),
    SCMP_SYS(gettid),
    SCMP_SYS(clock_gettime),
    SCMP_SYS(gettimeofday),
    SCMP_SYS(restart_syscall),
    SCMP_SYS(sigaltstack),
    SCMP_SYS(rt_sigreturn),
    SCMP_SYS(rt_sigprocmask),
    SCMP_SYS(exit),
    SCMP_SYS(exit_group),
};

static int become_user(Run *run, int argc, char **argv)
{
    int64_t uid, gid;
    if (argc != 3 || !str_to_int(str_from(argv[1]), 10, &uid) || !str_to_int(str_from(argv[2]), 10, &gid) ||
        uid <= 0 || uid >= UINT32_MAX || gid <= 0 || gid >= UINT32_MAX)
        return error_set(run, NO_POS, "cannot run as root, or in its group; set listener.user in agent.conf");

    /* The bounding set. This ends at the first number that the kernel does not know. */
    for (unsigned long capability = 0; prctl(PR_CAPBSET_DROP, capability, 0, 0, 0) == 0; capability++)
        continue;
    if (setgroups(0, NULL) < 0 || setresgid((gid_t)gid, (gid_t)gid, (gid_t)gid) < 0 ||
        setresuid((uid_t)uid, (uid_t)uid, (uid_t)uid) < 0)
        return error_errno(run, errno, "cannot become user %s", argv[1]);
    /* Other processes of that user, which may be `nobody`, must not trace this one. */
    return prctl(PR_SET_DUMPABLE, 0) == 0 ? 0 : error_errno(run, errno, "cannot forbid tracing");
}

static int drop_capabilities(Run *run)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};
    return syscall(SYS_capset, &header, none) == 0 ? 0 : error_errno(run, errno, "cannot drop capabilities");
}

static int add_rules(scmp_filter_ctx filter, ConfineRules *more_rules)
{
    int result = seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS);
    for (size_t i = 0; i < COUNT_OF(allowed_calls) && result == 0; i++)
        result = seccomp_rule_add(filter, SCMP_ACT_ALLOW, allowed_calls[i], 0);
    const int mapping_calls[] = {SCMP_SYS(mmap), SCMP_SYS(mprotect)};
    for (size_t i = 0; i < COUNT_OF(mapping_calls) && result == 0; i++)
        result = seccomp_rule_add(filter, SCMP_ACT_ALLOW, mapping_calls[i], 1,
                                  SCMP_A2(SCMP_CMP_MASKED_EQ, PROT_EXEC, 0));
    return result == 0 && more_rules ? more_rules(filter) : result;
}

/* Loading also sets no_new_privs. */
static int load_filter(Run *run, ConfineRules *more_rules)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_KILL_PROCESS);
    int result = filter ? add_rules(filter, more_rules) : -EINVAL;
    if (result == 0)
        result = seccomp_load(filter);
    seccomp_release(filter);
    return result == 0 ? 0 : error_errno(run, -result, "cannot load the seccomp filter");
}

int confine_child(Run *run, int argc, char **argv, ConfineRules *more_rules, Channel *ret_channel)
{
    struct stat status;
    if (fstat(CONFINE_CHANNEL_FD, &status) < 0 || !S_ISSOCK(status.st_mode))
        return error_set(run, NO_POS, "this program is started by the agent, not by hand");

    /* These would read files when they are first used. */
    json_object_seed(0);
    tzset();
    signal(SIGHUP, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);

    if (geteuid() == 0)
        TRY(become_user(run, argc, argv));
    TRY(drop_capabilities(run));
    /* The supervisor of an older release, which an upgrade has yet to restart, gives no lifeline. */
    prctl(PR_SET_PDEATHSIG, lifeline_hold(CONFINE_LIFELINE_FD, SIGKILL) ? 0 : SIGKILL);
    TRY(load_filter(run, more_rules));

    Channel channel = {.fd = CONFINE_CHANNEL_FD};
    TRY(channel_send_line(run, &channel, STR("{\"type\":\"confined\"}")));
    *ret_channel = channel;
    return 0;
}
