/* The queries of collectors: what they match, and which resources are worth asking. */
#pragma once

#include "catalog/eval/scope.h"

/* NULL matches everything. */
typedef struct Query Query;

/* Evaluates its values. */
int query_read(Run *run, Scope *scope, const Node *node, const Query **ret_query);
/* 1, 0 or -1. */
int query_matches(Run *run, const Query *query, const Resource *resource);

/* The resources of one type, by what they have. It holds for as long as nothing is evaluated. */
typedef struct QueryIndex {
    const ResourceList *resources;
    Map attributes; /* Of AttributeIndexes. */
} QueryIndex;

typedef VEC(size_t) PositionList;

/* The positions of some of its resources, rising, among which are all that match. False if that is all. */
bool query_narrow(Run *run, QueryIndex *index, const Query *query, PositionList *ret_positions);
/* After the attributes or the own tags of the resource at this position have changed. */
void query_index_update(Run *run, QueryIndex *index, size_t position);
