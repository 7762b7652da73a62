#include "apply/undo/restore.h"

#include "base/io.h"
#include "base/log.h"
#include "base/path.h"
#include "state/files/ledger.h"
#include "sys/batch.h"
#include "sys/diff.h"
#include "sys/xattrs.h"

#include <string.h>

/* Planning. */

static void hinder(Restoration *file, Hindrance hindrance, const char *reason)
{
    file->hindrance = hindrance;
    file->reason = reason;
}

static bool needs_content(const Restoration *file)
{
    return file->saved ? !version_same_content(&file->now, &file->wanted)
                       : file->now.kind != file->wanted.kind;
}

static int check_saved(Run *run, Restoration *file)
{
    FileKind kind = file->wanted.kind;
    if (kind == FILE_ABSENT || !needs_content(file))
        return 0;
    Digest digest;
    if (!file->saved) {
        hinder(file, HINDRANCE_LOST, "it is gone or replaced, and the run changed only its owner or mode");
    } else if (kind != FILE_REGULAR && kind != FILE_DIRECTORY && kind != FILE_LINK) {
        hinder(file, HINDRANCE_LOST, text_format(run, "a %s cannot be made again", file_kind_name(kind)));
    } else if (file->saved->flags & RECORD_UNSAVED) {
        hinder(file, HINDRANCE_LOST,
               file->saved->flags & RECORD_FREES_SPACE
                   ? "it was removed, and was too large for the room that the journal has for removed files, "
                     "or unreadable"
                   : "its old content was too large for the journal, or unreadable");
    } else if (kind == FILE_REGULAR) {
        TRY(content_digest(run, file->saved->content, &digest));
        if (!digest_equal(&digest, &file->wanted.digest))
            hinder(file, HINDRANCE_LOST, "its old content in the journal is damaged");
    }
    return 0;
}

/* Whoever was given a program may have rewritten it, and that one must not get the old one's powers. */
static bool would_gain_privilege(const Restoration *file)
{
    const JournalChange *first = &file->history->items[0];
    return first->flags & RECORD_PRIVILEGED && !file->saved &&
           !version_same_content(&first->before, &file->now);
}

/* The saved content has only what another program wrote before it was saved. */
static bool would_drop_foreign_write(const Restoration *file)
{
    FOR_EACH (change, file->history)
        if (change->flags & RECORD_KEEPS_FOREIGN && change != file->saved)
            return needs_content(file);
    return false;
}

/* `parent` is the same for its directory, if the run changed that too. */
static int examine(Run *run, Restoration *file, const Restoration *parent)
{
    file->wanted = file->history->items[0].before;
    for (size_t i = file->history->count; i-- > 0;)
        if (file->history->items[i].flags & RECORD_REPLACES)
            file->saved = &file->history->items[i];
    if (file->saved)
        file->wanted.digest = file->saved->before.digest;

    /* Where a link has taken the place of its directory, the path leads to some other file. */
    FileState state = {.path = file->path};
    if ((!parent || parent->now.kind == FILE_DIRECTORY) &&
        version_observe(run, file->path, &file->now, &state) < 0) {
        hinder(file, HINDRANCE_LOST, error_message(run, error_take(run)).ptr);
        return 0;
    }
    if (strcmp(state.path, file->path) != 0)
        hinder(file, HINDRANCE_LOST, text_format(run, "a link above it now leads to '%s'", state.path));
    else if (!parent && file->wanted.kind != FILE_ABSENT &&
             !io_is_directory(str_c(run, path_parent(str_from(file->path)))))
        hinder(file, HINDRANCE_LOST, "its directory is gone");
    else if (!file_history_explains(file->history, &file->now, true) || would_gain_privilege(file))
        hinder(file, HINDRANCE_CHANGED, "it has changed since the run");
    else if (would_drop_foreign_write(file))
        hinder(file, HINDRANCE_CHANGED,
               "it has changed since the run first edited it: another program wrote to it");
    return file->hindrance == HINDRANCE_LOST ? 0 : check_saved(run, file);
}

static bool is_as_before(const Restoration *file)
{
    return file->hindrance != HINDRANCE_LOST && !needs_content(file) &&
           version_same_meta(&file->now, &file->wanted);
}

