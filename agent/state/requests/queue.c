#include "state/requests/queue.h"
#include "base/clock.h"
#include "request/origin.h"
#include "state/cells.h"
#include "state/requests/owed_classes.h"

#include <sodium.h>
#include <string.h>

#define REQUEST_COLUMNS                                                                                      \
    "number, state, config_uuid, config_dict, classes, personality, hieradata, reboot_required, dry_run,"    \
    " transport, delivery_id, context, accepted, run, reason"
/* Spelled as in the index on them. */
#define IS_OPEN "state < 2"
_Static_assert(REQUEST_APPLIED == 2, "requests that have not ended come first");

const char *request_state_name(RequestState state)
{
    static const char *const names[] = {"queued", "running", "applied", "failed", "ignored"};
    return (size_t)state < COUNT_OF(names) ? names[state] : "unknown";
}

/* Passes on the result of a query for one row, and reads the row if there is one. */
static int read_request(Run *run, int found, const Cell *const *found_row, Request *ret_request)
{
    if (found <= 0)
        return found;
    const Cell *row = *found_row;
    *ret_request = (Request){
        .number = row[0].integer,
        .state = (RequestState)row[1].integer,
        .config_uuid = row[2].text.ptr,
        .config_dict = row[3].text.ptr,
        .classes = tables_split(run, row[4].text),
        .personality = row[5].text.ptr,
        .hieradata = row[6].text.ptr,
        .reboot_required = row[7].integer,
        .dry_run = row[8].integer,
        .transport = str_c(run, row[9].text),
        .delivery_id = row[10].text.ptr,
        .context = row[11].text.ptr,
        .accepted_ms = row[12].integer,
        .run = row[13].integer,
        .reason = row[14].text.ptr,
    };
    return 1;
}

int queue_get(Run *run, State *state, int64_t number, Request *ret_request)
{
    const Cell *row;
    int found = state_query_row(run, state, &row, "SELECT " REQUEST_COLUMNS " FROM requests WHERE number = ?",
                                SQL_INT(number));
    return read_request(run, found, &row, ret_request);
}

int queue_first(Run *run, State *state, Request *ret_request)
{
    const Cell *row;
    int found =
        state_query_row(run, state, &row,
                        "SELECT " REQUEST_COLUMNS " FROM requests WHERE " IS_OPEN " ORDER BY number LIMIT 1");
    return read_request(run, found, &row, ret_request);
}

int queue_length(Run *run, State *state, int64_t *ret_length)
{
    const Cell *row;
    TRY(state_query_row(run, state, &row, "SELECT count(*) FROM requests WHERE " IS_OPEN));
    *ret_length = row->integer;
    return 0;
}

static Cell digest_of(Run *run, const Request *request)
{
    if (request->dry_run)
        return (Cell){0};
    Str text = str_format(run, "%s\n%s", request->config_uuid, request->config_dict);
    unsigned char *digest = arena_alloc(run, crypto_hash_sha256_BYTES, 1);
    crypto_hash_sha256(digest, (const unsigned char *)text.ptr, text.len);
    return SQL_BLOB(((Str){(const char *)digest, crypto_hash_sha256_BYTES}));
}

/* 1 if this delivery has come before; the request is then replaced by the stored one. */
static int find_delivery(Run *run, State *state, Request *request)
{
    const Cell *row = NULL;
    if (request->delivery_id)
        TRY(state_query_row(
            run, state, &row,
            "SELECT number, digest IS ? FROM requests WHERE transport = ? AND delivery_id = ?",
            digest_of(run, request), SQL_TEXT(request->transport), SQL_TEXT(request->delivery_id)));
    if (!row)
        return 0;
    if (!row[1].integer)
        return error_set(run, NO_POS, "the id '%s' came with request %s, which asked for something else",
                         request->delivery_id, row[0].text.ptr);
    return queue_get(run, state, row[0].integer, request);
}

static const char *hieradata_of(Run *run, const State *state, const Request *request)
{
    SiteOptions site = {.hieradata = request->hieradata, .personality = request->personality};
    return origin_of(run, state_config(state), &site);
}

/* What is known of the same request, with the same uuid and config_dict, having come before. */
typedef struct Precedent {
    Cell digest;
    const char *first_boot; /* In which it first came: sending it again does not ask for another reboot. */
    bool in_place;          /* It came before, and its classes are in place on its hieradata. */
    int64_t run;            /* That applied it, or 0. */
} Precedent;

