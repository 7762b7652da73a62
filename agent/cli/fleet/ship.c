/* A site goes to the broker as parcels: its pack, which any host can use; a delta for each of the sites that
 * most targets are on; and its listing, from which a later operator makes a delta without having this site.
 *
 * A host's report may be out of date, and its copy of a site may be edited. So a delta only saves work: the
 * pack is always there to fall back on. */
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
/* A delta that costs more of the pack's work than this is not worth its upload. */
#define DELTA_COST_PERCENT_MAX 75

typedef struct Sending {
    Run *run;
    View *view;
    const Ship *ship;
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

static int pack(Run *run, const SiteTree *tree, const SiteListing *base, Chunks *ret_chunks)
{
    int fd;
    Str bytes;
    TRY(open_scratch_file(run, &fd));
    TRY(site_pack(run, tree, base, fd));
    TRY(map_scratch_file(run, fd, &bytes));
    *ret_chunks = parcel_cut(run, bytes);
    return 0;
}

int ship_prepare(Run *run, const char *path, bool allow_plain_secrets, Ship *ret_ship)
{
    Ship ship = {0};
    TRY(site_tree_open(run, path, &ship.tree));
    if (!allow_plain_secrets)
        TRY(plain_secrets_refuse(run, &ship.tree));
    TRY(pack(run, &ship.tree, NULL, &ship.pack));
    ship.digest = ship.tree.listing.digest;
    ship.root = ship.tree.folder;
    *ret_ship = ship;
    return 0;
}

static bool has_site(const Member *member, const char *digest)
{
    return member->has_report && str_list_has(&member->report.sites, str_from(digest));
}

/* A host that has failed to get a site says so as its trouble. */
static bool is_needed(const Members *targets, const char *digest)
{
    FOR_EACH (member, targets)
        if (!has_site(*member, digest) || (*member)->report.trouble)
            return true;
    return false;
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
    int fd;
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

static bool saves_enough(const SiteListing *listing, const SiteListing *base)
{
    uint64_t whole = 0, lacking = 0;
    FOR_EACH (entry, listing) {
        uint64_t cost = site_entry_has_content(entry) ? FILE_COST + entry->size : 0;
        whole += cost;
        lacking += site_listing_has(base, entry) ? 0 : cost;
    }
    return lacking * 100 <= whole * DELTA_COST_PERCENT_MAX;
}

static void add_parcel(Sending *sending, Chunks chunks)
{
    vec_push(sending->run, &sending->parcels, chunks);
    vec_push(sending->run, &sending->stock.parcels, str_from(chunks.parcel.hash));
}

static int add_deltas(Sending *sending, const Members *targets)
{
    Run *run = sending->run;
    const SiteTree *tree = &sending->ship->tree;
    Bases bases = find_bases(run, targets, sending->ship->digest);
    for (size_t i = 0; i < MIN_OF(bases.count, SHIPMENT_DELTAS_MAX); i++) {
        SiteListing base;
        Chunks delta;
        int found = fetch_listing(sending, map_get(&sending->inventory, bases.items[i].digest), &base);
        TRY(found);
        if (!found || !saves_enough(&tree->listing, &base))
            continue;
        TRY(pack(run, tree, &base, &delta));
        add_parcel(sending, delta);
        vec_push(run, &sending->shipment.deltas, (ShippedDelta){.base = base.digest, .parcel = delta.parcel});
    }
    return sending->shipment.deltas.count
               ? inventory_announce(run, sending->view, sending->depot, &sending->stock, NULL)
               : 0;
}

static int store_parcels(Sending *sending, int64_t *ret_sent)
{
    int64_t total = 0, sent;
    FOR_EACH (chunks, &sending->parcels) {
        TRY(depot_store(sending->run, sending->depot, chunks, &sent));
        total += sent;
    }
    *ret_sent = total;
    return 0;
}

static int send_site(Sending *sending, const Members *targets, bool is_open_ended)
{
    Run *run = sending->run;
    View *view = sending->view;
    const Ship *ship = sending->ship;
    DepotOptions options = {.config = view->config, .beside = view->link, .patience_ms = VIEW_PATIENCE_MS};
    TRY(depot_open(run, &options, &sending->depot));

    Chunks listing = parcel_cut(run, ship->tree.listing.text);
    sending->stock = (StockedSite){.digest = ship->digest, .listing = listing.parcel};
    add_parcel(sending, listing);
    add_parcel(sending, ship->pack);
    TRY(inventory_announce(run, view, sending->depot, &sending->stock, &sending->inventory));
    const StockedSite *earlier = map_get(&sending->inventory, str_from(ship->digest));
    bool was_sent = earlier && str_list_has(&earlier->parcels, str_from(ship->pack.parcel.hash));

    int64_t sent = 0;
    /* Before the sweep, which may delete a base's listing. */
    TRY(add_deltas(sending, targets));
    TRY(inventory_sweep(run, view, sending->depot, &sending->inventory, &sending->stock));
    if (!was_sent || is_open_ended || is_needed(targets, ship->digest))
        TRY(store_parcels(sending, &sent));
    if (sent)
        log_notice(run, "Sent site %s to the broker (%s)", ship->digest, shipment_size_text(run, sent));
    else
        log_notice(run, "Site %s was sent before", ship->digest);
    return 0;
}

int ship_send(View *view, const Ship *ship, const Members *targets, bool is_open_ended,
              Shipment *ret_shipment)
{
    AUTO_RUN Run own = {.log = view->run->log};
    Sending sending = {.run = &own,
                       .view = view,
                       .ship = ship,
                       .shipment = {.digest = ship->digest, .pack = ship->pack.parcel}};
    int status = send_site(&sending, targets, is_open_ended);
    log_progress(view->run, STR(""));
    if (status < 0)
        return error_set(view->run, NO_POS, "cannot send the site: %s", error_message(&own, own.error).ptr);
    *ret_shipment = shipment_copy(view->run, &sending.shipment);
    return 0;
}
