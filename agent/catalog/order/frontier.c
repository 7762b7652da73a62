#include "catalog/order/frontier.h"

#include <assert.h>

/* What was inserted behind a vertex goes before that one's siblings. */
static bool goes_before(const Vertex *one, const Vertex *other)
{
    if (one->rank != other->rank)
        return one->rank < other->rank;
    return one->depth != other->depth ? one->depth > other->depth : one->index < other->index;
}

static void heap_push(Run *run, VertexList *heap, Vertex *vertex)
{
    vec_push(run, heap, vertex);
    size_t at = heap->count - 1;
    for (; at && goes_before(vertex, heap->items[(at - 1) / 2]); at = (at - 1) / 2)
        heap->items[at] = heap->items[(at - 1) / 2];
    heap->items[at] = vertex;
}

static Vertex *heap_pop(VertexList *heap)
{
    Vertex *first = heap->items[0], *last = heap->items[--heap->count];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < heap->count; at = child) {
        if (child + 1 < heap->count && goes_before(heap->items[child + 1], heap->items[child]))
            child++;
        if (goes_before(last, heap->items[child]))
            break;
        heap->items[at] = heap->items[child];
    }
    heap->items[at] = last;
    return first;
}

void frontier_admit(Run *run, Frontier *frontier)
{
    const VertexList *vertices = &frontier->graph->vertices;
    size_t known = frontier->waiting_for.count;
    for (size_t index = known; index < vertices->count; index++) {
        Vertex *vertex = vertices->items[index];
        vec_push(run, &frontier->waiting_for, vertex->in.count);
        if (vertex->in.count == 0)
            heap_push(run, &frontier->ready, vertex);
        FOR_EACH (edge, &vertex->out) {
            if ((*edge)->to->index >= known)
                continue;
            size_t *waiting_for = &frontier->waiting_for.items[(*edge)->to->index];
            assert(*waiting_for > 0);
            ++*waiting_for;
        }
    }
}

Vertex *frontier_next(Frontier *frontier)
{
    return frontier->ready.count ? heap_pop(&frontier->ready) : NULL;
}

void frontier_pass(Run *run, Frontier *frontier, const Vertex *vertex)
{
    assert(frontier->waiting_for.count == frontier->graph->vertices.count);
    frontier->passed++;
    FOR_EACH (edge, &vertex->out)
        if (--frontier->waiting_for.items[(*edge)->to->index] == 0)
            heap_push(run, &frontier->ready, (*edge)->to);
}

void frontier_give_back(Run *run, Frontier *frontier, Vertex *vertex)
{
    heap_push(run, &frontier->ready, vertex);
}

bool frontier_is_through(const Frontier *frontier)
{
    return frontier->passed == frontier->graph->vertices.count;
}
