/* Keras's CSVLogger: the epoch from 0, then the scores in the order of their names. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "io/text.h"

typedef struct {
    berth_context *context;
    bool append;
    char path[];
} csv_logger;

/* The score whose name sorts next after score `previous`, or -1. Start from -1. */
static int64_t next_column(const berth_scores *scores, int64_t previous) {
    int64_t next = -1;
    for (size_t i = 0; i < scores->count; i++) {
        if ((previous < 0 || strcmp(scores->names[i], scores->names[previous]) > 0) &&
            (next < 0 || strcmp(scores->names[i], scores->names[next]) < 0)) {
            next = (int64_t)i;
        }
    }
    return next;
}

/* Without validation, Keras still has a val_ column for each score, which it fills with NA. */
static void write_row(FILE *file, const berth_progress *progress, bool is_header) {
    const berth_scores *scores = progress->scores;
    fputs(is_header ? "epoch" : bt_io_format("%" PRId64, progress->epoch - 1).text, file);
    int rounds = berth_scores_find(scores, "val_loss") < 0 ? 2 : 1;
    for (int round = 0; round < rounds; round++) {
        for (int64_t i = next_column(scores, -1); i >= 0; i = next_column(scores, i)) {
            if (is_header) {
                fputc(',', file);
                bt_io_write_cell(file, round == 0 ? "" : "val_", scores->names[i]);
            } else {
                fprintf(file, ",%s", round == 0 ? bt_io_number_text(scores->values[i]).text : "NA");
            }
        }
    }
    fputs("\r\n", file);
}

/* The file is open only while a row is written, so that a fit may end in any way. */
static berth_status log_row(void *user, berth_model *model, const berth_progress *progress) {
    const csv_logger *self = user;
    bool is_header = !progress->epoch_ended;
    const berth_bookmark *mark = berth_model_bookmark(model);
    bool resumes = mark != NULL && (mark->epochs > 0 || mark->epoch_steps > 0);
    FILE *file = open_stream(self->path,
                             is_header && !self->append && !resumes ? OPEN_OVERWRITE : OPEN_APPEND);
    if (file == NULL) {
        return FAIL_ERRNO(self, "write");
    }
    if (!is_header || fseek(file, 0, SEEK_END) != 0 || ftell(file) == 0) {
        write_row(file, progress, is_header);
    }
    bool failed = ferror(file) != 0;
    return fclose(file) != 0 || failed ? FAIL_ERRNO(self, "write") : BERTH_OK;
}

berth_status berth_model_add_csv_logger(berth_model *model, const char *path, bool append) {
    HOLD(berth_model_context(model));
    berth_context *context = berth_model_context(model);
    if (path == NULL) {
        return berth_model_refuse_callback(model, BERTH_ERROR_ARGUMENT,
                                           "a CSV logger needs a path");
    }
    csv_logger *self = malloc(sizeof *self + strlen(path) + 1);
    if (self == NULL) {
        return berth_model_refuse_callback(model, BERTH_ERROR_MEMORY, NO_MEMORY_TEXT);
    }
    *self = (csv_logger){context, append};
    memcpy(self->path, path, strlen(path) + 1);
    berth_callback callback = berth_callback_defaults();
    callback.user = self;
    callback.on_train_begin = log_row;
    callback.on_epoch_end = log_row;
    callback.release = free;
    return berth_model_add_callback(model, &callback);
}
