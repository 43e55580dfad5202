// cmocka, with the headers that it needs first.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

// Lets the analyser see that a failed assertion ends the test.
void _fail(const char *file, int line) __attribute__((noreturn)); // NOLINT(*-reserved-identifier)

#include <cmocka.h>

#ifdef __clang_analyzer__
#undef assert_true
#undef assert_non_null
#define assert_true(condition) ((condition) ? (void)0 : _fail(__FILE__, __LINE__))
#define assert_non_null(pointer) assert_true((pointer) != NULL)
#endif

#define TEST(name) static void name(void **state __attribute__((unused)))
