/* systemd must be process 1, and the steps must see its services. So on a host that runs systemd the view's
 * process 1 forks the process that runs the job, and then waits behind systemd's sockets. At the first word
 * on one of them it forks an *usher* and becomes systemd. The usher finishes the boot, and passes the waiting
 * clients on. A run that never speaks to systemd, in whatever script, boots none.
 *
 * What must stay true:
 *   - Process 1 keeps no descriptor of the host's, since every service can open those through /proc.
 *   - A failure to boot is in `boot` before any client is turned away, so that the rehearsal fails even if
 * the client's script ignores it. */
#include "apply/rehearsal/systemd.h"

#include "apply/rehearsal/isolation.h"
#include "apply/rehearsal/log_drain.h"
#include "apply/rehearsal/relay.h"
#include "apply/rehearsal/systemd_boot.h"
#include "base/io.h"
#include "base/log.h"
#include "base/path.h"
#include "types/service/patience.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#define MANAGER_SOCKET "/run/systemd/private"
#define BOOT_PATIENCE_MS 90000

typedef struct Boot {
    bool was_asked_for;
    char failure[2 * KIB]; /* Empty if there is none. */
} Boot;

static const RelaySocket sockets[] = {
    {.path = MANAGER_SOCKET, .mode = 0700},
    {.path = "/run/dbus/system_bus_socket", .mode = 0666},
};

bool systemd_runs_on_host(void)
{
    return io_is_directory("/run/systemd/system") && io_exists(MANAGER_SOCKET);
}

int systemd_prepare(Run *run, ViewSystemd **ret_systemd)
{
    ViewSystemd *systemd = NEW(run, ViewSystemd);
    systemd->boot = mmap(NULL, sizeof(Boot), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (systemd->boot == MAP_FAILED)
        return error_errno(run, errno, "cannot share memory with the view");
    if (cgroup_make(run, &systemd->cgroup) < 0)
        systemd->obstacle = error_take(run);
    *ret_systemd = systemd;
    return 0;
}

void systemd_release(Run *run, ViewSystemd *systemd)
{
    cgroup_remove(run, &systemd->cgroup);
    munmap(systemd->boot, sizeof(Boot));
}

void systemd_join_cgroup(Run *run, ViewSystemd *systemd)
{
    if (!systemd->obstacle && cgroup_join(run, &systemd->cgroup) < 0)
        systemd->obstacle = error_take(run);
}

static void note_failure(Run *run, Boot *boot)
{
    snprintf(boot->failure, sizeof boot->failure, "%s", error_message(run, error_take(run)).ptr);
}

static int await_manager(Run *run)
{
    for (Patience patience = patience_begin(BOOT_PATIENCE_MS); !relay_is_answered(MANAGER_SOCKET);)
        if (!patience_pause(&patience))
            return error_set(run, NO_POS, "it did not answer within %d seconds", BOOT_PATIENCE_MS / 1000);
    return 0;
}

__attribute__((noreturn)) static void usher_main(Run *run, Boot *boot, Relay *relay, const char *host_name)
{
    if (await_manager(run) < 0 || systemd_boot_finish(run, host_name) < 0)
        note_failure(run, boot);
    else
        relay_pass_on(run, relay);
    _exit(0);
}

/* Returns only if it fails. */
static int become_systemd(Run *run, const ViewSystemd *systemd, Relay *relay)
{
    if ((run->error = systemd->obstacle))
        return -1;
    char host_name[HOST_NAME_MAX + 1] = "";
    gethostname(host_name, sizeof host_name);
    TRY(isolation_restrict(run, ISOLATION_OF_SERVICES));
    leftovers_remove(&systemd->stale);
    TRY(systemd_boot_prepare(run));
    relay_make_way(relay);
    unlink(LOG_DRAIN_SYSLOG);
    pid_t usher = fork();
    if (usher < 0)
        return error_errno(run, errno, "cannot start a process");
    if (usher == 0)
        usher_main(run, systemd->boot, relay, host_name);
    systemd_boot_exec(run);
    kill(usher, SIGKILL);
    return -1;
}

/* Closes all descriptors but the relay's, which become the first after the standard three. */
static int let_go_of_host(Relay *relay)
{
    int null = open("/dev/null", O_RDWR | O_CLOEXEC), next = 0;
    while (next <= STDERR_FILENO)
        TRY(dup2(null, next++));
    /* They were opened in this order, so none is overwritten before it has moved. */
    FOR_EACH (listener, &relay->listeners) {
        if (listener->fd != next)
            TRY(dup3(listener->fd, next, O_CLOEXEC));
        listener->fd = next++;
    }
    return fd_close_from(next);
}

__attribute__((noreturn)) static void init_main(Run *run, const ViewSystemd *systemd, Relay *relay)
{
    /* To systemd, the terminal's Ctrl-C would be a request to reboot. */
    if (setsid() < 0 || chdir("/") < 0 || let_go_of_host(relay) < 0)
        _exit(1);
    run->log = NEW(run, Log);
    while (relay_await_client(run, relay) == 0) {
        if (!systemd->boot->was_asked_for) {
            systemd->boot->was_asked_for = true;
            become_systemd(run, systemd, relay);
            note_failure(run, systemd->boot);
        }
        relay_turn_away(relay);
    }
    _exit(1);
}

int systemd_stand_by(Run *run, ViewSystemd *systemd)
{
    systemd->stale = leftovers_of_services(run);
    Relay relay = {0};
    for (size_t i = 0; i < COUNT_OF(sockets); i++)
        if (io_is_directory(str_c(run, path_parent(str_from(sockets[i].path)))))
            TRY(relay_listen(run, &relay, sockets[i]));
    fflush(NULL);
    pid_t pid = fork();
    if (pid > 0)
        init_main(run, systemd, &relay);
    FOR_EACH (listener, &relay.listeners)
        fd_close(&listener->fd);
    return pid < 0 ? error_errno(run, errno, "cannot start a process") : 0;
}

void systemd_hide_state(Run *run, const ViewSystemd *systemd, ChangeFilter *filter)
{
    for (size_t i = 0; i < COUNT_OF(sockets); i++)
        map_set(run, &filter->ignored, str_from(sockets[i].path), NULL);
    if (!systemd->boot->was_asked_for)
        return;
    leftovers_note(run, &systemd->stale, &filter->ignored);
    filter->ignores_tree = systemd_boot_owns;
}

int systemd_check(Run *run, const ViewSystemd *systemd)
{
    if (!systemd->boot->failure[0])
        return 0;
    return error_set(run, NO_POS,
                     "this run needs systemd, and the view cannot have one: %s. To rehearse without it, give "
                     "--stand-in systemctl=PATH",
                     systemd->boot->failure);
}
