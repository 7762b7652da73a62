#include "cli/fleet/view.h"
#include "base/clock.h"
#include "base/log.h"
#include "cli/inputs.h"
#include "wire/envelope.h"
#include "wire/field.h"
#include "wire/link.h"
#include "wire/sealed.h"

#define PULSE_MS 200
#define SECOND_MS 1000
/* A host is called silent once it has missed so many reports. It looks at its clock only now and then. */
#define REPORTS_MISSED 3
#define REPORT_SLACK_MS 5000

const Option target_options[] = {
    {"personality", .value = "NAME...", .help = "Only hosts with one of these personalities."},
    {"host", .value = "NAME...", .help = "Only these hosts, by name or uuid."},
    {"selector", .value = "KEY=VALUE...",
     .help = "Only hosts with all of these labels; KEY!=VALUE for hosts without one."},
    {0},
};

const Option key_options[] = {
    {"key", .value = "FILE", .help = "The secret key to sign with; broker.signing_key by default."},
    {0},
};

typedef enum FeedKind { FEED_HOSTS, FEED_STANDING, FEED_REQUESTS, FEED_REPORTS } FeedKind;

typedef struct Feed {
    FeedKind kind;
    FleetStream stream;
    const char *host; /* Of reports. */
    bool from_latest;
    json_t *position; /* Of the last record that was read, or NULL. */
    bool caught_up;
} Feed;

int view_read_target(Run *run, const Args *args, Target *ret_target)
{
    /* An unset shell variable must not widen a rollout to every host. */
    for (const Option *option = target_options; option->name; option++)
        if (args_flag(args, option->name) && !args_names(run, args, option->name).count)
            return args_refuse(run, args, "--%s is empty", option->name);
    *ret_target = (Target){args_names(run, args, "personality"), args_names(run, args, "host"),
                           args_names(run, args, "selector")};
    FOR_EACH (selector, &ret_target->selectors)
        if (target_check_selector(run, *selector) < 0)
            return args_refuse(run, args, "%s", error_message(run, error_take(run)).ptr);
    return EXIT_OK;
}

static void follow(Run *run, View *view, const Feed *feed)
{
    stream_follow(run, view->link, feed->stream, feed->position, feed->from_latest ? "last" : "first");
}

static void add_feed(View *view, Feed new_feed)
{
    if (map_has(&view->feeds, str_from(new_feed.stream.name)))
        return;
    Feed *feed = NEW(view->run, Feed);
    *feed = new_feed;
    map_set(view->run, &view->feeds, str_from(feed->stream.name), feed);
    view->behind++;
    follow(view->run, view, feed);
}

void view_watch(View *view, const Member *member)
{
    const char *host = member->identity.host.name;
    add_feed(view, (Feed){FEED_REPORTS, stream_of_reports(view->run, view->roster.fleet, host), host,
                          .from_latest = true});
}

void view_watch_requests(View *view)
{
    add_feed(view, (Feed){FEED_REQUESTS, stream_of_requests(view->run, view->roster.fleet)});
}

void view_watch_new_requests(View *view)
{
    add_feed(view,
             (Feed){FEED_REQUESTS, stream_of_requests(view->run, view->roster.fleet), .from_latest = true});
}

void view_watch_requests_from(View *view, int64_t offset)
{
    json_t *position =
        offset > 0 ? wire_keep(view->run, json_pack("{s:I}", "offset", (json_int_t)offset - 1)) : NULL;
    add_feed(view,
             (Feed){FEED_REQUESTS, stream_of_requests(view->run, view->roster.fleet), .position = position});
}

static int opened(Run *run, void *data)
{
    View *view = data;
    FOR_EACH (entry, &view->feeds) {
        Feed *feed = entry->value;
        feed->caught_up = false;
        follow(run, view, feed);
    }
    view->behind = view->feeds.count;
    FOR_EACH (item, &view->outgoing)
        if (!item->confirmed)
            stream_publish(run, view->link, item->stream, item - view->outgoing.items, item->envelope);
    return 0;
}

static int read_standing(View *view, Str text)
{
    FleetRequest sent;
    TRY(fleet_request_open_standing(view->run, text, view->roster.fleet, &view->operators, &sent));
    fleet_request_file_standing(view->run, &view->standing, &sent);
    vec_push(view->run, &view->all_standing, sent);
    return 0;
}

