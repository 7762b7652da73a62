/* alarms.command runs in a process of its own, so that a slow one holds up neither clients nor runs. */
#include "daemon/parts.h"
#include "state/alarm.h"

#define RETRY_MS 30000
/* When the daemon stops. What is not delivered by then is delivered after the next start. */
#define STOP_PATIENCE_MS 2000

static int deliver(Run *run, void *data)
{
    const Supervisor *supervisor = data;
    return alarm_notify(run, supervisor->state) ? 0 : 1;
}

static int on_retry(UNUSED Run *run, void *data)
{
    Notifier *notifier = data;
    notifier->tried = 0;
    return 0;
}

static int on_ended(UNUSED Run *run, void *data)
{
    Notifier *notifier = data;
    if (task_reap(&notifier->task, 0) == 0) {
        notifier->tried = 0;
        loop_cancel(&notifier->retry);
    }
    return 0;
}

int notifier_check(Run *run, Supervisor *supervisor)
{
    Notifier *notifier = &supervisor->notifier;
    int news = notifier->task.pid ? 0 : alarm_has_news(run, supervisor->state);
    if (news <= 0 || news == notifier->tried)
        return MIN_OF(news, 0);
    loop_cancel(&notifier->retry);
    *notifier = (Notifier){.task.ended = {on_ended, notifier}, .tried = news, .retry = {on_retry, notifier}};
    loop_after(&notifier->retry, RETRY_MS);
    return task_start(run, &notifier->task, supervisor->state, -1, deliver, supervisor);
}

void notifier_stop(Supervisor *supervisor)
{
    loop_cancel(&supervisor->notifier.retry);
    task_reap(&supervisor->notifier.task, STOP_PATIENCE_MS);
}
