// The service and region that an AWS host name stands for.
#include <ctype.h>

#include "gateway/aws/sigv4.h"

enum { LABELS_MAX = 128 };

// Where the name to sign with is not the one in the host.
static const struct {
    const char *label, *service;
} renamed[] = {
    { "bedrock-runtime", "bedrock" }, { "bedrock-agent-runtime", "bedrock" },
    { "bedrock-agent", "bedrock" },   { "s3-accelerate", "s3" },
    { "s3-accesspoint", "s3" },       { "s3-control", "s3" },
    { "s3-external-1", "s3" },        { "email", "ses" },
    { "lambda-url", "lambda" },       { "appsync-api", "appsync" },
    { "aps-workspaces", "aps" },
};

bool dw_aws_is_s3(const char *service)
{
    return strncmp(service, "s3", 2) == 0 &&
           (!service[2] || service[2] == '-' || strcmp(service, "s3express") == 0);
}

// As "eu-west-1" or "us-gov-east-1".
static bool is_region(struct dw_str label)
{
    size_t dashes = 0, first = 0;
    for (size_t i = 0; i < label.len; i++) {
        if (label.data[i] == '-' && dashes++ == 0)
            first = i;
    }
    return dashes >= 2 && first >= 2 && first <= 4 && !dw_str_starts(label, DW_STR("s3-")) &&
           isdigit((unsigned char)label.data[label.len - 1]);
}

static size_t split_labels(const char *host, struct dw_str labels[LABELS_MAX])
{
    static const char *const domains[] = { ".amazonaws.com", ".amazonaws.com.cn", ".api.aws",
                                           ".on.aws" };
    struct dw_str rest = { 0 }, label;
    for (size_t i = 0; i < DW_COUNT(domains); i++) {
        if (dw_str_ends(dw_str_of(host), dw_str_of(domains[i])))
            rest = (struct dw_str){ host, strlen(host) - strlen(domains[i]) };
    }
    size_t count = 0;
    while (count < LABELS_MAX && dw_str_split(&rest, '.', &label)) {
        if (!dw_str_is(label, "dualstack") && !dw_str_is(label, "vpce"))
            labels[count++] = label;
    }
    return count;
}

static const char *signing_name(struct dw_arena *arena, struct dw_str label)
{
    if (dw_str_ends(label, DW_STR("-fips")))
        label.len -= strlen("-fips");
    for (size_t i = 0; i < DW_COUNT(renamed); i++) {
        if (dw_str_is(label, renamed[i].label))
            return renamed[i].service;
    }
    return dw_arena_copy(arena, label);
}

bool dw_aws_scope_of(const char *host, struct dw_arena *arena, struct dw_aws_scope *scope)
{
    struct dw_str labels[LABELS_MAX];
    size_t count = split_labels(host, labels);
    if (count == 0)
        return scope->service && scope->region;
    struct dw_str service = labels[count - 1], region = DW_STR("us-east-1"), rest = service, s3;
    if (count >= 2 && is_region(service)) {
        region = service;
        service = labels[count - 2];
    } else if (dw_str_starts(rest, DW_STR("s3-")) && dw_str_split(&rest, '-', &s3) &&
               is_region(rest)) {
        region = rest;
        service = s3;
    } else if (count >= 2 && is_region(labels[count - 2]) && !dw_str_is(service, "s3")) {
        region = labels[count - 2]; // Before "s3" it is a bucket's name.
    }
    if (!scope->service)
        scope->service = signing_name(arena, service);
    if (!scope->region)
        scope->region = dw_arena_copy(arena, region);
    return scope->service && scope->region;
}
