/* With drift.watch, the daemon watches the managed files and keeps the drift alarm in step with them. It
 * watches directories, since editors and the agent itself replace a file by renaming another.
 *
 * The supervisor reads no managed file. The quick task compares those that are due, and passes over the large
 * ones. The slow task takes those one at a time, so that none of them holds up the news of a small file.
 *
 * What must stay true:
 *   - A task never outlives the baseline that it was started with.
 *   - The alarm is not cleared while a file has not been compared with this baseline. */
#include "base/buf.h"
#include "base/clock.h"
#include "base/io.h"
#include "base/path.h"
#include "daemon/drift_repair.h"
#include "daemon/drift_task.h"
#include "daemon/extension.h"
#include "daemon/loop.h"
#include "state/alarm.h"
#include "state/files/drift.h"
#include "state/files/drifted.h"
#include "state/files/repairs.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

/* Time for an editor to finish saving, so that a file is not judged while it is half written. */
#define SETTLE_MS 100
#define MOUNT_SETTLE_MS 1000
#define QUICK_SIZE_MAX (16 * MIB)
#define RETRY_MS 5000
#define REVIEW_MS 250
/* For so long at most, the end of a request waits for the files to be compared. */
#define HOLD_MS 5000

#define SELF_EVENTS (IN_DELETE_SELF | IN_MOVE_SELF)
#define NAME_EVENTS (IN_CREATE | IN_DELETE | IN_MOVED_FROM | IN_MOVED_TO)

typedef struct Watched {
    bool due;        /* For the quick task. */
    bool due_slowly; /* For the slow one. */
    bool compared;
    char *difference; /* On the heap; NULL if the claim holds. */
} Watched;

/* What an event for one name in one directory calls for. */
typedef struct Interest {
    VEC(Watched *) files;
    bool on_the_way; /* Managed files lie below it, so the watches must be laid again. */
} Interest;

typedef struct Watcher {
    Supervisor *supervisor;
    bool enabled, stale;
    bool waiting; /* The timer is set. */
    int fd, mounts_fd;
    Event events, mounts, timer, review;
    DriftTask quick, slow;
    size_t slow_claim; /* The one that the slow task has, or had last. */
    int64_t held_request, held_since_ms;
    /* All below is in `memory`, which is dropped when the ledger is read again. */
    Run memory;
    Baseline baseline;
    int64_t ended_run; /* The latest that had ended before the baseline was read. */
    Watched *files;    /* One for each claim. */
    Map interests;     /* From interest_key. */
    Map directories;   /* From a path and the events wanted there to its watch. */
} Watcher;

static Watcher watcher = {.fd = -1, .mounts_fd = -1};

static void forget_all(void)
{
    drift_task_cancel(&watcher.quick);
    drift_task_cancel(&watcher.slow);
    loop_cancel(&watcher.review);
    loop_cancel(&watcher.events);
    fd_close(&watcher.fd);
    loop_cancel(&watcher.mounts);
    fd_close(&watcher.mounts_fd);
    for (size_t i = 0; watcher.files && i < watcher.baseline.claims.count; i++)
        free(watcher.files[i].difference);
    run_done(&watcher.memory);
    watcher.baseline = (Baseline){0};
    watcher.files = NULL;
    watcher.interests = watcher.directories = (Map){0};
}

/* A stream of events does not put the check off. */
static void schedule(int64_t delay_ms)
{
    if (!watcher.waiting)
        loop_after(&watcher.timer, delay_ms);
    watcher.waiting = true;
}

static Str interest_key(Run *run, int watch, Str name)
{
    return str_format(run, "%d/%.*s", watch, STR_ARG(name));
}

/* *ret_watch is -1 if there is no such directory. */
static int watch_directory(Run *run, Str path, uint32_t events, int *ret_watch)
{
    Str key = str_format(run, "%x%.*s", events, STR_ARG(path));
    int *watch = map_get(&watcher.directories, key);
    if (!watch) {
        watch = NEW(&watcher.memory, int);
        *watch =
            inotify_add_watch(watcher.fd, str_c(run, path), events | SELF_EVENTS | IN_ONLYDIR | IN_MASK_ADD);
        if (*watch < 0 && errno == ENOSPC)
            return error_set(run, NO_POS, "cannot watch '%.*s': raise fs.inotify.max_user_watches",
                             STR_ARG(path));
        if (*watch < 0 && errno != ENOENT && errno != ENOTDIR && errno != ELOOP)
            return error_errno(run, errno, "cannot watch '%.*s'", STR_ARG(path));
        map_set(&watcher.memory, &watcher.directories, str_copy(&watcher.memory, key), watch);
    }
    *ret_watch = *watch;
    return 0;
}

