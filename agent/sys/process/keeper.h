/* A keeper is a forked helper that starts commands, one at a time, as the subreaper of each. Whatever a
 * command starts, however it detaches, stays below the keeper, and nothing else is ever there: a keeper whose
 * command left something running exits, and the next command gets a new one. So a timeout can end exactly one
 * command's tree, with no cgroup. A keeper also loads its sandbox once, for all its commands, and learns what
 * was refused.
 *
 * Only the spawner, the run lock and the run's record use this. keeper.c is the keeper's side, and keepers.c
 * the agent's; each says how it works. */
#pragma once

#include "sys/process/launch.h"
#include "sys/sandbox.h"

/* After SIGKILL, how long to wait for processes that are stuck in the kernel. */
#define KEEPER_KILL_WAIT_MS 5000

/* On the socket it carries stdin, stdout, stderr and perhaps the working directory. It is followed by the
 * groups, and then the program, the arguments and the environment, each ending in a NUL. */
typedef struct KeeperRequest {
    LaunchSettings settings;
    size_t n_groups, n_arguments, text_size;
} KeeperRequest;

#define KEEPER_FDS_MAX 4

/* The keeper answers with a LaunchResult and, if the command started, later with this. */
typedef struct KeeperReport {
    int status; /* As from waitpid. */
    SandboxCall refused;
    bool retiring;
} KeeperReport;

/* In a new child: serves the socket until its end, which also ends a running command's tree. */
__attribute__((noreturn)) void keeper_main(int socket, int lent_fd, const Sandbox *sandbox);

/* Keepers that start from now on hold this descriptor open until they end. No command gets it. -1 is none. */
void keeper_lend(int fd);
/* Lets idle keepers end now, and not only when the run is waiting for them. A later command gets a new one.
 */
void keeper_dismiss_all(void);

typedef struct Keeper Keeper;

/* Has the keeper for launch->sandbox start the command. If ret_result says that it did, the caller waits for
 * keeper_fd to be readable and calls keeper_finish. Idle keepers end with the run. */
int keeper_launch(Run *run, const Launch *launch, Keeper **ret_keeper, LaunchResult *ret_result);
int keeper_fd(const Keeper *keeper);
/* Asks it to end the command's whole tree. Its report follows. */
void keeper_stop(Keeper *keeper);
int keeper_finish(Run *run, Keeper *keeper, KeeperReport *ret_report);
