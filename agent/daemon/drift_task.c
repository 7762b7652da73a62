/* The findings go through a file in memory, so that neither process ever waits for the other. */
#include "daemon/drift_task.h"
#include "base/io.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define FINDINGS_SIZE_MAX (256 * MIB)

/* The text of the difference follows it. */
typedef struct FindingHead {
    size_t claim, too_large, length;
} FindingHead;

typedef struct Errand {
    const Config *config;
    DriftWork work;
    int findings_fd;
} Errand;

static int compare_files(Run *run, void *data)
{
    const Errand *errand = data;
    const DriftWork *work = &errand->work;
    DriftCheck check = {.config = errand->config, .baseline = work->baseline};
    FOR_EACH (number, &work->claims) {
        const Claim *claim = &work->baseline->claims.items[*number].claim;
        bool too_large = claim_size_to_read(claim) > work->size_max;
        StrList differences = too_large ? (StrList){0} : drift_differences(run, &check, claim);
        Str text = str_join(run, &differences, STR(", "));
        FindingHead head = {.claim = *number, .too_large = too_large, .length = text.len};
        Str record = str_concat(run, (Str){.ptr = (const char *)&head, .len = sizeof head}, text);
        if (io_write_all(run, errand->findings_fd, record) < 0)
            return 1;
    }
    return 0;
}

int drift_task_start(Run *run, DriftTask *task, State *state, DriftWork work)
{
    AUTO_CLOSE int fd = memfd_create("drift", MFD_CLOEXEC);
    if (fd < 0)
        return error_errno(run, errno, "cannot make room for the findings");
    Errand errand = {.config = state_config(state), .work = work, .findings_fd = fd};
    TRY(task_start(run, &task->task, state, fd, compare_files, &errand));
    task->findings_fd = fd_take(&fd);
    task->count = work.claims.count;
    return 0;
}

int drift_task_finish(Run *run, DriftTask *task, DriftFindings *ret_findings)
{
    AUTO_CLOSE int fd = fd_take(&task->findings_fd);
    int status = task_reap(&task->task, 0);
    if (WIFSIGNALED(status))
        return error_set(run, NO_POS, "the check of the files was ended by signal %d", WTERMSIG(status));
    if (lseek(fd, 0, SEEK_SET) < 0)
        return error_errno(run, errno, "cannot read the findings");
    Str rest;
    TRY(io_read_all(run, fd, FINDINGS_SIZE_MAX, &rest));

    DriftFindings findings = {0};
    for (FindingHead head; rest.len >= sizeof head; rest = str_skip(rest, head.length)) {
        memcpy(&head, rest.ptr, sizeof head);
        rest = str_skip(rest, sizeof head);
        if (head.length > rest.len)
            break;
        vec_push(run, &findings,
                 (DriftFinding){.claim = head.claim,
                                .too_large = head.too_large,
                                .difference = str_slice(rest, 0, head.length)});
    }
    if (status != 0 || findings.count != task->count)
        return error_set(run, NO_POS, "the check of the files ended early");
    *ret_findings = findings;
    return 0;
}

void drift_task_cancel(DriftTask *task)
{
    if (!task->task.pid)
        return;
    task_reap(&task->task, 0);
    fd_close(&task->findings_fd);
}
