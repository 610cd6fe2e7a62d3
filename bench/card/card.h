/* What the files of berth-check share: its settings, and the devices that it checks.
 *
 * berth-check is the program behind the bundle's `run`. It never calls into a driver itself, so it
 * outlives one that crashes or hangs.
 */
#ifndef BERTH_BENCH_CARD_CARD_H
#define BERTH_BENCH_CARD_CARD_H

#include "base/files.h"
#include "cli/common/flags.h"
#include "cli/common/json.h"

enum { MAX_SUBJECTS = 32, MAX_PATH_BYTES = PATH_BYTES + 128 };

/* The command line. */
typedef struct {
    const char *results_path;
    char *bundle; /* The folder that has bin, tests and peers. */
    char *python;
    word_list parts;   /* Empty for all. */
    word_list devices; /* Empty for the default. */
    double limit_seconds;
    int64_t processes; /* 0 for one a core. */
    bool software;
    bool names_python;
    bool lists_tests;
} card_settings;

/* A device, as `berth devices` lists it. */
typedef struct {
    const char *id;
    const char *kind;
    const char *name;
    const char *driver;
    const char *card;
    double memory_bytes;
    int threads;
} subject;

/* The devices point into `listing`. */
typedef struct {
    card_settings settings;
    char scratch[PATH_BYTES]; /* A folder for this run alone, which has every cache. */
    json_t *listing;
    subject cpu;
    subject subjects[MAX_SUBJECTS]; /* Those to check. The CPU is one only if it was named. */
    size_t subject_count;
} card_run;

#endif
