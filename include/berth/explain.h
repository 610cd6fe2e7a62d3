/** @file
 * Why a model is as fast as it is on each device, and where it should run.
 */
#ifndef BERTH_EXPLAIN_H
#define BERTH_EXPLAIN_H

#include "berth/graph.h"
#include "berth/training.h"

BERTH_BEGIN_DECLARATIONS

/** Where a figure comes from. */
typedef enum berth_source {
    BERTH_SOURCE_UNKNOWN = 0,   /**< There is none, and its value is 0. */
    BERTH_SOURCE_PREDICTED = 1, /**< From the device's cost model. */
    BERTH_SOURCE_MEASURED = 2   /**< From running it on that device. */
} berth_source;

/** "unknown", "predicted" or "measured". The string is static. */
BERTH_API const char *berth_source_name(berth_source source);

/** A time. This struct never grows. */
typedef struct berth_figure {
    double seconds;      /**< Its value. */
    berth_source source; /**< How that is known. */
} berth_figure;

/** One op of a step. */
typedef struct berth_op_cost {
    const char *name;   /**< As in the ledger. */
    const char *layer;  /**< The one that it belongs to, or "". */
    const char *device; /**< Where it runs. */
    const char *reason; /**< Why it runs there. */
    const char *kernel; /**< The code that runs it. */
    double flops;       /**< Arithmetic in one run. */
    double bytes;       /**< Memory read and written in one run. */
    berth_figure time;  /**< Without its launch. */
    bool compute_bound; /**< Whether to judge it by FLOP/s, and not by bytes a second. */
} berth_op_cost;

/** The step at another batch size. This struct never grows. */
typedef struct berth_sweep_point {
    int64_t batch_size;   /**< Its samples. */
    berth_figure step;    /**< The time of one step. */
    berth_status problem; /**< Why there is no figure, such as BERTH_ERROR_MEMORY; or BERTH_OK. */
} berth_sweep_point;

/** One way to run the step: on one device as far as it can, or cut across several. */
typedef struct berth_route {
    const char *name;                /**< Such as "vulkan:0", or "vulkan:0 with cpu". */
    const berth_device_info *device; /**< The main one, or NULL if its driver is not loaded. */
    const char *problem;             /**< Why it cannot be taken, or NULL. */
    size_t device_count;             /**< The length of `devices`. */
    const char *const *devices; /**< The main one's id, then those of any others that it uses. */
    bool is_cut;                /**< Whether it uses more than one. */
    bool is_split;              /**< Whether a search cut it, and not only pins and fallbacks. */

    berth_figure step; /**< The time of one step. */
    /** The ops' own time. It, the next four and `other` add up to `step`. */
    berth_figure compute;
    berth_figure transfers; /**< Bytes on their way between devices, or to and from the host. */
    berth_figure launch;    /**< Starting kernels, whatever they then do. */
    berth_figure waiting;   /**< The delay of each wait for a device, beyond its work. */
    berth_figure input;     /**< Picking and converting the batch. */
    berth_figure startup;   /**< Once: opening the device, compiling, and uploading. */
    uint64_t memory_bytes;  /**< Planned, over all its devices. */

    size_t op_count;                 /**< The length of `ops`. */
    const berth_op_cost *const *ops; /**< The costliest first. */
    size_t point_count;              /**< The length of `points`. */
    const berth_sweep_point *points; /**< By rising batch size, this one's included. */
    /** Whether its devices, or ranks, share each batch. It then has only `step`. */
    bool is_shared;
    /** What the parts leave of `step`. They are found apart from it, so this is negative if they
     * overlap, or if timing each alone slowed it. */
    berth_figure other;
} berth_route;

/** What one more device would do by sharing the batch of the fastest one. */
typedef struct berth_sharing {
    const char *first;   /**< The fastest device. */
    const char *extra;   /**< The one that would join it. */
    berth_figure alone;  /**< The step of the first. */
    berth_figure shared; /**< The step of both. */
    int64_t samples;     /**< Those of a batch that the extra device would take. */
    /** The least power of two from which a batch is predicted to be 10% faster so, and to fit; or
     * 0.
     */
    int64_t pays_from;
} berth_sharing;

/** How much work berth_model_explain() may do. */
typedef enum berth_effort {
    BERTH_EFFORT_RECALL = 0,  /**< It loads no driver, and only caches the latest fit's time. */
    BERTH_EFFORT_PREDICT = 1, /**< It calibrates the devices that it has no model of. */
    BERTH_EFFORT_MEASURE = 2  /**< It also times the real step on each, software included. */
} berth_effort;