static Interest *interest_in(Run *run, int watch, Str name)
{
    Str key = interest_key(run, watch, name);
    Interest *interest = map_get(&watcher.interests, key);
    if (!interest) {
        interest = NEW(&watcher.memory, Interest);
        map_set(&watcher.memory, &watcher.interests, str_copy(&watcher.memory, key), interest);
    }
    return interest;
}

/* A directory on the way is watched only for its own removal, so that /tmp or /var/log does not keep waking
 * the daemon. Its names matter too if the next one is missing, or may be a link. */
static int watch_path(Run *run, const char *text, uint32_t events, bool has_links, Watched *file)
{
    Str path = str_from(text);
    int watch;
    TRY(watch_directory(run, path_parent(path), events, &watch));
    if (watch >= 0) {
        Interest *interest = interest_in(run, watch, path_name(path));
        vec_push(&watcher.memory, &interest->files, file);
        interest->on_the_way |= has_links;
    }
    for (path = path_parent(path); !str_is(path, "/"); path = path_parent(path)) {
        bool by_name = has_links || watch < 0;
        TRY(watch_directory(run, path_parent(path), by_name ? NAME_EVENTS : 0, &watch));
        if (watch >= 0)
            interest_in(run, watch, path_name(path))->on_the_way = true;
    }
    return 0;
}

static int watch_claim(Run *run, const Claim *claim, Watched *file)
{
    uint32_t events =
        NAME_EVENTS | IN_ATTRIB | (claim->aspects & CLAIM_DIGESTS ? IN_MODIFY | IN_CLOSE_WRITE : 0);
    file->due = true;
    TRY(watch_path(run, claim->real_path, events, false, file));
    return strcmp(claim->path, claim->real_path) == 0 ? 0
                                                      : watch_path(run, claim->path, NAME_EVENTS, true, file);
}

/* Whatever a rename of a directory brought or took away, the watches are laid again before files are judged.
 */
static void note_event(Run *run, const struct inotify_event *event)
{
    const Interest *interest =
        event->len ? map_get(&watcher.interests, interest_key(run, event->wd, str_from(event->name))) : NULL;
    if ((event->mask & (SELF_EVENTS | IN_UNMOUNT | IN_Q_OVERFLOW)) ||
        (interest && interest->on_the_way && (event->mask & NAME_EVENTS)))
        watcher.stale = true;
    if (interest)
        FOR_EACH (file, &interest->files)
            (*file)->due = true;
    if (watcher.stale || (interest && interest->files.count > 0))
        schedule(SETTLE_MS);
}

static int read_events(Run *run, UNUSED void *data)
{
    _Alignas(struct inotify_event) char buffer[16 * KIB];
    ssize_t size = read(watcher.fd, buffer, sizeof buffer);
    if (size < 0 && errno != EAGAIN && errno != EINTR)
        return error_errno(run, errno, "cannot read the changes of managed files");
    for (ssize_t at = 0; at < size;) {
        const struct inotify_event *event = (const void *)(buffer + at);
        note_event(run, event);
        at += (ssize_t)(sizeof *event + event->len);
    }
    return 0;
}

static int on_mounts_changed(UNUSED Run *run, UNUSED void *data)
{
    loop_cancel(&watcher.mounts);
    watcher.stale = true;
    schedule(MOUNT_SETTLE_MS);
    return 0;
}

static int find_ended_run(Run *run, int64_t *ret_number)
{
    RunRecord latest = {.state = RUN_FAILED};
    TRY(history_get(run, supervisor_state(watcher.supervisor), 0, &latest));
    *ret_number = latest.number - (latest.state == RUN_RUNNING);
    return 0;
}

static int lay_watches(Run *run)
{
    forget_all();
    TRY(find_ended_run(run, &watcher.ended_run));
    watcher.mounts_fd = open("/proc/self/mounts", O_RDONLY | O_CLOEXEC);
    watcher.mounts.callback = on_mounts_changed;
    watcher.fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    if (watcher.fd < 0)
        return error_errno(run, errno, "cannot start watching");
    if (drift_load(&watcher.memory, supervisor_state(watcher.supervisor), &watcher.baseline) < 0)
        return error_set(run, NO_POS, "%s", error_message(run, watcher.memory.error).ptr);
    const LedgerClaims *claims = &watcher.baseline.claims;
    watcher.files = NEW_ARRAY(&watcher.memory, Watched, claims->count);
    for (size_t i = 0; i < claims->count; i++) {
        AUTO_RUN Run scratch = {0};
        if (watch_claim(&scratch, &claims->items[i].claim, &watcher.files[i]) < 0)
            return error_set(run, NO_POS, "%s", error_message(run, scratch.error).ptr);
    }
    watcher.events.callback = read_events;
    loop_watch(&watcher.events, watcher.fd, POLLIN);
    watcher.stale = false;
    return 0;
}

