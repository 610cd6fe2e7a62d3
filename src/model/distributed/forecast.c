/* Predicts shared steps from the cost model's steps at two batch sizes. */
#include "model/distributed/forecast.h"

#include <math.h>

#include "base/numbers.h"
#include "core/compiler/buckets.h"

/* The second batch size is this many times smaller or, for a tiny batch, larger. */
enum { SIZE_RATIO = 4 };

/* An estimate of memory knows nothing of how tensors will be packed. */
static const double memory_margin = 0.9;

static pace find_pace(const forecast *self, placement_search *searches[2], const int64_t sizes[2],
                      size_t p) {
    const place *there = &searches[0]->problem.places[p];
    const candidate_placement *own = &searches[0]->candidates[p];
    const candidate_placement *other = bt_candidate_on(searches[1], there->device);
    pace found = {there->device,   there->costs,    there->calibrated,
                  there->eligible, .correction = 1, .startup = own->predicted.startup};
    found.runs_all =
        other != NULL && own->fallbacks == 0 && (own->obstacle == NULL || own->is_over_budget);
    if (other == NULL) {
        return found;
    }
    double span = (double)(sizes[0] - sizes[1]);
    double seconds = step_seconds(&own->predicted);
    double each = (seconds - step_seconds(&other->predicted)) / span;
    each = fmin(fmax(each, 1e-3 * seconds / (double)sizes[0]), seconds / (double)sizes[0]);
    double scale = there->calibrated ? candidate_step(own) / seconds : 1;
    found.each = each * scale;
    found.fixed = (seconds - each * (double)sizes[0]) * scale;

    double peak = bt_memory_use(&searches[0]->problem, own->mapping, p).peak;
    double bytes =
        (peak - bt_memory_use(&searches[1]->problem, other->mapping, other->main).peak) / span;
    double spare = memory_margin * there->capacity - peak - 2 * self->weight_bytes;
    found.most_samples = (double)sizes[0] + spare / fmax(bytes, 1);
    return found;
}

berth_status bt_forecast_make(forecast *self, const model_job *subject, placement_search *own,
                              search_scope scope, int64_t batch_size) {
    const berth_model *model = subject->model;
    *self = (forecast){.least = bt_least_part(model, STEP_TRAIN)};
    for (size_t i = 0; i < model->weights.count; i++) {
        if (weight_is_trained(model->weights.items[i])) {
            self->weight_bytes += (double)type_bytes(&model->weights.items[i]->variable->type);
            self->weight_count++;
        }
    }
    const int64_t sizes[] = {batch_size, batch_size >= SIZE_RATIO ? batch_size / SIZE_RATIO
                                                                  : batch_size * SIZE_RATIO};
    unsigned asked = 0;
    dry_run other = {0};
    scope.effort = BERTH_EFFORT_RECALL;
    scope.may_cut = false;
    berth_status status = bt_dry_run_open(&other, subject, sizes[1], scope);
    for (size_t p = 0; status == BERTH_OK && p < own->problem.place_count; p++) {
        const candidate_placement *same =
            bt_candidate_on(&other.search, own->problem.places[p].device);
        asked |= own->problem.places[p].asked && same != NULL ? PLACE_BIT(same->main) : 0;
    }
    bool changed = false;
    status = status != BERTH_OK ? status : bt_search_ask(&other.search, asked, &changed);
    for (size_t p = 0; status == BERTH_OK && p < own->problem.place_count; p++) {
        self->paces[self->count++] =
            find_pace(self, (placement_search *[]){own, &other.search}, sizes, p);
    }
    bt_dry_run_close(&other);
    return status;
}

pace *bt_pace_of(const forecast *self, const device *member) {
    for (size_t i = 0; i < self->count; i++) {
        if (self->paces[i].device == member) {
            return (pace *)&self->paces[i];
        }
    }
    return NULL;
}

