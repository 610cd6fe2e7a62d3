/* Keeps a bundle of tasks open for as long as the order of reads and writes allows. */
#include "backends/gpu/packer.h"

berth_status bt_pack_flush(packer *self) {
    return bt_bundle_flush(&self->open, self->limits, self->schedule, self->error);
}

berth_status bt_pack_end_submission(packer *self) {
    TRY(bt_pack_flush(self));
    gpu_schedule *schedule = self->schedule;
    if (self->first_dispatch < schedule->dispatches.count) {
        schedule->dispatches.items[self->first_dispatch].begins_submission = true;
    }
    self->first_dispatch = schedule->dispatches.count;
    self->seconds = 0;
    return BERTH_OK;
}

berth_status bt_pack_reserve(packer *self, double seconds) {
    TRY(self->seconds + seconds > SUBMISSION_SECONDS ? bt_pack_end_submission(self) : BERTH_OK);
    self->seconds += seconds;
    return BERTH_OK;
}

berth_status bt_pack_dispatch(packer *self, gpu_dispatch *dispatch, const bound_formula *epilogue) {
    gpu_schedule *schedule = self->schedule;
    TRY(bt_bundle_precedes(&self->open, dispatch) ? bt_pack_flush(self) : BERTH_OK);
    time_share whole = {schedule->dispatches.count, self->op_index, 1};
    bool has_block =
        epilogue->site == 0 ||
        (bt_gpu_begin_table(schedule, dispatch) &&
         bt_gpu_extend_table(schedule, dispatch, &epilogue->block, block_words(epilogue)));
    if (!has_block || !LIST_PUSH(schedule->shares, whole) ||
        !LIST_PUSH(schedule->dispatches, *dispatch)) {
        return FAIL_MEMORY(self->error);
    }
    return BERTH_OK;
}

berth_status bt_pack_task(packer *self, const gpu_task *task) {
    gpu_task own = *task;
    own.op_index = self->op_index;
    bool joined = false;
    TRY(bt_bundle_add(&self->open, self->limits, &own, &joined, self->error));
    if (joined) {
        return BERTH_OK;
    }
    TRY(bt_pack_flush(self));
    return bt_bundle_add(&self->open, self->limits, &own, &joined, self->error);
}
