// Prints how many microseconds loading the Box schemas takes: the first time, as at a box's start,
// and at best.
#include <stdio.h>

#include "base/clock.h"
#include "lang/types/event_schema.h"

static int64_t load(void)
{
    dw_autoarena struct dw_arena arena = { 0 };
    dw_autodiags struct dw_diags diags = { 0 };
    int64_t start = dw_clock_steady();
    if (!dw_schema_box(&arena, &diags) || !dw_event_schema_box(&arena, &diags))
        exit(1);
    return dw_clock_steady() - start;
}

int main(void)
{
    int64_t first = load(), best = first;
    for (int i = 0; i < 200; i++) {
        int64_t time = load();
        best = time < best ? time : best;
    }
    printf("%.1f %.1f\n", (double)first / 1000, (double)best / 1000);
    return 0;
}
