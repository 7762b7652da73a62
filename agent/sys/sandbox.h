/* Seccomp profiles for commands. A refused system call fails with EPERM. */
#pragma once

#include "base/run.h"

#define SANDBOX_STANDARD "standard"     /* The default for YAML steps. */
#define SANDBOX_UNCONFINED "unconfined" /* The default for .pp resources: daemons inherit a filter. */

/* A site's own profile, from `sandboxes` in agent.conf. Entries are system calls, or '@' groups of them. */
typedef struct SandboxProfile {
    const char *name;
    const char *base; /* A built-in profile; NULL for "standard". */
    TextList deny;    /* Refused beside what the base refuses. */
    TextList allow;   /* Taken out of what the base and `deny` refuse. */
} SandboxProfile;

typedef VEC(SandboxProfile) SandboxProfileList;

/* A profile, compiled. It lives in the run's arena. */
typedef struct Sandbox Sandbox;

/* For the reader of agent.conf: refuses a built-in name, an unknown base, and an unknown call or group. */
int sandbox_check_profile(Run *run, const SandboxProfile *profile);
/* Fails, suggesting the nearest, unless the name is built in or in `site`, which may be NULL. It is cheap. */
int sandbox_check_name(Run *run, const SandboxProfileList *site, const char *name);
/* Compiles the profile, which takes a moment: keep the result. "unconfined" gives NULL. */
int sandbox_find(Run *run, const SandboxProfileList *site, const char *name, const Sandbox **ret_sandbox);
const char *sandbox_name(const Sandbox *sandbox);
/* Whether it keeps a command from connecting to a server. NULL does not. */
bool sandbox_refuses_network(const Sandbox *sandbox);

/* The rest is for the spawner. */

/* Differs between any two compiled profiles of one process. 0 for NULL. */
uint64_t sandbox_serial(const Sandbox *sandbox);
/* Whether it refuses any of these calls, whose names are separated by spaces. */
bool sandbox_refuses_any(const Sandbox *sandbox, const char *calls);
/* Confines this process and all that it starts. Safe after vfork. Gives -1 with errno on failure. */
int sandbox_load(const Sandbox *sandbox);
/* The same, but a refused call waits for sandbox_answer on *ret_listener, and fails with ENOSYS once that is
 * closed. Where the kernel gives no listener, that is -1. */
int sandbox_load_watched(const Sandbox *sandbox, int *ret_listener);

typedef struct SandboxCall {
    uint32_t architecture; /* 0 for no call. */
    int number;
} SandboxCall;

/* Refuses the call that waits on a readable listener, and stores it in *call. */
void sandbox_answer(int listener, SandboxCall *call);
/* NULL for no call. */
const char *sandbox_call_name(Run *run, SandboxCall call);
