#include "catalog/eval/loader.h"

#include "base/io.h"
#include "base/span.h"
#include "base/suggest.h"
#include "catalog/eval/inventory.h"
#include "catalog/yaml/classes.h"
#include "lang/modules.h"
#include "lang/parser.h"
#include "lang/regex.h"
#include "ruby/ruby.h"
#include "sys/inputs.h"
#include "sys/trust.h"

#include <assert.h>
#include <ctype.h>

typedef struct NodeEntry {
    Blueprint *blueprint;
    Value host; /* A string or a regexp. */
} NodeEntry;

typedef struct Loader {
    YamlClasses *yaml;
    Map files;              /* From a path to the Error that loading it gave, or NULL. */
    Map templates;          /* By path. */
    Map written;            /* The Blueprints of the classes and defined types in manifests. */
    Map classes;            /* The Blueprints that class names were found to mean. */
    Map types, yaml_types;  /* DeclaredTypes. */
    Map yaml_defines;       /* The Blueprints of the types that the hieradata defines. */
    Map functions, aliases; /* Definitions. */
    Map data_types;
    VEC(NodeEntry) nodes;
} Loader;

static const ParamSpec stage_params[] = {{"name", PARAM_STRING, PARAM_NAMEVAR}};
static const TypeSchema stage_schema = {.name = "stage", .params = stage_params, .n_params = 1};

const DeclaredType class_type = {.name = {"Class", 5}, .kind = RESOURCE_CLASS};
const DeclaredType node_type = {.name = {"Node", 4}, .kind = RESOURCE_NODE};
const DeclaredType stage_type = {.name = {"Stage", 5}, .kind = RESOURCE_STAGE, .schema = &stage_schema};

Str loader_plain_name(Run *run, Str name)
{
    return str_lower(run, str_starts_with(name, STR("::")) ? str_skip(name, 2) : name);
}

int loader_read(Run *run, const char *path, const Source **ret_source)
{
    Source *source = NEW(run, Source);

    source->path = path;
    TRY(trust_read_file(run, path, MANIFEST_SIZE_MAX, &source->text));
    *ret_source = source;
    return 0;
}

int loader_template(Run *run, Compiler *compiler, const char *path, const Template **ret_template)
{
    Template *template = map_get(&compiler->loader->templates, str_from(path));

    if (!template) {
        const Source *source;
        template = NEW(run, Template);
        TRY(loader_read(run, path, &source));
        TRY(parse_template(run, source, template));
        map_set(run, &compiler->loader->templates, str_from(path), template);
    }
    *ret_template = template;
    return 0;
}

static Blueprint *blueprint_new(Run *run, const Definition *definition, Str name, Str module)
{
    Blueprint *blueprint = NEW(run, Blueprint);
    *blueprint = (Blueprint){.definition = definition, .name = name, .module = module};
    FOR_EACH (parameter, &definition->parameters)
        map_set(run, &blueprint->parameters, parameter->name, parameter);
    return blueprint;
}

static int refuse_redefinition(Run *run, Str name, const Definition *definition, const Definition *earlier)
{
    return error_set(run, definition->pos, "'%.*s' is already defined at %s", STR_ARG(name),
                     pos_text(run, earlier->pos));
}

/* The title that Puppet gives a node which a regular expression names. */
static Str regexp_node_name(Run *run, Str source)
{
    Buf name = {.run = run};

    for (size_t i = 0; i < source.len; i++) {
        int c = tolower((unsigned char)source.ptr[i]);
        if (isalnum(c) || c == '-' || c == '_' || c == ':' || (c == '.' && name.len > 0))
            buf_add_char(&name, (char)c);
    }
    return str_concat(run, STR("__node_regexp__"), buf_str(&name));
}

static int add_node(Run *run, Loader *loader, const Definition *definition)
{
    FOR_EACH (item, &definition->hosts) {
        Value host = (*item)->value.kind == VALUE_DEFAULT ? value_text("default") : (*item)->value;
        Str name =
            host.kind == VALUE_REGEXP ? regexp_node_name(run, host.string) : str_lower(run, host.string);

        FOR_EACH (earlier, &loader->nodes)
            if (str_equal(earlier->blueprint->name, name))
                return refuse_redefinition(run, name, definition, earlier->blueprint->definition);
        vec_push(run, &loader->nodes, (NodeEntry){blueprint_new(run, definition, name, STR("")), host});
    }
    return 0;
}

