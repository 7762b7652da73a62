#include "state/requests/queue.h"
#include "base/clock.h"
#include "request/origin.h"
#include "state/cells.h"
#include "state/requests/owed_classes.h"
#include "state/requests/restore_points.h"

#include <assert.h>
#include <inttypes.h>
#include <sodium.h>
#include <string.h>

#define SELECT_ENTRIES                                                                                       \
    "SELECT number, state, config_uuid, config_dict, classes, personality, hieradata, reboot_required,"      \
    " dry_run, transport, delivery_id, context, accepted, run, reason, purpose, signer, asker, site, plan,"  \
    " keeps_plan, undoes, force FROM requests LEFT JOIN request_terms USING (number)"
/* Spelled as in the index on them. */
#define IS_OPEN "state < 2"
_Static_assert(REQUEST_APPLIED == 2, "requests that have not ended come first");

const char *request_state_name(RequestState state)
{
    static const char *const names[] = {"queued",  "running",   "applied", "failed",
                                        "ignored", "cancelled", "refused"};
    return (size_t)state < COUNT_OF(names) ? names[state] : "unknown";
}

static QueueEntry read_entry(Run *run, const Cell *row)
{
    return (QueueEntry){
        .request = {.number = row[0].integer,
                    .config_uuid = row[2].text.ptr,
                    .classes = cells_split(run, row[4].text),
                    .site = {.personality = row[5].text.ptr, .hieradata = row[6].text.ptr},
                    .reboot_required = row[7].integer,
                    .dry_run = row[8].integer,
                    .purpose = (Purpose)row[15].integer,
                    .signer = row[16].text.ptr,
                    .shipped_site = row[18].text.ptr},
        .delivery = {.transport = str_c(run, row[9].text),
                     .id = row[10].text.ptr,
                     .context = row[11].text.ptr,
                     .asker = row[17].text.ptr},
        .terms = {.plan = row[19].text.ptr,
                  .keeps_plan = row[20].integer,
                  .undoes = cells_split(run, row[21].text),
                  .force = row[22].integer},
        .state = (RequestState)row[1].integer,
        .config_dict = row[3].text.ptr,
        .accepted_ms = row[12].integer,
        .run = row[13].integer,
        .reason = row[14].text.ptr,
    };
}

int queue_get(Run *run, State *state, int64_t number, QueueEntry *ret_entry)
{
    const Cell *row;
    int found = state_query_row(run, state, &row, SELECT_ENTRIES " WHERE number = ?", SQL_INT(number));
    if (found > 0)
        *ret_entry = read_entry(run, row);
    return found;
}

int queue_first(Run *run, State *state, QueueEntry *ret_entry)
{
    const Cell *row;
    int found =
        state_query_row(run, state, &row, SELECT_ENTRIES " WHERE " IS_OPEN " ORDER BY number LIMIT 1");
    if (found > 0)
        *ret_entry = read_entry(run, row);
    return found;
}

int queue_list(Run *run, State *state, QueueEntries *ret_entries)
{
    Rows rows;
    QueueEntries entries = {0};
    TRY(state_query(run, state, &rows, SELECT_ENTRIES " WHERE " IS_OPEN " ORDER BY number"));
    FOR_EACH (row, &rows)
        vec_push(run, &entries, read_entry(run, *row));
    *ret_entries = entries;
    return 0;
}

int queue_length(Run *run, State *state, int64_t *ret_length)
{
    const Cell *row;
    TRY(state_query_row(run, state, &row, "SELECT count(*) FROM requests WHERE " IS_OPEN));
    *ret_length = row->integer;
    return 0;
}

static bool owes_classes(const QueueEntry *entry)
{
    return entry->request.purpose == PURPOSE_APPLY && !entry->request.dry_run;
}

static Cell digest_of(Run *run, const QueueEntry *entry)
{
    if (!owes_classes(entry))
        return (Cell){0};
    Str text = str_format(run, "%s\n%s", entry->request.config_uuid, entry->config_dict);
    unsigned char *digest = arena_alloc(run, crypto_hash_sha256_BYTES, 1);
    crypto_hash_sha256(digest, (const unsigned char *)text.ptr, text.len);
    return SQL_BLOB(((Str){(const char *)digest, crypto_hash_sha256_BYTES}));
}

