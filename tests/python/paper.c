/* With libberth's objects, a library whose only GPU is on paper. It lets the dispatches of a step
 * from Python be compared with those of the same model from C. */
#include "cli/common/workloads.h"
#include "support/paper_gpu.h"

BERTH_API berth_context *berth_paper_context(void);
BERTH_API size_t berth_paper_dispatches(const char *workload_name);
BERTH_API int64_t berth_paper_batch_size(const char *workload_name);

static paper_gpu *shared_gpu(void) {
    static paper_gpu *gpu;
    gpu = gpu != NULL ? gpu : paper_gpu_start(discrete_gpu_limits);
    return gpu;
}

berth_context *berth_paper_context(void) {
    return shared_gpu()->context;
}

/* Those of a built-in model's step; or with NULL, of the latest step. */
size_t berth_paper_dispatches(const char *workload_name) {
    if (workload_name != NULL) {
        paper_gpu_train(shared_gpu(), workload_name);
    }
    return shared_gpu()->submitted.count;
}

int64_t berth_paper_batch_size(const char *workload_name) {
    return find_workload(workload_name)->batch_size;
}
