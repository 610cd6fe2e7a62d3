/* The counter-based generator and the shuffle. */
#include "base/random.h"
#include "support/support.h"

/* The known answers that Random123 publishes for Philox4x32-10. */
static void philox_gives_the_published_answers(void **state) {
    (void)state;
    random_block zeros = random_philox((random_block){{0}}, 0);
    const uint32_t from_zeros[] = {0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8};
    assert_memory_equal(zeros.word, from_zeros, sizeof from_zeros);
    random_block pi = random_philox(
        (random_block){{0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344}}, 0x299F31D0A4093822);
    const uint32_t from_pi[] = {0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1};
    assert_memory_equal(pi.word, from_pi, sizeof from_pi);
}

static void a_shuffle_visits_every_row_once(void **state) {
    (void)state;
    const uint32_t sizes[] = {1, 2, 3, 63, 64, 65, 1000, 60000, 65537};
    for (size_t s = 0; s < COUNT_OF(sizes); s++) {
        bool *seen = test_memory(sizes[s], sizeof(bool));
        for (uint32_t position = 0; position < sizes[s]; position++) {
            uint32_t row = shuffled_row(7, 3, sizes[s], position);
            EXPECT(row < sizes[s] && !seen[row], "row %u of %u is out of range or repeats", row,
                   sizes[s]);
            seen[row] = true;
        }
        free(seen);
    }
}

static double chi_squared(const int *counts, int cells, double expected) {
    double sum = 0;
    for (int i = 0; i < cells; i++) {
        sum += (counts[i] - expected) * (counts[i] - expected) / expected;
    }
    return sum;
}

/* Both limits are the 99.9th percentile of chi-squared. */
static void every_order_of_a_few_rows_is_as_likely(void **state) {
    (void)state;
    enum { ROWS = 4, ORDERS = 24, LAPS = 48000 };
    int counts[ORDERS] = {0};
    for (uint32_t lap = 0; lap < LAPS; lap++) {
        uint32_t order = 0;
        for (uint32_t i = 0; i < ROWS; i++) {
            uint32_t smaller_later = 0;
            for (uint32_t j = i + 1; j < ROWS; j++) {
                smaller_later += shuffled_row(1, lap, ROWS, j) < shuffled_row(1, lap, ROWS, i);
            }
            order = order * (ROWS - i) + smaller_later;
        }
        counts[order]++;
    }
    assert_true(chi_squared(counts, ORDERS, (double)LAPS / ORDERS) < 49.7);
}

static void neighbours_in_a_shuffle_are_unrelated(void **state) {
    (void)state;
    enum { ROWS = 60000, PARTS = 10, PAIRS = PARTS * PARTS };
    int counts[PAIRS] = {0};
    for (uint32_t position = 0; position < ROWS; position += 2) {
        uint32_t first = shuffled_row(5, 0, ROWS, position) / (ROWS / PARTS);
        uint32_t second = shuffled_row(5, 0, ROWS, position + 1) / (ROWS / PARTS);
        counts[first * PARTS + second]++;
    }
    assert_true(chi_squared(counts, PAIRS, ROWS / 2.0 / PAIRS) < 148.2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(philox_gives_the_published_answers),
        cmocka_unit_test(a_shuffle_visits_every_row_once),
        cmocka_unit_test(every_order_of_a_few_rows_is_as_likely),
        cmocka_unit_test(neighbours_in_a_shuffle_are_unrelated),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
