#include "starlingx/staging.h"
#include "base/io.h"
#include "base/log.h"
#include "base/path.h"
#include "base/span.h"
#include "catalog/site_choice.h"
#include "config/config.h"
#include "sys/trust.h"
#include "sys/writer.h"
#include "yaml/yaml.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define STAGED_DATA SITE_STAGING_FOLDER "/hieradata"
#define COPY_TRIES 3
#define COPY_PAUSE_SECONDS 15

/* The conductor's levels, in the order in which an installation comes to have them. */
static const char *const system_levels[] = {"secure_static", "static", "system", "secure_system"};

/* The manifests that run before the host has a level of its own, and how many of the others they take. */
static const struct {
    const char *manifest;
    size_t levels;
} early_manifests[] = {{"ansible_bootstrap", 2}, {"upgrade", 3}, {"restore", 4}};

typedef struct StagedFile {
    const char *level;
    Str content;
    mode_t mode;
} StagedFile;

typedef VEC(StagedFile) StagedFiles;

/* Adds the file's content to the level. */
static int read_level(Run *run, StagedFiles *files, const char *level, const char *path)
{
    Str content;
    struct stat status;
    TRY(trust_read_file(run, path, YAML_SIZE_MAX, &content));
    if (stat(path, &status) < 0)
        return error_errno(run, errno, "cannot read '%s'", path);
    StagedFile *last = files->count ? &files->items[files->count - 1] : NULL;
    if (last && strcmp(last->level, level) == 0)
        last->content = str_concat(run, last->content, content);
    else
        vec_push(run, files, (StagedFile){level, content, status.st_mode & 0644});
    return 0;
}

static const char *level_path(Run *run, const char *folder, const char *name)
{
    return text_format(run, "%s/%s.yaml", folder, name);
}

static int read_local_levels(Run *run, const ScriptCall *call, StagedFiles *files)
{
    TRY(read_level(run, files, "global", level_path(run, SITE_SHIPPED_DATA, "global")));
    if (strcmp(call->manifest, "aio") == 0) {
        TRY(read_level(run, files, "personality", level_path(run, SITE_SHIPPED_DATA, "controller")));
        TRY(read_level(run, files, "personality", level_path(run, SITE_SHIPPED_DATA, "worker")));
    } else {
        TRY(read_level(run, files, "personality", level_path(run, SITE_SHIPPED_DATA, call->personality)));
    }
    return call->runtime_data ? read_level(run, files, "runtime", call->runtime_data) : 0;
}

static int read_conductor_levels(Run *run, const ScriptCall *call, StagedFiles *files)
{
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(early_manifests); i++)
        if (strcmp(call->manifest, early_manifests[i].manifest) == 0)
            count = early_manifests[i].levels;
    if (count == 0) {
        count = COUNT_OF(system_levels);
        TRY(read_level(run, files, "host", level_path(run, call->hieradata, call->host)));
    }
    for (size_t i = 0; i < count; i++)
        TRY(read_level(run, files, system_levels[i], level_path(run, call->hieradata, system_levels[i])));
    return 0;
}

static int await_conductor_levels(Run *run, const ScriptCall *call, StagedFiles *files)
{
    size_t local_count = files->count;
    for (int try = 1; read_conductor_levels(run, call, files) < 0; try++) {
        /* Only what the system refused can pass by itself. */
        if (try == COPY_TRIES || !run->error->errnum)
            return -1;
        log_warning(run, "%s; trying again in %d seconds", error_line(run, error_take(run)).ptr,
                    COPY_PAUSE_SECONDS);
        sleep(COPY_PAUSE_SECONDS);
        files->count = local_count;
    }
    return 0;
}

bool staging_call_of_job(Run *run, const Job *job, ScriptCall *ret_call)
{
    const Config *config = job->config;
    const StrList *personalities = &config->host.personalities;
    SiteOptions options = request_site_options(run, &job->request, config);
    ScriptCall call = {site_choice_hieradata(run, config, &options),
                       job->request.site.host ?: config->host.name, job->request.site.personality, "runtime"};
    if (!call.personality && personalities->count)
        call.personality = str_c(run, personalities->items[0]);
    if (job->request.dry_run || job->request.manifest || job->request.code ||
        job->request.site.hiera_config || !call.hieradata || !call.personality ||
        !io_exists(config->paths.platform_conf) || !io_exists(level_path(run, SITE_SHIPPED_DATA, "global")) ||
        !io_exists(level_path(run, call.hieradata, "secure_static")) ||
        io_exists(level_path(run, call.hieradata, "global")) ||
        io_exists(level_path(run, call.hieradata, "hiera")))
        return false;
    *ret_call = call;
    return true;
}

int staging_check(Run *run, const ScriptCall *call)
{
    StagedFiles files = {0};
    TRY(read_local_levels(run, call, &files));
    return read_conductor_levels(run, call, &files);
}

/* Not through the writer, which would wait for the disk: each run makes the copy anew before it reads it. */
static int write_level(Run *run, int folder, const StagedFile *file)
{
    AUTO_CLOSE int fd = openat(folder, text_format(run, "%s.yaml", file->level),
                               O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return error_errno(run, errno, "cannot make the file");
    TRY(io_write_all(run, fd, file->content));
    return fchmod(fd, file->mode) < 0 || close(fd_take(&fd)) < 0 ? error_errno(run, errno, "cannot write")
                                                                 : 0;
}

int staging_fill(Run *run, const ScriptCall *call)
{
    SPAN(.kind = SPAN_WORK, .name = STR("staging the hieradata"));
    /* The old copy goes first, so that nothing reads it as this run's. */
    Writer *writer = writer_new(run, NULL);
    TRY(writer_remove_tree(run, writer, SITE_STAGING_FOLDER));
    TRY(writer_commit(run, writer));
    /* mkdir() fails if someone has planted the name again meanwhile. */
    if (mkdir(SITE_STAGING_FOLDER, 0755) < 0 || mkdir(STAGED_DATA, 0755) < 0)
        return error_errno(run, errno, "cannot create '%s'", STAGED_DATA);
    AUTO_CLOSE int folder = open(STAGED_DATA, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder < 0)
        return error_errno(run, errno, "cannot open '%s'", STAGED_DATA);

    StagedFiles files = {0};
    TRY(read_local_levels(run, call, &files));
    TRY(await_conductor_levels(run, call, &files));
    FOR_EACH (file, &files)
        if (write_level(run, folder, file) < 0)
            return error_wrap(run, NO_POS, "cannot create '%s'", level_path(run, STAGED_DATA, file->level));
    return 0;
}

int staging_fill_for_job(Run *run, const Job *job)
{
    ScriptCall call;
    if (!staging_call_of_job(run, job, &call))
        return 0;
    return staging_fill(run, &call) < 0 ? -1 : 1;
}
