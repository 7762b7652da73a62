#include "starlingx/log_folder.h"
#include "base/buf.h"
#include "base/io.h"
#include "base/log.h"
#include "base/path.h"
#include "base/secrets.h"
#include "sys/spawn.h"
#include "sys/writer.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>

#define LOG_ROOT "/var/log/puppet"
#define FIRST_APPLY LOG_ROOT "/first_apply.tgz"
#define STAMP_FORMAT "%Y-%m-%d-%H-%M-%S"
/* A folder's time further ahead than this comes from a clock that was wrong. */
#define STAMP_LEAD_SECONDS_MAX 600

static const char *const puppet_leftovers[] = {"/var/cache/puppet/clientbucket", "/var/cache/puppet/reports"};
static const char *const password_markers[] = {"bootstrap-password ", "set_keystone_user_option.sh admin "};

/* Oldest first. */
static int list_folders(Run *run, StrList *folders)
{
    StrList names;
    TRY(io_list_directory(run, AT_FDCWD, LOG_ROOT, &names));
    FOR_EACH (name, &names)
        if (isdigit((unsigned char)name->ptr[0]))
            vec_push(run, folders, *name);
    return 0;
}

/* Several runs fit in one second. Each gets a later second than the last, and so a folder of its own. */
static const char *choose_folder(Run *run, const StrList *folders, const char *manifest)
{
    time_t now = time(NULL), chosen = now;
    FOR_EACH (name, folders) {
        struct tm parts = {0};
        time_t taken = strptime(name->ptr, STAMP_FORMAT, &parts) ? timegm(&parts) : 0;
        if (taken >= chosen && taken < now + STAMP_LEAD_SECONDS_MAX)
            chosen = taken + 1;
    }
    struct tm parts;
    char stamp[32] = "";
    strftime(stamp, sizeof stamp, STAMP_FORMAT, gmtime_r(&chosen, &parts));
    return text_format(run, "%s/%s_%s", LOG_ROOT, stamp, manifest);
}

static int remove_entries(Run *run, Writer *writer, const char *folder, const StrList *names, size_t count)
{
    for (size_t i = 0; i < count; i++)
        TRY(writer_remove_tree(run, writer, path_join(run, folder, names->items[i].ptr)));
    return writer_commit(run, writer);
}

int log_folder_open(Run *run, const char *manifest, LogFolder *ret_folder)
{
    StrList folders = {0};
    TRY(io_make_directories(run, LOG_ROOT, 0755));
    TRY(list_folders(run, &folders));
    const char *path = choose_folder(run, &folders, manifest), *file = path_join(run, path, "puppet.log");
    if (mkdir(path, 0700) < 0)
        return error_errno(run, errno, "cannot create '%s'", path);
    AUTO_CLOSE int fd = open(file, O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0600);
    if (fd < 0)
        return error_errno(run, errno, "cannot create '%s'", file);

    Writer *writer = writer_new(run, NULL);
    TRY(writer_put_link(run, writer, LOG_ROOT "/latest", path, FILE_META_KEEP));
    size_t surplus = folders.count + 1 - MIN_OF(folders.count + 1, LOG_FOLDERS_KEPT);
    TRY(remove_entries(run, writer, LOG_ROOT, &folders, surplus));
    *ret_folder = (LogFolder){path, file, fd_take(&fd)};
    return 0;
}

const char *log_folder_latest(Run *run)
{
    return path_absolute(run, LOG_ROOT "/latest/puppet.log");
}

static int keep_first_apply(Run *run, const LogFolder *folder)
{
    if (io_exists(FIRST_APPLY))
        return 0;
    Command tar = {.argv = ARGV(run, "tar", "-czf", "-", "-C", "/", folder->path + 1),
                   .capture = CAPTURE_STDOUT};
    CommandResult result;
    TRY(spawn_check(run, &tar, &result));
    Writer *writer = writer_new(run, NULL);
    NewFile archive = {.content = content_of_text(result.data), .meta = {META_KEEP, META_KEEP, 0600}};
    TRY(writer_put_file(run, writer, FIRST_APPLY, &archive));
    return writer_commit(run, writer);
}

static int empty_leftovers(Run *run)
{
    for (size_t i = 0; i < COUNT_OF(puppet_leftovers); i++) {
        StrList names;
        TRY(io_list_directory(run, AT_FDCWD, puppet_leftovers[i], &names));
        if (names.count)
            TRY(remove_entries(run, writer_new(run, NULL), puppet_leftovers[i], &names, names.count));
    }
    return 0;
}

void log_folder_finish(Run *run, const LogFolder *folder)
{
    if (keep_first_apply(run, folder) < 0)
        log_warning(run, "cannot keep the first run's logs: %s", error_line(run, error_take(run)).ptr);
    if (empty_leftovers(run) < 0)
        log_warning(run, "%s", error_line(run, error_take(run)).ptr);
}

/* The size of the shell word that the text starts with: quoted, or up to a space or the line's end. */
static size_t word_size(Str text)
{
    Str quote = str_slice(text, 0, 1);
    if (str_is(quote, "'") || str_is(quote, "\"")) {
        size_t end = str_find(str_skip(text, 1), quote);
        if (end != STR_NOT_FOUND)
            return end + 2;
    }
    return MIN_OF(MIN_OF(str_find(text, STR(" ")), str_find(text, STR("\n"))), text.len);
}

Str log_folder_mask(Run *run, Str text)
{
    for (size_t i = 0; i < COUNT_OF(password_markers); i++) {
        /* The text's secrets are masked by now, and a word of the marker may be one. */
        Str marker = secrets_mask(run, str_from(password_markers[i])), before;
        Buf masked = {.run = run};
        while (str_cut(text, marker, &before, &text)) {
            buf_add(&masked, before);
            buf_printf(&masked, "%.*sxxxxxx", STR_ARG(marker));
            text = str_skip(text, word_size(text));
        }
        buf_add(&masked, before);
        text = buf_str(&masked);
    }
    return text;
}
