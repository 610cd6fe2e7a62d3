/* The learning curves: a chart for each score, in training and in validation. */
#include <math.h>
#include <string.h>

#include "io/html/chart.h"
#include "io/html/page.h"

/* More dots than this run together. */
enum { MAX_DOTTED_EPOCHS = 30 };

/* One score over the epochs. */
typedef struct {
    const berth_history *history;
    size_t score;
    const char *part; /* "training" or "validation", which is its CSS class too. */
} curve;

static short_text score_label(double value) {
    return bt_io_format("%.5g", value);
}

/* An epoch that was cancelled has no validation scores. */
static bool has_epoch(const curve *self, size_t epoch) {
    return epoch < self->history->epoch_count && self->score < self->history->epochs[epoch]->count;
}

static point point_at(const curve *self, size_t epoch) {
    bool known = has_epoch(self, epoch);
    return (point){(double)epoch + (double)self->history->first_epoch,
                   known ? self->history->epochs[epoch]->values[self->score] : NAN};
}

static short_text describe(point at) {
    short_text value = isfinite(at.y) ? bt_io_format("%.4g", at.y) : bt_html_number(at.y);
    return bt_io_format("%s at epoch %.0f", value.text, at.x);
}

static void draw_curve(const chart *plot, const curve *self) {
    size_t epochs = self->history->epoch_count;
    bt_html(plot->stream, "<g class='%s'>\n", self->part);
    point before = {0, NAN};
    for (size_t epoch = 0; has_epoch(self, epoch); epoch++) {
        point at = point_at(self, epoch);
        bool alone = !isfinite(before.y) && !isfinite(point_at(self, epoch + 1).y);
        bt_chart_line(plot, before, at, "measured");
        if (!isfinite(at.y)) {
            bt_chart_cross(plot, at.x, describe(at).text);
        } else if (alone || epochs <= MAX_DOTTED_EPOCHS) {
            bt_chart_dot(plot, at, "measured", describe(at).text);
        }
        before = at;
    }
    bt_html(plot->stream, "</g>\n");
}

/* The key of a curve, with its last value. */
static void put_key(FILE *stream, const curve *self) {
    size_t last = self->history->epoch_count - 1;
    while (!has_epoch(self, last)) {
        last--;
    }
    bt_html(stream, "<span class='place %s'>%s %s</span> ", self->part, self->part,
            describe(point_at(self, last)).text);
}

static void draw_score(FILE *stream, const char *name, const curve *curves, size_t count) {
    size_t epochs = curves->history->epoch_count;
    chart plot = {stream, .x = {.whole = true, .label = bt_html_count},
                  .y = {.label = score_label}};
    bt_html(stream, "<figure class='card'><figcaption><h3>%s</h3>", name);
    for (size_t i = 0; i < count; i++) {
        put_key(stream, &curves[i]);
        for (size_t epoch = 0; epoch < epochs; epoch++) {
            bt_chart_cover(&plot, point_at(&curves[i], epoch));
        }
    }
    bt_html(stream, "</figcaption>\n");
    if (plot.point_count == 0) {
        bt_html(stream, "<p class='alert'>It was never finite.</p></figure>\n");
        return;
    }
    plot.x.low = (double)curves->history->first_epoch; /* The crosses need room too. */
    plot.x.high = plot.x.low + (double)epochs - 1;
    bt_chart_open(&plot, "epoch", name);
    for (size_t i = 0; i < count; i++) {
        draw_curve(&plot, &curves[i]);
    }
    bt_chart_close(&plot);
    bt_html(stream, "</figure>\n");
}

/* If there was validation, the second half of the scores is the first half's, after "val_". */
static bool has_validation(const berth_scores *scores) {
    static const char prefix[] = "val_";
    size_t half = scores->count / 2;
    bool paired = scores->count == 2 * half;
    for (size_t i = 0; paired && i < half; i++) {
        const char *name = scores->names[half + i];
        paired = strncmp(name, prefix, strlen(prefix)) == 0 &&
                 strcmp(name + strlen(prefix), scores->names[i]) == 0;
    }
    return paired;
}

void bt_html_curves(const page *self) {
    const berth_history *history = self->history;
    if (history == NULL || history->epoch_count == 0) {
        return;
    }
    const berth_scores *scores = history->epochs[0];
    size_t parts = has_validation(scores) ? 2 : 1;
    size_t count = scores->count / parts;
    bt_html(
        self->stream,
        "<section id='curves'><h2>Learning curves</h2><p>Measured. A training score is the "
        "mean over its epoch, and \u00D7 marks one that is not finite.</p><div class='cards'>\n");
    for (size_t i = 0; i < count; i++) {
        const curve curves[] = {{history, i, "training"}, {history, count + i, "validation"}};
        draw_score(self->stream, scores->names[i], curves, parts);
    }
    bt_html(self->stream, "</div></section>\n");
}
