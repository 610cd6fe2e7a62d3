/* Loads a CSV file of tabular's 120 inputs and 20 targets, and trains on it for an epoch. */
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/os.h"
#include "bench/data/data.h"
#include "bench/random_data.h"
#include "berth/data_files.h"

enum { COLUMNS = 140, ROWS = 1400000, DRAWN = 1000003 };

static outcome write_table(const char *path, int64_t rows, double *bytes) {
    static float values[DRAWN];
    fill_random_floats(values, DRAWN);
    FILE *file = fopen(path, "w");
    if (file == NULL) {
        return FAILED("cannot write %s", path);
    }
    for (int c = 0; c < COLUMNS; c++) {
        fprintf(file, "c%d%c", c + 1, c + 1 < COLUMNS ? ',' : '\n');
    }
    for (int64_t i = 0; i < rows * COLUMNS; i++) {
        fprintf(file, "%.6f%c", (double)values[i % DRAWN], (i + 1) % COLUMNS != 0 ? ',' : '\n');
    }
    *bytes = (double)ftell(file);
    bool written = fflush(file) == 0 && fsync(fileno(file)) == 0;
    return fclose(file) == 0 && written ? EXIT_DONE : FAILED("cannot write %s", path);
}

/* It runs in a process of its own, whose end frees all. */
static outcome load_and_train(const char *path, int64_t rows, double bytes) {
    berth_context *context = NULL;
    STEP(open_context((context_request){0}, &context));
    berth_data_options options = berth_data_defaults();
    options.targets = &(const char *){"121-140"};
    options.target_count = 1;
    berth_data_files *files = NULL;
    double start = bt_os_now();
    STEP(check(context, berth_data_files_load(context, path, &options, &files)));
    double loaded = bt_os_now();

    berth_dataset *data = NULL;
    berth_model *model = create_workload(context, find_workload("tabular"));
    STEP(check(context, berth_dataset_create(context, NULL, files->x, files->y, &data)));
    berth_model_set_device(model, "cpu");
    STEP(check(context, berth_model_fit(model, data, NULL)));
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("%9lld %8.0f %7.2f %5.0f %8.2f %11.0f %8.0f\n", (long long)rows, bytes / 1e6,
           loaded - start, bytes / 1e6 / (loaded - start), bt_os_now() - loaded,
           (double)(rows * COLUMNS) * sizeof(float) / 1e6, (double)usage.ru_maxrss * 1024 / 1e6);
    return EXIT_DONE;
}

static outcome measure(const char *path, int64_t rows) {
    double bytes = 0;
    STEP(write_table(path, rows, &bytes));
    pid_t child = fork();
    if (child == 0) {
        _exit(exit_status(load_and_train(path, rows, bytes)));
    }
    int status = 0;
    return child > 0 && waitpid(child, &status, 0) == child && status == 0
               ? EXIT_DONE
               : FAILED("the measurement failed");
}

outcome time_csv(const char *folder) {
    char path[4096];
    snprintf(path, sizeof path, "%s/bench-data-%ld.csv", folder, (long)getpid());
    puts("     Rows  File MB  Load s  MB/s  Epoch s  Float32 MB  Peak MB");
    outcome result = measure(path, ROWS / 10);
    result = result != EXIT_DONE ? result : measure(path, ROWS);
    remove(path);
    puts("The file is read from the system's cache. Peak is the process's resident memory.");
    return result;
}
