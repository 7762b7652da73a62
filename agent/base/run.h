/* A unit of work: one command, one apply, or one message in the daemon. It owns the memory, the current
 * error, the log and the secrets of that work.
 *
 * A function that can fail takes the run, returns -1 and leaves the cause in run->error. Its `ret_`
 * outputs are then untouched. One that can also find nothing returns 1 for found and 0 for not. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/str.h"
#include "base/vec.h"

/* What Puppet's setting `strict` makes of a doubtful use of the language. */
typedef enum Strictness { STRICT_WARNING, STRICT_OFF, STRICT_ERROR } Strictness;

struct Run {
    Arena arena;
    const Error *error;
    struct Log *log;         /* NULL writes plain lines to stdout and stderr. */
    struct Secrets *secrets; /* NULL until the first secret is known. */
    struct LangCache *lang;  /* Compiled patterns and signatures; NULL until needed. */
    struct Inputs *inputs;   /* What it has read of its site; NULL if that is not noted. */
    Strictness strict;
    const struct Dialect *dialect; /* See base/dialect.h. */
    struct Deferred *deferred;
};

/* Calls function(data) from run_done, last registered first. For library handles that live with the run. */
void run_defer(Run *run, void (*function)(void *), void *data);

/* Frees all that the run owns. A zeroed Run is ready for use, and so is one after this call. */
void run_done(Run *run);
#define AUTO_RUN CLEANUP(run_done)

/* Fails when little of the stack is left. Every recursion that input drives calls this. */
int run_check_stack(Run *run, SourcePos pos);
