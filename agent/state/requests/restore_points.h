/* A restore point is what the host remembers to take back one request of its fleet: the target and the site
 * from before it, and its run. The demands from before it are in demands.h. Every change joins the caller's
 * transaction. */
#pragma once

#include "request/request.h"
#include "state/db.h"

/* Of the requests that have begun, so many can be rolled back. */
#define RESTORE_POINTS_MAX 20
/* So many sites are kept for that. */
#define RESTORE_SITES_MAX 3

/* The numbers are stored. */
typedef enum RestoreStage {
    RESTORE_WAITING,    /* The request has not begun, and can be withdrawn. */
    RESTORE_BEGUN,      /* It may have changed the host. */
    RESTORE_UNDOING,    /* A rollback of it has begun. */
    RESTORE_FILES_BACK, /* That has restored the files. */
    RESTORE_UNDONE,
} RestoreStage;

typedef struct RestorePoint {
    int64_t request; /* Its number in the queue. */
    const char *id;  /* As its fleet knows it. A standing request has a point for each time that it ran. */
    const char *asker;
    const char *config_uuid;
    StrList classes;
    RestoreStage stage;
    /* False once a request that has no point has set the target, which is then not ours to put back. */
    bool covers_target;
    const char *earlier_target; /* Or NULL. */

    /* From when it has begun. */
    const char *site, *earlier_site; /* Digests. Both are NULL if it brought no site. */
    StrList settled;                 /* The demands that had succeeded until then. */
    const char *earlier_applied;     /* config_applied until then; or NULL. */
    StrList newcomers;               /* The classes that managed no file until its run. */
    int64_t run;                     /* From its end; 0 if it had none. */
    bool has_changed;                /* That run counted a change. */
} RestorePoint;

typedef VEC(RestorePoint) RestorePoints;

/* Whether the request gets one: it is a fleet's, and makes classes owed. */
bool restore_point_is_due(const Request *request);
/* Before the request becomes the target. */
int restore_points_add(Run *run, State *state, const Request *request, const char *id, const char *asker);
/* As a request that has no point becomes the target. */
int restore_points_lose_target(Run *run, State *state);
/* 1, or 0 if the request has none. */
int restore_points_get(Run *run, State *state, int64_t request, RestorePoint *ret_point);
/* The oldest first. */
int restore_points_list(Run *run, State *state, RestorePoints *ret_points);

/* Does nothing if it has begun. It forgets the oldest points, and notes those with seen_note_forgotten. */
int restore_points_begin(Run *run, State *state, int64_t request, const char *site, const char *earlier_site);
int restore_points_note_newcomers(Run *run, State *state, int64_t request, const StrList *classes);
int restore_points_end(Run *run, State *state, int64_t request, int64_t run_number);
int restore_points_set_stage(Run *run, State *state, int64_t request, RestoreStage stage);
/* Puts the earlier target back. If a later request has set its own, that one gets ours to go back to. Call it
 * once for a point. The caller settles the alarm. */
int restore_points_return_target(Run *run, State *state, int64_t request);
int restore_points_remove(Run *run, State *state, int64_t request);

/* The digests of the sites that a rollback may need. */
int restore_points_sites(Run *run, State *state, TextList *ret_digests);
