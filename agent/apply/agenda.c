#include "apply/agenda.h"
#include "apply/profiles.h"
#include "base/buf.h"
#include "base/span.h"
#include "catalog/order/cycles.h"
#include "catalog/postponed.h"
#include "catalog/registration.h"
#include "types/deputy.h"
#include "types/module/providers.h"
#include "types/params.h"
#include "types/schedule.h"

typedef struct Member {
    const Resource *generator;
    ResourceList generated;
    const char *path;    /* Once it was asked for. */
    const char *sandbox; /* The profile of a step. */
    bool faulty, expanded, generates_ahead;
} Member;

typedef struct Preparation {
    Run *run;
    Agenda *agenda;
    Host *host;
    ErrorList *faults; /* If set: find every fault, and lint. */
} Preparation;

static Member *member_of(Run *run, Agenda *agenda, const Resource *resource)
{
    while (agenda->members.count <= resource->index)
        vec_push(run, &agenda->members, NEW(run, Member));
    return agenda->members.items[resource->index];
}

static Member *member(const Preparation *preparation, const Resource *resource)
{
    return member_of(preparation->run, preparation->agenda, resource);
}

/* Takes the result of a check of this resource. Fails if the preparation is to stop there. */
static int judge(Preparation *preparation, const Resource *resource, int result)
{
    Run *run = preparation->run;
    arena_safe_point(run);
    if (result >= 0)
        return 0;
    member(preparation, resource)->faulty = true;
    error_wrap(run, resource->pos, "%s", resource_label(run, resource));
    if (!preparation->faults)
        return -1;
    vec_push(run, preparation->faults, error_take(run));
    return 0;
}

/* What names a step, orders it or makes others is needed before the first step. */
static int check_postponed(Run *run, const Catalog *catalog, const Resource *resource,
                           const Attribute *attribute)
{
    const ResourceType *type = resource_type(resource);
    const ParamSpec *spec = schema_param(resource->schema, attribute->name);
    if (!spec || spec->flags & PARAM_REFUSED)
        return params_validate_attribute(run, resource, attribute);
    bool names_it = spec->flags & PARAM_NAMEVAR && !resource->schema->names_may_repeat;
    if (names_it || spec->flags & (PARAM_QUALIFIES | PARAM_EARLY) || str_is(attribute->name, "provider") ||
        schema_param(&metaparameters, attribute->name) || (type->generate && !type->generates_while_waiting))
        return postponed_is_registered(run, catalog, attribute)
                   ? error_set(
                         run, attribute->pos,
                         "'%s' must be known before the first step, so it cannot use a registered value",
                         spec->name)
                   : postponed_refuse(run, attribute->pos, spec->name);
    return 0;
}

/* Another step goes by its contributors whatever becomes of them. */
static int check_condition(Run *run, Host *host, const Resource *resource)
{
    const ResourceType *type = resource_type(resource);
    ResourceList others = type->contributors && host->catalog->compiler
                              ? type->contributors(run, host, resource)
                              : (ResourceList){0};
    FOR_EACH (other, &others)
        if (*other != resource && (*other)->condition.value.kind != VALUE_UNDEF &&
            !value_identical((*other)->condition.value, resource->condition.value))
            return error_set(run, (*other)->condition.pos,
                             "%s is a part of it, so its 'when' cannot read a registered value",
                             resource_label(run, *other));
    return 0;
}

static int validate(Preparation *preparation, const Resource *resource)
{
    Run *run = preparation->run;
    const ResourceType *type = resource_type(resource);
    FOR_EACH (attribute, &resource->attributes)
        TRY(judge(preparation, resource, params_validate_attribute(run, resource, attribute)));
    FOR_EACH (attribute, &resource->postponed)
        TRY(judge(preparation, resource,
                  check_postponed(run, preparation->host->catalog, resource, attribute)));
    if (!resource->waits || type->renew || resource->uses.count)
        TRY(judge(preparation, resource, params_validate_presence(run, resource)));
    if (resource->waits && !type->renew && !type->validates_while_waiting)
        return 0;
    bool well_typed = !member(preparation, resource)->faulty;
    if (type->validate && well_typed)
        TRY(judge(preparation, resource, type->validate(run, preparation->host, resource)));
    if (type->lint && preparation->faults && well_typed)
        TRY(judge(preparation, resource, type->lint(run, preparation->host, resource)));
    return 0;
}

static void adopt(Preparation *preparation, const Resource *generator, Resource *resource)
{
    Run *run = preparation->run;
    member(preparation, resource)->generator = generator;
    Member *parent = member(preparation, generator);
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
    if (noop && (param_boolean(generator, "noop", false) || !param_is_set(resource, "noop")))
        resource_set(run, resource, noop->name, noop->value, noop->pos);
    const Attribute *schedule = resource_attribute(generator, "schedule");
    if (schedule && !param_is_set(resource, "schedule"))
        resource_set(run, resource, schedule->name, schedule->value, schedule->pos);
}

