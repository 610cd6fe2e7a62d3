/* Damaged .h5 files end in a model or an error, and never in a signal or a hang. */
#include <unistd.h>

#include "io/hdf5/checksum.h"
#include "io/hdf5_oracle.h"
#include "io/text.h"

static const char legacy_file[] = "keras2.15-chain-adamw.h5";

enum {
    DEFAULT_FILE_COUNT = 600, /* BERTH_TEST_DAMAGED_FILES gives another. */
    HANG_SECONDS = 60,
    MAX_SEALED_BYTES = 1 << 16
};

static uint64_t number_at(const char *bytes, size_t size) {
    return take_number(&(h5_cursor){(const uint8_t *)bytes, size}, size);
}

static void set_number(char *bytes, size_t size, uint64_t value) {
    for (size_t i = 0; i < size; i++) {
        bytes[i] = (char)(value >> 8 * i);
    }
}

/* The first place of some bytes from `start` on, or the file's size. */
static size_t find(contents file, size_t start, const void *bytes, size_t size) {
    while (start + size <= file.size && memcmp(file.bytes + start, bytes, size) != 0) {
        start++;
    }
    return start + size <= file.size ? start : file.size;
}

/* The alarm's signal ends the test, and leaves the file in its folder. */
static berth_status load(berth_context *context, contents file) {
    write_file("damaged.h5", file.bytes, file.size);
    alarm(HANG_SECONDS);
    berth_status status = try_load(context, "damaged.h5");
    alarm(0);
    return status;
}

static void expect_damage(berth_context *context, contents file, size_t place, uint64_t value,
                          const char *complaint) {
    assert_true(place + 8 <= file.size);
    uint64_t sound = number_at(file.bytes + place, 8);
    set_number(file.bytes + place, 8, value);
    EXPECT_FAILURE(context, load(context, file), BERTH_ERROR_DATA, complaint);
    set_number(file.bytes + place, 8, sound);
}

static contents read_fixture(void) {
    fetch(legacy_file);
    return read_file(legacy_file);
}

static void a_heap_whose_size_wraps_around_is_refused(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    contents file = read_fixture();
    size_t heap = find(file, 0, "HEAP", 4);
    do {
        expect_damage(context, file, heap + 8, UINT64_MAX, "claims more than the file holds");
        heap = find(file, heap + 1, "HEAP", 4);
    } while (heap < file.size);
    free(file.bytes);
}

static void structures_that_lead_back_to_themselves_are_refused(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    contents file = read_fixture();
    enum { ROOT_MESSAGE = 112, TREE_LEVEL = 5, TREE_CHILD = 32 };
    /* The root's header is one message, which names its continuation. */
    assert_int_equal(number_at(file.bytes + ROOT_MESSAGE, 2), 0x10);
    expect_damage(context, file, ROOT_MESSAGE + 8, ROOT_MESSAGE, "repeats or overlaps");
    size_t tree = find(file, 0, "TREE", 4);
    file.bytes[tree + TREE_LEVEL] = 1;
    expect_damage(context, file, tree + TREE_CHILD, tree, "has a bad B-tree");
    free(file.bytes);
}

/* Only its place can show that such an address is wrong. */
static void weights_are_never_read_from_the_bytes_of_something_else(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    contents file = read_fixture();
    hid_t opened = H5Fopen(legacy_file, H5F_ACC_RDONLY, H5P_DEFAULT);
    hid_t bias = H5Dopen2(opened, "model_weights/dense/dense/bias:0", H5P_DEFAULT);
    hid_t kernel = H5Dopen2(opened, "model_weights/dense/dense/kernel:0", H5P_DEFAULT);
    char layout[10] = {3, 1};
    set_number(layout + 2, 8, H5Dget_offset(bias));
    size_t address = find(file, 0, layout, sizeof layout) + 2;
    expect_damage(context, file, address, H5Dget_offset(kernel) + 4, "overlaps another part");
    expect_damage(context, file, address, find(file, 0, "TREE", 4), "overlaps another part");
    H5Dclose(kernel);
    H5Dclose(bias);
    H5Fclose(opened);
    free(file.bytes);
}

