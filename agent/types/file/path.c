/* Compares one path with what is wished for it. */
#include "base/io.h"
#include "base/log.h"
#include "base/secrets.h"
#include "state/files/claim.h"
#include "sys/accounts.h"
#include "sys/diff.h"
#include "sys/mode.h"
#include "types/file/file.h"
#include "types/params.h"
#include "types/preview.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A path while it is planned. */
typedef struct Planning {
    FilePlan *plan;
    Action action;
    Claim claim;
    int old_fd; /* The file that is there, if content is wished for; else -1. */
} Planning;

static void planning_done(Planning *planning)
{
    fd_close(&planning->old_fd);
}

static void add_change(Run *run, Planning *planning, Change change)
{
    const char *path = planning->action.wish.path;
    change.path = path == planning->plan->path ? NULL : path;
    vec_push(run, &planning->plan->step->changes, change);
}

static void add_difference(Run *run, Planning *planning, const char *property, const char *from,
                           const char *to)
{
    const Step *step = planning->plan->step;
    const char *path = planning->action.wish.path;
    add_change(run, planning,
               (Change){.property = property,
                        .kind = CHANGE_UPDATE,
                        .before = preview_property(run, step, path, property, str_from(from)),
                        .after = preview_property(run, step, path, property, str_from(to))});
}

static ChangeValue kind_value(Run *run, FileKind kind)
{
    return change_value(run, str_from(file_kind_name(kind)));
}

static FileKind wished_kind(const Wish *wish, FileKind found)
{
    static const FileKind kinds[] = {[ENSURE_ABSENT] = FILE_ABSENT,
                                     [ENSURE_FILE] = FILE_REGULAR,
                                     [ENSURE_DIRECTORY] = FILE_DIRECTORY,
                                     [ENSURE_LINK] = FILE_LINK};
    if (wish->ensure == ENSURE_PRESENT)
        return found == FILE_ABSENT ? FILE_REGULAR : found;
    return wish->ensure == ENSURE_UNSET ? found : kinds[wish->ensure];
}

static int look(Run *run, Planning *planning, unsigned flags)
{
    Action *action = &planning->action;
    Writer *writer = planning->plan->step->host->writer;
    action->found_flags = flags;
    fd_close(&planning->old_fd);
    if (action->wish.has_content && planning->plan->replace)
        return writer_open(run, writer, action->wish.path, flags, &action->found, &planning->old_fd);
    return writer_inspect(run, writer, action->wish.path, flags, &action->found);
}

/* A link stands for what it points at only if that is of the kind wished for. Otherwise it is replaced. */
static int find(Run *run, Planning *planning)
{
    Action *action = &planning->action;
    const Wish *wish = &action->wish;
    action->found = (FileState){.path = wish->path};
    if (wish->new_parent)
        return 0;
    TRY(look(run, planning, 0));
    if (action->found.kind != FILE_LINK || !planning->plan->follow || wish->ensure == ENSURE_ABSENT ||
        wish->ensure == ENSURE_LINK)
        return 0;
    TRY(look(run, planning, PATH_FOLLOW));
    FileKind found = action->found.kind;
    return found != FILE_ABSENT && wished_kind(wish, found) == found ? 0 : look(run, planning, 0);
}

/* Users and groups, for plan_account. */
typedef struct AccountKind {
    const char *property;
    ClaimAspect aspect;
    int (*find)(Run *run, const char *name, uint32_t *ret_id);
    const char *(*name)(Run *run, uint32_t id);
} AccountKind;

static const AccountKind user_kind = {"owner", CLAIM_OWNER, accounts_uid, accounts_user_name};
static const AccountKind group_kind = {"group", CLAIM_GROUP, accounts_gid, accounts_group_name};

