/* The task tells the supervisor "fetching" {detail, troubled}, and at its end "stored" or "failed" {detail}.
 *
 * What must stay true:
 *   - No byte is unpacked before all of its parcel has come, and fits the hash that the operator signed.
 *   - Only "stored" counts as success. A task's exit status is lost when the daemon is restarted. */
#include "daemon/remote/site_fetch.h"
#include "base/io.h"
#include "base/log.h"
#include "daemon/remote/depot.h"
#include "site/store.h"
#include "wire/field.h"

#include <errno.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>

/* A larger parcel waits on disk until it is whole. */
#define IN_MEMORY_SIZE_MAX (16 * MIB)
/* A task that dies without a word is started again. */
#define STARTS_MAX 3
#define RESTART_PAUSE_MS 500

typedef struct Fetcher {
    const FetchOrder *order;
    const Config *config;
    Channel supervisor;
    Depot *depot; /* NULL until a parcel is needed. */
    int64_t size; /* Of the parcel that is being fetched. */
} Fetcher;

static void tell(Run *run, Fetcher *fetcher, const char *type, Str detail, bool is_troubled)
{
    json_auto_t *message = json_pack("{s:s, s:o, s:b}", "type", type, "detail", json_from_str(run, detail),
                                     "troubled", is_troubled);
    if (channel_send(run, &fetcher->supervisor, message) < 0)
        error_take(run);
}

static void tell_progress(Run *run, const char *trouble, void *data)
{
    Fetcher *fetcher = data;
    tell(run, fetcher, "fetching",
         trouble ? str_from(trouble) : str_format(run, "fetching %s", shipment_size_text(run, fetcher->size)),
         trouble != NULL);
}

/* It has no name, so nothing is left of it however the task ends. */
static int open_spool(Run *run, const Config *config, size_t size, int *ret_fd)
{
    if (size > IN_MEMORY_SIZE_MAX)
        return site_store_scratch_file(run, config, ret_fd);
    int fd = memfd_create("parcel", MFD_CLOEXEC);
    if (fd < 0)
        return error_errno(run, errno, "cannot make room for it");
    *ret_fd = fd;
    return 0;
}

/* `base` is NULL for a pack. */
static int store_from(Run *run, Fetcher *fetcher, Parcel parcel, const char *digest, const char *base)
{
    AUTO_CLOSE int spool = -1;
    DepotOptions options = {.config = fetcher->config,
                            .beside = fetcher->order->link,
                            .troubled = tell_progress,
                            .data = fetcher};
    if (!fetcher->depot)
        TRY(depot_open(run, &options, &fetcher->depot));
    TRY(open_spool(run, fetcher->config, (size_t)parcel.size, &spool));
    fetcher->size = parcel.size;
    tell_progress(run, NULL, fetcher);
    int is_whole = depot_fetch(run, fetcher->depot, parcel, spool);
    TRY(is_whole);
    if (!is_whole)
        return error_set(run, NO_POS, "the broker's copy is altered, cut off or gone; send the site again");
    return site_store_add(run, fetcher->config, digest, base, spool);
}

static int store_from_delta(Run *run, Fetcher *fetcher, const ShippedDelta *delta)
{
    const char *digest = fetcher->order->shipment.digest;
    if (!delta->enclosed.len)
        return store_from(run, fetcher, delta->parcel, digest, delta->base);
    AUTO_CLOSE int spool = -1;
    TRY(open_spool(run, fetcher->config, delta->enclosed.len, &spool));
    TRY(io_write_all(run, spool, delta->enclosed));
    return site_store_add(run, fetcher->config, digest, delta->base, spool);
}

static int obtain(Run *run, Fetcher *fetcher)
{
    const Shipment *shipment = &fetcher->order->shipment;
    if (site_store_reuse(run, fetcher->config, shipment->digest))
        return 0;
    FOR_EACH (delta, &shipment->deltas) {
        if (!site_store_has(run, fetcher->config, delta->base))
            continue;
        if (store_from_delta(run, fetcher, delta) == 0)
            return 0;
        log_warning(run, "cannot make site %s from site %s: %s", shipment->digest, delta->base,
                    error_message(run, error_take(run)).ptr);
    }
    if (!site_store_reuse(run, fetcher->config, shipment->pack_of))
        TRY(store_from(run, fetcher, shipment->pack, shipment->pack_of, NULL));
    const ShippedDelta *rest = shipment_find_delta(shipment, shipment->pack_of);
    return rest ? store_from_delta(run, fetcher, rest) : 0;
}

