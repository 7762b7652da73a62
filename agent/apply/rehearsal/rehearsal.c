/* The caller stays on the host. Its child builds the view, is isolated in it, and runs the job as process 1
 * there, which no step can kill and whose end takes every other process along. Where the view is to have a
 * systemd, that is process 1, and the job runs beside it; see systemd.c. */
#include "apply/rehearsal/rehearsal.h"

#include "apply/receipt_store.h"
#include "apply/rehearsal/addresses.h"
#include "apply/rehearsal/cues.h"
#include "apply/rehearsal/isolation.h"
#include "apply/rehearsal/leftovers.h"
#include "apply/rehearsal/log_drain.h"
#include "apply/rehearsal/named_units.h"
#include "apply/rehearsal/ports.h"
#include "apply/rehearsal/services.h"
#include "apply/rehearsal/stand_in.h"
#include "apply/rehearsal/systemd.h"
#include "base/io.h"
#include "base/log.h"
#include "base/path.h"
#include "facts/facts.h"
#include "sys/accounts.h"
#include "sys/http_relay.h"
#include "sys/trust.h"
#include "types/mount/mountinfo.h"
#include "types/rehearsed/calls.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOT_ISOLATED "cannot isolate a rehearsal here, so nothing was run"

typedef struct Plan {
    Job job;
    StandInList stand_ins;
    RehearsalHooks hooks;
    const char *directory;
    IpAddressList addresses;
    Str init_name;        /* By it, the service type knows whether the host runs systemd. */
    ViewSystemd *systemd; /* Or NULL. */
} Plan;

/* What the process in the view keeps while it runs the job. */
typedef struct Performance {
    int socket;
    View view;
    ChangeFilter filter;
    Str early_ports; /* Those of the host's services, once they run in the view. */
} Performance;

