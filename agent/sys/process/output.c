#include "sys/process/output.h"

#include "base/io.h"
#include "base/secrets.h"
#include "sys/process/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define READ_SIZE (64 * KIB)

int output_open(Run *run, Run *memory, bool whole, Output *ret_output)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_errno(run, errno, "cannot make a pipe");
    *ret_output = (Output){ends[0], ends[1], whole, secrets_longest(run), {.run = memory}};
    return 0;
}

void output_close(Output *output)
{
    fd_close(&output->reader);
    fd_close(&output->writer);
}

bool output_overflowed(const Output *output)
{
    return output->whole && output->total > SPAWN_DATA_MAX;
}

void output_read(Output *output)
{
    char bytes[READ_SIZE];
    ssize_t size = TEMP_FAILURE_RETRY(read(output->reader, bytes, sizeof bytes));
    if (size <= 0) {
        fd_close(&output->reader);
        return;
    }
    output->total += (size_t)size;
    if (output_overflowed(output))
        return;

    Buf *kept = &output->kept;
    size_t needed = SPAWN_OUTPUT_MAX + output->margin;
    if (!output->whole && kept->len > needed + needed / 2) {
        memmove(kept->data, kept->data + kept->len - needed, needed);
        kept->len = needed;
    }
    buf_add(kept, (Str){bytes, (size_t)size});
}

/* A daemon that prints to a pipe with no reader dies of SIGPIPE. So the pipe goes to a `cat`, which belongs
 * to nobody and ends when the last writer does. */
static int leave_reader(Run *run, int reader)
{
    Launch launch = {.program = "/bin/cat", .argv = ARGV(run, "cat"), .fds = {reader, -1, -1}, .n_fds = 3};
    pid_t go_between = fork();
    if (go_between < 0)
        return error_errno(run, errno, "cannot start a process");
    if (go_between == 0) {
        launch.cwd_fd = open("/", O_PATH);
        _exit(launch_process(run, &launch).stage == LAUNCH_DONE ? 0 : 1);
    }
    if (launch_wait(go_between) != 0)
        return error_set(run, NO_POS, "cannot start /bin/cat to read what its background processes print");
    return 0;
}

int output_finish(Run *run, Output *output)
{
    /* Only what is there now, since a daemon may keep the pipe full for ever. */
    int waiting = 0;
    if (output->reader >= 0)
        ioctl(output->reader, FIONREAD, &waiting);
    for (size_t end = output->total + (size_t)waiting; output->reader >= 0 && output->total < end;)
        output_read(output);
    if (output->reader < 0)
        return 0;

    struct pollfd state = {output->reader, POLLIN};
    poll(&state, 1, 0);
    return state.revents & POLLHUP ? 0 : leave_reader(run, output->reader);
}

/* The text may start within a secret, where masking would not know it. So what is whole is masked first, and
 * then all goes that can have come from the first `margin` bytes. */
static Str drop_broken_start(Run *run, Str text, size_t margin)
{
    if (margin) {
        size_t doubtful = secrets_mask(run, str_slice(text, 0, margin)).len + margin + strlen(SECRET_MASK);
        text = str_skip(secrets_mask(run, text), doubtful);
    }
    size_t line_end = str_find(str_slice(text, 0, text.len / 2), STR("\n"));
    return line_end == STR_NOT_FOUND ? text : str_skip(text, line_end + 1);
}

void output_tail(Run *run, Output *output, CommandResult *result)
{
    Str text = buf_str(&output->kept);
    size_t needed = SPAWN_OUTPUT_MAX + output->margin;
    result->output_cut = output->total > needed;
    if (result->output_cut)
        text = drop_broken_start(run, str_skip(text, text.len - needed), output->margin);
    result->output = text;
}
