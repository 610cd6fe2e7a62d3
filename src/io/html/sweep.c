/* Each route's step time against the batch size. */
#include "io/html/chart.h"
#include "io/html/page.h"

/* An unknown time is 0, which a logarithmic axis has no place for. */
static point point_of(const berth_sweep_point *sample) {
    return (point){(double)sample->batch_size, sample->step.seconds};
}

static void draw_route(const page *self, const chart *plot, const berth_route *route) {
    const berth_sweep_point *points = route->points;
    bt_html(self->stream, "<g class='%s'>\n", bt_html_colour(self, route->name).text);
    for (size_t i = 1; i < route->point_count; i++) {
        bool measured = points[i - 1].step.source == BERTH_SOURCE_MEASURED &&
                        points[i].step.source == BERTH_SOURCE_MEASURED;
        bt_chart_line(plot, point_of(&points[i - 1]), point_of(&points[i]),
                      berth_source_name(measured ? BERTH_SOURCE_MEASURED : BERTH_SOURCE_PREDICTED));
    }
    for (size_t i = 0; i < route->point_count; i++) {
        point at = point_of(&points[i]);
        const char *source = berth_source_name(points[i].step.source);
        bt_chart_dot(plot, at, source,
                     bt_io_format("%s at batch %s: %s, %s", route->name, bt_html_count(at.x).text,
                                  bt_html_seconds(at.y).text, source)
                         .text);
    }
    bt_html(self->stream, "</g>\n");
}

void bt_html_sweep(const page *self) {
    size_t route_count = self->explanation == NULL ? 0 : self->explanation->route_count;
    chart plot = {self->stream, .x = {2, true, bt_html_count}, .y = {10, true, bt_html_seconds}};
    for (size_t r = 0; r < route_count; r++) {
        const berth_route *route = self->explanation->routes[r];
        for (size_t i = 0; i < route->point_count; i++) {
            bt_chart_cover(&plot, point_of(&route->points[i]));
        }
    }
    if (plot.point_count == 0) {
        return;
    }
    bt_html(self->stream,
            "<section id='sweep'><h2>Step time by batch size</h2><p>Filled points are measured, "
            "and hollow ones predicted. Both axes are logarithmic. A batch size that does not "
            "fit is left out.</p><figure class='card'><figcaption>");
    for (size_t r = 0; r < route_count; r++) {
        if (self->explanation->routes[r]->point_count > 0) {
            bt_html(self->stream, "<span>");
            bt_html_place(self, self->explanation->routes[r]->name);
            bt_html(self->stream, "</span> ");
        }
    }
    bt_html(self->stream, "</figcaption>\n");
    bt_chart_open(&plot, "batch size", "step time");
    for (size_t r = route_count; r-- > 0;) {
        draw_route(self, &plot, self->explanation->routes[r]);
    }
    bt_chart_close(&plot);
    bt_html(self->stream, "</figure></section>\n");
}
