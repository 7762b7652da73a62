/* The one way to start a process. It gets a session of its own, default signal handling, and no descriptor
 * of ours but those named here. */
#pragma once

#include "base/run.h"

#include <sys/types.h>

/* How much of the end of a command's output is kept for messages. */
#define SPAWN_OUTPUT_MAX (256 * KIB)
/* How much of that an error shows. */
#define SPAWN_NOTE_LINES_MAX 20
#define SPAWN_NOTE_SIZE_MAX (4 * KIB)
/* How much a command may print when all of it is wanted as data. More is an error. */
#define SPAWN_DATA_MAX (64 * MIB)
/* At a timeout, the time between SIGTERM and SIGKILL. */
#define SPAWN_GRACE_MS 1000
/* Where programs are looked for if there is no PATH. */
#define SPAWN_SYSTEM_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

typedef struct Sandbox Sandbox;

typedef enum Capture {
    CAPTURE_TAIL,   /* `output` is the end of stdout and stderr, merged. */
    CAPTURE_STDOUT, /* `data` is all of stdout, and `output` the end of stderr. */
    CAPTURE_MERGED, /* `data` is all of stdout and stderr, merged, and `output` is the end of that. */
} Capture;

/* All but argv may be zero. */
typedef struct Command {
    /* A first word without a slash is looked for in the command's own PATH. */
    TextList argv;
    /* Laid over the agent's environment, in order: "NAME=value" sets a variable, and "NAME" removes it. */
    TextList environment;
    bool empty_environment; /* Start from nothing instead. */
    const char *cwd;
    bool has_umask;
    mode_t umask;
    /* Names or numbers. A user brings their groups, and HOME, USER and LOGNAME unless `environment` sets
     * them to a value. */
    const char *user, *group;
    Str input;          /* Its stdin; /dev/null if empty. */
    int64_t timeout_ms; /* 0 for none. */
    Capture capture;
    const Sandbox *sandbox; /* From sandbox_find; NULL is unconfined. */
    const char *progress;   /* What a terminal shows beside the elapsed time. */
    bool sensitive;         /* No message shows the command or its output. */
    const char *label;      /* The command in messages, if not its argv. */
    Run *memory;            /* Holds the result's `data` and `output`, if not the run. */
} Command;

typedef struct CommandResult {
    int exit_code;  /* -1 after a signal or a timeout. */
    int signal;     /* That ended it, or 0. */
    bool timed_out; /* Its whole process tree has been ended. */
    Str data;       /* Exact bytes. */
    /* For messages only. If `output_cut`, its start is gone, and with it any part of a secret. */
    Str output;
    bool output_cut;
    const char *refused_call; /* The last system call that its sandbox refused, if that is known. */
} CommandResult;

/* An argument vector: `Command command = {.argv = ARGV(run, "systemctl", "start", unit)};`. */
#define ARGV(run, ...) spawn_argv((run), (const char *const[]){__VA_ARGS__, NULL})
TextList spawn_argv(Run *run, const char *const *words);

/* Runs the command to its end, however it ends. Fails only if it cannot be started or watched; a missing
 * program has the errnum ENOENT. A signal to the agent does not cut it short. What it leaves running is not
 * waited for, and may go on printing. If the agent dies meanwhile, the command's process tree is ended. */
int spawn_run(Run *run, const Command *command, CommandResult *ret_result);
/* The same, and anything but exit code 0 is an error. ret_result may be NULL. */
int spawn_check(Run *run, const Command *command, CommandResult *ret_result);
/* Sets the error for a result that the caller does not accept, and gives -1: "'ls /x' returned 2", with the
 * sandbox, and the last output as a note. `expected`, such as "one of [0,1]", may be NULL. */
int spawn_fail(Run *run, const Command *command, const CommandResult *result, const char *expected);
/* As much of the end of some output as an error shows, masked. */
Str spawn_last_lines(Run *run, Str output);
/* The end of the last line of output in such an error, masked; or empty. */
Str spawn_last_line(const Error *error);
/* "'ls /x'", or "[command redacted]". */
const char *spawn_label(Run *run, const Command *command);
/* The argv as a command line. Secrets are masked before quoting can change them. */
Str spawn_masked_argv(Run *run, const Command *command);
/* From now on, puts this folder at the start of every command's PATH. */
void spawn_search_first(const char *folder);
/* The executable that the command would start, or NULL. */
const char *spawn_find_program(Run *run, const Command *command);
/* Whether that is NAME in /usr/bin or /bin, and a compiled program: not a wrapper or a stand-in, which may do
 * anything. */
bool spawn_is_system_program(Run *run, const Command *command, const char *name);
/* How often another program, which may change anything, has had a turn: a command, or a module's Ruby. */
size_t spawn_count(void);
/* Ends such a turn. spawn_run does that for its command. */
void spawn_note_turn(void);

/* Starts a long-lived child of this process, which the caller must reap. fds[i] becomes its descriptor i, and
 * -1 gives /dev/null, as do 0 to 2 if not given. It is killed when this process ends.
 * `input`, `timeout_ms`, `capture` and `progress` do not apply. */
#define SPAWN_FDS_MAX 16
int spawn_start(Run *run, const Command *command, const int *fds, size_t n_fds, pid_t *ret_pid);
/* Gives such a child patience_ms to end by itself, then kills it. Reaps it, and returns its wait status. */
int spawn_reap(pid_t pid, int64_t patience_ms);
