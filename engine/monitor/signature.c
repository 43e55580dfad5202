// Spells out a planned node with its variables renamed in order of appearance.
#include "engine/monitor/plan.h"
#include "lang/bytecode/packed.h"

struct signer {
    struct dw_buf *out;
    uint8_t names[DW_SLOTS_MAX]; // From 1; 0 until the variable appears.
    uint8_t name_count;
};

static void sign_number(struct signer *signer, size_t number)
{
    if (number < UINT8_MAX) {
        dw_buf_add_char(signer->out, (char)number);
        return;
    }
    dw_buf_add_char(signer->out, (char)UINT8_MAX);
    dw_pack_append(signer->out, dw_long((int64_t)number));
}

static void sign_slot(struct signer *signer, unsigned slot)
{
    if (!signer->names[slot])
        signer->names[slot] = ++signer->name_count;
    sign_number(signer, signer->names[slot]);
}

static void sign_strings(struct signer *signer, const struct dw_str *items, size_t count)
{
    sign_number(signer, count);
    for (size_t i = 0; i < count; i++)
        dw_pack_append(signer->out, dw_string(items[i]));
}

static void sign_patterns(struct signer *signer, const struct dw_pattern *patterns, size_t count)
{
    sign_number(signer, count);
    for (size_t i = 0; i < count; i++)
        sign_strings(signer, patterns[i].pieces, patterns[i].count);
}

static void sign_access(struct signer *signer, const struct dw_access *access)
{
    sign_number(signer, access ? 1U + access->kind : 0);
    if (!access)
        return;
    sign_number(signer, access->key_count);
    sign_number(signer, access->column_count);
    for (size_t i = 0; i < access->column_count; i++)
        sign_slot(signer, access->columns[i]);
    sign_access(signer, access->next_break);
}

static void sign_details(struct signer *signer, const struct dw_node *node)
{
    if (dw_node_is_past(node))
        sign_number(signer, (size_t)node->window);
    if (node->kind == DW_NODE_VARIABLE || node->kind == DW_NODE_TP || node->kind == DW_NODE_SUM)
        sign_slot(signer, node->slot);
    if (node->kind == DW_NODE_COMPARE || node->kind == DW_NODE_ARITHMETIC)
        sign_number(signer, node->op);
    if (node->kind == DW_NODE_CONSTANT)
        dw_buf_add_str(signer->out, node->packed);
    if (node->kind == DW_NODE_PREDICATE) {
        dw_pack_append(signer->out, dw_entity(&node->event_type->action));
        dw_pack_append(signer->out, dw_string(node->event_type->kind));
    }
    if (node->kind == DW_NODE_FIELD) {
        sign_strings(signer, node->argument->field.items, node->argument->field.count);
        sign_patterns(signer, node->argument->like, node->argument->like_count);
        sign_patterns(signer, node->argument->except, node->argument->except_count);
    }
    if (dw_node_is_binder(node)) {
        dw_slots binds = node->binds;
        for (unsigned slot = 0; binds != 0; slot++, binds >>= 1) {
            if (binds & 1)
                sign_slot(signer, slot);
        }
        sign_number(signer, 0);
    }
}

static void sign(struct signer *signer, const struct dw_node *node)
{
    sign_number(signer, node->kind);
    sign_details(signer, node);
    sign_number(signer, node->child_count);
    for (size_t i = 0; i < node->child_count; i++)
        sign(signer, node->children[i]);
    sign_access(signer, node->access);
}

void dw_node_sign(struct dw_buf *out, const struct dw_node *node)
{
    sign(&(struct signer){ .out = out }, node);
}
