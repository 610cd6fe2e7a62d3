/** @file
 * Files of data: arrays, tables and images. Link libberth-io as well as libberth.
 * docs/data.md describes the formats. In each function `context` only receives errors and warnings.
 */
#ifndef BERTH_DATA_FILES_H
#define BERTH_DATA_FILES_H

#include "berth/training.h"

BERTH_BEGIN_DECLARATIONS

/** Reads an NPY or IDX file, gzipped or not; its contents tell which, not its name.
 *
 * Unsigned bytes and booleans become uint8, other integers int32, and floats float32. Doubles that
 * are all whole become int32 if one reaches 2^24, so that ids stay exact. A value that does not fit
 * is an error. The file may be rewritten afterwards: one that is too large for memory is mapped by
 * way of a private copy on disk. Only one that is also read-only is mapped itself, and must stay as
 * it is. Release the result with berth_array_destroy(). */
BERTH_API berth_status berth_array_load(berth_context *context, const char *path,
                                        berth_array **array);

/** Releases an array that berth_array_load() made, with its elements. */
BERTH_API void berth_array_destroy(berth_array *array);

/** Writes an array as an NPY file. Like every save, it writes a temporary file and renames it, so
 * a failure leaves any old file whole. */
BERTH_API berth_status berth_array_save(berth_context *context, const char *path,
                                        const berth_array *array);

/** One column of a table to save. This struct never grows. */
typedef struct berth_column {
    const char *name;         /**< Its heading. */
    const char *const *texts; /**< One for each row; or NULL, and then: */
    const float *numbers;     /**< the first row's, with `stride` floats from each to the next. */
    size_t stride;            /**< In floats. */
} berth_column;

/** Writes a CSV file with a header. Text that a spreadsheet would take for a formula gets an
 * apostrophe before it, which berth_data_files_load() takes away again. The path "-" is the
 * standard output. */
BERTH_API berth_status berth_table_save(berth_context *context, const char *path,
                                        const berth_column *columns, size_t column_count,
                                        int64_t rows);

/** What a path is to supply. */
typedef enum berth_data_part {
    BERTH_DATA_BOTH = 0,    /**< Samples and their targets, with any test part. */
    BERTH_DATA_SAMPLES = 1, /**< Only `x`. */
    BERTH_DATA_TARGETS = 2  /**< Only `y`. */
} berth_data_part;

/** Whether a table's first row names its columns. */
typedef enum berth_header {
    BERTH_HEADER_AUTO = 0,
    BERTH_HEADER_PRESENT = 1,
    BERTH_HEADER_ABSENT = 2
} berth_header;

/** Is told the share of `path` that has been read, from 0 to 1, each time that grows by a
 * hundredth. */
typedef void (*berth_load_callback)(void *user, const char *path, double share);

