/* Prints a table of each step's ops, and one of the products. */
#include <math.h>
#include <string.h>

#include "ops/ops.h"
#include "report.h"
#include "result.h"

static bool is_same_step(const json_t *a, const json_t *b) {
    return strcmp(text_at(a, "model"), text_at(b, "model")) == 0 &&
           strcmp(text_at(a, "device"), text_at(b, "device")) == 0 &&
           number_at(a, "batch_size") == number_at(b, "batch_size");
}

/* Prints the step that begins at `*first`, and moves that to the next one. */
static outcome print_step(const json_t *ops, size_t *first) {
    const json_t *head = json_array_get(ops, *first);
    size_t end = *first;
    double total_ms = 0;
    for (; end < json_array_size(ops) && is_same_step(head, json_array_get(ops, end)); end++) {
        total_ms += fmax(number_at(json_array_get(ops, end), "ms"), 0);
    }
    printf("%s at batch %s on %s, by %s:\n", shown_text(head, "model").text,
           shown_number(head, "batch_size").text, shown_text(head, "device").text,
           shown_text(head, "clock").text);
    table rows = {.alignment = "llrrrr"};
    TABLE_ADD_ALL(&rows, "Op", "Kernel", "ms", "Share", "GFLOP/s", "GB/s");
    for (; *first < end; ++*first) {
        const json_t *op = json_array_get(ops, *first);
        TABLE_ADD_ALL(&rows, shown_text(op, "name").text, shown_text(op, "kernel").text,
                      shown_number(op, "ms").text);
        add_share(&rows, number_at(op, "ms") / total_ms);
        TABLE_ADD_ALL(&rows, number_at(op, "flops") > 0 ? shown_number(op, "gflops").text : "-",
                      shown_number(op, "gigabytes_per_second").text);
    }
    STEP(table_print(&rows));
    putchar('\n');
    return EXIT_DONE;
}

static bool has_peer(const json_t *row) {
    return !isnan(number_at(row, "speedup"));
}

static void add_product(table *rows, const json_t *row, bool with_peer) {
    TABLE_ADD_ALL(rows, shown_text(row, "model").text, shown_text(row, "name").text);
    table_add(rows, "%sx%sx%s %s", shown_number(row, "m").text, shown_number(row, "n").text,
              shown_number(row, "k").text, shown_text(row, "transpose").text);
    TABLE_ADD_ALL(rows, shown_text(row, "device").text, shown_text(row, "kernel").text,
                  shown_number(row, "gflops").text);
    if (with_peer) {
        TABLE_ADD_ALL(rows, shown_number(row, "clblast_gflops").text, shown_speed(row).text);
        double range = number_at(row, "max_speedup") - number_at(row, "min_speedup");
        add_share(rows, number_at(row, "rounds") > 1 ? range / number_at(row, "speedup") : NAN);
    }
}

static void print_standing(const json_t *products, const json_t *device) {
    int count = 0;
    int wins = 0;
    double logarithms = 0;
    double least = INFINITY;
    for (size_t i = 0; i < json_array_size(products); i++) {
        const json_t *row = json_array_get(products, i);
        if (has_peer(row) && strcmp(text_at(row, "device"), text_at(device, "id")) == 0) {
            double speedup = number_at(row, "speedup");
            count++;
            wins += speedup >= 1;
            logarithms += log(speedup);
            least = fmin(least, speedup);
        }
    }
    if (count > 0) {
        printf("On %s Berth is at least as fast as CLBlast in %d of %d products: %.2fx in the "
               "geometric mean, and %.2fx at worst.\n",
               shown_text(device, "id").text, wins, count, exp(logarithms / count), least);
    }
}

static outcome print_products(const json_t *products, const json_t *devices) {
    bool with_peer = false;
    for (size_t i = 0; i < json_array_size(products); i++) {
        with_peer |= has_peer(json_array_get(products, i));
    }
    puts("Matrix products alone, by host clock:");
    table rows = {.alignment = with_peer ? "llrllrrrr" : "llrllr"};
    TABLE_ADD_ALL(&rows, "Model", "Product", "MxNxK", "Device", "Kernel", "GFLOP/s");
    if (with_peer) {
        TABLE_ADD_ALL(&rows, "CLBlast", "Speed", "Spread");
    }
    for (size_t i = 0; i < json_array_size(products); i++) {
        add_product(&rows, json_array_get(products, i), with_peer);
    }
    STEP(table_print(&rows));
    putchar('\n');
    for (size_t i = 0; i < json_array_size(devices); i++) {
        print_standing(products, json_array_get(devices, i));
    }
    printf("A figure is the median of its rounds.%s\n",
           with_peer ? " Speed is CLBlast's time over Berth's, round by round." : "");
    return EXIT_DONE;
}

outcome print_ops_report(const json_t *document) {
    const json_t *ops = json_object_get(document, "ops");
    const json_t *machine = json_object_get(document, "machine");
    for (size_t first = 0; first < json_array_size(ops);) {
        STEP(print_step(ops, &first));
    }
    STEP(
        print_products(json_object_get(document, "products"), json_object_get(machine, "devices")));
    print_devices(machine, "");
    return EXIT_DONE;
}
