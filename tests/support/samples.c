/* Makes the tests' data sets. */
#include "support/samples.h"

#include "support/support.h"

enum { SIDE = 28, PIXELS = SIDE * SIDE, CLASSES = 10 };

static samples with_dataset(berth_context *context, samples self) {
    EXPECT_OK(context, berth_dataset_create(context, NULL, &self.x, &self.y, &self.dataset));
    return self;
}

samples make_images(berth_context *context, int64_t rows) {
    uint8_t *x = test_memory((size_t)rows, PIXELS);
    uint8_t *y = test_memory((size_t)rows, 1);
    uint64_t state = 1;
    for (int64_t row = 0; row < rows; row++) {
        y[row] = (uint8_t)(random_bits(&state) % CLASSES);
        for (int64_t pixel = 0; pixel < PIXELS; pixel++) {
            bool bright = pixel / SIDE / 2 == y[row] + 2;
            x[row * PIXELS + pixel] = (uint8_t)(random_bits(&state) % 128 + (bright ? 128 : 0));
        }
    }
    return with_dataset(context, (samples){{x, BERTH_UINT8, BERTH_SHAPE(rows, SIDE, SIDE)},
                                           {y, BERTH_UINT8, BERTH_SHAPE(rows)}});
}

samples make_table(berth_context *context, int64_t rows, int64_t inputs, int64_t outputs) {
    float *x = test_memory((size_t)(rows * inputs), sizeof(float));
    float *y = test_memory((size_t)(rows * outputs), sizeof(float));
    uint64_t state = 2;
    for (int64_t i = 0; i < rows * inputs; i++) {
        x[i] = random_between(&state, -1, 1);
    }
    for (int64_t i = 0; i < rows * outputs; i++) {
        const float *row = x + i / outputs * inputs;
        y[i] = 0.5F * sinf(row[i % outputs % inputs] + row[inputs - 1]);
    }
    return with_dataset(context, (samples){{x, BERTH_FLOAT32, BERTH_SHAPE(rows, inputs)},
                                           {y, BERTH_FLOAT32, BERTH_SHAPE(rows, outputs)}});
}

void free_samples(samples *self) {
    berth_dataset_destroy(self->dataset);
    free((void *)self->x.data);
    free((void *)self->y.data);
}
