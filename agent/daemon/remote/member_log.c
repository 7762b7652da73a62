/* What runs have logged, for an admin. It leaves the host only sealed to the key that asked. */
#include "base/base64.h"
#include "base/buf.h"
#include "base/io.h"
#include "daemon/remote/member.h"
#include "state/requests/history.h"
#include "wire/sealed.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

/* It may still be growing, so its size is taken once. */
static int read_end(Run *run, const char *path, Str *ret_text, bool *ret_is_cut)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return error_errno(run, errno, "cannot read '%s'", path);
    size_t size = MIN_OF((size_t)status.st_size, REPORT_LOG_SIZE_MAX);
    off_t start = status.st_size - (off_t)size;
    char *bytes = NEW_ARRAY(run, char, size + 1);
    ssize_t count = pread(fd, bytes, size, start);
    if (count < 0)
        return error_errno(run, errno, "cannot read '%s'", path);
    Str text = {bytes, (size_t)count};
    size_t line_end = start ? str_find(text, STR("\n")) : STR_NOT_FOUND;
    *ret_text = line_end == STR_NOT_FOUND ? text : str_skip(text, line_end + 1);
    *ret_is_cut = start > 0;
    return 0;
}

/* As `agent log` prints it. The result gets the run, and as its reason what the text lacks. */
static int read_log(Run *run, Membership *member, int64_t number, Result *result, Str *ret_text)
{
    RunRecord record;
    supervisor_recover(run, member->supervisor);
    int found = history_get(run, member->state, number, &record);
    TRY(found);
    if (!found)
        return number ? error_set(run, NO_POS, "there is no run %" PRId64 " in its history", number)
                      : error_set(run, NO_POS, "it has had no run yet");

    Str text = {0};
    bool is_cut = false;
    if (history_has_log(&record))
        TRY(read_end(run, record.log_path, &text, &is_cut));
    StrList lacks = {0};
    if (record.state == RUN_RUNNING)
        vec_push(run, &lacks, STR("the run has not ended"));
    if (is_cut)
        vec_push(run, &lacks,
                 str_format(run, "only its last %d MiB are sent", (int)(REPORT_LOG_SIZE_MAX / MIB)));
    result->run = record.number;
    result->reason = lacks.count ? str_join(run, &lacks, STR(", and ")).ptr : NULL;
    *ret_text = str_concat(run, text, history_log_ending(run, &record));
    return 0;
}

int member_send_log(Run *run, Membership *member, const Admitted *admitted)
{
    Result result = {.request = admitted->sent.id, .state = RESULT_LOG};
    Str text;
    if (read_log(run, member, admitted->sent.run, &result, &text) < 0) {
        result.state = request_state_name(REQUEST_FAILED);
        result.reason = error_message(run, error_take(run)).ptr;
        return member_tell(run, member, &result);
    }
    result.parts = (int64_t)(text.len / REPORT_LOG_PART_SIZE) + 1;
    for (result.part = 1; result.part <= result.parts; result.part++) {
        TRY(sealed_make(run, admitted->asker, str_slice(text, 0, REPORT_LOG_PART_SIZE), &result.sealed));
        TRY(member_tell(run, member, &result));
        text = str_skip(text, REPORT_LOG_PART_SIZE);
    }
    return 0;
}

/* A run may end while no broker is configured, so the settings are the state's. */
static bool is_admin(Run *run, const Membership *member, const char *asker)
{
    Operators operators = operators_load(run, &state_config(member->state)->broker, &(StrList){0});
    PublicKey key;
    return base64_decode_exactly(str_from(asker), key.bytes, sizeof key.bytes) &&
           keyring_find(&operators.admins, &key);
}

int member_add_last_lines(Run *run, const Membership *member, const QueueEntry *entry, Result *result)
{
    if (entry->state != REQUEST_FAILED || !entry->run || !is_admin(run, member, entry->delivery.asker))
        return 0;
    StepResults steps;
    Buf lines = {.run = run};
    TRY(history_steps(run, member->state, entry->run, &steps));
    FOR_EACH (step, &steps) {
        Str block = str_format(run, "%.*s: %.*s\n", STR_ARG(step->label), STR_ARG(step->output));
        if (step->output.len && lines.len + block.len <= REPORT_LOG_PART_SIZE)
            buf_add(&lines, block);
    }
    return lines.len ? sealed_make(run, entry->delivery.asker, buf_str(&lines), &result->sealed) : 0;
}