static int start_quick_task(Run *run)
{
    DriftWork work = {.baseline = &watcher.baseline, .size_max = QUICK_SIZE_MAX};
    for (size_t i = 0; !watcher.quick.task.pid && i < watcher.baseline.claims.count; i++) {
        if (watcher.files[i].due)
            vec_push(run, &work.claims, i);
        watcher.files[i].due = false;
    }
    return work.claims.count
               ? drift_task_start(run, &watcher.quick, supervisor_state(watcher.supervisor), work)
               : 0;
}

/* The files take turns, so that one that keeps changing does not keep the others waiting. */
static int start_slow_task(Run *run)
{
    size_t count = watcher.baseline.claims.count;
    for (size_t i = 1; !watcher.slow.task.pid && i <= count; i++) {
        size_t claim = (watcher.slow_claim + i) % count;
        if (!watcher.files[claim].due_slowly)
            continue;
        watcher.files[claim].due_slowly = false;
        watcher.slow_claim = claim;
        DriftWork work = {.baseline = &watcher.baseline, .size_max = UINT64_MAX};
        vec_push(run, &work.claims, claim);
        return drift_task_start(run, &watcher.slow, supervisor_state(watcher.supervisor), work);
    }
    return 0;
}

static void note_finding(Run *run, const DriftTask *task, const DriftFinding *finding)
{
    Watched *file = &watcher.files[finding->claim];
    if (task == &watcher.quick)
        file->due_slowly = finding->too_large;
    if (finding->too_large)
        return;
    /* If the slow task has this file, it is reading one that is no longer there. */
    if (finding->claim == watcher.slow_claim)
        drift_task_cancel(&watcher.slow);
    free(file->difference);
    file->difference = finding->difference.len ? strdup(str_c(run, finding->difference)) : NULL;
    file->compared = true;
}

/* The alarm has `reason` for as long as a file differs. */
static int store(Run *run, const Drifted *drifted, Str reason)
{
    State *state = supervisor_state(watcher.supervisor);
    AUTO_ROLLBACK Transaction transaction = {0};
    TRY(state_begin(run, state, STATE_DURABLE, &transaction));
    TRY(drifted_put(run, state, drifted));
    TRY(drifted->count > 0 ? alarm_raise(run, state, ALARM_DRIFT, "minor", reason)
                           : alarm_clear(run, state, ALARM_DRIFT));
    return state_commit(run, &transaction);
}

static int update_alarm(Run *run)
{
    Buf reason = {.run = run};
    const char *last = "";
    Drifted drifted = {.is_watched = true};
    bool all_compared = true;
    for (size_t i = 0; i < watcher.baseline.claims.count; i++) {
        const Claim *claim = &watcher.baseline.claims.items[i].claim;
        all_compared &= watcher.files[i].compared;
        if (!watcher.files[i].difference || strcmp(claim->real_path, last) == 0)
            continue;
        last = claim->real_path;
        claim_hide_path(run, claim);
        drifted_add(run, &drifted, claim->path);
        if (drifted.count <= DRIFT_NAMED_MAX)
            buf_printf(&reason, "%s%s: %s", drifted.count == 1 ? "Managed files have drifted: " : "; ",
                       claim->path, watcher.files[i].difference);
    }
    if (drifted.count > DRIFT_NAMED_MAX)
        buf_printf(&reason, "; and %" PRId64 " more", drifted.count - DRIFT_NAMED_MAX);
    /* inotify does not tell of a mount, which may bring back what is missing. A host with containers mounts
     * all the time, so that is heeded only during drift. */
    if (watcher.mounts_fd >= 0)
        loop_watch(&watcher.mounts, watcher.mounts_fd, drifted.count > 0 ? POLLPRI : 0);
    if (supervisor_config(watcher.supervisor)->drift.repair)
        loop_after(&watcher.review, 0);
    return drifted.count > 0 || all_compared ? store(run, &drifted, buf_str(&reason)) : 0;
}

static int take_turn(Run *run)
{
    if (watcher.stale)
        TRY(lay_watches(run));
    TRY(start_quick_task(run));
    TRY(start_slow_task(run));
    /* With no claims there is no task whose end would do it. */
    return watcher.baseline.claims.count == 0 ? update_alarm(run) : 0;
}

static int take_findings(Run *run, DriftTask *task)
{
    DriftFindings findings;
    TRY(drift_task_finish(run, task, &findings));
    if (watcher.stale)
        return 0;
    FOR_EACH (finding, &findings)
        note_finding(run, task, finding);
    TRY(update_alarm(run));
    for (size_t i = 0; i < watcher.baseline.claims.count; i++)
        if (watcher.files[i].due)
            schedule(SETTLE_MS);
    return start_slow_task(run);
}

