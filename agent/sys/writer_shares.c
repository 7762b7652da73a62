/* How edits share a staged file.
 *
 * The temporary file has the first edit alone. It is stale once another joins, and is made again when the
 * batch lands: from the draft if all is as it was, and else by making each edit that is left again, in order.
 * A step that found the draft right has a share too, since it may be right only by an edit that is lost.
 *
 * What must stay true:
 *   - The file has no edit of a part that was lost or held back before it landed.
 *   - Only the change that was staged last is joined, so no edit lands before an earlier step's change.
 *   - Nothing joins once another program is known to have changed the file. What the status does not show is
 *     found by writer_edit.c, which compares the text. */
#include "sys/draft/seen_file.h"
#include "sys/shared_edit.h"
#include "sys/writer_private.h"

#include <errno.h>

typedef struct Share {
    BatchPart *part;
    Revision revision;
    bool is_dropped;
} Share;

struct Shares {
    SharedEdit edit; /* First, so that it leads here. */
    const Staged *staged;
    Basis basis;
    const char *given_path;
    VEC(Share) list;
    bool is_stale;     /* The temporary file is not what the shares make. */
    bool has_diverged; /* Nor is the draft. */
};

/* Joining. */

static Staged *last_staged(const Writer *writer)
{
    return writer && writer->staged.count ? writer->staged.items[writer->staged.count - 1] : NULL;
}

void shared_edit_offer(Run *run, Writer *writer, const char *given_path, const char *path, const Basis *basis,
                       Draft *draft, Revision revision)
{
    Staged *staged = last_staged(writer);
    if (!staged || !staged->edit || strcmp(staged->change.after.path, path) != 0)
        return;
    Shares *shares = staged->shares = NEW(run, Shares);
    *shares = (Shares){.edit = {.draft = draft, .state = staged->change.after, .is_redone = basis->redo},
                       .staged = staged,
                       .basis = *basis,
                       .given_path = given_path};
    vec_push(run, &shares->list, (Share){.part = staged->part, .revision = revision});
}

static bool leads_to_basis(const Staged *staged, const char *path)
{
    struct stat status;
    if (stat(path, &status) < 0)
        return errno == ENOENT && staged->place.state.kind == FILE_ABSENT;
    return staged->place.state.kind == FILE_REGULAR && status_is_same(&status, &staged->place.status);
}

const SharedEdit *shared_edit_find(Writer *writer, const char *path)
{
    const Staged *staged = last_staged(writer);
    Shares *shares = staged ? staged->shares : NULL;
    if (!shares || (strcmp(path, shares->given_path) != 0 && strcmp(path, shares->edit.state.path) != 0))
        return NULL;
    if (writer->why_only_removals || writer_part(writer)->result.fate != PART_LANDED ||
        !leads_to_basis(staged, path))
        return NULL;
    shares->edit.state.size = shares->edit.draft->size;
    return &shares->edit;
}

void shared_edit_join(Run *run, Writer *writer, const SharedEdit *edit, Revision revision)
{
    Shares *shares = (Shares *)edit;
    vec_push(run, &shares->list, (Share){.part = writer_part(writer), .revision = revision});
    shares->is_stale |= !revision.only_looks;
}

/* Landing. */

bool shares_are_several(const Staged *staged)
{
    return staged->shares && staged->shares->list.count > 1;
}

bool shares_are_stale(const Staged *staged)
{
    return staged->shares && staged->shares->is_stale;
}

static bool is_editor(const Share *share)
{
    return !share->is_dropped && !share->revision.only_looks;
}

BatchPart *shares_next_editor(const Staged *staged, size_t *cursor)
{
    if (!shares_are_several(staged))
        return (*cursor)++ == 0 ? staged->part : NULL;
    while (*cursor < staged->shares->list.count) {
        const Share *share = &staged->shares->list.items[(*cursor)++];
        if (is_editor(share))
            return share->part;
    }
    return NULL;
}

static void drop_if_lost(Shares *shares, Share *share)
{
    if (share->part->result.fate == PART_LANDED)
        return;
    if (is_editor(share))
        shares->is_stale = shares->has_diverged = true;
    share->is_dropped = true;
}

/* The change goes by the name of its first editor. False if none is left. */
static bool choose_owner(Staged *staged)
{
    BatchPart *first = shares_next_editor(staged, &(size_t){0});
    if (first) {
        staged->part = first;
        staged->change.owner = first->owner;
    }
    return first != NULL;
}

/* 1 if it has changed the draft. */
static int make_share(Run *run, const Shares *shares, const Share *share, Draft *draft, bool exists)
{
    int changed = share->revision.make(run, share->revision.context, draft, exists);
    if (changed == 0 || !share->revision.only_looks)
        return changed;
    if (changed > 0)
        error_set(run, NO_POS, "it is no longer as declared");
    return error_wrap(run, NO_POS,
                      "an earlier edit of '%s' did not land, or another program changed it meanwhile",
                      shares->edit.state.path);
}

/* Once the file has landed, its edits stay, and none can fail alone. */
static int make_all(Run *run, Shares *shares, Draft *draft, bool exists, bool has_landed)
{
    FOR_EACH (share, &shares->list) {
        if (!has_landed)
            drop_if_lost(shares, share);
        if (share->is_dropped || (has_landed && share->revision.only_looks))
            continue;
        int changed = make_share(run, shares, share, draft, exists);
        exists |= changed > 0;
        if (changed >= 0)
            continue;
        if (has_landed)
            return -1;
        if (is_editor(share))
            error_wrap(run, NO_POS, "cannot edit '%s' again after %s", shares->edit.state.path,
                       shares->staged->change.keeps_foreign ? "another program changed it"
                                                            : "an earlier edit did not land");
        share->is_dropped = true;
        batch_lose_part(run, share->part, error_take(run));
    }
    return 0;
}

int shares_compose(Run *run, Staged *staged, const Basis *unedited, bool has_landed, Str *ret_text)
{
    Shares *shares = staged->shares;
    Draft *draft = shares->edit.draft;
    shares->has_diverged |=
        unedited->exists != shares->basis.exists || !str_equal(unedited->text, shares->basis.text);
    if (shares->has_diverged) {
        shares->basis = *unedited;
        draft = draft_new(run, unedited->text);
        TRY(make_all(run, shares, draft, unedited->exists, has_landed));
    }
    if (!choose_owner(staged))
        return error_set(run, NO_POS, "none of its edits could be made");
    shares->is_stale = false;
    *ret_text = draft_text(draft);
    return 0;
}

void shares_lose(Run *run, Staged *staged, const Error *error)
{
    Shares *shares = staged->shares;
    FOR_EACH (share, &shares->list)
        if (is_editor(share))
            batch_lose_part(run, share->part, error);
    (void)make_all(run, shares, draft_new(run, shares->basis.text), shares->basis.exists, false);
}

bool shares_are_live(Run *run, Staged *staged)
{
    FOR_EACH (share, &staged->shares->list)
        drop_if_lost(staged->shares, share);
    if (choose_owner(staged))
        return true;
    shares_lose(run, staged, NULL);
    return false;
}
