/* How changed units get loaded.
 *
 * There is one rule: systemd is told to reload if anything in its unit folders is newer than its last load.
 * systemd's own NeedDaemonReload cannot stand for that. It knows of one unit only, and misses a first drop-in
 * and a file that newly overrides another. A link that is turned to an older file makes nothing newer, so a
 * change with no load since the last look counts too.
 *
 * The rule is applied before a service is started or stopped. It is also applied before other commands and at
 * the end, but only if the folders have changed during the run, so that an unrelated run does not load an
 * operator's unfinished edit.
 *
 * What must stay true:
 *   - From a run's first change until all is loaded there is a mark in the state folder, by which the next
 *     run knows of one that was killed. It need not be durable, since a boot loads everything.
 *   - A run that changes nothing only looks for that mark. */
#include "types/service/unit_files.h"

#include "base/clock.h"
#include "base/io.h"
#include "base/path.h"
#include "types/command.h"
#include "types/service/manager.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define NS_PER_MS 1000000
/* A unit folder holds folders of drop-ins and of links, and nothing deeper. */
#define FOLDER_DEPTH_MAX 2

/* The load path in systemd.unit(5), less what systemd writes itself; and the scripts that it makes units of.
 */
static const char *const unit_folders[] = {
    "/etc/systemd/system",           "/etc/systemd/system.attached",
    "/run/systemd/system",           "/run/systemd/system.attached",
    "/usr/local/lib/systemd/system", "/usr/lib/systemd/system",
    "/lib/systemd/system",           "/etc/init.d",
};

typedef struct Survey {
    uint64_t fingerprint;
    int64_t newest_ns;
} Survey;

/* Unlike the time of modification, `cp -p` and dpkg cannot set this one back. */
static int64_t changed_ns(const struct stat *status)
{
    return status->st_ctim.tv_sec * (int64_t)1000 * NS_PER_MS + status->st_ctim.tv_nsec;
}

static void count_in(Survey *survey, const struct stat *status)
{
    uint64_t facts[] = {status->st_ino, (uint64_t)status->st_size, (uint64_t)changed_ns(status)};
    survey->fingerprint += str_hash((Str){.ptr = (const char *)facts, .len = sizeof facts});
    survey->newest_ns = MAX_OF(survey->newest_ns, changed_ns(status));
}

/* Links are followed, since a unit may be linked from anywhere. A new link shows in its folder's time. */
static void survey_entry(Survey *survey, int parent, const char *name, int depth)
{
    struct stat status;
    if (fstatat(parent, name, &status, 0) < 0 || !(S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)))
        return;
    count_in(survey, &status);
    if (!S_ISDIR(status.st_mode) || depth == FOLDER_DEPTH_MAX)
        return;
    AUTO_CLOSE int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    if (!folder)
        return;
    fd_take(&fd);
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (entry->d_name[0] != '.')
            survey_entry(survey, dirfd(folder), entry->d_name, depth + 1);
    closedir(folder);
}

static Survey survey_folders(void)
{
    Survey survey = {0};
    struct stat status, previous = {0};
    for (size_t i = 0; i < COUNT_OF(unit_folders); i++) {
        /* /lib is usually a link to /usr/lib. */
        if (stat(unit_folders[i], &status) < 0 ||
            (status.st_dev == previous.st_dev && status.st_ino == previous.st_ino))
            continue;
        previous = status;
        survey_entry(&survey, AT_FDCWD, unit_folders[i], 0);
    }
    return survey;
}

/* A time at which systemd is known to have loaded everything. It makes the first of these anew at each load,
 * if a generator has any output. It touches the second after each (version 247 does not), and makes the third
 * at boot.
 */
static int64_t last_load_ns(void)
{
    static const char *const traces[] = {"/run/systemd/generator", "/run/systemd/systemd-units-load",
                                         MANAGER_SOCKET};
    struct stat status;
    for (size_t i = 0; i < COUNT_OF(traces); i++)
        if (stat(traces[i], &status) == 0)
            /* If the clock was set back since, no comparison holds. */
            return changed_ns(&status) / NS_PER_MS > clock_wall_ms() ? 0 : changed_ns(&status);
    return 0;
}

/* The socket's name alone is there in a rehearsal too. */
static bool manager_answers(void)
{
    AUTO_CLOSE int fd = manager_connect();
    return fd >= 0;
}

static const char *mark_path(Run *run, const Config *config)
{
    return path_join(run, config->paths.state, "units-unloaded");
}

void unit_files_watch(Run *run, UnitFiles *files, const Config *config)
{
    if (files->has_begun)
        return;
    *files = (UnitFiles){.has_begun = true, .is_watching = manager_answers()};
    if (!files->is_watching)
        return;
    const char *mark = mark_path(run, config);
    if (io_exists(mark))
        return;
    files->seen = survey_folders().fingerprint;
    files->loaded_ns = last_load_ns();
    /* A full disk must not stop the run that would make room. */
    AUTO_CLOSE int fd = open(mark, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (fd < 0)
        log_debug(run, "Cannot make '%s': %m", mark);
}

int unit_files_reload(Run *run)
{
    Command command = {0};
    command_set_tool(run, &command, ARGV(run, "systemctl", "daemon-reload"));
    log_info(run, "Having systemd load the unit files that changed");
    if (spawn_check(run, &command, NULL) < 0)
        return error_wrap(run, NO_POS, "systemd has not loaded the unit files that changed");
    return 0;
}

static int load(Run *run, UnitFiles *files, bool even_if_unchanged)
{
    if (!files->is_watching)
        return 0;
    Survey survey = survey_folders();
    int64_t loaded_ns = last_load_ns();
    bool has_changed = survey.fingerprint != files->seen;
    bool is_stale = survey.newest_ns >= loaded_ns ||
                    ((has_changed || files->has_failed) && loaded_ns == files->loaded_ns);
    files->seen = survey.fingerprint;
    files->loaded_ns = loaded_ns;
    if (!(has_changed || even_if_unchanged) || survey.fingerprint == files->reloaded)
        return 0;
    files->has_failed = is_stale && unit_files_reload(run) < 0;
    if (files->has_failed || !is_stale)
        return files->has_failed ? -1 : 0;
    files->reloaded = survey.fingerprint;
    files->loaded_ns = last_load_ns();
    return 0;
}

void unit_files_load_changes(Run *run, UnitFiles *files)
{
    if (load(run, files, false) < 0)
        log_text(run, LOG_AT_WARNING, error_render(run, error_take(run)));
}

int unit_files_load_all(Run *run, UnitFiles *files)
{
    return load(run, files, true);
}

int unit_files_finish(Run *run, UnitFiles *files, const Config *config)
{
    const char *mark = mark_path(run, config);
    if (!files->has_begun && !io_exists(mark))
        return 0;
    unit_files_watch(run, files, config);
    TRY(load(run, files, files->has_failed));
    if (files->is_watching)
        unlink(mark);
    *files = (UnitFiles){0};
    return 0;
}
