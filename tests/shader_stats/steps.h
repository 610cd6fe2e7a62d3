/* A variant's formulas as a word of a line: "steps=" and then their bytes in hexadecimal. */
#ifndef BERTH_TESTS_SHADER_STATS_STEPS_H
#define BERTH_TESTS_SHADER_STATS_STEPS_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backends/gpu/formula_code.h"

#define STEPS_PREFIX " steps="

enum { MAX_LINE_BYTES = 1024 + 2 * sizeof(formula_code) };

static inline void print_steps(const formula_code *code) {
    printf("%s", code->length > 0 ? STEPS_PREFIX : "");
    for (size_t i = 0; i < code->length * sizeof(formula_step); i++) {
        printf("%02x", ((const uint8_t *)code->steps)[i]);
    }
}

static inline formula_code read_steps(const char *line) {
    formula_code code = {0};
    const char *digits = strstr(line, STEPS_PREFIX);
    digits = digits != NULL ? digits + strlen(STEPS_PREFIX) : "";
    size_t bytes = strspn(digits, "0123456789abcdef") / 2;
    for (size_t i = 0; i < bytes && i < sizeof code.steps; i++) {
        const char pair[] = {digits[2 * i], digits[2 * i + 1], '\0'};
        ((uint8_t *)code.steps)[i] = (uint8_t)strtoul(pair, NULL, 16);
        code.length = (uint32_t)((i + 1) / sizeof(formula_step));
    }
    return code;
}

#endif