/* Takes the resources from `first` on, and then those that they generate. */
static int validate_and_generate(Preparation *preparation, size_t first)
{
    const ResourceList *resources = &preparation->host->catalog->resources;
    size_t end = resources->count;
    for (size_t i = first; i < end; i++)
        if (resources->items[i]->kind == RESOURCE_PLAIN)
            TRY(judge(preparation, resources->items[i],
                      module_provider_choose(preparation->run, preparation->host, resources->items[i])));
    for (size_t i = first; i < end; i++)
        if (resources->items[i]->kind == RESOURCE_PLAIN && !member(preparation, resources->items[i])->faulty)
            TRY(validate(preparation, resources->items[i]));

    for (size_t i = first; i < end; i++) {
        Resource *resource = resources->items[i];
        const ResourceType *type = resource_type(resource);
        if (member(preparation, resource)->faulty || resource->kind != RESOURCE_PLAIN || !type->generate)
            continue;
        size_t known = resources->count;
        TRY(judge(preparation, resource, type->generate(preparation->run, preparation->host, resource)));
        member(preparation, resource)->generates_ahead =
            type->generates_ahead && type->generates_ahead(preparation->run, preparation->host, resource);
        for (; known < resources->count; known++)
            adopt(preparation, resource, resources->items[known]);
    }
    if (resources->count == end)
        return 0;
    TRY(run_check_stack(preparation->run, resources->items[end]->pos));
    return validate_and_generate(preparation, end);
}

/* What a step generates in its turn is due with it. A period of its own would start a little later, and so
 * might not be over when the generator's is. */
static bool is_due_with(Run *run, const Resource *resource, const Resource *generator)
{
    return generator &&
           str_equal(param_str(run, resource, "schedule"), param_str(run, generator, "schedule"));
}

static int prepare_schedules(Preparation *preparation, size_t first, const Resource *under_way)
{
    const ResourceList *resources = &preparation->host->catalog->resources;
    for (size_t i = first; i < resources->count; i++) {
        const Resource *resource = resources->items[i];
        if (resource->kind == RESOURCE_PLAIN && !member(preparation, resource)->faulty &&
            !is_due_with(preparation->run, resource, under_way))
            TRY(judge(preparation, resource,
                      schedule_prepare(preparation->run, preparation->host, resource)));
    }
    return 0;
}

/* What a resource generates ranks right next to it. */
static void add_vertices(Preparation *preparation, const Resource *resource)
{
    const Member *generator = member(preparation, resource);
    if (!generator->generates_ahead)
        graph_add_resource(preparation->run, &preparation->agenda->graph, resource);
    FOR_EACH (generated, &generator->generated)
        add_vertices(preparation, *generated);
    if (generator->generates_ahead)
        graph_add_resource(preparation->run, &preparation->agenda->graph, resource);
}

static int add_explicit_relations(Preparation *preparation, const Resource *resource)
{
    ErrorList faults = {0};
    graph_connect(preparation->run, &preparation->agenda->graph, preparation->host->catalog, resource,
                  &faults);
    FOR_EACH (fault, &faults) {
        preparation->run->error = *fault;
        TRY(judge(preparation, resource, -1));
    }
    return 0;
}

/* Generated resources come after their generator, or ahead of it, and stand with it between its neighbours.
 * That gives way to what a module says of a resource that it generates. */
static void share_relations(Preparation *preparation, const Resource *generator)
{
    Run *run = preparation->run;
    Graph *graph = &preparation->agenda->graph;
    if (member(preparation, generator)->generated.count == 0)
        return;
    Vertex *origin = graph_span(graph, generator).start;
    EdgeList in = graph_unfold_edges(run, origin->in), out = graph_unfold_edges(run, origin->out);
    bool ahead = member(preparation, generator)->generates_ahead;
    FOR_EACH (generated, &member(preparation, generator)->generated) {
        Vertex *vertex = graph_span(graph, *generated).start;
        FOR_EACH (edge, &in)
            if (((*edge)->refreshes || ahead) && (*edge)->from->role != VERTEX_START &&
                member(preparation, (*edge)->from->resource)->generator != generator)
                graph_add_edge(run, graph,
                               (Edge){.from = (*edge)->from,
                                      .to = vertex,
                                      .refreshes = (*edge)->refreshes,
                                      .yields = true});
        FOR_EACH (edge, &out)
            if ((*edge)->to->role != VERTEX_END &&
                member(preparation, (*edge)->to->resource)->generator != generator)
                graph_add_edge(
                    run, graph,
                    (Edge){
                        .from = vertex, .to = (*edge)->to, .refreshes = (*edge)->refreshes, .yields = true});
        Edge own = ahead ? (Edge){.from = vertex, .to = origin} : (Edge){.from = origin, .to = vertex};
        if (!graph_has_edge(own.to, own.from))
            graph_add_edge(run, graph, own);
    }
}