/* The failure may be the database's own, and is told of either way. */
static void note_blindness(void)
{
    AUTO_RUN Run scratch = {0};
    State *state = supervisor_state(watcher.supervisor);
    Drifted drifted;
    if (drifted_get(&scratch, state, &drifted) < 0)
        return;
    drifted.is_watched = false;
    drifted_put(&scratch, state, &drifted);
}

/* After a failure it is not known which files are due, so the next try starts from the ledger. */
static int conclude(Run *run, int result)
{
    supervisor_set_waiting(watcher.supervisor, "the drift watch",
                           result < 0 ? error_message(run, run->error).ptr : NULL);
    if (result >= 0)
        return 0;
    forget_all();
    note_blindness();
    watcher.stale = true;
    schedule(RETRY_MS);
    return error_wrap(run, NO_POS, "cannot watch for drift");
}

static int on_timer(Run *run, UNUSED void *data)
{
    watcher.waiting = false;
    return conclude(run, take_turn(run));
}

static int start_over(UNUSED Run *run, UNUSED Supervisor *supervisor)
{
    watcher.stale = true;
    if (watcher.enabled)
        schedule(0);
    return 0;
}

/* No repair may be spent on a finding from before a run. The end of a run or of a comparison brings another
 * review. */
static int on_review(Run *run, UNUSED void *data)
{
    LedgerClaims broken = {0};
    bool all_compared = true;
    if (watcher.stale || watcher.quick.task.pid || supervisor_run_is_active(run, watcher.supervisor))
        return 0;
    int64_t ended_run;
    TRY(find_ended_run(run, &ended_run));
    if (ended_run != watcher.ended_run)
        return start_over(run, watcher.supervisor);
    for (size_t i = 0; i < watcher.baseline.claims.count; i++) {
        all_compared &= watcher.files[i].compared;
        if (watcher.files[i].difference)
            vec_push(run, &broken, watcher.baseline.claims.items[i]);
    }
    int again = all_compared ? drift_repair_review(run, watcher.supervisor, &broken) : 0;
    if (again != 0)
        loop_after(&watcher.review, again > 0 ? REVIEW_MS : RETRY_MS);
    return again < 0 ? error_wrap(run, NO_POS, "cannot repair drift") : 0;
}

/* Whoever waits for a request must not be told of drift that it has just mended. Nobody waits for a repair
 * or a timer. */
static bool holds_back_end(Run *run, const QueueEntry *entry)
{
    const Request *request = &entry->request;
    Drifted drifted;
    int64_t ended_run;
    if (!watcher.enabled || request->dry_run ||
        (request->purpose != PURPOSE_APPLY && request->purpose != PURPOSE_UNDO))
        return false;
    if (drifted_get(run, supervisor_state(watcher.supervisor), &drifted) < 0 ||
        find_ended_run(run, &ended_run) < 0) {
        error_take(run);
        return false;
    }
    if (watcher.held_request != request->number) {
        watcher.held_request = request->number;
        watcher.held_since_ms = clock_monotonic_ms();
    }
    return drifted.is_watched && drifted.count > 0 &&
           (watcher.stale || watcher.quick.task.pid || ended_run != watcher.ended_run) &&
           clock_monotonic_ms() - watcher.held_since_ms < HOLD_MS;
}

static int on_task_end(Run *run, void *task)
{
    return conclude(run, take_findings(run, task));
}

static void stop(UNUSED Supervisor *supervisor)
{
    loop_cancel(&watcher.timer);
    watcher.waiting = false;
    forget_all();
}

static int configure(Run *run, Supervisor *supervisor, const Config *config)
{
    watcher.supervisor = supervisor;
    watcher.enabled = config->drift.watch;
    watcher.timer.callback = on_timer;
    watcher.review.callback = on_review;
    watcher.quick.task.ended.callback = watcher.slow.task.ended.callback = on_task_end;
    watcher.quick.task.ended.data = &watcher.quick;
    watcher.slow.task.ended.data = &watcher.slow;
    if (!config->drift.repair)
        TRY(alarm_clear(run, supervisor_state(supervisor), ALARM_NO_REPAIR));
    if (watcher.enabled) {
        TRY(supervisor_watch_runs(run, supervisor));
        return start_over(run, supervisor);
    }
    /* Nothing would ever clear it. */
    stop(supervisor);
    supervisor_set_waiting(supervisor, "the drift watch", NULL);
    return store(run, &(Drifted){0}, STR(""));
}

static const Extension drift_extension = {.name = "drift",
                                          .configure = configure,
                                          .stop = stop,
                                          .holds_back_end = holds_back_end,
                                          .run_ended = start_over};
REGISTER(extensions, drift_extension);
