#include "sys/spawn.h"

#include "base/clock.h"
#include "base/io.h"
#include "base/log.h"
#include "base/secrets.h"
#include "base/span.h"
#include "sys/process/keeper.h"
#include "sys/process/output.h"
#include "sys/process/prepare.h"
#include "sys/shell.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define TRICKLE_SIZE 512
#define TRICKLE_PAUSE_MS 1
#define PROGRESS_INTERVAL_MS 200
/* How much of a command an error shows. */
#define LABEL_SIZE_MAX 200
#define LAST_LINE_SIZE_MAX 200
#define OUTPUT_NOTE "its last output:\n"

static size_t n_turns;

size_t spawn_count(void)
{
    return n_turns;
}

void spawn_note_turn(void)
{
    n_turns++;
    accounts_forget();
}

TextList spawn_argv(Run *run, const char *const *words)
{
    TextList argv = {0};
    for (; *words; words++)
        vec_push(run, &argv, *words);
    return argv;
}

/* A file rather than a pipe: the command may read it at any pace, or never. */
static int open_input(Run *run, Str input)
{
    AUTO_CLOSE int fd =
        input.len ? memfd_create("input", MFD_CLOEXEC) : open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_errno(run, errno, "cannot prepare a command's input");
    TRY(io_write_all(run, fd, input));
    lseek(fd, 0, SEEK_SET);
    return fd_take(&fd);
}

/* Another user can open /dev/stdout only if the pipe behind it is theirs. */
static int writer_for(const Launch *launch, const Output *output)
{
    if (launch->settings.sets_user) {
        UNUSED int ignored = fchown(output->writer, launch->settings.uid, (gid_t)-1);
    }
    return output->writer;
}

static int start_command(Run *run, const Command *command, Output *out, Output *err, Keeper **ret_keeper)
{
    AUTO_CLOSE int input = open_input(run, command->input);
    TRY(input);
    Launch launch;
    TRY(prepare_launch(run, command, &launch));
    UNUSED AUTO_CLOSE int cwd = launch.cwd_fd;
    launch.fds[0] = input;
    launch.fds[1] = writer_for(&launch, out);
    launch.fds[2] = err->writer >= 0 ? writer_for(&launch, err) : out->writer;

    LaunchResult result;
    if (keeper_launch(run, &launch, ret_keeper, &result) < 0)
        return error_wrap(run, NO_POS, "%s", spawn_label(run, command));
    fd_close(&out->writer);
    fd_close(&err->writer);
    return result.stage == LAUNCH_DONE ? 0 : prepare_explain(run, command, result);
}

static void show_progress(Run *run, const Command *command, int64_t elapsed_ms)
{
    char line[512];
    snprintf(line, sizeof line, "%s (%.1f s)", command->progress, (double)elapsed_ms / 1000);
    log_progress(run, str_from(line));
}

/* Reads output until the keeper has its report. True if the command timed out. */
static bool follow_command(Run *run, const Command *command, Keeper *keeper, Output *out, Output *err)
{
    bool live = command->progress && log_is_live(run), timed_out = false;
    int64_t start = clock_monotonic_ms(), next_progress = 0;
    for (;;) {
        int64_t elapsed = clock_monotonic_ms() - start, wake = INT64_MAX;
        if (live && elapsed >= next_progress) {
            show_progress(run, command, elapsed);
            next_progress = elapsed + PROGRESS_INTERVAL_MS;
        }
        if (command->timeout_ms && !timed_out)
            wake = command->timeout_ms;
        if (live)
            wake = MIN_OF(wake, next_progress);

        struct pollfd fds[] = {{keeper_fd(keeper), POLLIN}, {out->reader, POLLIN}, {err->reader, POLLIN}};
        poll(fds, COUNT_OF(fds), (int)MIN_OF(MAX_OF(wake - elapsed, 0), INT_MAX));
        if (fds[0].revents)
            break;
        size_t before = out->total + err->total;
        if (fds[1].revents)
            output_read(out);
        if (fds[2].revents)
            output_read(err);
        /* Else a program that prints word by word is interrupted for each word. Its end cuts this short. */
        size_t size = out->total + err->total - before;
        if (size > 0 && size < TRICKLE_SIZE)
            poll(fds, 1, TRICKLE_PAUSE_MS);
        timed_out = command->timeout_ms && clock_monotonic_ms() - start >= command->timeout_ms;
        if (timed_out || output_overflowed(out))
            keeper_stop(keeper);
    }
    if (live)
        log_progress(run, STR(""));
    return timed_out;
}

