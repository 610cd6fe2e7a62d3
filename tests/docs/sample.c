/* What a fragment of the manual finds around it. test_samples.py supplies the two files that it
 * includes. */
#include <berth/berth.h>
#include <berth/io.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROWS = 64, WIDTH = 64, CLASSES = 5 };

void read_sample(const void *source, int32_t number, float *x, int32_t *y);

void read_sample(const void *source, int32_t number, float *x, int32_t *y) {
    (void)source;
    for (int i = 0; i < WIDTH; i++) {
        x[i] = sinf((float)(number * i));
    }
    *y = number % CLASSES;
}

#if __has_include("functions.inc")
#include "functions.inc"
#endif

static void expect_no_failure(berth_context *context) {
    if (berth_error_message(context)[0] != '\0') {
        fprintf(stderr, "%s\n", berth_error_message(context));
        exit(1);
    }
}

/* Gives the model a head if it has none, and uses it. */
static void finish(berth_context *context, berth_model *model, berth_dataset *data) {
    if (berth_model_optimizer(model) == NULL) {
        berth_model_add(model, berth_flatten());
        berth_model_add(model, berth_dense(CLASSES, BERTH_SOFTMAX));
        berth_model_compile(model, berth_sgd(0.1), berth_sparse_categorical_crossentropy(), NULL);
    }
    berth_fit_options options = berth_fit_defaults();
    options.validation_split = 0.25;
    const berth_verification *checks = NULL;
    if (berth_model_input_count(model) > 1) {
        berth_model_verify(model, NULL, 4, &checks);
    } else {
        berth_model_fit(model, data, &options);
    }
    expect_no_failure(context);
}

int main(void) {
    static float images[ROWS][WIDTH];
    static int32_t labels[ROWS];
    for (int32_t i = 0; i < ROWS; i++) {
        read_sample(NULL, i, images[i], &labels[i]);
    }
    berth_context *context = NULL;
    berth_dataset *data = NULL;
    berth_context_create(NULL, &context);
    berth_dataset_create(context, NULL,
                         &(berth_array){images, BERTH_FLOAT32, BERTH_SHAPE(ROWS, WIDTH)},
                         &(berth_array){labels, BERTH_INT32, BERTH_SHAPE(ROWS)}, &data);
    berth_model *model = berth_sequential(context, BERTH_SHAPE(8, 8, 1));
    berth_model_add(model, berth_set_text(berth_conv2d(4, 3, BERTH_RELU), "name", "last_conv"));
    finish(context, model, data);
    berth_model_save(model, "classifier.keras");
    model = berth_sequential(context, BERTH_SHAPE(8, 8, 1));
    {
#if __has_include("statements.inc")
#include "statements.inc"
#endif
        finish(context, model, data);
    }
    return 0;
}
