/* The run is played through once, on the catalog's graph, in which each vertex is an event. The start of a
 * YAML class or step also waits for its turn. When all that is left waits in a circle, one turn on the circle
 * is given up. Every `require` that is added points at something that has ended by then, so they all agree
 * with one order.
 *
 * A resource that several classes share is played by a stand-in in each, which is a step like any other. The
 * resource comes after the start of each stand-in, and before its end. Of those waits for a start, one that
 * is on a circle is given up first: that stand-in is late, and its class finds the resource applied. */
#include "catalog/order/yaml_steps.h"
#include "catalog/eval/compiler.h"
#include "catalog/order/cycles.h"
#include "catalog/shared.h"

typedef struct Event Event;
typedef VEC(Event *) EventList;

/* A YAML class, or an instance of a YAML type, on its way through the run. */
typedef struct Sequence {
    Resource *class;
    ResourceList includes;
    size_t next_include; /* Those before it have ended, or are not waited for. */
    ResourceList steps;
    size_t next_step;   /* Those before it have ended, or are postponed. */
    EventList due;      /* Postponed steps whose wait is over, in their order. */
    size_t next_due;    /* Those before it have started. */
    ResourceList ended; /* Steps, in the order of their ends. */
    size_t implied;     /* Those before it are required by one that is after it. */
} Sequence;

struct Event {
    Resource *resource;
    const Vertex *vertex;
    size_t waiting; /* How many of the events that it must follow have not happened. */
    bool happened;
    bool postponed;               /* Of a step's start: it must wait for a later step. */
    Sequence *as_class, *as_step; /* Set in the start of a YAML class, and of a step. */
    size_t steps_ended;           /* Of a step's start: how many of its class had ended then. */
    Resource *shared;             /* Of a stand-in's start: what it stands for. */
    bool is_late;                 /* Of the same. */
    Event *blocker;
    size_t visit;
    VEC(Sequence *) watchers; /* Of an end: the classes that include its resource. */
};

typedef struct Play {
    Graph graph;
    Event *events;       /* By the index of the vertex. */
    ResourceList cast;   /* The catalog's resources and then the stand-ins, each at its index. */
    ResourceList shared; /* What each of those stands for. */
    size_t visit;
    VEC(Sequence *) awake; /* Those that may be able to move. */
} Play;

static Event *event_of(const Play *play, const Vertex *vertex)
{
    return &play->events[vertex->index];
}

static Event *start_of(const Play *play, const Resource *resource)
{
    return event_of(play, graph_span(&play->graph, resource).start);
}

static Event *end_of(const Play *play, const Resource *resource)
{
    return event_of(play, graph_span(&play->graph, resource).end);
}

static bool is_in_catalog(const Play *play, const Resource *resource)
{
    return graph_span(&play->graph, resource).start != NULL;
}

static bool has_steps(const Resource *resource)
{
    const Blueprint *blueprint = resource->declaration->blueprint;
    return blueprint && blueprint->definition->from_yaml;
}

/* What a manifest's class includes is not contained in it, so it is waited for by name. */
static void gather_includes(Run *run, Play *play, Sequence *sequence)
{
    ResourceList includers = {0};

    start_of(play, sequence->class)->visit = ++play->visit;
    FOR_EACH (step, &sequence->steps)
        start_of(play, *step)->visit = play->visit;

    vec_push(run, &includers, sequence->class);
    for (size_t next = 0; next < includers.count; next++) {
        const Resource *includer = includers.items[next];
        FOR_EACH (included, &includer->includes) {
            if (!is_in_catalog(play, *included) || start_of(play, *included)->visit == play->visit)
                continue;
            start_of(play, *included)->visit = play->visit;
            vec_push(run, &sequence->includes, *included);
            vec_push(run, &end_of(play, *included)->watchers, sequence);
            if (!has_steps(*included))
                vec_push(run, &includers, *included);
        }
    }
}

/* The class's steps, with a new stand-in in the place of each that is shared. */
static ResourceList cast_steps(Run *run, Play *play, Resource *class)
{
    ResourceList steps = {0};

    FOR_EACH (declared, &class->declaration->steps) {
        Resource *step = *declared, *shared = shared_resource_of(step);
        if (shared) {
            step = NEW(run, Resource);
            *step = (Resource){.type = shared->type,
                               .title = shared->title,
                               .kind = RESOURCE_DEFINED,
                               .index = play->cast.count};
            vec_push(run, &step->containers, class);
            vec_push(run, &play->cast, step);
            vec_push(run, &play->shared, shared);
            vec_push(run, &shared->late_containers, class);
        }
        vec_push(run, &steps, step);
    }
    return steps;
}