static int read_request(View *view, const Feed *feed, Str text)
{
    Run *run = view->run;
    int64_t offset = field_integer(feed->position, "offset");
    Envelope envelope;
    json_t *payload;
    FleetRequest sent;
    TRY(envelope_open(run, text, view->roster.fleet, &envelope));
    if (!str_is(envelope.kind, KIND_REQUEST))
        return 0;
    TRY(wire_parse_object(run, envelope.payload, &payload));
    TRY(fleet_request_from_envelope(run, &envelope, payload, &sent));
    if (!keyring_find(&view->operators.all, &sent.signer)) {
        vec_push(run, &view->unverified_requests, (UnverifiedRequest){sent, offset});
        return error_set(run, NO_POS, "its key %s is not in trusted_keys or admin_keys",
                         key_label(run, &sent.signer));
    }
    vec_push(run, &view->requests, sent);
    vec_push(run, &view->request_offsets, offset);
    return 0;
}

static int read_report(Run *run, View *view, const Feed *feed, Str text)
{
    Member *member = roster_find(&view->roster, str_from(feed->host));
    Report report;
    if (!member)
        return 0;
    TRY(roster_add_report(view->run, &view->roster, member, text, &report));
    if (view->key)
        sealed_open(view->run, view->key, str_from(report.result.sealed), &report.result.opened);
    if (view->reported)
        view->reported(run, member, &report, view->data);
    return 0;
}

/* Anyone with a login can write to the broker, so a record that fails is passed over. */
static void read_record(Run *run, View *view, Feed *feed, const json_t *message)
{
    Str text = str_copy(view->run, json_str(json_object_get(message, "body")));
    feed->position = wire_keep(view->run, json_incref(json_object_get(message, "position")));
    if (!feed->caught_up)
        view->gained_ms = clock_monotonic_ms();
    if (!text.len)
        return;
    int status = feed->kind == FEED_HOSTS      ? roster_add_record(view->run, &view->roster, text)
                 : feed->kind == FEED_STANDING ? read_standing(view, text)
                 : feed->kind == FEED_REQUESTS ? read_request(view, feed, text)
                                               : read_report(run, view, feed, text);
    if (status == 0)
        return;
    view->unverified_standing += feed->kind == FEED_STANDING;
    log_info(run, "passing over a record of %s: %s", feed->stream.name,
             error_message(run, error_take(view->run)).ptr);
}

static int received(Run *run, const json_t *message, void *data)
{
    View *view = data;
    Str type = str_from(channel_type(message));
    Feed *feed = map_get(&view->feeds, str_from(field_text(message, "stream")));
    size_t id = (size_t)field_integer(message, "id");
    if (feed && str_is(type, "record")) {
        read_record(run, view, feed, message);
    } else if (feed && str_is(type, "caught_up") && !feed->caught_up) {
        feed->caught_up = true;
        if (--view->behind == 0)
            link_settle(run, view->link);
    } else if (str_is(type, "published") && id < view->outgoing.count &&
               !view->outgoing.items[id].confirmed) {
        view->outgoing.items[id].confirmed = true;
        view->unconfirmed--;
    }
    return 0;
}

static void troubled(UNUSED Run *run, const char *trouble, void *data)
{
    View *view = data;
    view->trouble = trouble ? str_c(view->run, str_from(trouble)) : NULL;
}

int view_publish(View *view, FleetStream stream, const char *kind, json_t *payload, const char **ret_digest)
{
    Run *run = view->run;
    Str envelope;
    TRY(envelope_seal(run, kind, view->roster.fleet, view->key, wire_keep(run, payload), &envelope));
    stream_publish(run, view->link, stream, (int64_t)view->outgoing.count, envelope);
    vec_push(run, &view->outgoing, (Outgoing){stream, envelope});
    view->unconfirmed++;
    if (ret_digest)
        *ret_digest = wire_digest(run, envelope);
    return 0;
}

int view_check_key(const View *view)
{
    const PublicKey *own = &view->key->public_key;
    if (view->trusted.all.count && !keyring_find(&view->trusted.all, own))
        return error_set(view->run, NO_POS,
                         "the key %s is not in trusted_keys or admin_keys, so no host would heed it",
                         key_label(view->run, own));
    return 0;
}

static int pulse(UNUSED Run *run, void *event)
{
    loop_after(event, PULSE_MS);
    return 0;
}

int view_turn(View *view)
{
    return loop_turn(view->run);
}

bool view_is_current(const View *view)
{
    return link_is_open(view->link) && !view->behind && !view->unconfirmed;
}

