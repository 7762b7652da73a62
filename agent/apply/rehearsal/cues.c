#include "apply/rehearsal/cues.h"

#include "base/io.h"

#include <errno.h>
#include <unistd.h>

#define DOCUMENT_SIZE_MAX (1024 * MIB)

int cue_tell(Run *run, int socket, CueMessage message)
{
    TRY(io_write_all(run, socket, (Str){.ptr = (const char *)&message, .len = sizeof message}));
    return io_write_all(run, socket, message.text);
}

static bool receive(int socket, void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = TEMP_FAILURE_RETRY(read(socket, (char *)bytes + done, size - done));
        if (count <= 0)
            return false;
        done += (size_t)count;
    }
    return true;
}

CueMessage cue_hear(Run *run, int socket)
{
    CueMessage message;
    if (!receive(socket, &message, sizeof message))
        return (CueMessage){.cue = CUE_NONE};
    if (message.text.len > DOCUMENT_SIZE_MAX)
        return (CueMessage){.cue = CUE_ERROR, .text = STR("the rehearsal's report is larger than 1 GiB")};
    char *text = NEW_ARRAY(run, char, message.text.len + 1);
    message.text.ptr = text;
    return receive(socket, text, message.text.len) ? message : (CueMessage){.cue = CUE_NONE};
}

int cue_ask(Run *run, int socket, Cue cue, Str *ret_answer)
{
    TRY(cue_tell(run, socket, (CueMessage){.cue = cue}));
    CueMessage answer = cue_hear(run, socket);
    if (answer.cue != CUE_GO)
        return error_set(run, NO_POS, "the view got no answer from the host");
    if (ret_answer)
        *ret_answer = answer.text;
    return 0;
}
