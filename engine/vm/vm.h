// engine/vm/vm.h: runs verified bytecode on one request, with Cedar's semantics.
#pragma once

#include "lang/bytecode/program.h"
#include "lang/data/entities.h"
#include "lang/event.h"

struct dw_vm {
    const struct dw_program *program;
    struct dw_value *stack;            // Room for the program's `stack_size`.
    const struct dw_entities *actions; // The schema's, or NULL.
    const struct dw_value *provided;   // By provider call, or NULL.
    // Gives a temporal block's value, or returns why it has none.
    const char *(*leaf)(void *context, size_t leaf, bool *value);
    void *context;

    // All of this belongs to the current request.
    struct dw_arena scratch;
    bool scratch_used;
    const struct dw_entities *entities;
    struct dw_value variables[4];
    struct dw_vm_lookup {
        const struct dw_uid *uid;
        const struct dw_entity_data *data;
    } lookups[4];
    size_t lookup_count;
    const char *error; // Why the last run failed.
};

// Ends the values and messages of the request before, and borrows `request`.
void dw_vm_begin(struct dw_vm *vm, const struct dw_event *request);

// Runs from `start` until the code returns. False after setting `error`.
DW_MUST_CHECK bool dw_vm_run(struct dw_vm *vm, uint32_t start, struct dw_value *out);

// A set of entities, or null.
struct dw_value dw_vm_ancestors(struct dw_vm *vm, const struct dw_uid *uid);
