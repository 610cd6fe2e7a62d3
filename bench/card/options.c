/* Reads the flags, and refuses a part that does not exist. */
#include "options.h"

#include <string.h>

#include "parts.h"

/* A card's run leaves half a minute of its ten for unpacking and for stopping the last job. The
 * limit for software drivers only guards against a hang, since they run on busy machines. */
enum { CARD_SECONDS = 570, SOFTWARE_SECONDS = 3600, MAX_SECONDS = 86400, MAX_PROCESSES = 256 };

#ifdef _WIN32
static char usual_python[] = "python";
#else
static char usual_python[] = "python3";
#endif

static outcome check_part(const char *name) {
    char names[256] = "";
    for (const part *next = parts; next->name != NULL; next++) {
        if (strcmp(next->name, name) == 0) {
            return EXIT_DONE;
        }
        size_t length = strlen(names);
        snprintf(names + length, sizeof names - length, "%s%s", length > 0 ? ", " : "", next->name);
    }
    return BAD_INPUT("unknown part \"%s\"; the parts are %s", name, names);
}

static const char *description(void) {
    static char text[2048] =
        "Checks and times Berth on a GPU, and ends in a table for a report. Every program's "
        "output\n"
        "goes to FILE, by default berth-results.txt. The parts, in the order of their running:\n";
    for (const part *next = parts; next->name != NULL; next++) {
        size_t length = strlen(text);
        snprintf(text + length, sizeof text - length, "\n  %-13s%s", next->name, next->purpose);
    }
    return text;
}

static outcome check_settings(const card_settings *settings) {
    for (size_t i = 0; i < settings->parts.count; i++) {
        STEP(check_part(settings->parts.items[i]));
    }
    if (settings->limit_seconds <= 0 || settings->limit_seconds > MAX_SECONDS) {
        return BAD_INPUT("--time-limit needs a time above 0 and up to %d, not %g", MAX_SECONDS,
                         settings->limit_seconds);
    }
    return EXIT_DONE;
}

outcome parse_settings(int argc, char **argv, card_settings *settings) {
    *settings = (card_settings){"berth-results.txt", .bundle = ".", .python = usual_python};
    char *part_names = NULL;
    char *devices = NULL;
    bool has_limit = false;
    const flag flags[] = {
        {"--parts", "LIST", "only these parts, which then share all the time", .text = &part_names},
        {"--device", "LIST", "as berth devices names them (default: the best card, by each API)",
         .text = &devices},
        {"--time-limit", "N", "the most seconds for all the parts (default: 570)",
         .number = &settings->limit_seconds, .given = &has_limit},
        {"--processes", "N", "the most checks that run at once (default: one a core)",
         .count = &settings->processes, .limit = MAX_PROCESSES},
        {"--python", "PROGRAM", "an interpreter that has PyTorch (default: python3, if it has)",
         .text = &settings->python, .given = &settings->names_python},
        {"--software", NULL, "do less, on software drivers, to try this program without a GPU",
         .on = &settings->software},
        {"--bundle", "FOLDER", "the one with bin, tests and peers; run passes its own",
         .text = &settings->bundle},
        {"--list-tests", NULL, "print the test programs that a bundle needs, and run nothing",
         .on = &settings->lists_tests},
    };
    const command_line line = {"run [FILE] [OPTIONS]", description(), flags, COUNT_OF(flags)};
    word_list files = {0};
    STEP(parse_flags(&line, argc - 1, argv + 1, &files));
    if (files.count > 1) {
        return BAD_INPUT("the results go to one file; to choose parts, use --parts");
    }
    settings->results_path = files.count == 1 ? files.items[0] : settings->results_path;
    if (!has_limit) {
        settings->limit_seconds = settings->software ? SOFTWARE_SECONDS : CARD_SECONDS;
    }
    STEP(part_names != NULL ? split_commas("--parts", part_names, &settings->parts) : EXIT_DONE);
    STEP(devices != NULL ? split_commas("--device", devices, &settings->devices) : EXIT_DONE);
    return check_settings(settings);
}
