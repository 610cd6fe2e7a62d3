/* A process that trains one model after another does not grow. */
#include <stdio.h>

#include <malloc.h>

#include "support/learner.h"

#ifdef __SANITIZE_ADDRESS__
size_t sanitizer_bytes(void) __asm__("__sanitizer_get_current_allocated_bytes");
#endif

static size_t bytes_in_use(void) {
#ifdef __SANITIZE_ADDRESS__
    return sanitizer_bytes();
#else
    struct mallinfo2 now = mallinfo2();
    return now.uordblks + now.hblkhd;
#endif
}

static void train_once(berth_context *context) {
    samples table = make_lessons(context, 10);
    berth_model *model = make_learner(context, "cpu", true, berth_adam(0.01));
    berth_fit_options options = berth_fit_defaults();
    options.batch_size = 4;
    EXPECT_OK(context, berth_model_fit(model, table.dataset, &options));
    berth_model_destroy(model);
    free_samples(&table);
}

/* A context that lasts, and so its ledger too, must not grow either. */
static void a_thousand_cycles_of_create_fit_and_destroy_do_not_grow_memory(void **state) {
    enum { WARM_UP = 50, CYCLES = 1000, SMALLEST_LEAK = 16 };
    size_t before = 0;
    berth_context_options options = berth_context_defaults();
    options.threads = 1;
    ((berth_context *)*state)->settings.threads = 1;
    for (int cycle = -WARM_UP; cycle < CYCLES; cycle++) {
        before = cycle == 0 ? bytes_in_use() : before;
        berth_context *context = NULL;
        assert_int_equal(berth_context_create(&options, &context), BERTH_OK);
        train_once(context);
        berth_context_destroy(context);
        train_once(*state);
    }
    printf("%zu bytes were in use before, and %zu are after\n", before, bytes_in_use());
    EXPECT_BETWEEN(bytes_in_use(), 1, before + (size_t)CYCLES * SMALLEST_LEAK - 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(a_thousand_cycles_of_create_fit_and_destroy_do_not_grow_memory)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
