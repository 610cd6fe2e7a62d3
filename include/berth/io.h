/** @file
 * Files: Keras models, the callbacks that write them, and by way of berth/data_files.h, data. Link
 * libberth-io as well as libberth.
 */
#ifndef BERTH_IO_H
#define BERTH_IO_H

#include "berth/callbacks.h"
#include "berth/data_files.h"
#include "berth/explain.h"
#include "berth/ledger.h"

BERTH_BEGIN_DECLARATIONS

/** Settings for loading a model. The first three flags are true by default, and what is not loaded
 * need not be supported. */
typedef struct berth_load_options {
    size_t size;        /**< Set by berth_load_defaults(). */
    bool optimizer;     /**< The file's optimizer, with its state; by default true. */
    bool losses;        /**< Its losses; by default true. */
    bool metrics;       /**< Its metrics; by default true. */
    size_t input_count; /**< The length of the next two. */
    /** One sample's shape at each input, which gives the usual values of the sizes that the file
     * leaves open. Each such input then needs one. With NULL those sizes are BERTH_OPEN_SIZE. */
    const berth_shape *input_shapes;
    /** The berth_model_input_name() that each shape is for, or NULL if they are in order. With
     * names, an input that leaves no size open needs no shape. */
    const char *const *input_names;
    /** Whether a model from JSON, which has no weights, may use random ones without training them.
     * By default it then refuses to predict, be evaluated or saved, or train with frozen layers. */
    bool untrained;
    const char *weights; /**< A file for berth_model_load_weights(), or NULL. */
} berth_load_options;

/** berth_load_defaults() for other languages. `size` is that of the caller's struct. */
BERTH_API void berth_load_options_init(berth_load_options *options, size_t size);

/** The default load options. */
static inline berth_load_options berth_load_defaults(void) {
    berth_load_options options;
    berth_load_options_init(&options, sizeof options);
    return options;
}

/** Reads a `.keras` file, zipped or as a folder, a whole-model `.h5` file or the output of Keras's
 * `to_json()`; its contents tell which, not its name. `options` may be NULL. All that Berth does
 * not support is listed in one message, with BERTH_ERROR_UNSUPPORTED. A file never runs code, and
 * never leads to another file being opened.
 *
 * What predictions do not need only draws a warning. A metric that Berth lacks is left out. For an
 * optimizer, a loss, a constraint or a regularizer, the model holds a mistake, which
 * berth_model_status() and the calls that need it report until the model is compiled again. */
BERTH_API berth_status berth_model_load(berth_context *context, const char *path,
                                        const berth_load_options *options, berth_model **model);

/** The same from `bytes` bytes of memory, which are not needed afterwards. */
BERTH_API berth_status berth_model_load_memory(berth_context *context, const void *data,
                                               size_t bytes, const berth_load_options *options,
                                               berth_model **model);

/** Sets all of a model's weights from a `.weights.h5` file, a weight file of Keras 2, or a whole
 * model's file. A model that Berth saved also brings its input scales and the names of its data.
 * The optimizer stays as it is, and the bookmark goes. A file that does not fit changes nothing. */
BERTH_API berth_status berth_model_load_weights(berth_model *model, const char *path);

/** Writes a `.keras` file for Keras 3.4 and later, with the optimizer's state. `path` must end in
 * ".keras", since Keras goes by the name. A failure leaves any old file whole, and weights that are
 * NaN or infinite never replace one. */
BERTH_API berth_status berth_model_save(berth_model *model, const char *path);

/** The same, but another run's file is first renamed to `NAME.previous.keras`, with a warning. One
 * that had that name takes a number, as in `NAME.previous.1.keras`. The run's own files are the one
 * that it resumed, and those that it has saved. */
BERTH_API berth_status berth_model_save_keeping_previous(berth_model *model, const char *path);

/** Fails unless a save could now write to `path`. It leaves no trace, and changes no old file. */
BERTH_API berth_status berth_context_check_writable(berth_context *context, const char *path);

/** Keras's ModelCheckpoint. */
typedef struct berth_checkpoint_options {
    size_t size;         /**< Set by berth_checkpoint_defaults(). */
    bool save_best_only; /**< Whether to save only when `monitor` improves; by default false. */
    berth_direction direction; /**< By default BERTH_DIRECTION_AUTO. */
    const char *monitor;       /**< By default "val_loss". */
    /** It also saves within an epoch, after about this much training; 0, the default, is never.
     * A fit can resume from there. It goes with neither `save_best_only` nor fields
     * in the path. */
    double every_seconds;
    /** Unless it is 0, another run's file at that path is destroyed. By default that is kept, as by
     * berth_model_save_keeping_previous(). */
    int64_t overwrite;
} berth_checkpoint_options;

/** berth_checkpoint_defaults() for other languages. `size` is that of the caller's struct. */
BERTH_API void berth_checkpoint_options_init(berth_checkpoint_options *options, size_t size);

/** The default checkpoint options. */
static inline berth_checkpoint_options berth_checkpoint_defaults(void) {
    berth_checkpoint_options options;
    berth_checkpoint_options_init(&options, sizeof options);
    return options;
}

/** Adds a callback that saves the model after each epoch, unless its loss or a weight is NaN or
 * infinite. `path` may hold `{epoch}` or a score's name in braces, as in
 * "m-{epoch:02d}-{val_loss:.2f}.keras". `options` may be NULL. */
BERTH_API berth_status berth_model_add_checkpoint(berth_model *model, const char *path,
                                                  const berth_checkpoint_options *options);

/** Adds Keras's CSVLogger, which writes a row of scores after each epoch. Unless `append`, each fit
 * that does not resume starts the file afresh. */
BERTH_API berth_status berth_model_add_csv_logger(berth_model *model, const char *path,
                                                  bool append);

/** Writes a ledger's events as Chrome's trace JSON, which Perfetto opens. See
 * berth_context_set_tracing(). */
BERTH_API berth_status berth_trace_save(berth_context *context, const char *path,
                                        const berth_ledger *ledger);

/** What a report shows beside the model. Each pointer may be NULL, and is so by default. */
typedef struct berth_report_options {
    size_t size;                          /**< Set by berth_report_defaults(). */
    const berth_ledger *ledger;           /**< For the transfers, and one step's ops. */
    const berth_explanation *explanation; /**< For the comparison of devices. */
    const char *title;                    /**< In place of the model's name. */
    const char *failure; /**< The error that ended the run, which then heads the page. */
    const berth_confusion *confusion; /**< For the scores of each class, and their matrix. */
    const char *confusion_data;       /**< What it was counted on, such as "the validation data". */
} berth_report_options;

/** berth_report_defaults() for other languages. `size` is that of the caller's struct. */
BERTH_API void berth_report_options_init(berth_report_options *options, size_t size);

/** The default report options. */
static inline berth_report_options berth_report_defaults(void) {
    berth_report_options options;
    berth_report_options_init(&options, sizeof options);
    return options;
}

/** Writes one self-contained HTML page about a model, with its latest fit if it has had one.
 * `options` may be NULL. */
BERTH_API berth_status berth_model_save_report(berth_model *model, const char *path,
                                               const berth_report_options *options);

BERTH_END_DECLARATIONS

#endif
