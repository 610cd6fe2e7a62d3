/* The CPU's own exponential and its kin, against libm in double, value by value. */
#include <float.h>

#include "backends/cpu/transcendental.h"
#include "support/support.h"

static void expect_accurate(const char *name, float x, float actual, double expected) {
    const double most_roundings = strcmp(name, "erfc") == 0 ? 6 : 3; /* It has many more steps. */
    bool is_close =
        fabs(actual - expected) <= most_roundings * FLT_EPSILON * fabs(expected) + FLT_MIN;
    EXPECT(is_close || actual == (float)expected || (isnan(actual) && isnan(expected)),
           "%s(%a) is %a, not %a", name, (double)x, (double)actual, expected);
}

static void check_at(float x) {
    expect_accurate("exp", x, vector_exp(x), exp((double)x));
    expect_accurate("exp of a negative", x, vector_exp_of_negative(-fabsf(x)),
                    exp(-fabs((double)x)));
    expect_accurate("tanh", x, vector_tanh(x), tanh((double)x));
    expect_accurate("expm1", x, vector_expm1(x), expm1((double)x));
    expect_accurate("log", x, vector_log(x), log((double)x));
    expect_accurate("log1p", x, vector_log1p(x), log1p((double)x));
    expect_accurate("erfc", x, vector_erfc(x), erfc((double)x));
    if (sine_takes(x)) {
        expect_accurate("sin", x, vector_sine(x, 0), sin((double)x));
        expect_accurate("cos", x, vector_sine(x, 1), cos((double)x));
    }
    EXPECT(isnan(x) || (vector_floor(x) == floorf(x) && vector_round(x) == rintf(x)),
           "%a is rounded wrongly", (double)x);
}

static void floats_of_every_size_are_within_a_few_roundings(void **state) {
    (void)state;
    enum { STRIDE = 1009 };
    for (uint64_t pattern = 0; pattern <= UINT32_MAX; pattern += STRIDE) {
        uint32_t bits = (uint32_t)pattern;
        float x = 0;
        memcpy(&x, &bits, sizeof x);
        check_at(x);
    }
}

static void functions_of_two_floats_are_within_a_few_roundings(void **state) {
    (void)state;
    enum { STRIDE = 200003 };
    static const float others[] = {0, -0.0F,  1,      -1,      0.5F, -3,
                                   6, 1e-20F, -37.3F, 1.0001F, 2e5F, 3e38F};
    for (uint64_t pattern = 0; pattern <= UINT32_MAX; pattern += STRIDE) {
        for (size_t i = 0; i < 2 * COUNT_OF(others); i++) {
            const float pair[] = {float_of_bits((uint32_t)pattern), others[i / 2]};
            float a = pair[i % 2];
            float b = pair[1 - i % 2];
            if (atan2_takes(a, b)) {
                expect_accurate("atan2", a, vector_atan2(a, b), atan2((double)a, (double)b));
            }
            if (power_takes(a, b)) {
                expect_accurate("power", a, vector_power(a, b), pow((double)a, (double)b));
            }
        }
    }
}

static void the_ends_of_the_range_are_exact(void **state) {
    (void)state;
    assert_true(vector_exp(0) == 1 && vector_exp(-INFINITY) == 0 && isinf(vector_exp(INFINITY)));
    assert_true(isfinite(vector_exp(88.72F)) && isinf(vector_exp(88.73F)));
    assert_true(vector_expm1(0) == 0 && vector_expm1(-INFINITY) == -1);
    assert_true(vector_tanh(0) == 0 && vector_tanh(INFINITY) == 1 && vector_tanh(-INFINITY) == -1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(floats_of_every_size_are_within_a_few_roundings),
        cmocka_unit_test(functions_of_two_floats_are_within_a_few_roundings),
        cmocka_unit_test(the_ends_of_the_range_are_exact),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