static void add_sequence(Run *run, Play *play, Resource *class, const ResourceList *steps)
{
    Sequence *sequence = NEW(run, Sequence);

    sequence->class = class;
    start_of(play, class)->as_class = sequence;
    FOR_EACH (step, steps) {
        if (!is_in_catalog(play, *step))
            continue;
        start_of(play, *step)->as_step = sequence;
        vec_push(run, &sequence->steps, *step);
    }
    gather_includes(run, play, sequence);
    vec_push(run, &play->awake, sequence);
}

static bool waits_for_turn(const Event *event)
{
    return event->as_class || event->as_step;
}

static void make_due(Run *run, EventList *due, Event *step)
{
    vec_push(run, due, step);
    for (size_t i = due->count - 1; i > 0 && !due->items[i - 1]->happened && due->items[i - 1] > step; i--) {
        due->items[i] = due->items[i - 1];
        due->items[i - 1] = step;
    }
}

static void wake(Run *run, Play *play, Event *start)
{
    if (start->postponed && start->waiting == 0) {
        start->postponed = false;
        make_due(run, &start->as_step->due, start);
    }
    if (start->as_class)
        vec_push(run, &play->awake, start->as_class);
    if (start->as_step)
        vec_push(run, &play->awake, start->as_step);
}

/* The edges by which an event that has happened lets others wait less. A junction happens with the last event
 * before it. */
static EdgeList pass_junctions(Run *run, Play *play, const Event *event)
{
    EdgeList passed = {0};

    if (play->graph.junctions.count == 0)
        return event->vertex->out;
    FOR_EACH (edge, &event->vertex->out) {
        Event *next = event_of(play, (*edge)->to);
        if (next->vertex->role == VERTEX_JUNCTION && !(next->happened = --next->waiting == 0))
            continue;
        vec_push(run, &passed, *edge);
    }
    return graph_unfold_edges(run, passed);
}

/* Lets the event happen, and all that then waits for nothing. */
static void happen(Run *run, Play *play, Event *first)
{
    EventList ready = {0};

    first->happened = true;
    vec_push(run, &ready, first);
    while (ready.count > 0) {
        Event *event = ready.items[--ready.count], *start = start_of(play, event->resource);

        if (event->vertex->role != VERTEX_START && start->as_step) {
            vec_push(run, &start->as_step->ended, event->resource);
            if (!start->is_late)
                start->as_step->implied = MAX_OF(start->as_step->implied, start->steps_ended);
            wake(run, play, start);
        }
        FOR_EACH (watcher, &event->watchers)
            wake(run, play, start_of(play, (*watcher)->class));
        EdgeList onward = pass_junctions(run, play, event);
        FOR_EACH (edge, &onward) {
            Event *next = event_of(play, (*edge)->to);
            if (--next->waiting > 0)
                continue;
            wake(run, play, next);
            if (!waits_for_turn(next)) {
                next->happened = true;
                vec_push(run, &ready, next);
            }
        }
    }
}

static void require(Run *run, Array *required, const Resource *other)
{
    vec_push(run, required, value_reference(run, other->type, other->title));
}

/* Requires it if it has ended, and otherwise those of its contents that have. */
static void require_ended(Run *run, Play *play, Array *required, const Resource *included)
{
    EventList ends = {0};

    vec_push(run, &ends, end_of(play, included));
    while (ends.count > 0) {
        Event *end = ends.items[--ends.count];
        if (end->visit == play->visit || end->vertex->role == VERTEX_START)
            continue;
        end->visit = play->visit;
        if (end->happened)
            require(run, required, end->resource);
        else if (end->vertex->role == VERTEX_END)
            FOR_EACH (edge, &end->vertex->in)
                vec_push(run, &ends, event_of(play, (*edge)->from));
    }
}

static void require_ended_steps(Run *run, Array *required, const Sequence *sequence)
{
    for (size_t i = sequence->implied; i < sequence->ended.count; i++)
        require(run, required, sequence->ended.items[i]);
}

static void add_implied(Run *run, Resource *resource, const Array *implied)
{
    if (implied->count == 0)
        return;
    const Attribute *written = resource_attribute(resource, "require");
    /* The list is copied once, and then grows with each class that shares the resource. */
    Array *required =
        (Array *)(resource->implied_requires ? written->value.array
                                             : value_flatten(run, written ? written->value : UNDEF));

    FOR_EACH (reference, implied)
        vec_push(run, required, *reference);
    resource->implied_requires += implied->count;
    resource_set(run, resource, STR("require"), value_array(required),
                 written ? written->pos : resource->pos);
}

