/* Downloads for a process that has given up the network. The relay is a process that stays behind, and makes
 * one GET for each request. */
#pragma once

#include "sys/http.h"

#include <sys/types.h>

typedef struct HttpRelay {
    pid_t pid; /* 0 for none. */
} HttpRelay;

/* From now on, this process and its forks download through the relay. No program that they start can. The
 * relay ends with this process, however that ends. */
int http_relay_start(Run *run, HttpRelay *ret_relay);
/* Ends it and its downloads, and waits for that. */
void http_relay_stop(HttpRelay *relay);
bool http_relay_is_running(void);
/* As http_ask. A server that listens in the caller's own network is asked without the relay. */
int http_relay_ask(Run *run, const HttpRequest *request, HttpResult *ret_result);
