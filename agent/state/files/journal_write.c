/* How a journal works.
 *
 * A run's journal is one file that only grows. Its first record describes the run, and each later one is a
 * change that is about to land, with the file's old content behind it, or a step that is about to act. A
 * record's content is written first, and its head last, with a digest. So a reader takes records until one
 * fails its check, and has all that were whole when the run ended or was killed.
 *
 * A removal is there to free space, so it takes little. Only small files are copied, into the journal's bin,
 * and only while the disk has plenty of room. A run that may roll itself back copies large ones too. Where
 * even the record has no room, the journal is marked as incomplete.
 *
 * What must stay true:
 *   - A change is flushed to the journal before it lands. So the journal may hold a change that never
 *     happened, and whoever reads it compares it with the file. It lacks none that did, unless that is a
 *     removal and the journal is marked as incomplete, or could not be made at all.
 *   - `size` is the end of the last whole record, and nothing is ever written before it.
 *   - What a failed append left is cut off, or else nothing more is added: old content could pass for a
 *     record.
 *   - A run that had nothing to record has no file. */
#include "state/files/journal.h"

#include "base/buf.h"
#include "base/io.h"
#include "base/log.h"
#include "base/secrets.h"
#include "state/files/journal_format.h"
#include "sys/diff.h"
#include "sys/xattrs.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define BIN_FILE_SIZE_MAX (4 * MIB)
/* The bin takes at most one part in so many of the disk's free space. */
#define BIN_SHARE_OF_DISK 100
#define LARGE_BIN_SHARE_OF_DISK 4
/* The same for the records themselves, of journal.max_size. */
#define RECORDS_SHARE_OF_LIMIT 8

/* What a journal has of the changes that free space. */
typedef struct Removals {
    const char *bin_path;
    int bin_fd;
    uint64_t bin_size, records_size;
    bool keeps_large;
    bool unflushed;
    bool incomplete;
    bool warned_of_content;
} Removals;

struct JournalWriter {
    const Config *config;
    const char *path;
    Removals removals;
    Str description;
    int fd;
    off_t size; /* Of its whole records. */
    bool has_durable_name;
    Buf record; /* Used again for each. */
};

static void journal_close(void *journal)
{
    fd_close(&((JournalWriter *)journal)->fd);
    fd_close(&((JournalWriter *)journal)->removals.bin_fd);
}

JournalWriter *journal_create(Run *run, const Config *config, int64_t number, Str description)
{
    JournalWriter *journal = NEW(run, JournalWriter);
    *journal = (JournalWriter){.config = config,
                               .path = journal_path(run, config, number),
                               .removals = {.bin_path = journal_bin_path(run, config, number), .bin_fd = -1},
                               .description = description,
                               .fd = -1,
                               .record.run = run};
    run_defer(run, journal_close, journal);
    return journal;
}

void journal_keep_large_removals(JournalWriter *journal)
{
    journal->removals.keeps_large = true;
}

bool journal_is_empty(const JournalWriter *journal)
{
    return journal->size == 0 && !journal->removals.incomplete;
}

static int seek_to(Run *run, const JournalWriter *journal, off_t offset)
{
    assert(offset >= journal->size);
    return lseek(journal->fd, offset, SEEK_SET) < 0 ? error_errno(run, errno, "cannot seek") : 0;
}

/* The head goes last, into the gap that is left for it, so a record counts only when all of it is there. */
static int write_record(Run *run, JournalWriter *journal, RecordHead head, const Str *fields,
                        const Content *content)
{
    assert((head.type == RECORD_DESCRIPTION) == (journal->size == 0));
    Buf *record = &journal->record;
    record->len = 0;
    buf_add_repeated(record, 0, sizeof head);
    for (size_t i = 0; i < FIELD_COUNT; i++) {
        head.field_sizes[i] = (uint32_t)fields[i].len;
        buf_add(record, fields[i]);
    }
    if (record->len > JOURNAL_FIELDS_SIZE_MAX)
        return error_set(run, NO_POS, "the record is too large");

    off_t content_start = journal->size + (off_t)record->len;
    if (content) {
        TRY(seek_to(run, journal, content_start));
        TRY(content_copy(run, *content, journal->fd,
                         head.flags & RECORD_IN_BIN ? NULL : &head.before.digest));
        head.content_size = (uint64_t)(lseek(journal->fd, 0, SEEK_CUR) - content_start);
    }
    head.magic = JOURNAL_MAGIC;
    memcpy(record->data, &head, sizeof head);
    head.check = digest_of_text(str_skip(buf_str(record), sizeof head.check));
    memcpy(record->data, &head.check, sizeof head.check);
    TRY(seek_to(run, journal, journal->size));
    TRY(io_write_all(run, journal->fd, buf_str(record)));
    journal->size = content_start + (off_t)head.content_size;
    return 0;
}

