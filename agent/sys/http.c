/* Redirects are followed here and not by libcurl, so that each hop has its scheme checked and its own proxy
 * chosen. Credentials are part of the URL, so a hop to another server never has them. */
#include "sys/http.h"

#include "sys/http_relay.h"
#include "sys/http_transfer.h"
#include "sys/url.h"

#include <stdlib.h>

/* The first of two variables that has a value, or NULL. */
static const char *variable(const char *name, const char *other_name)
{
    const char *value = getenv(name);
    if ((!value || !*value) && other_name)
        value = getenv(other_name);
    return value && *value ? value : NULL;
}

/* As in Puppet, `http_proxy` serves HTTPS too. */
static HttpSettings settings_for(Run *run, HttpSettings settings, Str url)
{
    const char *proxy = url_is_https(url) ? variable("https_proxy", "HTTPS_PROXY") : NULL;
    proxy = proxy ?: variable("http_proxy", "HTTP_PROXY") ?: variable("all_proxy", "ALL_PROXY");
    if (url_is_listed(run, url, str_from(variable("no_proxy", "NO_PROXY") ?: settings.no_proxy))) {
        settings.proxy = NULL;
    } else if (proxy) {
        url_hide_credentials(run, str_from(proxy));
        settings.proxy = proxy;
        settings.proxy_user = NULL;
    }
    settings.trust_store = settings.trust_store ?: variable("SSL_CERT_FILE", NULL);
    settings.trust_folder = variable("SSL_CERT_DIR", NULL);
    return settings;
}

int http_ask(Run *run, const HttpRequest *request, HttpResult *ret_result)
{
    return (http_relay_is_running() ? http_relay_ask : http_transfer)(run, request, ret_result);
}

int http_get(Run *run, const HttpRequest *request, HttpResult *ret_result)
{
    HttpRequest hop = *request;
    for (int redirects = 0; redirects <= HTTP_REDIRECTS_MAX; redirects++) {
        HttpResult result;
        hop.settings = settings_for(run, request->settings, str_from(hop.url));
        TRY(http_ask(run, &hop, &result));
        if (result.outcome == HTTP_REFUSED)
            return error_set(run, NO_POS, "the server answered %ld", result.status);
        if (result.outcome != HTTP_MOVED) {
            *ret_result = result;
            return 0;
        }
        hop.url = result.location;
    }
    return error_set(run, NO_POS, "it was redirected more than %d times", HTTP_REDIRECTS_MAX);
}
