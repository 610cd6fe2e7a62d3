/* Convolutions by Winograd's method, on one thread: tiles are transformed into 36 planes, each
 * plane is a matrix product, and the products are transformed back. */
#include "backends/cpu/vector/transforms.h"

/* Channels are transformed this many at a time, so that a cell outside the image can be a short
 * array on the stack. */
enum { RUN = 256 };

/* A longer sum is cut, which bounds its table and its rounding. */
enum { PLANE_DEPTH = 256 };

/* 36 matrices, each packed as [panel][row][PANEL]. */
typedef struct {
    float *data;
    int64_t rows;
    int64_t plane;
} plane_stack;

static plane_stack stack_at(float *data, int64_t rows, int64_t columns) {
    return (plane_stack){data, rows, winograd_plane(rows, columns, PANEL)};
}

static float *stack_end(const plane_stack *stack) {
    return stack->data + WINOGRAD_PLANES * stack->plane;
}

INLINE int64_t column_place(const plane_stack *stack, int64_t column) {
    return (int64_t)((uint64_t)column / PANEL * PANEL) * stack->rows +
           (int64_t)((uint64_t)column % PANEL);
}

INLINE float *place_in(const plane_stack *stack, int64_t row, int64_t column) {
    return stack->data + column_place(stack, column) + row * PANEL;
}

/* A tensor of images, and how tiles lie over it. */
typedef struct {
    float *data;
    int64_t height;
    int64_t width;
    int64_t channels;
    int64_t top; /* Where the first tile begins. */
    int64_t left;
    int64_t side;
} tiled_images;

static tiled_images inputs_of(const winograd_shape *shape, float *data) {
    const window_attributes *w = &shape->window;
    return (tiled_images){data,         w->y.input,   w->x.input, w->channels,
                          -w->y.before, -w->x.before, SIDE};
}

static tiled_images outputs_of(const winograd_shape *shape, float *data) {
    const window_attributes *w = &shape->window;
    return (tiled_images){data, w->y.output, w->x.output, w->filters, 0, 0, shape->step};
}

typedef struct {
    int64_t image;
    int64_t y;
    int64_t x;
} tile_corner;

static tile_corner corner_of(const winograd_shape *shape, const tiled_images *images,
                             int64_t tile) {
    int64_t row = tile / shape->tiles_across;
    return (tile_corner){row / shape->tiles_down,
                         images->top + row % shape->tiles_down * shape->step,
                         images->left + tile % shape->tiles_across * shape->step};
}

static int64_t cell_place(const tiled_images *images, int64_t image, int64_t y, int64_t x) {
    return ((image * images->height + y) * images->width + x) * images->channels;
}

/* Points at one channel of each of a tile's cells, or at `outside`. */
static void find_cells(const winograd_shape *shape, const tiled_images *images, int64_t tile,
                       int64_t channel, float *outside, float **cells) {
    tile_corner corner = corner_of(shape, images, tile);
    for (int64_t y = corner.y; y < corner.y + images->side; y++) {
        uint64_t width = y >= 0 && y < images->height ? (uint64_t)images->width : 0;
        int64_t place = cell_place(images, corner.image, y, corner.x) + channel;
        for (int64_t x = corner.x; x < corner.x + images->side; x++, place += images->channels) {
            *cells++ = (uint64_t)x < width ? images->data + place : outside;
        }
    }
}

/* Inputs are spread, and the gradients of outputs are evaluated. */
static void transform_tiles(const winograd_shape *shape, const tiled_images *images, interval tiles,
                            interval channels, const plane_stack *to) {
    static const float zeros[RUN] = {0};
    for (int64_t tile = tiles.begin; tile < tiles.end; tile++) {
        for (int64_t first = channels.begin; first < channels.end; first += RUN) {
            float *cells[WINOGRAD_PLANES];
            find_cells(shape, images, tile, first, (float *)zeros, cells);
            for (int64_t c = 0; c < min_of(RUN, channels.end - first); c += LANES) {
                float *place = place_in(to, tile - tiles.begin, first - channels.begin + c);
                if (images->side == SIDE) {
                    spread_tile(cells, c, place, to->plane);
                }
                WITH_SIDE(images->side, evaluate_tile(cells, c, side, false, place, to->plane))
            }
        }
    }
}

