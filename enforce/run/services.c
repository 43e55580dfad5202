// Gathers the commands that the agent can start but that run elsewhere.
#include "enforce/run/state.h"
#include "enforce/run/tools.h"

static void locate(struct dw_run *run, const struct dw_service *service, struct dw_offer *offer)
{
    *offer = (struct dw_offer){ .name = service->command.items[0], .built_in = service->built_in };
    dw_offer_locate(&run->arena, service->search_path, offer);
    if (!offer->real)
        dw_run_tell(run, "note", "`%s` is not installed, so the box cannot start it", offer->name);
}

bool dw_run_gather_services(struct dw_run *run, struct dw_error *err)
{
    const struct dw_plan *plan = run->plan;
    if (plan->mcp && !(run->mcp = dw_mcp_start(plan, run->options->mcp, err)))
        return false;
    size_t count = 0;
    const struct dw_service *brokered = run->mcp ? dw_mcp_services(run->mcp, &count) : NULL;
    count += plan->tool_count;
    struct dw_service *services = DW_NEW_ARRAY(&run->arena, struct dw_service, count);
    struct dw_offer *offers = DW_NEW_ARRAY(&run->arena, struct dw_offer, count);
    if (!services || !offers)
        return dw_fail_memory(err);
    for (size_t i = 0; i < plan->tool_count; i++) {
        if (!dw_tool_service(&run->arena, &run->host, &plan->tools[i], &services[i]))
            return dw_fail_memory(err);
    }
    for (size_t i = plan->tool_count; brokered && i < count; i++)
        services[i] = brokered[i - plan->tool_count];
    for (size_t i = 0; i < count; i++)
        locate(run, &services[i], &offers[i]);
    run->host.services = services;
    run->host.offers = offers;
    run->host.service_count = count;
    return !run->arena.failed || dw_fail_memory(err);
}
