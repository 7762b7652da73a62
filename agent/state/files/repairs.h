/* What mending a drifted file takes: the request that applies its class again, and a count of the tries. A
 * class is named as tracker_class_of does. Every change joins the caller's transaction. */
#pragma once

#include "request/origin.h"
#include "request/request.h"
#include "state/db.h"

#define ALARM_NO_REPAIR "250.901"
/* A file gets so many repairs in a row. The row ends when it has needed none for so long, which outlasts the
 * pause of an hourly job. */
#define REPAIRS_MAX 5
#define REPAIRS_CALM_MS ((int64_t)2 * 60 * 60 * 1000)

/* This run has applied the class. Unless it is an errand, the class's files get their repairs anew. */
int repairs_note_run(Run *run, State *state, Str class, const Request *request, Origin origin);
/* Its last run is not to be repeated, as when it has failed or a rollback has restored one of its files. */
int repairs_forget_run(Run *run, State *state, Str class);

/* Gives the request that the class was applied by: one that the host was sent, or else its last run. If that
 * must not or cannot be repeated, *ret_obstacle says why, and is otherwise NULL. */
int repairs_find_request(Run *run, State *state, Str class, Request *ret_request, const char **ret_obstacle);

typedef struct Tally {
    const char *real_path;
    Str class;
    int64_t count;
    int64_t last_ms; /* When the latest was queued. */
    bool is_stopped; /* It ran out of repairs, and has differed ever since. */
} Tally;

typedef VEC(Tally) Tallies;

int repairs_list_tallies(Run *run, State *state, Tallies *ret_tallies);
/* One with a count of 0 is removed. */
int repairs_put_tally(Run *run, State *state, const Tally *tally);
