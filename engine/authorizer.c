#include "engine/authorizer.h"

#include "engine/provider/calls.h"
#include "lang/policy.h"
#include "lang/types/conform.h"

struct dw_authorizer {
    const struct dw_policy *policy;
    struct dw_engine *engine;
    struct dw_provider_calls *calls;
    struct dw_error failure;
};

struct dw_authorizer *dw_authorizer_new(const struct dw_policy *policy,
                                        const struct dw_authorizer_options *options,
                                        struct dw_error *err)
{
    struct dw_authorizer *authorizer = calloc(1, sizeof(*authorizer));
    if (!authorizer) {
        (void)dw_fail_memory(err);
        return NULL;
    }
    authorizer->policy = policy;
    authorizer->engine = dw_engine_new(policy, &options->engine, err);
    authorizer->calls = authorizer->engine ? dw_provider_calls_new(policy, options, err) : NULL;
    if (!authorizer->calls)
        dw_authorizer_free(dw_steal(&authorizer));
    return authorizer;
}

void dw_authorizer_free(struct dw_authorizer *authorizer)
{
    if (!authorizer)
        return;
    dw_provider_calls_free(authorizer->calls);
    dw_engine_free(authorizer->engine);
    free(authorizer);
}

struct dw_engine *dw_authorizer_engine(struct dw_authorizer *authorizer)
{
    return authorizer->engine;
}

static struct dw_response refusal(struct dw_authorizer *authorizer, enum dw_outcome outcome)
{
    return (struct dw_response){ .outcome = outcome, .failure = authorizer->failure.message };
}

static struct dw_response decide(struct dw_authorizer *authorizer, const struct dw_event *event)
{
    if (authorizer->policy->provider_call_count > 0) {
        const struct dw_value *results =
            dw_provider_calls_run(authorizer->calls, event, &authorizer->failure);
        if (!results)
            return refusal(authorizer, DW_OUTCOME_DECIDED);
        dw_engine_provide(authorizer->engine, results);
    }
    struct dw_response response = { .outcome = DW_OUTCOME_DECIDED };
    dw_engine_decide(authorizer->engine, event, &response.decision);
    // Cedar skips a rule that errs, but a temporal block with no value denies the request.
    for (size_t i = 0; i < response.decision.error_count; i++) {
        const char *message = response.decision.errors[i].message;
        if (dw_str_starts(dw_str_of(message), DW_STR(DW_TEMPORAL_ERROR)) ||
            strcmp(message, DW_MEMORY_ERROR) == 0)
            return (struct dw_response){ .outcome = DW_OUTCOME_DECIDED, .failure = message };
    }
    return response;
}

void dw_authorizer_submit(struct dw_authorizer *authorizer, const struct dw_event *event,
                          struct dw_response *out)
{
    const struct dw_policy *policy = authorizer->policy;
    struct dw_error *failure = &authorizer->failure;
    enum dw_admission admission = DW_ADMIT_REJECT;
    if (policy->schema && policy->events)
        admission = dw_conform_event(policy->schema, policy->events, event, failure);
    else
        dw_error_set(failure, 0, "events need a policy with an action schema");

    bool appends = admission != DW_ADMIT_REJECT && admission != DW_ADMIT_DENY;
    enum dw_effect effect;
    if (appends && !dw_engine_observe(authorizer->engine, event, &effect, failure)) {
        dw_error_wrap(failure, "temporal evaluation");
        admission = admission == DW_ADMIT_RECORD ? DW_ADMIT_REJECT : DW_ADMIT_DENY;
    }
    if (admission == DW_ADMIT_DECIDE)
        *out = decide(authorizer, event);
    else if (admission == DW_ADMIT_RECORD)
        *out = (struct dw_response){ .outcome = DW_OUTCOME_RECORDED };
    else
        *out = refusal(authorizer,
                       admission == DW_ADMIT_REJECT ? DW_OUTCOME_REJECTED : DW_OUTCOME_DECIDED);
}

void dw_authorizer_decide(struct dw_authorizer *authorizer, const struct dw_event *request,
                          struct dw_response *out)
{
    const struct dw_policy *policy = authorizer->policy;
    if (policy->leaf_count > 0) {
        dw_error_set(&authorizer->failure, 0,
                     "the policy has temporal conditions, which need events, not single requests");
        *out = refusal(authorizer, DW_OUTCOME_DECIDED);
    } else if (policy->schema &&
               !dw_conform_request(policy->schema, request, &authorizer->failure)) {
        dw_error_wrap(&authorizer->failure, "nonconforming request");
        *out = refusal(authorizer, DW_OUTCOME_DECIDED);
    } else {
        *out = decide(authorizer, request);
    }
}
