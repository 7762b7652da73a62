#include "base/log.h"
#include "base/buf.h"
#include "base/clock.h"
#include "base/io.h"
#include "base/path.h"
#include "base/secrets.h"
#include "base/utf8.h"

#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <syslog.h>
#include <unistd.h>

#define ERASE_LINE "\r\033[K"
#define PLAIN "\033[0m"

#define INDENT "    "

static const struct {
    const char *label, *colour;
    int priority;
} levels[] = {
    [LOG_AT_DEBUG] = {"Debug", "\033[36m", LOG_DEBUG},
    [LOG_AT_INFO] = {"Info", "\033[32m", LOG_INFO},
    [LOG_AT_NOTICE] = {"Notice", "\033[1m", LOG_NOTICE},
    [LOG_AT_WARNING] = {"Warning", "\033[1;33m", LOG_WARNING},
    [LOG_AT_ERROR] = {"Error", "\033[1;31m", LOG_ERR},
};

static bool is_capable_terminal(int fd)
{
    return isatty(fd) && !str_is(str_from(getenv("TERM")), "dumb");
}

static bool wants_colour(int fd)
{
    return is_capable_terminal(fd) && str_from(getenv("NO_COLOR")).len == 0;
}

void log_add_sink(Run *run, LogSink sink)
{
    if (!run->log)
        run->log = NEW(run, Log);
    vec_push(run, &run->log->sinks, sink);
}

void log_remove_sink(Run *run, int fd)
{
    size_t kept = 0;
    FOR_EACH (sink, &run->log->sinks)
        if (sink->fd != fd)
            run->log->sinks.items[kept++] = *sink;
    run->log->sinks.count = kept;
}

int log_sink_loss(const Run *run, int fd)
{
    FOR_EACH (sink, &run->log->sinks)
        if (sink->fd == fd)
            return sink->loss;
    return 0;
}

void log_open_console(Run *run, LogLevel least)
{
    run->log = NULL;
    log_add_sink(run, (LogSink){STDOUT_FILENO, least, LOG_AT_NOTICE, wants_colour(STDOUT_FILENO)});
    log_add_sink(run, (LogSink){STDERR_FILENO, LOG_AT_WARNING, LOG_AT_ERROR, wants_colour(STDERR_FILENO)});
    /* What a pipe's reader prints, as `tee` does, would land in the middle of the progress line. */
    struct stat out;
    bool is_piped = fstat(STDOUT_FILENO, &out) == 0 && S_ISFIFO(out.st_mode);
    run->log->live = is_capable_terminal(STDERR_FILENO) && !is_piped;
}

/* C0 and C1 controls, and Unicode's line and paragraph separators. */
static bool is_control(uint32_t code)
{
    return (code < ' ' && code != '\t') || (code >= 0x7F && code < 0xA0) || code == 0x2028 || code == 0x2029;
}

static void add_escaped(Buf *out, Str text)
{
    while (text.len) {
        size_t plain = 0;
        while (plain < text.len && text.ptr[plain] >= ' ' && text.ptr[plain] <= '~')
            plain++;
        buf_add(out, str_slice(text, 0, plain));
        text = str_skip(text, plain);
        if (text.len == 0)
            break;

        uint32_t code;
        size_t size = utf8_decode(text, &code);
        if (code == '\n')
            buf_add_text(out, "\\n");
        else if (code == '\r')
            buf_add_text(out, "\\r");
        else if (code == UTF8_INVALID || is_control(code))
            for (size_t i = 0; i < size; i++)
                buf_printf(out, "\\x%02x", (unsigned char)text.ptr[i]);
        else
            buf_add(out, str_slice(text, 0, size));
        text = str_skip(text, size);
    }
}

Str log_mask(Run *run, Str text)
{
    text = secrets_mask(run, text);
    return run->log && run->log->filter ? run->log->filter(run, text) : text;
}

Str log_clean(Run *run, Str text)
{
    Buf out = {.run = run};
    add_escaped(&out, log_mask(run, text));
    return buf_str(&out);
}

/* A log that cannot be written must not stop the work, nor replace its error. Gives an errno, or 0. */
static int send(int fd, Str text)
{
    AUTO_RUN Run scratch = {0};
    return io_write_all(&scratch, fd, text) < 0 ? scratch.error->errnum : 0;
}

static void note_loss(Run *scratch, LogSink *sink, int number)
{
    if (!number || sink->loss || sink->fd == STDOUT_FILENO || sink->fd == STDERR_FILENO)
        return;
    sink->loss = number;
    const char *path = path_absolute(scratch, text_format(scratch, "/proc/self/fd/%d", sink->fd));
    Str message =
        log_clean(scratch, str_format(scratch, "the log '%s' is incomplete: %s", path, strerror(number)));
    syslog(LOG_DAEMON | LOG_WARNING, "%s", message.ptr);
    send(STDERR_FILENO, str_format(scratch, "%s: %s\n", levels[LOG_AT_WARNING].label, message.ptr));
}

/* The colour of a diff's line; NULL if its first character does not already set it apart from a log line. */
static const char *diff_colour(Str line)
{
    switch (line.len ? line.ptr[0] : 0) {
    case '+':
        return "\033[32m";
    case '-':
        return "\033[31m";
    case '@':
    case '\\':
        return "\033[36m";
    case ' ':
        return PLAIN;
    default:
        return NULL;
    }
}

