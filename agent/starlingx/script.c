#include "starlingx/script.h"
#include "apply/job.h"
#include "base/io.h"
#include "base/log.h"
#include "base/path.h"
#include "base/timings.h"
#include "ruby/process.h"
#include "starlingx/log_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <syslog.h>
#include <unistd.h>

#define SCRIPT_LOCK "/var/lock/.puppet.applyscript.lock"
#define PUPPET_LOCK "/var/run/puppet.lock"
#define HIERA_CONFIG "/etc/puppet/hiera.yaml"
#define MANIFEST_FOLDER "/etc/puppet/manifests"
#define LOCK_REMINDER_SECONDS 60
/* The worker's exit status when its log has errors. Running out of memory, say, gives 1. */
#define WORKER_HAD_ERRORS 4

static const char *const module_folders[] = {"/usr/share/puppet/modules",
                                             "/usr/share/openstack-puppet/modules"};

static const struct {
    const char *name, *value;
} environment[] = {
    {"OS_ENDPOINT_TYPE", "internalURL"},
    {"CINDER_ENDPOINT_TYPE", "internalURL"},
    {"STDLIB_LOG_DEPRECATIONS", "false"},
    {"PWD", SITE_STAGING_FOLDER},
};

struct Script {
    ScriptCall call;
    LogFolder log;
    int script_lock, puppet_lock;
};

static volatile pid_t worker;

static void end_wait(UNUSED int number)
{
}

static int take_lock(Run *run, const char *path, int *ret_fd)
{
    timings_start();
    SPAN(.kind = SPAN_PHASE, .phase = PHASE_LOCK, .detail = str_from(path));
    /* Anyone can write to /var/lock, so the name may be a planted link or pipe, or another user's file. */
    const int flags = O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC;
    AUTO_CLOSE int fd = open(path, flags);
    if (fd < 0 && errno == ENOENT)
        fd = open(path, flags | O_CREAT, 0600);
    if (fd < 0)
        return error_errno(run, errno, "cannot open the lock '%s'", path);

    sigaction(SIGALRM, &(struct sigaction){.sa_handler = end_wait}, NULL);
    while (alarm(LOCK_REMINDER_SECONDS), flock(fd, LOCK_EX) < 0) {
        if (errno != EINTR)
            return error_errno(run, errno, "cannot lock '%s'", path);
        syslog(LOG_NOTICE, "still waiting for the lock %s", path);
    }
    alarm(0);
    *ret_fd = fd_take(&fd);
    return 0;
}

static void close_script(void *data)
{
    Script *script = data;
    fd_close(&script->log.fd);
    fd_close(&script->puppet_lock);
    fd_close(&script->script_lock);
}

static LogSink log_sink(const Script *script)
{
    return (LogSink){script->log.fd, LOG_AT_NOTICE, LOG_AT_ERROR, .timestamps = true};
}

static Script *new_script(Run *run, const ScriptCall *call)
{
    Script *script = NEW(run, Script);
    *script = (Script){.call = *call, .log.fd = -1, .script_lock = -1, .puppet_lock = -1};
    run_defer(run, close_script, script);
    return script;
}

int script_stage_for_job(Run *run, const Job *job)
{
    ScriptCall call;
    if (!staging_call_of_job(run, job, &call))
        return 0;
    TRY(take_lock(run, SCRIPT_LOCK, &new_script(run, &call)->script_lock));
    return staging_fill(run, &call);
}

int script_lock_for_jobs(Run *run, const Config *config)
{
    if (!io_exists(config->paths.platform_conf))
        return 0;
    return take_lock(run, SCRIPT_LOCK, &new_script(run, &(ScriptCall){0})->script_lock);
}

int script_stage_locked(Run *run, const Job *job)
{
    ScriptCall call;
    return staging_call_of_job(run, job, &call) ? staging_fill(run, &call) : 0;
}

int script_prepare(Run *run, const ScriptCall *call, Script **ret_script)
{
    Script *script = new_script(run, call);
    TRY(take_lock(run, SCRIPT_LOCK, &script->script_lock));
    syslog(LOG_NOTICE, "%s",
           log_clean(run, str_format(run, "puppet-manifest-apply %s %s %s %s %s", call->hieradata, call->host,
                                     call->personality, call->manifest,
                                     call->runtime_data ? call->runtime_data : ""))
               .ptr);

    TRY(log_folder_open(run, call->manifest, &script->log));
    log_add_sink(run, log_sink(script));
    TRY(staging_fill(run, call));
    TRY(take_lock(run, PUPPET_LOCK, &script->puppet_lock));
    *ret_script = script;
    return 0;
}

