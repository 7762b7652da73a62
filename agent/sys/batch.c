#include "sys/batch.h"
#include "sys/writer_private.h"

#include <assert.h>

BatchPart *batch_add_part(Run *run, Batch *batch, void *owner)
{
    BatchPart *part = NEW(run, BatchPart);
    part->owner = owner;
    vec_push(run, &batch->parts, part);
    return part;
}

void batch_follow(Run *run, BatchPart *part, BatchPart *earlier)
{
    assert(!part->is_final && part->followers.count == 0);
    if (earlier->is_final)
        return;
    vec_push(run, &earlier->followers, part);
    if (earlier->result.fate != PART_LANDED)
        part->result.fate = PART_HELD_BACK;
}

bool batch_holds_back(const BatchPart *part)
{
    return part->result.fate == PART_HELD_BACK;
}

void batch_select(Batch *batch, BatchPart *part)
{
    assert(!part->is_final);
    if (batch->writer)
        batch->writer->selected = part;
}

void batch_lose_part(Run *run, BatchPart *lost, const Error *error)
{
    assert(!lost->is_final);
    if (lost->result.fate != PART_LANDED)
        return;
    lost->result.fate = PART_LOST;
    lost->result.error = error;

    VEC(const BatchPart *) stopped = {0};
    vec_push(run, &stopped, lost);
    while (stopped.count) {
        const BatchPart *part = stopped.items[--stopped.count];
        FOR_EACH (follower, &part->followers) {
            if ((*follower)->result.fate == PART_LANDED) {
                (*follower)->result.fate = PART_HELD_BACK;
                vec_push(run, &stopped, *follower);
            }
        }
    }
}

void batch_land(Run *run, Batch *batch)
{
    if (batch->writer) {
        writer_land(run, batch->writer);
        batch->writer->selected = NULL;
    }
    FOR_EACH (part, &batch->parts)
        (*part)->is_final = true;
    batch->parts.count = 0;
}

PartResult batch_result(const BatchPart *part)
{
    assert(part->is_final);
    return part->result;
}