static void combine_tiles(const winograd_shape *shape, const plane_stack *from, const float *bias,
                          interval tiles, interval filters, const tiled_images *images) {
    float unwanted[WINOGRAD_FILTER_GROUP];
    for (int64_t tile = tiles.begin; tile < tiles.end; tile++) {
        float *cells[WINOGRAD_PLANES];
        find_cells(shape, images, tile, filters.begin, unwanted, cells);
        for (int64_t f = 0; f < length_of(filters); f += LANES) {
            const float *place = place_in(from, tile - tiles.begin, f);
            vector added = bias == NULL ? (vector){0} : load(bias + filters.begin + f);
            WITH_SIDE(images->side, combine_tile(place, from->plane, side, false, added, cells, f))
        }
    }
}

/* c = a b in each plane, or with `turns_a` the transpose of a times b. */
typedef struct {
    const plane_stack *a;
    const plane_stack *b;
    const plane_stack *c;
    matmul_sizes size;
    int64_t first_column; /* Of b. */
    bool turns_a;
    bool accumulates;
} plane_product;

static void multiply_plane(const plane_product *self, int64_t plane, strip *next) {
    const float *a = self->a->data + plane * self->a->plane;
    float *c = self->c->data + plane * self->c->plane;
    for (int64_t row = 0; row < self->size.m; row += next->rows) {
        next->rows = strip_rows(self->size.m - row);
        for (int64_t i = 0; i < next->rows; i++) {
            next->a[i] = a + (self->turns_a ? column_place(self->a, row + i) : (row + i) * PANEL);
            next->c[i] = c + (row + i) * PANEL;
        }
        IN_SET(bt_multiply_strip)(next);
    }
}

static void multiply_planes(const plane_product *self) {
    int64_t steps[PLANE_DEPTH];
    strip next = {.columns = self->size.n,
                  .steps = steps,
                  .b_step = PANEL,
                  .b_panel = self->b->rows * PANEL,
                  .c_panel = self->c->rows * PANEL};
    for (int64_t first = 0; first < self->size.k; first += PLANE_DEPTH) {
        next.depth = min_of(PLANE_DEPTH, self->size.k - first);
        next.accumulates = self->accumulates || first > 0;
        for (int64_t k = 0; k < next.depth; k++) {
            steps[k] = self->turns_a ? (first + k) * PANEL : column_place(self->a, first + k);
        }
        for (int64_t plane = 0; plane < WINOGRAD_PLANES; plane++) {
            next.b = place_in(self->b, first, self->first_column) + plane * self->b->plane;
            multiply_plane(self, plane, &next);
        }
    }
}

/* Packs a block of each tap, and points at them in the order of the convolution's own taps. */
static void pack_taps(const winograd_shape *shape, winograd_block block, const float *kernel,
                      float *room, float **taps) {
    const window_attributes *w = &shape->window;
    int64_t count = w->y.size * w->x.size;
    int64_t channels = length_of(block.channels);
    int64_t filters = length_of(block.filters);
    int64_t rows[WINOGRAD_KERNEL_BLOCK];
    for (int64_t c = 0; c < channels; c++) {
        rows[c] = (block.channels.begin + c) * w->filters + block.filters.begin;
    }
    for (int64_t tap = 0; tap < count; tap++) {
        const float *from =
            kernel + (shape->flips ? count - 1 - tap : tap) * w->channels * w->filters;
        taps[tap] = room + tap * winograd_plane(channels, filters, PANEL);
        if (shape->flips) {
            from += block.filters.begin * w->channels + block.channels.begin;
            IN_SET(bt_pack_columns)(from, w->channels, channels, filters, taps[tap]);
        } else {
            IN_SET(bt_pack_rows)(from, rows, channels, filters, taps[tap]);
        }
    }
}

void IN_SET(bt_winograd_kernel)(const winograd_shape *shape, winograd_block block,
                                const float *kernel, float *planes, void *workspace) {
    float *taps[WINOGRAD_PLANES];
    pack_taps(shape, block, kernel, workspace, taps);
    const plane_stack packed = {.rows = length_of(block.channels)};
    const plane_stack to = stack_at(planes, shape->window.channels, shape->window.filters);
    for (int64_t panel = 0; panel < length_of(block.filters); panel += PANEL) {
        int64_t end = min_of(panel + PANEL, length_of(block.filters));
        for (int64_t c = 0; c < packed.rows; c++) {
            for (int64_t f = panel; f < end; f += LANES) {
                int64_t offset = column_place(&packed, f) + c * PANEL;
                float *place = place_in(&to, block.channels.begin + c, block.filters.begin + f);
                WITH_SIDE(shape->window.x.size,
                          evaluate_tile(taps, offset, side, true, place, to.plane))
            }
        }
    }
}