static int check_parameters(Run *run, const Definition *definition)
{
    FOR_EACH (parameter, &definition->parameters)
        if (!parameter->default_value && schema_param(&metaparameters, parameter->name))
            return error_set(run, parameter->pos,
                             "'%.*s' is a metaparameter: choose another name, or give a default",
                             STR_ARG(parameter->name));
    return 0;
}

static int add_definition(Run *run, Loader *loader, const Definition *definition, Str module)
{
    Str name = loader_plain_name(run, definition->name);

    if (definition->kind == DEFINITION_NODE)
        return add_node(run, loader, definition);
    if (definition->kind == DEFINITION_CLASS || definition->kind == DEFINITION_DEFINE) {
        const Blueprint *earlier = map_get(&loader->written, name);
        if (earlier)
            return refuse_redefinition(run, name, definition, earlier->definition);
        TRY(check_parameters(run, definition));
        map_set(run, &loader->written, name, blueprint_new(run, definition, name, module));
        return 0;
    }

    Map *table = definition->kind == DEFINITION_FUNCTION ? &loader->functions : &loader->aliases;
    if (map_has(table, name))
        return refuse_redefinition(run, name, definition, map_get(table, name));
    if (definition->kind == DEFINITION_TYPE_ALIAS && datatype_builtin(name))
        return error_set(run, definition->pos, "cannot redefine the built-in type %.*s",
                         STR_ARG(definition->name));
    map_set(run, table, name, definition);
    return 0;
}

int loader_add_manifest(Run *run, Compiler *compiler, const Source *source, const Node **ret_body)
{
    Manifest manifest;

    TRY(parse_manifest(run, source, &manifest));
    FOR_EACH (definition, &manifest.definitions)
        TRY(add_definition(run, compiler->loader, *definition, STR("")));
    *ret_body = manifest.body;
    return 0;
}

static bool is_in_namespace(Str name, Str namespace)
{
    return str_starts_with(name, namespace) &&
           (name.len == namespace.len || str_starts_with(str_skip(name, namespace.len), STR("::")));
}

static int add_module_file(Run *run, Compiler *compiler, Str module, Str namespace, const char *path)
{
    const Source *source;
    Manifest manifest;

    TRY(loader_read(run, path, &source));
    TRY(parse_manifest(run, source, &manifest));
    FOR_EACH (statement, &manifest.body->items) {
        if ((*statement)->kind == NODE_DEFINITION)
            continue;
        error_set(run, (*statement)->pos,
                  "a module's file can hold only definitions: this statement would never run");
        if (!dialect_has(run, DIALECT_LAX_DEFINITIONS))
            return -1;
        compiler_warn(run, compiler, (*statement)->pos, "%s", error_take(run)->message);
    }
    FOR_EACH (item, &manifest.definitions) {
        const Definition *definition = *item;
        if (definition->kind != DEFINITION_NODE &&
            !is_in_namespace(loader_plain_name(run, definition->name), namespace))
            compiler_warn(
                run, compiler, definition->pos,
                "'%.*s' is defined outside the namespace '%.*s' of its file, which Puppet 7 refuses",
                STR_ARG(definition->name), STR_ARG(namespace));
        TRY(add_definition(run, compiler->loader, definition, module));
    }
    return 0;
}

static bool is_plain_name(Str name)
{
    for (size_t i = 0; i < name.len; i++)
        if (!isalnum((unsigned char)name.ptr[i]) &&
            !(name.ptr[i] && str_contains(STR("_:-"), (Str){name.ptr + i, 1})))
            return false;
    return true;
}

/* Once, and only if it exists. */
static int load_file(Run *run, Compiler *compiler, Str module, Str name, Str path)
{
    Map *files = &compiler->loader->files;

    if (!map_has(files, path)) {
        bool failed =
            inputs_exists(run, path.ptr) && add_module_file(run, compiler, module, name, path.ptr) < 0;
        map_set(run, files, path, failed ? error_take(run) : NULL);
    }
    const Error *error = map_get(files, path);
    if (!error)
        return 0;
    run->error = error;
    return -1;
}

/* Loads the file of a module's `folder` that has this name, if there is one. */
static int load_module_file(Run *run, Compiler *compiler, const char *folder, Str name)
{
    Str module_name, rest;

    if (!str_cut(name, STR("::"), &module_name, &rest))
        rest = STR("init");
    const Module *module =
        is_plain_name(name) ? modules_find(run, compiler->site->modules, module_name) : NULL;
    if (!module)
        return 0;

    rest = str_replace(run, rest, STR("::"), STR("/"));
    return load_file(run, compiler, str_from(module->name), name,
                     str_format(run, "%s/%s/%.*s.pp", module->path, folder, STR_ARG(rest)));
}

