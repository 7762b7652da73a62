/* A request is one datagram: a Question and its descriptors. The relay forks a worker for each, which writes
 * the body to one of them and an Answer to another.
 *
 * What must stay true:
 * - A request names no path and no program. What the asker's files decide, which is whom to trust and what
 *   its /etc/hosts says of the server, is read by the asker and sent along.
 * - A worker writes only to the descriptors that it was given.
 * - A worker dies when its asker stops waiting, and when the relay dies. */
#include "sys/http_relay.h"

#include "base/io.h"
#include "base/path.h"
#include "sys/hosts.h"
#include "sys/http_transfer.h"
#include "sys/interrupt.h"
#include "sys/libcurl.h"
#include "sys/lifeline.h"
#include "sys/spawn.h"
#include "sys/url.h"

#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define TEXT_SIZE_MAX (16 * KIB)
#define FILE_SIZE_MAX (64 * MIB)
#define INTERRUPT_CHECK_MS 200
#define RELAY_FD 3

enum { TEXT_URL, TEXT_PROXY, TEXT_PROXY_USER, TEXT_PROXY_PASSWORD, TEXT_USER_AGENT, TEXT_ADDRESSES, N_TEXTS };
enum { FD_ANSWER, FD_LIFELINE, FD_AUTHORITIES, FD_IDENTITY, FD_BODY, FD_COPY, N_FDS };

typedef struct Question {
    char texts[N_TEXTS][TEXT_SIZE_MAX];
    int64_t connect_timeout_s, read_timeout_s;
    uint64_t size_max;
    time_t copy_time;
    bool has_copy, has_identity, is_pinned, is_raw, trusts_any_signer, trusts_any_name;
} Question;

typedef struct Answer {
    bool has_failed;
    int errnum;
    HttpOutcome outcome;
    long status;
    char text[TEXT_SIZE_MAX]; /* The error, or the location. */
} Answer;

typedef struct Descriptors {
    _Alignas(struct cmsghdr) char bytes[CMSG_SPACE(N_FDS * sizeof(int))];
} Descriptors;

static int channel = -1;

static int put_text(Run *run, const char *text, char place[TEXT_SIZE_MAX])
{
    size_t size = strlen(text ?: "") + 1;
    if (size > TEXT_SIZE_MAX)
        return error_set(run, NO_POS, "a rehearsal takes no URL or setting of %zu KiB or more",
                         TEXT_SIZE_MAX / KIB);
    memcpy(place, text ?: "", size);
    return 0;
}

/* The relay's side. */

static const char *text_of(Question *question, size_t which)
{
    question->texts[which][TEXT_SIZE_MAX - 1] = '\0';
    return question->texts[which][0] ? question->texts[which] : NULL;
}

static int transfer(Run *run, Question *question, const int *fds, HttpResult *ret_result)
{
    Content copy = content_of_file(fds[FD_COPY]);
    const char *identity =
        question->has_identity ? text_format(run, "/proc/self/fd/%d", fds[FD_IDENTITY]) : NULL;
    HttpRequest request = {
        .url = text_of(question, TEXT_URL),
        .settings = {.connect_timeout_s = question->connect_timeout_s,
                     .read_timeout_s = question->read_timeout_s,
                     .proxy = text_of(question, TEXT_PROXY),
                     .proxy_user = text_of(question, TEXT_PROXY_USER),
                     .proxy_password = text_of(question, TEXT_PROXY_PASSWORD),
                     .trust_store = text_format(run, "/proc/self/fd/%d", fds[FD_AUTHORITIES]),
                     .user_agent = text_of(question, TEXT_USER_AGENT),
                     .addresses = text_of(question, TEXT_ADDRESSES),
                     .client_certificate = identity,
                     .client_key = identity,
                     .trusts_only_store = true,
                     .trusts_any_signer = question->trusts_any_signer,
                     .trusts_any_name = question->trusts_any_name},
        .fd = fds[FD_BODY],
        .copy = question->has_copy ? &copy : NULL,
        .copy_time = question->copy_time,
        .is_pinned = question->is_pinned,
        .is_raw = question->is_raw,
        .size_max = question->size_max};
    if (!url_is_http(str_from(request.url)))
        return error_set(run, NO_POS, "a rehearsal downloads only over HTTP and HTTPS");
    TRY(url_check(run, str_from(request.url)));
    /* libcurl reads such a proxy as the path of a socket, which would be the host's. */
    Str proxy = str_from(request.settings.proxy);
    if (str_starts_with(str_lower(run, proxy), STR("socks")) && url_parts(proxy).path.len > 1)
        return error_set(run, NO_POS, "a rehearsal cannot use a proxy on a Unix socket of the host");
    return http_transfer(run, &request, ret_result);
}