/** Settings for berth_data_files_load(). Each is 0 or NULL by default. */
typedef struct berth_data_options {
    size_t size;           /**< Set by berth_data_defaults(). */
    berth_data_part part;  /**< What to read; by default BERTH_DATA_BOTH. */
    berth_header header;   /**< For a table; by default BERTH_HEADER_AUTO. */
    char separator;        /**< A table's ',', ';', tab or space; or 0 to find out. */
    char decimal_mark;     /**< Its '.' or ','; or 0 to find out. */
    bool labels;           /**< Whether its target is a class's name even where it is a number. */
    int64_t skipped_lines; /**< At its start, for a title that is not found out. */
    size_t target_count;   /**< The length of `targets`. */
    /** A table's columns to predict. Each is a name; a number from 1, or from -1 for the last; a
     * range such as "3-7"; or a list of those with commas. "#3" is always a number. */
    const char *const *targets;
    size_t ignored_count;       /**< The length of `ignored`. */
    const char *const *ignored; /**< The columns to leave out, given alike. */
    /** A model's, or those of its training data. Columns are then taken by these names and in their
     * order, and classes get these numbers. */
    const berth_data_names *names;
    /** Height, width and 1, 3 or 4 channels, to which images are brought. With rank 0 they keep
     * their own size, which must be the same for all, and are RGB unless all are grey. */
    berth_shape image_shape;
    berth_load_callback progress; /**< May be NULL. */
    void *progress_user;          /**< Passed to `progress`. */
    /** That of text without a byte-order mark, and of the names of class folders, by its name in
     * iconv, such as "windows-1252". NULL is UTF-8. */
    const char *encoding;
    size_t category_count; /**< The length of `categories`. */
    /** Input columns, given as `targets` are, that hold categories whatever they look like. */
    const char *const *categories;
    size_t number_count;        /**< The length of `numbers`. */
    const char *const *numbers; /**< Those that hold numbers, and are no ids. */
    size_t missing_count;       /**< The length of `missing`. */
    const char *const *missing; /**< Words or numbers for a missing value, beside the usual ones and
                                   those of `names`. */
    size_t kept_count;          /**< The length of `kept`. */
    const char *const *kept; /**< Columns whose cells the result is to have as they are written. */
    berth_date_order date_order; /**< For dates that the file leaves open. */
    /** Whether a model is yet to be sized from the data. Ids and free text are then left out; a
     * target of up to 20 whole numbers names classes; and without `image_shape`, images of several
     * sizes, or above 64 x 64, are brought to a square of that at most. */
    bool for_new_model;
    bool regresses;    /**< Whether such a target stays numbers all the same. */
    bool prefers_test; /**< Whether a folder's test part is `test/`, and not `val/`, if it has both.
                        */
    /** If images would take more bytes than this, the arrays of samples have no `data`, and
     * berth_data_files_read() decodes them. With 0 they are always loaded. */
    uint64_t most_image_bytes;
} berth_data_options;

/** berth_data_defaults() for other languages. `size` is that of the caller's struct. */
BERTH_API void berth_data_options_init(berth_data_options *options, size_t size);

/** The default data options. */
static inline berth_data_options berth_data_defaults(void) {
    berth_data_options options;
    berth_data_options_init(&options, sizeof options);
    return options;
}

/** The arrays of a data set on disk. Those that it lacks are NULL. It may gain fields. */
typedef struct berth_data_files {
    berth_array *x;                /**< The samples. */
    berth_array *y;                /**< Their targets. */
    berth_array *test_x;           /**< The test part's samples. */
    berth_array *test_y;           /**< Their targets. */
    const berth_data_names *names; /**< Those that it has. Give them to the model that it trains. */
    const char *const *sample_files; /**< For images, the file of each sample of `x`; or NULL. */
    size_t kept_count;               /**< The length of `kept`. */
    const berth_column *kept;        /**< The option's columns, with a text for each sample. */
    bool is_validation;              /**< Whether the test part is named as one for validation. */
} berth_data_files;

/** Reads a CSV or NPZ file, or a folder of IDX files, CIFAR-10 batches, or images by class. For one
 * part alone it also reads an NPY or IDX file, an image, or "FILE.npz:ARRAY". `options` may be
 * NULL. Arrays come as from berth_array_load(), and a table's numbers as its doubles do. */
BERTH_API berth_status berth_data_files_load(berth_context *context, const char *path,
                                             const berth_data_options *options,
                                             berth_data_files **files);

/** Copies `count` samples of `x`, or with `of_test` those of `test_x`, given by their numbers. If
 * the array has no `data`, they are decoded from their files, on all of the context's threads. */
BERTH_API berth_status berth_data_files_read(berth_context *context, const berth_data_files *files,
                                             bool of_test, const int32_t *samples, int64_t count,
                                             void *result);

/** Releases the result of berth_data_files_load(), with its arrays. */
BERTH_API void berth_data_files_destroy(berth_data_files *files);

/** Reads the same as data sets, which own their arrays. `options` and `test` may be NULL; if `test`
 * is not, the path must have a test part. They have the names of the columns and classes. To load
 * more data for a model, give the options its berth_model_data_names(). Images that would
 * take more than `most_image_bytes`, or else a quarter of the free memory, are decoded for each
 * batch. */
BERTH_API berth_status berth_dataset_load(berth_context *context, const char *path,
                                          const berth_data_options *options,
                                          berth_dataset **training, berth_dataset **test);

BERTH_END_DECLARATIONS

#endif
