/* A site goes to the broker as parcels: its pack, which any host can use; a delta for each of the sites that
 * most targets are on; and its listing, from which a later operator makes a delta without having this site.
 *
 * A host's report may be out of date, and its copy of a site may be edited. So a delta only saves work, and
 * there is always a pack to fall back on. A large site that has changed little *borrows* that pack from an
 * earlier site, and adds a delta against it. Otherwise each commit would leave all of it on the broker again.
 *
 * A parcel's name is its stream's, and RabbitMQ can leave a stream that can be neither used nor deleted. The
 * site's parcels then get other names, as its next *edition*.
 */
#include "cli/fleet/ship.h"
#include "base/io.h"
#include "base/log.h"
#include "cli/fleet/inventory.h"
#include "hiera/plain_secrets.h"
#include "site/pack.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* To make a file costs a host about as much as to write so many bytes. */
#define FILE_COST (4 * KIB)
/* What a delta may cost, as a share of the pack, to be worth its upload; and to be sent in place of the pack.
 */
#define DELTA_PERCENT_MAX 75
#define BORROWING_PERCENT_MAX 25
#define BORROWING_PACK_SIZE_MIN (8 * MIB)

typedef struct Sending {
    Run *run;
    View *view;
    const Ship *ship;
    const Members *targets;
    bool is_open_ended;
    Depot *depot;
    Inventory inventory;
    StockedSite stock; /* What is announced. */
    VEC(Chunks) parcels;
    Shipment shipment;
} Sending;

static void close_file(void *file)
{
    fclose(file);
}

static int open_scratch_file(Run *run, int *ret_fd)
{
    FILE *file = tmpfile();
    if (!file)
        return error_errno(run, errno, "cannot create a temporary file");
    run_defer(run, close_file, file);
    *ret_fd = fileno(file);
    return 0;
}

static void unmap(void *data)
{
    const Str *bytes = data;
    munmap((void *)bytes->ptr, bytes->len);
}

/* What has been written to it. A pack may be larger than a run's memory. */
static int map_scratch_file(Run *run, int fd, Str *ret_bytes)
{
    Str *bytes = NEW(run, Str);
    bytes->len = (size_t)lseek(fd, 0, SEEK_END);
    bytes->ptr = mmap(NULL, bytes->len, PROT_READ, MAP_PRIVATE, fd, 0);
    if (bytes->ptr == MAP_FAILED)
        return error_errno(run, errno, "cannot read a temporary file");
    run_defer(run, unmap, bytes);
    *ret_bytes = *bytes;
    return 0;
}

static int pack(Run *run, const SiteTree *tree, const SiteListing *base, Str *ret_bytes)
{
    int fd = -1;
    TRY(open_scratch_file(run, &fd));
    TRY(site_pack(run, tree, base, fd));
    return map_scratch_file(run, fd, ret_bytes);
}

int ship_prepare(Run *run, const char *path, bool allow_plain_secrets, Ship *ret_ship)
{
    Ship ship = {0};
    TRY(site_tree_open(run, path, &ship.tree));
    if (!allow_plain_secrets)
        TRY(plain_secrets_refuse(run, &ship.tree));
    TRY(pack(run, &ship.tree, NULL, &ship.pack));
    ship.digest = ship.tree.listing.digest;
    *ret_ship = ship;
    return 0;
}

static bool has_site(const Member *member, const char *digest)
{
    return member->has_report && str_list_has(&member->report.sites, str_from(digest));
}

static bool has_any_base(const Member *member, const Shipment *shipment)
{
    FOR_EACH (delta, &shipment->deltas)
        if (has_site(member, delta->base))
            return true;
    return false;
}

/* Whether some host may have to read the site, or with `pack_only` its pack. One that has failed to get a
 * site says so as its trouble. */
static bool is_needed(const Sending *sending, bool pack_only)
{
    FOR_EACH (member, sending->targets)
        if ((*member)->report.trouble || !(has_site(*member, sending->ship->digest) ||
                                           (pack_only && has_any_base(*member, &sending->shipment))))
            return true;
    return sending->is_open_ended;
}

typedef struct Base {
    Str digest;
    size_t hosts;
} Base;

typedef VEC(Base) Bases;

static int compare_most_hosts_first(const void *first, const void *second)
{
    const Base *one = first, *other = second;
    return one->hosts == other->hosts  ? str_compare(one->digest, other->digest)
           : one->hosts > other->hosts ? -1
                                       : 1;
}

