/** @file
 * What a saved model keeps beside its weights: its place in training, and the names of its data.
 */
#ifndef BERTH_STATE_H
#define BERTH_STATE_H

#include "berth/dataset.h"
#include "berth/model.h"

BERTH_BEGIN_DECLARATIONS

/** Where a model is in its random numbers. With the weights and the optimizer's state, this is all
 * that later training depends on. */
typedef struct berth_position {
    size_t size;          /**< Set by berth_position_defaults(). */
    uint64_t seed;        /**< As berth_model_set_seed() sets it. */
    int64_t random_steps; /**< Steps in which a layer drew random numbers. */
    int64_t epochs;       /**< Epochs begun, each of which had its own order. */
} berth_position;

/** berth_position_defaults() for other languages. `size` is that of the caller's struct. */
BERTH_API void berth_position_init(berth_position *position, size_t size);

/** The position of a new model. */
static inline berth_position berth_position_defaults(void) {
    berth_position position;
    berth_position_init(&position, sizeof position);
    return position;
}

/** Fills in `position`, which came from berth_position_defaults(). */
BERTH_API berth_status berth_model_position(berth_model *model, berth_position *position);

/** Makes the model go on from `position`. */
BERTH_API berth_status berth_model_set_position(berth_model *model, const berth_position *position);

/** How far a model's latest fit has come, and what its bits depend on. A saved model keeps it. */
typedef struct berth_bookmark {
    size_t size;         /**< Set by berth_bookmark_defaults(). */
    int64_t epochs;      /**< Those that have ended. */
    int64_t epoch_steps; /**< Those done of the next. */
    int64_t samples;     /**< A fit that resumes must agree in this and the next two. */
    int64_t batch_size;  /**< That of all devices together. */
    bool shuffle;        /**< Whether each epoch has a new order. */
    /** A fit that resumes takes this and `device` again, unless it is given others. It warns if
     * either, `threads` or `kernels` differs. */
    int64_t micro_batch_size;
    const char *device;  /**< Several have their shares. It is NULL if "auto" split the model. */
    int64_t threads;     /**< On the CPU, or 0. */
    uint64_t kernels;    /**< A digest of the hardware and the kernel of each op. */
    size_t total_count;  /**< The length of `totals`. */
    const float *totals; /**< The sums behind the scores of the unfinished epoch. */
    /** Of the training and validation data, the input scales and the class weights; or 0 if it is
     * not known. A fit that resumes must agree in it. */
    uint64_t fingerprint;
} berth_bookmark;

/** berth_bookmark_defaults() for other languages. `size` is that of the caller's struct. */
BERTH_API void berth_bookmark_init(berth_bookmark *bookmark, size_t size);

/** A bookmark to fill in. */
static inline berth_bookmark berth_bookmark_defaults(void) {
    berth_bookmark bookmark;
    berth_bookmark_init(&bookmark, sizeof bookmark);
    return bookmark;
}

/** The bookmark, which the model owns until it next trains. It is NULL before any fit, after one
 * that failed in the middle of its steps, and after training on a single batch. */
BERTH_API const berth_bookmark *berth_model_bookmark(const berth_model *model);

/** Gives the model a copy of `bookmark`, or none if that is NULL. */
BERTH_API berth_status berth_model_set_bookmark(berth_model *model, const berth_bookmark *bookmark);

/** What a callback needs to go on where it was. This struct never grows. */
typedef struct berth_kept_state {
    const char *name; /**< As it was given. */
    size_t bytes;     /**< The size of `data`. */
    const void *data; /**< Aligned for any type. */
} berth_kept_state;

/** The most states that a model keeps. */
#define BERTH_MAX_KEPT_STATES 1024

/** Keeps a copy of `bytes` bytes under `name`, in place of any earlier one; or, if `data` is NULL,
 * nothing. States last as long as the run does: a fit that resumes finds them, and any other
 * training begins with none. They are saved with the bookmark, unless the name begins with a dot.
 */
BERTH_API berth_status berth_model_keep_state(berth_model *model, const char *name,
                                              const void *data, size_t bytes);

/** What is kept under `name`, or NULL unless there is such a state of exactly `bytes` bytes. The
 * model owns it until that state is replaced or dropped. */
BERTH_API const void *berth_model_recall_state(const berth_model *model, const char *name,
                                               size_t bytes);

/** The kept states in turn, and then NULL. */
BERTH_API const berth_kept_state *berth_model_kept_state(const berth_model *model, size_t index);

