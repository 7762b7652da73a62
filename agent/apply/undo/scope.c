#include "apply/undo/scope.h"
#include "apply/undo/rollback.h"
#include "site/store.h"
#include "state/requests/owed_classes.h"

#include <inttypes.h>

/* A refusal names so many files, and counts the rest. */
#define NAMED_FILES_MAX 5

/* The requests. */

static bool moves_site(const RestorePoint *point)
{
    return point->site && !str_is(str_from(point->earlier_site), point->site);
}

/* Whether it ran on a site that is to go, or has asked anew for a class. */
static bool lies_on_top(const UndoScope *scope, const Map *classes, const StrList *names)
{
    FOR_EACH (name, names)
        if (map_has(classes, *name))
            return true;
    return scope->moves_site;
}

static bool is_in_effect(const RestorePoint *point)
{
    return point->stage != RESTORE_WAITING && point->stage != RESTORE_UNDONE;
}

static bool replaces(Run *run, const Config *config, const RestorePoint *later, const RestorePoint *earlier)
{
    if (earlier->site)
        return moves_site(later);
    StrList names = owed_names(run, config, &earlier->classes, NULL),
            later_names = owed_names(run, config, &later->classes, NULL);
    FOR_EACH (name, &names)
        if (!str_list_has(&later_names, *name))
            return false;
    return true;
}

/* A config may be sent again after another has replaced it. Its rollback then goes back to that other one.
 * Gives the index of the first point that counts. */
static size_t find_last_stay(Run *run, const Config *config, const RestorePoints *all,
                             const StrList *subjects)
{
    size_t first = 0;
    const RestorePoint *subject = NULL;
    bool is_replaced = false;
    for (size_t i = 0; i < all->count; i++) {
        const RestorePoint *point = &all->items[i];
        if (point->stage != RESTORE_WAITING && str_list_has(subjects, str_from(point->id))) {
            first = is_replaced ? i : first;
            is_replaced = false;
            subject = is_in_effect(point) ? point : subject;
        } else if (subject && is_in_effect(point)) {
            is_replaced |= replaces(run, config, point, subject);
        }
    }
    return first;
}

static int choose_points(Run *run, State *state, const StrList *subjects, bool force, UndoScope *scope)
{
    RestorePoints all;
    Map classes = {0};
    TRY(restore_points_list(run, state, &all));
    for (size_t i = find_last_stay(run, state_config(state), &all, subjects); i < all.count; i++) {
        const RestorePoint *point = &all.items[i];
        StrList names = owed_names(run, state_config(state), &point->classes, NULL);
        bool is_subject = str_list_has(subjects, str_from(point->id));
        if (!is_in_effect(point) || !(is_subject || lies_on_top(scope, &classes, &names)))
            continue;
        if (!is_subject && !force)
            return error_set(
                run, NO_POS,
                "config %s was rolled out after it; roll that back first, or undo both with --force",
                point->config_uuid);
        FOR_EACH (name, &names)
            map_set(run, &classes, *name, NULL);
        if (moves_site(point) && !scope->moves_site)
            scope->earlier_site = point->earlier_site;
        scope->moves_site |= moves_site(point);
        scope->has_site |= point->site != NULL;
        vec_push(run, &scope->terms.points, *point);
    }
    return 0;
}

static int check_not_taken(Run *run, State *state, const UndoScope *scope)
{
    Str class;
    int is_taken = reinstatement_find_taken(run, state, &scope->terms.points, &class);
    if (is_taken <= 0)
        return is_taken;
    return error_set(run, NO_POS,
                     "%.*s was requested again after it; --force restores its files all the same",
                     STR_ARG(class));
}

/* The journals. */

/* Journals that follow each other read as one, whose files go back to what the first change found. */
static void append_files(Run *run, Journal *whole, const Journal *next)
{
    FOR_EACH (entry, &next->files) {
        if (!map_has(&whole->files, entry->key))
            map_set(run, &whole->files, entry->key, NEW(run, FileHistory));
        FileHistory *history = map_get(&whole->files, entry->key);
        FOR_EACH (change, (const FileHistory *)entry->value)
            vec_push(run, history, *change);
    }
    if (next->incomplete)
        whole->path = next->path;
    whole->incomplete |= next->incomplete;
}

static void note_authors(Run *run, UndoScope *scope, const Journal *journal, Map *steps)
{
    Map *classes = scope->has_site ? &scope->terms.touched : NEW(run, Map);
    FOR_EACH (entry, &journal->files) {
        FOR_EACH (change, (const FileHistory *)entry->value) {
            map_set(run, steps, str_from(change->author.step), NULL);
            map_set(run, classes, str_from(change->author.class_name), NULL);
        }
    }
    FOR_EACH (step, &journal->steps)
        map_set(run, classes, str_from(step->author.class_name), NULL);
}

