/* Finding and reading journals. journal_write.c says how a journal works. */
#include "state/files/journal.h"
#include "base/io.h"
#include "base/path.h"
#include "base/secrets.h"
#include "state/files/journal_format.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int compare_numbers(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

RunNumbers journal_numbers_among(Run *run, const StrList *names)
{
    RunNumbers numbers = {0};
    int64_t number;
    FOR_EACH (name, names)
        if (str_to_int(*name, 10, &number))
            vec_push(run, &numbers, number);
    if (numbers.count > 1)
        qsort(numbers.items, numbers.count, sizeof number, compare_numbers);
    return numbers;
}

int journal_list(Run *run, const Config *config, RunNumbers *ret_numbers)
{
    StrList names;
    TRY(io_list_directory(run, AT_FDCWD, journal_directory(run, config), &names));
    *ret_numbers = journal_numbers_among(run, &names);
    return 0;
}

uint64_t journal_size(Run *run, const Config *config, int64_t number)
{
    struct stat status;
    return lstat(journal_path(run, config, number), &status) < 0 ? 0 : (uint64_t)status.st_size;
}

typedef struct Reading {
    int fd, bin_fd;
    size_t offset, size, bin_size;
    RecordHead head;
    Str fields[FIELD_COUNT];
    Content content;
} Reading;

static Content part_of(const Reading *reading, size_t start, size_t size)
{
    return (Content){.in_file = true, .fd = reading->fd, .start = start, .end = start + size};
}

/* Content that the bin no longer has counts as never saved. */
static int find_in_bin(Run *run, Reading *reading)
{
    BinSpan span = {.start = UINT64_MAX};
    Str bytes;
    TRY(content_head(run, reading->content, sizeof span, &bytes));
    if (bytes.len == sizeof span)
        memcpy(&span, bytes.ptr, sizeof span);
    if (reading->bin_fd < 0 || span.start > reading->bin_size || span.size > reading->bin_size - span.start)
        reading->head.flags |= RECORD_UNSAVED;
    else
        reading->content = (Content){
            .in_file = true, .fd = reading->bin_fd, .start = span.start, .end = span.start + span.size};
    return 0;
}

/* 1, or 0 at the end of the whole records. */
static int read_record(Run *run, Reading *reading)
{
    RecordHead *head = &reading->head;
    ssize_t count = pread(reading->fd, head, sizeof *head, (off_t)reading->offset);
    if (count < 0)
        return error_errno(run, errno, "cannot read");
    if ((size_t)count < sizeof *head || head->magic != JOURNAL_MAGIC)
        return 0;
    size_t size = sizeof *head;
    for (size_t i = 0; i < FIELD_COUNT; i++)
        size += head->field_sizes[i];
    if (size > JOURNAL_FIELDS_SIZE_MAX || head->content_size > reading->size ||
        head->before.kind > FILE_DEVICE || head->after.kind > FILE_DEVICE)
        return 0;

    Str record;
    TRY(content_head(run, part_of(reading, reading->offset, size), size, &record));
    Digest check = digest_of_text(str_skip(record, sizeof check));
    if (!digest_equal(&check, &head->check))
        return 0;
    record = str_skip(record, sizeof *head);
    for (size_t i = 0; i < FIELD_COUNT; i++) {
        reading->fields[i] = str_copy(run, str_slice(record, 0, head->field_sizes[i]));
        record = str_skip(record, head->field_sizes[i]);
    }
    reading->content = part_of(reading, reading->offset + size, head->content_size);
    reading->offset = reading->content.end;
    if (head->flags & RECORD_IN_BIN)
        TRY(find_in_bin(run, reading));
    return 1;
}

static Version unpack(const PackedVersion *packed, Str target)
{
    return (Version){.kind = packed->kind,
                     .meta = {packed->uid, packed->gid, packed->mode},
                     .digest = packed->digest,
                     .target = target.ptr};
}