static int load_environment_file(Run *run, Compiler *compiler, const char *folder, Str name)
{
    const char *file = text_format(run, "%.*s.pp", STR_ARG(str_replace(run, name, STR("::"), STR("/"))));
    const char *path =
        is_plain_name(name) ? modules_environment_file(run, compiler->site->modules, folder, file) : NULL;

    return path ? load_file(run, compiler, STR(""), name, str_from(path)) : 0;
}

/* For a::b::c, Puppet reads init.pp, and then b/c.pp and b.pp until one has defined it. */
static int find_written(Run *run, Compiler *compiler, Str name, DefinitionKind kind,
                        Blueprint **ret_blueprint)
{
    const Map *written = &compiler->loader->written;

    if (!map_has(written, name)) {
        size_t first = str_find(name, STR("::"));
        TRY(load_module_file(run, compiler, "manifests", str_slice(name, 0, first)));
        for (Str file = name; file.len > first && first != STR_NOT_FOUND && !map_has(written, name);
             file = str_slice(file, 0, str_find_last(file, STR("::"))))
            TRY(load_module_file(run, compiler, "manifests", file));
    }

    Blueprint *blueprint = map_get(written, name);
    if (!blueprint || blueprint->definition->kind != kind)
        return 0;
    *ret_blueprint = blueprint;
    return 1;
}

Blueprint *loader_loaded_class(const Compiler *compiler, Str name)
{
    return map_get(&compiler->loader->classes, name);
}

bool loader_has_written(const Compiler *compiler, Str name)
{
    return map_has(&compiler->loader->written, name);
}

/* Fails if the hieradata defines a type of this name, which `owner` has already. */
static int refuse_yaml_type(Run *run, Compiler *compiler, Str name, const char *owner)
{
    SourcePos pos;
    int found = yaml_types_locate(run, compiler->loader->yaml, name, &pos);
    if (found <= 0)
        return found;
    return error_set(run, pos, "'%.*s' cannot name a type, since it is the name of %s", STR_ARG(name), owner);
}

int loader_find_class(Run *run, Compiler *compiler, Str name, Blueprint **ret_class)
{
    Loader *loader = compiler->loader;
    const Node *yaml = NULL;

    name = loader_plain_name(run, name);
    Blueprint *class = map_get(&loader->classes, name);
    if (!class) {
        SPAN(.kind = SPAN_CLASS, .type = STR("Class"), .name = catalog_type_name(run, name),
             .detail = STR("reading"), .class = catalog_type_name(run, name));
        int found = yaml_classes_find(run, loader->yaml, name, &yaml);
        if (found == 0)
            found = find_written(run, compiler, name, DEFINITION_CLASS, &class);
        if (found == 0)
            found = yaml_classes_find_shipped(run, loader->yaml, name, &yaml);
        if (found <= 0)
            return found;
        if (yaml)
            class = blueprint_new(run, yaml->definition, name, STR(""));
        assert(class);
        if (refuse_yaml_type(run, compiler, name, "a class") < 0)
            return error_note(run, class->definition->pos, "the class is defined here");
        map_set(run, &loader->classes, name, class);
    }
    *ret_class = class;
    return 1;
}

/* What manifests define or, by their file names, may define. A fault on the way only costs a suggestion. */
static void consider_written(Run *run, Compiler *compiler, Suggestion *nearest)
{
    StrList names = {0};

    if (inventory_manifest_names(run, compiler->site->modules, nearest->typed, &names) < 0)
        error_take(run);
    FOR_EACH (entry, &compiler->loader->written)
        vec_push(run, &names, entry->key);
    FOR_EACH (name, &names)
        if (!str_equal(*name, nearest->typed))
            suggest_consider(nearest, *name);
}

int loader_need_class(Run *run, Compiler *compiler, Str name, SourcePos pos, Blueprint **ret_class)
{
    int found = loader_find_class(run, compiler, name, ret_class);

    if (found > 0)
        return 0;
    name = loader_plain_name(run, name);
    compiler_lose(run, compiler, name);
    if (found < 0)
        return error_place(run, pos);
    if (loader_has_written(compiler, name) ||
        yaml_types_locate(run, compiler->loader->yaml, name, &(SourcePos){0}) > 0)
        return error_set(run, pos, "'%s' is a defined type, not a class", name.ptr);

    Suggestion nearest = {.typed = name};
    StrList names = {0};
    if (yaml_classes_list(run, compiler->loader->yaml, &names) < 0)
        error_take(run);
    FOR_EACH (known, &names)
        suggest_consider(&nearest, *known);
    consider_written(run, compiler, &nearest);
    return error_set(run, pos, "unknown class '%s'%s", name.ptr, suggest_text(run, &nearest));
}

