/* systemctl sends its questions to systemd's private socket, and so does this file.
 *
 * What must stay true:
 * - It answers only where systemctl would have passed on the same answer. That excludes a wrapper or stand-in
 *   for systemctl, a chroot, a pattern or a name that needs escaping, and an init script's boot links.
 * - Any failure is left to systemctl, which then gives the error.
 * - No connection outlasts one look at one service. systemd sends all its signals to each one on this
 *   socket, and holds back everyone's while too many are unread. */
#include "types/service/manager.h"

#include "base/buf.h"
#include "base/io.h"
#include "base/span.h"
#include "sys/libsystemd.h"
#include "types/command.h"
#include "types/service/unit.h"

#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#define MANAGER_NAME "org.freedesktop.systemd1"
#define MANAGER_PATH "/org/freedesktop/systemd1"
#define PROPERTIES "org.freedesktop.DBus.Properties"
#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789:-_.@\\"
/* A systemd that is busy or hung is left to systemctl, or both would wait out the library's 90 seconds. */
#define GREETING_PATIENCE_MS 1000

typedef struct Question {
    const LibSystemd *sd;
    Bus *bus;
    BusMessage *reply;
    const char *unit; /* Its full name. */
    char *unit_path;
    bool leaves_connection;
} Question;

/* systemd spends longer on accepting a connection than on most answers. */
static struct {
    bool is_on;
    const LibSystemd *sd;
    Bus *bus; /* What the last question has left, or NULL. */
} sharing;

static void close_left_connection(void)
{
    if (sharing.bus)
        sharing.sd->close_unref(sharing.bus);
    sharing.bus = NULL;
}

void manager_share_connection(bool is_on)
{
    close_left_connection();
    sharing.is_on = is_on;
}

static void question_done(Question *question)
{
    if (!question->sd)
        return;
    question->sd->message_unref(question->reply);
    if (sharing.is_on && question->leaves_connection) {
        sharing.sd = question->sd;
        sharing.bus = question->bus;
    } else {
        question->sd->close_unref(question->bus);
    }
    free(question->unit_path);
}

#define AUTO_QUESTION CLEANUP(question_done)

int manager_connect(void)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX, .sun_path = MANAGER_SOCKET};
    if (geteuid() != 0 || !io_exists(MANAGER_SOCKET))
        return -1;
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    return fd >= 0 && connect(fd, (const struct sockaddr *)&address, sizeof address) == 0 ? fd_take(&fd) : -1;
}

/* There systemctl goes by the files that it sees, and not by the systemd that it could reach. */
static bool is_offline(void)
{
    struct stat own, first;
    return getenv("SYSTEMD_OFFLINE") || getenv("SYSTEMD_IN_CHROOT") ||
           getenv("SYSTEMCTL_INSTALL_CLIENT_SIDE") || stat("/", &own) < 0 ||
           stat("/proc/1/root", &first) < 0 || own.st_dev != first.st_dev || own.st_ino != first.st_ino;
}

static bool is_held_by_first_process(int fd)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.pid == 1 && peer.uid == 0;
}

/* A name that needs escaping, a pattern or a template is left to systemctl. */
static bool is_plain_name(const char *full_name)
{
    return !full_name[strspn(full_name, NAME_CHARACTERS)] && !strstr(full_name, "@.");
}

static bool question_begin(Run *run, const Step *step, const char *unit, Question *question)
{
    close_left_connection();
    AUTO_RUN Run scratch = {0};
    Command systemctl = {0};
    command_set_tool(&scratch, &systemctl, ARGV(&scratch, "systemctl"));
    question->unit = unit_full_name(run, unit);
    /* A rehearsal's systemd may have yet to boot. */
    if (step->host->is_rehearsal || !is_plain_name(question->unit) || !io_exists(MANAGER_SOCKET) ||
        is_offline() || !spawn_is_system_program(&scratch, &systemctl, "systemctl"))
        return false;
    AUTO_CLOSE int fd = manager_connect();
    if (fd < 0 || !is_held_by_first_process(fd) || libsystemd_load(&scratch, &question->sd) < 0)
        return false;
    const LibSystemd *sd = question->sd;
    if (sd->new (&question->bus) < 0 || sd->set_fd(question->bus, fd, fd) < 0)
        return false;
    struct pollfd greeting = {.fd = fd_take(&fd), .events = POLLIN};
    return sd->start(question->bus) >= 0 && poll(&greeting, 1, GREETING_PATIENCE_MS) > 0 &&
           sd->path_encode(MANAGER_PATH "/unit", question->unit, &question->unit_path) >= 0;
}

/* As question_begin, but on the connection that is left, if any. It sets no `unit_path`. */
static bool question_follow(Run *run, const Step *step, const char *unit, Question *question)
{
    const char *full_name = unit_full_name(run, unit);
    if (!sharing.bus || !is_plain_name(full_name))
        return question_begin(run, step, unit, question);
    *question = (Question){.sd = sharing.sd, .bus = sharing.bus, .unit = full_name};
    sharing.bus = NULL;
    return true;
}

static int read_names(Run *run, const Question *question, Str *ret_text)
{
    StrList names = {0};
    const char *name;
    TRY(question->sd->message_enter_container(question->reply, 'a', "s"));
    while (question->sd->message_read(question->reply, "s", &name) > 0)
        vec_push(run, &names, str_from(name));
    *ret_text = str_join(run, &names, STR(" "));
    return question->sd->message_exit_container(question->reply);
}

