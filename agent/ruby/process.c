#include "ruby/process.h"

#include "base/clock.h"
#include "base/io.h"
#include "base/log.h"
#include "base/path.h"
#include "sys/spawn.h"
#include "sys/trust.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* How long the process may take to exit, once its socket is closed. */
#define EXIT_PATIENCE_MS 2000

static int finish(RubyProcess *process, int64_t patience_ms)
{
    if (process->pid == 0)
        return 0;
    fd_close(&process->socket_fd);
    int status = spawn_reap(process->pid, patience_ms);
    fd_close(&process->output_fd);
    process->pid = 0;
    return status;
}

static void finish_with_run(void *process)
{
    finish(process, EXIT_PATIENCE_MS);
}

void ruby_process_stop(RubyProcess *process)
{
    finish(process, 0);
}

static const char *preferred_folder;

void ruby_process_prefer_folder(const char *folder)
{
    preferred_folder = folder;
}

/* With its own settings Ruby's heap grows in small steps, each after a full collection. These take few steps,
 * and cost a small run nothing. The helper removes the variables that its arguments name. */
static void tune_collector(Run *run, Command *command)
{
    static const struct {
        const char *name, *value;
    } settings[] = {
        {"RUBY_GC_HEAP_GROWTH_FACTOR", "6"},
        {"RUBY_GC_HEAP_FREE_SLOTS_MIN_RATIO", "0.5"},
        {"RUBY_GC_HEAP_FREE_SLOTS_GOAL_RATIO", "0.8"},
        {"RUBY_GC_HEAP_FREE_SLOTS_MAX_RATIO", "0.95"},
    };
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        if (getenv(settings[i].name))
            continue;
        vec_push(run, &command->environment, text_format(run, "%s=%s", settings[i].name, settings[i].value));
        vec_push(run, &command->argv, settings[i].name);
    }
}

/* Without it Ruby only starts more slowly. */
static void offer_precompiled(Run *run, Command *command)
{
    const char *path = path_beside_program(run, "ruby.compiled");
    if (!io_exists(path))
        return;
    if (trust_check(run, path) < 0) {
        log_debug(run, "%s", error_message(run, error_take(run)).ptr);
        return;
    }
    vec_push(run, &command->argv, "--precompiled");
    vec_push(run, &command->argv, path);
}

static int launch(Run *run, RubyProcess *process, bool is_ahead)
{
    int sockets[2], pipe_fds[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) < 0)
        return error_errno(run, errno, "cannot make a socket for Ruby");
    AUTO_CLOSE int our_socket = sockets[0];
    AUTO_CLOSE int its_socket = sockets[1];
    if (pipe2(pipe_fds, O_CLOEXEC) < 0)
        return error_errno(run, errno, "cannot make a pipe for Ruby");
    AUTO_CLOSE int our_output = pipe_fds[0];
    AUTO_CLOSE int its_output = pipe_fds[1];

    bool has_preferred = preferred_folder && io_exists(preferred_folder);
    const char *program =
        path_join(run, has_preferred ? preferred_folder : path_beside_program(run, "ruby"), "main.rb");
    Command command = {.argv = ARGV(run, "ruby", "--disable-gems", "--disable-rubyopt", "-EUTF-8", program)};
    offer_precompiled(run, &command);
    if (is_ahead)
        vec_push(run, &command.argv, "--ahead");
    tune_collector(run, &command);
    const int fds[] = {-1, its_output, its_output, its_socket};
    if (spawn_start(run, &command, fds, COUNT_OF(fds), &process->pid) < 0)
        return error_wrap(run, NO_POS, "Ruby is needed");

    process->socket_fd = fd_take(&our_socket);
    process->output_fd = fd_take(&our_output);
    process->received = process->printed = (Buf){.run = run};
    return 0;
}

/* One that nothing has asked for yet, with the environment that it got. */
static struct {
    const Run *run;
    RubyProcess process;
    Str environment;
} ahead;

static Str environment_now(Run *run)
{
    Buf all = {.run = run};
    for (char **variable = environ; *variable; variable++)
        buf_add(&all, (Str){*variable, strlen(*variable) + 1});
    return buf_str(&all);
}

static void stop_ahead(UNUSED void *nothing)
{
    ruby_process_stop(&ahead.process);
    ahead.run = NULL;
}

void ruby_process_start_ahead(Run *run)
{
    if (ahead.run)
        return;
    /* Whoever needs it will meet the same error, and can report it. */
    if (launch(run, &ahead.process, true) < 0) {
        error_take(run);
        return;
    }
    ahead.run = run;
    ahead.environment = environment_now(run);
    run_defer(run, stop_ahead, NULL);
}

