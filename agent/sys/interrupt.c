#include "sys/interrupt.h"
#include "base/macro.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

static volatile sig_atomic_t received;

static void note_signal(int number)
{
    static const char hint[] = "\nLetting the current step end. Press Ctrl-C again to stop it.\n";
    int saved = errno;
    received = number;
    if (number == SIGINT) {
        UNUSED ssize_t ignored = write(STDERR_FILENO, hint, sizeof hint - 1);
    }
    errno = saved;
}

void interrupt_catch(void)
{
    static const int numbers[] = {SIGTERM, SIGHUP, SIGINT};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        struct sigaction before, action = {.sa_handler = note_signal, .sa_flags = SA_RESTART};
        if (numbers[i] == SIGINT)
            action.sa_flags |= (int)SA_RESETHAND;
        /* What the caller ignores, as nohup does, stays ignored. */
        if (sigaction(numbers[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(numbers[i], &action, NULL);
    }
}

const char *interrupt_received(void)
{
    if (!received)
        return NULL;
    return received == SIGTERM ? "SIGTERM" : received == SIGHUP ? "SIGHUP" : "SIGINT";
}
