/* The caller stays on the host. Its child builds the view, is isolated in it, and runs the job as process 1
 * there, which no step can kill and whose end takes every other process along. */
#include "apply/rehearsal/rehearsal.h"

#include "apply/rehearsal/isolation.h"
#include "apply/rehearsal/leftovers.h"
#include "apply/rehearsal/stand_in.h"
#include "base/io.h"
#include "base/log.h"
#include "base/path.h"
#include "facts/facts.h"
#include "sys/accounts.h"
#include "sys/trust.h"
#include "types/mount/mountinfo.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define DOCUMENT_SIZE_MAX (1024 * MIB)
#define NOT_ISOLATED "cannot isolate a rehearsal here, so nothing was run"

/* One byte each, between the caller and the child. */
typedef enum Cue {
    CUE_MAP_ACCOUNTS = 1,
    CUE_GO,
    CUE_REPORT, /* The document follows, to the end. The child's exit code is what `report` gave. */
    CUE_ERROR,  /* Its message follows, to the end. */
} Cue;

typedef struct Plan {
    Job job;
    StandInList stand_ins;
    RehearsalHooks hooks;
    const char *directory;
    Str init_name; /* By it, the service type knows whether the host runs systemd. */
} Plan;

static int give_cue(Run *run, int socket, Cue cue)
{
    char byte = (char)cue;
    return io_write_all(run, socket, (Str){&byte, 1});
}

/* 0 if the other side has gone. */
static Cue take_cue(int socket)
{
    unsigned char byte = 0;
    return TEMP_FAILURE_RETRY(read(socket, &byte, 1)) == 1 ? (Cue)byte : 0;
}

static int enter(Run *run, const Plan *plan, int socket, View *ret_view, ChangeFilter *filter)
{
    TRY(view_enter(run, ret_view));
    LeftoverList sockets = leftovers_of_system(run);
    leftovers_remove(&sockets);
    leftovers_note(run, &sockets, &filter->ignored);
    TRY(stand_ins_install(run, &plan->stand_ins, &filter->ignored));
    TRY(view_seal(run, ret_view));
    TRY(isolation_begin(run));
    TRY(give_cue(run, socket, CUE_MAP_ACCOUNTS));
    if (take_cue(socket) != CUE_GO)
        return error_set(run, NO_POS, "the view got no accounts");
    TRY(isolation_finish(run));
    TRY(mountinfo_note_replicas(run));
    if (chdir(plan->directory) < 0)
        return error_errno(run, errno, "the view lacks the working directory '%s'", plan->directory);
    prctl(PR_SET_NAME, str_c(run, str_trim(plan->init_name)));
    /* Orphans become ours, and a step that waits for a daemon to stop must not find a zombie. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
    return 0;
}

static const Outcome *run_again(Run *run, const Job *job)
{
    Log *log = run->log;
    run->log = NEW(run, Log);
    run->log->live = log && log->live;
    accounts_forget();
    trust_forget();
    Outcome *outcome = NEW(run, Outcome);
    *outcome = job_run(run, job);
    run->log = log;
    return outcome;
}

static int perform(Run *run, const Plan *plan, int socket, Str *ret_document)
{
    View view;
    ChangeFilter filter = {0};
    if (enter(run, plan, socket, &view, &filter) < 0)
        return error_wrap(run, NO_POS, NOT_ISOLATED);

    int staged = plan->hooks.stage(run, &plan->job);
    TRY(staged);
    if (staged)
        filter.ignored_tree = SITE_STAGING_FOLDER;
    Rehearsal rehearsal = {.first = job_run(run, &plan->job)};
    filter.outcome = &rehearsal.first;
    TRY(changes_find(run, &view, &filter, &rehearsal.files));
    if (!rehearsal.first.error)
        rehearsal.second = run_again(run, &plan->job);
    return plan->hooks.report(run, &rehearsal, plan->hooks.context, ret_document);
}

__attribute__((noreturn)) static void child_main(Run *run, const Plan *plan, int socket)
{
    Str document = STR("");
    int status = perform(run, plan, socket, &document);
    if (status < 0)
        document = log_mask(run, error_message(run, run->error));
    fflush(NULL);
    if (give_cue(run, socket, status < 0 ? CUE_ERROR : CUE_REPORT) < 0 ||
        io_write_all(run, socket, document) < 0)
        status = -1;
    _exit(status < 0 ? 1 : status);
}

static int follow_child(Run *run, pid_t child, int socket, Str *ret_document)
{
    Cue cue = take_cue(socket);
    if (cue == CUE_MAP_ACCOUNTS) {
        if (isolation_map_accounts(run, child) < 0)
            return error_wrap(run, NO_POS, NOT_ISOLATED);
        TRY(give_cue(run, socket, CUE_GO));
        cue = take_cue(socket);
    }
    if (!cue)
        return error_set(run, NO_POS, "the rehearsal was killed before its report");
    TRY(io_read_all(run, socket, DOCUMENT_SIZE_MAX, ret_document));
    return cue == CUE_REPORT ? 0 : error_set(run, NO_POS, "%.*s", STR_ARG(*ret_document));
}

static int make_plan(Run *run, const Job *job, const StrList *stand_ins, Plan *plan)
{
    if (geteuid() != 0)
        return error_set(run, NO_POS, "a rehearsal needs root; --dry-run and `agent check` do not");
    plan->job = *job;
    plan->job.unrecorded = true;
    plan->job.has_stand_ins = stand_ins->count > 0;

    plan->directory = path_absolute(run, ".");
    TRY(stand_ins_read(run, stand_ins, &plan->stand_ins));
    TRY(io_read_file_if_exists(run, "/proc/1/comm", KIB, &plan->init_name));
    /* The view would give other answers to these two, and both remember theirs. */
    facts_pin_surroundings(run);
    path_beside_program(run, "ruby");
    return 0;
}

int rehearsal_run(Run *run, const Job *job, const StrList *stand_ins, RehearsalHooks hooks, Str *ret_document)
{
    Plan plan = {.hooks = hooks};
    TRY(make_plan(run, job, stand_ins, &plan));
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return error_errno(run, errno, "cannot make a socket");
    AUTO_CLOSE int ours = ends[0];
    AUTO_CLOSE int theirs = ends[1];

    pid_t child = -1;
    fflush(NULL);
    if (isolation_fork(run, &child) < 0)
        return error_wrap(run, NO_POS, NOT_ISOLATED);
    fd_close(child == 0 ? &ours : &theirs);
    if (child == 0)
        child_main(run, &plan, theirs);

    int followed = follow_child(run, child, ours, ret_document), status = 0;
    if (followed < 0)
        kill(child, SIGKILL);
    if (TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) != child || !WIFEXITED(status))
        return followed < 0 ? -1 : error_set(run, NO_POS, "the rehearsal was killed during its report");
    return followed < 0 ? -1 : WEXITSTATUS(status);
}
