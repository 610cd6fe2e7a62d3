/* Each allocation, and each call to a backend, fails in turn on the way from a file of data to a
 * model that is trained, saved, loaded and resumed. Leaks of host memory show when this runs under
 * ASan. */
#include <png.h>

#include "io/pictures.h"
#include "simulator/simulator.h"
#include "support/faulty.h"

typedef struct {
    berth_data_files *files;
    berth_dataset *data;
    berth_model *trained;
    berth_model *loaded;
} belongings;

static berth_status fit(berth_model *model, berth_dataset *data, const char *device_name,
                        int64_t steps) {
    berth_fit_options options = berth_fit_defaults();
    options.batch_size = 3;
    options.micro_batch_size = 2;
    options.max_steps = steps;
    options.resume = true;
    TRY(berth_model_set_device(model, device_name));
    return berth_model_fit(model, data, &options);
}

static berth_status go_through(berth_context *context, const char *device_name, belongings *own) {
    berth_data_options reading = berth_data_defaults();
    reading.targets = &(const char *){"kind"};
    reading.target_count = 1;
    TRY(berth_data_files_load(context, "t.csv", &reading, &own->files));
    TRY(berth_dataset_load(context, "t.csv", &reading, &own->data, NULL));
    own->trained = berth_sequential(context, BERTH_SHAPE(2));
    TRY(own->trained == NULL ? BERTH_ERROR_MEMORY : BERTH_OK);
    berth_model_add(own->trained, berth_dense(2, BERTH_SOFTMAX));
    TRY(berth_model_compile(own->trained, berth_adam(0.1), berth_sparse_categorical_crossentropy(),
                            NULL));
    TRY(berth_model_set_data_names(own->trained, own->files->names));
    TRY(fit(own->trained, own->data, device_name, 1));
    TRY(berth_model_save(own->trained, "m.keras"));
    TRY(berth_model_load(context, "m.keras", NULL, &own->loaded));
    TRY(fit(own->loaded, own->data, device_name, 2));
    return berth_model_save(own->loaded, "m.keras");
}

static berth_status use_everything(berth_context *context, const char *device_name) {
    belongings own = {0};
    berth_status status = go_through(context, device_name, &own);
    berth_model_destroy(own.loaded);
    berth_model_destroy(own.trained);
    berth_dataset_destroy(own.data);
    berth_data_files_destroy(own.files);
    return status;
}

static berth_context *new_context(berth_status *status) {
    berth_context_options options = berth_context_defaults();
    options.threads = 1;
    berth_context *context = NULL;
    *status = berth_context_create(&options, &context);
    return context;
}

static void write_data(void) {
    static const char table[] = "a,b,kind\n1,2,x\n3,4,\u00E9\n5,6,\u00E9\n7,8,x\n";
    write_file("t.csv", table, strlen(table));
}

static int64_t fail_each_allocation(berth_status (*work)(berth_context *context,
                                                         const char *argument),
                                    const char *argument) {
    berth_status status = BERTH_ERROR_MEMORY;
    int64_t failing = 0;
    while (status != BERTH_OK) {
        allocation_count = 0;
        failing = next_failure(failing);
        failing_allocation = failing;
        berth_context *context = new_context(&status);
        status = status != BERTH_OK ? status : work(context, argument);
        failing_allocation = 0;
        EXPECT((status == BERTH_OK) == (allocation_count < failing),
               "failing allocation %d gave \"%s\": %s", (int)failing, berth_status_name(status),
               berth_error_message(context));
        berth_context_destroy(context);
    }
    return failing;
}

static void each_allocation_in_turn_can_fail(void **state) {
    (void)state;
    write_data();
    assert_true(fail_each_allocation(use_everything, "cpu") > 500);
    assert_int_equal(count_files(), 2);
}

/* A picture that fails is decoded again alone, so the load may succeed all the same. */
static berth_status load_folder(berth_context *context, const char *path) {
    berth_data_files *files = NULL;
    berth_status status = berth_data_files_load(context, path, NULL, &files);
    if (status == BERTH_OK) {
        assert_int_equal(((const uint8_t *)files->x->data)[255], 1);
        assert_int_equal(((const uint8_t *)files->test_x->data)[255], 0);
    }
    berth_data_files_destroy(files);
    return status == BERTH_OK && allocation_count >= failing_allocation ? BERTH_ERROR_MEMORY
                                                                        : status;
}

static void each_allocation_for_a_folder_of_images_can_fail(void **state) {
    (void)state;
    write_jpeg("d/train/a/1.jpg", (const uint8_t[]){1}, 1, false);
    write_png("d/test/a/1.png",
              (png_sample){16, 16, PNG_COLOR_TYPE_GRAY, 1, (const uint8_t[32]){0}});
    assert_true(fail_each_allocation(load_folder, "d") > 50);
}

static void fail_each_call(size_t backend_index, const char *device_name) {
    int64_t failing = 0;
    do {
        berth_status status = BERTH_OK;
        berth_context *context = new_context(&status);
        bool is_simulated = strcmp(device_name, "sim:0") == 0;
        simulation *simulator =
            is_simulated ? sim_attach(context, &(sim_machine){NULL, {sim_discrete}, 1, true})
                         : NULL;
        make_faulty(context, backend_index, ++failing);
        status = use_everything(context, device_name);
        EXPECT(failed_call() == NULL
                   ? status == BERTH_OK
                   : status == BERTH_ERROR_DEVICE &&
                         strstr(berth_error_message(context), failed_call()) != NULL,
               "on %s, failing call %d, %s, gave \"%s\": %s", device_name, (int)failing,
               failed_call(), berth_status_name(status), berth_error_message(context));
        EXPECT_OK(context, use_everything(context, "reference"));
        berth_context_destroy(context);
        sim_destroy(simulator);
        assert_int_equal(living_objects(), 0);
    } while (failed_call() != NULL);
    assert_true(failing > 50);
}

static void each_call_to_a_backend_in_turn_can_fail_and_the_process_goes_on(void **state) {
    (void)state;
    write_data();
    fail_each_call(CPU_BACKEND, "cpu");
    fail_each_call(VULKAN_BACKEND, "sim:0");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FILE_TEST(each_allocation_in_turn_can_fail),
        FILE_TEST(each_allocation_for_a_folder_of_images_can_fail),
        FILE_TEST(each_call_to_a_backend_in_turn_can_fail_and_the_process_goes_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
