#include "sys/sandbox.h"

#include "base/io.h"
#include "base/map.h"
#include "base/suggest.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <seccomp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

typedef struct NamedCalls {
    const char *name;
    const char *calls; /* Separated by spaces. */
} NamedCalls;

/* These entries stand for some uses of a call, told apart by its arguments. */
#define NETWORK_SOCKETS "socket:network"
#define HYPERVISOR_SOCKETS "socket:vsock"
#define NAMESPACE_CLONES "clone:namespace"
#define CGROUP_NAMESPACES "clone:cgroup"

static const NamedCalls groups[] = {
    {"@accounting", "acct"},
    {"@bpf", "bpf perf_event_open"},
    {"@cgroup-namespace", CGROUP_NAMESPACES},
    {"@clock", "adjtimex clock_adjtime clock_settime settimeofday"},
    {"@debug", "ptrace process_vm_readv process_vm_writev pidfd_getfd"},
    {"@devices", "mknod mknodat"},
    {"@handles", "open_by_handle_at userfaultfd"},
    {"@hostname", "sethostname setdomainname"},
    {"@hypervisor", HYPERVISOR_SOCKETS " io_uring_setup"},
    {"@keyring", "add_key keyctl request_key"},
    {"@module", "init_module finit_module delete_module"},
    {"@mount", "mount umount2 pivot_root chroot fsopen fsconfig fsmount fspick move_mount open_tree "
               "mount_setattr"},
    {"@namespaces", "unshare setns " NAMESPACE_CLONES},
    /* io_uring can open a socket without calling socket(). */
    {"@network", NETWORK_SOCKETS " io_uring_setup"},
    {"@obsolete",
     "_sysctl bdflush create_module get_kernel_syms lookup_dcookie nfsservctl query_module uselib "
     "vm86 vm86old"},
    {"@raw-io", "ioperm iopl pciconfig_iobase pciconfig_read pciconfig_write"},
    {"@reboot", "kexec_file_load kexec_load reboot"},
    {"@swap", "swapon swapoff"},
};

#define STANDARD_CALLS "@accounting @handles @obsolete @raw-io @reboot"

static const NamedCalls built_in[] = {
    {SANDBOX_UNCONFINED, ""},
    {SANDBOX_STANDARD, STANDARD_CALLS},
    {"no-network", STANDARD_CALLS " @network"},
    {"strict",
     STANDARD_CALLS " @network @bpf @clock @debug @hostname @keyring @module @mount @namespaces @swap"},
};

struct Sandbox {
    const char *name;
    uint64_t serial;
    Map calls; /* From a name to the sandbox if it is refused, or to NULL if it was allowed again. */
    struct sock_fprog refusing, watched;
};

static const NamedCalls *find_named(const NamedCalls *table, size_t count, Str name)
{
    for (size_t i = 0; i < count; i++)
        if (str_is(name, table[i].name))
            return &table[i];
    return NULL;
}

static const NamedCalls *find_built_in(const char *name)
{
    return find_named(built_in, COUNT_OF(built_in), str_from(name));
}

static const SandboxProfile *find_site_profile(const SandboxProfileList *site, const char *name)
{
    for (size_t i = 0; site && i < site->count; i++)
        if (strcmp(site->items[i].name, name) == 0)
            return &site->items[i];
    return NULL;
}

static void mark_calls(Run *run, Sandbox *sandbox, Str names, bool refused)
{
    for (Str name; str_next_word(&names, &name);) {
        const NamedCalls *group = find_named(groups, COUNT_OF(groups), name);
        if (group)
            mark_calls(run, sandbox, str_from(group->calls), refused);
        else
            map_set(run, &sandbox->calls, name, refused ? sandbox : NULL);
        /* To allow a call is to allow every use of it. */
        if (!refused && str_is(name, "socket"))
            mark_calls(run, sandbox, STR(NETWORK_SOCKETS " " HYPERVISOR_SOCKETS), false);
        if (!refused && str_is(name, "clone"))
            mark_calls(run, sandbox, STR(NAMESPACE_CLONES), false);
        if (!refused && (str_is(name, "clone") || str_is(name, "unshare")))
            mark_calls(run, sandbox, STR(CGROUP_NAMESPACES), false);
    }
}

