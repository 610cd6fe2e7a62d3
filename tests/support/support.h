/* What the C tests share: cmocka, contexts, assertions and made-up numbers. */
#ifndef BERTH_TESTS_SUPPORT_SUPPORT_H
#define BERTH_TESTS_SUPPORT_SUPPORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "berth/berth.h"
#include "core/device/context.h"
#include "support/selection.h"

/* cmocka's failures jump out of the test, which it does not tell a static analyser. */
_Noreturn void stop_test(const char *file, int line, const char *message);

#define EXPECT(condition, ...) \
    do { \
        if (!(condition)) { \
            bt_error expectation; \
            bt_error_set(&expectation, BERTH_ERROR_ARGUMENT, __VA_ARGS__); \
            stop_test(__FILE__, __LINE__, expectation.message); \
        } \
    } while (0)

#define EXPECT_OK(context, call) \
    EXPECT((call) == BERTH_OK, "%s: %s", #call, berth_error_message(context))

/* The call must fail with `status`, and with a message that contains `text`. */
#define EXPECT_FAILURE(context, call, status, text) \
    EXPECT((call) == (status) && strstr(berth_error_message(context), text) != NULL, \
           "expected %s to fail with %s and \"%s\", but the message is \"%s\"", #call, #status, \
           text, berth_error_message(context))

#define EXPECT_TEXT(text, part) \
    EXPECT(strstr(text, part) != NULL, "\"%s\" is not in \"%s\"", part, text)

#define EXPECT_CLOSE(actual, expected, count, tolerance) \
    EXPECT(relative_error(actual, expected, count) <= (tolerance), \
           "%s is off by %g; its first value is %.9g, and %.9g was expected", #actual, \
           relative_error(actual, expected, count), (double)(actual)[0], (double)(expected)[0])

/* For one number. Unlike cmocka's own comparison of floats, it fails on a NaN. */
#define EXPECT_NEAR(actual, expected, tolerance) \
    do { \
        double near_actual = (actual); \
        double near_expected = (expected); \
        EXPECT(fabs(near_actual - near_expected) <= (tolerance), "%s is %.9g, not %.9g", #actual, \
               near_actual, near_expected); \
    } while (0)

/* For whole numbers, with both ends allowed. No name for this is in both cmocka 1 and cmocka 2. */
#define EXPECT_BETWEEN(actual, least, most) \
    do { \
        int64_t between_actual = (int64_t)(actual); \
        int64_t between_least = (int64_t)(least); \
        int64_t between_most = (int64_t)(most); \
        EXPECT(between_actual >= between_least && between_actual <= between_most, \
               "%s is %.0f, not from %.0f to %.0f", #actual, (double)between_actual, \
               (double)between_least, (double)between_most); \
    } while (0)

/* A test whose state is a new context, which is destroyed after it. */
int set_up_context(void **state);
int tear_down_context(void **state);
#define CONTEXT_TEST(function) \
    cmocka_unit_test_setup_teardown(function, set_up_context, tear_down_context)

/* |actual - expected| / |expected| over a whole tensor, or the root mean square of `actual` if all
 * that is expected is zeros. It is infinite unless infinities and NaNs match exactly. */
double relative_error(const float *actual, const float *expected, size_t count);

/* A small generator for test data, separate from the library's. */
uint32_t random_bits(uint64_t *state);
float random_between(uint64_t *state, float low, float high);

/* The row at one position of the library's shuffle. */
uint32_t shuffled_row(uint64_t seed, uint32_t lap, uint32_t rows, uint32_t position);

/* Zeroed memory, which the test frees. */
void *test_memory(size_t count, size_t size);

berth_variable *make_variable(berth_context *context, const char *name, berth_dtype dtype,
                              berth_shape shape, const void *data);
berth_graph *make_graph(berth_context *context);
berth_program *make_program(berth_graph *graph, berth_tensor *const *outputs, size_t count,
                            const char *device_name);

/* Compiles one float tensor for a device, runs it once and reads it. */
void compute(berth_graph *graph, berth_tensor *output, const char *device_name, float *values);

/* A float variable in a graph, which keeps it alive. */
berth_tensor *constant(berth_graph *graph, berth_shape shape, const float *values);

/* The ledger's record of a transfer, or one of zeros. `from` and `to` are prefixes of devices. */
berth_transfer_record find_transfer(berth_context *context, const char *tensor, const char *from,
                                    const char *to);

/* allocations.c counts the calls to malloc and its kin from Berth's own code, on each thread. */
int64_t *own_allocation_count(void);
#define allocation_count (*own_allocation_count())

/* If it is not 0, the allocation that brings the count to this number fails. */
extern int64_t failing_allocation;

#endif