static int add_automatic_relations(Preparation *preparation, const Resource *resource)
{
    const ResourceType *type = resource_type(resource);
    RelationList relations = {0};
    if (resource->kind != RESOURCE_PLAIN || !type->relate || member(preparation, resource)->faulty)
        return 0;
    TRY(judge(preparation, resource,
              type->relate(preparation->run, preparation->host, resource, &relations)));
    FOR_EACH (relation, &relations) {
        Edge edge = graph_edge_for(&preparation->agenda->graph, resource, relation->kind, relation->other);
        /* The order in which YAML steps are written is as explicit as a relationship. */
        edge.yields = relation->yields || resource->from_yaml || relation->other->from_yaml;
        if (relation->other != resource && !graph_has_edge(edge.to, edge.from))
            graph_add_edge(preparation->run, &preparation->agenda->graph, edge);
    }
    return 0;
}

/* The compile has put each step after what it uses itself. */
static int order_after_uses(Preparation *preparation, const Resource *resource)
{
    Run *run = preparation->run;
    Graph *graph = &preparation->agenda->graph;
    if (resource->kind != RESOURCE_PLAIN || member(preparation, resource)->faulty)
        return 0;
    RegistrationList uses = agenda_uses(run, preparation->agenda, resource);
    for (size_t i = resource->uses.count; i < uses.count; i++)
        if (uses.items[i]->step)
            graph_add_edge(run, graph,
                           graph_edge_for(graph, resource, RELATION_REQUIRE, uses.items[i]->step));
    return judge(preparation, resource, check_condition(run, preparation->host, resource));
}

static int add_edges(Preparation *preparation)
{
    const ResourceList *resources = &preparation->host->catalog->resources;
    FOR_EACH (resource, resources)
        TRY(add_explicit_relations(preparation, *resource));
    FOR_EACH (resource, resources)
        TRY(order_after_uses(preparation, *resource));
    FOR_EACH (resource, resources)
        share_relations(preparation, *resource);
    FOR_EACH (resource, resources)
        TRY(add_automatic_relations(preparation, *resource));
    return 0;
}

int agenda_make(Run *run, Host *host, ErrorList *errors, Agenda **ret_agenda)
{
    SPAN_OF_PHASE(PHASE_VALIDATE);
    Agenda *agenda = NEW(run, Agenda);
    agenda->host = host;
    agenda->shapes = shapes_of(run, host->catalog);
    Preparation preparation = {.run = run, .agenda = agenda, .host = host, .faults = errors};
    TRY(deputies_give_way(run, host));
    TRY(validate_and_generate(&preparation, 0));
    TRY(prepare_schedules(&preparation, 0, NULL));
    const char **profiles = profiles_choose(run, host);
    FOR_EACH (resource, &host->catalog->resources) {
        TRY(judge(&preparation, *resource, profiles_check(run, host, *resource)));
        member(&preparation, *resource)->sandbox = profiles[(*resource)->index];
        if (!member(&preparation, *resource)->generator)
            add_vertices(&preparation, *resource);
    }
    TRY(add_edges(&preparation));

    ErrorList cycles = {0};
    cycles_resolve(run, &agenda->graph, errors ? errors : &cycles);
    if (cycles.count) {
        run->error = cycles.items[0];
        return -1;
    }
    *ret_agenda = agenda;
    return 0;
}

static ResourceList waiting_for(Run *run, Host *host, const Resource *resource)
{
    const ResourceType *type = resource_type(resource);
    ResourceList waiting = {0};
    if (resource->waits)
        vec_push(run, &waiting, host->catalog->resources.items[resource->index]);
    if (!host->catalog->compiler || !type->contributors)
        return waiting;
    ResourceList contributors = type->contributors(run, host, resource);
    FOR_EACH (other, &contributors)
        if ((*other)->waits)
            vec_push(run, &waiting, *other);
    return waiting;
}

bool agenda_waits(Run *run, Agenda *agenda, const Resource *resource)
{
    return waiting_for(run, agenda->host, resource).count > 0 || agenda_uses(run, agenda, resource).count > 0;
}

static void add_uses(Run *run, RegistrationList *uses, RegistrationList more)
{
    FOR_EACH (used, &more)
        vec_push(run, uses, *used);
}

