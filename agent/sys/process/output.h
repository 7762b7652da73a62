/* What a command prints, read from a pipe into bounded memory. Only the spawner uses this. */
#pragma once

#include "base/buf.h"
#include "sys/spawn.h"

typedef struct Output {
    int reader, writer; /* -1 once closed. */
    bool whole;         /* All of it is wanted, up to SPAWN_DATA_MAX. Otherwise only its end. */
    size_t margin;      /* Kept beside that end, so that it can be cut without splitting a secret. */
    Buf kept;
    size_t total;
} Output;

#define OUTPUT_NONE ((Output){.reader = -1, .writer = -1})
#define AUTO_OUTPUT CLEANUP(output_close)

/* What is read lives in `memory`. */
int output_open(Run *run, Run *memory, bool whole, Output *ret_output);
void output_close(Output *output);
/* Reads once from a readable pipe. */
void output_read(Output *output);
bool output_overflowed(const Output *output);
/* When the command has ended: reads what it left in the pipe. If another process still holds the pipe, leaves
 * a reader for it that discards everything. */
int output_finish(Run *run, Output *output);
/* Sets the result's `output_cut`, and its `output`, which lives in `run` or in the output's own memory. */
void output_tail(Run *run, Output *output, CommandResult *result);
