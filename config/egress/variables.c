#include "config/egress/variables.h"

#include "config/egress/plan.h"

static const struct dw_egress_variable variables[] = {
    { "HTTP_PROXY", DW_VARIABLE_PROXY, NULL },
    { "HTTPS_PROXY", DW_VARIABLE_PROXY, NULL },
    { "http_proxy", DW_VARIABLE_PROXY, NULL },
    { "https_proxy", DW_VARIABLE_PROXY, NULL },
    { "NO_PROXY", DW_VARIABLE_FIXED, "127.0.0.1,localhost" },
    { "no_proxy", DW_VARIABLE_FIXED, "127.0.0.1,localhost" },
    { "SSL_CERT_FILE", DW_VARIABLE_TRUST, NULL },
    { "CURL_CA_BUNDLE", DW_VARIABLE_TRUST, NULL },
    { "NODE_EXTRA_CA_CERTS", DW_VARIABLE_TRUST, NULL },
    { "CODEX_CA_CERTIFICATE", DW_VARIABLE_TRUST, NULL },
    { "AWS_CA_BUNDLE", DW_VARIABLE_TRUST, NULL },
    { "REQUESTS_CA_BUNDLE", DW_VARIABLE_TRUST, NULL },
    { "npm_config_cafile", DW_VARIABLE_TRUST, NULL },
    { "PIP_CERT", DW_VARIABLE_TRUST, NULL },
    { "GIT_SSL_CAINFO", DW_VARIABLE_TRUST, NULL },
    { "CARGO_HTTP_CAINFO", DW_VARIABLE_TRUST, NULL },
    { "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH", DW_VARIABLE_TRUST, NULL },
    { "DENO_CERT", DW_VARIABLE_TRUST, NULL },
    { NULL, DW_VARIABLE_FIXED, NULL },
};

const struct dw_egress_variable *dw_egress_variables(void)
{
    return variables;
}

bool dw_variable_matches(struct dw_strings patterns, const char *name)
{
    struct dw_str bare = { name, strcspn(name, "=") };
    for (size_t i = 0; i < patterns.count; i++) {
        struct dw_str pattern = dw_str_of(patterns.items[i]);
        bool wild = dw_str_ends(pattern, DW_STR("*"));
        pattern.len -= wild;
        if (wild ? dw_str_starts(bare, pattern) : dw_str_equal(bare, pattern))
            return true;
    }
    return false;
}

bool dw_egress_is_secret_variable(const struct dw_egress_plan *plan, const char *name)
{
    return dw_variable_matches(plan->secret_variables, name);
}

bool dw_egress_is_reserved_variable(const char *name)
{
    for (const struct dw_egress_variable *variable = variables; variable->name; variable++) {
        if (strcmp(variable->name, name) == 0)
            return true;
    }
    return false;
}
