#include "types/change.h"

const char *change_sentence(UNUSED Run *run, const Change *change, bool made)
{
    return made ? change->done : change->planned;
}
