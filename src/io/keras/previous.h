/* Which model files belong to a run, and keeping the others when it saves in their place. */
#ifndef BERTH_IO_KERAS_PREVIOUS_H
#define BERTH_IO_KERAS_PREVIOUS_H

#include "base/temporary_file.h"
#include "io/keras/archive.h"

/* Each counts a file, and any copy of it, as the run's own until the model trains without resuming:
 * one that the model was saved to, and one that it was loaded from, once a fit has resumed that. */
berth_status bt_run_claim(berth_model *model, archive_identity file);
berth_status bt_run_note_source(berth_model *model, archive_identity file);

/* What a save does if the file that it would replace is not the run's own. */
typedef enum {
    OTHER_IS_REPLACED,
    OTHER_IS_KEPT, /* As NAME.previous.keras. */
    OTHER_IS_REFUSED
} other_file_policy;

/* Commits a temporary file of the model, which is identified by `made`, and claims it. Messages
 * name `path`. */
berth_status bt_run_commit(berth_model *model, const char *path, temporary_file *file,
                           archive_identity made, other_file_policy policy);

#endif
