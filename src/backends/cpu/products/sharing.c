/* Cuts products along their rows, columns and sums, wherever that repeats the least work. */
#include <math.h>
#include <stdatomic.h>

#include "backends/cpu/products/products.h"

/* About 2 us of one core, below which handing an item over costs what it saves. */
static const double smallest_item = 1e5;

/* Once each thread has an item, more of them even out a thread that is late. They are made while
 * each is at least this large, and while all the repeated work is below this share. */
static const double smallest_spare_item = 4e6;
static const double spare_share = 0.02;
enum { MAX_ITEMS_A_THREAD = 16 };

/* What a cut repeats, in multiply-adds for each element: fetching a again, packing b again, and
 * storing and adding a partial sum. */
static const double a_cost = 5;
static const double b_cost = 7;
static const double sum_cost = 12;

/* A core's prefetcher runs on past the end of its part of a row, into lines that another core has.
 * This is what that costs for each row of each tensor. */
static const double row_end_cost = 300;

/* Weights that fit the cores' own caches stay with the thread that updates them, which has whole
 * rows. This is what it costs for each of them to cut across those rows. */
static const double crossing_cost = 8;
enum { CACHED_WEIGHTS = 128 << 10 };

enum { ALONG_ROWS, ALONG_COLUMNS, ALONG_DEPTH, DIRECTIONS };

/* Sums are cut at multiples of this. */
enum { DEPTH_GRAIN = 32 };

/* A float sum drifts, most of all where its terms are equal. Sums that are longer than these are
 * cut, which keeps even those within about 2e-5. Kernels add blocks of a few hundred terms, but
 * sgemm adds term by term where one side is a vector. */
enum { LONGEST_DEPTH = 8192, LONGEST_VECTOR_DEPTH = 2048 };

/* A weight and Adam's moments, each of which is both read and written. */
enum { UPDATED_TENSORS = 6 };

typedef struct {
    int64_t parts[DIRECTIONS];
    int64_t tensors; /* Of the shape of c, that are written. */
    bool keeps_rows_of_b;
    bool is_staged; /* Whether blocks are written to the staging memory. */
} product_grid;

int64_t bt_useful_threads(const processor *cpu, double multiply_adds) {
    return cpu->switches->kernels.shares_all
               ? cpu->threads
               : (int64_t)fmax(fmin(multiply_adds / smallest_item, cpu->threads), 1);
}

static double repeated_work(matmul_sizes size, const product_grid *grid) {
    const int64_t *parts = grid->parts;
    double m = (double)size.m;
    double n = (double)size.n;
    double k = (double)size.k;
    double sums = parts[ALONG_DEPTH] == 1 ? 0 : (double)parts[ALONG_DEPTH];
    bool crosses = grid->keeps_rows_of_b && parts[ALONG_ROWS] * parts[ALONG_COLUMNS] > 1;
    return (crosses ? k * n * crossing_cost : 0) +
           (double)(parts[ALONG_ROWS] - 1) * k * n * b_cost +
           (double)(parts[ALONG_COLUMNS] - 1) *
               (m * k * a_cost + (k + m * (double)grid->tensors) * row_end_cost) +
           sums * m * n * sum_cost + (sums > 0 ? smallest_item : 0);
}

/* Multiplies the parts along the best direction by `factor`, unless that repeats over `limit`. */
static bool cut(product_grid *grid, matmul_sizes size, int64_t panel, int64_t factor,
                double limit) {
    const int64_t most[DIRECTIONS] = {size.m / STRIP_ROWS, divide_up(size.n, panel),
                                      size.k / DEPTH_GRAIN};
    int best = DIRECTIONS;
    for (int along = 0; along < DIRECTIONS; along++) {
        product_grid trial = *grid;
        trial.parts[along] *= factor;
        double repeated = repeated_work(size, &trial);
        if (trial.parts[along] <= most[along] && repeated < limit) {
            limit = repeated;
            best = along;
        }
    }
    if (best < DIRECTIONS) {
        grid->parts[best] *= factor;
    }
    return best < DIRECTIONS;
}

static int64_t block_count(const product_grid *grid) {
    return grid->parts[ALONG_ROWS] * grid->parts[ALONG_COLUMNS] * grid->parts[ALONG_DEPTH];
}

static int64_t longest_depth(const product_list *list) {
    bool has_vector = min_of(list->largest.m, list->largest.n) == 1;
    return list->library != NULL && has_vector ? LONGEST_VECTOR_DEPTH : LONGEST_DEPTH;
}

