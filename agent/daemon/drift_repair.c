/* What must stay true:
 *   - A repair is counted in the transaction that queues it, so no crash or restart gives a file more.
 *   - None is queued while another run is going on or waits, which may well mend the file. */
#include "daemon/drift_repair.h"
#include "base/buf.h"
#include "base/clock.h"
#include "state/alarm.h"
#include "state/files/drift.h"
#include "state/files/repairs.h"
#include "state/files/tracker.h"

#include <string.h>

typedef struct Review {
    Supervisor *supervisor;
    State *state;
    int64_t now_ms;
    Map tallies;   /* From tally_key. */
    Map obstacles; /* From each class that was looked at to why it is not repaired, or NULL. */
    Map seen;      /* The keys of the files that differ. */
    Str chosen;    /* The class to repair; or empty. */
    Buf reason;
    size_t unrepaired;
} Review;

static Str tally_key(Run *run, Str class, const char *real_path)
{
    return str_format(run, "%.*s\n%s", STR_ARG(class), real_path);
}

static bool has_lapsed(const Review *review, const Tally *tally)
{
    return review->now_ms < tally->last_ms || review->now_ms - tally->last_ms > REPAIRS_CALM_MS;
}

static int find_obstacle(Run *run, Review *review, Str class, const char **ret_obstacle)
{
    const char *obstacle = map_get(&review->obstacles, class);
    if (supervisor_config(review->supervisor)->shadow)
        obstacle = "shadow mode is on";
    else if (!map_has(&review->obstacles, class))
        TRY(repairs_find_request(run, review->state, class, &(Request){0}, &obstacle));
    map_set(run, &review->obstacles, class, obstacle);
    *ret_obstacle = obstacle;
    return 0;
}

static void note_unrepaired(Run *run, Review *review, const Claim *claim, Str class, const char *cause)
{
    claim_hide_path(run, claim);
    if (++review->unrepaired <= DRIFT_NAMED_MAX)
        buf_printf(&review->reason, "%s%s in %.*s: %s",
                   review->unrepaired == 1 ? "Drift repair has stopped, until the class is applied again: "
                                           : "; ",
                   claim->path, STR_ARG(class), cause);
}

/* Of two classes that manage the same thing, as when a file has moved to another, the one that was applied
 * last has had its way. The other would put back what is long gone. */
static bool is_taken_over(const LedgerClaims *broken, const LedgerClaim *stored)
{
    for (const LedgerClaim *later = stored + 1; later < broken->items + broken->count &&
                                                strcmp(later->claim.real_path, stored->claim.real_path) == 0;
         later++)
        if (str_equal(later->claim.selector, stored->claim.selector))
            return true;
    return false;
}

static int review_file(Run *run, Review *review, const LedgerClaim *stored)
{
    Str class = tracker_class_of(run, review->state, stored);
    Str key = tally_key(run, class, stored->claim.real_path);
    if (map_has(&review->seen, key))
        return 0;
    map_set(run, &review->seen, key, NULL);

    const Tally *known = map_get(&review->tallies, key);
    Tally tally = {.real_path = stored->claim.real_path, .class = class};
    if (known && (known->is_stopped || !has_lapsed(review, known)))
        tally = *known;
    const char *obstacle;
    TRY(find_obstacle(run, review, class, &obstacle));
    if (obstacle) {
        note_unrepaired(run, review, &stored->claim, class, obstacle);
        return 0;
    }
    if (tally.count >= REPAIRS_MAX) {
        note_unrepaired(
            run, review, &stored->claim, class,
            text_format(run, "it keeps changing, or cannot be mended, after %d repairs", REPAIRS_MAX));
        if (tally.is_stopped)
            return 0;
        tally.is_stopped = true;
    } else if (review->chosen.len == 0 || str_equal(review->chosen, class)) {
        review->chosen = class;
        tally.count++;
        tally.last_ms = review->now_ms;
    } else {
        return 0;
    }
    return repairs_put_tally(run, review->state, &tally);
}

/* A file that is right keeps its count until that lapses: whatever changes it may only be pausing. */
static int review_right_files(Run *run, const Review *review)
{
    FOR_EACH (entry, &review->tallies) {
        Tally tally = *(const Tally *)entry->value;
        bool is_over = has_lapsed(review, &tally);
        if (map_has(&review->seen, entry->key) || !(is_over || tally.is_stopped))
            continue;
        tally.is_stopped = false;
        tally.count = is_over ? 0 : tally.count;
        TRY(repairs_put_tally(run, review->state, &tally));
    }
    return 0;
}

static int act(Run *run, Review *review)
{
    if (review->unrepaired > DRIFT_NAMED_MAX)
        buf_printf(&review->reason, "; and %zu more", review->unrepaired - DRIFT_NAMED_MAX);
    TRY(review->unrepaired
            ? alarm_raise(run, review->state, ALARM_NO_REPAIR, "major", buf_str(&review->reason))
            : alarm_clear(run, review->state, ALARM_NO_REPAIR));
    if (review->chosen.len == 0)
        return 0;
    QueueEntry entry = {.request.purpose = PURPOSE_REPAIR, .delivery.transport = "repair"};
    vec_push(run, &entry.request.classes, review->chosen);
    return supervisor_enqueue(run, review->supervisor, &entry);
}

int drift_repair_review(Run *run, Supervisor *supervisor, const LedgerClaims *broken)
{
    Review review = {.supervisor = supervisor,
                     .state = supervisor_state(supervisor),
                     .now_ms = clock_wall_ms(),
                     .reason.run = run};
    int64_t queued;
    TRY(queue_length(run, review.state, &queued));
    if (broken->count > 0 && queued > 0)
        return 1;

    AUTO_ROLLBACK Transaction transaction = {0};
    Tallies tallies;
    TRY(state_begin(run, review.state, STATE_DURABLE, &transaction));
    TRY(repairs_list_tallies(run, review.state, &tallies));
    FOR_EACH (tally, &tallies)
        map_set(run, &review.tallies, tally_key(run, tally->class, tally->real_path), tally);
    FOR_EACH (stored, broken)
        if (!is_taken_over(broken, stored))
            TRY(review_file(run, &review, stored));
    TRY(review_right_files(run, &review));
    TRY(act(run, &review));
    TRY(state_commit(run, &transaction));
    /* A repair that is called off makes no run, whose end would bring the next review. */
    return review.chosen.len > 0;
}
