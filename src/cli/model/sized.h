/* mlp and cnn, the models that take their sizes from the data. */
#ifndef BERTH_CLI_MODEL_SIZED_H
#define BERTH_CLI_MODEL_SIZED_H

#include "cli/common/program.h"

typedef enum { NOT_SIZED, SIZED_MLP, SIZED_CNN } sized_kind;

typedef enum {
    TASK_REGRESSION,
    TASK_CLASS_NUMBERS,
    TASK_ONE_HOT,
    TASK_YES_OR_NO /* For each output. */
} task_kind;

/* Of each place along an array's last axis. */
typedef struct {
    size_t count;  /* 0 if they are not known. */
    double *means; /* It begins the memory of both. */
    double *variances;
} statistics;

/* As the variance of an input, it leaves that no effect. */
#define BOUNDLESS_VARIANCE 1e30F

/* What such a model is made from. */
typedef struct {
    int64_t rows; /* 0 until there is data. */
    berth_shape input;
    statistics inputs; /* Images of bytes have none. */
    task_kind task;
    int64_t outputs;
    statistics targets; /* For a regression. */
} data_outline;

/* A model's file or folder of that name comes first. */
sized_kind find_sized(const char *name);

/* The layers alone. */
berth_model *build_sized(berth_context *context, sized_kind kind, const data_outline *data);

berth_config *sized_loss(const data_outline *data);

/* It makes a regression's squared error 1 for a model that predicts the mean. */
double sized_loss_weight(const berth_config *loss, const data_outline *data);

berth_status add_sized_metric(berth_model *model, const data_outline *data);
berth_config *sized_optimizer(void);
int64_t sized_batch_size(sized_kind kind, const data_outline *data);

#endif