/* The first replica sends the weights once, and takes gradients from each of the others. */
double bt_forecast_replica(const forecast *self, const device_group *sharers, size_t replica,
                           double samples) {
    const pace *own = bt_pace_of(self, sharers->devices[replica]);
    double downloads = sharers->count > 1;
    double uploads = replica == 0 ? (double)sharers->count - 1 : 1;
    double copying =
        self->weight_bytes * (downloads * own->costs.download + uploads * own->costs.upload) +
        self->weight_count * (downloads + uploads) * own->costs.launch;
    return own->correction * (own->fixed + samples * own->each + copying);
}

/* Buckets overlap, so that only one of them is in the way on each of its two journeys. */
static double exchange_seconds(const forecast *self, const device_group *sharers) {
    double longest = 0;
    for (size_t replica = 0; sharers->count > 1 && replica < sharers->count; replica++) {
        const cost_model *costs = &bt_pace_of(self, sharers->devices[replica])->costs;
        longest = fmax(longest, costs->wait + fmin(self->weight_bytes, BUCKET_BYTES) *
                                                  fmax(costs->upload, costs->download));
    }
    return 2 * longest;
}

double bt_forecast_step(const forecast *self, const device_group *sharers, int64_t batch_size) {
    division whole = {sharers->count > 1 ? sharers->shares : NULL, sharers->count, batch_size,
                      self->least};
    double longest = 0;
    for (size_t replica = 0; replica < sharers->count; replica++) {
        longest = fmax(longest, bt_forecast_replica(self, sharers, replica,
                                                    (double)samples_of(whole, replica)));
    }
    return longest + exchange_seconds(self, sharers);
}

/* Gives each replica what it can do in that time, and returns the sum. */
static double fill_replicas(const forecast *self, device_group *sharers, double seconds,
                            bool minds_memory) {
    double sum = 0;
    for (size_t replica = 0; replica < sharers->count; replica++) {
        const pace *own = bt_pace_of(self, sharers->devices[replica]);
        double samples = (seconds - bt_forecast_replica(self, sharers, replica, 0)) /
                         (own->correction * own->each);
        samples = minds_memory ? fmin(samples, own->most_samples) : samples;
        sum += sharers->shares[replica] = fmax(samples, (double)self->least);
    }
    return sum;
}

/* A batch that does not fit even so is cut into micro-batches, which speed alone should share. */
void bt_forecast_balance(const forecast *self, device_group *sharers, int64_t batch_size) {
    enum { HALVINGS = 50 };
    double total = (double)batch_size;
    double low = 0;
    double high = 0;
    for (size_t replica = 0; replica < sharers->count; replica++) {
        high = fmax(high, bt_forecast_replica(self, sharers, replica, total + 1));
    }
    bool fits = fill_replicas(self, sharers, high, true) >= total;
    for (int i = 0; i < HALVINGS; i++) {
        double middle = (low + high) / 2;
        *(fill_replicas(self, sharers, middle, fits) < total ? &low : &high) = middle;
    }
    fill_replicas(self, sharers, high, fits);
    const device_group exact = *sharers;
    division whole = {exact.shares, exact.count, batch_size, self->least};
    for (size_t replica = 0; replica < sharers->count; replica++) {
        sharers->shares[replica] = (double)max_of(samples_of(whole, replica), 1);
    }
}

device_group bt_forecast_join(const forecast *self, device_group sharers, device *extra,
                              int64_t batch_size) {
    sharers.devices[sharers.count++] = extra;
    bt_forecast_balance(self, &sharers, batch_size);
    return sharers;
}

bool bt_could_join(const device_group *sharers, const pace *extra) {
    bool could = extra->runs_all && sharers->count < MAX_REPLICAS;
    for (size_t replica = 0; replica < sharers->count; replica++) {
        could &= sharers->devices[replica] != extra->device &&
                 !bt_may_be_one_card(sharers->devices[replica], extra->device);
    }
    return could;
}