static int find_yaml_define(Run *run, Compiler *compiler, Str name, Blueprint **ret_define)
{
    Loader *loader = compiler->loader;

    if (!map_has(&loader->yaml_defines, name)) {
        const Node *yaml;
        int found = yaml_types_find(run, loader->yaml, name, &yaml);
        if (found <= 0)
            return found;
        TRY(check_parameters(run, yaml->definition));
        map_set(run, &loader->yaml_defines, name, blueprint_new(run, yaml->definition, name, STR("")));
    }
    *ret_define = map_get(&loader->yaml_defines, name);
    return 1;
}

/* As with classes, the hieradata's come before those of manifests. But a manifest's own types need no data
 * that can be read, and what may be data comes last. */
static int find_define(Run *run, Compiler *compiler, Str name, Blueprint **ret_define)
{
    int in_yaml = yaml_types_locate(run, compiler->loader->yaml, name, &(SourcePos){0});

    if (in_yaml < 0)
        error_take(run);
    /* A class of that name is a clash, which looking for the class reports. */
    if (in_yaml > 0)
        TRY(loader_find_class(run, compiler, name, &(Blueprint *){0}));
    int found = in_yaml > 0 ? 0 : find_written(run, compiler, name, DEFINITION_DEFINE, ret_define);
    return found != 0 || in_yaml < 0 ? found : find_yaml_define(run, compiler, name, ret_define);
}

static int load_type(Run *run, Compiler *compiler, Str name, bool for_yaml, DeclaredType *type)
{
    int found = 0;

    if (for_yaml || !str_contains(name, STR("::")))
        found = compiler->input->find_type(run, compiler->site, name, &type->schema);
    int is_defined = found > 0 && type->schema->yields
                         ? find_written(run, compiler, name, DEFINITION_DEFINE, &type->define)
                         : 0;
    TRY(is_defined);
    if (found < 0 || (found > 0 && !is_defined && (for_yaml || !type->schema->yaml_only)))
        return found;
    *type = (DeclaredType){.name = type->name, .kind = RESOURCE_DEFINED};
    return find_define(run, compiler, name, &type->define);
}

int loader_find_type(Run *run, Compiler *compiler, Str name, bool for_yaml, const DeclaredType **ret_type)
{
    Map *known = for_yaml ? &compiler->loader->yaml_types : &compiler->loader->types;

    name = loader_plain_name(run, name);
    const DeclaredType *type = str_is(name, "stage") ? &stage_type : map_get(known, name);
    if (!type) {
        DeclaredType *loaded = NEW(run, DeclaredType);
        loaded->name = catalog_type_name(run, name);
        int found = is_plain_name(name) ? load_type(run, compiler, name, for_yaml, loaded) : 0;
        if (found <= 0)
            return found;
        map_set(run, known, name, loaded);
        type = loaded;
    }
    *ret_type = type;
    return 1;
}

int loader_refuse_type(Run *run, Compiler *compiler, Str name, SourcePos pos)
{
    Str plain = loader_plain_name(run, name);
    Suggestion nearest = {.typed = plain};

    StrList names = {0};
    if (yaml_types_list(run, compiler->loader->yaml, &names) < 0)
        error_take(run);
    if (loader_has_written(compiler, plain) || yaml_classes_in_site(compiler->loader->yaml, plain))
        return error_set(run, pos, "'%s' is a class, not a resource type", plain.ptr);

    FOR_EACH (known, &compiler->input->type_names)
        suggest_consider(&nearest, *known);
    FOR_EACH (entry, &compiler->loader->aliases)
        suggest_consider(&nearest, entry->key);
    if (inventory_type_names(run, compiler->site->modules, plain, &names) < 0)
        error_take(run);
    FOR_EACH (known, &names)
        suggest_consider(&nearest, *known);
    consider_written(run, compiler, &nearest);

    bool is_capitalised = name.len > 0 && isupper((unsigned char)name.ptr[0]);
    if (is_capitalised && nearest.best.len > 0)
        nearest.best = catalog_type_name(run, nearest.best);
    return error_set(run, pos, "unknown %stype '%.*s'%s", is_capitalised ? "" : "resource ", STR_ARG(name),
                     suggest_text(run, &nearest));
}

