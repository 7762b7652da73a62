/* The changes of several owners, such as steps, that are staged together so that they share the waits for the
 * disk.
 *
 * Each owner has a part, and says which earlier parts it follows. When a change does not land, its part is
 * lost, and its later changes are dropped with those of all the parts that follow it. Other parts go on. The
 * writer may land some of a batch early, but only after batch_land is it known what became of a part. */
#pragma once

#include "sys/writer.h"

typedef enum PartFate {
    PART_LANDED,    /* All its changes are made and durable. It may have had none. */
    PART_LOST,      /* One did not land, or is not durable. */
    PART_HELD_BACK, /* A part that it follows was lost or held back. */
} PartFate;

typedef struct PartResult {
    PartFate fate;
    const Error *error; /* Of a lost part. */
    bool touched;       /* Whatever its fate, some change of it is on the host. */
} PartResult;

typedef struct BatchPart BatchPart;

/* `Batch batch = {.writer = writer};` The writer is NULL where nothing is written, as in a dry run. */
typedef struct Batch {
    Writer *writer;
    VEC(BatchPart *) parts;
} Batch;

/* The writer's observer gets `owner` with each change of the part. */
BatchPart *batch_add_part(Run *run, Batch *batch, void *owner);
/* Call it before the part has a change. A part of a batch that has landed is the caller's to judge, and is
 * passed over. */
void batch_follow(Run *run, BatchPart *part, BatchPart *earlier);
/* Whether it is known by now that nothing of the part can land. */
bool batch_holds_back(const BatchPart *part);
/* The changes that are staged from now on belong to this part. */
void batch_select(Batch *batch, BatchPart *part);

/* Lands all that is staged. Each part then has its result, and the batch is empty again. */
void batch_land(Run *run, Batch *batch);
PartResult batch_result(const BatchPart *part);
