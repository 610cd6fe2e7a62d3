/* Parses a command line by a table of flags, which also gives the help text. */
#ifndef BERTH_CLI_COMMON_FLAGS_H
#define BERTH_CLI_COMMON_FLAGS_H

#include "cli/common/program.h"

enum { MAX_WORDS = 256 };

/* Arguments that are not flags, or the values of a flag that repeats. They point into argv. */
typedef struct {
    char *items[MAX_WORDS];
    size_t count;
} word_list;

/* Exactly one of the destinations is set, and it decides how the value is read. */
typedef struct {
    const char *name;  /* With its dashes. */
    const char *value; /* What the help calls the value, or NULL for a switch. */
    const char *help;
    bool *on;
    char **text;
    word_list *words;
    int64_t *count; /* From 1 to `limit`, or to INT32_MAX if that is 0. */
    uint64_t *seed;
    double *number;  /* Finite. It may be written as a fraction, such as 1/255. */
    uint64_t *bytes; /* Such as 512M or 1.5G, in powers of 1,024. */
    int64_t limit;
    bool *given; /* If it is not NULL, it is set once the flag is seen. */
} flag;

typedef struct {
    const char *usage;
    const char *description;
    const flag *flags;
    size_t flag_count;
} command_line;

/* Takes "--name value" and "--name=value", and adds --help and --version. `argv` starts after the
 * name of the program or command. */
outcome parse_flags(const command_line *line, int argc, char **argv, word_list *positionals);

/* Reads a whole number from 1 to `limit`. `name` is the flag to blame. */
outcome parse_count(const char *name, const char *text, int64_t limit, int64_t *count);

/* Reads the value of --input-shape, such as "32x32x3", and cuts it up in place. */
outcome parse_sample_shape(char *text, berth_shape *shape);

/* Cuts a comma list into words, in place. */
outcome split_commas(const char *name, char *text, word_list *words);

/* Whether a path ends in an extension such as ".npy", in any case. */
bool has_extension(const char *path, const char *extension);

#define THREADS_FLAG(destination) \
    { "--threads", "N", "CPU threads (default: one a core)", .count = (destination), .limit = 1024 }
#define MEMORY_LIMIT_FLAG(destination) \
    { \
        "--memory-limit", "SIZE", "the most for tensors, such as 512M (default: what is free)", \
            .bytes = (destination) \
    }
#define JSON_FLAG(destination) \
    { "--json", NULL, "print one JSON object", .on = (destination) }
#define QUIET_FLAG(destination) \
    { "--quiet", NULL, "print no progress or warnings", .on = (destination) }

#endif