/* Sets *wanted from `names`, if there are any. `current` is META_KEEP for a file that is yet to be made. */
static int plan_account(Run *run, Planning *planning, const AccountKind *kind, const StrList *names,
                        uint32_t current, uint32_t *wanted)
{
    const char *unborn = NULL;
    FOR_EACH (name, names) {
        uint32_t id = META_KEEP;
        const char *text = str_c(run, *name);
        if (kind->find(run, text, &id) < 0) {
            if (!planning->plan->step->noop)
                return error_place(run, param_pos(planning->plan->step->resource, kind->property));
            /* An earlier step might have made the account. */
            error_take(run);
            unborn = name == names->items ? text : unborn;
        } else if (name == names->items || id == current) {
            *wanted = id;
        }
    }
    if (*wanted != META_KEEP)
        planning->claim.aspects |= kind->aspect;
    if (current != META_KEEP && *wanted != current && (*wanted != META_KEEP || unborn))
        add_difference(run, planning, kind->property, kind->name(run, current),
                       unborn ? unborn : kind->name(run, *wanted));
    return 0;
}

static FileMeta meta_from_source(Run *run, const Planning *planning)
{
    const Resource *resource = planning->plan->step->resource;
    const Action *action = &planning->action;
    FileMeta meta = FILE_META_KEEP;
    if (action->wish.source && !action->wish.source->url &&
        (param_is(run, resource, "source_permissions", "use") ||
         (action->found.kind == FILE_ABSENT &&
          param_is(run, resource, "source_permissions", "use_when_creating")))) {
        const FileMeta *source = &action->wish.source->state.meta;
        if (geteuid() == 0)
            meta = *source;
        meta.mode = mode_apply(str_from(mode_text(run, source->mode)), 0, action->kind == FILE_DIRECTORY);
    }
    return meta;
}

/* Differences are listed only for a file that stays: a new one is simply made right. */
static int plan_meta(Run *run, Planning *planning)
{
    const FilePlan *plan = planning->plan;
    Action *action = &planning->action;
    bool stays = action->found.kind == action->kind;
    FileMeta current = stays ? action->found.meta : FILE_META_KEEP;
    size_t changes_before = plan->step->changes.count;

    action->meta = meta_from_source(run, planning);
    TRY(plan_account(run, planning, &user_kind, &plan->owners, current.uid, &action->meta.uid));
    TRY(plan_account(run, planning, &group_kind, &plan->groups, current.gid, &action->meta.gid));
    bool is_directory = action->kind == FILE_DIRECTORY;
    mode_t start = stays ? current.mode : is_directory ? NEW_DIRECTORY_MODE : NEW_FILE_MODE;
    if (plan->mode.len > 0) {
        /* Clauses never grant set-id bits to a new owner merely because the old one had them. */
        bool changes_hands = plan->step->changes.count > changes_before && !is_directory;
        action->meta.mode = mode_apply(
            plan->mode, changes_hands ? start & ~(mode_t)(S_ISUID | S_ISGID) : start, is_directory);
    }
    if (action->kind == FILE_LINK)
        action->meta.mode = META_KEEP;
    if (action->meta.mode != META_KEEP) {
        planning->claim.aspects |= CLAIM_MODE;
        if (stays && action->meta.mode != current.mode)
            add_difference(run, planning, "mode", mode_text(run, current.mode),
                           mode_text(run, action->meta.mode));
    }
    if (action->deed == DEED_NONE && plan->step->changes.count > changes_before)
        action->deed = DEED_META;
    return 0;
}

static int checksum_value(Run *run, Content content, ChangeValue *ret_value)
{
    const char *checksum;
    TRY(content_checksum(run, content, &checksum));
    *ret_value = change_value(run, str_from(checksum));
    return 0;
}

static int describe_content(Run *run, Planning *planning, const Content *before, Content after)
{
    const FilePlan *plan = planning->plan;
    const char *path = planning->action.wish.path;
    ChangeValue from = change_hidden(HIDING_CHECKSUM), to = from;
    bool hidden = (preview_hidden_parts(run, plan->step->host, path) & HIDDEN_CHECKSUM) ||
                  secrets_found_in(run, after.text);
    if (!hidden &&
        (checksum_value(run, after, &to) < 0 || (before && checksum_value(run, *before, &from) < 0)))
        return error_wrap(run, NO_POS, "cannot compare '%s'", path);
    if (before)
        add_change(run, planning,
                   (Change){.property = "content", .kind = CHANGE_UPDATE, .before = from, .after = to});
    else
        add_change(run, planning,
                   (Change){.property = "ensure",
                            .kind = CHANGE_CREATE_CONTENT,
                            .before = kind_value(run, planning->action.found.kind),
                            .after = kind_value(run, FILE_REGULAR),
                            .detail = to});
    return preview_diff(run, plan->step, path, before, after);
}