static int run_fetcher(Run *run, void *data)
{
    Fetcher *fetcher = data;
    Run work = {.log = run->log};
    bool is_stored = obtain(&work, fetcher) == 0;
    Str failure = is_stored ? STR("") : str_copy(run, error_message(&work, work.error));
    /* The last word ends the task, so its messenger is reaped first. */
    run_done(&work);
    tell(run, fetcher, is_stored ? "stored" : "failed", failure, false);
    return 0;
}

static void set_detail(SiteFetch *fetch, FetchState state, const char *detail, bool is_troubled)
{
    run_done(&fetch->detail_memory);
    fetch->detail = str_c(&fetch->detail_memory, str_from(detail));
    fetch->state = state;
    fetch->is_troubled = is_troubled;
}

static int start_task(Run *run, SiteFetch *fetch)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return error_errno(run, errno, "cannot start a process");
    AUTO_CLOSE int ours = ends[0];
    AUTO_CLOSE int theirs = ends[1];
    Fetcher fetcher = {
        .order = &fetch->order, .config = state_config(fetch->order.state), .supervisor.fd = theirs};
    TRY(task_start(run, &fetch->task, NULL, theirs, run_fetcher, &fetcher));
    fetch->channel = (Channel){.fd = fd_take(&ours)};
    loop_watch(&fetch->event, fetch->channel.fd, POLLIN);
    return 0;
}

static int end_task(SiteFetch *fetch)
{
    loop_cancel(&fetch->event);
    channel_close(&fetch->channel);
    return task_reap(&fetch->task, 0);
}

/* 1, or 0 once the task will say no more. */
static int hear_task(Run *run, SiteFetch *fetch)
{
    int is_open = channel_fill(run, &fetch->channel);
    for (;;) {
        json_auto_t *message = NULL;
        int found = channel_next(run, &fetch->channel, &message);
        if (found <= 0)
            return found < 0 ? -1 : is_open;
        Str type = str_from(channel_type(message));
        set_detail(fetch,
                   str_is(type, "stored")   ? FETCH_STORED
                   : str_is(type, "failed") ? FETCH_FAILED
                                            : FETCH_UNDER_WAY,
                   field_text(message, "detail"), field_flag(message, "troubled"));
    }
}

static int follow_task(Run *run, SiteFetch *fetch)
{
    int is_open = hear_task(run, fetch);
    if (is_open > 0 && fetch->state == FETCH_UNDER_WAY)
        return 0;
    int status = end_task(fetch);
    TRY(is_open);
    return fetch->state == FETCH_UNDER_WAY
               ? error_set(run, NO_POS, "the process that fetches it %s", child_status_text(run, status))
               : 0;
}

static int on_event(Run *run, void *data)
{
    SiteFetch *fetch = data;
    fetch->starts += !fetch->task.pid;
    if ((fetch->task.pid ? follow_task(run, fetch) : start_task(run, fetch)) < 0) {
        bool gives_up = fetch->starts == STARTS_MAX;
        set_detail(fetch, gives_up ? FETCH_FAILED : FETCH_UNDER_WAY, error_message(run, error_take(run)).ptr,
                   true);
        if (!gives_up)
            loop_after(&fetch->event, RESTART_PAUSE_MS);
    }
    return fetch->order.changed(run, fetch->order.data);
}

void site_fetch_start(SiteFetch *fetch, const FetchOrder *order)
{
    site_fetch_drop(fetch);
    *fetch = (SiteFetch){.state = FETCH_UNDER_WAY,
                         .order = *order,
                         .task.ended = {on_event, fetch},
                         .channel.fd = -1,
                         .event = {on_event, fetch}};
    fetch->order.request = str_c(&fetch->memory, str_from(order->request));
    fetch->order.shipment = shipment_copy(&fetch->memory, &order->shipment);
    loop_after(&fetch->event, 0);
}

void site_fetch_drop(SiteFetch *fetch)
{
    if (fetch->state == FETCH_NONE)
        return;
    end_task(fetch);
    run_done(&fetch->memory);
    run_done(&fetch->detail_memory);
    *fetch = (SiteFetch){0};
}