static Sandbox *gather_calls(Run *run, const SandboxProfile *profile)
{
    Sandbox *sandbox = NEW(run, Sandbox);
    sandbox->name = profile->name;
    const NamedCalls *base = find_built_in(profile->base ? profile->base : SANDBOX_STANDARD);
    mark_calls(run, sandbox, str_from(base->calls), true);
    FOR_EACH (entry, &profile->deny)
        mark_calls(run, sandbox, str_from(*entry), true);
    FOR_EACH (entry, &profile->allow)
        mark_calls(run, sandbox, str_from(*entry), false);
    return sandbox;
}

bool sandbox_refuses_any(const Sandbox *sandbox, const char *calls)
{
    Str rest = str_from(calls);
    for (Str call; str_next_word(&rest, &call);)
        if (map_get(&sandbox->calls, call))
            return true;
    return false;
}

bool sandbox_refuses_network(const Sandbox *sandbox)
{
    return sandbox && sandbox_refuses_any(sandbox, NETWORK_SOCKETS " socket connect");
}

static int check_entries(Run *run, const TextList *entries)
{
    FOR_EACH (entry, entries) {
        if (**entry != '@') {
            if (seccomp_syscall_resolve_name(*entry) == __NR_SCMP_ERROR)
                return error_set(run, NO_POS, "unknown system call '%s'", *entry);
        } else if (!find_named(groups, COUNT_OF(groups), str_from(*entry))) {
            Suggestion nearest = {.typed = str_from(*entry)};
            for (size_t i = 0; i < COUNT_OF(groups); i++)
                suggest_consider(&nearest, str_from(groups[i].name));
            return error_set(run, NO_POS, "unknown group of system calls '%s'%s", *entry,
                             suggest_text(run, &nearest));
        }
    }
    return 0;
}

int sandbox_check_profile(Run *run, const SandboxProfile *profile)
{
    if (find_built_in(profile->name))
        return error_set(run, NO_POS, "the sandbox '%s' is built in, and cannot be defined again",
                         profile->name);
    if (profile->base && sandbox_check_name(run, NULL, profile->base) < 0)
        return error_wrap(run, NO_POS, "the base of the sandbox '%s' must be a built-in one", profile->name);
    if (check_entries(run, &profile->deny) < 0 || check_entries(run, &profile->allow) < 0)
        return error_wrap(run, NO_POS, "sandbox '%s'", profile->name);
    if (sandbox_refuses_any(gather_calls(run, profile), "execve exit_group"))
        return error_set(run, NO_POS,
                         "the sandbox '%s' refuses execve or exit_group, so nothing could run in it",
                         profile->name);
    return 0;
}

int sandbox_check_name(Run *run, const SandboxProfileList *site, const char *name)
{
    if (find_built_in(name) || find_site_profile(site, name))
        return 0;
    Suggestion nearest = {.typed = str_from(name)};
    for (size_t i = 0; i < COUNT_OF(built_in); i++)
        suggest_consider(&nearest, str_from(built_in[i].name));
    for (size_t i = 0; site && i < site->count; i++)
        suggest_consider(&nearest, str_from(site->items[i].name));
    return error_set(run, NO_POS, "unknown sandbox '%s'%s", name, suggest_text(run, &nearest));
}

/* Like libseccomp's own functions, the refuse_ ones give 0 or a negative errno. */
#define REFUSE SCMP_ACT_ERRNO(EPERM)

/* Every family but AF_UNIX and AF_NETLINK, which reach no other host. The comparison is of all 64 bits, so
 * high bits that the kernel would drop count as a family above those. */
