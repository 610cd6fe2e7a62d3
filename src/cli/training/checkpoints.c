/* Sets up checkpoints, and finds the one to resume. */
#include "cli/training/checkpoints.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/paths.h"
#include "berth/io.h"
#include "cli/data/paths.h"

/* Little is lost with a machine, and even a large model's saves take under 1% of the time. */
static const double usual_seconds = 300;

bool has_fields(const checkpoint_flags *self) {
    return self->path != NULL && strchr(self->path, '{') != NULL;
}

outcome find_checkpoint(const checkpoint_flags *self, session *shared) {
    bool is_timed = !isnan(self->every_seconds);
    if (is_timed && (self->path == NULL || self->every_seconds <= 0)) {
        return BAD_INPUT("--checkpoint-every needs more than 0 seconds, and --checkpoint");
    }
    if (is_timed && self->best_only) {
        return BAD_INPUT(
            "--checkpoint-every saves the latest weights, so it cannot go with --save-best");
    }
    if (has_fields(self) && (is_timed || self->resume)) {
        return BAD_INPUT("%s needs a --checkpoint that is one file, with no fields in braces",
                         is_timed ? "--checkpoint-every" : "--resume");
    }
    if (!self->resume || shared->arguments.count == 0) {
        return EXIT_DONE;
    }
    if (self->path == NULL && (find_workload(shared->arguments.items[0]) != NULL ||
                               find_sized(shared->arguments.items[0]) != NOT_SIZED)) {
        return BAD_INPUT("--resume needs --checkpoint FILE.keras, or a checkpoint as the model");
    }
    if (self->path == NULL || kind_of_path(self->path) != PATH_MISSING) {
        shared->resumed = self->path != NULL ? self->path : shared->arguments.items[0];
    }
    return EXIT_DONE;
}

static const char origin_state[] = "first_weights";

/* MODEL may also be what the same run has written since. */
static outcome check_same_origin(const session *shared, berth_model *named) {
    uint64_t own = 0;
    STEP(check(shared->context, berth_model_weights_fingerprint(named, &own)));
    const uint64_t *first = berth_model_recall_state(shared->model, origin_state, sizeof own);
    const uint64_t *named_first =
        shared->weights != NULL ? NULL : berth_model_recall_state(named, origin_state, sizeof own);
    if (first == NULL || *first == own || (named_first != NULL && *first == *named_first) ||
        (shared->weights == NULL && is_same_file(shared->resumed, shared->arguments.items[0]))) {
        return EXIT_DONE;
    }
    return BAD_INPUT("%s began from other weights than %s has; to go on from it all the same, name "
                     "it as the model, or start afresh without --resume",
                     shared->resumed,
                     shared->weights != NULL ? shared->weights : shared->arguments.items[0]);
}

/* The flags count as well, so that only the same command resumes. */
static outcome check_same_run(const session *shared) {
    berth_model *named = NULL;
    outcome result = make_fresh_model(shared, &named);
    if (result == EXIT_DONE && berth_model_check_alike(shared->model, named) != BERTH_OK) {
        result = BAD_INPUT("%s is a checkpoint of another model than %s with these flags: in the "
                           "checkpoint, %s; give the earlier model and flags, or start afresh "
                           "without --resume",
                           shared->resumed, shared->arguments.items[0],
                           berth_error_message(shared->context));
    }
    result = result != EXIT_DONE ? result : check_same_origin(shared, named);
    berth_model_destroy(named);
    return result;
}

outcome check_resumed(const session *shared, const uint64_t *seed) {
    if (shared->resumed == NULL) {
        return EXIT_DONE;
    }
    berth_position position = berth_position_defaults();
    STEP(check(shared->context, berth_model_position(shared->model, &position)));
    if (seed != NULL && *seed != position.seed) {
        return BAD_INPUT("%s was trained with the seed %" PRIu64
                         ", so it cannot be resumed with another",
                         shared->resumed, position.seed);
    }
    return check_same_run(shared);
}

static berth_status keep_origin(void *user, berth_model *model, const berth_progress *progress) {
    (void)progress;
    return berth_model_keep_state(model, origin_state, user, sizeof(uint64_t));
}

/* A fit that does not resume begins with no states, so this one is kept once that has begun. */
static outcome note_origin(checkpoint_flags *self, const session *shared) {
    STEP(check(shared->context, berth_model_weights_fingerprint(shared->model, &self->origin)));
    const berth_callback callback = {sizeof callback, &self->origin, keep_origin};
    return check(shared->context, berth_model_add_callback(shared->model, &callback));
}

outcome start_checkpoints(checkpoint_flags *self, const session *shared) {
    const berth_bookmark *mark = berth_model_bookmark(shared->model);
    if (shared->resumed != NULL && mark == NULL) {
        return BAD_INPUT("%s does not say how far a fit had come; without --resume it trains on "
                         "from its weights",
                         shared->resumed);
    }
    if (shared->resumed != NULL && !shared->quiet) {
        print_aside("Resuming %s after %" PRId64 " epoch%s and %" PRId64 " step%s\n",
                    shared->resumed, mark->epochs, mark->epochs == 1 ? "" : "s", mark->epoch_steps,
                    mark->epoch_steps == 1 ? "" : "s");
    } else if (self->resume && shared->resumed == NULL) {
        warn(shared, "there is no %s yet, so training starts from the beginning", self->path);
    }
    if (shared->resumed != NULL && mark->fingerprint == 0) {
        warn(shared, "%s has no fingerprint of its data, so only the number of samples is checked",
             shared->resumed);
    }
    STEP(shared->resumed == NULL ? note_origin(self, shared) : EXIT_DONE);
    if (self->path == NULL) {
        return EXIT_DONE;
    }
    berth_checkpoint_options options = berth_checkpoint_defaults();
    options.overwrite = self->overwrite;
    options.save_best_only = self->best_only;
    if (!has_fields(self) && !self->best_only) {
        options.every_seconds = isnan(self->every_seconds) ? usual_seconds : self->every_seconds;
    }
    return check(shared->context, berth_model_add_checkpoint(shared->model, self->path, &options));
}