static int find_precedent(Run *run, State *state, const Request *request, const char *boot_id,
                          Precedent *ret_precedent)
{
    Precedent precedent = {digest_of(run, request), boot_id};
    const Cell *row = NULL;
    TRY(state_query_row(run, state, &row,
                        "SELECT iif(state = ?, run, 0), first_boot FROM requests WHERE digest = ?"
                        " ORDER BY number DESC LIMIT 1",
                        SQL_INT(REQUEST_APPLIED), precedent.digest));
    if (row) {
        int succeeded = owed_all_succeeded(run, state, &request->classes, hieradata_of(run, state, request));
        TRY(succeeded);
        precedent = (Precedent){precedent.digest, str_c(run, row[1].text), succeeded, row[0].integer};
    }
    *ret_precedent = precedent;
    return 0;
}

static int store(Run *run, State *state, Request *request, const Precedent *precedent)
{
    const Cell *row;
    request->state = REQUEST_QUEUED;
    request->run = precedent->in_place ? precedent->run : 0;
    request->accepted_ms = clock_wall_ms();
    TRY(state_query_row(
        run, state, &row,
        "INSERT INTO requests VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 0, NULL, ?, ?)"
        " RETURNING number",
        SQL_INT(request->state), SQL_TEXT(request->config_uuid), SQL_TEXT(request->config_dict),
        SQL_STR(tables_join(run, &request->classes)), SQL_TEXT(request->personality),
        SQL_TEXT(request->hieradata), SQL_INT(request->reboot_required), SQL_INT(request->dry_run),
        SQL_TEXT(request->transport), SQL_TEXT(request->delivery_id), SQL_TEXT(request->context),
        SQL_INT(request->accepted_ms), precedent->digest, SQL_TEXT(precedent->first_boot)));
    request->number = row->integer;
    TRY(state_execute(run, state, "DELETE FROM requests WHERE number <= ? AND NOT " IS_OPEN,
                      SQL_INT(request->number - state_config(state)->history.requests)));
    return 0;
}

static int demand_classes(Run *run, State *state, const Request *request, const char *reboot_from)
{
    return owed_add(run, state,
                    &(Demand){.classes = request->classes,
                              .hieradata = hieradata_of(run, state, request),
                              .request = request->number,
                              .config_uuid = request->config_uuid,
                              .reboot_from = reboot_from});
}

int queue_accept(Run *run, State *state, Request *request, const char *boot_id, Acceptance *ret_acceptance)
{
    AUTO_ROLLBACK Transaction transaction = {0};
    TRY(state_begin(run, state, STATE_DURABLE, &transaction));
    int known = find_delivery(run, state, request);
    TRY(known);
    if (known) {
        *ret_acceptance = ACCEPTED_DUPLICATE;
        return state_commit(run, &transaction);
    }

    Precedent precedent;
    int64_t length;
    TRY(find_precedent(run, state, request, boot_id, &precedent));
    bool repeat = precedent.in_place;
    bool needs_reboot = request->reboot_required && strcmp(precedent.first_boot, boot_id) == 0;
    TRY(queue_length(run, state, &length));
    if (!repeat && length >= QUEUE_LENGTH_MAX)
        return error_set(run, NO_POS, "the queue is full: %d requests are waiting", QUEUE_LENGTH_MAX);
    TRY(store(run, state, request, &precedent));
    if (!repeat && !request->dry_run)
        TRY(demand_classes(run, state, request, needs_reboot ? boot_id : NULL));
    TRY(state_commit(run, &transaction));
    *ret_acceptance = repeat ? ACCEPTED_REPEAT : ACCEPTED_NEW;
    return 0;
}

int queue_end(Run *run, State *state, const Request *request)
{
    AUTO_ROLLBACK Transaction transaction = {0};
    TRY(state_begin(run, state, STATE_DURABLE, &transaction));
    TRY(state_execute(run, state,
                      "UPDATE requests SET state = ?, run = ?, reason = ?, config_dict = NULL, context = NULL"
                      " WHERE number = ?",
                      SQL_INT(request->state), SQL_INT(request->run), SQL_TEXT(request->reason),
                      SQL_INT(request->number)));
    if (request->state == REQUEST_FAILED && !request->run && !request->dry_run)
        TRY(owed_request_failed(run, state, request->number, str_from(request->reason)));
    return state_commit(run, &transaction);
}