/* A whole command line may be a secret. Its program is then a part of that, which masking would not find. */
static bool starts_with_secret(const Run *run, const Command *command)
{
    AUTO_RUN Run scratch = {.secrets = run->secrets};
    StrList words = {0};
    FOR_EACH (word, &command->argv)
        vec_push(&scratch, &words, str_from(*word));
    Str line = command->label ? str_from(command->label) : str_join(&scratch, &words, STR(" "));
    Str masked = secrets_mask(&scratch, line), first, shown;
    return str_next_word(&line, &first) && str_next_word(&masked, &shown) && !str_equal(first, shown);
}

/* Only the program: arguments may hold what nobody has marked as a secret. */
static Str program_of(const Run *run, const Command *command)
{
    if (command->sensitive || command->argv.count == 0 || starts_with_secret(run, command))
        return STR("[command redacted]");
    return str_from(command->argv.items[0]);
}

int spawn_run(Run *run, const Command *command, CommandResult *ret_result)
{
    SPAN(.kind = command->label ? SPAN_COMMAND : SPAN_TOOL, .name = program_of(run, command));
    AUTO_RUN Run scratch = {.secrets = run->secrets};
    AUTO_OUTPUT Output out = OUTPUT_NONE;
    AUTO_OUTPUT Output err = OUTPUT_NONE;
    TRY(output_open(run, &scratch, command->capture != CAPTURE_TAIL, &out));
    if (command->capture == CAPTURE_STDOUT)
        TRY(output_open(run, &scratch, false, &err));

    Keeper *keeper = NULL;
    TRY(start_command(run, command, &out, &err, &keeper));
    CommandResult result = {.exit_code = -1, .timed_out = follow_command(run, command, keeper, &out, &err)};
    spawn_note_turn();
    KeeperReport report;
    if (keeper_finish(run, keeper, &report) < 0 || output_finish(run, &out) < 0 ||
        output_finish(run, &err) < 0)
        return error_wrap(run, NO_POS, "%s", spawn_label(run, command));
    if (output_overflowed(&out))
        return error_set(run, NO_POS, "%s printed more than %zu MiB", spawn_label(run, command),
                         SPAWN_DATA_MAX / MIB);

    if (WIFSIGNALED(report.status))
        result.signal = WTERMSIG(report.status);
    else if (!result.timed_out)
        result.exit_code = WEXITSTATUS(report.status);
    result.refused_call = sandbox_call_name(run, report.refused);
    Run *memory = command->memory ? command->memory : run;
    if (out.whole)
        result.data = str_copy(memory, buf_str(&out.kept));
    output_tail(&scratch, command->capture == CAPTURE_STDOUT ? &err : &out, &result);
    result.output = str_copy(memory, result.output);
    *ret_result = result;
    return 0;
}

int spawn_check(Run *run, const Command *command, CommandResult *ret_result)
{
    CommandResult result;
    TRY(spawn_run(run, command, &result));
    if (result.exit_code != 0)
        return spawn_fail(run, command, &result, NULL);
    if (ret_result)
        *ret_result = result;
    return 0;
}

Str spawn_masked_argv(Run *run, const Command *command)
{
    TextList masked = {0};
    FOR_EACH (word, &command->argv)
        vec_push(run, &masked, str_c(run, secrets_mask(run, str_from(*word))));
    return shell_join(run, &masked);
}

const char *spawn_label(Run *run, const Command *command)
{
    if (command->sensitive)
        return "[command redacted]";
    Str whole = str_trim(command->label ? secrets_mask(run, str_from(command->label))
                                        : spawn_masked_argv(run, command));
    Str shown = str_slice(whole, 0, MIN_OF(str_find(whole, STR("\n")), LABEL_SIZE_MAX));
    return text_format(run, "'%.*s%s'", STR_ARG(shown), shown.len < whole.len ? " ..." : "");
}

