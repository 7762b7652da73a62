#include "daemon/supervisor.h"
#include "base/clock.h"
#include "base/io.h"
#include "base/log.h"
#include "daemon/parts.h"
#include "state/lock.h"
#include "state/requests/owed_classes.h"
#include "sys/accounts.h"
#include "sys/trust.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

/* A listener that dies so often before it is first up is not going to work. */
#define LISTENER_FIRST_TRIES_MAX 3

DECLARE_REGISTRY(extensions);

/* What lives only in this file. */
typedef struct Daemon {
    Supervisor supervisor;
    Run config_memory[2]; /* Of the Config in use, and of the one that a reload tries. */
    int signal_fd;
    Event signals;
    bool extensions_started;
} Daemon;

ExtensionList supervisor_extensions(Run *run)
{
    ExtensionList extensions = {0};
    for (const void *const *entry = extensions_first; entry < extensions_end; entry++)
        vec_push(run, &extensions, *entry);
    return extensions;
}

const Config *supervisor_config(const Supervisor *supervisor)
{
    return supervisor->config;
}

State *supervisor_state(const Supervisor *supervisor)
{
    return supervisor->state;
}

void supervisor_request_reload(Supervisor *supervisor)
{
    supervisor->reload_wanted = true;
}

static int on_signal(Run *run, void *data)
{
    Daemon *daemon = data;
    Supervisor *supervisor = &daemon->supervisor;
    struct signalfd_siginfo signal;
    if (read(daemon->signal_fd, &signal, sizeof signal) != sizeof signal)
        return 0;
    if (signal.ssi_signo == SIGHUP) {
        supervisor->reload_wanted = true;
        return 0;
    }
    return stopping_begin(run, supervisor, (pid_t)signal.ssi_pid);
}

static int catch_signals(Run *run, Daemon *daemon)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGHUP);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    daemon->signal_fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
    if (daemon->signal_fd < 0)
        return error_errno(run, errno, "cannot catch signals");
    daemon->signals = (Event){on_signal, daemon};
    loop_watch(&daemon->signals, daemon->signal_fd, POLLIN);
    return 0;
}

static void warn_of_missing_accounts(Run *run, const SocketConfig *socket)
{
    id_t id;
    FOR_EACH (name, &socket->allow_groups)
        if (accounts_gid(run, *name, &id) < 0)
            log_warning(run, "socket.allow_groups: %s", error_take(run)->message);
    FOR_EACH (name, &socket->allow_users)
        if (accounts_uid(run, *name, &id) < 0)
            log_warning(run, "socket.allow_users: %s", error_take(run)->message);
}

/* Every extension is called, even after one has failed: the Config that they knew is about to be freed. */
static int configure_extensions(Run *run, Supervisor *supervisor)
{
    const Error *failure = NULL;
    ExtensionList extensions = supervisor_extensions(run);
    FOR_EACH (extension, &extensions)
        if ((*extension)->configure && (*extension)->configure(run, supervisor, supervisor->config) < 0)
            failure = error_take(run);
    run->error = failure;
    return failure ? -1 : 0;
}

/* Reads the file into `memory`, and makes the changes that can fail. The error lives in `memory` too. */
static int try_config(Run *memory, Supervisor *supervisor, const Config **ret_config)
{
    const Config *old = supervisor->config, *config;
    accounts_forget();
    TRY(config_load(memory, supervisor->config_path, CONFIG_FOR_CALLER, &config));
    if (strcmp(config->paths.state, old->paths.state) != 0)
        return error_set(memory, NO_POS, "paths.state has changed, which takes a restart");
    if (!str_equal(str_from(config->listener.user), str_from(old->listener.user)))
        TRY(clients_start_listener(memory, supervisor, config));
    TRY(clients_listen(memory, supervisor, config));
    *ret_config = config;
    return 0;
}

static void reload(Run *run, Daemon *daemon)
{
    Supervisor *supervisor = &daemon->supervisor;
    supervisor->reload_wanted = false;
    systemd_notify(&supervisor->systemd, str_format(run, "RELOADING=1\nMONOTONIC_USEC=%" PRId64,
                                                    (clock_monotonic_ms() + 1) * 1000));

    Run *spare = &daemon->config_memory[1];
    spare->log = run->log;
    const Config *config;
    if (try_config(spare, supervisor, &config) < 0) {
        const char *cause = error_line(spare, spare->error).ptr;
        log_write(run, LOG_AT_ERROR, "%s; the configuration in use stays", cause);
        supervisor_set_waiting(supervisor, "a valid agent.conf", cause);
        if (trust_configure(run, &supervisor->config->trust.owners, &supervisor->config->trust.groups) < 0)
            log_error(run, error_take(run));
    } else {
        Run old = daemon->config_memory[0];
        daemon->config_memory[0] = *spare;
        *spare = old;
        supervisor->config = config;
        state_set_config(supervisor->state, config);
        supervisor_set_waiting(supervisor, "a valid agent.conf", NULL);
        warn_of_missing_accounts(run, &config->socket);
        if (configure_extensions(run, supervisor) < 0)
            log_error(run, error_take(run));
        log_notice(run, "Reloaded %s", config->path ? config->path : "the defaults");
    }
    run_done(spare);
    systemd_notify(&supervisor->systemd, STR("READY=1"));
}

static int load_config(Run *run, Daemon *daemon)
{
    Supervisor *supervisor = &daemon->supervisor;
    Run *memory = &daemon->config_memory[0];
    memory->log = run->log;
    if (config_load(memory, supervisor->config_path, CONFIG_FOR_CALLER, &supervisor->config) < 0) {
        run->error = memory->error;
        return -1;
    }
    return 0;
}

