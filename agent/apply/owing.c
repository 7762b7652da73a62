/* How refreshes are owed.
 *
 * A cause is a step that changes, and its targets are the steps that it refreshes. A refresh is stored for
 * each pair. A later run refreshes a step if any cause owes it that, and needs the causes only to find the
 * heirs of a target that is gone (heirs.h).
 *
 * So only a target's first cause has to wait for the disk. The others are stored lazily, a batch of writes at
 * a time. Past a limit they are stored only at the end, and only if one of their targets is still owed then.
 *
 * What must stay true:
 *   - Before a step changes anything, each of its targets is durably owed a refresh, by some cause.
 *   - A cause is stored with all of its targets, done or not, so that none is later taken for an heir.
 *   - A cause that changed nothing is taken back only in the transaction that stores all that did, since it
 *     may be the one that stands for them. */
#include "apply/owing.h"
#include "apply/heirs.h"
#include "base/log.h"

/* A class that notifies a class makes as many pairs as the product of their sizes. */
#define PROMPT_PAIRS_MAX 2000

typedef struct Target {
    Str key, class;
    Map earlier;     /* The keys of the causes that owed it a refresh when the walk began. */
    StrList causes;  /* The keys of those that this run has stored. */
    bool is_durable; /* One of those is on the disk. */
    bool is_settled;
} Target;

typedef struct Cause {
    Str key;
    VertexList targets;
    bool is_stored, is_withdrawn;
} Cause;

/* A step as either. Each is NULL until it is needed. */
typedef struct Party {
    Cause *cause;
    Target *target;
} Party;

static Vertex *vertex_of(const Owing *owing, const Step *step)
{
    return graph_span(&owing->keys.agenda->graph, step->resource).start;
}

/* The graph may have grown. */
static Party *party_of(Run *run, Owing *owing, const Vertex *vertex)
{
    while (owing->parties.count <= vertex->index)
        vec_push(run, &owing->parties, NEW(run, Party));
    return owing->parties.items[vertex->index];
}

static Target *target_by_key(Run *run, Owing *owing, Str key)
{
    Target *target = map_get(&owing->targets, key) ?: NEW(run, Target);
    target->key = key;
    map_set(run, &owing->targets, key, target);
    return target;
}

static Target *target_of(Run *run, Owing *owing, const Vertex *vertex)
{
    Party *party = party_of(run, owing, vertex);
    if (!party->target) {
        party->target = target_by_key(run, owing, refresh_key_of_target(run, &owing->keys, vertex->resource));
        party->target->class = refresh_key_of_class(run, &owing->keys, vertex->resource);
    }
    return party->target;
}

static void add_refresh(Run *run, OwedRefreshes *refreshes, Str cause, const Target *target, bool is_done)
{
    vec_push(run, refreshes,
             (OwedRefresh){.cause = cause,
                           .target = target->key,
                           .class = target->class,
                           .state = is_done ? REFRESH_DONE : REFRESH_OWED});
}

/* Stores the causes with all of their targets, and these further refreshes, as one. */
static int store(Run *run, Owing *owing, Durability durability, CauseList causes, OwedRefreshes refreshes)
{
    if (causes.count == 0 && refreshes.count == 0)
        return 0;
    AUTO_ROLLBACK Transaction transaction = {0};
    TRY(state_begin(run, owing->state, durability, &transaction));
    FOR_EACH (cause, &causes) {
        TRY(owed_refreshes_forget_done(run, owing->state, (*cause)->key));
        FOR_EACH (vertex, &(*cause)->targets) {
            const Target *target = target_of(run, owing, *vertex);
            add_refresh(run, &refreshes, (*cause)->key, target, target->is_settled);
        }
    }
    TRY(owed_refreshes_put(run, owing->state, &refreshes));
    TRY(state_commit(run, &transaction));

    FOR_EACH (cause, &causes) {
        (*cause)->is_stored = true;
        FOR_EACH (vertex, &(*cause)->targets) {
            Target *target = target_of(run, owing, *vertex);
            vec_push(run, &target->causes, (*cause)->key);
            target->is_durable |= durability == STATE_DURABLE;
        }
    }
    return 0;
}

/* For what no step has to wait for: each target is owed its refresh without it. */
static void store_lazily(Run *run, Owing *owing, CauseList causes, OwedRefreshes refreshes)
{
    if (store(run, owing, STATE_LAZY, causes, refreshes) < 0)
        log_warning(run, "cannot record which changes the owed refreshes are for: %s",
                    error_message(run, error_take(run)).ptr);
}

int owing_load(Run *run, Owing *owing, State *state, Agenda *agenda, const Request *request)
{
    *owing = (Owing){.state = state, .keys = refresh_keys_make(run, agenda, request)};
    if (!state)
        return 0;
    OwedRefreshes refreshes;
    TRY(owed_refreshes_load_causeless(run, state, &owing->causeless));
    TRY(owed_refreshes_load(run, state, &refreshes));
    OwedRefreshes changed = heirs_inherit(run, &owing->keys, &owing->subscribers, &refreshes);
    if (!request->dry_run)
        store_lazily(run, owing, (CauseList){0}, changed);
    FOR_EACH (refresh, &refreshes)
        if (refresh->state == REFRESH_OWED || refresh->state == REFRESH_HANDED_ON)
            map_set(run, &target_by_key(run, owing, refresh->target)->earlier, refresh->cause, NULL);
    return 0;
}