static void a_change_under_a_checksum_is_refused(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    static const char *const signatures[] = {"\x89HDF", "OHDR", "FRHP", "FHDB",
                                             "BTHD",    "BTLF", "FAHD", "FADB"};
    const hdf5_form form = {"", H5F_LIBVER_LATEST, .is_dense = true, .chunk_side = 2,
                            .filters = "f"};
    const float marked[] = {1234.5F, 6789.25F};
    fetch(legacy_file);
    hid_t target = create_hdf5("sound.h5", &form);
    copy_hdf5(legacy_file, target, &form);
    hid_t bias = H5Dopen2(target, "model_weights/dense/dense/bias:0", H5P_DEFAULT);
    H5Dwrite(bias, H5T_NATIVE_FLOAT, H5S_ALL, H5S_ALL, H5P_DEFAULT, marked);
    H5Dclose(bias);
    H5Fclose(target);
    contents file = read_file("sound.h5");
    for (size_t i = 0; i < COUNT_OF(signatures); i++) {
        size_t place = find(file, 0, signatures[i], 4) + 12;
        expect_damage(context, file, place, number_at(file.bytes + place, 8) ^ 1, "damaged");
    }
    expect_damage(context, file, find(file, 0, marked, sizeof marked), 0, "fails its checksum");
    free(file.bytes);
}

/* A checksum, which may lie within the bytes that it covers and then counts as zeros. */
typedef struct {
    size_t start;
    size_t size;
    size_t place;
} seal;

typedef struct {
    contents file;
    LIST(size_t) targets;    /* The places that look like structure. */
    LIST(size_t) structures; /* Those at which a signature stands. */
    LIST(seal) seals;
} specimen;

static void renew(char *bytes, seal checksum) {
    set_number(bytes + checksum.place, CHECKSUM_BYTES, 0);
    set_number(bytes + checksum.place, CHECKSUM_BYTES,
               bt_h5_lookup3((const uint8_t *)bytes + checksum.start, checksum.size));
}

static bool try_seal(specimen *self, seal guess) {
    if (guess.start + guess.size > self->file.size ||
        guess.place + CHECKSUM_BYTES > self->file.size) {
        return false;
    }
    char *stored = self->file.bytes + guess.place;
    uint64_t sound = number_at(stored, CHECKSUM_BYTES);
    if (sound >> 16 == 0) { /* Few checksums are so small, and most other fields are. */
        return false;
    }
    renew(self->file.bytes, guess);
    bool holds = number_at(stored, CHECKSUM_BYTES) == sound;
    set_number(stored, CHECKSUM_BYTES, sound);
    return holds && LIST_PUSH(self->seals, guess);
}

/* Checksums are found by trial, so that the test needs no reader of its own. */
static void find_seal(specimen *self, size_t start) {
    bool is_within = memcmp(self->file.bytes + start, "FHDB", 4) == 0;
    for (size_t size = 8; size <= MAX_SEALED_BYTES; size = is_within ? 2 * size : size + 1) {
        for (size_t place = is_within ? 13 : size; place <= (is_within ? 18 : size); place++) {
            if (try_seal(self, (seal){start, size, start + place})) {
                return;
            }
        }
    }
}

static void survey(specimen *self, const hdf5_form *form) {
    static const char *const plain[] = {"TREE", "SNOD", "HEAP", "GCOL"};
    static const char *const sealed[] = {"OHDR", "OCHK", "FRHP", "FHDB", "FHIB",
                                         "BTHD", "BTIN", "BTLF", "FAHD", "FADB"};
    for (size_t place = 0; place + 8 <= self->file.size; place++) {
        const char *bytes = self->file.bytes + place;
        /* Fields have zeros and other bytes close together. Padding, text and floats seldom do. */
        if (memchr(bytes, 0, 4) != NULL && number_at(bytes, 4) != 0) {
            assert_true(LIST_PUSH(self->targets, place));
        }
        for (size_t i = 0; i < COUNT_OF(plain) + COUNT_OF(sealed); i++) {
            bool is_sealed = i >= COUNT_OF(plain);
            if (memcmp(bytes, is_sealed ? sealed[i - COUNT_OF(plain)] : plain[i], 4) == 0) {
                assert_true(LIST_PUSH(self->structures, place));
                if (is_sealed) {
                    find_seal(self, place);
                }
            }
        }
    }
    if (form->version != H5F_LIBVER_EARLIEST) {
        find_seal(self, 0);
    }
}