static int open_state(Run *run, Supervisor *supervisor)
{
    const Config *config = supervisor->config;
    int taken = lock_take(run, config, LOCK_DAEMON, false, &supervisor->lock_fd);
    TRY(taken);
    if (!taken)
        return error_set(run, NO_POS, "another agent, process %d, is already serving '%s'",
                         lock_holder(run, config, LOCK_DAEMON), config->paths.state);
    TRY(state_open(run, config, &supervisor->state));
    TRY(state_verify_in_full(run, supervisor->state));
    return owed_boot_id(run, &supervisor->boot_id);
}

/* No client is let in before the listener is confined. */
static int start_listener(Run *run, Supervisor *supervisor)
{
    TRY(clients_start_listener(run, supervisor, supervisor->config));
    while (!child_is_up(supervisor->clients.listener) && !supervisor->stopping) {
        if (supervisor->clients.listener_losses >= LISTENER_FIRST_TRIES_MAX)
            return error_set(run, NO_POS, "agent-listener does not start");
        TRY(loop_turn(run));
    }
    return 0;
}

static int try_state(Run *run, const Config *config)
{
    State *state;
    int found = state_open_existing(run, config, STATE_TO_READ, &state);
    if (found > 0)
        state_disconnect(state);
    return found;
}

/* That one's run may be waiting for our start. So we are ready once all is tried that changes no state. */
static int await_previous_daemon(Run *run, Supervisor *supervisor)
{
    if (!handover_await(supervisor))
        return 0;
    TRY(try_state(run, supervisor->config));
    TRY(start_listener(run, supervisor));
    systemd_notify(&supervisor->systemd, STR("READY=1"));
    while (supervisor->stopping ? !stopping_is_over(supervisor) : handover_is_awaited(supervisor)) {
        AUTO_RUN Run turn = {.log = run->log};
        status_announce(&turn, supervisor);
        TRY(loop_turn(run));
    }
    return 0;
}

static int start(Run *run, Daemon *daemon)
{
    Supervisor *supervisor = &daemon->supervisor;
    TRY(open_state(run, supervisor));
    helper_copy_make(run, supervisor);
    TRY(start_listener(run, supervisor));
    TRY(runner_start(run, supervisor));
    daemon->extensions_started = true;
    TRY(configure_extensions(run, supervisor));
    TRY(clients_listen(run, supervisor, supervisor->config));
    warn_of_missing_accounts(run, &supervisor->config->socket);
    log_notice(run, "Listening on %s",
               supervisor->clients.socket_path ? supervisor->clients.socket_path : "the socket from systemd");
    systemd_notify(&supervisor->systemd, STR("READY=1"));
    return 0;
}

/* What callbacks leave to be done once they have returned and their transactions have ended. False once
 * the daemon is to end. */
static bool follow_up(const Run *parent, Daemon *daemon)
{
    Supervisor *supervisor = &daemon->supervisor;
    AUTO_RUN Run run = {.log = parent->log};
    if (supervisor->reload_wanted && !supervisor->stopping)
        reload(&run, daemon);
    if (dispatch_announce_repeats(&run, supervisor) < 0)
        log_error(&run, error_take(&run));
    if (notifier_check(&run, supervisor) < 0)
        log_error(&run, error_take(&run));
    ExtensionList extensions = supervisor_extensions(&run);
    FOR_EACH (extension, &extensions)
        if ((*extension)->turn_ended && (*extension)->turn_ended(&run, supervisor) < 0)
            log_error(&run, error_take(&run));
    status_announce(&run, supervisor);
    return !stopping_is_over(supervisor) || handover_lingers(&run, supervisor);
}

static int serve(Run *run, Daemon *daemon)
{
    Supervisor *supervisor = &daemon->supervisor;
    TRY(systemd_open(run, &supervisor->systemd));
    TRY(catch_signals(run, daemon));
    TRY(load_config(run, daemon));
    TRY(await_previous_daemon(run, supervisor));
    if (supervisor->stopping)
        return 0;
    TRY(start(run, daemon));
    while (follow_up(run, daemon))
        TRY(loop_turn(run));
    return 0;
}

static void stop(Run *run, Daemon *daemon)
{
    Supervisor *supervisor = &daemon->supervisor;
    clients_stop(run, supervisor);
    ExtensionList extensions = supervisor_extensions(run);
    FOR_EACH (extension, &extensions)
        if (daemon->extensions_started && (*extension)->stop)
            (*extension)->stop(supervisor);
    stopping_end(supervisor);
    notifier_stop(supervisor);
    runner_stop(supervisor);
    run_watch_stop(supervisor);
    if (daemon->extensions_started) {
        state_checkpoint(supervisor->state);
        state_disconnect(supervisor->state);
    }
    systemd_close(&supervisor->systemd);
    loop_cancel(&daemon->signals);
    fd_close(&daemon->signal_fd);
    fd_close(&supervisor->lock_fd);
    handover_end(run, supervisor);
}

/* With the caller's run, since an error may point into the Config. */
static void free_memory(void *data)
{
    Daemon *daemon = data;
    run_done(&daemon->config_memory[0]);
    run_done(&daemon->supervisor.repeats.memory);
}

int supervisor_serve(Run *run, const char *config_path)
{
    Daemon *daemon = NEW(run, Daemon);
    *daemon = (Daemon){
        .supervisor = {.config_path = config_path,
                       .started_ms = clock_wall_ms(),
                       .clients.listening_fd = -1,
                       .run_watch.fd = -1,
                       .lock_fd = -1,
                       .handover = {.offer_fd = -1, .successor_fd = -1, .awaited_fd = -1}},
        .signal_fd = -1,
    };
    run_defer(run, free_memory, daemon);
    int result = serve(run, daemon);
    const Error *failure = run->error;
    stop(run, daemon);
    run->error = failure;
    return result;
}
