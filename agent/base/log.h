/* The one way to write a message. Secrets are masked here, control characters are escaped, and a message's
 * later lines are indented, so no text can pass for a log line. */
#pragma once

#include "base/run.h"

typedef enum LogLevel { LOG_AT_DEBUG, LOG_AT_INFO, LOG_AT_NOTICE, LOG_AT_WARNING, LOG_AT_ERROR } LogLevel;

#define LOG_TO_SYSLOG (-1)

typedef struct LogSink {
    int fd; /* Not owned. LOG_TO_SYSLOG stands for the system log. */
    LogLevel least, most;
    bool colour;
    bool timestamps; /* Lines start "YYYY-MM-DDTHH:MM:SS.mmm ", in UTC. */
    int loss;        /* Why some line could not be written: an errno; or 0. */
} LogSink;

typedef struct Log {
    VEC(LogSink) sinks;
    bool live;             /* Progress lines go to a terminal on stderr. */
    bool progress_showing; /* One is on the screen now. */
    size_t errors;
    const char *site_error;            /* The first that a manifest or a module logged, masked; or NULL. */
    Str (*filter)(Run *run, Str text); /* Further masking, or NULL. */
    /* If set, it gets each warning, unmasked, and the sinks do not. */
    void (*take_warning)(Run *run, void *context, SourcePos pos, Str message);
    void *context;
} Log;

/* Gives the run a log: warnings and errors on stderr, and the other levels from `least` up on stdout.
 * A terminal gets colour and progress. */
void log_open_console(Run *run, LogLevel least);
void log_add_sink(Run *run, LogSink sink);
void log_remove_sink(Run *run, int fd);
/* The `loss` of that sink. The first loss of a file is also told on stderr and in the system log. */
int log_sink_loss(const Run *run, int fd);

PRINTF(3, 4) void log_write(Run *run, LogLevel level, const char *format, ...);
#define log_debug(run, ...) log_write((run), LOG_AT_DEBUG, __VA_ARGS__)
#define log_info(run, ...) log_write((run), LOG_AT_INFO, __VA_ARGS__)
#define log_notice(run, ...) log_write((run), LOG_AT_NOTICE, __VA_ARGS__)
#define log_warning(run, ...) log_write((run), LOG_AT_WARNING, __VA_ARGS__)
/* The same for text that may hold NUL, such as a command's output. */
void log_text(Run *run, LogLevel level, Str text);
/* The same for what a manifest or a module logs of its own accord. */
void log_from_site(Run *run, LogLevel level, Str text);
/* A notice, and below it a unified diff whose lines keep their margin. */
void log_diff(Run *run, Str heading, Str diff);
PRINTF(3, 4) void log_warning_at(Run *run, SourcePos pos, const char *format, ...);
/* The whole error: place, causes, source line and notes. */
void log_error(Run *run, const Error *error);

/* Replaces the live line on a terminal, and does nothing elsewhere. Empty text removes it. */
void log_progress(Run *run, Str text);
bool log_is_live(const Run *run);

/* Free text without secrets, and through the log's filter. */
Str log_mask(Run *run, Str text);
/* Free text made safe for one line of any other output: masked, with control characters escaped. */
Str log_clean(Run *run, Str text);
