/* The supervisor's parts, which only they see. Extensions use extension.h. */
#pragma once

#include "daemon/child.h"
#include "daemon/extension.h"
#include "daemon/own_unit.h"
#include "daemon/systemd.h"
#include "daemon/task.h"
#include "ipc/protocol.h"
#include "state/cells.h"

#define WAITS_MAX 16
#define WAIT_DETAIL_SIZE 256
#define TRANSPORT_SOCKET "socket"
#define TRANSPORT_NAME_SIZE 32

/* The socket and its connections: clients.c. */
typedef struct Clients {
    int listening_fd;
    char *socket_path; /* Ours to remove; NULL if systemd made it. */
    Event arrivals;
    struct Connection *connections; /* The longest unserved first. */
    size_t admitted, refused;
    Child *listener;
    int listener_losses;
    struct Connection *parsing; /* Whose line the listener has. */
    Event listener_deadline;
    int64_t last_complaint_ms;
} Clients;

/* In memory that the worker shares. */
typedef struct WorkerReport {
    bool finished;
    bool may_restart;  /* From the supervisor: systemd has told it to stop. */
    bool awaits_data;  /* It has run nothing, since the data's folder is yet to be mounted. */
    bool is_refused;   /* It has failed before any change, and the request is taken back. */
    bool would_change; /* Its dry run has found a step to take. */
    bool repeats_plan; /* It is refused only since its plan has been applied, and nothing is left to do. */
    char failure[CELLS_FREE_TEXT_SIZE_MAX + 1]; /* Masked; empty on success. */
    int64_t failed_run;                         /* Of a rollback, which no run claims; or 0. */
} WorkerReport;

/* The queue's progress: runner.c. */
typedef struct Runner {
    Task worker;
    int64_t request;  /* That the worker is for, until its end is dealt with; or 0. */
    bool only_waits;  /* The worker waits for the run lock, and runs nothing. */
    int wait_status;  /* Of the worker that has ended. */
    int false_starts; /* Of this request: workers that were killed before they began. */
    bool held_up;     /* The last step failed. */
    bool awaits_data; /* The last worker found no data, so the next only looks for it. */
    bool past_start;  /* We have run a request, so none waits for a mount any more. */
    int64_t up_ms;    /* When the daemon started, on the monotonic clock. */
    int64_t started_ms;
    WorkerReport *report;
    int plan_fd; /* A dry run's output, or -1. */
    Event next_step;
} Runner;

/* Telling alarms.command: notifier.c. */
typedef struct Notifier {
    Task task;
    int tried; /* What alarm_has_news said before the last try, if that failed. */
    Event retry;
} Notifier;

typedef struct Wait {
    const char *subject; /* NULL for a free slot. */
    char detail[WAIT_DETAIL_SIZE];
    int64_t since_ms;
} Wait;

/* Seeing runs start and end: run_watch.c. */
typedef struct RunWatch {
    int fd; /* Or -1. */
    bool active;
    Event event;
} RunWatch;

/* Requests that ended as they were submitted, perhaps within a transport's transaction: dispatch.c. */
typedef struct Repeats {
    Run memory;
    VEC(int64_t) numbers;
} Repeats;

/* After SIGTERM: stopping.c. */
typedef struct Stop {
    Task inquiry;
    Event next_inquiry;
    bool has_interrupted;
} Stop;

/* A restart in the midst of a run: handover.c. A descriptor that is not in use is -1. */
typedef struct Handover {
    int offer_fd; /* The old daemon listens here for its successor. */
    int successor_fd;
    bool expects_successor;
    char transport[TRANSPORT_NAME_SIZE]; /* Of the request that ended last. */
    int64_t run_ended_ms;
    Event next_look;
    int awaited_fd; /* The new daemon's connection to the old one. */
    Event event;    /* Of the other daemon. */
} Handover;

struct Supervisor {
    const char *config_path; /* As it was given, or NULL. */
    const Config *config;
    int lock_fd;
    State *state;
    const char *boot_id;
    int64_t started_ms;
    bool reload_wanted, stopping;
    Systemd systemd;
    uint64_t status_line_hash;
    Wait waits[WAITS_MAX];
    Clients clients;
    Repeats repeats;
    Runner runner;
    Notifier notifier;
    RunWatch run_watch;
    Stop stop;
    Handover handover;
};

