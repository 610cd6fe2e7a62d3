/* Reads a line as variants.c prints it, and prints the OpenCL C of that variant's formulas. */
#include "backends/opencl/formulas.h"

#include "shader_stats/steps.h"

int main(void) {
    char line[MAX_LINE_BYTES];
    formula_code code = read_steps(fgets(line, sizeof line, stdin) != NULL ? line : "");
    char *text = bt_opencl_write_formulas(&code);
    bool failed = text == NULL || fputs(text, stdout) < 0;
    free(text);
    return failed;
}