bool owing_from_earlier(Run *run, Owing *owing, const Step *step)
{
    if (owed_refreshes_has_causeless(&owing->causeless, str_from(step->path)))
        return true;
    return owing->targets.count && resource_type(step->resource)->refresh &&
           target_of(run, owing, vertex_of(owing, step))->earlier.count;
}

static bool are_durable(Run *run, Owing *owing, const VertexList *targets)
{
    if (targets->items == owing->durable)
        return true;
    FOR_EACH (vertex, targets)
        if (!target_of(run, owing, *vertex)->is_durable)
            return false;
    owing->durable = targets->items;
    return true;
}

int owing_record(Run *run, Owing *owing, const Step *step)
{
    if (!owing->state)
        return 0;
    Vertex *vertex = vertex_of(owing, step);
    VertexList targets = subscribers_of(run, &owing->subscribers, vertex);
    /* A step that only stages has no work for its own refresh, and the record would cost it a flush. */
    bool is_idle = step->only_stages && targets.count == 1 && targets.items[0] == vertex;
    if (targets.count == 0 || is_idle || party_of(run, owing, vertex)->cause)
        return 0;

    Cause *cause = NEW(run, Cause);
    *cause = (Cause){.key = refresh_key_of_cause(run, step->resource), .targets = targets};
    if (!are_durable(run, owing, &targets)) {
        if (store(run, owing, STATE_DURABLE, (CauseList){.items = &cause, .count = 1}, (OwedRefreshes){0}) <
            0)
            return error_wrap(run, NO_POS, "cannot record the refreshes that this change calls for");
    } else {
        owing->lazy_pairs += targets.count;
        if (owing->lazy_pairs <= PROMPT_PAIRS_MAX)
            vec_push(run, &owing->waiting, cause);
    }
    party_of(run, owing, vertex)->cause = cause;
    vec_push(run, &owing->causes, cause);
    if (!resource_type(step->resource)->stages_writes)
        owing_flush(run, owing);
    return 0;
}

void owing_flush(Run *run, Owing *owing)
{
    store_lazily(run, owing, owing->waiting, (OwedRefreshes){0});
    owing->waiting.count = 0;
}

void owing_withdraw(Run *run, Owing *owing, const Step *step)
{
    Cause *cause = owing->causes.count ? party_of(run, owing, vertex_of(owing, step))->cause : NULL;
    if (cause)
        cause->is_withdrawn = true;
}

/* Lazy: after a power cut the refresh may be made once more. */
int owing_settle(Run *run, Owing *owing, const Step *step)
{
    Str path = str_from(step->path);
    OwedRefreshes done = {0};
    if (owing->targets.count) {
        Target *target = target_of(run, owing, vertex_of(owing, step));
        target->is_settled = true;
        FOR_EACH (cause, &target->earlier)
            add_refresh(run, &done, cause->key, target, true);
        FOR_EACH (cause, &target->causes)
            add_refresh(run, &done, *cause, target, true);
    }
    bool is_causeless = owed_refreshes_has_causeless(&owing->causeless, path);
    if (done.count == 0 && !is_causeless)
        return 0;

    AUTO_ROLLBACK Transaction transaction = {0};
    TRY(state_begin(run, owing->state, STATE_LAZY, &transaction));
    if (is_causeless)
        TRY(owed_refreshes_remove_causeless(run, owing->state, path));
    TRY(owed_refreshes_put(run, owing->state, &done));
    return state_commit(run, &transaction);
}

/* It is stored as a refresh that this key owes itself. No step has such a key, so nothing inherits it. */
static Str key_of_verify(Run *run, Owing *owing, const Step *step)
{
    return str_concat(run, STR("verify "), refresh_key_of_target(run, &owing->keys, step->resource));
}

bool owing_verify_from_earlier(Run *run, Owing *owing, const Step *step)
{
    return owing->targets.count && map_has(&owing->targets, key_of_verify(run, owing, step));
}

int owing_store_verify(Run *run, Owing *owing, const Step *step, RefreshState state)
{
    if (!owing->state)
        return 0;
    Str key = key_of_verify(run, owing, step);
    OwedRefreshes row = {0};
    vec_push(run, &row, (OwedRefresh){.cause = key, .target = key, .class = key, .state = state});
    if (store(run, owing, state == REFRESH_OWED ? STATE_DURABLE : STATE_LAZY, (CauseList){0}, row) < 0)
        return error_wrap(run, NO_POS, "cannot record whether 'verify' has passed");
    return 0;
}

void owing_finish(Run *run, Owing *owing)
{
    CauseList unstored = {0};
    OwedRefreshes needless = {0};
    Vertex **settled = NULL; /* The last list of targets that were all settled. */
    FOR_EACH (each, &owing->causes) {
        Cause *cause = *each;
        bool owes = false;
        if (cause->targets.items == settled)
            continue;
        FOR_EACH (vertex, &cause->targets) {
            const Target *target = target_of(run, owing, *vertex);
            if (target->is_settled)
                continue;
            owes = true;
            if (cause->is_withdrawn && cause->is_stored && !map_has(&target->earlier, cause->key))
                add_refresh(run, &needless, cause->key, target, true);
        }
        settled = owes ? settled : cause->targets.items;
        if (owes && !cause->is_withdrawn && !cause->is_stored)
            vec_push(run, &unstored, cause);
    }
    store_lazily(run, owing, unstored, needless);
}
