// The operators that read entity data.
#include "engine/vm/field.h"
#include "engine/vm/operations.h"

// A request asks about the same few entities again and again, so the latest are remembered.
const struct dw_entity_data *dw_vm_entity(struct dw_vm *vm, const struct dw_uid *uid)
{
    for (size_t i = 0; i < vm->lookup_count && i < DW_COUNT(vm->lookups); i++) {
        if (vm->lookups[i].uid == uid)
            return vm->lookups[i].data;
    }
    const struct dw_entity_data *data = dw_entities_find(vm->entities, uid);
    if (!data && vm->actions && (!vm->entities || vm->entities->actions != vm->actions))
        data = dw_entities_find(vm->actions, uid);
    vm->lookups[vm->lookup_count++ % DW_COUNT(vm->lookups)] = (struct dw_vm_lookup){ uid, data };
    return data;
}

struct dw_value dw_vm_ancestors(struct dw_vm *vm, const struct dw_uid *uid)
{
    const struct dw_entity_data *data = dw_vm_entity(vm, uid);
    return data ? data->ancestors : (struct dw_value){ 0 };
}

static bool fail_unknown(struct dw_vm *vm, struct dw_value entity)
{
    return dw_vm_fail_about(vm, "entity ", entity, " does not exist");
}

bool dw_vm_attribute(struct dw_vm *vm, struct dw_value *values, struct dw_str name)
{
    struct dw_value owner = values[0], record = owner;
    if (owner.kind == DW_ENTITY) {
        const struct dw_entity_data *data = dw_vm_entity(vm, owner.uid);
        if (!data)
            return fail_unknown(vm, owner);
        record = data->attributes;
    } else if (owner.kind != DW_RECORD) {
        return dw_vm_fail_type(vm, "record or entity", owner);
    }
    values[0] = dw_field_of(record, name);
    return values[0].kind != DW_NULL || dw_vm_fail_missing(vm, owner, "attribute", name);
}

bool dw_vm_has(struct dw_vm *vm, struct dw_value *values, const struct dw_names *path)
{
    struct dw_value value = values[0];
    for (size_t i = 0; i < path->count; i++) {
        if (value.kind == DW_ENTITY) {
            const struct dw_entity_data *data = dw_vm_entity(vm, value.uid);
            value = data ? data->attributes : (struct dw_value){ 0 };
        } else if (value.kind != DW_RECORD) {
            return dw_vm_fail_type(vm, "record or entity", value);
        }
        value = dw_field_of(value, path->items[i]);
        if (value.kind == DW_NULL)
            break;
    }
    values[0] = dw_bool(value.kind != DW_NULL);
    return true;
}

static bool is_in(struct dw_vm *vm, const struct dw_uid *member, struct dw_value group)
{
    enum { SMALL_SET = 16 };
    if (dw_same_uid(member, group.uid))
        return true;
    struct dw_value ancestors = dw_vm_ancestors(vm, member);
    if (ancestors.len > SMALL_SET)
        return dw_set_contains(ancestors, group);
    for (size_t i = 0; i < ancestors.len; i++) {
        if (dw_same_uid(ancestors.items[i].uid, group.uid))
            return true;
    }
    return false;
}

bool dw_vm_in(struct dw_vm *vm, struct dw_value *values)
{
    struct dw_value member = values[0], groups = values[1];
    if (!dw_vm_expect(vm, member, DW_ENTITY))
        return false;
    if (groups.kind == DW_ENTITY) {
        values[0] = dw_bool(is_in(vm, member.uid, groups));
        return true;
    }
    if (groups.kind != DW_SET)
        return dw_vm_fail_type(vm, "entity or Set of entities", groups);
    // A set is sorted by kind first, so its ends show whether it holds only entities.
    if (groups.len > 0 && (!dw_vm_expect(vm, groups.items[0], DW_ENTITY) ||
                           !dw_vm_expect(vm, groups.items[groups.len - 1], DW_ENTITY)))
        return false;
    bool found = false;
    for (size_t i = 0; !found && i < groups.len; i++)
        found = is_in(vm, member.uid, groups.items[i]);
    values[0] = dw_bool(found);
    return true;
}

bool dw_vm_tag(struct dw_vm *vm, struct dw_value *values, enum dw_function function)
{
    struct dw_value owner = values[0];
    struct dw_str name = dw_value_str(values[1]);
    const struct dw_entity_data *data = dw_vm_entity(vm, owner.uid);
    struct dw_value tag = data ? dw_field_of(data->tags, name) : (struct dw_value){ 0 };
    if (function == DW_FN_HAS_TAG) {
        values[0] = dw_bool(tag.kind != DW_NULL);
        return true;
    }
    if (!data)
        return fail_unknown(vm, owner);
    values[0] = tag;
    return tag.kind != DW_NULL || dw_vm_fail_missing(vm, owner, "tag", name);
}
