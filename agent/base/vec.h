/* Growable arrays in a run's arena. Zeroed is empty. Growing moves the items. */
#pragma once

#include "base/macro.h"

#define VEC(Type)                                                                                            \
    struct {                                                                                                 \
        Type *items;                                                                                         \
        size_t count, capacity;                                                                              \
    }

#define vec_push(run, vec, ...)                                                                              \
    do {                                                                                                     \
        __typeof__(*(vec)->items) pushed_ = (__VA_ARGS__);                                                   \
        (vec)->items = vec_make_room((run), (vec)->items, (vec)->count, &(vec)->capacity, sizeof pushed_);   \
        (vec)->items[(vec)->count++] = pushed_;                                                              \
    } while (0)

/* `item` points at each element in turn. `vec` is evaluated once, and the loop's body must not grow it. */
#define FOR_EACH(item, vec)                                                                                  \
    for (__typeof__(*(vec)->items) *item##_end_, *item = ({                                                  \
             __auto_type visited_ = (vec);                                                                   \
             item##_end_ = visited_->items ? visited_->items + visited_->count : NULL;                       \
             visited_->items;                                                                                \
         });                                                                                                 \
         item != item##_end_; item++)

/* The items, moved if need be so that one more fits. */
__attribute__((returns_nonnull)) void *vec_make_room(Run *run, void *items, size_t count, size_t *capacity,
                                                     size_t size);