static mode_t mode_of(const JournalWriter *journal)
{
    return 0600 | (journal->removals.incomplete ? JOURNAL_INCOMPLETE_BIT : 0);
}

static int open_file(Run *run, JournalWriter *journal)
{
    TRY(io_make_directories(run, journal_directory(run, journal->config), 0700));
    fd_close(&journal->fd);
    journal->fd =
        open(journal->path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, mode_of(journal));
    return journal->fd < 0 ? error_errno(run, errno, "cannot create it") : 0;
}

static int start_file(Run *run, JournalWriter *journal)
{
    TRY(open_file(run, journal));
    const Str fields[FIELD_COUNT] = {journal->description};
    return write_record(run, journal, (RecordHead){.type = RECORD_DESCRIPTION}, fields, NULL);
}

static int fail_to_append(Run *run, JournalWriter *journal)
{
    /* What is left of a file's content must never be read as the next record. */
    if (journal->fd >= 0 && ftruncate(journal->fd, journal->size) < 0)
        fd_close(&journal->fd);
    return error_wrap(run, NO_POS, "cannot add to the journal '%s'", journal->path);
}

static int append(Run *run, JournalWriter *journal, RecordHead head, const Str *fields,
                  const Content *content)
{
    if ((journal->size == 0 && start_file(run, journal) < 0) ||
        write_record(run, journal, head, fields, content) < 0)
        return fail_to_append(run, journal);
    return 0;
}

static PackedVersion pack(const FileState *state)
{
    return (PackedVersion){state->kind, state->meta.uid, state->meta.gid, state->meta.mode};
}

static bool has_room_for(const JournalWriter *journal, uint64_t size)
{
    uint64_t limit = (uint64_t)journal->config->journal.max_size;
    return (uint64_t)journal->size + size <= limit - limit / RECORDS_SHARE_OF_LIMIT;
}

static bool holds_secret(const Run *run, int fd)
{
    AUTO_RUN Run scratch = {0};
    Str text;
    return secrets_longest(run) > 0 &&
           (content_head(&scratch, content_of_file(fd), DIFF_SIZE_MAX, &text) < 0 ||
            secrets_found_in(run, text));
}

/* Removals. */

/* A disk that does not tell is taken to have room. */
static uint64_t free_space(Run *run, const JournalWriter *journal, bool with_reserve)
{
    struct statvfs disk;
    if ((statvfs(journal_directory(run, journal->config), &disk) < 0 &&
         statvfs(journal->config->paths.state, &disk) < 0) ||
        disk.f_blocks == 0)
        return UINT64_MAX;
    return (uint64_t)(with_reserve ? disk.f_bfree : disk.f_bavail) * disk.f_frsize;
}

static int mark_incomplete(Run *run, JournalWriter *journal)
{
    if (!journal->removals.incomplete)
        log_warning(run,
                    "there is no room to record all removals in the journal '%s'; they go ahead, and a "
                    "rollback will not be able to restore them",
                    journal->path);
    journal->removals.incomplete = true;
    if (journal->fd < 0 && journal->size == 0 && open_file(run, journal) < 0) {
        if (!writer_lacked_space(run->error))
            return error_wrap(run, NO_POS, "cannot add to the journal '%s'", journal->path);
        error_take(run);
    } else if (fchmod(journal->fd, mode_of(journal)) < 0 && errno != ENOSPC && errno != EDQUOT) {
        return error_errno(run, errno, "cannot mark the journal '%s' as incomplete", journal->path);
    }
    return 0;
}

