#include "types/rehearsed/calls.h"

#include "base/io.h"
#include "base/path.h"
#include "sys/http_relay.h"
#include "sys/sandbox.h"
#include "types/rehearsed/gate.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* The view's /dev is its own, and is not compared with the host's. */
#define WATCH_FILE "/dev/apt-watch.conf"
#define UPDATE_SIGN "/dev/apt-was-updated"
/* With these, apt tells of an update, and does not wait for a network that will not come. */
#define WATCH_SETTINGS                                                                                       \
    "APT::Update::Pre-Invoke:: \"touch " UPDATE_SIGN                                                         \
    " 2>/dev/null || true\";\nAcquire::Retries::Delay \"false\";\n"
#define NS_PER_S 1000000000

typedef struct Span {
    int64_t start_ns, end_ns;
} Span;

/* These hold for the process, which makes one rehearsal. */
static bool has_stand_in, has_refreshed;
static Run memory;
static VEC(Span) installations;

void rehearsed_leave_apt_alone(void)
{
    has_stand_in = true;
}

static bool may_download(const Command *command)
{
    return !has_stand_in && !sandbox_refuses_network(command->sandbox);
}

static int64_t nanoseconds(struct timespec time)
{
    return (int64_t)time.tv_sec * NS_PER_S + time.tv_nsec;
}

/* The kernel stamps a file with a time between those of its coarse and its exact clock. */
static int64_t now_ns(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return nanoseconds(now);
}

static int download_and_run(Run *run, const Command *command, CommandResult *ret_result)
{
    const TextList *argv = &command->argv;
    if (!str_is(str_from(argv->items[0]), "apt-get") || !may_download(command) ||
        !(text_list_has(argv, "install") || text_list_has(argv, "remove")))
        return spawn_run(run, command, ret_result);
    Command download = *command;
    download.argv = (TextList){0};
    FOR_EACH (word, argv)
        vec_push(run, &download.argv, *word);
    vec_push(run, &download.argv, "--download-only");
    TRY(gate_run(run, &download, ret_result));
    if (ret_result->exit_code != 0 || text_list_has(argv, "--download-only"))
        return 0;
    return spawn_run(run, command, ret_result);
}

int rehearsed_run_tool(Run *run, const Command *command, CommandResult *ret_result)
{
    if (!http_relay_is_running())
        return spawn_run(run, command, ret_result);
    Span span = {.start_ns = now_ns(CLOCK_REALTIME)};
    int result = download_and_run(run, command, ret_result);
    span.end_ns = now_ns(CLOCK_REALTIME_COARSE);
    vec_push(&memory, &installations, span);
    return result;
}

/* The system's apt-get or apt, with options and the one word `update`. */
static bool is_plain_update(Run *run, const Command *command)
{
    const char *program = spawn_find_program(run, command);
    Str path = program ? str_from(path_absolute(run, program)) : STR("");
    if (!str_is(path, "/usr/bin/apt-get") && !str_is(path, "/usr/bin/apt"))
        return false;
    StrList take_values =
        str_split(run, STR("-o --option -c --config-file -t --target-release --error-on"), STR(" "));
    size_t updates = 0;
    for (size_t i = 1; i < command->argv.count; i++) {
        Str word = str_from(command->argv.items[i]);
        if (str_list_has(&take_values, word))
            i++;
        else if (str_is(word, "update"))
            updates++;
        else if (!str_starts_with(word, STR("-")))
            return false;
    }
    return updates == 1;
}

/* 1 if the command has tried to refresh apt's lists, else 0. A setting of APT_CONFIG is left alone. */
static int run_watched(Run *run, const Command *command, CommandResult *ret_result)
{
    if (getenv("APT_CONFIG") || !io_exists("/usr/bin/apt-get"))
        return spawn_run(run, command, ret_result);
    if (!io_exists(WATCH_FILE)) {
        AUTO_CLOSE int fd = open(WATCH_FILE, O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
        if (fd < 0 || fchmod(fd, 0644) < 0)
            return error_errno(run, errno, "cannot create '" WATCH_FILE "'");
        TRY(io_write_all(run, fd, STR(WATCH_SETTINGS)));
    }
    Command watched = *command;
    watched.environment = ARGV(run, "APT_CONFIG=" WATCH_FILE);
    FOR_EACH (setting, &command->environment)
        vec_push(run, &watched.environment, *setting);
    unlink(UPDATE_SIGN);
    TRY(spawn_run(run, &watched, ret_result));
    return io_exists(UPDATE_SIGN);
}

/* With the command's variables, which may name a proxy. */
static int refresh_lists(Run *run, const Step *step, const Command *command)
{
    Command update = {
        .sandbox = command->sandbox, .timeout_ms = command->timeout_ms, .progress = command->progress};
    FOR_EACH (setting, &command->environment)
        vec_push(run, &update.environment, *setting);
    command_set_tool(run, &update, ARGV(run, "apt-get", "-q", "update"));
    update.capture = CAPTURE_TAIL;
    log_notice(run,
               "%s: The command had no network to refresh apt's lists, so the rehearsal runs 'apt-get "
               "update' for it",
               step->path);
    CommandResult result;
    TRY(gate_run(run, &update, &result));
    return result.exit_code == 0 ? 0 : spawn_fail(run, &update, &result, NULL);
}

int rehearsed_run_command(Run *run, const Step *step, const Command *command, CommandResult *ret_result)
{
    if (!http_relay_is_running() || !may_download(command))
        return spawn_run(run, command, ret_result);
    if (is_plain_update(run, command)) {
        has_refreshed = true;
        return gate_run(run, command, ret_result);
    }
    int has_tried = run_watched(run, command, ret_result);
    if (has_tried <= 0)
        return has_tried;
    has_refreshed = true;
    if (ret_result->exit_code == 0)
        return refresh_lists(run, step, command);
    log_notice(run,
               "%s: In a rehearsal this command has no network. Give 'apt-get update' a step of its own, and "
               "install with 'package' steps",
               step->path);
    return 0;
}

int rehearsed_explain(Run *run, const Step *step)
{
    if (!step->host->is_rehearsal)
        return -1;
    return error_note(run, NO_POS,
                      "in a rehearsal this tool has no network; only apt's packages and the sources of files "
                      "are downloaded");
}

bool rehearsed_used_packages(void)
{
    return has_refreshed || installations.count;
}

bool rehearsed_was_installing(struct timespec changed)
{
    FOR_EACH (span, &installations)
        if (nanoseconds(changed) > span->start_ns && nanoseconds(changed) < span->end_ns)
            return true;
    return false;
}
