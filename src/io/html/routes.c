/* Each route's step, and what its time goes on. */
#include <math.h>

#include "io/html/page.h"

static void put_parts(FILE *stream, const berth_route *route) {
    const struct {
        const char *name;
        const char *meaning;
        berth_figure time;
    } parts[] = {{"Compute", "the kernels' own work", route->compute},
                 {"Transfers", "copying between devices", route->transfers},
                 {"Launch", "starting the kernels", route->launch},
                 {"Waiting", "stopping for a device", route->waiting},
                 {"Input", "preparing the batch", route->input},
                 {"Other", "what is left of the step", route->other}};
    double total = route->step.seconds;
    bt_html(stream, "<table class='parts'>\n");
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        bool known = parts[i].time.source != BERTH_SOURCE_UNKNOWN;
        bt_html(stream, "<tr><th>%s</th><td><small>%s</small></td><td class='wide'>", parts[i].name,
                parts[i].meaning);
        berth_figure drawn = parts[i].time;
        drawn.seconds = fmax(fmin(drawn.seconds, total), 0);
        bt_html_bar(stream, drawn, total);
        bt_html(stream, "</td><td class='n'>%s</td><td class='n'>",
                known ? bt_html_share(parts[i].time.seconds, total).text : "");
        bt_html_figure(stream, parts[i].time, BERTH_SOURCE_UNKNOWN);
        bt_html(stream, "</td></tr>\n");
    }
    bt_html(stream, "</table>\n");
}

static void put_route(const page *self, const berth_route *route) {
    FILE *stream = self->stream;
    bt_html(stream, "<div class='card %s'><h3>", bt_html_colour(self, route->name).text);
    bt_html_place(self, route->name);
    if (route == self->explanation->chosen) {
        bt_html(stream, " <mark class='chosen'>chosen</mark>");
    }
    bt_html(stream, "</h3><p><small>%s</small></p>\n",
            route->device != NULL ? route->device->name : "Its driver is not loaded");
    if (route->problem != NULL) {
        bt_html(stream, "<p class='alert'>%s</p></div>\n", route->problem);
        return;
    }
    bt_html(stream, "<p class='step'>");
    bt_html_figure(stream, route->step, BERTH_SOURCE_UNKNOWN);
    double fastest = self->explanation->routes[0]->step.seconds;
    if (fastest > 0 && route->step.seconds > fastest) {
        bt_html(stream, " <span>%s\u00D7 as long</span>",
                bt_html_number(route->step.seconds / fastest).text);
    }
    bt_html(stream, "</p>\n");
    put_parts(stream, route);
    bt_html(stream, "<p class='once'><span>Start-up ");
    bt_html_figure(stream, route->startup, BERTH_SOURCE_UNKNOWN);
    bt_html(stream, "</span> <span>Memory %s <small>planned</small></span></p></div>\n",
            bt_html_bytes((double)route->memory_bytes).text);
}

void bt_html_routes(const page *self) {
    const berth_explanation *explanation = self->explanation;
    if (explanation == NULL || explanation->route_count == 0) {
        return;
    }
    FILE *stream = self->stream;
    bt_html(stream, "<section id='routes'><h2>Where a step's time goes</h2><p>At batch size %s. ",
            bt_html_count((double)explanation->batch_size).text);
    if (explanation->chosen != NULL) {
        bt_html(stream, "%s %s (%s). ",
                explanation->subject == BERTH_SUBJECT_FIT ? "The fit took" : "The model would take",
                explanation->chosen->name, explanation->reason);
    }
    bt_html(
        stream,
        "Hollow bars are predicted. The parts are found apart from the step, so Other is negative "
        "where they overlap, or take longer when each is timed alone.</p><div class='cards'>\n");
    for (size_t i = 0; i < explanation->route_count; i++) {
        put_route(self, explanation->routes[i]);
    }
    bt_html(stream, "</div></section>\n");
}