/* 1 if this delivery has come before; the request is then replaced by the stored one. */
static int find_delivery(Run *run, State *state, QueueEntry *entry)
{
    const Cell *row = NULL;
    if (entry->delivery.id)
        TRY(state_query_row(
            run, state, &row,
            "SELECT number, digest IS ? FROM requests WHERE transport = ? AND delivery_id = ?",
            digest_of(run, entry), SQL_TEXT(entry->delivery.transport), SQL_TEXT(entry->delivery.id)));
    if (!row)
        return 0;
    if (!row[1].integer)
        return error_set(run, NO_POS, "the id '%s' came with request %s, which asked for something else",
                         entry->delivery.id, row[0].text.ptr);
    return queue_get(run, state, row[0].integer, entry);
}

/* What is known of the same request, with the same uuid and config_dict, having come before. */
typedef struct Precedent {
    Cell digest;
    const char *first_boot; /* In which it first came: sending it again does not ask for another reboot. */
    bool in_place;          /* It came before, and its classes are in place on its hieradata. */
    int64_t run;            /* That applied it, or 0. */
} Precedent;

static int find_precedent(Run *run, State *state, const QueueEntry *entry, const char *boot_id,
                          Precedent *ret_precedent)
{
    Precedent precedent = {.digest = digest_of(run, entry), .first_boot = boot_id};
    const Cell *row = NULL;
    TRY(state_query_row(run, state, &row,
                        "SELECT iif(state = ?, run, 0), first_boot FROM requests WHERE digest = ?"
                        " ORDER BY number DESC LIMIT 1",
                        SQL_INT(REQUEST_APPLIED), precedent.digest));
    if (row) {
        int succeeded = owed_all_succeeded(run, state, &entry->request.classes,
                                           origin_of(run, state_config(state), &entry->request.site),
                                           entry->request.reboot_required);
        TRY(succeeded);
        precedent = (Precedent){.digest = precedent.digest,
                                .first_boot = str_c(run, row[1].text),
                                .in_place = succeeded,
                                .run = row[0].integer};
    }
    *ret_precedent = precedent;
    return 0;
}

static int store_terms(Run *run, State *state, const QueueEntry *entry)
{
    const Request *request = &entry->request;
    const Terms *terms = &entry->terms;
    if (request->purpose == PURPOSE_APPLY && !request->signer)
        return 0;
    return state_execute(run, state, "REPLACE INTO request_terms VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                         SQL_INT(request->number), SQL_INT(request->purpose), SQL_TEXT(request->signer),
                         SQL_TEXT(entry->delivery.asker), SQL_TEXT(request->shipped_site),
                         SQL_TEXT(terms->plan), SQL_INT(terms->keeps_plan),
                         SQL_STR(cells_join(run, &terms->undoes)), SQL_INT(terms->force));
}

static int store(Run *run, State *state, QueueEntry *entry, const Precedent *precedent)
{
    assert(!entry->request.manifest && !entry->request.code);
    entry->state = REQUEST_QUEUED;
    entry->run = precedent->in_place ? precedent->run : 0;
    entry->accepted_ms = clock_wall_ms();
    TRY(state_execute(
        run, state, "INSERT INTO requests VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 0, NULL, ?, ?)",
        SQL_INT(entry->state), SQL_TEXT(entry->request.config_uuid), SQL_TEXT(entry->config_dict),
        SQL_STR(cells_join(run, &entry->request.classes)), SQL_TEXT(entry->request.site.personality),
        SQL_TEXT(entry->request.site.hieradata), SQL_INT(entry->request.reboot_required),
        SQL_INT(entry->request.dry_run), SQL_TEXT(entry->delivery.transport), SQL_TEXT(entry->delivery.id),
        SQL_TEXT(entry->delivery.context), SQL_INT(entry->accepted_ms), precedent->digest,
        SQL_TEXT(precedent->first_boot)));
    entry->request.number = state_inserted_number(state);
    TRY(store_terms(run, state, entry));
    TRY(state_execute(run, state, "DELETE FROM requests WHERE number <= ? AND NOT " IS_OPEN,
                      SQL_INT(entry->request.number - state_config(state)->history.requests)));
    return 0;
}

