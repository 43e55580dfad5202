#include "engine/engine.h"
#include "engine/vm/operations.h"

void *dw_vm_allocate(struct dw_vm *vm, size_t count, size_t size)
{
    vm->scratch_used = true;
    void *memory = dw_arena_array(&vm->scratch, count, size);
    if (!memory)
        vm->error = DW_MEMORY_ERROR;
    return memory;
}

bool dw_vm_fail(struct dw_vm *vm, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *message = dw_arena_vprintf(&vm->scratch, format, args);
    va_end(args);
    vm->scratch_used = true;
    vm->error = message ? message : DW_MEMORY_ERROR;
    return false;
}

bool dw_vm_fail_type(struct dw_vm *vm, const char *expected, struct dw_value found)
{
    return dw_vm_fail(vm, "type error: expected %s, got %s", expected, dw_kind_name(found.kind));
}

bool dw_vm_fail_about(struct dw_vm *vm, const char *before, struct dw_value value,
                      const char *after)
{
    dw_autobuf struct dw_buf text = { 0 };
    dw_value_print(&text, value);
    return dw_vm_fail(vm, "%s%s%s", before, dw_buf_text(&text), after);
}

bool dw_vm_fail_missing(struct dw_vm *vm, struct dw_value owner, const char *what,
                        struct dw_str name)
{
    dw_autobuf struct dw_buf text = { 0 };
    if (owner.kind == DW_ENTITY)
        dw_value_print(&text, owner);
    else
        dw_buf_add_text(&text, "the record");
    dw_buf_printf(&text, " does not have the %s ", what);
    dw_string_print(&text, name);
    return dw_vm_fail(vm, "%s", text.failed ? DW_MEMORY_ERROR : dw_buf_text(&text));
}