/* Of each target that lacks the site: its current one, or else the one that it got last. */
static Bases find_bases(Run *run, const Members *targets, const char *digest)
{
    Bases bases = {0};
    FOR_EACH (member, targets) {
        const Report *report = &(*member)->report;
        if (!(*member)->has_report || !report->sites.count || has_site(*member, digest))
            continue;
        Str own = report->site ? str_from(report->site) : report->sites.items[0];
        size_t index = 0;
        while (index < bases.count && !str_equal(bases.items[index].digest, own))
            index++;
        if (index == bases.count)
            vec_push(run, &bases, (Base){.digest = own});
        bases.items[index].hosts++;
    }
    if (bases.count)
        qsort(bases.items, bases.count, sizeof(Base), compare_most_hosts_first);
    return bases;
}

/* 1, or 0 if the broker cannot give it. */
static int fetch_listing(Sending *sending, const StockedSite *site, SiteListing *ret_listing)
{
    Run *run = sending->run;
    int fd = -1;
    Str text;
    if (!site || !site->listing.hash || (size_t)site->listing.size > SITE_LISTING_SIZE_MAX)
        return 0;
    TRY(open_scratch_file(run, &fd));
    int is_whole = depot_fetch(run, sending->depot, site->listing, fd);
    if (is_whole <= 0)
        return is_whole;
    TRY(map_scratch_file(run, fd, &text));
    if (site_listing_parse(run, text, site->digest, ret_listing) == 0)
        return 1;
    log_info(run, "passing over a listing: %s", error_message(run, error_take(run)).ptr);
    return 0;
}

static bool saves_enough(const SiteListing *listing, const SiteListing *base, unsigned percent_max)
{
    uint64_t whole = 0, lacking = 0;
    FOR_EACH (entry, listing) {
        uint64_t cost = site_entry_has_content(entry) ? FILE_COST + entry->size : 0;
        whole += cost;
        lacking += site_listing_has(base, entry) ? 0 : cost;
    }
    return lacking * 100 <= whole * percent_max;
}

static Parcel add_parcel(Sending *sending, Str bytes)
{
    Chunks chunks = parcel_cut(sending->run, bytes, sending->stock.edition);
    vec_push(sending->run, &sending->parcels, chunks);
    vec_push(sending->run, &sending->stock.parcels, str_from(chunks.parcel.hash));
    return chunks.parcel;
}

/* 1, or 0 if there is none to be had that costs so little. */
static int make_delta(Sending *sending, const StockedSite *base, unsigned percent_max, Str *ret_delta)
{
    const SiteTree *tree = &sending->ship->tree;
    SiteListing listing;
    int found = fetch_listing(sending, base, &listing);
    TRY(found);
    if (!found || !saves_enough(&tree->listing, &listing, percent_max))
        return 0;
    TRY(pack(sending->run, tree, &listing, ret_delta));
    return 1;
}

static void add_delta(Sending *sending, const char *base, Str delta)
{
    if (shipment_find_delta(&sending->shipment, base))
        return;
    ShippedDelta shipped = {.base = base};
    if (delta.len <= SHIPMENT_ENCLOSED_SIZE_MAX)
        shipped.enclosed = delta;
    else
        shipped.parcel = add_parcel(sending, delta);
    vec_push(sending->run, &sending->shipment.deltas, shipped);
}

/* It leaves room for the delta against a borrowed pack. */
static int add_deltas(Sending *sending, const Bases *bases)
{
    for (size_t i = 0; i < MIN_OF(bases->count, SHIPMENT_DELTAS_MAX - 1); i++) {
        const StockedSite *base = map_get(&sending->inventory, bases->items[i].digest);
        Str delta;
        int is_made = make_delta(sending, base, DELTA_PERCENT_MAX, &delta);
        TRY(is_made);
        if (is_made)
            add_delta(sending, base->digest, delta);
    }
    return 0;
}

/* Takes the pack that `relative`, which may be NULL, was sent with: 1, or 0 if that will not do. */
static int borrow_pack(Sending *sending, const StockedSite *relative)
{
    Run *run = sending->run;
    const StockedSite *lender = relative ? map_get(&sending->inventory, str_from(relative->pack_of)) : NULL;
    if (!lender || strcmp(lender->digest, sending->ship->digest) == 0 ||
        !str_list_has(&lender->parcels, str_from(relative->pack.hash)) ||
        sending->ship->pack.len < BORROWING_PACK_SIZE_MIN)
        return 0;
    Str delta;
    int will_do = make_delta(sending, lender, BORROWING_PERCENT_MAX, &delta);
    if (will_do <= 0)
        return will_do;
    /* So that no operator deletes it before the request is out. */
    TRY(inventory_announce(run, sending->view, sending->depot, lender, NULL));
    if (is_needed(sending, true) && (will_do = depot_has(run, sending->depot, relative->pack)) <= 0)
        return will_do;
    add_delta(sending, lender->digest, delta);
    sending->shipment.pack = relative->pack;
    sending->shipment.pack_of = lender->digest;
    return 1;
}

