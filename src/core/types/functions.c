/* The tables of functions. */
#include "core/types/functions.h"

#include <string.h>

#define FUNCTION_ROW(NAME, name, domain, text, ...) {#name, ON_##domain, text, {__VA_ARGS__}},

const scalar_function bt_unary_functions[UNARY_COUNT] = {UNARY_LIST(FUNCTION_ROW)};
const scalar_function bt_binary_functions[BINARY_COUNT] = {BINARY_LIST(FUNCTION_ROW)};

int bt_find_function(const char *name, int operand_count) {
    const scalar_function *table = operand_count == 1 ? bt_unary_functions : bt_binary_functions;
    int count = operand_count == 1 ? (int)UNARY_COUNT : (int)BINARY_COUNT;
    for (int i = 0; i < count && operand_count <= 2; i++) {
        if (strcmp(table[i].name, name) == 0) {
            return i;
        }
    }
    return -1;
}
