/* Builds a job's steps under a strategy, and is the place that tries again under another. */
#include "model/train/compiled_job.h"

#include <inttypes.h>

#include "base/numbers.h"
#include "model/distributed/ranks.h"
#include "model/step/memory_fallback.h"

typedef struct {
    const model_job *job;
    compiled_job *result;
    strategy start;       /* The latest from which no memory was saved, */
    memory_causes causes; /* and why some was since. */
    berth_status status;  /* These two are of the latest attempt. */
    shortfall lack;
} attempts;

void bt_compiled_job_free(compiled_job *self) {
    bt_batch_free(&self->batches[LAST_BATCH]);
    bt_batch_free(&self->batches[FULL_BATCH]);
    bt_stream_close(&self->feed);
    *self = (compiled_job){0};
}

/* The last batch may be in fewer parts, and so in larger ones. */
static berth_status open_stream(const model_job *job, compiled_job *self, step_spec *spec) {
    step_spec last = *spec;
    last.batch_size = sample_count(&job->data->samples) % spec->batch_size;
    int64_t most = bt_part_size(job->model, spec, &self->strategy);
    bool is_whole = most == spec->batch_size;
    most = max_of(most, last.batch_size > 0 ? bt_part_size(job->model, &last, &self->strategy) : 0);
    bt_dataset_drop_copies(job->data);
    return bt_stream_open(&self->feed, job->model, job->data, most, is_whole, spec);
}

static berth_status plan_batches(const model_job *job, compiled_job *self, part_sums *sums) {
    step_spec spec = job->step;
    strategy how = self->strategy;
    TRY(how.streams ? open_stream(job, self, &spec) : BERTH_OK);
    TRY(bt_batch_plan(job->model, spec, how, sums, &self->batches[FULL_BATCH]));
    if (job->last_batch_size == 0) {
        return BERTH_OK;
    }
    short_text name = {""};
    bt_text_append(name.text, sizeof name.text, "%s, last batch", spec.name);
    spec.name = name.text;
    spec.batch_size = job->last_batch_size;
    bt_request_follow(&how.placing, job_plan(self));
    return bt_batch_plan(job->model, spec, how, sums, &self->batches[LAST_BATCH]);
}

static berth_status load_batches(const model_job *job, const compiled_job *self, shortfall *lack) {
    berth_program *programs[MAX_LOADED_TOGETHER];
    size_t count = 0;
    for (size_t b = 0; b < COUNT_OF(self->batches); b++) {
        for (size_t s = 0; s < BATCH_STEPS; s++) {
            if (self->batches[b].steps[s].program != NULL) {
                programs[count++] = self->batches[b].steps[s].program;
            }
        }
    }
    int64_t parts = self->batches[FULL_BATCH].part_count;
    return bt_programs_build(programs, count, min_of(job->sure_runs, INT64_MAX / parts) * parts,
                             lack);
}

/* The weights are filled last, so that a model which is too large is refused before that. */
static berth_status attempt(attempts *self, strategy how) {
    const model_job *job = self->job;
    compiled_job *result = self->result;
    bt_compiled_job_free(result);
    result->strategy = how;
    self->lack = (shortfall){0};
    part_sums sums = {0};
    berth_status status = plan_batches(job, result, &sums);
    bt_sums_free(&sums);
    TRY(status);
    TRY(load_batches(job, result, &self->lack));
    TRY(bt_model_initialize(job->model));
    bt_report_memory_causes(job->model, &result->batches[FULL_BATCH], &self->causes);
    return how.streams ? bt_stream_start(&result->feed) : BERTH_OK;
}

static bool start_over(attempts *self, strategy *next) {
    self->causes = (memory_causes){0};
    *next = self->start;
    return true;
}

/* If no micro-batch fits the device that was worth them, the slower one serves after all. */
static bool retry_for_memory(attempts *self, strategy *next) {
    const batch_steps *refused = &self->result->batches[FULL_BATCH];
    if (self->lack.device == NULL) {
        return false;
    }
    if (bt_use_less_memory(self->job->model, refused, &self->lack, next, &self->causes)) {
        return true;
    }
    if (next->placing.given.by_default.cause == CAUSE_WORTH_SHRINKING) {
        self->start.placing.may_shrink = false;
        return start_over(self, next);
    }
    self->status = bt_fail_to_fit(self->job->model, refused, &self->lack);
    return false;
}

static void warn_of_other_rank(const berth_model *model, int64_t most_samples) {
    const rank_group *ranks = &trainer_of(model)->ranks;
    int64_t rank = 0;
    while (ranks->words[rank].facts[0] != most_samples) {
        rank++;
    }
    if (rank != ranks->view.rank) {
        bt_context_log(model->context, BERTH_LOG_WARNING,
                       "rank %" PRId64 " lacks the memory for its share, so all run each batch as "
                       "micro-batches of up to %" PRId64 ". %s",
                       rank, most_samples, bt_parts_consequence(model, STEP_TRAIN));
    }
}

/* Ranks exchange in step, so all take the micro-batches of the one with the least memory. */
static bool retry_for_ranks(attempts *self, strategy *next) {
    berth_model *model = self->job->model;
    if (next->placing.given.device_group.ranks == NULL) {
        return false;
    }
    self->status = bt_ranks_meet(model, self->status, (int64_t[RANK_FACTS]){next->most_samples});
    if (self->status != BERTH_OK || bt_ranks_dissenter(model, 0) == 0) {
        return false;
    }
    self->start.most_samples = bt_ranks_least(model, 0);
    warn_of_other_rank(model, self->start.most_samples);
    return start_over(self, next);
}

berth_status bt_job_compile(const model_job *job, compiled_job *self) {
    attempts state = {job, self};
    TRY(bt_choose_strategy(job, &state.start));
    strategy how = state.start;
    do {
        state.status = attempt(&state, how);
    } while (retry_for_memory(&state, &how) || retry_for_ranks(&state, &how));
    return state.status;
}