static int keep_content(Run *run, Planning *planning)
{
    const Action *action = &planning->action;
    if (planning->old_fd < 0 || !file_is_unwritten(&planning->plan->seen, &action->found))
        return error_set(run, NO_POS, "'%s' changed while it was compared with its source",
                         action->wish.path);
    if (planning->plan->step->host->writer &&
        content_digest(run, content_of_file(planning->old_fd), &planning->claim.digest) < 0)
        return error_wrap(run, NO_POS, "cannot compare '%s'", action->wish.path);
    planning->claim.aspects |= CLAIM_CONTENT;
    return 0;
}

static int plan_content(Run *run, Planning *planning)
{
    Action *action = &planning->action;
    Host *host = planning->plan->step->host;
    if (action->wish.source && action->wish.source->is_in_place)
        return keep_content(run, planning);
    Content after = content_of_text(action->wish.content), before = content_of_file(planning->old_fd);
    AUTO_CLOSE int source_fd = -1;
    if (action->wish.source)
        TRY(file_open_source(run, host, action->wish.source, &after, &source_fd));

    /* This spares the read that would only find the end of a file that is right. */
    if (!after.in_file && after.text.len > 0 && action->found.size == after.text.len)
        before.end = after.text.len;
    int same = planning->old_fd < 0 ? 0 : content_equal(run, before, after);
    if (same < 0 || ((host->writer || !same) && content_digest(run, after, &planning->claim.digest) < 0))
        return error_wrap(run, NO_POS, "cannot compare '%s'", action->wish.path);
    if (planning->plan->replace && !action->wish.is_filtered)
        planning->claim.aspects |= CLAIM_CONTENT;
    if (same)
        return 0;
    if (planning->plan->expected.kind && !action->wish.source)
        TRY(expected_verify(run, host, &planning->plan->expected, after, action->wish.path, "the content"));
    action->deed = DEED_FILE;
    /* Not the files of a whole tree, which need not fit in memory. */
    if (!host->writer && action->wish.path == planning->plan->path) {
        Str text;
        TRY(content_head(run, after, DIFF_SIZE_MAX + 1, &text));
        preview_remember(run, host, action->found.path, text);
    }
    return describe_content(run, planning, planning->old_fd < 0 ? NULL : &before, after);
}

static int plan_target(Run *run, Planning *planning)
{
    Action *action = &planning->action;
    const char *target = action->wish.target;
    if (!target)
        return action->found.kind == FILE_LINK ? 0 : error_set(run, NO_POS, "a link needs a target");
    if (planning->plan->replace)
        planning->claim.aspects |= CLAIM_CONTENT;
    planning->claim.digest = digest_of_text(str_from(target));
    if (action->found.kind == FILE_LINK && strcmp(action->found.target, target) != 0) {
        action->deed = DEED_LINK;
        add_difference(run, planning, "target", action->found.target, target);
    }
    return 0;
}

/* Puppet leaves a directory that it is told to remove without force, and still reports "removed". Failing
 * would stop manifests that work there, so only a YAML step does. */
static int keep_directory(Run *run, Planning *planning)
{
    const Step *step = planning->plan->step;
    Action *action = &planning->action;
    const char *path = action->wish.path;
    if (action->kind != FILE_ABSENT || (step->resource->from_yaml && !action->wish.purged))
        return error_set(run, NO_POS,
                         "'%s' is a directory; set force to true to remove it and all that is in it", path);
    log_write(run, action->wish.purged ? LOG_AT_INFO : LOG_AT_WARNING,
              "%s: not removing the directory '%s'; set force to true for that", step->path, path);
    action->kind = FILE_DIRECTORY;
    return 0;
}