__attribute__((noreturn)) static void worker_main(Run *run, pid_t relay, Question *question, const int *fds)
{
    close(RELAY_FD);
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != relay ||
        !lifeline_hold(fds[FD_LIFELINE], SIGKILL))
        _exit(1);
    HttpResult result = {0};
    Answer *answer = NEW(run, Answer);
    if (transfer(run, question, fds, &result) < 0 || put_text(run, result.location, answer->text) < 0) {
        Str message = error_message(run, run->error);
        answer->has_failed = true;
        answer->errnum = run->error->errnum;
        memcpy(answer->text, message.ptr, MIN_OF(message.len, TEXT_SIZE_MAX - 1));
    }
    answer->outcome = result.outcome;
    answer->status = result.status;
    _exit(io_write_all(run, fds[FD_ANSWER], (Str){(const char *)answer, sizeof *answer}) < 0);
}

static bool receive_question(Question *question, int fds[N_FDS])
{
    Descriptors control;
    struct msghdr message = {.msg_iov = &(struct iovec){.iov_base = question, .iov_len = sizeof *question},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    if (TEMP_FAILURE_RETRY(recvmsg(RELAY_FD, &message, MSG_CMSG_CLOEXEC)) != sizeof *question)
        return false;
    const struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
    if (!rights || rights->cmsg_len != CMSG_LEN(N_FDS * sizeof(int)))
        return false;
    memcpy(fds, CMSG_DATA(rights), N_FDS * sizeof(int));
    return true;
}

/* With a session of its own, it lets a step finish its downloads after a Ctrl-C. */
__attribute__((noreturn)) static void relay_main(int socket, pid_t parent)
{
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent || setsid() < 0 ||
        dup2(socket, RELAY_FD) < 0 || fd_close_from(RELAY_FD + 1) < 0)
        _exit(1);
    prctl(PR_SET_NAME, "download-relay");
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
    Run run = {0};
    Question *question = NEW(&run, Question);
    pid_t relay = getpid();
    for (int fds[N_FDS]; receive_question(question, fds);) {
        /* Once for all workers. Each reports a failure itself. */
        const LibCurl *curl;
        if (libcurl_load(&run, &curl) < 0)
            error_take(&run);
        if (fork() == 0)
            worker_main(&run, relay, question, fds);
        for (size_t i = 0; i < N_FDS; i++)
            close(fds[i]);
    }
    /* The askers have gone, and their lifelines with them. */
    TEMP_FAILURE_RETRY(wait(NULL));
    _exit(0);
}

int http_relay_start(Run *run, HttpRelay *ret_relay)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return error_errno(run, errno, "cannot make a socket");
    AUTO_CLOSE int ours = ends[0];
    AUTO_CLOSE int theirs = ends[1];
    pid_t parent = getpid(), pid = fork();
    if (pid < 0)
        return error_errno(run, errno, "cannot start a process");
    if (pid == 0) {
        fd_close(&ours);
        relay_main(theirs, parent);
    }
    channel = fd_take(&ours);
    *ret_relay = (HttpRelay){.pid = pid};
    return 0;
}

void http_relay_stop(HttpRelay *relay)
{
    if (!relay->pid)
        return;
    shutdown(channel, SHUT_RDWR);
    fd_close(&channel);
    spawn_reap(relay->pid, SPAWN_GRACE_MS);
    relay->pid = 0;
}

bool http_relay_is_running(void)
{
    return channel >= 0;
}

/* The asker's side. */

