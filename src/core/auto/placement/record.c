/* Records a plan's placement, and finds it again among a later search's candidates. */
#include "core/auto/placement/record.h"

#include "core/auto/placement/search.h"
#include "core/measure/knowledge.h"

bool bt_record_placement(placement_record *self, const plan *layout, region *memory) {
    size_t nodes = layout->graph->nodes.count;
    *self = (placement_record){
        bt_plan_signature(layout), default_device(layout), layout->placement.is_split,
        .assignments = bt_region_alloc(memory, nodes, sizeof(recorded_assignment))};
    const assignment *latest = NULL;
    const char *reason = NULL;
    for (size_t n = 0; self->assignments != NULL && n < nodes; n++) {
        const assignment *where = layout->placement.nodes[n];
        if (where != NULL) {
            reason = where == latest ? reason : bt_region_copy(memory, where->reason.text);
            latest = where;
            self->assignments[self->count++] = (recorded_assignment){where->device, reason};
        }
    }
    return self->assignments != NULL && !memory->exhausted;
}

static bool is_same_step(const placement_search *self, const placement_record *record) {
    return record->signature == self->signature && record->count == self->problem.task_count;
}

bool bt_candidate_matches(const placement_search *self, const candidate_placement *next,
                          const placement_record *record) {
    const placement_problem *problem = &self->problem;
    bool matches = is_same_step(self, record);
    for (size_t t = 0; matches && t < problem->task_count; t++) {
        size_t where = next->mapping[problem->tasks[t].group];
        matches = problem->places[where].device == record->assignments[t].device;
    }
    return matches;
}

candidate_placement *bt_search_impose(placement_search *self, const placement_record *record) {
    const placement_problem *problem = &self->problem;
    if (!is_same_step(self, record)) {
        return NULL;
    }
    size_t main = bt_candidate_on(self, record->default_device)->main;
    candidate_placement *taken = &self->candidates[record->is_split ? problem->place_count : main];
    *taken = (candidate_placement){taken->mapping, main, .is_split = record->is_split};
    self->candidate_count = record->is_split ? problem->place_count + 1 : self->candidate_count;
    const char *failure = NULL;
    for (size_t t = 0; t < problem->task_count; t++) {
        size_t where = bt_candidate_on(self, record->assignments[t].device)->main;
        taken->mapping[problem->tasks[t].group] = (uint8_t)where;
        failure = failure != NULL ? failure : problem->places[where].failure;
    }
    bt_candidate_describe(self, taken);
    /* It ran, whatever the estimate of its memory says. But a device may have been lost since. */
    taken->obstacle = failure;
    taken->obstacle_status = BERTH_ERROR_DEVICE;
    bt_search_recall(self);
    return bt_candidate_matches(self, taken, record) ? taken : NULL;
}
