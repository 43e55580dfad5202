// engine/vm/operations.h: Cedar's operators, apart from the loop that dispatches to them.
//
// Each takes its operands from the stack at `values` and leaves its result in `values[0]`.
#pragma once

#include "engine/vm/vm.h"
#include "lang/types/schema.h"

// These set the VM's error and return false.
bool dw_vm_fail(struct dw_vm *vm, const char *format, ...) DW_PRINTF(2, 3) __attribute__((cold));
bool dw_vm_fail_type(struct dw_vm *vm, const char *expected, struct dw_value found)
    __attribute__((cold));
// The message is `before`, the value as source text, and `after`.
bool dw_vm_fail_about(struct dw_vm *vm, const char *before, struct dw_value value,
                      const char *after) __attribute__((cold));
// `what` is "attribute" or "tag".
bool dw_vm_fail_missing(struct dw_vm *vm, struct dw_value owner, const char *what,
                        struct dw_str name) __attribute__((cold));

static inline bool dw_vm_expect(struct dw_vm *vm, struct dw_value value, enum dw_kind kind)
{
    return value.kind == kind || dw_vm_fail_type(vm, dw_kind_name(kind), value);
}

// Lasts until the next request. NULL after setting the error.
void *dw_vm_allocate(struct dw_vm *vm, size_t count, size_t size);

// NULL if the request's store lacks it.
const struct dw_entity_data *dw_vm_entity(struct dw_vm *vm, const struct dw_uid *uid);

bool dw_vm_attribute(struct dw_vm *vm, struct dw_value *values, struct dw_str name);
bool dw_vm_has(struct dw_vm *vm, struct dw_value *values, const struct dw_names *path);
bool dw_vm_in(struct dw_vm *vm, struct dw_value *values);
bool dw_vm_tag(struct dw_vm *vm, struct dw_value *values, enum dw_function function);
bool dw_vm_call(struct dw_vm *vm, struct dw_value *values, enum dw_function function);
