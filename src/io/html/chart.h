/* Line charts. Positions are percentages, so a chart fills any width and its text keeps its size.
 */
#ifndef BERTH_IO_HTML_CHART_H
#define BERTH_IO_HTML_CHART_H

#include "io/html/markup.h"

typedef struct {
    double base; /* Of its logarithm, or 0 if it is linear. */
    bool whole;  /* Whether ticks are at whole numbers only, or at whole powers of `base`. */
    short_text (*label)(double value);

    /* These three are logarithms if the axis is logarithmic. */
    double low;
    double high;
    double step;
    int intervals;
} axis;

typedef struct {
    FILE *stream;
    axis x;
    axis y;
    size_t point_count;
} chart;

typedef struct {
    double x;
    double y;
} point;

/* Widens the axes to hold a point. Cover every point, and then open the chart. */
void bt_chart_cover(chart *self, point at);

/* Rounds the axes, and draws them. */
void bt_chart_open(chart *self, const char *x_name, const char *y_name);
void bt_chart_close(const chart *self);

/* `look` is a CSS class, and `tip` is shown under the pointer. */
void bt_chart_line(const chart *self, point from, point to, const char *look);
void bt_chart_dot(const chart *self, point at, const char *look, const char *tip);

/* Marks, above the chart, an `x` whose value cannot be drawn. */
void bt_chart_cross(const chart *self, double x, const char *tip);

#endif
