/* A file, and the types that are lines of one. */
#include "base/io.h"
#include "base/path.h"
#include "base/utf8.h"
#include "sys/hosts.h"
#include "sys/writer.h"
#include "types/cron/crontab.h"
#include "types/edit/host_owners.h"
#include "types/file/file.h"
#include "types/mount/fstab.h"
#include "types/mount/mountinfo.h"
#include "types/params.h"
#include "types/present/finders.h"
#include "types/ssh/key_lines.h"

#include <fcntl.h>
#include <time.h>

static Str time_text(Run *run, time_t moment)
{
    char text[64];
    struct tm parts;
    size_t length = localtime_r(&moment, &parts) ? strftime(text, sizeof text, "%F %T %z", &parts) : 0;
    return str_copy(run, (Str){text, length});
}

int present_file(Run *run, Step *step, PresentList *found)
{
    const char *path = present_name(run, step, "path");
    Checksum checksum = {0};
    AUTO_CLOSE int fd = -1;
    FileState state;
    if (step->resource->title.len == 0)
        return error_set(run, NO_POS, "files cannot be listed; name one");
    if (!path_is_absolute(str_from(path)))
        return error_set(run, NO_POS, "'%s' is not an absolute path", path);
    TRY(writer_open(run, NULL, str_c(run, path_normalize(run, str_from(path))), 0, &state, &fd));
    if (state.kind == FILE_ABSENT)
        return 0;
    if (fd >= 0)
        TRY(checksum_compute(run, file_digest_kind(run, step->host), content_of_file(fd), &checksum));

    Hash *attributes = present_add(run, found, step->resource->title, file_kind_name(state.kind));
    hash_set_text(run, attributes, "owner", value_integer(state.meta.uid));
    hash_set_text(run, attributes, "group", value_integer(state.meta.gid));
    present_set_text(run, attributes, "mode", str_format(run, "%04o", state.meta.mode & 07777));
    if (checksum.kind)
        present_set_text(run, attributes, "content",
                         str_format(run, "{%s}%s", checksum_kind_name(checksum.kind), checksum.hex));
    present_set_text(run, attributes, "ctime", time_text(run, state.changed));
    present_set_text(run, attributes, "mtime", time_text(run, state.modified));
    present_set_text(run, attributes, "target", str_from(state.target));
    present_set_text(run, attributes, "type", str_from(file_kind_name(state.kind)));
    return 0;
}

static int read_lines(Run *run, const char *path, Str *ret_text)
{
    Str text = {0};
    TRY(io_read_file_if_exists(run, path, TEXT_EDIT_SIZE_MAX, &text));
    *ret_text = utf8_skip_bom(text);
    return 0;
}

int present_hosts(Run *run, Step *step, PresentList *found)
{
    const char *target = param_text(run, step->resource, "target", HOSTS_PATH);
    HostsEntry entry;
    Str text;
    TRY(read_lines(run, target, &text));
    for (Str line; str_next_line(&text, &line);) {
        if (!hosts_parse_line(run, line, &entry))
            continue;
        Hash *attributes = present_add(run, found, entry.name, "present");
        present_set_text(run, attributes, "ip", entry.address);
        present_set_list(run, attributes, "host_aliases", str_split(run, entry.aliases, STR(" ")));
        present_set_text(run, attributes, "comment", entry.comment);
        present_set_text(run, attributes, "target", str_from(target));
    }
    return 0;
}

int present_host_keys(Run *run, Step *step, PresentList *found)
{
    const char *target = param_text(run, step->resource, "target", KNOWN_HOSTS_PATH);
    Str asked = step->resource->title, text;
    bool names_type =
        dialect_has(run, DIALECT_HOST_KEY_PER_TYPE) && (!asked.len || str_contains(asked, STR("@")));
    KnownHost entry;
    TRY(read_lines(run, target, &text));
    for (Str line; str_next_line(&text, &line);) {
        if (!known_host_parse(line, &entry))
            continue;
        Str title =
            names_type ? str_format(run, "%.*s@%.*s", STR_ARG(entry.name), STR_ARG(entry.type)) : entry.name;
        Hash *attributes = present_add(run, found, title, "present");
        present_set_list(run, attributes, "host_aliases", str_split(run, entry.aliases, STR(",")));
        present_set_text(run, attributes, "key", entry.key);
        present_set_text(run, attributes, "type", entry.type);
        present_set_text(run, attributes, "target", str_from(target));
    }
    return 0;
}

int present_mounts(Run *run, Step *step, PresentList *found)
{
    static const char *const names[FSTAB_FIELDS] = {[FSTAB_DEVICE] = "device",
                                                    [FSTAB_TYPE] = "fstype",
                                                    [FSTAB_OPTIONS] = "options",
                                                    [FSTAB_DUMP] = "dump",
                                                    [FSTAB_PASS] = "pass"};
    const char *target = param_text(run, step->resource, "target", FSTAB_PATH);
    FstabEntryList entries = {0};
    MountTable live;
    if (io_exists(target))
        TRY(fstab_read(run, target, &entries));
    TRY(mountinfo_read(run, &live));
    FOR_EACH (entry, &entries) {
        Str point = entry->fields[FSTAB_NAME];
        bool is_mounted = path_is_absolute(point) && mountinfo_top(run, &live, point);
        Hash *attributes = present_add(run, found, point, is_mounted ? "mounted" : "unmounted");
        for (size_t i = 0; i < FSTAB_FIELDS; i++)
            if (names[i])
                present_set_text(run, attributes, names[i], entry->fields[i]);
        present_set_text(run, attributes, "target", str_from(target));
    }
    return 0;
}

static void add_job(Run *run, Str user, const CronJob *job, Str title, PresentList *found)
{
    static const char *const fields[CRON_TIME_FIELDS] = {"minute", "hour", "monthday", "month", "weekday"};
    Hash *attributes = present_add(run, found, title, "present");
    for (size_t i = 0; i < CRON_TIME_FIELDS; i++)
        if (!str_is(job->times[i], "*"))
            present_set_list(run, attributes, fields[i], str_split(run, job->times[i], STR(",")));
    present_set_text(run, attributes, "command", job->command);
    present_set_text(run, attributes, "special", job->special);
    present_set_list(run, attributes, "environment", job->environment);
    present_set_text(run, attributes, "user", user);
    present_set_text(run, attributes, "target", user);
}

int present_cron_jobs(Run *run, Step *step, PresentList *found)
{
    const char *asked = param_text(run, step->resource, "user", NULL);
    StrList users = {0};
    size_t unnamed = 0;
    TRY(io_list_directory(run, AT_FDCWD, CRON_SPOOL_PATH, &users));
    FOR_EACH (user, &users) {
        Str text = {0};
        if (!asked || str_is(*user, asked))
            TRY(read_lines(run, path_join(run, CRON_SPOOL_PATH, user->ptr), &text));
        CronJobList jobs = crontab_parse(run, text);
        FOR_EACH (job, &jobs) {
            if (job->command.len == 0)
                continue;
            Str words = str_replace(run, job->command, STR(" "), STR("_"));
            add_job(run, *user, job,
                    job->name.len ? job->name
                                  : str_format(run, "unmanaged:%.*s-%zu", STR_ARG(words), ++unnamed),
                    found);
        }
    }
    return 0;
}