/* The first machine that a request goes to: its proxy, or else its server. */
typedef struct Peer {
    const char *addresses; /* As in HttpSettings; NULL unless /etc/hosts has its name. */
    bool is_local;         /* It has an address of this process's own network. */
} Peer;

static bool is_own_address(const char *address)
{
    struct addrinfo *found = NULL;
    if (getaddrinfo(address, NULL, &(struct addrinfo){.ai_flags = AI_NUMERICHOST}, &found) != 0)
        return false;
    AUTO_CLOSE int fd = socket(found->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    bool is_own = fd >= 0 && bind(fd, found->ai_addr, found->ai_addrlen) == 0;
    freeaddrinfo(found);
    return is_own;
}

static int find_peer(Run *run, const HttpRequest *request, Peer *ret_peer)
{
    const char *proxy = request->settings.proxy;
    Str url = str_from(proxy ?: request->url), hosts = STR("");
    if (!str_contains(url, STR("://")))
        url = str_concat(run, STR("http://"), url);
    UrlParts parts = url_parts(url);
    Str name = str_lower(run, parts.host);
    Peer peer = {.is_local = str_is(name, "localhost") || str_ends_with(name, STR(".localhost")) ||
                             is_own_address(str_c(run, name))};

    TRY(io_read_file_if_exists(run, "/etc/hosts", FILE_SIZE_MAX, &hosts));
    HostsLines lines = hosts_find(run, hosts_text(run, hosts), &(StrList){.items = &name, .count = 1});
    StrList addresses = {0};
    FOR_EACH (line, &lines) {
        peer.is_local |= is_own_address(str_c(run, line->entry.address));
        vec_push(run, &addresses, line->entry.address);
    }
    /* The last is libcurl's port for a proxy that names none. */
    Str port = parts.port.len      ? parts.port
               : url_is_https(url) ? STR("443")
               : !proxy            ? STR("80")
                                   : STR("1080");
    if (addresses.count)
        peer.addresses = text_format(run, "%.*s:%.*s:%s", STR_ARG(name), STR_ARG(port),
                                     str_join(run, &addresses, STR(",")).ptr);
    *ret_peer = peer;
    return 0;
}

static int append_file(Run *run, const char *path, int fd)
{
    AUTO_RUN Run scratch = {0};
    Str content;
    if (io_read_file(&scratch, path, FILE_SIZE_MAX, &content) < 0)
        return error_set(run, NO_POS, "%s", error_message(&scratch, scratch.error).ptr);
    TRY(io_write_all(run, fd, content));
    return io_write_all(run, fd, STR("\n"));
}

/* The system's folder is represented by its bundle, which has the same authorities. */
static int gather_authorities(Run *run, const HttpSettings *settings, int fd)
{
    static const char *const bundles[] = {"/etc/ssl/certs/ca-certificates.crt",
                                          "/etc/pki/tls/certs/ca-bundle.crt"};
    if (settings->trust_store)
        TRY(append_file(run, settings->trust_store, fd));
    StrList names = {0};
    if (settings->trust_folder)
        TRY(io_list_directory(run, AT_FDCWD, settings->trust_folder, &names));
    FOR_EACH (name, &names) {
        const char *path = path_join(run, settings->trust_folder, str_c(run, *name));
        if (io_exists(path) && !io_is_directory(path))
            TRY(append_file(run, path, fd));
    }
    if (settings->trusts_only_store || (settings->trust_store && settings->trust_folder))
        return 0;
    for (size_t i = 0; i < COUNT_OF(bundles); i++)
        if (io_exists(bundles[i]))
            return append_file(run, bundles[i], fd);
    return 0;
}

static int gather_trust(Run *run, const HttpSettings *settings, const int *fds)
{
    if (settings->client_certificate)
        TRY(append_file(run, settings->client_certificate, fds[FD_IDENTITY]));
    if (settings->client_certificate && settings->client_key)
        TRY(append_file(run, settings->client_key, fds[FD_IDENTITY]));
    return gather_authorities(run, settings, fds[FD_AUTHORITIES]);
}

static int send_question(Run *run, const HttpRequest *request, const int *fds)
{
    const HttpSettings *settings = &request->settings;
    AUTO_RUN Run scratch = {0};
    Question *question = NEW(&scratch, Question);
    const char *const texts[N_TEXTS] = {[TEXT_URL] = request->url,
                                        [TEXT_PROXY] = settings->proxy,
                                        [TEXT_PROXY_USER] = settings->proxy_user,
                                        [TEXT_PROXY_PASSWORD] = settings->proxy_password,
                                        [TEXT_USER_AGENT] = settings->user_agent,
                                        [TEXT_ADDRESSES] = settings->addresses};
    for (size_t i = 0; i < N_TEXTS; i++)
        TRY(put_text(run, texts[i], question->texts[i]));
    question->connect_timeout_s = settings->connect_timeout_s;
    question->read_timeout_s = settings->read_timeout_s;
    question->size_max = request->size_max;
    question->copy_time = request->copy_time;
    question->has_copy = request->copy != NULL;
    question->has_identity = settings->client_certificate != NULL;
    question->is_pinned = request->is_pinned;
    question->is_raw = request->is_raw;
    question->trusts_any_signer = settings->trusts_any_signer;
    question->trusts_any_name = settings->trusts_any_name;

    Descriptors control = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){.iov_base = question, .iov_len = sizeof *question},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    struct cmsghdr *rights = (struct cmsghdr *)control.bytes;
    *rights = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(N_FDS * sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(rights), fds, N_FDS * sizeof(int));
    if (TEMP_FAILURE_RETRY(sendmsg(channel, &message, MSG_NOSIGNAL)) < 0)
        return error_errno(run, errno, "cannot reach the process that downloads for the rehearsal");
    return 0;
}