/* A directory goes only if all that is in it does. What is in it has been decided on. */
static int check_emptied(Run *run, Restoration *directory, const Map *by_path)
{
    StrList names;
    TRY(writer_list(run, NULL, directory->path, 0, &names));
    FOR_EACH (name, &names) {
        const Restoration *inside = map_get(by_path, str_from(path_join(run, directory->path, name->ptr)));
        if (inside && inside->chosen && inside->wanted.kind == FILE_ABSENT)
            continue;
        const char *reason = text_format(run, "it holds '%s', which is not removed", name->ptr);
        if (directory->wanted.kind == FILE_ABSENT)
            hinder(directory, HINDRANCE_NOT_EMPTY, reason);
        else
            hinder(directory, HINDRANCE_CHANGED, reason);
        break;
    }
    return 0;
}

/* A step of these types changes nothing, or nothing but the files that the journal has. */
static bool is_undone(Run *run, const JournalStep *step, const Map *writing_steps)
{
    Str type = str_lower(run, str_from(step->type));
    return str_is(type, "notify") || str_is(type, "anchor") ||
           (map_has(writing_steps, str_from(step->author.step)) && !str_is(type, "mount"));
}

static void sort_out_steps(Run *run, const Journal *journal, RestorePlan *plan)
{
    Map writing_steps = {0}, listed = {0};
    FOR_EACH (entry, &journal->files)
        FOR_EACH (change, (const FileHistory *)entry->value)
            map_set(run, &writing_steps, str_from(change->author.step), change);
    FOR_EACH (step, &journal->steps) {
        if (!is_undone(run, step, &writing_steps) && !map_has(&listed, str_from(step->author.step)))
            vec_push(run, &plan->not_undone, *step);
        if (step->flags & RECORD_WAS_RIGHT && strcmp(step->type, "Service") == 0)
            vec_push(run, &plan->restarted, str_from(step->author.step));
        if (step->flags & RECORD_NOTIFIED && !str_list_has(&plan->notified, str_from(step->author.step)))
            vec_push(run, &plan->notified, str_from(step->author.step));
        map_set(run, &listed, str_from(step->author.step), step);
    }
}

/* The files that a journal lacks have no names, so it stands in for them. */
static Restoration unrecorded_files(Run *run, const Journal *journal)
{
    return (Restoration){.path = journal->path,
                         .history = NEW(run, FileHistory),
                         .now.kind = FILE_REGULAR,
                         .wanted.kind = FILE_REGULAR,
                         .hindrance = HINDRANCE_LOST,
                         .reason = "the run removed files that this journal had no room to record"};
}

int restore_plan(Run *run, const Journal *journal, bool force, RestorePlan *ret_plan)
{
    StrList paths = {0};
    FOR_EACH (entry, &journal->files)
        vec_push(run, &paths, entry->key);
    str_list_sort(&paths);
    Restoration *files = NEW_ARRAY(run, Restoration, paths.count);
    Map by_path = {0};
    for (size_t i = 0; i < paths.count; i++) {
        files[i] =
            (Restoration){.path = paths.items[i].ptr, .history = map_get(&journal->files, paths.items[i])};
        TRY(examine(run, &files[i], map_get(&by_path, path_parent(paths.items[i]))));
        map_set(run, &by_path, paths.items[i], &files[i]);
    }
    for (size_t i = paths.count; i-- > 0;) {
        Restoration *file = &files[i];
        if (file->now.kind == FILE_DIRECTORY && file->wanted.kind != FILE_DIRECTORY &&
            file->hindrance != HINDRANCE_LOST)
            TRY(check_emptied(run, file, &by_path));
        file->chosen = file->hindrance == HINDRANCE_NONE || (force && file->hindrance == HINDRANCE_CHANGED);
    }

    RestorePlan plan = {0};
    for (size_t i = 0; i < paths.count; i++) {
        if (!is_as_before(&files[i]))
            vec_push(run, &plan.files, files[i]);
        else
            FOR_EACH (change, files[i].history)
                vec_push(run, &plan.steps_undone_before, str_from(change->author.step));
    }
    if (journal->incomplete)
        vec_push(run, &plan.files, unrecorded_files(run, journal));
    sort_out_steps(run, journal, &plan);
    *ret_plan = plan;
    return 0;
}

