/* Keeps a command from writing over a file that it reads, or writing one file twice. */
#ifndef BERTH_CLI_DATA_PATHS_H
#define BERTH_CLI_DATA_PATHS_H

#include "cli/data/data.h"

/* However each is spelled, and even if the file is yet to be made. NULL is no file. */
bool is_same_file(const char *a, const char *b);

bool lists_file(const word_list *paths, const char *path);

/* Fails if `path`, which `option` writes, is among the data. The names in that must be split off.
 */
outcome spare_data(const data_source *data, const char *option, const char *path);

#endif
