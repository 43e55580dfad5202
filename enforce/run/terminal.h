// enforce/run/terminal.h: relays the operator's terminal to one that belongs to the box.
//
// The box never holds the real terminal in an interactive run, so it cannot go on reading it from
// the background, or leave it in a strange mode.
#pragma once

#include <poll.h>

#include "enforce/box/box.h"

enum { DW_TERMINAL_SOURCES = 2 };

struct dw_terminal {
    int master; // Borrowed from the box; -1 if there is no relay.
    int slave;  // Keeps the master from hanging up, and carries our own messages.
    bool shows_errors, raw, input_ended;
    struct termios saved;
    char typed[4096];
    size_t typed_len;
};

// Asks in `spec` for a terminal, if both input and output are the one that we are in front of.
void dw_terminal_plan(struct dw_terminal *terminal, struct dw_box_spec *spec);
// `master` may be -1.
void dw_terminal_start(struct dw_terminal *terminal, int master);
// Shows what is left, and restores the operator's terminal.
void dw_terminal_finish(struct dw_terminal *terminal);

void dw_terminal_want(const struct dw_terminal *terminal,
                      struct pollfd sources[DW_TERMINAL_SOURCES]);
void dw_terminal_relay(struct dw_terminal *terminal,
                       const struct pollfd sources[DW_TERMINAL_SOURCES]);
void dw_terminal_resize(const struct dw_terminal *terminal);
// Around a stop.
void dw_terminal_release(struct dw_terminal *terminal);
void dw_terminal_seize(struct dw_terminal *terminal);

// Where a message for the operator should be written, or -1 if it would garble a program that has
// taken over the screen.
int dw_terminal_message_fd(const struct dw_terminal *terminal);
