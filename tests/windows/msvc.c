/* Built with MSVC's conventions and no C library. It passes structs both ways, is called back, and
 * saves a file. */
#include <berth/berth.h>
#include <berth/io.h>

int start(void);

int _fltused; /* NOLINT(bugprone-reserved-identifier): any code with floats refers to it. */

static void count_line(void *user, berth_log_level level, const char *message) {
    *(int *)user += level == BERTH_LOG_WARNING && message[0] == 'w';
}

int start(void) {
    static const float values[] = {0, 1};
    static const berth_array x = {values, BERTH_FLOAT32, {2, {2, 1}}};
    static const berth_shape sample = {1, {1}};
    static berth_context_options options;
    int lines = 0;
    berth_context_options_init(&options, sizeof options);
    options.log = count_line;
    options.log_user = &lines;
    berth_context *context = NULL;
    berth_context_create(&options, &context);
    berth_context_warn(context, "warned");
    berth_model *model = berth_sequential(context, sample);
    berth_model_add(model, berth_dense(3, BERTH_RELU));
    berth_array *loaded = NULL;
    bool works = berth_model_save(model, "msvc.keras") == BERTH_OK &&
                 berth_array_save(context, "msvc.npy", &x) == BERTH_OK &&
                 berth_array_load(context, "msvc.npy", &loaded) == BERTH_OK &&
                 berth_shape_count(loaded->shape) == 2 && lines == 1;
    berth_array_destroy(loaded);
    berth_model_destroy(model);
    berth_context_destroy(context);
    return works ? 0 : 1;
}