static void keep_record(Run *run, const Reading *reading, Journal *journal)
{
    const RecordHead *head = &reading->head;
    const Str *fields = reading->fields;
    Str subject = fields[FIELD_SUBJECT];
    Author author = {.step = fields[FIELD_STEP].ptr,
                     .class_name = fields[FIELD_CLASS].ptr,
                     .hides_diffs = head->flags & RECORD_SECRET};
    if (head->flags & RECORD_SECRET_PATH)
        secrets_add(run, subject);
    if (head->type == RECORD_DESCRIPTION) {
        journal->description = subject;
    } else if (head->type == RECORD_STEP) {
        vec_push(run, &journal->steps,
                 (JournalStep){.author = author, .type = subject.ptr, .flags = head->flags});
    } else {
        if (!map_has(&journal->files, subject))
            map_set(run, &journal->files, subject, NEW(run, FileHistory));
        FileHistory *history = map_get(&journal->files, subject);
        for (bool drops = head->flags & RECORD_SUPERSEDES; drops && history->count > 0;)
            drops = history->items[--history->count].flags & RECORD_JOINS;
        vec_push(run, history,
                 (JournalChange){.path = subject.ptr,
                                 .author = author,
                                 .flags = head->flags,
                                 .before = unpack(&head->before, fields[FIELD_OLD_TARGET]),
                                 .after = unpack(&head->after, fields[FIELD_NEW_TARGET]),
                                 .xattrs = fields[FIELD_XATTRS],
                                 .content = reading->content});
    }
}

static void close_reading(void *reading)
{
    fd_close(&((Reading *)reading)->fd);
    fd_close(&((Reading *)reading)->bin_fd);
}

static int open_bin(Run *run, Reading *reading, const char *path)
{
    struct stat status;
    reading->bin_fd = open(path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    if (reading->bin_fd < 0 || fstat(reading->bin_fd, &status) < 0)
        return errno == ENOENT ? 0 : error_errno(run, errno, "cannot read '%s'", path);
    reading->bin_size = (size_t)status.st_size;
    return 0;
}

int journal_read(Run *run, const Config *config, int64_t number, Journal *ret_journal)
{
    const char *path = journal_path(run, config, number);
    Reading *reading = NEW(run, Reading);
    reading->bin_fd = -1;
    reading->fd = open(path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    run_defer(run, close_reading, reading);
    struct stat status;
    if (reading->fd < 0 || fstat(reading->fd, &status) < 0)
        return errno == ENOENT ? 0 : error_errno(run, errno, "cannot read the journal '%s'", path);
    reading->size = (size_t)status.st_size;
    TRY(open_bin(run, reading, journal_bin_path(run, config, number)));

    Journal journal = {.number = number, .path = path, .incomplete = status.st_mode & JOURNAL_INCOMPLETE_BIT};
    int found;
    while ((found = read_record(run, reading)) > 0)
        keep_record(run, reading, &journal);
    if (found < 0)
        return error_wrap(run, NO_POS, "cannot read the journal '%s'", path);
    journal.cut_short = reading->offset != reading->size;
    *ret_journal = journal;
    return 1;
}

int version_observe(Run *run, const char *path, Version *ret_version, FileState *ret_state)
{
    FileState state;
    AUTO_CLOSE int fd = -1;
    TRY(writer_open(run, NULL, path, 0, &state, &fd));
    Version version = {.kind = state.kind, .meta = state.meta, .target = state.target};
    if (fd >= 0 && content_digest(run, content_of_file(fd), &version.digest) < 0)
        return error_wrap(run, NO_POS, "cannot check '%s'", path);
    *ret_version = version;
    *ret_state = state;
    return 0;
}

bool version_same_content(const Version *a, const Version *b)
{
    if (a->kind != b->kind)
        return false;
    if (a->kind == FILE_LINK)
        return strcmp(a->target, b->target) == 0;
    return a->kind != FILE_REGULAR || digest_equal(&a->digest, &b->digest);
}

bool version_same_meta(const Version *a, const Version *b)
{
    return a->kind == b->kind &&
           (a->kind == FILE_ABSENT ||
            (a->meta.uid == b->meta.uid && a->meta.gid == b->meta.gid && a->meta.mode == b->meta.mode));
}

/* A new owner takes three calls, and a kill can come between them. */
static bool is_midway(const JournalChange *change, const Version *now)
{
    Version early = change->before, late = change->after;
    early.meta.mode = late.meta.mode = writer_interim_mode(early.meta.mode, late.meta.mode);
    return !(change->flags & RECORD_REPLACES) &&
           (early.meta.uid != late.meta.uid || early.meta.gid != late.meta.gid) &&
           (version_same_meta(&early, now) || version_same_meta(&late, now));
}

bool file_history_explains(const FileHistory *history, const Version *now, bool or_before)
{
    bool replaced = false, content = false, meta = false;
    FOR_EACH (change, history) {
        meta |= version_same_meta(&change->after, now) || is_midway(change, now) ||
                (or_before && version_same_meta(&change->before, now));
        if (change->flags & RECORD_REPLACES) {
            replaced = true;
            content |= version_same_content(&change->after, now) ||
                       (or_before && version_same_content(&change->before, now));
        }
    }
    return meta && (content || !replaced);
}