static int await_answer(Run *run, int fd, HttpResult *ret_result)
{
    while (poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, INTERRUPT_CHECK_MS) <= 0)
        if (interrupt_received())
            return error_set(run, NO_POS, "interrupted by %s", interrupt_received());
    Answer answer;
    if (TEMP_FAILURE_RETRY(recv(fd, &answer, sizeof answer, MSG_WAITALL)) != sizeof answer)
        return error_set(run, NO_POS, "the process that downloads for the rehearsal was killed");
    const char *text = str_c(run, (Str){answer.text, strnlen(answer.text, TEXT_SIZE_MAX)});
    if (answer.has_failed)
        return http_fail(run, answer.errnum, text);
    *ret_result = (HttpResult){.outcome = answer.outcome, .status = answer.status, .location = text};
    return 0;
}

static int ask_relay(Run *run, const HttpRequest *request, HttpResult *ret_result)
{
    AUTO_CLOSE int authorities = memfd_create("authorities", MFD_CLOEXEC);
    AUTO_CLOSE int identity = memfd_create("identity", MFD_CLOEXEC);
    int ends[2];
    if (authorities < 0 || identity < 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return error_errno(run, errno, "cannot prepare a request");
    AUTO_CLOSE int ours = ends[0];
    AUTO_CLOSE int theirs = ends[1];
    AUTO_CLOSE int lifeline = -1;
    AUTO_CLOSE int holding = -1;
    TRY(lifeline_make(run, &lifeline, &holding));
    const int fds[N_FDS] = {
        [FD_ANSWER] = theirs,           [FD_LIFELINE] = lifeline,
        [FD_AUTHORITIES] = authorities, [FD_IDENTITY] = identity,
        [FD_BODY] = request->fd,        [FD_COPY] = request->copy ? request->copy->fd : request->fd};
    if (url_is_https(str_from(request->url)))
        TRY(gather_trust(run, &request->settings, fds));
    TRY(send_question(run, request, fds));
    fd_close(&theirs);
    return await_answer(run, ours, ret_result);
}

int http_relay_ask(Run *run, const HttpRequest *request, HttpResult *ret_result)
{
    Peer peer;
    TRY(find_peer(run, request, &peer));
    HttpRequest routed = *request;
    routed.settings.addresses = peer.addresses;
    if (peer.is_local) {
        if (http_transfer(run, &routed, ret_result) == 0)
            return 0;
        if (run->error->errnum != ECONNREFUSED)
            return -1;
        error_take(run);
    }
    return ask_relay(run, &routed, ret_result);
}