/** Fails with BERTH_ERROR_DATA, and names the first difference, unless two models have the same
 * layers, losses, metrics and optimizer, with the same options. Names, weights and the options for
 * earlier versions of Keras do not count. It tells whether a checkpoint is one of the model that
 * was asked for. */
BERTH_API berth_status berth_model_check_alike(berth_model *model, berth_model *other);

/** A number that tells the weights that the model was given from others. Those that it drew at
 * random do not count. Kept as a state, it tells whether a run began from the same ones. */
BERTH_API berth_status berth_model_weights_fingerprint(berth_model *model, uint64_t *fingerprint);

/** What a table's input column holds. */
typedef enum berth_column_kind {
    BERTH_COLUMN_NUMBER = 0,   /**< It gives one number. True is 1, and False 0. */
    BERTH_COLUMN_DATE = 1,     /**< It gives the days since 1970, with the time as a fraction. */
    BERTH_COLUMN_CATEGORY = 2, /**< It gives a 1 for its category, and a 0 for each other. */
    BERTH_COLUMN_UNUSED = 3    /**< It gives nothing, and a file with a header may lack it. */
} berth_column_kind;

/** How a date such as 03/04/2025 is read. */
typedef enum berth_date_order {
    BERTH_DATE_ORDER_AUTO = 0, /**< As the column's other dates show. */
    BERTH_DAY_FIRST = 1,
    BERTH_MONTH_FIRST = 2
} berth_date_order;

/** How a table's input column becomes numbers. This struct never grows. */
typedef struct berth_column_encoding {
    berth_column_kind kind;        /**< What it holds. */
    berth_date_order date_order;   /**< For dates that leave it open. */
    double fill;                   /**< For a missing number or date; or NaN to refuse one. */
    size_t category_count;         /**< The length of `categories`. */
    const char *const *categories; /**< Any other gives all zeros, as a missing one does. */
    bool has_indicator;            /**< Whether one more number is 1 where the cell is missing. */
} berth_column_encoding;

/** Whether its fields have values that exist, and go together. */
BERTH_API bool berth_column_is_valid(const berth_column_encoding *encoding);

/** How many numbers of a sample the column gives. */
static inline size_t berth_column_width(const berth_column_encoding *encoding) {
    return (encoding->kind <= BERTH_COLUMN_DATE ? 1 : encoding->category_count) +
           (encoding->has_indicator ? 1 : 0);
}

/** What a model's data is called. A saved model keeps the names. Each is UTF-8. */
typedef struct berth_data_names {
    size_t size;                /**< Set by berth_data_names_defaults(). */
    size_t input_count;         /**< The length of `inputs`. */
    const char *const *inputs;  /**< The columns of a table that make up a sample, in order. */
    size_t target_count;        /**< The length of `targets`. */
    const char *const *targets; /**< Those that make up its target. */
    size_t class_count;         /**< The length of `classes`. */
    const char *const *classes; /**< By class number. */
    /** 0, or the number of input columns. A table without a header has these, and no `inputs`. */
    size_t encoding_count;
    const berth_column_encoding *encodings; /**< The columns' numbers follow one another. */
    size_t missing_count;                   /**< The length of `missing`. */
    const char *const *missing;             /**< The table's own marks for a missing value. */
} berth_data_names;

/** berth_data_names_defaults() for other languages. `size` is that of the caller's struct. */
BERTH_API void berth_data_names_init(berth_data_names *names, size_t size);

/** No names. */
static inline berth_data_names berth_data_names_defaults(void) {
    berth_data_names names;
    berth_data_names_init(&names, sizeof names);
    return names;
}

/** The names, which the model owns until they are set again; or NULL if it has none. */
BERTH_API const berth_data_names *berth_model_data_names(const berth_model *model);

/** Gives the model a copy of `names`, or none if that is NULL. */
BERTH_API berth_status berth_model_set_data_names(berth_model *model,
                                                  const berth_data_names *names);

/** A data set's names, which it owns until they are set again; or NULL if it has none. */
BERTH_API const berth_data_names *berth_dataset_data_names(const berth_dataset *dataset);

/** Gives a data set a copy of `names`, or none if that is NULL. A model that has no names takes
 * those of the data that it is fitted to, and one that has refuses a data set with other columns or
 * classes. */
BERTH_API berth_status berth_dataset_set_data_names(berth_dataset *dataset,
                                                    const berth_data_names *names);

BERTH_END_DECLARATIONS

#endif
