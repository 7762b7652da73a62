#include "apply/prepare.h"
#include "apply/profiles.h"
#include "catalog/order/graph.h"
#include "types/params.h"

typedef struct Member {
    Vertex *start, *end; /* One vertex, for a step. */
    const Resource *generator;
    ResourceList generated;
    bool faulty;
} Member;

typedef struct Ordering {
    Run *run;
    Host *host;
    Graph *graph;
    VEC(Member) members; /* By the resource's index. */
    ErrorList *faults;
    bool thorough; /* Find every fault, and lint. */
} Ordering;

static const char *const relation_names[] = {
    [RELATION_REQUIRE] = "require",
    [RELATION_BEFORE] = "before",
    [RELATION_SUBSCRIBE] = "subscribe",
    [RELATION_NOTIFY] = "notify",
};

static Member *member_of(Ordering *ordering, const Resource *resource)
{
    while (ordering->members.count <= resource->index)
        vec_push(ordering->run, &ordering->members, (Member){0});
    return &ordering->members.items[resource->index];
}

/* Takes the result of a check of this resource. Fails if the ordering is to stop there. */
static int judge(Ordering *ordering, const Resource *resource, int result)
{
    Run *run = ordering->run;
    if (result >= 0)
        return 0;
    member_of(ordering, resource)->faulty = true;
    error_wrap(run, resource->pos, "%s", resource_label(run, resource));
    if (!ordering->thorough)
        return -1;
    vec_push(run, ordering->faults, error_take(run));
    return 0;
}

static int validate(Ordering *ordering, const Resource *resource)
{
    Run *run = ordering->run;
    const ResourceType *type = resource_type(resource);
    FOR_EACH (attribute, &resource->attributes)
        TRY(judge(ordering, resource, params_validate_attribute(run, resource, attribute)));
    TRY(judge(ordering, resource, params_validate_presence(run, resource)));
    bool well_typed = !member_of(ordering, resource)->faulty;
    if (type->validate && well_typed)
        TRY(judge(ordering, resource, type->validate(run, ordering->host, resource)));
    if (type->lint && ordering->thorough && well_typed)
        TRY(judge(ordering, resource, type->lint(run, ordering->host, resource)));
    return 0;
}

static void adopt(Ordering *ordering, const Resource *generator, Resource *resource)
{
    Run *run = ordering->run;
    member_of(ordering, resource)->generator = generator;
    Member *parent = member_of(ordering, generator);
    vec_push(run, &parent->generated, resource);

    resource->containers = generator->containers;
    resource->from_yaml = generator->from_yaml;
    resource->was_virtual = generator->was_virtual;
    resource->sandbox = generator->sandbox;
    if (!resource->pos.source)
        resource->pos = generator->pos;
    FOR_EACH (tag, &generator->tags)
        tags_add(run, &resource->tags, *tag);
    const Attribute *noop = resource_attribute(generator, "noop");
    if (noop)
        resource_set(run, resource, noop->name, noop->value, noop->pos);
}

/* Takes the resources from `first` on, and then those that they generate. */
static int validate_and_generate(Ordering *ordering, size_t first)
{
    const ResourceList *resources = &ordering->host->catalog->resources;
    size_t end = resources->count;
    for (size_t i = first; i < end; i++)
        if (resources->items[i]->kind == RESOURCE_PLAIN)
            TRY(validate(ordering, resources->items[i]));

    for (size_t i = first; i < end; i++) {
        Resource *resource = resources->items[i];
        const ResourceType *type = resource_type(resource);
        if (member_of(ordering, resource)->faulty || resource->kind != RESOURCE_PLAIN || !type->generate)
            continue;
        size_t known = resources->count;
        TRY(judge(ordering, resource, type->generate(ordering->run, ordering->host, resource)));
        for (; known < resources->count; known++)
            adopt(ordering, resource, resources->items[known]);
    }
    if (resources->count == end)
        return 0;
    TRY(run_check_stack(ordering->run, resources->items[end]->pos));
    return validate_and_generate(ordering, end);
}

/* What a resource generates ranks right behind it. */
static void add_vertices(Ordering *ordering, const Resource *resource)
{
    Member *member = member_of(ordering, resource);
    bool is_step = resource->kind == RESOURCE_PLAIN;
    member->start =
        graph_add_vertex(ordering->run, ordering->graph, resource, is_step ? VERTEX_STEP : VERTEX_START);
    member->end =
        is_step ? member->start : graph_add_vertex(ordering->run, ordering->graph, resource, VERTEX_END);
    FOR_EACH (generated, &member->generated)
        add_vertices(ordering, *generated);
}

