/* The model, a row for each layer. Its branches run down lanes at the left, as in a commit graph.
 */
#include <math.h>
#include <string.h>

#include "io/html/page.h"

/* In pixels. A layer's dot is level with its row's first line. Many lanes are squeezed. */
enum { DOT_Y = 15, MARGIN = 12, LANE_WIDTH = 14, MAX_LANES_WIDTH = 112 };

/* With more rows than this the table scrolls, and a strip above it shows them all. */
enum { MAX_ROWS_IN_VIEW = 20 };

static double lane_x(const outline *layers, int lane) {
    return MARGIN + lane * fmin(LANE_WIDTH, (double)MAX_LANES_WIDTH / layers->lane_count);
}

static short_text row_colour(const page *self, const outline_row *row) {
    return bt_html_colour(self, row->device);
}

/* Each row draws its own slice of the graph, so that it may be of any height. */
static void draw_lanes(const page *self, size_t index) {
    FILE *stream = self->stream;
    const outline *layers = &self->layers;
    const outline_row *row = &layers->rows[index];
    double x = lane_x(layers, row->lane);
    bt_html(stream, "<svg><path d='");
    for (size_t i = 0; i < row->call->input_count; i++) {
        double from = lane_x(layers, layers->rows[row->sources[i]].lane);
        bt_html(stream, "M%g 0Q%g %d %g %d", from, from, DOT_Y, x, DOT_Y);
    }
    bt_html(stream, "'/>");
    for (size_t i = 0; i <= index; i++) {
        if (layers->rows[i].last_use > index) {
            double at = lane_x(layers, layers->rows[i].lane);
            bt_html(stream, "<line x1='%g' x2='%g' y1='%d' y2='100%%'/>", at, at,
                    i == index ? DOT_Y : 0);
        }
    }
    bt_html(stream, "<circle cx='%g' cy='%d' r='5'/></svg>", x, DOT_Y);
}

static bool is_crossing(const berth_transfer_record *move) {
    return strcmp(move->from, "host") != 0 && strcmp(move->to, "host") != 0;
}

static bool crosses_at(const page *self, const berth_transfer_record *move, size_t index) {
    const char *path = self->layers.rows[index].path;
    return strncmp(move->tensor, path, strlen(path)) == 0 && is_crossing(move) &&
           bt_outline_find_tensor(&self->layers, move->tensor) == index;
}

static void put_crossings(const page *self, size_t index) {
    FILE *stream = self->stream;
    for (size_t i = 0; i < self->transfer_count; i++) {
        const berth_transfer_record *move = &self->transfers[i];
        if (!crosses_at(self, move, index)) {
            continue;
        }
        double count = (double)move->count;
        bt_html(stream,
                "<div class='crossing'><span class='place %s'>%s</span> \u2192 "
                "<span class='place %s'>%s</span> <small>%s: %s in %s, measured, "
                "%s\u00D7</small></div>",
                bt_html_colour(self, move->from).text, move->from,
                bt_html_colour(self, move->to).text, move->to,
                move->tensor + strlen(self->layers.rows[index].path) + 1,
                bt_html_bytes((double)move->bytes / count).text,
                bt_html_seconds(move->seconds / count).text, bt_html_count(count).text);
    }
}

static void put_cost(const page *self, const outline_row *row, double longest) {
    FILE *stream = self->stream;
    if (row->device == NULL) {
        bt_html(stream,
                "<td class='extra'></td><td class='n'><small>%s</small></td>"
                "<td class='extra'></td><td></td>",
                row->repeat ? "counted above" : "");
        return;
    }
    bt_html(stream, "<td class='extra'>");
    bt_html_place(self, row->device);
    bt_html(stream, "<small>%s</small></td><td class='n'>", row->divided ? " and another" : "");
    bt_html_figure(stream, row->time, self->op_source);
    bt_html(stream, "</td><td class='n extra'>%s</td><td class='gauge'>",
            bt_html_share(row->time.seconds, self->op_seconds).text);
    bt_html_bar(stream, row->time, longest);
    bt_html(stream, "</td>");
}