static void write_to_sink(Run *scratch, LogSink *sink, LogLevel level, Str text, bool is_diff)
{
    Buf out = {.run = scratch};
    if (sink->fd == LOG_TO_SYSLOG) {
        add_escaped(&out, text);
        syslog(LOG_DAEMON | levels[level].priority, "%s", buf_str(&out).ptr);
        return;
    }
    const char *stamp = "", *plain = sink->colour ? PLAIN : "";
    if (sink->timestamps) {
        int64_t now = clock_wall_ms();
        stamp = text_format(scratch, "%.19s.%03d ", clock_text(scratch, now), (int)(now % 1000));
    }
    buf_printf(&out, "%s%s%s:%s ", stamp, sink->colour ? levels[level].colour : "", levels[level].label,
               plain);
    Str line = {0};
    str_next_line(&text, &line);
    add_escaped(&out, line);
    while (str_next_line(&text, &line)) {
        const char *colour = is_diff ? diff_colour(line) : NULL;
        buf_printf(&out, "\n%s%s", stamp, !colour ? INDENT : sink->colour ? colour : "");
        add_escaped(&out, line);
        buf_add_text(&out, colour ? plain : "");
    }
    buf_add_char(&out, '\n');
    note_loss(scratch, sink, send(sink->fd, buf_str(&out)));
}

static bool sink_takes(const LogSink *sink, LogLevel level)
{
    return level >= sink->least && level <= sink->most;
}

static Log *current_log(const Run *run)
{
    static LogSink plain_sinks[] = {{STDOUT_FILENO, LOG_AT_NOTICE, LOG_AT_NOTICE},
                                    {STDERR_FILENO, LOG_AT_WARNING, LOG_AT_ERROR}};
    static Log plain = {.sinks = {plain_sinks, COUNT_OF(plain_sinks)}};
    return run->log ? run->log : &plain;
}

/* Messages are built apart from the run, so that a daemon's log does not grow it. */
static Run scratch_for(const Run *run)
{
    return (Run){.log = run->log, .secrets = run->secrets};
}

static void write_message(Run *run, LogLevel level, Str text, bool is_diff)
{
    Log *log = current_log(run);
    if (level == LOG_AT_WARNING && log->take_warning) {
        log->take_warning(run, log->context, NO_POS, text);
        return;
    }
    log->errors += level == LOG_AT_ERROR;

    AUTO_RUN Run scratch = scratch_for(run);
    text = log_mask(&scratch, text);
    FOR_EACH (sink, &log->sinks) {
        if (sink_takes(sink, level)) {
            log_progress(run, STR(""));
            write_to_sink(&scratch, sink, level, text, is_diff);
        }
    }
}

void log_text(Run *run, LogLevel level, Str text)
{
    write_message(run, level, text, false);
}

void log_from_site(Run *run, LogLevel level, Str text)
{
    if (level == LOG_AT_ERROR && run->log && !run->log->site_error)
        run->log->site_error = str_c(run, log_mask(run, text));
    log_text(run, level, text);
}

void log_diff(Run *run, Str heading, Str diff)
{
    AUTO_RUN Run scratch = scratch_for(run);
    Str first_line = str_concat(&scratch, log_clean(&scratch, heading), STR("\n"));
    write_message(run, LOG_AT_NOTICE, str_concat(&scratch, first_line, diff), true);
}

void log_write(Run *run, LogLevel level, const char *format, ...)
{
    bool wanted = level >= LOG_AT_WARNING;
    FOR_EACH (sink, &current_log(run)->sinks)
        wanted |= sink_takes(sink, level);
    if (!wanted)
        return;

    AUTO_RUN Run scratch = {0};
    va_list arguments;
    va_start(arguments, format);
    log_text(run, level, str_vformat(&scratch, format, arguments));
    va_end(arguments);
}

void log_warning_at(Run *run, SourcePos pos, const char *format, ...)
{
    AUTO_RUN Run scratch = {0};
    va_list arguments;
    va_start(arguments, format);
    Error warning = {.pos = pos, .message = str_vformat(&scratch, format, arguments).ptr};
    va_end(arguments);
    if (run->log && run->log->take_warning)
        run->log->take_warning(run, run->log->context, pos, str_from(warning.message));
    else
        log_text(run, LOG_AT_WARNING, error_line(&scratch, &warning));
}

void log_error(Run *run, const Error *error)
{
    AUTO_RUN Run scratch = scratch_for(run);
    log_text(run, LOG_AT_ERROR, error_render(&scratch, error));
}

void log_progress(Run *run, Str text)
{
    if (!log_is_live(run) || (text.len == 0 && !run->log->progress_showing))
        return;
    AUTO_RUN Run scratch = scratch_for(run);
    text = log_clean(&scratch, text);

    /* A line that wrapped could not be erased. */
    struct winsize window;
    size_t width = ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col ? window.ws_col : 80;
    text = str_slice(text, 0, utf8_offset(text, width - 1));
    send(STDERR_FILENO, str_concat(&scratch, STR(ERASE_LINE), text));
    run->log->progress_showing = text.len > 0;
}

bool log_is_live(const Run *run)
{
    return run->log && run->log->live;
}
