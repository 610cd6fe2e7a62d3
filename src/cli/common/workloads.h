/* The built-in models. */
#ifndef BERTH_CLI_COMMON_WORKLOADS_H
#define BERTH_CLI_COMMON_WORKLOADS_H

#include "cli/common/program.h"

typedef struct {
    const char *name;
    berth_shape input_shape;
    int64_t batch_size;
    bool classifies; /* If so its targets are class numbers; if not, rows of floats. */
    berth_model *(*build)(berth_context *context, berth_shape input);
    berth_config *(*optimizer)(void);
    berth_config *(*loss)(void);
    berth_config *(*metric)(void);
} workload;

/* Images are bytes, and other samples are floats. */
static inline bool takes_images(const workload *chosen) {
    return chosen->input_shape.rank == 3;
}

/* The list ends with one whose name is NULL. */
extern const workload workloads[];

/* The workload of that name, or NULL. */
const workload *find_workload(const char *name);

/* The same, for a name that the user gave. */
outcome require_workload(const char *name, const workload **found);

/* The model, compiled with the workload's own optimizer, loss and metric. */
berth_model *create_workload(berth_context *context, const workload *chosen);

#endif