int loader_need_type(Run *run, Compiler *compiler, Str name, bool for_yaml, SourcePos pos,
                     const DeclaredType **ret_type)
{
    int found = loader_find_type(run, compiler, name, for_yaml, ret_type);

    if (found == 0)
        return loader_refuse_type(run, compiler, name, pos);
    if (found > 0 && for_yaml && (*ret_type)->schema)
        found =
            refuse_yaml_type(run, compiler, loader_plain_name(run, name), "a built-in type or a module's");
    return found < 0 ? error_place(run, pos) : 0;
}

static int find_definition(Run *run, Compiler *compiler, const Map *table, const char *folder, Str name,
                           const Definition **ret_definition)
{
    if (!map_has(table, name))
        TRY(load_environment_file(run, compiler, folder, name));
    if (!map_has(table, name) && str_contains(name, STR("::")))
        TRY(load_module_file(run, compiler, folder, name));
    if (!map_has(table, name))
        return 0;
    *ret_definition = map_get(table, name);
    return 1;
}

int loader_find_function(Run *run, Compiler *compiler, Str name, const Definition **ret_function)
{
    return find_definition(run, compiler, &compiler->loader->functions, "functions",
                           loader_plain_name(run, name), ret_function);
}

static int load_data_type(Run *run, Compiler *compiler, Str name)
{
    Loader *loader = compiler->loader;
    const Definition *definition = NULL;
    const DeclaredType *declared;

    TRY(find_definition(run, compiler, &loader->aliases, "types", name, &definition));
    if (definition) {
        DataType *alias = datatype_alias_new(run, definition->name);
        map_set(run, &loader->data_types, name, alias);
        if (datatype_alias_define(run, alias, definition->body, &compiler->resolver) == 0)
            return 0;
        map_set(run, &loader->data_types, name, NULL);
        return error_place(run, definition->pos);
    }

    /* A reference may also name a step of a type that only YAML has. */
    int found = str_is(name, "node") ? 1 : loader_find_type(run, compiler, name, true, &declared);
    if (found > 0)
        map_set(run, &loader->data_types, name, datatype_resource(run, name));
    return found;
}

static int find_data_type(Run *run, void *context, Str name, const DataType **ret_type)
{
    Compiler *compiler = context;

    name = loader_plain_name(run, name);
    if (!map_get(&compiler->loader->data_types, name))
        TRY(load_data_type(run, compiler, name));
    const DataType *type = map_get(&compiler->loader->data_types, name);
    if (type)
        *ret_type = type;
    return type != NULL;
}

static Blueprint *node_named_exactly(const Loader *loader, Str name)
{
    FOR_EACH (entry, &loader->nodes)
        if (str_equal(entry->blueprint->name, name))
            return entry->blueprint;
    return NULL;
}

int loader_find_node(Run *run, Compiler *compiler, Blueprint **ret_node, const Array **ret_groups)
{
    const Loader *loader = compiler->loader;
    Str host;

    if (loader->nodes.count == 0)
        return 0;
    SourcePos first = loader->nodes.items[0].blueprint->definition->pos;
    TRY(site_certname(run, compiler->site, &host));
    host = str_lower(run, host);

    Blueprint *node = node_named_exactly(loader, host);
    FOR_EACH (entry, &loader->nodes) {
        RegexMatch match;
        if (node || entry->host.kind != VALUE_REGEXP)
            continue;
        int matched = regex_matches(run, entry->host.string, host, &match);
        if (matched < 0)
            return error_place(run, entry->blueprint->definition->pos);
        if (matched) {
            node = entry->blueprint;
            *ret_groups = match.groups;
        }
    }
    if (!node && !(node = node_named_exactly(loader, STR("default"))))
        return error_set(run, first, "no node definition matches '%s', and there is no default one",
                         host.ptr);
    *ret_node = node;
    return 1;
}

void loader_open(Run *run, Compiler *compiler)
{
    compiler->loader = NEW(run, Loader);
    compiler->loader->yaml = yaml_classes_open(run, compiler->site, compiler->input);
    compiler->resolver = (TypeResolver){.find = find_data_type, .context = compiler};
    ruby_use_types(compiler->site->ruby, &compiler->resolver);
}
