#include "types/package/lock.h"

#include "base/clock.h"
#include "base/io.h"
#include "base/log.h"
#include "base/span.h"
#include "sys/interrupt.h"
#include "types/package/dpkg.h"
#include "types/package/offers.h"
#include "types/rehearsed/calls.h"

#include <fcntl.h>
#include <poll.h>

#define POLL_MS 100
#define RACES_MAX 10
#define WAIT_NAME STR("package lock")

static const char *const lock_files[] = {DPKG_FOLDER "/lock-frontend", DPKG_FOLDER "/lock",
                                         "/var/cache/apt/archives/lock"};

typedef struct Holder {
    const char *file;
    pid_t pid; /* Not above 0 if the kernel does not tell. */
} Holder;

typedef struct Wait {
    int64_t since_ms;
    int64_t patience_s; /* Negative for no limit. */
} Wait;

static bool find_holder(Holder *ret_holder)
{
    for (size_t i = 0; i < COUNT_OF(lock_files); i++) {
        AUTO_CLOSE int fd = open(lock_files[i], O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
        if (fd >= 0 && fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK) {
            *ret_holder = (Holder){.file = lock_files[i], .pid = lock.l_pid};
            return true;
        }
    }
    return false;
}

static const char *describe(Run *run, Holder holder)
{
    if (holder.pid <= 0)
        return text_format(run, "another process holds %s", holder.file);
    Str program = STR("unknown");
    if (io_read_file_if_exists(run, text_format(run, "/proc/%d/comm", (int)holder.pid), KIB, &program) < 0)
        error_take(run);
    return text_format(run, "process %d (%.*s) holds %s", (int)holder.pid, STR_ARG(str_trim(program)),
                       holder.file);
}

static int start_wait(Run *run, const Step *step, Holder holder, const Wait **ret_wait)
{
    TextList argv = ARGV(run, "apt-config", "dump", "--format", "%v%n", "DPkg::Lock::Timeout");
    Str setting;
    TRY(offers_add_settings(run, step, &argv));
    TRY(step_run_tool(run, step, argv, &setting));
    Wait *wait = NEW(run, Wait);
    wait->since_ms = clock_monotonic_ms();
    if (!str_to_int(str_trim(setting), 10, &wait->patience_s))
        wait->patience_s = LOCK_PATIENCE_S;
    log_notice(run, "%s: Waiting%s, because %s", step->path,
               wait->patience_s < 0 ? "" : text_format(run, " up to %lld s", (long long)wait->patience_s),
               describe(run, holder));
    map_set(run, &step->host->caches, WAIT_NAME, wait);
    *ret_wait = wait;
    return 0;
}

int lock_wait(Run *run, const Step *step)
{
    const Wait *wait = map_get(&step->host->caches, WAIT_NAME);
    for (Holder holder; find_holder(&holder);) {
        SPAN(.kind = SPAN_WAIT, .name = STR("another package tool"));
        if (interrupt_received())
            return error_set(run, NO_POS, "interrupted by %s while %s", interrupt_received(),
                             describe(run, holder));
        if (!wait)
            TRY(start_wait(run, step, holder, &wait));
        if (wait->patience_s >= 0 && (clock_monotonic_ms() - wait->since_ms) / 1000 >= wait->patience_s)
            return error_set(run, NO_POS,
                             "gave up after %lld s, because %s; apt's DPkg::Lock::Timeout sets that limit",
                             (long long)wait->patience_s, describe(run, holder));
        poll(NULL, 0, POLL_MS);
    }
    map_set(run, &step->host->caches, WAIT_NAME, NULL);
    return 0;
}

/* Neither tool has an exit code for it. A package's script that calls one of them gets the same refusal,
 * and then dpkg reports that package. */
static bool lost_race(const CommandResult *result)
{
    Str rest = result->output;
    for (Str line; result->exit_code > 0 && str_next_line(&rest, &line);) {
        if (str_starts_with(line, STR("E: Could not get lock")) ||
            (str_starts_with(line, STR("dpkg: error: ")) && str_contains(line, STR(" locked by "))))
            return !str_contains(result->output, STR("error processing"));
    }
    return false;
}

int lock_run(Run *run, const Step *step, const Command *command, CommandResult *ret_result)
{
    for (int races = 0;; races++) {
        TRY(lock_wait(run, step));
        int started = rehearsed_run_tool(run, command, ret_result);
        package_forget(run, step);
        if (started < 0 || races == RACES_MAX || !lost_race(ret_result))
            return started;
    }
}