static int enter(Run *run, const Plan *plan, int socket, View *ret_view, ChangeFilter *filter)
{
    if (plan->systemd)
        systemd_join_cgroup(run, plan->systemd);
    TRY(view_enter(run, plan->systemd && !plan->systemd->obstacle, ret_view));
    LeftoverList sockets = leftovers_of_system(run);
    leftovers_remove(&sockets);
    leftovers_note(run, &sockets, &filter->ignored);
    TRY(stand_ins_install(run, &plan->stand_ins, &filter->ignored));
    TRY(view_seal(run, ret_view));
    TRY(isolation_begin(run));
    TRY(cue_ask(run, socket, CUE_MAP_ACCOUNTS, NULL));
    TRY(isolation_finish(run));
    TRY(addresses_raise_loopback(run, &plan->addresses));
    prctl(PR_SET_NAME, str_c(run, str_trim(plan->init_name)));
    /* Orphans become ours, and a step that waits for a daemon to stop must not find a zombie. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
    if (plan->systemd)
        TRY(systemd_stand_by(run, plan->systemd));
    /* Ctrl-C ends the caller, and the view with it, so the job must not promise to let its step end. */
    sigaction(SIGINT, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
    TRY(isolation_restrict(run, ISOLATION_OF_STEPS));
    TRY(log_drain_start(run, &filter->ignored));
    TRY(mountinfo_note_replicas(run));
    if (chdir(plan->directory) < 0)
        return error_errno(run, errno, "the view lacks the working directory '%s'", plan->directory);
    return 0;
}

/* An overseer's `sees_agenda`. What the services write as they start is not the run's doing. */
static int start_host_services(Run *run, const Agenda *agenda, void *context)
{
    Performance *performance = context;
    StrList named = named_units_find(run, agenda->host);
    if (!named.count)
        return 0;
    Str active;
    Map written;
    TRY(cue_ask(run, performance->socket, CUE_LIST_SERVICES, &active));
    TRY(changes_survey(run, &performance->view, &written));
    TRY(services_start(run, &named, active));
    performance->early_ports = ports_describe(run);
    return changes_settle(run, &performance->view, &written, &performance->filter);
}

static Outcome run_first(Run *run, const Plan *plan, Performance *performance)
{
    Overseer overseer = {.sees_agenda = start_host_services, .context = performance};
    Job job = plan->job;
    if (plan->systemd)
        job.overseer = &overseer;
    return job_run(run, &job);
}

static int check_ports(Run *run, const Performance *performance)
{
    Str ports = ports_describe(run), host_ports;
    if (!ports.len)
        return 0;
    TRY(cue_ask(run, performance->socket, CUE_LIST_PORTS, &host_ports));
    ports_warn_of_clashes(run, ports, performance->early_ports, host_ports);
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
    Performance performance = {.socket = socket};
    ChangeFilter *filter = &performance.filter;
    if (enter(run, plan, socket, &performance.view, filter) < 0)
        return error_wrap(run, NO_POS, NOT_ISOLATED);

    int staged = plan->hooks.stage(run, &plan->job);
    TRY(staged);
    if (staged)
        filter->ignored_tree = SITE_STAGING_FOLDER;
    Rehearsal rehearsal = {.first = run_first(run, plan, &performance)};
    if (plan->systemd)
        systemd_hide_state(run, plan->systemd, filter);
    filter->outcome = &rehearsal.first;
    TRY(changes_find(run, &performance.view, filter, &rehearsal.files));
    if (!rehearsal.first.error)
        rehearsal.second = run_again(run, &plan->job);
    TRY(check_ports(run, &performance));
    if (plan->systemd)
        TRY(systemd_check(run, plan->systemd));
    return plan->hooks.report(run, &rehearsal, plan->hooks.context, ret_document);
}

__attribute__((noreturn)) static void child_main(Run *run, const Plan *plan, int socket)
{
    Str document = STR("");
    int status = perform(run, plan, socket, &document);
    if (status < 0)
        document = log_mask(run, error_message(run, run->error));
    fflush(NULL);
    CueMessage last = {.cue = status < 0 ? CUE_ERROR : CUE_REPORT, .status = status, .text = document};
    _exit(cue_tell(run, socket, last) < 0);
}

/* Answers the view until it has no more to ask, and gives its last message. */
static int follow_child(Run *run, pid_t child, int socket, CueMessage *ret_last)
{
    for (;;) {
        CueMessage message = cue_hear(run, socket), answer = {.cue = CUE_GO};
        if (message.cue == CUE_MAP_ACCOUNTS) {
            if (isolation_map_accounts(run, child) < 0)
                return error_wrap(run, NO_POS, NOT_ISOLATED);
        } else if (message.cue == CUE_LIST_SERVICES) {
            TRY(services_list_active(run, &answer.text));
        } else if (message.cue == CUE_LIST_PORTS) {
            answer.text = ports_describe(run);
        } else {
            *ret_last = message;
            return 0;
        }
        TRY(cue_tell(run, socket, answer));
    }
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
    TRY(addresses_list(run, &plan->addresses));
    TRY(io_read_file_if_exists(run, "/proc/1/comm", KIB, &plan->init_name));
    receipt_store_copy(run, job->config);
    /* The view would give other answers to these two, and both remember theirs. */
    facts_pin_surroundings(run);
    path_beside_program(run, "ruby");
    return 0;
}

static int run_child(Run *run, const Plan *plan, Str *ret_document)
{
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
        child_main(run, plan, theirs);

    CueMessage last;
    int followed = follow_child(run, child, ours, &last), status = 0;
    kill(child, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    TRY(followed);
    if (last.cue == CUE_ERROR)
        return error_set(run, NO_POS, "%.*s", STR_ARG(last.text));
    if (last.cue != CUE_REPORT && plan->systemd && WIFEXITED(status))
        return error_set(run, NO_POS, "the view's systemd ended with status %d before the rehearsal's report",
                         WEXITSTATUS(status));
    if (last.cue != CUE_REPORT)
        return error_set(run, NO_POS, "the rehearsal was killed before its report");
    *ret_document = last.text;
    return last.status;
}

int rehearsal_run(Run *run, const Job *job, const StrList *stand_ins, RehearsalHooks hooks, Str *ret_document)
{
    Plan plan = {.hooks = hooks};
    TRY(make_plan(run, job, stand_ins, &plan));
    CLEANUP(http_relay_stop) HttpRelay relay = {0};
    TRY(http_relay_start(run, &relay));
    if (stand_ins_have(&plan.stand_ins, "apt-get"))
        rehearsed_leave_apt_alone();
    if (systemd_runs_on_host() && !stand_ins_have(&plan.stand_ins, "systemctl"))
        TRY(systemd_prepare(run, &plan.systemd));
    int status = run_child(run, &plan, ret_document);
    if (plan.systemd)
        systemd_release(run, plan.systemd);
    return status;
}
