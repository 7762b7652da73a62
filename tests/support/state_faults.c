/* Preloaded into the agent, it makes one call on the state database fail.
 *
 * STATE_FAULTS names a file of four int64s that all processes share: the kind of call (0 write, 1 sync,
 * 2 rename), the number of the call that fails, what happens then (0 only it fails, 1 so do all later ones of
 * any kind, 2 the process is killed), and how many calls of that kind there have been. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { CALL_WRITE, CALL_SYNC, CALL_RENAME };
enum { FAIL_ONCE, FAIL_FROM_THEN_ON, KILL };

static volatile struct {
    int64_t kind, number, effect, seen;
} * plan;

__attribute__((constructor)) static void map_plan(void)
{
    const char *path = getenv("STATE_FAULTS");
    int fd = path ? open(path, O_RDWR) : -1;
    plan = mmap(NULL, sizeof *plan, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (plan == MAP_FAILED)
        abort();
    close(fd);
}

static bool fails(int kind, const char *path)
{
    if (!strstr(path, "/state.db"))
        return false;
    int64_t seen = __atomic_add_fetch(&plan->seen, kind == plan->kind, __ATOMIC_SEQ_CST);
    bool reached =
        plan->effect == FAIL_FROM_THEN_ON ? seen >= plan->number : seen == plan->number && kind == plan->kind;
    if (reached && plan->effect == KILL)
        kill(getpid(), SIGKILL);
    if (reached)
        errno = kind == CALL_SYNC ? EIO : ENOSPC;
    return reached;
}

static bool fails_on(int kind, int fd)
{
    char link[32], path[512] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    return readlink(link, path, sizeof path - 1) > 0 && fails(kind, path);
}

#define REAL(function) ((__typeof__(&function))dlsym(RTLD_NEXT, #function))

ssize_t pwrite64(int fd, const void *bytes, size_t size, off64_t offset)
{
    return fails_on(CALL_WRITE, fd) ? -1 : REAL(pwrite64)(fd, bytes, size, offset);
}

int fsync(int fd)
{
    return fails_on(CALL_SYNC, fd) ? -1 : REAL(fsync)(fd);
}

int fdatasync(int fd)
{
    return fails_on(CALL_SYNC, fd) ? -1 : REAL(fdatasync)(fd);
}

int rename(const char *from, const char *to)
{
    return fails(CALL_RENAME, to) ? -1 : REAL(rename)(from, to);
}
