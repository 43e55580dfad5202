// engine/monitor/update.h: adds the event at hand to one instance's tables.
#pragma once

#include "engine/monitor/state.h"

// Raises `*effect` to what the event did. False if something could not be stored.
DW_MUST_CHECK bool dw_instance_update(struct dw_monitor *monitor, struct dw_instance *instance,
                                      enum dw_effect *effect);