/** The step to explain. */
typedef enum berth_subject {
    BERTH_SUBJECT_USUAL = 0, /**< Training if the model is compiled, and otherwise prediction. */
    BERTH_SUBJECT_TRAINING = 1,
    BERTH_SUBJECT_PREDICTION = 2,
    /** The latest fit's, placed as it was. It needs that fit's data set as `data`, and takes the
     * batch size and the number of steps from the fit. */
    BERTH_SUBJECT_FIT = 3
} berth_subject;

/** Settings for berth_model_explain(). */
typedef struct berth_explain_options {
    size_t size;        /**< Set by berth_explain_defaults(). */
    int64_t batch_size; /**< By default 32. */
    int64_t steps; /**< The length of the job, which start-up counts against; by default 1000. */
    berth_effort effort; /**< By default BERTH_EFFORT_MEASURE. */
    bool recalibrate;    /**< Whether to ignore and replace cached cost models; by default false. */
    /** A route that would take longer than this to time is only predicted; by default 5. */
    double max_seconds;
    berth_subject subject; /**< By default BERTH_SUBJECT_USUAL. */
    bool sweep;            /**< Whether to work out other batch sizes too; by default true. */
    /** By default true. If not, whatever the effort, a GPU whose driver is not loaded has only the
     * time that an earlier run left in the cache. */
    bool load_drivers;
    /** The step runs on it, and in training its memory and its upload count. Its copies on devices
     * are freed. By default NULL, which stands for one batch of zeros. */
    berth_dataset *data;
} berth_explain_options;

/** berth_explain_defaults() for other languages. `size` is that of the caller's struct. */
BERTH_API void berth_explain_options_init(berth_explain_options *options, size_t size);

/** The default options for explaining. */
static inline berth_explain_options berth_explain_defaults(void) {
    berth_explain_options options;
    berth_explain_options_init(&options, sizeof options);
    return options;
}

/** A further finding, such as a slow link or a fallback. */
typedef struct berth_note {
    /** Its kind, such as "slow_link". Unlike the text, it is the same in every version.
     * docs/slow-gpu.md lists the codes. */
    const char *code;
    const char *text;         /**< The finding, in words. */
    const berth_route *route; /**< The one that it is about, or NULL. */
} berth_note;

/** The outcome of berth_model_explain(). */
typedef struct berth_explanation {
    const char *text; /**< All of the following that matters most, to print. */
    /** One line: which device is faster, by how much, why, and from which batch size it is not. */
    const char *verdict;
    berth_subject subject;            /**< Never BERTH_SUBJECT_USUAL. */
    int64_t batch_size;               /**< No more than the data has samples. */
    size_t route_count;               /**< The length of `routes`. */
    const berth_route *const *routes; /**< The fastest step first. */
    /** The one that the fit took, or that the model would take; or NULL if none can. */
    const berth_route *chosen;
    const char *reason;                   /**< Why that one. */
    size_t note_count;                    /**< The length of `notes`. */
    const berth_note *const *notes;       /**< All else that was found. */
    size_t sharing_count;                 /**< The length of `sharings`. */
    const berth_sharing *const *sharings; /**< For training, and hardware that is calibrated. */
} berth_explanation;

/** Explains a step of the model. `options` may be NULL. Weights, optimizer state, random numbers
 * and the ledger are left as they were. The model owns the result until that thread asks again. */
BERTH_API berth_status berth_model_explain(berth_model *model, const berth_explain_options *options,
                                           const berth_explanation **explanation);

/** Adds a step for a batch of that size to an empty graph, and gives the outputs to compile it for.
 * The list must last until the next call. */
typedef berth_status (*berth_step_builder)(void *user, berth_graph *graph, int64_t batch_size,
                                           berth_tensor *const **outputs, size_t *output_count);

/** Explains a step that the application builds from ops, as berth_model_explain() does a model's.
 * `build` is called for each batch size that is looked at, and the inputs are zeros. `device_name`
 * is the one that a program would be given. Several devices are each explained alone. The options
 * can name neither a fit nor data. The result needs its context to live. */
BERTH_API berth_status berth_explanation_create(berth_context *context, const char *device_name,
                                                berth_step_builder build, void *user,
                                                const berth_explain_options *options,
                                                berth_explanation **explanation);

/** Releases what berth_explanation_create() made. */
BERTH_API void berth_explanation_destroy(berth_explanation *explanation);

BERTH_END_DECLARATIONS

#endif
