/* How a shadowed run goes.
 *
 * StarlingX's script takes its locks, stages the data and starts Puppet, whose observer starts this process.
 * It forks the planner, which works while Puppet loads and compiles. When Puppet has its catalog, the planner
 * gets a little longer. Then it is ended with all that it started, and only then may Puppet go on. When
 * Puppet has applied the catalog, a second planner may review the steps that are in doubt.
 *
 * What must stay true:
 *   - Nothing of the site's runs in this process, and nothing at all beside it once Puppet is applying.
 *   - The run has a record from the start, which says that it was not compared. Any death leaves that one.
 *   - Puppet depends on none of this: the observer has deadlines of its own, and then kills us. */
#include "starlingx/shadow/watch.h"
#include "base/clock.h"
#include "base/io.h"
#include "base/log.h"
#include "base/path.h"
#include "starlingx/log_folder.h"
#include "starlingx/shadow/evidence.h"
#include "starlingx/shadow/planner.h"
#include "starlingx/shadow/plans.h"
#include "starlingx/shadow/store.h"
#include "sys/process/tree.h"
#include "sys/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define PATIENCE_MS 10000
#define MESSAGE_SIZE_MAX (256 * MIB)

enum { FD_COMPILED, FD_RELEASE, FD_APPLIED = 3 };

typedef struct Watch {
    const Config *config;
    const ScriptCall *call;
    const char *path; /* Of the record. */
    ShadowRecord *record;
} Watch;

/* NULL if Puppet died first. */
static json_t *receive(Run *run, int fd)
{
    Str text;
    /* Ruby's pipes do not block. */
    if (fcntl(fd, F_SETFL, 0) < 0 || io_read_all(run, fd, MESSAGE_SIZE_MAX, &text) < 0 || text.len == 0)
        return NULL;
    return json_loadb(text.ptr, text.len, JSON_ALLOW_NUL, NULL);
}

/* The planner writes to `*ret_fd`, which is the caller's to close. */
static int start_planner(Run *run, const Watch *watch, const Review *review, pid_t *ret_pid, int *ret_fd)
{
    AUTO_CLOSE int fd = memfd_create("plan", MFD_CLOEXEC);
    pid_t pid = fd < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1L) < 0 ? -1 : fork();
    if (pid < 0)
        return error_errno(run, errno, "cannot start the planner");
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        close(FD_APPLIED);
        dup2(STDERR_FILENO, FD_COMPILED);
        dup2(STDERR_FILENO, FD_RELEASE);
        planner_work(watch->config, watch->call, review, fd);
        _exit(0);
    }
    *ret_pid = pid;
    *ret_fd = fd_take(&fd);
    return 0;
}

/* Gives the words for how it ended. */
static const char *end_planner(Run *run, pid_t planner, int64_t patience_ms)
{
    int64_t deadline = clock_monotonic_ms() + patience_ms;
    int status = spawn_reap(planner, patience_ms);
    bool is_late = clock_monotonic_ms() >= deadline;
    do
        tree_signal(SIGKILL);
    while (wait(NULL) > 0);

    if (is_late)
        return "ran out of time";
    if (WIFSIGNALED(status))
        return text_format(run, "was ended by a signal (%s)", strsignal(WTERMSIG(status)));
    return text_format(run, "broke off with status %d", WEXITSTATUS(status));
}

static int read_plan(Run *run, int fd, json_t **ret_plan)
{
    Str lines;
    if (lseek(fd, 0, SEEK_SET) < 0)
        return error_errno(run, errno, "cannot read the plan");
    if (io_read_all(run, fd, MESSAGE_SIZE_MAX, &lines) < 0)
        return error_wrap(run, NO_POS, "cannot read the plan");
    *ret_plan = evidence_read_plan(run, lines);
    return 0;
}

/* Puppet has ended its work, and waits for us, so the script still holds its locks. */
static int review_steps(Run *run, const Watch *watch, Evidence evidence, Map doubted)
{
    Review review = {.wanted = doubted,
                     .puppet_steps = shadow_index_steps(run, json_object_get(evidence.applied, "steps"))};
    int64_t start = clock_monotonic_ms();
    pid_t planner;
    AUTO_CLOSE int fd = -1;
    json_auto_t *reviewed = NULL;
    TRY(start_planner(run, watch, &review, &planner, &fd));
    end_planner(run, planner, PATIENCE_MS);
    TRY(read_plan(run, fd, &reviewed));
    evidence.review = reviewed;
    evidence_judge(run, &evidence, watch->record);
    watch->record->held_ms += clock_monotonic_ms() - start;
    return shadow_store_put(run, watch->path, watch->record);
}

static int compare(Run *run, const Watch *watch)
{
    pid_t planner;
    AUTO_CLOSE int fd = -1;
    TRY(start_planner(run, watch, NULL, &planner, &fd));
    json_auto_t *compiled = receive(run, FD_COMPILED);
    const char *agent_end = end_planner(run, planner, compiled ? PATIENCE_MS : 0);
    dup2(STDERR_FILENO, FD_RELEASE);

    json_auto_t *applied = receive(run, FD_APPLIED);
    json_auto_t *planned = NULL;
    TRY(read_plan(run, fd, &planned));
    planner_mark_untouched(run, planned);
    Evidence evidence = {.compiled = compiled, .applied = applied, .agent = planned, .agent_end = agent_end};
    Map doubted = evidence_judge(run, &evidence, watch->record);
    TRY(shadow_store_put(run, watch->path, watch->record));
    return doubted.count ? review_steps(run, watch, evidence, doubted) : 0;
}

int shadow_watch(Run *run, const char *config_path, const ScriptCall *call)
{
    run->log = NEW(run, Log);
    run->log->filter = log_folder_mask;
    log_add_sink(run, (LogSink){LOG_TO_SYSLOG, LOG_AT_WARNING, LOG_AT_ERROR});
    /* If memory runs out, we go first. */
    AUTO_CLOSE int score = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    if (io_write_all(run, score, STR("1000")) < 0)
        log_warning(run, "cannot raise oom_score_adj: %s", error_message(run, error_take(run)).ptr);

    ShadowRecord record = {.started_ms = clock_wall_ms(),
                           .manifest = str_from(call->manifest),
                           .log = str_from(log_folder_latest(run)),
                           .agent_version = STR(AGENT_VERSION),
                           .gap = STR("the comparison has not come to its end")};
    const Config *config;
    const char *path;
    bool has_settings = config_load(run, config_path, CONFIG_FOR_SYSTEM, &config) == 0;
    if (!has_settings) {
        record.gap = error_line(run, error_take(run));
        TRY(config_parse(run, NULL, CONFIG_FOR_SYSTEM, &config));
    }
    if (shadow_store_reserve(run, config, &path) < 0 || shadow_store_put(run, path, &record) < 0 ||
        (has_settings &&
         compare(run, &(Watch){.config = config, .call = call, .path = path, .record = &record}) < 0))
        return error_wrap(run, NO_POS, "shadow mode has not compared this run");
    return 0;
}
