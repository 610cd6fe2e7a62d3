/* Which model files belong to a run, and keeping the others when it saves in their place. */
#ifndef BERTH_IO_KERAS_PREVIOUS_H
#define BERTH_IO_KERAS_PREVIOUS_H

#include "io/keras/archive.h"

/* Each counts a file, and any copy of it, as the run's own until the model trains without resuming:
 * one that the model was saved to, and one that it was loaded from, once a fit has resumed that. */
berth_status bt_run_claim(berth_model *model, archive_identity file);
berth_status bt_run_note_source(berth_model *model, archive_identity file);

/* Whether there is a file at `path` that is not the run's own. */
bool bt_run_finds_other(const berth_model *model, const char *path);

/* Commits a temporary file of the model and claims it. With `keeps_previous`, a file that it
 * replaces is kept as NAME.previous.keras unless that is the run's own. */
berth_status bt_run_commit(berth_model *model, temporary_file *file, bool keeps_previous);

#endif
