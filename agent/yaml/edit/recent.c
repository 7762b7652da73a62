#include "yaml/edit/recent.h"

typedef struct Slot {
    Run owner;
    Str file;
    Outline outline; /* It has no root while the slot is empty. */
} Slot;

/* They belong to the process, since each claim is checked in a run of its own. */
static Slot slots[2];
static size_t last_used;

static bool slot_has(const Slot *slot, DataFormat format, Str file)
{
    return slot->outline.root && slot->outline.format == format && str_equal(slot->file, file);
}

static int slot_fill(Run *run, Slot *slot, const Source *source, DataFormat format, Str file)
{
    Run *owner = &slot->owner;
    run_done(owner);
    slot->outline = (Outline){0};
    slot->file = str_copy(owner, file);
    if (outline_read(owner, source, format, slot->file, &slot->outline) < 0)
        return error_set(run, error_pos(owner->error), "%s", error_message(owner, owner->error).ptr);
    return 0;
}

int recent_outline(Run *run, const Source *source, DataFormat format, Str file, const Outline *in_use,
                   Outline *ret_outline)
{
    size_t index = slot_has(&slots[last_used], format, file) ? last_used : !last_used;
    if (!slot_has(&slots[index], format, file)) {
        if (in_use && in_use->root == slots[index].outline.root)
            index = !index;
        TRY(slot_fill(run, &slots[index], source, format, file));
    }
    last_used = index;
    *ret_outline = slots[index].outline;
    ret_outline->run = run;
    ret_outline->source = source;
    return 0;
}
