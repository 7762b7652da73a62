/* The helper's process, and whole messages to and from it. Messages go over a socket of their own, each after
 * its length in 4 bytes. What the process prints is collected apart, and cannot pass for one. */
#pragma once

#include "base/buf.h"
#include "base/run.h"

#include <sys/types.h>

#define RUBY_MESSAGE_SIZE_MAX (64 * MIB)
/* How much of what it prints during one request is kept. */
#define RUBY_PRINTED_SIZE_MAX (16 * KIB)

typedef struct RubyProcess {
    pid_t pid; /* 0 unless it runs. */
    int socket_fd, output_fd;
    Buf received, printed;
} RubyProcess;

/* From now on the helper's files are those in this folder, for as long as it exists. The text must last. */
void ruby_process_prefer_folder(const char *folder);
/* It ends with the run. `process` must be in the run's arena. */
int ruby_process_start(Run *run, RubyProcess *process);
/* Starts a process that the run's next ruby_process_start takes over, if the environment is still the same,
 * so that Ruby boots beside other work. The working folder and the umask must not change in between. */
void ruby_process_start_ahead(Run *run);
/* Kills it, if it runs. */
void ruby_process_stop(RubyProcess *process);

/* These take the time that they wait off *patience_ms. They fail if that runs out (with ETIMEDOUT) or if the
 * process has ended, and it no longer runs then. A received message lasts until the next one. */
int ruby_process_send(Run *run, RubyProcess *process, Str message, int64_t *patience_ms);
int ruby_process_receive(Run *run, RubyProcess *process, int64_t *patience_ms, Str *ret_message);

/* What it has printed since the last call, in whole lines. */
Str ruby_process_take_printed(Run *run, RubyProcess *process);
