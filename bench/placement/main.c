/* bench-placement: how well "auto" chooses, what choosing costs, how true predictions are, and
 * what sharing a batch gains. It reaches inside the library, and so is built with the tests. */
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "bench/placement/subject.h"

static const struct {
    const char *name;
    outcome (*run)(const char *folder);
} parts[] = {{"auto", time_auto},
             {"choosing", time_choosing},
             {"predictions", check_predictions},
             {"sharing", time_sharing},
             {"scaling", predict_scaling}};

int main(int argc, char **argv) {
    setvbuf(stdout, NULL, _IOLBF, 0);
    for (size_t i = 0; argc == 3 && i < COUNT_OF(parts); i++) {
        if (strcmp(argv[1], parts[i].name) == 0) {
            return exit_status(parts[i].run(argv[2]));
        }
    }
    return exit_status(
        BAD_INPUT("usage: bench-placement auto|choosing|predictions|sharing|scaling EMPTY_FOLDER"));
}