/* 1, or 0 if the request has changed nothing, or its journal is lost and that may be passed over. */
static int load_journal(Run *run, State *state, const RestorePoint *point, bool force, UndoScope *scope,
                        Journal *ret_journal)
{
    bool has_journal = point->run && journal_size(run, state_config(state), point->run);
    Recipe recipe;
    if (!has_journal && !point->has_changed)
        return 0;
    scope->terms.disturbs = true;
    if (rollback_load(run, state, point->run, ret_journal, &recipe) == 0) {
        if (ret_journal->files.count) {
            vec_push(run, &scope->recipes, recipe);
            scope->description = ret_journal->description;
        }
        return 1;
    }
    const char *loss = error_message(run, error_take(run)).ptr;
    if (!has_journal)
        loss = text_format(run, "run %" PRId64 " has no journal: it was dropped, or Puppet made the run",
                           point->run);
    if (point->stage == RESTORE_BEGUN && !force)
        return error_set(run, NO_POS, "%s; --force goes back without restoring its files", loss);
    vec_push(run, &scope->remarks, str_format(run, "not restored: %s", loss));
    return 0;
}

/* A file that only the rollout made is nobody's any more, and must not be held to staying absent. Nor does a
 * class that only it brought manage anything. And a rollback that was killed has not told the ledger of the
 * files that it restored. */
static void find_unclaimed(Run *run, const Journal *whole, UndoScope *scope)
{
    Map planned = {0};
    bool is_resumed = false;
    FOR_EACH (point, &scope->terms.points) {
        is_resumed |= point->stage == RESTORE_UNDOING;
        for (size_t i = 0; point->stage != RESTORE_FILES_BACK && i < point->newcomers.count; i++)
            vec_push(run, &scope->unclaimed, str_c(run, point->newcomers.items[i]));
    }
    FOR_EACH (file, &scope->plan.files)
        map_set(run, &planned, str_from(file->path), file);
    FOR_EACH (entry, &whole->files) {
        const Restoration *file = map_get(&planned, entry->key);
        bool was_absent = ((const FileHistory *)entry->value)->items[0].before.kind == FILE_ABSENT;
        if (was_absent || (is_resumed && !file))
            vec_push(run, &scope->unclaimed, entry->key.ptr);
    }
}

static int plan_files(Run *run, State *state, bool force, UndoScope *scope)
{
    Journal whole = {0};
    Map steps = {0};
    FOR_EACH (point, &scope->terms.points) {
        Journal journal;
        int found = load_journal(run, state, point, force, scope, &journal);
        TRY(found);
        if (!found)
            continue;
        note_authors(run, scope, &journal, &steps);
        /* The earlier classes may have written to them since. */
        if (point->stage != RESTORE_FILES_BACK)
            append_files(run, &whole, &journal);
        FOR_EACH (step, &journal.steps)
            vec_push(run, &whole.steps, *step);
    }
    FOR_EACH (step, &steps)
        vec_push(run, &scope->written_by, step->key);
    TRY(restore_plan(run, &whole, force, &scope->plan));
    find_unclaimed(run, &whole, scope);
    return 0;
}

/* Half a rollback is worse than none, unless it is asked for. */
static int check_unhindered(Run *run, const RestorePlan *plan)
{
    StrList named = {0};
    size_t count = 0;
    FOR_EACH (file, &plan->files)
        if (!file->chosen && file->hindrance != HINDRANCE_NOT_EMPTY && ++count <= NAMED_FILES_MAX)
            vec_push(run, &named, str_format(run, "%s: %s", file->path, file->reason));
    if (count == 0)
        return 0;
    if (count > named.count)
        vec_push(run, &named, str_format(run, "and %zu more", count - NAMED_FILES_MAX));
    return error_set(run, NO_POS,
                     "%s; --force overwrites what has changed, and passes over what cannot be restored",
                     str_join(run, &named, STR("; ")).ptr);
}

/* A timer or a person may have applied other classes on the site that is to go. */
static int note_later_runs(Run *run, State *state, UndoScope *scope)
{
    RunRecords history;
    TRY(history_list(run, state, INT64_MAX, &history));
    FOR_EACH (record, &history) {
        bool is_on_it = false;
        FOR_EACH (point, &scope->terms.points)
            is_on_it |= moves_site(point) && point->run && record->number > point->run &&
                        str_is(str_from(record->site), point->site);
        if (!is_on_it || record->kind == RUN_KIND_HEALTH || record->kind == RUN_KIND_ROLLBACK)
            continue;
        StrList names = owed_names(run, state_config(state), &record->classes, record->manifest);
        FOR_EACH (name, &names) {
            if (record->counts.changed)
                map_set(run, &scope->terms.touched, *name, NULL);
            if (record->kind != RUN_KIND_REPAIR)
                map_set(run, &scope->terms.followers, *name, NULL);
        }
    }
    return 0;
}

static int find(Run *run, State *state, const StrList *subjects, bool force, UndoScope *scope)
{
    TRY(choose_points(run, state, subjects, force, scope));
    if (scope->terms.points.count == 0)
        return 0;
    if (!force)
        TRY(check_not_taken(run, state, scope));
    if (scope->earlier_site && site_store_open(run, state_config(state), scope->earlier_site, NULL) < 0)
        return error_wrap(run, NO_POS, "the earlier site must be rolled out anew");
    scope->terms.disturbs = scope->has_site;
    TRY(plan_files(run, state, force, scope));
    if (!force)
        TRY(check_unhindered(run, &scope->plan));
    return note_later_runs(run, state, scope);
}

int undo_scope_find(Run *run, State *state, const StrList *subjects, bool force, UndoScope *ret_scope)
{
    *ret_scope = (UndoScope){0};
    return find(run, state, subjects, force, ret_scope) < 0
               ? error_wrap(run, NO_POS, "nothing was rolled back")
               : 0;
}
