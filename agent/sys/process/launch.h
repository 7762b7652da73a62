/* The moment between fork and exec. Only the spawner uses this. */
#pragma once

#include "sys/accounts.h"
#include "sys/spawn.h"

/* The part of a launch that holds no pointer. */
typedef struct LaunchSettings {
    mode_t umask;
    bool sets_user, sets_group;
    uid_t uid;
    gid_t gid;
} LaunchSettings;

/* A command with every name resolved. */
typedef struct Launch {
    const char *program;
    TextList argv, environment;
    LaunchSettings settings;
    GidList groups; /* Supplementary ones, if it sets the user. */
    int cwd_fd;     /* -1 stays in the current directory. */
    int fds[SPAWN_FDS_MAX];
    size_t n_fds; /* At least 3. */
    const Sandbox *sandbox;
    bool dies_with_parent;
    bool signals_are_reset; /* The caller has called launch_reset_signals, so each child need not. */
} Launch;

typedef enum LaunchStage {
    LAUNCH_DONE,
    LAUNCH_FORK,
    LAUNCH_DIRECTORY,
    LAUNCH_DESCRIPTORS,
    LAUNCH_SANDBOX,
    LAUNCH_IDENTITY,
    LAUNCH_EXEC,
} LaunchStage;

typedef struct LaunchResult {
    LaunchStage stage; /* Where it failed. No child is then left. */
    int errnum;
    pid_t pid;
} LaunchResult;

/* Gives every signal its default handling in this process. */
void launch_reset_signals(void);
/* Returns once the program has started, or could not. */
LaunchResult launch_process(Run *run, const Launch *launch);
/* waitpid, not cut short by signals. Gives the wait status. */
int launch_wait(pid_t pid);