/* Applying. Each file is a part of the batch, so that one failure holds back no other. */

static Author author_of(UNUSED Run *run, void *owner, UNUSED const char *path)
{
    const Restoration *file = owner;
    Author author = file->history->items[0].author;
    author.hides_diffs = file->hindrance != HINDRANCE_NONE;
    FOR_EACH (change, file->history)
        author.hides_diffs |= change->author.hides_diffs;
    return author;
}

static void fail_file(Run *run, Restoration *file, const Error *error)
{
    file->failed = true;
    file->reason = error_message(run, error).ptr;
}

static int remove_unwanted(Run *run, Writer *writer, const Restoration *file)
{
    bool unwanted = file->wanted.kind == FILE_ABSENT && file->now.kind != FILE_ABSENT;
    return unwanted ? writer_remove(run, writer, file->path) : 0;
}

static int put_back(Run *run, Writer *writer, const Restoration *file)
{
    const Version *wanted = &file->wanted;
    if (wanted->kind == FILE_ABSENT)
        return 0;
    /* A link above it is still there if its directory could not be restored. */
    FileState state;
    TRY(writer_inspect(run, writer, file->path, 0, &state));
    if (strcmp(state.path, file->path) != 0)
        return error_set(run, NO_POS, "a link above '%s' leads to '%s'", file->path, state.path);
    /* As the run first found them: a change of owner takes the capabilities away. */
    const Str *xattrs = &file->history->items[0].xattrs;
    if (!needs_content(file))
        return writer_restore_meta(run, writer, file->path, wanted->meta, xattrs_capabilities(*xattrs));
    if (wanted->kind == FILE_DIRECTORY)
        return writer_force_directory(run, writer, file->path, wanted->meta, xattrs);
    bool force = file->now.kind == FILE_DIRECTORY;
    if (wanted->kind == FILE_LINK)
        return (force ? writer_force_link : writer_put_link)(run, writer, file->path, wanted->target,
                                                             wanted->meta);
    return writer_put_file(
        run, writer, file->path,
        &(NewFile){.content = file->saved->content, .meta = wanted->meta, .xattrs = xattrs, .force = force});
}

static void stage_step(Run *run, Batch *batch, BatchPart *part, Restoration *file,
                       int (*step)(Run *, Writer *, const Restoration *))
{
    batch_select(batch, part);
    if (file->chosen && !file->failed && step(run, batch->writer, file) < 0)
        fail_file(run, file, error_take(run));
}

void restore_apply(Run *run, RestorePlan *plan, const Config *config, Tracker *tracker)
{
    Batch batch = {.writer = writer_new(run, config->paths.state)};
    /* On a full disk, removing what the run made and restoring nothing else would be half a rollback. */
    writer_journal_removals_in_full(batch.writer);
    tracker_observe(tracker, batch.writer, author_of, true);
    Restoration *files = plan->files.items;
    BatchPart **parts = NEW_ARRAY(run, BatchPart *, plan->files.count);
    for (size_t i = plan->files.count; i-- > 0;) {
        parts[i] = batch_add_part(run, &batch, &files[i]);
        stage_step(run, &batch, parts[i], &files[i], remove_unwanted);
    }
    for (size_t i = 0; i < plan->files.count; i++)
        stage_step(run, &batch, parts[i], &files[i], put_back);
    batch_land(run, &batch);
    for (size_t i = 0; i < plan->files.count; i++)
        if (batch_result(parts[i]).fate == PART_LOST)
            fail_file(run, &files[i], batch_result(parts[i]).error);
    writer_close(batch.writer);
}

/* A service is not restarted on a mixture of old and new files. */
int restore_check_complete(Run *run, const RestorePlan *plan)
{
    FOR_EACH (file, &plan->files)
        if (file->failed)
            return error_set(run, NO_POS, "not all files were restored, and nothing was refreshed: %s",
                             file->reason);
    return 0;
}

/* Telling. */

