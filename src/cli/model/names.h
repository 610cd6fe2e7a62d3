/* Flags that repeat for each input or output, in order or as NAME=VALUE. */
#ifndef BERTH_CLI_MODEL_NAMES_H
#define BERTH_CLI_MODEL_NAMES_H

#include "cli/model/session.h"

/* What a flag repeats for. A target is an output that has a loss or a metric. */
typedef enum { EACH_INPUT, EACH_OUTPUT, EACH_TARGET } repetition;

/* Moves each word's NAME= to `names`, which stays empty if none has one. A "/" before the "="
 * makes the whole word a path. */
outcome split_names(const char *option, word_list *words, word_list *names);

/* Finds which of a flag's `count` words goes in each of the model's places. */
outcome order_by_name(const session *self, const char *option, repetition each,
                      const word_list *names, size_t count, size_t order[MAX_WORDS]);

#endif
