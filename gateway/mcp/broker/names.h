// gateway/mcp/broker/names.h: which server a hub's tool, prompt or resource belongs to.
//
// `server__name` always works. A name is listed that way if another server offers it too, or if it
// could be taken for such a name.
#pragma once

#include "gateway/mcp/broker/session.h"

// Learns the names of the server's last list, and appends its items, renamed, to `items` if that is
// not NULL.
void dw_names_offer(struct dw_upstream *upstream, enum dw_list list, json_t *items);

// The owner and its own name for the item, or NULL. Once all lists are `complete`, a URI that none
// has is given to the server whose templates or resources come closest.
struct dw_upstream *dw_names_find(struct dw_mcp_session *session, enum dw_list list,
                                  const char *name, bool complete, const char **own);
