/* Errors carry a place and a cause, and gain context as they rise. Only the top of a program prints one. */
#pragma once

#include "base/str.h"

/* A file, or other named text, that positions point into. */
typedef struct Source {
    const char *path;
    Str text;    /* Empty where no excerpt can be shown. */
    bool secret; /* Never show an excerpt. */
} Source;

typedef struct SourcePos {
    const Source *source;  /* NULL for no place. */
    uint32_t line, column; /* From 1; 0 if unknown. Columns count characters. */
} SourcePos;

#define NO_POS ((SourcePos){0})

typedef struct ErrorNote {
    SourcePos pos;
    const char *text;
} ErrorNote;

typedef struct Error {
    SourcePos pos;
    int errnum;       /* 0 unless the system refused something. Wrapping keeps it. */
    bool unsupported; /* Puppet could do this, and the agent cannot. Wrapping keeps it. */
    const char *message;
    const struct Error *cause;
    VEC(ErrorNote) notes; /* Shown below the message: the chain of includes, a command's last output. */
} Error;

/* Each of these sets run->error and gives -1. Messages start in lower case and end with no full stop. */
#define error_set(run, pos, ...) (error_raise((run), (Error){0}, (pos), __VA_ARGS__), error_result())
/* Adds ": " and the system's text for the number. */
#define error_errno(run, number, ...)                                                                        \
    (error_raise((run), (Error){.errnum = (number)}, NO_POS, __VA_ARGS__), error_result())
#define error_unsupported(run, pos, ...)                                                                     \
    (error_raise((run), (Error){.unsupported = true}, (pos), __VA_ARGS__), error_result())
/* Puts context in front of the current error. */
#define error_wrap(run, pos, ...)                                                                            \
    (error_raise((run), (Error){.cause = error_take(run)}, (pos), __VA_ARGS__), error_result())
/* Gives the current error a place, unless it has one. */
#define error_place(run, pos) (error_fill_place((run), (pos)), error_result())
/* Adds a note, of one line or several, to the current error. */
#define error_note(run, pos, ...) (error_add_note((run), (pos), __VA_ARGS__), error_result())

/* Removes the current error from the run, and returns it. */
const Error *error_take(Run *run);
/* The innermost place in the chain. */
SourcePos error_pos(const Error *error);
/* "context: cause", with no place. */
Str error_message(Run *run, const Error *error);
/* "file:line:column: context: cause". Like the others, it is not masked. */
Str error_line(Run *run, const Error *error);
/* That line, then the source line with a caret, then the notes. */
Str error_render(Run *run, const Error *error);
/* "file:line:column", less the parts that are unknown. */
const char *pos_text(Run *run, SourcePos pos);

/* For the macros above, which let the compiler see the -1. */
PRINTF(4, 5) void error_raise(Run *run, Error error, SourcePos pos, const char *format, ...);
PRINTF(3, 4) void error_add_note(Run *run, SourcePos pos, const char *format, ...);
void error_fill_place(Run *run, SourcePos pos);
static inline int error_result(void)
{
    return -1;
}