static int enter_staging(Run *run, const Script *script)
{
    AUTO_CLOSE int null_fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (dup2(null_fd, STDIN_FILENO) < 0 || dup2(script->log.fd, STDOUT_FILENO) < 0 ||
        dup2(script->log.fd, STDERR_FILENO) < 0 || chdir(SITE_STAGING_FOLDER) < 0)
        return error_errno(run, errno, "cannot set up the run");
    for (size_t i = 0; i < COUNT_OF(environment); i++)
        setenv(environment[i].name, environment[i].value, 1);
    return 0;
}

Job script_job(Run *run, const Config *config, const ScriptCall *call)
{
    const char *manifest = text_format(run, "%s/%s.pp", MANIFEST_FOLDER, call->manifest);
    Job job = {.config = config,
               .request = {.manifest = manifest, .site.hiera_config = HIERA_CONFIG, .is_staged = true},
               .starlingx = true,
               .is_apply_script = true};
    for (size_t i = 0; config->paths.modules.count == 0 && i < COUNT_OF(module_folders); i++)
        vec_push(run, &job.request.site.module_path, module_folders[i]);
    return job;
}

/* Each of StarlingX's manifests starts with classes that read these facts. */
static bool surely_needs_ruby(Run *run, const Job *job)
{
    const TextList *given = &job->request.site.module_path;
    FOR_EACH (folder, given->count ? given : &job->config->paths.modules)
        if (io_exists(path_join(run, *folder, "platform/lib/facter")))
            return true;
    return false;
}

static int work(const Script *script, const Config *config)
{
    AUTO_RUN Run run = {0};
    log_add_sink(&run, log_sink(script));
    run.log->filter = log_folder_mask;
    if (enter_staging(&run, script) < 0) {
        log_error(&run, run.error);
        return EXIT_FAILURE;
    }
    Job job = script_job(&run, config, &script->call);
    if (surely_needs_ruby(&run, &job))
        ruby_process_start_ahead(&run);

    /* The script judges by its log, so a manifest that only calls err() has failed too. */
    Outcome outcome = job_run(&run, &job);
    return outcome.error || run.log->errors ? WORKER_HAD_ERRORS : EXIT_SUCCESS;
}

static void pass_on(int number)
{
    kill(worker, number);
}

static int run_worker(Run *run, const Script *script, const Config *config, int *ret_status)
{
    worker = fork();
    if (worker < 0)
        return error_errno(run, errno, "cannot start the run");
    if (worker == 0) {
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        _exit(work(script, config));
    }
    /* A terminal sends SIGINT to both processes by itself. */
    signal(SIGINT, SIG_IGN);
    signal(SIGTERM, pass_on);
    pid_t ended = TEMP_FAILURE_RETRY(waitpid(worker, ret_status, 0));
    signal(SIGTERM, SIG_IGN);
    if (ended < 0)
        return error_errno(run, errno, "cannot wait for the run");
    if (WIFSIGNALED(*ret_status))
        return error_set(run, NO_POS, "the run was ended by a signal: %s", strsignal(WTERMSIG(*ret_status)));
    if (WEXITSTATUS(*ret_status) != EXIT_SUCCESS && WEXITSTATUS(*ret_status) != WORKER_HAD_ERRORS)
        return error_set(run, NO_POS, "the run broke off with status %d", WEXITSTATUS(*ret_status));
    return 0;
}

ScriptVerdict script_apply(Run *run, Script *script, const Config *config)
{
    int status = 0;
    ScriptVerdict verdict = SCRIPT_CRASHED;
    if (run_worker(run, script, config, &status) < 0)
        log_error(run, error_take(run));
    else
        verdict = WEXITSTATUS(status) == EXIT_SUCCESS ? SCRIPT_DONE : SCRIPT_HAD_ERRORS;
    log_folder_finish(run, &script->log);
    return verdict;
}

const char *script_log_path(const Script *script)
{
    return script->log.file;
}
