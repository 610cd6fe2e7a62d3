/* bench-data: what it costs to load a large table, and to stream data to a GPU. It uses the
 * simulated devices, and so is built with the tests. */
#include <stdio.h>
#include <string.h>

#include "bench/data/data.h"

int main(int argc, char **argv) {
    setvbuf(stdout, NULL, _IOLBF, 0);
    if (argc == 3 && strcmp(argv[1], "csv") == 0) {
        return exit_status(time_csv(argv[2]));
    }
    if (argc == 2 && strcmp(argv[1], "streaming") == 0) {
        return exit_status(time_streaming());
    }
    return exit_status(BAD_INPUT("usage: bench-data csv FOLDER, or bench-data streaming"));
}
