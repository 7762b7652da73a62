/* A description has a line for each socket: "ADDRESS:PORT SERVICE PROGRAM". The first word is the kernel's,
 * in hexadecimal. What is unknown reads "-". */
#include "apply/rehearsal/ports.h"

#include "base/buf.h"
#include "base/io.h"
#include "base/log.h"
#include "base/map.h"
#include "base/path.h"
#include "sys/proc.h"

#include <fcntl.h>

#define STATE_LISTENING "0A"
#define UNKNOWN "-"

enum { COLUMN_PLACE = 1, COLUMN_STATE = 3, COLUMN_INODE = 9, N_COLUMNS };

typedef struct Listener {
    Str address, port, service, program;
} Listener;

typedef VEC(Listener) ListenerList;

/* From what a descriptor's link reads to the socket's "ADDRESS:PORT". */
static void add_table(Run *run, const char *name, Map *places)
{
    Str table = proc_read(run, PROC_SELF, name);
    for (Str line; str_next_line(&table, &line);) {
        Str columns[N_COLUMNS] = {0};
        for (size_t i = 0; i < N_COLUMNS; i++)
            str_next_word(&line, &columns[i]);
        if (str_is(columns[COLUMN_STATE], STATE_LISTENING))
            map_set(run, places, str_format(run, "socket:[%.*s]", STR_ARG(columns[COLUMN_INODE])),
                    str_c(run, columns[COLUMN_PLACE]));
    }
}

static const char *describe_process(Run *run, pid_t pid)
{
    /* The line of cgroup v2 is the last. */
    Str service = path_name(str_trim(proc_read(run, pid, "cgroup")));
    if (!str_ends_with(service, STR(".service")) || str_contains(service, STR(" ")))
        service = STR(UNKNOWN);
    return text_format(run, "%.*s %s", STR_ARG(service),
                       str_replace(run, str_trim(proc_read(run, pid, "comm")), STR("\n"), STR(" ")).ptr);
}

static void note_holder(Run *run, pid_t pid, const Map *places, Map *holders)
{
    AUTO_RUN Run scratch = {0};
    const char *folder = text_format(&scratch, "/proc/%d/fd", pid);
    StrList names = {0};
    io_list_directory(&scratch, AT_FDCWD, folder, &names);
    FOR_EACH (name, &names) {
        Str socket = path_link_target(&scratch, path_join(&scratch, folder, name->ptr));
        if (map_has(places, socket) && !map_has(holders, socket))
            map_set(run, holders, str_copy(run, socket), describe_process(run, pid));
    }
}

Str ports_describe(Run *run)
{
    Map places = {0}, holders = {0};
    add_table(run, "net/tcp", &places);
    /* A kernel may lack IPv6. */
    add_table(run, "net/tcp6", &places);
    StrList names = {0};
    if (places.count && io_list_directory(run, AT_FDCWD, "/proc", &names) < 0)
        error_take(run);
    /* Process 1 comes first, so a socket that systemd holds is its own whether or not the service runs yet.
     */
    int64_t pid;
    FOR_EACH (name, &names)
        if (holders.count < places.count && str_to_int(*name, 10, &pid))
            note_holder(run, (pid_t)pid, &places, &holders);
    Buf lines = {.run = run};
    FOR_EACH (place, &places)
        buf_printf(&lines, "%s %s\n", (const char *)place->value,
                   (const char *)map_get(&holders, place->key) ?: UNKNOWN " " UNKNOWN);
    return buf_str(&lines);
}

static ListenerList read_description(Run *run, Str text)
{
    ListenerList listeners = {0};
    for (Str line; str_next_line(&text, &line);) {
        Listener listener;
        str_cut(str_next_field(&line), STR(":"), &listener.address, &listener.port);
        listener.service = str_next_field(&line);
        listener.program = line;
        vec_push(run, &listeners, listener);
    }
    return listeners;
}

static bool is_wildcard(Str address)
{
    return str_starts_with(STR("00000000000000000000000000000000"), address);
}

/* A wildcard of IPv6 usually takes IPv4's addresses too, but that of IPv4 never takes IPv6's. */
static bool covers(const Listener *a, const Listener *b)
{
    return str_equal(a->port, b->port) && (str_equal(a->address, b->address) ||
                                           (is_wildcard(a->address) && a->address.len >= b->address.len));
}

/* A server that a command has started belongs to no service in the view, and on the host to the agent's. */
static bool is_same_server(const Listener *in_view, const Listener *on_host)
{
    return str_is(in_view->service, UNKNOWN) || str_is(on_host->service, UNKNOWN)
               ? str_equal(in_view->program, on_host->program)
               : str_equal(in_view->service, on_host->service);
}

static bool has_counterpart(const ListenerList *in_view, const Listener *on_host)
{
    FOR_EACH (listener, in_view)
        if (str_equal(listener->port, on_host->port) && is_same_server(listener, on_host))
            return true;
    return false;
}

static const char *name_of(Run *run, const Listener *listener)
{
    if (str_is(listener->program, UNKNOWN))
        return "another program";
    if (str_is(listener->service, UNKNOWN))
        return str_c(run, listener->program);
    return text_format(run, "%.*s (%.*s)", STR_ARG(listener->program), STR_ARG(listener->service));
}

void ports_warn_of_clashes(Run *run, Str view, Str earlier, Str host)
{
    ListenerList ours = read_description(run, view), started = read_description(run, earlier),
                 theirs = read_description(run, host);
    Map told = {0};
    FOR_EACH (rival, &theirs) {
        /* systemd listens for any socket unit, so its name does not say that two are the same. */
        bool is_anonymous = str_is(rival->program, "systemd");
        if ((!is_anonymous && has_counterpart(&ours, rival)) || has_counterpart(&started, rival))
            continue;
        FOR_EACH (listener, &ours) {
            int64_t port;
            if (!(covers(listener, rival) || covers(rival, listener)) || map_has(&told, rival->port) ||
                !str_to_int(rival->port, 16, &port))
                continue;
            map_set(run, &told, rival->port, NULL);
            log_warning(
                run,
                "%s listens on port %d in the view, but on this host %s has that port. A real run will "
                "find it taken, unless that is stopped first",
                name_of(run, listener), (int)port, name_of(run, rival));
        }
    }
}
