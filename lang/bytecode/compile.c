// Compiles each rule to a list of requirements: its scope, then its clauses' conjuncts.
#include "lang/bytecode/compiler.h"
#include "lang/types/schema.h"

struct rule_parts {
    struct dw_arena *arena;
    struct dw_conjunct *items;
    size_t count;
};

static void require(struct rule_parts *parts, const struct dw_expr *expr, bool wanted)
{
    if (!expr)
        return;
    if (expr->kind == DW_EXPR_NOT) {
        require(parts, expr->operands[0], !wanted);
    } else if (expr->kind == (wanted ? DW_EXPR_AND : DW_EXPR_OR)) {
        for (size_t i = 0; i < expr->operand_count; i++)
            require(parts, expr->operands[i], wanted);
    } else {
        struct dw_conjunct *conjunct = DW_PUSH(parts->arena, parts->items, parts->count);
        if (conjunct)
            *conjunct = (struct dw_conjunct){ .expr = expr, .wanted = wanted };
    }
}

// The scope is compiled as the expressions that it stands for. These builders pass NULL on.
static struct dw_expr *new_expr(struct dw_arena *arena, struct dw_expr model)
{
    struct dw_expr *expr = DW_NEW(arena, struct dw_expr);
    if (expr)
        *expr = model;
    return expr;
}

static struct dw_expr *with_operand(struct dw_arena *arena, struct dw_expr *expr,
                                    struct dw_expr *operand)
{
    struct dw_expr **slot =
        expr && operand ? DW_PUSH(arena, expr->operands, expr->operand_count) : NULL;
    if (!slot)
        return NULL;
    *slot = operand;
    return expr;
}

static struct dw_expr *new_pair(struct dw_arena *arena, struct dw_expr model, struct dw_expr *left,
                                struct dw_expr *right)
{
    return with_operand(arena, with_operand(arena, new_expr(arena, model), left), right);
}

static struct dw_expr *new_entity(struct dw_arena *arena, const struct dw_uid *uid)
{
    return new_expr(arena, (struct dw_expr){ .kind = DW_EXPR_LITERAL, .value = dw_entity(uid) });
}

static struct dw_expr *new_uid_set(struct dw_arena *arena, const struct dw_scope *scope)
{
    struct dw_expr *set = new_expr(arena, (struct dw_expr){ .kind = DW_EXPR_SET });
    for (size_t i = 0; i < scope->uid_count; i++)
        set = with_operand(arena, set, new_entity(arena, &scope->uids[i]));
    return set;
}

// A schema fixes the action groups, so `action in` needs no hierarchy at run time. NULL for a group
// so large that listing it in every rule would cost more than it saves.
static struct dw_expr *new_action_set(struct dw_arena *arena, const struct dw_scope *scope,
                                      const struct dw_schema *schema)
{
    enum { MOST_MEMBERS = 4 };
    struct dw_expr *set = new_uid_set(arena, scope);
    for (size_t i = 0; set && i < schema->action_count; i++) {
        const struct dw_schema_action *action = &schema->actions[i];
        bool member = false;
        for (size_t j = 0; !member && action->ancestors.len > 0 && j < scope->uid_count; j++)
            member = dw_set_contains(action->ancestors, dw_entity(&scope->uids[j]));
        if (member && set->operand_count == scope->uid_count + MOST_MEMBERS)
            return NULL;
        if (member)
            set = with_operand(arena, set, new_entity(arena, &action->uid));
    }
    return set;
}

