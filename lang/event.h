// lang/event.h: one event as Dogwood defines it. It borrows everything that it points to.
#pragma once

#include "lang/value.h"

struct dw_entities;

struct dw_event {
    uint64_t id;  // The host's name for it, which explanations give back.
    int64_t time; // In the host's ticks.
    struct dw_uid action;
    struct dw_str kind;
    struct dw_value principal, resource; // Entities, or null.
    struct dw_value context;             // The record that `context.…` reads.
    struct dw_value logged;              // The record that predicates read.
    const struct dw_entities *entities;  // Or NULL.
};
