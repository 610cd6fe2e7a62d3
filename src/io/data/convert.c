/* Converts stored numbers of any width and byte order to Berth's three types. */
#include <float.h>
#include <math.h>
#include <string.h>

#include "io/data/reader.h"

void bt_io_make_floats(berth_array *array, size_t count) {
    char *elements = (char *)array->data;
    for (size_t i = 0; i < count; i++) {
        int32_t whole = 0;
        memcpy(&whole, elements + i * sizeof whole, sizeof whole);
        memcpy(elements + i * sizeof whole, &(float){(float)whole}, sizeof whole);
    }
    array->dtype = BERTH_FLOAT32;
}

void bt_io_settle_type(berth_array *array) {
    if (array == NULL || array->dtype != BERTH_INT32) {
        return;
    }
    const int32_t first_confused = 1 << FLT_MANT_DIG;
    const int32_t *numbers = array->data;
    size_t count = (size_t)berth_shape_count(array->shape);
    for (size_t i = 0; i < count; i++) {
        if (numbers[i] >= first_confused || numbers[i] <= -first_confused) {
            return;
        }
    }
    bt_io_make_floats(array, count);
}

berth_dtype bt_io_dtype(const stored_layout *layout) {
    if (layout->kind == STORED_FLOAT && !holds_doubles(layout)) {
        return BERTH_FLOAT32;
    }
    return layout->kind == STORED_UNSIGNED && layout->size == 1 ? BERTH_UINT8 : BERTH_INT32;
}

/* A negative integer comes back extended to 64 bits. */
static uint64_t load_bits(const stored_layout *layout, const uint8_t *bytes) {
    uint8_t highest = bytes[layout->big_endian ? 0 : layout->size - 1];
    uint64_t bits = layout->kind == STORED_SIGNED && highest >= 0x80 ? UINT64_MAX : 0;
    for (size_t i = 0; i < layout->size; i++) {
        bits = bits << 8 | bytes[layout->big_endian ? i : layout->size - 1 - i];
    }
    return bits;
}

static double from_half(uint64_t bits) {
    int exponent = (int)(bits >> 10 & 0x1F);
    double fraction = (double)(bits & 0x3FF);
    double size = exponent == 0 ? ldexp(fraction, -24) : ldexp(fraction + 1024, exponent - 25);
    if (exponent == 0x1F) {
        size = fraction == 0 ? INFINITY : NAN;
    }
    return bits & 0x8000 ? -size : size;
}

/* A 64-bit integer may be rounded, but only far beyond the range that is accepted. */
static double load_value(const stored_layout *layout, const uint8_t *bytes) {
    uint64_t bits = load_bits(layout, bytes);
    if (layout->kind != STORED_FLOAT) {
        return layout->kind == STORED_SIGNED ? (double)(int64_t)bits : (double)bits;
    }
    if (layout->size == sizeof(double)) {
        double wide = 0;
        memcpy(&wide, &bits, sizeof wide);
        return wide;
    }
    uint32_t word = (uint32_t)bits;
    float single = 0;
    memcpy(&single, &word, sizeof single);
    return layout->size == sizeof single ? single : from_half(bits);
}

bool bt_io_are_int32(const stored_layout *layout, const uint8_t *stored, size_t count) {
    bool whole = true;
    for (size_t i = 0; whole && i < count; i++) {
        whole = is_int32(load_value(layout, stored + i * layout->size));
    }
    return whole;
}

bool bt_io_needs_conversion(const stored_layout *layout) {
    return bt_io_dtype(layout) != BERTH_UINT8 &&
           (layout->size != 4 || layout->kind == STORED_UNSIGNED ||
            layout->big_endian != HOST_IS_BIG_ENDIAN);
}

berth_status bt_io_convert(const reader *self, const stored_layout *layout, const uint8_t *stored,
                           size_t first, size_t count, berth_dtype dtype, void *elements) {
    if (!bt_io_needs_conversion(layout)) {
        memcpy(elements, stored, count * layout->size);
        return BERTH_OK;
    }
    for (size_t i = 0; i < count; i++) {
        double value = load_value(layout, stored + i * layout->size);
        bool fits = dtype == BERTH_FLOAT32 ? !isfinite(value) || fabs(value) <= FLT_MAX
                                           : value >= INT32_MIN && value <= INT32_MAX;
        if (!fits) {
            return FAIL_FILE(self, "element %zu is %.12g, which does not fit in %s", first + i,
                             value, berth_dtype_name(dtype));
        }
        if (dtype == BERTH_FLOAT32) {
            ((float *)elements)[i] = (float)value;
        } else {
            ((int32_t *)elements)[i] = (int32_t)value;
        }
    }
    return BERTH_OK;
}
