#include "daemon/remote/link.h"
#include "base/clock.h"
#include "base/io.h"
#include "base/log.h"
#include "base/utf8.h"
#include "daemon/loop.h"
#include "sys/trust.h"
#include "wire/field.h"
#include "wire/link.h"

#include <errno.h>
#include <sodium.h>
#include <stdlib.h>

#define CREDENTIAL_SIZE_MAX (1 * MIB)
#define PAUSE_MS_MIN 200
#define PAUSE_MS_MAX 4000
/* A connection that ends sooner than this counts as a failed try. */
#define STEADY_AFTER_MS 10000

struct Link {
    const LinkKind *kind;
    void *data;
    json_t *settings;
    Child *child;
    Event retry;
    json_int_t session;
    size_t address;   /* Which of the URLs is in use, or next. */
    size_t failures;  /* In a row. */
    size_t tries;     /* That have failed since the last steady connection. */
    json_t *troubles; /* By address: how it last failed. */
    bool is_open, was_open, was_settled;
    bool is_forbidden; /* The last failure was for want of permission. */
    int64_t opened_ms, pause_ms;
};

/* Each is sent as its text, under the name without "_file". */
static const char *const credentials[] = {"password", "ca", "certificate", "key"};

json_t *link_broker_settings(Run *run, const BrokerAccess *access, const char *connection_name)
{
    json_t *urls = json_array();
    FOR_EACH (url, &access->urls)
        json_array_append_new(urls, json_from_str(run, str_from(*url)));
    return json_pack("{s:o, s:s, s:I, s:s*, s:s*, s:s*, s:s*}", "urls", urls, "name", connection_name,
                     "heartbeat_seconds", (json_int_t)access->heartbeat_seconds, "password_file",
                     access->password_file, "ca_file", access->ca_file, "certificate_file",
                     access->certificate_file, "key_file", access->key_file);
}

static size_t address_count(const Link *link)
{
    return MAX_OF(json_array_size(json_object_get(link->settings, "urls")), 1);
}

static json_t *current_url(const Link *link)
{
    return json_array_get(json_object_get(link->settings, "urls"), link->address);
}

json_t *link_settings_beside(Run *run, const Link *link, const char *purpose)
{
    json_t *settings = json_copy(link->settings), *urls = json_array();
    for (size_t i = 0; i < address_count(link); i++)
        json_array_append(urls, json_array_get(json_object_get(settings, "urls"),
                                               (link->address + i) % address_count(link)));
    const char *name = text_format(run, "%s, for %s", field_text(settings, "name"), purpose);
    json_object_update_new(settings, json_pack("{s:o, s:s}", "urls", urls, "name", name));
    return settings;
}

static const char *address_shown(Run *run, const Link *link)
{
    const char *url = json_string_value(current_url(link));
    return url ? broker_url_shown(run, url) : field_text(link->settings, "endpoint");
}

static void tell_troubles(Run *run, const Link *link)
{
    StrList lines = {0};
    const char *address;
    json_t *trouble;
    json_object_foreach (link->troubles, address, trouble)
        vec_push(run, &lines, str_format(run, "%s: %s", address, json_string_value(trouble)));
    link->kind->troubled(run, lines.count ? str_join(run, &lines, STR("; ")).ptr : NULL, link->data);
}

static void note_trouble(Run *run, Link *link, Str reason)
{
    const char *address = address_shown(run, link);
    if (!str_equal(reason, json_str(json_object_get(link->troubles, address))))
        log_write(run, link->kind->may_give_up && !link->was_open ? LOG_AT_INFO : LOG_AT_WARNING, "%s: %.*s",
                  address, STR_ARG(reason));
    json_object_set_new(link->troubles, address, json_from_str(run, reason));
    tell_troubles(run, link);
}

static void try_again(Run *run, Link *link, Str reason)
{
    if (link->is_open && clock_monotonic_ms() - link->opened_ms > STEADY_AFTER_MS) {
        link->pause_ms = PAUSE_MS_MIN;
        link->tries = 0;
    }
    link->is_open = false;
    link->is_forbidden = str_contains(reason, STR("ACCESS_REFUSED"));
    link->session++;
    link->failures++;
    note_trouble(run, link, reason);

    link->address = (link->address + 1) % address_count(link);
    if (++link->tries % address_count(link)) {
        loop_after(&link->retry, 0);
        return;
    }
    /* At random, so that a whole fleet does not return to a restarted broker in one instant. */
    loop_after(&link->retry, link->pause_ms / 2 + randombytes_uniform((uint32_t)link->pause_ms / 2));
    link->pause_ms = MIN_OF(link->pause_ms * 2, PAUSE_MS_MAX);
}

static int add_credential(Run *run, json_t *message, const char *name)
{
    const char *path = field_text_or_null(message, text_format(run, "%s_file", name));
    Str text;
    if (!path)
        return 0;
    if (trust_read_file(run, path, CREDENTIAL_SIZE_MAX, &text) < 0)
        return error_wrap(run, NO_POS, "no credentials in %s_file", name);
    text = utf8_skip_bom(text);
    if (str_is(str_from(name), "password") && !str_next_line(&(Str){text.ptr, text.len}, &text))
        return error_set(run, NO_POS, "no credentials in password_file: '%s' is empty", path);
    if (str_has_nul(text))
        return error_set(run, NO_POS, "no credentials in %s_file: '%s' is not text", name, path);
    json_object_set_new(message, name, json_from_str(run, text));
    return 0;
}