static StrList chosen_authors(Run *run, const RestorePlan *plan, bool classes)
{
    Map seen = {0};
    FOR_EACH (file, &plan->files)
        for (size_t i = 0; file->chosen && i < file->history->count; i++) {
            const Author *author = &file->history->items[i].author;
            map_set(run, &seen, str_from(classes ? author->class_name : author->step), author);
        }
    StrList names = {0};
    FOR_EACH (entry, &seen)
        vec_push(run, &names, entry->key);
    return names;
}

StrList restore_steps(Run *run, const RestorePlan *plan)
{
    return chosen_authors(run, plan, false);
}

int restore_classes(Run *run, State *state, const RestorePlan *plan, StrList *ret_classes)
{
    StrList classes = chosen_authors(run, plan, true);
    FOR_EACH (file, &plan->files) {
        LedgerClaims claims = {0};
        if (file->chosen)
            TRY(ledger_claims_on(run, state, file->path, &claims));
        Map steps = {0};
        FOR_EACH (change, file->history)
            map_set(run, &steps, str_from(change->author.step), NULL);
        FOR_EACH (stored, &claims)
            if (map_has(&steps, str_from(stored->step)) &&
                !str_list_has(&classes, str_from(stored->class_name)))
                vec_push(run, &classes, str_from(stored->class_name));
    }
    *ret_classes = classes;
    return 0;
}

const char *restore_summary(Run *run, const Restoration *file)
{
    const Version *now = &file->now, *wanted = &file->wanted;
    if (wanted->kind == FILE_ABSENT)
        return "absence";
    if (now->kind != wanted->kind)
        return file_kind_name(wanted->kind);
    StrList parts = {0};
    if (needs_content(file))
        vec_push(run, &parts, wanted->kind == FILE_LINK ? STR("target") : STR("content"));
    if (now->meta.uid != wanted->meta.uid)
        vec_push(run, &parts, STR("owner"));
    if (now->meta.gid != wanted->meta.gid)
        vec_push(run, &parts, STR("group"));
    if (now->meta.mode != wanted->meta.mode)
        vec_push(run, &parts, STR("mode"));
    return str_c(run, str_join(run, &parts, STR(", ")));
}

int restore_diff(Run *run, const Restoration *file, Str *ret_diff)
{
    *ret_diff = (Str){0};
    if (!file->chosen || !needs_content(file) ||
        (file->wanted.kind != FILE_REGULAR && file->now.kind != FILE_REGULAR))
        return 0;
    /* This process does not know the run's secrets, nor those of whatever wrote the file since. */
    if (author_of(run, (void *)file, NULL).hides_diffs) {
        *ret_diff = STR("[diff redacted]\n");
        return 0;
    }
    Str now = {0}, wanted = {0};
    FileState state;
    AUTO_CLOSE int fd = -1;
    if (file->now.kind == FILE_REGULAR)
        TRY(writer_open(run, NULL, file->path, 0, &state, &fd));
    if (fd >= 0)
        TRY(content_head(run, content_of_file(fd), DIFF_SIZE_MAX + 1, &now));
    bool stays = file->wanted.kind == FILE_REGULAR;
    if (stays)
        TRY(content_head(run, file->saved->content, DIFF_SIZE_MAX + 1, &wanted));
    *ret_diff =
        diff_unified(run, fd >= 0 ? file->path : "/dev/null", now, stays ? file->path : "/dev/null", wanted);
    return 0;
}

int restore_narrate(Run *run, const RestorePlan *plan, bool dry_run)
{
    FOR_EACH (file, &plan->files) {
        if (!file->chosen || file->failed) {
            log_write(run, file->failed ? LOG_AT_ERROR : LOG_AT_WARNING, "%s: not restored: %s", file->path,
                      file->reason);
            continue;
        }
        Str line = file->wanted.kind == FILE_ABSENT
                       ? str_format(run, "%s: %s", file->path, dry_run ? "would be removed" : "removed")
                       : str_format(run, "%s: %s %s", file->path, restore_summary(run, file),
                                    dry_run ? "would be restored" : "restored");
        Str diff = {0};
        if (dry_run)
            TRY(restore_diff(run, file, &diff));
        if (diff.len > 0)
            log_diff(run, line, diff);
        else
            log_text(run, LOG_AT_NOTICE, line);
    }
    FOR_EACH (step, &plan->not_undone)
        log_notice(run, "%s: cannot be undone", step->author.step);
    return 0;
}