static int refuse_network_sockets(scmp_filter_ctx filter)
{
    int result = seccomp_rule_add(filter, REFUSE, SCMP_SYS(socket), 1, SCMP_A0(SCMP_CMP_GT, AF_NETLINK));
    for (unsigned family = AF_UNIX + 1; family < AF_NETLINK && result == 0; family++)
        result = seccomp_rule_add(filter, REFUSE, SCMP_SYS(socket), 1, SCMP_A0(SCMP_CMP_EQ, family));
    return result;
}

/* A filter cannot read clone3's flags. ENOSYS makes the C library fall back to clone, whose flags it can. */
static int refuse_clone3(scmp_filter_ctx filter)
{
    return seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(clone3), 0);
}

static int refuse_flag(scmp_filter_ctx filter, int call, unsigned flag)
{
    return seccomp_rule_add(filter, REFUSE, call, 1, SCMP_A0(SCMP_CMP_MASKED_EQ, flag, flag));
}

static int refuse_cgroup_namespaces(scmp_filter_ctx filter)
{
    return refuse_clone3(filter) ?: refuse_flag(filter, SCMP_SYS(clone), CLONE_NEWCGROUP) ?: refuse_flag(filter, SCMP_SYS(unshare), CLONE_NEWCGROUP);
}

static int refuse_namespace_clones(scmp_filter_ctx filter)
{
    static const unsigned flags[] = {CLONE_NEWNS,   CLONE_NEWCGROUP, CLONE_NEWUTS, CLONE_NEWIPC,
                                     CLONE_NEWUSER, CLONE_NEWPID,    CLONE_NEWNET};
    int result = refuse_clone3(filter);
    for (size_t i = 0; i < COUNT_OF(flags) && result == 0; i++)
        result = refuse_flag(filter, SCMP_SYS(clone), flags[i]);
    return result;
}

static int refuse_call(Run *run, scmp_filter_ctx filter, Str call)
{
    if (str_is(call, NETWORK_SOCKETS))
        return refuse_network_sockets(filter);
    if (str_is(call, HYPERVISOR_SOCKETS))
        return seccomp_rule_add(filter, REFUSE, SCMP_SYS(socket), 1,
                                SCMP_A0(SCMP_CMP_MASKED_EQ, UINT32_MAX, AF_VSOCK));
    if (str_is(call, NAMESPACE_CLONES))
        return refuse_namespace_clones(filter);
    if (str_is(call, CGROUP_NAMESPACES))
        return refuse_cgroup_namespaces(filter);
    return seccomp_rule_add(filter, REFUSE, seccomp_syscall_resolve_name(str_c(run, call)), 0);
}

/* A call of another architecture ends the process. Only `standard` lets 32-bit programs run, under the same
 * rules: they have further names for the calls that other profiles refuse, such as socketcall and stime. */
static int refuse_calls(Run *run, const Sandbox *sandbox, scmp_filter_ctx filter)
{
    int result = seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS);
    if (result == 0 && strcmp(sandbox->name, SANDBOX_STANDARD) == 0) {
        if (seccomp_arch_native() == SCMP_ARCH_X86_64)
            result = seccomp_arch_add(filter, SCMP_ARCH_X86);
        else if (seccomp_arch_native() == SCMP_ARCH_AARCH64)
            result = seccomp_arch_add(filter, SCMP_ARCH_ARM);
    }
    FOR_EACH (call, &sandbox->calls)
        if (result == 0 && call->value)
            result = refuse_call(run, filter, call->key);
    return result;
}

/* libseccomp writes a program only to a descriptor. The largest that the kernel takes fits in a pipe. */
static int export_program(Run *run, scmp_filter_ctx filter, struct sock_fprog *ret_program)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0)
        return error_errno(run, errno, "cannot make a pipe");
    AUTO_CLOSE int reader = ends[0];
    int result = seccomp_export_bpf(filter, ends[1]);
    close(ends[1]);
    if (result < 0)
        return error_errno(run, -result, "cannot compile the filter");

    Str bytes;
    TRY(io_read_all(run, reader, BPF_MAXINSNS * sizeof(struct sock_filter), &bytes));
    ret_program->len = (unsigned short)(bytes.len / sizeof(struct sock_filter));
    ret_program->filter = NEW_ARRAY(run, struct sock_filter, ret_program->len);
    memcpy(ret_program->filter, bytes.ptr, bytes.len);
    return 0;
}