RegistrationList agenda_uses(Run *run, Agenda *agenda, const Resource *resource)
{
    const ResourceType *type = resource_type(resource);
    RegistrationList uses = {0};
    if (!agenda->host->catalog->compiler)
        return uses;
    add_uses(run, &uses, resource->uses);
    ResourceList contributors =
        type->contributors ? type->contributors(run, agenda->host, resource) : (ResourceList){0};
    FOR_EACH (other, &contributors)
        add_uses(run, &uses, (*other)->uses);
    const Resource *generator = agenda_generator(run, agenda, resource);
    if (generator)
        add_uses(run, &uses, agenda_uses(run, agenda, generator));
    return uses;
}

int agenda_validate_again(Run *run, Agenda *agenda, const Resource *resource)
{
    Host *host = agenda->host;
    const ResourceType *type = resource_type(resource);
    FOR_EACH (attribute, &resource->attributes)
        TRY(params_validate_attribute(run, resource, attribute));
    TRY(params_validate_presence(run, resource));
    if (type->renew)
        TRY(type->renew(run, host, resource));
    return type->validate ? type->validate(run, host, resource) : 0;
}

int agenda_call_postponed(Run *run, Agenda *agenda, const Resource *resource)
{
    ResourceList waiting = waiting_for(run, agenda->host, resource);
    FOR_EACH (each, &waiting) {
        Resource *one = *each;
        one->waits = false;
        if (postponed_call(run, agenda->host->catalog, one) == 0 &&
            agenda_validate_again(run, agenda, one) == 0)
            continue;
        /* So that no other step goes by it. */
        one->waits = true;
        return one == resource ? -1 : error_wrap(run, one->pos, "%s", resource_label(run, one));
    }
    return 0;
}

/* What it names may have been taken already, or may wait for its generator. */
static int refuse_relationships(Run *run, const Resource *resource)
{
    for (size_t kind = 0; kind < COUNT_OF(relationship_kinds); kind++)
        if (resource_attribute(resource, relationship_kinds[kind].attribute))
            return error_unsupported(run, NO_POS,
                                     "'%s' is not supported on a resource that is generated during the run",
                                     relationship_kinds[kind].attribute);
    return 0;
}

static void insert_generated(Preparation *preparation, const Resource *generator,
                             const ResourceList *generated)
{
    Graph *graph = &preparation->agenda->graph;
    graph_insert_behind(preparation->run, graph, graph_span(graph, generator).start, generated);
    FOR_EACH (resource, generated) {
        member(preparation, *resource)->sandbox = member(preparation, generator)->sandbox;
        insert_generated(preparation, *resource, &member(preparation, *resource)->generated);
    }
}

int agenda_expand(Run *run, Agenda *agenda, Step *step)
{
    Preparation preparation = {.run = run, .agenda = agenda, .host = agenda->host};
    const ResourceType *type = resource_type(step->resource);
    if (!type->expand || member(&preparation, step->resource)->expanded)
        return 0;
    const ResourceList *resources = &agenda->host->catalog->resources;
    size_t first = resources->count;
    TRY(type->expand(run, step));

    ResourceList generated = {0};
    for (size_t i = first; i < resources->count; i++) {
        adopt(&preparation, step->resource, resources->items[i]);
        vec_push(run, &generated, resources->items[i]);
    }
    TRY(validate_and_generate(&preparation, first));
    TRY(prepare_schedules(&preparation, first, step->resource));
    for (size_t i = first; i < resources->count; i++)
        TRY(judge(&preparation, resources->items[i], refuse_relationships(run, resources->items[i])));
    insert_generated(&preparation, step->resource, &generated);
    member(&preparation, step->resource)->expanded = true;
    return 0;
}

const Resource *agenda_generator(Run *run, Agenda *agenda, const Resource *resource)
{
    return member_of(run, agenda, resource)->generator;
}

const char *agenda_path(Run *run, Agenda *agenda, const Resource *resource)
{
    Member *known = member_of(run, agenda, resource);
    if (known->path)
        return known->path;
    Buf path = {.run = run};
    if (resource->containers.count)
        buf_add_text(&path, agenda_path(run, agenda, resource->containers.items[0]));
    buf_add_char(&path, '/');
    if (resource->kind == RESOURCE_CLASS)
        buf_add(&path, catalog_type_name(run, resource->title));
    else
        buf_add_text(&path, resource_label(run, resource));
    return known->path = buf_str(&path).ptr;
}

Step agenda_new_step(Run *run, Agenda *agenda, const Resource *resource, bool dry_run)
{
    return (Step){.host = agenda->host,
                  .resource = resource,
                  .noop = dry_run || param_boolean(resource, "noop", false),
                  .sandbox = member_of(run, agenda, resource)->sandbox,
                  .path = agenda_path(run, agenda, resource)};
}
