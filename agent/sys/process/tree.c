#include "sys/process/tree.h"

#include "base/io.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct Process {
    pid_t pid, parent, group;
} Process;

typedef VEC(Process) ProcessList;

static bool next_pid(Str *rest, pid_t *ret_pid)
{
    Str word;
    int64_t number;
    if (!str_next_word(rest, &word) || !str_to_int(word, 10, &number))
        return false;
    *ret_pid = (pid_t)number;
    return true;
}

/* The file starts "PID (NAME) STATE PARENT GROUP". The name may hold spaces and brackets. */
static bool read_process(Run *run, Str name, Process *ret_process)
{
    char bytes[256];
    AUTO_CLOSE int fd = open(text_format(run, "/proc/%.*s/stat", STR_ARG(name)), O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? -1 : read(fd, bytes, sizeof bytes);
    if (size <= 0)
        return false;
    Str line = {bytes, (size_t)size}, state;
    Str fields = str_skip(line, str_find_last(line, STR(")")) + 1);
    return next_pid(&line, &ret_process->pid) && str_next_word(&fields, &state) &&
           next_pid(&fields, &ret_process->parent) && next_pid(&fields, &ret_process->group);
}

static int compare_parents(const void *a, const void *b)
{
    return ((const Process *)a)->parent - ((const Process *)b)->parent;
}

/* Sorted by parent. Empty if /proc belongs to another PID namespace, whose numbers name other processes. */
static ProcessList list_processes(Run *run)
{
    ProcessList processes = {0};
    Process process;
    StrList names;
    if (!read_process(run, STR("self"), &process) || process.pid != getpid() ||
        io_list_directory(run, AT_FDCWD, "/proc", &names) < 0)
        return processes;
    FOR_EACH (name, &names)
        if (name->ptr[0] >= '1' && name->ptr[0] <= '9' && read_process(run, *name, &process))
            vec_push(run, &processes, process);
    if (processes.count)
        qsort(processes.items, processes.count, sizeof(Process), compare_parents);
    return processes;
}

static size_t first_child(const ProcessList *processes, pid_t parent)
{
    size_t low = 0, high = processes->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (processes->items[middle].parent < parent)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Parents come before their children. */
static ProcessList list_descendants(Run *run, pid_t top)
{
    ProcessList all = list_processes(run), tree = {0};
    /* The list was not read in one instant, so it could hold a loop. */
    for (size_t next = 0; next <= tree.count && next <= all.count; next++) {
        pid_t parent = next ? tree.items[next - 1].pid : top;
        for (size_t i = first_child(&all, parent); i < all.count && all.items[i].parent == parent; i++)
            vec_push(run, &tree, all.items[i]);
    }
    return tree;
}

PidList tree_list(Run *run, pid_t top)
{
    ProcessList tree = list_descendants(run, top);
    PidList pids = {0};
    FOR_EACH (process, &tree)
        vec_push(run, &pids, process->pid);
    return pids;
}

void tree_signal(int signal_number)
{
    AUTO_RUN Run run = {0};
    ProcessList tree = list_descendants(&run, getpid());
    FOR_EACH (process, &tree) {
        kill(process->pid, signal_number);
        /* A signal to the group also reaches what was forked since the list was read. */
        if (signal_number == SIGKILL && process->group > 1 && process->group != getpgrp())
            kill(-process->group, SIGKILL);
    }
}
