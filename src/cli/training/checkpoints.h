/* The flags by which berth train saves as it goes, and goes on from what it saved. */
#ifndef BERTH_CLI_TRAINING_CHECKPOINTS_H
#define BERTH_CLI_TRAINING_CHECKPOINTS_H

#include "cli/model/session.h"

typedef struct {
    char *path;
    double every_seconds; /* NaN if it was not given. */
    bool resume;
    bool overwrite;
    bool best_only;
    uint64_t origin; /* The fingerprint of the weights that a new run begins with. */
} checkpoint_flags;

// clang-format off
#define CHECKPOINT_FLAGS(self) \
    {"--checkpoint", "FILE.keras", "save it after each epoch, and within long ones", .text = &(self)->path}, \
    {"--checkpoint-every", "N", "seconds between saves within an epoch (default: 300)", \
     .number = &(self)->every_seconds}, \
    {"--resume", NULL, "go on from the checkpoint if it exists, or else from MODEL's", .on = &(self)->resume}, \
    {"--save-best", NULL, "keep the epoch with the lowest val_loss, and not the last", .on = &(self)->best_only}, \
    {"--overwrite", NULL, "do not keep a model that is replaced as NAME.previous.keras", \
     .on = &(self)->overwrite}
// clang-format on

/* Whether the path has fields, and so stands for many files. */
bool has_fields(const checkpoint_flags *self);

/* Before the model is opened: checks the flags, and tells the session which file to resume. */
outcome find_checkpoint(const checkpoint_flags *self, session *shared);

/* Once it is open: fails if the checkpoint is not of the model that was named, or of that seed. */
outcome check_resumed(const session *shared, const uint64_t *seed);

/* After that: adds the callback, and says where training goes on. */
outcome start_checkpoints(checkpoint_flags *self, const session *shared);

#endif