static int read_hexadecimal(Run *run, const Question *question, Str *ret_text)
{
    Buf text = {.run = run};
    uint8_t byte;
    TRY(question->sd->message_enter_container(question->reply, 'a', "y"));
    while (question->sd->message_read(question->reply, "y", &byte) > 0)
        buf_printf(&text, "%02x", byte);
    *ret_text = buf_str(&text);
    return question->sd->message_exit_container(question->reply);
}

/* Of the types that the agent asks for. "(uo)" is a job: its number, and its path. */
static int read_typed(Run *run, const Question *question, Str type, Str *ret_text)
{
    __typeof__(question->sd->message_read) read = question->sd->message_read;
    const char *text = NULL;
    int32_t small = 0;
    uint64_t large = 0;
    if (str_is(type, "as"))
        return read_names(run, question, ret_text);
    if (str_is(type, "ay"))
        return read_hexadecimal(run, question, ret_text);
    if (str_is(type, "s")) {
        TRY(read(question->reply, "s", &text));
        *ret_text = str_copy(run, str_from(text));
    } else if (str_is(type, "b")) {
        TRY(read(question->reply, "b", &small));
        *ret_text = small ? STR("yes") : STR("no");
    } else if (str_is(type, "i")) {
        TRY(read(question->reply, "i", &small));
        *ret_text = str_format(run, "%" PRId32, small);
    } else if (str_is(type, "u") || str_is(type, "(uo)")) {
        TRY(read(question->reply, type.ptr, &small, &text));
        *ret_text = str_format(run, "%" PRIu32, (uint32_t)small);
    } else if (str_is(type, "t")) {
        TRY(read(question->reply, "t", &large));
        *ret_text = str_format(run, "%" PRIu64, large);
    } else {
        return -1;
    }
    return 0;
}

static int read_variant(Run *run, const Question *question, Str *ret_text)
{
    const char *type = NULL;
    TRY(question->sd->message_peek_type(question->reply, NULL, &type));
    Str kept_type = str_copy(run, str_from(type));
    TRY(question->sd->message_enter_container(question->reply, 'v', kept_type.ptr));
    TRY(read_typed(run, question, kept_type, ret_text));
    return question->sd->message_exit_container(question->reply);
}

/* A container can be left only at its end, so one that was not read through fails there. */
static int read_wanted(Run *run, const Question *question, const StrList *wanted, Map *properties)
{
    const LibSystemd *sd = question->sd;
    TRY(sd->message_enter_container(question->reply, 'a', "{sv}"));
    while (sd->message_enter_container(question->reply, 'e', "sv") > 0) {
        const char *name = NULL;
        TRY(sd->message_read(question->reply, "s", &name));
        if (str_list_has(wanted, str_from(name))) {
            Str *value = NEW(run, Str);
            map_set(run, properties, str_copy(run, str_from(name)), value);
            TRY(read_variant(run, question, value));
        } else {
            TRY(sd->message_skip(question->reply, "v"));
        }
        TRY(sd->message_exit_container(question->reply));
    }
    return sd->message_exit_container(question->reply);
}

bool manager_read_properties(Run *run, const Step *step, const char *unit, const char *names,
                             Map *ret_properties)
{
    AUTO_QUESTION Question question = {0};
    if (!question_begin(run, step, unit, &question))
        return false;
    SPAN(.kind = SPAN_TOOL, .name = STR("systemd"));
    StrList wanted = str_split(run, str_from(names), STR(","));
    *ret_properties = (Map){0};
    /* One call, so that all are of the same moment. */
    question.leaves_connection =
        question.sd->call_method(question.bus, MANAGER_NAME, question.unit_path, PROPERTIES, "GetAll", NULL,
                                 &question.reply, "s", "") >= 0 &&
        read_wanted(run, &question, &wanted, ret_properties) >= 0;
    return question.leaves_connection;
}

bool manager_read_active_state(Run *run, const Step *step, const char *unit, Str *ret_state)
{
    AUTO_QUESTION Question question = {0};
    if (!question_begin(run, step, unit, &question))
        return false;
    SPAN(.kind = SPAN_TOOL, .name = STR("systemd"));
    question.leaves_connection =
        question.sd->call_method(question.bus, MANAGER_NAME, question.unit_path, PROPERTIES, "Get", NULL,
                                 &question.reply, "ss", MANAGER_NAME ".Unit", "ActiveState") >= 0 &&
        read_variant(run, &question, ret_state) >= 0;
    return question.leaves_connection;
}

bool manager_read_file_state(Run *run, const Step *step, const char *unit, Str *ret_state)
{
    AUTO_QUESTION Question question = {0};
    if (!question_follow(run, step, unit, &question))
        return false;
    SPAN(.kind = SPAN_TOOL, .name = STR("systemd"));
    if (question.sd->call_method(question.bus, MANAGER_NAME, MANAGER_PATH, MANAGER_NAME ".Manager",
                                 "GetUnitFileState", NULL, &question.reply, "s", question.unit) < 0 ||
        read_typed(run, &question, STR("s"), ret_state) < 0)
        return false;
    /* In any other state, an init script may be behind it. */
    return str_is(*ret_state, "enabled") || str_is(*ret_state, "disabled") || str_is(*ret_state, "static") ||
           str_is(*ret_state, "masked");
}