static void require_scope(struct rule_parts *parts, const struct dw_scope *scope,
                          enum dw_variable variable, const struct dw_schema *schema)
{
    struct dw_arena *arena = parts->arena;
    if (scope->kind == DW_SCOPE_ANY && scope->type.len == 0)
        return;
    struct dw_expr *subject =
        new_expr(arena, (struct dw_expr){ .kind = DW_EXPR_VARIABLE, .variable = variable });
    if (scope->type.len > 0) {
        struct dw_expr is = { .kind = DW_EXPR_IS, .name = scope->type };
        require(parts, with_operand(arena, new_expr(arena, is), subject), true);
    }
    bool is_group = scope->kind == DW_SCOPE_IN && variable == DW_VAR_ACTION && schema;
    struct dw_expr *actions = is_group ? new_action_set(arena, scope, schema) : NULL;
    if (actions) {
        struct dw_expr contains = { .kind = DW_EXPR_CALL, .function = DW_FN_CONTAINS };
        require(parts, new_pair(arena, contains, actions, subject), true);
    } else if (scope->kind != DW_SCOPE_ANY) {
        struct dw_expr test = { .kind = DW_EXPR_BINARY,
                                .op = scope->kind == DW_SCOPE_EQ ? DW_EQ : DW_IN };
        struct dw_expr *target =
            scope->uid_count == 1 ? new_entity(arena, scope->uids) : new_uid_set(arena, scope);
        require(parts, new_pair(arena, test, subject, target), true);
    }
}

static void compile_rule(struct dw_compiler *compiler, struct dw_arena *arena,
                         const struct dw_rule *rule, struct dw_rule_code *out)
{
    const struct dw_schema *schema = compiler->program->policy->schema;
    struct rule_parts parts = { .arena = arena };
    require_scope(&parts, &rule->action, DW_VAR_ACTION, schema);
    require_scope(&parts, &rule->principal, DW_VAR_PRINCIPAL, schema);
    require_scope(&parts, &rule->resource, DW_VAR_RESOURCE, schema);
    for (size_t i = 0; i < rule->clause_count; i++)
        require(&parts, rule->clauses[i].condition, !rule->clauses[i].unless);

    out->chunk.start = dw_compiler_here(compiler);
    for (size_t i = 0; i < parts.count; i++) {
        dw_emit_expr(compiler, parts.items[i].expr);
        dw_emit(compiler, DW_OP_REQUIRE, parts.items[i].wanted);
        parts.items[i].end = dw_compiler_here(compiler);
    }
    dw_emit(compiler, DW_OP_ACCEPT, 0);
    out->chunk.end = dw_compiler_here(compiler);
    dw_find_guards(compiler, parts.items, parts.count, out);
}

static bool compile(struct dw_compiler *compiler, struct dw_error *err)
{
    struct dw_program *program = compiler->program;
    const struct dw_policy *policy = program->policy;
    program->leaf_count = policy->leaf_count;
    program->provider_count = policy->provider_call_count;
    program->rule_count = policy->rule_count;
    program->rules = DW_NEW_ARRAY(&program->arena, struct dw_rule_code, policy->rule_count);

    dw_autoarena struct dw_arena arena = { 0 };
    for (size_t i = 0; program->rules && !arena.failed && i < policy->rule_count; i++) {
        dw_arena_reset(&arena);
        if (!policy->rules[i].is_template)
            compile_rule(compiler, &arena, &policy->rules[i], &program->rules[i]);
    }
    program->code_count = dw_compiler_here(compiler);
    program->code = (void *)dw_arena_copy(&program->arena, dw_buf_str(&compiler->code));
    if (arena.failed || program->arena.failed || compiler->scratch.failed || compiler->code.failed)
        return dw_fail_memory(err);
    if (compiler->too_large)
        return dw_fail(err, 0, "the policy needs more than %d instructions", DW_OPERAND_MAX);
    if (compiler->unexpanded)
        return dw_fail(err, 0, "the policy still has a macro call");
    return dw_program_verify(program, err);
}

struct dw_program *dw_program_compile(const struct dw_policy *policy, struct dw_error *err)
{
    struct dw_program *program = calloc(1, sizeof(*program));
    if (!program) {
        (void)dw_fail_memory(err);
        return NULL;
    }
    program->policy = policy;
    struct dw_compiler compiler = { .program = program };
    bool compiled = compile(&compiler, err);
    dw_arena_free(&compiler.scratch);
    dw_buf_free(&compiler.code);
    dw_buf_free(&compiler.key);
    if (!compiled)
        dw_program_free(dw_steal(&program));
    return program;
}

void dw_program_free(struct dw_program *program)
{
    if (program)
        dw_arena_free(&program->arena);
    free(program);
}
