/* A message is a line with a code, lines of "Name: value", and an empty line. apt's doc/method.dbk lists
 * them. */
#include "types/rehearsed/method.h"

#include "base/buf.h"
#include "base/io.h"
#include "sys/url.h"
#include "types/rehearsed/settings.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define READ_SIZE (64 * KIB)
#define GREETING "100 Capabilities\nVersion: 1.2\nSend-Config: true\nSend-URI-Encoded: true\n\n"

/* Takes lines off *rest up to the next field of that name. */
static bool next_field(Str *rest, const char *name, Str *ret_value)
{
    for (Str line, key, value; str_next_line(rest, &line);) {
        if (str_cut(line, STR(":"), &key, &value) && str_equal_fold(key, str_from(name))) {
            *ret_value = str_trim(value);
            return true;
        }
    }
    return false;
}

static Str field(Str message, const char *name)
{
    Str value = STR("");
    next_field(&message, name, &value);
    return value;
}

/* apt tries again after a passing failure, and `apt-get update` then only warns. */
static Str failure(Run *run, Str url, Str reason, const char *kind, bool is_passing)
{
    return str_format(run, "400 URI Failure\nURI: %.*s\nMessage: %.*s\nFailReason: %s\n%s\n", STR_ARG(url),
                      STR_ARG(str_replace(run, reason, STR("\n"), STR(" "))), kind,
                      is_passing ? "Transient-Failure: true\n" : "");
}

static Str refusal(Run *run, Str url, long status)
{
    bool is_passing =
        status == 408 || status == 429 || status == 500 || (status >= 502 && status <= 504) || status == 599;
    return failure(run, url, str_format(run, "the server answered %ld", status),
                   text_format(run, "HttpError%ld", status), is_passing);
}

static int download(Run *run, const AptSettings *settings, Str message, int fd, HttpResult *ret_result)
{
    int64_t size_max = 0;
    str_to_int(field(message, "Maximum-Size"), 10, &size_max);
    HttpRequest request = {.fd = fd, .is_raw = true, .size_max = (uint64_t)MAX_OF(size_max, 0)};
    Str url = field(message, "URI");
    if (!url_is_http(url))
        return error_set(run, NO_POS, "a rehearsal downloads only over HTTP and HTTPS");
    TRY(url_check(run, url));
    TRY(apt_settings_route(run, settings, url, field(message, "Proxy"), &request));
    TRY(http_ask(run, &request, ret_result));
    /* A login from auth.conf must not travel on in a relative redirect: apt would show it. */
    Str location = str_from(ret_result->location), login = url_parts(location).credentials;
    if (login.len && !url_parts(url).credentials.len && url_parts(str_from(request.url)).credentials.len)
        ret_result->location =
            str_c(run, str_replace(run, location, str_concat(run, login, STR("@")), STR("")));
    return 0;
}

/* apt works out the hashes of a file for which it is given none. */
static Str acquire(Run *run, const AptSettings *settings, Str message)
{
    Str url = field(message, "URI");
    const char *path = str_c(run, field(message, "Filename"));
    unlink(path);
    AUTO_CLOSE int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    if (fd < 0)
        return failure(run, url, str_format(run, "cannot create '%s': %s", path, strerror(errno)), "Local",
                       false);
    HttpResult result;
    struct stat status;
    int asked = download(run, settings, message, fd, &result);
    if (asked == 0 && result.outcome == HTTP_FETCHED && fstat(fd, &status) == 0)
        return str_format(
            run,
            "200 URI Start\nURI: %.*s\nSize: %lld\n\n201 URI Done\nURI: %.*s\nFilename: %s\nSize: %lld\n\n",
            STR_ARG(url), (long long)status.st_size, STR_ARG(url), path, (long long)status.st_size);
    unlink(path);
    if (asked < 0)
        return failure(run, url, error_message(run, run->error), "Transfer", run->error->errnum != 0);
    if (result.outcome == HTTP_MOVED)
        return str_format(run, "103 Redirect\nURI: %.*s\nNew-URI: %s\n\n", STR_ARG(url), result.location);
    return refusal(run, url, result.status);
}

static int take_message(Run *run, AptSettings *settings, Str message, int to_apt)
{
    if (str_starts_with(message, STR("601 ")))
        for (Str rest = message, item; next_field(&rest, "Config-Item", &item);)
            apt_settings_add(run, settings, item);
    if (!str_starts_with(message, STR("600 ")))
        return 0;
    AUTO_RUN Run scratch = {0};
    return io_write_all(run, to_apt, acquire(&scratch, settings, message));
}

int method_serve(Run *run, int from_apt, int to_apt)
{
    TRY(io_write_all(run, to_apt, STR(GREETING)));
    AptSettings settings = {0};
    Buf input = {.run = run};
    for (;;) {
        ssize_t size = TEMP_FAILURE_RETRY(read(from_apt, buf_reserve(&input, READ_SIZE), READ_SIZE));
        if (size <= 0)
            return size < 0 ? error_errno(run, errno, "cannot read from apt") : 0;
        input.len += (size_t)size;
        Str rest = buf_str(&input);
        for (Str message, after; str_cut(rest, STR("\n\n"), &message, &after); rest = after)
            TRY(take_message(run, &settings, str_trim(message), to_apt));
        if (rest.len > METHOD_MESSAGE_SIZE_MAX)
            return error_set(run, NO_POS, "apt sent a message of more than %zu MiB",
                             METHOD_MESSAGE_SIZE_MAX / MIB);
        memmove(input.data, rest.ptr, rest.len);
        input.len = rest.len;
    }
}