int ruby_process_start(Run *run, RubyProcess *process)
{
    if (ahead.run == run && str_equal(ahead.environment, environment_now(run))) {
        *process = ahead.process;
        ahead.process.pid = 0;
        ahead.run = NULL;
    } else {
        TRY(launch(run, process, false));
    }
    run_defer(run, finish_with_run, process);
    return 0;
}

static void collect_printed(RubyProcess *process)
{
    char chunk[64 * KIB];
    ssize_t size = read(process->output_fd, chunk, sizeof chunk);
    if (size > 0) {
        size_t room = RUBY_PRINTED_SIZE_MAX - process->printed.len;
        buf_add(&process->printed, (Str){chunk, MIN_OF((size_t)size, room)});
    } else if (size == 0) {
        fd_close(&process->output_fd);
    }
}

Str ruby_process_take_printed(Run *run, RubyProcess *process)
{
    Str text = {process->printed.data, process->printed.len};
    /* A cut through a line might leave part of a secret, which would not be masked. */
    if (text.len == RUBY_PRINTED_SIZE_MAX)
        text = str_slice(text, 0, str_find_last(text, STR("\n")) + 1);
    process->printed.len = 0;
    return text.len > 0 ? str_copy(run, str_trim(text)) : text;
}

static int fail_ended(Run *run, RubyProcess *process)
{
    int status = finish(process, EXIT_PATIENCE_MS);
    if (WIFSIGNALED(status))
        return error_set(run, NO_POS, "Ruby crashed: %s", strsignal(WTERMSIG(status)));
    return error_set(run, NO_POS, "Ruby ended unexpectedly, with exit code %d", WEXITSTATUS(status));
}

static int wait_for_socket(Run *run, RubyProcess *process, short events, int64_t *patience_ms)
{
    while (*patience_ms > 0) {
        struct pollfd fds[] = {{process->socket_fd, events}, {process->output_fd, POLLIN}};
        int64_t start_ms = clock_monotonic_ms();
        if (poll(fds, COUNT_OF(fds), (int)MIN_OF(*patience_ms, INT_MAX)) < 0 && errno != EINTR)
            return error_errno(run, errno, "cannot wait for Ruby");
        *patience_ms -= clock_monotonic_ms() - start_ms;
        if (fds[1].revents)
            collect_printed(process);
        if (fds[0].revents)
            return 0;
    }
    ruby_process_stop(process);
    return error_errno(run, ETIMEDOUT, "cannot wait for Ruby");
}

int ruby_process_send(Run *run, RubyProcess *process, Str message, int64_t *patience_ms)
{
    if (message.len > RUBY_MESSAGE_SIZE_MAX)
        return error_set(run, NO_POS, "cannot pass more than %zu MiB to Ruby", RUBY_MESSAGE_SIZE_MAX / MIB);
    uint32_t size = htole32((uint32_t)message.len);
    Str header = {(const char *)&size, sizeof size};
    while (header.len + message.len > 0) {
        struct iovec parts[] = {{(void *)header.ptr, header.len}, {(void *)message.ptr, message.len}};
        struct msghdr all = {.msg_iov = parts, .msg_iovlen = COUNT_OF(parts)};
        ssize_t sent = sendmsg(process->socket_fd, &all, MSG_NOSIGNAL | MSG_DONTWAIT);
        if (sent >= 0) {
            message = str_skip(message, (size_t)sent - MIN_OF((size_t)sent, header.len));
            header = str_skip(header, (size_t)sent);
        } else if (errno == EAGAIN) {
            TRY(wait_for_socket(run, process, POLLOUT, patience_ms));
        } else {
            return fail_ended(run, process);
        }
    }
    return 0;
}

/* Reads until process->received holds at least `size` bytes. */
static int fill(Run *run, RubyProcess *process, size_t size, int64_t *patience_ms)
{
    Buf *received = &process->received;
    while (received->len < size) {
        TRY(wait_for_socket(run, process, POLLIN, patience_ms));
        size_t room = MAX_OF(size - received->len, 4 * KIB);
        ssize_t count = recv(process->socket_fd, buf_reserve(received, room), room, MSG_DONTWAIT);
        if (count <= 0)
            return fail_ended(run, process);
        received->len += (size_t)count;
    }
    return 0;
}

int ruby_process_receive(Run *run, RubyProcess *process, int64_t *patience_ms, Str *ret_message)
{
    uint32_t header;
    process->received.len = 0;
    TRY(fill(run, process, sizeof header, patience_ms));
    memcpy(&header, process->received.data, sizeof header);
    if (le32toh(header) > RUBY_MESSAGE_SIZE_MAX) {
        ruby_process_stop(process);
        return error_set(run, NO_POS, "Ruby gave more than %zu MiB", RUBY_MESSAGE_SIZE_MAX / MIB);
    }
    TRY(fill(run, process, sizeof header + le32toh(header), patience_ms));
    *ret_message = str_skip((Str){process->received.data, process->received.len}, sizeof header);
    return 0;
}