static void put_row(const page *self, size_t index, double longest) {
    FILE *stream = self->stream;
    const outline_row *row = &self->layers.rows[index];
    const char *class_name = "not a layer";
    short_text shape = {""};
    bt_html(stream, "<tr id='row%d' class='%s'><td class='lanes'>", (int)index,
            row_colour(self, row).text);
    if (row->call != NULL) {
        class_name = berth_config_class(berth_layer_config(row->call->layer));
        shape = bt_io_shape_text(berth_value_shape(row->call->outputs[0]));
        draw_lanes(self, index);
    }
    bt_html(stream, "</td><td class='name'>%s <small class='extra'>%s</small>", row->path,
            class_name);
    put_crossings(self, index);
    bt_html(stream, "</td><td class='extra'>%s</td>", shape.text);
    put_cost(self, row, longest);
    bt_html(stream, "</tr>\n");
}

/* A column for each row, as tall as its time, on a band of its device's colour. */
static void draw_strip(const page *self, double longest) {
    double width = 100.0 / (double)self->layers.count;
    bt_html(self->stream, "<svg class='strip' viewBox='0 0 100 112' preserveAspectRatio='none'>\n");
    for (size_t i = 0; i < self->layers.count; i++) {
        const outline_row *row = &self->layers.rows[i];
        if (row->device != NULL) {
            double x = (double)i * width;
            bt_html(self->stream,
                    "<a href='#row%d' class='%s'><title>%s on %s: %s, %s</title>"
                    "<path d='M%.3f 100h%.3fv-%.1fH%.3fzm0 4h%.3fv8H%.3fz'/></a>\n",
                    (int)i, row_colour(self, row).text, row->path, row->device,
                    bt_html_seconds(row->time.seconds).text, berth_source_name(row->time.source), x,
                    width * 0.8, 100 * row->time.seconds / longest, x, width, x);
        }
    }
    bt_html(self->stream,
            "</svg><p><small>Every layer in order, as tall as its %s time. The tallest is %s. "
            "Each leads to its row.</small></p>\n",
            berth_source_name(self->op_source), bt_html_seconds(longest).text);
}

/* The key to the colours: each device that has ops, and its share of their time. */
static void put_devices(const page *self) {
    bt_html(self->stream, "<p class='key'>");
    for (size_t p = 0; p < self->place_count; p++) {
        size_t count = 0;
        double seconds = 0;
        for (size_t i = 0; i < self->op_count; i++) {
            bool here = strcmp(self->ops[i].device, self->places[p].name) == 0;
            count += here;
            seconds += here ? self->ops[i].time.seconds : 0;
        }
        if (count > 0) {
            bt_html(self->stream, "<span>");
            bt_html_place(self, self->places[p].name);
            bt_html(self->stream, " <small>%s of %s ops, %s %s</small></span> ",
                    bt_html_count((double)count).text, bt_html_count((double)self->op_count).text,
                    bt_html_seconds(seconds).text, berth_source_name(self->op_source));
        }
    }
    bt_html(self->stream, "</p>\n");
}

void bt_html_diagram(const page *self) {
    FILE *stream = self->stream;
    const outline *layers = &self->layers;
    if (layers->count == 0) {
        return;
    }
    double longest = 0;
    for (size_t i = 0; i < layers->count; i++) {
        longest = fmax(longest, layers->rows[i].time.seconds);
    }
    bt_html(stream, "<section id='model'><h2>The model</h2><p>A layer's time includes its "
                    "gradients and updates. A transfer between devices is under the layer whose "
                    "tensor it moves.</p>\n");
    put_devices(self);
    if (layers->count > MAX_ROWS_IN_VIEW && longest > 0) {
        draw_strip(self, longest);
    }
    double width = lane_x(layers, layers->lane_count - 1) + MARGIN;
    bt_html(stream,
            "<div class='sheet' tabindex='0'><table><thead><tr>"
            "<th style='width:%.0fpx;min-width:%.0fpx'></th><th>Layer</th>"
            "<th class='extra'>Output</th><th class='extra'>Device</th>"
            "<th class='n'>Time <small>%s</small></th><th class='n extra'>Share</th><th></th>"
            "</tr></thead><tbody>\n",
            width, width, berth_source_name(self->op_source));
    for (size_t i = 0; i < layers->count; i++) {
        put_row(self, i, longest);
    }
    bt_html(stream, "</tbody></table></div></section>\n");
}
