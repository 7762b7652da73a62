/* How a feature joins the daemon. An extension is a file in daemon/ that ends with
 * REGISTER(extensions, its_extension).
 *
 * The supervisor is one thread, and nothing in it may block. Each call gets a run of its own, which is freed
 * after it, so what must last is on the heap or in a Run that the extension keeps. A call that fails is
 * logged. */
#pragma once

#include "base/json.h"
#include "state/requests/queue.h"

typedef struct Supervisor Supervisor;

/* Any of the functions may be NULL. */
typedef struct Extension {
    const char *name;
    /* Once at start, where a failure stops the daemon, and after each reload. The previous Config is freed
     * when every extension has had this call. */
    int (*configure)(Run *run, Supervisor *supervisor, const Config *config);
    /* Before the daemon exits: free everything. */
    void (*stop)(Supervisor *supervisor);

    /* Whether the request at the head of the queue must not begin yet. It is asked again until it says no. */
    bool (*holds_back)(const QueueEntry *entry);
    /* Whether a request whose work is done must not be ended yet. The same goes for this, and the queue waits
     * meanwhile, so it must soon say no. */
    bool (*holds_back_end)(Run *run, const QueueEntry *entry);
    /* Inside the transaction that ends a stored request of any transport: once, whatever crashes. A failure
     * undoes the transaction, which is tried again later. Of a dry run, `plan` is its masked output. */
    int (*request_ending)(Run *run, Supervisor *supervisor, const QueueEntry *entry, Str plan);
    /* After that transaction is committed: the time to send what was stored. */
    int (*request_ended)(Run *run, Supervisor *supervisor, const QueueEntry *entry);

    /* The run lock was taken, or given up, by a worker or by a manual command. These need
     * supervisor_watch_runs. A short run may be over before either is called; both are still called. */
    int (*run_started)(Run *run, Supervisor *supervisor);
    int (*run_ended)(Run *run, Supervisor *supervisor);

    /* After each turn of the loop, outside a transaction: the state may have changed. */
    int (*turn_ended)(Run *run, Supervisor *supervisor);
} Extension;

const Config *supervisor_config(const Supervisor *supervisor);
State *supervisor_state(const Supervisor *supervisor);
/* Reads agent.conf again, as SIGHUP does, once the current callback has returned. */
void supervisor_request_reload(Supervisor *supervisor);
/* Turns on run_started and run_ended. It costs an inotify instance. */
int supervisor_watch_runs(Run *run, Supervisor *supervisor);
/* Closes the record of a manual run that was killed, which may raise the alarm. Call it before telling anyone
 * how the host stands. */
void supervisor_recover(Run *run, Supervisor *supervisor);
/* Whether some process has the run lock at this moment. */
bool supervisor_run_is_active(Run *run, const Supervisor *supervisor);

/* Shows "waiting for SUBJECT since TIME: DETAIL" in `agent status` and systemd's status line. The subject is
 * a string constant, such as "broker". Another call changes the detail and keeps the time; NULL ends the
 * wait. */
void supervisor_set_waiting(Supervisor *supervisor, const char *subject, const char *detail);
/* "waiting for SUBJECT: DETAIL" for each of those, on one line; or NULL. */
const char *supervisor_describe_waits(Run *run, const Supervisor *supervisor);

/* Checks `args`, which is {"config_uuid": ..., "config_dict": {...}}, applies sysinv's targeting, honours
 * `puppet_path` under paths.request_roots, and stores it durably, or within the caller's transaction. -1 is a
 * refusal, with the cause in the run.
 *
 * The request comes back queued; ignored, with a reason; or applied, for a repeat, which request_ending has
 * then been told of. A second delivery comes back as the first now stands, and nobody is told again. */
int supervisor_submit(Run *run, Supervisor *supervisor, const json_t *args, Delivery delivery,
                      QueueEntry *ret_entry);
/* The second half of that, for an entry that is made already: an errand, or one from targeting.h. It fills in
 * the entry's number and state. */
int supervisor_enqueue(Run *run, Supervisor *supervisor, QueueEntry *entry);
/* Ends a request that has not begun (queue_has_begun) as cancelled, within the caller's transaction. */
int supervisor_withdraw(Run *run, Supervisor *supervisor, QueueEntry *entry);