static int connect_now(Run *run, void *data)
{
    Link *link = data;
    json_auto_t *message = json_copy(link->settings);
    loop_after(&link->retry, -1);
    trust_forget();
    for (size_t i = 0; i < COUNT_OF(credentials); i++) {
        if (add_credential(run, message, credentials[i]) < 0) {
            try_again(run, link, error_message(run, error_take(run)));
            return 0;
        }
    }
    json_object_update_new(message,
                           json_pack("{s:s, s:s, s:I, s:O*}", "type", "connect", "role", link->kind->role,
                                     "session", ++link->session, "url", current_url(link)));
    child_send(run, link->child, message);
    return 0;
}

static int messenger_started(Run *run, Child *child, void *data)
{
    Link *link = data;
    link->child = child;
    if (!json_object_size(link->troubles))
        link->kind->troubled(run, text_format(run, "connecting to %s", address_shown(run, link)), link->data);
    return connect_now(run, link);
}

static int dispatch(Run *run, Link *link, const json_t *message)
{
    Str type = str_from(channel_type(message));
    const char *reason = field_text_or_null(message, "reason");
    bool is_current = field_integer(message, "session") == link->session;
    if (str_is(type, "notice")) {
        log_notice(run, "%s: %s", link->kind->role, field_text(message, "text"));
    } else if (str_is(type, "disconnected")) {
        if (is_current)
            try_again(run, link, str_from(reason));
    } else if (str_is(type, "connected")) {
        if (!is_current)
            return 0;
        link->is_open = link->was_open = true;
        link->opened_ms = clock_monotonic_ms();
        link->failures = 0;
        link->is_forbidden = false;
        return link->kind->opened(run, link->data);
    } else if (link->is_open && str_is(type, "blocked")) {
        if (reason)
            note_trouble(run, link, str_format(run, "the broker accepts no messages: %s", reason));
        else
            link_settle(run, link);
    } else if (link->is_open) {
        return link->kind->received(run, message, link->data);
    }
    return 0;
}

static int messenger_said(Run *run, UNUSED Child *child, const json_t *message, void *data)
{
    if (dispatch(run, data, message) < 0)
        try_again(run, data, error_message(run, error_take(run)));
    return 0;
}

static void messenger_lost(Run *run, void *data)
{
    Link *link = data;
    link->is_open = false;
    link->failures++;
    loop_after(&link->retry, -1);
    note_trouble(run, link, STR(MESSENGER_PROGRAM " has ended"));
}

int link_open(Run *run, const Config *config, const LinkKind *kind, json_t *settings, void *data,
              Link **ret_link)
{
    static const ChildKind messenger = {MESSENGER_PROGRAM, messenger_started, messenger_said, messenger_lost};
    Link *link = malloc(sizeof *link);
    if (!link)
        return error_errno(run, ENOMEM, "cannot start " MESSENGER_PROGRAM);
    *link = (Link){kind,
                   data,
                   json_incref(settings),
                   .retry = {connect_now, link},
                   .troubles = json_object(),
                   .pause_ms = PAUSE_MS_MIN};
    if (child_start(run, config, &messenger, link, &link->child) < 0) {
        link_close(link);
        return -1;
    }
    *ret_link = link;
    return 0;
}

void link_close(Link *link)
{
    if (!link)
        return;
    loop_cancel(&link->retry);
    child_stop(link->child);
    json_decref(link->settings);
    json_decref(link->troubles);
    free(link);
}

bool link_has_settings(const Link *link, const json_t *settings)
{
    return json_equal(link->settings, settings);
}

bool link_is_open(const Link *link)
{
    return link && link->is_open;
}

bool link_is_shut_out(const Link *link)
{
    return link->was_open ? link->is_forbidden : link->failures >= address_count(link);
}

bool link_has_failed(const Link *link)
{
    return json_object_size(link->troubles) > 0;
}

bool link_is_forbidden(const Link *link)
{
    return link->is_forbidden;
}

void link_settle(Run *run, Link *link)
{
    bool is_news = !link->kind->may_give_up || (link->was_settled && json_object_size(link->troubles));
    if (is_news)
        log_notice(run, "%s: ready on %s", link->kind->role, address_shown(run, link));
    link->was_settled = true;
    json_object_clear(link->troubles);
    tell_troubles(run, link);
}

void link_renew(Link *link)
{
    if (!link_is_open(link))
        return;
    link->is_open = false;
    loop_after(&link->retry, 0);
}

void link_abandon(Run *run, Link *link, const char *reason)
{
    try_again(run, link, str_from(reason));
}

void link_send(Run *run, Link *link, const char *type, json_t *fields)
{
    json_auto_t *message = fields;
    json_object_set_new(message, "type", json_string(type));
    if (link_is_open(link))
        child_send(run, link->child, message);
}