static int choose_parcels(Sending *sending, const StockedSite *earlier)
{
    const Ship *ship = sending->ship;
    Bases bases = find_bases(sending->run, sending->targets, ship->digest);
    TRY(add_deltas(sending, &bases));
    const StockedSite *relative = earlier && earlier->pack_of ? earlier
                                  : bases.count ? map_get(&sending->inventory, bases.items[0].digest)
                                                : NULL;
    int is_borrowed = borrow_pack(sending, relative);
    TRY(is_borrowed);
    if (!is_borrowed) {
        sending->shipment.pack = add_parcel(sending, ship->pack);
        sending->shipment.pack_of = ship->digest;
    }
    sending->stock.pack = sending->shipment.pack;
    sending->stock.pack_of = sending->shipment.pack_of;
    return 0;
}

/* 1, or 0 if the stream of one is beyond use. */
static int store_parcels(Sending *sending, const StockedSite *earlier)
{
    Run *run = sending->run;
    int64_t total = 0;
    FOR_EACH (chunks, &sending->parcels) {
        if (earlier && str_list_has(&earlier->parcels, str_from(chunks->parcel.hash)) &&
            !is_needed(sending, false))
            continue;
        int64_t sent = 0;
        int is_stored = depot_store(run, sending->depot, chunks, &sent);
        if (is_stored <= 0)
            return is_stored;
        total += sent;
    }
    if (total)
        log_notice(run, "Sent site %s to the broker (%s)", sending->ship->digest,
                   shipment_size_text(run, total));
    else
        log_notice(run, "Site %s was sent before", sending->ship->digest);
    return 1;
}

/* In that edition, or in a later one that it was sent in before. 1, or 0 if a stream is beyond use. */
static int send_edition(Sending *sending, uint32_t edition)
{
    Run *run = sending->run;
    View *view = sending->view;
    const Ship *ship = sending->ship;
    sending->stock = (StockedSite){.digest = ship->digest};
    sending->shipment = (Shipment){.digest = ship->digest};
    sending->parcels.count = 0;
    TRY(inventory_announce(run, view, sending->depot, &sending->stock, &sending->inventory));
    const StockedSite *earlier = map_get(&sending->inventory, str_from(ship->digest));

    sending->stock.edition = MAX_OF(edition, earlier ? earlier->edition : 0);
    sending->stock.listing = add_parcel(sending, ship->tree.listing.text);
    TRY(choose_parcels(sending, earlier));
    TRY(inventory_announce(run, view, sending->depot, &sending->stock, NULL));
    /* After the bases' listings were read, and before the broker's disk is needed. */
    TRY(inventory_sweep(run, view, sending->depot, &sending->inventory, &sending->stock));
    return store_parcels(sending, earlier);
}

static int send_site(Sending *sending)
{
    const View *view = sending->view;
    DepotOptions options = {.config = view->config, .beside = view->link, .patience_ms = VIEW_PATIENCE_MS};
    TRY(depot_open(sending->run, &options, &sending->depot));
    int is_sent = send_edition(sending, 0);
    if (is_sent == 0) {
        log_notice(sending->run, "Sending the site through other streams");
        is_sent = send_edition(sending, sending->stock.edition + 1);
    }
    return is_sent ?: error_set(sending->run, NO_POS, "the broker cannot use a new stream either");
}

int ship_send(View *view, const Ship *ship, const Members *targets, bool is_open_ended,
              Shipment *ret_shipment)
{
    AUTO_RUN Run own = {.log = view->run->log};
    Sending sending = {
        .run = &own, .view = view, .ship = ship, .targets = targets, .is_open_ended = is_open_ended};
    int status = send_site(&sending);
    log_progress(view->run, STR(""));
    if (status < 0)
        return error_set(view->run, NO_POS, "cannot send the site: %s", error_message(&own, own.error).ptr);
    *ret_shipment = shipment_copy(view->run, &sending.shipment);
    return 0;
}