static int copy_to_bin(Run *run, JournalWriter *journal, Content content, Digest *ret_digest)
{
    Removals *removals = &journal->removals;
    if (removals->bin_fd < 0) {
        removals->bin_fd =
            open(removals->bin_path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
        journal->has_durable_name = false;
    }
    if (removals->bin_fd < 0 || lseek(removals->bin_fd, (off_t)removals->bin_size, SEEK_SET) < 0)
        return error_errno(run, errno, "cannot open it");
    TRY(content_copy(run, content, removals->bin_fd, ret_digest));
    removals->bin_size = (uint64_t)lseek(removals->bin_fd, 0, SEEK_CUR);
    return 0;
}

static bool bin_has_room_for(Run *run, const JournalWriter *journal, uint64_t size)
{
    uint64_t limit = (uint64_t)journal->config->journal.max_size, available = free_space(run, journal, false);
    uint64_t total = journal->removals.bin_size + size;
    if (journal->removals.keeps_large)
        return total <= MIN_OF(limit, available / LARGE_BIN_SHARE_OF_DISK);
    return size <= BIN_FILE_SIZE_MAX &&
           total <= MIN_OF(limit / BIN_SHARE_OF_LIMIT, available / BIN_SHARE_OF_DISK);
}

/* 1 if the file's content is now at the end of the bin, and 0 if there is no room for it. */
static int save_in_bin(Run *run, JournalWriter *journal, const FileChange *change, Digest *ret_digest)
{
    Removals *removals = &journal->removals;
    if (!bin_has_room_for(run, journal, change->before.size))
        return 0;
    if (copy_to_bin(run, journal, content_of_file(change->fd), ret_digest) == 0)
        return 1;
    if (!writer_lacked_space(run->error))
        return error_wrap(run, NO_POS, "cannot add to the journal '%s'", removals->bin_path);
    error_take(run);
    return 0;
}

static int append_removal(Run *run, JournalWriter *journal, const FileChange *change, RecordHead head,
                          const Str *fields)
{
    Removals *removals = &journal->removals;
    if (journal->size == 0 && start_file(run, journal) < 0)
        return fail_to_append(run, journal);
    BinSpan span = {.start = removals->bin_size};
    bool has_content = change->before.kind == FILE_REGULAR && !(head.flags & RECORD_UNSAVED);
    int saved = has_content && change->fd >= 0 ? save_in_bin(run, journal, change, &head.before.digest) : 0;
    TRY(saved);
    span.size = removals->bin_size - span.start;
    if (saved)
        head.flags |= RECORD_IN_BIN | (holds_secret(run, change->fd) ? RECORD_SECRET : 0);
    else if (has_content)
        head.flags |= RECORD_UNSAVED;

    off_t start = journal->size;
    Content content = content_of_text(((Str){(const char *)&span, sizeof span}));
    TRY(append(run, journal, head, fields, saved ? &content : NULL));
    removals->records_size += (uint64_t)(journal->size - start);
    removals->unflushed = true;
    if (has_content && !saved) {
        /* A tidy may remove thousands. */
        log_write(run, removals->warned_of_content ? LOG_AT_INFO : LOG_AT_WARNING,
                  "a rollback will not be able to restore '%s': %s", change->before.path,
                  change->fd < 0 ? "it cannot be read"
                                 : "the journal keeps removed files only while they take little room");
        removals->warned_of_content = true;
    }
    return 0;
}

static int add_removal(Run *run, JournalWriter *journal, const FileChange *change, RecordHead head,
                       const Str *fields)
{
    /* So the records take at most half of what the disk had free. */
    uint64_t size_max = MIN_OF((uint64_t)journal->config->journal.max_size / RECORDS_SHARE_OF_LIMIT,
                               free_space(run, journal, true));
    if (journal->removals.records_size < size_max) {
        if (append_removal(run, journal, change, head, fields) == 0)
            return 0;
        if (!writer_lacked_space(run->error))
            return -1;
        error_take(run);
    }
    return mark_incomplete(run, journal);
}

/* Any change. */

int journal_add_change(Run *run, JournalWriter *journal, const FileChange *change, Author author,
                       unsigned flags)
{
    const FileState *before = &change->before;
    assert(author.step && author.class_name);
    /* The content that was saved may be in the record that this one stands in for. */
    if (change->supersedes)
        flags = (flags & ~(unsigned)RECORD_UNSAVED) | RECORD_SUPERSEDES;
    RecordHead head = {
        .type = RECORD_CHANGE, .flags = flags, .before = pack(before), .after = pack(&change->after)};
    head.after.digest = change->digest;
    head.flags |= change->replaces ? RECORD_REPLACES : 0;
    head.flags |= change->keeps_foreign ? RECORD_KEEPS_FOREIGN : 0;
    head.flags |= change->joins ? RECORD_JOINS : 0;
    head.flags |= change->frees_space ? RECORD_FREES_SPACE : 0;
    head.flags |= secrets_found_in(run, str_from(before->path)) ? RECORD_SECRET_PATH : 0;
    Str fields[FIELD_COUNT] = {str_from(before->path), str_from(author.step), str_from(author.class_name),
                               str_from(before->target), str_from(change->after.target)};
    if (change->fd >= 0 && xattrs_read(run, change->fd, &fields[FIELD_XATTRS]) < 0)
        return error_wrap(run, NO_POS, "cannot note what '%s' was", before->path);

    if (!change->replaces && before->kind == FILE_REGULAR && change->fd >= 0 &&
        (before->meta.mode & (S_ISUID | S_ISGID) || xattrs_capabilities(fields[FIELD_XATTRS]).len)) {
        head.flags |= RECORD_PRIVILEGED;
        TRY(content_digest(run, content_of_file(change->fd), &head.before.digest));
    }

    if (author.hides_diffs || change->may_be_secret)
        head.flags |= RECORD_SECRET;
    if (change->frees_space)
        return add_removal(run, journal, change, head, fields);

    int content_fd = -1;
    if (change->replaces && before->kind == FILE_REGULAR && !(flags & RECORD_UNSAVED)) {
        if (change->fd >= 0 && has_room_for(journal, before->size)) {
            content_fd = change->fd;
        } else {
            head.flags |= RECORD_UNSAVED;
            log_warning(run, "a rollback will not be able to restore '%s': %s", before->path,
                        change->fd < 0 ? "it cannot be read" : "it does not fit in journal.max_size");
        }
    }
    if (content_fd >= 0 && holds_secret(run, content_fd))
        head.flags |= RECORD_SECRET;
    return append(run, journal, head, fields, content_fd >= 0 ? &content_of_file(content_fd) : NULL);
}

int journal_add_step(Run *run, JournalWriter *journal, Author author, const char *type, unsigned flags)
{
    const Str fields[FIELD_COUNT] = {str_from(type), str_from(author.step), str_from(author.class_name)};
    return append(run, journal, (RecordHead){.type = RECORD_STEP, .flags = flags}, fields, NULL);
}

static int flush_files(Run *run, JournalWriter *journal)
{
    const Removals *removals = &journal->removals;
    if (removals->unflushed && removals->bin_fd >= 0 && fdatasync(removals->bin_fd) < 0)
        return error_errno(run, errno, "cannot flush the journal '%s'", removals->bin_path);
    /* Only fsync flushes a mode. */
    if ((removals->incomplete ? fsync : fdatasync)(journal->fd) < 0)
        return error_errno(run, errno, "cannot flush the journal '%s'", journal->path);
    if (journal->has_durable_name)
        return 0;
    AUTO_CLOSE int fd = open(journal_directory(run, journal->config), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0 || (fsync(fd) < 0 && errno != EINVAL))
        return error_errno(run, errno, "cannot flush the directory of the journal '%s'", journal->path);
    journal->has_durable_name = true;
    return 0;
}

int journal_flush(Run *run, JournalWriter *journal)
{
    if (journal->size == 0)
        return 0;
    const Error *error = flush_files(run, journal) < 0 ? error_take(run) : NULL;
    /* The removals land all the same, and their records may not last. */
    if (error && journal->removals.unflushed && writer_lacked_space(error))
        TRY(mark_incomplete(run, journal));
    journal->removals.unflushed = false;
    if (error)
        run->error = error;
    return error ? -1 : 0;
}