static const char *describe_end(Run *run, const Command *command, const CommandResult *result,
                                const char *expected)
{
    if (result->timed_out)
        return text_format(run, "exceeded its timeout of %g s", (double)command->timeout_ms / 1000);
    if (result->signal)
        return text_format(run, "was killed by signal %d (%s)", result->signal, strsignal(result->signal));
    if (shell_could_not_run(result))
        return result->exit_code == 127 ? "returned 127: command not found"
                                        : "returned 126: command not executable";
    return text_format(run, "returned %d%s%s", result->exit_code, expected ? " instead of " : "",
                       expected ? expected : "");
}

static const char *describe_sandbox(Run *run, const Command *command, const CommandResult *result)
{
    if (!command->sandbox)
        return "";
    const char *name = sandbox_name(command->sandbox);
    if (result->signal == SIGSYS || result->exit_code == 128 + SIGSYS)
        return text_format(run, " (sandbox '%s' ends a program that makes another architecture's calls)",
                           name);
    if (result->refused_call)
        return text_format(run, " (sandbox '%s' refused the system call %s)", name, result->refused_call);
    return text_format(run, " (sandbox '%s')", name);
}

Str spawn_last_lines(Run *run, Str output)
{
    Str text = secrets_mask(run, output);
    while (str_ends_with(text, STR("\n")))
        text.len--;
    size_t start = text.len;
    for (size_t lines = 0; start > 0 && text.len - start < SPAWN_NOTE_SIZE_MAX; start--)
        if (text.ptr[start - 1] == '\n' && ++lines == SPAWN_NOTE_LINES_MAX)
            break;
    return str_replace(run, str_skip(text, start), STR("\0"), STR("\\x00"));
}

int spawn_fail(Run *run, const Command *command, const CommandResult *result, const char *expected)
{
    error_raise(run, (Error){0}, NO_POS, "%s %s%s", spawn_label(run, command),
                describe_end(run, command, result, expected), describe_sandbox(run, command, result));
    if (command->sensitive || !str_trim(result->output).len)
        return -1;
    return error_note(run, NO_POS, OUTPUT_NOTE "%.*s", STR_ARG(spawn_last_lines(run, result->output)));
}

Str spawn_last_line(const Error *error)
{
    for (; error; error = error->cause) {
        FOR_EACH (note, &error->notes) {
            Str text = str_trim(str_from(note->text));
            if (!str_starts_with(text, STR(OUTPUT_NOTE)))
                continue;
            Str line = str_skip(text, str_find_last(text, STR("\n")) + 1);
            return str_trim(str_skip(line, line.len - MIN_OF(line.len, LAST_LINE_SIZE_MAX)));
        }
    }
    return STR("");
}

int spawn_start(Run *run, const Command *command, const int *fds, size_t n_fds, pid_t *ret_pid)
{
    if (n_fds > SPAWN_FDS_MAX)
        return error_set(run, NO_POS, "a process can be given %d descriptors at most", SPAWN_FDS_MAX);
    Launch launch;
    TRY(prepare_launch(run, command, &launch));
    UNUSED AUTO_CLOSE int cwd = launch.cwd_fd;
    for (size_t i = 0; i < n_fds; i++)
        launch.fds[i] = fds[i];
    launch.n_fds = MAX_OF(launch.n_fds, n_fds);
    launch.dies_with_parent = true;

    LaunchResult result = launch_process(run, &launch);
    if (result.stage != LAUNCH_DONE)
        return prepare_explain(run, command, result);
    *ret_pid = result.pid;
    return 0;
}

int spawn_reap(pid_t pid, int64_t patience_ms)
{
    AUTO_CLOSE int process = (int)syscall(SYS_pidfd_open, pid, 0);
    struct pollfd ended = {process, POLLIN};
    int64_t deadline = clock_monotonic_ms() + patience_ms;
    for (int64_t left = patience_ms; process >= 0 && left > 0; left = deadline - clock_monotonic_ms())
        if (poll(&ended, 1, (int)MIN_OF(left, INT_MAX)) > 0)
            break;
    /* ESRCH: it has been reaped already, and its number may soon be another's. */
    if (!ended.revents && (process >= 0 || errno != ESRCH))
        kill(pid, SIGKILL);
    return launch_wait(pid);
}
