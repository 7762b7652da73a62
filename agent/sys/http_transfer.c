#include "sys/http_transfer.h"

#include "base/clock.h"
#include "base/io.h"
#include "base/log.h"
#include "sys/checksum.h"
#include "sys/interrupt.h"
#include "sys/libcurl.h"
#include "sys/url.h"

#include <errno.h>

#define PROGRESS_INTERVAL_MS 500
#define REDIRECT_SIZE_MAX MIB

/* One request and its answer. */
typedef struct Hop {
    Run *run;
    const HttpRequest *request;
    const LibCurl *curl;
    CURL *handle;
    const char *url;
    struct curl_slist addresses;
    Checksum announced;
    uint64_t received;
    int64_t heard_at_ms, shown_at_ms;
    bool has_all_headers, is_encoded;
    bool has_marked_end; /* The body does not simply end when the connection does. */
    bool is_judged;      /* Its status and headers have been looked at. */
    bool is_unwanted;    /* The transfer was ended because the body is of no use. */
    bool is_spared;
    bool has_failed; /* A callback has left an error in the run. */
    char fault[CURL_ERROR_SIZE];
} Hop;

int http_fail(Run *run, int errnum, const char *reason)
{
    Error *error = NEW(run, Error);
    *error = (Error){.errnum = errnum, .message = str_c(run, str_from(reason))};
    run->error = error;
    return -1;
}

static void hop_done(Hop *hop)
{
    if (hop->handle)
        hop->curl->easy_cleanup(hop->handle);
    log_progress(hop->run, STR(""));
}

