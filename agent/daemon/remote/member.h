/* This host as a member of its fleet. member.c keeps the connection, member_requests.c judges what operators
 * send, member_inbox.c takes that up in order, and member_reports.c speaks for the host. */
#pragma once

#include "daemon/extension.h"
#include "daemon/loop.h"
#include "daemon/remote/site_fetch.h"
#include "daemon/remote/streams.h"
#include "wire/fleet_request.h"
#include "wire/key.h"
#include "wire/report.h"

#define MEMBER_DIGEST_SIZE 33

/* What lasts for one connection. */
typedef struct Session {
    Run run;
    bool joining; /* The host has no place in the requests yet. Those that are there cannot be for it. */
    bool holding; /* Requests are left unread, for want of any trusted key. */
    bool requests_read, standing_read;
    Map standing;     /* From a name to the latest FleetRequest, until the requests are read. */
    bool unconfirmed; /* Something was published, and the broker has yet to confirm it. */
    bool rotating;    /* That is an identity which names the next machine key. */
    int64_t reported_ms;
    char reported[MEMBER_DIGEST_SIZE]; /* Of how the host last said that it stands. */
} Session;

typedef struct Membership {
    Supervisor *supervisor;
    const Config *config; /* NULL while no broker is configured. */
    State *state;
    Link *link; /* NULL while the host has no identity. */
    Event look;
    int64_t configured_ms; /* On the monotonic clock. */
    Run identity_run;
    const SecretKey *key;
    const char *instance;
    bool enrolled;                  /* The fleet has been told who this is. */
    bool submitting;                /* A request that ends now has ended without a run. */
    char trust[MEMBER_DIGEST_SIZE]; /* Of the trusted keys, when they were last looked at. */
    Session session;
    SiteFetch fetch; /* For the request at the head of the inbox. */
} Membership;

/* The keys as they are on disk now. *ret_lack says why there is none, and is NULL if there is. */
Operators member_operators(Run *run, const Membership *member, StrList *ret_problems, const char **ret_lack);

int member_follow_requests(Run *run, Membership *member);
/* Where it would read on in the stream of requests. */
int member_next_offset(Run *run, const Membership *member, int64_t *ret_offset);
int member_take_record(Run *run, Membership *member, const json_t *message);
int member_caught_up(Run *run, Membership *member, const json_t *message);

/* A request that is for this host, and whose signer may ask for it. */
typedef struct Admitted {
    FleetRequest sent;
    const char *asker;  /* The signer's key, as text. */
    const char *signer; /* As in Request. */
    bool is_admin;
    int64_t round; /* Of a standing request: how often the host has come to match it before. */
} Admitted;

/* These join the caller's transaction. A refusal is answered, and is no failure. */

/* Fails if the signer may not ask for this. */
int member_admit(Run *run, const Operators *operators, const FleetRequest *sent, Admitted *ret_admitted);
/* Puts it in the inbox, or carries it out if it does not wait for its turn. */
int member_take_in(Run *run, Membership *member, const Admitted *admitted);
/* Takes up what the inbox holds, as far as it can. It makes its own transactions. */
int member_advance(Run *run, Membership *member);

/* member_sites.c: the wait for a site. */
/* 1 if the host has what the request needs, 0 if that is being fetched, or -1 if it must be refused. */
int member_await_site(Run *run, Membership *member, const FleetRequest *sent);
/* Once that request has left the inbox. */
void member_stop_awaiting(Membership *member);

/* member_work.c: what goes into the daemon's queue, and how that ends. */
int member_apply(Run *run, Membership *member, const Admitted *admitted);
int member_check_health(Run *run, Membership *member, const Admitted *admitted);
/* Queues an entry in the request's name, and answers. */
int member_enqueue(Run *run, Membership *member, const Admitted *admitted, QueueEntry *entry);
int member_request_ending(Run *run, Membership *member, const QueueEntry *entry, Str plan);

/* member_orders.c: what is done about other requests. */
int member_cancel(Run *run, Membership *member, const Admitted *admitted);
/* The same with no answer: for a rollback, and for a cancel that does not address this host. */
int member_withdraw_subjects(Run *run, Membership *member, const Admitted *admitted);
int member_roll_back(Run *run, Membership *member, const Admitted *admitted);
/* As a rollback ends: makes the result say so. */
int member_end_rollback(Run *run, Membership *member, const QueueEntry *entry, Result *result);
int member_waive(Run *run, Membership *member, const Admitted *admitted);

/* member_log.c: what runs have logged. */
int member_send_log(Run *run, Membership *member, const Admitted *admitted);
/* If the request's run failed and its signer may read logs: what the failed commands printed last. */
int member_add_last_lines(Run *run, const Membership *member, const QueueEntry *entry, Result *result);

/* member_condition.c: all of a report but its time, its place in the requests and its result. */
int member_describe(Run *run, const Membership *member, Report *ret_report);

/* Loads the machine key and the instance, and makes them the first time. */
int member_load_identity(Run *run, Membership *member);
/* Puts a result in the outbox. */
int member_tell(Run *run, Membership *member, const Result *result);
/* Answers that a request is refused. The cause is the run's error. */
int member_refuse(Run *run, Membership *member, const char *request);
/* Publishes the next thing that is due, if the broker has confirmed the last. */
int member_speak(Run *run, Membership *member);
int member_published(Run *run, Membership *member, int64_t id);

/* A name in the state. */
#define MEMBER_LAST_REFUSAL "fleet.refusal"
