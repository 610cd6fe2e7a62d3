/* Scales a chart's axes, and draws in them. */
#include "io/html/chart.h"

#include <math.h>

/* The labels of about this many fit across a phone. */
enum { INTERVALS = 5 };

/* A narrower range, relative to its values, would give ticks that have the same label. */
static const double narrowest_range = 1e-3;

/* Keeps a rounding error from adding a tick, or from showing in place of 0. */
static const double slack = 1e-9;

static double scaled(const axis *self, double value) {
    return self->base == 0 ? value : log(value) / log(self->base);
}

static double percent(const axis *self, double value) {
    return 100 * (scaled(self, value) - self->low) / (self->high - self->low);
}

/* A NaN has none, nor has 0 on a logarithmic axis. */
static bool has_place(const chart *self, point at) {
    return isfinite(scaled(&self->x, at.x)) && isfinite(scaled(&self->y, at.y));
}

static void cover(axis *self, double value, bool first) {
    value = scaled(self, value);
    self->low = first ? value : fmin(self->low, value);
    self->high = first ? value : fmax(self->high, value);
}

void bt_chart_cover(chart *self, point at) {
    if (has_place(self, at)) {
        cover(&self->x, at.x, self->point_count == 0);
        cover(&self->y, at.y, self->point_count == 0);
        self->point_count++;
    }
}

/* Puts a tick at each end. A linear axis gets a step of 1, 2 or 5 times a power of ten. */
static void round_axis(axis *self) {
    double size = fmax(fabs(self->low), fabs(self->high));
    if (self->high - self->low <= size * narrowest_range) {
        double margin = self->whole || size == 0 ? 1 : size / 20;
        self->low -= size == 0 && self->base == 0 ? 0 : margin; /* Few scores go below 0. */
        self->high += margin;
    }
    double rough = (self->high - self->low) / INTERVALS;
    double power = pow(10, floor(log10(rough)));
    double digit = rough / power;
    self->step = power * (digit > 5 ? 10 : digit > 2 ? 5 : digit > 1 ? 2 : 1);
    if (self->whole) {
        self->step = self->base == 0 ? fmax(self->step, 1) : ceil(rough - slack);
    }
    double unit = self->base == 0 ? self->step : 1;
    self->low = floor(self->low / unit + slack) * unit;
    self->intervals = (int)ceil((self->high - self->low) / self->step - slack);
    self->high = self->low + self->intervals * self->step;
}

static void draw_ticks(const chart *self, const axis *along) {
    for (int i = 0; i <= along->intervals; i++) {
        double tick = along->low + i * along->step;
        tick = fabs(tick) < along->step * slack ? 0 : tick;
        short_text label = along->label(along->base == 0 ? tick : pow(along->base, tick));
        double at = 100.0 * i / along->intervals;
        if (along == &self->x) {
            bt_html(self->stream,
                    "<line x1='%.2f%%' x2='%.2f%%' y2='100%%'/>"
                    "<text x='%.2f%%' y='100%%' dy='17'>%s</text>\n",
                    at, at, at, label.text);
        } else {
            bt_html(self->stream,
                    "<line y1='%.2f%%' y2='%.2f%%' x2='100%%'/>"
                    "<text class='y' x='-8' y='%.2f%%' dy='4'>%s</text>\n",
                    100 - at, 100 - at, 100 - at, label.text);
        }
    }
}

void bt_chart_open(chart *self, const char *x_name, const char *y_name) {
    round_axis(&self->x);
    round_axis(&self->y);
    bt_html(self->stream, "<svg class='chart' role='img' aria-label='%s by %s'><g class='axes'>\n",
            y_name, x_name);
    draw_ticks(self, &self->x);
    draw_ticks(self, &self->y);
    bt_html(self->stream, "<text x='50%%' y='100%%' dy='34'>%s</text></g>\n", x_name);
}

void bt_chart_close(const chart *self) {
    bt_html(self->stream, "</svg>\n");
}

void bt_chart_line(const chart *self, point from, point to, const char *look) {
    if (has_place(self, from) && has_place(self, to)) {
        bt_html(self->stream,
                "<line class='%s' x1='%.2f%%' y1='%.2f%%' x2='%.2f%%' y2='%.2f%%'/>\n", look,
                percent(&self->x, from.x), 100 - percent(&self->y, from.y), percent(&self->x, to.x),
                100 - percent(&self->y, to.y));
    }
}

void bt_chart_dot(const chart *self, point at, const char *look, const char *tip) {
    if (has_place(self, at)) {
        bt_html(self->stream,
                "<circle class='%s' cx='%.2f%%' cy='%.2f%%' r='3.5'><title>%s</title></circle>\n",
                look, percent(&self->x, at.x), 100 - percent(&self->y, at.y), tip);
    }
}

void bt_chart_cross(const chart *self, double x, const char *tip) {
    bt_html(self->stream, "<text class='cross' x='%.2f%%' y='-2'>\u00D7<title>%s</title></text>\n",
            percent(&self->x, x), tip);
}
