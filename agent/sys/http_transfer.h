/* One HTTP request and its answer, through libcurl and this process's own network. */
#pragma once

#include "sys/http.h"

/* As http_ask. The errnum is ECONNREFUSED if no connection came about. */
int http_transfer(Run *run, const HttpRequest *request, HttpResult *ret_result);
/* Sets an error whose reason needs no text of the system's for the errnum, and gives -1. */
int http_fail(Run *run, int errnum, const char *reason);