static long status_of(const Hop *hop)
{
    long status = 0;
    hop->curl->easy_getinfo(hop->handle, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

/* 203 is 200 from a proxy. The other successes do not carry a whole file. */
static bool has_whole_body(long status)
{
    return status == 200 || status == 203;
}

static bool is_redirect(long status)
{
    return status == 301 || status == 302 || status == 303 || status == 307 || status == 308;
}

/* Artifact servers announce checksums. The strongest counts. */
static void note_checksum(Hop *hop, Str kind_name, Str value)
{
    const ChecksumKind *kind = checksum_kind(kind_name);
    if (kind && (!hop->announced.kind || checksum_kind_digits(kind) > strlen(hop->announced.hex)))
        checksum_parse(hop->run, kind, value, &hop->announced);
}

static size_t take_header(char *bytes, size_t size, size_t count, void *context)
{
    Hop *hop = context;
    Str line = {bytes, size * count}, name, value, prefix = STR("x-checksum-");
    hop->heard_at_ms = clock_monotonic_ms();
    if (str_starts_with(line, STR("HTTP/"))) {
        hop->announced = (Checksum){0};
        hop->has_all_headers = hop->is_encoded = false;
        hop->has_marked_end = !str_starts_with(line, STR("HTTP/1"));
    }
    hop->has_all_headers |= str_trim(line).len == 0;
    if (!str_cut(line, STR(":"), &name, &value))
        return line.len;
    name = str_lower(hop->run, name);
    value = str_trim(value);
    if (str_is(name, "content-length") || str_is(name, "transfer-encoding"))
        hop->has_marked_end = true;
    else if (hop->request->is_raw)
        return line.len;
    else if (str_is(name, "content-encoding"))
        hop->is_encoded = value.len > 0 && !str_equal_fold(value, STR("identity"));
    else if (str_starts_with(name, prefix))
        note_checksum(hop, str_skip(name, prefix.len), value);
    return line.len;
}

static int judge_answer(Hop *hop)
{
    hop->is_judged = true;
    hop->is_unwanted = !has_whole_body(status_of(hop));
    if (hop->is_unwanted || !hop->announced.kind || !hop->request->copy)
        return 0;
    int matches = checksum_matches(hop->run, &hop->announced, *hop->request->copy);
    hop->is_unwanted = hop->is_spared = matches > 0;
    return matches;
}

static size_t take_body(char *bytes, size_t size, size_t count, void *context)
{
    Hop *hop = context;
    Str chunk = {bytes, size * count};
    /* libcurl works out where a redirect leads only once it has read all of it. */
    if (is_redirect(status_of(hop)))
        return (hop->received += chunk.len) <= REDIRECT_SIZE_MAX ? chunk.len : 0;
    if (!hop->is_judged && judge_answer(hop) < 0)
        hop->has_failed = true;
    if (hop->has_failed || hop->is_unwanted)
        return 0;
    if (hop->request->size_max && hop->received + chunk.len > hop->request->size_max) {
        error_raise(hop->run, (Error){0}, NO_POS, "it is larger than the expected %llu bytes",
                    (unsigned long long)hop->request->size_max);
        hop->has_failed = true;
        return 0;
    }
    if (io_write_all(hop->run, hop->request->fd, chunk) < 0) {
        error_wrap(hop->run, NO_POS, "cannot keep it in a temporary file");
        hop->has_failed = true;
        return 0;
    }
    hop->received += chunk.len;
    hop->heard_at_ms = clock_monotonic_ms();
    return chunk.len;
}

static int check_patience(Hop *hop)
{
    Run *run = hop->run;
    int64_t now = clock_monotonic_ms(), limit_s = hop->request->settings.read_timeout_s;
    if (interrupt_received())
        return error_set(run, NO_POS, "interrupted by %s", interrupt_received());
    /* Until the request is sent, the other timeout holds. */
    long sent = 0;
    hop->curl->easy_getinfo(hop->handle, CURLINFO_REQUEST_SIZE, &sent);
    if (sent == 0)
        hop->heard_at_ms = now;
    if (limit_s > 0 && (now - hop->heard_at_ms) / 1000 >= limit_s)
        return http_fail(run, ETIMEDOUT,
                         text_format(run, "timed out: the server sent nothing for %lld s%s",
                                     (long long)limit_s, hop->request->is_raw ? "" : " (http_read_timeout)"));
    if (log_is_live(run) && now - hop->shown_at_ms >= PROGRESS_INTERVAL_MS) {
        hop->shown_at_ms = now;
        log_progress(run, str_format(run, "Downloading %s: %llu MiB", url_shown(run, str_from(hop->url)),
                                     (unsigned long long)(hop->received / MIB)));
    }
    return 0;
}

/* libcurl calls this at least once a second. */
static int watch(void *context, UNUSED curl_off_t to_receive, UNUSED curl_off_t received,
                 UNUSED curl_off_t to_send, UNUSED curl_off_t sent)
{
    Hop *hop = context;
    hop->has_failed = hop->has_failed || check_patience(hop) < 0;
    return hop->has_failed;
}

#define SET(option, value)                                                                                   \
    do {                                                                                                     \
        CURLcode code = hop->curl->easy_setopt(hop->handle, (option), (value));                              \
        if (code != CURLE_OK)                                                                                \
            return error_set(hop->run, NO_POS, "libcurl refuses %s: %s", #option,                            \
                             hop->curl->easy_strerror(code));                                                \
    } while (0)

static int set_route(Hop *hop)
{
    const HttpSettings *settings = &hop->request->settings;
    SET(CURLOPT_PROXY, settings->proxy ?: "");
    SET(CURLOPT_NOPROXY, "");
    if (settings->proxy_user) {
        SET(CURLOPT_PROXYUSERNAME, settings->proxy_user);
        SET(CURLOPT_PROXYPASSWORD, settings->proxy_password);
    }
    hop->addresses.data = (char *)settings->addresses;
    if (settings->addresses)
        SET(CURLOPT_RESOLVE, &hop->addresses);
    return 0;
}

/* A file takes the place of the system's bundle, and the system's folder of the same authorities stays. */
static int set_trust(Hop *hop)
{
    const HttpSettings *settings = &hop->request->settings;
    if (settings->trust_store)
        SET(CURLOPT_CAINFO, settings->trust_store);
    if (settings->trust_folder || settings->trusts_only_store)
        SET(CURLOPT_CAPATH, settings->trust_folder);
    if (settings->client_certificate) {
        SET(CURLOPT_SSLCERT, settings->client_certificate);
        SET(CURLOPT_SSLKEY, settings->client_key);
    }
    SET(CURLOPT_SSL_VERIFYPEER, settings->trusts_any_signer ? 0L : 1L);
    SET(CURLOPT_SSL_VERIFYHOST, settings->trusts_any_name ? 0L : 2L);
    return 0;
}

static int prepare(Hop *hop)
{
    const HttpRequest *request = hop->request;
    SET(CURLOPT_ERRORBUFFER, hop->fault);
    SET(CURLOPT_URL, str_c(hop->run, str_replace(hop->run, str_from(hop->url), STR(" "), STR("%20"))));
    SET(CURLOPT_HTTP_CONTENT_DECODING, request->is_raw ? 0L : 1L);
    SET(CURLOPT_USERAGENT, request->settings.user_agent ?: "manifest-agent");
    /* This asks for the plain bytes, and still decodes what a server compresses unasked. */
    SET(CURLOPT_ACCEPT_ENCODING, "identity");
    SET(CURLOPT_CONNECTTIMEOUT,
        (long)MIN_OF(request->settings.connect_timeout_s ?: INT32_MAX, INT32_MAX / 1000));
    SET(CURLOPT_HEADERFUNCTION, take_header);
    SET(CURLOPT_HEADERDATA, hop);
    SET(CURLOPT_WRITEFUNCTION, take_body);
    SET(CURLOPT_WRITEDATA, hop);
    SET(CURLOPT_XFERINFOFUNCTION, watch);
    SET(CURLOPT_XFERINFODATA, hop);
    SET(CURLOPT_NOPROGRESS, 0L);
    if (request->copy_time) {
        SET(CURLOPT_TIMECONDITION, (long)CURL_TIMECOND_IFMODSINCE);
        SET(CURLOPT_TIMEVALUE_LARGE, (curl_off_t)request->copy_time);
    }
    TRY(set_route(hop));
    return set_trust(hop);
}

static int perform(Hop *hop)
{
    hop->handle = hop->curl->easy_init();
    if (!hop->handle)
        return error_set(hop->run, NO_POS, "cannot start libcurl");
    TRY(prepare(hop));
    hop->heard_at_ms = hop->shown_at_ms = clock_monotonic_ms();
    CURLcode code = hop->curl->easy_perform(hop->handle);
    if (hop->has_failed)
        return -1;
    if (code != CURLE_OK && !hop->is_unwanted)
        return http_fail(hop->run, code == CURLE_COULDNT_CONNECT ? ECONNREFUSED : ECOMM,
                         hop->fault[0] ? hop->fault : hop->curl->easy_strerror(code));
    /* libcurl takes that for an empty body. */
    if (code == CURLE_OK && !hop->has_all_headers)
        return error_set(hop->run, NO_POS, "the connection was closed before the end of the headers");
    return 0;
}

static int find_next_url(const Hop *hop, const char **ret_url)
{
    Run *run = hop->run;
    const char *location = NULL;
    hop->curl->easy_getinfo(hop->handle, CURLINFO_REDIRECT_URL, &location);
    if (!location)
        return error_set(run, NO_POS, "the server answered %ld, and named no place to go to", status_of(hop));
    Str url = str_from(location);
    if (!url_is_http(url))
        return error_set(run, NO_POS, "will not follow a redirect to anything but HTTP or HTTPS");
    if (url_is_https(str_from(hop->url)) && !url_is_https(url) && !hop->request->is_pinned)
        return error_set(run, NO_POS,
                         "will not follow a redirect from HTTPS to '%s' without a checksum_value",
                         url_shown(run, url));
    TRY(url_check(run, url));
    *ret_url = str_c(run, url);
    return 0;
}

static int conclude(const Hop *hop, HttpResult *ret_result)
{
    HttpResult result = {.outcome = HTTP_FETCHED, .status = status_of(hop)};
    long is_no_newer = 0;
    if (hop->request->copy_time)
        hop->curl->easy_getinfo(hop->handle, CURLINFO_CONDITION_UNMET, &is_no_newer);
    if (is_redirect(result.status)) {
        result.outcome = HTTP_MOVED;
        TRY(find_next_url(hop, &result.location));
    } else if (hop->is_spared || (is_no_newer && (result.status == 304 || has_whole_body(result.status)))) {
        result.outcome = HTTP_SPARED;
    } else if (result.status == 404 || result.status == 410 || result.status == 403) {
        /* Object stores answer 403 for what they do not have. */
        result.outcome = HTTP_MISSING;
    } else if (!has_whole_body(result.status)) {
        result.outcome = HTTP_REFUSED;
    } else if (hop->announced.kind) {
        int matches = checksum_matches(hop->run, &hop->announced, content_of_file(hop->request->fd));
        TRY(matches);
        if (!matches)
            return error_set(hop->run, NO_POS, "it does not have the %s checksum that the server announced",
                             checksum_kind_name(hop->announced.kind));
    } else if (hop->is_encoded && !hop->has_marked_end && !hop->request->is_pinned) {
        /* libcurl does not notice a compressed stream that stops short. */
        return error_set(hop->run, NO_POS,
                         "it is compressed and has no stated length, so only a checksum_value can show "
                         "that it is whole");
    }
    *ret_result = result;
    return 0;
}

int http_transfer(Run *run, const HttpRequest *request, HttpResult *ret_result)
{
    const LibCurl *curl;
    TRY(libcurl_load(run, &curl));
    CLEANUP(hop_done) Hop hop = {.run = run, .request = request, .curl = curl, .url = request->url};
    TRY(perform(&hop));
    return conclude(&hop, ret_result);
}