static void add_containment(Ordering *ordering, const Resource *resource)
{
    const Member *member = member_of(ordering, resource);
    FOR_EACH (container, &resource->containers) {
        const Member *outer = member_of(ordering, *container);
        graph_add_edge(ordering->run, outer->start, member->start, true);
        graph_add_edge(ordering->run, member->end, outer->end, true);
    }
    if (member->start != member->end)
        graph_add_edge(ordering->run, member->start, member->end, false);
}

/* The edge that a relation stands for, not yet in the graph. */
static Edge edge_of(Ordering *ordering, const Resource *resource, Relation relation)
{
    bool follows = relation.kind == RELATION_REQUIRE || relation.kind == RELATION_SUBSCRIBE;
    return (Edge){
        .from = member_of(ordering, follows ? relation.other : resource)->end,
        .to = member_of(ordering, follows ? resource : relation.other)->start,
        .refreshes = relation.kind == RELATION_SUBSCRIBE || relation.kind == RELATION_NOTIFY,
    };
}

static int add_explicit_relations(Ordering *ordering, const Resource *resource, RelationKind kind)
{
    Run *run = ordering->run;
    const Attribute *attribute = resource_attribute(resource, relation_names[kind]);
    if (!attribute)
        return 0;
    const Array *references = value_flatten(run, attribute->value);
    FOR_EACH (reference, references) {
        Resource *other = NULL;
        if (reference->kind != VALUE_UNDEF)
            TRY(judge(ordering, resource,
                      catalog_resolve(run, ordering->host->catalog, *reference, attribute->pos, &other)));
        if (other) {
            Edge edge = edge_of(ordering, resource, (Relation){kind, other});
            graph_add_edge(run, edge.from, edge.to, edge.refreshes);
        }
    }
    return 0;
}

/* Generated resources come after their generator, and stand with it between its neighbours. */
static void share_relations(Ordering *ordering, const Member *generator)
{
    Run *run = ordering->run;
    Vertex *origin = generator->start;
    EdgeList in = origin->in, out = origin->out;
    FOR_EACH (generated, &generator->generated) {
        Vertex *vertex = member_of(ordering, *generated)->start;
        FOR_EACH (edge, &in)
            if ((*edge)->refreshes && (*edge)->from->role != VERTEX_START && (*edge)->from != vertex)
                graph_add_edge(run, (*edge)->from, vertex, true);
        FOR_EACH (edge, &out)
            if ((*edge)->to->role != VERTEX_END &&
                member_of(ordering, (*edge)->to->resource)->generator != origin->resource)
                graph_add_edge(run, vertex, (*edge)->to, (*edge)->refreshes);
        if (!graph_has_edge(vertex, origin))
            graph_add_edge(run, origin, vertex, false);
    }
}

static int add_automatic_relations(Ordering *ordering, const Resource *resource)
{
    const ResourceType *type = resource_type(resource);
    RelationList relations = {0};
    if (resource->kind != RESOURCE_PLAIN || !type->relate || member_of(ordering, resource)->faulty)
        return 0;
    TRY(judge(ordering, resource, type->relate(ordering->run, ordering->host, resource, &relations)));
    FOR_EACH (relation, &relations) {
        Edge edge = edge_of(ordering, resource, *relation);
        if (relation->other == resource || graph_has_edge(edge.to, edge.from))
            continue;
        /* The order in which YAML steps are written is as explicit as a relationship. */
        graph_add_edge(ordering->run, edge.from, edge.to, edge.refreshes)->yields =
            resource->from_yaml || relation->other->from_yaml;
    }
    return 0;
}

static int add_edges(Ordering *ordering)
{
    const ResourceList *resources = &ordering->host->catalog->resources;
    FOR_EACH (resource, resources) {
        add_containment(ordering, *resource);
        for (size_t kind = 0; kind < COUNT_OF(relation_names); kind++)
            TRY(add_explicit_relations(ordering, *resource, (RelationKind)kind));
    }
    FOR_EACH (member, &ordering->members)
        share_relations(ordering, member);
    FOR_EACH (resource, resources)
        TRY(add_automatic_relations(ordering, *resource));
    return 0;
}

int prepare_catalog(Run *run, Host *host, ErrorList *errors, Graph **ret_graph)
{
    ErrorList cycles = {0};
    Ordering ordering = {run, host, NEW(run, Graph), .faults = errors ? errors : &cycles, .thorough = errors};
    TRY(validate_and_generate(&ordering, 0));
    FOR_EACH (resource, &host->catalog->resources) {
        TRY(judge(&ordering, *resource, profiles_check(run, host, *resource)));
        if (!member_of(&ordering, *resource)->generator)
            add_vertices(&ordering, *resource);
    }
    TRY(add_edges(&ordering));

    graph_sort(run, ordering.graph, ordering.faults);
    if (cycles.count) {
        run->error = cycles.items[0];
        return -1;
    }
    *ret_graph = ordering.graph;
    return 0;
}
