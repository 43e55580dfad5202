// A throwaway home with a project in it, which is the current directory, and plans as text.
#pragma once

#include "config/plan.h"

int project_set_up(void **state);
int project_tear_down(void **state);
#define PROJECT_TEST(name) cmocka_unit_test_setup_teardown(name, project_set_up, project_tear_down)

// Makes the folders on the way too.
void project_write(const char *path, const char *text);

// Loads a plan with flags written as on a command line, and returns one line for each thing in
// it, or the error. The home is shown as `~`. The text lasts until the next call.
const char *project_load(const char *flags, enum dw_plan_purpose purpose);

// A leading `!` in a line of `wanted` means that the rest must be absent.
struct plan_case {
    const char *config, *flags, *wanted;
};
// Runs each with the config as `--config box.toml`.
void project_expect(const struct plan_case *cases, size_t count, enum dw_plan_purpose purpose);
void assert_holds(const char *text, const char *wanted);
