#include "apply/rehearsal/fetch.h"

#include "base/path.h"
#include "types/rehearsed/calls.h"

int fetch_start(Run *run, const StandInList *stand_ins, HttpRelay *ret_relay)
{
    FOR_EACH (stand_in, stand_ins)
        if (str_is(path_name(str_from(stand_in->name)), "apt-get"))
            rehearsed_leave_apt_alone();
    return http_relay_start(run, ret_relay);
}
