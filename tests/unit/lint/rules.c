#include "tests/unit/lint/rules.h"

#include <ctype.h>

#include "tests/unit/unit.h"

static size_t word_length(const char *text)
{
    size_t len = 0;
    while (isalnum((unsigned char)text[len]) || text[len] == '_' ||
           (text[len] == ':' && isalpha((unsigned char)text[len + 1]) && text[len - 1] != ':'))
        len++;
    return len;
}

static void expand(struct dw_buf *out, const char *at)
{
    bool in_scope = false;
    for (; *at; at++) {
        size_t len = strchr("@$#", *at) ? word_length(at + 1) : 0;
        if (strncmp(at, "permit(", 7) == 0 || strncmp(at, "forbid(", 7) == 0) {
            dw_buf_printf(out, "%.7sprincipal, action%s", at, at[7] == '@' ? " == " : " ");
            at += 6;
            in_scope = true;
        } else if (in_scope && *at == ')') {
            dw_buf_add_text(out, ", resource)");
            in_scope = false;
        } else if (*at == '@' && memchr(at, ':', len)) {
            dw_buf_printf(out, "Box::Action::\"%.*s\"", (int)len, at + 1);
            at += len;
        } else if (*at == '#') {
            dw_buf_printf(out, "Box::FsReadOperation::\"%.*s\"", (int)len, at + 1);
            at += len;
        } else if (*at == '$' && islower((unsigned char)at[1])) {
            dw_buf_add_text(out, "context.input.");
        } else {
            dw_buf_add(out, *at == '\'' ? "\"" : at, 1);
        }
    }
}

struct dw_policy *load_rules(const char *shorthand, struct dw_diags *diags)
{
    dw_autoarena struct dw_arena arena = { 0 };
    dw_autobuf struct dw_buf text = { 0 };
    dw_autodiags struct dw_diags own = { 0 };
    expand(&text, shorthand);
    const struct dw_source *source = dw_source_from_text(&arena, "p.dw", dw_buf_str(&text), &own);
    struct dw_policy *policy = dw_policy_load_box(&source, 1, diags ? diags : &own);
    if (!policy && !diags) {
        dw_buf_clear(&text);
        dw_diags_print(&text, &own);
        fail_msg("%s", dw_buf_text(&text));
    }
    return policy;
}