static void start(Run *run, Play *play, Event *event)
{
    Array *required = NEW(run, Array);

    play->visit++;
    if (event->as_class)
        FOR_EACH (included, &event->as_class->includes)
            require_ended(run, play, required, *included);
    if (event->as_step) {
        event->steps_ended = event->as_step->ended.count;
        require_ended_steps(run, required, event->as_step);
    }
    if (!event->is_late)
        add_implied(run, event->shared ? event->shared : event->resource, required);
    happen(run, play, event);
}

/* The first in the list, from *next on, that has not ended; or NULL. */
static Resource *first_unended(const Play *play, const ResourceList *list, size_t *next)
{
    while (*next < list->count && end_of(play, list->items[*next])->happened)
        ++*next;
    return *next < list->count ? list->items[*next] : NULL;
}

static Resource *awaited_include(const Play *play, const Event *event)
{
    Sequence *sequence = event->as_class;
    return sequence ? first_unended(play, &sequence->includes, &sequence->next_include) : NULL;
}

static bool try_start(Run *run, Play *play, const Resource *resource)
{
    Event *event = start_of(play, resource);

    if (event->happened || event->waiting > 0 || awaited_include(play, event))
        return false;
    start(run, play, event);
    return true;
}

static bool advance(Run *run, Play *play, Sequence *sequence)
{
    const EventList *due = &sequence->due;

    if (!start_of(play, sequence->class)->as_step && try_start(run, play, sequence->class))
        return true;
    while (sequence->next_due < due->count && due->items[sequence->next_due]->happened)
        sequence->next_due++;
    for (size_t i = sequence->next_due; i < due->count; i++)
        if (try_start(run, play, due->items[i]->resource))
            return true;

    const Resource *step = first_unended(play, &sequence->steps, &sequence->next_step);
    return step && try_start(run, play, step);
}

/* One of the events that keep this one from happening. */
static Event *find_blocker(Run *run, const Play *play, const Event *event)
{
    EdgeList in = graph_unfold_edges(run, event->vertex->in);
    FOR_EACH (edge, &in)
        if (!event_of(play, (*edge)->from)->happened)
            return event_of(play, (*edge)->from);

    const Resource *included = awaited_include(play, event);
    return end_of(play, included ? included : event->as_step->steps.items[event->as_step->next_step]);
}

/* Which wait on a circle to give up: that for an included class rather than for a step, and of two classes
 * that include each other, the wait of the one that came later. */
static bool yields_before(const Play *play, const Event *event, const Event *other)
{
    if (event->waiting > 0 || !other)
        return event->waiting == 0;
    bool for_include = awaited_include(play, event), other_for_include = awaited_include(play, other);
    return for_include != other_for_include ? for_include : event > other;
}

/* A circle of explicit relationships is reported when the run is prepared. Here it is only cut, anywhere but
 * between a resource's own start and end. */
static void cut_circle(Run *run, Play *play, Event *event)
{
    if (event->vertex->role == VERTEX_END && event->blocker == start_of(play, event->resource))
        event = event->blocker;
    graph_remove_edge(graph_find_edge(event->blocker->vertex, event->vertex));
    wake(run, play, event);
    if (--event->waiting == 0 && !waits_for_turn(event))
        happen(run, play, event);
}

/* How little is lost if a shared resource does not wait for this start of a stand-in: 2 if its turn has come
 * in another class, 1 if that may still come, or else 0. */
static int dispensability(const Play *play, const Event *stand_in)
{
    int most = 0;

    FOR_EACH (edge, &start_of(play, stand_in->shared)->vertex->in) {
        const Event *other = event_of(play, (*edge)->from);
        if (other != stand_in && other->shared == stand_in->shared)
            most = MAX_OF(most, other->happened ? 2 : 1);
    }
    return most;
}

/* Of the stand-ins on the circle that their resources wait for, the best one to be late; or NULL. */
static Event *choose_late(const Play *play, const Event *circle)
{
    Event *chosen = NULL;
    const Event *member = circle;

    do {
        Event *stand_in = member->blocker;
        if (stand_in->shared == member->resource) {
            int lead = chosen ? dispensability(play, stand_in) - dispensability(play, chosen) : 1;
            chosen = lead > 0 || (lead == 0 && stand_in > chosen) ? stand_in : chosen;
        }
        member = member->blocker;
    } while (member != circle);
    return chosen;
}

/* The resource still waits for the steps of that class that have ended by now. */
static Event *make_late(Run *run, Play *play, Event *stand_in)
{
    Event *shared = start_of(play, stand_in->shared);
    Array *required = NEW(run, Array);

    stand_in->is_late = true;
    require_ended_steps(run, required, stand_in->as_step);
    add_implied(run, stand_in->shared, required);
    cut_circle(run, play, shared);
    return shared;
}