int queue_accept(Run *run, State *state, QueueEntry *entry, const char *boot_id, Acceptance *ret_acceptance)
{
    AUTO_ROLLBACK Transaction transaction = {0};
    TRY(state_begin(run, state, STATE_DURABLE, &transaction));
    int known = find_delivery(run, state, entry);
    TRY(known);
    if (known) {
        *ret_acceptance = ACCEPTED_DUPLICATE;
        return state_commit(run, &transaction);
    }

    Precedent precedent;
    int64_t length;
    TRY(find_precedent(run, state, entry, boot_id, &precedent));
    bool repeat = precedent.in_place;

    TRY(queue_length(run, state, &length));
    if (!repeat && length >= QUEUE_LENGTH_MAX)
        return error_set(run, NO_POS, "the queue is full: %d requests are waiting", QUEUE_LENGTH_MAX);
    TRY(store(run, state, entry, &precedent));
    if (!repeat && restore_point_is_due(&entry->request))
        TRY(restore_points_add(run, state, &entry->request, entry->delivery.context, entry->delivery.asker));
    if (!repeat && owes_classes(entry))
        TRY(owed_add(run, state, &entry->request, boot_id, strcmp(precedent.first_boot, boot_id) != 0));
    TRY(state_commit(run, &transaction));
    *ret_acceptance = repeat ? ACCEPTED_REPEAT : ACCEPTED_NEW;
    return 0;
}

int queue_begin(Run *run, State *state, const Request *request, const char *current_site)
{
    if (!restore_point_is_due(request))
        return 0;
    AUTO_ROLLBACK Transaction transaction = {0};
    QueueEntry entry = {.state = REQUEST_CANCELLED};
    TRY(state_begin(run, state, STATE_DURABLE, &transaction));
    TRY(queue_get(run, state, request->number, &entry));
    if (entry.state != REQUEST_QUEUED)
        return error_set(run, NO_POS, "request %" PRId64 " no longer waits", request->number);
    TRY(restore_points_begin(run, state, request->number, request->shipped_site, current_site));
    return state_commit(run, &transaction);
}

/* A rollback makes several runs, and is claimed only after the last. */
int queue_has_begun(Run *run, State *state, const QueueEntry *entry)
{
    RestorePoint point = {.stage = RESTORE_WAITING};
    TRY(restore_points_get(run, state, entry->request.number, &point));
    return entry->run || point.stage != RESTORE_WAITING || entry->request.purpose == PURPOSE_UNDO;
}

int queue_claim(Run *run, State *state, int64_t number, int64_t run_number)
{
    int claimed = state_execute(
        run, state, "UPDATE requests SET state = ?, run = ? WHERE number = ? AND state = ?",
        SQL_INT(REQUEST_RUNNING), SQL_INT(run_number), SQL_INT(number), SQL_INT(REQUEST_QUEUED));
    TRY(claimed);
    return claimed ? 0 : error_set(run, NO_POS, "request %" PRId64 " has had its run", number);
}

int queue_conclude(Run *run, State *state, int64_t number, int64_t run_number, Str remark)
{
    TRY(state_execute(run, state, "UPDATE requests SET reason = ? WHERE number = ?",
                      SQL_TEXT(cells_free_text(run, remark)), SQL_INT(number)));
    return queue_claim(run, state, number, run_number);
}

/* A request that failed before it could begin has left its classes owed, which a rollback must undo. */
static int end_restore_point(Run *run, State *state, const QueueEntry *entry)
{
    int64_t number = entry->request.number;
    RestorePoint point;
    int found = restore_points_get(run, state, number, &point);
    if (found <= 0)
        return found;
    if (point.stage == RESTORE_WAITING && entry->state >= REQUEST_CANCELLED) {
        /* It is no precedent for a repeat. */
        TRY(state_execute(run, state, "UPDATE requests SET digest = NULL WHERE number = ?", SQL_INT(number)));
        return owed_withdraw(run, state, number);
    }
    TRY(restore_points_begin(run, state, number, NULL, NULL));
    return restore_points_end(run, state, number, entry->run);
}

int queue_end(Run *run, State *state, const QueueEntry *entry)
{
    AUTO_ROLLBACK Transaction transaction = {0};
    TRY(state_begin(run, state, STATE_DURABLE, &transaction));
    TRY(state_execute(run, state,
                      "UPDATE requests SET state = ?, run = ?, reason = ?, config_dict = NULL, context = NULL"
                      " WHERE number = ?",
                      SQL_INT(entry->state), SQL_INT(entry->run), SQL_TEXT(entry->reason),
                      SQL_INT(entry->request.number)));
    TRY(state_execute(run, state, "DELETE FROM request_terms WHERE number = ?",
                      SQL_INT(entry->request.number)));
    TRY(end_restore_point(run, state, entry));
    if (entry->state != REQUEST_APPLIED && !entry->run && owes_classes(entry))
        TRY(owed_request_failed(run, state, entry->request.number, str_from(entry->reason)));
    return state_commit(run, &transaction);
}