int view_catch_up(View *view)
{
    int64_t start = clock_monotonic_ms();
    while (!view_is_current(view)) {
        if (link_is_shut_out(view->link))
            return error_set(view->run, NO_POS, "cannot reach the broker: %s", view->trouble);
        if (clock_monotonic_ms() > MAX_OF(start, view->gained_ms) + VIEW_PATIENCE_MS)
            return error_set(view->run, NO_POS, "the broker has not %s in %d seconds: %s",
                             view->unconfirmed ? "confirmed what was sent" : "shown the fleet",
                             VIEW_PATIENCE_MS / SECOND_MS, view->trouble ?: "it is too slow");
        TRY(view_turn(view));
    }
    return 0;
}

static Keyring load_keyring(Run *run, const char *setting, const char *path)
{
    StrList problems = {0};
    Keyring keys = path ? keyring_load(run, path, &problems) : (Keyring){0};
    FOR_EACH (problem, &problems)
        log_warning(run, "passing over a file of %s: %.*s", setting, STR_ARG(*problem));
    return keys;
}

static int load_keys(Run *run, const Args *args, bool needs_key, View *view)
{
    const BrokerConfig *broker = &view->config->broker;
    const char *path = args_text(args, "key") ?: broker->signing_key;
    if (needs_key && !path)
        return error_set(run, NO_POS,
                         "there is no key to sign with; make one with 'agent keygen FILE', and "
                         "give it as --key or as broker.signing_key");
    if (path && key_load(run, path, &view->key) < 0) {
        if (needs_key || args_flag(args, "key"))
            return -1;
        error_take(run);
    }

    StrList problems;
    view->trusted = operators_load(run, broker, &problems);
    FOR_EACH (problem, &problems)
        log_warning(run, "%.*s", STR_ARG(*problem));
    FOR_EACH (named, &view->trusted.all)
        vec_push(run, &view->operators.all, *named);
    FOR_EACH (named, &view->trusted.admins)
        vec_push(run, &view->operators.admins, *named);
    if (view->key)
        vec_push(run, &view->operators.all, (NamedKey){view->key->public_key, ""});
    if (view->key && !view->trusted.admins.count)
        vec_push(run, &view->operators.admins, (NamedKey){view->key->public_key, ""});
    view->roster = (Roster){broker->fleet, &view->operators.all};
    if (broker->host_keys) {
        Keyring *host_keys = NEW(run, Keyring);
        *host_keys = load_keyring(run, "host_keys", broker->host_keys);
        view->roster.host_keys = host_keys;
    }
    return 0;
}

static void close_view(void *data)
{
    View *view = data;
    loop_cancel(&view->pulse);
    link_close(view->link);
}

int view_open(Run *run, const Args *args, bool needs_key, View **ret_view)
{
    static const LinkKind kind = {ROLE_STREAMS, opened, received, troubled, .may_give_up = true};
    View *view = NEW(run, View);
    *view = (View){run, .pulse = {pulse, &view->pulse}};
    TRY(inputs_config(run, args, &view->config));
    const BrokerConfig *broker = &view->config->broker;
    if (!broker->access.urls.count)
        return error_set(run, NO_POS, "no broker is configured; set broker.urls in %s",
                         view->config->path ?: CONFIG_DEFAULT_PATH);
    TRY(load_keys(run, args, needs_key, view));

    json_auto_t *settings = link_broker_settings(run, &broker->access,
                                                 text_format(run, "operator on %s", view->config->host.name));
    run_defer(run, close_view, view);
    TRY(link_open(run, view->config, &kind, settings, view, &view->link));
    loop_after(&view->pulse, PULSE_MS);
    add_feed(view, (Feed){FEED_HOSTS, stream_of_hosts(run, broker->fleet)});
    add_feed(view, (Feed){FEED_STANDING, stream_of_standing(run, broker->fleet)});
    log_progress(run, STR("Reading the fleet from the broker"));
    TRY(view_catch_up(view));
    *ret_view = view;
    return 0;
}

bool view_is_silent(const Member *member)
{
    const Report *report = &member->report;
    int64_t patience_ms = report->interval_seconds * SECOND_MS * REPORTS_MISSED + REPORT_SLACK_MS;
    return !member->has_report || clock_wall_ms() - report->sent_ms > patience_ms;
}

const char *view_contact_text(Run *run, const Member *member)
{
    if (!member->has_report)
        return "never";
    int64_t seconds = (clock_wall_ms() - member->report.sent_ms) / SECOND_MS;
    const char *when = clock_text(run, member->report.sent_ms);
    if (seconds < 0)
        return text_format(run, "%s (by a clock that is ahead)", when);
    return seconds ? text_format(run, "%s (%s ago)", when, clock_duration_text(run, seconds * SECOND_MS))
                   : text_format(run, "%s (just now)", when);
}
