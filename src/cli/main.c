/* The berth program: finds the subcommand and runs it. */
#include <stdio.h>
#include <string.h>

#include "built_parts.h"
#include "cli/commands/commands.h"
#include "cli/common/system.h"
#include "cli/job/job.h"

#if BERTH_WITH_IO
#define WITH_IO(command) command
#else
#define WITH_IO(command) refuse_files

static outcome refuse_files(int argc, char **argv) {
    (void)argc;
    (void)argv;
    return BAD_INPUT("this build cannot read files; configure Berth with -DBERTH_IO=ON");
}
#endif

static const struct {
    const char *name;
    const char *help;
    outcome (*run)(int argc, char **argv);
} commands[] = {
    {"devices", "list the devices, and say why any that you expect is missing", run_devices},
    {"summary", "show a model's layers, parameters, FLOPs and planned memory", run_summary},
    {"train", "train a model on a table, a folder of images, or arrays", WITH_IO(run_train)},
    {"evaluate", "show a model's loss and metrics on a data set", WITH_IO(run_evaluate)},
    {"predict", "write a model's outputs for new samples", WITH_IO(run_predict)},
    {"explain", "say where a model would run, what each choice costs, and why", run_explain},
    {"verify", "check each op of a step against the reference", WITH_IO(run_verify)},
    {"tune", "search for a GPU's fastest kernels for a model, and cache them", run_tune},
};

static void print_usage(FILE *stream) {
    fputs("Usage: berth COMMAND [OPTIONS]\n\nTrains Keras-style models on the CPU or on any "
          "GPU.\n\nCommands:\n",
          stream);
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        fprintf(stream, "  %-9s %s\n", commands[i].name, commands[i].help);
    }
    fputs("\nberth COMMAND --help lists a command's options, and berth --version prints the "
          "version.\n",
          stream);
}

static outcome run(int argc, char **argv) {
    if (argc < 2) {
        print_usage(stderr);
        return EXIT_BAD_INPUT;
    }
    if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0) {
        print_usage(stdout);
        return EXIT_DONE;
    }
    if (strcmp(argv[1], "--version") == 0) {
        printf("berth %s\n", berth_version());
        return EXIT_DONE;
    }
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (strcmp(argv[1], commands[i].name) == 0) {
            return commands[i].run(argc - 2, argv + 2);
        }
    }
    return BAD_INPUT("unknown command \"%s\"; berth --help lists the commands", argv[1]);
}

int main(int argc, char **argv) {
    prepare_streams();
    guard_process();
    if (argc < 2 || strcmp(argv[1], "train") != 0) {
        return exit_status(run(argc, argv));
    }
    outcome started = start_job(argv);
    return exit_status(end_job(started != EXIT_DONE ? started : run(argc, argv)));
}