static void finish_tiles(const winograd_shape *shape, winograd_block block, const cpu_task *task,
                         const tiled_images *images) {
    bool adjoins = length_of(block.filters) == images->channels;
    for (int64_t tile = block.tiles.begin; tile < block.tiles.end; tile++) {
        tile_corner corner = corner_of(shape, images, tile);
        int64_t width = min_of(images->side, images->width - corner.x);
        for (int64_t y = corner.y; y < min_of(corner.y + images->side, images->height); y++) {
            for (int64_t x = 0; x < (adjoins ? 1 : width); x++) {
                int64_t first =
                    cell_place(images, corner.image, y, corner.x + x) + block.filters.begin;
                bt_run_epilogue(task, images->data + first, first,
                                length_of(block.filters) * (adjoins ? width : 1));
            }
        }
    }
}

void IN_SET(bt_winograd_convolve)(const winograd_shape *shape, winograd_block block,
                                  const cpu_task *task, const float *planes, float *scratch) {
    const window_attributes *w = &shape->window;
    const tiled_images x = inputs_of(shape, task->inputs[0]);
    const tiled_images y = outputs_of(shape, task->outputs[0]);
    int64_t tiles = length_of(block.tiles);
    const plane_stack kernel = stack_at((float *)planes, w->channels, w->filters);
    const plane_stack inputs = stack_at(scratch, tiles, w->channels);
    const plane_stack sums = stack_at(stack_end(&inputs), tiles, WINOGRAD_FILTER_GROUP);
    transform_tiles(shape, &x, block.tiles, block.channels, &inputs);
    for (int64_t f = block.filters.begin; f < block.filters.end; f += WINOGRAD_FILTER_GROUP) {
        interval group = {f, min_of(f + WINOGRAD_FILTER_GROUP, block.filters.end)};
        multiply_planes(
            &(plane_product){&inputs, &kernel, &sums, {tiles, length_of(group), w->channels}, f});
        combine_tiles(shape, &sums, task->inputs[PRODUCT_BIAS], block.tiles, group, &y);
    }
    if (task->formula != NULL) {
        finish_tiles(shape, block, task, &y);
    }
}

static void combine_taps(const winograd_shape *shape, winograd_block block, const plane_stack *sums,
                         float *gradient) {
    const window_attributes *w = &shape->window;
    float *taps[WINOGRAD_PLANES];
    for (int64_t tap = 0; tap < w->y.size * w->x.size; tap++) {
        taps[tap] = gradient + (tap * w->channels + block.channels.begin) * w->filters +
                    block.filters.begin;
    }
    for (int64_t c = 0; c < length_of(block.channels); c++) {
        for (int64_t f = 0; f < length_of(block.filters); f += LANES) {
            WITH_SIDE(w->x.size, combine_tile(place_in(sums, c, f), sums->plane, side, true,
                                              (vector){0}, taps, c * w->filters + f))
        }
    }
}

void IN_SET(bt_winograd_gradient)(const winograd_shape *shape, winograd_block block,
                                  const cpu_task *task, float *gradient, float *scratch) {
    const tiled_images x = inputs_of(shape, task->inputs[0]);
    const tiled_images dy = outputs_of(shape, task->inputs[1]);
    int64_t channels = length_of(block.channels);
    int64_t filters = length_of(block.filters);
    const plane_stack inputs = stack_at(scratch, shape->tiles_at_once, channels);
    const plane_stack outputs = stack_at(stack_end(&inputs), shape->tiles_at_once, filters);
    const plane_stack sums = stack_at(stack_end(&outputs), channels, filters);
    int64_t rounds = divide_up(length_of(block.tiles), shape->tiles_at_once);
    for (int64_t round = 0; round < rounds; round++) {
        interval some = part_of(length_of(block.tiles), 1, rounds, round);
        interval tiles = {block.tiles.begin + some.begin, block.tiles.begin + some.end};
        transform_tiles(shape, &x, tiles, block.channels, &inputs);
        transform_tiles(shape, &dy, tiles, block.filters, &outputs);
        multiply_planes(&(plane_product){&inputs,
                                         &outputs,
                                         &sums,
                                         {channels, filters, length_of(tiles)},
                                         .turns_a = true,
                                         .accumulates = round > 0});
    }
    combine_taps(shape, block, &sums, gradient);
}