typedef VEC(const Extension *) ExtensionList;
ExtensionList supervisor_extensions(Run *run);

/* Starts the listener, or replaces it, as listener.user now says. */
int clients_start_listener(Run *run, Supervisor *supervisor, const Config *config);
/* Listens on socket.path, unless it does already or systemd has given a socket. */
int clients_listen(Run *run, Supervisor *supervisor, const Config *config);
/* Answers those that wait for this request. */
void clients_request_ended(Run *run, Supervisor *supervisor, const QueueEntry *entry);
/* These take a descriptor that the previous daemon has passed on. */
int clients_adopt_socket(Run *run, Supervisor *supervisor, int fd);
int clients_adopt(Run *run, Supervisor *supervisor, int fd, int64_t awaited_request);
/* Those that connect from now on wait for the next daemon. */
void clients_stop_accepting(Supervisor *supervisor);
/* Whether any is connected that does not just wait for a request to end. */
bool clients_are_talking(const Supervisor *supervisor);
void clients_stop(Run *run, Supervisor *supervisor);

typedef struct Answer {
    json_t *result;          /* The caller's to free; NULL if the client must wait. */
    int64_t awaited_request; /* Then: for the end of this one. */
} Answer;

/* Carries out the call of a client who has these rights (socket.h). */
int methods_call(Run *run, Supervisor *supervisor, const Call *call, unsigned rights, Answer *ret_answer);
/* Tells systemd the status line, if it has changed. */
void status_announce(Run *run, Supervisor *supervisor);
int status_report(Run *run, Supervisor *supervisor, json_t **ret_status);

int runner_start(Run *run, Supervisor *supervisor);
/* Has the runner look at the queue, from the loop. */
void runner_wake(Supervisor *supervisor);
/* Whether the daemon has only just started, so that a request waits for its data to be mounted. */
bool runner_waits_for_mounts(const Supervisor *supervisor);
void runner_stop(Supervisor *supervisor);
/* Forks the runner's worker, which fills in the runner's report. */
int worker_start(Run *run, Supervisor *supervisor, const QueueEntry *entry);
/* The hieradata that the request reads; or NULL. */
const char *worker_data_folder(Run *run, const Supervisor *supervisor, const QueueEntry *entry);
/* Fails for a request that would change the host while shadow mode is on. */
int dispatch_check_allowed(Run *run, const Supervisor *supervisor, const Request *request);
/* Ends a stored request with the state that it now has, within the caller's transaction if there is one. */
int dispatch_end_request(Run *run, Supervisor *supervisor, const QueueEntry *entry, Str plan);
/* Tells all who care, once that is committed. */
void dispatch_announce_end(Run *run, Supervisor *supervisor, const QueueEntry *entry);
int dispatch_announce_repeats(Run *run, Supervisor *supervisor);

/* Starts telling alarms.command, if there is news. */
int notifier_check(Run *run, Supervisor *supervisor);
void notifier_stop(Supervisor *supervisor);

void run_watch_stop(Supervisor *supervisor);

/* Call it with the daemon's lock taken, and a run that lasts as long as the daemon. */
void helper_copy_make(Run *run, const Supervisor *supervisor);

/* On SIGTERM or SIGINT from this process. */
int stopping_begin(Run *run, Supervisor *supervisor, pid_t sender);
/* Whether the daemon was told to stop, and no run keeps it. */
bool stopping_is_over(const Supervisor *supervisor);
void stopping_end(Supervisor *supervisor);

/* Lets systemd's stop go through, and the run go on. It may return in another process. */
int handover_begin(Run *run, Supervisor *supervisor, StopKind kind);
void handover_note_end(Supervisor *supervisor, const QueueEntry *entry);
/* After the run: whether to stay a little, for its report, clients or the next daemon. It wakes the loop. */
bool handover_lingers(Run *run, Supervisor *supervisor);
/* These give the next daemon a copy of the descriptor. False if there is none to take it. */
bool handover_pass_listening_socket(Supervisor *supervisor, int fd);
bool handover_pass_client(Supervisor *supervisor, int fd, int64_t request);
/* At the start: whether the previous daemon is still at its run. It is awaited until it has ended. */
bool handover_await(Supervisor *supervisor);
bool handover_is_awaited(const Supervisor *supervisor);
/* Call it once the state and its lock are given up. */
void handover_end(Run *run, Supervisor *supervisor);
