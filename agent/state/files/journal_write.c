/* How a journal works.
 *
 * A run's journal is one file that only grows. Its first record describes the run, and each later one is a
 * change that is about to land, with the file's old content behind it, or a step that is about to act. A
 * record's content is written first, and its head last, with a digest. So a reader takes records until one
 * fails its check, and has all that were whole when the run ended or was killed.
 *
 * What must stay true:
 *   - A change is flushed to the journal before it lands. So the journal may hold a change that never
 * happened, and whoever reads it compares it with the file, but it never lacks one that did.
 *   - `size` is the end of the last whole record, and nothing is ever written before it.
 *   - What a failed append left is cut off, or else nothing more is added: old content could pass for a
 * record.
 *   - A run that has recorded nothing has no file. */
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
#include <sys/stat.h>
#include <unistd.h>

struct JournalWriter {
    const Config *config;
    const char *path;
    Str description;
    int fd;
    off_t size; /* Of its whole records. */
    bool has_durable_name;
    Buf record; /* Used again for each. */
};

static void journal_close(void *journal)
{
    fd_close(&((JournalWriter *)journal)->fd);
}

JournalWriter *journal_create(Run *run, const Config *config, int64_t number, Str description)
{
    JournalWriter *journal = NEW(run, JournalWriter);
    *journal = (JournalWriter){.config = config,
                               .path = journal_path(run, config, number),
                               .description = description,
                               .fd = -1,
                               .record.run = run};
    run_defer(run, journal_close, journal);
    return journal;
}

bool journal_is_empty(const JournalWriter *journal)
{
    return journal->size == 0;
}

static int seek_to(Run *run, const JournalWriter *journal, off_t offset)
{
    assert(offset >= journal->size);
    return lseek(journal->fd, offset, SEEK_SET) < 0 ? error_errno(run, errno, "cannot seek") : 0;
}

/* The head goes last, into the gap that is left for it, so a record counts only when all of it is there. */
static int write_record(Run *run, JournalWriter *journal, RecordHead head, const Str *fields, int content_fd)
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
    if (content_fd >= 0) {
        TRY(seek_to(run, journal, content_start));
        TRY(content_copy(run, content_of_file(content_fd), journal->fd, &head.before.digest));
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

static int start_file(Run *run, JournalWriter *journal)
{
    TRY(io_make_directories(run, journal_directory(run, journal->config), 0700));
    fd_close(&journal->fd);
    journal->fd = open(journal->path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (journal->fd < 0)
        return error_errno(run, errno, "cannot create it");
    const Str fields[FIELD_COUNT] = {journal->description};
    return write_record(run, journal, (RecordHead){.type = RECORD_DESCRIPTION}, fields, -1);
}

static int append(Run *run, JournalWriter *journal, RecordHead head, const Str *fields, int content_fd)
{
    if ((journal->size > 0 || start_file(run, journal) == 0) &&
        write_record(run, journal, head, fields, content_fd) == 0)
        return 0;
    /* What is left of a file's content must never be read as the next record. */
    if (journal->fd >= 0 && ftruncate(journal->fd, journal->size) < 0)
        fd_close(&journal->fd);
    return error_wrap(run, NO_POS, "cannot add to the journal '%s'", journal->path);
}

static PackedVersion pack(const FileState *state)
{
    return (PackedVersion){state->kind, state->meta.uid, state->meta.gid, state->meta.mode};
}

/* An eighth of the limit is kept for the records themselves. */
static bool has_room_for(const JournalWriter *journal, uint64_t size)
{
    uint64_t limit = (uint64_t)journal->config->journal.max_size;
    return (uint64_t)journal->size + size <= limit - limit / 8;
}

static bool holds_secret(const Run *run, int fd)
{
    AUTO_RUN Run scratch = {0};
    Str text;
    return secrets_longest(run) > 0 &&
           (content_head(&scratch, content_of_file(fd), DIFF_SIZE_MAX, &text) < 0 ||
            secrets_found_in(run, text));
}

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
    if (author.hides_diffs || change->may_be_secret || (content_fd >= 0 && holds_secret(run, content_fd)))
        head.flags |= RECORD_SECRET;
    return append(run, journal, head, fields, content_fd);
}

int journal_add_step(Run *run, JournalWriter *journal, Author author, const char *type, unsigned flags)
{
    const Str fields[FIELD_COUNT] = {str_from(type), str_from(author.step), str_from(author.class_name)};
    return append(run, journal, (RecordHead){.type = RECORD_STEP, .flags = flags}, fields, -1);
}

int journal_flush(Run *run, JournalWriter *journal)
{
    if (journal->size == 0)
        return 0;
    if (fdatasync(journal->fd) < 0)
        return error_errno(run, errno, "cannot flush the journal '%s'", journal->path);
    if (journal->has_durable_name)
        return 0;
    AUTO_CLOSE int fd = open(journal_directory(run, journal->config), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0 || (fsync(fd) < 0 && errno != EINVAL))
        return error_errno(run, errno, "cannot flush the directory of the journal '%s'", journal->path);
    journal->has_durable_name = true;
    return 0;
}
