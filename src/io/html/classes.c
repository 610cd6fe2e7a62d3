/* Each class's precision and recall, beside its row of the confusion matrix. */
#include <math.h>

#include "io/html/page.h"

/* A larger matrix cannot be read, and would make the page grow with the square of the classes. */
enum { MOST_DRAWN = 50 };

static short_text class_name(const page *self, size_t number) {
    const berth_data_names *names = berth_model_data_names(self->model);
    return names != NULL && number < names->class_count ? bt_io_format("%s", names->classes[number])
                                                        : bt_io_format("%zu", number);
}

static short_text share(double value) {
    return isnan(value) ? (short_text){""} : bt_html_share(value, 1);
}

static void put_class(const page *self, size_t truth, size_t columns) {
    const berth_confusion *found = self->confusion;
    bt_html(self->stream,
            "<tr><th>%s</th><td class='n'>%s</td><td class='n'>%s</td><td class='n'>%s</td>",
            class_name(self, truth).text, share(found->precision[truth]).text,
            share(found->recall[truth]).text, bt_html_count((double)found->support[truth]).text);
    for (size_t guess = 0; guess < columns; guess++) {
        double count = (double)found->counts[truth * found->class_count + guess];
        bt_html(self->stream, "<td class='cell %s'>", guess == truth ? "right" : "wrong");
        if (count > 0) { /* The root lets a few mistakes show. */
            bt_html(self->stream, "<svg><rect width='100%%' height='100%%' opacity='%.2f'/></svg>",
                    0.7 * sqrt(count / (double)found->support[truth]));
        }
        bt_html(self->stream, "<span>%s</span></td>", bt_html_count(count).text);
    }
    bt_html(self->stream, "</tr>\n");
}

void bt_html_classes(const page *self) {
    if (self->confusion == NULL) {
        return;
    }
    FILE *stream = self->stream;
    size_t count = self->confusion->class_count;
    size_t columns = count <= MOST_DRAWN ? count : 0;
    bt_html(stream, "<section id='classes'><h2>Classes</h2><p>");
    if (self->confusion_data != NULL) {
        bt_html(stream, "On %s. ", self->confusion_data);
    }
    bt_html(stream,
            "Precision is the share of those taken for a class that are of it, and recall the "
            "share of a class that was found.%s</p>\n"
            "<div class='sheet' tabindex='0'><table><thead><tr><th>True class</th><th "
            "class='n'>Precision</th><th class='n'>Recall</th><th class='n'>Samples</th>",
            columns > 0 ? " The coloured cells count what each class was taken for." : "");
    for (size_t guess = 0; guess < columns; guess++) {
        bt_html(stream, "<th>%s</th>", class_name(self, guess).text);
    }
    bt_html(stream, "</tr></thead><tbody>\n");
    for (size_t truth = 0; truth < count; truth++) {
        put_class(self, truth, columns);
    }
    bt_html(stream, "</tbody></table></div></section>\n");
}
