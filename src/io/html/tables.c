/* The tables of ops and of transfers. */
#include "io/html/page.h"

/* In thousands of millions a second, or "" if there is none. */
static short_text rate(double amount, double seconds) {
    return amount > 0 && seconds > 0 ? bt_html_number(amount / seconds * 1e-9) : (short_text){""};
}

static void put_op(const page *self, const berth_op_cost *op) {
    FILE *stream = self->stream;
    bt_html(stream, "<tr class='%s'><td class='name'>%s</td><td class='n'>",
            bt_html_colour(self, op->device).text, op->name);
    bt_html_figure(stream, op->time, self->op_source);
    bt_html(stream, "</td><td class='n'>%s</td><td class='n'>%s</td><td class='n'>%s</td><td>",
            bt_html_share(op->time.seconds, self->op_seconds).text,
            rate(op->flops, op->time.seconds).text, rate(op->bytes, op->time.seconds).text);
    bt_html_place(self, op->device);
    bt_html(stream, "</td><td>%s</td><td class='why'>%s</td></tr>\n", op->kernel, op->reason);
}

void bt_html_ops(const page *self) {
    FILE *stream = self->stream;
    if (self->op_count == 0) {
        return;
    }
    bt_html(stream, "<section id='ops'><h2>Ops</h2><p>The costliest first. ");
    if (self->lead != NULL) {
        bt_html(stream, "They are those of \u201C%s\u201D, of whose %s runs %s were timed. ",
                self->lead->program, bt_html_count((double)self->lead->runs).text,
                bt_html_count((double)self->lead->samples).text);
    }
    bt_html(stream,
            "Shares and rates follow from the times.</p>\n<div class='sheet' tabindex='0'><table>"
            "<thead><tr><th>Op</th><th class='n'>Time <small>%s</small></th>"
            "<th class='n'>Share</th><th class='n'>GFLOP/s</th><th class='n'>GB/s</th>"
            "<th>Device</th><th>Kernel</th><th>Why there</th></tr></thead><tbody>\n",
            berth_source_name(self->op_source));
    for (size_t i = 0; i < self->op_count; i++) {
        put_op(self, &self->ops[i]);
    }
    bt_html(stream, "</tbody></table></div></section>\n");
}

static void put_transfer(const page *self, const berth_transfer_record *move) {
    FILE *stream = self->stream;
    bt_html(stream,
            "<tr><td class='name'>%s</td><td class='n'>%s</td><td class='n'>%s</td>"
            "<td class='n'>%s</td><td class='n'>%s</td><td>",
            move->tensor, bt_html_seconds(move->seconds).text,
            bt_html_bytes((double)move->bytes).text, bt_html_count((double)move->count).text,
            rate((double)move->bytes, move->seconds).text);
    bt_html_place(self, move->from);
    bt_html(stream, "</td><td>");
    bt_html_place(self, move->to);
    bt_html(stream, "</td></tr>\n");
}

void bt_html_transfers(const page *self) {
    if (self->transfer_count == 0) {
        return;
    }
    bt_html(self->stream,
            "<section id='transfers'><h2>Transfers</h2><p>The costliest first. Each row is the "
            "total of a tensor's copies, and all come to %s.</p>\n"
            "<div class='sheet' tabindex='0'><table><thead><tr><th>Tensor</th>"
            "<th class='n'>Time <small>measured</small></th><th class='n'>Size</th>"
            "<th class='n'>Copies</th><th class='n'>GB/s</th><th>From</th><th>To</th>"
            "</tr></thead><tbody>\n",
            bt_html_bytes((double)self->ledger->transfer_bytes).text);
    for (size_t i = 0; i < self->transfer_count; i++) {
        put_transfer(self, &self->transfers[i]);
    }
    bt_html(self->stream, "</tbody></table></div></section>\n");
}