static product_grid choose_grid(const cpu_task *task, const product_list *list) {
    matmul_sizes size = list->largest;
    double work =
        (double)size.m * (double)round_up(size.n, task->cpu->vectors->lanes) * (double)size.k;
    int64_t panel = task->cpu->vectors->panel;
    int64_t threads = bt_useful_threads(task->cpu, work * (double)list->count);
    product_grid grid = {{1, 1, 1}, feeds_update(task) ? UPDATED_TENSORS : 1};
    product first = list->describe(task, 0);
    grid.keeps_rows_of_b = is_contiguous(&first.a.columns) && is_contiguous(&first.b.columns) &&
                           size.k * size.n <= CACHED_WEIGHTS * threads;
    /* Several products may differ in size, so each is shared out unless they are many. */
    int64_t wanted = list->count > 4 * threads ? 1 : threads;
    for (int64_t factor = 2; wanted > 1; factor++) {
        for (; wanted % factor == 0; wanted /= factor) {
            int64_t tried = factor;
            while (tried > 1 && !cut(&grid, size, panel, tried, INFINITY)) {
                tried = tried > 2 ? divide_up(tried, 2) : 1;
            }
        }
    }
    grid.parts[ALONG_DEPTH] *= divide_up(size.k, grid.parts[ALONG_DEPTH] * longest_depth(list));
    double limit = repeated_work(size, &grid) + spare_share * work;
    /* A library does best with the largest blocks. */
    while (threads > 1 && list->library == NULL &&
           2 * block_count(&grid) * list->count <= MAX_ITEMS_A_THREAD * threads &&
           work / (double)(2 * block_count(&grid)) >= smallest_spare_item &&
           cut(&grid, size, panel, 2, limit)) {
    }
    grid.is_staged = grid.parts[ALONG_DEPTH] > 1 ||
                     (feeds_update(task) && (size.k > MAX_DEPTH || list->library != NULL));
    return grid;
}

int64_t bt_staging_bytes(const cpu_task *task, const product_list *list) {
    product_grid grid = choose_grid(task, list);
    return grid.is_staged ? grid.parts[ALONG_DEPTH] * type_bytes(&task->op->outputs[0]) : 0;
}

typedef struct {
    const cpu_task *task;
    const product_list *list;
    product_grid grid;
    float *staging;
    atomic_bool *failed;
} shared_products;

/* A thread's items are neighbours, so it has a part of every product. */
static void run_block(const void *job, int64_t item, const team_member *member) {
    const shared_products *self = job;
    const cpu_task *task = self->task;
    const int64_t *parts = self->grid.parts;
    product whole = self->list->describe(task, item % self->list->count);
    item /= self->list->count;
    int64_t sum = item / parts[ALONG_COLUMNS] / parts[ALONG_ROWS];
    product_block block = {part_of(whole.size.m, 2, parts[ALONG_ROWS],
                                   item / parts[ALONG_COLUMNS] % parts[ALONG_ROWS]),
                           part_of(whole.size.n, task->cpu->vectors->panel, parts[ALONG_COLUMNS],
                                   item % parts[ALONG_COLUMNS]),
                           part_of(whole.size.k, DEPTH_GRAIN / 4, parts[ALONG_DEPTH], sum)};
    whole.c.data = self->grid.is_staged ? self->staging + sum * type_count(&task->op->outputs[0])
                                        : task->outputs[0];
    whole.bias = sum == 0 ? whole.bias : NULL;
    whole.epilogue_of = task->formula != NULL && parts[ALONG_DEPTH] == 1 ? task : NULL;
    if (self->list->library == NULL) {
        task->cpu->vectors->multiply(&whole, block, member->workspace);
    } else if (!self->list->library(&whole, block)) {
        atomic_store(self->failed, true);
    }
}

bool bt_share_products(const cpu_task *task, const product_list *list, float *staging) {
    atomic_bool failed = false;
    shared_products job = {task, list, choose_grid(task, list), staging, &failed};
    bt_team_run(task->cpu->team, block_count(&job.grid) * list->count, run_block, &job);
    if (job.grid.parts[ALONG_DEPTH] > 1) {
        bt_join_parts(task, staging, job.grid.parts[ALONG_DEPTH]);
    }
    return !atomic_load(&failed);
}
