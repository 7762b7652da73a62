/* What the messenger remembers of sysinv's calls and of the reports on them, in either transport.
 * A call's token stays here, in memory: it never reaches the agent, its log or its disk. */
#pragma once

#include "messenger/rpc.h"

/* Twice what the agent's queue holds. Beyond it, the oldest is forgotten. */
#define CALLS_REMEMBERED_MAX 2000

/* Hands a runtime-manifest call to the agent. `sender` is what the transport needs to answer it. */
void calls_forward(Run *run, const RpcMessage *call, const char *sender, bool redelivered);
/* For the agent's "answer": false if no caller is known to wait. */
bool calls_take_caller(Run *run, const json_t *answer, const char **ret_sender, const char **ret_correlation);

/* For the agent's "report": the call to make, with a new correlation. *ret_superseded is the correlation of
 * an earlier attempt at the same report, or NULL. */
RpcMessage calls_begin_report(Run *run, const json_t *report, const char **ret_superseded);
/* Tells the agent, if the reply is the last to a report that is under way. Returns whether it was. */
bool calls_end_report(Run *run, const char *correlation, const RpcMessage *reply);
/* When the connection ends, no reply can come any more. */
void calls_forget_reports(void);
