#include "messenger/allow_list.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>

#define WRITING_FLAGS (O_ACCMODE | O_CREAT | O_TRUNC)
#define NO_TEST                                                                                              \
    {                                                                                                        \
        0                                                                                                    \
    }

typedef struct Rule {
    int call;
    uint32_t action;
    struct scmp_arg_cmp test; /* Zeroed for none. */
} Rule;

static const int plain_calls[] = {
    /* Sockets. */
    SCMP_SYS(connect),
    SCMP_SYS(bind),
    SCMP_SYS(listen),
    SCMP_SYS(accept4),
    SCMP_SYS(shutdown),
    SCMP_SYS(getsockopt),
    SCMP_SYS(setsockopt),
    SCMP_SYS(getsockname),
    SCMP_SYS(getpeername),
    SCMP_SYS(sendto),
    SCMP_SYS(sendmsg),
    SCMP_SYS(sendmmsg),
    SCMP_SYS(recvfrom),
    SCMP_SYS(recvmsg),
    SCMP_SYS(writev),
    SCMP_SYS(fcntl),
    /* The resolver and OpenSSL read their settings. */
    SCMP_SYS(stat),
    SCMP_SYS(fstat),
    SCMP_SYS(newfstatat),
    SCMP_SYS(lseek),
    SCMP_SYS(getdents64),
    SCMP_SYS(access),
    SCMP_SYS(faccessat),
    SCMP_SYS(pread64),
    SCMP_SYS(uname),
    SCMP_SYS(getuid),
    SCMP_SYS(geteuid),
    SCMP_SYS(getgid),
    SCMP_SYS(getegid),
    SCMP_SYS(getpid),
    SCMP_SYS(getrandom),
    SCMP_SYS(sysinfo),
    /* libzmq's threads. */
    SCMP_SYS(futex),
    SCMP_SYS(set_robust_list),
    SCMP_SYS(rseq),
    SCMP_SYS(exit),
    SCMP_SYS(rt_sigaction),
    SCMP_SYS(rt_sigprocmask),
    SCMP_SYS(gettid),
    SCMP_SYS(sched_getparam),
    SCMP_SYS(sched_getscheduler),
    SCMP_SYS(sched_setscheduler),
    SCMP_SYS(sched_getaffinity),
    SCMP_SYS(sched_yield),
    SCMP_SYS(clock_nanosleep),
    SCMP_SYS(eventfd2),
    SCMP_SYS(epoll_create1),
    SCMP_SYS(epoll_ctl),
    SCMP_SYS(epoll_wait),
    SCMP_SYS(epoll_pwait),
};

static const Rule rules[] = {
    {SCMP_SYS(socket), SCMP_ACT_ALLOW, {0, SCMP_CMP_EQ, AF_INET}},
    {SCMP_SYS(socket), SCMP_ACT_ALLOW, {0, SCMP_CMP_EQ, AF_INET6}},
    {SCMP_SYS(socket), SCMP_ACT_ALLOW, {0, SCMP_CMP_EQ, AF_NETLINK}},
    {SCMP_SYS(openat), SCMP_ACT_ALLOW, {2, SCMP_CMP_MASKED_EQ, WRITING_FLAGS, O_RDONLY}},
    {SCMP_SYS(clone), SCMP_ACT_ALLOW, {0, SCMP_CMP_MASKED_EQ, CLONE_THREAD, CLONE_THREAD}},
    {SCMP_SYS(ioctl), SCMP_ACT_ALLOW, {1, SCMP_CMP_EQ, FIONREAD}},
    /* For an address with a zone, such as a name server at fe80::1%eth0. */
    {SCMP_SYS(ioctl), SCMP_ACT_ALLOW, {1, SCMP_CMP_EQ, SIOCGIFINDEX}},
    /* The libraries try these, and do without. Local sockets would lead to the host's other services. */
    {SCMP_SYS(socket), SCMP_ACT_ERRNO(EAFNOSUPPORT), {0, SCMP_CMP_EQ, AF_UNIX}},
    /* No other plug-in of the resolver can be loaded, so names come from /etc/hosts and DNS. */
    {SCMP_SYS(mmap), SCMP_ACT_ERRNO(EPERM), {2, SCMP_CMP_MASKED_EQ, PROT_EXEC, PROT_EXEC}},
    /* libzmq would name its threads. */
    {SCMP_SYS(prctl), SCMP_ACT_ERRNO(EPERM), NO_TEST},
    /* A filter cannot read clone3's flags, so the C library is made to use clone. */
    {SCMP_SYS(clone3), SCMP_ACT_ERRNO(ENOSYS), NO_TEST},
};

void load_resolver(void)
{
    dlopen("libnss_files.so.2", RTLD_NOW);
    dlopen("libnss_dns.so.2", RTLD_NOW);
}

int allow_messaging_calls(scmp_filter_ctx filter)
{
    int result = 0;
    for (size_t i = 0; i < COUNT_OF(plain_calls) && result == 0; i++)
        result = seccomp_rule_add(filter, SCMP_ACT_ALLOW, plain_calls[i], 0);
    for (const Rule *rule = rules; rule < rules + COUNT_OF(rules) && result == 0; rule++)
        result = seccomp_rule_add_array(filter, rule->action, rule->call, rule->test.op ? 1 : 0, &rule->test);
    return result;
}
