/* A messenger, and the connection that it is kept to: each broker address is tried in turn, for ever.
 * Passwords and certificates are read anew for each try, so they can be replaced at any time.
 * wire/link.h is what is said over it. */
#pragma once

#include "daemon/child.h"

typedef struct Link Link;

typedef struct LinkKind {
    const char *role;
    /* A new connection, which knows nothing. */
    int (*opened)(Run *run, void *data);
    /* If either fails, the connection is dropped and made again, and what was not dealt with comes again. */
    int (*received)(Run *run, const json_t *message, void *data);
    /* What keeps it from working, or NULL once nothing does. */
    void (*troubled)(Run *run, const char *trouble, void *data);
    /* It is a command's, which says itself why it is shut out, and so is not logged as it first connects. */
    bool may_give_up;
} LinkKind;

/* New settings for a link to this broker. The role's own are added to them. A link that has no broker
 * needs an "endpoint". */
json_t *link_broker_settings(Run *run, const BrokerAccess *access, const char *connection_name);
/* New settings for a second link to the same broker, which tries first the address that this one uses. */
json_t *link_settings_beside(Run *run, const Link *link, const char *purpose);

int link_open(Run *run, const Config *config, const LinkKind *kind, json_t *settings, void *data,
              Link **ret_link);
/* `link` may be NULL. Not from within its own callbacks. */
void link_close(Link *link);
bool link_has_settings(const Link *link, const json_t *settings);

/* `link` may be NULL. */
bool link_is_open(const Link *link);
/* Whether every address has been tried, and none has ever let it in; or its user lacks a permission. */
bool link_is_shut_out(const Link *link);
/* Whether anything has gone wrong since it last settled. A first try that is under way has not. */
bool link_has_failed(const Link *link);
/* Whether its last failure was for want of a permission. */
bool link_is_forbidden(const Link *link);
/* The owner's word that the connection does all that it needs. */
void link_settle(Run *run, Link *link);
/* Starts afresh, if it is open. */
void link_renew(Link *link);
/* Counts the open connection as failed, and goes on to the next address. */
void link_abandon(Run *run, Link *link, const char *reason);

/* It takes the reference to `fields`. While the link is not open, the message is dropped. */
void link_send(Run *run, Link *link, const char *type, json_t *fields);
