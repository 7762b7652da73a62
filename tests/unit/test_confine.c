/* The allow-list of the daemon's unprivileged children: a call outside it ends the process. */
#include "ipc/confine.h"
#include "messenger/allow_list.h"
#include "unit.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct SystemCall {
    long number, arguments[6];
} SystemCall;

/* The wait status of a confined process that makes this call, and exits 0 if it succeeds. */
static int status_after(SystemCall call, ConfineRules *more_rules)
{
    int ends[2], status;
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    pid_t pid = fork();
    if (pid == 0) {
        Run run = {0};
        Channel channel;
        char *argv[] = {"child", "65534", "65534"};
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        if (dup2(ends[1], CONFINE_CHANNEL_FD) < 0 || confine_child(&run, 3, argv, more_rules, &channel) < 0)
            _exit(2);
        const long *given = call.arguments;
        _exit(syscall(call.number, given[0], given[1], given[2], given[3], given[4], given[5]) == -1);
    }
    assert_int_equal(waitpid(pid, &status, 0), pid);
    close(ends[0]);
    close(ends[1]);
    return status;
}

static void test_a_call_outside_the_list_does_not_succeed(UNUSED void **unused)
{
    const SystemCall calls[] = {
        {SYS_openat, {AT_FDCWD, (long)"/dev/null", O_RDONLY}},
        {SYS_socket, {AF_UNIX, SOCK_STREAM}},
        {SYS_execve, {(long)"/bin/true"}},
        {SYS_clone, {SIGCHLD}},
        {SYS_kill, {0, 0}},
        {SYS_getuid},
        {SYS_mmap, {0, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1}},
#ifdef __x86_64__
        {SYS_getpid | __X32_SYSCALL_BIT},
#endif
    };
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        int status = status_after(calls[i], NULL);
        assert_true(WIFSIGNALED(status));
        assert_int_equal(WTERMSIG(status), SIGSYS);
    }
}

static int allow_getuid(scmp_filter_ctx filter)
{
    return seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(getuid), 0);
}

static void test_a_call_on_the_list_succeeds(UNUSED void **unused)
{
    SystemCall map = {SYS_mmap, {0, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1}};
    assert_int_equal(status_after(map, NULL), 0);
    assert_int_equal(status_after((SystemCall){SYS_getuid}, allow_getuid), 0);
}

static void test_the_messenger_changes_nothing_on_the_host(UNUSED void **unused)
{
    const SystemCall calls[] = {
        {SYS_openat, {AT_FDCWD, (long)"/dev/null", O_WRONLY}},
        {SYS_openat, {AT_FDCWD, (long)"new", O_RDONLY | O_CREAT}},
        {SYS_unlinkat, {AT_FDCWD, (long)"absent"}},
        {SYS_execve, {(long)"/bin/true"}},
        {SYS_clone, {SIGCHLD}},
        {SYS_ioctl, {-1, SIOCSIFFLAGS}},
    };
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        int status = status_after(calls[i], allow_messaging_calls);
        assert_true(WIFSIGNALED(status));
        assert_int_equal(WTERMSIG(status), SIGSYS);
    }
    SystemCall local = {SYS_socket, {AF_UNIX, SOCK_STREAM}};
    assert_int_equal(WEXITSTATUS(status_after(local, allow_messaging_calls)), 1);
}

/* arm64 has no poll, stat, access or epoll_wait. The C library makes these calls there, which every
 * architecture has. Their arguments here are wrong, so each fails, but none may end the process. */
static void test_the_calls_of_arm64_are_on_the_lists(UNUSED void **unused)
{
    assert_true(WIFEXITED(status_after((SystemCall){SYS_ppoll, {-1, -1}}, NULL)));
    const long calls[] = {SYS_newfstatat, SYS_faccessat, SYS_epoll_pwait};
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        assert_true(WIFEXITED(status_after((SystemCall){calls[i], {-1}}, allow_messaging_calls)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_call_outside_the_list_does_not_succeed),
        cmocka_unit_test(test_a_call_on_the_list_succeeds),
        cmocka_unit_test(test_the_messenger_changes_nothing_on_the_host),
        cmocka_unit_test(test_the_calls_of_arm64_are_on_the_lists),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
