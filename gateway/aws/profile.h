// gateway/aws/profile.h: AWS's config and credentials files.
#pragma once

#include "gateway/http/message.h"

// Adds the settings of one profile to `settings`, replacing earlier ones. In the config file a
// section is "[profile name]", but for the default. Returns whether the profile was there.
bool dw_aws_profile_read(struct dw_str text, bool is_config, const char *profile,
                         struct dw_arena *arena, struct dw_headers *settings);