/* The same program, asking a listener where it would refuse. This saves a second compilation. */
static struct sock_fprog watched_program(Run *run, struct sock_fprog refusing)
{
    struct sock_fprog watched = {refusing.len, NEW_ARRAY(run, struct sock_filter, refusing.len)};
    for (size_t i = 0; i < refusing.len; i++) {
        watched.filter[i] = refusing.filter[i];
        if (watched.filter[i].code == (BPF_RET | BPF_K) && watched.filter[i].k == REFUSE)
            watched.filter[i].k = SCMP_ACT_NOTIFY;
    }
    return watched;
}

static void filter_release(scmp_filter_ctx *filter)
{
    seccomp_release(*filter);
}

static int compile(Run *run, Sandbox *sandbox)
{
    CLEANUP(filter_release) scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    int result = filter ? refuse_calls(run, sandbox, filter) : -ENOSYS;
    if (result < 0)
        return error_errno(run, -result, "cannot build the filter");
    TRY(export_program(run, filter, &sandbox->refusing));
    sandbox->watched = watched_program(run, sandbox->refusing);
    return 0;
}

int sandbox_find(Run *run, const SandboxProfileList *site, const char *name, const Sandbox **ret_sandbox)
{
    static uint64_t serial;

    TRY(sandbox_check_name(run, site, name));
    if (strcmp(name, SANDBOX_UNCONFINED) == 0) {
        *ret_sandbox = NULL;
        return 0;
    }
    const SandboxProfile *defined = find_site_profile(site, name);
    Sandbox *sandbox = gather_calls(run, defined ? defined : &(SandboxProfile){.name = name, .base = name});
    sandbox->serial = ++serial;
    if (compile(run, sandbox) < 0)
        return error_wrap(run, NO_POS, "cannot set up the sandbox '%s'", name);
    *ret_sandbox = sandbox;
    return 0;
}

const char *sandbox_name(const Sandbox *sandbox)
{
    return sandbox ? sandbox->name : SANDBOX_UNCONFINED;
}

uint64_t sandbox_serial(const Sandbox *sandbox)
{
    return sandbox ? sandbox->serial : 0;
}

/* no_new_privs would break sudo, so it is set only if the kernel insists: without CAP_SYS_ADMIN.
 * SPEC_ALLOW keeps kernels before 5.16 from slowing the command with speculation barriers. */
static int load_program(const struct sock_fprog *program, unsigned long flags)
{
    flags |= SECCOMP_FILTER_FLAG_SPEC_ALLOW;
    long result = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, program);
    if (result < 0 && errno == EACCES && prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) == 0)
        result = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, program);
    return (int)result;
}

int sandbox_load(const Sandbox *sandbox)
{
    return load_program(&sandbox->refusing, 0);
}

/* A process has one listener at most, and a container's manager or an outer agent may hold it. */
int sandbox_load_watched(const Sandbox *sandbox, int *ret_listener)
{
    *ret_listener = load_program(&sandbox->watched, SECCOMP_FILTER_FLAG_NEW_LISTENER);
    return *ret_listener >= 0 ? 0 : sandbox_load(sandbox);
}

void sandbox_answer(int listener, SandboxCall *call)
{
    /* Either call fails only if the caller has been interrupted or killed, and then needs no answer. */
    struct seccomp_notif request = {0};
    if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &request) < 0)
        return;
    *call = (SandboxCall){request.data.arch, request.data.nr};
    ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND,
          &(struct seccomp_notif_resp){.id = request.id, .error = -EPERM});
}

const char *sandbox_call_name(Run *run, SandboxCall call)
{
    char *name = call.architecture ? seccomp_syscall_resolve_num_arch(call.architecture, call.number) : NULL;
    const char *copy = name ? str_c(run, str_from(name)) : NULL;
    free(name);
    return copy;
}
