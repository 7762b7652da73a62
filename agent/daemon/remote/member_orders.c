/* What an operator may do about earlier requests. */
#include "daemon/remote/member.h"
#include "state/requests/owed_classes.h"

int member_waive(Run *run, Membership *member, const Admitted *admitted)
{
    const FleetRequest *sent = &admitted->sent;
    Result result = {.request = sent->id, .state = RESULT_NOT_OWED, .signer = admitted->signer};
    FOR_EACH (name, &sent->request.classes) {
        int waived = owed_waive(run, member->state, *name, str_from(sent->reason), admitted->signer, true);
        TRY(waived);
        if (waived)
            result.state = RESULT_WAIVED;
    }
    return member_tell(run, member, &result);
}