/* Follows what the event waits for to a circle, and breaks that. Gives an event that was on it. */
static Event *break_circle(Run *run, Play *play, Event *event)
{
    Event *yielding = NULL;

    for (play->visit++; event->visit != play->visit; event = event->blocker) {
        event->visit = play->visit;
        event->blocker = find_blocker(run, play, event);
    }
    Event *member = event;
    do {
        if (yields_before(play, member, yielding))
            yielding = member;
        member = member->blocker;
    } while (member != event);

    Event *late = choose_late(play, event);
    if (late && (!yielding || dispensability(play, late) > 0))
        return make_late(run, play, late);
    if (!yielding) {
        cut_circle(run, play, event);
        return event;
    }
    if (awaited_include(play, yielding)) {
        yielding->as_class->next_include++;
    } else {
        Event *step = start_of(play, yielding->as_step->steps.items[yielding->as_step->next_step++]);
        step->postponed = !step->happened;
        wake(run, play, step);
    }
    wake(run, play, yielding);
    return yielding;
}

static void advance_all(Run *run, Play *play)
{
    while (play->awake.count > 0) {
        Sequence *sequence = play->awake.items[--play->awake.count];
        if (advance(run, play, sequence))
            vec_push(run, &play->awake, sequence);
    }
}

static void make_graph(Run *run, Play *play, const Catalog *catalog)
{
    /* A reference to something that stayed virtual is reported when the run is prepared. */
    ErrorList passed_over = {0};
    FOR_EACH (resource, &play->cast)
        graph_add_resource(run, &play->graph, *resource);
    FOR_EACH (resource, &play->cast)
        graph_connect(run, &play->graph, catalog, *resource, &passed_over);
    Resource **stand_ins = play->cast.items + catalog->resources.count;
    for (size_t i = 0; i < play->shared.count; i++) {
        Span around = graph_span(&play->graph, stand_ins[i]),
             shared = graph_span(&play->graph, play->shared.items[i]);
        graph_add_edge(run, &play->graph, (Edge){.from = around.start, .to = shared.start});
        graph_add_edge(run, &play->graph, (Edge){.from = shared.end, .to = around.end});
    }
}

static void lay_out_events(Run *run, Play *play, const Catalog *catalog)
{
    Resource **stand_ins = play->cast.items + catalog->resources.count;

    make_graph(run, play, catalog);
    /* A circle is cut between two events, which a junction does not allow. */
    if (play->graph.junctions.count && cycles_exist(run, &play->graph)) {
        play->graph = (Graph){.is_unfolded = true};
        make_graph(run, play, catalog);
    }
    play->events = NEW_ARRAY(run, Event, play->graph.vertices.count);
    FOR_EACH (vertex, &play->graph.vertices)
        *event_of(play, *vertex) = (Event){.resource = play->cast.items[(*vertex)->resource->index],
                                           .vertex = *vertex,
                                           .waiting = (*vertex)->in.count};
    for (size_t i = 0; i < play->shared.count; i++)
        start_of(play, stand_ins[i])->shared = play->shared.items[i];
}

/* In the play a shared resource waits for its stand-ins, and for none of its containers. In the run it waits
 * for the containers of those that were not late. */
static void note_late_containers(Run *run, const Play *play)
{
    FOR_EACH (shared, &play->shared)
        (*shared)->late_containers = (ResourceList){0};
    for (const Event *event = play->events; event < play->events + play->graph.vertices.count; event++)
        if (event->is_late)
            vec_push(run, &event->shared->late_containers, event->resource->containers.items[0]);
}

void yaml_steps_chain(Run *run, Catalog *catalog)
{
    ResourceList classes = {0};

    FOR_EACH (resource, &catalog->resources)
        if (has_steps(*resource))
            vec_push(run, &classes, *resource);
    if (classes.count == 0)
        return;

    Play play = {0};
    ResourceList *steps = NEW_ARRAY(run, ResourceList, classes.count);
    FOR_EACH (resource, &catalog->resources)
        vec_push(run, &play.cast, *resource);
    for (size_t i = 0; i < classes.count; i++)
        steps[i] = cast_steps(run, &play, classes.items[i]);
    lay_out_events(run, &play, catalog);
    for (size_t i = 0; i < classes.count; i++)
        add_sequence(run, &play, classes.items[i], &steps[i]);

    for (Event *event = play.events; event < play.events + play.graph.vertices.count; event++)
        if (!event->happened && event->waiting == 0 && !waits_for_turn(event))
            happen(run, &play, event);
    advance_all(run, &play);
    for (Event *event = play.events; event < play.events + play.graph.vertices.count; event++) {
        /* The next circle is most often beside the last. */
        for (Event *stuck = event; !event->happened;) {
            stuck = break_circle(run, &play, stuck->happened ? event : stuck);
            advance_all(run, &play);
        }
    }
    note_late_containers(run, &play);
}
