/* A `source` on a web server. It is downloaded while the step is planned, into a file without a name, and
 * from there it is compared and copied as a local source is. A run holds one download at a time. */
#include "base/io.h"
#include "base/log.h"
#include "base/path.h"
#include "base/secrets.h"
#include "catalog/puppet_conf.h"
#include "sys/http.h"
#include "sys/sandbox.h"
#include "sys/url.h"
#include "types/command.h"
#include "types/file/file.h"
#include "types/params.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#define CACHE_NAME STR("download")
/* Not /tmp, which may be in memory. */
#define SPOOL_FOLDER "/var/tmp"
#define DEFAULT_TIMEOUT_S 600

typedef struct Spool {
    int fd;
    const char *url;
} Spool;

static void spool_done(void *spool)
{
    fd_close(&((Spool *)spool)->fd);
}

void download_release(Host *host)
{
    Spool *spool = map_get(&host->caches, CACHE_NAME);
    if (spool)
        spool_done(spool);
}

static int open_spool(Run *run, Host *host, const char *url, int *ret_fd)
{
    Spool *spool = map_get(&host->caches, CACHE_NAME);
    if (!spool) {
        spool = NEW(run, Spool);
        spool->fd = -1;
        map_set(run, &host->caches, CACHE_NAME, spool);
        run_defer(run, spool_done, spool);
    }
    spool_done(spool);
    const char *folder = path_is_absolute(str_from(getenv("TMPDIR"))) ? getenv("TMPDIR") : SPOOL_FOLDER;
    char *name = (char *)path_join(run, folder, "agent-download-XXXXXX");
    *spool = (Spool){.fd = mkostemp(name, O_CLOEXEC), .url = url};
    if (spool->fd < 0 || unlink(name) < 0)
        return error_errno(run, errno, "cannot make a temporary file in '%s'", folder);
    *ret_fd = spool->fd;
    return 0;
}

/* NULL for what is unset. */
static const char *setting(Run *run, const Host *host, const char *name)
{
    const char *text = puppet_conf_text(run, host->site->conf.values, name);
    return text && strcmp(text, "none") != 0 ? text : NULL;
}

/* Puppet 5.5 has no default for a read, and would wait for ever. */
static int64_t timeout_setting(const Host *host, const char *name)
{
    const Value *value = hash_get_text(host->site->conf.values, name);
    if (value && value->kind == VALUE_INTEGER)
        return value->integer;
    bool is_unlimited = value && value->kind == VALUE_STRING;
    return is_unlimited ? 0 : DEFAULT_TIMEOUT_S;
}

static HttpSettings read_settings(Run *run, const Host *host)
{
    const char *proxy = setting(run, host, "http_proxy_host");
    const Value *port = hash_get_text(host->site->conf.values, "http_proxy_port");
    if (proxy && port && port->kind == VALUE_INTEGER)
        proxy = text_format(run, "%s:%lld", proxy, (long long)port->integer);
    return (HttpSettings){.connect_timeout_s = timeout_setting(host, "http_connect_timeout"),
                          .read_timeout_s = timeout_setting(host, "http_read_timeout"),
                          .proxy = proxy,
                          .proxy_user = setting(run, host, "http_proxy_user"),
                          .proxy_password = setting(run, host, "http_proxy_password"),
                          .no_proxy = setting(run, host, "no_proxy"),
                          .trust_store = setting(run, host, "ssl_trust_store"),
                          .user_agent = setting(run, host, "http_user_agent")};
}

FileSource download_source(Run *run, const Resource *resource, Str url)
{
    const char *shown = param_is_sensitive(resource, "source") ? SECRET_MASK : url_shown(run, url);
    Digest digest = digest_of_text(url);
    /* Previews know content by a path, so it gets one that no file has. */
    return (FileSource){
        .path = shown,
        .url = str_c(run, url),
        .state = {.kind = FILE_REGULAR, .path = text_format(run, "/http:%s", digest_text(run, &digest))}};
}

/* The agent downloads by itself, so no filter would stop it. */
static int check_sandbox(Run *run, const Step *step)
{
    Command command;
    TRY(step_command(run, step, &command));
    if (sandbox_refuses_network(command.sandbox))
        return error_set(run, NO_POS, "the sandbox '%s' refuses the network", step->sandbox);
    return 0;
}

int download_fetch(Run *run, const Step *step, const Resource *resource, const Copy *copy, FileSource *source)
{
    Host *host = step->host;
    HttpRequest request = {
        .url = source->url, .settings = read_settings(run, host), .is_pinned = source->expected.kind != NULL};
    Content content = content_of_file(copy ? copy->fd : -1);
    if (content.fd >= 0 && !request.is_pinned) {
        request.copy = &content;
        if (param_is(run, resource, "checksum", "mtime"))
            request.copy_time = copy->state.modified;
        else if (param_is(run, resource, "checksum", "ctime"))
            request.copy_time = copy->state.changed;
    }
    /* The server may be this host's, and serve what an earlier step has written. */
    if (host->writer)
        TRY(writer_commit(run, host->writer));
    HttpResult result;
    if (check_sandbox(run, step) < 0 || open_spool(run, host, source->url, &request.fd) < 0 ||
        http_get(run, &request, &result) < 0) {
        download_release(host);
        return error_wrap(run, param_pos(resource, "source"), "cannot download '%s'", source->path);
    }
    log_debug(run, "%s: '%s' answered %ld", resource_label(run, resource), source->path, result.status);
    source->is_in_place = result.outcome == HTTP_SPARED;
    if (result.outcome == HTTP_MISSING) {
        source->state.kind = FILE_ABSENT;
        source->status = result.status;
    }
    return 0;
}

int download_open(Run *run, Host *host, const FileSource *source, int *ret_fd)
{
    const Spool *spool = map_get(&host->caches, CACHE_NAME);
    assert(spool && spool->url == source->url && spool->fd >= 0);
    AUTO_CLOSE int fd = fcntl(spool->fd, F_DUPFD_CLOEXEC, 0);
    if (fd < 0 || lseek(fd, 0, SEEK_SET) < 0)
        return error_errno(run, errno, "cannot read the download of '%s'", source->path);
    *ret_fd = fd_take(&fd);
    return 0;
}