/* The model, and enough attributes that the structures for them have more than one level. */
static specimen make_specimen(berth_context *context, const hdf5_form *form) {
    hid_t target = create_hdf5("sound.h5", form);
    copy_hdf5(legacy_file, target, form);
    for (int i = 0; i < 32; i++) {
        put_texts(target, bt_io_format("note_%d", i).text, form, &form->name, 1);
    }
    H5Fclose(target);
    EXPECT_OK(context, try_load(context, "sound.h5"));
    specimen result = {read_file("sound.h5")};
    survey(&result, form);
    return result;
}

static void damage_a_field(const specimen *self, char *bytes, uint64_t *seed) {
    char *field = bytes + self->targets.items[random_bits(seed) % self->targets.count];
    static const size_t sizes[] = {1, 2, 4, 8};
    size_t size = sizes[random_bits(seed) % COUNT_OF(sizes)];
    uint64_t sound = number_at(field, size);
    const uint64_t values[] = {
        0,
        UINT64_MAX,
        UINT64_MAX - random_bits(seed) % 32,
        UINT64_C(0x80) << 8 * (size - 1) % 64,
        sound ^ UINT64_C(1) << random_bits(seed) % (8 * size),
        sound + random_bits(seed) % 17 - 8,
        random_bits(seed),
        self->structures.items[random_bits(seed) % self->structures.count],
        number_at(bytes + self->targets.items[random_bits(seed) % self->targets.count], size),
    };
    set_number(field, size, values[random_bits(seed) % COUNT_OF(values)]);
}

/* Checksums are made good again, or they would hide the code behind them from the damage. */
static berth_status load_damaged(berth_context *context, const specimen *self, uint64_t seed) {
    contents copy = {test_memory(self->file.size, 1), self->file.size};
    memcpy(copy.bytes, self->file.bytes, copy.size);
    for (uint32_t count = 1 + random_bits(&seed) % 4; count > 0; count--) {
        damage_a_field(self, copy.bytes, &seed);
    }
    for (size_t i = 0; i < self->seals.count; i++) {
        renew(copy.bytes, self->seals.items[i]);
    }
    berth_status status = load(context, copy);
    free(copy.bytes);
    return status;
}

static void files_with_random_damage_load_or_fail_cleanly(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    const char *given = getenv("BERTH_TEST_DAMAGED_FILES");
    uint64_t total = given == NULL ? DEFAULT_FILE_COUNT : strtoull(given, NULL, 10);
    uint64_t refused = 0;
    fetch(legacy_file);
    for (size_t f = 0; f < HDF5_FORM_COUNT; f++) {
        specimen sound = make_specimen(context, &hdf5_forms[f]);
        for (uint64_t seed = f; seed < total; seed += HDF5_FORM_COUNT) {
            berth_status status = load_damaged(context, &sound, seed);
            EXPECT(status == BERTH_OK || status == BERTH_ERROR_DATA ||
                       status == BERTH_ERROR_UNSUPPORTED,
                   "seed %d: %s", (int)seed, berth_error_message(context));
            refused += status != BERTH_OK;
        }
        free(sound.file.bytes);
        free(sound.targets.items);
        free(sound.structures.items);
        free(sound.seals.items);
    }
    print_message("%d of %d damaged files were refused\n", (int)refused, (int)total);
    EXPECT_BETWEEN(refused, total / 2, total - 1); /* The damage is well aimed, and not fatal. */
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FILE_TEST(a_heap_whose_size_wraps_around_is_refused),
        FILE_TEST(structures_that_lead_back_to_themselves_are_refused),
        FILE_TEST(weights_are_never_read_from_the_bytes_of_something_else),
        FILE_TEST(a_change_under_a_checksum_is_refused),
        FILE_TEST(files_with_random_damage_load_or_fail_cleanly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