static void plan_kind(Run *run, Planning *planning)
{
    static const Deed deeds[] = {[FILE_ABSENT] = DEED_REMOVE,
                                 [FILE_REGULAR] = DEED_FILE,
                                 [FILE_DIRECTORY] = DEED_DIRECTORY,
                                 [FILE_LINK] = DEED_LINK};
    Action *action = &planning->action;
    action->deed = deeds[action->kind];
    if (action->kind == FILE_REGULAR && action->wish.has_content)
        return;
    if (action->kind == FILE_ABSENT)
        add_change(run, planning, change_removal(kind_value(run, action->found.kind)));
    else if (action->found.kind == FILE_ABSENT)
        add_change(run, planning, change_creation(kind_value(run, action->kind)));
    else
        add_difference(run, planning, "ensure", file_kind_name(action->found.kind),
                       file_kind_name(action->kind));
}

static void add_claim(Run *run, Planning *planning)
{
    const Action *action = &planning->action;
    Ensure ensure = action->wish.ensure;
    /* With no `ensure`, a file may come and go. */
    if (action->wish.purged || (ensure == ENSURE_UNSET && action->kind == FILE_ABSENT))
        return;
    Claim *claim = NEW(run, Claim);
    *claim = planning->claim;
    claim->path = action->wish.path;
    claim->real_path = action->found.path;
    claim->path_flags = action->found_flags;
    claim->kind = action->kind;
    claim->meta = action->meta;
    if (ensure == ENSURE_UNSET)
        claim->aspects |= CLAIM_OPTIONAL;
    else if ((claim->aspects & CLAIM_CONTENT) || (planning->plan->replace && ensure != ENSURE_PRESENT))
        claim->aspects |= CLAIM_KIND;
    vec_push(run, &planning->plan->step->claims, claim);
}

/* Puppet goes on, and reports success. */
static int keep_other_kind(Run *run, const Planning *planning)
{
    const Step *step = planning->plan->step;
    const char *path = planning->action.wish.path, *kind = file_kind_name(planning->action.found.kind);
    if (step->resource->from_yaml)
        return error_set(run, NO_POS,
                         "'%s' is a %s, which cannot take the content; set ensure to file to replace it",
                         path, kind);
    log_warning(run, "%s: '%s' is a %s, so with ensure => present its content is not managed", step->path,
                path, kind);
    return 0;
}

static int plan_path(Run *run, Planning *planning)
{
    const FilePlan *plan = planning->plan;
    Action *action = &planning->action;
    TRY(find(run, planning));
    if (action->wish.source)
        preview_note_copy(run, plan->step->host, action->wish.source->state.path, action->wish.path);
    preview_note_file(run, plan->step->host, plan->step->resource, action->found.path);
    FileKind found = action->found.kind;
    bool kept = found != FILE_ABSENT && !plan->replace;
    action->kind = kept ? found : wished_kind(&action->wish, found);
    if (action->kind != found) {
        if (found == FILE_DIRECTORY && !plan->force)
            return keep_directory(run, planning);
        if (found == FILE_DEVICE)
            return error_set(run, NO_POS, "will not remove the device '%s'", action->wish.path);
        plan_kind(run, planning);
    }

    if (!kept && action->wish.has_content && action->kind == FILE_REGULAR)
        TRY(plan_content(run, planning));
    else if (!kept && action->wish.has_content && action->wish.ensure == ENSURE_PRESENT)
        TRY(keep_other_kind(run, planning));
    if (!kept && action->wish.ensure == ENSURE_LINK)
        TRY(plan_target(run, planning));
    if (action->kind != FILE_ABSENT)
        TRY(plan_meta(run, planning));
    add_claim(run, planning);
    return 0;
}

int file_plan_path(Run *run, FilePlan *plan, const Wish *wish, Action *ret_action)
{
    CLEANUP(planning_done) Planning planning = {.plan = plan, .action.wish = *wish, .old_fd = -1};
    TRY(plan_path(run, &planning));
    if (planning.action.deed != DEED_NONE)
        vec_push(run, &plan->actions, planning.action);
    *ret_action = planning.action;
    return 0;
}
